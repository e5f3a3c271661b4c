#include "libtrace/tracepoint/layout.h"

#include <byteswap.h>
#include <stdio.h>

#include "format/catalog.h"
#include "format/units.h"

static bool is_among(const char *word, const char *const *words)
{
	while (*words && strcmp(word, *words) != 0)
		words++;
	return *words;
}

static struct part part_of(const struct tep_format_field *f)
{
	/* One such as "__data_loc cpumask_t" has no brackets, and its size is that of its place. */
	bool has_items = f->flags & TEP_FIELD_IS_ARRAY || !f->size;
	bool is_array = has_items || f->flags & TEP_FIELD_IS_DYNAMIC;
	unsigned item_size = has_items ? f->elementsize : is_array ? 1 : (unsigned)f->size;
	bool is_word = item_size == 2 || item_size == 4 || item_size == 8;
	bool is_char = is_array && item_size <= 1 && strstr(f->type, "char") &&
		       !strstr(f->type, "unsigned");
	return (struct part){
		.form = is_char					   ? PART_TEXT
			: is_array && is_word			   ? PART_NUMBERS
			: !is_array && (is_word || item_size == 1) ? PART_NUMBER
								   : PART_BYTES,
		.where = f->flags & TEP_FIELD_IS_RELATIVE  ? PART_RELATIVE
			 : f->flags & TEP_FIELD_IS_DYNAMIC ? PART_APART
			 : f->size			   ? PART_FIXED
							   : PART_TO_END,
		.offset = (uint16_t)f->offset,
		.size = (uint16_t)f->size,
		.item_size = (uint8_t)item_size,
		.spare_bits = (uint8_t)(is_word || item_size == 1 ? 64 - 8 * item_size : 0),
		.is_signed = f->flags & TEP_FIELD_IS_SIGNED,
	};
}

/* Each argument of a system call is stored as a whole, unsigned register. */
static bool narrow_argument(const struct tep_format_field *f, struct part *part)
{
	static const char *const ints[] = { "int",   "pid_t", "clockid_t", "timer_t",	   "mqd_t",
					    "key_t", "rwf_t", "__s32",	   "key_serial_t", NULL };
	static const char *const unsigneds[] = { "unsigned int", "unsigned", "u32",	"__u32",
						 "uid_t",	 "gid_t",    "umode_t", NULL };
	static const char *const longs[] = { "long", "off_t", "loff_t", NULL };
	static const char *const addresses[] = { "addr", "start", "brk", "newsp", "tls", NULL };
	const char *type = f->type + (strncmp(f->type, "const ", 6) ? 0 : 6);
	bool is_int = is_among(type, ints) || !strcmp(f->name, "fd");
	part->is_signed = is_int || is_among(type, longs);
	if (is_int || is_among(type, unsigneds))
		part->spare_bits = MAX(part->spare_bits, 32);
	return is_among(f->name, addresses);
}

static void describe(const struct tep_format_field *f, bool is_argument, struct part *part,
		     struct kerf_field *field)
{
	static const enum kerf_kind kinds[] = {
		[PART_TEXT] = KERF_STRING, [PART_BYTES] = KERF_BYTES, [PART_NUMBERS] = KERF_ARRAY
	};
	static const char *const addresses[] = { "ip", "parent_ip", "func", "call_site", NULL };
	*part = part_of(f);
	*field = (struct kerf_field){ .name = f->name, .kind = kinds[part->form] };
	if (part->form != PART_NUMBER)
		return;
	bool is_address = is_argument ? narrow_argument(f, part)
				      : f->size >= 4 && is_among(f->name, addresses);
	if (is_address || f->flags & TEP_FIELD_IS_POINTER) {
		field->kind = KERF_POINTER;
		part->is_signed = false;
		return;
	}
	field->kind = part->is_signed ? KERF_SIGNED : KERF_UNSIGNED;
	field->width = 64 - part->spare_bits;
	field->unit = unit_of_name(f->name, strlen(f->name));
}

void layout_move_field(struct layout *l, int field, const struct tep_format_field *place)
{
	struct part own = l->parts[field];
	l->parts[field] = part_of(place);
	if (l->parts[field].form == PART_TEXT) {
		l->fields[field] =
			(struct kerf_field){ .name = l->fields[field].name, .kind = KERF_STRING };
	} else {
		l->parts[field].spare_bits = own.spare_bits;
		l->parts[field].is_signed = own.is_signed;
	}
}

/*
 * Since Linux 6.19, __NAME_val has what the argument NAME points to. A path takes the place of its
 * pointer. Data is left out, as it can hold secrets.
 */
static void take_pointee(struct layout *l, const struct tep_format_field *f)
{
	char name[64] = "";
	size_t len = strlen(f->name);
	if (len > strlen("___val"))
		snprintf(name, sizeof(name), "%.*s", (int)(len - strlen("___val")), f->name + 2);
	int field = type_field(&l->type, name);
	const char *format = f->event->print_fmt.format ?: "";
	if (field >= 0 && strstr(format, "\\\"%s") && !strstr(format, "(%s)"))
		layout_move_field(l, field, f);
}

