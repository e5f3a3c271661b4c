/* From the kernel's events about threads to origins, and to Kerf's events about processes. */
#include "analyze/import/sink.h"

#define COMM_BYTES 15
#define CLONE_OF_THREAD 0x10000
#define MOST_CPUS 8192
/* Of the ancestors that a state dump gives. */
#define MOST_DEPTH 256

struct thread {
	int32_t tid, pid, parent_pid; /* the last two may be unknown */
	struct kerf_value comm;
	bool is_named; /* by an event, and not by a suggestion */
	bool is_announced, has_exited;
	bool joins;	 /* its fork will make no process */
	uint32_t living; /* of a process's first thread: how many of its threads are */
};

struct threads {
	struct slots by_tid;
	struct thread *recent;
	int32_t running[MOST_CPUS]; /* a tid; or unknown */
	bool has_switched[MOST_CPUS];
	bool has_execs, has_guessed;
};

/* The first field is a thread, and the second its name. */
struct thread_meaning {
	const char *event, *fields[MEANING_FIELDS]; /* the names that each may have */
	bool is_of_first;			    /* the event happens in that thread */
	int (*take)(struct sink *sink, const struct arrival *event);
};

static struct kerf_value field_of(const struct arrival *e, int place)
{
	return e->type->fields[place] < 0 ? VALUE_ABSENT : e->values[e->type->fields[place]];
}

static int32_t id_of(const struct arrival *e, int place)
{
	struct kerf_value value = field_of(e, place);
	int64_t id = value_integer(&value, KERF_UNKNOWN);
	return id < 0 || id > INT32_MAX ? KERF_UNKNOWN : (int32_t)id;
}

static bool has_cpu(const struct arrival *e)
{
	return e->origin.cpu >= 0 && e->origin.cpu < MOST_CPUS;
}

/* *ret is NULL for the idle thread, and for an unknown one. */
static int find(struct sink *s, int32_t tid, struct thread **ret)
{
	struct threads *t = s->threads;
	*ret = tid > 0 ? t->recent : NULL;
	if (tid <= 0 || (*ret && (*ret)->tid == tid))
		return 0;
	const struct slot *slot = slots_find(&t->by_tid, hash_word(0, (uint32_t)tid));
	*ret = t->recent = slot ? slot->item : ARENA_ARRAY(&s->arena, struct thread, 1);
	if (slot)
		return 0;
	if (!*ret || !slots_add(&t->by_tid, hash_word(0, (uint32_t)tid), *ret))
		return kerf_no_memory(s->err);
	**ret = (struct thread){ tid, KERF_UNKNOWN, KERF_UNKNOWN, .comm = VALUE_ABSENT };
	return 0;
}

/* 1 if the name is another. */
static int set_name(struct sink *s, struct thread *thread, struct kerf_value comm)
{
	if (comm.kind != KERF_STRING || !comm.size)
		return 0;
	thread->is_named = true;
	if (!value_compare(&thread->comm, &comm))
		return 0;
	thread->comm = comm;
	return value_keep(&thread->comm, &s->arena) ? 1 : kerf_no_memory(s->err);
}

int threads_suggest(struct sink *s, int32_t tid, struct kerf_value comm)
{
	struct thread *thread;
	TRY(find(s, tid, &thread));
	if (!thread || thread->comm.kind != KERF_ABSENT)
		return 0;
	TRY(set_name(s, thread, comm));
	thread->is_named = false;
	return 0;
}

static int tell(struct sink *s, const struct arrival *now, const struct thread *thread,
		const char *type, const char *names, struct kerf_value *values)
{
	struct arrival event = { NULL,
				 now->time_ns,
				 { thread ? thread->pid : KERF_UNKNOWN,
				   thread ? thread->tid : KERF_UNKNOWN, KERF_UNKNOWN },
				 values };
	TRY(shape_keep_books(s, type, 0, names, &event));
	return sink_write(s, &event);
}

/* A thread whose process the trace does not tell stands for one. */
static int announce(struct sink *s, const struct arrival *now, struct thread *thread, int depth)
{
	struct thread *first, *parent;
	if (!thread || TAKE(thread->is_announced, true))
		return 0;
	s->threads->has_guessed |= thread->pid <= 0;
	thread->pid = thread->pid > 0 ? thread->pid : thread->tid;
	TRY(find(s, thread->pid, &first));
	first = first ?: thread;
	first->living++;
	if (first != thread) {
		first->pid = first->is_announced ? first->pid : first->tid;
		first->comm = first->comm.kind == KERF_ABSENT ? thread->comm : first->comm;
		TRY(announce(s, now, first, depth));
		return tell(s, now, thread, "thread:present", "comm",
			    (struct kerf_value[]){ thread->comm });
	}
	TRY(find(s, depth < MOST_DEPTH ? thread->parent_pid : 0, &parent));
	TRY(announce(s, now, parent, depth + 1));
	return tell(s, now, thread, "proc:present", "comm parent_pid",
		    (struct kerf_value[]){ thread->comm, value_if_known(thread->parent_pid) });
}

