#include "record/doctor.h"

#include <fcntl.h>
#include <stdio.h>
#include <sys/epoll.h>
#include <sys/mman.h>
#include <sys/wait.h>

#include "format/cleanup.h"
#include "format/text.h"
#include "libtrace/thread.h"
#include "record/figures.h"
#include "record/sources/app/porch.h"
#include "record/sources/counters/counters.h"
#include "record/sources/kernel/inventory.h"

/* A recording of a child that is never released. Nothing else is traced for it. */
struct trial {
	struct options options;
	struct recorder recorder;
	int (*attempt)(struct trial *trial, struct kerf_err *err);
	struct kerf_err verdict; /* why it failed, or else what it gives */
	int result;
};

static int open_engine(struct recorder *r, const struct engine_ops *engine, struct kerf_err *err)
{
	TRY(engine->open(r, &r->engine_state, err));
	r->engine = engine;
	return 0;
}

/* A source's message starts with the option that it is about, as the doctor's line does. */
static int fail_without_option(int result, struct kerf_err *err)
{
	const char *colon = strstr(err->message, ": ");
	return colon ? kerf_fail(err, -result, "%s", colon + strlen(": ")) : result;
}

static int try_engine(struct trial *t, struct kerf_err *err)
{
	TRY(engine_open(&t->recorder, err));
	const struct engine_ops *engine = t->recorder.engine;
	if (t->options.engine)
		error_describe(err, 0, "%s", engine->gives);
	else
		error_describe(err, 0, "takes %s", engine->name);
	return 0;
}

/* The child stands for a running process of the user's. */
static int try_attach(struct trial *t, struct kerf_err *err)
{
	struct recorder *r = &t->recorder;
	pid_t child = TAKE(r->launcher.pid, 0);
	int result = pids_add(&r->scope.pids, child) ? engine_open(r, err) : kerf_no_memory(err);
	r->launcher.pid = child;
	TRY(result);
	if (r->engine->is_blind)
		return kerf_fail(err, EPERM,
				 "only looks at /proc, which miss short processes" ENGINE_REMEDY
				 "one of the engines above");

	/* Yama lets a parent trace its child, and so the child cannot stand for that. */
	int scope = (int)procfs_setting(&r->procfs, "yama/ptrace_scope", 0);
	if (scope >= (geteuid() ? 1 : 3))
		return kerf_fail(
			err, EPERM,
			"no KERF() events and no ptrace: kernel.yama.ptrace_scope is %d" ENGINE_REMEDY
			"that to be 0%s",
			scope, scope < 3 ? ", or CAP_SYS_PTRACE" : "");
	error_describe(err, 0, "%s processes, through %s, with their KERF() events",
		       geteuid() ? "your own" : "any", r->engine->name);
	return 0;
}

static int try_system(struct trial *t, struct kerf_err *err)
{
	struct recorder *r = &t->recorder;
	bool has_bpf = open_engine(r, &bpf_engine, err) == 0;

	/* It is never turned on. */
	struct perf_event_attr attr = { .type = PERF_TYPE_SOFTWARE,
					.config = PERF_COUNT_SW_DUMMY,
					.disabled = 1,
					.exclude_kernel = 1 };
	AUTO_CLOSE int fd = has_bpf ? -1 : perf_open(&attr, -1, 0);
	if (!has_bpf && fd < 0)
		return kerf_fail(
			err, EPERM,
			"only looks at /proc, which miss short processes" ENGINE_REMEDY
			"the bpf engine, or for perf CAP_PERFMON or kernel.perf_event_paranoid 0");
	error_describe(err, 0, "every process, through %s", has_bpf ? "bpf" : "perf");
	return 0;
}

static int try_cgroups(struct trial *t, struct kerf_err *err)
{
	AUTO(cgroup_close) struct cgroup root;
	if (cgroup_open(&t->recorder.procfs, "/", &root, err) < 0)
		return kerf_fail(err, ENOENT, "%s" ENGINE_REMEDY "mount -t cgroup2", err->message);
	error_describe(err, 0, "cgroup2 is mounted; the processes are seen as under -a");
	return 0;
}

static int try_networks(struct trial *t, struct kerf_err *err)
{
	/* Entering its own namespace takes what entering any other does. */
	AUTO(porch_close) struct porch porch;
	t->recorder.socket_name = "kerf-doctor";
	if (porch_open(&porch, &t->recorder, getpid(), err) == -EPERM)
		return kerf_fail(err, EPERM,
				 "other network namespaces cannot be entered" ENGINE_REMEDY
				 "root or CAP_SYS_ADMIN");
	error_describe(err, 0, "from other network namespaces too");
	return 0;
}

