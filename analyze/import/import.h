/* Other tools' traces: telling their format, and making Kerf's of them. */
#pragma once

#include "format/error.h"

#include <stdbool.h>

struct sink;

/* A file that can be read from any place, or a folder. */
struct foreign {
	const char *path, *name; /* the second is for messages */
	int fd;
};

/* A new format is a file and a row of detect.c. */
struct importer {
	const char *name;
	bool is_sorted; /* or nearly: the writer's window does the rest */
	/* NULL where Kerf is built without the packages. Its messages lack the file's name. */
	int (*read)(const struct foreign *source, struct sink *sink, struct kerf_err *err);
	const char *packages;
};

extern const struct importer ctf_importer, tracedat_importer, ftrace_importer, chrome_importer;

/* *ret is NULL for Kerf's own format, or none at all. -ENOTSUP for one that is only recognized. */
int import_detect(const struct foreign *source, const struct importer **ret, struct kerf_err *err);

#define NOTE_BYTES 600

struct import_report {
	uint64_t events;       /* of the source */
	char flaw[NOTE_BYTES]; /* the first note that tells of damage; empty for none */
	char notes[4096];      /* a line each, without the file's name */
};

/* Writes a whole trace. *ret starts as { 0 }. */
int import_convert(const struct importer *importer, const struct foreign *source, int output_fd,
		   struct import_report *ret, struct kerf_err *err);
/* The same from a process of its own: the libraries crash on some damaged files. */
int import_run(const struct importer *importer, const struct foreign *source, int output_fd,
	       struct import_report *ret, struct kerf_err *err);

/* A file without a name, under $TMPDIR or /tmp. */
int import_scratch_file(struct kerf_err *err);
