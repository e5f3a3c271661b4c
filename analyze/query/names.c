#include "analyze/query/names.h"

#include "analyze/model/hosts.h"
#include "format/cleanup.h"
#include "format/labels.h"
#include "format/text.h"
#include "libtrace/state/checkpoint.h"

static const char *const words[] = {
	[MEANS_PID] = "pid",	 [MEANS_TID] = "tid",		[MEANS_CPU] = "cpu",
	[MEANS_COMM] = "comm",	 [MEANS_UNDER] = "--under",	[MEANS_USER] = "user",
	[MEANS_UID] = "uid",	 [MEANS_CGROUP] = "cgroup",	[MEANS_NAME] = "name",
	[MEANS_KEY] = "key",	 [MEANS_ARGS] = "args",		[MEANS_FILE] = "file",
	[MEANS_HOST] = "host",	 [MEANS_EVENT] = "event",	[MEANS_TIME] = "time",
	[MEANS_VALUE] = "value", [MEANS_DURATION] = "duration",
};

struct nearest_field {
	struct nearest nearest;
};

void names_free(struct names *names)
{
	for (unsigned i = 0; i < names->count; i++)
		buffer_free(&names->labels[i]);
	free(names->hints);
	free(names->fields);
}

static bool take_prefix(const char **word, const char *prefix)
{
	bool has = !strncmp(*word, prefix, strlen(prefix)) && (*word)[strlen(prefix)];
	*word += has ? strlen(prefix) : 0;
	return has;
}

static struct name understand(const char *word, bool on_right)
{
	struct name name = { .word = word, .field = word, .may_be_text = on_right };
	if (take_prefix(&name.field, "begin."))
		name.end = ONLY_BEGIN;
	else if (take_prefix(&name.field, "end."))
		name.end = ONLY_END;
	bool only_field = take_prefix(&name.field, "field.");
	name.may_be_text &= name.field == word;

	for (size_t i = MEANS_PID; i < COUNT_OF(words) && !only_field; i++)
		if (!strcmp(name.field, words[i]))
			name.meaning = (enum meaning)i;
	/* A program may well be called file or host. */
	if (name.may_be_text && name.meaning > MEANS_CPU && name.meaning < MEANS_VALUE)
		name.meaning = MEANS_FIELD;
	name.derived = only_field || name.may_be_text ? -1 : derived_named(name.field);
	return name;
}

static int add(struct names *names, struct name name, struct place place, struct kerf_err *err)
{
	for (unsigned i = 0; i < names->count; i++)
		if (!strcmp(names->list[i].word, name.word) &&
		    names->list[i].may_be_text == name.may_be_text &&
		    names->list[i].is_number == name.is_number)
			return (int)i;
	if (names->count == NAMES_MAX)
		return place_fail(
			place, err,
			"a query has at most %d different names and bare words; put text in quotes",
			NAMES_MAX);
	if (!names->hints && !(names->hints = calloc(NAMES_MAX, sizeof(*names->hints))))
		return kerf_no_memory(err);

	struct nearest *nearest = &names->hints[names->count].nearest;
	nearest->wanted = name.field;
	for (size_t i = MEANS_PID; i < COUNT_OF(words); i++)
		if (i != MEANS_UNDER)
			nearest_offer(nearest, words[i]);
	name.place = place;
	names->list[names->count] = name;
	return (int)names->count++;
}

int names_add(struct names *names, const char *word, bool on_right, struct place place,
	      struct kerf_err *err)
{
	return add(names, understand(word, on_right), place, err);
}

int names_add_number(struct names *names, const char *word, struct place place,
		     struct kerf_err *err)
{
	struct name name = understand(word, false);
	name.is_number = name.meaning == MEANS_FIELD;
	return add(names, name, place, err);
}

uint32_t names_meet_derived(struct names *names, uint32_t fields)
{
	uint32_t named = 0;
	for (unsigned i = 0; i < names->count; i++) {
		struct name *name = &names->list[i];
		for (int f = 0; f < DERIVED_COUNT && !name->seen; f++)
			if (fields >> f & 1)
				nearest_offer(&names->hints[i].nearest, derived_fields[f].name);
		if (name->derived < 0 || !(fields >> name->derived & 1))
			continue;
		named |= 1u << name->derived;
		name->seen = true;
		name->holds_time |= !strcmp(derived_fields[name->derived].unit ?: "", "ns");
	}
	return named;
}

uint32_t names_meaning(const struct names *names, enum meaning meaning)
{
	uint32_t bits = 0;
	for (unsigned i = 0; i < names->count; i++)
		bits |= (uint32_t)(names->list[i].meaning == meaning) << i;
	return bits;
}

