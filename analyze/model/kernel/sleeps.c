#include "analyze/model/kernel/sleeps.h"

#include <utlist.h>

#include "analyze/model/kernel/descriptors.h"
#include "analyze/model/kernel/schedule.h"
#include "format/cleanup.h"

/* Past so many paths and wakers, new ones are not told apart. */
#define MOST_DETAILS (1u << 20)

struct sleeper {
	int32_t tid;
	bool is_awake, knows_call;
	const struct syscall *call; /* NULL outside one */
	struct held path;
	char letter;
	struct sleeper *prev, *next;
};

/* A process of the path. */
struct household {
	int32_t pid;
	size_t awake;
	int64_t since_ns; /* TIME_UNKNOWN unless all sleep */
	struct sleeper *threads, *last;
};

struct finder {
	struct sleeps *sleeps;
	const struct tree *tree;
	const struct critical_path *path;
	uint32_t *links; /* those with a process, by pid and then by time */
	size_t link_count;

	struct replay *replay;
	struct sources sources;
	struct calls calls;
	struct descriptors descriptors;
	struct schedule schedule;
	struct slots households, sleepers, causes, details;
};

static bool is_switch(const struct kerf_type *type)
{
	return !strcmp(event_name(type), "sched_switch") && !type_attribute(type, "filter");
}

static bool is_entry(const struct kerf_type *type)
{
	return calls_begin_with(NULL, type);
}

static bool has_type(const struct kerf_reader *reader, bool (*is)(const struct kerf_type *type))
{
	for (uint32_t id = 0; id < kerf_reader_type_count(reader); id++)
		if (kerf_reader_type_events(reader, id) && is(kerf_reader_type(reader, id)))
			return true;
	return false;
}

unsigned sleeps_told_by(const struct kerf_reader *reader)
{
	return (has_type(reader, is_switch) ? TOLD_BY_SWITCHES : 0) |
	       (has_type(reader, is_entry) ? TOLD_BY_CALLS : 0);
}

static int32_t pid_of(const struct finder *f, uint32_t link)
{
	return f->tree->nodes[f->path->links[link].place]->pid;
}

static int compare_links(const void *a, const void *b, void *context)
{
	const uint32_t *x = a, *y = b;
	return COMPARE(pid_of(context, *x), pid_of(context, *y)) ?: COMPARE(*x, *y);
}

