/* What a process runs, just after its exec. */
#pragma once

#include "format/value.h"
#include "record/procfs.h"

#define IMAGE_MAX_ARGV_BYTES (256u << 10)

struct recorder;

/* Whatever cannot be had is absent. */
struct image {
	struct kerf_value comm, filename, argv, uid, cgroup, ns_pid;
	bool argv_cut;
};

/* The process is stopped, unless its argv is given. ret points into the arena. */
int image_read(struct procfs *procfs, pid_t pid, char *const *argv, struct arena *arena,
	       struct image *ret, struct kerf_err *err);

/* A list of strings that ends with NULL or after count, cut at the limit; absent without memory. */
struct kerf_value image_words(char *const *words, size_t count, struct arena *arena, bool *ret_cut);

/* Puts the name of the image's user into the trace, as the host that reads it may know none. */
int image_name_user(struct recorder *recorder, const struct image *image, struct kerf_err *err);
