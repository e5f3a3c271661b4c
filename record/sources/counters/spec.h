/* The recorder's side of a list of counters: this machine's PMUs, its tracepoints, its refusals. */
#pragma once

#include "libtrace/counters/list.h"
#include "record/recorder.h"

/*
 * Turns a list in the syntax of -c into specs, which lie in the arena. A counter that several PMUs
 * have gives a spec for each, with one name. A set that this machine has nothing for is noted as
 * lacking, and gives none.
 */
int counter_specs_parse(struct recorder *recorder, const char *list, struct arena *arena,
			struct counter_spec **ret, size_t *ret_count, struct kerf_err *err);

/*
 * Words why perf_event_open failed with this errno, without the counter's name, and gives -code.
 * is_for_cpu says that the event was for all that a CPU runs, and not for a process.
 */
int counter_spec_refuse(struct recorder *recorder, const struct counter_spec *spec, int code,
			bool is_for_cpu, struct kerf_err *err);
