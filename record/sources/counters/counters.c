/*
 * Counters for the command and its descendants. Perf events make each fork dearer, so they are
 * used only for what the engine cannot take from the kernel's own accounts.
 */
#include <sys/sysinfo.h>

#include "format/cleanup.h"
#include "record/sources/counters/heirs.h"

/* Each fork copies an inherited counter for each CPU. Unasked, it is not made to copy more. */
#define MOST_UNASKED_HEIRS 16

/* A process has used less than this before its counters start, and after they end. */
#define STOPPED_NS (10 * NS_PER_MS)

#define ACCOUNTED_COUNTERS 4 /* the first */
/* Inheriting those but task-clock adds a twentieth to the time of a short program. */
#define UNASKED_TOO_DEAR 0xeu

static const char *const names[] = {
	"task-clock",	"page-faults", "context-switches", "cpu-migrations", "cycles",
	"instructions", NULL
};

static const struct counter {
	uint32_t type;
	uint64_t config;
	enum {
		ANY_MODE,
		EACH_MODE,
		KERNEL_MODE
	} counts_in;
} known[KNOWN_COUNTERS] = {
	{ PERF_TYPE_SOFTWARE, PERF_COUNT_SW_TASK_CLOCK, ANY_MODE },
	{ PERF_TYPE_SOFTWARE, PERF_COUNT_SW_PAGE_FAULTS, EACH_MODE },
	{ PERF_TYPE_SOFTWARE, PERF_COUNT_SW_CONTEXT_SWITCHES, KERNEL_MODE },
	{ PERF_TYPE_SOFTWARE, PERF_COUNT_SW_CPU_MIGRATIONS, KERNEL_MODE },
	{ PERF_TYPE_HARDWARE, PERF_COUNT_HW_CPU_CYCLES, EACH_MODE },
	{ PERF_TYPE_HARDWARE, PERF_COUNT_HW_INSTRUCTIONS, EACH_MODE },
};

static const struct kerf_field fields[] = {
	FIELD("name", KERF_STRING, KERF_KEY, NULL),
	TOTAL("value", NULL),
	TOTAL("enabled_ns", "ns"),
	TOTAL("running_ns", "ns"),
	FIELD("user_only", KERF_BOOL, KERF_PLAIN, NULL),
};

/* A process's descriptors; -1 for a counter that it lacks. */
struct set {
	int fds[KNOWN_COUNTERS];
};

struct perf_event_attr counters_describe(const struct counters *c, size_t which)
{
	return (struct perf_event_attr){
		.type = known[which].type,
		.config = known[which].config,
		.read_format = PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING,
		.disabled = 1,
		.enable_on_exec = 1,
		.inherit = 1,
		.exclude_kernel = c->user_only,
		.exclude_hv = c->user_only,
	};
}

static int open_counter(const struct counters *c, size_t which, pid_t pid, bool is_command)
{
	struct perf_event_attr attr = counters_describe(c, which);
	attr.disabled = attr.enable_on_exec = is_command;
	attr.inherit_thread = !(c->for_all & 1u << which);
	return perf_open(&attr, pid, -1);
}

/* 0, or why the counter cannot be had. */
static int try_counter(const struct counters *c, size_t which)
{
	/* Without the kernel's share, these would count 0 for ever. */
	if (c->user_only && known[which].counts_in == KERNEL_MODE)
		return EACCES;
	int fd = open_counter(c, which, c->recorder->launcher.pid, true);
	return fd < 0 ? errno : close(fd);
}

static void explain(struct counters *c, size_t which, int code, struct kerf_err *why)
{
	if (known[which].type == PERF_TYPE_HARDWARE &&
	    (code == ENOENT || code == EOPNOTSUPP || code == ENODEV))
		error_describe(why, code,
			       "no hardware counters here" ENGINE_REMEDY
			       "a CPU, or a virtual machine, that offers its PMU");
	else
		perf_refuse(c->recorder, code, known[which].counts_in == KERNEL_MODE ? 1 : 2, why);
}

static int choose(struct counters *c, struct kerf_err *err)
{
	struct recorder *r = c->recorder;
	if (!r->engine->lacks && usage_of_thread(&r->procfs, getpid(), getpid()).migrations >= 0)
		c->accounted = c->chosen & ((1u << ACCOUNTED_COUNTERS) - 1);

	/* Kernels before 5.13 do not know inherit_thread, and say so before they check access. */
	size_t first = c->accounted ? ACCOUNTED_COUNTERS : 0;
	int code = c->chosen & ~c->accounted ? try_counter(c, first) : 0;
	if (code == EINVAL && !c->for_all) {
		c->for_all = ~0u;
		code = try_counter(c, first);
	}
	c->user_only = code == EACCES;

	for (size_t i = 0; i < KNOWN_COUNTERS; i++) {
		struct kerf_err why;
		if (!(c->chosen & ~c->accounted & 1u << i) || !(code = try_counter(c, i)))
			continue;
		explain(c, i, code, &why);
		if (c->recorder->options->counters)
			return kerf_fail(err, code, "cannot count %s: %s", names[i], why.message);
		TRY(recorder_lack(c->recorder, names[i], why.message, err));
		c->chosen &= ~(1u << i);
	}
	return 0;
}

