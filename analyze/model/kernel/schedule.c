#include "analyze/model/kernel/schedule.h"

#include <stdio.h>

#include "format/cleanup.h"

/* So many of a CPU's last turns are kept. */
#define TURNS 32

struct sched_plan {
	enum {
		SCHED_SWITCH = 1,
		SCHED_WAKING,
		SCHED_WAKEUP,
		SCHED_WAKEUP_NEW,
		SCHED_FORK,
		SCHED_PRESENT,
		SCHED_EXEC
	} kind;
	int tid, name, state, next_tid, next_name, cpu, in_interrupt;
	bool is_scoped; /* it has only what touches a recorded thread */
};

struct cpu_turns {
	struct turn {
		struct thread_name name;
		int64_t until_ns;
	} turns[TURNS];
	uint64_t count;
};

static void thread_free(struct sched_thread *thread)
{
	process_release(thread->process);
	free(thread);
}

void schedule_free(struct schedule *s)
{
	size_t at = 0;
	for (struct sched_thread *thread; (thread = slots_next(&s->threads, &at));)
		thread_free(thread);
	at = 0;
	for (void *cpu; (cpu = slots_next(&s->cpus, &at));)
		free(cpu);
	slots_free(&s->threads);
	slots_free(&s->cpus);
	free(s->plans);
}

void schedule_forget(struct schedule *s)
{
	size_t at = 0;
	for (struct sched_thread *thread; (thread = slots_next(&s->threads, &at));) {
		thread->state = THREAD_UNKNOWN;
		thread->waker = (struct thread_name){ .tid = KERF_UNKNOWN };
	}
	at = 0;
	for (struct cpu_turns *cpu; (cpu = slots_next(&s->cpus, &at));)
		cpu->count = 0;
}

bool schedule_has(const struct schedule *s, const struct kerf_type *type)
{
	return type->id < s->plan_capacity && s->plans[type->id].kind;
}

bool schedule_is_switch(const struct schedule *s, const struct run *event)
{
	return s->plans[event->group->type->id].kind == SCHED_SWITCH;
}

int schedule_bind(struct schedule *s, const struct kerf_type *type, bool *fields)
{
	static const char *const names[] = {
		[SCHED_SWITCH] = "sched_switch", [SCHED_WAKING] = "sched_waking",
		[SCHED_WAKEUP] = "sched_wakeup", [SCHED_WAKEUP_NEW] = "sched_wakeup_new",
		[SCHED_FORK] = "proc:fork",	 [SCHED_PRESENT] = "thread:present",
		[SCHED_EXEC] = "proc:exec"
	};
	unsigned kind = COUNT_OF(names) - 1;
	while (kind && strcmp(kind >= SCHED_FORK ? type->name : event_name(type), names[kind]) != 0)
		kind--;
	if (!kind)
		return 0;
	if (!ARRAY_RESERVE(s->plans, s->plan_capacity, type->id + 1))
		return kerf_no_memory(s->replay->err);
	s->plans[type->id] = (struct sched_plan){
		.kind = kind,
		.tid = bind_field(type, "prev_pid prev_tid pid tid child_tid", fields),
		.name = bind_field(type, "prev_comm comm", fields),
		.state = bind_field(type, "prev_state", fields),
		.next_tid = bind_field(type, "next_pid next_tid child_pid", fields),
		.next_name = bind_field(type, "next_comm", fields),
		.cpu = bind_field(type, "target_cpu", fields),
		.in_interrupt = bind_field(type, "in_interrupt", fields),
		.is_scoped = type_attribute(type, "scoped"),
	};
	s->has_switches |= kind == SCHED_SWITCH;
	s->has_wakeups |= kind == SCHED_WAKEUP;
	return 1;
}

static void set_name(struct thread_name *name, struct kerf_value text)
{
	size_t size = MIN(text.size, sizeof(name->text) - 1);
	if (text.kind == KERF_STRING && size)
		*(char *)mempcpy(name->text, text.text, size) = '\0';
}

static void set_process(const struct schedule *s, struct sched_thread *thread, int32_t pid)
{
	struct process *process = replay_process(s->replay, pid);
	if (process || pid != thread->pid)
		process_release(TAKE(thread->process, process_hold(process)));
	thread->pid = pid;
}

