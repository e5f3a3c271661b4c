/*
 * A block's body: its raw bytes, cut into zstd frames.
 *
 * A small body is one frame. A large one is cut at its columns and byte planes, so that each gets
 * its own entropy tables and a reader expands only the frames that hold what it wants. A tiny one
 * has too little in it to compress, and is set against a primer: the raw bytes of an earlier one.
 */
#pragma once

#include <zstd.h>

#include "format/arena.h"
#include "format/buffer.h"
#include "format/cursor.h"

/* Starts as { 0 }, and serves one body after another. */
struct packer {
	struct buffer raw;
	struct buffer cuts, packed;
	struct cursor primer; /* borrowed, for the next body alone; empty for none */
	ZSTD_CCtx *zstd;
};

void packer_free(struct packer *packer);
/* Says that the raw bytes that follow are unlike those before. */
void packer_cut(struct packer *packer);
/* Replaces body with the raw bytes as frames, and empties the packer. */
int packer_finish(struct packer *packer, int level, struct buffer *body, struct kerf_err *err);

/* Starts as { 0 }, and serves one body after another. */
struct unpacker {
	struct frame *frames;
	uint32_t frame_count;
	uint8_t *raw;
	size_t raw_bytes;
	struct cursor primer; /* borrowed; the caller sets it for each body */
	ZSTD_DCtx *zstd;
};

void unpacker_free(struct unpacker *unpacker);
/* Borrows body. The raw bytes live in the arena. */
int unpacker_open(struct unpacker *unpacker, const void *body, size_t len, struct arena *arena,
		  struct kerf_err *err);
/* Gives a range of the raw bytes, and expands the frames that it touches. */
int unpacker_read(struct unpacker *unpacker, size_t offset, size_t len, struct cursor *ret,
		  struct kerf_err *err);
