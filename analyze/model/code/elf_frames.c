/* One step from a frame to its caller's, by a binary's call frame information. */
#include <dwarf.h>

#include "analyze/model/code/elf_files.h"
#include "format/cleanup.h"

#define MOST_OPERANDS 16

struct rule {
	Dwarf_Frame *frame; /* NULL where the binary has none */
	int return_register;
	uint64_t saved; /* a bit for each register that is not the caller's as it is */
	bool is_signal, is_outermost;
};

struct machine {
	struct frame_state *state;
	uint64_t base; /* the canonical frame address */
	uint64_t stack[MOST_OPERANDS];
	size_t depth;
	bool is_value; /* the result, and else the address of it */
};

void elf_frames_free(struct elf_files *f)
{
	size_t at = 0;
	for (struct rule *rule; (rule = slots_next(&f->rules, &at));)
		free(rule->frame);
	slots_free(&f->rules);
	dwarf_cfi_end(f->frames);
}

static void study(struct rule *rule)
{
	rule->return_register = dwarf_frame_info(rule->frame, NULL, NULL, &rule->is_signal);
	for (int i = 0; i < FRAME_MAX_REGISTERS; i++) {
		Dwarf_Op room[3], *ops;
		size_t count;
		if (dwarf_frame_register(rule->frame, i, room, &ops, &count) < 0)
			continue;
		rule->saved |= (uint64_t)(count > 0) << i;
		rule->is_outermost |= i == rule->return_register && !count && ops;
	}
}

/* NULL when memory ran out. */
static const struct rule *find_rule(struct binary *b, uint64_t offset)
{
	struct elf_files *f = b->files;
	uint64_t address;
	const struct slot *slot = slots_find(&f->rules, hash_word(0, offset));
	struct rule *rule = slot ? slot->item : ARENA_NEW(&b->arena, struct rule, 1);
	if (slot || !rule || !slots_add(&f->rules, hash_word(0, offset), rule))
		return slot ? rule : NULL;
	if (!TAKE(f->has_opened_frames, true) && f->code)
		f->frames = dwarf_getcfi_elf(f->code);
	if (elf_address_of(f, offset, &address) &&
	    (dwarf_cfi_addrframe(f->frames, address, &rule->frame) == 0 ||
	     dwarf_cfi_addrframe(dwarf_getcfi(elf_dwarf(f)), address, &rule->frame) == 0))
		study(rule);
	else
		rule->frame = NULL;
	return rule;
}

static bool push(struct machine *m, uint64_t value)
{
	if (m->depth == MOST_OPERANDS)
		return false;
	m->stack[m->depth++] = value;
	return true;
}

static bool push_register(struct machine *m, uint64_t number, uint64_t offset)
{
	return number <= m->state->count && m->state->registers[number] &&
	       push(m, m->state->registers[number] + offset);
}

static bool combine(uint8_t atom, uint64_t *a, uint64_t b)
{
	switch (atom) {
	case DW_OP_plus:
		*a += b;
		return true;
	case DW_OP_minus:
		*a -= b;
		return true;
	case DW_OP_mul:
		*a *= b;
		return true;
	case DW_OP_and:
		*a &= b;
		return true;
	case DW_OP_shl:
		*a <<= b & 63;
		return true;
	case DW_OP_ge:
		*a = (int64_t)*a >= (int64_t)b;
		return true;
	default:
		return false;
	}
}

/* Those that compilers, linkers and C libraries put into such tables. */
static bool execute(struct machine *m, const Dwarf_Op *op)
{
	uint64_t *top = m->depth ? &m->stack[m->depth - 1] : NULL;
	if (op->atom >= DW_OP_lit0 && op->atom <= DW_OP_lit31)
		return push(m, op->atom - DW_OP_lit0);
	if (op->atom >= DW_OP_const1u && op->atom <= DW_OP_consts)
		return push(m, op->number);
	if (op->atom >= DW_OP_breg0 && op->atom <= DW_OP_breg31)
		return push_register(m, op->atom - DW_OP_breg0, op->number);
	switch (op->atom) {
	case DW_OP_bregx:
		return push_register(m, op->number, op->number2);
	case DW_OP_regx:
		m->is_value = true;
		return push_register(m, op->number, 0);
	case DW_OP_call_frame_cfa:
		return push(m, m->base);
	case DW_OP_stack_value:
		return m->is_value = true;
	case DW_OP_plus_uconst:
		return top && combine(DW_OP_plus, top, op->number);
	case DW_OP_deref:
		return top && (*top = frame_word(m->state, *top));
	case DW_OP_drop:
		return top && m->depth--;
	default:
		return m->depth >= 2 && combine(op->atom, top - 1, *top) && m->depth--;
	}
}

/* 0 where it cannot be had. */
static uint64_t evaluate(struct machine *m, const Dwarf_Op *ops, size_t count)
{
	m->depth = m->is_value = 0;
	for (size_t i = 0; i < count; i++)
		if (!execute(m, &ops[i]))
			return 0;
	return m->depth ? m->stack[m->depth - 1] : 0;
}

/* In an epilogue, the table still has a register on the stack that has been taken from it. */
static uint64_t restore(struct machine *m, const struct rule *rule, int number)
{
	Dwarf_Op room[3], *ops;
	size_t count = 0;
	dwarf_frame_register(rule->frame, number, room, &ops, &count);
	uint64_t result = evaluate(m, ops, count);
	return m->is_value || !result	   ? result
	       : result < m->state->bottom ? m->state->registers[number]
					   : frame_word(m->state, result);
}

enum frame_step binary_step(struct binary *b, uint64_t offset, struct frame_state *state)
{
	const struct rule *rule = b->files ? find_rule(b, offset) : NULL;
	struct machine m = { .state = state };
	Dwarf_Op *ops;
	size_t count;
	if (rule && rule->is_outermost)
		return FRAME_OUTERMOST;
	if (!rule || !rule->frame || (unsigned)rule->return_register > state->count ||
	    dwarf_frame_cfa(rule->frame, &ops, &count) < 0 || !(m.base = evaluate(&m, ops, count)))
		return FRAME_UNKNOWN;

	uint64_t callers[FRAME_MAX_REGISTERS];
	memcpy(callers, state->registers, sizeof(callers));
	callers[state->stack_pointer] = m.base;
	for (uint64_t rest = rule->saved; rest; rest &= rest - 1)
		callers[__builtin_ctzll(rest)] = restore(&m, rule, __builtin_ctzll(rest));
	callers[state->count] = callers[rule->return_register];
	memcpy(state->registers, callers, sizeof(callers));
	state->is_signal = rule->is_signal;
	return FRAME_CALLER;
}
