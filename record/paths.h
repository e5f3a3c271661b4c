/*
 * Changing files by name, in folders that a workload may write to. Root follows only its own
 * links there, however they change meanwhile. Each returns as its namesake does.
 */
#pragma once

/* A new file is its owner's alone. */
int paths_open(const char *path, int flags);
int paths_mkdir(const char *path);
int paths_rename(const char *from, const char *to);
int paths_unlink(const char *path);
/* Fails where another call would refuse a link among its folders. */
int paths_check(const char *path);

/* errno in words, after a failure of one of these. */
const char *paths_why(void);
