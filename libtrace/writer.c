/* The near end of a writer: it holds events until their order is settled. */
#include "libtrace/writer.h"

#include <fcntl.h>

#include "format/cleanup.h"
#include "libtrace/courier.h"
#include "libtrace/spill.h"
#include "libtrace/tape.h"
#include "libtrace/transpose.h"

/* In blocks' worth of held events: when to ease off, to stop waiting for order, and to drop. */
#define BEHIND_BLOCKS 3
#define WINDOW_BLOCKS 4
#define BACKLOG_BLOCKS 16

static const struct kerf_field loss_fields[] = {
	{ .name = "source", .kind = KERF_STRING },
	{ .name = "count", .kind = KERF_UNSIGNED },
	{ .name = "until_ns", .kind = KERF_SIGNED, .role = KERF_MOMENT, .unit = "ns" },
};

const struct kerf_type writer_loss_type = {
	.name = "kerf:loss",
	.fields = loss_fields,
	.field_count = COUNT_OF(loss_fields),
};

static const struct kerf_origin nowhere = { KERF_UNKNOWN, KERF_UNKNOWN, KERF_UNKNOWN };

struct kerf_writer {
	int own_fd;
	bool no_wait, checkpoint;
	struct catalog catalog;
	struct buffer new_records;
	const struct kerf_type *loss;
	struct rows rows, state;
	size_t retry_rows; /* the last try found no full block: do not sort again before this */
	int64_t floor_ns;  /* of the last parcel */
	struct spill dropped;
	struct writer_totals totals;
	struct file_sink file; /* unless it has another */
	struct block_sink *sink;
	struct output *output;
	struct courier *courier;
	int result; /* the first failure that was final */
	struct kerf_err failure;
};

static void writer_free(struct kerf_writer *w)
{
	courier_free(w->courier);
	output_free(w->output);
	file_sink_free(&w->file);
	rows_free(&w->rows);
	rows_free(&w->state);
	buffer_free(&w->new_records);
	catalog_free(&w->catalog);
	cleanup_close(&w->own_fd);
	free(w);
}

static int start(struct kerf_writer *w, int fd, unsigned flags, struct kerf_err *err)
{
	const struct kerf_type *added;
	for (size_t i = 0; i < CHECKPOINT_TYPES; i++)
		TRY(kerf_writer_add_type(w, &checkpoint_types[i], &added, err));
	TRY(kerf_writer_add_type(w, &writer_loss_type, &w->loss, err));
	if (!w->sink) {
		w->sink = &w->file.sink;
		TRY(file_sink_open(&w->file, fd, err));
	}
	TRY(output_new(w->sink, &w->output, err));
	return courier_new(w->output, flags & KERF_WRITE_THREAD, &w->courier, err);
}

static int check_flags(unsigned flags, struct kerf_err *err)
{
	if (flags && flags != KERF_WRITE_THREAD && flags != KERF_WRITE_NO_WAIT)
		return kerf_fail(err, EINVAL, "unknown flags %#x", flags);
	return 0;
}

static int open_writer(int fd, struct block_sink *sink, unsigned flags, struct kerf_writer **ret,
		       struct kerf_err *err)
{
	TRY(check_flags(flags, err));
	struct kerf_writer *w = calloc(1, sizeof(*w));
	if (!w)
		return kerf_no_memory(err);
	w->own_fd = -1;
	w->sink = sink;
	w->no_wait = flags == KERF_WRITE_NO_WAIT;
	w->floor_ns = -KERF_MAX_TIME_NS;

	int r = start(w, fd, flags, err);
	if (r < 0)
		writer_free(w);
	else
		*ret = w;
	return r;
}

int kerf_writer_open_fd(int fd, unsigned flags, struct kerf_writer **ret, struct kerf_err *err)
{
	return open_writer(fd, NULL, flags, ret, err);
}

int writer_open_sink(struct block_sink *sink, unsigned flags, struct kerf_writer **ret,
		     struct kerf_err *err)
{
	return open_writer(-1, sink, flags, ret, err);
}

void writer_set_level(struct kerf_writer *w, int level)
{
	output_set_level(w->output, level);
}

int kerf_writer_open(const char *path, unsigned flags, struct kerf_writer **ret,
		     struct kerf_err *err)
{
	TRY(check_flags(flags, err)); /* before the file is emptied */
	AUTO_CLOSE int fd = open(path, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0600);
	if (fd < 0)
		return kerf_fail(err, errno, "cannot create %s: %m", path);
	TRY(kerf_writer_open_fd(fd, flags, ret, err));
	(*ret)->own_fd = TAKE_FD(fd);
	return 0;
}

static int outcome(const struct kerf_writer *w, struct kerf_err *err)
{
	return w->result < 0 ? kerf_fail(err, -w->result, "%s", w->failure.message) : 0;
}

