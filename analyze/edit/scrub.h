/* Taking paths and host names out of text. Each becomes a made-up word, the same one each time. */
#pragma once

#include "format/value.h"

#define SCRUB_MAX_HOSTS 512

/* Starts with a random salt, and the rest zero. */
struct scrubber {
	uint64_t salt;
	const char *hosts[SCRUB_MAX_HOSTS];
	size_t host_count;
	struct arena names;
	struct buffer text;
};

enum scrub_kind {
	SCRUB_TEXT,
	SCRUB_FORMAT, /* its conversions stay */
	SCRUB_NAME,   /* a slash in it is no sign of a path */
};

void scrubber_free(struct scrubber *scrubber);
/* The name, and its first label. False when memory ran out. */
bool scrubber_add_host(struct scrubber *scrubber, struct kerf_value name);
/* Every string in a value. What changes is made in the arena. False when memory ran out. */
bool scrub(struct scrubber *scrubber, struct kerf_value *value, enum scrub_kind kind,
	   struct arena *arena);
