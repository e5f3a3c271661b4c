#include "record/sources/counters/spec.h"

#include <fnmatch.h>
#include <stdio.h>
#include <tracefs.h>

#include "format/cleanup.h"
#include "format/text.h"
#include "record/sources/kernel/inventory.h"
#include "record/sources/perf_ring.h"
#include "record/sources/tracefs/root.h"

#define NO_HARDWARE_WHY NO_HARDWARE ENGINE_REMEDY "a CPU, or a virtual machine, that offers its PMU"

struct looking {
	struct recorder *recorder;
	struct arena *arena;
	char **tracepoints;
};

static void put_tracepoint(struct buffer *out, const char *name)
{
	const char *colon = strchr(name, ':');
	AUTO_FREE char *system = strndup(name, (size_t)(colon - name));
	AUTO_FREE char *id = tracefs_event_file_read(NULL, system, colon + 1, "id", NULL);
	if (id)
		buffer_printf(out, "%stracepoint/config=%lu,name=%s/", out->len ? "," : "",
			      strtoul(id, NULL, 10), name);
}

/* A vendor's name has colons too, but starts with a capital or has two in a row. */
static int find_tracepoints(void *context, const char *glob, const char **ret, struct kerf_err *err)
{
	struct looking *l = context;
	AUTO(buffer_free) struct buffer list = { 0 };
	struct nearest nearest = { .wanted = glob };
	const char *colon = strchr(glob, ':');
	if (!colon || strchr(colon + 1, ':') || (*glob >= 'A' && *glob <= 'Z'))
		return 0;
	TRY(l->tracepoints ? 0 : inventory_read(&l->tracepoints, err));
	for (char **name = l->tracepoints; name && *name; name++)
		if (fnmatch(glob, *name, 0) == 0)
			put_tracepoint(&list, *name);
		else
			nearest_offer(&nearest, *name);
	TRY(buffer_check(&list, err));
	if (!list.len)
		return nearest.best[0].distance <= 3 ? nearest_fail(&nearest, "tracepoint", err)
						     : 0;
	return (*ret = arena_text(l->arena, list.data, list.len)) ? 0 : kerf_no_memory(err);
}

static int note_lack(void *context, const char *set, const char *why, struct kerf_err *err)
{
	struct recorder *r = ((struct looking *)context)->recorder;
	char fact[64];
	snprintf(fact, sizeof(fact), "unavailable:%s", set);
	return writer_has_fact(r->writer, fact)
		       ? 0
		       : recorder_lack(r, set, strcmp(why, NO_HARDWARE) ? why : NO_HARDWARE_WHY,
				       err);
}

int counter_specs_parse(struct recorder *r, const char *list, struct arena *arena,
			struct counter_spec **ret, size_t *ret_count, struct kerf_err *err)
{
	const struct options *o = r->options;
	struct looking looking = { r, arena, NULL };
	struct counter_inventory inventory;
	TRY(counter_inventory_open(&inventory, &o->counter_choices, o->sys, o->proc, arena, err));
	inventory.resolve = find_tracepoints;
	inventory.lack = note_lack;
	inventory.context = &looking;
	int result = counter_list_parse(&inventory, list, ret, ret_count, err);
	tracefs_list_free(looking.tracepoints);
	return result;
}

int counter_spec_refuse(struct recorder *r, const struct counter_spec *spec, int code,
			bool is_for_cpu, struct kerf_err *err)
{
	const struct pmu *pmu = spec->pmu;
	bool is_unknown = code == ENOENT || code == EOPNOTSUPP || code == ENODEV || code == ENXIO;
	if (is_unknown && counter_spec_is_hardware(spec) &&
	    (!pmu || (pmu->is_core && !pmu->is_present)))
		return kerf_fail(err, code, NO_HARDWARE_WHY);
	if (code == EOPNOTSUPP && spec->attr.precise_ip)
		return kerf_fail(err, code, "its PMU cannot be that precise");
	if (is_unknown || code == EINVAL)
		return kerf_fail(err, code, "%s%s %s", pmu ? "the PMU " : "this kernel",
				 pmu ? pmu->name : "",
				 code == ENOENT ? "has no such event"
						: "refuses that encoding, modifier or use");
	if (code == EBUSY || code == ENOSPC)
		return kerf_fail(err, code, "another program holds the hardware for it");
	bool needs_kernel =
		counter_spec_needs_kernel(spec) ||
		(!spec->attr.exclude_kernel && (spec->has_modes || (pmu && !pmu->is_core) ||
						spec->attr.type == PERF_TYPE_TRACEPOINT));
	return perf_refuse(r, code, is_for_cpu ? 0 : needs_kernel ? 1 : 2, err);
}
