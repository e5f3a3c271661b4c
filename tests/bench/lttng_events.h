/* The benchmark's events for LTTng-UST, which reads this header several times over. */
#undef TRACEPOINT_PROVIDER
#define TRACEPOINT_PROVIDER bench
#undef TRACEPOINT_INCLUDE
#define TRACEPOINT_INCLUDE "./lttng_events.h"

#if !defined(BENCH_LTTNG_EVENTS_H) || defined(TRACEPOINT_HEADER_MULTI_READ)
#define BENCH_LTTNG_EVENTS_H

#include <lttng/tracepoint.h>

/* clang-format off */
TRACEPOINT_EVENT_CLASS(bench, number, TP_ARGS(void *, object, int, number),
	TP_FIELDS(ctf_integer_hex(unsigned long, object, (unsigned long)object)
		  ctf_integer(int, number, number)))
TRACEPOINT_EVENT_INSTANCE(bench, number, value, TP_ARGS(void *, object, int, number))
TRACEPOINT_EVENT_INSTANCE(bench, number, start, TP_ARGS(void *, object, int, number))
TRACEPOINT_EVENT_INSTANCE(bench, number, done, TP_ARGS(void *, object, int, number))
TRACEPOINT_EVENT(bench, request, TP_ARGS(const char *, method, const char *, path, int, bytes),
	TP_FIELDS(ctf_string(method, method) ctf_string(path, path) ctf_integer(int, bytes, bytes)))
#define BENCH_TYPE(n) TRACEPOINT_EVENT_INSTANCE(bench, number, type##n, TP_ARGS(void *, object, int, number))
ALL_TYPES(BENCH_TYPE)
/* clang-format on */

#endif

#include <lttng/tracepoint-event.h>
