/* The BPF engine: it takes the news of follow.bpf.c from their ring, and reports them. */
#include <bpf/libbpf.h>

#include "format/cleanup.h"
#include "record/sources/engines/bpf/cgroup_names.h"
#include "record/sources/engines/bpf/programs.h"
#include "record/sources/engines/reports.h"

struct follower {
	struct recorder *recorder;
	struct programs programs;
	struct ring_buffer *ring;
	struct watch bell;
	struct cgroup_names cgroups;
	struct arena arena; /* for one image */
	int64_t page_bytes, collected_ns;
	uint64_t counted_lost;
	struct kerf_err *err; /* while the ring is read */
};

static struct reporter reporter_of(const struct follower *f, const struct news *news)
{
	return (struct reporter){
		.when = { recorder_time_of(f->recorder, news->time_ns), (int32_t)news->cpu },
		.pid = news->pid,
		.tid = news->tid,
	};
}

static int take_fork(struct follower *f, const struct fork_news *news)
{
	struct standing standing = { news->effective_uid,
				     cgroup_names_path(&f->cgroups, news->cgroup) };
	struct reporter from = reporter_of(f, &news->head);
	struct task *task;
	from.standing = &standing;
	TRY(report_fork(f->recorder, &from, news->child_pid, news->child_tid, &task, f->err));
	if (task)
		task->ns_tid = news->child_ns_tid;
	if (task && task->tid == task->member->pid)
		task->member->inherited_pages = 0;
	return 0;
}

static int take_exec(struct follower *f, const struct exec_news *news)
{
	const char *filename = (const char *)(news + 1);
	struct image image = {
		.comm = value_text(news->comm, strnlen(news->comm, sizeof(news->comm))),
		.filename = value_text(filename, strnlen(filename, news->filename_room)),
		.uid = value_unsigned(news->uid),
		.cgroup = cgroup_names_path(&f->cgroups, news->cgroup),
		.ns_pid = value_if_known(news->ns_pid ?: -1),
	};
	struct reporter from = reporter_of(f, &news->head);
	struct member *member;
	from.standing = &(struct standing){ news->effective_uid, image.cgroup };
	from.parent_pid = news->parent_pid;
	TRY(report_exec(f->recorder, &from, &member, f->err));
	if (!member)
		return 0;

	arena_reset(&f->arena);
	image_take_argv(&image, filename + news->filename_room, news->argv_bytes, &f->arena);
	image.argv_cut |= news->argv_cut;
	member->network = news->net_namespace;
	member->inherited_pages = news->inherited_pages;
	return life_executed(f->recorder, from.when, member, &image, f->err);
}

static void raise_peak(const struct follower *f, struct member *member, int64_t pages)
{
	if (member)
		member->max_rss_bytes =
			MAX(member->max_rss_bytes, known_times(pages, f->page_bytes));
}

static int take_exiting(struct follower *f, const struct exiting_news *news)
{
	struct reporter from = reporter_of(f, &news->head);
	struct task *task;
	TRY(report_exit(f->recorder, &from, &task, f->err));
	if (!task)
		return 0;

	/* The kernel's own peak takes in earlier images, so it counts only if it has risen since.
	 */
	struct member *member = task->member;
	raise_peak(f, member, news->peak_pages);
	if (news->lifetime_peak_pages > member->inherited_pages)
		raise_peak(f, member, news->lifetime_peak_pages);

	member->status = news->status;
	member->last_ns = MAX(member->last_ns, from.when.time_ns);
	task->usage.read_bytes = news->read_bytes;
	task->usage.write_bytes = news->write_bytes;
	memcpy(task->comm, news->comm, sizeof(task->comm) - 1);
	if (!news->is_final)
		return 0;
	TRY(life_lose(f->recorder, 1, from.when.time_ns, f->err));
	return report_end(f->recorder, from.when, task, f->err);
}

static int take_ended(struct follower *f, const struct ended_news *news)
{
	struct task *task = workload_task(&f->recorder->workload, news->head.tid);
	if (!task || task->stage != TASK_EXITING)
		return 0;
	struct ticks *ticks = &task->member->ticks;
	task->member->faults += news->faults;
	task->usage.voluntary_switches = news->voluntary_switches;
	task->usage.involuntary_switches = news->involuntary_switches;
	task->usage.migrations = news->migrations;
	task->usage.cpu_ns = news->cpu_ns;
	task->usage.runq_ns = news->runq_ns;
	ticks->user_ns = known_plus(ticks->user_ns, news->user_tick_ns);
	ticks->both_ns = known_plus(ticks->both_ns, news->user_tick_ns + news->system_tick_ns);
	return report_end(f->recorder, reporter_of(f, &news->head).when, task, f->err);
}

