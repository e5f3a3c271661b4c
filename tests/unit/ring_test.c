/* A ring is untrusted input: whatever it holds, draining it ends, and the trace stays whole. */
#include "record/sources/app/ring.h"

#include <stdio.h>
#include <sys/mman.h>

#include "libtrace/emit/kerf.h"
#include "tests/unit/support.h"

#define RING_BYTES 4096

static uint64_t *put_string(uint64_t *out, const char *text)
{
	*out = strlen(text);
	memcpy(out + 1, text, *out);
	return out + string_bytes(strlen(text)) / 8;
}

/* Sound records, for the scribbling to start from. Gives their length. */
static size_t put_records(uint64_t *start)
{
	static const char *const formats[] = { "#a[%d] = %s", "x=%p y=%s", "#bad %f %s" };
	uint64_t *out = start;
	for (uint32_t id = 1; id <= COUNT_OF(formats); id++) {
		uint64_t *head = out;
		out[1] = id;
		out[2] = random_below(KERF_SITE_END_ + 1);
		out[3] = 1;
		out = put_string(put_string(out + 4, "a.c"), formats[id - 1]);
		*head = record_head(RECORD_SITE, (size_t)(out - head) * 8, 0);
		for (int i = 0; i < 3; i++) {
			head = out;
			out[1] = (uint64_t)monotonic_ns();
			out[2] = random_number();
			out = put_string(out + 3, "text");
			*head = record_head(id, (size_t)(out - head) * 8, 0);
		}
	}
	return (size_t)(out - start) * 8;
}

static void drain_one(struct ring_context *context, unsigned scribbles)
{
	struct ring *ring;
	AUTO_CLOSE int fd = kerf_sealed_memory("test", RING_HEADER_BYTES + RING_BYTES);
	assert_ok(ring_open(fd, RING_BYTES, &ring, &err));
	uint64_t *records = (uint64_t *)((char *)ring->header + RING_HEADER_BYTES);
	size_t len = put_records(records);
	ring->header->head = len;
	for (; scribbles; scribbles--)
		if (!random_below(8))
			((uint64_t *)ring->header)[random_below(3)] = random_number();
		else if (random_below(2))
			records[random_below(len / 8)] = random_number();
		else
			((uint8_t *)records)[random_below(len)] = (uint8_t)random_bits();

	ring_look(ring, recorder_now(context->recorder));
	timebase_update(&context->timebase, context->recorder);
	assert_ok(ring_drain(ring, context, &err));
	assert_false(ring_has_more(ring));
	ring_close(ring);
}

static void scribbles_cost_only_a_loss(void **state UNUSED)
{
	struct recorder recorder = { .options = &(struct options){ 0 },
				     .origin_ns = monotonic_ns() };
	struct ring_context context = { .recorder = &recorder,
					.sites.recorder = &recorder,
					.timebase.ns_per_tick = 1 };
	struct writer_totals totals;
	AUTO_CLOSE int fd = memory_file(NULL, 0);
	assert_ok(kerf_writer_open_fd(fd, 0, &recorder.writer, &err));
	timebase_start(&context.timebase, &recorder);
	random_seed(1);
	for (unsigned round = 0; round < 20000; round++)
		drain_one(&context, round % 4);
	sites_free(&context.sites);
	assert_ok(writer_close(recorder.writer, 0, &totals, &err));
	assert_true(totals.lost_more && totals.events > 9 * 5000);

	struct kerf_reader *reader;
	const struct kerf_batch *batch;
	lseek(fd, 0, SEEK_SET);
	assert_ok(kerf_reader_open_fd(fd, &reader, &err));
	for (int r; (r = kerf_reader_next_batch(reader, &batch, &err));)
		assert_ok(r);
	assert_int_equal(kerf_reader_totals(reader)->events, totals.events);
	kerf_reader_close(reader);
}

/* A site with a format of its own, and one event of it. Gives the end. */
static uint64_t *put_site(uint64_t *head, uint32_t id, unsigned number)
{
	char format[32];
	snprintf(format, sizeof(format), "event %u: %%d", number);
	head[1] = id;
	head[2] = KERF_SITE_EVENT_;
	head[3] = 1;
	uint64_t *event = put_string(put_string(head + 4, "a.c"), format);
	head[0] = record_head(RECORD_SITE, (size_t)(event - head) * 8, 0);
	event[0] = record_head(id, 3 * sizeof(*event), 0);
	event[1] = (uint64_t)monotonic_ns();
	event[2] = 7;
	return event + 3;
}

static void formats_past_the_limit_are_a_counted_loss(void **state UNUSED)
{
	enum {
		FORMATS = KERF_MAX_TYPES + 100,
		BYTES = 8 << 20
	};
	struct recorder recorder = { .options = &(struct options){ 0 },
				     .origin_ns = monotonic_ns() };
	struct ring_context context = { .recorder = &recorder,
					.sites.recorder = &recorder,
					.timebase.ns_per_tick = 1 };
	struct writer_totals totals;
	struct ring *ring;
	AUTO_CLOSE int fd = memory_file(NULL, 0),
		       memory = kerf_sealed_memory("test", RING_HEADER_BYTES + BYTES);
	assert_ok(kerf_writer_open_fd(fd, 0, &recorder.writer, &err));
	assert_ok(ring_open(memory, BYTES, &ring, &err));

	/* The last is the first again, and so has a type. */
	uint64_t *start = (uint64_t *)((char *)ring->header + RING_HEADER_BYTES), *end = start;
	for (uint32_t i = 0; i <= FORMATS; i++)
		end = put_site(end, i + 1, i % FORMATS);
	ring->header->head = (uint64_t)(end - start) * 8;
	ring_look(ring, recorder_now(&recorder));
	timebase_start(&context.timebase, &recorder);
	while (ring_has_more(ring))
		assert_ok(ring_drain(ring, &context, &err));

	uint64_t without_type = 0;
	for (uint32_t i = 0; i <= FORMATS; i++)
		without_type += !ring->sites[i + 1] || !ring->sites[i + 1]->type;
	assert_true(writer_has_fact(recorder.writer, "note:no type"));
	ring_close(ring);
	sites_free(&context.sites);
	assert_ok(writer_close(recorder.writer, 0, &totals, &err));
	assert_false(totals.lost_more);
	assert_in_range(totals.lost, 100, 110);
	assert_int_equal(totals.lost, without_type);
	assert_int_equal(totals.events, FORMATS + 1);
}

static void memory_that_could_shrink_is_refused(void **state UNUSED)
{
	struct ring *ring;
	AUTO_CLOSE int unsealed = memory_file(NULL, 0),
		       small = kerf_sealed_memory("test", RING_BYTES);
	assert_int_equal(ftruncate(unsealed, RING_HEADER_BYTES + RING_BYTES), 0);
	assert_int_equal(ring_open(unsealed, RING_BYTES, &ring, &err), -EPROTO);
	assert_int_equal(ring_open(small, RING_BYTES, &ring, &err), -EPROTO);
	assert_int_equal(ring_open(-1, RING_BYTES, &ring, &err), -EPROTO);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(scribbles_cost_only_a_loss),
		cmocka_unit_test(formats_past_the_limit_are_a_counted_loss),
		cmocka_unit_test(memory_that_could_shrink_is_refused),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
