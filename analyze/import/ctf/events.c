#ifdef HAVE_BABELTRACE
#include "analyze/import/ctf/events.h"

#include <stdio.h>

#include "format/units.h"

/* A range of an enumeration gets a label for each value, up to so many. */
#define MOST_OF_RANGE 256
#define MOST_LABELS 4096

/* In the order in which names are given out. */
enum scope {
	PAYLOAD,
	OWN_CONTEXT,
	COMMON_CONTEXT,
	PACKET_CONTEXT,
	SCOPES
};

struct plan {
	const struct imported_type *type;
	struct member {
		enum scope scope;
		uint64_t place;
		bt_field_class_type class;
	} * members;
	int pid, tid, cpu; /* fields, or -1 */
	int32_t only_pid;  /* of a trace that has one process */
};

static bool is(bt_field_class_type class, bt_field_class_type general)
{
	return bt_field_class_type_is(class, general);
}

static struct kerf_value read_integer(const bt_field *field, bt_field_class_type class)
{
	return is(class, BT_FIELD_CLASS_TYPE_SIGNED_INTEGER)
		       ? value_signed(bt_field_integer_signed_get_value(field))
		       : value_unsigned(bt_field_integer_unsigned_get_value(field));
}

static struct kerf_value read_field(struct ctf_events *c, const bt_field *field,
				    bt_field_class_type class, int depth);

static struct kerf_value read_inner(struct ctf_events *c, const bt_field *field, int depth)
{
	return field ? read_field(c, field, bt_field_get_class_type(field), depth + 1)
		     : VALUE_ABSENT;
}

/* A variant is a structure of the one option that it has. */
static struct kerf_value read_compound(struct ctf_events *c, const bt_field *field,
				       bt_field_class_type class, int depth)
{
	const bt_field_class *described = bt_field_borrow_class_const(field);
	bool is_array = is(class, BT_FIELD_CLASS_TYPE_ARRAY),
	     is_variant = is(class, BT_FIELD_CLASS_TYPE_VARIANT);
	uint64_t count = is_array     ? bt_field_array_get_length(field)
			 : is_variant ? 1
				      : bt_field_class_structure_get_member_count(described);
	size_t size = is_array ? count : 2 * count;
	struct kerf_value *items = count <= KERF_MAX_EVENT_BYTES && depth < KERF_MAX_NESTING - 1
					   ? ARENA_ARRAY(&c->arena, struct kerf_value, size + 1)
					   : NULL;
	c->sink->cut_events += !items;
	for (uint64_t i = 0; items && i < count; i++) {
		if (is_array) {
			items[i] = read_inner(
				c, bt_field_array_borrow_element_field_by_index_const(field, i),
				depth);
		} else if (is_variant) {
			items[0] = value_string(bt_field_class_variant_option_get_name(
				bt_field_variant_borrow_selected_option_class_const(field)));
			items[1] = read_inner(
				c, bt_field_variant_borrow_selected_option_field_const(field),
				depth);
		} else {
			items[2 * i] = value_string(bt_field_class_structure_member_get_name(
				bt_field_class_structure_borrow_member_by_index_const(described,
										      i)));
			items[2 * i + 1] = read_inner(
				c, bt_field_structure_borrow_member_field_by_index_const(field, i),
				depth);
		}
	}
	return items ? (struct kerf_value){ is_array ? KERF_ARRAY : KERF_NESTED, (uint32_t)size,
					    .items = items }
		     : VALUE_ABSENT;
}

