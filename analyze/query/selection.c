#include "analyze/query/selection.h"

#include <fnmatch.h>

#include "analyze/query/pairing.h"
#include "format/cleanup.h"

/* As the tid of an entry in inside: every thread of the process. */
#define ALL_THREADS (-2)

#define FAR_NS (600 * NS_PER_S)

struct under {
	int64_t pid; /* or -1 */
	const char *comm;
	struct under *next;
};

void selection_close(struct selection *s)
{
	if (s->during)
		pairing_detach(s->during);
	watches_free(&s->watches);
	slots_free(&s->inside);
	replay_close(TAKE_PTR(s->replay));
}

void selection_free(struct selection *s)
{
	selection_close(s);
	if (s->during)
		pairing_free(s->during);
	syntax_free(&s->syntax);
}

static int add_like(struct selection *s, struct condition **any, const char *name, const char *glob,
		    struct kerf_err *err)
{
	struct condition *test;
	TRY(condition_compare(&s->syntax, name, IS_LIKE, value_string(glob), &test, err));
	return condition_join(&s->syntax, any, true, test, err);
}

/* A cgroup, and those below it. */
static int add_cgroup(struct selection *s, const char *path, struct kerf_err *err)
{
	size_t len = strlen(path);
	while (len && path[len - 1] == '/')
		len--;
	char *below = arena_take(&s->syntax.arena, len + 4);
	if (!below)
		return kerf_no_memory(err);
	char *end =
		mempcpy(stpcpy(below, !len || *path == '/' || *path == '*' ? "" : "/"), path, len);
	stpcpy(end, "/*");
	const char *itself = arena_text(&s->syntax.arena, below, (size_t)(end - below));
	TRY(itself ? add_like(s, &s->cgroups, "cgroup", itself, err) : kerf_no_memory(err));
	return add_like(s, &s->cgroups, "cgroup", below, err);
}

/* "3", "1,4" or "0-3,8". */
static int add_numbers(struct selection *s, struct condition **any, const char *name,
		       const char *list, struct kerf_err *err)
{
	for (char *at = (char *)list;; at++) {
		const char *start = at;
		long low = strtol(start, &at, 10),
		     high = *at == '-' ? strtol(at + 1, &at, 10) : low;
		if (*start < '0' || *start > '9' || high < low || (*at && *at != ','))
			return kerf_fail(
				err, EINVAL,
				"--%s: '%.80s' is not a list of numbers, such as 2 or 0-3,8", name,
				list);

		struct condition *range, *upper;
		TRY(condition_compare(&s->syntax, name, IS_AT_LEAST, value_signed(low), &range,
				      err));
		TRY(condition_compare(&s->syntax, name, IS_AT_MOST, value_signed(high), &upper,
				      err));
		TRY(condition_join(&s->syntax, &range, false, upper, err));
		TRY(condition_join(&s->syntax, any, true, range, err));
		if (!*at)
			return 0;
	}
}

static int add_under(struct selection *s, const char *root, struct kerf_err *err)
{
	struct under *under = ARENA_NEW(&s->syntax.arena, struct under, 1);
	if (!under)
		return kerf_no_memory(err);
	bool is_pid = *root && !root[strspn(root, "0123456789")];
	*under = (struct under){ is_pid ? strtoll(root, NULL, 10) : -1, is_pid ? NULL : root,
				 s->unders };
	s->unders = under;
	s->comm_word = under->comm ?: s->comm_word;
	return 0;
}

static int add_where(struct selection *s, const char *text, struct kerf_err *err)
{
	struct condition *condition;
	TRY(parse_condition(&s->syntax, text, &condition, err));
	return condition_join(&s->syntax, &s->where, false, condition, err);
}

static int add_during(struct selection *s, const char *text, struct kerf_err *err)
{
	if (s->during)
		return kerf_fail(err, EINVAL, "--during can be given once");
	if (!(s->during = ARENA_NEW(&s->syntax.arena, struct pairing, 1)))
		return kerf_no_memory(err);
	return parse_pair(&s->syntax, text, &s->during->spec, err);
}

