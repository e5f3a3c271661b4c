/* Names for ranges of addresses. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct symbol {
	uint64_t start, end;
	const char *name;   /* borrowed */
	const char *module; /* the same; NULL but for one of the kernel's */
	uint64_t rank;	    /* of those that hold an address, the highest names it */
	uint64_t reach;	    /* the furthest end up to here */
};

/* Starts as { 0 }. */
struct symbols {
	struct symbol *list;
	size_t count, capacity;
	bool is_sorted;
};

void symbols_free(struct symbols *symbols);
/* False when memory ran out. */
bool symbols_add(struct symbols *symbols, struct symbol symbol);
/* NULL if there is none. It is valid until the next one is added. */
const struct symbol *symbols_find(struct symbols *symbols, uint64_t address);
