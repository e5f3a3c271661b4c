/* What is kept of a thread between its records: above all the stack in which it sleeps. */
#include "format/cleanup.h"
#include "record/sources/stacks/stacks.h"

#define SLICE_NS (500 * NS_PER_MS)

struct sampled {
	uint32_t attachment;
	bool has_shot;
	int64_t asleep_ns; /* INT64_MAX while it is not */
	struct shot shot;
};

static struct sampled *find(const struct stacks *s, pid_t tid)
{
	const struct slot *slot = slots_find(&s->threads, hash_word(0, (uint32_t)tid));
	return slot ? slot->item : NULL;
}

int sampled_admit(struct stacks *s, pid_t tid, uint32_t attachment, struct kerf_err *err)
{
	if (s->attachments == 1 && !s->recorder->options->profiling.off_cpu)
		return 1;
	struct sampled *thread = find(s, tid);
	if (!thread) {
		AUTO_FREE struct sampled *fresh = calloc(1, sizeof(*fresh));
		if (!fresh || !slots_add(&s->threads, hash_word(0, (uint32_t)tid), fresh))
			return kerf_no_memory(err);
		fresh->asleep_ns = INT64_MAX;
		thread = TAKE_PTR(fresh);
	}
	thread->attachment = MAX(thread->attachment, attachment);
	return thread->attachment == attachment;
}

/* One without a user's stack is the kernel's own, or leaves the CPU for good. */
void sampled_hold_shot(struct stacks *s)
{
	struct sampled *thread = find(s, s->shot.origin.tid);
	s->shot = TAKE(thread->shot, s->shot);
	thread->has_shot = thread->shot.has_user_part;
	thread->asleep_ns = INT64_MAX;
}

static int write_sleep(struct stacks *s, const struct sampled *thread, int64_t time_ns,
		       struct kerf_err *err)
{
	return thread->asleep_ns < time_ns
		       ? shot_write(s, &thread->shot, time_ns,
				    (uint64_t)(time_ns - thread->asleep_ns), err)
		       : 0;
}

int sampled_switch(struct stacks *s, pid_t tid, uint16_t misc, int64_t time_ns,
		   struct kerf_err *err)
{
	struct sampled *thread = find(s, tid);
	if (!(misc & PERF_RECORD_MISC_SWITCH_OUT))
		TRY(write_sleep(s, thread, time_ns, err));
	bool sleeps = TAKE(thread->has_shot, false) && misc & PERF_RECORD_MISC_SWITCH_OUT &&
		      !(misc & PERF_RECORD_MISC_SWITCH_OUT_PREEMPT);
	thread->asleep_ns = sleeps ? time_ns : INT64_MAX;
	return 0;
}

static void sampled_free(struct sampled *thread)
{
	shot_free(&thread->shot);
	free(thread);
}

/* A thread leaves its CPU once more after the record of its exit, and would be kept for ever. */
static bool is_idle_entry(const struct stacks *s, const struct sampled *thread)
{
	return s->attachments == 1 && !thread->has_shot && thread->asleep_ns == INT64_MAX;
}

/* A sleep is written in slices, so that a recorder that is killed has not lost all of it. */
int sampled_slice(struct stacks *s, int64_t time_ns, bool is_last, struct kerf_err *err)
{
	size_t at = 0;
	if (time_ns < s->slice_ns && !is_last)
		return 0;
	s->slice_ns = time_ns + SLICE_NS;
	for (struct sampled *thread; (thread = slots_next(&s->threads, &at));)
		if (is_idle_entry(s, thread)) {
			slots_vacate(&s->threads, &s->threads.table[--at]);
			sampled_free(thread);
		} else if (thread->asleep_ns < time_ns - (is_last ? 0 : SLICE_NS)) {
			TRY(write_sleep(s, thread, time_ns, err));
			thread->asleep_ns = time_ns;
		}
	return 0;
}

void sampled_forget(struct stacks *s, pid_t tid)
{
	struct sampled *thread = find(s, tid);
	if (tid == KERF_UNKNOWN) {
		for (size_t at = 0; (thread = slots_next(&s->threads, &at));)
			sampled_free(thread);
		slots_free(&s->threads);
	} else if (thread) {
		slots_remove(&s->threads, hash_word(0, (uint32_t)tid), thread);
		sampled_free(thread);
	}
}
