/* A vendor's list of events in JSON: Intel's, Arm's, or one of the kernel's pmu-events. */
#include "analyze/counters/catalog.h"

#ifdef HAVE_JSON
#include <ctype.h>
#include <inttypes.h>
#include <json.h>
#include <stdio.h>

#include "format/cleanup.h"
#include "libtrace/counters/terms.h"
#include "libtrace/text_file.h"

#define MOST_KIB (64 << 10)

enum {
	CODE,
	UMASK
};

/* A key of the file, its term, and where that lies on x86, for a machine whose sysfs does not say.
 */
static const struct part {
	const char *key, *term, *x86_format;
} parts[] = {
	[CODE] = { "EventCode", "event", "config:0-7,32-35" },
	[UMASK] = { "UMask", "umask", "config:8-15,40-47" },
	{ "CounterMask", "cmask", "config:24-31" },
	{ "Invert", "inv", "config:23" },
	{ "EdgeDetect", "edge", "config:18" },
	{ "AnyThread", "any", "config:21" },
	{ "Equal", "eq", "config:36" },
	{ "MSRValue", "config1", "config1:0-63" },
	{ "ConfigCode", "config", "config:0-63" },
	{ "PortMask", "ch_mask", NULL },
	{ "FCMask", "fc_mask", NULL },
	{ "SliceId", "sliceid", NULL },
	{ "SliceMask", "slicemask", NULL },
	{ "ThreadMask", "threadmask", NULL },
	{ "EnAllCores", "enallcores", NULL },
	{ "EnAllSlices", "enallslices", NULL },
	{ "RdWrMask", "rdwrmask", NULL },
};

static struct json_object *member(struct json_object *object, const char *key)
{
	struct json_object_iter at;
	if (!json_object_is_type(object, json_type_object))
		return NULL;
	json_object_object_foreachC(object, at) if (!strcasecmp(at.key, key)) return at.val;
	return NULL;
}

static const char *text_of(struct json_object *object, const char *key)
{
	const char *text = json_object_get_string(member(object, key));
	return text && *text && strcasecmp(text, "null") != 0 && strcasecmp(text, "na") != 0 ? text
											     : NULL;
}

/* Of several, as in "0xB7, 0xBB", any will do. One that is missing is 0. */
static int number_of(struct json_object *event, const char *key, uint64_t *ret,
		     struct kerf_err *err)
{
	const char *text = text_of(event, key) ?: "0";
	char *end;
	errno = 0;
	*ret = strtoull(text, &end, strncasecmp(text, "0x", 2) ? 10 : 16);
	return isdigit((uint8_t)*text) && !errno && strchr(", ", *end)
		       ? 0
		       : kerf_fail(err, EINVAL, "its %s is '%.40s', which is no number", key, text);
}

static int read_parts(struct json_object *event, uint64_t *values, struct kerf_err *err)
{
	uint64_t code_ext, umask_ext;
	for (size_t i = 0; i < COUNT_OF(parts); i++)
		TRY(number_of(event, i == CODE && member(event, "code") ? "code" : parts[i].key,
			      &values[i], err));
	TRY(number_of(event, "ExtSel", &code_ext, err));
	TRY(number_of(event, "UMaskExt", &umask_ext, err));
	values[CODE] |= code_ext << 8;
	values[UMASK] |= umask_ext << 8;
	return 0;
}

static void put_pmu_name(struct buffer *out, const char *unit)
{
	static const char *const renamed[][2] = {
		{ "CBO", "cbox" },     { "SBO", "sbox" },	{ "QPI LL", "qpi" },
		{ "UPI LL", "upi" },   { "iMPH-U", "arb" },	{ "L3PMC", "amd_l3" },
		{ "DFPMC", "amd_df" }, { "UMCPMC", "amd_umc" },
	};
	for (size_t i = 0; i < COUNT_OF(renamed); i++)
		unit = strcasecmp(unit, renamed[i][0]) ? unit : renamed[i][1];
	for (; *unit; unit++)
		buffer_byte(out, (uint8_t)tolower((uint8_t)*unit));
}

static int put_x86(struct buffer *out, const uint64_t *values, struct kerf_err *err)
{
	struct perf_event_attr attr = { 0 };
	for (size_t i = 0; i < COUNT_OF(parts); i++)
		if (values[i] && (!parts[i].x86_format ||
				  pmu_format_put(parts[i].x86_format, values[i], &attr) < 0))
			return kerf_fail(err, ERANGE, "its %s takes a PMU that sysfs describes",
					 parts[i].key);
	buffer_printf(out, "cpu/config=0x%" PRIx64, (uint64_t)attr.config);
	if (attr.config1)
		buffer_printf(out, ",config1=0x%" PRIx64, (uint64_t)attr.config1);
	buffer_text(out, "/");
	return 0;
}

