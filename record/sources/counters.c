/*
 * Counters through perf_event_open().
 *
 * Where the engine meets each process before it runs, each gets its own, which its threads
 * inherit. Elsewhere one set is inherited by the whole workload, and its reads have no pid.
 */
#include <linux/perf_event.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "record/recorder.h"

#define SOURCE "counters"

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
} known[] = {
	{ PERF_TYPE_SOFTWARE, PERF_COUNT_SW_TASK_CLOCK, ANY_MODE },
	{ PERF_TYPE_SOFTWARE, PERF_COUNT_SW_PAGE_FAULTS, EACH_MODE },
	{ PERF_TYPE_SOFTWARE, PERF_COUNT_SW_CONTEXT_SWITCHES, KERNEL_MODE },
	{ PERF_TYPE_SOFTWARE, PERF_COUNT_SW_CPU_MIGRATIONS, KERNEL_MODE },
	{ PERF_TYPE_HARDWARE, PERF_COUNT_HW_CPU_CYCLES, EACH_MODE },
	{ PERF_TYPE_HARDWARE, PERF_COUNT_HW_INSTRUCTIONS, EACH_MODE },
};

#define KNOWN COUNT_OF(known)

static const struct kerf_field fields[] = {
	FIELD("name", KERF_STRING, KERF_KEY, NULL),
	TOTAL("value", NULL),
	TOTAL("enabled_ns", "ns"),
	TOTAL("running_ns", "ns"),
	FIELD("user_only", KERF_BOOL, KERF_PLAIN, NULL),
};

struct counters {
	struct recorder *recorder;
	const struct kerf_type *type;
	unsigned chosen; /* a bit for each of known */
	bool each_process, user_only;
};

/* A process's descriptors; -1 for a counter that it lacks. */
struct set {
	int fds[KNOWN];
};

static int open_counter(const struct counters *c, size_t which, pid_t pid)
{
	bool is_command = pid == c->recorder->launcher.pid;
	struct perf_event_attr attr = {
		.type = known[which].type,
		.size = sizeof(attr),
		.config = known[which].config,
		.read_format = PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING,
		.disabled = is_command,
		.enable_on_exec = is_command,
		.inherit = 1,
		.inherit_thread = c->each_process,
		.exclude_kernel = c->user_only,
		.exclude_hv = c->user_only,
	};
	return (int)syscall(SYS_perf_event_open, &attr, pid, -1, -1, PERF_FLAG_FD_CLOEXEC);
}

/* 0, or why the counter cannot be had. */
static int try_counter(const struct counters *c, size_t which)
{
	/* Without the kernel's share, these would count 0 for ever. */
	if (c->user_only && known[which].counts_in == KERNEL_MODE)
		return EACCES;
	int fd = open_counter(c, which, c->recorder->launcher.pid);
	return fd < 0 ? errno : close(fd);
}

static void explain(struct counters *c, size_t which, int code, struct kerf_err *why)
{
	int64_t level;
	const char *text = procfs_read(&c->recorder->procfs, "sys/kernel/perf_event_paranoid");
	if (code == EACCES && procfs_numbers(text, &level, 1))
		error_describe(why, code, "kernel.perf_event_paranoid is %d", (int)level);
	else if (known[which].type == PERF_TYPE_HARDWARE &&
		 (code == ENOENT || code == EOPNOTSUPP || code == ENODEV))
		error_describe(why, code, "no hardware counters here");
	else
		error_describe(why, code, "perf_event_open: %m");
}

static int choose(struct counters *c, struct kerf_err *err)
{
	/* Kernels before 5.13 do not know inherit_thread, and say so before they check access. */
	int code = try_counter(c, 0);
	if (code == EINVAL && c->each_process) {
		c->each_process = false;
		code = try_counter(c, 0);
	}
	c->user_only = code == EACCES;

	for (size_t i = 0; i < KNOWN; i++) {
		struct kerf_err why;
		if (!(c->chosen & 1u << i) || !(code = try_counter(c, i)))
			continue;
		explain(c, i, code, &why);
		if (c->recorder->options->counters)
			return kerf_fail(err, code, "cannot count %s: %s", names[i], why.message);
		TRY(recorder_lack(c->recorder, names[i], why.message, err));
		c->chosen &= ~(1u << i);
	}
	return 0;
}

