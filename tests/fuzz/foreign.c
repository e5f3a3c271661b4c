/* Other tools' text. Whatever an import accepts is a whole trace. */
#include "analyze/import/import.h"
#include "tests/fuzz/fuzzer.h"

static void import(const struct importer *importer, const uint8_t *bytes, size_t len)
{
	const struct importer *detected;
	struct import_report report = { 0 };
	AUTO_CLOSE int fd = fuzz_write("source", bytes, len), output = fuzz_write("t", NULL, 0);
	const struct foreign source = { "source", "source", fd };
	import_detect(&source, &detected, &why);
	if (import_convert(importer, &source, output, &report, &why) == 0)
		fuzz_read_whole(output);
	else
		REQUIRE(*why.message);
}

void fuzz_ftrace(const uint8_t *bytes, size_t len)
{
	import(&ftrace_importer, bytes, len);
}

void fuzz_chrome(const uint8_t *bytes, size_t len)
{
	import(&chrome_importer, bytes, len);
}
