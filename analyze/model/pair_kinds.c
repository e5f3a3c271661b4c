/* What counts as a begin or an end, and what its key is, for each kind of pair. */
#include "analyze/model/kernel/kinds.h"
#include "format/cleanup.h"
#include "format/text.h"

int pair_of_constructors(void *pairs, struct track *track)
{
	struct pairs *p = pairs;
	const struct variable *variable = track->variable;
	const struct kerf_value *value = &variable->held.value;
	p->spec->saw_variable = true;
	/* A variable that has only come to be named holds a constructor from some earlier time. */
	if (value->kind != KERF_ARRAY || !value->size || !p->replay->assigning || !track->assigned)
		return 0;

	bool by_pointer = variable->by_pointer || p->replay->scopes.each_process;
	struct pair_key key = pair_key_of_track(track);
	for (uint32_t i = 1; i < value->size; i++) {
		pair_key_add(&key, &value->items[i]);
		by_pointer |= value->items[i].kind == KERF_POINTER;
	}

	struct subject subject = subject_of(&p->replay->assigner.now);
	subject.track = track;
	for (int side = PAIR_END; side >= PAIR_BEGIN; side--)
		if (value_is_text(&value->items[0], p->spec->constructors[side])) {
			p->spec->saw_constructors[side] = true;
			TRY(pairs_mark(p, side, key,
				       by_pointer && !p->global ? IN_PROCESS : IN_TRACE, &subject));
		}
	return 0;
}

static int lack_field(const struct pairs *p, const struct kerf_type *type, unsigned which)
{
	AUTO(buffer_free) struct buffer text = { 0 };
	struct nearest nearest = { .wanted = p->spec->fields[which] };
	for (uint32_t i = 0; i < type->field_count; i++)
		nearest_offer(&nearest, type->fields[i].name);
	type_spell(&text, type->name);
	buffer_printf(&text, " has no field '%s'", nearest.wanted);
	nearest_describe(&nearest, &text);
	return place_fail(p->spec->field_places[which], p->replay->err, "%s", buffer_string(&text));
}

static int bind_types(struct pairs *p, const struct kerf_type *type, struct pair_plan *plan,
		      bool *fields)
{
	struct pair_spec *spec = p->spec;
	bool sides[] = { pattern_matches(&spec->types[0], type),
			 pattern_matches(&spec->types[1], type) };
	if (!sides[PAIR_BEGIN] && !sides[PAIR_END])
		return 0;

	const char *source = type_attribute(type, "source");
	plan->reach = spec->field_count || p->global ? IN_TRACE : IN_THREAD;
	for (unsigned i = 0; i < spec->field_count; i++) {
		int field = plan->fields[i] = type_field(type, spec->fields[i]);
		if (field < 0)
			return spec->has_path ? 0 : lack_field(p, type, i);
		fields[field] = true;
		if (type->fields[field].kind == KERF_POINTER && source && !strcmp(source, "app") &&
		    !p->global)
			plan->reach = IN_PROCESS;
	}
	for (int side = 0; side < 2; side++)
		spec->types[side].declared |= plan->sides[side] = sides[side];

	/* A pointer and an integer of equal value are one key, so both ends need one reach. */
	p->any_in_process |= plan->reach == IN_PROCESS;
	return 1;
}

/* An event that is both ends one pair and begins the next. */
static int mark_sides(struct pairs *p, const struct pair_plan *plan, struct pair_key key,
		      enum pair_reach reach, const struct subject *subject)
{
	if (plan->sides[PAIR_END])
		TRY(pairs_mark(p, PAIR_END, key, reach, subject));
	return plan->sides[PAIR_BEGIN] ? pairs_mark(p, PAIR_BEGIN, key, reach, subject) : 0;
}

static int mark_types(struct pairs *p, const struct pair_plan *plan, const struct run *event)
{
	struct kerf_value keys[PAIRS_MAX_FIELDS];
	struct subject subject = subject_of(event);
	struct pair_key key = { 0 };
	subject.keys = keys;
	subject.key_count = p->spec->field_count;
	for (size_t i = 0; i < subject.key_count; i++) {
		keys[i] = group_value(event->group, plan->fields[i], event->event);
		pair_key_add(&key, &keys[i]);
	}
	return mark_sides(p, plan, key, p->any_in_process ? IN_PROCESS : plan->reach, &subject);
}

