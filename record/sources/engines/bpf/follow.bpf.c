/* The BPF engine's side in the kernel. It copies what a process is and has used, and stops none. */
#include "record/sources/engines/bpf/pids.bpf.h"

#include <bpf/bpf_tracing.h>

#include "record/sources/engines/bpf/news.h"

#define UNUSED __attribute__((unused))
#define SHORT_NAME_BYTES 192

/* The kernel lets only a program that declares such a licence read its structures. */
char licence[] SEC("license") = "GPL";

struct {
	__uint(type, BPF_MAP_TYPE_ARRAY);
	__uint(map_flags, BPF_F_MMAPABLE);
	__uint(max_entries, 1);
	__uint(key_size, sizeof(__u32));
	__uint(value_size, sizeof(struct shared));
} shared SEC(".maps");

struct {
	__uint(type, BPF_MAP_TYPE_RINGBUF);
	__uint(max_entries, NEWS_RING_BYTES);
} ring SEC(".maps");

struct ids {
	__s32 pid, tid;
};

/* The threads that are between the two halves of their exit, by address. They lose their ids. */
struct {
	__uint(type, BPF_MAP_TYPE_HASH);
	__uint(max_entries, 8192);
	__uint(key_size, sizeof(__u64));
	__uint(value_size, sizeof(struct ids));
} exiting SEC(".maps");

/* The cgroups whose names the recorder has. */
struct {
	__uint(type, BPF_MAP_TYPE_LRU_HASH);
	__uint(max_entries, 1024);
	__uint(key_size, sizeof(__u64));
	__uint(value_size, sizeof(__u32));
} named SEC(".maps");

static __always_inline struct shared *get_shared(void)
{
	__u32 key = 0;
	return bpf_map_lookup_elem(&shared, &key);
}

/* A thread's id in its own namespace, or 0 where that is the one given. */
static __always_inline __s32 own_id(struct task_struct *task, __u32 namespace)
{
	struct pid *pid = BPF_CORE_READ(task, thread_pid);
	struct upid *number = number_at(pid, BPF_CORE_READ(pid, level));
	return BPF_CORE_READ(number, ns, ns.inum) == namespace ? 0 : BPF_CORE_READ(number, nr);
}

static __always_inline struct ids ids_of(struct task_struct *task, const struct shared *s)
{
	struct task_struct *first = BPF_CORE_READ(task, group_leader);
	struct ids ids = { .tid = id_in(task, s->pid_namespace) };
	ids.pid = first == task ? ids.tid : id_in(first, s->pid_namespace);
	return ids;
}

static __always_inline __u64 *marks_of(struct shared *s, __u32 pid)
{
	__u64 word = pid / MARKS_A_WORD;
	barrier_var(word);
	return &s->marks[word % (NEWS_MAX_PIDS / MARKS_A_WORD)];
}

static __always_inline __u64 mark_of(struct shared *s, __u32 pid)
{
	return *marks_of(s, pid) >> MARK_SHIFT(pid) & 3;
}

static __always_inline int is_followed(struct shared *s, __s32 pid)
{
	return pid && (s->whole_system || mark_of(s, pid));
}

/* bytes must be a constant. */
static __always_inline void *begin_news(struct shared *s, enum news_kind kind, struct ids ids,
					__u64 bytes)
{
	struct news *news = bpf_ringbuf_reserve(&ring, bytes, 0);
	if (!news) {
		__sync_fetch_and_add(&s->lost, 1);
		return NULL;
	}
	*news = (struct news){ kind, bpf_get_smp_processor_id(), bpf_ktime_get_ns(), ids.pid,
			       ids.tid };
	return news;
}

/* NULL for a thread that is not followed. */
static __always_inline void *begin_news_of(struct task_struct *task, enum news_kind kind,
					   __u64 bytes)
{
	struct shared *s = get_shared();
	if (!s)
		return NULL;
	struct ids ids = ids_of(task, s);
	return is_followed(s, ids.pid) ? begin_news(s, kind, ids, bytes) : NULL;
}

/* The recorder comes by itself often enough, unless the ring fills. */
static __always_inline void send_news(void *news, int is_urgent)
{
	is_urgent |= bpf_ringbuf_query(&ring, BPF_RB_AVAIL_DATA) > NEWS_RING_BYTES / 4;
	bpf_ringbuf_submit(news, is_urgent ? BPF_RB_FORCE_WAKEUP : BPF_RB_NO_WAKEUP);
}

