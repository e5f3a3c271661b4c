/* kerf-record's options. The analyzer passes them on, and reads them back from a trace. */
#pragma once

#include "format/flags.h"

enum {
	RECORD_SAMPLE = 256,
	RECORD_ENGINE,
	RECORD_BUFFER,
	RECORD_ON_FULL,
	RECORD_CGROUP,
	RECORD_WAIT_ALL,
	RECORD_NO_WAIT_ALL,
	RECORD_RUN_AS,
	RECORD_CPUS,
	RECORD_ARGV,
	RECORD_NO_ARGV,
	RECORD_TAG,
	RECORD_LOG,
	RECORD_PROC,
	RECORD_SYS,
	RECORD_APP,
	RECORD_NO_APP,
	RECORD_FLUSH,
	RECORD_NO_STOP,
	RECORD_FILTER,
	RECORD_PERIOD,
	RECORD_STACKS,
	RECORD_STACKS_ON,
	RECORD_OFF_CPU,
	/* From here on, as -h, only for the command line. */
	RECORD_CONFIG,
	RECORD_NO_CONFIG,
	RECORD_DOCTOR,
	RECORD_LIST_EVENTS,
	RECORD_VERSION
};

extern const struct option recorder_flags[];
