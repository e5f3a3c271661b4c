#include "analyze/model/sweeps.h"

#include "analyze/model/program_name.h"
#include "format/cleanup.h"

/* A CPU's meter is of the system's kind. This keeps its key apart. */
#define KEY_OF_CPU SERIES_KINDS

struct sweep_plan {
	enum {
		IS_OTHER,
		IS_SAMPLE,
		IS_CPU,
		IS_PRESENT,
		IS_EXIT,
		IS_SWEEP
	} role;
	enum series_kind kind;
	int key, fields[FIGURES];
};

static const struct special_type {
	const char *name;
	int role;
	const char *key;
} special_types[] = {
	{ "sys:cpu", IS_CPU, "cpu" },
	{ "proc:present", IS_PRESENT, "" },
	{ "proc:exit", IS_EXIT, "" },
	{ "kerf:sweep", IS_SWEEP, "duration_ns" },
};

/* A guest's time is already in user_ns. */
static const char *const cpu_fields[FIGURES] = { "user_ns",    "nice_ns", "system_ns", "irq_ns",
						 "softirq_ns", "idle_ns", "iowait_ns", "steal_ns" };

static int on_bind(void *context, const struct kerf_type *type, bool *fields)
{
	struct sweeps *s = context;
	if (!ARRAY_RESERVE(s->plans, s->plan_capacity, type->id + 1))
		return kerf_no_memory(s->replay->err);
	struct sweep_plan *plan = &s->plans[type->id];
	for (unsigned kind = 0; kind < SERIES_KINDS; kind++)
		if (s->kinds >> kind & 1 && series_layouts[kind].type_name &&
		    !strcmp(type->name, series_layouts[kind].type_name))
			*plan = (struct sweep_plan){
				IS_SAMPLE, kind, type_field(type, "name"), {}
			};
	for (size_t i = 0; i < COUNT_OF(special_types); i++)
		if (!strcmp(type->name, special_types[i].name))
			*plan = (struct sweep_plan){ .role = special_types[i].role,
						     .key = type_field(type,
								       special_types[i].key) };
	if (plan->role == IS_OTHER)
		return 0;

	const char *const *names =
		plan->role == IS_CPU ? cpu_fields : series_layouts[plan->kind].fields;
	for (size_t i = 0; i < FIGURES; i++)
		if ((plan->fields[i] = names[i] ? type_field(type, names[i]) : -1) >= 0)
			fields[plan->fields[i]] = true;
	if (plan->key >= 0)
		fields[plan->key] = true;
	return plan->role != IS_PRESENT && plan->role != IS_EXIT;
}

static int find_meter(struct sweeps *s, enum series_kind kind, int32_t pid, uint64_t key,
		      struct meter **ret)
{
	const struct slot *slot = slots_find(&s->meters, key);
	if (slot) {
		*ret = slot->item;
		return 0;
	}
	*ret = meter_new(kind, pid, key);
	if (*ret && slots_add(&s->meters, key, *ret))
		return 0;
	free(*ret);
	return kerf_no_memory(s->replay->err);
}

static int meter_of(struct sweeps *s, const struct process *process, struct meter **ret)
{
	return find_meter(s, SERIES_PROCESS, process->pid, hash_word(0, process->id), ret);
}

static void mark_pending(struct meter **list, struct meter *meter)
{
	if (!TAKE(meter->is_pending, true))
		meter->next = TAKE(*list, meter);
}

static int set_labels(struct sweeps *s, struct meter *meter, const struct kerf_value *labels,
		      size_t count)
{
	struct kerf_value all = value_array(labels, count);
	meter->is_labelled = true;
	return held_set(&meter->labels, &all) ? 0 : kerf_no_memory(s->replay->err);
}

