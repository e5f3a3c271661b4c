#include "format/catalog.h"

#include <stdalign.h>

#include "format/cleanup.h"

#define MAX_LABELS 65536
#define ALL_ORIGIN (KERF_BY_PID | KERF_BY_TID | KERF_BY_CPU)

enum record_tag {
	RECORD_TYPE = 1,
	RECORD_FACT = 2,
	RECORD_PRIMER = 3,
};

void catalog_free(struct catalog *catalog)
{
	for (size_t i = 0; i < catalog->fact_count; i++)
		held_free(&catalog->facts[i].held);
	free(catalog->types);
	free(catalog->facts);
	slots_free(&catalog->fact_places);
	buffer_free(&catalog->primer);
	arena_free(&catalog->arena);
	*catalog = (struct catalog){ 0 };
}

static void put_name(struct buffer *out, const char *name)
{
	buffer_counted(out, name, name ? strlen(name) : 0);
}

static int put_record(struct buffer *out, enum record_tag tag, const struct buffer *record,
		      const char *name, struct kerf_err *err)
{
	TRY(buffer_check(record, err));
	if (record->len > KERF_MAX_EVENT_BYTES)
		return kerf_fail(err, EINVAL, "'%.80s' takes more than %u bytes to describe", name,
				 KERF_MAX_EVENT_BYTES);
	buffer_varint(out, tag);
	buffer_counted(out, record->data, record->len);
	return buffer_check(out, err);
}

static bool is_name(const char *name)
{
	return name && *name && strlen(name) <= KERF_MAX_NAME_BYTES;
}

static bool is_bad_moment(const struct kerf_field *field)
{
	return field->role == KERF_MOMENT && (field->kind != KERF_SIGNED || field->width % 64);
}

static const char *field_fault(const struct kerf_type *type, uint32_t place)
{
	const struct kerf_field *field = &type->fields[place];
	if (!is_name(field->name))
		return "a field's name is empty or too long";
	if (field->kind < KERF_SIGNED || field->kind > KERF_NESTED)
		return "a field has no valid kind";
	if (field->role > KERF_MOMENT || field->width > 64 || is_bad_moment(field))
		return "a field has no valid role or width";
	if (field->label_count > MAX_LABELS)
		return "a field has too many labels";
	return type_field(type, field->name) == (int)place ? NULL : "two fields share a name";
}

static const char *type_fault(const struct kerf_type *type)
{
	if (!is_name(type->name))
		return "its name is empty or too long";
	if (type->field_count > KERF_MAX_FIELDS || type->attribute_count > KERF_MAX_ATTRIBUTES)
		return "it has too many fields or attributes";
	if (type->keyed_by > ALL_ORIGIN)
		return "it is keyed by something unknown";

	const char *fault = NULL;
	for (uint32_t i = 0; i < type->field_count && !fault; i++)
		fault = field_fault(type, i);
	return fault;
}

static void put_field(struct buffer *out, const struct kerf_field *field)
{
	put_name(out, field->name);
	buffer_varint(out, field->kind);
	buffer_varint(out, field->width ? field->width : 64);
	buffer_varint(out, field->role);
	put_name(out, field->unit);
	buffer_varint(out, field->label_count);
	for (uint32_t i = 0; i < field->label_count; i++) {
		buffer_varint(out, field->labels[i].value);
		put_name(out, field->labels[i].name);
	}
}

int catalog_encode_type(struct buffer *out, const struct kerf_type *type, uint32_t id,
			struct kerf_err *err)
{
	const char *fault = type_fault(type);
	if (fault)
		return kerf_fail(err, EINVAL, "type '%.80s': %s", type->name ? type->name : "",
				 fault);

	AUTO(buffer_free) struct buffer record = { 0 };
	buffer_varint(&record, id);
	put_name(&record, type->name);
	buffer_varint(&record, type->keyed_by);
	buffer_varint(&record, type->attribute_count);
	for (uint32_t i = 0; i < type->attribute_count; i++) {
		put_name(&record, type->attributes[i].name);
		put_name(&record, type->attributes[i].value);
	}
	buffer_varint(&record, type->field_count);
	for (uint32_t i = 0; i < type->field_count; i++)
		put_field(&record, &type->fields[i]);
	return put_record(out, RECORD_TYPE, &record, type->name, err);
}

int catalog_encode_fact(struct buffer *out, const char *name, const struct kerf_value *value,
			struct kerf_err *err)
{
	if (!is_name(name))
		return kerf_fail(err, EINVAL, "a fact's name is empty or too long");

	AUTO(buffer_free) struct buffer record = { 0 };
	put_name(&record, name);
	TRY(value_encode(&record, value, err));
	return put_record(out, RECORD_FACT, &record, name, err);
}

struct parse {
	struct cursor c;
	struct arena *arena;
	size_t bytes; /* taken from it */
	bool no_memory;
};

static size_t arena_cost(size_t bytes)
{
	return roundup(bytes, alignof(max_align_t));
}

