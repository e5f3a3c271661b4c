/* The counts of the command's descendants, which the kernel hands over as each thread exits. */
#pragma once

#include "record/sources/counters/counters.h"

/* Sets counters->heirs. Close it even if this fails. -EINVAL where the kernel is too old. */
int heirs_open(struct counters *counters, struct kerf_err *err);
void heirs_close(struct heirs *heirs);

/* For any process but the command. */
int heirs_changed(struct heirs *heirs, struct member *member, enum member_change change,
		  struct kerf_err *err);
/* The engine has reported all that happened before now_ns. */
int heirs_drain(struct heirs *heirs, int64_t now_ns, struct settled *settled, struct kerf_err *err);
int heirs_finish(struct heirs *heirs, struct kerf_err *err);
