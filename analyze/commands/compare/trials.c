#include "analyze/commands/compare/trials.h"

#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <sys/prctl.h>
#include <sys/random.h>
#include <sys/wait.h>
#include <time.h>

#include "analyze/commands/recorder.h"
#include "format/units.h"

#define BAR_COLUMNS 24
/* Of what a failed run has written to standard error. */
#define SHOWN_BYTES 600
#define NOTE "kerf: "
#define SHELL "/bin/sh"

struct runner {
	const struct trials *trials;
	sigset_t awaited, before;
	int signal;   /* that has asked for the end */
	FILE *errors; /* what the last child wrote there */
	struct timespec began;
	size_t started, total, kept;
	bool has_cleared;
	struct course { /* for each command */
		size_t last_run, turn;
		bool has_failed, has_part;
	} * courses;
};

static void runner_free(struct runner *r)
{
	if (r->errors)
		fclose(r->errors);
	free(r->courses);
}

static void become(const struct runner *r, char **argv, bool is_recorder)
{
	struct kerf_err err;
	int nothing = open("/dev/null", O_RDWR | O_CLOEXEC);
	prctl(PR_SET_PDEATHSIG, SIGTERM);
	sigprocmask(SIG_SETMASK, &r->before, NULL);
	dup2(nothing, STDIN_FILENO);
	dup2(r->trials->shows_output ? STDERR_FILENO : nothing, STDOUT_FILENO);
	if (!r->trials->shows_output)
		dup2(fileno(r->errors), STDERR_FILENO);
	if (is_recorder)
		recorder_exec(argv, &err);
	else if (execv(SHELL, argv) < 0)
		error_describe(&err, errno, "cannot run " SHELL ": %m");
	terminal_note("%s", err.message);
	_exit(EXIT_NO_RECORDER);
}

/* Gives its status as a shell would. A signal from the terminal has reached it too. */
static int run_child(struct runner *r, char **argv, bool is_recorder)
{
	rewind(r->errors);
	pid_t pid = ftruncate(fileno(r->errors), 0) < 0 ? -1 : fork();
	if (pid < 0)
		return kerf_fail(&r->trials->call->err, errno, "cannot start a run: %m");
	if (!pid)
		become(r, argv, is_recorder);

	int status = 0;
	for (bool has_ended = false;;) {
		siginfo_t info;
		int number = sigtimedwait(&r->awaited, &info,
					  has_ended ? &(struct timespec){ 0 } : NULL);
		if (number < 0 && has_ended)
			return WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
		if (number > 0 && number != SIGCHLD) {
			r->signal = number;
			if (!has_ended && info.si_code != SI_KERNEL)
				kill(pid, number);
		}
		has_ended = has_ended || waitpid(pid, &status, WNOHANG) == pid;
	}
}

/* Appends the end of what the last child wrote to standard error, as lines of a message. */
static const char *quote_errors(struct runner *r, bool with_notes, struct buffer *out)
{
	char text[SHOWN_BYTES + 1];
	off_t size = lseek(fileno(r->errors), 0, SEEK_END), from = MAX(size - SHOWN_BYTES, 0);
	ssize_t got = pread(fileno(r->errors), text, SHOWN_BYTES, from);
	text[MAX(got, 0)] = '\0';
	for (char *rest = (from ? strchr(text, '\n') : NULL) ?: text, *line;
	     (line = strsep(&rest, "\n"));)
		if (*line && (with_notes || strncmp(line, NOTE, strlen(NOTE)) != 0))
			buffer_printf(out, "\n  %s", line);
	return buffer_string(out);
}

/* What the recorder has to say, it says in every run. */
static void pass_on_notes(struct runner *r)
{
	char line[sizeof(struct kerf_err)];
	rewind(r->errors);
	while (fgets(line, sizeof(line), r->errors))
		if (!strncmp(line, NOTE, strlen(NOTE)))
			terminal_note_once("%.*s", (int)strcspn(line + strlen(NOTE), "\n"),
					   line + strlen(NOTE));
}

