/* The events that the sampler makes of a /proc file's text. */
#pragma once

#include "record/sources/sampler/system.h"

/* A line for each event, as dump writes it. */
struct buffer sampled_lines(unsigned kind, const char *text);
