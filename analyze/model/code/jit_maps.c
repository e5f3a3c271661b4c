/* The file in which a JIT compiler names its code: lines of "START SIZE NAME", in hexadecimal. */
#include <stdio.h>
#include <sys/stat.h>

#include "analyze/model/code/code.h"
#include "format/cleanup.h"

#define BYTE_ORDER_MARK "\xef\xbb\xbf"
#define MOST_MAP_BYTES (1 << 30)

/* Where code has taken the place of other code, the later line holds. */
static bool take_line(struct binary *b, const char *line)
{
	char *size_at, *name;
	line += strncmp(line, BYTE_ORDER_MARK, 3) ? 0 : 3;
	uint64_t start = strtoull(line, &size_at, 16), size = strtoull(size_at, &name, 16);
	size_t blanks = strspn(name, " \t"), len = strcspn(name + blanks, "\r\n");
	while (len && name[blanks + len - 1] == ' ')
		len--;
	if (!size || !blanks || !len)
		return true;
	struct symbol symbol = { start, start + size, arena_text(&b->arena, name + blanks, len),
				 .rank = b->symbols.count };
	return symbol.name && symbols_add(&b->symbols, symbol);
}

static FILE *try_path(const char *folder, const char *slash, const char *rest)
{
	char path[PATH_MAX];
	struct stat st;
	return folder && snprintf(path, sizeof(path), "%s%s%s", folder, slash, rest) < PATH_MAX &&
			       stat(path, &st) == 0 && S_ISREG(st.st_mode) &&
			       st.st_size <= MOST_MAP_BYTES
		       ? fopen(path, "re")
		       : NULL;
}

/* Nothing tells whose a map is. So a container's, or another machine's, is not looked for in /tmp.
 */
bool jit_map_open(struct binary *b, const struct search_paths *paths)
{
	AUTO_FREE char *line = NULL;
	FILE *file = NULL;
	for (size_t i = 0; i < paths->folder_count; i++)
		file = file ?: try_path(paths->folders[i], "/", b->name);
	file = file ?: try_path(paths->sysroot ?: "", "", paths->sysroot ? b->path : b->outer_path ?: b->path);
	b->state = file ? BINARY_FOUND : BINARY_MISSING;
	bool is_whole = true;
	for (size_t capacity = 0; file && is_whole && getline(&line, &capacity, file) > 0;)
		is_whole = take_line(b, line);
	if (file)
		fclose(file);
	return is_whole;
}
