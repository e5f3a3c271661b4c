/* What Kerf's own programs can ask of a reader, beyond kerf-file.h. */
#pragma once

#include "format/arena.h"
#include "libtrace/kerf-file.h"

/*
 * wait() is called before each read, and returns once fd has bytes or has ended. On a pipe, every
 * whole block that has come has been handed over by then. A negative errno ends the reading with
 * it, and 1 ends the input here.
 */
void reader_set_wait(struct kerf_reader *reader, int (*wait)(void *context, int fd), void *context);

/* A fact whose name starts with this short prefix also stands without it, from now on. */
int reader_adopt_facts(struct kerf_reader *reader, const char *prefix, struct kerf_err *err);

/* Before the first read. digest() gets each batch on the thread that has decoded it, with its
 * arena. */
void reader_set_digest(struct kerf_reader *reader,
		       void (*digest)(void *context, struct kerf_batch *batch, struct arena *arena),
		       void *context);
