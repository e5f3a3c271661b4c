/* A command's words, a line each, on a trace that has some of everything. */
#include <stdio.h>

#include "tests/fuzz/fuzzer.h"

/* These would write files, or wait. Long options can be abbreviated. */
static bool is_harmless(const char *words)
{
	for (const char *at = words; (at = strstr(at, "\n-")); at++)
		if (at[2] != '-' || !strncmp(at + 3, "o", 1) || !strncmp(at + 3, "fo", 2))
			return false;
	return true;
}

void fuzz_query(const uint8_t *bytes, size_t len)
{
	static const char *const commands[] = { "stats", "hist", "plot", "dump", "state", "tree" };
	AUTO_FREE char *words = NULL;
	REQUIRE(asprintf(&words, "%s\nsample.kerf\n%.*s", commands[bytes[0] % COUNT_OF(commands)],
			 (int)len - 1, bytes + 1) > 0);
	if (is_harmless(words))
		fuzz_run(words, '\n');
}