int selection_option(struct selection *s, const char *name, const char *value, struct kerf_err *err)
{
	if (!strcmp(name, "from"))
		return moment_parse(value, "--from", &s->from, err);
	if (!strcmp(name, "to"))
		return moment_parse(value, "--to", &s->to, err);
	if (!strcmp(name, "pid") || !strcmp(name, "cpu"))
		return add_numbers(s, *name == 'p' ? &s->pids : &s->cpus, name, value, err);
	if (!strcmp(name, "comm"))
		return add_like(s, &s->comms, "comm", s->comm_word = value, err);
	if (!strcmp(name, "type"))
		return add_like(s, &s->types, "event", s->type_word = value, err);
	if (!strcmp(name, "cgroup"))
		return add_cgroup(s, value, err);
	if (!strcmp(name, "under"))
		return add_under(s, value, err);
	if (!strcmp(name, "where"))
		return add_where(s, value, err);
	if (!strcmp(name, "during"))
		return add_during(s, value, err);
	s->fifo |= !strcmp(name, "fifo");
	s->global |= !strcmp(name, "global");
	s->wall |= !strcmp(name, "wall");
	return 0;
}

int selection_complete(struct selection *s, struct kerf_err *err)
{
	struct condition *under = NULL;
	if (s->from.kind && s->from.kind == s->to.kind && s->from.kind != MOMENT_OF_DAY &&
	    s->from.ns >= s->to.ns)
		return kerf_fail(err, EINVAL, "--to must be later than --from");
	if (s->unders)
		TRY(condition_compare(&s->syntax, "--under", IS_EQUAL, value_bool(true), &under,
				      err));
	struct condition *const parts[] = {
		s->comms, s->cgroups, s->types, under, s->pids, s->cpus
	};
	for (size_t i = 0; i < COUNT_OF(parts); i++)
		TRY(condition_join(&s->syntax, &s->where, false, parts[i], err));
	return 0;
}

bool selection_is_empty(const struct selection *s)
{
	return !s->where && !s->during && !s->from.kind && !s->to.kind;
}

static int on_process(void *context, struct process *process, enum process_change change,
		      const struct run *event UNUSED)
{
	const struct selection *s = context;
	struct kerf_value comm = process_part(process, IMAGE_COMM);
	char name[256] = "";
	if (comm.kind == KERF_STRING)
		memcpy(name, comm.text, MIN(comm.size, sizeof(name) - 1));
	for (const struct under *under = s->unders; under && change != PROCESS_ENDED;
	     under = under->next)
		process->marked |= under->comm ? *name && fnmatch(under->comm, name, 0) == 0
					       : under->pid == process->pid;
	return 0;
}

static uint64_t thread_hash(int32_t pid, int32_t tid)
{
	return hash_word(0, (uint64_t)(uint32_t)pid << 32 | (uint32_t)tid);
}

static int count_inside(struct selection *s, int32_t pid, int32_t tid, int step)
{
	uint64_t hash = thread_hash(pid, tid);
	struct slot *slot = slots_find(&s->inside, hash);
	if (!slot)
		return slots_add_number(&s->inside, hash, 1) ? 0 : kerf_no_memory(s->replay->err);
	if (step < 0 && slot->number == 1)
		slots_remove(&s->inside, hash, slot->item);
	else
		slot->number += (uintptr_t)step;
	return 0;
}

/* What a whole process does, such as a sample of it, is inside while any of its threads is. */
static int on_during(void *context, const struct open *open, const struct subject *now, int step)
{
	struct selection *s = context;
	const struct kerf_origin *origin = &open->origin;
	bool whole = s->during->spec->builtin && s->during->spec->builtin->is_process;
	if (step < 0 && now && now->event && (whole || now->origin.tid == origin->tid))
		s->left_at = run_number(now->event) + 1;
	if (!whole && origin->tid != KERF_UNKNOWN)
		TRY(count_inside(s, origin->pid, KERF_UNKNOWN, step));
	return count_inside(s, origin->pid, whole ? ALL_THREADS : origin->tid, step);
}

