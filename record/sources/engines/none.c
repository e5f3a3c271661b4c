/*
 * The engine that follows nothing. It knows of the command what any parent does, and of running
 * processes what a look at /proc now and then shows.
 */
#include "format/cleanup.h"
#include "record/command.h"
#include "record/life.h"

static int none_open(struct recorder *r, void **ret, struct kerf_err *err)
{
	if (r->options->wait_all && !r->scope.pids.count)
		return kerf_fail(err, ENOTSUP, "it sees no descendants for --wait-all to wait for");
	*ret = r;
	return 0;
}

static int none_launched(void *engine, struct kerf_err *err)
{
	struct recorder *r = engine;
	struct member *member = workload_member(&r->workload, r->launcher.pid);
	AUTO(arena_free) struct arena arena = { 0 };
	struct image image;
	if (!member)
		return 0;

	/* By now it may run something else. */
	TRY(image_read(r, member->pid, &arena, &image, err));
	image.comm = image.argv = VALUE_ABSENT;
	command_describe(r, &image, &arena);
	return life_executed(r, when_now(r), member, &image, err);
}

static void none_close(void *engine UNUSED)
{
}

const struct engine_ops none_engine = {
	.name = "none",
	.gives = "the command alone, and of running processes those that outlive a look at /proc",
	.lacks = "forks, execs and exits",
	.is_blind = true,
	.open = none_open,
	.launched = none_launched,
	.close = none_close,
};