static void show_progress(struct runner *r, bool is_warmup)
{
	AUTO(buffer_free) struct buffer text = { 0 };
	struct timespec now;
	size_t filled = r->started * BAR_COLUMNS / r->total;
	clock_gettime(CLOCK_MONOTONIC, &now);
	buffer_repeat(&text, "█", filled);
	buffer_repeat(&text, "░", BAR_COLUMNS - filled);
	buffer_printf(&text, " %s %zu of %zu", is_warmup ? "warm-up" : "run", r->started + 1,
		      r->total);
	if (r->started) {
		long double each_ns = ((long double)(now.tv_sec - r->began.tv_sec) * NS_PER_S +
				       now.tv_nsec - r->began.tv_nsec) /
				      r->started;
		buffer_printf(&text, ", about %s left",
			      units_show(each_ns * (r->total - r->started), "ns").text);
	}
	r->started++;
	terminal_status(r->trials->shows_output ? NULL : buffer_string(&text));
}

static int prepare(struct runner *r, size_t command)
{
	const struct trials *t = r->trials;
	AUTO(buffer_free) struct buffer errors = { 0 };
	if (!t->prepare_count)
		return 0;
	const char *text = t->prepares[command % t->prepare_count];
	int status = run_child(r, (char *[]){ "sh", "-c", (char *)text, NULL }, false);
	if (status <= 0 || r->signal)
		return MIN(status, 0);
	return kerf_fail(&t->call->err, ECANCELED, "--prepare '%.100s' failed with status %d%s",
			 text, status, quote_errors(r, true, &errors));
}

static int record(struct runner *r, size_t command, const char *output)
{
	const struct trials *t = r->trials;
	char *const rest[] = { "-o", (char *)output, "--", "sh", "-c", t->call->arguments[command],
			       NULL };
	AUTO_FREE char **argv = calloc(1 + t->option_count + COUNT_OF(rest), sizeof(*argv));
	AUTO(buffer_free) struct buffer errors = { 0 };
	if (!argv)
		return kerf_no_memory(&t->call->err);
	memcpy(mempcpy(argv + 1, t->options, t->option_count * sizeof(*argv)), rest, sizeof(rest));
	int status = run_child(r, argv, true);
	if (status < 0 || r->signal)
		return MIN(status, 0);

	/* These are the recorder's own failure, and a command that cannot be run. */
	if (status >= EXIT_NO_RECORDER && status < 128)
		return kerf_fail(&t->call->err, ECANCELED,
				 "command %zu could not be %s (status %d)%s", command + 1,
				 status == EXIT_NO_RECORDER ? "recorded" : "run", status,
				 quote_errors(r, true, &errors));
	pass_on_notes(r);
	if (status && !TAKE(r->courses[command].has_failed, true))
		terminal_note("command %zu failed with status %d%s", command + 1, status,
			      quote_errors(r, false, &errors));
	return 0;
}

static const char *part_of(const struct runner *r, size_t command, struct buffer *out)
{
	trials_folder(r->trials, command, out);
	buffer_printf(out, "/.%d.part", getpid());
	return buffer_string(out);
}

static int run_once(struct runner *r, size_t command, bool is_warmup)
{
	AUTO(buffer_free) struct buffer part = { 0 };
	part_of(r, command, &part);
	TRY(buffer_check(&part, &r->trials->call->err));
	show_progress(r, is_warmup);
	TRY(prepare(r, command));

	int result = r->signal ? 0 : record(r, command, buffer_string(&part));
	if (!(r->courses[command].has_part = result == 0 && !r->signal && !is_warmup))
		unlink(buffer_string(&part));
	return result;
}

static int prepare_shelves(struct runner *r, size_t commands)
{
	for (size_t i = 0; i < commands; i++)
		TRY(shelf_prepare(r->trials, i, &r->courses[i].last_run));
	return 0;
}

