/* The command as the recorder's child, of which a parent learns more than some engines do. */
#pragma once

#include "record/recorder.h"

static inline bool command_runs(const struct recorder *recorder)
{
	return recorder->launcher.pid && !recorder->workload.ended;
}

/* Notices that it has stopped, goes on or has ended. Not for an engine that stops processes. */
int command_collect(struct recorder *recorder, struct kerf_err *err);
/* Gives the image of its first exec what the options say, where nothing better is known. */
void command_describe(const struct recorder *recorder, struct image *image, struct arena *arena);
