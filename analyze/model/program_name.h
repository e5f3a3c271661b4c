/* What a person would call a process: an interpreter goes by its script. */
#pragma once

#include "format/value.h"

/* "app.py" for "python3 /srv/app.py", and mostly the comm. It borrows from its arguments. */
struct kerf_value program_name(struct kerf_value comm, struct kerf_value argv);
