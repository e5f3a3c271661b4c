/* What the engines and sources of one recording share: its clock, its writer and its processes. */
#pragma once

#include "format/value.h"
#include "libtrace/writer.h"
#include "record/engine.h"
#include "record/launcher.h"
#include "record/loop.h"
#include "record/messages.h"
#include "record/scope.h"
#include "record/source.h"
#include "record/taskstats.h"
#include "record/workload.h"

/* So many descriptors are kept for files and callers that come and go. */
#define SPARE_FDS 64

struct recorder {
	const struct options *options;
	struct kerf_writer *writer;
	int64_t origin_ns;	 /* CLOCK_MONOTONIC at the trace's start */
	int64_t clock_offset_ns; /* of the recorder's time namespace */
	int loop;
	int spare_fds_from;	 /* no descriptor from here on may be kept open */
	int64_t floor_ns;	 /* an event before this would be late */
	int64_t kernel_floor_ns; /* the kernel's rings may still hold events from here on */
	int64_t settle_ns; /* when the sources are next drained; a source may bring it forward */
	int64_t wanted_ns; /* the events up to here are to be written at once */
	struct flight *flight; /* NULL without --ring */
	bool is_told_to_end;

	const char *socket_name; /* as the workload's environment has it */
	struct launcher launcher;
	struct procfs procfs; /* for processes */
	struct procfs system; /* for the machine: another only where --proc has other pids */
	struct taskstats_link taskstats;
	bool has_delays; /* for disks and for swap */
	struct scope scope;
	struct workload workload;
	const struct engine_ops *engine;
	void *engine_state;
	void *sources[SOURCE_COUNT]; /* NULL for one that is off */

	struct buffer unavailable; /* for the one line that says so */
	char last_why[sizeof(struct kerf_err)];
};

#define RECORDER_CLOSED                                                               \
	.kernel_floor_ns = INT64_MAX, .loop = -1, .launcher.fd = -1, .procfs.fd = -1, \
	.system.fd = -1, .taskstats.fd = -1

/* Opens /proc, or what --proc names, and the scope. */
int recorder_open_proc(struct recorder *recorder, struct kerf_err *err);
/* Follows the name of --proc anew. */
void recorder_reopen_proc(struct recorder *recorder);
/* All but the writer, the engine and the sources. */
void recorder_close(struct recorder *recorder);

/* Whether it is in the first PID namespace, whose pids tracepoints have. */
bool recorder_has_host_pids(const struct recorder *recorder);

/* ns since the trace's start. */
int64_t recorder_now(const struct recorder *recorder);

/* The same for a stamp of the kernel's own monotonic clock. */
static inline int64_t recorder_time_of(const struct recorder *recorder, uint64_t kernel_ns)
{
	return (int64_t)kernel_ns + recorder->clock_offset_ns - recorder->origin_ns;
}

/* Beside a type's KERF_BY_ bits: a sweep writes no row for a key whose figures are as they were. */
#define SPARSE 0x100u

/* Declares a type that this source writes, so that its losses can be told from others'. */
int recorder_add_type(struct recorder *recorder, const char *source, const char *name,
		      const struct kerf_field *fields, size_t field_count, uint32_t keyed_by,
		      const struct kerf_type **ret, struct kerf_err *err);

int recorder_set_fact(struct recorder *recorder, const char *name, struct kerf_value value,
		      struct kerf_err *err);

/* Notes in the trace, and for recorder_say_unavailable(), what cannot be had and why. */
int recorder_lack(struct recorder *recorder, const char *what, const char *why,
		  struct kerf_err *err);
void recorder_say_unavailable(struct recorder *recorder);

/* A message that the trace keeps as the fact note:NAME. Only the first of a name counts. */
int recorder_warn(struct recorder *recorder, const char *name, const char *text,
		  struct kerf_err *err);
/* The same for one that is printed only under -v. */
int recorder_note(struct recorder *recorder, const char *name, const char *text,
		  struct kerf_err *err);

/* Shorter rows for tables of fields. */
#define FIELD(name_, kind_, role_, unit_)                                          \
	{                                                                          \
		.name = (name_), .kind = (kind_), .role = (role_), .unit = (unit_) \
	}
#define PLAIN(name, unit) FIELD(name, KERF_UNSIGNED, KERF_PLAIN, unit)
#define GAUGE(name, unit) FIELD(name, KERF_UNSIGNED, KERF_GAUGE, unit)
#define TOTAL(name, unit) FIELD(name, KERF_UNSIGNED, KERF_CUMULATIVE, unit)
