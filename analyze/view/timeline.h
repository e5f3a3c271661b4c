/* A bar that places stretches of time within a longer one. */
#pragma once

#include "format/buffer.h"

#define TIMELINE_MAX_WIDTH 32

/* Starts with its first three set, and the rest zero. */
struct timeline {
	int64_t from_ns, to_ns;
	size_t width;
	float covered[TIMELINE_MAX_WIDTH]; /* of each cell; above 1 where stretches overlap */
};

void timeline_add(struct timeline *timeline, int64_t from_ns, int64_t to_ns);
/* The shortest stretch still leaves a mark. */
void timeline_draw(const struct timeline *timeline, struct buffer *out);
