/* In the place of call_rings.c, in a recorder without BPF. */
#include "record/sources/kernel/call_rings.h"

int call_rings_open(const struct instance *instance UNUSED, const struct tep_event *exit UNUSED,
		    bool takes_all UNUSED, struct call_rings **ret UNUSED, struct kerf_err *err)
{
	return kerf_fail(err, ENOTSUP, "this recorder has no such program");
}

void call_rings_close(struct call_rings *rings UNUSED)
{
}

bool call_rings_adopt(struct call_rings *rings UNUSED, const struct tep_event *event UNUSED)
{
	return false;
}

void call_rings_list(struct call_rings *rings UNUSED, pid_t host_tid UNUSED)
{
}

void call_rings_switch(struct call_rings *rings UNUSED, bool is_on UNUSED)
{
}

int call_rings_join(struct call_rings *rings UNUSED, struct merge *merge UNUSED,
		    struct kerf_err *err UNUSED)
{
	return 0;
}

uint64_t call_rings_missed(struct call_rings *rings UNUSED)
{
	return 0;
}
