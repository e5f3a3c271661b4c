/* What compare and bench are asked for: their options, measures and gates. */
#pragma once

#include "analyze/commands/code_notes.h"
#include "analyze/compare/comparison.h"

/* Above the recorder's, which bench takes too. */
enum {
	OPT_FAIL_ON = OWN_OPTION + 128,
	OPT_HIGHER_IS_BETTER,
	OPT_MARGIN,
	OPT_TREE,
	OPT_NO_FOLD,
	OPT_MARKDOWN,
	OPT_AFTER_REQUEST
};

/* clang-format off */
#define REQUEST_OPTIONS                                                        \
	{ "measure", required_argument, NULL, 'm' },                           \
	{ "fail-on", required_argument, NULL, OPT_FAIL_ON },                   \
	{ "higher-is-better", required_argument, NULL, OPT_HIGHER_IS_BETTER }, \
	{ "margin", required_argument, NULL, OPT_MARGIN },                     \
	{ "tree", no_argument, NULL, OPT_TREE },                               \
	{ "no-fold", no_argument, NULL, OPT_NO_FOLD },                         \
	{ "markdown", no_argument, NULL, OPT_MARKDOWN },                       \
	CODE_OPTIONS
/* clang-format on */

#define REQUEST_HELP                                                                                    \
	"  -m MEASURE          compare this too, by its mean for a run unless it names a figure\n"      \
	"  --fail-on GATE      'cpu>5%', 'wall>200ms': exit with 1 if it is significantly worse, and\n" \
	"                      by more than that; with 4 if too few runs or a loss leave that open\n"   \
	"  --higher-is-better MEASURE\n"                                                                \
	"  --margin PERCENT    what is known to be within this is the same (5%)\n"                      \
	"  --tree              the two process trees as one: their cpu, or as in -m wall\n"             \
	"  --no-fold           every row, changed or not\n"                                             \
	"  --markdown          for a pull request\n" CODE_HELP

/* The figures that every run with processes has. Counters follow them. */
enum metric {
	METRIC_WALL,
	METRIC_CPU,
	METRIC_MAX_RSS,
	METRIC_READ,
	METRIC_WRITE,
	METRIC_PROCESSES,
	METRIC_RUNQ,
	METRICS
};

extern const struct metric_name {
	const char *name, *unit;
} metrics[METRICS];

/* METRICS for another name. */
enum metric metric_named(const char *name);

/* Fails where its measure is worse by more than the limit. */
struct change_gate {
	const char *text;
	size_t asked; /* its measure's place */
	struct tolerance tolerance;
	const char *unit; /* of its limit; may be NULL */
};

/* Its texts live in the call. */
struct request {
	struct asked {
		const char *text; /* as typed */
		const char *name; /* the same for all spellings */
		bool higher_is_better;
	} asked[MAX_GIVEN_OPTIONS];
	size_t asked_count;
	struct change_gate gates[MAX_GIVEN_OPTIONS];
	size_t gate_count;
	double margin;
	struct search_paths paths;
	enum metric tree_metric; /* METRICS unless -m names one */
	bool shows_tree, folds, is_markdown, makes_page;
};

/* Finds every mistake that can be found without a trace. */
int request_read(struct call *call, struct request *ret);
/* Appends a measure's name: its text without spaces, and without a mean() around it. */
void request_name(struct buffer *out, const char *text);
