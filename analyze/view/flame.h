/* A flame graph as SVG. In a browser, a click zooms into a box and "Search" marks names. */
#pragma once

#include "format/buffer.h"

enum flame_kind {
	FLAME_USER,
	FLAME_INLINED,
	FLAME_KERNEL,
	FLAME_MADE, /* by a JIT compiler */
	FLAME_OTHER,
};

struct flame_box {
	double start, share; /* of the whole width */
	unsigned level;
	enum flame_kind kind;
	const char *name, *details; /* any text */
};

/* Starts as { 0 }. */
struct flame {
	struct buffer boxes;
	unsigned levels;
	bool hangs; /* level 0 is at the top */
};

/* A narrower box cannot be seen, nor be hit to zoom into it. */
#define FLAME_LEAST_SHARE 0.0001

void flame_free(struct flame *flame);
void flame_add(struct flame *flame, const struct flame_box *box);
void flame_finish(const struct flame *flame, const char *title, const char *subtitle,
		  struct buffer *out);
