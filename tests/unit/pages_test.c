/* The pages of tracefs, from files that stand for one CPU's buffer. */
#include <fcntl.h>
#include <ftw.h>
#include <inttypes.h>
#include <stdio.h>
#include <sys/stat.h>

#include "record/sources/tracefs/instance.h"
#include "tests/unit/support.h"

#define CPU "per_cpu/cpu0"
#define MISSED (UINT64_C(1) << 31)
#define COUNT_STORED (UINT64_C(1) << 30)
#define TIME_EXTEND 30

/* Each has one event, 5 ns after its stamp. */
struct page {
	uint64_t stamp, flags, stored_count;
	bool starts_with_time;
};

static const struct {
	const char *stats, *told;
	struct page pages[3];
} cases[] = {
	{ "overrun: 0\n", "105 205 ", { { .stamp = 100 }, { .stamp = 200 } } },
	/* The total has gone on since the first of these was handed over. */
	{ "commit overrun: 0\noverrun: 10\n",
	  "105 lost 3 from 105 to 200, 205 lost 7 from 205 to 300, 305 ",
	  { { .stamp = 100 },
	    { 200, MISSED | COUNT_STORED, 3, false },
	    { 300, MISSED | COUNT_STORED, 7, false } } },
	/* A page without room for its count takes all, and none is counted twice. */
	{ "overrun: 10\n",
	  "105 lost 10 from 105 to 200, 205 lost 0 from 205 to 300, 305 ",
	  { { .stamp = 100 },
	    { 200, MISSED, 0, false },
	    { 300, MISSED | COUNT_STORED, 7, false } } },
	{ "overrun: 4\n",
	  "105 lost 4 from 105 to 200, 205 ",
	  { { .stamp = 100 }, { 200, MISSED | COUNT_STORED, 4, true } } },
	{ "",
	  "105 lost -1 from 105 to 200, 205 ",
	  { { .stamp = 100 }, { 200, MISSED, 0, false } } },
	{ "overrun: 0\ncommit overrun: 2\ndropped events: 4\n",
	  "105 lost 6 from 0 to 105, ",
	  { { .stamp = 100 } } },
};

static uint32_t record_start(uint32_t kind, uint32_t delta_ns)
{
	return tep_is_bigendian() ? kind << 27 | delta_ns : delta_ns << 5 | kind;
}

static void write_page(int fd, const struct page *page)
{
	size_t bytes = (size_t)sysconf(_SC_PAGESIZE);
	AUTO_FREE uint64_t *words = calloc(1, bytes);
	uint32_t records[] = { record_start(TIME_EXTEND, 0), 0, record_start(1, 5), 0 };
	size_t len = page->starts_with_time ? 2 : 1;
	assert_non_null(words);
	words[0] = page->stamp;
	words[1] = len * sizeof(*words) | page->flags;
	memcpy(words + 2, records + 2 * !page->starts_with_time, len * sizeof(*words));
	words[2 + len] = page->stored_count;
	assert_int_equal(write(fd, words, bytes), bytes);
}

static int on_event(void *told, struct tep_record *record, struct kerf_err *e UNUSED)
{
	buffer_printf(told, "%llu ", record->ts);
	return 0;
}

static int on_lost(void *told, const struct merged_ring *ring UNUSED, int64_t count, uint64_t from,
		   uint64_t until, struct kerf_err *e UNUSED)
{
	buffer_printf(told, "lost %" PRId64 " from %" PRIu64 " to %" PRIu64 ", ", count, from,
		      until);
	return 0;
}

static int read_all(struct buffer *told)
{
	AUTO(merge_free)
	struct merge merge = { .event = on_event, .lost = on_lost, .context = told };
	struct instance *instance = calloc(1, sizeof(*instance));
	assert_non_null(instance);
	instance->formats = tep_alloc();
	tep_set_long_size(instance->formats, 8);
	assert_ok(instance_join(instance, &merge, &err));
	assert_int_equal(instance->ring_count, 1);
	int r = merge_read(&merge, UINT64_MAX, SIZE_MAX, &err) ?: merge_finish(&merge, &err);
	close(instance->rings[0].fd);
	instance_close(instance);
	return r;
}

static void each_missed_event_is_counted_once(void **state UNUSED)
{
	for (size_t i = 0; i < COUNT_OF(cases); i++) {
		AUTO(buffer_free) struct buffer told = { 0 };
		AUTO_CLOSE int pages = creat(CPU "/trace_pipe_raw", 0600),
			       stats = creat(CPU "/stats", 0600);
		dprintf(stats, "%s", cases[i].stats);
		for (size_t p = 0; p < COUNT_OF(cases[i].pages) && cases[i].pages[p].stamp; p++)
			write_page(pages, &cases[i].pages[p]);
		assert_ok(read_all(&told));
		assert_string_equal(buffer_string(&told), cases[i].told);
	}
}

static void a_buffer_that_cannot_be_read_is_not_an_empty_one(void **state UNUSED)
{
	AUTO(buffer_free) struct buffer told = { 0 };
	unlink(CPU "/trace_pipe_raw");
	assert_int_equal(mkdir(CPU "/trace_pipe_raw", 0700), 0);
	assert_int_equal(read_all(&told), -EISDIR);
}

static int remove_one(const char *path, const struct stat *st UNUSED, int kind UNUSED,
		      struct FTW *at UNUSED)
{
	return remove(path);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(each_missed_event_is_counted_once),
		cmocka_unit_test(a_buffer_that_cannot_be_read_is_not_an_empty_one),
	};
	char folder[] = "/tmp/kerf-pages-XXXXXX";
	if (!mkdtemp(folder) || chdir(folder) < 0 || mkdir("per_cpu", 0700) < 0 ||
	    mkdir(CPU, 0700) < 0 || tracefs_set_tracing_dir(folder) < 0)
		return 1;
	int failed = cmocka_run_group_tests(tests, NULL, NULL);
	return nftw(folder, remove_one, 4, FTW_DEPTH | FTW_PHYS) < 0 || failed;
}
