/*
 * Where an importer puts its events. The sink orders them, gives them their processes, adds the
 * events of Kerf's own that give them meaning, and writes. Times are on the source's clock.
 */
#pragma once

#include "analyze/import/import.h"
#include "analyze/import/sorter.h"
#include "format/catalog.h"
#include "format/cleanup.h"
#include "libtrace/kerf-file.h"

/* As a time: the trace's start, whenever that is. */
#define AT_START INT64_MIN

/* What the sink makes of a type's events. */
enum {
	HAS_THREADS = 1, /* their tids are the kernel's */
	RUNS_ON_CPU = 2, /* without a tid, they are of the thread that has their CPU */
	OPENS_SPAN = 4,	 /* their fields start with a name, and a spans_key() or a span's number */
	CLOSES_SPAN = 8,
	IS_BOOKKEEPING = 16,
};

#define MEANING_FIELDS 4

struct imported_type {
	const struct kerf_type *type;
	unsigned flags;
	const struct thread_meaning *meaning; /* may be NULL */
	int fields[MEANING_FIELDS];	      /* the meaning's */
	int procname, message;		      /* -1 for none */
};

/* An event on its way. */
struct arrival {
	const struct imported_type *type;
	int64_t time_ns;
	struct kerf_origin origin;
	struct kerf_value *values;
};

/* The fields of an event whose type is made as it is needed. Starts as { 0 }. */
struct shape {
	uint32_t count;
	struct kerf_field fields[KERF_MAX_FIELDS];
	struct kerf_value values[KERF_MAX_FIELDS];
};

struct sink {
	struct kerf_writer *writer;
	struct import_report *report;
	struct kerf_err *err;
	struct arena arena, scratch;  /* the second lasts for an event */
	struct imported_type **types; /* by id */
	size_t type_capacity;
	struct slots shapes;
	const struct imported_type *loss;

	bool is_sorted, is_holding;
	struct sorter held;
	int64_t start_ns, end_ns; /* of the events that have been held */
	bool is_wall_time;	  /* the importer's to set, before the first event */
	uint64_t cut_events;	  /* which were too large */
	struct kerf_value values[KERF_MAX_FIELDS];

	struct threads *threads;
	struct slots open_spans;
	uint64_t span_count, open_count;
};

/* Close it even if this fails. Without sink_finish(), that leaves the trace unfinished. */
int sink_open(struct sink *sink, const struct importer *importer, int fd,
	      struct import_report *report, struct kerf_err *err);
int sink_finish(struct sink *sink);
void sink_close(struct sink *sink);

int sink_declare(struct sink *sink, const struct kerf_type *description, unsigned flags,
		 const struct imported_type **ret);
/* It may change the values. */
int sink_add(struct sink *sink, const struct arrival *event);
/* count and cpu may be KERF_UNKNOWN, and until_ns INT64_MAX for the end. */
int sink_lose(struct sink *sink, int64_t count, int64_t from_ns, int64_t until_ns, int32_t cpu);

/* The source ends too soon, for this reason. */
int sink_cut_short(struct sink *sink, const char *why);

/* An absent value is passed over. */
int sink_set_fact(struct sink *sink, const char *name, struct kerf_value value);
/* For the user and the trace, once for each topic. Damage also makes the status 3. */
PRINTF(4, 5)
int sink_tell(struct sink *sink, bool is_damage, const char *topic, const char *format, ...);
#define sink_note(sink, ...) sink_tell(sink, false, __VA_ARGS__)
#define sink_damage(sink, ...) sink_tell(sink, true, __VA_ARGS__)

/* For the stages: writes an event whose turn it is. */
int sink_write(struct sink *sink, const struct arrival *event);

/* shapes.c */

/* Borrows both, and passes an absent value over. A name that is taken gets a number. */
void shape_add(struct sink *sink, struct shape *shape, const char *name, struct kerf_value value);
/* The type of this name with these fields. */
int shape_type(struct sink *sink, const char *name, unsigned flags, struct shape *shape,
	       const struct imported_type **ret);
/* Sets the type of an event of our own. names has a word for each value; * marks a key. */
int shape_keep_books(struct sink *sink, const char *name, unsigned flags, const char *names,
		     struct arrival *event);

/* threads.c: who an event is of, and the processes. */

int threads_new(struct sink *sink);
void threads_free(struct sink *sink);
void threads_bind(struct imported_type *type);
/* From an event that is held: what was so from the start. */
int threads_learn(struct sink *sink, const struct arrival *event);
/* A name for a thread that gets no better one. */
int threads_suggest(struct sink *sink, int32_t tid, struct kerf_value comm);
/* Completes its origin, and writes it. */
int threads_write(struct sink *sink, struct arrival *event);
void threads_lose(struct sink *sink, int32_t cpu);
int threads_finish(struct sink *sink);

/* spans.c */

static inline struct kerf_value spans_key(uint64_t hash)
{
	return value_unsigned(hash | UINT64_C(1) << 63);
}

void spans_free(struct sink *sink);
/* Turns its key into the number of its span; an end that has none gets 0. */
int spans_number(struct sink *sink, struct arrival *event);

/* messages.c: assignments, and atrace's spans and counters. */

int messages_field(const struct kerf_type *type);
int messages_take(struct sink *sink, const struct arrival *event);
/* A counter's assignment, as an event for sink_add() or sink_write(). series may be absent. */
int messages_count(struct sink *sink, struct kerf_value values[3], struct arrival *event);