static int add_record(struct kerf_writer *w, const struct buffer *record, struct kerf_err *err)
{
	if (!buffer_reserve(&w->new_records, record->len))
		return kerf_no_memory(err);
	int r = catalog_decode(&w->catalog, record->data, record->len, err);
	if (r == 0)
		buffer_add(&w->new_records, record->data, record->len);
	return r == -EBADMSG ? -E2BIG : r;
}

int kerf_writer_add_type(struct kerf_writer *w, const struct kerf_type *description,
			 const struct kerf_type **ret, struct kerf_err *err)
{
	size_t id = w->catalog.type_count;
	if (id == KERF_MAX_TYPES)
		return kerf_fail(err, E2BIG, "a trace holds at most %d types", KERF_MAX_TYPES);

	AUTO(buffer_free) struct buffer record = { 0 };
	TRY(catalog_encode_type(&record, description, (uint32_t)id, err));
	TRY(add_record(w, &record, err));
	*ret = catalog_type(&w->catalog, id);
	return 0;
}

int kerf_writer_set_fact(struct kerf_writer *w, const char *name, const struct kerf_value *value,
			 struct kerf_err *err)
{
	AUTO(buffer_free) struct buffer record = { 0 };
	TRY(catalog_encode_fact(&record, name, value, err));
	return add_record(w, &record, err);
}

static bool holds(const struct kerf_writer *w, size_t blocks)
{
	return w->rows.count >= blocks * BLOCK_MAX_ROWS ||
	       w->rows.bytes.len >= blocks * TRANSPOSE_MAX_BYTES;
}

bool writer_is_behind(const struct kerf_writer *w)
{
	return holds(w, BEHIND_BLOCKS);
}

bool writer_is_empty(const struct kerf_writer *w)
{
	return !w->rows.count && !w->dropped.count && !w->new_records.len;
}

bool writer_output_is_full(struct kerf_writer *w)
{
	return courier_is_full(w->courier);
}

void writer_start_waiting(struct kerf_writer *w)
{
	w->no_wait = false;
}

bool writer_owns_type(const struct kerf_writer *w, const struct kerf_type *type,
		      const struct kerf_type **ret)
{
	bool is_same = !strcmp(type->name, writer_loss_type.name) &&
		       type->field_count == writer_loss_type.field_count && !type->attribute_count;
	for (uint32_t i = 0; is_same && i < type->field_count; i++)
		is_same = !strcmp(type->fields[i].name, loss_fields[i].name) &&
			  type->fields[i].kind == loss_fields[i].kind;
	*ret = w->loss;
	return is_same;
}

int writer_add_loss(struct kerf_writer *w, const char *source, int64_t count, int64_t from_ns,
		    int64_t until_ns, const struct kerf_origin *origin, struct kerf_err *err)
{
	struct kerf_value values[] = { value_string(source), value_if_known(count),
				       value_signed(until_ns) };
	w->totals.lost += (uint64_t)MAX(count, 0);
	w->totals.lost_more |= count < 0;
	return kerf_writer_add(w, w->loss, from_ns, origin, values, err);
}

enum portion {
	FULL_BLOCKS, /* of the rows up to a time */
	OLDEST_HALF, /* or more: whatever the time */
	UP_TO_TIME,
	LAST_PARCEL,
};

static size_t count_portion(const struct kerf_writer *w, enum portion portion, int64_t time_ns)
{
	size_t count = rows_until(&w->rows, time_ns);
	if (portion == OLDEST_HALF)
		count = (count + 1) / 2;
	if (portion == UP_TO_TIME || portion == LAST_PARCEL)
		return count;
	if (count >= BLOCK_MAX_ROWS)
		return count - count % BLOCK_MAX_ROWS;

	size_t bytes = 0;
	for (size_t i = 0; i < count; i++)
		bytes += w->rows.refs[i].bytes;
	return portion == OLDEST_HALF || bytes >= TRANSPOSE_MAX_BYTES / 2 ? count : 0;
}

static int send_portion(struct kerf_writer *w, enum portion portion, int64_t time_ns,
			struct kerf_err *err)
{
	TRY(spill_admit(&w->dropped, w->loss, INT64_MAX, &w->rows, err));
	TRY(rows_sort(&w->rows, err));
	size_t count = count_portion(w, portion, time_ns);
	w->retry_rows = count ? 0 : w->rows.count + w->rows.count / 8 + 1;
	if (!count && portion == FULL_BLOCKS)
		return 0;

	if (count)
		w->floor_ns = MAX(w->floor_ns, w->rows.refs[count - 1].time_ns);
	if (portion == UP_TO_TIME && time_ns < KERF_MAX_TIME_NS)
		w->floor_ns = MAX(w->floor_ns, time_ns);

