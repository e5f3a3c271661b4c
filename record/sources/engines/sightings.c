#include "record/sources/engines/sightings.h"

#include "format/cleanup.h"
#include "record/command.h"

void sightings_free(struct sightings *s)
{
	for (size_t i = 0; i < s->count; i++)
		free(s->list[i].filename);
	free(s->list);
	slots_free(&s->renewals);
	arena_free(&s->arena);
}

/* Notes that a pid stands for another program from this sighting on. */
static bool note_renewal(struct sightings *s, const struct sighting *saw)
{
	uint64_t hash = hash_word(0, (uint32_t)(saw->kind == SAW_EXEC ? saw->tid : saw->child));
	return saw->kind == SAW_MAPPING || saw->kind == SAW_EXIT ||
	       slots_add_number(&s->renewals, hash, (uintptr_t)(saw - s->list) + 1);
}

int sightings_add(struct sightings *s, const struct sighting *sighting, struct kerf_err *err)
{
	if (!ARRAY_RESERVE(s->list, s->capacity, s->count + 1)) {
		free(sighting->filename);
		return kerf_no_memory(err);
	}
	struct sighting *added = &s->list[s->count++];
	*added = *sighting;
	added->order = s->total++;
	return !s->is_reporting || note_renewal(s, added) ? 0 : kerf_no_memory(err);
}

static int compare(const void *first, const void *second)
{
	const struct sighting *a = first, *b = second;
	return COMPARE(a->when.time_ns, b->when.time_ns) ?: COMPARE(a->order, b->order);
}

/* Whether the pid has come to stand for another program since the exec at this place. */
static bool is_outdated(const struct sightings *s, size_t place)
{
	SLOTS_FOR_EACH (slot, &s->renewals, hash_word(0, (uint32_t)s->list[place].tid))
		if (s->list[slot->number - 1].when.time_ns > s->list[place].when.time_ns)
			return true;
	return false;
}

/* What /proc says now counts only if no later exec is seen after it has been read. */
static int peek(struct sightings *s, size_t place, struct image *ret, struct kerf_err *err)
{
	struct recorder *r = s->recorder;
	pid_t pid = s->list[place].tid;
	*ret = (struct image){ 0 };
	if (kill(pid, 0) < 0 && errno == ESRCH)
		return 0;

	struct image image;
	TRY(image_read(r, pid, &s->arena, &image, err));
	TRY(s->gather(s->context, err));
	if (value_is_text(&image.comm, s->list[place].comm) && !is_outdated(s, place))
		*ret = image;
	return 0;
}

static int take_exec(struct sightings *s, size_t place, const struct reporter *from,
		     struct kerf_err *err)
{
	struct member *member;
	struct image image;
	TRY(report_exec(s->recorder, from, &member, err));

	/* A thread that was attached to, and had inherited the engine too, tells all twice. */
	if (!member || (member->is_unmapped && s->recorder->workload.lost_ns < member->last_ns))
		return 0;

	arena_reset(&s->arena);
	TRY(peek(s, place, &image, err));
	image.comm = value_string(s->list[place].comm);
	image.filename = value_string(s->list[place].filename);
	if (member->is_command && !member->has_executed)
		command_describe(s->recorder, &image, &s->arena);
	member->is_unmapped = s->sees_mappings;
	return life_executed(s->recorder, from->when, member, &image, err);
}

static int lose_sight(struct recorder *r, struct when when, struct member *member,
		      struct kerf_err *err)
{
	struct kerf_err text;
	member->is_unmapped = false;
	if (r->scope.whole_system) /* the kernel has nothing to take away, and it is seen on */
		return 0;
	error_describe(&text, EPERM,
		       "lost sight of process %d and what it starts: the perf engine cannot follow "
		       "a setuid or unreadable program",
		       member->pid);
	TRY(recorder_warn(r, "lost sight", text.message, err));
	TRY(life_lose(r, KERF_UNKNOWN, when.time_ns, err));
	return member->is_command ? 0
				  : life_vanished(r, when, member,
						  "it ran a setuid or unreadable program", err);
}

static int take(struct sightings *s, size_t place, struct kerf_err *err)
{
	struct recorder *r = s->recorder;
	const struct sighting *saw = &s->list[place];
	struct task *task = workload_task(&r->workload, saw->tid);
	struct reporter from = { .when = saw->when, .pid = saw->pid, .tid = saw->tid };
	if (!from.pid)
		from.pid = task && saw->kind != SAW_EXEC ? task->member->pid : saw->tid;

	if (saw->kind == SAW_FORK || saw->kind == SAW_THREAD)
		return report_fork(r, &from, saw->kind == SAW_FORK ? saw->child : from.pid,
				   saw->child, &task, err);
	if (saw->kind == SAW_EXEC)
		return take_exec(s, place, &from, err);
	if (saw->kind == SAW_MAPPING) {
		if (task)
			task->member->is_unmapped = false;
		return 0;
	}

	if (task && task->member->is_unmapped && r->workload.lost_ns < task->member->last_ns)
		return lose_sight(r, from.when, task->member, err);
	TRY(report_exit(r, &from, &task, err));
	if (!task)
		return 0;
	memcpy(task->comm, saw->comm, sizeof(task->comm));
	return report_end(r, from.when, task, err);
}

int sightings_collect(void *engine, struct kerf_err *err)
{
	struct sightings *s = engine;
	/* Whatever led to a sighting before this time was in its buffer by then, on any CPU. */
	int64_t until_ns = recorder_now(s->recorder);
	TRY(s->gather(s->context, err));
	if (!s->count)
		return 0;
	qsort(s->list, s->count, sizeof(*s->list), compare);

	slots_clear(&s->renewals);
	for (size_t i = 0; i < s->count; i++)
		if (!note_renewal(s, &s->list[i]))
			return kerf_no_memory(err);

	size_t done = 0;
	s->is_reporting = true;
	for (size_t sorted = s->count; done < sorted && s->list[done].when.time_ns <= until_ns;
	     done++) {
		TRY(take(s, done, err));
		free(TAKE_PTR(s->list[done].filename));
	}
	s->is_reporting = false;
	s->count -= done;
	memmove(s->list, s->list + done, s->count * sizeof(*s->list));
	return 0;
}