static int counters_open(struct recorder *r, void **ret, struct kerf_err *err)
{
	unsigned chosen = (1u << KNOWN) - 1;
	if (r->options->counters)
		TRY(options_parse_names(r->options->counters, names, "counter", &chosen, err));
	if (!chosen)
		return 0;

	struct counters *c = *ret = calloc(1, sizeof(*c));
	if (!c)
		return kerf_no_memory(err);
	*c = (struct counters){ .recorder = r,
				.chosen = chosen,
				.each_process = r->engine->sees_all };
	TRY(choose(c, err));
	return c->chosen ? recorder_add_type(r, SOURCE, "counter:read", fields, COUNT_OF(fields),
					     KERF_BY_PID, &c->type, err)
			 : 0;
}

static int lose(struct counters *c, pid_t pid, int count, struct kerf_err *err)
{
	struct kerf_origin origin = { pid, KERF_UNKNOWN, KERF_UNKNOWN };
	int64_t now_ns = recorder_now(c->recorder);
	return count ? writer_add_loss(c->recorder->writer, SOURCE, count, now_ns, now_ns, &origin,
				       err)
		     : 0;
}

static int open_set(struct counters *c, struct member *member, struct kerf_err *err)
{
	if (!c->chosen || (!c->each_process && member->pid != c->recorder->launcher.pid))
		return 0;
	struct set *set = member->data[SOURCE_COUNTERS] = malloc(sizeof(*set));
	if (!set)
		return kerf_no_memory(err);

	int failed = 0;
	for (size_t i = 0; i < KNOWN; i++) {
		set->fds[i] = c->chosen & 1u << i ? open_counter(c, i, member->pid) : -1;
		/* The last descriptors are kept for /proc and for rings. */
		if (set->fds[i] >= c->recorder->spare_fds_from) {
			close(set->fds[i]);
			set->fds[i] = -1;
		}
		failed += c->chosen & 1u << i && set->fds[i] < 0;
	}
	return lose(c, member->pid, failed, err);
}

static int counters_sample(void *source, struct member *member, struct kerf_err *err)
{
	struct counters *c = source;
	const struct set *set = member->data[SOURCE_COUNTERS];
	struct kerf_origin origin = { c->each_process ? member->pid : KERF_UNKNOWN, KERF_UNKNOWN,
				      KERF_UNKNOWN };
	int64_t now_ns = recorder_now(c->recorder);
	int failed = 0;

	for (size_t i = 0; set && i < KNOWN; i++) {
		uint64_t got[3];
		if (set->fds[i] < 0)
			continue;
		if (read(set->fds[i], got, sizeof(got)) != sizeof(got)) {
			failed++;
			continue;
		}
		/* A counter that never ran has counted nothing, which is not a count of 0. */
		struct kerf_value values[] = {
			value_string(names[i]),
			got[2] ? value_unsigned(got[0]) : VALUE_ABSENT,
			value_unsigned(got[1]),
			value_unsigned(got[2]),
			value_bool(c->user_only && known[i].counts_in == EACH_MODE),
		};
		TRY(kerf_writer_add(c->recorder->writer, c->type, now_ns, &origin, values, err));
	}
	return lose(c, member->pid, failed, err);
}

static int counters_changed(void *source, struct member *member, enum member_change change,
			    struct kerf_err *err)
{
	const struct set *set = member->data[SOURCE_COUNTERS];
	if (change == MEMBER_STARTED)
		return open_set(source, member, err);
	if (change != MEMBER_ENDED)
		return 0;

	int r = counters_sample(source, member, err);
	for (size_t i = 0; set && i < KNOWN; i++)
		if (set->fds[i] >= 0)
			close(set->fds[i]);
	return r;
}

const struct source_ops counters_source = {
	.open = counters_open,
	.changed = counters_changed,
	.sample = counters_sample,
	.close = free,
};
