/* Stands for elf_*.c in a build without libdw. */
#include "analyze/model/code/binary.h"

bool binary_open(struct binary *b, const struct search_paths *paths UNUSED)
{
	b->state = BINARY_UNREADABLE;
	return true;
}

void binary_close(struct binary *b UNUSED)
{
}

const char *binary_name(struct binary *b UNUSED, uint64_t offset UNUSED, uint64_t *ret_start)
{
	*ret_start = 0;
	return NULL;
}

size_t binary_places(struct binary *b UNUSED, uint64_t offset UNUSED,
		     struct source_place *ret UNUSED)
{
	return 0;
}

enum frame_step binary_step(struct binary *b UNUSED, uint64_t offset UNUSED,
			    struct frame_state *state UNUSED)
{
	return FRAME_UNKNOWN;
}

char *binary_demangle(const char *name UNUSED)
{
	return NULL;
}
