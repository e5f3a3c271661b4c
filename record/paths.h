/*
 * Changing files by name, in folders that a workload may write to. Root follows only its own
 * links there, however they change meanwhile. Each returns as its namesake does.
 */
#pragma once

#include <stdbool.h>

/* A new file is its owner's alone. */
int paths_open(const char *path, int flags);
int paths_mkdir(const char *path);
int paths_rename(const char *from, const char *to);
int paths_unlink(const char *path);
/* Fails where another call would refuse a link among its folders. */
int paths_check(const char *path);

/* Whether it is a folder, or is written as one. */
bool paths_is_folder(const char *path);
/* Whether it leads to a file that a process has open, as /dev/stdout does. */
bool paths_is_descriptor(const char *path);

/* errno in words, after a failure of one of these. */
const char *paths_why(void);
