/* The stack of a sample as addresses, also where it has only a copy's words. */
#pragma once

#include "analyze/model/code/code.h"
#include "format/batch.h"

#define STACK_MAX_FRAMES 4096
/* Of a sample that is stored unwound: its enum stack_end. */
#define STACK_END_FIELD "unwound"

/* The places of a type's fields; -1 for one that it lacks. */
struct sample_plan {
	int name, period, stack, registers, slots, words, end;
	int64_t stack_pointer, copied_bytes;
};

enum stack_end {
	STACK_AS_TAKEN,
	STACK_WHOLE,
	STACK_PAST_COPY,
	STACK_BROKEN,
};

/* Each frame is a return address, but for the first, and the first after the kernel's. */
struct unwound {
	uint64_t frames[STACK_MAX_FRAMES];
	uint32_t count;
	enum stack_end end;
};

/* False for a type that is no sample's. Else it marks the fields to decode. */
bool sample_plan_make(const struct kerf_type *type, bool *fields, struct sample_plan *ret);
int sample_unwind(struct code *code, const struct sample_plan *plan, const struct run *event,
		  struct unwound *ret, struct kerf_err *err);

/* Where a frame was: a return address may be the next function's already. */
static inline uint64_t frame_address(const uint64_t *frames, uint32_t place)
{
	bool is_exact = !place || (code_object(frames[place - 1]) == KERNEL_OBJECT &&
				   code_object(frames[place]) != KERNEL_OBJECT);
	return frames[place] - (!is_exact && code_offset(frames[place]));
}
