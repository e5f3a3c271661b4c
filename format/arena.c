#include "format/arena.h"

#include <stdalign.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>

#include "format/error.h"

#define LEAST_CHUNK_BYTES 1024

struct arena_chunk {
	struct arena_chunk *older;
	size_t size;
	alignas(max_align_t) char bytes[];
};

static bool add_chunk(struct arena *arena, size_t size)
{
	struct arena_chunk *chunk = malloc(sizeof(*chunk) + size);
	if (!chunk)
		return false;
	chunk->older = arena->chunks;
	chunk->size = size;
	arena->chunks = chunk;
	arena->used = 0;
	arena->total += size;
	return true;
}

void *arena_take(struct arena *arena, size_t bytes)
{
	if (bytes > SIZE_MAX / 4)
		return NULL;
	bytes = roundup(bytes, alignof(max_align_t));
	if ((!arena->chunks || arena->chunks->size - arena->used < bytes) &&
	    !add_chunk(arena, MAX(bytes, arena->total / 2 + LEAST_CHUNK_BYTES))) {
		memory_note_lack();
		return NULL;
	}
	arena->used += bytes;
	return arena->chunks->bytes + arena->used - bytes;
}

void *arena_zeroed(struct arena *arena, size_t bytes)
{
	void *memory = arena_take(arena, bytes);
	return memory ? memset(memory, 0, bytes) : NULL;
}

char *arena_text(struct arena *arena, const void *text, size_t len)
{
	char *copy = arena_take(arena, len + 1);
	if (!copy)
		return NULL;
	if (len)
		memcpy(copy, text, len);
	copy[len] = '\0';
	return copy;
}

void arena_reset(struct arena *arena)
{
	/* One chunk as large as all of them, so that like work then needs no allocation. */
	if (arena->chunks && arena->chunks->older) {
		size_t total = arena->total;
		arena_free(arena);
		add_chunk(arena, total);
	}
	arena->used = 0;
}

void arena_free(struct arena *arena)
{
	while (arena->chunks) {
		struct arena_chunk *chunk = arena->chunks;
		arena->chunks = chunk->older;
		free(chunk);
	}
	*arena = (struct arena){ 0 };
}
