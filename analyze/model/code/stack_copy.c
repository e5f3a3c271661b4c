#include "analyze/model/code/stack_copy.h"

#include <stdlib.h>

/* By the number of the stack pointer: x86-64's and Arm's. */
#define FRAME_POINTER(stack_pointer) ((stack_pointer) == 7 ? 6 : 29)

bool sample_plan_make(const struct kerf_type *type, bool *fields, struct sample_plan *ret)
{
	if (strcmp(type->name, STACK_TYPE) != 0)
		return false;
	memset(fields, true, type->field_count);
	*ret = (struct sample_plan){
		type_field(type, "name"),
		type_field(type, "period"),
		type_field(type, "stack"),
		type_field(type, "registers"),
		type_field(type, "slots"),
		type_field(type, "words"),
		type_field(type, STACK_END_FIELD),
		strtol(type_attribute(type, "stack_pointer") ?: "-1", NULL, 10),
		strtol(type_attribute(type, "copied_bytes") ?: "0", NULL, 10),
	};
	return true;
}

uint64_t frame_word(struct frame_state *state, uint64_t address)
{
	uint32_t low = 0, high = state->word_count;
	while (low < high) {
		uint32_t middle = (low + high) / 2;
		if (state->slots[middle] < address)
			low = middle + 1;
		else
			high = middle;
	}
	if (low < state->word_count && state->slots[low] == address)
		return state->words[low];
	state->missed = MAX(state->missed, address);
	return 0;
}

/* A JIT compiler writes no tables, and mostly keeps the frame pointer. */
static enum frame_step follow_frame_pointer(struct frame_state *state)
{
	uint64_t *frame = &state->registers[FRAME_POINTER(state->stack_pointer)];
	if (*frame < state->registers[state->stack_pointer])
		return FRAME_UNKNOWN;
	state->registers[state->stack_pointer] = *frame + 2 * sizeof(*frame);
	state->registers[state->count] = frame_word(state, *frame + sizeof(*frame));
	*frame = frame_word(state, *frame);
	return FRAME_CALLER;
}

static struct kerf_value list_of(const struct run *event, int field)
{
	struct kerf_value value = group_value(event->group, field, event->event);
	return value.kind == KERF_STACK ? value : VALUE_ABSENT;
}

/* Where a signal came, the next instruction is known, and is made to look like a return address. */
static int unwind(struct code *code, struct frame_state *state, struct unwound *u,
		  struct kerf_err *err)
{
	const uint64_t *next = &state->registers[state->count],
		       *top = &state->registers[state->stack_pointer];
	u->frames[u->count++] = *next;
	for (u->end = STACK_BROKEN; u->count < STACK_MAX_FRAMES;) {
		uint64_t address = frame_address(u->frames, u->count - 1), last = *next,
			 below = *top;
		struct binary *binary;
		TRY(code_binary(code, address, &binary, err));
		state->is_signal = false;
		state->missed = 0;
		enum frame_step step = !binary ? FRAME_UNKNOWN
				       : binary->is_made
					       ? follow_frame_pointer(state)
					       : binary_step(binary, code_offset(address), state);
		u->end = step == FRAME_OUTERMOST ? STACK_WHOLE : STACK_BROKEN;
		if (step != FRAME_CALLER || code_object(*next) == NO_OBJECT ||
		    (*top == below && *next == last))
			break;
		u->frames[u->count - 1] += state->is_signal;
		u->frames[u->count++] = *next + state->is_signal;
	}
	return 0;
}

int sample_unwind(struct code *code, const struct sample_plan *plan, const struct run *event,
		  struct unwound *ret, struct kerf_err *err)
{
	struct kerf_value stack = list_of(event, plan->stack),
			  registers = list_of(event, plan->registers),
			  slots = list_of(event, plan->slots), words = list_of(event, plan->words);
	struct kerf_value end = group_value(event->group, plan->end, event->event);
	ret->end = end.kind == KERF_UNSIGNED ? MIN(end.u, STACK_BROKEN) : STACK_AS_TAKEN;
	if ((ret->count = MIN(stack.size, STACK_MAX_FRAMES - !!registers.size)))
		memcpy(ret->frames, stack.frames, ret->count * sizeof(*ret->frames));
	if (registers.size < 2 || registers.size > FRAME_MAX_REGISTERS || plan->stack_pointer < 0 ||
	    plan->stack_pointer >= registers.size - 1)
		return 0;

	struct frame_state state = { .count = registers.size - 1,
				     .stack_pointer = (uint32_t)plan->stack_pointer,
				     .slots = slots.frames,
				     .words = words.frames,
				     .word_count = MIN(slots.size, words.size),
				     .bottom = registers.frames[1 + plan->stack_pointer] };
	memcpy(state.registers, registers.frames + 1, state.count * sizeof(*state.registers));
	state.registers[state.count] = registers.frames[0];
	TRY(unwind(code, &state, ret, err));
	if (ret->end == STACK_BROKEN && state.missed >= state.bottom + (uint64_t)plan->copied_bytes)
		ret->end = STACK_PAST_COPY;
	return 0;
}
