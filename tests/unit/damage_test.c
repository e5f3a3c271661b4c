/* Rules 2, 5, 10 and 11 of doc/format.md: damage is noticed, named, and costs only its block. */
#include "format/batch.h"
#include "tests/unit/support.h"

#define BLOCKS 5
#define EVENTS_A_BLOCK 20
#define EVENTS (BLOCKS * EVENTS_A_BLOCK)

static struct buffer whole;
static struct block_place blocks[32];
static size_t block_count;

/* Event N is at N ms and says N. A second type first appears in the third block. */
static struct buffer make_trace(void)
{
	static const struct kerf_field fields[] = {
		{ .name = "key", .kind = KERF_STRING, .role = KERF_KEY },
		{ .name = "n", .kind = KERF_SIGNED },
		{ .name = "list", .kind = KERF_ARRAY }
	};
	const struct kerf_type *types[2];
	struct kerf_writer *writer;
	AUTO_CLOSE int fd = memory_file(NULL, 0);
	assert_ok(kerf_writer_open_fd(fd, 0, &writer, &err));
	assert_ok(kerf_writer_set_fact(
		writer, "host", &(struct kerf_value){ KERF_STRING, 5, .text = "board" }, &err));
	for (int n = 0; n < EVENTS; n++) {
		struct kerf_value item = value_signed(n),
				  values[] = { value_string(n % 3 ? "x" : "y"), item,
					       value_array(&item, 1) };
		if (n == 0 || n == 2 * EVENTS_A_BLOCK)
			assert_ok(kerf_writer_add_type(writer,
						       &(struct kerf_type){ .name = "t",
									    .fields = fields,
									    .field_count = 3 },
						       &types[n > 0], &err));
		assert_ok(kerf_writer_add(writer, types[n > 2 * EVENTS_A_BLOCK && n % 2],
					  n * NS_PER_MS, NULL, values, &err));
		if (n == 3 * EVENTS_A_BLOCK)
			kerf_writer_checkpoint(writer);
		if (n % EVENTS_A_BLOCK == EVENTS_A_BLOCK - 1)
			assert_ok(kerf_writer_flush(writer, n * NS_PER_MS, &err));
	}
	assert_ok(kerf_writer_close(writer, &err));
	return file_bytes(fd);
}

struct outcome {
	int failure, events, reports;
	int64_t reported_lost;
	bool seen[EVENTS], has_host;
	struct kerf_damage damage;
	struct kerf_err message;
};

/* Every event that comes must be right, and in order. */
static struct outcome read_trace(const void *bytes, size_t len)
{
	struct outcome o = { 0 };
	struct kerf_reader *reader;
	const struct kerf_event *event;
	AUTO_CLOSE int fd = memory_file(bytes, len);
	if ((o.failure = kerf_reader_open_fd(fd, &reader, &o.message)) < 0)
		return o;

	o.has_host = kerf_reader_fact(reader, "host");
	for (int r, last = -1; !o.failure && (r = kerf_reader_next(reader, &event, &o.message));) {
		if (r == -EBADMSG) {
			o.reports++;
			o.damage = *kerf_reader_damage(reader);
			o.reported_lost += MAX(o.damage.events, 0);
		} else if (r < 0) {
			o.failure = r;
		} else {
			assert_in_range(event->values[1].i, last + 1, EVENTS - 1);
			last = (int)event->values[1].i;
			assert_int_equal(event->time_ns, last * NS_PER_MS);
			assert_true(value_is_text(&event->values[0], last % 3 ? "x" : "y"));
			o.seen[last] = ++o.events;
		}
	}
	kerf_reader_close(reader);
	return o;
}

static const struct block_place *nth_of_events(size_t n)
{
	const struct block_place *block = blocks;
	while (block->header.kind != BLOCK_EVENTS || n--)
		block++;
	return block;
}

/* The trace with len bytes at offset replaced by others. */
static struct buffer spliced(size_t offset, size_t len, const void *others, size_t other_len)
{
	struct buffer out = { 0 };
	buffer_add(&out, whole.data, offset);
	buffer_add(&out, others, other_len);
	buffer_add(&out, whole.data + offset + len, whole.len - offset - len);
	return out;
}

static void the_whole_trace_has_no_damage(void **state UNUSED)
{
	struct outcome o = read_trace(whole.data, whole.len);
	assert_true(o.events == EVENTS && !o.reports && !o.failure && o.has_host);
}

