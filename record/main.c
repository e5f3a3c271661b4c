/* kerf-record: sets a recording up, sees it through, and ends as the command did. */
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <sys/epoll.h>
#include <sys/random.h>
#include <sys/resource.h>
#include <sys/wait.h>

#include "format/cleanup.h"
#include "format/units.h"
#include "libtrace/emit/protocol.h"
#include "libtrace/stream/snapshot.h"
#include "libtrace/tape.h"
#include "libtrace/thread.h"
#include "record/doctor.h"
#include "record/follow.h"
#include "record/sources/kernel/inventory.h"
#include "record/sources/tracefs/instance.h"

enum {
	EXIT_FAILED = 125,
	EXIT_CANNOT_RUN = 126,
	EXIT_NOT_FOUND = 127,
	EXIT_SIGNALLED = 128
};

static int complain(const struct kerf_err *err, int status)
{
	message_error(err);
	return status;
}

/* Else a message could end up in the trace. The command still finds them closed. */
static void occupy_standard_fds(void)
{
	int fd;
	while ((fd = open("/dev/null", O_RDWR | O_CLOEXEC)) >= 0 && fd <= STDERR_FILENO)
		;
	cleanup_close(&fd);
}

static int get_random(uint64_t *ret, struct kerf_err *err)
{
	return getentropy(ret, sizeof(*ret)) < 0
		       ? kerf_fail(err, errno, "cannot get random bytes: %m")
		       : 0;
}

static int name_socket(struct recorder *r, struct kerf_err *err)
{
	static char name[PROTOCOL_NAME_BYTES];
	uint64_t random;
	TRY(get_random(&random, err));
	snprintf(name, sizeof(name), PROTOCOL_OWN_NAME, random, geteuid());
	r->socket_name = name;
	return setenv(PROTOCOL_VARIABLE, name, 1) < 0 ? kerf_no_memory(err) : 0;
}

/* For each process's counters. The command has been forked, and keeps its own limit. */
static int raise_fd_limit(void)
{
	struct rlimit limit = { 0 };
	getrlimit(RLIMIT_NOFILE, &limit);
	limit.rlim_cur = limit.rlim_max;
	setrlimit(RLIMIT_NOFILE, &limit);
	return (int)MIN(limit.rlim_cur, INT32_MAX);
}

static int set_up(struct following *f, struct kerf_err *err)
{
	struct recorder *r = f->recorder;
	struct inheritance inheritance;
	TRY(recorder_open_proc(r, err));
	TRY(destination_choose(f->destination, r, err));
	TRY(name_socket(r, err));
	signals_block(&inheritance);
	if (r->options->command)
		TRY(launcher_fork(&r->launcher, r->options, &inheritance, err));
	r->procfs.hidden_pid = r->launcher.pid;

	int fds = raise_fd_limit();
	r->spare_fds_from = fds - MIN(SPARE_FDS, fds / 4);
	r->loop = epoll_create1(EPOLL_CLOEXEC);
	TRY(signals_open(f->signals, r, err));
	if (!f->destination->outlet)
		return kerf_writer_open_fd(f->destination->fd, KERF_WRITE_NO_WAIT, &r->writer, err);

	uint64_t id;
	TRY(get_random(&id, err));
	TRY(writer_open_sink(&f->destination->outlet->sink, KERF_WRITE_NO_WAIT, &r->writer, err));
	TRY(recorder_set_fact(r, PART_OF_FACT, (struct kerf_value){ KERF_POINTER, .u = id }, err));
	return recorder_set_fact(r, PART_START_FACT, value_signed(0), err);
}

static void summarize(const struct following *f, int64_t duration_ns,
		      const struct writer_totals *totals)
{
	const struct recorder *r = f->recorder;
	uint64_t processes = r->workload.process_count;
	if (isatty(STDERR_FILENO) || !processes || r->options->log ||
	    r->options->verbosity == VERBOSE || totals->lost || totals->lost_more)
		message_say("%s, %" PRIu64 " process%s, %" PRIu64 " events, %" PRIu64
			    "%s lost, %s in %s",
			    units_show(duration_ns, "ns").text, processes,
			    processes == 1 ? "" : "es", totals->events, totals->lost,
			    totals->lost_more ? " and an unknown number" : "",
			    units_show(totals->bytes, "bytes").text, f->destination->name);
}

/* A thread is stuck in the output and cannot be called back, so nothing may be freed. */
static _Noreturn void give_up(const struct following *f)
{
	struct kerf_err err;
	error_describe(&err, EIO, "%s takes nothing more, so the trace is left unfinished",
		       f->destination->name);
	instances_abandon();
	_exit(complain(&err, EXIT_FAILED));
}

struct closing {
	struct following *following;
	int64_t end_ns;
	struct writer_totals totals;
	int result;
	struct kerf_err err;
};

static void *close_output(void *context)
{
	struct closing *c = context;
	struct kerf_writer *writer = c->following->recorder->writer;

	/* A recording that broke off must not look finished. */
	if (writer && c->following->result < 0)
		c->result = writer_abandon(writer, &c->totals, &c->err);
	else if (writer)
		c->result = writer_close(writer, c->end_ns, &c->totals, &c->err);
	int closed = destination_close(c->following->destination, c->result < 0 ? NULL : &c->err);
	c->result = c->result ?: closed;
	c->totals.bytes = c->following->destination->outlet_bytes ?: c->totals.bytes;
	return NULL;
}

