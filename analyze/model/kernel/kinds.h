/* The built-in pairs of kernel events. They go by the names of types and fields alone. */
#pragma once

#include "analyze/model/pairs.h"

extern const struct builtin_pair syscall_pair, block_pair, runq_pair, oncpu_pair, irq_pair,
	softirq_pair, irqsoff_pair, function_pair;

/* Without the system in front. */
static inline const char *event_name(const struct kerf_type *type)
{
	const char *colon = strchr(type->name, ':'), *source = type_attribute(type, "source");
	return source && !strcmp(source, "app") ? "" : colon ? colon + 1 : type->name;
}

/* Has the first that there is of some fields decoded, and gives its place; -1 if there is none. */
static inline int bind_field(const struct kerf_type *type, const char *names, bool *fields)
{
	int field = type_any_field(type, names);
	if (field >= 0)
		fields[field] = true;
	return field;
}

static inline struct kerf_value event_value(const struct run *event, int field)
{
	return group_value(event->group, field, event->event);
}

/* Its bits, where it is an integer. */
static inline int64_t event_integer(const struct run *event, int field, int64_t otherwise)
{
	struct kerf_value value = event_value(event, field);
	return value_is_integer(&value) ? value.i : otherwise;
}
