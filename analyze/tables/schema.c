#include "analyze/tables/schema.h"

#include <stdio.h>

#include "analyze/model/pairs.h"
#include "analyze/tables/tabulator.h"
#include "libtrace/state/checkpoint.h"

#define NAME_BYTES (KERF_MAX_NAME_BYTES + 64)

static const struct column first_columns[AT_OWN] = {
	{ .name = "file", KERF_STRING }, { .name = "time_ns", KERF_SIGNED, "ns" },
	{ .name = "pid", KERF_SIGNED },	 { .name = "tid", KERF_SIGNED },
	{ .name = "cpu", KERF_SIGNED },	 { .name = "comm", KERF_STRING },
};

void schema_free(struct schema *s)
{
	for (size_t i = 0; i < s->count; i++) {
		free(s->relations[i]->columns);
		slots_free(&s->relations[i]->by_name);
		slots_free(&s->relations[i]->by_field);
	}
	free(s->relations);
	slots_free(&s->by_key);
	slots_free(&s->by_name);
	spelling_free(&s->names);
	arena_free(&s->arena);
}

static const char *keep(struct schema *s, const char *text)
{
	return arena_text(&s->arena, text, strlen(text));
}

const char *column_type(const struct column *column)
{
	static const char *const words[] = {
		[KERF_SIGNED] = "integer", [KERF_UNSIGNED] = "unsigned", [KERF_FLOAT] = "float",
		[KERF_BOOL] = "boolean",   [KERF_POINTER] = "pointer",	 [KERF_STRING] = "text",
		[KERF_BYTES] = "bytes",	   [KERF_NESTED] = "any",
	};
	return words[column->kind];
}

bool relation_add(struct relation *r, struct column column)
{
	if (!column.name || !ARRAY_RESERVE(r->columns, r->column_capacity, r->column_count + 1))
		return false;
	r->columns[r->column_count++] = column;
	return slots_add_number(&r->by_name, spelling_hash(column.name), r->column_count);
}

struct relation *schema_find(const struct schema *s, const char *name)
{
	const struct slot *slot = slots_find(&s->by_name, spelling_hash(name));
	return slot ? slot->item : NULL;
}

static struct relation *add_relation(struct schema *s, const char *name,
				     const struct relation_kind *kind)
{
	struct relation *r = name ? ARENA_NEW(&s->arena, struct relation, 1) : NULL;
	if (!r || !ARRAY_RESERVE(s->relations, s->capacity, s->count + 1))
		return NULL;
	*r = (struct relation){ name, kind, .place = s->count };
	s->relations[s->count++] = r;
	bool fits = slots_add(&s->by_name, spelling_hash(name), r);
	for (size_t i = 0; i < (kind->has_origin ? AT_OWN : AT_TIME); i++)
		fits = fits && relation_add(r, first_columns[i]);
	for (const struct column *column = kind->columns; column && column->name; column++)
		fits = fits && relation_add(r, *column);
	return fits ? r : NULL;
}

static bool add_pairs(struct schema *s, const struct builtin_pair *pair)
{
	char name[64];
	bool is_span = !pair->begins_with;
	snprintf(name, sizeof(name), is_span ? "%ss" : "%s_pairs", pair->name);
	struct relation *r = add_relation(s, spelling_give(&s->names, name), &pair_rows);
	if (!r)
		return false;
	r->pair = pair;
	r->is_offered = is_span;
	r->sources.all = true;
	return pair_rows_describe(r);
}

int schema_start(struct schema *s, struct kerf_err *err)
{
	for (const struct relation_kind *const *kind = relation_kinds; *kind; kind++) {
		struct relation *r =
			add_relation(s, spelling_give(&s->names, (*kind)->name), *kind);
		if (!r)
			return kerf_no_memory(err);
		r->is_offered = true;
		r->sources.all = !(*kind)->is_complete;
	}
	for (const struct builtin_pair *const *pair = builtin_pairs; *pair; pair++)
		if (!(*pair)->is_process && !add_pairs(s, *pair))
			return kerf_no_memory(err);
	s->own_count = s->count;
	return 0;
}

/* Kerf's own types and a program's keep the word before their colon, which a tracepoint needs not.
 */
static bool keeps_prefix(const struct kerf_type *type, size_t len)
{
	static const char *const own[] = { "proc",   "thread",	  "kerf",     "sys",	"counter",
					   "stack",  "cgroup",	  "emit",     "chrome", "kprobe",
					   "uprobe", "kretprobe", "uretprobe" };
	const char *rest = type->name + len + 1;
	bool is_own = false;
	for (size_t i = 0; i < COUNT_OF(own); i++)
		is_own |= strlen(own[i]) == len && !strncmp(type->name, own[i], len);
	return !strcmp(type_attribute(type, "source") ?: "", "app") || !spelling_is_plain(rest) ||
	       !*rest || (is_own && (strncmp(rest, type->name, len) != 0 || rest[len] != '_'));
}

/* Types with one short name share a table, as they share that name in a measure. */
static void shorten(const struct kerf_type *type, char *ret)
{
	const char *name = type->name, *colon = strrchr(name, ':');
	size_t len = strlen(name);
	if (colon && !keeps_prefix(type, (size_t)(colon - name)))
		len = strlen(name = colon + 1);
	else if (*name != '#')
		len = format_stem(name, len) ?: len;
	/* SQLite has these names to itself. */
	snprintf(ret, NAME_BYTES, "%s%.*s",
		 strncasecmp(spelling_start(name), "sqlite", 6) ? "" : "_", (int)len, name);
}

