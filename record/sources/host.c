/* The facts that make a trace readable elsewhere, and its clock's pairing with wall time. */
#include <stdio.h>
#include <stdlib.h>
#include <sys/utsname.h>
#include <time.h>
#include <unistd.h>

#include "format/cleanup.h"
#include "record/cpus.h"
#include "record/image.h"
#include "record/recorder.h"

#define PAIR_EVERY_NS (60 * NS_PER_S)
/* A larger drift is a step of the wall clock or a suspend, and is written at once. */
#define STEP_NS NS_PER_MS

struct host {
	struct recorder *recorder;
	const struct kerf_type *clock;
	int64_t paired_ns, wall_offset_ns;
};

/* Wall time less trace time. */
static int64_t wall_offset(const struct recorder *r)
{
	int64_t best_ns = 0, least_ns = INT64_MAX;
	for (int attempt = 0; attempt < 3; attempt++) {
		struct timespec wall;
		int64_t before_ns = recorder_now(r);
		clock_gettime(CLOCK_REALTIME, &wall);
		int64_t took_ns = recorder_now(r) - before_ns;
		if (took_ns < least_ns) {
			least_ns = took_ns;
			best_ns = wall.tv_sec * NS_PER_S + wall.tv_nsec - before_ns - took_ns / 2;
		}
	}
	return best_ns;
}

static struct kerf_value cpu_model(struct procfs *procfs, struct arena *arena)
{
	static const char *const keys[] = { "model name", "Hardware", "cpu\t", "CPU part",
					    "uarch" };
	const char *text = procfs_read(procfs, "cpuinfo");
	for (size_t i = 0; i < COUNT_OF(keys); i++) {
		const char *rest = procfs_line(text, keys[i]);
		if (rest) {
			rest += strspn(rest, " \t:");
			return value_string(arena_text(arena, rest, strcspn(rest, "\n")));
		}
	}
	return VALUE_ABSENT;
}

static int describe_command(struct recorder *r, struct arena *arena, struct kerf_err *err)
{
	bool cut;
	size_t words = r->options->no_argv ? 1 : SIZE_MAX;
	TRY(recorder_set_fact(r, "command", image_words(r->options->command, words, arena, &cut),
			      err));
	TRY(recorder_set_fact(r, "command_pid", value_signed(r->launcher.pid), err));
	return recorder_set_fact(r, "cpus_allowed", value_if_known(cpus_allowed(r->launcher.pid)),
				 err);
}

static int host_start(void *source, struct kerf_err *err)
{
	struct host *host = source;
	struct recorder *r = host->recorder;
	const struct options *options = r->options;
	AUTO(arena_free) struct arena arena = { 0 };
	struct utsname names = { 0 };
	bool cut;
	uname(&names);
	host->wall_offset_ns = wall_offset(r);

	const struct {
		const char *name;
		struct kerf_value value;
	} facts[] = {
		{ "host", value_string(names.nodename) },
		{ "kernel", value_string(names.release) },
		{ "arch", value_string(names.machine) },
		{ "cpu_model", cpu_model(&r->system, &arena) },
		{ "cpus", value_if_known(sysconf(_SC_NPROCESSORS_ONLN)) },
		{ "clock", value_string("CLOCK_MONOTONIC") },
		{ "start_ns", value_signed(r->origin_ns) },
		{ "wall_ns", value_signed(host->wall_offset_ns) },
		{ "tick_hz", value_if_known(sysconf(_SC_CLK_TCK)) },
		{ "page_bytes", value_if_known(sysconf(_SC_PAGESIZE)) },
		{ "recorder", value_string("kerf-record " PACKAGE_VERSION) },
		{ "recorder_pid", value_if_known(r->procfs.is_foreign ? -1 : getpid()) },
		{ "options",
		  image_words(options->given, (size_t)options->given_count, &arena, &cut) },
		{ "interval_ns", value_signed(options->interval_ns) },
	};
	for (size_t i = 0; i < COUNT_OF(facts); i++)
		TRY(recorder_set_fact(r, facts[i].name, facts[i].value, err));
	for (const struct tag *tag = options->tags; tag; tag = tag->next) {
		char name[128];
		snprintf(name, sizeof(name), "tag:%s", tag->key);
		TRY(recorder_set_fact(r, name, value_string(tag->value), err));
	}
	if (options->no_argv)
		TRY(recorder_set_fact(r, "unavailable:argv", value_string("--no-argv"), err));
	return options->command ? describe_command(r, &arena, err) : 0;
}

static int host_open(struct recorder *r, void **ret, struct kerf_err *err)
{
	static const struct kerf_field fields[] = { FIELD("wall_ns", KERF_SIGNED, KERF_PLAIN,
							  NULL) };
	struct host *host = *ret = calloc(1, sizeof(*host));
	if (!host)
		return kerf_no_memory(err);
	host->recorder = r;
	return recorder_add_type(r, "host", "kerf:clock", fields, COUNT_OF(fields), 0, &host->clock,
				 err);
}

static int host_drain(void *source, int64_t now_ns, struct settled *settled UNUSED,
		      struct kerf_err *err)
{
	struct host *host = source;
	int64_t offset_ns = wall_offset(host->recorder);
	if (now_ns - host->paired_ns < PAIR_EVERY_NS &&
	    llabs(offset_ns - host->wall_offset_ns) < STEP_NS)
		return 0;

	struct kerf_value wall = value_signed(now_ns + offset_ns);
	host->paired_ns = now_ns;
	host->wall_offset_ns = offset_ns;
	return kerf_writer_add(host->recorder->writer, host->clock, now_ns, NULL, &wall, err);
}

const struct source_ops host_source = {
	.open = host_open,
	.start = host_start,
	.drain = host_drain,
	.close = free,
};
