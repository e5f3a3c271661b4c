#include "libtrace/text_file.h"

#include <stdio.h>

#define BYTE_ORDER_MARK "\xef\xbb\xbf"

int text_file_read(const char *path, size_t most_kib, struct buffer *ret, struct kerf_err *err)
{
	char bytes[4096];
	const char *name = path ?: "standard input";
	FILE *file = path ? fopen(path, "re") : stdin;
	for (size_t got; file && !ret->failed && ret->len <= most_kib << 10 &&
			 (got = fread(bytes, 1, sizeof(bytes), file));)
		buffer_add(ret, bytes, got);
	int code = !file || ferror(file) ? errno : 0;
	if (file && path)
		fclose(file);

	if (code)
		return kerf_fail(err, code, "cannot read %s: %m", name);
	if (ret->len > most_kib << 10)
		return kerf_fail(err, E2BIG, "%s is larger than the limit of %zu %s", name,
				 most_kib < 1024 ? most_kib : most_kib >> 10,
				 most_kib < 1024 ? "KiB" : "MiB");
	buffer_reserve(ret, 1);
	TRY(buffer_check(ret, err));
	if (strlen(buffer_string(ret)) < ret->len)
		return kerf_fail(err, EILSEQ,
				 "%s has NUL bytes, as UTF-16 does; save it as UTF-8 text", name);
	if (!strncmp(ret->data, BYTE_ORDER_MARK, 3))
		memmove(ret->data, ret->data + 3, (ret->len -= 3) + 1);
	return 0;
}
