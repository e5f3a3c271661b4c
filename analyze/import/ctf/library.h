/* What reading and writing CTF both need of libbabeltrace2. */
#pragma once

#include <babeltrace2/babeltrace.h>

#include "format/error.h"

/* The plug-in "ctf", which is never given back. */
int ctf_load_plugin(const bt_plugin **ret, struct kerf_err *err);
/* Describes the library's last failure by its first cause, and clears it. */
int ctf_fail(struct kerf_err *err);