/* *ret is NULL for the idle thread, and for one without an id. */
static int find(struct schedule *s, int64_t tid, struct sched_thread **ret)
{
	uint64_t hash = hash_word(0, (uint64_t)tid);
	const struct slot *slot = slots_find(&s->threads, hash);
	*ret = slot ? slot->item : NULL;
	if (slot || tid <= 0 || tid > INT32_MAX)
		return 0;
	AUTO_FREE struct sched_thread *thread = malloc(sizeof(*thread));
	if (!thread || !slots_add(&s->threads, hash, thread))
		return kerf_no_memory(s->replay->err);
	*thread = (struct sched_thread){ .name.tid = (int32_t)tid,
					 .waker.tid = KERF_UNKNOWN,
					 .pid = KERF_UNKNOWN };
	if (processes_find(&s->replay->processes, (int32_t)tid))
		set_process(s, thread, (int32_t)tid);
	*ret = TAKE_PTR(thread);
	return 0;
}

/* Of another thread, a scoped trace has only some switches. */
static int move(struct schedule *s, struct sched_thread *thread, enum thread_state state,
		const struct run *event)
{
	enum thread_state before = TAKE(thread->state, state);
	if (!s->plans[event->group->type->id].is_scoped || thread->pid != KERF_UNKNOWN)
		TRY(s->changed(s->context, thread, before, event));
	thread->since_ns = run_time(event);
	thread->may_run = before == THREAD_UNKNOWN && !schedule_is_switch(s, event);
	return 0;
}

static int note_turn(struct schedule *s, const struct sched_plan *plan, const struct run *event)
{
	uint64_t hash = hash_word(0, (uint32_t)run_origin(event)->cpu);
	const struct slot *slot = slots_find(&s->cpus, hash);
	struct cpu_turns *cpu = slot ? slot->item : calloc(1, sizeof(*cpu));
	if (!cpu || (!slot && !slots_add(&s->cpus, hash, cpu))) {
		free(cpu);
		return kerf_no_memory(s->replay->err);
	}
	struct turn *turn = &cpu->turns[cpu->count++ % TURNS];
	*turn = (struct turn){ .name.tid = (int32_t)event_integer(event, plan->tid, KERF_UNKNOWN),
			       .until_ns = run_time(event) };
	set_name(&turn->name,
		 turn->name.tid ? event_value(event, plan->name) : value_string("(idle)"));
	return 0;
}

const struct thread_name *schedule_holder(const struct schedule *s, int32_t number, int64_t from_ns)
{
	const struct slot *slot = slots_find(&s->cpus, hash_word(0, (uint32_t)number));
	const struct cpu_turns *cpu = slot ? slot->item : NULL;
	const struct thread_name *names[TURNS];
	int64_t held_ns[TURNS] = { 0 };
	size_t count = 0, best = 0;
	for (uint64_t back = 1; cpu && back <= MIN(cpu->count, TURNS - 1); back++) {
		const struct turn *turn = &cpu->turns[(cpu->count - back) % TURNS];
		int64_t since_ns = back == cpu->count
					   ? from_ns
					   : cpu->turns[(cpu->count - back - 1) % TURNS].until_ns;
		size_t own = 0;
		while (own < count && names[own]->tid != turn->name.tid)
			own++;
		if (own == count)
			names[count++] = &turn->name;
		held_ns[own] += turn->until_ns - MAX(since_ns, from_ns);
		best = held_ns[own] > held_ns[best] ? own : best;
		if (since_ns <= from_ns)
			break;
	}
	return count ? names[best] : NULL;
}

/* The lowest eight bits are the ways of not being runnable. ftrace's text has the letter itself. */
static char letter_of(struct kerf_value state)
{
	if (state.kind == KERF_STRING && state.size)
		return *state.text;
	return "SDTtXZPIR"[__builtin_ctzll(((uint64_t)value_integer(&state, 1) & 0xff) | 0x100)];
}

