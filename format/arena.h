/* Memory for many objects that all end together. An arena starts as { 0 }. */
#pragma once

#include <stddef.h>

struct arena {
	struct arena_chunk *chunks;
	size_t used, total;
};

/* Each returns NULL when memory runs out. The first does not clear what it gives. */
void *arena_take(struct arena *arena, size_t bytes);
void *arena_zeroed(struct arena *arena, size_t bytes);
/* A copy with a NUL after it. */
char *arena_text(struct arena *arena, const void *text, size_t len);

#define ARENA_ARRAY(arena, type, count) ((type *)arena_take(arena, sizeof(type) * (count)))
#define ARENA_NEW(arena, type, count) ((type *)arena_zeroed(arena, sizeof(type) * (count)))

/* Ends every object, but keeps the memory for the next ones. */
void arena_reset(struct arena *arena);
void arena_free(struct arena *arena);
