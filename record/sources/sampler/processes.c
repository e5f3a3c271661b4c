#include "record/sources/sampler/processes.h"

#include "format/cleanup.h"
#include "record/census.h"
#include "record/figures.h"
#include "record/inspect.h"

/* A process's are all but the last. */
static const struct kerf_field fields[] = {
	FIELD("state", KERF_STRING, KERF_PLAIN, NULL),
	TOTAL("cpu_ns", "ns"),
	TOTAL("user_ns", "ns"),
	TOTAL("system_ns", "ns"),
	TOTAL("children_ns", "ns"),
	TOTAL("runq_ns", "ns"),
	TOTAL("iowait_ns", "ns"),
	TOTAL("swap_ns", "ns"),
	FIELD("nice", KERF_SIGNED, KERF_GAUGE, NULL),
	GAUGE("threads", NULL),
	GAUGE("rss_bytes", "bytes"),
	GAUGE("virtual_bytes", "bytes"),
	TOTAL("minor_faults", NULL),
	TOTAL("major_faults", NULL),
	TOTAL("voluntary_switches", NULL),
	TOTAL("involuntary_switches", NULL),
	TOTAL("read_bytes", "bytes"),
	TOTAL("write_bytes", "bytes"),
	FIELD("comm", KERF_STRING, KERF_PLAIN, NULL),
};

/* A process as it was last read. */
struct seen {
	int64_t clock_ns;
	struct process_stat stat; /* with no state before the first time */
	struct cpu_times times;
	bool knows_image;
};

int processes_open(struct process_sampler *s, struct recorder *r, struct kerf_err *err)
{
	unsigned parts = r->options->sample;
	struct process_stat stat;
	s->recorder = r;
	if (parts & SAMPLE_PROC)
		TRY(recorder_add_type(r, SAMPLER_SOURCE, "proc:sample", fields,
				      COUNT_OF(fields) - 1, KERF_BY_PID | SPARSE, &s->process,
				      err));
	if (parts & SAMPLE_THREAD)
		TRY(recorder_add_type(r, SAMPLER_SOURCE, "thread:sample", fields, COUNT_OF(fields),
				      KERF_BY_PID | KERF_BY_TID | SPARSE, &s->thread, err));
	if (!s->process && !s->thread)
		return 0;

	if (r->scope.whole_system && r->procfs.has_our_pids && geteuid() != 0)
		TRY(procfs_read_stat(&r->procfs, 1, 0, &stat)
			    ? recorder_lack(r, "other users' I/O",
					    "not root" ENGINE_REMEDY "CAP_SYS_PTRACE", err)
			    : recorder_lack(r, "other users' processes",
					    "/proc is mounted with hidepid", err));
	return figures_open(r, err);
}

/* The split is an estimate that can swing, but neither part may run backwards. */
static void keep_rising(struct cpu_times *kept, struct cpu_times now)
{
	if (now.user_ns >= 0 && kept->user_ns >= 0 && now.cpu_ns >= kept->cpu_ns) {
		now.system_ns =
			MIN(MAX(now.system_ns, kept->system_ns), now.cpu_ns - kept->user_ns);
		now.user_ns = now.cpu_ns - now.system_ns;
	}
	*kept = now;
}

static int write_sample(const struct process_sampler *s, const struct kerf_origin *origin,
			int64_t time_ns, const struct process_stat *stat,
			const struct cpu_times *times, const struct thread_usage *usage,
			struct kerf_err *err)
{
	/* A process whose first thread has ended shows no memory, however much it has. */
	bool has_memory = stat->state != 'Z' && stat->state != 'X';
	bool is_thread = origin->tid != KERF_UNKNOWN;
	struct kerf_value values[] = {
		value_text(&stat->state, 1),
		value_if_known(times->cpu_ns),
		value_if_known(times->user_ns),
		value_if_known(times->system_ns),
		value_if_known(is_thread ? -1 : usage_of_ticks(stat->children_ticks)),
		value_if_known(usage->runq_ns),
		value_if_known(usage->iowait_ns),
		value_if_known(usage->swap_ns),
		value_signed(stat->nice),
		value_if_known(stat->threads),
		value_if_known(has_memory ? known_times(stat->rss_pages, sysconf(_SC_PAGESIZE))
					  : -1),
		value_if_known(has_memory ? stat->virtual_bytes : -1),
		value_if_known(stat->minor_faults),
		value_if_known(stat->major_faults),
		value_if_known(usage->voluntary_switches),
		value_if_known(usage->involuntary_switches),
		value_if_known(usage->read_bytes),
		value_if_known(usage->write_bytes),
		value_string(stat->comm),
	};
	return kerf_writer_add(s->recorder->writer, is_thread ? s->thread : s->process, time_ns,
			       origin, values, err);
}