static int leave_cpu(struct schedule *s, struct sched_thread *thread, struct kerf_value told,
		     const struct run *event)
{
	thread->letter = letter_of(told);
	thread->cause = "preemption";
	thread->waker = (struct thread_name){ .tid = KERF_UNKNOWN };
	enum thread_state state = thread->letter == 'R'		  ? THREAD_WAITING
				  : strchr("XZx", thread->letter) ? THREAD_DEAD
								  : THREAD_ASLEEP;
	TRY(move(s, thread, state, event));
	if (state == THREAD_DEAD) {
		slots_remove(&s->threads, hash_word(0, (uint64_t)thread->name.tid), thread);
		thread_free(thread);
	}
	return 0;
}

static int take_switch(struct schedule *s, const struct sched_plan *plan, const struct run *event)
{
	const struct kerf_origin *origin = run_origin(event);
	struct sched_thread *thread;
	TRY(note_turn(s, plan, event));
	TRY(find(s, event_integer(event, plan->tid, 0), &thread));
	if (thread) {
		set_name(&thread->name, event_value(event, plan->name));
		thread->cpu = origin->cpu;
		if (origin->pid != KERF_UNKNOWN && origin->pid != thread->pid &&
		    origin->tid == thread->name.tid)
			set_process(s, thread, origin->pid);
		TRY(leave_cpu(s, thread, event_value(event, plan->state), event));
	}
	TRY(find(s, event_integer(event, plan->next_tid, 0), &thread));
	if (!thread)
		return 0;
	set_name(&thread->name, event_value(event, plan->next_name));
	thread->cpu = origin->cpu;
	return move(s, thread, THREAD_RUNNING, event);
}

static int note_waker(struct schedule *s, const struct sched_plan *plan, const struct run *event,
		      struct thread_name *ret)
{
	const struct kerf_origin *origin = run_origin(event);
	struct sched_thread *waker;
	if (event_integer(event, plan->in_interrupt, false) || !origin->tid) {
		*ret = (struct thread_name){ KERF_UNKNOWN, WAKER_INTERRUPT };
		return 0;
	}
	TRY(find(s, origin->tid, &waker));
	*ret = waker ? waker->name : (struct thread_name){ .tid = KERF_UNKNOWN };
	if (!*ret->text)
		set_name(ret, process_part(replay_process(s->replay, origin->pid), IMAGE_COMM));
	return 0;
}

/* A waking is in the waker's thread. The wake-up that follows may be on the other's CPU. */
static int take_wakeup(struct schedule *s, const struct sched_plan *plan, const struct run *event)
{
	struct sched_thread *thread;
	TRY(find(s, event_integer(event, plan->tid, 0), &thread));
	if (!thread || thread->state == THREAD_RUNNING || thread->state == THREAD_WAITING)
		return 0;
	set_name(&thread->name, event_value(event, plan->name));
	if (plan->kind != SCHED_WAKEUP)
		TRY(note_waker(s, plan, event, &thread->waker));
	if (plan->kind == SCHED_WAKING && s->has_wakeups)
		return 0;
	thread->cause = plan->kind == SCHED_WAKEUP_NEW ? "start" : "wakeup";
	thread->cpu = (int32_t)event_integer(event, plan->cpu, KERF_UNKNOWN);
	return move(s, thread, THREAD_WAITING, event);
}

static int take_exec(struct schedule *s, const struct sched_plan *plan, const struct run *event)
{
	struct sched_thread *thread;
	TRY(find(s, run_origin(event)->pid, &thread));
	if (!thread || !s->executed || thread->state != THREAD_RUNNING)
		return 0;
	set_process(s, thread, run_origin(event)->pid);
	set_name(&thread->name, event_value(event, plan->name));
	return s->executed(s->context, thread, event);
}

int schedule_take(struct schedule *s, const struct run *event)
{
	const struct sched_plan *plan = &s->plans[event->group->type->id];
	const struct kerf_origin *origin = run_origin(event);
	struct sched_thread *thread;
	if (plan->kind == SCHED_SWITCH)
		return take_switch(s, plan, event);
	if (plan->kind < SCHED_FORK)
		return take_wakeup(s, plan, event);
	if (!s->has_switches)
		return 0;
	if (plan->kind == SCHED_EXEC)
		return take_exec(s, plan, event);
	TRY(find(s, event_integer(event, plan->tid, origin->tid), &thread));
	if (thread)
		set_process(s, thread, (int32_t)event_integer(event, plan->next_tid, origin->pid));
	return 0;
}