/* Where the trace has no execs, a process's new name is taken for one. */
static int meet(struct sink *s, const struct arrival *now, int32_t tid, struct kerf_value comm,
		struct thread **ret)
{
	TRY(find(s, tid, ret));
	struct thread *thread = *ret;
	if (!thread || thread->has_exited)
		return 0;
	bool takes_name = !thread->is_named || !s->threads->has_execs;
	int is_renamed = takes_name ? set_name(s, thread, comm) : 0;
	TRY(is_renamed);
	if (UNLIKELY(!thread->is_announced))
		return announce(s, now, thread, 0);
	return is_renamed && thread->pid == thread->tid
		       ? tell(s, now, thread, "proc:exec", "comm",
			      (struct kerf_value[]){ thread->comm })
		       : 0;
}

static int take_mention(struct sink *s, const struct arrival *e)
{
	struct thread *thread;
	return meet(s, e, id_of(e, 0), field_of(e, 1), &thread) ?: sink_write(s, e);
}

static int take_switch(struct sink *s, const struct arrival *e)
{
	struct thread *next;
	if (has_cpu(e))
		s->threads->running[e->origin.cpu] = id_of(e, 2);
	return meet(s, e, id_of(e, 2), field_of(e, 3), &next) ?: take_mention(s, e);
}

static int take_new_task(struct sink *s, const struct arrival *e)
{
	struct thread *child;
	struct kerf_value flags = field_of(e, 2);
	TRY(find(s, id_of(e, 3), &child));
	if (child)
		child->joins = value_integer(&flags, 0) & CLONE_OF_THREAD;
	return sink_write(s, e);
}

/* LTTng has a child_tid and a child_pid. In the kernel's own event, child_pid is a tid. */
static int take_fork(struct sink *s, const struct arrival *e)
{
	struct thread *parent, *child, *first;
	bool has_both = e->type->fields[2] != e->type->fields[3];
	TRY(meet(s, e, e->origin.tid, field_of(e, 1), &parent));
	TRY(find(s, id_of(e, 2), &child));
	TRY(sink_write(s, e));
	if (!child || child == parent)
		return 0;
	bool joins =
		parent && (child->joins || (!child->is_announced && child->pid == parent->pid));
	*child = (struct thread){ child->tid,
				  has_both && id_of(e, 3) > 0 ? id_of(e, 3)
				  : joins		      ? parent->pid
							      : child->tid,
				  KERF_UNKNOWN,
				  parent ? parent->comm : VALUE_ABSENT,
				  .is_named = parent && parent->is_named,
				  .is_announced = true };
	TRY(find(s, child->pid, &first));
	first->living++;
	return tell(s, e, parent, "proc:fork", "child_pid child_tid",
		    (struct kerf_value[]){ value_signed(child->pid), value_signed(child->tid) });
}

static int take_exec(struct sink *s, const struct arrival *e)
{
	struct kerf_value path = field_of(e, 2);
	struct thread *thread;
	TRY(find(s, e->origin.tid, &thread));
	TRY(sink_write(s, e));
	if (!thread || path.kind != KERF_STRING)
		return 0;
	const char *end = path.text + path.size, *name = end;
	while (name > path.text && name[-1] != '/')
		name--;
	TRY(set_name(s, thread, value_text(name, (size_t)MIN(end - name, COMM_BYTES))));
	s->threads->has_execs = true;
	thread->has_exited = false;
	thread->living = 1;
	return tell(s, e, thread, "proc:exec", "comm filename",
		    (struct kerf_value[]){ thread->comm, path });
}

static int take_exit(struct sink *s, const struct arrival *e)
{
	struct thread *thread, *first;
	TRY(meet(s, e, id_of(e, 0), field_of(e, 1), &thread));
	TRY(sink_write(s, e));
	if (!thread || TAKE(thread->has_exited, true))
		return 0;
	TRY(find(s, thread->pid, &first));
	if (thread != first)
		TRY(tell(s, e, thread, "thread:ended", "comm",
			 (struct kerf_value[]){ thread->comm }));
	return first->living && !--first->living ? tell(s, e, first, "proc:exit", "", NULL) : 0;
}

static int learn_state(struct sink *s, const struct arrival *e)
{
	struct thread *thread;
	TRY(find(s, id_of(e, 0), &thread));
	if (thread && !thread->is_announced) {
		thread->pid = id_of(e, 2);
		thread->parent_pid = id_of(e, 3) ?: KERF_UNKNOWN;
	}
	return 0;
}

static int take_state(struct sink *s, const struct arrival *e)
{
	return learn_state(s, e) ?: take_mention(s, e);
}

static int take_descriptor(struct sink *s, const struct arrival *e)
{
	struct thread *first;
	TRY(meet(s, e, id_of(e, 0), VALUE_ABSENT, &first));
	TRY(sink_write(s, e));
	return first ? tell(s, e, first, "proc:file", "fd path",
			    (struct kerf_value[]){ field_of(e, 2), field_of(e, 3) })
		     : 0;
}