static int count_lost(struct follower *f, uint64_t lost, struct kerf_err *err)
{
	if (lost <= f->counted_lost)
		return 0;
	int64_t count = (int64_t)(lost - TAKE(f->counted_lost, lost));
	return life_lose(f->recorder, count, f->collected_ns, err);
}

static int take_news(void *context, void *data, size_t bytes UNUSED)
{
	struct follower *f = context;
	switch (((const struct news *)data)->kind) {
	case NEWS_FORK:
		return take_fork(f, data);
	case NEWS_EXEC:
		return take_exec(f, data);
	case NEWS_MEMORY:
		raise_peak(f, workload_member(&f->recorder->workload, ((struct news *)data)->pid),
			   ((const struct memory_news *)data)->peak_pages);
		return 0;
	case NEWS_EXITING:
		return take_exiting(f, data);
	case NEWS_ENDED:
		return take_ended(f, data);
	default:
		return cgroup_names_learn(&f->cgroups, data) ? 0 : kerf_no_memory(f->err);
	}
}

static int follower_collect(void *engine, struct kerf_err *err)
{
	/* The loss comes first, as the news behind it may be of processes that it has hidden. */
	struct follower *f = engine;
	int64_t now_ns = recorder_now(f->recorder);
	TRY(count_lost(f, programs_lost(&f->programs), err));
	f->err = err;
	TRY(ring_buffer__consume(f->ring));
	f->collected_ns = now_ns;
	return 0;
}

static int follower_attach(void *engine, pid_t pid, pid_t tid UNUSED, struct kerf_err *err UNUSED)
{
	__u64 *word = &((struct follower *)engine)->programs.shared->marks[pid / MARKS_A_WORD];
	if (!(*word >> MARK_SHIFT(pid) & 3))
		__atomic_fetch_add(word, (__u64)1 << MARK_SHIFT(pid), __ATOMIC_SEQ_CST);
	return 0;
}

static void follower_close(void *engine)
{
	struct follower *f = engine;
	ring_buffer__free(f->ring);
	programs_close(&f->programs);
	cgroup_names_close(&f->cgroups);
	arena_free(&f->arena);
	free(f);
}

static int start(struct follower *f, struct recorder *r, struct kerf_err *err)
{
	ino_t pid_namespace = procfs_namespace(&r->procfs, getpid(), "pid");
	if (!pid_namespace)
		return kerf_fail(err, ENOENT,
				 "the recorder's PID namespace is unknown" ENGINE_REMEDY "/proc");
	TRY(programs_open(&f->programs, err));
	if (!(f->ring = ring_buffer__new(f->programs.ring_fd, take_news, f, NULL)))
		return kerf_fail(err, errno, "cannot map its ring: %m");
	cgroup_names_open(&f->cgroups, &r->procfs);

	struct shared *shared = f->programs.shared;
	shared->whole_system = r->scope.whole_system;
	shared->with_argv = !r->options->no_argv;
	shared->net_namespace = (__u32)procfs_namespace(&r->procfs, getpid(), "net");
	__atomic_store_n(&shared->pid_namespace, (__u32)pid_namespace, __ATOMIC_SEQ_CST);
	if (r->launcher.pid)
		follower_attach(f, r->launcher.pid, r->launcher.pid, err);
	f->bell = (struct watch){ f->programs.ring_fd, follower_collect, f };
	return loop_add_edge(r->loop, &f->bell, err);
}

static int follower_open(struct recorder *r, void **ret, struct kerf_err *err)
{
	struct follower *f = *ret = calloc(1, sizeof(*f));
	if (!f)
		return kerf_no_memory(err);
	f->recorder = r;
	f->page_bytes = sysconf(_SC_PAGESIZE);
	int result = start(f, r, err);
	if (result < 0)
		follower_close(f);
	return result;
}

const struct engine_ops bpf_engine = {
	.name = "bpf",
	.gives = "everything, without a stop",
	.poll_ns = 100 * NS_PER_MS,
	.open = follower_open,
	.attach = follower_attach,
	.collect = follower_collect,
	.close = follower_close,
};
