/*
 * A trace that is merged from several recordings. Each is a host, with a number from 0, and has
 * pids, CPUs, types, facts and variables of its own.
 */
#pragma once

#include "format/units.h"
#include "libtrace/kerf-file.h"
#include "libtrace/state/checkpoint.h"

#define HOSTS_FACT "hosts"
#define HOST_ATTRIBUTE "host"
/* A host's numbers are raised by its own number times these, which Linux's stay below. */
#define HOST_PIDS 10000000
#define HOST_CPUS 10000
#define MAX_HOSTS (INT32_MAX / HOST_PIDS)

/* 0 for a trace of one recording. */
uint32_t hosts_count(const struct kerf_reader *reader);
/* Absent where it is unknown. It is borrowed from the reader. */
struct kerf_value hosts_name(const struct kerf_reader *reader, int host);
/* A name, or a number from 1. Gives the host, or -ENOENT or -EINVAL and what there is to choose. */
int hosts_find(const struct kerf_reader *reader, const char *word, struct kerf_err *err);

/* -1 for a type that is no one host's. */
int host_of_type(const struct kerf_type *type);
/* What the names of its facts start with. */
struct short_text host_prefix(int host);
/* The rest of such a name; NULL for another. */
const char *host_of_fact(const char *name, int *ret_host);

/* type may be NULL. */
static inline int host_of(const struct kerf_type *type, int32_t pid)
{
	return pid > 0 || !type ? MAX(pid, 0) / HOST_PIDS : MAX(host_of_type(type), 0);
}

static inline struct pid_range host_pids(int64_t first_host, int64_t count)
{
	return (struct pid_range){ first_host * HOST_PIDS, (first_host + count) * HOST_PIDS };
}