bool selection_is_during(const struct selection *s, const struct subject *subject)
{
	if (!s->during || (subject->event && run_number(subject->event) + 1 == s->left_at))
		return true;
	const struct kerf_origin *origin =
		subject->event ? run_origin(subject->event) : &subject->origin;
	return slots_find(&s->inside, thread_hash(origin->pid, origin->tid)) ||
	       slots_find(&s->inside, thread_hash(origin->pid, ALL_THREADS));
}

int selection_open_bare(struct selection *s, struct input *input, struct trace *trace,
			struct kerf_err *err)
{
	selection_close(s);
	if (s->from.kind > MOMENT_TRACE || s->to.kind > MOMENT_TRACE)
		TRY(replay_survey(input, trace, err));
	s->from_ns = INT64_MIN;
	s->to_ns = INT64_MAX;
	s->left_at = 0;
	TRY(moment_resolve(&s->from, &trace->wall, trace->end_ns, &s->from_ns, err));
	TRY(moment_resolve(&s->to, &trace->wall, trace->end_ns, &s->to_ns, err));

	TRY(replay_open(input, trace, &s->replay, err));
	s->replay->scopes.each_process = s->each_process;
	watches_init(&s->watches, s->replay);
	names_attach(&s->syntax.names, s->replay);
	s->consumer = (struct consumer){ .process = on_process, .context = s };
	if (s->unders)
		replay_add(s->replay, &s->consumer);
	return 0;
}

int selection_open(struct selection *s, struct input *input, struct trace *trace,
		   struct kerf_err *err)
{
	if (s->during) {
		s->during->selection = s;
		s->during->changed = on_during;
		s->during->context = s;
		TRY(pairing_foresee(s->during, input, trace, err));
	}
	TRY(selection_open_bare(s, input, trace, err));
	s->replay->one_by_one = s->during;
	return s->during ? pairing_attach(s->during) : 0;
}

int selection_review(const struct selection *s, bool about_processes)
{
	const struct replay *replay = s->replay;
	const struct trace *trace = replay->trace;
	const struct kerf_value *engine = kerf_reader_fact(replay->reader, "engine");
	if (engine && value_is_text(engine, "none") &&
	    (about_processes || names_need_processes(&s->syntax.names)))
		replay->input->voice->note(
			"%s was recorded without an engine, so processes and their exits may be missing",
			trace->name);

	bool is_after = s->from.kind && s->from_ns > trace->end_ns,
	     is_before = s->to.kind > MOMENT_TRACE && s->to_ns <= 0;
	if ((is_after || is_before) && !replay->input->is_folder)
		return trace_miss(trace, is_after ? "--from" : "--to",
				  is_after ? s->from_ns : s->to_ns, replay->err);

	/* A wall time that is far off is most often meant in another zone. */
	struct kerf_err why;
	if (s->from.kind > MOMENT_TRACE && s->from_ns < -FAR_NS &&
	    trace_miss(trace, "--from", s->from_ns, &why))
		replay->input->voice->note("%s", why.message);
	if (s->to.kind > MOMENT_TRACE && s->to_ns - FAR_NS > trace->end_ns &&
	    trace_miss(trace, "--to", s->to_ns, &why))
		replay->input->voice->note("%s", why.message);
	return 0;
}

void selection_allow_seek(struct selection *s, int64_t start_ns)
{
	if (!s->during && !s->unders && !s->each_process && !s->wall)
		s->replay->start_ns = MIN(start_ns, s->from_ns);
}

bool selection_has_type(struct selection *s, const struct kerf_type *type)
{
	struct reading reading;
	uint32_t events = names_meaning(&s->syntax.names, MEANS_EVENT);
	for (unsigned i = 0; i < s->syntax.names.count; i++)
		reading.values[i] = events >> i & 1 ? value_string(type->name) : VALUE_ABSENT;
	return condition_holds(s->types, &reading);
}

bool selection_keeps(struct selection *s, const struct subject *subject,
		     const struct kerf_value *value, struct reading *reading)
{
	if (!selection_is_during(s, subject))
		return false;
	names_read(&s->syntax.names, subject, PAIR_BEGIN, reading);
	if (value)
		names_set(&s->syntax.names, MEANS_VALUE, *value, reading);
	return condition_holds(s->where, reading);
}
