/* One run of `kerf profile`. The files here share it. */
#pragma once

#include "analyze/commands/rows.h"
#include "analyze/query/hotspots.h"

struct profiler {
	struct call *call;
	struct code code;
	struct profile profile;
	struct hotspots hotspots;
	enum hotspot_order order;
	size_t most_rows;	   /* of each event's list */
	double least_share;	   /* of a row in a tree, or of one without a self */
	const char *source_folder; /* may be NULL */
	uint64_t shown;		   /* a bit for each event */
};

static inline bool profiler_shows(const struct profiler *p, uint32_t event)
{
	return p->shown >> event & 1;
}

static inline double profiler_share(const struct profiler *p, uint32_t event, struct weighed amount)
{
	uint64_t all = p->profile.events[event].all.weight;
	return all ? (double)amount.weight / (double)all : 0;
}

/* cells.c. Its texts are safe for a terminal. */

/* "cpu-clock: 2.00 s in 1998 samples", and what is amiss with them. */
void profiler_describe_event(const struct profiler *p, uint32_t event, struct buffer *out);
/* A root's keys; or a function, an object, or "main pool.c:12". */
void profiler_name(const struct profiler *p, const struct hotspot *spot, struct buffer *out);
/* Starts an event's table: as text under a heading, and else as more rows of the one. */
int profiler_start_table(struct profiler *p, uint32_t event);
/* spot is one of the list, or stands for a line without samples. text is that line's, or NULL. */
int profiler_put_row(struct profiler *p, const struct hotspot *spot, const char *text);

/* Each prints what its name says. */
int profiler_list(struct profiler *p);
int profiler_tree(struct profiler *p);
int profiler_source(struct profiler *p);
int profiler_folded(struct profiler *p);
int profiler_flame(struct profiler *p, const char *path);
