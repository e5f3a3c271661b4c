/* The gaps in a trace: events that were lost while recording, or to damage since. */
#pragma once

#include "format/value.h"

#define SOURCE_NAME_BYTES 24

struct gap {
	int64_t from_ns, until_ns;
	int64_t count; /* or KERF_UNKNOWN */
	int32_t pid, tid;
	char source[SOURCE_NAME_BYTES]; /* empty where events of any source may be missing */
	bool is_damage;			/* else it is a kerf:loss */
};

/* For a user; NULL where it may be any. */
static inline const char *gap_source(const struct gap *gap)
{
	return gap->is_damage ? "damage" : *gap->source ? gap->source : NULL;
}

/* The sources that a measure's events come from. Starts as { 0 }. */
struct sources {
	char names[4][SOURCE_NAME_BYTES];
	unsigned count;
	bool all;
};

void sources_add(struct sources *sources, const struct kerf_type *type);
void sources_join(struct sources *sources, const struct sources *others);
bool sources_name(const struct sources *sources, const char *name);
bool sources_touched(const struct sources *sources, const struct gap *gap);

/* Starts as { 0 }. Past a bound, neighbouring gaps are joined into wider ones. */
struct losses {
	struct gap *gaps;
	size_t count, capacity;
};

void losses_free(struct losses *losses);
int losses_add(struct losses *losses, const struct gap *gap, struct kerf_err *err);

struct lost {
	uint64_t count;
	bool more; /* and an unknown number */
};

static inline bool lost_any(struct lost lost)
{
	return lost.count || lost.more;
}

static inline void lost_add(struct lost *sum, const struct gap *gap)
{
	sum->more |= gap->count < 0 || __builtin_add_overflow(sum->count, gap->count, &sum->count);
}

static inline void lost_join(struct lost *sum, struct lost more)
{
	sum->more |= __builtin_add_overflow(sum->count, more.count, &sum->count) || more.more;
}

/* Adds what may be missing from [from_ns, to_ns). sources may be NULL, and pid unknown, for any. */
void losses_sum(const struct losses *losses, const struct sources *sources, int32_t pid,
		int64_t from_ns, int64_t to_ns, struct lost *sum);
/* The same for the gaps that were over before a time. */
void losses_sum_before(const struct losses *losses, const struct sources *sources, int32_t pid,
		       int64_t time_ns, struct lost *sum);
