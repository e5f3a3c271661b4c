/* The sampler: at each interval, a sweep over the system and the recorded processes. */
#include <sys/timerfd.h>

#include "format/cleanup.h"
#include "record/census.h"
#include "record/sources/sampler/devtree.h"
#include "record/sources/sampler/groups.h"
#include "record/sources/sampler/processes.h"
#include "record/sources/sampler/system.h"

/* Of the processes whose CPU clocks stand still, each sweep reads so many, or one in so many. */
#define LEAST_TURNS 8
#define LONGEST_ROTATION 64
/* A sweep that takes more work than this goes in slices, over so much of its interval. */
#define SLICE_NS (8 * NS_PER_MS)
#define SPREAD_PERCENT 80

static const struct kerf_field sweep_fields[] = {
	PLAIN("processes", NULL), /* how many were asked */
	PLAIN("read", NULL),	  /* how many of those had their files read */
	PLAIN("duration_ns", "ns"), PLAIN("cpu_ns", "ns"), TOTAL("recorder_cpu_ns", "ns"),
};

struct sweep {
	bool is_on;
	int64_t start_ns, work_ns;
	uint64_t asked, read;
	struct member *next;
	unsigned slice, slices, size; /* the last in processes */
};

struct sampler {
	struct recorder *recorder;
	struct watch timer;
	struct procfs sysfs;
	struct sampling system[SYSTEM_KINDS]; /* without a type where off */
	struct groups groups;
	struct process_sampler processes;
	const struct kerf_type *sweep_type;

	struct sweep sweep;
	uint64_t sweeps;
	int64_t tick_ns;       /* when the latest sweep was due */
	int64_t usual_work_ns; /* of a sweep */
};

static int64_t cpu_time(clockid_t clock)
{
	struct timespec time;
	clock_gettime(clock, &time);
	return time.tv_sec * NS_PER_S + time.tv_nsec;
}

static int sample_system(struct sampler *s, struct kerf_err *err)
{
	struct recorder *r = s->recorder;
	const char *text = NULL, *file = "";
	int64_t time_ns = 0;
	for (size_t i = 0; i < SYSTEM_KINDS; i++) {
		struct sampling *sampling = &s->system[i];
		if (!sampling->series.type)
			continue;
		if (strcmp(file, system_kinds[i].file) != 0) {
			file = system_kinds[i].file;
			time_ns = recorder_now(r);
			text = procfs_read(&r->system, file);
		}
		sampling->time_ns = time_ns;
		sampling->err = err;
		TRY(text ? system_kinds[i].parse(sampling, text)
			 : writer_add_loss(r->writer, SAMPLER_SOURCE, 1, time_ns, time_ns, NULL,
					   err));
	}
	return s->groups.series.type ? groups_sample(&s->groups, err) : 0;
}

static int begin_sweep(struct sampler *s, bool is_spread, struct kerf_err *err)
{
	struct recorder *r = s->recorder;
	s->sweep = (struct sweep){ .is_on = true, .start_ns = recorder_now(r), .slices = 1 };
	s->sweeps++;
	if (r->options->proc) /* the name may stand for another folder by now */
		recorder_reopen_proc(r);
	TRY(sample_system(s, err));
	TRY(r->engine->is_blind ? census_look(r, err) : 0);

	bool has_work = s->processes.process || s->processes.thread ||
			r->sources[SOURCE_COUNTERS] || r->engine->is_blind;
	unsigned count = has_work ? HASH_COUNT(r->workload.members) : 0;
	if (is_spread)
		s->sweep.slices = (unsigned)MAX(MIN(s->usual_work_ns / SLICE_NS + 1, count), 1);
	s->sweep.size = count / s->sweep.slices + 1;
	s->sweep.next = has_work ? r->workload.members : NULL;
	return 0;
}

