/* An emitter's tie to the recorder. It is made when the library loads, or when a recorder has
 * attached, and holds no descriptor. */
#pragma once

#include <stdbool.h>

#include "libtrace/emit/protocol.h"

/* The emitter's own names have a prefix, as a static link shows them to the program. */
struct kerf_link {
	struct welcome terms;
	struct lobby *lobby;
	int64_t clock_offset_ns; /* not 0 in a time namespace */
	struct sockaddr_un address;
	socklen_t address_len;
	pid_t recorder;
	_Atomic uint32_t epoch; /* that of the control block which it was made for */
	bool is_refused;	/* the recorder answered, but its memory could not be had */
};

extern __attribute__((visibility("hidden"))) struct kerf_link kerf_link;
extern __attribute__((visibility("hidden"))) struct control kerf_control;

/* False where nobody records this process. */
bool kerf_link_open(void);
/* The same, for the recorder that the control block names. Call it from one thread at a time. */
bool kerf_link_accept(void);
/* Makes a ring with so many bytes of records, and hands it to the recorder; NULL on failure. */
struct ring_header *kerf_link_new_ring(size_t record_bytes);
void kerf_link_wake(void);
/* Whether the recorder still answers. */
bool kerf_link_is_up(void);

uint64_t kerf_link_clock_time(void);

static inline uint64_t kerf_link_time(void)
{
#ifdef COUNTER_CLOCK_SOURCE
	if (__builtin_expect(kerf_link.terms.use_counter, 1))
		return counter_read();
#endif
	return kerf_link_clock_time();
}