static int find_heirs(struct counters *c, struct kerf_err *err)
{
	struct kerf_err why = { "with so many CPUs they slow each fork down" ENGINE_REMEDY
				"-c to name them" };
	bool is_cheap = __builtin_popcount(c->from_heirs) * get_nprocs() <= MOST_UNASKED_HEIRS;
	int r = is_cheap || c->recorder->options->counters ? heirs_open(c, &why) : -E2BIG;
	if (r == 0)
		return 0;
	heirs_close(TAKE_PTR(c->heirs));
	c->for_all = TAKE(c->from_heirs, 0);
	return recorder_lack(
		c->recorder,
		c->accounted ? "each process's own hardware counts" : "each process's own counts",
		r == -EINVAL ? "this engine takes Linux 6.12 for them" : why.message, err);
}

static int choose_ways(struct counters *c, struct kerf_err *err)
{
	unsigned rest = c->for_all ? 0 : c->chosen & ~c->accounted;
	c->for_all &= ~c->accounted;
	c->for_each = c->recorder->engine->stops ? rest : 0;
	c->from_heirs = rest & ~c->for_each;
	return c->from_heirs ? find_heirs(c, err) : 0;
}

static int counters_open(struct recorder *r, void **ret, struct kerf_err *err)
{
	unsigned chosen = (1u << KNOWN_COUNTERS) - 1;
	if (r->engine->lacks && !r->engine->is_blind)
		chosen &= ~UNASKED_TOO_DEAR;
	if (r->options->counters)
		TRY(options_parse_names(r->options->counters, names, "counter", &chosen, err));
	if (chosen && r->options->counters && !r->launcher.pid)
		return kerf_fail(err, EINVAL, "-c: counters follow a command, and there is none");
	if (!chosen || !r->launcher.pid)
		return 0;

	struct counters *c = *ret = malloc(sizeof(*c));
	if (!c)
		return kerf_no_memory(err);
	*c = (struct counters){ .recorder = r,
				.chosen = chosen,
				.for_all = r->engine->is_blind ? ~0u : 0 };
	TRY(choose(c, err));
	if (!c->chosen)
		return 0;
	TRY(choose_ways(c, err));
	return recorder_add_type(r, COUNTERS_SOURCE, "counter:read", fields, COUNT_OF(fields),
				 KERF_BY_PID | SPARSE, &c->type, err);
}

int counters_lose(struct counters *c, pid_t pid, int count, int64_t time_ns, struct kerf_err *err)
{
	struct kerf_origin origin = { pid, KERF_UNKNOWN, KERF_UNKNOWN };
	return count ? writer_add_loss(c->recorder->writer, COUNTERS_SOURCE, count, time_ns,
				       time_ns, &origin, err)
		     : 0;
}

int counters_write(struct counters *c, size_t which, pid_t pid, int64_t time_ns,
		   const struct count *count, struct kerf_err *err)
{
	/* A counter that never ran has counted nothing, which is not a count of 0. */
	struct kerf_value values[] = {
		value_string(names[which]),
		count->running_ns ? value_unsigned(count->value) : VALUE_ABSENT,
		value_unsigned(count->enabled_ns),
		value_unsigned(count->running_ns),
		value_bool(c->user_only && known[which].counts_in == EACH_MODE &&
			   !(c->accounted & 1u << which)),
	};
	struct kerf_origin origin = { pid, KERF_UNKNOWN, KERF_UNKNOWN };
	return kerf_writer_add(c->recorder->writer, c->type, time_ns, &origin, values, err);
}

static bool has_own_set(const struct counters *c, const struct member *member)
{
	return c->chosen & ~c->accounted &&
	       (member->is_command || (c->for_each && member->of_command));
}

