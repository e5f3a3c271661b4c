/* Finding the CTF traces below a folder. */
#pragma once

#include "format/buffer.h"

/*
 * Appends the path of each folder that has CTF metadata, with a NUL after it. unread, which may be
 * NULL, gets the first one that cannot be listed, or whose metadata cannot be read as CTF's.
 */
void ctf_list_folders(const char *top, struct buffer *out, struct buffer *unread);
/* A folder with traces of Kerf's own in it is one of runs, whatever lies below it. */
bool ctf_is_below(const char *top);
/* 1 or 2, or 0 where it has no metadata. */
int ctf_version_in(const char *folder);
