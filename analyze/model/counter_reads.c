#include "analyze/model/counter_reads.h"

#include <math.h>

#include "format/cleanup.h"
#include "format/text.h"
#include "libtrace/counters/generic.h"

bool counter_plan_make(struct counter_plan *ret, const struct kerf_type *type, bool *fields)
{
	static const char *const names[COUNTER_FIELDS] = {
		"name", "value", "enabled_ns", "running_ns", "user_only", "scale", "unit",
	};
	if (strcmp(type->name, COUNTER_TYPE) != 0)
		return false;
	for (int i = 0; i < COUNTER_FIELDS; i++)
		if ((ret->fields[i] = type_field(type, names[i])) >= 0)
			fields[ret->fields[i]] = true;
	return true;
}

static struct kerf_value field_of(const struct counter_plan *plan, const struct run *event,
				  enum counter_field field)
{
	return group_value(event->group, plan->fields[field], event->event);
}

static int64_t number_of(const struct counter_plan *plan, const struct run *event,
			 enum counter_field field)
{
	struct kerf_value value = field_of(plan, event, field);
	int64_t number = value_integer(&value, -1);
	return MAX(number, -1);
}

struct kerf_value counter_name_of(const struct counter_plan *plan, const struct run *event)
{
	struct kerf_value name = field_of(plan, event, COUNTER_NAME);
	return name.kind == KERF_STRING ? name : VALUE_ABSENT;
}

struct counter_read counter_read_of(const struct counter_plan *plan, const struct run *event)
{
	struct kerf_value scale = field_of(plan, event, COUNTER_SCALE);
	struct counter_read read = {
		.value = number_of(plan, event, COUNTER_VALUE),
		.enabled_ns = number_of(plan, event, COUNTER_ENABLED),
		.running_ns = number_of(plan, event, COUNTER_RUNNING),
		.scale = scale.kind == KERF_FLOAT && isfinite(scale.f) && scale.f > 0 ? scale.f : 1,
		.unit = field_of(plan, event, COUNTER_UNIT),
		.is_user_only = number_of(plan, event, COUNTER_USER_ONLY) > 0,
	};
	if (!read.running_ns && read.enabled_ns > 0)
		read.value = -1;
	return read;
}

bool counter_keep_unit(const struct counter_read *read, const char *name, struct arena *arena,
		       const char **ret)
{
	AUTO(buffer_free) struct buffer safe = { 0 };
	*ret = counter_name_is_clock(name) ? "ns" : NULL;
	if (read->unit.kind != KERF_STRING || !read->unit.size)
		return true;
	text_escape(&safe, read->unit.text, read->unit.size, "");
	return !safe.failed && (*ret = arena_text(arena, safe.data, safe.len));
}

long double counter_between(const struct counter_read *before, const struct counter_read *now,
			    bool *ret_is_estimate)
{
	long double count = (long double)now->value - (long double)before->value;
	long double enabled_ns = (long double)now->enabled_ns - (long double)before->enabled_ns,
		    running_ns = (long double)now->running_ns - (long double)before->running_ns;
	*ret_is_estimate = now->running_ns > 0 && running_ns < enabled_ns;
	if (!*ret_is_estimate)
		return count;
	/* A stretch without any running time gets the pace of all the time so far. */
	return roundl(running_ns > 0 ? count * enabled_ns / running_ns
				     : (long double)now->value * enabled_ns /
					       (long double)now->running_ns);
}
