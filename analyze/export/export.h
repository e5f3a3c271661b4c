/* Writing what is selected of a trace for other tools. */
#pragma once

#include "analyze/query/lives.h"
#include "analyze/tables/tabulator.h"
#include "format/cleanup.h"

struct export
{
	struct query *query;
	struct input *input; /* can be read again */
	const char *folder;  /* or the file's path, which is empty for a stream, and: */
	int fd;
	const char *const *pairs; /* more than the trace offers */
	size_t pair_count;
	struct kerf_err *err;
	struct tables *tables; /* for an exporter that takes them; it knows all the traces */
	uint64_t count;	       /* of what has been written */
};

/* A new format is a file and a row in commands/export.c. It leaves the selection open. */
struct exporter {
	const char *name;
	bool makes_folder;
	int (*write)(struct export *export);
	bool takes_tables; /* and so any number of traces; it opens no selection */
};

extern const struct exporter ctf_exporter, chrome_exporter, csv_exporter, sqlite_exporter;

static inline struct replay *export_replay(const struct export *e)
{
	return e->query->selection.replay;
}

/* Opens the selection, with the processes. */
int export_open(struct export *export);
/* As a consumer's bind(): all fields of each selected type. An import's bookkeeping takes --type.
 */
bool export_wants(const struct export *export, const struct kerf_type *type, bool *fields);

static inline bool export_keeps(const struct export *e, const struct subject *subject)
{
	return selection_takes(&e->query->selection, subject);
}

/* For a consumer's gap(): gives put() what damage has taken, as a kerf:loss. */
int export_damage(const struct export *export, const struct gap *gap,
		  int (*put)(void *context, const struct run *event), void *context);

/* Empties the buffer. */
int export_write(const struct export *export, int fd, struct buffer *bytes);
