/*
 * The library refuses a whole trace for one stream that is cut. A stand-in for the trace's folder
 * has links to the files that it takes, and the whole packets of the others.
 */
#pragma once

#include "analyze/import/ctf/library.h"
#include "analyze/import/sink.h"

/* Starts as { 0 }, but for the first two. */
struct salvage {
	struct sink *sink;
	const bt_component_class_source *class;
	char top[PATH_MAX]; /* of the stand-ins; empty before the first */
	size_t count;
	struct slots shortened;
};

/* Removes the stand-ins. */
void salvage_close(struct salvage *salvage);
/* Whether the library takes these folders as one trace. If not, ctf_fail() says why. */
bool salvage_is_needless(const struct salvage *salvage, const bt_value *folders);
/* Appends the folder's stand-in to a list, unless its metadata is refused. It tells the loss. */
int salvage_folder(struct salvage *salvage, const char *folder, bt_value *stand_ins);
/* Whether a stream lacks its end. */
bool salvage_has_shortened(const struct salvage *salvage, const bt_stream *stream);
