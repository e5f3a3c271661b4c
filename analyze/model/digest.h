/* What the processes did in some samples of a history: a row for each, or for each group. */
#pragma once

#include "analyze/model/history.h"
#include "format/slots.h"

/* A row has a process's figures, with times as percentages of one CPU, and these. */
enum {
	ROW_MIN = FIGURES,
	ROW_MAX,
	ROW_SAMPLES,
	ROW_PID,
	ROW_FIGURES,
	ROW_NAME = ROW_FIGURES, /* only to sort by */
};

enum row_kind {
	ROW_PROCESS,
	ROW_BRIEF,
	ROW_GROUP,
	ROW_OTHERS,
	ROW_UNEXPLAINED
};

struct digest_row {
	enum row_kind kind;
	uint64_t key;			  /* the same in every digest of one grouping */
	const struct time_series *series; /* one of its members; NULL for the last two kinds */
	size_t members; /* the first, as a place in the history's series, from 1 */
	double figures[ROW_FIGURES];
};

/* Starts as { 0 }, and can be made again and again. It is valid until the history changes. */
struct digest {
	unsigned by;	    /* a bit for each label to add processes up by */
	const char *filter; /* what a label or the pid must contain; may be NULL */
	int order;	    /* a figure or ROW_NAME */
	bool is_reversed;

	const struct history *history;
	int64_t first, end;
	struct sample whole; /* the samples as one */
	struct digest_row *rows, unexplained;
	size_t count;

	size_t capacity, *next_member, member_capacity, moment_capacity;
	struct digest_moment *moments;
	struct slots by_key;
};

void digest_free(struct digest *digest);

/* Sums up the samples from first to before end, of which there is at least one. */
int digest_make(struct digest *digest, const struct history *history, int64_t first, int64_t end,
		struct kerf_err *err);
/* Makes one last row of all but the first so many. */
void digest_fold(struct digest *digest, size_t count);
/* A row's CPU use in one of the samples. Each call of the first serves the second, for that row. */
void digest_follow(struct digest *digest, const struct digest_row *row);
double digest_percent(const struct digest *digest, int64_t number);
