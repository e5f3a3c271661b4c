#include "analyze/export/export.h"

int export_open(struct export *e)
{
	TRY(selection_open(&e->query->selection, e->input, e->input->traces, e->err));
	export_replay(e)->needs_processes = true;
	return 0;
}

bool export_wants(const struct export *e, const struct kerf_type *type, bool *fields)
{
	struct selection *s = &e->query->selection;
	bool is_wanted =
		selection_has_type(s, type) && (s->types || !type_attribute(type, "bookkeeping"));
	if (is_wanted)
		memset(fields, true, type->field_count);
	return is_wanted;
}

bool export_keeps(const struct export *e, const struct subject *subject)
{
	struct selection *s = &e->query->selection;
	struct reading reading;
	return selection_has_time(s, subject->time_ns) &&
	       ((!s->where && !s->during) || selection_keeps(s, subject, NULL, &reading));
}

int export_write(const struct export *e, int fd, struct buffer *bytes)
{
	TRY(buffer_check(bytes, e->err));
	for (size_t done = 0; done < bytes->len;) {
		ssize_t wrote = write(fd, bytes->data + done, bytes->len - done);
		if (wrote < 0)
			return kerf_fail(e->err, errno, "cannot write the output: %m");
		done += (size_t)wrote;
	}
	bytes->len = 0;
	return 0;
}

static int end_life(struct lives *l, const struct process *process, const struct run *exit)
{
	struct selection *s = &l->export->query->selection;
	struct reading reading;
	struct subject subject = { .event = exit,
				   .time_ns = process->start_ns,
				   .origin = { process->pid, process->pid, KERF_UNKNOWN },
				   .process = process,
				   .name = process_part(process, IMAGE_COMM) };
	int64_t end_ns = s->replay->now_ns;
	return process->start_ns < s->to_ns && end_ns >= s->from_ns &&
			       selection_keeps(s, &subject, NULL, &reading)
		       ? l->take(l->context, process, end_ns, exit)
		       : 0;
}

static int on_process(void *context, struct process *process, enum process_change change,
		      const struct run *event)
{
	return change == PROCESS_ENDED ? end_life(context, process, event) : 0;
}

static int on_end(void *context)
{
	struct lives *l = context;
	size_t at = 0;
	for (const struct process *living;
	     (living = slots_next(&export_replay(l->export)->processes.living, &at));)
		TRY(end_life(l, living, NULL));
	return 0;
}

void lives_attach(struct lives *l)
{
	l->consumer = (struct consumer){ .process = on_process, .end = on_end, .context = l };
	replay_add(export_replay(l->export), &l->consumer);
}

struct kerf_value lives_exit_field(const struct run *exit, const char *name)
{
	return exit ? group_value(exit->group, type_field(exit->group->type, name), exit->event)
		    : VALUE_ABSENT;
}