static struct kerf_value read_field(struct ctf_events *c, const bt_field *field,
				    bt_field_class_type class, int depth)
{
	if (is(class, BT_FIELD_CLASS_TYPE_INTEGER))
		return read_integer(field, class);
	if (class == BT_FIELD_CLASS_TYPE_STRING)
		return value_text(bt_field_string_get_value(field),
				  bt_field_string_get_length(field));
	if (class == BT_FIELD_CLASS_TYPE_SINGLE_PRECISION_REAL)
		return value_float(bt_field_real_single_precision_get_value(field));
	if (class == BT_FIELD_CLASS_TYPE_DOUBLE_PRECISION_REAL)
		return value_float(bt_field_real_double_precision_get_value(field));
	if (class == BT_FIELD_CLASS_TYPE_BOOL)
		return value_bool(bt_field_bool_get_value(field));
	if (class == BT_FIELD_CLASS_TYPE_BIT_ARRAY)
		return value_unsigned(bt_field_bit_array_get_value_as_integer(field));
	if (is(class, BT_FIELD_CLASS_TYPE_OPTION))
		return read_inner(c, bt_field_option_borrow_field_const(field), depth);
	return read_compound(c, field, class, depth);
}

static void add_labels(struct kerf_label *labels, uint32_t *count, const char *name, uint64_t lower,
		       uint64_t upper)
{
	for (uint64_t i = 0;
	     upper - lower < MOST_OF_RANGE && i <= upper - lower && *count < MOST_LABELS; i++)
		labels[(*count)++] = (struct kerf_label){ lower + i, name };
}

static void find_labels(struct ctf_events *c, const bt_field_class *class, struct kerf_field *field)
{
	struct kerf_label *labels = ARENA_ARRAY(&c->arena, struct kerf_label, MOST_LABELS);
	field->labels = labels;
	for (uint64_t m = 0; labels && m < bt_field_class_enumeration_get_mapping_count(class);
	     m++) {
		if (field->kind == KERF_SIGNED) {
			const bt_field_class_enumeration_signed_mapping *mapping =
				bt_field_class_enumeration_signed_borrow_mapping_by_index_const(
					class, m);
			const bt_integer_range_set_signed *set =
				bt_field_class_enumeration_signed_mapping_borrow_ranges_const(
					mapping);
			for (uint64_t i = 0;
			     i < bt_integer_range_set_get_range_count((const void *)set); i++) {
				const bt_integer_range_signed *range =
					bt_integer_range_set_signed_borrow_range_by_index_const(set,
												i);
				add_labels(labels, &field->label_count,
					   bt_field_class_enumeration_mapping_get_label(
						   (const void *)mapping),
					   (uint64_t)bt_integer_range_signed_get_lower(range),
					   (uint64_t)bt_integer_range_signed_get_upper(range));
			}
			continue;
		}
		const bt_field_class_enumeration_unsigned_mapping *mapping =
			bt_field_class_enumeration_unsigned_borrow_mapping_by_index_const(class, m);
		const bt_integer_range_set_unsigned *set =
			bt_field_class_enumeration_unsigned_mapping_borrow_ranges_const(mapping);
		for (uint64_t i = 0; i < bt_integer_range_set_get_range_count((const void *)set);
		     i++) {
			const bt_integer_range_unsigned *range =
				bt_integer_range_set_unsigned_borrow_range_by_index_const(set, i);
			add_labels(
				labels, &field->label_count,
				bt_field_class_enumeration_mapping_get_label((const void *)mapping),
				bt_integer_range_unsigned_get_lower(range),
				bt_integer_range_unsigned_get_upper(range));
		}
	}
}

