/* Putting damage into words. */
#pragma once

#include "libtrace/kerf-file.h"

/* detail may be empty. Returns -EBADMSG. */
int damage_describe(const struct kerf_damage *damage, const char *detail, struct kerf_err *err);