/* Finishes the file. False, with a message, if the trace is not whole. */
static bool close_trace(struct following *f)
{
	struct closing c = { .following = f, .end_ns = f->end_ns };
	struct kerf_err err;
	pthread_t thread;
	int output = f->destination->fd; /* the thread closes it */
	if (thread_start(&thread, close_output, &c) != 0) {
		close_output(&c);
	} else if (!signals_join(f->signals, thread, output)) {
		give_up(f);
	}

	if (c.result == -ECANCELED)
		return complain(&c.err, false);
	if (f->stage != CANNOT_RUN && c.result < 0) {
		error_describe(&err, EIO, "cannot write %s: %s%s", f->destination->name,
			       c.err.message,
			       f->stage == RUNNING ? "; what was written before can be read" : "");
		return complain(&err, false);
	}
	if (f->result < 0)
		return complain(&f->err, false);
	summarize(f, c.end_ns, &c.totals);
	return true;
}

static int end_as_command(struct following *f, bool whole)
{
	struct recorder *r = f->recorder;
	struct signals *signals = f->signals;
	siginfo_t ending = r->workload.ending;
	if (!r->launcher.pid)
		return whole ? 0 : EXIT_FAILED;
	if (!r->workload.ended && signals->ending && !signals->from_terminal) {
		message_say("the recording has ended, but process %d runs on", r->launcher.pid);
		return EXIT_SIGNALLED + signals->ending;
	}
	if (!r->workload.ended && whole && !signals->ending)
		message_say("the recording has ended; waiting for process %d", r->launcher.pid);
	if (!r->workload.ended)
		signals_wait_for_command(signals, &ending);

	if (ending.si_code == CLD_EXITED)
		return ending.si_status || whole ? ending.si_status : EXIT_FAILED;
	if (ending.si_status == SIGINT && signals->from_terminal)
		signals_die_interrupted();
	return EXIT_SIGNALLED + ending.si_status;
}

static int record(const struct options *options)
{
	struct recorder r = { .options = options, RECORDER_CLOSED };
	struct destination destination = { .fd = -1 };
	struct signals signals = { .watch.fd = -1 };
	struct following f = { .recorder = &r, .destination = &destination, .signals = &signals };

	f.result = set_up(&f, &f.err);
	if (f.result == 0 && !follow(&f))
		give_up(&f);
	launcher_close(&r.launcher);
	bool whole = close_trace(&f);

	int status = EXIT_FAILED;
	if (f.stage == CANNOT_RUN)
		status = f.result == -ENOENT ? EXIT_NOT_FOUND : EXIT_CANNOT_RUN;
	if (f.stage == RELEASED || f.stage == RUNNING)
		status = end_as_command(&f, whole);
	else if (r.launcher.pid && !r.workload.ended)
		waitpid(r.launcher.pid, NULL, 0);

	signals_close(&signals);
	recorder_close(&r);
	return status;
}

static int take_snapshot(const struct options *options, struct kerf_err *err)
{
	struct destination d;
	const struct keeping *keeping = &options->keeping;
	AUTO_FREE char *usual = NULL;
	if (asprintf(&usual, "snapshot-%s.kerf", snapshot_stamp(wall_now_ns()).text) < 0)
		return kerf_no_memory(err);
	signal(SIGXFSZ, SIG_IGN);
	int r = destination_open(&d, options->output_named ? options->output : usual, err);
	r = r ?: snapshot_fetch(keeping->socket, keeping->last_ns, d.fd, d.name, err);
	r = r ?: destination_commit(&d, err);
	if (destination_close(&d, r < 0 ? NULL : err) < 0 && r == 0)
		return kerf_fail(err, EIO, "cannot write %s: %s", d.name, err->message);
	if (r == 0 && !options->output_named)
		message_say("the snapshot is %s", usual);
	return r;
}

int main(int argc, char **argv)
{
	AUTO(options_free) struct options options;
	struct kerf_err err;
	occupy_standard_fds();
	if (options_parse(argc, argv, &options, &err) < 0 || messages_open(&options, &err) < 0)
		return complain(&err, EXIT_FAILED);
	for (size_t i = 0; i < COUNT_OF(options.configs) && options.purpose == TO_RECORD; i++)
		if (options.configs[i])
			message_detail("options from %s", options.configs[i]);

	if (options.purpose == TO_EXAMINE)
		return doctor_examine(&err) < 0 ? complain(&err, EXIT_FAILED) : 0;
	if (options.purpose == TO_LIST_EVENTS)
		return inventory_print(&err) < 0 ? complain(&err, EXIT_FAILED) : 0;
	if (options.purpose == TO_TAKE_SNAPSHOT)
		return take_snapshot(&options, &err) < 0 ? complain(&err, EXIT_FAILED) : 0;
	return options.purpose == TO_RECORD ? record(&options) : 0;
}
