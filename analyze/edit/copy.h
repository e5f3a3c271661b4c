/* The way of one trace's types, facts and events into an edition, through steps that change them.
 */
#pragma once

#include "analyze/edit/edition.h"
#include "analyze/model/losses.h"

struct copy;

/* A description that may be changed. It has room for any number of fields and attributes. */
struct draft {
	struct kerf_type type;
	struct kerf_field fields[KERF_MAX_FIELDS];
	struct kerf_attribute attributes[KERF_MAX_ATTRIBUTES + 1];
};

/* Adds it, replaces it, or with a value of NULL removes it. value is borrowed. */
void draft_set_attribute(struct draft *draft, const char *name, const char *value);

/* An event, or a row of a checkpoint. */
struct copied_row {
	const struct run *event;      /* NULL for a row of a checkpoint */
	const struct kerf_type *type; /* as all steps have left it */
	struct kerf_origin origin;
	struct kerf_value *values;
};

/*
 * All but fact() may be NULL. What a step makes must last until its next call, and a failure is
 * described in the edition's err.
 */
struct copy_step {
	/* Before all else. */
	int (*start)(void *context, struct copy *copy);
	/* Once for each type but those of checkpoints. */
	int (*type)(void *context, struct draft *draft);
	/* Makes a row fit what it has made of the type. */
	int (*row)(void *context, struct copied_row *row);
	/* 0 leaves the fact out. */
	int (*fact)(void *context, const char **name, struct kerf_value *value);
	void *context;
	struct copy_step *next;
};

/* Starts with its first group set, and the rest zero. */
struct copy {
	struct edition *edition;
	const struct kerf_reader *reader;
	struct copy_step *steps;
	int64_t shift_ns; /* is added to every time */
	bool is_moved;	  /* the facts that say when it starts are not copied */

	const struct kerf_type **types; /* by the source's ids */
	size_t type_capacity;
	uint32_t fact_count;
	struct kerf_value values[KERF_MAX_FIELDS];
};

int copy_start(struct copy *copy);
void copy_free(struct copy *copy);

int copy_type(struct copy *copy, const struct kerf_type *type);
/* The event has all its fields. New facts, and its type, go before it. */
int copy_event(struct copy *copy, const struct run *event);
/* For writer_resume(), and as checkpoint_add_row(). */
int copy_state_row(struct copy *copy, const struct kerf_type *type, int64_t time_ns,
		   const struct kerf_origin *origin, struct kerf_value *values);
/* Events of any source are missing between two of the source's times. count may be unknown. */
int copy_gap(struct copy *copy, int64_t count, int64_t from_ns, int64_t until_ns);
/* A fact that the source lacks goes through the steps after one, or with NULL through all. */
int copy_fact(struct copy *copy, const struct copy_step *after, const char *name,
	      struct kerf_value value);
/* After the source's last event. */
int copy_finish(struct copy *copy, bool is_damaged);
