/*
 * The chain of processes that the end of a workload waited for.
 *
 * It is inferred backwards from the end. A process is taken to have waited for the child that ended
 * last, unless it was busy meanwhile; before that child's start, for the one that ended last before
 * then; and so on. doc/processes.md tells when that is wrong.
 */
#pragma once

#include "analyze/model/activity.h"

/* Starts as { 0 }. The links touch, and cover the activity's time exactly. */
struct critical_path {
	struct path_link {
		int64_t from_ns;
		uint32_t place; /* TREE_NONE where no process can be named */
	} __attribute__((packed)) * links;
	size_t count;
	int64_t to_ns;
};

int critical_path_find(struct critical_path *path, const struct activity *activity,
		       struct kerf_err *err);
void critical_path_free(struct critical_path *path);

static inline int64_t link_end_ns(const struct critical_path *path, size_t link)
{
	return link + 1 < path->count ? path->links[link + 1].from_ns : path->to_ns;
}

struct spent link_spent(const struct critical_path *path, const struct activity *activity,
			size_t link);
