/* One pass over one trace, which hands out the rows of one table, or of many. */
#pragma once

#include "analyze/query/query.h"
#include "analyze/tables/schema.h"
#include "format/cleanup.h"

#define MEASURE_ARGUMENTS 2

/* What the passes of one command share. */
struct tables {
	struct schema schema;
	struct input *input; /* can be read again */
	/* Gives each pass its own copy of the command's selection. */
	int (*select)(const void *context, struct selection *ret, struct kerf_err *err);
	const void *context;
	bool has_selected_type;
};

/* One trace has no column file. */
static inline int tables_first_column(const struct tables *tables)
{
	return tables->input->is_folder ? AT_FILE : AT_TIME;
}

struct tuple {
	const struct relation *relation;
	uint64_t number; /* tells it from the others of its table and trace, in any pass */
	int host;
	/* The array is used again, but what a value points to lasts until the next step. */
	const struct kerf_value *values;
};

/* Starts as { 0 }, but for the first block. It does not move once it is open. */
struct tabulator {
	struct tables *tables;
	const struct relation *only; /* NULL for all that are offered, and that wants() takes */
	bool (*wants)(const struct relation *relation);
	const bool *used;	/* of only's columns; NULL for all. The others hold anything. */
	int64_t from_ns, to_ns; /* the rows of only outside [from_ns, to_ns) may be left out */
	const char *arguments[MEASURE_ARGUMENTS];
	int (*put)(void *context, const struct tuple *row);
	void *context;
	struct kerf_err *err;

	struct input input;
	struct query query;
	struct feed *feeds;
	struct kerf_value *values;
	struct buffer text;
	struct arena arena, step_arena;
	bool is_over;
	struct kerf_err flaw; /* why a measure has no answer in this trace of a folder */
};

int tabulator_open(struct tabulator *tabulator, size_t which);
/* Hands out some rows, or none. 0 once there are no more. */
int tabulator_step(struct tabulator *tabulator);
/* Leaves it ready for the next trace. */
void tabulator_close(struct tabulator *tabulator);
/* All of that. */
int tabulator_run(struct tabulator *tabulator, size_t which);

/* What follows is for the kinds of table. */

/* The state of a kind in a pass starts with this, and is 0 beyond it. */
struct feed {
	struct tabulator *t;
	const struct relation *relation; /* NULL for one that feeds all tables of events */
	const struct relation_kind *kind;
	struct consumer consumer;
	uint64_t count;
	struct feed *next;
};

/* A new one is a file and a row in tabulator.c. */
struct relation_kind {
	const char *name, *summary;
	const struct column *columns; /* its own; they end with one that has no name */
	bool has_origin;
	bool is_in_order; /* of time; its rows need nothing later, nor earlier than a checkpoint */
	bool is_complete; /* whatever was lost */
	bool takes_arguments; /* which are its last columns */
	size_t feed_bytes;
	int (*attach)(struct feed *feed);

	/* These may be NULL. */
	bool (*rests_on)(const struct kerf_type *type); /* whose events are about its rows */
	int (*open)(struct feed *feed);			/* opens the selection, in its own way */
	int (*finish)(struct feed *feed);
	void (*free)(struct feed *feed);
};

extern const struct relation_kind event_rows, pair_rows, process_rows, assignment_rows, stack_rows,
	loss_rows, trace_rows, fact_rows, measure_rows;
/* Those that are one table each. Ends with NULL. */
extern const struct relation_kind *const relation_kinds[];

bool pair_rows_describe(struct relation *relation);

static inline struct selection *feed_selection(const struct feed *feed)
{
	return &feed->t->query.selection;
}

static inline struct replay *feed_replay(const struct feed *feed)
{
	return feed_selection(feed)->replay;
}

static inline bool feed_uses(const struct feed *feed, size_t column)
{
	return !feed->t->used || feed->t->used[column];
}

/* Adds its consumer, with itself as the context. */
int feed_consume(struct feed *feed, struct consumer consumer);
/* Fills the first columns, and gives the place of the next. */
struct kerf_value *feed_begin(struct feed *feed, int64_t time_ns, const struct kerf_origin *origin);
/* Has the values from first to before end last through the step. */
int feed_keep(struct feed *feed, struct kerf_value *first, const struct kerf_value *end);
/* The same for the tabulator's text, which it empties. */
int feed_keep_text(struct feed *feed, struct kerf_value *ret);

static inline int feed_put(struct feed *feed, const struct relation *relation, uint64_t number,
			   int host)
{
	struct tabulator *t = feed->t;
	return t->put(t->context, &(struct tuple){ relation, number, host, t->values });
}
