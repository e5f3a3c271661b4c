#include "analyze/query/pairing.h"

#include <stdlib.h>

static struct names *names_of(const struct pairing *p)
{
	return &p->selection->syntax.names;
}

static bool is_named_at_end(const struct pairing *p)
{
	return p->spec->builtin && p->spec->builtin->is_process;
}

/* Gives the group of a pair that may be selected, and -1 for one that is not. */
static int judge(struct pairing *p, const struct reading *reading, uint32_t pending, int *ret_group)
{
	*ret_group = -1;
	if (condition_judge(p->spec->where, reading, pending) == VERDICT_NO ||
	    (p->grouping && condition_judge(p->selection->where, reading, pending) == VERDICT_NO))
		return 0;
	*ret_group =
		p->grouping ? grouping_find(p->grouping, reading, p->selection->replay->err) : 0;
	return MIN(*ret_group, 0);
}

/* A depth is a value only once its pairs have been selected. */
static uint32_t later_names(const struct pairing *p)
{
	return p->changed && p->grouping ? names_meaning(names_of(p), MEANS_VALUE) : 0;
}

void begun_reading(const struct begun *begun, struct reading *ret)
{
	for (unsigned i = 0; i < begun->count; i++)
		ret->values[i] = begun->values[i].value;
	ret->pending = begun->pending;
}

static void free_begun(void *data)
{
	struct begun *begun = data;
	held_free(&begun->kept.values);
	for (unsigned i = 0; i < begun->count; i++)
		held_free(&begun->values[i]);
}

static int on_opened(void *context, struct open *open, const struct subject *subject)
{
	struct pairing *p = context;
	struct begun *begun = open->data;
	struct reading reading;
	p->begins++;
	names_read(names_of(p), subject, PAIR_BEGIN, &reading);
	begun->count = names_of(p)->count;
	begun->pending = reading.pending;
	begun->is_outside =
		p->grouping && !p->foreseeing && !selection_is_during(p->selection, subject);
	begun->is_counted = false;
	for (unsigned i = 0; i < begun->count; i++)
		if (!held_set(&begun->values[i], &reading.values[i]))
			return kerf_no_memory(p->selection->replay->err);
	if (p->whole)
		TRY(whole_pair_keep(&begun->kept, p->selection->replay, subject, p->reads_events));
	if (!p->changed || p->foreseeing || begun->is_outside)
		return 0;

	if (p->has_foreseen)
		begun->group = open->number < p->foreseen_capacity ? p->foreseen[open->number] : -1;
	else
		TRY(judge(p, &reading, later_names(p), &begun->group));
	begun->is_counted = begun->group >= 0;
	return begun->is_counted ? p->changed(p->context, open, subject, 1) : 0;
}

static int foresee(struct pairing *p, const struct open *open, const struct reading *reading)
{
	struct kerf_err *err = p->selection->replay->err;
	if (open->number >= PAIRING_MAX_FORESEEN)
		return place_fail(
			p->spec->place, err,
			"more than %u pairs, too many to select by their ends; test only their begins",
			PAIRING_MAX_FORESEEN);
	if (!ARRAY_RESERVE(p->foreseen, p->foreseen_capacity, open->number + 1))
		return kerf_no_memory(err);
	return judge(p, reading, later_names(p), &p->foreseen[open->number]);
}

/* An end that lacks its begin, or a begin its end, counts unless what it has rules it out. */
static int on_unmatched(struct pairing *p, enum pair_side side, const struct reading *reading,
			int64_t time_ns)
{
	int group;
	if (!p->unmatched || p->foreseeing)
		return 0;
	TRY(judge(p, reading, reading->pending, &group));
	return group < 0 ? 0 : p->unmatched(p->context, side, group, time_ns);
}

static int on_lone_end(struct pairing *p, const struct subject *end)
{
	struct reading reading;
	if (!selection_is_during(p->selection, end))
		return 0;
	names_read(names_of(p), end, PAIR_END, &reading);
	return on_unmatched(p, PAIR_END, &reading, end->time_ns);
}

static int on_lone_begin(struct pairing *p, const struct open *open, struct reading *reading)
{
	const struct process *process = replay_process(p->selection->replay, open->origin.pid);
	if (is_named_at_end(p) && process) {
		uint32_t pending = reading->pending;
		struct subject now = { .origin = open->origin,
				       .process = process,
				       .name = process_part(process, IMAGE_COMM) };
		reading->pending = 0;
		names_read_end(names_of(p), &now, true, reading);
		reading->pending = pending;
	}
	if (p->foreseeing)
		return foresee(p, open, reading);
	return ((const struct begun *)open->data)->is_outside || p->pairs.is_void
		       ? 0
		       : on_unmatched(p, PAIR_BEGIN, reading, open->time_ns);
}

static int on_matched(struct pairing *p, const struct open *open, const struct subject *end,
		      struct reading *reading)
{
	/* Only a late event can end before its begin. */
	int64_t duration_ns = MAX(end->time_ns - open->time_ns, 0);
	int group = 0;
	p->matches++;
	if (names_of(p)->count) {
		names_read_end(names_of(p), end, is_named_at_end(p), reading);
		names_set(names_of(p), MEANS_DURATION, value_signed(duration_ns), reading);
		names_set(names_of(p), MEANS_VALUE,
			  p->spec->field ? reading->values[p->spec->field_name]
					 : value_signed(duration_ns),
			  reading);
	}
	if (p->foreseeing)
		return foresee(p, open, reading);
	if (!p->matched || ((const struct begun *)open->data)->is_outside)
		return 0;

