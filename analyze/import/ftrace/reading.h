/* The importer of ftrace's text: what its files share. */
#pragma once

#include "analyze/import/ftrace/line.h"
#include "analyze/import/sink.h"

struct ftrace_reading {
	struct sink *sink;
	struct shape shape;
	struct slots lanes, names; /* of graph.c */
};

/* Reads a text into a sink that may have other events too. */
int ftrace_read(int fd, struct sink *sink);

/* Writes the shape as an event of a line's thread. */
int ftrace_put(struct ftrace_reading *r, const struct line *line, const char *name, unsigned flags);

/* fields.c: fills the shape from "NAME: TEXT" and its like. Gives the name; NULL if it is none. */
const char *fields_read(struct ftrace_reading *r, char *text);

/* graph.c: takes a line whose rest is "[DURATION] | CODE". 0 if it is not understood. */
int graph_take(struct ftrace_reading *r, struct line *line);
void graph_free(struct ftrace_reading *r);