/* Takes a process's sample or its exit. */
static int read_process(struct sweeps *s, struct meter *meter, const struct process *process,
			const struct run *event)
{
	const struct sweep_plan *plan = &s->plans[event->group->type->id];
	struct kerf_value comm = process_part(process, IMAGE_COMM);
	struct subject subject = subject_of(event);
	subject.process = process;
	subject.name = program_name(comm, process_part(process, IMAGE_ARGV));
	meter_read(meter, event, plan->fields, plan->role != IS_SAMPLE);
	meter->change.figures[OWN_PROCESSES] = 1;
	meter->change.is_kept = s->keeps(s->context, &subject, false);
	s->has_delays |= !isnan(meter->change.figures[OWN_IOWAIT]);
	if (meter->is_labelled)
		return 0;

	const struct kerf_value labels[LABELS] = {
		subject.name, comm, replay_user(s->replay, process_part(process, IMAGE_UID)),
		process_part(process, IMAGE_CGROUP)
	};
	return set_labels(s, meter, labels, LABELS);
}

static int add_to_brief(struct sweeps *s, const struct meter *ended)
{
	const struct kerf_value *labels = &ended->labels.value;
	struct meter *brief;
	TRY(find_meter(s, SERIES_BRIEF, KERF_UNKNOWN,
		       value_hash(hash_word(SERIES_BRIEF, ended->change.is_kept), labels), &brief));
	for (size_t i = 0; i < FIGURES; i++)
		figure_add(&brief->change.figures[i], ended->change.figures[i]);
	brief->change.is_kept = ended->change.is_kept;
	brief->change.is_last = true;
	mark_pending(&s->pending, brief);
	return brief->is_labelled ? 0 : set_labels(s, brief, labels->items, labels->size);
}

static int end_process(struct sweeps *s, struct meter *meter, const struct process *process,
		       const struct run *event)
{
	if (event)
		TRY(read_process(s, meter, process, event));
	slots_remove(&s->meters, meter->key, meter);
	if (meter->is_sampled) {
		meter->change.is_last = true;
		mark_pending(&s->pending, meter);
		return 0;
	}
	int r = event ? add_to_brief(s, meter) : 0;
	meter_free(meter);
	return r;
}

static int on_process(void *context, struct process *process, enum process_change change,
		      const struct run *event)
{
	struct sweeps *s = context;
	struct meter *meter;
	TRY(meter_of(s, process, &meter));
	if (change == PROCESS_ENDED)
		return end_process(s, meter, process, event);

	meter->is_labelled = false;
	if (event && change == PROCESS_STARTED) {
		memset(meter->totals, 0, sizeof(meter->totals));
		meter->before_ns = run_time(event);
	} else if (event && s->plans[event->group->type->id].role == IS_PRESENT) {
		meter_read(meter, event, s->plans[event->group->type->id].fields, true);
		meter->before_ns = run_time(event);
	}
	return 0;
}

static int take_process(struct sweeps *s, const struct run *event)
{
	int32_t pid = run_origin(event)->pid;
	struct process *process = replay_process(s->replay, pid);
	struct meter *meter;
	if (pid == KERF_UNKNOWN || (process && !process->alive) ||
	    replay_is_posthumous(s->replay, event))
		return 0;
	if (!process)
		TRY(processes_start(&s->replay->processes, pid, NULL, TIME_UNKNOWN, NULL, &process,
				    s->replay->err));
	TRY(meter_of(s, process, &meter));
	meter->is_sampled = true;
	mark_pending(&s->pending, meter);
	return read_process(s, meter, process, event);
}

static int device_meter(struct sweeps *s, enum series_kind kind, struct kerf_value name,
			struct meter **ret)
{
	TRY(find_meter(s, kind, KERF_UNKNOWN, value_hash(hash_word(kind, 0), &name), ret));
	mark_pending(&s->pending, *ret);
	(*ret)->change.is_kept = true;
	s->kinds_seen |= 1u << kind;
	return (*ret)->is_labelled ? 0 : set_labels(s, *ret, &name, 1);
}

static int take_device(struct sweeps *s, const struct sweep_plan *plan, const struct run *event)
{
	struct meter *meter;
	TRY(device_meter(s, plan->kind, group_value(event->group, plan->key, event->event),
			 &meter));
	meter->change.is_first |= meter->change.is_last;
	meter->change.is_last = !meter_read(meter, event, plan->fields, false);
	return 0;
}

