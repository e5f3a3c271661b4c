/* The sampler: at each interval, a sweep over the system and the workload's processes. */
#include <stdlib.h>
#include <sys/timerfd.h>

#include "format/cleanup.h"
#include "record/sources/sampler/system.h"

/* A process whose CPU clock stands still is read at one sweep in so many. */
#define ROTATION 16

static const struct kerf_field process_fields[] = {
	FIELD("state", KERF_STRING, KERF_PLAIN, NULL),
	TOTAL("cpu_ns", "ns"),
	TOTAL("user_ns", "ns"),
	TOTAL("system_ns", "ns"),
	TOTAL("runq_ns", "ns"),
	TOTAL("iowait_ns", "ns"),
	TOTAL("swap_ns", "ns"),
	GAUGE("rss_bytes", "bytes"),
	GAUGE("threads", NULL),
	TOTAL("read_bytes", "bytes"),
	TOTAL("write_bytes", "bytes"),
};

static const struct kerf_field sweep_fields[] = {
	PLAIN("processes", NULL), /* how many were asked */
	PLAIN("read", NULL),	  /* how many of those had their files read */
	PLAIN("duration_ns", "ns"),
};

struct sampler {
	struct recorder *recorder;
	struct watch timer;
	const struct kerf_type *system[SYSTEM_KINDS], *process, *sweep; /* NULL where off */
	int64_t tick_ns, page_bytes, swept_ns;
	uint64_t sweeps;
};

/* A process as it was last written. */
struct seen {
	int64_t clock_ns;
	struct cpu_times times;
	struct process_stat stat;
	struct totals totals;
};

static int sample_system(struct sampler *s, struct kerf_err *err)
{
	struct recorder *r = s->recorder;
	struct sampling sampling = { .writer = r->writer, .tick_ns = s->tick_ns, .err = err };
	const char *text = NULL, *file = "";
	for (size_t i = 0; i < SYSTEM_KINDS; i++) {
		if (!(sampling.type = s->system[i]))
			continue;
		if (strcmp(file, system_kinds[i].file) != 0) {
			file = system_kinds[i].file;
			sampling.time_ns = recorder_now(r);
			text = procfs_read(&r->procfs, file);
		}
		TRY(text ? system_kinds[i].parse(&sampling, text)
			 : writer_add_loss(r->writer, SAMPLER_SOURCE, 1, sampling.time_ns,
					   sampling.time_ns, NULL, err));
	}
	return 0;
}

/* The split is an estimate that can swing, but neither part may run backwards. */
static struct cpu_times keep_rising(struct cpu_times now, const struct cpu_times *before)
{
	if (now.user_ns >= 0 && before->user_ns >= 0 && now.cpu_ns >= before->cpu_ns) {
		now.system_ns =
			MIN(MAX(now.system_ns, before->system_ns), now.cpu_ns - before->user_ns);
		now.user_ns = now.cpu_ns - now.system_ns;
	}
	return now;
}

static int sample_process(struct sampler *s, struct member *member, struct seen *seen, bool ran,
			  struct kerf_err *err)
{
	struct recorder *r = s->recorder;
	struct process_stat stat;
	int64_t time_ns = recorder_now(r);
	if (!procfs_read_stat(&r->procfs, member->pid, 0, &stat))
		return 0;
	if (!ran && stat.state != 'R' && stat.state == seen->stat.state &&
	    stat.rss_pages == seen->stat.rss_pages)
		return 0;

	struct thread_usage usage = workload_usage(&r->procfs, member);
	seen->stat = stat;
	seen->times = keep_rising(usage_cpu_times(member->pid), &seen->times);
	seen->totals = (struct totals){ usage, known_plus(stat.minor_faults, stat.major_faults) };
	seen->totals.usage.cpu_ns = seen->times.cpu_ns;
	if (!s->process)
		return 0;

	/* A process whose first thread has ended shows no memory, however much it has. */
	bool has_memory = stat.state != 'Z' && stat.state != 'X';
	struct kerf_value values[] = {
		value_text(&stat.state, 1),
		value_if_known(seen->times.cpu_ns),
		value_if_known(seen->times.user_ns),
		value_if_known(seen->times.system_ns),
		value_if_known(usage.runq_ns),
		VALUE_ABSENT,
		VALUE_ABSENT,
		value_if_known(has_memory ? known_times(stat.rss_pages, s->page_bytes) : -1),
		value_if_known(stat.threads),
		value_if_known(usage.read_bytes),
		value_if_known(usage.write_bytes),
	};
	struct kerf_origin origin = { member->pid, KERF_UNKNOWN, KERF_UNKNOWN };
	return kerf_writer_add(r->writer, s->process, time_ns, &origin, values, err);
}

/* 1 if the process's files were read. */
static int visit(struct sampler *s, struct member *member, struct kerf_err *err)
{
	struct seen *seen = member->data[SOURCE_SAMPLER];
	if (!seen && !(seen = member->data[SOURCE_SAMPLER] = calloc(1, sizeof(*seen))))
		return kerf_no_memory(err);

	int64_t clock_ns = usage_cpu_ns(member->pid);
	bool ran = TAKE(seen->clock_ns, clock_ns) != clock_ns;
	bool its_turn = ((uint64_t)member->pid + s->sweeps) % ROTATION == 0;
	bool is_read = s->process ? ran || its_turn || seen->stat.state == 'R'
				  : ran && s->recorder->sources[SOURCE_COUNTERS];
	if (is_read)
		TRY(sample_process(s, member, seen, ran, err));

	/* The command's counters may cover its descendants too. */
	if (ran || member->is_command)
		TRY(sources_sample(s->recorder, member,
				   ran && seen->stat.state ? &seen->totals : NULL, err));
	return is_read;
}

