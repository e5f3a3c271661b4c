/* A report's values of one measure: all, or else an even sample and the largest. */
#include "analyze/commands/report/page.h"
#include "analyze/commands/tabling.h"

#define NAME_BYTES 56

struct item {
	uint64_t number;
	int64_t time_ns;
	struct kerf_value value;
	int32_t origin[3];
	char name[NAME_BYTES];
};

struct sieve {
	size_t most;
	size_t name_at, key_at, value_at; /* places among the columns */
	uint64_t count;
	uint64_t stride; /* the sample has one in so many, by a hash: a fixed step could beat with
			    the trace */
	struct item *even, *top;
	size_t even_count, top_count;
	struct kerf_value bar; /* what is no larger is not among the largest */
	struct buffer text;
};

static void sieve_free(struct sieve *s)
{
	free(s->even);
	free(s->top);
	buffer_free(&s->text);
}

static bool is_sampled(const struct sieve *s, uint64_t number)
{
	return !(hash_word(1, number) & (s->stride - 1));
}

static int compare_largest(const void *left, const void *right)
{
	const struct item *a = left, *b = right;
	return value_compare(&b->value, &a->value) ?: COMPARE(a->number, b->number);
}

static void trim_top(struct sieve *s)
{
	qsort(s->top, s->top_count, sizeof(*s->top), compare_largest);
	if (s->top_count >= s->most / 2)
		s->bar = s->top[(s->top_count = s->most / 2) - 1].value;
}

static void thin_sample(struct sieve *s)
{
	s->stride *= 2;
	for (size_t i = 0, count = TAKE(s->even_count, 0); i < count; i++)
		if (is_sampled(s, s->even[i].number))
			s->even[s->even_count++] = s->even[i];
}

static int put_value(void *context, const struct tuple *row)
{
	struct sieve *s = context;
	const struct kerf_value *v = row->values, *name = &v[v[s->name_at].kind	 ? s->name_at
							     : v[s->key_at].kind ? s->key_at
										 : AT_COMM];
	if (v[AT_TIME].kind == KERF_ABSENT)
		return 0;
	uint64_t number = s->count++;
	bool is_top = value_compare(&v[s->value_at], &s->bar) > 0;
	while (s->even_count == s->most)
		thin_sample(s);
	if (!is_top && !is_sampled(s, number))
		return 0;

	struct item item = { number, v[AT_TIME].i, .value = v[s->value_at] };
	for (size_t i = 0; i < COUNT_OF(item.origin); i++)
		item.origin[i] = (int32_t)value_integer(&v[AT_PID + i], KERF_UNKNOWN);
	s->text.len = 0;
	if (name->kind)
		render_readable(&s->text, name, NULL);
	memcpy(item.name, buffer_string(&s->text),
	       terminal_fit(s->text.data, MIN(s->text.len, NAME_BYTES - 1), NAME_BYTES));
	if (item.value.kind > KERF_FLOAT)
		item.value.kind = KERF_UNSIGNED;
	if (is_sampled(s, number))
		s->even[s->even_count++] = item;
	if (is_top)
		s->top[s->top_count++] = item;
	if (s->top_count == s->most)
		trim_top(s);
	return 0;
}

static void put_item(struct buffer *out, const struct item *item, bool in_sample)
{
	PAGE_ROW(out, value_signed(item->time_ns), item->value, value_if_known(item->origin[0]),
		 value_if_known(item->origin[1]), value_if_known(item->origin[2]),
		 value_string(item->name), value_unsigned(in_sample));
}

static size_t place_of(const struct relation *relation, const char *column)
{
	size_t place = AT_OWN;
	while (strcmp(relation->columns[place].name, column) != 0)
		place++;
	return place;
}

int report_values(struct call *call, const void *request)
{
	const struct values_request *r = request;
	AUTO(tabling_close) struct tables tables = { 0 };
	AUTO(buffer_free) struct buffer out = { 0 };
	AUTO(sieve_free)
	struct sieve s = { r->most, .stride = 1, .even = calloc(r->most, sizeof(struct item)),
			   .top = calloc(r->most, sizeof(struct item)) };
	TRY(s.even && s.top ? tabling_start(call, &tables) : kerf_no_memory(&call->err));
	struct tabulator t = { &tables,
			       schema_find(&tables.schema, measure_rows.name),
			       .arguments = { r->measure },
			       put_value,
			       &s,
			       &call->err };
	s.name_at = place_of(t.only, "name");
	s.key_at = place_of(t.only, "key");
	s.value_at = place_of(t.only, "value");
	TRY(tabulator_run(&t, 0));

	while (s.stride > 1 && s.even_count > s.most / 2)
		thin_sample(&s);
	trim_top(&s);
	PAGE_ROW(&out, value_unsigned(s.count), value_unsigned(s.stride));
	for (size_t i = 0; i < s.even_count; i++)
		put_item(&out, &s.even[i], true);
	for (size_t i = 0; i < s.top_count; i++)
		if (!is_sampled(&s, s.top[i].number))
			put_item(&out, &s.top[i], false);
	return terminal_print(&out, &call->err);
}