static int take_cpu(struct sweeps *s, const struct sweep_plan *plan, const struct run *event)
{
	struct kerf_value number = group_value(event->group, plan->key, event->event);
	struct subject subject = subject_of(event);
	struct meter *cpu;
	subject.origin.cpu = (int32_t)value_integer(&number, subject.origin.cpu);
	if (!s->keeps(s->context, &subject, true))
		return 0;
	TRY(find_meter(s, SERIES_SYSTEM, KERF_UNKNOWN,
		       hash_word(hash_word(KEY_OF_CPU, 0), (uint32_t)subject.origin.cpu), &cpu));
	if (TAKE(cpu->swept, s->count + 1) < s->count) { /* it has been offline */
		memset(cpu->totals, -1, sizeof(cpu->totals));
		figures_forget(cpu->shares, SYSTEM_TIMES);
	}
	meter_read(cpu, event, plan->fields, false);
	mark_pending(&s->pending_cpus, cpu);
	return 0;
}

/*
 * The kernel counts in ticks, which need not add up to the sample's length: they give each CPU's
 * shares. One that has had no tick keeps those that it had.
 */
static int add_up_cpus(struct sweeps *s, double span_ns, double *ret_busy_ns)
{
	struct meter *system;
	TRY(device_meter(s, SERIES_SYSTEM, VALUE_ABSENT, &system));
	double *sums = system->change.figures;
	figures_forget(sums, SYSTEM_TIMES);
	sums[SYSTEM_CPUS] = NAN;
	for (struct meter *cpu = TAKE_PTR(s->pending_cpus); cpu; cpu = cpu->next) {
		double ticked_ns = 0;
		for (size_t i = 0; i < SYSTEM_TIMES; i++)
			figure_add(&ticked_ns, cpu->change.figures[i]);
		for (size_t i = 0; i < SYSTEM_TIMES; i++) {
			if (ticked_ns > 0)
				cpu->shares[i] = cpu->change.figures[i] / ticked_ns;
			figure_add(&sums[i], cpu->shares[i] * span_ns);
		}
		figure_add(&sums[SYSTEM_CPUS], 1);
		meter_reset(cpu);
	}
	figure_add(&sums[SYSTEM_IRQ], sums[SYSTEM_SOFTIRQ]);
	*ret_busy_ns = NAN;
	for (size_t i = SYSTEM_USER; i <= SYSTEM_IRQ; i++)
		figure_add(ret_busy_ns, sums[i]);
	return 0;
}

/*
 * How long a process's change took. A sweep takes time, and one that it had no row in saw it at
 * about the same place as this one. Its start and its end count as using nothing for the rest.
 */
static double own_span_ns(const struct sweeps *s, const struct meter *meter, int64_t from_ns,
			  int64_t until_ns)
{
	double place =
		(double)MAX(meter->read_ns - from_ns, 0) / (double)MAX(until_ns - from_ns, 1);
	double since_ns = (double)s->from_ns + place * (double)(s->until_ns - s->from_ns);
	if (meter->before_ns >= s->from_ns)
		since_ns = (double)meter->before_ns;
	else if (s->blind_until_ns && meter->before_ns < s->blind_until_ns)
		since_ns = (double)MAX(meter->before_ns, s->blind_from_ns);

	double span_ns = (double)meter->read_ns - since_ns;
	bool is_whole = !meter->change.is_first && !meter->change.is_last && span_ns > 0;
	return is_whole ? span_ns : MAX(span_ns, (double)(from_ns - s->from_ns));
}

static int store(struct sweeps *s, struct meter *meter)
{
	if (!meter->series)
		meter->series = history_add_series(s->history, meter->kind, meter->pid);
	if (meter->series && meter->labels.value.size) {
		held_free(&meter->series->labels);
		meter->series->labels = TAKE(meter->labels, (struct held){ 0 });
	}
	bool stored = meter->series && history_add_change(s->history, meter->series, meter->change);
	meter_reset(meter);
	if (meter->change.is_last && meter->kind != SERIES_PROCESS)
		slots_remove(&s->meters, meter->key, meter);
	if (meter->change.is_last)
		meter_free(meter);
	return stored ? 0 : kerf_no_memory(s->replay->err);
}

