/* For BPF programs: a thread's id in a PID namespace. */
#pragma once

#include <linux/bpf.h>

#include <bpf/bpf_core_read.h>
#include <bpf/bpf_helpers.h>

#include "record/sources/engines/bpf/kernel.h"

#define MAX_NESTING 33 /* of PID namespaces, and as many cgroups are named */

static __always_inline struct upid *number_at(struct pid *pid, __u32 level)
{
	return (struct upid *)((char *)pid + bpf_core_field_offset(pid->numbers) +
			       (__u64)level * bpf_core_type_size(struct upid));
}

/*
 * A pid's number in a namespace; 0 where that does not see it. The kernel verifies a function
 * that is not static once, and not at each call, if it takes only numbers.
 */
__noinline int number_in(__u64 address, __u32 namespace)
{
	struct pid *pid = (struct pid *)address;
	__u32 deepest = BPF_CORE_READ(pid, level);
	for (__u32 level = 0; level < MAX_NESTING && level <= deepest; level++) {
		struct upid *number = number_at(pid, level);
		if (BPF_CORE_READ(number, ns, ns.inum) == namespace)
			return BPF_CORE_READ(number, nr);
	}
	return 0;
}

static __always_inline __s32 id_in(struct task_struct *task, __u32 namespace)
{
	return number_in((__u64)BPF_CORE_READ(task, thread_pid), namespace);
}