/* The last slice takes all that are left. */
static int visit_slice(struct sampler *s, struct kerf_err *err)
{
	struct sweep *sweep = &s->sweep;
	uint64_t rotation =
		MIN(HASH_COUNT(s->recorder->workload.members) / LEAST_TURNS + 1, LONGEST_ROTATION);
	bool is_last = ++sweep->slice >= sweep->slices;
	for (unsigned left = sweep->size; sweep->next && (is_last || left); left--) {
		struct member *member = TAKE(sweep->next, sweep->next->hh.next);
		bool its_turn = (hash_word(0, (uint32_t)member->pid) + s->sweeps) % rotation == 0;
		int was_read = processes_visit(&s->processes, member, its_turn, err);
		TRY(was_read);
		sweep->asked++;
		sweep->read += (uint64_t)was_read;
	}
	return 0;
}

/* Does a slice, of a new sweep if none is on. */
static int work(struct sampler *s, bool is_spread, struct kerf_err *err)
{
	struct recorder *r = s->recorder;
	struct sweep *sweep = &s->sweep;
	int64_t before_ns = cpu_time(CLOCK_THREAD_CPUTIME_ID);
	TRY(engine_catch_up(r, err));
	if (!sweep->is_on)
		TRY(begin_sweep(s, is_spread, err));
	if (!is_spread)
		sweep->slices = 1;
	TRY(visit_slice(s, err));
	sweep->work_ns += cpu_time(CLOCK_THREAD_CPUTIME_ID) - before_ns;
	if (sweep->next)
		return 0;

	/* The first reads every process's files, and says little of the others. */
	int64_t now_ns = recorder_now(r);
	sweep->is_on = false;
	s->usual_work_ns = s->sweeps == 1
				   ? sweep->work_ns / 32
				   : s->usual_work_ns + (sweep->work_ns - s->usual_work_ns) / 4;
	struct kerf_value values[] = { value_unsigned(sweep->asked), value_unsigned(sweep->read),
				       value_if_known(now_ns - sweep->start_ns),
				       value_if_known(sweep->work_ns),
				       value_if_known(cpu_time(CLOCK_PROCESS_CPUTIME_ID)) };
	return kerf_writer_add(r->writer, s->sweep_type, now_ns, NULL, values, err);
}

/* Times count from the first tick, so that no lateness adds up. */
static int arm(struct sampler *s, struct kerf_err *err)
{
	int64_t interval_ns = s->recorder->options->interval_ns, after_ns = interval_ns;
	if (s->sweep.is_on)
		after_ns = interval_ns / 100 * SPREAD_PERCENT / s->sweep.slices * s->sweep.slice;
	int64_t due_ns = s->recorder->origin_ns + s->tick_ns + after_ns;
	struct itimerspec timer = { .it_value = { due_ns / NS_PER_S, due_ns % NS_PER_S } };
	if (timerfd_settime(s->timer.fd, TFD_TIMER_ABSTIME, &timer, NULL) < 0)
		return kerf_fail(err, errno, "cannot set the sampler's timer: %m");
	return 0;
}

static int on_timer(void *context, struct kerf_err *err)
{
	struct sampler *s = context;
	struct recorder *r = s->recorder;
	int64_t now_ns = recorder_now(r), interval_ns = r->options->interval_ns;
	int64_t ticks = s->sweep.is_on ? 0 : MAX((now_ns - s->tick_ns) / interval_ns, 1);
	if (ticks > 1)
		TRY(writer_add_loss(r->writer, SAMPLER_SOURCE, ticks - 1,
				    MAX(s->tick_ns + interval_ns, r->floor_ns), now_ns, NULL, err));
	s->tick_ns += ticks * interval_ns;
	TRY(work(s, true, err));
	return arm(s, err);
}

/* err says why. What an option has named is an error where it cannot be had. */
static int do_without(struct recorder *r, const char *what, bool is_named, struct kerf_err *err)
{
	struct kerf_err why = *err;
	if (is_named)
		return kerf_fail(err, ENOENT, "cannot sample %s: %s", what, why.message);
	return recorder_lack(r, what, why.message, err);
}

