/* The names that the CPUs' vendors give their events, from libpfm4. */
#include "analyze/counters/catalog.h"

#ifdef HAVE_LIBPFM
#include <inttypes.h>
#include <perfmon/pfmlib_perf_event.h>

#include "format/cleanup.h"

/* The e of perf is left out: to libpfm4 it means an edge. */
#define PERF_MODIFIERS "ukhIGHpPSDW"

/* Its "perf" PMUs only repeat the generic events and the tracepoints. */
static bool is_vendors(pfm_pmu_t pmu, pfm_pmu_info_t *ret)
{
	*ret = (pfm_pmu_info_t){ .size = sizeof(*ret) };
	return pfm_get_pmu_info(pmu, ret) == PFM_SUCCESS && ret->is_present &&
	       ret->type != PFM_PMU_TYPE_OS_GENERIC;
}

int vendor_library_encode(const struct counter_catalog *catalog, const char *name,
			  struct buffer *out, struct kerf_err *err)
{
	const char *colon = strrchr(name, ':');
	struct perf_event_attr attr = { .size = sizeof(attr) };
	pfm_perf_encode_arg_t encoding = { .attr = &attr, .size = sizeof(encoding) };
	pfm_event_info_t event = { .size = sizeof(event) };
	pfm_pmu_info_t pmu;
	if ((colon && !colon[1 + strspn(colon + 1, PERF_MODIFIERS)]) ||
	    pfm_initialize() != PFM_SUCCESS)
		return 0;
	int code =
		pfm_get_os_event_encoding(name, PFM_PLM0 | PFM_PLM3, PFM_OS_PERF_EVENT, &encoding);
	int index = code == PFM_SUCCESS ? encoding.idx : -1;
	if (code != PFM_SUCCESS) {
		AUTO_FREE char *stem = strndup(name, strcspn(name, ":."));
		index = stem && code != PFM_ERR_NOTFOUND ? pfm_find_event(stem) : -1;
	}
	if (index < 0 || pfm_get_event_info(index, PFM_OS_NONE, &event) != PFM_SUCCESS ||
	    !is_vendors(event.pmu, &pmu))
		return 0;
	if (code != PFM_SUCCESS)
		return kerf_fail(err, EINVAL, "%s; 'kerf list counters %s' shows its kinds",
				 pfm_strerror(code), event.name);

	const struct pmu *own = catalog->inventory.pmus.first;
	while (own && own->type != attr.type)
		own = own->next;
	if (!own && attr.type != PERF_TYPE_RAW)
		return kerf_fail(err, ENODEV, "sysfs does not have its PMU, %s", pmu.name);
	buffer_printf(out, "%s/config=0x%" PRIx64, own ? own->name : "cpu", (uint64_t)attr.config);
	if (attr.config1)
		buffer_printf(out, ",config1=0x%" PRIx64, (uint64_t)attr.config1);
	if (attr.config2)
		buffer_printf(out, ",config2=0x%" PRIx64, (uint64_t)attr.config2);
	buffer_text(out, attr.exclude_kernel == attr.exclude_user ? "/"
			 : attr.exclude_kernel			  ? "/u"
								  : "/k");
	return 0;
}

/* Two kinds of core may have one name. */
static bool is_found_first(const pfm_pmu_info_t *pmu, const pfm_event_info_t *event)
{
	pfm_event_info_t first = { .size = sizeof(first) };
	return pfm_get_event_info(pfm_find_event(event->name), PFM_OS_NONE, &first) ==
		       PFM_SUCCESS &&
	       first.pmu == pmu->pmu;
}

/* kind may be NULL. One that cannot stand alone is left out. */
static int add_event(struct counter_catalog *catalog, const pfm_pmu_info_t *pmu,
		     const pfm_event_info_t *event, const pfm_event_attr_info_t *kind,
		     struct kerf_err *err)
{
	AUTO(buffer_free) struct buffer name = { 0 }, list = { 0 }, description = { 0 };
	if (pmu->type != PFM_PMU_TYPE_CORE || !is_found_first(pmu, event))
		buffer_printf(&name, "%s::", pmu->name);
	buffer_printf(&name, "%s%s%s", event->name, kind ? ":" : "", kind ? kind->name : "");
	buffer_printf(&description, "%s%s%s", event->desc, kind ? ": " : "",
		      kind ? kind->desc : "");
	if (vendor_library_encode(catalog, buffer_string(&name), &list, err) < 0 || !list.len)
		return 0;
	return counter_catalog_add(catalog,
				   (struct vendor_event){ buffer_string(&name),
							  buffer_string(&description),
							  .list = buffer_string(&list) },
				   err);
}

static int add_kinds(struct counter_catalog *catalog, const pfm_pmu_info_t *pmu, int index,
		     struct kerf_err *err)
{
	pfm_event_info_t event = { .size = sizeof(event) };
	bool has_kinds = false;
	if (pfm_get_event_info(index, PFM_OS_NONE, &event) != PFM_SUCCESS)
		return 0;
	for (int i = 0; i < event.nattrs; i++) {
		pfm_event_attr_info_t kind = { .size = sizeof(kind) };
		if (pfm_get_event_attr_info(index, i, PFM_OS_NONE, &kind) != PFM_SUCCESS ||
		    kind.type != PFM_ATTR_UMASK)
			continue;
		has_kinds = true;
		TRY(add_event(catalog, pmu, &event, &kind, err));
	}
	return has_kinds ? 0 : add_event(catalog, pmu, &event, NULL, err);
}

int vendor_library_list(struct counter_catalog *catalog, struct kerf_err *err)
{
	pfm_pmu_info_t pmu;
	for (int id = 0; id < PFM_PMU_MAX && pfm_initialize() == PFM_SUCCESS; id++)
		for (int index = is_vendors(id, &pmu) ? pmu.first_event : -1; index >= 0;
		     index = pfm_get_event_next(index))
			TRY(add_kinds(catalog, &pmu, index, err));
	return 0;
}
#else
int vendor_library_encode(const struct counter_catalog *catalog UNUSED, const char *name UNUSED,
			  struct buffer *out UNUSED, struct kerf_err *err UNUSED)
{
	return 0;
}

int vendor_library_list(struct counter_catalog *catalog UNUSED, struct kerf_err *err UNUSED)
{
	return 0;
}
#endif
