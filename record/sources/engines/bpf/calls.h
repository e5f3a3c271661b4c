/* What calls.bpf.c and the recorder share. */
#pragma once

#include <linux/types.h>

#define CALLS_NUMBERS 1024
/* The kernel's limit on a tid, in words of a bit each. */
#define CALLS_LIST_WORDS ((4 << 20) / 64)

struct calls_settings {
	__u32 is_on, takes_all;
	__u32 slots; /* of each CPU: a power of two */
	__u16 exit_id,
		entry_ids[CALLS_NUMBERS]; /* the tracepoints'; 0 for one that tracefs takes */
};

/* A CPU's. Positions only grow. */
struct calls_lane {
	__u64 head, dropped, dropped_stamp, spare[13];
	__u64 tail, spare_too[15];
};

struct calls_slot {
	__u32 mark; /* its position plus 1, once the rest is written */
	__u32 dropped;
	__u64 stamp;

	/* From here on, it is laid out as a record of tracefs. */
	__u16 id, flags;
	__s32 tid;
	__u64 number;
	__u64 words[6]; /* the arguments, or the result */
};
