#ifdef HAVE_BABELTRACE
#include "analyze/export/ctf_classes.h"

#include <stdio.h>

#include "analyze/tables/spelling.h"
#include "analyze/view/render.h"
#include "format/cleanup.h"
#include "format/labels.h"
#include "format/text.h"

/* How a value is written. A structure, and a list of unlike things, is its JSON. */
struct form {
	enum kerf_kind kind; /* a scalar's or a string's; or KERF_NESTED for JSON */
	bool is_list;
};

static struct form form_of(const struct kerf_value *value)
{
	if (value->kind == KERF_BYTES || value->kind == KERF_STACK)
		return (struct form){ value->kind == KERF_BYTES ? KERF_BYTES : KERF_POINTER, true };
	if (value->kind != KERF_ARRAY)
		return (struct form){ value->kind, false };
	enum kerf_kind kind = value->size ? value->items[0].kind : KERF_STRING;
	bool is_plain = kind != KERF_ABSENT && kind <= KERF_STRING;
	for (uint32_t i = 1; i < value->size; i++)
		is_plain &= value->items[i].kind == kind;
	return (struct form){ is_plain ? kind : KERF_NESTED, is_plain };
}

bool ctf_add_member(bt_field_class *structure, const char *name, bt_field_class *member)
{
	bool is_added = structure && name && member &&
			!bt_field_class_structure_append_member(structure, name, member);
	bt_field_class_put_ref(member);
	return is_added;
}

static int compare_labels(const void *a, const void *b)
{
	const struct kerf_label *one = a, *other = b;
	return strcmp(one->name, other->name) ?: COMPARE(one->value, other->value);
}

/* All the values of one name. */
static bool add_label(bt_field_class *class, bool is_signed, const struct kerf_label *labels,
		      size_t count)
{
	bool is_added;
	if (!spelling_is_plain(labels->name) || !*labels->name)
		return true;
	if (is_signed) {
		bt_integer_range_set_signed *set = bt_integer_range_set_signed_create();
		is_added = set;
		for (size_t i = 0; is_added && i < count; i++)
			is_added = !bt_integer_range_set_signed_add_range(
				set, (int64_t)labels[i].value, (int64_t)labels[i].value);
		is_added = is_added &&
			   !bt_field_class_enumeration_signed_add_mapping(class, labels->name, set);
		bt_integer_range_set_signed_put_ref(set);
		return is_added;
	}
	bt_integer_range_set_unsigned *set = bt_integer_range_set_unsigned_create();
	is_added = set;
	for (size_t i = 0; is_added && i < count; i++)
		is_added = !bt_integer_range_set_unsigned_add_range(set, labels[i].value,
								    labels[i].value);
	is_added = is_added &&
		   !bt_field_class_enumeration_unsigned_add_mapping(class, labels->name, set);
	bt_integer_range_set_unsigned_put_ref(set);
	return is_added;
}

static bt_field_class *make_enumeration(struct ctf_classes *c, const struct kerf_field *field)
{
	bool is_signed = field->kind == KERF_SIGNED;
	size_t count = field->label_count;
	AUTO_FREE struct kerf_label *labels = calloc(count, sizeof(*labels));
	if (!labels)
		return NULL;
	qsort(memcpy(labels, field->labels, count * sizeof(*labels)), count, sizeof(*labels),
	      compare_labels);

	bt_field_class *class = is_signed ? bt_field_class_enumeration_signed_create(c->trace)
					  : bt_field_class_enumeration_unsigned_create(c->trace);
	for (size_t first = 0, end = 0; class && first < count; first = end) {
		while (end < count && !strcmp(labels[end].name, labels[first].name))
			end++;
		if (!add_label(class, is_signed, labels + first, end - first))
			BT_FIELD_CLASS_PUT_REF_AND_RESET(class);
	}
	return class;
}

static bt_field_class *make_plain(struct ctf_classes *c, enum kerf_kind kind)
{
	if (kind == KERF_STRING || kind == KERF_NESTED)
		return bt_field_class_string_create(c->trace);
	if (kind == KERF_FLOAT)
		return bt_field_class_real_double_precision_create(c->trace);
	bt_field_class *class = kind == KERF_SIGNED
					? bt_field_class_integer_signed_create(c->trace)
					: bt_field_class_integer_unsigned_create(c->trace);
	if (class && (kind == KERF_BOOL || kind == KERF_BYTES))
		bt_field_class_integer_set_field_value_range(class, 8);
	if (class && (kind == KERF_POINTER || kind == KERF_BYTES))
		bt_field_class_integer_set_preferred_display_base(
			class, BT_FIELD_CLASS_INTEGER_PREFERRED_DISPLAY_BASE_HEXADECIMAL);
	return class;
}

static bt_field_class *make_field(struct ctf_classes *c, const struct kerf_type *type,
				  uint32_t place, struct form form)
{
	const struct kerf_field *field = &type->fields[place];
	if (field->label_count && field->kind <= KERF_UNSIGNED && !labels_are_flags(type, field) &&
	    *field->labels[0].name && spelling_is_plain(field->labels[0].name))
		return make_enumeration(c, field);
	bt_field_class *item = make_plain(c, form.kind);
	if (!item || !form.is_list)
		return item;
	bt_field_class *list = bt_field_class_array_dynamic_create(c->trace, item, NULL);
	bt_field_class_put_ref(item);
	return list;
}

