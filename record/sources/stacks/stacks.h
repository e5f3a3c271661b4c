/* The source of -g: what its files share. */
#pragma once

#include "record/sources/perf_ring.h"
#include "record/sources/stacks/kernel_symbols.h"
#include "record/sources/stacks/spaces.h"

/* What stacks are sampled on. A CPU with two kinds of core has two of one name. */
struct trigger {
	const char *name;
	struct perf_event_attr attr;
	bool *is_on_cpu;
	bool is_off_cpu, is_clock;
	const struct kerf_type *type;
};

/* One trigger on one CPU, for one thread and its heirs, or for all. */
struct outlet {
	int fd;
	const struct trigger *trigger;
	uint32_t attachment; /* they are counted from 1 */
};

struct stack_ring {
	struct perf_ring ring;
	struct watch watch; /* its descriptor is -1 for a CPU that has none */
	int64_t next_ns;    /* of its oldest record; INT64_MAX where it is empty */
	int64_t last_ns;
};

/* The lists of a sample, as its type has them. */
enum shot_list {
	SHOT_STACK,
	SHOT_REGISTERS,
	SHOT_SLOTS,
	SHOT_WORDS,
	SHOT_LISTS
};

struct shot {
	const struct trigger *trigger;
	struct kerf_origin origin;
	struct buffer lists[SHOT_LISTS]; /* of uint64_t */
	bool has_user_part;
};

struct stacks {
	struct recorder *recorder;
	struct arena arena;
	struct trigger *triggers;
	size_t trigger_count, trigger_capacity;
	bool follows_cpus, has_kernel, lacks_kernel, has_started;

	struct stack_ring *rings; /* by CPU */
	int cpu_count;
	struct slots outlets; /* by the kernel's id */
	uint32_t attachments;
	int64_t attached_ns; /* the last one to a running process */
	int64_t reached_ns;  /* in all rings */
	uint64_t read_format, told_lost;
	struct buffer wrapped;

	struct spaces spaces;
	struct kernel_symbols kernel_symbols;
	struct slots
		threads;  /* only where sleeps are taken, or a thread may have two attachments */
	int64_t slice_ns; /* when long sleeps are next written */
	struct shot shot;
};

static inline void shot_add(struct shot *shot, enum shot_list list, uint64_t word)
{
	buffer_add(&shot->lists[list], &word, sizeof(word));
}

/* triggers.c: chooses them, tries them on each CPU, and declares their types. */
int triggers_choose(struct stacks *stacks, struct kerf_err *err);

/* outlets.c */

int outlets_map_rings(struct stacks *stacks, struct kerf_err *err);
/* tid is -1 for all threads, which outlets_switch() then starts. -ESRCH for one that has ended. */
int outlets_attach(struct stacks *stacks, pid_t tid, bool waits_for_exec, struct kerf_err *err);
void outlets_switch(const struct stacks *stacks, bool is_on);
/* How many records have been lost in all; KERF_UNKNOWN before Linux 6.0. */
int64_t outlets_lost(const struct stacks *stacks);
void outlets_close(struct stacks *stacks);

/* shots.c */

void shot_free(struct shot *shot);
/* Fills stacks->shot's lists from a sample's words, from its call chain on. */
int shot_take(struct stacks *stacks, struct space *space, const uint64_t *words, size_t count,
	      struct kerf_err *err);
int shot_write(struct stacks *stacks, const struct shot *shot, int64_t time_ns, uint64_t period,
	       struct kerf_err *err);
/* For --stacks dwarf; 0 where this machine has none. */
uint64_t shot_register_mask(void);
const char *shot_stack_pointer(void);

/* sampled.c: the threads. */

/* 1 unless a later attachment has the same record. */
int sampled_admit(struct stacks *stacks, pid_t tid, uint32_t attachment, struct kerf_err *err);
/* Takes stacks->shot as that of a thread that is about to leave its CPU. */
void sampled_hold_shot(struct stacks *stacks);
int sampled_switch(struct stacks *stacks, pid_t tid, uint16_t misc, int64_t time_ns,
		   struct kerf_err *err);
/* Writes what has been slept so far: twice a second, or with is_last now. */
int sampled_slice(struct stacks *stacks, int64_t time_ns, bool is_last, struct kerf_err *err);
/* tid may be KERF_UNKNOWN, for all. */
void sampled_forget(struct stacks *stacks, pid_t tid);
