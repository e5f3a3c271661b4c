/*
 * The block layer's events. Under a scope, those of a device are kept from when a recorded process
 * first uses it, so that its queue is whole, and others' are kept without their names.
 */
#include <stdio.h>

#include "record/sources/kernel/kernel.h"

#define MINOR_BITS 20

static int name_device(struct recorder *r, uint64_t device, struct kerf_err *err)
{
	char fact[48], link[PATH_MAX], target[PATH_MAX] = "";
	snprintf(fact, sizeof(fact), "device:%u:%u", (unsigned)(device >> MINOR_BITS),
		 (unsigned)device & ((1u << MINOR_BITS) - 1));
	snprintf(link, sizeof(link), "%s/dev/block/%s", r->options->sys ?: "/sys",
		 fact + strlen("device:"));
	const char *slash =
		readlink(link, target, sizeof(target) - 1) > 0 ? strrchr(target, '/') : NULL;
	return slash ? recorder_set_fact(r, fact, value_string(slash + 1), err) : 0;
}

static bool is_used(const struct kernel *k, const struct hit *hit, int field)
{
	return field >= 0 && slots_find(&k->devices, hash_word(0, hit->values[field].u));
}

static int take(struct kernel *k, struct hit *hit, struct kerf_err *err)
{
	const struct tap *tap = hit->tap;
	bool is_ours = hit->thread || !tap->is_apart, was_used = is_used(k, hit, tap->field);

	/* A completion merely interrupts a thread. */
	bool is_caused = hit->thread && !strstr(tap->event->name, "complete");
	if (tap->field >= 0 && !was_used) {
		if (tap->is_apart && !is_caused && !is_used(k, hit, tap->other_field))
			return 0;
		uint64_t device = hit->values[tap->field].u;
		if (!slots_add_number(&k->devices, hash_word(0, device), 1))
			return kerf_no_memory(err);
		TRY(name_device(k->recorder, device, err));
	}
	if (is_ours || tap->field < 0)
		return is_ours;
	int comm = type_field(tap->type, "comm");
	if (comm >= 0)
		hit->values[comm] = VALUE_ABSENT;
	hit->origin.tid = KERF_UNKNOWN;
	return 1;
}

void disks_prepare(struct tap *tap)
{
	tap->take = take;
	tap->field = type_field(&tap->layout.type, "dev");
	tap->other_field = type_field(&tap->layout.type, "old_dev");
}
