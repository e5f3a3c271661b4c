/* A trace that is being made of others. */
#pragma once

#include "format/slots.h"
#include "libtrace/writer.h"

/* Starts as { 0 }. Its failures are described in err, with its name. */
struct edition {
	struct kerf_writer *writer;
	const char *name;
	struct slots types; /* by their descriptions */
	uint64_t events;
	struct kerf_err *err;
};

/* Borrows fd. level is zstd's, or 0 for the usual. */
int edition_open(struct edition *edition, int fd, const char *name, int level,
		 struct kerf_err *err);
/* One that is not finished stays so. */
void edition_close(struct edition *edition);
int edition_finish(struct edition *edition, int64_t end_ns);

/* Takes the result of a call on its writer, with err as that call's. */
int edition_check(const struct edition *edition, int result);
/* Equal descriptions give one type. */
int edition_type(struct edition *edition, const struct kerf_type *description,
		 const struct kerf_type **ret);
int edition_fact(struct edition *edition, const char *name, struct kerf_value value);
