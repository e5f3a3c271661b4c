/* A configuration, with each option's own syntax. Nothing is recorded. */
#include <getopt.h>

#include "record/options.h"
#include "tests/fuzz/fuzzer.h"

void fuzz_config(const uint8_t *bytes, size_t len)
{
	char *words[] = { "kerf-record", "--no-config", "--config", "record.conf",
			  "--",		 "true",	NULL };
	AUTO(options_free) struct options options;
	close(fuzz_write("record.conf", bytes, len));
	optind = 0;
	if (options_parse(COUNT_OF(words) - 1, words, &options, &why) < 0)
		REQUIRE(*why.message);
}
