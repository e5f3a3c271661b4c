/* What a trace offers to ask about: its types, the shapes of its variables, and likely pairs. */
#pragma once

#include "analyze/model/replay.h"

#define SURVEY_MAX_SHAPES 4096
#define SURVEY_MAX_COUNTERS 128
/* It describes the machine, and is shown only to those who name it. */
#define RECORDER_VARIABLE "devtree"

struct offer {
	enum offer_kind {
		OFFER_VARIABLE,
		OFFER_PAIR,
		OFFER_COUNTER,
		OFFER_TYPE,
		OFFER_FIELD
	} kind;
	const char *text;  /* as a query writes it */
	const char *holds; /* a kind of value, constructors, or the names of spans */
	const char *unit;
	uint64_t events;
	bool numeric;
	size_t place; /* in the order of first sight */
};

static inline bool offer_is_recorders(const struct offer *offer)
{
	return !strncmp(offer->text, RECORDER_VARIABLE ".", strlen(RECORDER_VARIABLE "."));
}

/* A built-in one, or one of constructors. Those of two types are only guessed. */
static inline bool offer_is_sure_pair(const struct offer *offer)
{
	return offer->kind == OFFER_PAIR && (!strchr(offer->text, ' ') || !offer->events);
}

/* Starts as { 0 }. Offers with one text are one, over all the traces. */
struct survey {
	struct offer *offers;
	size_t count, capacity, variable_count;
	bool has_spans, has_stacks, is_partial;
	bool wants_counters; /* their names take another column to read */
	const char *counters[SURVEY_MAX_COUNTERS];
	size_t counter_count;
	struct slots by_text;
	struct arena arena;
};

void survey_free(struct survey *survey);
/* Reads every trace. The offers end up sorted by kind, and else in the order of first sight. */
int survey_read(struct survey *survey, struct input *input, struct kerf_err *err);

/* Adds what a replay that has just ended knows of, without reading anything: for suggestions. */
int survey_glance(struct survey *survey, struct replay *replay);

/* Appends "; the nearest are ..." from the offers whose kinds have a bit in kinds. */
void survey_suggest(const struct survey *survey, unsigned kinds, const char *wanted,
		    struct buffer *out);
