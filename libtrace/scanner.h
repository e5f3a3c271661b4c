/* Finding the intact blocks of one recording in a stream of bytes, and naming what lies between. */
#pragma once

#include "format/block.h"
#include "libtrace/kerf-file.h"

struct scanner {
	int fd;
	int (*wait)(void *context, int fd); /* may be NULL; see reader_set_wait() */
	void *wait_context;
	int64_t origin;	     /* where the trace starts in a regular file; -1 in any other */
	uint64_t file_bytes; /* from there, when it was opened */
	int64_t until_ns;    /* in a file, the bodies of later events are not read */
	struct buffer window;
	size_t at;	 /* in the window */
	uint64_t offset; /* of that place in the trace */
	bool at_eof, started, adrift, finished, ended, is_leaping;

	uint64_t recording, next_sequence, next_event;
	int64_t floor_ns;
	struct kerf_damage passed; /* the bytes passed over since the last good block */

	/* The block that scanner_next() gave, valid until the next call. */
	struct block_header header;
	const uint8_t *body;
	uint64_t block_offset;
	bool held;
	struct block_count counts[BLOCK_MAX_TYPES];
};

/* Borrows fd. Fails as kerf_reader_open() does, but the scanner must be closed either way. */
int scanner_open(struct scanner *scanner, int fd, struct kerf_err *err);
void scanner_close(struct scanner *scanner);

/* 1 for a block, 0 at the end, -EBADMSG with *damage set and err not, or a final failure. */
int scanner_next(struct scanner *scanner, struct kerf_damage *damage, struct kerf_err *err);
/* Makes scanner_next() give the same block again. */
void scanner_hold(struct scanner *scanner);

/* As kerf_reader_seek(). */
int scanner_seek(struct scanner *scanner, int64_t time_ns);

/* Whether the trace that takes so many bytes from origin in a file is finished. */
bool scanner_finds_end(int fd, int64_t origin, uint64_t size);
