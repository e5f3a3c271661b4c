#include "record/sources/kernel/threads.h"

#include "format/cleanup.h"
#include "record/sources/kernel/kernel.h"

#define REVIEW_NS (250 * NS_PER_MS)
/* After its exit, a thread still has to give up its CPU. */
#define LINGER_NS NS_PER_S

int threads_open(struct threads *t, struct recorder *r, struct kerf_err *err)
{
	*t = (struct threads){ .recorder = r, .is_nested = !recorder_has_host_pids(r) };
	return t->is_nested ? host_pids_open(&t->host_pids, r, err) : 0;
}

void threads_close(struct threads *t)
{
	size_t at = 0;
	for (struct thread *thread; (thread = slots_next(&t->by_tid, &at));)
		free(thread);
	slots_free(&t->by_tid);
	slots_free(&t->by_host_tid);
	buffer_free(&t->unlisted);
	host_pids_close(&t->host_pids);
}

static struct thread *find(const struct threads *t, pid_t tid)
{
	const struct slot *slot = slots_find(&t->by_tid, hash_word(0, (uint32_t)tid));
	return slot ? slot->item : NULL;
}

int32_t threads_own_tid(struct threads *t, int32_t host_tid)
{
	if (!t->is_nested || host_tid <= 0)
		return host_tid;
	uint64_t hash = hash_word(0, (uint32_t)host_tid);
	const struct slot *slot = slots_find(&t->by_host_tid, hash);
	if (slot)
		return (int32_t)slot->number;
	int32_t tid = host_pids_inward(&t->host_pids, host_tid) ?: KERF_UNKNOWN;
	slots_add_number(&t->by_host_tid, hash, (uint32_t)tid);
	return tid;
}

struct thread *threads_look_up(struct threads *t, int32_t host_tid)
{
	t->recent_host_tid = host_tid;
	return t->recent = find(t, threads_own_tid(t, host_tid));
}

/* The kernel adds what a listed thread starts. */
static int add(struct threads *t, const struct thread *creator, pid_t pid, pid_t tid,
	       int64_t since_ns, struct kerf_err *err)
{
	struct thread *thread = find(t, tid);
	bool is_listed = threads_are_all(t) || (creator && creator->listed_ns <= since_ns);
	if (!thread) {
		AUTO_FREE struct thread *fresh = malloc(sizeof(*fresh));
		if (!fresh || !slots_add(&t->by_tid, hash_word(0, (uint32_t)tid), fresh))
			return kerf_no_memory(err);
		thread = TAKE_PTR(fresh);
	}
	*thread = (struct thread){ .tid = tid,
				   .pid = pid,
				   .listed_ns = is_listed ? INT64_MIN : INT64_MAX,
				   .gone_ns = INT64_MAX };
	if (!is_listed)
		buffer_add(&t->unlisted, &tid, sizeof(tid));
	return buffer_check(&t->unlisted, err);
}

int threads_add(struct threads *t, const struct task *creator, const struct task *task,
		struct kerf_err *err)
{
	const struct member *member = task->member;
	const struct thread *known = find(t, task->tid);
	if (!creator && known && known->pid == member->pid && known->gone_ns == INT64_MAX)
		return 0;
	return add(t, creator ? find(t, creator->tid) : NULL, member->pid, task->tid,
		   task->since_ns, err);
}

static int write_list(struct threads *t, struct buffer *list, struct kerf_err *err)
{
	TRY(buffer_check(list, err));
	TRY(instance_write(t->instance, "set_event_pid", buffer_string(list), err));
	return t->lists_functions
		       ? instance_write(t->instance, "set_ftrace_pid", buffer_string(list), err)
		       : 0;
}

/* What a thread did between its first being recorded and now is lost. */
static int list_unlisted(struct threads *t, bool has_started, struct kerf_err *err)
{
	AUTO(buffer_free) struct buffer list = { 0 };
	struct recorder *r = t->recorder;
	const pid_t *first = (pid_t *)t->unlisted.data;
	size_t count = TAKE(t->unlisted.len, 0) / sizeof(pid_t);
	for (size_t i = 0; i < count; i++) {
		pid_t host_tid =
			t->is_nested ? host_pids_outward(&t->host_pids, first[i]) : first[i];
		const struct thread *thread = find(t, first[i]);
		if (host_tid && thread && thread->pid != getpid()) {
			buffer_printf(&list, "%d ", host_tid);
			call_rings_list(t->call_rings, host_tid);
		}
	}
	if (!list.len && !has_started) /* an empty list would let all threads through */
		buffer_printf(&list, "%d ",
			      t->is_nested ? host_pids_outward(&t->host_pids, getpid()) : getpid());
	if (list.len && t->instance)
		TRY(write_list(t, &list, err));

	int64_t now_ns = recorder_now(r);
	for (size_t i = 0; i < count; i++) {
		struct thread *thread = find(t, first[i]);
		const struct task *task = workload_task(&r->workload, first[i]);
		if (thread)
			thread->listed_ns = has_started ? now_ns : 0;
		if (thread && has_started && t->instance)
			TRY(writer_add_loss(
				r->writer, KERNEL_SOURCE, KERF_UNKNOWN,
				MAX(task ? task->since_ns : 0, r->floor_ns), now_ns,
				&(struct kerf_origin){ thread->pid, thread->tid, KERF_UNKNOWN },
				err));
	}
	return 0;
}

static int add_missed(struct threads *t, struct kerf_err *err)
{
	for (const struct task *task = t->recorder->workload.tasks; task; task = task->hh.next)
		TRY(threads_add(t, NULL, task, err));
	return 0;
}

int threads_start(struct threads *t, struct kerf_err *err)
{
	pid_t command = t->recorder->launcher.pid;
	if (command)
		TRY(add(t, NULL, command, command, 0, err));
	TRY(add_missed(t, err));
	return threads_are_all(t) ? 0 : list_unlisted(t, false, err);
}

static void forget_gone(struct threads *t, int64_t reached_ns, int64_t now_ns)
{
	size_t at = 0;
	for (struct thread *thread; (thread = slots_next(&t->by_tid, &at));) {
		if (thread->gone_ns == INT64_MAX &&
		    !workload_task(&t->recorder->workload, thread->tid))
			thread->gone_ns = now_ns;
		if (thread->gone_ns >= reached_ns - LINGER_NS)
			continue;
		slots_remove(&t->by_tid, hash_word(0, (uint32_t)thread->tid), thread);
		free(thread);
		at--; /* another may have moved into its place */
	}
}

int threads_review(struct threads *t, int64_t reached_ns, struct kerf_err *err)
{
	int64_t now_ns = recorder_now(t->recorder);
	t->recent_host_tid = 0;
	t->recent = NULL;
	slots_clear(&t->by_host_tid);
	if (now_ns >= t->review_ns) {
		t->review_ns = now_ns + REVIEW_NS;
		TRY(add_missed(t, err));
		forget_gone(t, reached_ns, now_ns);
	}
	return t->unlisted.len ? list_unlisted(t, true, err) : 0;
}
