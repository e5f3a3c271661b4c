#include "libtrace/counters/terms.h"

#include <ctype.h>
#include <math.h>
#include <stdio.h>

#include "format/cleanup.h"
#include "format/text.h"

#define MOST_PRECISION 3

static int apply(const struct pmus *pmus, const char *terms, const char *users,
		 struct counter_spec *spec, struct kerf_err *err);

static bool parse_number(const char *text, int base, uint64_t *ret)
{
	char *end;
	errno = 0;
	*ret = strtoull(text, &end, strncasecmp(text, "0x", 2) ? base : 16);
	return isxdigit((uint8_t)*text) && !*end && !errno;
}

/* A word names one of the PMU's capabilities, such as the slots of an Arm core. */
static int take_scale(const struct pmus *pmus, const char *text, struct counter_spec *spec,
		      struct kerf_err *err)
{
	char *end;
	const char *known = spec->pmu ? pmu_read(pmus, spec->pmu, "caps", text, "") : NULL;
	spec->scale = strtod(known ?: text, &end);
	if (*end || !(spec->scale > 0) || !isfinite(spec->scale))
		return kerf_fail(err, isalpha((uint8_t)*text) ? ENOENT : EINVAL,
				 "a scale is a number above 0, not '%.40s'", known ?: text);
	return 0;
}

static int take_event(const struct pmus *pmus, const char *name, const char *terms,
		      const char *users, struct counter_spec *spec, struct kerf_err *err)
{
	const char *scale = pmu_read(pmus, spec->pmu, "events", name, ".scale");
	spec->unit = pmu_read(pmus, spec->pmu, "events", name, ".unit");
	int r = apply(pmus, terms, users, spec, err)
			?: scale ? take_scale(pmus, scale, spec, err)
				 : 0;
	return r < 0 ? kerf_fail(err, EINVAL, "in %s's description of %s: %s", spec->pmu->name,
				 name, err->message)
		     : 0;
}

static int refuse_term(const struct pmus *pmus, const struct pmu *pmu, const char *name,
		       struct kerf_err *err)
{
	struct nearest nearest = { .wanted = name };
	if (!pmu)
		return kerf_fail(err, ENOENT, "sysfs does not describe this PMU, nor its '%.80s'",
				 name);
	for (int part = 0; part < 2; part++)
		for (const char **n = pmu_list(pmus, pmu, part ? "events" : "format"); n && *n; n++)
			nearest_offer(&nearest, *n);
	nearest_fail(&nearest, "term or event", err);
	return -ENOENT;
}

static const char *find_format(const struct pmus *pmus, const struct pmu *pmu, const char *name)
{
	static const char *const whole[][2] = { { "config", "config:0-63" },
						{ "config1", "config1:0-63" },
						{ "config2", "config2:0-63" } };
	for (size_t i = 0; i < COUNT_OF(whole); i++)
		if (!strcmp(name, whole[i][0]))
			return whole[i][1];
	return pmu ? pmu_read(pmus, pmu, "format", name, "") : NULL;
}

static int take_field(const char *name, const char *format, const char *text,
		      struct counter_spec *spec, struct kerf_err *err)
{
	uint64_t value = 1;
	if (text && !parse_number(text, 10, &value))
		return kerf_fail(err, EINVAL, "%s takes a number of up to 64 bits, not '%.40s'",
				 name, text);
	int r = pmu_format_put(format, value, &spec->attr);
	if (r == -ERANGE)
		return kerf_fail(err, ERANGE, "%s=%s does not fit into its bits, %.80s", name, text,
				 format);
	return r < 0 ? kerf_fail(err, EINVAL, "cannot encode %s, whose format is '%.80s'", name,
				 format)
		     : 0;
}

