#include "tests/unit/support.h"

#include <sys/mman.h>
#include <xxhash.h>

#include "format/slots.h"

struct kerf_err err;
static uint64_t state;

void assert_mentions(const char *text, const char *part)
{
	if (!strstr(text, part))
		fail_msg("'%s' lacks '%s'", text, part);
}

void random_seed(uint64_t seed)
{
	state = seed << 40;
}

uint64_t random_bits(void)
{
	return hash_word(0, ++state);
}

uint64_t random_below(uint64_t limit)
{
	return random_bits() % limit;
}

uint64_t random_number(void)
{
	static const uint64_t edges[] = {
		0, 1, UINT64_MAX, INT64_MAX, (uint64_t)INT64_MIN, 255, 256
	};
	if (!random_below(8))
		return edges[random_below(COUNT_OF(edges))];
	uint64_t number = random_bits() >> random_below(64);
	return random_below(4) ? number : 0 - number;
}

int memory_file(const void *bytes, size_t len)
{
	int fd = memfd_create("test", MFD_CLOEXEC);
	assert_true(fd >= 0);
	assert_int_equal(len ? pwrite(fd, bytes, len, 0) : 0, len);
	return fd;
}

struct buffer file_bytes(int fd)
{
	struct buffer bytes = { 0 };
	size_t len = (size_t)lseek(fd, 0, SEEK_END);
	assert_int_equal(pread(fd, buffer_reserve(&bytes, len), len, 0), len);
	bytes.len = len;
	lseek(fd, 0, SEEK_SET);
	return bytes;
}

size_t list_blocks(const struct buffer *trace, struct block_place *ret, size_t most)
{
	static struct block_count counts[BLOCK_MAX_TYPES];
	size_t count = 0;
	for (size_t at = FILE_MAGIC_BYTES; at < trace->len; at += ret[count++].bytes) {
		assert_true(count < most);
		ret[count].header.counts = counts;
		assert_ok(block_header_decode((const uint8_t *)trace->data + at, &ret[count].header,
					      &err));
		ret[count].offset = at;
		ret[count].bytes =
			(size_t)ret[count].header.header_bytes + ret[count].header.body_bytes;
	}
	return count;
}

void mend_header(struct buffer *trace, size_t offset)
{
	uint8_t *header = (uint8_t *)trace->data + offset;
	size_t len = block_header_length(header) - 4;
	uint32_t checksum = XXH32(header, len, 0);
	for (size_t i = 0; i < 4; i++)
		header[len + i] = (uint8_t)(checksum >> 8 * i);
}
