/* The largest values of each measure, with where to look for them. */
#pragma once

#include "analyze/query/query.h"

#define SLOWEST_MAX 100000

enum {
	SLOWEST_COMM,
	SLOWEST_NAME,
	SLOWEST_KEY,
	SLOWEST_ARGS,
	SLOWEST_DETAILS
};

extern const char *const slowest_detail_names[SLOWEST_DETAILS];

struct extreme {
	const struct trace *trace;
	struct kerf_value value;
	int64_t time_ns;
	struct kerf_origin origin;
	struct held details[SLOWEST_DETAILS];
};

/* Each tally keeps its own largest. */
struct slowest {
	size_t wanted;
	struct query *query;
	int names[SLOWEST_DETAILS];
	struct extremes *heaps;
	size_t total;
};

/* Makes itself the query's observer, before that runs. */
int slowest_attach(struct slowest *slowest, struct query *query, size_t wanted,
		   struct kerf_err *err);
void slowest_free(struct slowest *slowest);

/* A tally's, the largest first and of equal ones the earliest. Gives their count. */
size_t slowest_of(const struct tally *tally, const struct extreme **ret);
