#include "libtrace/state/levels.h"

#include "format/cleanup.h"

#define LEAST_PRUNE_COUNT 1024

static void level_free(struct level *level)
{
	held_free(&level->values);
	free(level);
}

void levels_free(struct levels *levels)
{
	size_t at = 0;
	for (struct level *level; (level = slots_next(&levels->by_key, &at));)
		level_free(level);
	slots_free(&levels->by_key);
}

static bool is_level(const struct kerf_field *field)
{
	return field->role == KERF_GAUGE || field->role == KERF_CUMULATIVE;
}

bool levels_want(const struct kerf_type *type)
{
	for (uint32_t i = 0; i < type->field_count; i++)
		if (is_level(&type->fields[i]))
			return true;
	return !strcmp(type->name, "kerf:loss") || !strcmp(type->name, "thread:ended");
}

static uint64_t origin_key(const struct kerf_type *type, const struct kerf_origin *origin)
{
	const int32_t parts[] = { origin->pid, origin->tid, origin->cpu };
	uint64_t key = hash_word(0, type->id);
	for (size_t i = 0; i < COUNT_OF(parts); i++)
		key = type->keyed_by >> i & 1 ? hash_word(key, (uint32_t)parts[i]) : key;
	return key;
}

static void forget(struct levels *levels, uint64_t key)
{
	const struct slot *slot = slots_find(&levels->by_key, key);
	if (!slot)
		return;
	level_free(slot->item);
	slots_vacate(&levels->by_key, slot);
}

void levels_prune(struct levels *levels, const struct processes *processes, int64_t time_ns)
{
	size_t at = 0;
	for (struct level *level; (level = slots_next(&levels->by_key, &at));) {
		const struct process *process = processes_find(processes, level->origin.pid);
		bool is_over = level->until_ns == INT64_MAX
				       ? level->origin.pid != KERF_UNKNOWN &&
						 (!process || process->start_ns > level->time_ns)
				       : level->until_ns < time_ns;
		if (is_over) {
			forget(levels, level->key);
			at--; /* another may have moved into its place */
		}
	}
	levels->prune_count = 2 * levels->by_key.count + LEAST_PRUNE_COUNT;
}

static int keep(struct levels *levels, uint64_t key, int64_t until_ns, const struct run *event,
		struct kerf_err *err)
{
	const struct slot *slot = slots_find(&levels->by_key, key);
	if (!slot && levels->by_key.count == LEVELS_MAX)
		return 0;
	struct level *level = slot ? slot->item : calloc(1, sizeof(*level));
	if (!slot && (!level || !slots_add(&levels->by_key, key, level))) {
		free(level);
		return kerf_no_memory(err);
	}
	const struct kerf_type *type = event->group->type;
	struct kerf_value values = value_array(levels->values, type->field_count);
	*level = (struct level){ type, run_time(event), until_ns, *run_origin(event), level->values,
				 key };
	if (held_set(&level->values, &values))
		return 0;
	forget(levels, key);
	return kerf_no_memory(err);
}

/* A row of unknowns ends its key. */
static int take_row(struct levels *levels, const struct run *event, struct kerf_err *err)
{
	const struct kerf_type *type = event->group->type;
	uint64_t key = origin_key(type, run_origin(event));
	bool is_known = false;
	for (uint32_t i = 0; i < type->field_count; i++) {
		if (type->fields[i].role == KERF_KEY)
			key = value_hash(key, &levels->values[i]);
		is_known |= is_level(&type->fields[i]) && levels->values[i].kind != KERF_ABSENT;
	}
	if (!is_known)
		forget(levels, key);
	return is_known ? keep(levels, key, INT64_MAX, event, err) : 0;
}

static void note_type(struct levels *levels, const struct kerf_type *type)
{
	for (size_t i = 0; type->keyed_by & KERF_BY_TID && i < COUNT_OF(levels->of_threads); i++)
		if (!levels->of_threads[i] || levels->of_threads[i] == type) {
			levels->of_threads[i] = type;
			return;
		}
}

static void end_thread(struct levels *levels, const struct kerf_origin *origin)
{
	for (size_t i = 0; i < COUNT_OF(levels->of_threads) && levels->of_threads[i]; i++)
		forget(levels, origin_key(levels->of_threads[i], origin));
}

int levels_run(struct levels *levels, const struct processes *processes, const struct run *run,
	       struct kerf_err *err)
{
	const struct kerf_type *type = run->group->type;
	bool is_loss = !strcmp(type->name, "kerf:loss"), ends = !strcmp(type->name, "thread:ended");
	note_type(levels, type);
	for (struct run event = run_first(run); run_has(run, &event); run_step(&event)) {
		group_values(run->group, event.event, levels->values);
		if (is_loss) {
			struct kerf_value until =
				group_value(run->group, type_field(type, "until_ns"), event.event);
			TRY(keep(levels, hash_word(UINT64_MAX, levels->losses++),
				 MIN(value_integer(&until, INT64_MIN), KERF_MAX_TIME_NS), &event,
				 err));
		} else if (ends) {
			end_thread(levels, run_origin(&event));
		} else {
			TRY(take_row(levels, &event, err));
		}
	}
	if (levels->by_key.count >= levels->prune_count)
		levels_prune(levels, processes, run_time(run));
	return 0;
}
