/* Trying each thing that the recorder can do, to tell what this machine and user allow. */
#pragma once

#include "format/error.h"

/*
 * Prints a line for each, with tabs between: yes or no, its name, what it gives or why it cannot
 * be had, and what it needs.
 */
int doctor_examine(struct kerf_err *err);