/* A run gets its name only when it is whole. */
static int keep_parts(struct runner *r, size_t commands)
{
	AUTO(buffer_free) struct buffer part = { 0 }, whole = { 0 };
	for (size_t i = 0; i < commands; i++) {
		if (!TAKE(r->courses[i].has_part, false))
			continue;
		if (!TAKE(r->has_cleared, true))
			TRY(shelf_clear(r->trials) ?: prepare_shelves(r, commands));
		trials_folder(r->trials, i, &whole);
		buffer_printf(&whole, "/%zu.kerf", ++r->courses[i].last_run);
		if (rename(part_of(r, i, &part), buffer_string(&whole)) < 0)
			return kerf_fail(&r->trials->call->err, errno, "cannot keep %s: %m",
					 buffer_string(&whole));
		r->kept++;
	}
	return 0;
}

/* Each round runs every command once, so a drift of the machine falls on all alike. */
static int run_rounds(struct runner *r, size_t commands)
{
	const struct trials *t = r->trials;
	for (size_t round = 0; round < t->warmups + t->runs; round++)
		for (size_t i = 0; i < commands && !r->signal; i++) {
			uint64_t luck;
			if (getentropy(&luck, sizeof(luck)) < 0)
				return kerf_fail(&t->call->err, errno,
						 "cannot get random bytes: %m");
			size_t *own = &r->courses[i].turn,
			       *other = &r->courses[i + luck % (commands - i)].turn;
			*own = TAKE(*other, *own);
			TRY(run_once(r, *own, round < t->warmups));

			/* Earlier runs stay until each command has shown that it can be run. */
			if (r->has_cleared || r->signal || i + 1 == commands)
				TRY(keep_parts(r, commands));
		}
	return 0;
}

int trials_run(const struct trials *t)
{
	static const int endings[] = { SIGINT, SIGTERM, SIGHUP };
	size_t commands = (size_t)t->call->argument_count;
	AUTO(runner_free)
	struct runner r = { .trials = t,
			    .errors = tmpfile(),
			    .total = commands * (t->warmups + t->runs),
			    .courses = calloc(commands, sizeof(*r.courses)) };
	if (!r.errors || !r.courses)
		return kerf_fail(&t->call->err, errno, "cannot make a temporary file: %m");
	fcntl(fileno(r.errors), F_SETFD, FD_CLOEXEC);
	for (size_t i = 0; i < commands; i++)
		r.courses[i].turn = i;
	TRY(prepare_shelves(&r, commands));

	signal(SIGCHLD, SIG_DFL);
	sigemptyset(&r.awaited);
	sigaddset(&r.awaited, SIGCHLD);
	for (size_t i = 0; i < COUNT_OF(endings); i++) {
		struct sigaction action;
		if (endings[i] != SIGHUP ||
		    (sigaction(SIGHUP, NULL, &action) == 0 && action.sa_handler != SIG_IGN))
			sigaddset(&r.awaited, endings[i]);
	}
	sigprocmask(SIG_BLOCK, &r.awaited, &r.before);
	clock_gettime(CLOCK_MONOTONIC, &r.began);
	int result = run_rounds(&r, commands);
	terminal_status(NULL);
	AUTO(buffer_free) struct buffer part = { 0 };
	for (size_t i = 0; i < commands; i++)
		unlink(part_of(&r, i, &part));
	if ((r.signal || result < 0) && r.kept)
		terminal_note(
			"stopped; the %zu run%s done %s kept in %s, for 'kerf compare' or for --append",
			r.kept, r.kept > 1 ? "s that were" : " that was", r.kept > 1 ? "are" : "is",
			t->folder);
	if (r.signal) {
		signal(r.signal, SIG_DFL);
		raise(r.signal);
	}
	sigprocmask(SIG_SETMASK, &r.before, NULL);
	return result;
}
