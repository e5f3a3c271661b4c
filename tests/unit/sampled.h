/* What the sampler makes of /proc files. */
#pragma once

#include "record/sources/sampler/system.h"

/* The events of a sweep over each text in turn, as dump prints them. texts ends with NULL. */
struct buffer sampled_lines(unsigned kind, const char *const *texts);
