/* A pair with all that its two ends have told, for tables and scripts. */
#pragma once

#include "analyze/query/names.h"

/* What a begin had. Starts as { 0 }. */
struct kept_begin {
	const struct kerf_type *type; /* NULL without its event's fields */
	uint32_t known;
	struct held values;
};

/* All is borrowed. */
struct whole_pair {
	const struct open *open;
	const struct subject *end; /* NULL if it is unmatched, and these two are then absent: */
	struct kerf_value end_ns, duration_ns;
	struct kerf_value name, comm, derived[DERIVED_COUNT];
	const struct kerf_type *type; /* of its begin; may be NULL */
	const struct kerf_value *fields;
	const struct reading *reading;
};

int whole_pair_keep(struct kept_begin *kept, const struct replay *replay,
		    const struct subject *begin, bool with_fields);
void whole_pair_make(struct whole_pair *ret, const struct open *open, const struct kept_begin *kept,
		     const struct subject *end);
