/* What the unit tests share: cmocka, seeded numbers, and traces in memory. */
#pragma once

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "format/block.h"
#include "format/cleanup.h"
#include "format/value.h"
#include "libtrace/kerf-file.h"

extern struct kerf_err err;

/* Fails with the message in err. */
#define assert_ok(call)                                         \
	do {                                                    \
		if ((call) < 0) {                               \
			fail_msg("%s: %s", #call, err.message); \
			abort();                                \
		}                                               \
	} while (0)

void assert_mentions(const char *text, const char *part);

void random_seed(uint64_t seed);
uint64_t random_bits(void);
uint64_t random_below(uint64_t limit);
/* Of any magnitude, and often at an edge. */
uint64_t random_number(void);

/* A file in memory that holds these bytes, with its position at the start. */
int memory_file(const void *bytes, size_t len);
/* The whole contents of one. */
struct buffer file_bytes(int fd);

/* The blocks of an intact trace, in order. */
struct block_place {
	size_t offset, bytes;
	struct block_header header; /* without counts */
};

size_t list_blocks(const struct buffer *trace, struct block_place *ret, size_t most);
/* Makes the checksum of the header at this offset right again. */
void mend_header(struct buffer *trace, size_t offset);
