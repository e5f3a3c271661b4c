/*
 * Following the variables that a path names, while they and the paths inside it change.
 *
 * Each way in which the path names a variable with a value is a track. A path in brackets has a
 * watch of its own, and the outer tracks that lean on one of its tracks start and end with that
 * track's value. So the cost of a change is that of the tracks which it touches.
 */
#pragma once

#include "analyze/model/subject.h"

#define WATCH_MAX_KEYS 16

struct track {
	struct watch *watch;
	struct variable *variable;
	struct track *next; /* on the same variable */
	void *data;	    /* the handler's: data_bytes, cleared at the start */
	bool assigned; /* the value being told was assigned just now, and is not only newly named */
	uint64_t identity; /* a hash of its keys, which tells it from the watch's others here */

	const struct variables *set;
	uint64_t told_at;
	bool is_lapsed; /* what it leaned on has changed, but may yet name the same variable again
			 */
	bool is_listed;
	struct track *next_lapsed;
	struct held filed;   /* the value that outer tracks lean on */
	struct track *via[]; /* for each step that is a path */
};

/* What one group of a steady batch means to one watch. */
struct lane {
	const struct statement *statement;
	struct track **tracks; /* by series, and NULL for one that the watch does not name */
	uint32_t series_count;
};

struct watch_handler {
	/*
	 * The variable was assigned, or has come to be named. Unless the replay is assigning, the
	 * value is an old one, from a checkpoint or a parent process.
	 */
	int (*value)(void *context, struct track *track);
	int (*ended)(void *context, struct track *track); /* may be NULL */
	void *context;
	size_t data_bytes;

	/*
	 * May be NULL. In place of value() for each assignment of a steady batch, where can_take()
	 * agrees. lanes goes by group, and a lane without tracks is none of the watch's business.
	 */
	bool (*can_take)(void *context, const struct kerf_batch *batch, const struct lane *lanes);
	int (*take)(void *context, const struct kerf_batch *batch, const struct lane *lanes);
};

struct watch {
	const struct path *path;
	struct watch *inner[PATH_MAX_STEPS]; /* for each step that is a path */
	struct watch *outer;		     /* NULL in one that has a handler */
	uint32_t outer_step;
	bool has_inner;
	struct watch_handler handler;
	struct lane *lanes; /* for the current batch; NULL if it has nothing for this watch */
	struct watch *next;
};

/* All the watches of one replay. */
struct watches {
	struct replay *replay;
	struct watch *first, **last;
	struct slots by_value; /* the tracks of inner paths */
	struct track *lapsed;
	uint64_t assignments;
	const struct variable *assigned; /* by the last of them */
	struct arena arena, lanes;
};

/* Makes itself the listener of the replay's variables. Free it before the replay is closed. */
void watches_init(struct watches *watches, struct replay *replay);
void watches_free(struct watches *watches);

/* Borrows the path. */
int watches_add(struct watches *watches, const struct path *path,
		const struct watch_handler *handler);

/* Visits the tracks of the watches whose handler has owner as its context. */
int watches_visit(struct watches *watches, const void *owner,
		  int (*visit)(void *context, struct track *track), void *context);

/* What each * stands for, in order. Gives their count. */
size_t track_keys(const struct track *track, struct kerf_value *keys);

/* As the replay's take_steady(). */
int watches_take_steady(void *watches, const struct kerf_batch *batch);
