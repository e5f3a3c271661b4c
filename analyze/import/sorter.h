/* Putting any number of records in the order of their times, in bounded memory. */
#pragma once

#include "format/buffer.h"

/* Starts as { 0 }. */
struct sorter {
	struct buffer bytes; /* the caller appends a record here, and then calls sorter_add() */
	size_t whole_bytes;
	struct sorted_place *places;
	size_t count, capacity;
	struct sorted_run *runs; /* those that are in the file */
	size_t run_count, run_capacity;
	int fd;
	int64_t file_bytes;
};

void sorter_free(struct sorter *sorter);
int sorter_add(struct sorter *sorter, int64_t time_ns, struct kerf_err *err);
/* Hands over all records. Those of one time keep their order. */
int sorter_drain(struct sorter *sorter,
		 int (*take)(void *context, int64_t time_ns, const char *record, size_t size),
		 void *context, struct kerf_err *err);
