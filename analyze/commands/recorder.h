/* Running kerf-record, which does the work of the commands that are about this machine. */
#pragma once

#include "format/error.h"

/* Becomes the recorder, whose name it puts into argv[0]. It returns only if that fails. */
int recorder_exec(char **argv, struct kerf_err *err);
