/* Where in a program's file a function or a DTrace-style marker is. */
#pragma once

#include "format/buffer.h"

/*
 * Both append the places as the recorder takes them, which record/sources/kernel/probes.c
 * describes. marker is "PROVIDER:NAME".
 */
int probe_sites_of_function(const char *path, const char *symbol, struct buffer *out,
			    struct kerf_err *err);
int probe_sites_of_marker(const char *path, const char *marker, struct buffer *out,
			  struct kerf_err *err);
