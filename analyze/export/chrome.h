/* The export for Perfetto and speedscope: what its files share. */
#pragma once

#include "analyze/export/export.h"
#include "analyze/import/chrome/chrome.h"
#include "analyze/model/survey.h"
#include "analyze/view/render.h"

struct chrome_export {
	struct export *export;
	struct survey survey;
	struct buffer out, text;
	struct slots tracks; /* the processes and threads that have events, or names */
	struct slots levels; /* of the counters */
	struct shown_pair *pairs;
	size_t pair_count;
	uint64_t async_count;
	struct arena arena;
};

/* Writes an event up to its arguments, with their brace. duration_ns is -1 and id 0 for none. */
void chrome_begin(struct chrome_export *c, char phase, struct kerf_value name, const char *category,
		  struct kerf_origin origin, int64_t time_ns, int64_t duration_ns, uint64_t id);
/* Passes an absent value over. */
void chrome_argument(struct buffer *out, const char *name, struct kerf_value value);
void chrome_arguments(struct buffer *out, const struct run *event);
int chrome_end(struct chrome_export *c);

/* chrome_pairs.c. The first comes before the selection is opened, and the last after the replay. */
int chrome_pairs_prepare(struct chrome_export *c);
int chrome_pairs_attach(struct chrome_export *c);
/* Whether a type's events are shown as parts of pairs. */
bool chrome_pairs_cover(const struct kerf_type *type);
int chrome_pairs_finish(struct chrome_export *c);
void chrome_pairs_free(struct chrome_export *c);

/* chrome_counters.c */
int chrome_counters_watch(struct chrome_export *c);
/* Whether a type has levels or running totals, which chrome_counters_take() then shows. */
bool chrome_counters_cover(const struct kerf_type *type);
int chrome_counters_take(struct chrome_export *c, const struct run *event);
