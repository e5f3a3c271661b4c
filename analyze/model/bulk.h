/*
 * An arena for hundreds of megabytes of small objects. It asks for huge pages, which spare most of
 * the faults and address translations, and aligns only to 8 bytes. It starts as { 0 }.
 */
#pragma once

#include "format/arena.h"

struct bulk {
	struct arena arena;
	char *next;
	size_t left;
};

/* The memory is not cleared. NULL when it ran out. */
void *bulk_take(struct bulk *bulk, size_t bytes);
void bulk_free(struct bulk *bulk);
