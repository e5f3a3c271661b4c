/* The last block of a finished file: where its checkpoints are. */
#pragma once

#include "format/buffer.h"
#include "format/cursor.h"

#define INDEX_MAX_ENTRIES 65536
/* The body ends with the block's own offset, so that a reader finds it from the file's end. */
#define INDEX_TRAILER_BYTES 8

struct index_entry {
	uint64_t offset; /* of the catalog that leads the checkpoint */
	int64_t time_ns;
};

/* Starts as { 0 }. */
struct index {
	struct index_entry *entries;
	size_t count, capacity;
};

void index_free(struct index *index);
/* A full index first drops every second entry. */
int index_add(struct index *index, struct index_entry entry, struct kerf_err *err);
void index_encode(struct buffer *body, const struct index *index, uint64_t own_offset);
/* The offset of the last checkpoint before time_ns; 0 if there is none or the body is bad. */
uint64_t index_search(struct cursor body, int64_t time_ns);
