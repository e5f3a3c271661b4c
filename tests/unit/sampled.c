#include "tests/unit/sampled.h"

#include "analyze/view/event_line.h"
#include "tests/unit/support.h"

struct buffer sampled_lines(unsigned kind, const char *const *texts)
{
	const struct system_kind *of = &system_kinds[kind];
	struct procfs nothing = { .fd = -1 };
	AUTO(sampling_free)
	struct sampling sampling = {
		.series.scales = of->scales, .procfs = &nothing, .sysfs = &nothing, .err = &err
	};
	AUTO_CLOSE int fd = memory_file(NULL, 0);
	assert_ok(kerf_writer_open_fd(fd, 0, &sampling.series.writer, &err));
	assert_ok(kerf_writer_add_type(
		sampling.series.writer,
		&(struct kerf_type){ .name = of->type_name,
				     .fields = of->fields,
				     .field_count = (uint32_t)of->field_count },
		&sampling.series.type, &err));
	for (; *texts; texts++, sampling.time_ns++)
		assert_ok(of->parse(&sampling, *texts));
	assert_ok(kerf_writer_close(sampling.series.writer, &err));

	AUTO(arena_free) struct arena arena = { 0 };
	struct buffer lines = { 0 };
	struct kerf_reader *reader;
	const struct kerf_batch *batch;
	lseek(fd, 0, SEEK_SET);
	assert_ok(kerf_reader_open_fd(fd, &reader, &err));
	while (kerf_reader_next_batch(reader, &batch, &err) > 0) {
		struct event_layout layout;
		assert_ok(event_layout_make(batch->groups->type, &arena, &layout, &err));
		for (uint32_t i = 0; i < batch->rows; i++) {
			event_line_put(&lines, &layout, batch->groups, i);
			buffer_byte(&lines, '\n');
		}
	}
	kerf_reader_close(reader);
	return lines;
}
