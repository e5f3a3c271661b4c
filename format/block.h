/* The header that every block starts with. doc/format.md gives its layout. */
#pragma once

#include "format/buffer.h"
#include "format/cursor.h"

#define FILE_MAGIC "\x89KERF\r\n\x1a"
#define FILE_MAGIC_BYTES 8
#define BLOCK_SYNC "\xd7KB\x9e"
#define BLOCK_SYNC_BYTES 4

/* Sync marker, version, kind, and the lengths of header and body: alike in every version. */
#define BLOCK_PREFIX_BYTES 12

#define BLOCK_MAX_ROWS 65536
#define BLOCK_MAX_TYPES 4096
#define BLOCK_MAX_CELLS (1u << 20)
#define BLOCK_MAX_ITEMS (4u << 20)
#define BLOCK_MAX_RAW_BYTES (16u << 20)
#define BLOCK_MAX_BODY_BYTES (17u << 20)

enum block_kind {
	BLOCK_CATALOG = 1,
	BLOCK_EVENTS = 2,
	BLOCK_CHECKPOINT = 3,
	BLOCK_INDEX = 4,
	BLOCK_RESUMPTION = 5, /* a checkpoint that the events before it do not lead to */
	BLOCK_OPTIONAL = 128, /* this kind and higher ones may be skipped */
};

static inline bool block_is_checkpoint(enum block_kind kind)
{
	return kind == BLOCK_CHECKPOINT || kind == BLOCK_RESUMPTION;
}

struct block_count {
	uint32_t type, rows;
};

struct block_header {
	enum block_kind kind;
	uint32_t header_bytes, body_bytes;
	uint64_t recording, body_checksum, sequence;
	uint64_t events_before;
	int64_t first_ns, last_ns;
	int64_t floor_ns; /* later blocks have no event before this, but for late ones */
	uint32_t rows;	  /* the sum of counts */
	uint32_t late;	  /* so many rows at the start */
	uint64_t primer;  /* the id of the one that its frames need; 0 for none */
	uint32_t type_count;
	struct block_count *counts; /* by rising type id; the caller's, with room for the most */
};

/* Appends the header for this body. Lengths, checksum and rows need not be set. */
void block_header_encode(struct buffer *out, const struct block_header *header, const void *body,
			 size_t body_bytes);

/* The length of the header that starts with these BLOCK_PREFIX_BYTES; 0 if none does. */
size_t block_header_length(const uint8_t *prefix);

/*
 * Reads a header of block_header_length() bytes. Returns 0, -EBADMSG if it is damaged, or
 * -ENOTSUP if it is intact but needs a newer version of Kerf.
 */
int block_header_decode(const uint8_t *bytes, struct block_header *ret, struct kerf_err *err);

bool block_body_is_intact(const struct block_header *header, const void *body);
