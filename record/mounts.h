/* The lines of a mountinfo file. */
#pragma once

#include <limits.h>
#include <stdbool.h>
#include <stddef.h>

struct mount {
	char device[32];     /* "MAJOR:MINOR" */
	char root[PATH_MAX]; /* the part of its file system that it shows */
	char folder[PATH_MAX];
	char type[32], source[PATH_MAX];
	const char *options; /* its file system's, in the text */
	size_t options_len;
};

/* Reads the next line, and moves *text past it. *text may be NULL. */
bool mounts_next(const char **text, struct mount *ret);
/* Copies a word of the file, which has a blank or a backslash as three octal digits. */
void mounts_unescape(char *out, size_t size, const char *word, size_t len);
/* What is left of a path below a folder: empty, or from a slash on. NULL if it is elsewhere. */
const char *path_below(const char *path, const char *folder);
