/* What the BPF programs and the recorder share. Ids are those of the recorder's PID namespace. */
#pragma once

#include <linux/types.h>

#define NEWS_RING_BYTES (4u << 20)
#define NEWS_MAX_ARGV_BYTES (256u << 10) /* as IMAGE_MAX_ARGV_BYTES */
#define NEWS_MAX_PIDS (1u << 22)

/*
 * Each pid has two bits, which are not both 0 if its process is followed. They are only added to
 * and taken from, which every kernel can do atomically, and so both sides may set them at once.
 */
#define MARKS_A_WORD 32
#define MARK_SHIFT(pid) ((pid) % MARKS_A_WORD * 2)

struct shared {
	__u32 pid_namespace, net_namespace; /* the recorder's, by inode */
	__u32 whole_system, with_argv;
	__u64 lost;
	__u64 marks[NEWS_MAX_PIDS / MARKS_A_WORD];
};

enum news_kind {
	NEWS_FORK,
	NEWS_EXEC,
	NEWS_MEMORY,
	NEWS_EXITING,
	NEWS_ENDED,
	NEWS_CGROUP
};

struct news {
	__u32 kind, cpu;
	__u64 time_ns;
	__s32 pid, tid;
};

struct fork_news {
	struct news head;
	__s32 child_pid, child_tid, child_ns_tid;
	__u32 effective_uid;
	__u64 cgroup;
};

/* The filename follows, in filename_room bytes, and then argv. */
struct exec_news {
	struct news head;
	__s32 parent_pid, ns_pid;
	__u32 uid, effective_uid, net_namespace;
	__u32 filename_room, argv_bytes, argv_cut;
	__u64 cgroup;
	__s64 inherited_pages; /* what the kernel's peak of memory starts from */
	char comm[16];
};

struct memory_news {
	struct news head;
	__s64 peak_pages;
};

/* Figures are -1 where the kernel keeps none. */
struct exiting_news {
	struct news head;
	__s32 status, is_final; /* the second where no ended_news will follow */
	__s64 read_bytes, write_bytes;
	__s64 peak_pages, lifetime_peak_pages;
	char comm[16];
};

struct ended_news {
	struct news head;
	__s64 cpu_ns, runq_ns, user_tick_ns, system_tick_ns;
	__s64 faults, voluntary_switches, involuntary_switches, migrations;
};

/* It comes before any other news with this id, but its parent's may come after it. */
struct cgroup_news {
	struct news head;
	__u64 id, parent; /* 0 for the root's parent */
	char name[256];
};
