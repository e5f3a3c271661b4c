/* A ring's header and records. Draining ends, and the trace stays whole. */
#include "record/sources/app/ring.h"

#include "tests/fuzz/fuzzer.h"

#define RING_BYTES 8192
/* The head, the count of drops, and their thread. */
#define OWN_BYTES 24

void fuzz_ring(const uint8_t *bytes, size_t len)
{
	struct recorder recorder = { .options = &(struct options){ 0 }, RECORDER_CLOSED };
	struct ring_context context = { .recorder = &recorder,
					.sites.recorder = &recorder,
					.timebase.ns_per_tick = 1 };
	struct writer_totals totals;
	struct ring *ring;
	if (len < OWN_BYTES)
		return;
	AUTO_CLOSE int fd = fuzz_write("t", NULL, 0),
		       memory = kerf_sealed_memory("ring", RING_HEADER_BYTES + RING_BYTES);
	REQUIRE(kerf_writer_open_fd(fd, 0, &recorder.writer, &why) == 0);
	REQUIRE(ring_open(memory, RING_BYTES, &ring, &why) == 0);
	timebase_start(&context.timebase, &recorder);
	memcpy((void *)ring->header, bytes, OWN_BYTES);
	memcpy((char *)ring->header + RING_HEADER_BYTES, bytes + OWN_BYTES,
	       MIN(len - OWN_BYTES, RING_BYTES));

	/* The second turn wraps, and meets the sites of the first. */
	for (int turn = 0; turn < 2; turn++) {
		ring_look(ring, recorder_now(&recorder));
		timebase_update(&context.timebase, &recorder);
		REQUIRE(ring_drain(ring, &context, &why) == 0 && !ring_has_more(ring));
		ring->header->head += RING_BYTES;
	}
	ring_close(ring);
	sites_free(&context.sites);
	kerf_writer_checkpoint(recorder.writer);
	REQUIRE(writer_close(recorder.writer, 0, &totals, &why) == 0);
	REQUIRE(fuzz_read_whole(fd) == totals.events);
}
