/* Telling a format from its first bytes. */
#include <sys/stat.h>

#include "analyze/import/chrome/chrome.h"
#include "analyze/import/ctf/folders.h"
#include "analyze/import/ftrace/line.h"
#include "analyze/import/text_source.h"
#include "format/block.h"
#include "format/cleanup.h"

#define HEAD_BYTES (1 << 20)
#define MAGIC(bytes) bytes, sizeof(bytes) - 1
#define TRACEDAT "\x17\x08\x44tracing"

static const struct {
	const char *magic;
	size_t len;
	const char *what;
} refused[] = {
	{ MAGIC("PERFILE2"),
	  "perf.data; convert it with 'perf data convert -i FILE --to-ctf FOLDER'" },
	{ MAGIC("2ELIFREP"),
	  "perf.data; convert it with 'perf data convert -i FILE --to-ctf FOLDER'" },
	{ MAGIC("\xc1\x1f\xfc\xc1"), "one stream of a CTF trace; give the folder that holds it" },
	{ MAGIC("\xc1\xfc\x1f\xc1"), "one stream of a CTF trace; give the folder that holds it" },
	{ MAGIC("\x57\x1d\xd1\x75"), "the metadata of a CTF trace; give the folder that holds it" },
	{ MAGIC("\x75\xd1\x1d\x57"), "the metadata of a CTF trace; give the folder that holds it" },
	{ MAGIC("/* CTF 1"), "the metadata of a CTF trace; give the folder that holds it" },
	{ MAGIC("\xff\xfe"), "text in UTF-16; convert it with 'iconv -f UTF-16 -t UTF-8'" },
	{ MAGIC("\xfe\xff"), "text in UTF-16; convert it with 'iconv -f UTF-16 -t UTF-8'" },
	{ MAGIC("\xfd"
		"7zXZ"),
	  "packed with xz; unpack it with 'xz -d'" },
	{ MAGIC("\x28\xb5\x2f\xfd"), "packed with zstd; unpack it with 'zstd -d'" },
	{ MAGIC("BZh9"), "packed with bzip2; unpack it with 'bzip2 -d'" },
	{ MAGIC("PK\3\4"), "a zip archive; unpack it with 'unzip'" },
	{ MAGIC("TRACE:\n\x78\x9c"),
	  "packed by 'atrace -z'; record without -z, or use 'systrace --from-file'" },
};

static bool starts_with(const struct buffer *head, const char *magic, size_t len)
{
	return head->data && head->len >= len && !memcmp(head->data, magic, len);
}

/* Its packets are all the field 1 of one message. */
static bool is_perfetto(const struct buffer *head)
{
	int packets = 0;
	for (size_t at = 0; packets < 4 && at + 4 < head->len && head->data[at] == '\n';
	     packets++) {
		size_t size = 0;
		for (int shift = 0; shift < 21; shift += 7) {
			size |= (size_t)(head->data[++at] & 0x7f) << shift;
			if (!(head->data[at] & 0x80))
				break;
		}
		at += 1 + size;
	}
	return packets == 4 && memchr(head->data, 0, head->len);
}

static const char *refusal_of(const struct buffer *head, bool is_packed)
{
	for (size_t i = 0; i < COUNT_OF(refused); i++)
		if (starts_with(head, refused[i].magic, refused[i].len))
			return refused[i].what;
	if (head->len > 262 && !memcmp(head->data + 257, "ustar", 5))
		return "a tar archive; unpack it with 'tar -xf'";
	if (is_packed &&
	    (starts_with(head, MAGIC(TRACEDAT)) || starts_with(head, MAGIC(FILE_MAGIC))))
		return "packed with gzip; unpack it with 'gzip -d'";
	return is_perfetto(head)
		       ? "a Perfetto trace; convert it with 'traceconv json FILE OUT.json'"
		       : NULL;
}

int import_detect(const struct foreign *source, const struct importer **ret, struct kerf_err *err)
{
	AUTO(buffer_free) struct buffer head = { 0 };
	AUTO(text_source_close) struct text_source text = { 0 };
	char magic[FILE_MAGIC_BYTES];
	struct stat st;
	*ret = NULL;
	if (fstat(source->fd, &st) == 0 && S_ISDIR(st.st_mode)) {
		*ret = ctf_is_below(source->path) ? &ctf_importer : NULL;
		return 0;
	}
	if (pread(source->fd, magic, sizeof(magic), 0) <= 0 ||
	    !memcmp(magic, FILE_MAGIC, sizeof(magic)))
		return 0;

	TRY(text_source_open(&text, source->fd, err));
	while (head.len < HEAD_BYTES && !head.failed && text_source_turn(&text))
		buffer_add(&head, text.at, (size_t)(text.end - text.at));
	TRY(buffer_check(&head, err));
	const char *what = refusal_of(&head, *magic == 0x1f);
	if (what)
		return kerf_fail(err, ENOTSUP, "%s is %s", source->name, what);
	*ret = starts_with(&head, MAGIC(TRACEDAT))	    ? &tracedat_importer
	       : chrome_is_in(buffer_string(&head))	    ? &chrome_importer
	       : ftrace_is_in((char *)buffer_string(&head)) ? &ftrace_importer
							    : NULL;
	return 0;
}