int layout_make(struct tep_event *event, struct arena *arena, struct layout *ret,
		struct kerf_err *err)
{
	size_t most = (size_t)event->format.nr_fields + LAYOUT_SPARE;
	char *name = arena_take(arena, strlen(event->system) + strlen(event->name) + 2);
	bool is_call = !strcmp(event->system, "syscalls"),
	     is_entry = is_call && !strncmp(event->name, "sys_enter", strlen("sys_enter"));
	*ret = (struct layout){
		.fields = ARENA_NEW(arena, struct kerf_field, most),
		.attributes = ARENA_NEW(arena, struct kerf_attribute, most),
		.parts = ARENA_NEW(arena, struct part, most),
		.swaps = tep_is_file_bigendian(event->tep) != tep_is_bigendian(),
	};
	if (!name || !ret->fields || !ret->attributes || !ret->parts)
		return kerf_no_memory(err);
	stpcpy(stpcpy(stpcpy(name, event->system), ":"), event->name);
	ret->type = (struct kerf_type){ .name = name,
					.fields = ret->fields,
					.attributes = ret->attributes };

	/* The number of a system call is told by its type. */
	for (const struct tep_format_field *f = event->format.fields; f; f = f->next) {
		uint32_t place = ret->type.field_count;
		if (is_call && !strncmp(f->name, "__", 2)) {
			take_pointee(ret, f);
		} else if (type_field(&ret->type, f->name) < 0) {
			describe(f, is_entry, &ret->parts[place], &ret->fields[place]);
			ret->type.field_count++;
		}
	}
	return layout_find_labels(ret, event, arena) ? 0 : kerf_no_memory(err);
}

int layout_add_field(struct layout *l, const char *name, enum kerf_kind kind)
{
	l->fields[l->type.field_count] = (struct kerf_field){ .name = name, .kind = kind };
	l->parts[l->type.field_count] = (struct part){ .form = PART_ADDED };
	return (int)l->type.field_count++;
}

void layout_drop_fields(struct layout *l, const char *prefix)
{
	uint32_t kept = 0;
	for (uint32_t i = 0; i < l->type.field_count; i++)
		if (strncmp(l->fields[i].name, prefix, strlen(prefix)) != 0) {
			l->parts[kept] = l->parts[i];
			l->fields[kept++] = l->fields[i];
		}
	l->type.field_count = kept;
}

void layout_add_attribute(struct layout *l, const char *name, const char *value)
{
	l->attributes[l->type.attribute_count++] = (struct kerf_attribute){ name, value };
}

static inline uint64_t read_bits(const char *at, unsigned size, bool swaps)
{
	uint64_t eight;
	uint32_t four;
	uint16_t two;
	switch (size) {
	case 8:
		memcpy(&eight, at, size);
		return swaps ? bswap_64(eight) : eight;
	case 4:
		memcpy(&four, at, size);
		return swaps ? bswap_32(four) : four;
	case 2:
		memcpy(&two, at, size);
		return swaps ? bswap_16(two) : two;
	default:
		return (uint8_t)*at;
	}
}

static inline uint64_t read_number(const struct part *part, const char *at, bool swaps)
{
	uint64_t bits = read_bits(at, part->item_size, swaps) << part->spare_bits;
	return part->is_signed ? (uint64_t)((int64_t)bits >> part->spare_bits)
			       : bits >> part->spare_bits;
}

static struct kerf_value read_list(const struct part *part, const struct tep_record *record,
				   bool swaps, struct arena *arena)
{
	const char *data = record->data;
	size_t offset = part->offset, size = part->size, total = (size_t)record->size;
	if (part->where == PART_TO_END) {
		size = total - offset;
	} else if (part->where != PART_FIXED) {
		if (size < 4)
			return VALUE_ABSENT;
		uint64_t place = read_bits(data + offset, 4, swaps);
		offset = (place & 0xffff) + (part->where == PART_RELATIVE ? offset + size : 0);
		size = place >> 16;
	}
	/* A text has its NUL at least, unless the kernel could not read it. */
	if (offset + size > total || (!size && part->form == PART_TEXT))
		return VALUE_ABSENT;
	if (part->form == PART_TEXT)
		return value_text(data + offset, strnlen(data + offset, size));
	if (part->form == PART_BYTES)
		return (struct kerf_value){ KERF_BYTES, (uint32_t)size, .text = data + offset };

	size_t count = size / part->item_size;
	struct kerf_value *items = ARENA_ARRAY(arena, struct kerf_value, count + 1);
	for (size_t i = 0; items && i < count; i++)
		items[i] = (struct kerf_value){
			.kind = part->is_signed ? KERF_SIGNED : KERF_UNSIGNED,
			.u = read_number(part, data + offset + i * part->item_size, swaps)
		};
	return items ? value_array(items, count) : VALUE_ABSENT;
}

void layout_read(const struct layout *l, const struct tep_record *record, struct arena *arena,
		 struct kerf_value *ret)
{
	for (uint32_t i = 0; i < l->type.field_count; i++) {
		const struct part *part = &l->parts[i];
		if (UNLIKELY(part->offset + part->size > record->size ||
			     part->form == PART_ADDED)) {
			ret[i] = VALUE_ABSENT;
		} else if (LIKELY(part->form == PART_NUMBER)) {
			ret[i].kind = l->fields[i].kind;
			ret[i].u = read_number(part, (char *)record->data + part->offset, l->swaps);
		} else {
			ret[i] = read_list(part, record, l->swaps, arena);
		}
	}
}
