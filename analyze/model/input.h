/* The traces that a command was given: files, standard input, or the files of a folder. */
#pragma once

#include "analyze/import/import.h"
#include "analyze/model/losses.h"
#include "analyze/model/wall.h"
#include "libtrace/kerf-file.h"

/* One trace, and what its first whole reading has shown. */
struct trace {
	const char *path, *name;
	int fd; /* -1 for one that is opened anew each time */
	off_t offset;
	bool is_converted; /* fd is not the file, but what an import has made of it */
	const char *flaw;  /* the first that the import has found in the file, or NULL */

	uint32_t hosts; /* of a merged one, once it has been opened; else 0 */
	bool has_chosen_host;
	int host;

	bool has_told_lacks; /* of the state that it starts with */
	bool surveyed;	     /* damage has been reported, and the rest is set */
	bool is_damaged;
	int64_t end_ns;
	struct losses losses;
	struct wall wall;
};

/* How the layers below the commands get a word to the user. */
struct voice {
	PRINTF(1, 2) void (*note)(const char *format, ...);
	/* A total of 0 ends the display. */
	void (*progress)(const char *name, uint64_t done_bytes, uint64_t total_bytes);
};

struct input {
	struct trace *traces;
	size_t count, capacity;
	bool is_folder, damaged;
	const struct voice *voice;
	bool is_live; /* set before it is opened: a stream is Kerf's own, and is not waited for */
	bool follows; /* the same: a file is read on until its trace ends */
	struct arena names;
};

/* Another tool's trace is imported. input starts as { 0 }, and path is borrowed. Close the input
 * even if this fails. */
int input_open(struct input *input, const char *path, const struct voice *voice,
	       struct kerf_err *err);
/* Writes Kerf's trace of another tool's, through an input that has only its voice set. */
int input_import(struct input *input, const char *path, int output_fd, struct import_report *ret,
		 struct kerf_err *err);
/* Adds a pipe to an input that has its voice set. It takes fd even if it fails, and borrows name.
 */
int input_adopt(struct input *input, int fd, const char *name, struct kerf_err *err);
void input_close(struct input *input);

/* Makes a pipe readable more than once, through a temporary file. Call it before any reading. */
int input_keep(struct input *input, struct kerf_err *err);

/* Keeps only the traces of this host, and of a merged one only that host's events. */
int input_choose_host(struct input *input, const char *word, struct kerf_err *err);

/* Whether it has been opened, and has several hosts of which none is chosen. */
static inline bool trace_mixes_hosts(const struct trace *trace)
{
	return trace->hosts && !trace->has_chosen_host;
}

/* Refuses such a trace. what starts the message, as in "top shows". */
int trace_needs_one_host(const struct trace *trace, const char *what, struct kerf_err *err);

/* A reader at the trace's start. Messages name the trace. */
int trace_open(struct trace *trace, struct kerf_reader **ret, struct kerf_err *err);
/* 0 for a stream. */
uint64_t trace_bytes(const struct trace *trace);

/* Describes how far a time that an option gave lies outside a surveyed trace. Returns -ERANGE. */
int trace_miss(const struct trace *trace, const char *option, int64_t time_ns,
	       struct kerf_err *err);

static inline void reader_closep(struct kerf_reader **reader)
{
	kerf_reader_close(*reader);
}
