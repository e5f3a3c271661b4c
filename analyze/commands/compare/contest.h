/* One comparison of two sides, from their traces to its exit status. The files here share it. */
#pragma once

#include "analyze/commands/compare/request.h"
#include "analyze/compare/comparison.h"
#include "analyze/compare/matching.h"

/* Of a process: the part of its life in which it had no child. */
#define OWN_WALL "own_wall"
#define WHOLE_RUN "run"

extern const char *const side_names[2];

struct contest {
	struct call *call;
	const struct request *request;
	const char *paths[2]; /* the second is NULL for a baseline alone */
	const char *title;    /* may be NULL; safe for a terminal */
	size_t command;	      /* the new side's number under bench; else 0 */
	size_t rounds;	      /* how many contests there are */

	struct input inputs[2];
	struct comparison comparison;
	struct entry { /* for each run */
		struct trace *trace;
		bool is_damaged, has_processes;
		struct lost lost; /* of any source */
	} * entries;
	struct conditions *conditions;
	struct population *population;
	struct functions *functions;	    /* NULL unless a run has stacks */
	struct buffer warnings, gate_lines; /* a line each, which is Markdown too */

	/* Why there may be no rows. */
	bool names_are_known;
	struct kerf_err why_no_process, why_no_names, *why_not_asked;
};

/* Starts with its first six fields set. Gives an exit status, or a negative errno. */
int contest_run(struct contest *contest);

/* A call for one run, as call_open_part() makes it. The second passes on its failure, or result. */
int contest_open_part(struct contest *contest, size_t run, const char *first_key, bool is_grouped,
		      struct call *ret);
int contest_close_part(struct contest *contest, size_t run, struct call *part, int result);
/* A run has what the row like this is about; value may be NAN. */
int contest_put(struct contest *contest, const struct row *like, size_t run, double value,
		struct row **ret);
/* The row for an option's measure, and that of the whole run. NULL if there is none. */
struct row *contest_asked(const struct contest *contest, const struct asked *asked);
struct row *contest_whole(const struct contest *contest, const char *metric);
/* "comm=make key=3" from the keys of --by in a part's group, and a copy of them. 0 if all are
 * unknown. */
int contest_name_group(struct contest *contest, const struct call *part, uint32_t group,
		       struct buffer *scope, struct kerf_value **ret_keys);

/* measures.c: spans, variables, and what the options name. */
int measures_read(struct contest *contest, size_t run);

/* functions.c: the first is for a run with stacks, and the second makes the rows. */
int functions_read(struct contest *contest, size_t run);
int functions_finish(struct contest *contest);
void functions_free(struct functions *functions);

/* conditions.c: what the runs were made under, and the warnings that follow from it. */
struct tree;
int conditions_read(struct contest *contest, size_t run);
void conditions_take_tree(struct contest *contest, size_t run, const struct tree *tree);
/* Why one side is not of the whole work, as the end of a sentence; or NULL. */
const char *conditions_flaw(const struct contest *contest);
void conditions_warn(struct contest *contest);
void conditions_free(struct conditions *conditions);

/* verdicts.c: the gates. The first refuses those that cannot be, and the second gives the status.
 */
int verdicts_check(struct contest *contest);
int verdicts_judge(struct contest *contest);

/* lead.c: the first lines, each with a line break. */
int lead_write(const struct contest *contest, struct buffer *out);

/* sheet.c: all that is printed. */
int sheet_print(struct contest *contest);

/* paper.c: the page that -o names, in place of that. */
int paper_write(struct contest *contest);

/* align.c */
int align_run(struct call *call, const struct request *request, const char *picture);
