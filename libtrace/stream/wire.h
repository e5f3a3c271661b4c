/* What a sender and a listener say to each other. doc/format.md has the layout. */
#pragma once

#include <netdb.h>

#include "format/buffer.h"

#define WIRE_MAGIC "KERFSND1"
#define WIRE_HOST_BYTES 64
#define WIRE_HELLO_BYTES (24 + WIRE_HOST_BYTES)
#define WIRE_ANSWER_BYTES 16

/* The trace's bytes follow, from offset on, once the listener has answered. */
struct hello {
	uint64_t recording;
	uint64_t offset; /* the last that was acknowledged */
	char host[WIRE_HOST_BYTES + 1];
};

/* After any but the first, the listener hangs up. */
enum wire_verdict {
	WIRE_STORED = 1, /* up to the offset, where a block ends */
	WIRE_UNKNOWN,	 /* it lacks what came before the hello's offset */
	WIRE_FULL,
	WIRE_BUSY,
	WIRE_CANNOT_WRITE,
};

struct wire_answer {
	uint64_t verdict, offset;
};

void wire_put_hello(struct buffer *out, const struct hello *hello);
/* False if these WIRE_HELLO_BYTES are none. */
bool wire_take_hello(const void *bytes, struct hello *ret);
/* False if the socket does not take it at once. */
bool wire_send_answer(int fd, struct wire_answer answer);
struct wire_answer wire_take_answer(const void *bytes);

/* "HOST:PORT" or "[ADDRESS]:PORT"; with a usual host, also "PORT". Free it with freeaddrinfo(). */
int wire_resolve(const char *text, const char *usual_host, struct addrinfo **ret,
		 struct kerf_err *err);
