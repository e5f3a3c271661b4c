#include "record/signals.h"

#include <poll.h>
#include <sys/signalfd.h>
#include <sys/wait.h>

#include "format/cleanup.h"
#include "record/command.h"
#include "record/outputs/outlet.h"

/* How long the recording goes on for a command that has been told to end. */
#define GRACE_NS (2 * NS_PER_S)
/* The same after a second signal, which may be the first again, sent to the whole group. */
#define REPEAT_NS (250 * NS_PER_MS)

#define OUTPUT_PATIENCE_NS (5 * NS_PER_S)

static bool is_ignored(int number)
{
	struct sigaction action;
	return sigaction(number, NULL, &action) == 0 && action.sa_handler == SIG_IGN;
}

static sigset_t taken_signals(void)
{
	static const int unless_ignored[] = { SIGHUP,  SIGQUIT, SIGUSR1, SIGUSR2,
					      SIGTSTP, SIGTTIN, SIGTTOU };
	sigset_t set;
	sigemptyset(&set);
	sigaddset(&set, SIGCHLD);
	sigaddset(&set, SIGINT);
	sigaddset(&set, SIGTERM);
	for (size_t i = 0; i < COUNT_OF(unless_ignored); i++)
		if (!is_ignored(unless_ignored[i]))
			sigaddset(&set, unless_ignored[i]);
	return set;
}

void signals_block(struct inheritance *ret)
{
	/* With these two blocked, a write fails instead. */
	sigset_t set = taken_signals();
	sigaddset(&set, SIGPIPE);
	sigaddset(&set, SIGXFSZ);
	sigprocmask(SIG_BLOCK, &set, &ret->mask);
	sigaction(SIGCHLD, &(struct sigaction){ .sa_handler = SIG_DFL }, &ret->child_action);
}

static bool is_stop(int number)
{
	return number == SIGTSTP || number == SIGTTIN || number == SIGTTOU;
}

static void pass_on(struct signals *s, int number, int code, pid_t sender)
{
	/* One from the workload was meant for its whole group, or for its parent. */
	struct recorder *r = s->recorder;
	bool has_it = code == SI_KERNEL && !(number == SIGHUP && getsid(0) == getpid());
	const struct member *member = workload_member(&r->workload, sender);
	if (!has_it && command_runs(r) && !(member && member->of_command))
		kill(r->launcher.pid, number);
}

static void take(struct signals *s, const struct signalfd_siginfo *info)
{
	int number = (int)info->ssi_signo;
	if (number == SIGCHLD) {
		s->children_changed = true;
		return;
	}
	if (number == SIGUSR1 && s->recorder->flight) {
		flight_ask(s->recorder, "the recorder got SIGUSR1");
		return;
	}
	pass_on(s, number, info->ssi_code, (pid_t)info->ssi_pid);
	if (is_stop(number)) {
		s->stop = number;
	} else if (number == SIGINT || number == SIGTERM ||
		   ((number == SIGHUP || number == SIGQUIT) && !command_runs(s->recorder))) {
		int64_t grace_ns = !command_runs(s->recorder) ? 0
				   : s->ending		      ? REPEAT_NS
							      : GRACE_NS;
		s->deadline_ns = MIN(s->deadline_ns, recorder_now(s->recorder) + grace_ns);
		if (!s->ending)
			s->ending = number;
		s->recorder->is_told_to_end = true;
		s->from_terminal = info->ssi_code == SI_KERNEL;
	}
}

static int on_signal(void *context, struct kerf_err *err UNUSED)
{
	struct signals *s = context;
	struct signalfd_siginfo infos[8];
	ssize_t got = read(s->watch.fd, infos, sizeof(infos));
	for (ssize_t i = 0; i < got / (ssize_t)sizeof(*infos); i++)
		take(s, &infos[i]);
	return 0;
}

int signals_open(struct signals *s, struct recorder *recorder, struct kerf_err *err)
{
	sigset_t set = taken_signals();
	*s = (struct signals){
		.recorder = recorder,
		.watch = { signalfd(-1, &set, SFD_NONBLOCK | SFD_CLOEXEC), on_signal, s },
		.deadline_ns = INT64_MAX,
	};
	return loop_add(recorder->loop, &s->watch, err);
}

void signals_close(struct signals *s)
{
	cleanup_close(&s->watch.fd);
}

static void suffer(int number)
{
	sigset_t one;
	sigemptyset(&one);
	sigaddset(&one, number);
	raise(number);
	pthread_sigmask(SIG_UNBLOCK, &one, NULL);
	pthread_sigmask(SIG_BLOCK, &one, NULL);
}

void signals_stop(struct signals *s)
{
	suffer(TAKE(s->stop, 0));
	if (command_runs(s->recorder))
		kill(s->recorder->launcher.pid, SIGCONT);
	s->recorder->workload.stopped = false;
}

void signals_wait_for_command(struct signals *s, siginfo_t *ret)
{
	sigset_t set = taken_signals();
	for (;;) {
		siginfo_t got;
		ret->si_pid = 0;
		if (waitid(P_PID, (id_t)s->recorder->launcher.pid, ret, WEXITED | WNOHANG) < 0 ||
		    ret->si_pid)
			return;
		if (sigwaitinfo(&set, &got) < 0 || got.si_signo == SIGCHLD)
			continue;
		pass_on(s, got.si_signo, got.si_code, got.si_pid);
		if (is_stop(got.si_signo)) {
			s->stop = got.si_signo;
			signals_stop(s);
		}
	}
}

bool signals_join(struct signals *s, pthread_t thread, int output_fd)
{
	sigset_t pending;
	for (int64_t asked_ns = 0;;) {
		struct timespec until;
		clock_gettime(CLOCK_REALTIME, &until);
		until.tv_sec++;
		if (pthread_timedjoin_np(thread, NULL, &until) != ETIMEDOUT)
			return true;
		sigpending(&pending);
		bool is_asked = s->ending || sigismember(&pending, SIGINT) ||
				sigismember(&pending, SIGTERM);
		if (is_asked && poll(&(struct pollfd){ output_fd, POLLOUT, 0 }, 1, 0) == 0)
			asked_ns += NS_PER_S;
		if (asked_ns >= OUTPUT_PATIENCE_NS)
			return false;
	}
}

void signals_die_interrupted(void)
{
	signal(SIGINT, SIG_DFL);
	suffer(SIGINT);
}