static void any_flipped_byte_is_reported_and_costs_at_most_its_block(void **state UNUSED)
{
	for (size_t at = 0, block = 0; at < whole.len; at++) {
		block += at == blocks[block].offset + blocks[block].bytes;
		for (int mask = 0x01; mask <= 0xff; mask += 0x7f) {
			AUTO(buffer_free)
			struct buffer bad =
				spliced(at, 1, &(char){ (char)(whole.data[at] ^ mask) }, 1);
			struct outcome o = read_trace(bad.data, bad.len);
			int lost =
				at >= FILE_MAGIC_BYTES && blocks[block].header.kind == BLOCK_EVENTS
					? EVENTS_A_BLOCK
					: 0;
			assert_true(o.reports == 1 && !o.failure && o.has_host);
			assert_int_equal(o.events, EVENTS - lost);
			assert_int_equal(o.reported_lost, lost);
			for (int n = 0; n < EVENTS; n++)
				assert_true(o.seen[n] || (o.damage.from_ns <= n * NS_PER_MS &&
							  n * NS_PER_MS <= o.damage.until_ns));
		}
	}
}

static void any_cut_gives_every_whole_block(void **state UNUSED)
{
	for (size_t len = FILE_MAGIC_BYTES; len < whole.len; len++) {
		int events = 0;
		for (size_t i = 0; i < block_count; i++)
			events += blocks[i].header.kind == BLOCK_EVENTS &&
						  blocks[i].offset + blocks[i].bytes <= len
					  ? EVENTS_A_BLOCK
					  : 0;
		struct outcome o = read_trace(whole.data, len);
		assert_true(o.reports == 1 && !o.failure);
		assert_int_equal(o.damage.kind, KERF_DAMAGE_UNFINISHED);
		assert_int_equal(o.events, events);
	}
}

static void bytes_cut_out_of_a_block_do_not_cost_the_next(void **state UNUSED)
{
	const struct block_place *block = nth_of_events(0);
	AUTO(buffer_free)
	struct buffer bad = spliced(block->offset + block->bytes - 30, 20, NULL, 0);
	assert_int_equal(read_trace(bad.data, bad.len).events, EVENTS - EVENTS_A_BLOCK);
}

static void a_missing_block_is_noticed(void **state UNUSED)
{
	AUTO(buffer_free)
	struct buffer bad = spliced(nth_of_events(1)->offset, nth_of_events(1)->bytes, NULL, 0);
	struct outcome o = read_trace(bad.data, bad.len);
	assert_int_equal(o.damage.kind, KERF_DAMAGE_MISSING);
	assert_mentions(o.message.message, "20 events are lost between 0.019000 s and 0.039000 s");
}

static void a_block_whose_primer_is_lost_is_reported(void **state UNUSED)
{
	/* Both copies stand just before its first use, and the checkpoint brings it back. */
	const struct block_place *block = nth_of_events(3);
	assert_int_equal(block->header.primer, 1);
	AUTO(buffer_free)
	struct buffer bad = spliced(block[-2].offset, 2 * block[-2].bytes, NULL, 0);
	struct outcome o = read_trace(bad.data, bad.len);
	assert_mentions(o.message.message, "primer");
	assert_true(o.events == EVENTS - EVENTS_A_BLOCK && o.reported_lost == EVENTS_A_BLOCK);
}

static void a_doubled_block_counts_once(void **state UNUSED)
{
	const struct block_place *block = nth_of_events(1);
	AUTO(buffer_free)
	struct buffer bad = spliced(block->offset, 0, whole.data + block->offset, block->bytes);
	struct outcome o = read_trace(bad.data, bad.len);
	assert_int_equal(o.damage.kind, KERF_DAMAGE_DOUBLED);
	assert_int_equal(o.events, EVENTS);
}

static void another_recording_is_not_mixed_in(void **state UNUSED)
{
	AUTO(buffer_free)
	struct buffer other = make_trace(), both = spliced(whole.len, 0, other.data, other.len);
	struct outcome o = read_trace(both.data, both.len);
	assert_int_equal(o.damage.kind, KERF_DAMAGE_FOREIGN);
	assert_int_equal(o.events, EVENTS);
}

static struct outcome read_with_header_byte(const struct block_place *block, size_t at,
					    const char *bytes, size_t len)
{
	AUTO(buffer_free) struct buffer changed = spliced(block->offset + at, 1, bytes, len);
	changed.data[block->offset + 6] = (char)(changed.data[block->offset + 6] + (char)(len - 1));
	mend_header(&changed, block->offset);
	return read_trace(changed.data, changed.len);
}

static void what_needs_a_newer_reader_is_refused_by_name(void **state UNUSED)
{
	enum {
		VERSION_AT = 4,
		KIND_AT = 5,
		FEATURES_AT = 28
	};
	struct outcome o = read_with_header_byte(blocks, VERSION_AT, "\x09", 1);
	assert_int_equal(o.failure, -ENOTSUP);
	assert_mentions(o.message.message, "format version 9");
	o = read_with_header_byte(blocks, VERSION_AT, "\x00", 1);
	assert_mentions(o.message.message, "before the first release");

	o = read_with_header_byte(nth_of_events(1), FEATURES_AT, "\x01\x06sparse", 8);
	assert_int_equal(o.failure, -ENOTSUP);
	assert_mentions(o.message.message, "'sparse'");
	assert_int_equal(read_with_header_byte(&blocks[1], KIND_AT, "\x7f", 1).failure, -ENOTSUP);

	o = read_with_header_byte(&blocks[1], KIND_AT, "\x80", 1);
	assert_true(o.events == EVENTS && !o.reports && !o.failure);
}

