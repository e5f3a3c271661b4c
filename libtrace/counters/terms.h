/* The parts of one event: the terms between its slashes, and its modifiers. */
#pragma once

#include "libtrace/counters/list.h"

#define COUNTER_MODIFIERS "ukhIGHpPSDWe"

/*
 * Applies "event=0xc4,umask=1,edge", or the name of an event, to a spec that has its PMU. name=
 * sets its name. -ENOENT for a term that the PMU does not have.
 */
int terms_apply(const struct pmus *pmus, const char *terms, struct counter_spec *spec,
		struct kerf_err *err);
int modifiers_apply(const char *letters, struct counter_spec *spec, struct kerf_err *err);
