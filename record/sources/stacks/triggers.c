/* What stacks are sampled on, and how far this machine and this user may do that. */
#include <inttypes.h>
#include <stdio.h>
#include <time.h>

#include "format/cleanup.h"
#include "record/sources/counters/spec.h"
#include "record/sources/kernel/inventory.h"
#include "record/sources/stacks/stacks.h"

#define CLOCK_EVENT "cpu-clock"
/* Not a round number, so that it does not keep step with the workload's timers. */
#define FREQUENCY 999
/* The kernel makes a shorter one this long, and does not say so. */
#define LEAST_CLOCK_PERIOD_NS 10000

static int set_pace(struct recorder *r, const struct counter_spec *spec,
		    struct perf_event_attr *attr, struct kerf_err *err)
{
	const struct profiling *p = &r->options->profiling;
	int64_t most = procfs_setting(&r->procfs, "perf_event_max_sample_rate", INT64_MAX);
	if (p->frequency > most)
		return kerf_fail(err, EINVAL,
				 "-F %" PRId64
				 " is above kernel.perf_event_max_sample_rate, which is %" PRId64,
				 p->frequency, most);
	if (p->period && p->period < LEAST_CLOCK_PERIOD_NS && counter_spec_is_clock(spec))
		return kerf_fail(err, EINVAL, "the period of %s is in ns, and must be %d at least",
				 spec->name, LEAST_CLOCK_PERIOD_NS);
	attr->freq = p->frequency || (!p->period && spec->attr.type != PERF_TYPE_TRACEPOINT);
	attr->sample_period = (uint64_t)(attr->freq ? p->frequency ?: MIN(FREQUENCY, most) : p->period ?: 1);
	return 0;
}

/* Asked for its period, a software event gives a sample at every count. */
static void set_contents(const struct stacks *s, struct perf_event_attr *attr)
{
	attr->sample_type = PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_TID | PERF_SAMPLE_TIME |
			    PERF_SAMPLE_CALLCHAIN |
			    (attr->freq || attr->sample_period == 1 ? PERF_SAMPLE_PERIOD : 0);
	attr->sample_id_all = attr->use_clockid = attr->disabled = 1;
	attr->exclude_idle = attr->type == PERF_TYPE_SOFTWARE;
	attr->clockid = CLOCK_MONOTONIC;
	attr->pinned = attr->exclusive = 0;
	if (!(attr->sample_stack_user = (uint32_t)s->recorder->options->profiling.copied_bytes))
		return;
	attr->sample_type |= PERF_SAMPLE_REGS_USER | PERF_SAMPLE_STACK_USER;
	attr->sample_regs_user = shot_register_mask();
	attr->exclude_callchain_user = 1;
}

/* 0, or an errno. */
static int try_on(const struct stacks *s, struct perf_event_attr *attr, int cpu)
{
	attr->exclude_callchain_kernel = attr->exclude_kernel;
	AUTO_CLOSE int fd = perf_open(attr, s->follows_cpus ? -1 : 0, cpu);
	return fd < 0 ? errno : 0;
}

static int try_everywhere(struct stacks *s, const struct counter_spec *spec, struct trigger *t,
			  struct kerf_err *err)
{
	bool may_leave_kernel = !spec->has_modes && !counter_spec_needs_kernel(spec) &&
				spec->attr.type != PERF_TYPE_TRACEPOINT,
	     is_anywhere = false;
	int code = ENODEV;
	for (int cpu = 0; cpu < s->cpu_count; cpu++) {
		if (!counter_spec_runs_on(spec, cpu))
			continue;
		code = try_on(s, &t->attr, cpu);
		if (code == EACCES && may_leave_kernel && !t->attr.exclude_kernel) {
			t->attr.exclude_kernel = t->attr.exclude_hv = 1;
			code = try_on(s, &t->attr, cpu);
		}
		is_anywhere |= t->is_on_cpu[cpu] = !code;
	}
	if (is_anywhere)
		return 0;
	return code == EOPNOTSUPP && !spec->attr.precise_ip && spec->pmu
		       ? kerf_fail(err, code, "its PMU counts, but cannot sample")
		       : counter_spec_refuse(s->recorder, spec, code, s->follows_cpus, err);
}

static int declare(struct stacks *s, struct trigger *t, bool is_time, struct kerf_err *err)
{
	char bytes[24];
	snprintf(bytes, sizeof(bytes), "%u", t->attr.sample_stack_user);
	const struct kerf_field fields[] = {
		FIELD("name", KERF_STRING, KERF_KEY, NULL),
		PLAIN("period", is_time ? "ns" : NULL),
		FIELD("stack", KERF_STACK, KERF_PLAIN, NULL),
		FIELD("registers", KERF_STACK, KERF_PLAIN, NULL),
		FIELD("slots", KERF_STACK, KERF_PLAIN, NULL),
		FIELD("words", KERF_STACK, KERF_PLAIN, NULL),
	};
	struct kerf_attribute attributes[5] = { { "source", STACKS_SOURCE },
						{ "sampled_on", t->name } };
	struct kerf_type type = { STACK_TYPE, fields,
				  t->attr.sample_stack_user ? COUNT_OF(fields) : 3,
				  .attributes = attributes, .attribute_count = 2 };
	if (t->attr.exclude_kernel)
		attributes[type.attribute_count++] = (struct kerf_attribute){ "user_only", "" };
	if (t->attr.sample_stack_user) {
		attributes[type.attribute_count++] =
			(struct kerf_attribute){ "copied_bytes", bytes };
		attributes[type.attribute_count++] =
			(struct kerf_attribute){ "stack_pointer", shot_stack_pointer() };
	}
	return kerf_writer_add_type(s->recorder->writer, &type, &t->type, err);
}

