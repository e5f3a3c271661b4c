/* A trace with right checksums and any contents, through the command that its first byte picks. */
#include <xxhash.h>

#include "format/block.h"
#include "format/frames.h"
#include "tests/fuzz/fuzzer.h"

enum {
	VERSION_AT = 4,
	KIND_AT = 5,
	BODY_BYTES_AT = 8,
	BODY_CHECKSUM_AT = 20,
	FIXED_BYTES = 32
};

static const char *const questions[] = {
	"check t",
	"info t",
	"list t",
	"dump t",
	"dump t --json --from 2ms",
	"dump t --wall --under 10",
	"tree t",
	"tree t --no-fold --json",
	"explain t",
	"top t",
	"top t --prometheus",
	"state t --by pid",
	"stats t",
	"stats t q[*] duration(span) --every 1s",
	"stats t duration(syscall) --by name",
	"stats t duration(runq) duration(oncpu) --by comm",
	"stats t depth(block) duration(block) --by device",
	"stats t duration(function) --slowest 3",
	"stats t rate(proc:sample.cpu_ns) --by comm",
	"hist t duration(io,Start,Done)",
	"plot t q[*]",
	"profile t --tree",
	"compare t t",
	"export t --format chrome -o -",
	"cut t -o - --redact",
	"cut t -o - --from 2ms --comm w*",
	"merge t t -o -",
	"sql t --schema",
	"sql t select*from\"processes\",spans,losses",
	"script t --generate",
};

static void put_fixed(char *at, uint64_t value, size_t bytes)
{
	for (size_t i = 0; i < bytes; i++)
		at[i] = (char)(value >> 8 * i);
}

/* A version of 0xff leaves the body as it is, so that frames are fuzzed too. */
static void put_block(struct buffer *out, const uint8_t *bytes, size_t len)
{
	static struct packer packer;
	static struct buffer body;
	size_t header_bytes = len >= FIXED_BYTES ? block_header_length(bytes) : 0, start = out->len;
	if (header_bytes < FIXED_BYTES || header_bytes > len) {
		buffer_add(out, bytes, len);
		return;
	}
	bool is_packed = bytes[VERSION_AT] != 0xff && bytes[KIND_AT] != BLOCK_INDEX;
	body.len = 0;
	buffer_add(is_packed ? &packer.raw : &body, bytes + header_bytes, len - header_bytes);
	REQUIRE(!is_packed || packer_finish(&packer, -100, &body, &why) == 0);
	buffer_add(out, bytes, header_bytes);
	buffer_add(out, body.data, body.len);

	char *header = out->data + start;
	header[VERSION_AT] = KERF_FORMAT_VERSION;
	put_fixed(header + BODY_BYTES_AT, body.len, 4);
	put_fixed(header + BODY_CHECKSUM_AT, XXH3_64bits(body.data, body.len), 8);
	put_fixed(header + header_bytes - 4, XXH32(header, header_bytes - 4, 0), 4);
}

void fuzz_pack(struct buffer *out, const uint8_t *bytes, size_t len)
{
	for (const uint8_t *end = bytes + len, *next; bytes < end; bytes = next) {
		next = memmem(bytes + 1, (size_t)(end - bytes) - 1, BLOCK_SYNC, BLOCK_SYNC_BYTES)
			       ?: end;
		put_block(out, bytes, (size_t)(next - bytes));
	}
}

void fuzz_file(const uint8_t *bytes, size_t len)
{
	AUTO(buffer_free) struct buffer trace = { 0 };
	AUTO_FREE char *question = strdup(questions[bytes[0] % COUNT_OF(questions)]);
	buffer_add(&trace, FILE_MAGIC, FILE_MAGIC_BYTES);
	fuzz_pack(&trace, bytes + 1, len - 1);
	close(fuzz_write("t", trace.data, trace.len));
	fuzz_run(question, ' ');
}