/* The first of this pid's links that ends after a time, or else one of another pid. */
static size_t first_link(const struct finder *f, int32_t pid, int64_t time_ns)
{
	size_t low = 0, high = f->link_count;
	while (low < high) {
		size_t middle = (low + high) / 2;
		int order = COMPARE(pid_of(f, f->links[middle]), pid);
		if (order < 0 || (!order && link_end_ns(f->path, f->links[middle]) <= time_ns))
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

static bool add_detail(struct finder *f, uint64_t seed, struct kerf_value value, int64_t time_ns,
		       struct sleep_detail *best)
{
	uint64_t hash = value_hash(seed, &value);
	struct slot *slot = slots_find(&f->details, hash);
	if (value.kind != KERF_STRING || (!slot && f->details.count == MOST_DETAILS))
		return true;
	int64_t *sum_ns = slot ? slot->item : ARENA_NEW(&f->replay->arena, int64_t, 1);
	if (!sum_ns || (!slot && !slots_add(&f->details, hash, sum_ns)))
		return false;
	if ((*sum_ns += time_ns) <= best->time_ns)
		return true;
	best->time_ns = *sum_ns;
	return held_set(&best->held, &value);
}

static bool add_sleep(struct finder *f, uint32_t place, const struct sleeper *thread,
		      struct kerf_value waker, int64_t time_ns)
{
	struct sleeps *s = f->sleeps;
	const char *call = thread->call ? thread->call->name.text : thread->knows_call ? "" : NULL;
	uint64_t kind = (thread->call ? thread->call->number + 2 : thread->knows_call) << 1 |
			(thread->letter == 'D');
	uint64_t hash = hash_word(0, (uint64_t)node_name(f->tree->nodes[place]) << 32 | kind);
	const struct slot *slot = slots_find(&f->causes, hash);
	size_t number = slot ? slot->number : s->count + 1;
	if (!slot) {
		if (!ARRAY_RESERVE(s->causes, s->capacity, number) ||
		    !slots_add_number(&f->causes, hash, number) ||
		    (call && !(call = arena_text(&s->arena, call, strlen(call)))))
			return false;
		s->causes[s->count++] = (struct sleep_cause){
			.place = place, .call = call, .is_uninterruptible = thread->letter == 'D'
		};
	}
	struct sleep_cause *cause = &s->causes[number - 1];
	cause->time_ns += time_ns;
	cause->count++;
	return add_detail(f, hash, thread->call ? thread->path.value : VALUE_ABSENT, time_ns,
			  &cause->path) &&
	       add_detail(f, ~hash, waker, time_ns, &cause->waker);
}

static int end_sleep(struct finder *f, struct household *h, const struct sleeper *thread,
		     struct kerf_value waker)
{
	int64_t from_ns = TAKE(h->since_ns, TIME_UNKNOWN), to_ns = f->replay->now_ns, sum_ns = 0;
	uint32_t place = TREE_NONE;
	if (from_ns == TIME_UNKNOWN ||
	    (f->sleeps->by_calls && to_ns - from_ns < SLEEPS_LONG_CALL_NS))
		return 0;
	for (size_t i = first_link(f, h->pid, from_ns); i < f->link_count; i++) {
		const struct path_link *link = &f->path->links[f->links[i]];
		if (pid_of(f, f->links[i]) != h->pid || link->from_ns >= to_ns)
			break;
		sum_ns +=
			MIN(link_end_ns(f->path, f->links[i]), to_ns) - MAX(link->from_ns, from_ns);
		place = link->place;
	}
	return sum_ns <= 0 || add_sleep(f, place, thread, waker, sum_ns)
		       ? 0
		       : kerf_no_memory(f->replay->err);
}

static void *item_of(const struct slots *slots, uint64_t word)
{
	const struct slot *slot = slots_find(slots, hash_word(0, word));
	return slot ? slot->item : NULL;
}

static uint64_t word_of(int32_t pid, int32_t tid)
{
	return (uint64_t)(uint32_t)pid << 32 | (uint32_t)tid;
}

static void remove_thread(struct finder *f, struct household *h, struct sleeper *thread)
{
	slots_remove(&f->sleepers, hash_word(0, word_of(h->pid, thread->tid)), thread);
	DL_DELETE(h->threads, thread);
	h->last = h->last == thread ? h->threads : h->last;
	held_free(&thread->path);
	free(thread);
}

static void empty(struct finder *f, struct household *h)
{
	while (h->threads)
		remove_thread(f, h, h->threads);
	*h = (struct household){ h->pid, .since_ns = TIME_UNKNOWN };
}

/* *ret is NULL for a thread that is not on the path. */
static int find(struct finder *f, int32_t pid, int32_t tid, struct household **ret_household,
		struct sleeper **ret)
{
	struct household *h = *ret_household = item_of(&f->households, (uint32_t)pid);
	if ((*ret = item_of(&f->sleepers, word_of(pid, tid))) || !h)
		return 0;
	AUTO_FREE struct sleeper *thread = calloc(1, sizeof(*thread));
	if (!thread || !slots_add(&f->sleepers, hash_word(0, word_of(pid, tid)), thread))
		return kerf_no_memory(f->replay->err);
	thread->tid = tid;
	DL_APPEND(h->threads, thread);
	*ret = TAKE_PTR(thread);
	return 0;
}

static int set_awake(struct finder *f, struct household *h, struct sleeper *thread, bool is_awake,
		     struct kerf_value waker)
{
	h->awake += (size_t)is_awake - TAKE(thread->is_awake, is_awake);
	if (is_awake)
		return end_sleep(f, h, thread, waker);
	h->last = thread;
	if (!h->awake && h->since_ns == TIME_UNKNOWN)
		h->since_ns = f->replay->now_ns;
	return 0;
}

static int on_change(void *context, const struct sched_thread *changed,
		     enum thread_state before UNUSED, const struct run *event UNUSED)
{
	struct finder *f = context;
	struct household *h;
	struct sleeper *thread;
	TRY(find(f, changed->pid, changed->name.tid, &h, &thread));
	if (!thread)
		return 0;
	thread->letter = changed->letter;
	TRY(set_awake(f, h, thread,
		      changed->state == THREAD_WAITING || changed->state == THREAD_RUNNING,
		      thread_name_value(&changed->waker)));
	if (changed->state == THREAD_DEAD)
		remove_thread(f, h, thread);
	return 0;
}

static int take_call(struct finder *f, const struct run *event)
{
	const struct syscall *call;
	struct household *h;
	struct sleeper *thread;
	struct kerf_value path = VALUE_ABSENT;
	bool is_exit = calls_type(&f->calls, event)->side == PAIR_END;
	TRY(calls_identify(&f->calls, event, &call));
	if (!call)
		return 0;
	TRY(is_exit ? descriptors_exit(&f->descriptors, call, event)
		    : descriptors_enter(&f->descriptors, call, event, &path));
	TRY(find(f, run_origin(event)->pid, run_origin(event)->tid, &h, &thread));
	if (!thread)
		return 0;

	/* A thread that was in its call from the start shows which only now. */
	thread->call = call;
	if (f->sleeps->by_calls)
		TRY(set_awake(f, h, thread, is_exit, VALUE_ABSENT));
	thread->call = is_exit ? NULL : call;
	thread->knows_call = true;
	if (f->sleeps->by_calls && call->effect == CALL_ENDS)
		remove_thread(f, h, thread);
	else if (!held_set(&thread->path, &path))
		return kerf_no_memory(f->replay->err);
	return 0;
}

static int on_run(void *context, const struct run *run)
{
	struct finder *f = context;
	for (struct run event = run_first(run); run_has(run, &event); run_step(&event)) {
		f->replay->now_ns = run_time(&event);
		if (calls_type(&f->calls, run)->is_call)
			TRY(take_call(f, &event));
		else if (schedule_has(&f->schedule, run->group->type))
			TRY(schedule_take(&f->schedule, &event));
		else
			TRY(descriptors_take(&f->descriptors, &event));
	}
	return 0;
}

static int on_bind(void *context, const struct kerf_type *type, bool *fields)
{
	struct finder *f = context;
	int is_call = calls_bind(&f->calls, type, fields);
	TRY(is_call);
	int wanted = descriptors_bind(&f->descriptors, type, fields) ?: is_call;
	if (!wanted && !f->sleeps->by_calls)
		wanted = schedule_bind(&f->schedule, type, fields);
	if (wanted > 0)
		sources_add(&f->sources, type);
	return wanted;
}

/* Whichever thread calls exec goes on under the process's id, and its own is never seen to end. */
static void retire_others(struct finder *f, struct household *h)
{
	struct sleeper *thread, *next;
	DL_FOREACH_SAFE(h->threads, thread, next)
	if (thread->tid != h->pid) {
		h->awake -= thread->is_awake;
		remove_thread(f, h, thread);
	}
}

static int on_process(void *context, struct process *process, enum process_change change,
		      const struct run *event UNUSED)
{
	struct finder *f = context;
	struct household *h = item_of(&f->households, (uint32_t)process->pid);
	if (h && change == PROCESS_STARTED && !h->awake)
		empty(f, h);
	if (h && change == PROCESS_EXECUTED)
		retire_others(f, h);
	return descriptors_follow(&f->descriptors, process, change);
}

static int on_gap(void *context, const struct gap *gap)
{
	struct finder *f = context;
	size_t at = 0;
	if (!sources_touched(&f->sources, gap))
		return 0;
	for (struct household *h; (h = slots_next(&f->households, &at));)
		empty(f, h);
	schedule_forget(&f->schedule);
	descriptors_forget(&f->descriptors, gap);
	return 0;
}

static int on_end(void *context)
{
	struct finder *f = context;
	size_t at = 0;
	for (struct household *h; (h = slots_next(&f->households, &at));)
		if (h->last)
			TRY(end_sleep(f, h, h->last, VALUE_ABSENT));
	return 0;
}

static bool list_links(struct finder *f)
{
	if (!(f->links = reallocarray(NULL, f->path->count + 1, sizeof(*f->links))))
		return false;
	for (uint32_t i = 0; i < f->path->count; i++) {
		if (f->path->links[i].place == TREE_NONE)
			continue;
		int32_t pid = pid_of(f, f->links[f->link_count++] = i);
		if (item_of(&f->households, (uint32_t)pid))
			continue;
		struct household *h = ARENA_ARRAY(&f->replay->arena, struct household, 1);
		if (!h || !slots_add(&f->households, hash_word(0, (uint32_t)pid), h))
			return false;
		*h = (struct household){ pid, .since_ns = TIME_UNKNOWN };
	}
	qsort_r(f->links, f->link_count, sizeof(*f->links), compare_links, f);
	return true;
}

static void finder_free(struct finder *f)
{
	size_t at = 0;
	for (struct household *h; (h = slots_next(&f->households, &at));)
		empty(f, h);
	struct slots *tables[] = { &f->households, &f->sleepers, &f->causes, &f->details };
	for (size_t i = 0; i < COUNT_OF(tables); i++)
		slots_free(tables[i]);
	schedule_free(&f->schedule);
	descriptors_free(&f->descriptors);
	calls_free(&f->calls);
	replay_close(f->replay);
	free(f->links);
}

static int compare_causes(const void *a, const void *b)
{
	const struct sleep_cause *x = a, *y = b;
	return COMPARE(y->time_ns, x->time_ns) ?: COMPARE(x->place, y->place);
}

int sleeps_find(struct sleeps *s, const struct tree *tree, const struct critical_path *path,
		struct input *input, struct trace *trace, struct kerf_err *err)
{
	AUTO(finder_free) struct finder f = { .sleeps = s, .tree = tree, .path = path };
	struct consumer consumer = { .bind = on_bind,
				     .run = on_run,
				     .process = on_process,
				     .gap = on_gap,
				     .end = on_end,
				     .context = &f };
	TRY(replay_open(input, trace, &f.replay, err));
	TRY(list_links(&f) ? 0 : kerf_no_memory(err));
	f.calls.replay = f.replay;
	f.descriptors.calls = &f.calls;
	f.schedule = (struct schedule){ f.replay, on_change, &f, .plans = NULL };
	f.replay->needs_processes = true;
	replay_add(f.replay, &consumer);
	TRY(replay_run(f.replay));
	if (s->count)
		qsort(s->causes, s->count, sizeof(*s->causes), compare_causes);
	return 0;
}

void sleeps_free(struct sleeps *s)
{
	for (size_t i = 0; i < s->count; i++) {
		held_free(&s->causes[i].path.held);
		held_free(&s->causes[i].waker.held);
	}
	free(s->causes);
	arena_free(&s->arena);
}