/* users is all that the user has written, or NULL for a term of the kernel's. */
static int take_term(const struct pmus *pmus, const char *name, const char *text, const char *users,
		     struct counter_spec *spec, struct kerf_err *err)
{
	const char *format = find_format(pmus, spec->pmu, name), *event;
	uint64_t raw;
	if (format)
		return take_field(name, format, text, spec, err);
	if (text && (!strcmp(name, "name") || !strcmp(name, "unit"))) {
		size_t len = strlen(text),
		       quotes = len > 1 && *text == '\'' && text[len - 1] == '\'';
		const char *copy = arena_text(pmus->arena, text + quotes, len - 2 * quotes);
		*(*name == 'n' ? &spec->name : &spec->unit) = copy;
		return !copy   ? kerf_no_memory(err)
		       : *copy ? 0
			       : kerf_fail(err, EINVAL, "%s= is empty", name);
	}
	if (text && !strcmp(name, "scale"))
		return take_scale(pmus, text, spec, err);
	if (!strcmp(name, "period") || !strcmp(name, "freq"))
		return users ? kerf_fail(err, EINVAL, "for %s=, write --period or -F", name) : 0;
	if (!text && users && spec->pmu && (event = pmu_read(pmus, spec->pmu, "events", name, "")))
		return take_event(pmus, name, event, users, spec, err);
	if (!text && *name == 'r' && parse_number(name + 1, 16, &raw)) {
		spec->attr.config = raw;
		return 0;
	}
	return refuse_term(pmus, spec->pmu, name, err);
}

static bool has_term(const char *terms, const char *name)
{
	size_t len = strlen(name);
	for (const char *at = terms; *(at += strspn(at, ", ")); at += strcspn(at, ","))
		if (!strncmp(at, name, len) && at[len] == '=')
			return true;
	return false;
}

static int apply(const struct pmus *pmus, const char *terms, const char *users,
		 struct counter_spec *spec, struct kerf_err *err)
{
	bool is_users = terms == users;
	AUTO_FREE char *copy = strdup(terms);
	if (!copy)
		return kerf_no_memory(err);
	for (char *rest = copy, *text; (text = strsep(&rest, ","));) {
		const char *name = strsep(&text, "=");
		name += strspn(name, " ");
		if (!*name)
			return kerf_fail(err, EINVAL, "a term is missing");
		/* The kernel leaves such a term to the user. */
		if (is_users || !text || strcmp(text, "?") != 0)
			TRY(take_term(pmus, name, text, is_users ? users : NULL, spec, err));
		else if (!has_term(users, name))
			return kerf_fail(err, EINVAL, "you must give a value for %.80s", name);
	}
	return 0;
}

int terms_apply(const struct pmus *pmus, const char *terms, struct counter_spec *spec,
		struct kerf_err *err)
{
	return apply(pmus, terms, terms, spec, err);
}

int modifiers_apply(const char *letters, struct counter_spec *spec, struct kerf_err *err)
{
	struct perf_event_attr *attr = &spec->attr;
	const char *wrong = letters + strspn(letters, COUNTER_MODIFIERS);
	unsigned precision = 0;
	if (*wrong)
		return kerf_fail(err, EINVAL,
				 "'%.20s' is no modifier; those are the letters " COUNTER_MODIFIERS,
				 wrong);
	for (const char *at = letters; *at; at++)
		precision += *at == 'p';
	if (precision > MOST_PRECISION)
		return kerf_fail(err, EINVAL, "the greatest precision is ppp");

	attr->precise_ip = (strchr(letters, 'P') ? 2 : precision) & MOST_PRECISION;
	if ((spec->has_modes = strpbrk(letters, "ukh"))) {
		attr->exclude_user = !strchr(letters, 'u');
		attr->exclude_kernel = !strchr(letters, 'k');
		attr->exclude_hv = !strchr(letters, 'h');
	}
	if (strpbrk(letters, "GH")) {
		attr->exclude_guest = !strchr(letters, 'G');
		attr->exclude_host = !strchr(letters, 'H');
	}
	attr->exclude_idle = !!strchr(letters, 'I');
	attr->pinned = !!strchr(letters, 'D');
	attr->exclusive = !!strchr(letters, 'e');
	spec->is_weak |= !!strchr(letters, 'W');
	if (attr->exclude_kernel && counter_spec_needs_kernel(spec))
		return kerf_fail(err, EINVAL,
				 "it happens in the kernel alone, and would always count 0");
	return 0;
}
