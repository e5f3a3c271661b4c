/* The source of -e: what its files share. */
#pragma once

#include "format/catalog.h"
#include "libtrace/tracepoint/layout.h"
#include "record/sources/kernel/threads.h"

#define KERNEL_SOURCE "kernel"
#define DISKS_SOURCE "block"
/* An event's id has 16 bits. */
#define KERNEL_MAX_TAPS 65536

struct kernel;

/* One event on its way to the writer. */
struct hit {
	struct tap *tap;
	struct tep_record *record;
	int64_t time_ns;
	struct kerf_origin origin;
	uint8_t flags;
	struct thread *thread; /* NULL where it is none of the recording's */
	struct kerf_value *values;
};

/* One kind of event that is on. */
struct tap {
	struct layout layout;
	struct tep_event *event;
	const struct kerf_type *type;
	/* May be NULL. It may change the hit, and gives 1 to have it written. */
	int (*take)(struct kernel *kernel, struct hit *hit, struct kerf_err *err);
	int field, other_field; /* take's own; -1 for none */
	const char *filter;
	uint64_t pid_fields; /* a bit for each that holds a tid as the host counts */
	bool is_apart; /* it is in the instance of the disks, which follows no list of threads */

	/* Of a system call's entry. */
	struct tap *answer; /* its exit */
	struct tep_format_field *number_field;
	int call_number; /* -1 until it is first seen */
};

struct kernel {
	struct recorder *recorder;
	struct arena arena, scratch; /* the second lasts for a drain */
	struct instance *instance, *disks_instance;
	struct tap **taps; /* by the kernel's id */
	struct merge merge;
	struct threads threads;
	struct kerf_value values[KERF_MAX_FIELDS];
	char **available;    /* "SYSTEM:EVENT", up to a NULL */
	uint64_t losses;     /* how many there have been */
	bool has_symbols;    /* the instance's formats know the kernel's */
	uint64_t text_start; /* of the kernel */
	bool has_kprobes;
	const char *tracer;

	struct calls {
		struct tap *exits;	  /* the one tap that has every call's exit; or NULL */
		struct call_rings *rings; /* or NULL */
		struct slots by_number;
		const struct kerf_type *files; /* NULL unless descriptors can be followed */
		int64_t launched_ns; /* before this, the command's calls are the recorder's */
		struct hit exec;     /* its last try; the tap is NULL where none is held */
		struct tep_record exec_record;
		struct buffer exec_bytes;
		pid_t own_pid;
		bool has_any, lacks_paths;
	} calls;
	struct slots devices; /* that the recorded processes have used */
	const struct kerf_type *message_type, *statement_type;
	struct slots printk_formats; /* the addresses that have been met */
	struct tep_handle *printer;  /* which knows those */
	struct slots probed;	     /* from each place that has a probe to its name */
};

/* taps.c */

/* NULL on failure. Neither is on yet. The second makes a probe, as instance_add_probe() does. */
struct tap *tap_new(struct kernel *kernel, const char *system, const char *name,
		    struct kerf_err *err);
struct tap *tap_new_probe(struct kernel *kernel, const char *kind, const char *target,
			  const char *type_name, struct kerf_err *err);
/* Declares its type. */
int tap_declare(struct kernel *kernel, struct tap *tap, struct kerf_err *err);
/* The same, and takes the events of this kind as its own. filter may be NULL. */
int tap_turn_on(struct kernel *kernel, struct tap *tap, const struct tep_event *event,
		const char *filter, struct kerf_err *err);
/* The instance that follows the recorded threads. */
int kernel_open_instance(struct kernel *kernel, struct kerf_err *err);
int kernel_write(struct kernel *kernel, const struct hit *hit, struct kerf_err *err);

/* wishes.c */

int wishes_grant(struct kernel *kernel, struct kerf_err *err);

/* Gives how many tracepoints match. filter may be NULL. */
int wishes_grant_glob(struct kernel *kernel, const char *glob, const char *filter,
		      struct kerf_err *err);

/* From a granter: the kernel has no such thing. */
#define WISH_LACKED 1

/* These take what follows the word and its colon in -e, which may be empty, and any filter. */
typedef int wish_granter(struct kernel *kernel, const char *what, const char *filter,
			 struct kerf_err *err);
wish_granter calls_want_all, probes_want_uprobe, probes_want_usdt, probes_want_kprobe,
	tracers_want_graph, tracers_want_calls, markers_want;

/* calls.c */

/* Turns on one of the systems syscalls and raw_syscalls. */
int calls_turn_on(struct kernel *kernel, struct tap *tap, const char *filter, struct kerf_err *err);
/* After the last wish. */
int calls_prepare(struct kernel *kernel, struct kerf_err *err);
int calls_changed(struct kernel *kernel, struct member *member, enum member_change change,
		  struct kerf_err *err);
/* Writes the command's exec once it is known to be the one that worked. */
int calls_release_exec(struct kernel *kernel, struct kerf_err *err);

/* call_labels.c: names for the flags and constants of the best known calls. */
int calls_label(struct tap *tap, struct arena *arena, struct kerf_err *err);

/* open_files.c: writes a proc:file for each descriptor, and for the working directory. */
int open_files_declare(struct recorder *recorder, const struct kerf_type **ret,
		       struct kerf_err *err);
int open_files_write(struct recorder *recorder, const struct kerf_type *type,
		     const struct member *member, struct kerf_err *err);

/* probes.c: writes a loss for what the kernel has had no room to probe. */
int probes_count_misses(struct kernel *kernel, struct kerf_err *err);

/* disks.c */
void disks_prepare(struct tap *tap);

/* tracers.c */

int tracers_start(struct kernel *kernel, struct kerf_err *err);
/* Has a tap of preemptirq name its caller. */
int tracers_name_caller(struct kernel *kernel, struct tap *tap, struct kerf_err *err);
