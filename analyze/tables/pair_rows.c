/* The table spans, and one for each of the kernel's pairs. */
#include "analyze/model/hosts.h"
#include "analyze/tables/tabulator.h"

enum {
	AT_NAME = AT_OWN,
	AT_END,
	AT_DURATION,
	AT_MORE
};

struct pair_feed {
	struct feed feed;
	struct pairing pairing;
	struct kerf_value arguments[2 * KERF_MAX_FIELDS];
};

static uint32_t derived_of(const struct relation *r)
{
	return r->pair->fields & ~DERIVED(NAME);
}

/* A span has its arguments in place of derived fields. */
bool pair_rows_describe(struct relation *r)
{
	bool fits = r->pair->begins_with ||
		    relation_add(r, (struct column){ .name = "args", KERF_NESTED });
	for (uint32_t bits = derived_of(r); bits; bits &= bits - 1) {
		const struct derived_field *field = &derived_fields[__builtin_ctz(bits)];
		fits = fits && relation_add(r, (struct column){ .name = field->name,
								field->is_number ? KERF_SIGNED
										 : KERF_STRING,
								field->unit });
	}
	return fits;
}

static struct kerf_value arguments_of(struct pair_feed *f, const struct whole_pair *pair)
{
	for (size_t i = 0; i < pair->type->field_count; i++) {
		f->arguments[2 * i] = value_string(pair->type->fields[i].name);
		f->arguments[2 * i + 1] = pair->fields[i];
	}
	return (struct kerf_value){ KERF_NESTED, 2 * pair->type->field_count,
				    .items = f->arguments };
}

static int put_pair(void *context, const struct whole_pair *pair)
{
	struct pair_feed *f = context;
	const struct open *open = pair->open;
	struct kerf_value *values = f->feed.t->values,
			  *next = feed_begin(&f->feed, open->time_ns, &open->origin);
	values[AT_COMM] = pair->comm;
	*next++ = pair->name;
	*next++ = pair->end_ns;
	*next++ = pair->duration_ns;
	if (pair->type)
		*next++ = arguments_of(f, pair);
	for (uint32_t bits = derived_of(f->feed.relation); bits; bits &= bits - 1)
		*next++ = pair->derived[__builtin_ctz(bits)];
	TRY(feed_keep(&f->feed, values + AT_COMM, next));
	return feed_put(&f->feed, f->feed.relation, open->number, host_of(NULL, open->origin.pid));
}

static int attach(struct feed *feed)
{
	struct pair_feed *f = (struct pair_feed *)feed;
	const struct relation *r = feed->relation;
	struct query *query = &feed->t->query;
	if (r->pair->is_of_one_host && !feed->t->only && trace_mixes_hosts(feed->t->input.traces)) {
		feed->t->input.voice->note(
			"%s: %s is left out; choose one host for it, with --host",
			feed->t->input.traces->name, r->name);
		return 0;
	}
	f->pairing = (struct pairing){ .selection = &query->selection,
				       .grouping = &query->grouping,
				       .context = f,
				       .whole = put_pair };
	for (size_t i = AT_MORE; i < r->column_count; i++)
		*(r->pair->begins_with ? &f->pairing.reads_all : &f->pairing.reads_events) |=
			feed_uses(feed, i);
	TRY(parse_pair(&query->selection.syntax, r->pair->name, &f->pairing.spec, feed->t->err));
	return pairing_attach(&f->pairing);
}

static bool begins_span(const struct kerf_type *type)
{
	return type_attribute(type, "begins");
}

static void feed_free(struct feed *feed)
{
	pairing_free(&((struct pair_feed *)feed)->pairing);
}

const struct relation_kind pair_rows = {
	.summary = "from a begin to its end, which is null where it is unmatched",
	.columns = (const struct column[]){ { .name = "name", KERF_STRING },
					    { .name = "end_ns", KERF_SIGNED, "ns" },
					    { .name = "duration_ns", KERF_SIGNED, "ns" },
					    { 0 } },
	.has_origin = true,
	.feed_bytes = sizeof(struct pair_feed),
	.attach = attach,
	.rests_on = begins_span,
	.free = feed_free,
};