	if (names_of(p)->count)
		TRY(judge(p, reading, 0, &group));
	struct subject subject = { .time_ns = open->time_ns, .origin = open->origin };
	return group < 0 ? 0 : p->matched(p->context, group, &subject, reading, duration_ns);
}

static int tell_whole(struct pairing *p, const struct open *open, const struct subject *end,
		      const struct reading *reading)
{
	const struct begun *begun = open->data;
	struct whole_pair pair;
	int group;
	if (begun->is_outside || p->pairs.is_void ||
	    !selection_has_time(p->selection, open->time_ns))
		return 0;
	TRY(judge(p, reading, reading->pending, &group));
	if (group < 0)
		return 0;
	whole_pair_make(&pair, open, &begun->kept, end);
	pair.reading = reading;
	if (is_named_at_end(p))
		pair.name = pair.comm = process_part(
			end ? end->process : replay_process(p->selection->replay, open->origin.pid),
			IMAGE_COMM);
	return p->whole(p->context, &pair);
}

static int on_closed(void *context, struct open *open, const struct subject *end)
{
	struct pairing *p = context;
	p->ends += end != NULL;
	if (!open)
		return end ? on_lone_end(p, end) : 0;

	const struct begun *begun = open->data;
	struct reading reading;
	begun_reading(begun, &reading);
	if (begun->is_counted && !p->pairs.over)
		TRY(p->changed(p->context, open, end, -1));
	TRY(end ? on_matched(p, open, end, &reading) : on_lone_begin(p, open, &reading));
	return p->whole ? tell_whole(p, open, end, &reading) : 0;
}

static int on_lasted(void *context, const int64_t *begins_ns, const int64_t *durations_ns,
		     size_t count, size_t begun)
{
	struct pairing *p = context;
	p->begins += begun;
	p->ends += count;
	p->matches += count;
	return p->lasted(p->context, 0, begins_ns, durations_ns, count);
}

static bool takes_alike(void *context, const struct kerf_type *type)
{
	const struct pairing *p = context;
	const struct names *names = names_of(p);
	for (unsigned i = 0; i < names->count; i++) {
		const struct name *name = &names->list[i];
		bool is_derived =
			name->derived >= 0 && p->spec->builtin->fields >> name->derived & 1;
		if (name->end != EITHER_END ||
		    (is_derived
			     ? name->derived != DERIVED_NAME
			     : name->meaning == MEANS_CPU || !names_is_of_origin(names, i, type)))
			return false;
	}
	return true;
}

static int on_alike(void *context, const struct subject *begin, const int64_t *begins_ns,
		    const int64_t *durations_ns, size_t count)
{
	struct pairing *p = context;
	struct reading reading;
	int group;
	p->begins += count;
	p->ends += count;
	p->matches += count;
	names_read(names_of(p), begin, PAIR_BEGIN, &reading);
	reading.pending = 0;
	TRY(judge(p, &reading, 0, &group));
	return group < 0 ? 0 : p->lasted(p->context, group, begins_ns, durations_ns, count);
}

uint32_t pairing_wanted(const struct pairing *p)
{
	return names_meet_derived(names_of(p), p->spec->builtin ? p->spec->builtin->fields : 0) |
	       (p->reads_all ? UINT32_MAX : 0);
}

int pairing_attach(struct pairing *p)
{
	struct selection *s = p->selection;
	size_t data_bytes = sizeof(struct begun) + names_of(p)->count * sizeof(struct held);
	p->pairs = (struct pairs){
		.spec = p->spec,
		.handler = { on_opened, on_closed, free_begun, p, data_bytes,
			     p->lasted && !names_of(p)->count && !s->during ? on_lasted : NULL,
			     p->lasted && !s->during && !p->needs_order ? takes_alike : NULL,
			     on_alike },
		.fifo = s->fifo,
		.global = s->global,
		.reads_events = p->reads_events,
		.wanted = pairing_wanted(p),
		.sources = &p->sources,
		.spellings = &s->syntax.arena,
	};
	return pairs_attach(&p->pairs, s->replay, &s->watches);
}

void pairing_detach(struct pairing *p)
{
	pairs_free(&p->pairs);
}

void pairing_free(struct pairing *p)
{
	pairing_detach(p);
	free(p->foreseen);
}

static bool depends_on_end(const struct pairing *p)
{
	const struct names *names = names_of(p);
	uint32_t used = condition_names(p->spec->where);
	if (p->grouping)
		used |= condition_names(p->selection->where) | grouping_names(p->grouping);

	for (unsigned i = 0; i < names->count; i++) {
		const struct name *name = &names->list[i];
		bool may = name->meaning == MEANS_FIELD ? !name->may_be_text
							: name->meaning >= MEANS_VALUE;
		if ((used & ~later_names(p)) >> i & 1 && name->end != ONLY_BEGIN &&
		    (may || name->end == ONLY_END || is_named_at_end(p)))
			return true;
	}
	return false;
}

int pairing_foresee(struct pairing *p, struct input *input, struct trace *trace,
		    struct kerf_err *err)
{
	if (!(p->has_foreseen = p->changed && depends_on_end(p)))
		return 0;

	struct pairing before = *p;
	TRY(input_keep(input, err));
	TRY(selection_open_bare(p->selection, input, trace, err));
	p->foreseeing = true;
	int r = pairing_attach(p);
	if (r == 0)
		r = replay_run(p->selection->replay);
	pairing_detach(p);
	p->foreseeing = false;
	p->begins = before.begins;
	p->ends = before.ends;
	p->matches = before.matches;
	return r;
}
