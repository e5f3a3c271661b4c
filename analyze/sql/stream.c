#include "analyze/sql/stream.h"

/* A row's id has its trace above these bits. */
#define NUMBER_BITS 42

static int put_row(void *context, const struct tuple *row)
{
	struct row_stream *s = context;
	if (!ARRAY_RESERVE(s->cells, s->capacity, s->count + s->width))
		return kerf_no_memory(s->tabulator.err);
	struct kerf_value *cells = s->cells + s->count;
	s->count += s->width;
	cells[0] = value_signed((int64_t)((uint64_t)s->which << NUMBER_BITS | row->number));
	for (size_t i = 1; i < s->width; i++)
		cells[i] = row->values[s->columns[i]];
	return 0;
}

int row_stream_open(struct row_stream *s, const struct plan *plan, int64_t from_ns, int64_t to_ns,
		    struct kerf_err *err)
{
	size_t count = plan->relation->column_count;
	s->tabulator = (struct tabulator){ plan->tables,
					   plan->relation,
					   .used = plan->used,
					   from_ns,
					   to_ns,
					   { plan->arguments[0], plan->arguments[1] },
					   put_row,
					   s,
					   err };
	if (!(s->places = calloc(2 * count + 1, sizeof(*s->places))))
		return kerf_no_memory(err);
	s->columns = s->places + count;
	s->width = 1;
	for (size_t i = 0; i < count; i++)
		if (plan->used[i])
			s->columns[s->places[i] = s->width++] = i;
	return 0;
}

/* A measure that no trace has is a mistake, as it is in 'kerf stats'. */
static int end_trace(struct row_stream *s)
{
	struct tabulator *t = &s->tabulator;
	s->has_answer |= !*t->flaw.message;
	s->is_open = false;
	tabulator_close(t);
	if (++s->which == t->tables->input->count && !s->has_answer)
		return kerf_fail(t->err, EINVAL, "%s", t->flaw.message);
	*t->flaw.message = '\0';
	return 0;
}

int row_stream_next(struct row_stream *s)
{
	if ((s->at += s->width) < s->count)
		return 1;
	for (s->at = s->count = 0; !s->count;) {
		if (s->which == s->tabulator.tables->input->count)
			return 0;
		if (!TAKE(s->is_open, true))
			TRY(tabulator_open(&s->tabulator, s->which));
		int more = tabulator_step(&s->tabulator);
		TRY(more ?: end_trace(s));
	}
	return 1;
}

void row_stream_close(struct row_stream *s)
{
	if (s->is_open)
		tabulator_close(&s->tabulator);
	free(s->cells);
	free(s->places);
	memset(s, 0, sizeof(*s));
}