static int open_kind(struct sampler *s, size_t which, struct kerf_err *err)
{
	struct recorder *r = s->recorder;
	const struct system_kind *kind = &system_kinds[which];
	struct sampling *sampling = &s->system[which];
	*sampling = (struct sampling){ .series = { .writer = r->writer, .scales = kind->scales },
				       .procfs = &r->system,
				       .sysfs = &s->sysfs };
	if (procfs_read(&r->system, kind->file))
		return recorder_add_type(r, SAMPLER_SOURCE, kind->type_name, kind->fields,
					 kind->field_count, kind->scales ? SPARSE : 0,
					 &sampling->series.type, err);

	error_describe(err, r->system.fd < 0 ? ENOENT : errno, "%s/%s: %m",
		       r->options->proc ?: "/proc", kind->file);
	/* Paging is only a part of mem. */
	return do_without(r, kind->type_name, r->options->sample_named && which != SYSTEM_PAGING,
			  err);
}

static int open_parts(struct sampler *s, struct kerf_err *err)
{
	struct recorder *r = s->recorder;
	unsigned parts = r->options->sample;
	for (size_t i = 0; i < SYSTEM_KINDS; i++)
		if (parts & system_kinds[i].part)
			TRY(open_kind(s, i, err));

	int result = parts & SAMPLE_CGROUP ? groups_open(&s->groups, r, &s->sysfs, err) : 0;
	TRY(result == -ENOENT ? do_without(r, "sys:cgroup", r->options->sample_named, err)
			      : result);

	s->processes.recorder = r;
	if (r->procfs.has_our_pids || r->procfs.is_foreign) {
		TRY(processes_open(&s->processes, r, err));
	} else if (parts & (SAMPLE_PROC | SAMPLE_THREAD)) {
		error_describe(err, ENOENT, "no /proc of this PID namespace");
		TRY(do_without(r, "proc:sample", r->options->sample_named, err));
	}
	return recorder_add_type(r, SAMPLER_SOURCE, "kerf:sweep", sweep_fields,
				 COUNT_OF(sweep_fields), 0, &s->sweep_type, err);
}

static int sampler_open(struct recorder *r, void **ret, struct kerf_err *err)
{
	if (!r->options->interval_ns)
		return 0;
	struct sampler *s = *ret = malloc(sizeof(*s));
	if (!s)
		return kerf_no_memory(err);
	*s = (struct sampler){
		.recorder = r,
		.timer = { timerfd_create(CLOCK_MONOTONIC, TFD_NONBLOCK | TFD_CLOEXEC), on_timer,
			   s },
		.groups.files.fd = -1,
	};
	procfs_open(&s->sysfs, r->options->sys ?: "/sys");
	if (s->sysfs.fd < 0 && r->options->sys)
		return kerf_fail(err, ENOENT, "--sys: %s is no folder that can be read",
				 r->options->sys);
	TRY(loop_add(r->loop, &s->timer, err));
	return open_parts(s, err);
}

static int sampler_start(void *source, struct kerf_err *err)
{
	struct sampler *s = source;
	struct recorder *r = s->recorder;
	TRY(devtree_write(r, &s->sysfs, r->options->sample, err));
	TRY(work(s, false, err));

	/* The first sweep may take longer than an interval, and that is no loss. */
	int64_t now_ns = recorder_now(r);
	s->tick_ns = now_ns - s->sweep.start_ns < r->options->interval_ns / 2 ? s->sweep.start_ns
									      : now_ns;
	return arm(s, err);
}

static int sampler_changed(void *source, struct member *member, enum member_change change,
			   struct kerf_err *err UNUSED)
{
	struct sampler *s = source;
	if (change == MEMBER_EXECUTED)
		processes_executed(member);
	if ((change == MEMBER_ENDED || change == MEMBER_LEFT) && s->sweep.next == member)
		s->sweep.next = member->hh.next;
	return 0;
}

/* So that even a short recording has the system's change from its start to its end. */
static int sampler_finish(void *source, struct kerf_err *err)
{
	struct sampler *s = source;
	if (s->sweep.is_on)
		TRY(work(s, false, err));
	return work(s, false, err);
}

static void sampler_close(void *source)
{
	struct sampler *s = source;
	for (size_t i = 0; i < SYSTEM_KINDS; i++)
		sampling_free(&s->system[i]);
	groups_close(&s->groups);
	procfs_close(&s->sysfs);
	cleanup_close(&s->timer.fd);
	free(s);
}

const struct source_ops sampler_source = {
	.open = sampler_open,
	.start = sampler_start,
	.changed = sampler_changed,
	.finish = sampler_finish,
	.close = sampler_close,
};
