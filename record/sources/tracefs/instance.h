/* An instance of the kernel's tracer that is ours alone. */
#pragma once

#include <tracefs.h>

#include "record/sources/tracefs/merge.h"

/* One CPU's buffer. */
struct tracefs_ring {
	struct merged_ring merged;
	int fd;
	struct kbuffer *parser;
	char *page;
	int64_t lost; /* as far as that has been told */
};

struct instance {
	char name[48];
	struct tracefs_instance *files;
	int guard; /* closing it, as death does, stops the tracing and frees the buffers */
	struct tep_handle *formats;
	struct tracefs_ring *rings;
	size_t ring_count, page_bytes;
	int64_t ring_bytes;
	struct instance *next; /* among the open ones */
};

/* An empty one on CLOCK_MONOTONIC, with so many bytes for each CPU. It is not yet tracing. */
int instance_open(int64_t ring_bytes, struct instance **ret, struct kerf_err *err);
/* Opens its rings, and adds them to a merge. The kernel changes no tracer after that. */
int instance_join(struct instance *instance, struct merge *merge, struct kerf_err *err);
/* Removes it, with its probes. NULL is allowed. */
void instance_close(struct instance *instance);
/* For a recorder that is about to end while another thread is stuck with them. It frees nothing. */
void instances_abandon(void);

/* Adds text to one of its files. Where the kernel has a complaint, that is the message. */
int instance_write(struct instance *instance, const char *file, const char *text,
		   struct kerf_err *err);
bool instance_has(const struct instance *instance, const char *file);

/* A tracepoint's format, which lasts until the close. */
int instance_learn(struct instance *instance, const char *system, const char *name,
		   struct tep_event **ret, struct kerf_err *err);
/* filter may be NULL. */
int instance_enable(struct instance *instance, const struct tep_event *event, const char *filter,
		    struct kerf_err *err);
/* Makes a probe in the instance's own group. kind is "p", "r" or "e", and target what follows. */
int instance_add_probe(struct instance *instance, const char *kind, const char *target,
		       struct tep_event **ret, struct kerf_err *err);