static void what_is_no_trace_is_told_apart(void **state UNUSED)
{
	assert_int_equal(read_trace("", 0).failure, -ENODATA);
	assert_int_equal(read_trace(FILE_MAGIC, 3).failure, -EILSEQ);
	assert_int_equal(read_trace("some text that is no trace\n", 27).failure, -EILSEQ);
}

static struct cursor raw_bytes_of(const struct block_place *block, const struct catalog *catalog,
				  struct arena *arena)
{
	AUTO(unpacker_free) struct unpacker unpacker = { 0 };
	struct cursor raw;
	if (block->header.primer)
		unpacker.primer = cursor_over(catalog->primer.data, catalog->primer.len);
	assert_ok(unpacker_open(&unpacker, whole.data + block->offset + block->header.header_bytes,
				block->header.body_bytes, arena, &err));
	assert_ok(unpacker_read(&unpacker, 0, unpacker.raw_bytes, &raw, &err));
	return raw;
}

/* With its checksums made right, so that the decoders are reached. */
static struct buffer with_raw_bytes_changed(const struct block_place *block)
{
	AUTO(arena_free) struct arena arena = { 0 };
	AUTO(catalog_free) struct catalog catalog = { 0 };
	AUTO(packer_free) struct packer packer = { 0 };
	AUTO(buffer_free) struct buffer body = { 0 }, bytes = { 0 };
	struct block_count counts[BLOCK_MAX_TYPES];
	struct block_header header = { .counts = counts };
	for (const struct block_place *before = blocks; block->header.primer && before < block;
	     before++)
		if (before->header.kind == BLOCK_CATALOG) {
			struct cursor records = raw_bytes_of(before, &catalog, &arena);
			assert_ok(catalog_decode(&catalog, records.base, records.len, &err));
		}
	struct cursor raw = raw_bytes_of(block, &catalog, &arena);
	assert_ok(block_header_decode((const uint8_t *)whole.data + block->offset, &header, &err));

	buffer_add(&packer.raw, raw.base, raw.len);
	for (uint64_t changes = 1 + random_below(3); changes; changes--)
		packer.raw.data[random_below(raw.len)] = (char)random_number();
	assert_ok(packer_finish(&packer, 1, &body, &err));
	block_header_encode(&bytes, &header, body.data, body.len);
	buffer_add(&bytes, body.data, body.len);
	return spliced(block->offset, block->bytes, bytes.data, bytes.len);
}

static void a_malformed_body_is_refused_without_a_crash(void **state UNUSED)
{
	int refused = 0;
	random_seed(1);
	for (int round = 0; round < 4000; round++) {
		AUTO(buffer_free)
		struct buffer bad = with_raw_bytes_changed(&blocks[random_below(block_count - 1)]);
		AUTO_CLOSE int fd = memory_file(bad.data, bad.len);
		struct kerf_reader *reader;
		const struct kerf_event *event;
		assert_ok(kerf_reader_open_fd(fd, &reader, &err));
		for (int r; (r = kerf_reader_next(reader, &event, &err));) {
			assert_true(r == 1 || r == -EBADMSG);
			refused += r < 0;
			for (uint32_t i = 0; r > 0 && i < event->type->field_count; i++)
				assert_int_equal(
					value_compare(&event->values[i], &event->values[i]), 0);
		}
		kerf_reader_close(reader);
	}
	assert_true(refused > 1000);
}

static int set_up(void **state UNUSED)
{
	whole = make_trace();
	block_count = list_blocks(&whole, blocks, COUNT_OF(blocks));
	return 0;
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(the_whole_trace_has_no_damage),
		cmocka_unit_test(any_flipped_byte_is_reported_and_costs_at_most_its_block),
		cmocka_unit_test(any_cut_gives_every_whole_block),
		cmocka_unit_test(bytes_cut_out_of_a_block_do_not_cost_the_next),
		cmocka_unit_test(a_missing_block_is_noticed),
		cmocka_unit_test(a_block_whose_primer_is_lost_is_reported),
		cmocka_unit_test(a_doubled_block_counts_once),
		cmocka_unit_test(another_recording_is_not_mixed_in),
		cmocka_unit_test(what_needs_a_newer_reader_is_refused_by_name),
		cmocka_unit_test(what_is_no_trace_is_told_apart),
		cmocka_unit_test(a_malformed_body_is_refused_without_a_crash),
	};
	return cmocka_run_group_tests(tests, set_up, NULL);
}
