/* Keeps a table between the host's tids and those of one PID namespace. */
#include "record/sources/engines/bpf/pids.bpf.h"

char licence[] SEC("license") = "GPL";

/* A host's tid gives the namespace's, and the negative of that gives it back. 0 has the namespace.
 */
struct {
	__uint(type, BPF_MAP_TYPE_LRU_HASH);
	__uint(max_entries, 1 << 18);
	__uint(key_size, sizeof(__s32));
	__uint(value_size, sizeof(__s32));
} tids SEC(".maps");

static __always_inline void note(struct task_struct *task)
{
	__s32 none = 0, *namespace = bpf_map_lookup_elem(&tids, &none);
	__s32 host = BPF_CORE_READ(task, pid), own = namespace ? id_in(task, *namespace) : 0;
	__s32 back = -own;
	if (!own) {
		if (host)
			bpf_map_delete_elem(&tids, &host);
		return;
	}
	bpf_map_update_elem(&tids, &host, &own, BPF_ANY);
	bpf_map_update_elem(&tids, &back, &host, BPF_ANY);
}

SEC("raw_tp/task_newtask")
int kerf_new_tid(struct bpf_raw_tracepoint_args *context)
{
	note((struct task_struct *)context->args[0]);
	return 0;
}

SEC("iter/task")
int kerf_old_tids(struct bpf_iter__task *context)
{
	struct task_struct *task = context->task;
	if (task)
		note(task);
	return 0;
}