/* An unsigned word that is shown in hexadecimal is an address. */
static void describe(struct ctf_events *c, const bt_field_class *class, struct kerf_field *field)
{
	bt_field_class_type type = bt_field_class_get_type(class);
	field->kind = is(type, BT_FIELD_CLASS_TYPE_SIGNED_INTEGER)     ? KERF_SIGNED
		      : is(type, BT_FIELD_CLASS_TYPE_UNSIGNED_INTEGER) ? KERF_UNSIGNED
		      : is(type, BT_FIELD_CLASS_TYPE_REAL)	       ? KERF_FLOAT
		      : is(type, BT_FIELD_CLASS_TYPE_STRING)	       ? KERF_STRING
		      : is(type, BT_FIELD_CLASS_TYPE_ARRAY)	       ? KERF_ARRAY
								       : KERF_NESTED;
	if (field->kind > KERF_UNSIGNED)
		return;
	field->width = (uint32_t)bt_field_class_integer_get_field_value_range(class);
	field->unit = unit_of_name(field->name, strlen(field->name));
	if (is(type, BT_FIELD_CLASS_TYPE_ENUMERATION))
		find_labels(c, class, field);
	else if (field->kind == KERF_UNSIGNED && field->width == 64 &&
		 bt_field_class_integer_get_preferred_display_base(class) == 16)
		field->kind = KERF_POINTER;
}

static const bt_field *scope_of(const bt_event *event, enum scope scope)
{
	switch (scope) {
	case PAYLOAD:
		return bt_event_borrow_payload_field_const(event);
	case OWN_CONTEXT:
		return bt_event_borrow_specific_context_field_const(event);
	case COMMON_CONTEXT:
		return bt_event_borrow_common_context_field_const(event);
	default:
		return bt_stream_class_supports_packets(
			       bt_stream_borrow_class_const(bt_event_borrow_stream_const(event)))
			       ? bt_packet_borrow_context_field_const(
					 bt_event_borrow_packet_const(event))
			       : NULL;
	}
}

static bool is_among(const char *word, const char *const *words)
{
	while (*words && strcmp(word, *words) != 0)
		words++;
	return *words;
}

/* The kernel's own ids go before those of a namespace. */
static void note_origin(struct plan *plan, enum scope scope, const char *name, int field)
{
	int *parts[] = { &plan->pid, &plan->tid, &plan->cpu };
	static const char *const names[][4] = { { "perf_pid", "pid", "vpid" },
						{ "perf_tid", "tid", "vtid" },
						{ "perf_cpu", "cpu_id" } };
	for (size_t i = 0; i < COUNT_OF(parts); i++)
		if (scope == PAYLOAD ? !strcmp(name, names[i][0])
				     : is_among(name, names[i]) && (*parts[i] < 0 || *name != 'v'))
			*parts[i] = field;
}

static void plan_scope(struct ctf_events *c, struct plan *plan, enum scope scope,
		       const bt_field *field)
{
	const bt_field_class *class = field ? bt_field_borrow_class_const(field) : NULL;
	struct shape *shape = &c->shape;
	for (uint64_t i = 0; class && i < bt_field_class_structure_get_member_count(class); i++) {
		const bt_field_class_structure_member *member =
			bt_field_class_structure_borrow_member_by_index_const(class, i);
		const bt_field_class *own =
			bt_field_class_structure_member_borrow_field_class_const(member);
		const char *name = bt_field_class_structure_member_get_name(member);
		uint32_t place = shape->count;
		if (scope != PACKET_CONTEXT || strcmp(name, "cpu_id") != 0)
			shape_add(c->sink, shape, name, value_bool(true));
		if (shape->count == place)
			continue;
		describe(c, own, &shape->fields[place]);
		note_origin(plan, scope, name, (int)place);
		plan->members[place] = (struct member){ scope, i, bt_field_class_get_type(own) };
	}
}

struct kerf_value ctf_setting(const bt_trace *trace, const char *name)
{
	const bt_value *value = bt_trace_borrow_environment_entry_value_by_name_const(trace, name);
	return !value			   ? VALUE_ABSENT
	       : bt_value_is_string(value) ? value_string(bt_value_string_get(value))
					   : value_signed(bt_value_integer_signed_get(value));
}

static int32_t id_in(struct kerf_value value, int32_t otherwise)
{
	int64_t id = value_integer(&value, KERF_UNKNOWN);
	return id < 0 || id > INT32_MAX ? otherwise : (int32_t)id;
}

