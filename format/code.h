/*
 * The addresses in a stack. A trace has one space of them for all its processes: an object's
 * number, and below that an offset in its file. So one place in a program is one number, whichever
 * process ran it and wherever that had loaded it.
 */
#pragma once

#include <stdint.h>

#define STACK_TYPE "stack:sample"
#define STACKS_SOURCE "stacks"
#define OFF_CPU_EVENT "off-cpu"

/* The names of facts, each followed by a number. doc/format.md has their forms. */
#define CODE_FACT "code:"
#define OBJECT_FACT CODE_FACT "object:"
#define KERNEL_SYMBOLS_FACT CODE_FACT "kernel:"
#define EMBEDDED_FACT CODE_FACT "places:"

#define OFFSET_BITS 48
/* Their offsets are the addresses themselves. */
#define NO_OBJECT 0u
#define KERNEL_OBJECT 0xffffu

static inline uint64_t code_offset(uint64_t address)
{
	return address & ((UINT64_C(1) << OFFSET_BITS) - 1);
}

static inline uint32_t code_object(uint64_t address)
{
	return (uint32_t)(address >> OFFSET_BITS);
}

static inline uint64_t code_address(uint32_t object, uint64_t offset)
{
	return (uint64_t)object << OFFSET_BITS | code_offset(offset);
}