bool names_go_beyond(const struct names *names, unsigned meanings)
{
	for (unsigned i = 0; i < names->count; i++)
		if (!(meanings >> names->list[i].meaning & 1))
			return true;
	return false;
}

static int on_bind(void *context, const struct kerf_type *type, bool *fields)
{
	struct names *names = context;
	if (!ARRAY_RESERVE(names->fields, names->field_capacity, type->id + 1))
		return kerf_no_memory(names->replay->err);

	for (unsigned i = 0; i < names->count; i++) {
		struct name *name = &names->list[i];
		int field = name->meaning > MEANS_FIELD && name->meaning <= MEANS_UNDER
				    ? -1
				    : type_field(type, name->field);
		names->fields[type->id][i] = (int16_t)field;
		name->seen |= field >= 0;
		name->holds_time |= field >= 0 && !strcmp(type->fields[field].unit ?: "", "ns");
		for (uint32_t f = 0; f < type->field_count; f++) {
			fields[f] |= (int)f == field || (name->meaning == MEANS_KEY &&
							 type->fields[f].role == KERF_KEY);
			if (!name->seen && !name->may_be_text && name->meaning == MEANS_FIELD)
				nearest_offer(&names->hints[i].nearest, type->fields[f].name);
		}
	}
	return 0;
}

static bool is_of_process(enum meaning meaning)
{
	return meaning >= MEANS_COMM && meaning <= MEANS_CGROUP;
}

bool names_need_processes(const struct names *names)
{
	for (unsigned i = 0; i < names->count; i++)
		if (is_of_process(names->list[i].meaning))
			return true;
	return false;
}

bool names_is_of_origin(const struct names *names, unsigned place, const struct kerf_type *type)
{
	const struct name *name = &names->list[place];
	return names->fields[type->id][place] < 0 && name->meaning <= MEANS_HOST &&
	       name->meaning != MEANS_KEY;
}

void names_attach(struct names *names, struct replay *replay)
{
	replay->needs_processes |= names_need_processes(names);
	names->replay = replay;
	names->consumer = (struct consumer){ .bind = on_bind, .context = names };
	replay_add(replay, &names->consumer);
}

int names_check(const struct names *names, struct kerf_err *err)
{
	for (unsigned i = 0; i < names->count; i++) {
		const struct name *name = &names->list[i];
		if (name->seen || name->may_be_text || name->meaning != MEANS_FIELD)
			continue;
		AUTO(buffer_free) struct buffer hint = { 0 };
		const struct builtin_pair *const *pair = builtin_pairs;
		while (*pair && (name->derived < 0 || !((*pair)->fields >> name->derived & 1)))
			pair++;
		if (*pair)
			buffer_printf(
				&hint,
				"; the pair %s has one, and --during '%s where ...' selects by it",
				(*pair)->name, (*pair)->name);
		else
			nearest_describe(&names->hints[i].nearest, &hint);
		return place_fail(name->place, err, "no event has a field '%s'%s", name->field,
				  buffer_string(&hint));
	}
	return 0;
}

static struct kerf_value one_or_list(const struct kerf_value *items, size_t count)
{
	return count > 1 ? value_array(items, count) : count ? items[0] : VALUE_ABSENT;
}

static struct kerf_value read_key(struct names *names, const struct subject *subject)
{
	if (subject->track)
		return one_or_list(names->keys, track_keys(subject->track, names->keys));
	if (subject->keys || !subject->event)
		return one_or_list(subject->keys, subject->keys ? subject->key_count : 0);

	const struct group *group = subject->event->group;
	const int32_t parts[] = { subject->origin.pid, subject->origin.tid, subject->origin.cpu };
	size_t count = 0;
	for (uint32_t i = 0; i < group->type->field_count; i++)
		if (group->type->fields[i].role == KERF_KEY)
			names->keys[count++] = group_value(group, (int)i, subject->event->event);
	for (size_t i = 0; i < COUNT_OF(parts); i++)
		if (group->type->keyed_by >> i & 1)
			names->keys[count++] = value_if_known(parts[i]);
	return one_or_list(names->keys, count);
}

static struct kerf_value read_args(const struct subject *subject)
{
	const struct kerf_value *value =
		subject->track ? &subject->track->variable->held.value : NULL;
	return value && value->kind == KERF_ARRAY && value->size
		       ? one_or_list(value->items + 1, value->size - 1)
		       : VALUE_ABSENT;
}

