#include "format/block.h"

#include <ctype.h>
#include <xxhash.h>

#define LENGTH_OFFSET 6
#define CHECKSUM_BYTES 4
#define MAX_FEATURE_BYTES 64

void block_header_encode(struct buffer *out, const struct block_header *header, const void *body,
			 size_t body_bytes)
{
	size_t start = out->len;
	buffer_add(out, BLOCK_SYNC, BLOCK_SYNC_BYTES);
	buffer_byte(out, KERF_FORMAT_VERSION);
	buffer_byte(out, (uint8_t)header->kind);
	buffer_fixed(out, 0, 2);
	buffer_fixed(out, body_bytes, 4);
	buffer_fixed(out, header->recording, 8);
	buffer_fixed(out, XXH3_64bits(body, body_bytes), 8);
	buffer_varint(out, 0); /* required features */
	buffer_varint(out, header->sequence);
	buffer_varint(out, header->events_before);
	buffer_svarint(out, header->first_ns);
	buffer_varint(out, (uint64_t)header->last_ns - (uint64_t)header->first_ns);
	buffer_varint(out, (uint64_t)header->floor_ns - (uint64_t)header->last_ns);
	buffer_varint(out, header->late);
	buffer_varint(out, header->primer);
	buffer_varint(out, header->type_count);
	for (uint32_t i = 0, next = 0; i < header->type_count; i++) {
		buffer_varint(out, header->counts[i].type - next);
		buffer_varint(out, header->counts[i].rows);
		next = header->counts[i].type + 1;
	}
	if (out->failed)
		return;

	size_t len = out->len - start + CHECKSUM_BYTES;
	out->data[start + LENGTH_OFFSET] = (char)(len & 0xff);
	out->data[start + LENGTH_OFFSET + 1] = (char)(len >> 8);
	buffer_fixed(out, XXH32(out->data + start, len - CHECKSUM_BYTES, 0), CHECKSUM_BYTES);
}

size_t block_header_length(const uint8_t *prefix)
{
	size_t len = prefix[LENGTH_OFFSET] | (size_t)prefix[LENGTH_OFFSET + 1] << 8;
	if (memcmp(prefix, BLOCK_SYNC, BLOCK_SYNC_BYTES) != 0)
		return 0;
	return len >= BLOCK_PREFIX_BYTES + CHECKSUM_BYTES ? len : 0;
}

/* This version knows no features, so any that is listed is refused. */
static int refuse_features(struct cursor *c, struct kerf_err *err)
{
	if (!cursor_varint(c))
		return 0;

	struct cursor text = cursor_counted(c, MAX_FEATURE_BYTES);
	char name[MAX_FEATURE_BYTES + 1] = "";
	for (size_t i = 0; i < text.len; i++)
		name[i] = (char)(text.base[i] < 0x80 && isprint(text.base[i]) ? text.base[i] : '?');
	return kerf_fail(err, ENOTSUP, "needs the feature '%s', which a newer Kerf has", name);
}

static int64_t take_later(struct cursor *c, int64_t from_ns)
{
	uint64_t step_ns = cursor_varint(c);
	if (from_ns >= -KERF_MAX_TIME_NS && from_ns < KERF_MAX_TIME_NS &&
	    step_ns < (uint64_t)KERF_MAX_TIME_NS - (uint64_t)from_ns)
		return from_ns + (int64_t)step_ns;
	cursor_reject(c, "a time is out of range");
	return 0;
}

static void take_counts(struct cursor *c, struct block_header *header)
{
	header->type_count = cursor_count(c, BLOCK_MAX_TYPES);
	header->rows = 0;
	for (uint32_t i = 0, next = 0; i < header->type_count; i++) {
		struct block_count *count = &header->counts[i];
		count->type = next + cursor_count(c, KERF_MAX_TYPES);
		count->rows = cursor_count(c, BLOCK_MAX_ROWS - header->rows);
		if (count->type >= KERF_MAX_TYPES || !count->rows)
			cursor_reject(c, "a count of events is out of range");
		header->rows += count->rows;
		next = count->type + 1;
	}
}

int block_header_decode(const uint8_t *bytes, struct block_header *ret, struct kerf_err *err)
{
	size_t len = block_header_length(bytes) - CHECKSUM_BYTES;
	struct cursor checksum = cursor_over(bytes + len, CHECKSUM_BYTES);
	if (cursor_fixed(&checksum, CHECKSUM_BYTES) != XXH32(bytes, len, 0))
		return kerf_fail(err, EBADMSG, "a block's header fails its checksum");

	struct cursor c = cursor_over(bytes, len);
	cursor_bytes(&c, BLOCK_SYNC_BYTES);
	unsigned version = (unsigned)cursor_fixed(&c, 1);
	if (!version)
		return kerf_fail(err, ENOTSUP,
				 "is from before the first release of Kerf, whose format it lacks");
	if (version > KERF_FORMAT_VERSION)
		return kerf_fail(
			err, ENOTSUP,
			"has format version %u, and this Kerf reads up to %d: use a newer Kerf",
			version, KERF_FORMAT_VERSION);

	ret->kind = (enum block_kind)cursor_fixed(&c, 1);
	ret->header_bytes = (uint32_t)cursor_fixed(&c, 2);
	ret->body_bytes = (uint32_t)cursor_fixed(&c, 4);
	ret->recording = cursor_fixed(&c, 8);
	ret->body_checksum = cursor_fixed(&c, 8);
	TRY(refuse_features(&c, err));
	if (ret->kind < BLOCK_CATALOG ||
	    (ret->kind > BLOCK_RESUMPTION && ret->kind < BLOCK_OPTIONAL))
		return kerf_fail(err, ENOTSUP, "needs blocks of kind %d, which a newer Kerf has",
				 (int)ret->kind);

	ret->sequence = cursor_varint(&c);
	ret->events_before = cursor_varint(&c);
	ret->first_ns = cursor_svarint(&c);
	ret->last_ns = take_later(&c, ret->first_ns);
	ret->floor_ns = take_later(&c, ret->last_ns);
	ret->late = cursor_count(&c, BLOCK_MAX_ROWS);
	ret->primer = cursor_varint(&c);
	take_counts(&c, ret);
	if (ret->late > ret->rows || ret->body_bytes > BLOCK_MAX_BODY_BYTES ||
	    (ret->sequence | ret->events_before) >> 62)
		cursor_reject(&c, "a length or count is past its limit");
	return cursor_check(&c, "a block's header", err);
}

bool block_body_is_intact(const struct block_header *header, const void *body)
{
	return XXH3_64bits(body, header->body_bytes) == header->body_checksum;
}