static const struct thread_meaning meanings[] = {
	{ "sched_switch",
	  { "prev_tid prev_pid", "prev_comm", "next_tid next_pid", "next_comm" },
	  true,
	  take_switch },
	{ "sched_waking", { "tid pid", "comm" }, false, take_mention },
	{ "sched_wakeup", { "tid pid", "comm" }, false, take_mention },
	{ "sched_wakeup_new", { "tid pid", "comm" }, false, take_mention },
	{ "task_newtask", { "", "", "clone_flags", "pid" }, false, take_new_task },
	{ "sched_process_fork",
	  { "parent_tid parent_pid pid", "parent_comm comm", "child_tid child_pid", "child_pid" },
	  true,
	  take_fork },
	{ "sched_process_exec", { "tid pid", "", "filename" }, true, take_exec },
	{ "sched_process_exit", { "tid pid", "comm" }, true, take_exit },
	{ "lttng_statedump_process_state", { "tid", "name", "pid", "ppid" }, false, take_state },
	{ "perf_comm", { "tid", "comm", "pid" }, false, take_state },
	{ "lttng_statedump_file_descriptor",
	  { "pid", "", "fd", "filename" },
	  false,
	  take_descriptor },
};

void threads_bind(struct imported_type *own)
{
	const char *colon = strchr(own->type->name, ':');
	own->procname = type_field(own->type, "procname");
	for (const struct thread_meaning *m = meanings; m < meanings + COUNT_OF(meanings); m++) {
		if (strcmp(m->event, colon ? colon + 1 : own->type->name) != 0)
			continue;
		own->meaning = m;
		for (size_t i = 0; i < MEANING_FIELDS; i++)
			own->fields[i] = type_any_field(own->type, m->fields[i] ?: "");
	}
}

static int learn_name(struct sink *s, int32_t tid, struct kerf_value comm)
{
	struct thread *thread;
	TRY(find(s, tid, &thread));
	return thread && !thread->is_named ? MIN(set_name(s, thread, comm), 0) : 0;
}

int threads_learn(struct sink *s, const struct arrival *e)
{
	const struct thread_meaning *meaning = e->type->meaning;
	struct threads *t = s->threads;
	struct thread *thread;
	TRY(find(s, e->origin.tid, &thread));
	if (thread && thread->pid == KERF_UNKNOWN)
		thread->pid = e->origin.pid;
	if (!meaning)
		return 0;
	t->has_execs |= meaning->take == take_exec;
	TRY(learn_name(s, id_of(e, 0), field_of(e, 1)));
	if (meaning->take == take_state)
		return learn_state(s, e);
	if (meaning->take != take_switch)
		return 0;
	if (has_cpu(e) && !TAKE(t->has_switched[e->origin.cpu], true))
		t->running[e->origin.cpu] = id_of(e, 0);
	return learn_name(s, id_of(e, 2), field_of(e, 3));
}

int threads_write(struct sink *s, struct arrival *e)
{
	const struct thread_meaning *meaning = e->type->meaning;
	struct kerf_origin *origin = &e->origin;
	struct thread *thread;
	if (origin->tid == KERF_UNKNOWN && meaning && meaning->is_of_first)
		origin->tid = id_of(e, 0);
	if (origin->tid == KERF_UNKNOWN && e->type->flags & RUNS_ON_CPU && has_cpu(e))
		origin->tid = s->threads->running[origin->cpu];

	TRY(find(s, origin->tid == KERF_UNKNOWN ? origin->pid : origin->tid, &thread));
	if (thread) {
		/* Its id is in use again, and no fork has said so. */
		bool is_another = origin->pid > 0 && origin->pid != thread->pid;
		if (UNLIKELY(is_another))
			*thread = (struct thread){ thread->tid, origin->pid, KERF_UNKNOWN,
						   .comm = thread->comm };
		TRY(meet(s, e, thread->tid,
			 e->type->procname < 0 ? VALUE_ABSENT : e->values[e->type->procname],
			 &thread));
	}
	origin->pid = thread ? thread->pid : KERF_UNKNOWN;
	return meaning ? meaning->take(s, e) : sink_write(s, e);
}

void threads_lose(struct sink *s, int32_t cpu)
{
	for (int32_t i = MAX(cpu, 0); i < MOST_CPUS && (i == cpu || cpu == KERF_UNKNOWN); i++)
		s->threads->running[i] = KERF_UNKNOWN;
}

int threads_new(struct sink *s)
{
	if (!(s->threads = calloc(1, sizeof(*s->threads))))
		return kerf_no_memory(s->err);
	threads_lose(s, KERF_UNKNOWN);
	return 0;
}

void threads_free(struct sink *s)
{
	if (s->threads)
		slots_free(&s->threads->by_tid);
	free(s->threads);
}

int threads_finish(struct sink *s)
{
	return s->threads->has_guessed
		       ? sink_set_fact(
				 s, "note:threads",
				 value_string(
					 "the source does not tell every thread's process; such a thread counts as one"))
		       : 0;
}
