/* What Kerf's own programs need of a writer beyond kerf-file.h. */
#pragma once

#include "libtrace/block_sink.h"
#include "libtrace/kerf-file.h"
#include "libtrace/state/checkpoint.h"

struct writer_totals {
	uint64_t events, bytes;
	uint64_t lost;	/* by writer_add_loss(), and for want of room */
	bool lost_more; /* a loss had no count */
};

extern const struct kerf_type writer_loss_type;

/* Borrows the sink. */
int writer_open_sink(struct block_sink *sink, unsigned flags, struct kerf_writer **ret,
		     struct kerf_err *err);
/* zstd's, before the first event. */
void writer_set_level(struct kerf_writer *writer, int level);

/* Whether events are piling up, for a slow output or for want of kerf_writer_advance(). */
bool writer_is_behind(const struct kerf_writer *writer);
bool writer_is_empty(const struct kerf_writer *writer);
bool writer_output_is_full(struct kerf_writer *writer);

bool writer_has_fact(const struct kerf_writer *writer, const char *name);

/* Whether this is the kerf:loss that a writer declares itself; if so, *ret is that. */
bool writer_owns_type(const struct kerf_writer *writer, const struct kerf_type *description,
		      const struct kerf_type **ret);

/* Adds a kerf:loss. count may be KERF_UNKNOWN. */
int writer_add_loss(struct kerf_writer *writer, const char *source, int64_t count, int64_t from_ns,
		    int64_t until_ns, const struct kerf_origin *origin, struct kerf_err *err);

/* Adds a row to the state of writer_resume(), which must follow: as checkpoint_add_row(). */
int writer_add_state(struct kerf_writer *writer, const struct kerf_type *type, int64_t time_ns,
		     const struct kerf_origin *origin, const struct kerf_value *values,
		     struct kerf_err *err);
/* Writes what is held, and then that state, which holds whatever came before. */
int writer_resume(struct kerf_writer *writer, int64_t time_ns, struct kerf_err *err);

/* From now on, waits for the output rather than lose an event. */
void writer_start_waiting(struct kerf_writer *writer);

/* Waits until all that was sent to the output has been written, or has failed. */
int writer_await_output(struct kerf_writer *writer, struct kerf_err *err);

/* kerf_writer_close() for a trace that lasts until end_ns at least. It tells what was written. */
int writer_close(struct kerf_writer *writer, int64_t end_ns, struct writer_totals *ret,
		 struct kerf_err *err);
/* The same, but it leaves the trace unfinished. */
int writer_abandon(struct kerf_writer *writer, struct writer_totals *ret, struct kerf_err *err);
