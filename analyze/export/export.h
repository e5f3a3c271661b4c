/* Writing what is selected of a trace for other tools. */
#pragma once

#include "analyze/query/query.h"
#include "format/cleanup.h"

struct export
{
	struct query *query;
	struct input *input; /* of one trace, which can be read again */
	const char *folder;  /* or: */
	int fd;
	const char *const *pairs; /* more than the trace offers */
	size_t pair_count;
	struct kerf_err *err;
	uint64_t count; /* of what has been written */
};

/* A new format is a file and a row in commands/export.c. It leaves the selection open. */
struct exporter {
	const char *name;
	bool makes_folder;
	int (*write)(struct export *export);
};

extern const struct exporter ctf_exporter, chrome_exporter, csv_exporter;

static inline struct replay *export_replay(const struct export *e)
{
	return e->query->selection.replay;
}

/* Opens the selection, with the processes. */
int export_open(struct export *export);
/* As a consumer's bind(): all fields of each selected type. An import's bookkeeping takes --type.
 */
bool export_wants(const struct export *export, const struct kerf_type *type, bool *fields);
bool export_keeps(const struct export *export, const struct subject *subject);
/* Empties the buffer. */
int export_write(const struct export *export, int fd, struct buffer *bytes);

/* Each selected process, at its end or the trace's. */
struct lives {
	struct export *export;
	/* exit is NULL where that was not seen. */
	int (*take)(void *context, const struct process *process, int64_t end_ns,
		    const struct run *exit);
	void *context;
	struct consumer consumer;
};

void lives_attach(struct lives *lives);
/* Absent where there is no exit, or no such field. */
struct kerf_value lives_exit_field(const struct run *exit, const char *name);
