#include "analyze/collect/caller.h"

#include <fcntl.h>
#include <sys/stat.h>

#include "format/cleanup.h"
#include "format/units.h"
#include "libtrace/emit/protocol.h"
#include "libtrace/tape.h"

#define READ_BYTES (64u << 10)

void caller_close(struct caller *c)
{
	cleanup_close(&c->fd);
	cleanup_close(&c->file);
	buffer_free(&c->input);
	free(c->path);
}

int caller_read(struct caller *c, struct kerf_err *err)
{
	size_t room = c->is_greeted ? READ_BYTES : WIRE_HELLO_BYTES - c->input.len;
	char *end = buffer_reserve(&c->input, room);
	ssize_t got = end ? recv(c->fd, end, room, MSG_DONTWAIT) : 0;
	if (!end)
		return kerf_no_memory(err);
	if (got < 0)
		return errno == EAGAIN ? 0 : kerf_fail(err, errno, "%m");
	if (!got)
		return kerf_fail(err, EPIPE, "it has hung up");
	c->input.len += (size_t)got;
	c->heard_ns = c->is_greeted ? monotonic_ns() : c->heard_ns;
	return 0;
}

int caller_take_hello(struct caller *c, struct kerf_err *err)
{
	if (c->input.len &&
	    memcmp(c->input.data, WIRE_MAGIC, MIN(c->input.len, strlen(WIRE_MAGIC))) != 0)
		return kerf_fail(err, EPROTO, "it does not speak as 'kerf record --send' does");
	if (c->input.len < WIRE_HELLO_BYTES)
		return 0;
	c->input.len = 0;
	return wire_take_hello(c->input.data, &c->hello);
}

static int answer(const struct caller *c, struct kerf_err *err)
{
	if (wire_send_answer(c->fd, (struct wire_answer){ WIRE_STORED, c->hello.offset }))
		return 0;
	return kerf_fail(err, EPIPE, "it takes no acknowledgement");
}

/* err has the reason already. */
static int refuse(const struct caller *c, enum wire_verdict verdict)
{
	wire_send_answer(c->fd, (struct wire_answer){ verdict, 0 });
	return -ECONNREFUSED;
}

static int check_room(const struct caller *c, struct depot *depot, uint64_t bytes,
		      struct kerf_err *err)
{
	if (depot_has_room(depot, bytes))
		return 0;
	error_describe(err, ENOSPC, "%s has reached its --limit of %s", depot->path,
		       units_show(depot->most_bytes, "bytes").text);
	return refuse(c, WIRE_FULL);
}

int caller_accept(struct caller *c, struct depot *depot, struct kerf_err *err)
{
	struct stat st;
	if (depot_name(depot, &c->hello, &c->path, err) < 0)
		return refuse(c, WIRE_CANNOT_WRITE);
	c->file_bytes = lstat(c->path, &st) == 0 ? (uint64_t)st.st_size : 0;
	if (c->file_bytes < c->hello.offset) {
		error_describe(err, ENOENT,
			       "the file that it goes on with is gone or has been cut");
		return refuse(c, WIRE_UNKNOWN);
	}
	TRY(check_room(c, depot, 1, err));
	c->is_greeted = true;
	return answer(c, err);
}

/* The length of the block at the start of these bytes; 0 while it is not whole. */
static int64_t check_block(struct caller *c, const uint8_t *bytes, size_t len, struct kerf_err *err)
{
	struct block_count counts[BLOCK_MAX_TYPES];
	struct block_header header = { .counts = counts };
	if (len < BLOCK_PREFIX_BYTES)
		return 0;
	size_t header_bytes = block_header_length(bytes);
	if (!header_bytes)
		return kerf_fail(err, EPROTO, "it has sent something that is no block");
	if (len < header_bytes)
		return 0;
	TRY(block_header_decode(bytes, &header, err));
	if (len < header_bytes + header.body_bytes)
		return 0;
	if (header.recording != c->hello.recording ||
	    !block_body_is_intact(&header, bytes + header_bytes))
		return kerf_fail(err, EPROTO, "it has sent a damaged block");
	c->is_finished = header.kind == BLOCK_INDEX;
	return (int64_t)(header_bytes + header.body_bytes);
}

/* A sender repeats what was not acknowledged, some of which the file may have. */
static int append(struct caller *c, struct depot *depot, size_t len, struct kerf_err *err)
{
	size_t known = (size_t)MIN(c->file_bytes - c->hello.offset, len);
	if (known == len)
		return 0;
	TRY(check_room(c, depot, len - known, err));
	if (c->file < 0)
		c->file =
			open(c->path, O_WRONLY | O_CREAT | O_APPEND | O_NOFOLLOW | O_CLOEXEC, 0600);
	if (c->file < 0 ? error_describe(err, errno, "%m")
			: tape_write_to_fd(&c->file, c->input.data + known, len - known, err)) {
		error_describe(err, EIO, "cannot write %s: %s", c->path, err->message);
		return refuse(c, WIRE_CANNOT_WRITE);
	}
	c->file_bytes += len - known;
	depot->bytes += len - known;
	return 0;
}

int caller_store(struct caller *c, struct depot *depot, struct kerf_err *err)
{
	struct kerf_err fault;
	const uint8_t *bytes = (const uint8_t *)c->input.data;
	size_t start = c->hello.offset ? 0 : FILE_MAGIC_BYTES, end = start;
	int64_t len = 0;
	if (c->input.len <= start)
		return 0;
	if (memcmp(bytes, FILE_MAGIC, start) != 0)
		return kerf_fail(err, EPROTO, "it has sent something that is no trace");
	while (!c->is_finished &&
	       (len = check_block(c, bytes + end, c->input.len - end, &fault)) > 0)
		end += (size_t)len;

	if (end > start) {
		TRY(append(c, depot, end, err));
		c->hello.offset += end;
		memmove(c->input.data, bytes + end, c->input.len -= end);
		if (!c->input.len)
			buffer_free(&c->input);
		TRY(answer(c, err));
	}
	return len < 0 ? kerf_fail(err, EPROTO, "%s", fault.message) : 0;
}