static int refuse_more(struct kerf_err *err)
{
	return kerf_fail(err, EBADMSG, "types and facts take more than %u MiB",
			 CATALOG_MAX_BYTES >> 20);
}

static const char *take_name(struct parse *p, size_t limit)
{
	struct cursor text = cursor_counted(&p->c, limit);
	const char *name = arena_text(p->arena, text.base, text.len);
	p->bytes += arena_cost(text.len + 1);
	p->no_memory |= !name;
	return name ? name : "";
}

static void *take_list(struct parse *p, uint32_t *count, size_t limit, size_t element_bytes)
{
	*count = cursor_count(&p->c, MIN(limit, cursor_left(&p->c)));
	void *list = arena_zeroed(p->arena, *count * element_bytes);
	p->bytes += arena_cost(*count * element_bytes);
	if (!list) {
		p->no_memory = true;
		*count = 0;
	}
	return list;
}

static void take_field(struct parse *p, struct kerf_field *field)
{
	field->name = take_name(p, KERF_MAX_NAME_BYTES);
	field->kind = cursor_count(&p->c, KERF_NESTED);
	field->width = cursor_count(&p->c, 64);
	if (!field->width)
		cursor_reject(&p->c, "a field has no width");
	field->role = cursor_count(&p->c, KERF_MOMENT);
	if (is_bad_moment(field))
		cursor_reject(&p->c, "a field of times has another kind");
	field->unit = take_name(p, KERF_MAX_NAME_BYTES);
	if (!*field->unit)
		field->unit = NULL;

	struct kerf_label *labels = take_list(p, &field->label_count, MAX_LABELS, sizeof(*labels));
	for (uint32_t i = 0; i < field->label_count; i++) {
		labels[i].value = cursor_varint(&p->c);
		labels[i].name = take_name(p, KERF_MAX_NAME_BYTES);
	}
	field->labels = labels;
}

static void take_type(struct parse *p, struct kerf_type *type)
{
	type->name = take_name(p, KERF_MAX_NAME_BYTES);
	type->keyed_by = cursor_count(&p->c, ALL_ORIGIN);

	struct kerf_attribute *attributes =
		take_list(p, &type->attribute_count, KERF_MAX_ATTRIBUTES, sizeof(*attributes));
	for (uint32_t i = 0; i < type->attribute_count; i++) {
		attributes[i].name = take_name(p, KERF_MAX_NAME_BYTES);
		attributes[i].value = take_name(p, KERF_MAX_EVENT_BYTES);
	}
	type->attributes = attributes;

	struct kerf_field *fields =
		take_list(p, &type->field_count, KERF_MAX_FIELDS, sizeof(*fields));
	for (uint32_t i = 0; i < type->field_count; i++)
		take_field(p, &fields[i]);
	type->fields = fields;
}

static int decode_type(struct catalog *catalog, struct cursor record, struct kerf_err *err)
{
	struct parse p = { .c = record,
			   .arena = &catalog->arena,
			   .bytes = sizeof(struct kerf_type) };
	uint32_t id = cursor_count(&p.c, KERF_MAX_TYPES - 1);
	TRY(cursor_check(&p.c, "a type's id", err));
	if (catalog_type(catalog, id))
		return 0;
	if (catalog->bytes > CATALOG_MAX_BYTES)
		return refuse_more(err);

	struct kerf_type *type = ARENA_NEW(p.arena, struct kerf_type, 1);
	if (!type || !ARRAY_RESERVE(catalog->types, catalog->type_capacity, id + 1))
		return kerf_no_memory(err);
	type->id = id;
	take_type(&p, type);
	catalog->bytes += p.bytes;
	if (p.no_memory)
		return kerf_no_memory(err);
	if (catalog->bytes > CATALOG_MAX_BYTES)
		return refuse_more(err);

	const char *fault = p.c.fault ? NULL : type_fault(type);
	if (fault)
		cursor_reject(&p.c, fault);
	TRY(cursor_check(&p.c, "a type's description", err));
	catalog->types[id] = type;
	catalog->type_count = MAX(catalog->type_count, id + 1);
	return 0;
}

static struct fact *find_fact(const struct catalog *catalog, const struct kerf_value *name)
{
	SLOTS_FOR_EACH (slot, &catalog->fact_places, value_hash(0, name))
		if (value_is_text(name, catalog->facts[slot->number - 1].name))
			return &catalog->facts[slot->number - 1];
	return NULL;
}

static struct fact *add_fact(struct catalog *catalog, const struct kerf_value *name)
{
	const char *kept = arena_text(&catalog->arena, name->text, name->size);
	size_t count = catalog->fact_count + 1;
	if (!kept || !ARRAY_RESERVE(catalog->facts, catalog->fact_capacity, count) ||
	    !slots_add_number(&catalog->fact_places, value_hash(0, name), count))
		return NULL;
	catalog->facts[catalog->fact_count].name = kept;
	return &catalog->facts[catalog->fact_count++];
}

