/*
 * Reaching the emitters that cannot find the recorder by themselves: those that were running
 * before it, and those in other namespaces. One that stays out of reach is reported.
 */
#pragma once

#include "record/sources/app/control.h"
#include "record/sources/app/door.h"

struct reach {
	struct door *door;
	ino_t users; /* the recorder's namespace */
	struct bare_files bare;
	struct visit *visits; /* to programs that have lately started */
	size_t visit_count, visit_capacity;
};

void reach_open(struct reach *reach, struct door *door);
void reach_close(struct reach *reach);

/* The process has called at the door. */
int reach_greeted(struct reach *reach, pid_t pid, struct kerf_err *err);
int reach_changed(struct reach *reach, struct member *member, enum member_change change,
		  struct kerf_err *err);
int reach_drain(struct reach *reach, int64_t now_ns, struct kerf_err *err);
