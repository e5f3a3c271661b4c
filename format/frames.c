#include "format/frames.h"

#include "format/block.h"

#define ONE_FRAME_BYTES 16384
#define LEAST_FRAME_BYTES 1024
#define MAX_FRAMES 65536

struct frame {
	const uint8_t *packed; /* NULL once expanded */
	uint32_t packed_bytes, raw_offset, raw_bytes;
};

void packer_free(struct packer *packer)
{
	buffer_free(&packer->raw);
	buffer_free(&packer->cuts);
	buffer_free(&packer->packed);
	ZSTD_freeCCtx(packer->zstd);
	packer->zstd = NULL;
}

void packer_cut(struct packer *packer)
{
	buffer_add(&packer->cuts, &packer->raw.len, sizeof(packer->raw.len));
}

static int pack_frame(struct packer *packer, size_t from, size_t to, struct buffer *body,
		      struct kerf_err *err)
{
	size_t room = ZSTD_compressBound(to - from);
	char *packed = buffer_reserve(&packer->packed, room);
	if (!packed)
		return kerf_no_memory(err);

	ZSTD_CCtx_refPrefix(packer->zstd, packer->primer.base, packer->primer.len);
	size_t len = ZSTD_compress2(packer->zstd, packed, room, packer->raw.data + from, to - from);
	if (ZSTD_isError(len))
		return kerf_fail(err, ENOMEM, "cannot compress: %s", ZSTD_getErrorName(len));
	buffer_varint(body, to - from);
	buffer_counted(body, packed, len);
	return 0;
}

static int pack_frames(struct packer *packer, struct buffer *body, struct kerf_err *err)
{
	const size_t *cuts = (const size_t *)packer->cuts.data;
	size_t len = packer->raw.len, from = 0;
	size_t cut_count = len > ONE_FRAME_BYTES ? packer->cuts.len / sizeof(*cuts) : 0;

	/* Small pieces share a frame with each other, but not with a large one. */
	for (size_t i = 0; i < cut_count; i++) {
		size_t next = i + 1 < cut_count ? cuts[i + 1] : len;
		if (cuts[i] > from && (cuts[i] - from >= LEAST_FRAME_BYTES ||
				       next - cuts[i] >= 16 * (size_t)LEAST_FRAME_BYTES)) {
			TRY(pack_frame(packer, from, cuts[i], body, err));
			from = cuts[i];
		}
	}
	return from < len ? pack_frame(packer, from, len, body, err) : 0;
}

int packer_finish(struct packer *packer, int level, struct buffer *body, struct kerf_err *err)
{
	TRY(buffer_check(&packer->raw, err));
	TRY(buffer_check(&packer->cuts, err));
	if (packer->raw.len > BLOCK_MAX_RAW_BYTES)
		return kerf_fail(err, E2BIG, "a block of %zu bytes is too large", packer->raw.len);
	if (!packer->zstd && !(packer->zstd = ZSTD_createCCtx()))
		return kerf_no_memory(err);

	ZSTD_CCtx_setParameter(packer->zstd, ZSTD_c_compressionLevel, level);
	ZSTD_CCtx_setParameter(packer->zstd, ZSTD_c_contentSizeFlag, 0);
	/* In a large plane a short match is chance, and costs more than its bytes do. */
	ZSTD_CCtx_setParameter(packer->zstd, ZSTD_c_minMatch,
			       packer->raw.len > ONE_FRAME_BYTES ? 7 : 0);
	body->len = 0;
	int r = pack_frames(packer, body, err);
	packer->raw.len = packer->cuts.len = packer->primer.len = 0;
	return r < 0 ? r : buffer_check(body, err);
}

void unpacker_free(struct unpacker *unpacker)
{
	ZSTD_freeDCtx(unpacker->zstd);
	*unpacker = (struct unpacker){ 0 };
}

/* Lists the frames if there is room for them; either way, counts and measures them. */
static int walk_frames(struct unpacker *unpacker, struct cursor c, struct kerf_err *err)
{
	unpacker->frame_count = 0;
	unpacker->raw_bytes = 0;
	while (cursor_left(&c)) {
		uint32_t raw_bytes = cursor_count(&c, BLOCK_MAX_RAW_BYTES - unpacker->raw_bytes);
		struct cursor packed = cursor_counted(&c, BLOCK_MAX_BODY_BYTES);
		if (unpacker->frame_count == MAX_FRAMES)
			cursor_reject(&c, "there are too many");
		if (unpacker->frames)
			unpacker->frames[unpacker->frame_count] = (struct frame){
				.packed = packed.base,
				.packed_bytes = (uint32_t)packed.len,
				.raw_offset = (uint32_t)unpacker->raw_bytes,
				.raw_bytes = raw_bytes,
			};
		unpacker->frame_count++;
		unpacker->raw_bytes += raw_bytes;
	}
	return cursor_check(&c, "a block's frames", err);
}

int unpacker_open(struct unpacker *unpacker, const void *body, size_t len, struct arena *arena,
		  struct kerf_err *err)
{
	unpacker->frames = NULL;
	TRY(walk_frames(unpacker, cursor_over(body, len), err));
	if (!unpacker->zstd)
		unpacker->zstd = ZSTD_createDCtx();
	unpacker->frames = ARENA_ARRAY(arena, struct frame, unpacker->frame_count);
	unpacker->raw = arena_take(arena, unpacker->raw_bytes);
	if (!unpacker->zstd || !unpacker->frames || !unpacker->raw)
		return kerf_no_memory(err);
	return walk_frames(unpacker, cursor_over(body, len), err);
}

static uint32_t frame_at(const struct unpacker *unpacker, size_t offset)
{
	uint32_t low = 0, high = unpacker->frame_count;
	while (high - low > 1) {
		uint32_t middle = (low + high) / 2;
		if (unpacker->frames[middle].raw_offset <= offset)
			low = middle;
		else
			high = middle;
	}
	return low;
}

int unpacker_read(struct unpacker *unpacker, size_t offset, size_t len, struct cursor *ret,
		  struct kerf_err *err)
{
	if (offset > unpacker->raw_bytes || len > unpacker->raw_bytes - offset)
		return kerf_fail(err, EBADMSG, "a column lies outside its block");

	for (uint32_t i = frame_at(unpacker, offset); i < unpacker->frame_count; i++) {
		struct frame *frame = &unpacker->frames[i];
		if (frame->raw_offset >= offset + len)
			break;
		if (!frame->packed)
			continue;
		ZSTD_DCtx_refPrefix(unpacker->zstd, unpacker->primer.base, unpacker->primer.len);
		size_t got =
			ZSTD_decompressDCtx(unpacker->zstd, unpacker->raw + frame->raw_offset,
					    frame->raw_bytes, frame->packed, frame->packed_bytes);
		if (got != frame->raw_bytes)
			return kerf_fail(err, EBADMSG, "a frame does not expand: %s",
					 ZSTD_isError(got) ? ZSTD_getErrorName(got) : "too short");
		frame->packed = NULL;
	}
	*ret = cursor_over(unpacker->raw + offset, len);
	return 0;
}
