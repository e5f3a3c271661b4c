#include "libtrace/stream/wire.h"

#include <endian.h>
#include <stdio.h>
#include <stdlib.h>

#include "format/cursor.h"

void wire_put_hello(struct buffer *out, const struct hello *hello)
{
	buffer_text(out, WIRE_MAGIC);
	buffer_fixed(out, hello->recording, 8);
	buffer_fixed(out, hello->offset, 8);
	buffer_add(out, hello->host, WIRE_HOST_BYTES);
}

bool wire_take_hello(const void *bytes, struct hello *ret)
{
	struct cursor c = cursor_over(bytes, WIRE_HELLO_BYTES);
	cursor_bytes(&c, strlen(WIRE_MAGIC));
	*ret = (struct hello){ .recording = cursor_fixed(&c, 8) };
	ret->offset = cursor_fixed(&c, 8);
	memcpy(ret->host, (const char *)bytes + c.pos, WIRE_HOST_BYTES);
	return !memcmp(bytes, WIRE_MAGIC, strlen(WIRE_MAGIC));
}

bool wire_send_answer(int fd, struct wire_answer answer)
{
	uint64_t words[] = { htole64(answer.verdict), htole64(answer.offset) };
	return send(fd, words, sizeof(words), MSG_DONTWAIT | MSG_NOSIGNAL) == sizeof(words);
}

struct wire_answer wire_take_answer(const void *bytes)
{
	struct cursor c = cursor_over(bytes, WIRE_ANSWER_BYTES);
	uint64_t verdict = cursor_fixed(&c, 8);
	return (struct wire_answer){ verdict, cursor_fixed(&c, 8) };
}

int wire_resolve(const char *text, const char *usual_host, struct addrinfo **ret,
		 struct kerf_err *err)
{
	char host[NI_MAXHOST];
	const char *colon = strrchr(text, ':'), *port = colon ? colon + 1 : text;
	int brackets = *text == '[' && colon && colon[-1] == ']';
	if (colon)
		snprintf(host, sizeof(host), "%.*s", (int)(colon - text) - 2 * brackets,
			 text + brackets);
	else
		snprintf(host, sizeof(host), "%s", usual_host ?: "");
	if (!*host || (!brackets && colon && strchr(host, ':')) || !*port ||
	    port[strspn(port, "0123456789")] || strtoul(port, NULL, 10) > UINT16_MAX)
		return kerf_fail(
			err, EINVAL,
			"'%.200s' is not an address; write it as %shost:7011 or [::1]:7011", text,
			usual_host ? "7011, " : "");

	struct addrinfo hints = { .ai_flags = AI_NUMERICSERV, .ai_socktype = SOCK_STREAM };
	int code = getaddrinfo(host, port, &hints, ret);
	return code ? kerf_fail(err, EHOSTUNREACH, "cannot find %.200s: %s", host,
				gai_strerror(code))
		    : 0;
}
