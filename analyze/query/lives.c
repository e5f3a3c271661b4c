#include "analyze/query/lives.h"

static int end_life(struct lives *l, const struct process *process, const struct run *exit)
{
	struct selection *s = l->selection;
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
	     (living = slots_next(&l->selection->replay->processes.living, &at));)
		TRY(end_life(l, living, NULL));
	return 0;
}

void lives_attach(struct lives *l)
{
	l->consumer = (struct consumer){ .process = on_process, .end = on_end, .context = l };
	replay_add(l->selection->replay, &l->consumer);
}

struct kerf_value lives_exit_field(const struct run *exit, const char *name)
{
	return exit ? group_value(exit->group, type_field(exit->group->type, name), exit->event)
		    : VALUE_ABSENT;
}
