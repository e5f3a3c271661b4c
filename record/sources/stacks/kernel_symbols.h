/* The kernel's names for its code. A trace has only those that a stack goes through. */
#pragma once

#include "record/recorder.h"

/* Starts as { 0 }. */
struct kernel_symbols {
	struct kernel_symbol *list; /* by address */
	size_t count, capacity;
	struct buffer names;
	struct slots told;
	int64_t read_ns;
	struct kerf_value *untold; /* as the next fact will have them */
	size_t untold_count, untold_capacity;
	unsigned fact_count;
};

void kernel_symbols_free(struct kernel_symbols *symbols);
/* Notes in the trace where the kernel hides them. */
int kernel_symbols_read(struct kernel_symbols *symbols, struct recorder *recorder,
			struct kerf_err *err);
/* Has the next kernel_symbols_tell() put the one for this address into the trace. */
int kernel_symbols_need(struct kernel_symbols *symbols, struct recorder *recorder, uint64_t address,
			struct kerf_err *err);
int kernel_symbols_tell(struct kernel_symbols *symbols, struct recorder *recorder,
			struct kerf_err *err);
