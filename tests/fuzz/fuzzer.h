/* What the targets of libFuzzer share. Each takes any bytes, and aborts where a promise breaks. */
#pragma once

#include "format/buffer.h"
#include "format/cleanup.h"
#include "libtrace/kerf-file.h"

typedef void fuzz_target(const uint8_t *bytes, size_t len);
fuzz_target fuzz_file, fuzz_ring, fuzz_statement, fuzz_query, fuzz_ftrace, fuzz_chrome, fuzz_proc,
	fuzz_config, fuzz_listener;

extern struct kerf_err why;

#define REQUIRE(condition) ((condition) ? (void)0 : fuzz_fail(#condition, __FILE__, __LINE__))
_Noreturn void fuzz_fail(const char *condition, const char *file, int line);

/* Gives a file of the working directory these bytes. Returns its descriptor, at the start. */
int fuzz_write(const char *name, const void *bytes, size_t len);
/* Requires a trace to be whole. Gives the count of its events. */
uint64_t fuzz_read_whole(int fd);
/* Runs kerf with a line's words, which have this byte between them. It changes the line. */
int fuzz_run(char *line, char separator);

/* Makes a trace of blocks whose bodies are not compressed, and whose checksums are wrong. */
void fuzz_pack(struct buffer *out, const uint8_t *bytes, size_t len);