struct relation *schema_of_type(const struct schema *s, const struct kerf_type *type,
				bool is_full_name)
{
	char key[NAME_BYTES];
	shorten(type, key);
	const struct slot *slot =
		slots_find(&s->by_key, hash_string(is_full_name, is_full_name ? type->name : key));
	return slot ? slot->item : NULL;
}

static bool is_reserved(const struct schema *s, const char *name)
{
	bool is = false;
	for (size_t i = 0; i < AT_OWN; i++)
		is |= !strcasecmp(name, first_columns[i].name);
	for (const char *const *word = s->reserved; word && *word; word++)
		is |= !strcasecmp(name, *word);
	return is;
}

static bool add_column(struct schema *s, struct relation *r, struct column column)
{
	uint64_t hash = hash_string(column.is_label, column.field);
	const struct slot *known = slots_find(&r->by_field, hash);
	if (known) {
		struct column *same = &r->columns[known->number - 1];
		if (same->kind != column.kind)
			s->changes += TAKE(same->kind, KERF_NESTED) != KERF_NESTED;
		return true;
	}

	char name[NAME_BYTES];
	size_t len =
		(size_t)snprintf(name, sizeof(name), "%s%s%s",
				 !column.is_label && is_reserved(s, column.field) ? "field_" : "",
				 column.field, column.is_label ? "_text" : "");
	const struct slot *rival = slots_find(&r->by_name, spelling_hash(name));
	for (unsigned n = 2; slots_find(&r->by_name, spelling_hash(name)); n++)
		snprintf(name + len, sizeof(name) - len, "_%u", n);
	s->changes++;
	column.name = keep(s, name);
	column.field = keep(s, column.field);
	column.unit = column.unit ? keep(s, column.unit) : NULL;
	if (rival)
		r->columns[rival->number - 1].twin = column.name;
	return column.field && relation_add(r, column) &&
	       slots_add_number(&r->by_field, hash, r->column_count);
}

static enum kerf_kind kind_of(const struct kerf_field *field)
{
	return field->kind > KERF_BYTES				   ? KERF_NESTED
	       : field->kind == KERF_UNSIGNED && field->width % 64 ? KERF_SIGNED
								   : field->kind;
}

static bool add_fields(struct schema *s, struct relation *r, const struct kerf_type *type,
		       uint64_t events)
{
	bool fits = r->type_name || (r->type_name = keep(s, type->name));
	r->rows += events;
	r->is_offered |= events && !r->is_full_name;
	sources_add(&r->sources, type);
	for (const struct kerf_field *f = type->fields; f < type->fields + type->field_count; f++)
		fits = fits &&
		       add_column(s, r, (struct column){ .kind = kind_of(f), f->unit, f->name });
	for (const struct kerf_field *f = type->fields; f < type->fields + type->field_count; f++)
		if (f->label_count)
			fits = fits &&
			       add_column(s, r,
					  (struct column){
						  .kind = KERF_STRING, .field = f->name, true });
	return fits;
}

static struct relation *add_short(struct schema *s, const struct kerf_type *type)
{
	char key[NAME_BYTES];
	shorten(type, key);
	struct relation *rival = schema_find(s, key);
	const char *name;
	while ((name = spelling_give(&s->names, key)) && schema_find(s, name))
		continue;
	struct relation *r = add_relation(s, name, &event_rows);
	if (rival)
		rival->twin = r;
	return r && slots_add(&s->by_key, hash_string(false, key), r) ? r : NULL;
}

/* Where the full name is taken, the short table is all that the type has. */
static struct relation *add_full(struct schema *s, const struct kerf_type *type,
				 struct relation *brief)
{
	struct relation *rival = schema_find(s, type->name), *r = brief;
	if (rival && rival != brief)
		rival->twin = brief;
	else if (!rival && (r = add_relation(s, keep(s, type->name), &event_rows)))
		r->is_full_name = true;
	brief->type_count++;
	s->changes++;
	return r && slots_add(&s->by_key, hash_string(true, type->name), r) ? r : NULL;
}

/* Names that have been given never change, so the order of the types matters. */
static int schema_add_type(struct schema *s, const struct kerf_type *type, uint64_t events,
			   struct kerf_err *err)
{
	uint64_t changes = s->changes;
	struct relation *brief = schema_of_type(s, type, false) ?: add_short(s, type);
	struct relation *full =
		brief ? schema_of_type(s, type, true) ?: add_full(s, type, brief) : NULL;
	if (!full || !add_fields(s, brief, type, events) ||
	    (full->is_full_name && !add_fields(s, full, type, events)))
		return kerf_no_memory(err);

	for (size_t i = 0; i < s->own_count; i++) {
		struct relation *r = s->relations[i];
		bool feeds = r->pair && r->pair->begins_with
				     ? r->pair->begins_with(r->pair, type)
				     : r->kind->rests_on && r->kind->rests_on(type);
		r->rows += feeds ? events : 0;
		r->is_offered |= feeds;
	}
	return s->grew && changes != s->changes ? s->grew(s->context, type) : 0;
}

int schema_learn(struct schema *s, const struct kerf_reader *reader, struct kerf_err *err)
{
	s->has_late |= kerf_reader_totals(reader)->late;
	for (uint32_t id = 0; id < kerf_reader_type_count(reader); id++) {
		const struct kerf_type *type = kerf_reader_type(reader, id);
		if (type && !checkpoint_owns(type))
			TRY(schema_add_type(s, type, kerf_reader_type_events(reader, id), err));
	}
	return 0;
}