/* Tells the names of a cgroup and its ancestors. 0 if there is no room. */
__noinline int tell_cgroups(__u64 address)
{
	struct cgroup *cgroup = (struct cgroup *)address;
	for (int depth = 0; depth < MAX_NESTING && cgroup; depth++) {
		struct cgroup_news *news = bpf_ringbuf_reserve(&ring, sizeof(*news), 0);
		if (!news)
			return 0;
		news->head = (struct news){ .kind = NEWS_CGROUP };
		news->id = BPF_CORE_READ(cgroup, kn, id);
		bpf_probe_read_kernel_str(news->name, sizeof(news->name),
					  BPF_CORE_READ(cgroup, kn, name));
		cgroup = (struct cgroup *)BPF_CORE_READ(cgroup, self.parent); /* self comes first */
		news->parent = BPF_CORE_READ(cgroup, kn, id);
		bpf_ringbuf_submit(news, BPF_RB_NO_WAKEUP);
	}
	return 1;
}

/* Gives the id of a task's cgroup, which the recorder can then name. */
static __always_inline __u64 name_cgroup(struct task_struct *task)
{
	struct cgroup *cgroup = BPF_CORE_READ(task, cgroups, dfl_cgrp);
	__u64 id = BPF_CORE_READ(cgroup, kn, id);
	__u32 yes = 1;
	if (id && !bpf_map_lookup_elem(&named, &id) && tell_cgroups((__u64)cgroup))
		bpf_map_update_elem(&named, &id, &yes, BPF_ANY);
	return id;
}

SEC("tp_btf/sched_process_fork")
int BPF_PROG(kerf_fork, struct task_struct *parent, struct task_struct *child)
{
	struct shared *s = get_shared();
	if (!s)
		return 0;
	struct ids from = ids_of(parent, s), to = ids_of(child, s);
	if (!to.tid)
		return 0;

	/* Every fork sets or clears its child's mark, so none outlasts its process. */
	int followed = s->whole_system || is_followed(s, from.pid);
	__u64 mark = mark_of(s, to.pid);
	if (to.pid == to.tid && !s->whole_system && followed == !mark)
		__sync_fetch_and_add(marks_of(s, to.pid), (followed ? 1 : -mark)
								  << MARK_SHIFT((__u32)to.pid));
	if (!followed)
		return 0;

	__u64 cgroup = s->whole_system ? name_cgroup(child) : 0;
	struct fork_news *news = begin_news(s, NEWS_FORK, from, sizeof(*news));
	if (!news)
		return 0;
	news->child_pid = to.pid;
	news->child_tid = to.tid;
	news->child_ns_tid = own_id(child, s->pid_namespace);
	news->effective_uid = BPF_CORE_READ(child, real_cred, euid.val);
	news->cgroup = cgroup;
	send_news(news, 0);
	return 0;
}

/* The two rooms must be constants. */
static __always_inline void send_exec(struct shared *s, const struct exec_news *facts,
				      const char *filename, const void *argv, __u64 argv_bytes,
				      __u32 filename_room, __u32 argv_room)
{
	struct ids ids = { facts->head.pid, facts->head.pid };
	struct exec_news *news =
		begin_news(s, NEWS_EXEC, ids, sizeof(*news) + filename_room + argv_room);
	if (!news)
		return;
	__builtin_memcpy(&news->head + 1, &facts->head + 1, sizeof(*news) - sizeof(news->head));
	news->filename_room = filename_room;
	news->argv_cut = argv_bytes > argv_room;
	barrier_var(argv_bytes);
	if (argv_bytes > argv_room)
		argv_bytes = argv_room;

	char *text = (char *)(news + 1);
	bpf_probe_read_kernel_str(text, filename_room, filename);
	if (bpf_probe_read_user(text + filename_room, argv_bytes, argv) == 0)
		news->argv_bytes = argv_bytes;
	/* In another network namespace, the recorder must hasten to be there for KERF(). */
	send_news(news, facts->net_namespace != s->net_namespace);
}

SEC("tp_btf/sched_process_exec")
int BPF_PROG(kerf_exec, struct task_struct *task, int old_tid UNUSED, struct linux_binprm *program)
{
	struct shared *s = get_shared();
	__s32 pid = s ? id_in(task, s->pid_namespace) : 0;
	if (!s || !is_followed(s, pid))
		return 0;

	struct exec_news facts = {
		.head.pid = pid,
		.parent_pid =
			id_in(BPF_CORE_READ(task, real_parent, group_leader), s->pid_namespace),
		.ns_pid = own_id(task, s->pid_namespace),
		.uid = BPF_CORE_READ(task, real_cred, uid.val),
		.effective_uid = BPF_CORE_READ(task, real_cred, euid.val),
		.net_namespace = BPF_CORE_READ(task, nsproxy, net_ns, ns.inum),
		.cgroup = name_cgroup(task),
		.inherited_pages = (__s64)BPF_CORE_READ(task, signal, maxrss),
	};
	BPF_CORE_READ_INTO(&facts.comm, task, comm);

	char probe[SHORT_NAME_BYTES];
	const char *filename = BPF_CORE_READ(program, filename);
	const char *argv = (const char *)BPF_CORE_READ(task, mm, arg_start);
	__u64 bytes = s->with_argv ? BPF_CORE_READ(task, mm, arg_end) - (__u64)argv : 0;
	int is_short = bpf_probe_read_kernel_str(probe, sizeof(probe), filename) < SHORT_NAME_BYTES;
	if (is_short && bytes <= 256)
		send_exec(s, &facts, filename, argv, bytes, SHORT_NAME_BYTES, 256);
	else if (is_short && bytes <= 2048)
		send_exec(s, &facts, filename, argv, bytes, SHORT_NAME_BYTES, 2048);
	else if (bytes <= 20480)
		send_exec(s, &facts, filename, argv, bytes, 4096, 20480);
	else
		send_exec(s, &facts, filename, argv, bytes, 4096, NEWS_MAX_ARGV_BYTES);
	return 0;
}

