#include "analyze/export/sheets.h"

#include <fcntl.h>

/* Of one sheet, and of all, before they are written. */
#define SHEET_BYTES (2u << 20)
#define ALL_BYTES (32u << 20)

void sheets_free(struct sheets *s)
{
	size_t at = 0;
	for (struct sheet *sheet; (sheet = slots_next(&s->by_key, &at)); free(sheet))
		buffer_free(&sheet->rows);
	slots_free(&s->by_key);
	buffer_free(&s->packed);
	ZSTD_freeCCtx(s->compressor);
}

int sheets_add(struct sheets *s, uint64_t key, struct buffer *path, struct sheet **ret)
{
	struct sheet *sheet = *ret =
		path->failed ? NULL : calloc(1, sizeof(*sheet) + path->len + 1);
	if (!sheet || !slots_add(&s->by_key, hash_word(0, key), sheet)) {
		free(sheet);
		return kerf_no_memory(s->export->err);
	}
	memcpy(sheet->path, path->data, TAKE(path->len, 0));
	return 0;
}

static int pack(struct sheets *s, const struct buffer *rows)
{
	size_t room = ZSTD_compressBound(rows->len);
	char *to = buffer_reserve(&s->packed, room);
	size_t len = to ? ZSTD_compress2(s->compressor, to, room, rows->data, rows->len) : 0;
	if (!to || ZSTD_isError(len))
		return kerf_no_memory(s->export->err);
	s->packed.len = len;
	return 0;
}

static int flush(struct sheets *s, struct sheet *sheet)
{
	AUTO(buffer_free) struct buffer rows = TAKE(sheet->rows, (struct buffer){ 0 });
	AUTO_CLOSE int fd = open(sheet->path,
				 O_WRONLY | O_CREAT | O_CLOEXEC |
					 (TAKE(sheet->exists, true) ? O_APPEND : O_TRUNC),
				 0600);
	if (fd < 0)
		return kerf_fail(s->export->err, errno, "cannot write %s: %m", sheet->path);
	s->held_bytes -= rows.len;
	TRY(s->compressor ? pack(s, &rows) : 0);
	return export_write(s->export, fd, s->compressor ? &s->packed : &rows);
}

int sheets_flush(struct sheets *s)
{
	size_t at = 0;
	for (struct sheet *sheet; (sheet = slots_next(&s->by_key, &at));)
		TRY(sheet->rows.len ? flush(s, sheet) : 0);
	return 0;
}

int sheets_end_row(struct sheets *s, struct sheet *sheet, size_t start)
{
	TRY(buffer_check(&sheet->rows, s->export->err));
	s->held_bytes += sheet->rows.len - start;
	return sheet->rows.len >= SHEET_BYTES ? flush(s, sheet)
	       : s->held_bytes >= ALL_BYTES   ? sheets_flush(s)
					      : 0;
}