static int try_counters(struct trial *t, struct kerf_err *err)
{
	struct recorder *r = &t->recorder;
	TRY(engine_open(r, err));
	int result = counters_source.open(r, &r->sources[SOURCE_COUNTERS], err);
	const struct counters *counters = r->sources[SOURCE_COUNTERS];
	if (result < 0)
		return fail_without_option(result, err);
	bool user_only = false;
	for (size_t i = 0; i < counters->of_processes.count; i++)
		user_only |= counters->of_processes.specs[i].is_user_only;
	error_describe(err, 0, "%s%s",
		       counters->cores		  ? "for each CPU"
		       : counters->way == WAY_ALL ? "for the whole workload"
						  : "for each process",
		       user_only ? ", in user mode only" : "");
	return 0;
}

static int try_samples(struct trial *t, struct kerf_err *err)
{
	struct recorder *r = &t->recorder;
	t->options.interval_ns = NS_PER_S;
	t->options.sample_named = true;
	TRY(open_engine(r, &none_engine, err));
	if (sampler_source.open(r, &r->sources[SOURCE_SAMPLER], err) < 0)
		return kerf_fail(err, ENOENT, "%s" ENGINE_REMEDY "%s", err->message,
				 t->options.sample == SAMPLE_PRESSURE
					 ? "a kernel with CONFIG_PSI, booted with psi=1"
				 : t->options.sample == SAMPLE_CGROUP
					 ? "cgroup2 to be mounted there"
					 : "a whole /proc, of this PID namespace");
	error_describe(err, 0, "can be sampled");
	return 0;
}

static int try_delays(struct trial *t, struct kerf_err *err)
{
	struct recorder *r = &t->recorder;
	TRY(open_engine(r, &none_engine, err));
	TRY(figures_open(r, err));
	if (r->unavailable.len)
		return kerf_fail(err, EPERM, "%s", r->last_why);
	error_describe(err, 0, "each process's waiting for disks and for swap");
	return 0;
}

static int try_usage(struct trial *t, struct kerf_err *err)
{
	struct thread_usage usage = usage_of_thread(&t->recorder.procfs, getpid(), getpid());
	if (usage.runq_ns < 0 || usage.read_bytes < 0)
		return kerf_fail(
			err, ENOENT, "/proc does not have them" ENGINE_REMEDY "a kernel with %s",
			usage.runq_ns < 0 ? "CONFIG_SCHED_INFO" : "CONFIG_TASK_IO_ACCOUNTING");
	error_describe(err, 0, "each process's waiting for a CPU, and its bytes read and written");
	return 0;
}

/* The events are turned on in an instance that never traces. */
static int try_events(struct trial *t, struct kerf_err *err)
{
	struct recorder *r = &t->recorder;
	const char *word = t->options.wishes->list;
	TRY(engine_open(r, err));
	r->unavailable.len = 0;
	int result = kernel_source.open(r, &r->sources[SOURCE_KERNEL], err);
	if (result < 0)
		return fail_without_option(result, err);
	if (r->unavailable.len)
		return kerf_fail(err, ENOTSUP, "only in part: %s", r->last_why);
	error_describe(err, 0, "%s", inventory_find(word)->summary);
	return 0;
}

/* The probe is in a file that nobody runs. */
static int try_uprobes(struct trial *t, struct kerf_err *err)
{
	char word[64];
	AUTO_CLOSE int fd = memfd_create("kerf-doctor", MFD_CLOEXEC);
	if (fd < 0 || ftruncate(fd, 64) < 0)
		return kerf_fail(err, errno, "cannot make a file to probe: %m");
	snprintf(word, sizeof(word), "uprobe:/proc/self/fd/%d:nothing=0x0", fd);
	t->options.wishes = &(struct wish){ .list = word };
	int result = try_events(t, err);
	t->options.wishes = NULL;
	return result;
}

#define WISH(word)                       \
	try_events,                      \
	{                                \
		.wishes = &(struct wish) \
		{                        \
			.list = (word)   \
		}                        \
	}

