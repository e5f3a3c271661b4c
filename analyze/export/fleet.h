/*
 * A folder of tables that many traces are added to: type=TABLE/host=HOST/date=DAY/TRACE.jsonl.zst.
 *
 * Its folder _kerf has a receipt for each trace that is done, and the types that have given tables
 * and columns their names, as traces without events.
 */
#pragma once

#include "analyze/export/export.h"

#define FLEET_BOOKS "_kerf"
#define FLEET_SCHEMA "_schema.json"

/* Starts as { .lock_fd = -1 }. */
struct fleet {
	const char *folder;
	struct tables *tables;
	struct kerf_err *err;
	int lock_fd;
	unsigned type_files;
	struct kerf_writer *new_types;
	char new_path[PATH_MAX];
};

/* What tells a trace from all others, and what must be the same for it to be done. */
struct receipt {
	size_t which;
	char id[17], stamp[64];
};

/* Takes the folder, and teaches the schema the names that it has. */
int fleet_open(struct fleet *fleet);
void fleet_close(struct fleet *fleet);
/* 1 if it is done. options says what is selected of it. */
int fleet_has(struct fleet *fleet, size_t which, const char *options, struct receipt *ret);
/* After the schema has learnt the new traces, and before any is written. */
int fleet_keep_names(struct fleet *fleet);
/* fleet_rows.c. In place of what an earlier state of the trace has left. Processes may do it side
 * by side. */
int fleet_write(const struct fleet *fleet, const struct receipt *receipt);
int fleet_write_schema(const struct fleet *fleet);

/* For fleet_rows.c. A file is written whole, or not at all. */
int fleet_put_file(const struct fleet *fleet, const char *name, struct buffer *text);
/* Removes the files that a receipt lists, and then the receipt. */
int fleet_revoke(const struct fleet *fleet, const struct receipt *receipt);

extern const char *const fleet_columns[];
