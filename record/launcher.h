/* Starting the command as it would start alone, once the recorder is ready for it. */
#pragma once

#include <signal.h>

#include "record/options.h"

/* What the recorder changes in itself and the command must not inherit. */
struct inheritance {
	sigset_t mask;
	struct sigaction child_action;
};

struct launcher {
	char **command;
	pid_t pid; /* 0 where there is no command */
	int fd;	   /* readable once the command has started or failed to */
};

/* Forks a child that takes the options' user and CPUs, and waits for launcher_release(). */
int launcher_fork(struct launcher *launcher, const struct options *options,
		  const struct inheritance *inheritance, struct kerf_err *err);
void launcher_release(struct launcher *launcher);
/* 1 if the command runs, 0 if that is not yet known, or the failure of its exec. */
int launcher_outcome(struct launcher *launcher, struct kerf_err *err);
/* A child that was never released now ends. */
void launcher_close(struct launcher *launcher);
