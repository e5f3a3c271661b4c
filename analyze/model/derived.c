#include "analyze/model/derived.h"

const struct derived_field derived_fields[DERIVED_COUNT] = {
	[DERIVED_NAME] = { "name", NULL, false },
	[DERIVED_RET] = { "ret", NULL, true },
	[DERIVED_ERRNO] = { "errno", NULL, false },
	[DERIVED_PATH] = { "path", NULL, false },
	[DERIVED_BYTES] = { "bytes", "bytes", true },
	[DERIVED_DIRECTION] = { "direction", NULL, false },
	[DERIVED_DEVICE] = { "device", NULL, false },
	[DERIVED_SECTOR] = { "sector", NULL, true },
	[DERIVED_QUEUE] = { "queue_ns", "ns", true },
	[DERIVED_SERVICE] = { "device_ns", "ns", true },
	[DERIVED_MERGES] = { "merges", NULL, true },
	[DERIVED_REQUEUES] = { "requeues", NULL, true },
	[DERIVED_SELF] = { "self_ns", "ns", true },
	[DERIVED_CAUSE] = { "cause", NULL, false },
	[DERIVED_WAKER] = { "waker", NULL, false },
	[DERIVED_WAKER_TID] = { "waker_tid", NULL, false },
	[DERIVED_HOLDER] = { "holder", NULL, false },
	[DERIVED_HOLDER_TID] = { "holder_tid", NULL, false },
	[DERIVED_STATE] = { "state", NULL, false },
};

int derived_named(const char *name)
{
	int place = DERIVED_COUNT - 1;
	while (place >= 0 && strcmp(derived_fields[place].name, name) != 0)
		place--;
	return place;
}
