/* From libbabeltrace2's events to the sink's. */
#pragma once

#include <babeltrace2/babeltrace.h>

#include "analyze/import/sink.h"

/* Starts as { 0 }, but for the sink. */
struct ctf_events {
	struct sink *sink;
	struct slots plans; /* by the address of a class */
	struct arena arena; /* for one event */
	struct shape shape;
};

int ctf_events_take(struct ctf_events *events, const bt_event *event, int64_t time_ns, int32_t cpu);
/* KERF_UNKNOWN where its context has none. */
int32_t ctf_cpu_of(const bt_packet *packet);
/* An entry of its environment; absent where there is none. */
struct kerf_value ctf_setting(const bt_trace *trace, const char *name);