#define RESIDENT_PAGES(mm, part)                           \
	(bpf_core_field_exists((mm)->rss_stat[0].count)    \
		 ? BPF_CORE_READ(mm, rss_stat[part].count) \
		 : BPF_CORE_READ((struct mm_struct___atomic *)(mm), rss_stat.count[part].counter))

static __always_inline __s64 peak_pages(struct task_struct *task)
{
	struct mm_struct *mm = BPF_CORE_READ(task, mm);
	if (!mm)
		return -1;
	__s64 parts[] = { RESIDENT_PAGES(mm, 0), RESIDENT_PAGES(mm, 1), RESIDENT_PAGES(mm, 3) };
	__s64 now = 0, before = (__s64)BPF_CORE_READ(mm, hiwater_rss);
	for (int i = 0; i < 3; i++)
		now += parts[i] > 0 ? parts[i] : 0;
	return now > before ? now : before;
}

/* Loaded only before Linux 6.16, where a thread has no memory left at sched_process_exit. */
SEC("?fentry/exit_mm_release")
int BPF_PROG(kerf_memory, struct task_struct *task)
{
	struct memory_news *news = begin_news_of(task, NEWS_MEMORY, sizeof(*news));
	if (!news)
		return 0;
	news->peak_pages = peak_pages(task);
	send_news(news, 0);
	return 0;
}

SEC("tp_btf/sched_process_exit")
int BPF_PROG(kerf_exiting, struct task_struct *task)
{
	struct exiting_news *news = begin_news_of(task, NEWS_EXITING, sizeof(*news));
	if (!news)
		return 0;

	__u64 address = (__u64)task;
	struct ids ids = { news->head.pid, news->head.tid };
	int has_io = bpf_core_field_exists(task->ioac.rchar);
	news->status = BPF_CORE_READ(task, signal, flags) & SIGNAL_GROUP_EXIT
			       ? BPF_CORE_READ(task, signal, group_exit_code)
			       : BPF_CORE_READ(task, group_leader, exit_code);
	news->is_final = bpf_map_update_elem(&exiting, &address, &ids, BPF_ANY) != 0;
	news->read_bytes = has_io ? (__s64)BPF_CORE_READ(task, ioac.rchar) : -1;
	news->write_bytes = has_io ? (__s64)BPF_CORE_READ(task, ioac.wchar) : -1;
	news->peak_pages = peak_pages(task);
	news->lifetime_peak_pages = (__s64)BPF_CORE_READ(task, signal, maxrss);
	BPF_CORE_READ_INTO(&news->comm, task, comm);
	send_news(news, 0);
	return 0;
}

/*
 * A thread's CPU time is whole only when it leaves the CPU as a zombie: at sched_process_exit it is
 * up to a tick old, and lacks the freeing of its memory.
 */
SEC("tp_btf/sched_switch")
int BPF_PROG(kerf_ended, int preempted UNUSED, struct task_struct *task)
{
	if (!task->exit_state)
		return 0;
	__u64 address = (__u64)task;
	struct shared *s = get_shared();
	struct ids *kept = bpf_map_lookup_elem(&exiting, &address);
	if (!s || !kept)
		return 0;

	struct ids ids = *kept;
	bpf_map_delete_elem(&exiting, &address);
	struct ended_news *news = begin_news(s, NEWS_ENDED, ids, sizeof(*news));
	if (!news)
		return 0;
	news->cpu_ns = (__s64)task->se.sum_exec_runtime;
	news->runq_ns = bpf_core_field_exists(task->sched_info.run_delay)
				? (__s64)task->sched_info.run_delay
				: -1;
	news->faults = (__s64)task->min_flt + (__s64)task->maj_flt;
	news->voluntary_switches = (__s64)task->nvcsw;
	news->involuntary_switches = (__s64)task->nivcsw;
	news->migrations = (__s64)task->se.nr_migrations;
	news->user_tick_ns = (__s64)task->utime;
	news->system_tick_ns = (__s64)task->stime;
	send_news(news, 0);
	return 0;
}
