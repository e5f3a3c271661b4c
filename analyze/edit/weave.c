/* The events of a merge, in the order of time. A trace is open only while its time lasts. */
#include "analyze/edit/merge.h"
#include "analyze/edit/rehost.h"
#include "format/cleanup.h"
#include "format/code.h"

/* A trace that is being read. */
struct spool {
	const struct strand *strand;
	struct kerf_reader *reader;
	struct copy copy;
	struct rehost rehost;
	struct copy_step numbering;
	struct buffer name;
	bool continues; /* what came before leads to the state that it starts with */

	const struct kerf_batch *batch;
	struct runs runs;
	struct run event; /* the next, unless the batch is a checkpoint */
	int64_t time_ns;  /* in the edition; a late event has that of the one before */
	struct spool *next;
};

/* How far a recording has come. */
struct progress {
	bool has_begun;
	int64_t covered_ns, overlap_ns;
	int64_t counted_ns;  /* the time of the events in counts */
	struct slots counts; /* how often each has been written, and how often met in each trace */
};

struct weaving {
	const struct merge *merge;
	struct edition *edition;
	struct progress *progress; /* by recording */
	struct spool *spools;
	size_t opened;
};

static void spool_free(struct spool *t)
{
	copy_free(&t->copy);
	rehost_free(&t->rehost);
	buffer_free(&t->name);
	kerf_reader_close(t->reader);
	free(t);
}

static void weaving_free(struct weaving *w)
{
	while (w->spools)
		spool_free(TAKE(w->spools, w->spools->next));
	for (size_t i = 0; w->progress && i < w->merge->recording_count; i++)
		slots_free(&w->progress[i].counts);
	free(w->progress);
}

/* 1, or 0 at its end. The survey has told of any damage. */
static int read_batch(struct spool *t)
{
	struct kerf_err *err = t->copy.edition->err;
	for (;;) {
		int r = kerf_reader_next_batch(t->reader, &t->batch, err);
		if (r > 0 && t->batch->floor_ns > t->strand->trace->end_ns)
			return 0; /* it has grown since */
		if (r > 0)
			runs_start(&t->runs, t->batch);
		if (r != -EBADMSG)
			return r < 0 ? kerf_fail(err, -r, "%s %s", t->strand->trace->name,
						 err->message)
				     : r;
		const struct kerf_damage *damage = kerf_reader_damage(t->reader);
		if (damage->events && damage->kind != KERF_DAMAGE_UNFINISHED)
			TRY(copy_gap(&t->copy, damage->events, damage->from_ns, damage->until_ns));
	}
}

/* 1, or 0 at its end. */
static int advance(struct spool *t)
{
	bool has_events = t->batch && !t->batch->checkpoint;
	if (has_events)
		run_step(&t->event);
	if (!has_events || !run_has(&t->runs.run, &t->event)) {
		if (!has_events || !runs_next(&t->runs)) {
			int r = read_batch(t);
			if (r <= 0)
				return r;
			runs_next(&t->runs);
		}
		t->event = run_first(&t->runs.run);
	}
	int64_t time_ns = t->batch->checkpoint ? t->batch->floor_ns : run_time(&t->event);
	t->time_ns = MAX(t->time_ns, time_ns + t->strand->start_ns);
	return 1;
}

/* Each part numbers the names that it has embedded from 0. */
static int number_apart(void *context, const char **name, struct kerf_value *value)
{
	struct spool *t = context;
	if (strncmp(*name, EMBEDDED_FACT, strlen(EMBEDDED_FACT)) != 0)
		return 1;
	t->name.len = 0;
	buffer_printf(&t->name, EMBEDDED_FACT "%llu", (unsigned long long)value_hash(0, value));
	*name = buffer_string(&t->name);
	return buffer_check(&t->name, t->copy.edition->err) ?: 1;
}

static void join_earlier(struct spool *t, struct progress *p)
{
	const struct strand *s = t->strand;
	int64_t covered_ns = p->covered_ns, end_ns = s->start_ns + s->trace->end_ns;
	bool is_first = !TAKE(p->has_begun, true);
	p->covered_ns = is_first ? end_ns : MAX(covered_ns, end_ns);
	if (is_first)
		return;
	if (s->start_ns < covered_ns || (s->start_ns == covered_ns && !s->trace->end_ns))
		p->overlap_ns = MAX(p->overlap_ns, MIN(covered_ns, end_ns));
	t->continues = s->start_ns < covered_ns || (s->start_ns == covered_ns && !s->is_selection);
}

static int open_spool(struct weaving *w)
{
	const struct strand *s = &w->merge->strands[w->opened++];
	struct spool *t = calloc(1, sizeof(*t)), **last = &w->spools;
	if (!t)
		return kerf_no_memory(w->edition->err);
	while (*last)
		last = &(*last)->next;
	*last = t;
	t->strand = s;
	t->time_ns = s->start_ns ?: INT64_MIN;
	TRY(trace_open(s->trace, &t->reader, w->edition->err));
	t->numbering = (struct copy_step){ .fact = number_apart, .context = t };
	if (w->merge->recording_count > 1) {
		rehost_prepare(&t->rehost, s->trace, w->merge->recordings[s->recording].first_host,
			       true, w->edition->err);
		t->numbering.next = &t->rehost.step;
	}
	t->copy.edition = w->edition;
	t->copy.reader = t->reader;
	t->copy.steps = &t->numbering;
	t->copy.shift_ns = s->start_ns;
	t->copy.is_moved = true;
	TRY(copy_start(&t->copy));
	join_earlier(t, &w->progress[s->recording]);
	return 0;
}