static int open_set(struct counters *c, struct member *member, struct kerf_err *err)
{
	struct set *set = member->data[SOURCE_COUNTERS] = malloc(sizeof(*set));
	if (!set)
		return kerf_no_memory(err);

	int failed = 0;
	for (size_t i = 0; i < KNOWN_COUNTERS; i++) {
		bool is_chosen = c->chosen & ~c->accounted & 1u << i;
		set->fds[i] = is_chosen ? open_counter(c, i, member->pid, member->is_command) : -1;
		/* The last descriptors are kept for /proc and for rings. */
		if (set->fds[i] >= c->recorder->spare_fds_from)
			close(TAKE_FD(set->fds[i]));
		failed += is_chosen && set->fds[i] < 0;
	}
	return counters_lose(c, member->pid, failed, member->last_ns, err);
}

static int read_set(struct counters *c, const struct member *member, int64_t time_ns,
		    struct kerf_err *err)
{
	const struct set *set = member->data[SOURCE_COUNTERS];
	int failed = 0;
	for (size_t i = 0; set && i < KNOWN_COUNTERS; i++) {
		struct count count;
		if (set->fds[i] < 0)
			continue;
		/* A setuid exec stops it for good, and only its time gives that away. */
		bool is_whole = read(set->fds[i], &count, sizeof(count)) == sizeof(count) &&
				(int64_t)count.enabled_ns >
					member->of_ended_threads.cpu_ns / 2 - STOPPED_NS;
		failed += !is_whole;
		TRY(counters_write(c, i, c->for_all & 1u << i ? KERF_UNKNOWN : member->pid, time_ns,
				   is_whole ? &count : &(struct count){ 0 }, err));
	}
	return counters_lose(c, member->pid, failed, time_ns, err);
}

/* Gives how many are unknown. */
static int read_accounts(struct counters *c, const struct member *member,
			 const struct totals *totals, int64_t time_ns, struct kerf_err *err)
{
	const struct thread_usage *usage = &totals->usage;
	const int64_t values[ACCOUNTED_COUNTERS] = { usage->cpu_ns, totals->faults,
						     known_plus(usage->voluntary_switches,
								usage->involuntary_switches),
						     usage->migrations };
	int unknown = 0;
	for (size_t i = 0; i < ACCOUNTED_COUNTERS && member->of_command; i++) {
		struct count count = { (uint64_t)values[i], (uint64_t)usage->cpu_ns,
				       (uint64_t)usage->cpu_ns };
		if (!(c->accounted & 1u << i))
			continue;
		if (values[i] < 0 || usage->cpu_ns < 0)
			unknown++;
		else
			TRY(counters_write(c, i, member->pid, time_ns, &count, err));
	}
	return unknown;
}

static int counters_sample(void *source, struct member *member, const struct totals *totals,
			   struct kerf_err *err)
{
	struct counters *c = source;
	int64_t now_ns = recorder_now(c->recorder);
	if (totals) /* what is unknown now is so at its exit too, and is a loss then */
		TRY(read_accounts(c, member, totals, now_ns, err));
	return has_own_set(c, member) ? read_set(c, member, now_ns, err) : 0;
}

static int counters_changed(void *source, struct member *member, enum member_change change,
			    struct kerf_err *err)
{
	struct counters *c = source;
	if (change == MEMBER_ENDED) {
		struct totals totals = { member->of_ended_threads, member->faults };
		int unknown = read_accounts(c, member, &totals, member->last_ns, err);
		TRY(unknown < 0 ? unknown
				: counters_lose(c, member->pid, unknown, member->last_ns, err));
	}
	if (!has_own_set(c, member))
		return c->heirs ? heirs_changed(c->heirs, member, change, err) : 0;
	if (change == MEMBER_STARTED)
		return open_set(c, member, err);
	if (change != MEMBER_ENDED && change != MEMBER_LEFT)
		return 0;

	const struct set *set = member->data[SOURCE_COUNTERS];
	int r = read_set(c, member,
			 change == MEMBER_ENDED ? member->last_ns : recorder_now(c->recorder), err);
	for (size_t i = 0; set && i < KNOWN_COUNTERS; i++)
		cleanup_close(&set->fds[i]);
	return r;
}

static int counters_drain(void *source, int64_t now_ns, struct settled *settled,
			  struct kerf_err *err)
{
	struct counters *c = source;
	return c->heirs ? heirs_drain(c->heirs, now_ns, settled, err) : 0;
}

static int counters_finish(void *source, struct kerf_err *err)
{
	struct counters *c = source;
	return c->heirs ? heirs_finish(c->heirs, err) : 0;
}

static void counters_close(void *source)
{
	heirs_close(((struct counters *)source)->heirs);
	free(source);
}

const struct source_ops counters_source = {
	.open = counters_open,
	.changed = counters_changed,
	.sample = counters_sample,
	.drain = counters_drain,
	.finish = counters_finish,
	.close = counters_close,
};
