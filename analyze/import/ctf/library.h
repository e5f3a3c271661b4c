/* What reading and writing CTF both need of libbabeltrace2. */
#pragma once

#include <babeltrace2/babeltrace.h>

#include "format/error.h"

/* The plug-in "ctf", which is never given back. */
int ctf_load_plugin(const bt_plugin **ret, struct kerf_err *err);
/* A reader of one trace, whose parts are a list of folders. NULL if it is refused. */
const bt_component_source *ctf_add_source(bt_graph *graph, const bt_component_class_source *class,
					  const char *name, const bt_value *folders);
/* Describes the library's last failure by its first cause, and clears it. */
int ctf_fail(struct kerf_err *err);