static int encode(const struct counter_catalog *catalog, struct json_object *event,
		  struct buffer *out, struct kerf_err *err)
{
	const char *unit = text_of(event, "Unit"), *filter = text_of(event, "Filter");
	uint64_t values[COUNT_OF(parts)];
	TRY(read_parts(event, values, err));
	if (!member(event, "EventCode") && !member(event, "code") && !member(event, "ConfigCode") &&
	    !member(event, "UMask"))
		return kerf_fail(err, EINVAL, "the file gives no EventCode for it");

	/* The kernel knows Intel's first two fixed counters by their programmable twins. */
	if ((!unit || !strncmp(unit, "cpu", 3)) && !values[CODE] &&
	    (values[UMASK] == 1 || values[UMASK] == 2))
		values[CODE] = TAKE(values[UMASK], 0) == 1 ? 0xc0 : 0x3c;
	if (!unit && !catalog->inventory.pmus.core_count &&
	    (member(event, "UMask") || values[CODE] <= 0xff))
		return put_x86(out, values, err);
	if (!unit && !catalog->inventory.pmus.core_count) {
		buffer_printf(out, "cpu/config=0x%" PRIx64 "/", values[CODE]);
		return 0;
	}
	/* Intel's own files name a filter's bits, and leave their value to the user. */
	if (filter && !strchr(filter, '='))
		return kerf_fail(
			err, EINVAL,
			"it needs a value for its filter, %.80s; write its terms between slashes",
			filter);

	put_pmu_name(out, unit ?: "cpu");
	for (size_t i = 0, count = 0; i < COUNT_OF(parts); i++)
		if (values[i] || (i == CODE && !member(event, "ConfigCode")))
			buffer_printf(out, "%s%s=0x%" PRIx64, count++ ? "," : "/", parts[i].term,
				      values[i]);
	buffer_printf(out, "%s%s/", filter ? "," : "", filter ?: "");
	return 0;
}

static int add_event(struct counter_catalog *catalog, struct json_object *event,
		     struct kerf_err *err)
{
	AUTO(buffer_free) struct buffer list = { 0 };
	struct kerf_err why;
	struct vendor_event entry = {
		.name = text_of(event, "EventName") ?: text_of(event, "name") ?: text_of(event, "ArchStdEvent"),
		.description = text_of(event, "BriefDescription") ?: text_of(event, "PublicDescription") ?: text_of(event, "description") ?: "",
		.is_from_file = true,
	};
	if (!entry.name)
		return 0;
	if (encode(catalog, event, &list, &why) < 0)
		entry.fault = why.message;
	else
		entry.list = buffer_string(&list);
	return buffer_check(&list, err) ?: counter_catalog_add(catalog, entry, err);
}

static int add_events(struct counter_catalog *catalog, struct json_object *root, const char *path,
		      struct kerf_err *err)
{
	struct json_object *events = member(root, "Events") ?: root;
	size_t before = catalog->count;
	for (size_t i = 0;
	     json_object_is_type(events, json_type_array) && i < json_object_array_length(events);
	     i++)
		TRY(add_event(catalog, json_object_array_get_idx(events, i), err));
	return catalog->count > before
		       ? 0
		       : kerf_fail(
				 err, ENOENT,
				 "%s has no event: that is an object with an EventName, in a list",
				 path);
}

int vendor_file_read(struct counter_catalog *catalog, const char *path, struct kerf_err *err)
{
	AUTO(buffer_free) struct buffer text = { 0 };
	enum json_tokener_error error;
	TRY(text_file_read(path, MOST_KIB, &text, err));
	struct json_object *root = json_tokener_parse_verbose(buffer_string(&text), &error);
	int r = error == json_tokener_success
			? add_events(catalog, root, path, err)
			: kerf_fail(err, EBADMSG, "%s is neither a folder nor whole JSON: %s", path,
				    json_tokener_error_desc(error));
	json_object_put(root);
	return r;
}
#else
int vendor_file_read(struct counter_catalog *catalog UNUSED, const char *path, struct kerf_err *err)
{
	return kerf_fail(err, ENOTSUP, "cannot read %s: this kerf was built without json-c", path);
}
#endif