static const struct check {
	const char *name;
	int (*attempt)(struct trial *trial, struct kerf_err *err);
	struct options options;
} checks[] = {
	{ "--engine auto", try_engine, { .engine = NULL } },
	{ "--engine bpf", try_engine, { .engine = "bpf" } },
	{ "--engine ptrace", try_engine, { .engine = "ptrace" } },
	{ "--engine perf", try_engine, { .engine = "perf" } },
	{ "--engine ftrace", try_engine, { .engine = "ftrace" } },
	{ "-p", try_attach, { .engine = NULL } },
	{ "-a, -u", try_system, { .engine = NULL } },
	{ "--cgroup", try_cgroups, { .engine = NULL } },
	{ "KERF() in containers", try_networks, { .engine = NULL } },
	{ "cpu, mem, disk, net, proc, thread",
	  try_samples,
	  { .sample = ~(unsigned)(SAMPLE_PRESSURE | SAMPLE_CGROUP) } },
	{ "pressure", try_samples, { .sample = SAMPLE_PRESSURE } },
	{ "cgroup", try_samples, { .sample = SAMPLE_CGROUP } },
	{ "CPU delays and I/O", try_usage, { .engine = NULL } },
	{ "I/O and swap delays", try_delays, { .engine = NULL } },
	{ "task-clock, page-faults", try_counters, { .counters = "task-clock,page-faults" } },
	{ "context-switches, cpu-migrations",
	  try_counters,
	  { .counters = "context-switches,cpu-migrations" } },
	{ "cycles, instructions", try_counters, { .counters = "cycles,instructions" } },
	{ "--counter-model core",
	  try_counters,
	  { .counters = "page-faults", .counter_model_is_core = true } },
	{ "-e sched", WISH("sched") },
	{ "-e syscall", WISH("syscall") },
	{ "-e block", WISH("block") },
	{ "-e irq", WISH("irq") },
	{ "-e irqsoff", WISH("irqsoff") },
	{ "-e markers", WISH("markers") },
	{ "-e uprobe", try_uprobes, { .wishes = NULL } },
	{ "-e kprobe", WISH("kprobe:vfs_read") },
	{ "-e function", WISH("function:vfs_read") },
	{ "-e calls", WISH("calls:vfs_read") },
};

/* On a thread of its own, whose end lets go of a traced child. */
static void *run_trial(void *context)
{
	struct trial *t = context;
	t->result = t->attempt(t, &t->verdict);
	sources_close(&t->recorder);
	if (t->recorder.engine)
		t->recorder.engine->close(t->recorder.engine_state);
	return NULL;
}

static int hold_trial(struct trial *t, int sink, struct kerf_err *err)
{
	struct recorder *r = &t->recorder;
	pthread_t thread;
	TRY(recorder_open_proc(r, err));
	TRY(kerf_writer_open_fd(sink, 0, &r->writer, err));
	TRY(launcher_fork(&r->launcher, &t->options, &(struct inheritance){ 0 }, err));
	int code = thread_start(&thread, run_trial, t) ?: pthread_join(thread, NULL);
	return code ? kerf_fail(err, code, "cannot start a thread: %m") : 0;
}

static void print_verdict(const struct check *check, const struct trial *t)
{
	AUTO(buffer_free) struct buffer line = { 0 };
	const char *text = t->verdict.message;
	size_t len = (size_t)engine_reason_len(text);
	size_t start =
		check->options.engine && t->result < 0 ? strlen(check->name) + strlen(": ") : 0;
	buffer_printf(&line, "%s\t%s\t", t->result < 0 ? "no" : "yes", check->name);
	text_escape(&line, text + start, len - start, "");
	buffer_byte(&line, '\t');
	text_escape_string(&line, text[len] ? text + len + strlen(ENGINE_REMEDY) : "");
	puts(buffer_string(&line));
}

static int examine(const struct check *check, int sink, struct kerf_err *err)
{
	struct trial t = {
		.options = check->options,
		.recorder = { .options = &t.options, .spare_fds_from = INT32_MAX, RECORDER_CLOSED },
		.attempt = check->attempt,
	};
	struct recorder *r = &t.recorder;
	r->loop = epoll_create1(EPOLL_CLOEXEC);
	int result = hold_trial(&t, sink, err);
	if (result == 0)
		print_verdict(check, &t);

	launcher_close(&r->launcher);
	if (r->launcher.pid)
		waitpid(r->launcher.pid, NULL, 0);
	kerf_writer_close(r->writer, NULL);
	recorder_close(r);
	return result;
}

int doctor_examine(struct kerf_err *err)
{
	AUTO_CLOSE int sink = open("/dev/null", O_WRONLY | O_CLOEXEC);
	for (size_t i = 0; i < COUNT_OF(checks); i++)
		TRY(examine(&checks[i], sink, err));
	return fflush(stdout) ? kerf_fail(err, errno, "cannot write the output: %m") : 0;
}
