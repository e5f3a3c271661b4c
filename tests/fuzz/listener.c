/* What a sender says, in pieces that its first byte sizes. It can make one file, in the folder. */
#include <sys/socket.h>
#include <sys/stat.h>

#include "analyze/collect/caller.h"
#include "tests/fuzz/fuzzer.h"

static int serve(struct caller *caller, struct depot *depot)
{
	TRY(caller_read(caller, &why));
	if (caller->is_greeted)
		return caller_store(caller, depot, &why);
	int has_hello = caller_take_hello(caller, &why);
	return has_hello > 0 ? caller_accept(caller, depot, &why) : has_hello;
}

static void call(struct depot *depot, const struct buffer *said, size_t piece, bool is_last)
{
	int ends[2];
	char answers[4096];
	REQUIRE(socketpair(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK, 0, ends) == 0);
	AUTO_CLOSE int sender = ends[0];
	AUTO(caller_close) struct caller caller = { .fd = ends[1], .file = -1 };
	for (size_t at = 0; at < said->len && !caller.is_finished; at += piece) {
		REQUIRE(write(sender, said->data + at, MIN(piece, said->len - at)) > 0);
		/* A piece may hold the hello's end and a block's start. */
		int result = 0;
		for (int turn = 0; turn < 2 && result == 0; turn++)
			result = serve(&caller, depot);
		if (result < 0)
			break;
		recv(sender, answers, sizeof(answers), 0);
	}

	struct stat st;
	if (!caller.path || stat(caller.path, &st) < 0)
		return;
	REQUIRE(!strncmp(caller.path, "depot/", 6) && !strchr(caller.path + 6, '/') &&
		caller.path[6] != '.');
	REQUIRE((uint64_t)st.st_size == caller.file_bytes &&
		caller.file_bytes <= depot->most_bytes);
	if (is_last)
		unlink(caller.path);
}

void fuzz_listener(const uint8_t *bytes, size_t len)
{
	AUTO(buffer_free) struct buffer said = { 0 };
	struct depot depot = { "depot", .most_bytes = 3000 };
	REQUIRE(depot_open(&depot, &why) == 0);
	fuzz_pack(&said, bytes + 1, len - 1);
	/* The second call repeats all, as after a lost acknowledgement. */
	call(&depot, &said, 16u + 8u * bytes[0], false);
	call(&depot, &said, 4096, true);
}