static int copy_state(struct spool *t)
{
	struct edition *e = t->copy.edition;
	const struct kerf_batch *batch = t->batch;
	if (t->continues && batch->floor_ns <= 0)
		return 0;
	runs_start(&t->runs, batch);
	for (const struct run *run; (run = runs_next(&t->runs));)
		for (struct run row = run_first(run);
		     run_has(run, &row) && (batch->resumes || checkpoint_owns(run->group->type));
		     run_step(&row)) {
			group_values(run->group, row.event, t->copy.values);
			TRY(copy_state_row(&t->copy, run->group->type, run_time(&row),
					   run_origin(&row), t->copy.values));
		}
	return edition_check(e, writer_resume(e->writer, t->time_ns, e->err));
}

static uint64_t hash_event(const struct spool *t)
{
	const struct run *event = &t->event;
	const struct kerf_type *type = event->group->type;
	const struct kerf_origin *origin = run_origin(event);
	struct kerf_value name = value_string(type->name);
	uint64_t shift_ns = (uint64_t)t->strand->start_ns;
	uint64_t hash = value_hash(
		hash_word((uint64_t)run_time(event) + shift_ns, (uint32_t)origin->cpu), &name);
	hash = hash_word(hash, (uint64_t)(uint32_t)origin->pid << 32 | (uint32_t)origin->tid);
	for (uint32_t i = 0; i < type->field_count; i++) {
		struct kerf_value value = group_value(event->group, (int)i, event->event);
		if (type->fields[i].role == KERF_MOMENT && value.kind && value.i != INT64_MAX)
			value.u += shift_ns;
		hash = value_hash(hash, &value);
	}
	return hash;
}

/* The count so far; 0 when memory ran out. */
static uintptr_t count_once_more(struct slots *counts, uint64_t hash)
{
	struct slot *slot = slots_find(counts, hash);
	return slot ? ++slot->number : slots_add_number(counts, hash, 1);
}

/* 1 if another part of its recording has given this event already. */
static int is_repeated(struct weaving *w, const struct spool *t)
{
	struct progress *p = &w->progress[t->strand->recording];
	if (t->time_ns > p->overlap_ns)
		return 0;
	if (TAKE(p->counted_ns, t->time_ns) != t->time_ns)
		slots_clear(&p->counts);
	uint64_t hash = hash_event(t);
	uintptr_t met = count_once_more(&p->counts, hash_word(hash, (uintptr_t)t->strand));
	const struct slot *written = slots_find(&p->counts, hash);
	if (met && written && written->number >= met)
		return 1;
	return met && count_once_more(&p->counts, hash) ? 0 : kerf_no_memory(w->edition->err);
}

/* What lies between two parts of a recording is lost. */
static int close_spool(struct weaving *w, struct spool **link)
{
	struct spool *t = *link;
	const struct strand *s = t->strand, *later = w->merge->strands + w->opened;
	const struct strand *end = w->merge->strands + w->merge->count;
	int64_t covered_ns = w->progress[s->recording].covered_ns;
	bool is_last = true;
	for (const struct spool *other = w->spools; other; other = other->next)
		is_last &= other == t || other->strand->recording != s->recording;
	while (later < end && later->recording != s->recording)
		later++;
	if (is_last && later < end && later->start_ns > covered_ns)
		TRY(copy_gap(&t->copy, KERF_UNKNOWN, covered_ns - s->start_ns,
			     later->start_ns - s->start_ns));
	TRY(copy_finish(&t->copy, s->trace->is_damaged));
	spool_free(TAKE(*link, t->next));
	return 0;
}

/* 0 when all is done. */
static int take_next(struct weaving *w)
{
	struct spool **link = &w->spools;
	for (struct spool **other = link; *other; other = &(*other)->next)
		link = (*other)->time_ns < (*link)->time_ns ? other : link;
	struct spool *t = *link;
	if (w->opened < w->merge->count &&
	    (!t || w->merge->strands[w->opened].start_ns <= MAX(t->time_ns, 0)))
		return open_spool(w) ?: 1;
	if (!t)
		return 0;

	int r = !t->batch ? 0 : t->batch->checkpoint ? copy_state(t) : is_repeated(w, t);
	TRY(r == 0 && t->batch && !t->batch->checkpoint ? copy_event(&t->copy, &t->event) : r);
	TRY(r = advance(t));
	return r ?: close_spool(w, link) ?: 1;
}

int merge_weave(const struct merge *m, struct edition *edition)
{
	AUTO(weaving_free) struct weaving w = { .merge = m, .edition = edition };
	int64_t end_ns = 0;
	int r;
	if (!(w.progress = calloc(m->recording_count, sizeof(*w.progress))))
		return kerf_no_memory(edition->err);
	for (size_t i = 0; i < m->recording_count; i++)
		w.progress[i].overlap_ns = INT64_MIN;
	TRY(merge_write_facts(m, edition));
	while ((r = take_next(&w)) > 0)
		;
	for (size_t i = 0; i < m->recording_count; i++)
		end_ns = MAX(end_ns, w.progress[i].covered_ns);
	return r ?: edition_finish(edition, end_ns);
}
