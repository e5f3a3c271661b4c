#include "analyze/edit/redact.h"

#include <fnmatch.h>
#include <sys/random.h>

#include "analyze/model/hosts.h"
#include "format/cleanup.h"

#define DROPPED_FIELDS "@(argv|argv_cut|cmdline|filename|cgroup|?(*_)path|pathname|oldname|newname)"
#define NAME_FIELDS "?(*_)comm"
#define DROPPED_FACTS "@(host|command|options|imported_from|source:*|user:*)"
#define HOST_FACTS "@(host|hosts|source:*hostname|source:*nodename)"
#define OWN_TYPES "@(kerf|proc|thread|sys|counter|stack|emit):*"

/* Beside those of enum scrub_kind. */
enum {
	KEEP = 16,
	DROP
};

static bool is_like(const char *name, const char *pattern)
{
	return fnmatch(pattern, name, FNM_EXTMATCH) == 0;
}

void redaction_free(struct redaction *r)
{
	scrubber_free(&r->scrubber);
	arena_free(&r->scratch);
	while (r->treatment_capacity)
		free(r->treatments[--r->treatment_capacity]);
	free(r->treatments);
}

static int on_start(void *context, struct copy *copy)
{
	struct redaction *r = context;
	const char *name;
	r->err = copy->edition->err;
	if (getentropy(&r->scrubber.salt, sizeof(r->scrubber.salt)) < 0)
		return kerf_fail(r->err, errno, "cannot get random bytes: %m");
	for (uint32_t i = 0; (name = kerf_reader_fact_name(copy->reader, i)); i++) {
		const struct kerf_value *fact =
			kerf_reader_fact(copy->reader, name) ?: &VALUE_ABSENT;
		bool is_list = fact->kind == KERF_ARRAY;
		for (uint32_t n = 0; is_like(name, HOST_FACTS) && n < (is_list ? fact->size : 1);
		     n++)
			if (!scrubber_add_host(&r->scrubber, is_list ? fact->items[n] : *fact))
				return kerf_no_memory(r->err);
	}
	TRY(edition_fact(copy->edition, "unavailable:argv", value_string("--redact")));
	return edition_fact(
		copy->edition, "note:redacted",
		value_string(
			"command lines, paths, and the names of hosts and users are taken out"));
}

static bool scrub_text(struct redaction *r, const char **text, enum scrub_kind kind)
{
	struct kerf_value value = value_string(*text);
	bool has_memory = scrub(&r->scrubber, &value, kind, &r->scratch);
	*text = value.text;
	return has_memory;
}

static int on_type(void *context, struct draft *d)
{
	struct redaction *r = context;
	bool is_own = is_like(d->type.name, OWN_TYPES);
	arena_reset(&r->scratch);
	draft_set_attribute(d, "location", NULL);
	bool has_memory = is_own || scrub_text(r, &d->type.name, SCRUB_FORMAT);
	for (uint32_t i = 0; !is_own && i < d->type.attribute_count; i++)
		if (!is_like(d->attributes[i].name, "@(source|" HOST_ATTRIBUTE ")"))
			has_memory &= scrub_text(r, &d->attributes[i].value, SCRUB_FORMAT);
	return has_memory ? 0 : kerf_no_memory(r->err);
}

/* Any text that a system call takes may be a path. A key needs a value, and gets a made-up one. */
static uint8_t treatment_of(const struct kerf_type *type, const struct kerf_field *field)
{
	if (field->role != KERF_KEY &&
	    (is_like(field->name, DROPPED_FIELDS) || field->kind == KERF_BYTES ||
	     (!kind_is_scalar(field->kind) &&
	      is_like(type->name, "?(*:)@(sys|syscall)_@(enter|entry|exit)_*"))) &&
	    !(checkpoint_owns(type) && type->id == CHECKPOINT_VARIABLE))
		return DROP;
	if (kind_is_scalar(field->kind) ||
	    is_like(type->name, "@(counter:read|stack:sample|kerf:*)"))
		return KEEP;
	return is_like(field->name, NAME_FIELDS) ? SCRUB_NAME : SCRUB_TEXT;
}

static int on_row(void *context, struct copied_row *row)
{
	struct redaction *r = context;
	const struct kerf_type *type = row->type;
	if (!ARRAY_RESERVE(r->treatments, r->treatment_capacity, type->id + 1))
		return kerf_no_memory(r->err);
	uint8_t *treatments = r->treatments[type->id];
	if (!treatments) {
		if (!(treatments = r->treatments[type->id] = malloc(type->field_count + 1)))
			return kerf_no_memory(r->err);
		for (uint32_t i = 0; i < type->field_count; i++)
			treatments[i] = treatment_of(type, &type->fields[i]);
	}
	arena_reset(&r->scratch);
	for (uint32_t i = 0; i < type->field_count; i++)
		if (treatments[i] == DROP)
			row->values[i] = VALUE_ABSENT;
		else if (treatments[i] != KEEP &&
			 !scrub(&r->scrubber, &row->values[i], treatments[i], &r->scratch))
			return kerf_no_memory(r->err);
	return 0;
}

static int on_fact(void *context, const char **name, struct kerf_value *value)
{
	struct redaction *r = context;
	int host;
	const char *own = host_of_fact(*name, &host) ?: *name;
	if (is_like(own, DROPPED_FACTS))
		return 0;
	arena_reset(&r->scratch);
	return scrub(&r->scrubber, value, strcmp(own, "counters") ? SCRUB_TEXT : SCRUB_NAME,
		     &r->scratch)
		       ? 1
		       : kerf_no_memory(r->err);
}

void redaction_prepare(struct redaction *r)
{
	r->step = (struct copy_step){ on_start, on_type, on_row, on_fact, r, NULL };
}
