/* The names that mean the same on every machine: the kernel's generic events, and Kerf's sets. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

struct generic_event {
	char name[32];
	const char *alias; /* may be NULL */
	uint32_t type;
	uint64_t config;
	const char *topic;
	char description[96];
};

/* The commonest come first. False past the last. */
bool generic_event_at(size_t place, struct generic_event *ret);
/* By its name or alias, in any case. */
bool generic_event_find(const char *name, struct generic_event *ret);

/* Whether a counter of this name counts ns, which a trace need not say. */
static inline bool counter_name_is_clock(const char *name)
{
	size_t len = strcspn(name, ":");
	return (len == strlen("task-clock") && !strncmp(name, "task-clock", len)) ||
	       (len == strlen("cpu-clock") && !strncmp(name, "cpu-clock", len));
}

/* A set has one row or more, and stands for the lists of all those that the machine can encode. */
struct counter_set {
	const char *name;
	const char *description; /* in its first row */
	const char *list;
	const char *cpu; /* NULL, or a glob of vendor, family and model: AuthenticAMD-25-61 */
};

/* It ends with a row without a name. */
extern const struct counter_set counter_sets[];
