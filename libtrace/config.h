/* A file of long options, one a line. doc/recording.md has its syntax. */
#pragma once

#include "format/arena.h"
#include "format/flags.h"

/* The user's own file, in the arena; NULL where there is none. */
const char *config_find_default(struct arena *arena);

/* value is NULL for an option that takes none, and else lies in the arena. */
typedef int config_taker(void *context, const struct option *option, const char *value,
			 struct kerf_err *err);

/* Hands each option to take. A failure names the file and the line. */
int config_read(const char *path, const struct option *table, config_taker *take, void *context,
		struct arena *arena, struct kerf_err *err);