const struct builtin_pair pair_of_types = { .bind = bind_types, .event = mark_types };

static int bind_span(struct pairs *p UNUSED, const struct kerf_type *type, struct pair_plan *plan,
		     bool *fields)
{
	const char *begins = type_attribute(type, "begins"), *ends = type_attribute(type, "ends");
	if (!(plan->name = begins ?: ends))
		return 0;
	struct kerf_value name = value_string(plan->name);
	plan->sides[begins ? PAIR_BEGIN : PAIR_END] = true;
	plan->name_hash = value_hash(0, &name);

	/* A format of "%s" is named by its argument. A scope's end has none, and ends the newest
	 * such scope. */
	plan->is_scope = type_attribute(type, "scope");
	plan->fields[0] =
		!name.size && type->field_count && type->fields[0].kind == KERF_STRING ? 0 : -1;
	if (plan->fields[0] == 0)
		fields[0] = true;
	plan->fields[1] = bind_field(type, type_attribute(type, "matched_by") ?: "", fields);
	return 1;
}

static int mark_span(struct pairs *p, const struct pair_plan *plan, const struct run *event)
{
	struct subject subject = subject_of(event);
	subject.name = plan->fields[0] < 0 ? value_string(plan->name)
					   : group_value(event->group, 0, event->event);
	if (plan->fields[1] >= 0) {
		struct pair_key key = { 0 };
		pair_key_add_bits(&key, event_value(event, plan->fields[1]).u, 0);
		return mark_sides(p, plan, key, IN_TRACE, &subject);
	}
	uint64_t hash = plan->fields[0] < 0 || plan->is_scope ? plan->name_hash
							      : value_hash(0, &subject.name);
	return mark_sides(p, plan, (struct pair_key){ hash, hash }, IN_THREAD, &subject);
}

/* A span that its argument names may be the same as any other. */
static bool role_of_span(const struct pairs *p, const struct kerf_type *type, struct pair_role *ret)
{
	const struct pair_plan *plan = &p->plans[type->id];
	*ret = (struct pair_role){ plan->sides[PAIR_END], plan->name_hash, value_string(plan->name),
				   true };
	return plan->fields[0] < 0 && plan->fields[1] < 0;
}

static int bind_process(struct pairs *p, const struct kerf_type *type,
			struct pair_plan *plan UNUSED, bool *fields UNUSED)
{
	if (processes_wants(type))
		sources_add(p->sources, type);
	return 0;
}

static int mark_process(struct pairs *p, struct process *process, enum process_change change,
			const struct run *event)
{
	if (!event || change == PROCESS_EXECUTED)
		return 0;
	struct subject subject = subject_of(event);
	subject.origin = (struct kerf_origin){ process->pid, process->pid, KERF_UNKNOWN };
	subject.process = process;
	subject.name = process_part(process, IMAGE_COMM);
	return pairs_mark(p, change == PROCESS_STARTED ? PAIR_BEGIN : PAIR_END,
			  (struct pair_key){ process->id, process->id }, IN_PROCESS, &subject);
}

static const struct builtin_pair span_pair = {
	.name = "span",
	.absence = "a program makes them with KERF_SCOPE, or KERF_BEGIN and KERF_END",
	.stands_alone = true,
	.bind = bind_span,
	.event = mark_span,
	.role = role_of_span,
};

static const struct builtin_pair process_pair = {
	.name = "process",
	.absence = "its recorder followed none",
	.bind = bind_process,
	.is_process = true,
	.process = mark_process,
};

const struct builtin_pair *const builtin_pairs[] = {
	&span_pair, &process_pair, &syscall_pair, &block_pair,	  &runq_pair, &oncpu_pair,
	&irq_pair,  &softirq_pair, &irqsoff_pair, &function_pair, NULL,
};

const struct builtin_pair *builtin_pair_with(const char *name, const char *field)
{
	int derived = derived_named(field);
	for (const struct builtin_pair *const *kind = builtin_pairs; *kind && derived >= 0; kind++)
		if (!strcmp((*kind)->name, name) && (*kind)->fields >> derived & 1 &&
		    derived_fields[derived].is_number)
			return *kind;
	return NULL;
}
