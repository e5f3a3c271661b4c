/*
 * The names that conditions and --by use, and their values for a subject.
 *
 * A query collects its names when it is parsed. Each subject is then read into one row of values,
 * with a place for each name, and everything else looks only at that row.
 */
#pragma once

#include "analyze/model/pairs.h"

#define NAMES_MAX 32

enum meaning {
	MEANS_FIELD,
	/* These hide a field of their name, which field.NAME reaches. */
	MEANS_PID,
	MEANS_TID,
	MEANS_CPU,
	MEANS_COMM,
	MEANS_UNDER, /* for --under; it cannot be typed */
	/* A field hides these. */
	MEANS_USER,
	MEANS_UID,
	MEANS_CGROUP,
	MEANS_NAME,
	MEANS_KEY,
	MEANS_ARGS,
	MEANS_FILE,
	MEANS_HOST,
	MEANS_EVENT,
	MEANS_TIME,
	/* These hide a field wherever the subject has them. */
	MEANS_VALUE,
	MEANS_DURATION,
};

struct name {
	const char *word, *field; /* as typed, and without begin., end. or field. */
	struct place place;
	enum meaning meaning;
	enum {
		EITHER_END,
		ONLY_BEGIN,
		ONLY_END
	} end;
	bool may_be_text; /* on the right of a test: it stands for itself where it is no field */
	bool is_number;	  /* a field is read without its labels */
	int derived;	  /* its place among those of built-in pairs, or -1 */
	bool seen;	  /* some type has such a field */
	bool holds_time, meets_time; /* such a field is in ns; a test compares it with a time */
};

/* Starts as { 0 }. */
struct names {
	struct name list[NAMES_MAX];
	unsigned count;
	struct nearest_field *hints; /* for each name: the fields that are most like it */

	struct replay *replay;
	struct consumer consumer;
	int16_t (*fields)[NAMES_MAX]; /* by type id */
	size_t field_capacity;
	struct buffer labels[NAMES_MAX];
	struct kerf_value keys[KERF_MAX_FIELDS + WATCH_MAX_KEYS];
};

struct reading {
	struct kerf_value values[NAMES_MAX]; /* borrowed from the subject, until the next reading */
	uint32_t pending; /* a bit for each that the other end of a pair could still supply */
};

void names_free(struct names *names);

/* The place of a name, or -EINVAL when there are too many. word is borrowed. */
int names_add(struct names *names, const char *word, bool on_right, struct place place,
	      struct kerf_err *err);
int names_add_number(struct names *names, const char *word, struct place place,
		     struct kerf_err *err);
/* Tells that a pair has these derived fields, and gives those of them that are named. */
uint32_t names_meet_derived(struct names *names, uint32_t fields);
/* A bit for each name with this meaning. */
uint32_t names_meaning(const struct names *names, enum meaning meaning);
/* Whether any name has a meaning other than these, given as a bit for each. */
bool names_go_beyond(const struct names *names, unsigned meanings);

bool names_need_processes(const struct names *names);

/* Whether it has one value for all of a steady batch's events of this type and one origin. */
bool names_is_of_origin(const struct names *names, unsigned place, const struct kerf_type *type);
void names_attach(struct names *names, struct replay *replay);
/* After every trace: -EINVAL for a name that meant nothing in any. */
int names_check(const struct names *names, struct kerf_err *err);

/* For an event, a value, or the one end of a pair that there is so far. */
void names_read(struct names *names, const struct subject *subject, enum pair_side side,
		struct reading *ret);
/* Completes a begin's reading. With renew, the process is described as it is now. */
void names_read_end(struct names *names, const struct subject *end, bool renew,
		    struct reading *reading);
void names_set(const struct names *names, enum meaning meaning, struct kerf_value value,
	       struct reading *reading);
