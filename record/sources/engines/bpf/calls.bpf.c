/* System calls on x86-64, into a ring for each CPU. */
#include "record/sources/engines/bpf/calls.h"

#include "record/sources/engines/bpf/pids.bpf.h"

/* In a thread's status: the call is a 32-bit one, with other numbers. */
#define IS_COMPATIBLE 2
/* For a writer that is preempted between its look at the tail and its taking a slot. */
#define SPARE_SLOTS 8

#define SHARED_ARRAY(name, item, count)            \
	struct {                                   \
		__uint(type, BPF_MAP_TYPE_ARRAY);  \
		__uint(map_flags, BPF_F_MMAPABLE); \
		__uint(max_entries, count);        \
		__uint(key_size, sizeof(__u32));   \
		__uint(value_size, sizeof(item));  \
	} name SEC(".maps")

char licence[] SEC("license") = "GPL";

SHARED_ARRAY(settings, struct calls_settings, 1);
SHARED_ARRAY(listed, __u64, CALLS_LIST_WORDS);
/* The recorder sets the length of these two. */
SHARED_ARRAY(lanes, struct calls_lane, 1);
SHARED_ARRAY(slots, struct calls_slot, 1);

static __always_inline __u64 *word_of(__u32 tid)
{
	__u32 key = tid / 64;
	return bpf_map_lookup_elem(&listed, &key);
}

static __always_inline int is_listed(__u32 tid)
{
	const __u64 *word = word_of(tid);
	return word && *word >> tid % 64 & 1;
}

/* NULL where this thread is not wanted. */
static __always_inline const struct calls_settings *settings_for(__u32 tid)
{
	__u32 key = 0;
	const struct calls_settings *s = bpf_map_lookup_elem(&settings, &key);
	return s && s->is_on && (s->takes_all || is_listed(tid)) ? s : 0;
}

static __always_inline struct calls_slot *take_slot(const struct calls_settings *s, __u32 *ret_mark)
{
	__u32 cpu = bpf_get_smp_processor_id();
	struct calls_lane *lane = bpf_map_lookup_elem(&lanes, &cpu);
	if (!lane)
		return 0;
	if (lane->head - *(volatile __u64 *)&lane->tail >= s->slots - SPARE_SLOTS) {
		lane->dropped_stamp = bpf_ktime_get_ns();
		__sync_fetch_and_add(&lane->dropped, 1);
		return 0;
	}
	__u32 position = __sync_fetch_and_add(&lane->head, 1);
	__u32 key = cpu * s->slots + (position & (s->slots - 1));
	struct calls_slot *slot = bpf_map_lookup_elem(&slots, &key);
	*ret_mark = position + 1;
	if (slot) {
		slot->dropped = lane->dropped;
		slot->stamp = bpf_ktime_get_ns();
	}
	return slot;
}

/* This CPU's stores are seen in their order. */
static __always_inline void commit(struct calls_slot *slot, __u32 mark, __u16 id, __u32 tid,
				   int number)
{
	slot->id = id;
	slot->tid = (__s32)tid;
	slot->number = (__s64)number;
	__asm__ volatile("" ::: "memory");
	slot->mark = mark;
}

SEC("tp_btf/sys_enter")
int kerf_call(__u64 *context)
{
	const struct pt_regs *registers = (struct pt_regs *)context[0];
	const struct task_struct *task = bpf_get_current_task_btf();
	__u64 number = (__u32)context[1];
	__u32 tid = task->pid, mark = 0;
	const struct calls_settings *s = settings_for(tid);
	if (!s || number >= CALLS_NUMBERS || task->thread_info.status & IS_COMPATIBLE)
		return 0;
	__u16 id = s->entry_ids[number];
	struct calls_slot *slot = id ? take_slot(s, &mark) : 0;
	if (!slot)
		return 0;
	slot->words[0] = registers->di;
	slot->words[1] = registers->si;
	slot->words[2] = registers->dx;
	slot->words[3] = registers->r10;
	slot->words[4] = registers->r8;
	slot->words[5] = registers->r9;
	commit(slot, mark, id, tid, (int)number);
	return 0;
}

SEC("tp_btf/sys_exit")
int kerf_answer(__u64 *context)
{
	const struct pt_regs *registers = (struct pt_regs *)context[0];
	__u32 tid = bpf_get_current_task_btf()->pid, mark = 0;
	const struct calls_settings *s = settings_for(tid);
	struct calls_slot *slot = s ? take_slot(s, &mark) : 0;
	if (!slot)
		return 0;
	slot->words[0] = context[1];
	commit(slot, mark, s->exit_id, tid, (int)registers->orig_ax);
	return 0;
}

/* The tid may have been a listed thread's. */
SEC("tp_btf/sched_process_fork")
int kerf_heir(__u64 *context)
{
	__u32 parent = ((struct task_struct *)context[0])->pid,
	      child = ((struct task_struct *)context[1])->pid;
	__u64 *word = word_of(child), bit = 1ull << child % 64;
	if (word && is_listed(parent))
		__sync_fetch_and_or(word, bit);
	else if (word)
		__sync_fetch_and_and(word, ~bit);
	return 0;
}
