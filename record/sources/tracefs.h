/* An instance of the kernel's tracer that is ours alone, and reading its events. */
#pragma once

#include <event-parse.h>

#include "format/buffer.h"

struct tracefs;

/* An empty instance on CLOCK_MONOTONIC. Where tracefs is not mounted, nobody sees it be. */
int tracefs_open(struct tracefs **ret, struct kerf_err *err);
/* Removes the instance. NULL is allowed. */
void tracefs_close(struct tracefs *tracefs);

/* Adds text to one of its files. */
int tracefs_write(struct tracefs *tracefs, const char *file, const char *text,
		  struct kerf_err *err);
/* Turns a tracepoint on, and gives its format, which lasts until the close. */
int tracefs_enable(struct tracefs *tracefs, const char *system, const char *name,
		   struct tep_event **ret, struct kerf_err *err);

struct tracefs_reader {
	/* The record is borrowed, and has its ts, cpu, data and size. */
	int (*event)(void *context, struct tep_event *format, struct tep_record *record,
		     struct kerf_err *err);
	/* count is -1 where the kernel does not know it. */
	int (*lost)(void *context, int64_t count, struct kerf_err *err);
	void *context;
};

/* Hands over all that the CPUs' buffers hold, one CPU after the other. */
int tracefs_read(struct tracefs *tracefs, const struct tracefs_reader *reader,
		 struct kerf_err *err);