	struct parcel *parcel = courier_parcel(w->courier);
	TRY(rows_split(&w->rows, count, &parcel->rows, err));
	struct buffer emptied = parcel->catalog;
	parcel->catalog = w->new_records;
	w->new_records = emptied;
	w->state = TAKE(parcel->state, w->state);
	parcel->floor_ns = w->floor_ns;
	parcel->checkpoint = TAKE(w->checkpoint, false);
	parcel->last = portion == LAST_PARCEL;
	return courier_send(w->courier, err);
}

static int send_if_able(struct kerf_writer *w, enum portion portion, int64_t time_ns,
			struct kerf_err *err)
{
	if (w->result == 0 && !(w->no_wait && courier_is_full(w->courier)))
		w->result = send_portion(w, portion, time_ns, &w->failure);
	return outcome(w, err);
}

int kerf_writer_add(struct kerf_writer *w, const struct kerf_type *type, int64_t time_ns,
		    const struct kerf_origin *origin, const struct kerf_value *values,
		    struct kerf_err *err)
{
	if (!origin)
		origin = &nowhere;
	if (UNLIKELY(catalog_type(&w->catalog, type->id) != type))
		return kerf_fail(err, EINVAL, "the type is not from kerf_writer_add_type()");
	if (UNLIKELY(time_ns <= -KERF_MAX_TIME_NS || time_ns >= KERF_MAX_TIME_NS))
		return kerf_fail(err, ERANGE, "a time is more than 146 years from the start");
	if (UNLIKELY(MIN(origin->pid, MIN(origin->tid, origin->cpu)) < KERF_UNKNOWN))
		return kerf_fail(err, ERANGE, "a pid, tid or CPU is negative");

	if (UNLIKELY(holds(w, WINDOW_BLOCKS) || w->result < 0)) {
		TRY(send_if_able(w, OLDEST_HALF, INT64_MAX, err));
		if (holds(w, BACKLOG_BLOCKS)) {
			spill_add_event(&w->dropped, type, time_ns, values);
			w->totals.events++;
			return 0;
		}
	}
	TRY(rows_add(&w->rows, type, time_ns, origin, values, err));
	w->totals.events++;
	return 0;
}

int kerf_writer_advance(struct kerf_writer *w, int64_t time_ns, struct kerf_err *err)
{
	if (!holds(w, 1) || (w->rows.count < w->retry_rows && !writer_is_behind(w)))
		return outcome(w, err);
	return send_if_able(w, FULL_BLOCKS, time_ns, err);
}

int kerf_writer_flush(struct kerf_writer *w, int64_t time_ns, struct kerf_err *err)
{
	return send_if_able(w, UP_TO_TIME, time_ns, err);
}

void kerf_writer_checkpoint(struct kerf_writer *w)
{
	w->checkpoint = true;
}

int writer_add_state(struct kerf_writer *w, const struct kerf_type *type, int64_t time_ns,
		     const struct kerf_origin *origin, const struct kerf_value *values,
		     struct kerf_err *err)
{
	if (time_ns <= -KERF_MAX_TIME_NS || time_ns >= KERF_MAX_TIME_NS)
		return 0;
	return checkpoint_add_row(&w->state, catalog_type(&w->catalog, type->id), time_ns, origin,
				  values, err);
}

int writer_resume(struct kerf_writer *w, int64_t time_ns, struct kerf_err *err)
{
	w->floor_ns = MAX(w->floor_ns, time_ns);
	return send_if_able(w, UP_TO_TIME, INT64_MAX, err);
}

int writer_await_output(struct kerf_writer *w, struct kerf_err *err)
{
	return courier_await(w->courier, err);
}

static int end(struct kerf_writer *w, enum portion portion, struct writer_totals *ret,
	       struct kerf_err *err)
{
	writer_start_waiting(w);
	int r = send_if_able(w, portion, INT64_MAX, err);
	int awaited = courier_await(w->courier, r < 0 ? NULL : err);
	if (r == 0)
		r = awaited;
	if (w->own_fd >= 0 && close(TAKE_FD(w->own_fd)) < 0 && r == 0)
		r = kerf_fail(err, errno, "%m");

	*ret = w->totals;
	ret->bytes = w->sink->bytes;
	spill_count(&w->dropped, &ret->events, &ret->lost);
	output_count_spilled(w->output, &ret->events, &ret->lost);
	writer_free(w);
	return r;
}

int writer_close(struct kerf_writer *w, int64_t end_ns, struct writer_totals *ret,
		 struct kerf_err *err)
{
	w->floor_ns = MAX(w->floor_ns, end_ns);
	return end(w, LAST_PARCEL, ret, err);
}

int writer_abandon(struct kerf_writer *w, struct writer_totals *ret, struct kerf_err *err)
{
	return end(w, UP_TO_TIME, ret, err);
}

int kerf_writer_close(struct kerf_writer *w, struct kerf_err *err)
{
	struct writer_totals totals;
	return w ? end(w, LAST_PARCEL, &totals, err) : 0;
}

bool writer_has_fact(const struct kerf_writer *w, const char *name)
{
	return catalog_fact(&w->catalog, name);
}
