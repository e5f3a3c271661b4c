#include "record/sources/counters/cores.h"

#include <stdio.h>
#include <sys/sysinfo.h>

#include "format/cleanup.h"
#include "record/sources/counters/lines.h"

struct cores {
	struct counters *counters;
	struct lines lines;
	int uncounted_from; /* the first CPU that there were no descriptors for */
	int64_t due_ns;
};

int cores_open(struct counters *c, struct kerf_err *err)
{
	struct cores *cores = c->cores = calloc(1, sizeof(*cores));
	const struct line_plan plan = { &c->of_cpus, { .disabled = 1 }, .tid = -1 };
	if (!cores)
		return kerf_no_memory(err);
	cores->counters = c;

	int cpu = 0, count = get_nprocs_conf(), r = 0;
	while (cpu < count && (r = lines_open(&cores->lines, c->recorder, &plan, cpu)) == 0)
		cpu++;
	cores->uncounted_from = cpu;
	if (r == 0)
		return 0;
	perf_refuse(c->recorder, -r, 0, err);
	if (r != -EMFILE)
		return kerf_fail(err, -r, "cannot count on CPU %d: %s", cpu, err->message);

	char text[128];
	snprintf(text, sizeof(text),
		 "only %d of the %d CPUs have counters, for want of descriptors" ENGINE_REMEDY
		 "a higher ulimit -n",
		 cpu, count);
	return recorder_warn(c->recorder, "few descriptors", text, err);
}

void cores_close(struct cores *cores)
{
	if (cores)
		lines_close(&cores->lines);
	free(cores);
}

/* A CPU without events has counts that are unknown. Before they are on, all others have 0. */
static int write_all(struct cores *cores, bool are_on, struct kerf_err *err)
{
	struct counters *c = cores->counters;
	const struct roster *roster = &c->of_cpus;
	const struct line *line = cores->lines.list, *end = line + cores->lines.count;
	int64_t now_ns = recorder_now(c->recorder);
	int unknown = 0;
	for (int cpu = 0, count = get_nprocs_conf(); cpu < count; cpu++) {
		if ((line == end || line->cpu != cpu) && (cpu < cores->uncounted_from || are_on))
			continue;
		for (size_t i = 0; i < roster->count; i++)
			roster->counts[i] = COUNT_UNKNOWN;
		for (; line < end && line->cpu == cpu; line++) {
			struct count now = { 0 };
			if (!are_on || read(line->fd, &now, sizeof(now)) == sizeof(now))
				roster->counts[line->spec] = now;
		}
		int r = counters_write(c, roster, KERF_UNKNOWN, cpu, now_ns, err);
		TRY(r);
		unknown += r;
	}
	return counters_lose(c, KERF_UNKNOWN, unknown, now_ns, err);
}

int cores_start(struct cores *cores, struct kerf_err *err)
{
	int64_t interval_ns = cores->counters->recorder->options->interval_ns;
	cores->due_ns = interval_ns ?: INT64_MAX;
	TRY(write_all(cores, false, err));
	lines_enable(&cores->lines, 0);
	return 0;
}

int cores_read(struct cores *cores, struct kerf_err *err)
{
	return write_all(cores, true, err);
}

int cores_drain(struct cores *cores, int64_t now_ns, struct settled *settled, struct kerf_err *err)
{
	int64_t interval_ns = cores->counters->recorder->options->interval_ns;
	if (now_ns >= cores->due_ns) {
		cores->due_ns = (now_ns / interval_ns + 1) * interval_ns;
		TRY(cores_read(cores, err));
	}
	settled->again_ns = MIN(settled->again_ns, cores->due_ns);
	return 0;
}
