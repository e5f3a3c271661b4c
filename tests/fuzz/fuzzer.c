/* One program for all targets. $KERF_FUZZ names one; tests/fuzz/run prepares its folder. */
#include "tests/fuzz/fuzzer.h"

#include <fcntl.h>
#include <locale.h>
#include <sanitizer/common_interface_defs.h>
#include <stdio.h>

#include "analyze/commands/commands.h"

#define MOST_WORDS 32

int LLVMFuzzerInitialize(int *argc, char ***argv);
int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t len);

static const struct {
	const char *name;
	fuzz_target *run;
} targets[] = {
	{ "file", fuzz_file },	 { "ring", fuzz_ring },	    { "statement", fuzz_statement },
	{ "query", fuzz_query }, { "ftrace", fuzz_ftrace }, { "chrome", fuzz_chrome },
	{ "proc", fuzz_proc },	 { "config", fuzz_config }, { "listener", fuzz_listener },
};

static fuzz_target *chosen;
struct kerf_err why;

void fuzz_fail(const char *condition, const char *file, int line)
{
	char text[2 * sizeof(why)];
	snprintf(text, sizeof(text), "%s:%d: not true: %s; %s", file, line, condition, why.message);
	__sanitizer_report_error_summary(text);
	abort();
}

int fuzz_write(const char *name, const void *bytes, size_t len)
{
	int fd = open(name, O_RDWR | O_CREAT | O_CLOEXEC, 0600);
	REQUIRE(fd >= 0 && pwrite(fd, bytes ?: "", len, 0) == (ssize_t)len &&
		ftruncate(fd, (off_t)len) == 0);
	return fd;
}

uint64_t fuzz_read_whole(int fd)
{
	struct kerf_reader *reader;
	const struct kerf_batch *batch;
	lseek(fd, 0, SEEK_SET);
	REQUIRE(kerf_reader_open_fd(fd, &reader, &why) == 0);
	kerf_reader_keep_checkpoints(reader);
	for (int r; (r = kerf_reader_next_batch(reader, &batch, &why));)
		REQUIRE(r > 0);
	uint64_t events = kerf_reader_totals(reader)->events;
	kerf_reader_close(reader);
	return events;
}

int fuzz_run(char *line, char separator)
{
	char *words[MOST_WORDS + 1] = { 0 };
	int count = 0;
	while (line && count < MOST_WORDS)
		words[count++] = strsep(&line, (char[]){ separator, '\0' });
	int status = commands_run(count, words);
	REQUIRE(status >= 0 && status <= EXIT_UNJUDGED);
	return status;
}

int LLVMFuzzerInitialize(int *argc UNUSED, char ***argv UNUSED)
{
	setlocale(LC_CTYPE, "C.UTF-8");
	for (size_t i = 0; i < COUNT_OF(targets); i++)
		if (!strcmp(targets[i].name, getenv("KERF_FUZZ") ?: ""))
			chosen = targets[i].run;
	REQUIRE(chosen);
	return 0;
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t len)
{
	*why.message = '\0';
	if (len)
		chosen(bytes, len);
	return 0;
}
