/* The events of one block, as columns in memory, and their coding as a block's body. */
#pragma once

#include "format/block.h"
#include "format/catalog.h"
#include "format/numbers.h"

/* The events of one type. */
struct group {
	const struct kerf_type *type;
	uint32_t rows;
	/* Events of one series have one key. A key field's column has a cell for each series. */
	struct series series;
	struct kerf_column *columns;	    /* NULL if not decoded, and so are the cells of each */
	const struct column_digest *digest; /* the analyzer's; may be NULL */
};

struct kerf_batch {
	bool checkpoint, resumes; /* the second: the events before it do not lead to it */
	uint32_t rows, late;
	uint64_t events_before;
	int64_t floor_ns;
	const int64_t *times_ns;
	const uint16_t *group_of, *origin_of; /* for each row */
	struct group *groups;		      /* by rising type id */
	const struct kerf_origin *origins;
	uint32_t group_count, origin_count;
};

static inline struct kerf_value column_value(const struct kerf_column *column, enum kerf_kind kind,
					     uint32_t event)
{
	uint32_t cell = column->index ? column->index[event] : event;
	if (!column->cells || (column->present && !column->present[cell]))
		return VALUE_ABSENT;
	if (column->dictionary)
		return column->dictionary[column->cells[cell]];
	return (struct kerf_value){ .kind = kind, .u = column->cells[cell] };
}

/* A field of the group's Nth event; absent for a field of -1 or one that was not decoded. */
static inline struct kerf_value group_value(const struct group *group, int field, uint32_t event)
{
	if (field < 0 || !group->columns)
		return VALUE_ABSENT;
	return column_value(&group->columns[field], group->type->fields[field].kind, event);
}

/* Fills values with every field of the group's Nth event. */
static inline void group_values(const struct group *group, uint32_t event,
				struct kerf_value *values)
{
	for (uint32_t i = 0; i < group->type->field_count; i++)
		values[i] = group_value(group, (int)i, event);
}

static inline uint32_t group_cells(const struct group *group, uint32_t field)
{
	return group->type->fields[field].role == KERF_KEY ? group->series.count : group->rows;
}

/* Neighbouring rows of one type. */
struct run {
	const struct kerf_batch *batch;
	const struct group *group;
	uint32_t row;	/* the first, in the batch */
	uint32_t event; /* the same, in its group */
	uint32_t count;
};

static inline int64_t run_time(const struct run *run)
{
	return run->batch->times_ns[run->row];
}

/* Of its first event, among all of the trace, from 0. */
static inline uint64_t run_number(const struct run *run)
{
	return run->batch->events_before + run->row;
}

static inline const struct kerf_origin *run_origin(const struct run *run)
{
	return &run->batch->origins[run->batch->origin_of[run->row]];
}

static inline uint32_t run_series(const struct run *run)
{
	return run->group->series.of ? run->group->series.of[run->event] : 0;
}

/* for (struct run event = run_first(run); run_has(run, &event); run_step(&event)) */
static inline struct run run_first(const struct run *run)
{
	return (struct run){ run->batch, run->group, run->row, run->event, 1 };
}

static inline bool run_has(const struct run *run, const struct run *event)
{
	return event->row < run->row + run->count;
}

static inline void run_step(struct run *event)
{
	event->row++;
	event->event++;
}

/* A walk over a batch's runs, in order. */
struct runs {
	struct run run;
	uint32_t seen[BLOCK_MAX_TYPES];
};

static inline void runs_start(struct runs *runs, const struct kerf_batch *batch)
{
	runs->run = (struct run){ .batch = batch };
	memset(runs->seen, 0, batch->group_count * sizeof(*runs->seen));
}

/* NULL after the last. */
static inline const struct run *runs_next(struct runs *runs)
{
	struct run *run = &runs->run;
	const struct kerf_batch *batch = run->batch;
	uint32_t row = run->row + run->count, end = row + 1;
	if (row == batch->rows)
		return NULL;

	uint16_t group = batch->group_of[row];
	if (batch->group_count == 1)
		end = batch->rows;
	while (end < batch->rows && batch->group_of[end] == group)
		end++;
	run->group = &batch->groups[group];
	run->row = row;
	run->event = runs->seen[group];
	run->count = end - row;
	runs->seen[group] += run->count;
	return run;
}

/*
 * Puts a batch's raw bytes into the packer. A dictionary of other values than text holds each
 * in its tagged form, as text. An absent cell holds any valid number.
 */
int batch_encode(struct packer *out, const struct kerf_batch *batch, struct arena *scratch,
		 struct kerf_err *err);

/* For each of a header's types: its description, and a flag for each field to decode or NULL. */
struct wanted {
	const struct kerf_type *type;
	const bool *fields;
};

/* All that ret points to is in the arena. Returns 0, -EBADMSG or -ENOMEM. */
int batch_decode(const struct block_header *header, const struct wanted *wanted,
		 struct unpacker *body, struct arena *arena, struct kerf_batch *ret,
		 struct kerf_err *err);

/* The first byte of a field's column. */
enum column_form {
	COLUMN_ALL_ABSENT = 0,
	COLUMN_HAS_VALUES = 1,
	COLUMN_HAS_PRESENCE = 2,
	COLUMN_HAS_DICTIONARY = 4,
};
