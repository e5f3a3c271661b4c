#include "analyze/view/timeline.h"

#define LEAST_COVER 1e-6

void timeline_add(struct timeline *t, int64_t from_ns, int64_t to_ns)
{
	double scale = (double)t->width / (double)MAX(t->to_ns - t->from_ns, 1);
	double from = (double)(MIN(MAX(from_ns, t->from_ns), t->to_ns) - t->from_ns) * scale,
	       to = (double)(MIN(MAX(to_ns, t->from_ns), t->to_ns) - t->from_ns) * scale;
	size_t cell = MIN((size_t)from, t->width - 1);
	do {
		double part = MIN(to, (double)cell + 1) - MAX(from, (double)cell);
		t->covered[cell] += (float)MAX(part, LEAST_COVER);
	} while (++cell < t->width && (double)cell < to);
}

void timeline_draw(const struct timeline *t, struct buffer *out)
{
	for (size_t cell = 0; cell < t->width; cell++) {
		float covered = t->covered[cell];
		/* A cell that is partly covered leans toward its neighbour. */
		bool leans_right = cell + 1 < t->width && t->covered[cell + 1] > 0 &&
				   !(cell && t->covered[cell - 1] > 0);
		buffer_text(out, covered <= 0	    ? "·"
				 : covered >= 0.75F ? "█"
				 : covered >= 0.25F ? (leans_right ? "▐" : "▌")
						    : (leans_right ? "▕" : "▏"));
	}
}