static int sample_threads(const struct process_sampler *s, struct member *member,
			  const struct seen *seen, struct kerf_err *err)
{
	struct recorder *r = s->recorder;
	for (struct task *task = member->tasks; task; task = task->next) {
		struct kerf_origin origin = { member->pid, task->tid, KERF_UNKNOWN };
		struct thread_usage usage = task->sampled;
		struct process_stat stat;
		int64_t time_ns = recorder_now(r);
		if (!TAKE(task->has_changed, false) ||
		    !procfs_read_stat(&r->procfs, member->pid, task->tid, &stat))
			continue;
		struct ticks ticks = usage_ticks(&stat);
		keep_rising(&task->times,
			    usage_split(usage.cpu_ns < 0 ? ticks.both_ns : usage.cpu_ns, ticks));
		if (member->thread_total == 1 && member->of_ended_threads.cpu_ns == 0)
			task->times = seen->times; /* whose ticks are finer */
		figures_add_delays(r, task->tid, &usage);
		TRY(write_sample(s, &origin, time_ns, &stat, &task->times, &usage, err));
	}
	return 0;
}

static int sample(const struct process_sampler *s, struct member *member, struct seen *seen,
		  int64_t time_ns, bool ran, struct kerf_err *err)
{
	struct recorder *r = s->recorder;
	struct kerf_origin origin = { member->pid, KERF_UNKNOWN, KERF_UNKNOWN };
	keep_rising(&seen->times, figures_cpu_times(r, member->pid, &seen->stat));
	if (r->engine->is_blind)
		TRY(census_threads(r, member, &seen->stat, err));

	struct totals totals = { figures_usage(r, member),
				 known_plus(seen->stat.minor_faults, seen->stat.major_faults) };
	totals.usage.cpu_ns = seen->times.cpu_ns;
	if (s->process)
		TRY(write_sample(s, &origin, time_ns, &seen->stat, &seen->times, &totals.usage,
				 err));
	if (s->thread)
		TRY(sample_threads(s, member, seen, err));
	return ran ? sources_sample(r, member, &totals, err) : 0;
}

/* A name can change without an exec, so it tells only where the addresses are hidden. */
static bool has_other_image(const struct process_stat *now, const struct process_stat *before)
{
	if (now->is_exiting || now->virtual_bytes <= 0)
		return false;
	if (now->argv_start > 0 && before->argv_start > 0)
		return now->argv_start != before->argv_start || now->argv_end != before->argv_end;
	return strcmp(now->comm, before->comm) != 0;
}

static int tell_exec(struct recorder *r, struct member *member, struct kerf_err *err)
{
	AUTO(arena_free) struct arena arena = { 0 };
	struct image image;
	TRY(image_read(r, member->pid, &arena, &image, err));
	return life_executed(r, when_now(r), member, &image, err);
}

static bool differs(const struct process_stat *a, const struct process_stat *b)
{
	return a->state != b->state || a->rss_pages != b->rss_pages || a->nice != b->nice ||
	       a->user_ticks != b->user_ticks || a->system_ticks != b->system_ticks ||
	       a->minor_faults != b->minor_faults || a->threads != b->threads;
}

/* 0 if it has ended, or another has its pid. */
static int read_files(const struct process_sampler *s, struct member *member, struct seen *seen,
		      bool ran, struct kerf_err *err)
{
	struct recorder *r = s->recorder;
	struct process_stat stat;
	int64_t time_ns = recorder_now(r);
	if (!procfs_read_stat(&r->procfs, member->pid, 0, &stat) ||
	    (member->start_ticks && stat.start_ticks != member->start_ticks))
		return 0;
	member->start_ticks = stat.start_ticks;

	bool is_first = !seen->stat.state;
	bool knows_image = is_first ? member->found.state : seen->knows_image;
	if (r->engine->is_blind && knows_image &&
	    has_other_image(&stat, is_first ? &member->found : &seen->stat)) {
		TRY(tell_exec(r, member, err));
		time_ns = recorder_now(r);
	}
	bool is_news = ran || stat.state == 'R' || differs(&stat, &seen->stat);
	seen->stat = stat;
	seen->knows_image = member->has_executed;
	if (is_news)
		TRY(sample(s, member, seen, time_ns, ran, err));
	return stat.state != 'Z' || stat.threads > 1;
}

int processes_visit(struct process_sampler *s, struct member *member, bool its_turn,
		    struct kerf_err *err)
{
	struct recorder *r = s->recorder;
	struct seen *seen = member->data[SOURCE_SAMPLER];
	if (!seen && !(seen = member->data[SOURCE_SAMPLER] = calloc(1, sizeof(*seen))))
		return kerf_no_memory(err);

	int64_t clock_ns = r->procfs.is_foreign ? -1 : usage_cpu_ns(member->pid);
	bool ran = TAKE(seen->clock_ns, clock_ns) != clock_ns && clock_ns >= 0;
	bool is_read =
		ran || its_turn || clock_ns < 0 || seen->stat.state == 'R' || !seen->stat.state;
	int lives = is_read ? read_files(s, member, seen, ran, err) : 1;
	TRY(lives);

	/* The command's counters may cover its descendants too. */
	if (member->is_command && (!ran || !lives))
		TRY(sources_sample(r, member, NULL, err));
	if (!lives && r->engine->is_blind && !member->is_command)
		TRY(census_replace(r, member, err));
	return is_read;
}

void processes_executed(struct member *member)
{
	struct seen *seen = member->data[SOURCE_SAMPLER];
	if (seen)
		seen->knows_image = false;
}
