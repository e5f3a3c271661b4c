/*
 * From a sample of the kernel's to one of the trace. Of a copied stack, unwinding needs only the
 * words that point to code or back into the stack. The others are most of it, and may be secrets.
 */
#include "record/sources/stacks/stacks.h"

/* The kernel's number of each register: the program counter, and then all in the order of DWARF. */
#if defined(__x86_64__)
static const uint8_t registers[] = { 8, 0, 3, 2, 1, 4, 5, 6, 7, 16, 17, 18, 19, 20, 21, 22, 23 };
#define STACK_POINTER 7
#define STACK_POINTER_TEXT "7"
#elif defined(__aarch64__)
static const uint8_t registers[] = { 32, 0,  1,	 2,  3,	 4,  5,	 6,  7,	 8,  9,
				     10, 11, 12, 13, 14, 15, 16, 17, 18, 19, 20,
				     21, 22, 23, 24, 25, 26, 27, 28, 29, 30, 31 };
#define STACK_POINTER 31
#define STACK_POINTER_TEXT "31"
#else
static const uint8_t registers[] = { 0, 0 };
#define STACK_POINTER 0
#define STACK_POINTER_TEXT NULL
#endif

/* No code is mapped below this. */
#define LEAST_CODE 4096

struct copy {
	struct stacks *stacks;
	struct space *space;
	uint64_t bottom, bytes;
};

uint64_t shot_register_mask(void)
{
	uint64_t mask = 0;
	for (size_t i = 0; i < COUNT_OF(registers) && STACK_POINTER != 0; i++)
		mask |= UINT64_C(1) << registers[i];
	return mask;
}

const char *shot_stack_pointer(void)
{
	return STACK_POINTER_TEXT;
}

void shot_free(struct shot *shot)
{
	for (size_t i = 0; i < SHOT_LISTS; i++)
		buffer_free(&shot->lists[i]);
}

/* Behind a return address that is no code, a chain of frame pointers has only data. */
static int take_chain(struct stacks *s, struct space *space, const uint64_t *chain, size_t count,
		      struct kerf_err *err)
{
	uint64_t context = PERF_CONTEXT_MAX;
	for (size_t i = 0; i < count; i++) {
		uint64_t address = chain[i];
		if (address >= (uint64_t)PERF_CONTEXT_MAX) {
			context = address;
		} else if (context == (uint64_t)PERF_CONTEXT_KERNEL) {
			TRY(kernel_symbols_need(&s->kernel_symbols, s->recorder,
						address - !!s->shot.lists[SHOT_STACK].len, err));
			shot_add(&s->shot, SHOT_STACK, code_address(KERNEL_OBJECT, address));
		} else if (context == (uint64_t)PERF_CONTEXT_USER) {
			int is_code = spaces_translate(&s->spaces, space, &address, err);
			TRY(is_code);
			if (is_code || !s->shot.has_user_part)
				shot_add(&s->shot, SHOT_STACK,
					 is_code ? address : code_offset(address));
			s->shot.has_user_part = true;
			if (!is_code)
				break;
		}
	}
	return 0;
}

/* Leaves 0 for a word of no use. On Arm, a return address may have a signature on top. */
static int sift(const struct copy *c, uint64_t *word, struct kerf_err *err)
{
	if (*word - c->bottom <= c->bytes)
		return 0;
#if defined(__aarch64__)
	*word = code_offset(*word);
#endif
	int is_code = *word >= LEAST_CODE && !code_object(*word)
			      ? spaces_translate(&c->stacks->spaces, c->space, word, err)
			      : 0;
	*word = is_code > 0 ? *word : 0;
	return MIN(is_code, 0);
}

static uint64_t register_at(const uint64_t *values, size_t place)
{
	return values[__builtin_popcountll(shot_register_mask() &
					   ((UINT64_C(1) << registers[place]) - 1))];
}

/* The word size, the registers, the room for the stack, that stack, and how much of it is filled.
 */
static int take_copy(struct stacks *s, struct space *space, const uint64_t *words, size_t count,
		     struct kerf_err *err)
{
	size_t stack_at = 2 + COUNT_OF(registers);
	if (count < stack_at || words[0] == PERF_SAMPLE_REGS_ABI_NONE)
		return 0;
	const uint64_t *values = words + 1, *stack = words + stack_at;
	if (words[0] != PERF_SAMPLE_REGS_ABI_64)
		return take_chain(s, space,
				  (uint64_t[]){ PERF_CONTEXT_USER, register_at(values, 0) }, 2,
				  err);

	size_t room = stack[-1] / sizeof(*stack);
	struct copy c = { s, space, register_at(values, 1 + STACK_POINTER),
			  room && stack_at + room < count ? MIN(stack[room], stack[-1]) : 0 };
	s->shot.has_user_part = c.bytes;
	for (size_t i = 0; i < COUNT_OF(registers); i++) {
		uint64_t word = register_at(values, i);
		TRY(sift(&c, &word, err));
		shot_add(&s->shot, SHOT_REGISTERS,
			 word || i ? word : code_offset(register_at(values, 0)));
	}
	for (size_t i = 0; i < c.bytes / sizeof(*stack); i++) {
		uint64_t word = stack[i];
		TRY(word ? sift(&c, &word, err) : 0);
		if (!word)
			continue;
		shot_add(&s->shot, SHOT_SLOTS, c.bottom + i * sizeof(*stack));
		shot_add(&s->shot, SHOT_WORDS, word);
	}
	return 0;
}

int shot_take(struct stacks *s, struct space *space, const uint64_t *words, size_t count,
	      struct kerf_err *err)
{
	for (size_t i = 0; i < SHOT_LISTS; i++)
		s->shot.lists[i].len = 0;
	s->shot.has_user_part = false;
	if (!count || words[0] >= count)
		return 0;
	TRY(take_chain(s, space, words + 1, words[0], err));
	return take_copy(s, space, words + 1 + words[0], count - 1 - words[0], err);
}

int shot_write(struct stacks *s, const struct shot *shot, int64_t time_ns, uint64_t period,
	       struct kerf_err *err)
{
	struct kerf_value values[2 + SHOT_LISTS] = { value_string(shot->trigger->name),
						     value_unsigned(period) };
	for (size_t i = 0; i < SHOT_LISTS; i++) {
		TRY(buffer_check(&shot->lists[i], err));
		values[2 + i] =
			(struct kerf_value){ KERF_STACK,
					     (uint32_t)(shot->lists[i].len / sizeof(uint64_t)),
					     .frames = (const uint64_t *)shot->lists[i].data };
	}
	return kerf_writer_add(s->recorder->writer, shot->trigger->type, time_ns, &shot->origin,
			       values, err);
}
