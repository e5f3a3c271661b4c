#include "format/index.h"

#include <stdlib.h>

void index_free(struct index *index)
{
	free(index->entries);
	*index = (struct index){ 0 };
}

int index_add(struct index *index, struct index_entry entry, struct kerf_err *err)
{
	if (index->count == INDEX_MAX_ENTRIES) {
		index->count /= 2;
		for (size_t i = 0; i < index->count; i++)
			index->entries[i] = index->entries[2 * i];
	}
	if (!ARRAY_RESERVE(index->entries, index->capacity, index->count + 1))
		return kerf_no_memory(err);
	index->entries[index->count++] = entry;
	return 0;
}

void index_encode(struct buffer *body, const struct index *index, uint64_t own_offset)
{
	buffer_varint(body, index->count);
	for (size_t i = 0; i < index->count; i++) {
		buffer_varint(body, index->entries[i].offset);
		buffer_svarint(body, index->entries[i].time_ns);
	}
	buffer_fixed(body, own_offset, INDEX_TRAILER_BYTES);
}

uint64_t index_search(struct cursor body, int64_t time_ns)
{
	uint64_t found = 0;
	for (uint32_t left = cursor_count(&body, INDEX_MAX_ENTRIES); left; left--) {
		uint64_t offset = cursor_varint(&body);
		if (cursor_svarint(&body) < time_ns)
			found = offset;
	}
	return body.fault ? 0 : found;
}