/* Kerf's export of a recording has its processes as events already. */
static int make_plan(struct ctf_events *c, const bt_event *event, struct plan *plan)
{
	const bt_trace *trace = bt_stream_borrow_trace_const(bt_event_borrow_stream_const(event));
	struct kerf_value tracer = ctf_setting(trace, "tracer_name"),
			  domain = ctf_setting(trace, "domain");
	struct member members[KERF_MAX_FIELDS];
	*plan = (struct plan){ NULL, members, -1,
			       -1,   -1,      id_in(ctf_setting(trace, "vpid"), KERF_UNKNOWN) };
	c->shape.count = 0;
	for (enum scope scope = PAYLOAD; scope < SCOPES; scope++)
		plan_scope(c, plan, scope, scope_of(event, scope));
	if (!(plan->members = ARENA_ARRAY(&c->sink->arena, struct member, c->shape.count + 1)))
		return kerf_no_memory(c->sink->err);
	memcpy(plan->members, members, c->shape.count * sizeof(*members));
	TRY(threads_suggest(c->sink, plan->only_pid, ctf_setting(trace, "procname")));

	const char *name = bt_event_class_get_name(bt_event_borrow_class_const(event));
	return sink_declare(c->sink,
			    &(struct kerf_type){ name && *name ? name : "unnamed", c->shape.fields,
						 c->shape.count, .id = 0 },
			    value_is_text(&tracer, "kerf") &&
					    ctf_setting(trace, "imported").kind == KERF_ABSENT
				    ? 0
			    : value_is_text(&domain, "kernel") ? HAS_THREADS | RUNS_ON_CPU
							       : HAS_THREADS,
			    &plan->type);
}

int ctf_events_take(struct ctf_events *c, const bt_event *event, int64_t time_ns, int32_t cpu)
{
	uint64_t hash = hash_word(0, (uintptr_t)bt_event_borrow_class_const(event));
	const struct slot *slot = slots_find(&c->plans, hash);
	struct plan *plan = slot ? slot->item : ARENA_ARRAY(&c->sink->arena, struct plan, 1);
	if (UNLIKELY(!slot))
		TRY(plan && slots_add(&c->plans, hash, plan) ? make_plan(c, event, plan)
							     : kerf_no_memory(c->sink->err));

	const struct kerf_type *type = plan->type->type;
	struct kerf_value *values = c->shape.values;
	const bt_field *scope = NULL;
	arena_reset(&c->arena);
	for (uint32_t i = 0; i < type->field_count; i++) {
		const struct member *m = &plan->members[i];
		scope = i && m[-1].scope == m->scope ? scope : scope_of(event, m->scope);
		values[i] = read_field(
			c, bt_field_structure_borrow_member_field_by_index_const(scope, m->place),
			m->class, 0);
		if (type->fields[i].kind == KERF_POINTER)
			values[i].kind = KERF_POINTER;
	}
	struct kerf_origin origin = {
		plan->pid < 0 ? plan->only_pid : id_in(values[plan->pid], KERF_UNKNOWN),
		plan->tid < 0 ? KERF_UNKNOWN : id_in(values[plan->tid], KERF_UNKNOWN),
		plan->cpu < 0 ? cpu : id_in(values[plan->cpu], cpu),
	};
	return sink_add(c->sink, &(struct arrival){ plan->type, time_ns, origin, values });
}

int32_t ctf_cpu_of(const bt_packet *packet)
{
	const bt_field *context = bt_packet_borrow_context_field_const(packet),
		       *field = context ? bt_field_structure_borrow_member_field_by_name_const(
						  context, "cpu_id")
					: NULL;
	bt_field_class_type class =
		field ? bt_field_get_class_type(field) : BT_FIELD_CLASS_TYPE_BOOL;
	return is(class, BT_FIELD_CLASS_TYPE_INTEGER)
		       ? id_in(read_integer(field, class), KERF_UNKNOWN)
		       : KERF_UNKNOWN;
}
#endif