static struct kerf_value read_process(const struct replay *replay, const struct subject *subject,
				      enum meaning meaning)
{
	const struct process *process =
		subject->process ?: replay_process(replay, subject->origin.pid);
	switch (meaning) {
	case MEANS_UNDER:
		return value_bool(process && process->marked);
	case MEANS_USER:
		return replay_user(replay, process_part(process, IMAGE_UID));
	case MEANS_UID:
		return process_part(process, IMAGE_UID);
	default:
		return process_part(process, meaning == MEANS_COMM ? IMAGE_COMM : IMAGE_CGROUP);
	}
}

static struct kerf_value read_meaning(struct names *names, const struct subject *subject,
				      enum meaning meaning)
{
	switch (meaning) {
	case MEANS_PID:
		return value_if_known(subject->origin.pid);
	case MEANS_TID:
		return value_if_known(subject->origin.tid);
	case MEANS_CPU:
		return value_if_known(subject->origin.cpu);
	case MEANS_NAME:
		return subject->name;
	case MEANS_KEY:
		return read_key(names, subject);
	case MEANS_ARGS:
		return read_args(subject);
	case MEANS_FILE:
		return value_string(names->replay->trace->path);
	case MEANS_HOST:
		return hosts_name(names->replay->reader,
				  host_of(subject->event ? subject->event->group->type : NULL,
					  subject->origin.pid));
	case MEANS_EVENT:
		return subject->event ? value_string(subject->event->group->type->name)
				      : VALUE_ABSENT;
	case MEANS_TIME:
		return value_signed(subject->time_ns);
	default:
		return is_of_process(meaning) ? read_process(names->replay, subject, meaning)
					      : VALUE_ABSENT;
	}
}

/* True if the subject or its event has a field with this name. */
static bool read_field(struct names *names, const struct subject *subject, unsigned place,
		       struct kerf_value *ret)
{
	const struct name *name = &names->list[place];
	const struct run *event = subject->event;
	if (name->derived >= 0 && (subject->known | subject->later) >> name->derived & 1) {
		bool is_known = subject->known >> name->derived & 1;
		if (is_known)
			*ret = subject->derived[name->derived];
		return is_known;
	}
	int field = event ? names->fields[event->group->type->id][place] : -1;
	if (field < 0)
		return false;
	*ret = group_value(event->group, field, event->event);
	if (UNLIKELY(event->group->type->fields[field].label_count) && !name->is_number) {
		struct buffer *label = &names->labels[place];
		label->len = 0;
		if (labels_put(label, event->group->type, field, ret) && !label->failed)
			*ret = value_text(label->data, label->len);
	}
	return true;
}

void names_read(struct names *names, const struct subject *subject, enum pair_side side,
		struct reading *ret)
{
	ret->pending = 0;
	for (unsigned i = 0; i < names->count; i++) {
		const struct name *name = &names->list[i];
		struct kerf_value *value = &ret->values[i];
		if (name->end == (side == PAIR_BEGIN ? ONLY_END : ONLY_BEGIN)) {
			*value = VALUE_ABSENT;
			ret->pending |= 1u << i;
		} else if (read_field(names, subject, i, value)) {
			ret->pending |= (uint32_t)(name->meaning >= MEANS_VALUE) << i;
		} else if (name->meaning != MEANS_FIELD && name->meaning < MEANS_VALUE) {
			*value = read_meaning(names, subject, name->meaning);
			ret->pending |=
				(uint32_t)(name->end == EITHER_END && value->kind == KERF_ABSENT &&
					   name->seen && name->meaning != MEANS_KEY)
				<< i;
		} else {
			*value = name->may_be_text && name->meaning == MEANS_FIELD
					 ? value_string(name->word)
					 : VALUE_ABSENT;
			ret->pending |= (uint32_t)(name->end == EITHER_END &&
						   (value->kind == KERF_ABSENT || name->seen))
					<< i;
		}
	}
}

void names_read_end(struct names *names, const struct subject *end, bool renew,
		    struct reading *reading)
{
	for (unsigned i = 0; i < names->count; i++) {
		const struct name *name = &names->list[i];
		bool renewed = renew && name->end == EITHER_END &&
			       (is_of_process(name->meaning) || name->meaning == MEANS_NAME);
		if (!renewed && !(reading->pending >> i & 1))
			continue;
		bool found =
			name->end != ONLY_BEGIN && read_field(names, end, i, &reading->values[i]);
		if (!found && (renewed || name->end == ONLY_END))
			reading->values[i] = read_meaning(names, end, name->meaning);
	}
	reading->pending = 0;
}

void names_set(const struct names *names, enum meaning meaning, struct kerf_value value,
	       struct reading *reading)
{
	for (unsigned i = 0; i < names->count; i++)
		if (names->list[i].meaning == meaning && names->list[i].end == EITHER_END) {
			reading->values[i] = value;
			reading->pending &= ~(1u << i);
		}
}
