/* kerf-record's command line. */
#pragma once

#include <stdbool.h>

#include "format/error.h"

enum sample_part {
	SAMPLE_CPU = 1,
	SAMPLE_MEM = 2,
	SAMPLE_DISK = 4,
	SAMPLE_NET = 8,
	SAMPLE_PROC = 16,
};

/* Strings are borrowed from argv. */
struct options {
	const char *output;
	char **command; /* NULL where --help or --version was all that was asked */
	char **given;	/* the options as they were typed */
	int given_count;

	const char *engine; /* NULL for auto */
	int64_t interval_ns;
	unsigned sample; /* sample_part bits */
	bool sample_named;
	const char *counters; /* NULL for the default */
	int64_t ring_bytes;
	bool wait_when_full;
	bool quiet;
};

int options_parse(int argc, char **argv, struct options *ret, struct kerf_err *err);

/* Reads a list such as "cpu,mem" as a bit for each name's place. names ends with NULL. */
int options_parse_names(const char *list, const char *const *names, const char *what, unsigned *ret,
			struct kerf_err *err);
