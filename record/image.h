/* What a process runs. */
#pragma once

#include "format/value.h"
#include "record/procfs.h"

#define IMAGE_MAX_ARGV_BYTES (256u << 10)
#define COMM_BYTES 16 /* with its NUL */

struct recorder;

/* Whatever cannot be had is absent. */
struct image {
	struct kerf_value comm, filename, argv, uid, cgroup, ns_pid;
	bool argv_cut;
};

/* From /proc, into the arena. It has no filename. */
int image_read(struct recorder *recorder, pid_t pid, struct arena *arena, struct image *ret,
	       struct kerf_err *err);
/* Of a process that stands at its exec: comm, argv and filename, or none. The second adds the rest.
 */
void image_read_fresh(struct recorder *recorder, pid_t pid, struct arena *arena, struct image *ret);
int image_complete(struct recorder *recorder, pid_t pid, struct arena *arena, struct image *ret,
		   struct kerf_err *err);

/* From a status file, which may be NULL. Absent in the recorder's own namespace. */
struct kerf_value image_ns_pid(const char *status);
/* The name in a thread's status file, which may be NULL. */
struct kerf_value image_comm(const char *status, struct arena *arena);
/* The name that an exec of this file gives. It borrows the filename. */
struct kerf_value image_comm_of(const char *filename);
/* Valid until the next read of /proc. */
struct kerf_value image_cgroup(struct procfs *procfs, pid_t pid);

/* Sets argv and argv_cut from words that each end with a NUL. */
void image_take_argv(struct image *image, const char *text, size_t len, struct arena *arena);
/* A list of strings that ends with NULL or after count, cut at the limit; absent without memory. */
struct kerf_value image_words(char *const *words, size_t count, struct arena *arena, bool *ret_cut);

/* Puts the name of the image's user into the trace, as the host that reads it may know none. */
int image_name_user(struct recorder *recorder, const struct image *image, struct kerf_err *err);
