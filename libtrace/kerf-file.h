/*
 * Reading and writing Kerf traces. Build with: pkg-config --cflags --libs kerf-file
 *
 * A function that can fail returns a negative errno and describes the failure in err, which may
 * be NULL. Use a handle from one thread at a time. Times are in ns from the trace's start.
 */
#ifndef KERF_FILE_H
#define KERF_FILE_H

#include <stdbool.h>

#include "kerf-types.h"

#ifdef __cplusplus
extern "C" {
#endif

/* Writing */

struct kerf_writer;

enum {
	/* Compress and write on a thread of the writer's own. */
	KERF_WRITE_THREAD = 1,
	/* The same, and never wait for it: past 64 MiB of backlog, events become a kerf:loss. */
	KERF_WRITE_NO_WAIT = 3,
};

/* Creates or empties a file, with mode 0600 if it is new. */
int kerf_writer_open(const char *path, unsigned flags, struct kerf_writer **ret,
		     struct kerf_err *err);
/* The same on a descriptor, which stays the caller's. It need not be seekable. */
int kerf_writer_open_fd(int fd, unsigned flags, struct kerf_writer **ret, struct kerf_err *err);

/* Writes what is held and the index. Frees the writer, also on failure. NULL is allowed. */
int kerf_writer_close(struct kerf_writer *writer, struct kerf_err *err);

/*
 * Copies a description. *ret is valid until the writer is closed.
 *
 * Here and for a fact, -EINVAL and -E2BIG refuse that one alone.
 */
int kerf_writer_add_type(struct kerf_writer *writer, const struct kerf_type *description,
			 const struct kerf_type **ret, struct kerf_err *err);

/* Stores something that is true of the whole recording, in place of any fact of that name. */
int kerf_writer_set_fact(struct kerf_writer *writer, const char *name,
			 const struct kerf_value *value, struct kerf_err *err);

/*
 * Copies an event, with a value for each field of its type. origin may be NULL for unknown.
 *
 * Events may come in any order: the writer holds some 250,000 and sorts them. One that is older
 * than what has been written keeps its time and is marked as late.
 *
 * -EINVAL, -ERANGE and -E2BIG refuse this event alone. Any other failure is final.
 */
int kerf_writer_add(struct kerf_writer *writer, const struct kerf_type *type, int64_t time_ns,
		    const struct kerf_origin *origin, const struct kerf_value *values,
		    struct kerf_err *err);

/* Says that no event before time_ns is expected, so that full blocks can be written. */
int kerf_writer_advance(struct kerf_writer *writer, int64_t time_ns, struct kerf_err *err);

/*
 * Writes the events up to time_ns, or with INT64_MAX all, even if they fill no block. A writer with
 * a thread only hands them to that. With KERF_WRITE_NO_WAIT, they stay held while it is behind.
 */
int kerf_writer_flush(struct kerf_writer *writer, int64_t time_ns, struct kerf_err *err);

/* Puts a checkpoint after the next events to be written. The writer also adds its own. */
void kerf_writer_checkpoint(struct kerf_writer *writer);

/* Reading */

struct kerf_reader;
struct kerf_batch;

/*
 * Opens a trace and reads its first facts. Fails with -ENODATA for an empty file, -EILSEQ for one
 * that is no trace, and -ENOTSUP for one that needs a newer Kerf. Messages leave out the path.
 */
int kerf_reader_open(const char *path, struct kerf_reader **ret, struct kerf_err *err);
/* The same from a descriptor's position. It stays the caller's, and may be a pipe. */
int kerf_reader_open_fd(int fd, struct kerf_reader **ret, struct kerf_err *err);
void kerf_reader_close(struct kerf_reader *reader);

/*
 * Chooses what to decode; the default is everything. Call it before the first read.
 *
 * wants() is called from the reading thread, once for each type before any of its events: first
 * with a field of -1 for the type itself, and if that is wanted, for each field. A block with no
 * wanted type is checked and counted, but not expanded.
 */
void kerf_reader_select(struct kerf_reader *reader,
			bool (*wants)(void *context, const struct kerf_type *type, int field),
			void *context);

/*
 * Passes over blocks that lie wholly outside these times. Of the later ones in a file, only the
 * headers are read and checked.
 */
void kerf_reader_window(struct kerf_reader *reader, int64_t from_ns, int64_t until_ns);

/*
 * Goes to the last checkpoint before time_ns, which is then the first batch, unless it is damaged
 * or none of its types is wanted. Call it before the first read. Returns 1, or 0 where the input
 * has no index or no such checkpoint and is read from its start.
 */
int kerf_reader_seek(struct kerf_reader *reader, int64_t time_ns, struct kerf_err *err);

/*
 * Delivers every checkpoint. By default only those are delivered that the events before do not lead
 * to: after damage or a seek, and at the start of a part.
 */
void kerf_reader_keep_checkpoints(struct kerf_reader *reader);

/*
 * Steps to the next batch of events. Batches and their rows come in time order, but for late
 * rows. *ret and all that it leads to are valid until the next call on this reader.
 *
 * Returns 1 for a batch, 0 at the end, or a negative errno. -EBADMSG reports damage, or a trace
 * that was never finished: see kerf_reader_damage(), and call again to go on behind it.
 */
int kerf_reader_next_batch(struct kerf_reader *reader, const struct kerf_batch **ret,
			   struct kerf_err *err);

struct kerf_event {
	const struct kerf_type *type;
	int64_t time_ns;
	struct kerf_origin origin;
	bool late;
	const struct kerf_value *values; /* for each field; absent where it was not selected */
};

/* The same, for one event of a wanted type at a time, and without checkpoints. */
int kerf_reader_next(struct kerf_reader *reader, const struct kerf_event **ret,
		     struct kerf_err *err);

enum kerf_damage_kind {
	KERF_DAMAGE_CORRUPT = 1,
	KERF_DAMAGE_MISSING,	/* whole blocks are not there */
	KERF_DAMAGE_DOUBLED,	/* a block is repeated or out of place */
	KERF_DAMAGE_FOREIGN,	/* blocks of another recording */
	KERF_DAMAGE_UNFINISHED, /* the file has no index */
};

struct kerf_damage {
	enum kerf_damage_kind kind;
	uint64_t offset, bytes;	   /* what was passed over */
	int64_t events;		   /* how many were lost, or KERF_UNKNOWN */
	int64_t from_ns, until_ns; /* when they happened; until_ns is INT64_MAX for "to the end" */
};

/* What the last -EBADMSG was about. */
const struct kerf_damage *kerf_reader_damage(const struct kerf_reader *reader);

/* What has been read so far, which may run a few blocks ahead of the batches. */
struct kerf_totals {
	uint64_t recording; /* its random id */
	uint64_t blocks, checkpoints, bytes;
	uint64_t events, late; /* wanted or not */
	int64_t end_ns;
	bool finished; /* the index was reached */
};

const struct kerf_totals *kerf_reader_totals(const struct kerf_reader *reader);

/*
 * Type ids run below this count, and start with the writer's own: checkpoint:* and kerf:loss. A
 * type is valid until the reader is closed; NULL if unknown.
 */
uint32_t kerf_reader_type_count(const struct kerf_reader *reader);
const struct kerf_type *kerf_reader_type(const struct kerf_reader *reader, uint32_t id);
uint64_t kerf_reader_type_events(const struct kerf_reader *reader, uint32_t id);

/* Facts, valid until the next read. Each gives NULL where there is none. */
const struct kerf_value *kerf_reader_fact(const struct kerf_reader *reader, const char *name);
const char *kerf_reader_fact_name(const struct kerf_reader *reader, uint32_t place);

/* A batch's rows: a time, an origin and a group for each. */
uint32_t kerf_batch_rows(const struct kerf_batch *batch);
uint32_t kerf_batch_late_rows(const struct kerf_batch *batch); /* they come first */
bool kerf_batch_is_checkpoint(const struct kerf_batch *batch); /* its rows are state, not events */
const int64_t *kerf_batch_times(const struct kerf_batch *batch);
const uint16_t *kerf_batch_origin_places(const struct kerf_batch *batch);
const struct kerf_origin *kerf_batch_origins(const struct kerf_batch *batch);
const uint16_t *kerf_batch_group_places(const struct kerf_batch *batch);

/* A group is the batch's events of one type, in their order. group and field are not checked. */
uint32_t kerf_batch_groups(const struct kerf_batch *batch);
const struct kerf_type *kerf_batch_group_type(const struct kerf_batch *batch, uint32_t group);
uint32_t kerf_batch_group_rows(const struct kerf_batch *batch, uint32_t group);
/* NULL for a field that was not selected. */
const struct kerf_column *kerf_batch_column(const struct kerf_batch *batch, uint32_t group,
					    uint32_t field);

#ifdef __cplusplus
}
#endif

#endif