static bool is_short(const struct sweeps *s, double span_ns)
{
	struct kerf_value interval = replay_fact(s->replay, "interval_ns");
	return span_ns < (double)value_integer(&interval, 0) / 2;
}

static int take_sweep(struct sweeps *s, const struct sweep_plan *plan, const struct run *event)
{
	struct kerf_value duration = group_value(event->group, plan->key, event->event);
	int64_t until_ns = run_time(event),
		from_ns = until_ns - MIN(MAX(value_integer(&duration, 0), 0),
					 until_ns < 0 ? NS_PER_S : until_ns);
	if (s->count && from_ns <= s->from_ns)
		return 0; /* no time has passed: its rows go into the next sample */

	struct sample sample = { .from_ns = s->count ? s->from_ns : from_ns,
				 .until_ns = from_ns,
				 .lost = TAKE(s->lost, (struct lost){ 0 }) };
	double span_ns = sample_span_ns(&sample);
	sample.is_short = is_short(s, span_ns);
	TRY(add_up_cpus(s, span_ns, &sample.unexplained_ns));
	while (s->pending) {
		struct meter *meter = TAKE(s->pending, s->pending->next);
		double *figures = meter->change.figures;
		if (meter->kind == SERIES_PROCESS && s->count) {
			double scale = span_ns / own_span_ns(s, meter, from_ns, until_ns);
			for (size_t i = 0; i < OWN_COUNTS; i++)
				figures[i] *= scale;
		}
		if (meter->kind <= SERIES_BRIEF && !isnan(figures[OWN_CPU]))
			sample.unexplained_ns -= figures[OWN_CPU];
		TRY(store(s, meter));
	}
	s->count++;
	s->from_ns = from_ns;
	s->until_ns = until_ns;
	return history_add_sample(s->history, sample) ? s->sampled(s->context)
						      : kerf_no_memory(s->replay->err);
}

static int on_run(void *context, const struct run *run)
{
	struct sweeps *s = context;
	const struct sweep_plan *plan = &s->plans[run->group->type->id];
	for (struct run event = run_first(run); run_has(run, &event); run_step(&event))
		if (plan->role == IS_SWEEP)
			TRY(take_sweep(s, plan, &event));
		else if (plan->role == IS_CPU)
			TRY(take_cpu(s, plan, &event));
		else if (plan->kind == SERIES_PROCESS)
			TRY(take_process(s, &event));
		else
			TRY(take_device(s, plan, &event));
	return 0;
}

static int on_gap(void *context, const struct gap *gap)
{
	struct sweeps *s = context;
	if (!*gap->source) {
		s->blind_from_ns = s->blind_until_ns ? s->blind_from_ns : s->from_ns;
		s->blind_until_ns = MAX(s->blind_until_ns, gap->until_ns);
	}
	if (!*gap->source || !strcmp(gap->source, "sampler") || !strcmp(gap->source, "process"))
		lost_add(&s->lost, gap);
	return 0;
}

void sweeps_attach(struct sweeps *s, struct replay *replay)
{
	s->replay = replay;
	s->consumer = (struct consumer){ .bind = on_bind,
					 .run = on_run,
					 .recall = on_run,
					 .process = on_process,
					 .gap = on_gap,
					 .context = s };
	replay->needs_processes = true;
	replay_add(replay, &s->consumer);
}

void sweeps_free(struct sweeps *s)
{
	/* A process that has ended is only on this list. */
	for (struct meter *meter = s->pending, *next; meter; meter = next) {
		next = meter->next;
		if (meter->kind == SERIES_PROCESS && meter->change.is_last)
			meter_free(meter);
	}
	size_t at = 0;
	for (struct meter *meter; (meter = slots_next(&s->meters, &at));)
		meter_free(meter);
	slots_free(&s->meters);
	free(s->plans);
	*s = (struct sweeps){ 0 };
}
