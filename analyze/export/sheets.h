/* Many files of rows that are written side by side, in bounded memory and with one descriptor. */
#pragma once

#include <zstd.h>

#include "analyze/export/export.h"

struct sheet {
	struct buffer rows;
	bool exists;
	char path[];
};

/* Starts as { .export = ... }. */
struct sheets {
	struct export *export;
	ZSTD_CCtx *compressor; /* may be NULL; it is owned, and each write is a frame */
	struct slots by_key;
	size_t held_bytes;
	struct buffer packed;
};

void sheets_free(struct sheets *sheets);

static inline struct sheet *sheets_find(const struct sheets *sheets, uint64_t key)
{
	const struct slot *slot = slots_find(&sheets->by_key, hash_word(0, key));
	return slot ? slot->item : NULL;
}

/* Empties path. */
int sheets_add(struct sheets *sheets, uint64_t key, struct buffer *path, struct sheet **ret);
/* After a row has been added to a sheet, which had start bytes before it. */
int sheets_end_row(struct sheets *sheets, struct sheet *sheet, size_t start);
int sheets_flush(struct sheets *sheets);