/*
 * The writer puts _ before each name, and the reader then takes x for a repeat of an earlier _x. So
 * a name keeps its own _ only where the rest of it is free. A list NAME brings a __NAME_len.
 */
static const char *spell_underscored(struct spelling *spelling, const char *name)
{
	const char *rest = name + strspn(name, "_"), *given = spelling_give(spelling, rest);
	return given && !strcmp(given, rest) ? name : given;
}

/* Names that CTF can have as they are come first, and so keep them. */
static void spell_fields(struct spelling *spelling, const struct kerf_type *type,
			 const char **names)
{
	char length[160];
	for (int is_late = 0; is_late < 2; is_late++)
		for (uint32_t i = 0; i < type->field_count; i++)
			if (*type->fields[i].name != '_' &&
			    spelling_is_plain(type->fields[i].name) != is_late)
				names[i] = spelling_give(spelling, type->fields[i].name);
	for (uint32_t i = 0; i < type->field_count; i++) {
		if (*type->fields[i].name == '_')
			names[i] = spell_underscored(spelling, type->fields[i].name);
		if (!names[i] || type->fields[i].kind <= KERF_STRING)
			continue;
		snprintf(length, sizeof(length), "%s_len", names[i] + strspn(names[i], "_"));
		spelling_give(spelling, length);
	}
}

static bt_field_class *make_payload(struct ctf_classes *c, const struct run *event)
{
	const struct kerf_type *type = event->group->type;
	AUTO(spelling_free) struct spelling spelling = { .minds_case = true };
	const char *names[KERF_MAX_FIELDS] = { 0 };
	spell_fields(&spelling, type, names);
	bt_field_class *payload = bt_field_class_structure_create(c->trace);
	for (uint32_t i = 0; payload && i < type->field_count; i++) {
		struct kerf_value value = group_value(event->group, (int)i, event->event);
		if (value.kind != KERF_ABSENT &&
		    !ctf_add_member(payload, names[i], make_field(c, type, i, form_of(&value))))
			BT_FIELD_CLASS_PUT_REF_AND_RESET(payload);
	}
	return payload;
}

bt_event_class *ctf_class_of(struct ctf_classes *c, const struct run *event)
{
	const struct kerf_type *type = event->group->type;
	uint64_t hash = hash_word(0, type->id);
	for (uint32_t i = 0; i < type->field_count; i++) {
		struct kerf_value value = group_value(event->group, (int)i, event->event);
		struct form form = form_of(&value);
		hash = hash_word(hash, 2 * (uint64_t)form.kind + form.is_list);
	}
	const struct slot *slot = slots_find(&c->by_shape, hash);
	if (slot)
		return slot->item;

	bt_event_class *class = bt_event_class_create(c->stream);
	bt_field_class *payload = make_payload(c, event);
	c->text.len = 0;
	text_escape_string(&c->text, type->name);
	bool is_made = class && payload &&
		       !bt_event_class_set_name(class, buffer_string(&c->text)) &&
		       !bt_event_class_set_payload_field_class(class, payload) &&
		       slots_add(&c->by_shape, hash, class);
	bt_field_class_put_ref(payload);
	bt_event_class_put_ref(class); /* its stream's class keeps it */
	return is_made ? class : NULL;
}

/* A NUL would end it. */
bool ctf_set_text(struct ctf_classes *c, bt_field *field, struct kerf_value text)
{
	c->text.len = 0;
	if (text.kind == KERF_STRING && text.size && memchr(text.text, '\0', text.size))
		text_escape(&c->text, text.text, text.size, "");
	else if (text.kind == KERF_STRING)
		buffer_add(&c->text, text.text, text.size);
	else if (text.kind != KERF_ABSENT)
		render_json(&c->text, &text);
	return !bt_field_string_set_value(field, buffer_string(&c->text)) && !c->text.failed;
}

static bool set_plain(struct ctf_classes *c, bt_field *field, struct kerf_value value)
{
	if (!kind_is_scalar(value.kind))
		return ctf_set_text(c, field, value);
	if (value.kind == KERF_FLOAT)
		bt_field_real_double_precision_set_value(field, value.f);
	else if (value.kind == KERF_SIGNED)
		bt_field_integer_signed_set_value(field, value.i);
	else
		bt_field_integer_unsigned_set_value(field, value.u);
	return true;
}

static bool set_list(struct ctf_classes *c, bt_field *field, const struct kerf_value *list)
{
	bool is_set = !bt_field_array_dynamic_set_length(field, list->size);
	for (uint32_t i = 0; is_set && i < list->size; i++)
		is_set = set_plain(c, bt_field_array_borrow_element_field_by_index(field, i),
				   list->kind == KERF_ARRAY
					   ? list->items[i]
					   : value_unsigned(list->kind == KERF_STACK
								    ? list->frames[i]
								    : (uint8_t)list->text[i]));
	return is_set;
}

bool ctf_fill(struct ctf_classes *c, bt_field *payload, const struct run *event)
{
	bool is_set = true;
	for (uint32_t i = 0, place = 0; is_set && i < event->group->type->field_count; i++) {
		struct kerf_value value = group_value(event->group, (int)i, event->event);
		if (value.kind == KERF_ABSENT)
			continue;
		bt_field *field = bt_field_structure_borrow_member_field_by_index(payload, place++);
		is_set = form_of(&value).is_list ? set_list(c, field, &value)
						 : set_plain(c, field, value);
	}
	return is_set;
}
#endif