/* Its pace is set. */
static int add(struct stacks *s, const struct counter_spec *spec, struct trigger t,
	       struct kerf_err *err)
{
	struct recorder *r = s->recorder;
	if (!(t.is_on_cpu = ARENA_NEW(&s->arena, bool, (size_t)s->cpu_count)) ||
	    !ARRAY_RESERVE(s->triggers, s->trigger_capacity, s->trigger_count + 1))
		return kerf_no_memory(err);
	if (counter_spec_is_machine_wide(spec))
		return kerf_fail(err, EINVAL,
				 "it counts for the whole machine, and knows of no thread");
	set_contents(s, &t.attr);
	TRY(try_everywhere(s, spec, &t, err));
	if (t.attr.exclude_kernel && !spec->attr.exclude_kernel && !TAKE(s->lacks_kernel, true)) {
		struct kerf_err why;
		perf_refuse(r, EACCES, 1, &why);
		TRY(recorder_lack(r, "samples in the kernel", why.message, err));
	}
	s->has_kernel |= !t.attr.exclude_kernel;
	t.is_clock = counter_spec_is_clock(spec);
	TRY(declare(s, &t, t.is_off_cpu || t.is_clock, err));
	s->triggers[s->trigger_count++] = t;
	return 0;
}

/* Of a list that was given for counting, what cannot be sampled is left out. */
static int add_list(struct stacks *s, const char *list, bool is_needed, struct kerf_err *err)
{
	struct recorder *r = s->recorder;
	struct counter_spec *specs;
	size_t count;
	TRY(counter_specs_parse(r, list, &s->arena, &specs, &count, err));
	for (const struct counter_spec *spec = specs; spec < specs + count; spec++) {
		struct trigger t = { spec->name, spec->attr, .is_off_cpu = false };
		char what[COUNTER_MAX_NAME_BYTES + 32];
		struct kerf_err why;
		TRY(set_pace(r, spec, &t.attr, err));
		int result = add(s, spec, t, &why);
		if (result == -ENOMEM || (result < 0 && is_needed))
			return kerf_fail(err, -result, "cannot sample on %s: %s", spec->name,
					 why.message);
		snprintf(what, sizeof(what), "samples on %s", spec->name);
		TRY(result < 0 ? recorder_lack(r, what, why.message, err) : 0);
	}
	return 0;
}

/* Sets and probes are not among them. */
static int add_tracepoints(struct stacks *s, struct kerf_err *err)
{
	for (const struct wish *wish = s->recorder->options->wishes; wish; wish = wish->next) {
		AUTO_FREE char *copy = strdup(wish->list);
		TRY(copy ? 0 : kerf_no_memory(err));
		for (char *rest = copy, *word; (word = strsep(&rest, ","));) {
			word += strspn(word, " ");
			if (inventory_find(word) || !strchr(word, ':'))
				continue;
			if (wish->filter)
				return kerf_fail(
					err, EINVAL,
					"samples on %s would not obey its filter; say what to sample on with --stacks-on",
					word);
			TRY(add_list(s, word, true, err));
		}
	}
	return 0;
}

static int add_off_cpu(struct stacks *s, struct kerf_err *err)
{
	struct counter_spec spec = { OFF_CPU_EVENT,
				     { .type = PERF_TYPE_SOFTWARE,
				       .config = PERF_COUNT_SW_CONTEXT_SWITCHES,
				       .sample_period = 1,
				       .context_switch = 1 },
				     .is_named = true };
	int result =
		add(s, &spec, (struct trigger){ spec.name, spec.attr, .is_off_cpu = true }, err);
	return result < 0 ? kerf_fail(err, -result, "cannot take the stacks of sleeps: %s",
				      err->message)
			  : 0;
}

int triggers_choose(struct stacks *s, struct kerf_err *err)
{
	const struct options *o = s->recorder->options;
	const struct profiling *p = &o->profiling;
	if (p->copied_bytes && !shot_register_mask())
		return kerf_fail(err, ENOTSUP, "--stacks dwarf works only on x86-64 and arm64");
	if (p->events || o->counters)
		TRY(add_list(s, p->events ?: o->counters, p->events, err));
	if (!p->events && !s->trigger_count && p->period)
		TRY(add_tracepoints(s, err));
	if (!p->events && !s->trigger_count)
		TRY(add_list(s, CLOCK_EVENT, true, err));
	TRY(p->off_cpu ? add_off_cpu(s, err) : 0);
	return s->trigger_count
		       ? 0
		       : kerf_fail(err, EINVAL, "--stacks-on '%.80s' leaves nothing to sample on",
				   p->events);
}
