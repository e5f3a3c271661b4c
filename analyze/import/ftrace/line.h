/* The parts of a line of ftrace's text. Taking it apart writes NULs into it. */
#pragma once

#include "format/value.h"

#define NO_TIME INT64_MIN

struct line {
	const char *instance, *comm; /* NULL for none, and for unknown */
	struct kerf_origin origin;
	int64_t time_ns;
	bool counts_steps; /* its clock is not in seconds */
	char *rest;
};

/* "[INSTANCE:] COMM-TID [(PID)] [CPU] [FLAGS] TIME: REST" */
bool line_read(char *text, struct line *ret);
/* The latency format: "COMM-TID CPUFLAGS TIME: REST" */
bool line_read_latency(char *text, struct line *ret);
/* Of the graph tracer: "[TIME |] CPU) [COMM-TID |] [FLAGS |] REST" */
bool line_read_graph(char *text, struct line *ret);
/* "COMM-TID", with blanks around it. */
bool line_read_task(char *text, char *end, struct line *ret);

/* Whether a file's first bytes are such text. It changes them. */
bool ftrace_is_in(char *head);

static inline char *skip_blanks(const char *text)
{
	return (char *)text + strspn(text, " \t");
}

/* Passes over these words, if they come next. */
static inline bool skip_words(char **at, const char *words)
{
	bool are_next = !strncmp(*at, words, strlen(words));
	*at += are_next ? strlen(words) : 0;
	return are_next;
}

/* The length of the C name at the start. */
size_t name_length(const char *text);