static int decode_fact(struct catalog *catalog, struct cursor record, struct kerf_err *err)
{
	AUTO(arena_free) struct arena scratch = { 0 };
	struct cursor text = cursor_counted(&record, KERF_MAX_NAME_BYTES);
	struct kerf_value name = value_text((const char *)text.base, text.len), value;
	size_t budget = KERF_MAX_EVENT_BYTES;
	TRY(value_decode(&record, &scratch, &budget, &value, err));

	struct fact *fact = find_fact(catalog, &name);
	if (!fact && catalog->fact_count == CATALOG_MAX_FACTS)
		return kerf_fail(err, EBADMSG, "more than %d facts", CATALOG_MAX_FACTS);

	size_t before = fact ? fact->held.capacity : 0;
	size_t more =
		(fact ? 0 : arena_cost(name.size + 1)) + MAX(held_need(&value), before) - before;
	if (more && catalog->bytes + more > CATALOG_MAX_BYTES)
		return refuse_more(err);
	catalog->bytes += more;
	if (!fact && !(fact = add_fact(catalog, &name)))
		return kerf_no_memory(err);
	return held_set(&fact->held, &value) ? 0 : kerf_no_memory(err);
}

int catalog_encode_primer(struct buffer *out, uint64_t id, const struct buffer *bytes,
			  struct kerf_err *err)
{
	AUTO(buffer_free) struct buffer record = { 0 };
	buffer_varint(&record, id);
	buffer_counted(&record, bytes->data, bytes->len);
	return put_record(out, RECORD_PRIMER, &record, "a primer", err);
}

static int decode_primer(struct catalog *catalog, struct cursor record, struct kerf_err *err)
{
	uint64_t id = cursor_varint(&record);
	struct cursor bytes = cursor_counted(&record, CATALOG_MAX_PRIMER_BYTES);
	TRY(cursor_check(&record, "a primer", err));
	catalog->primer_id = id;
	catalog->primer.len = 0;
	buffer_add(&catalog->primer, bytes.base, bytes.len);
	return buffer_check(&catalog->primer, err);
}

int catalog_decode(struct catalog *catalog, const void *records, size_t len, struct kerf_err *err)
{
	struct cursor c = cursor_over(records, len);
	while (cursor_left(&c)) {
		uint64_t tag = cursor_varint(&c);
		struct cursor record = cursor_counted(&c, KERF_MAX_EVENT_BYTES);
		TRY(cursor_check(&c, "a catalog record", err));
		if (tag == RECORD_TYPE)
			TRY(decode_type(catalog, record, err));
		else if (tag == RECORD_FACT)
			TRY(decode_fact(catalog, record, err));
		else if (tag == RECORD_PRIMER)
			TRY(decode_primer(catalog, record, err));
	}
	return 0;
}

int catalog_copy(struct catalog *to, const struct catalog *from, struct kerf_err *err)
{
	AUTO(buffer_free) struct buffer records = { 0 };
	for (size_t i = 0; i < from->fact_count; i++)
		TRY(catalog_encode_fact(&records, from->facts[i].name, &from->facts[i].held.value,
					err));
	for (size_t i = 0; i < from->type_count; i++)
		TRY(from->types[i] ? catalog_encode_type(&records, from->types[i], (uint32_t)i, err)
				   : 0);
	return catalog_decode(to, records.data, records.len, err);
}

size_t catalog_split(const void *records, size_t len, size_t goal)
{
	struct cursor c = cursor_over(records, len);
	while (cursor_left(&c) && c.pos < goal) {
		cursor_varint(&c);
		cursor_counted(&c, KERF_MAX_EVENT_BYTES);
	}
	return c.pos;
}

const struct kerf_value *catalog_fact(const struct catalog *catalog, const char *name)
{
	struct kerf_value key = value_string(name);
	const struct fact *fact = find_fact(catalog, &key);
	return fact ? &fact->held.value : NULL;
}

const char *type_attribute(const struct kerf_type *type, const char *name)
{
	for (uint32_t i = 0; i < type->attribute_count; i++)
		if (!strcmp(type->attributes[i].name, name))
			return type->attributes[i].value;
	return NULL;
}

int type_field(const struct kerf_type *type, const char *name)
{
	for (uint32_t i = 0; i < type->field_count; i++)
		if (!strcmp(type->fields[i].name, name))
			return (int)i;
	return -1;
}

int type_any_field(const struct kerf_type *type, const char *names)
{
	for (size_t len; *names; names += len + !!names[len]) {
		len = strcspn(names, " ");
		for (uint32_t i = 0; i < type->field_count; i++)
			if (!strncmp(type->fields[i].name, names, len) &&
			    !type->fields[i].name[len])
				return (int)i;
	}
	return -1;
}

bool type_is_keyed(const struct kerf_type *type)
{
	for (uint32_t i = 0; i < type->field_count; i++)
		if (type->fields[i].role == KERF_KEY)
			return true;
	return type->keyed_by;
}
