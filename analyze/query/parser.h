/* Reading the query language. doc/queries.md is its reference. */
#pragma once

#include "analyze/model/counter_reads.h"
#include "analyze/model/survey.h"
#include "analyze/query/condition.h"
#include "analyze/query/formula.h"

#define QUERY_MAX_BYTES 4096
#define QUERY_MAX_NESTING 32
#define QUERY_MAX_MEASURES 256

/* Owns all that is parsed for one command. Starts as { 0 }. */
struct syntax {
	struct arena arena;
	struct names names;
	struct measure_spec *measures[QUERY_MAX_MEASURES];
	size_t measure_count;
	struct kept_regex *regexes;

	/* May be NULL. It is read once where the names of its counters decide what a text means. */
	struct input *input;
	struct survey offered;
};

void syntax_free(struct syntax *syntax);

/* Each borrows text, and fails with -EINVAL and a caret under the mistake. */
int parse_formula(struct syntax *syntax, const char *text, struct formula **ret,
		  struct kerf_err *err);
int parse_gate(struct syntax *syntax, const char *text, struct gate *ret, struct kerf_err *err);
int parse_condition(struct syntax *syntax, const char *text, struct condition **ret,
		    struct kerf_err *err);
int parse_pair(struct syntax *syntax, const char *text, struct pair_spec **ret,
	       struct kerf_err *err);
/* A path that may have *. */
int parse_path(struct syntax *syntax, const char *text, struct path *ret, struct kerf_err *err);

/* Conditions for options. A glob that stands between slashes is a regular expression. */
int condition_compare(struct syntax *syntax, const char *name, enum comparator relation,
		      struct kerf_value constant, struct condition **ret, struct kerf_err *err);
/* Joins other to *into; either may be NULL. */
int condition_join(struct syntax *syntax, struct condition **into, bool either,
		   struct condition *other, struct kerf_err *err);

/* What follows is shared by the parsers' files. */

struct parser {
	struct scan scan;
	struct syntax *syntax;
	unsigned depth;
	struct kerf_err *err;
	bool described; /* err holds a fault that the scan knows only in general */

	/* Within a metric's formula: where the user has named it, and its counters' modifiers. */
	struct place metric_place;
	const char *counter_ending;
};

struct parser parser_start(struct syntax *syntax, const char *text, struct kerf_err *err);
/* The outcome. expected says what else could have come, should text be left over. */
int parser_finish(struct parser *p, const char *expected);
/* Stops the parse with a result whose message is already in err. Gives the result. */
int parser_note(struct parser *p, int result);
struct place parser_place(struct parser *p);
/* False past the limit on nesting; else pair it with p->depth--. */
bool parser_descend(struct parser *p);

#define PARSER_NEW(p, type) ((type *)scan_alloc(&(p)->scan, sizeof(type)))

/* Takes a whole word. */
bool parser_keyword(struct parser *p, const char *word);
/* A number with its unit applied, or absent. *ret_unit is "ns", "bytes" or NULL. */
struct kerf_value parser_quantity(struct parser *p, const char **ret_unit);
/* Compiles len bytes at text; NULL on a fault. */
regex_t *parser_regex(struct parser *p, const char *text, size_t len);
/* The slash that closes the regular expression which opens at text; NULL if there is none. */
const char *regex_end(const char *text);
bool parser_relation(struct parser *p, enum comparator *ret);
struct condition *parser_condition(struct parser *p);
/* A type in quotes, between slashes or with a colon. */
bool parser_type(struct parser *p, struct pattern *ret);
struct pair_spec *parser_pair(struct parser *p);

/* Each of the rest gives NULL after a fault. */
struct formula *parser_measure(struct parser *p, struct place place);
struct formula *parser_sum(struct parser *p);
/* What stands between their parentheses. */
struct formula *parser_counter(struct parser *p);
struct formula *parser_metric(struct parser *p);
/* NULL too, and nothing taken, unless a generic counter or a metric is next that is no variable. */
struct formula *parser_bare_counter(struct parser *p);
struct formula *parser_bound_metric(struct parser *p, struct metric_binding binding,
				    struct place place);
