/* The events of the type counter:read, from the counts of specs. */
#include "record/sources/counters/counters.h"

#include "format/units.h"
#include "libtrace/counters/generic.h"

static const struct kerf_field fields[] = {
	FIELD("name", KERF_STRING, KERF_KEY, NULL),
	TOTAL("value", NULL),
	TOTAL("enabled_ns", "ns"),
	TOTAL("running_ns", "ns"),
	FIELD("user_only", KERF_BOOL, KERF_PLAIN, NULL),
	FIELD("scale", KERF_FLOAT, KERF_PLAIN, NULL),
	FIELD("unit", KERF_STRING, KERF_PLAIN, NULL),
};

/* Most counters have no scale and no unit, and their type then lacks those fields. */
static int add_type(struct counters *c, const struct roster *roster, uint32_t keyed_by,
		    const struct kerf_type **ret, struct kerf_err *err)
{
	size_t count = COUNT_OF(fields) - 2;
	for (size_t i = 0; i < roster->count; i++)
		if (roster->specs[i].scale != 1 || roster->specs[i].unit ||
		    (counter_spec_is_clock(&roster->specs[i]) &&
		     !counter_name_is_clock(roster->specs[i].name)))
			count = COUNT_OF(fields);
	return recorder_add_type(c->recorder, COUNTERS_SOURCE, "counter:read", fields, count,
				 keyed_by, ret, err);
}

int counters_add_types(struct counters *c, struct kerf_err *err)
{
	if (counters_have_accounts(c) || c->of_processes.count)
		TRY(add_type(c, &c->of_processes, KERF_BY_PID | SPARSE, &c->process_type, err));
	return c->of_cpus.count ? add_type(c, &c->of_cpus, KERF_BY_CPU, &c->cpu_type, err) : 0;
}

int counters_lose(struct counters *c, pid_t pid, int count, int64_t time_ns, struct kerf_err *err)
{
	struct kerf_origin origin = { pid, KERF_UNKNOWN, KERF_UNKNOWN };
	return count > 0 ? writer_add_loss(c->recorder->writer, COUNTERS_SOURCE, count, time_ns,
					   time_ns, &origin, err)
			 : count;
}

static int write_row(struct counters *c, const struct counter_spec *spec, struct kerf_origin origin,
		     int64_t time_ns, const struct count *count, struct kerf_err *err)
{
	/* A counter that was on and never ran has counted nothing, which is not a count of 0. */
	bool is_read = count->enabled_ns != UINT64_MAX;
	const char *unit = spec->unit ?: counter_spec_is_clock(spec) ? "ns" : NULL;
	int64_t bytes = unit ? unit_of_size(unit, strlen(unit)) : 0;
	double scale = spec->scale * (double)(bytes ?: 1);
	struct kerf_value values[] = {
		value_string(spec->name),
		count->running_ns || !count->enabled_ns ? value_unsigned(count->value)
							: VALUE_ABSENT,
		is_read ? value_unsigned(count->enabled_ns) : VALUE_ABSENT,
		is_read ? value_unsigned(count->running_ns) : VALUE_ABSENT,
		value_bool(spec->is_user_only),
		scale == 1 ? VALUE_ABSENT : value_float(scale),
		value_string(bytes ? "bytes" : unit),
	};
	return kerf_writer_add(c->recorder->writer, origin.cpu < 0 ? c->process_type : c->cpu_type,
			       time_ns, &origin, values, err);
}

int counters_write_account(struct counters *c, enum account_kind kind, pid_t pid, int64_t time_ns,
			   const struct count *count, struct kerf_err *err)
{
	const struct counter_spec spec = { .name = c->accounted[kind], .scale = 1 };
	return write_row(c, &spec, (struct kerf_origin){ pid, KERF_UNKNOWN, KERF_UNKNOWN }, time_ns,
			 count, err);
}

static bool is_part(const struct counter_spec *spec, const struct counter_spec *of, int cpu)
{
	return !strcmp(spec->name, of->name) && (cpu < 0 || counter_spec_runs_on(spec, cpu));
}

/*
 * A process's events on several kinds of core are all enabled all the time, and take turns at
 * running. The boxes of a socket run side by side.
 */
static struct count join_parts(const struct roster *roster, size_t first, int cpu)
{
	const struct counter_spec *lead = &roster->specs[first];
	struct count sum = roster->counts[first];
	uint64_t parts = 1, longest_ns = sum.enabled_ns;
	for (size_t i = first + 1; i < roster->count; i++) {
		struct count part = roster->counts[i];
		if (!is_part(&roster->specs[i], lead, cpu))
			continue;
		if (roster->specs[i].scale != lead->scale)
			part.value = (uint64_t)((long double)part.value * roster->specs[i].scale /
						lead->scale);
		count_add(&sum, &part);
		longest_ns = MAX(longest_ns, part.enabled_ns);
		parts++;
	}
	if (sum.enabled_ns == UINT64_MAX)
		return sum;
	if (cpu < 0 && lead->pmu && lead->pmu->is_core)
		return (struct count){ sum.value, longest_ns, MIN(sum.running_ns, longest_ns) };
	return (struct count){ sum.value, sum.enabled_ns / parts, sum.running_ns / parts };
}

int counters_write(struct counters *c, const struct roster *roster, pid_t pid, int cpu,
		   int64_t time_ns, struct kerf_err *err)
{
	int unknown = 0;
	for (size_t i = 0; i < roster->count; i++) {
		size_t first = 0;
		while (first <= i && !is_part(&roster->specs[first], &roster->specs[i], cpu))
			first++;
		if (first != i)
			continue;
		struct count count = join_parts(roster, i, cpu);
		unknown += count.enabled_ns == UINT64_MAX;
		TRY(write_row(c, &roster->specs[i], (struct kerf_origin){ pid, KERF_UNKNOWN, cpu },
			      time_ns, &count, err));
	}
	return unknown;
}