static int sweep(struct sampler *s, struct kerf_err *err)
{
	struct recorder *r = s->recorder;
	uint64_t asked = 0, read = 0;
	TRY(engine_catch_up(r, err));
	s->swept_ns = recorder_now(r);
	s->sweeps++;
	TRY(sample_system(s, err));
	for (struct member *member = r->workload.members; member; member = member->hh.next) {
		int was_read = visit(s, member, err);
		if (was_read < 0)
			return was_read;
		asked++;
		read += (uint64_t)was_read;
	}

	int64_t now_ns = recorder_now(r);
	struct kerf_value values[] = { value_unsigned(asked), value_unsigned(read),
				       value_if_known(now_ns - s->swept_ns) };
	return kerf_writer_add(r->writer, s->sweep, now_ns, NULL, values, err);
}

static int on_timer(void *context, struct kerf_err *err)
{
	struct sampler *s = context;
	uint64_t ticks;
	if (read(s->timer.fd, &ticks, sizeof(ticks)) != sizeof(ticks))
		return 0;
	if (ticks > 1)
		TRY(writer_add_loss(s->recorder->writer, SAMPLER_SOURCE, (int64_t)ticks - 1,
				    MAX(s->swept_ns, s->recorder->floor_ns),
				    recorder_now(s->recorder), NULL, err));
	return sweep(s, err);
}

static int add_system_type(struct sampler *s, size_t which, struct kerf_err *err)
{
	struct recorder *r = s->recorder;
	const struct system_kind *kind = &system_kinds[which];
	struct kerf_err why;
	if (procfs_read(&r->procfs, kind->file))
		return recorder_add_type(r, SAMPLER_SOURCE, kind->type_name, kind->fields,
					 kind->field_count, 0, &s->system[which], err);

	int code =
		error_describe(&why, r->procfs.fd < 0 ? ENOENT : errno, "/proc/%s: %m", kind->file);
	if (r->options->sample_named)
		return kerf_fail(err, code, "cannot sample %s: %s", kind->type_name, why.message);
	return recorder_lack(r, kind->type_name, why.message, err);
}

static int add_types(struct sampler *s, struct kerf_err *err)
{
	struct recorder *r = s->recorder;
	for (size_t i = 0; i < SYSTEM_KINDS; i++)
		if (r->options->sample & system_kinds[i].part)
			TRY(add_system_type(s, i, err));

	if (r->options->sample & SAMPLE_PROC) {
		static const char why[] = "no /proc of this PID namespace";
		if (r->procfs.has_our_pids)
			TRY(recorder_add_type(r, SAMPLER_SOURCE, "proc:sample", process_fields,
					      COUNT_OF(process_fields), KERF_BY_PID, &s->process,
					      err));
		else if (r->options->sample_named)
			return kerf_fail(err, ENOENT, "cannot sample processes: %s", why);
		else
			TRY(recorder_lack(r, "proc:sample", why, err));
	}
	return recorder_add_type(r, SAMPLER_SOURCE, "kerf:sweep", sweep_fields,
				 COUNT_OF(sweep_fields), 0, &s->sweep, err);
}

static int sampler_open(struct recorder *r, void **ret, struct kerf_err *err)
{
	int64_t interval_ns = r->options->interval_ns;
	if (!interval_ns)
		return 0;
	struct sampler *s = *ret = malloc(sizeof(*s));
	if (!s)
		return kerf_no_memory(err);
	*s = (struct sampler){
		.recorder = r,
		.timer = { timerfd_create(CLOCK_MONOTONIC, TFD_NONBLOCK | TFD_CLOEXEC), on_timer,
			   s },
		.tick_ns = NS_PER_S / sysconf(_SC_CLK_TCK),
		.page_bytes = sysconf(_SC_PAGESIZE),
	};
	TRY(loop_add(r->loop, &s->timer, err));
	return add_types(s, err);
}

static int sampler_start(void *source, struct kerf_err *err)
{
	struct sampler *s = source;
	int64_t interval_ns = s->recorder->options->interval_ns;
	struct timespec interval = { interval_ns / NS_PER_S, interval_ns % NS_PER_S };
	if (timerfd_settime(s->timer.fd, 0, &(struct itimerspec){ interval, interval }, NULL) < 0)
		return kerf_fail(err, errno, "cannot start the sampler's timer: %m");
	return sweep(s, err);
}

/* So that even a short recording has the system's change from its start to its end. */
static int sampler_finish(void *source, struct kerf_err *err)
{
	return sweep(source, err);
}

static void sampler_close(void *source)
{
	struct sampler *s = source;
	cleanup_close(&s->timer.fd);
	free(s);
}

const struct source_ops sampler_source = {
	.open = sampler_open,
	.start = sampler_start,
	.finish = sampler_finish,
	.close = sampler_close,
};
