/* The kernel's structures, as far as they are read. libbpf finds where each member really is. */
#pragma once

#include <linux/types.h>

#define SIGNAL_GROUP_EXIT 4

#pragma clang attribute push(__attribute__((preserve_access_index)), apply_to = record)

struct ns_common {
	unsigned inum;
};

struct pid_namespace {
	struct ns_common ns;
};

struct net {
	struct ns_common ns;
};

struct nsproxy {
	struct net *net_ns;
};

struct upid {
	int nr;
	struct pid_namespace *ns;
};

struct pid {
	unsigned level;
	struct upid numbers[1];
};

typedef struct {
	unsigned val;
} kuid_t;

struct cred {
	kuid_t uid, euid;
};

struct kernfs_node {
	const char *name;
	__u64 id;
};

struct cgroup_subsys_state {
	struct cgroup_subsys_state *parent;
};

struct cgroup {
	struct cgroup_subsys_state self;
	struct kernfs_node *kn;
};

struct css_set {
	struct cgroup *dfl_cgrp;
};

struct percpu_counter {
	__s64 count;
};

struct mm_struct {
	unsigned long hiwater_rss, arg_start, arg_end;
	struct percpu_counter rss_stat[4]; /* files, anonymous, swapped, shared */
};

/* Before Linux 6.2. libbpf passes over the end of such a name. */
struct mm_struct___atomic {
	struct {
		struct {
			long counter;
		} count[4];
	} rss_stat;
};

struct signal_struct {
	unsigned flags;
	int group_exit_code;
	unsigned long maxrss;
};

struct sched_entity {
	__u64 sum_exec_runtime, nr_migrations;
};

struct sched_info {
	unsigned long long run_delay;
};

struct task_io_accounting {
	__u64 rchar, wchar;
};

/* These two as on x86-64. */
struct pt_regs {
	unsigned long di, si, dx, r10, r8, r9, orig_ax;
};

struct thread_info {
	__u32 status;
};

struct task_struct {
	struct thread_info thread_info;
	int pid, exit_state, exit_code;
	char comm[16];
	__u64 utime, stime;
	unsigned long min_flt, maj_flt, nvcsw, nivcsw;
	struct sched_entity se;
	struct sched_info sched_info;
	struct task_io_accounting ioac;
	struct task_struct *group_leader, *real_parent;
	struct pid *thread_pid;
	struct mm_struct *mm;
	struct signal_struct *signal;
	const struct cred *real_cred;
	struct nsproxy *nsproxy;
	struct css_set *cgroups;
};

struct bpf_iter__task {
	struct task_struct *task;
};

struct linux_binprm {
	const char *filename;
};

#pragma clang attribute pop
