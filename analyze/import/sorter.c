#include "analyze/import/sorter.h"

#include "analyze/import/heap.h"
#include "analyze/import/import.h"
#include "format/cleanup.h"
#include "libtrace/tape.h"

/* Of the records and their places, before they go to the file as one run. */
#define RUN_BYTES (32u << 20)
#define TRANSFER_BYTES (64u << 10)

struct sorted_place {
	int64_t time_ns;
	uint32_t offset, size;
};

/* In the file, each record follows its place. */
struct sorted_run {
	int64_t offset, end; /* of what is yet to be read */
	struct buffer bytes;
	size_t used;
	struct sorted_place next;
};

void sorter_free(struct sorter *s)
{
	for (size_t i = 0; i < s->run_count; i++)
		buffer_free(&s->runs[i].bytes);
	if (s->run_count)
		close(s->fd);
	buffer_free(&s->bytes);
	free(s->places);
	free(s->runs);
	*s = (struct sorter){ 0 };
}

static int compare_places(const void *a, const void *b)
{
	const struct sorted_place *x = a, *y = b;
	return COMPARE(x->time_ns, y->time_ns) ?: COMPARE(x->offset, y->offset);
}

static void sort(struct sorter *s)
{
	if (s->count)
		qsort(s->places, s->count, sizeof(*s->places), compare_places);
}

static int write_out(struct sorter *s, struct buffer *out, struct kerf_err *err)
{
	TRY(buffer_check(out, err));
	int result = tape_write_to_fd(&s->fd, out->data, out->len, err);
	if (result < 0)
		return kerf_fail(err, -result, "cannot sort in a temporary file: %m; set TMPDIR");
	s->file_bytes += (int64_t)TAKE(out->len, 0);
	return 0;
}

static int spill(struct sorter *s, struct kerf_err *err)
{
	AUTO(buffer_free) struct buffer out = { 0 };
	if (!ARRAY_RESERVE(s->runs, s->run_capacity, s->run_count + 1))
		return kerf_no_memory(err);
	if (!s->run_count)
		TRY(s->fd = import_scratch_file(err));
	struct sorted_run *run = &s->runs[s->run_count++];
	run->offset = s->file_bytes;
	sort(s);
	for (const struct sorted_place *place = s->places; place < s->places + s->count; place++) {
		buffer_add(&out, place, sizeof(*place));
		buffer_add(&out, s->bytes.data + place->offset, place->size);
		if (out.len >= TRANSFER_BYTES)
			TRY(write_out(s, &out, err));
	}
	TRY(write_out(s, &out, err));
	run->end = s->file_bytes;
	s->count = s->whole_bytes = s->bytes.len = 0;
	return 0;
}

int sorter_add(struct sorter *s, int64_t time_ns, struct kerf_err *err)
{
	if (s->bytes.failed || !ARRAY_RESERVE(s->places, s->capacity, s->count + 1))
		return kerf_no_memory(err);
	s->places[s->count++] = (struct sorted_place){ time_ns, (uint32_t)s->whole_bytes,
						       (uint32_t)(s->bytes.len - s->whole_bytes) };
	s->whole_bytes = s->bytes.len;
	return s->bytes.len + s->count * sizeof(*s->places) >= RUN_BYTES ? spill(s, err) : 0;
}

/* Sees to it that so many bytes are at hand. */
static int fetch(const struct sorter *s, struct sorted_run *run, size_t size, struct kerf_err *err)
{
	struct buffer *bytes = &run->bytes;
	if (bytes->len - run->used >= size)
		return 0;
	if (bytes->len -= run->used)
		memmove(bytes->data, bytes->data + run->used, bytes->len);
	run->used = 0;
	size_t more = MIN(MAX(size, TRANSFER_BYTES), (size_t)(run->end - run->offset));
	char *room = buffer_reserve(bytes, more);
	if (!room || pread(s->fd, room, more, run->offset) != (ssize_t)more)
		return kerf_fail(err, errno, "cannot read a temporary file: %m");
	bytes->len += more;
	run->offset += (int64_t)more;
	return 0;
}

/* 0 at its end. */
static int step(const struct sorter *s, struct sorted_run *run, struct kerf_err *err)
{
	if ((run->used += run->next.size) == run->bytes.len && run->offset == run->end)
		return 0;
	TRY(fetch(s, run, sizeof(run->next), err));
	memcpy(&run->next, run->bytes.data + run->used, sizeof(run->next));
	run->used += sizeof(run->next);
	return fetch(s, run, run->next.size, err) ?: 1;
}

int sorter_drain(struct sorter *s, int (*take)(void *, int64_t, const char *, size_t),
		 void *context, struct kerf_err *err)
{
	AUTO(heap_free) struct heap heap = { 0 };
	if (s->run_count && s->count)
		TRY(spill(s, err));
	sort(s);
	for (const struct sorted_place *place = s->places; place < s->places + s->count; place++)
		TRY(take(context, place->time_ns, s->bytes.data + place->offset, place->size));

	for (size_t i = 0; i < s->run_count; i++) {
		TRY(step(s, &s->runs[i], err));
		TRY(heap_add(&heap, s->runs[i].next.time_ns, i, err));
	}
	while (heap.count) {
		struct sorted_run *run = &s->runs[heap.entries[0].place];
		TRY(take(context, run->next.time_ns, run->bytes.data + run->used, run->next.size));
		int has_more = step(s, run, err);
		TRY(has_more);
		heap_step(&heap, has_more, run->next.time_ns);
	}
	return 0;
}
