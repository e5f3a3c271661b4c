/* The counts of descendants, whose inherited events tell them as they run and as each thread exits.
 */
#pragma once

#include "record/sources/counters/counters.h"

/* They take Linux 6.12. */
bool heirs_are_possible(void);

/* Sets counters->heirs and its estates. Close them even if this fails. */
int heirs_open(struct counters *counters, struct kerf_err *err);
void heirs_close(struct heirs *heirs);

/*
 * Whatever this thread starts from now on, or the command from its exec on, is an heir. -EINVAL
 * where the kernel is too old. A failure leaves all as it was.
 */
int heirs_follow(struct heirs *heirs, pid_t tid, bool is_command, struct kerf_err *err);
/* The engine has reported all that happened before now_ns. */
int heirs_drain(struct heirs *heirs, int64_t now_ns, struct settled *settled, struct kerf_err *err);
