/* The fields that built-in pairs work out, beside those that their events have. */
#pragma once

#include "format/value.h"

enum derived {
	DERIVED_NAME,
	DERIVED_RET,
	DERIVED_ERRNO,
	DERIVED_PATH,
	DERIVED_BYTES,
	DERIVED_DIRECTION,
	DERIVED_DEVICE,
	DERIVED_SECTOR,
	DERIVED_QUEUE,
	DERIVED_SERVICE,
	DERIVED_MERGES,
	DERIVED_REQUEUES,
	DERIVED_SELF,
	DERIVED_CAUSE,
	DERIVED_WAKER,
	DERIVED_WAKER_TID,
	DERIVED_HOLDER,
	DERIVED_HOLDER_TID,
	DERIVED_STATE,
	DERIVED_COUNT
};

#define DERIVED(which) (1u << DERIVED_##which)

extern const struct derived_field {
	const char *name, *unit;
	bool is_number;
} derived_fields[DERIVED_COUNT];

/* -1 for another name. */
int derived_named(const char *name);
