/* Statements, a line each: checked as formats, and carried out as texts. */
#include "libtrace/state/statement.h"

#include "format/value.h"
#include "libtrace/emit/conversion.h"
#include "tests/fuzz/fuzzer.h"

static const struct kerf_field text_field = { .name = "text", .kind = KERF_STRING };

void fuzz_statement(const uint8_t *bytes, size_t len)
{
	AUTO_FREE char *lines = strndup((const char *)bytes, len);
	AUTO_CLOSE int fd = fuzz_write("t", NULL, 0);
	struct kerf_writer *writer;
	const struct kerf_type *type;
	int64_t count = 0;
	REQUIRE(kerf_writer_open_fd(fd, 0, &writer, &why) == 0);
	REQUIRE(kerf_writer_add_type(writer,
				     &(struct kerf_type){ .name = STATEMENT_TYPE,
							  .fields = &text_field,
							  .field_count = 1 },
				     &type, &why) == 0);
	for (char *rest = lines, *line; (line = strsep(&rest, "\n")); count++) {
		struct kerf_value text = value_string(line);
		if (*line == '#' && !kerf_conversion_fault(line)) {
			int keys = statement_check(line, true, &why);
			REQUIRE(keys == -EINVAL || (keys >= 0 && keys <= CONVERSION_MAX_ARGUMENTS));
		}
		REQUIRE(format_stem(line, text.size) <= text.size);
		REQUIRE(kerf_writer_add(writer, type, count,
					&(struct kerf_origin){ 1 + count % 2, 1, 0 }, &text,
					&why) == 0);
	}
	kerf_writer_checkpoint(writer);
	REQUIRE(kerf_writer_close(writer, &why) == 0);
	REQUIRE(fuzz_read_whole(fd) == (uint64_t)count);
	REQUIRE(fuzz_run((char[]){ "state t" }, ' ') != 3);
}
