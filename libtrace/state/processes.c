#include "libtrace/state/processes.h"

#include <stdlib.h>

const char *const image_part_names[IMAGE_PARTS] = { "comm", "filename", "argv", "uid", "cgroup" };

struct process_plan {
	enum {
		PLAN_UNKNOWN,
		PLAN_NONE,
		PLAN_FORK,
		PLAN_EXEC,
		PLAN_EXIT,
		PLAN_PRESENT,
		PLAN_VANISHED
	} kind;
	int child_pid, parent_pid, parts[IMAGE_PARTS];
};

static void image_release(struct process_image *image)
{
	if (image && !--image->refs)
		free(image);
}

void process_release(struct process *process)
{
	while (process && !--process->refs) {
		struct process *parent = process->parent;
		image_release(process->image);
		free(process);
		process = parent;
	}
}

void processes_free(struct processes *processes)
{
	size_t at = 0;
	for (struct process *process; (process = slots_next(&processes->living, &at));)
		process_release(process);
	slots_free(&processes->living);
	free(processes->plans);
	*processes = (struct processes){ 0 };
}

static int tell(struct processes *processes, struct process *process, enum process_change change,
		const struct run *event)
{
	return processes->changed ? processes->changed(processes->context, process, change, event)
				  : 0;
}

int processes_end(struct processes *processes, struct process *process, const struct run *event)
{
	process->alive = false;
	int r = tell(processes, process, PROCESS_ENDED, event);
	slots_remove(&processes->living, hash_word(0, (uint32_t)process->pid), process);
	process_release(process);
	return r;
}

int processes_start(struct processes *processes, int32_t pid, struct process *parent,
		    int64_t start_ns, const struct run *event, struct process **ret,
		    struct kerf_err *err)
{
	struct process *process = malloc(sizeof(*process));
	if (!process)
		return kerf_no_memory(err);
	*process = (struct process){
		.pid = pid,
		.refs = 1,
		.id = ++processes->count,
		.parent = process_hold(parent),
		.image = parent ? parent->image : NULL,
		.start_ns = start_ns,
		.alive = true,
		.marked = parent && parent->marked,
	};
	if (process->image)
		process->image->refs++;

	struct process *earlier = processes_find(processes, pid);
	int r = earlier ? processes_end(processes, earlier, NULL) : 0;
	if (r == 0 && !slots_add(&processes->living, hash_word(0, (uint32_t)pid), process))
		r = kerf_no_memory(err);
	if (r < 0) {
		process_release(process);
		return r;
	}
	*ret = process;
	return tell(processes, process, PROCESS_STARTED, event);
}

int processes_execute(struct processes *processes, struct process *process,
		      const struct kerf_value *parts, const struct run *event, struct kerf_err *err)
{
	size_t bytes = sizeof(struct process_image);
	for (size_t i = 0; i < IMAGE_PARTS; i++)
		bytes += value_extent(&parts[i]);
	struct process_image *image = malloc(bytes);
	if (!image)
		return kerf_no_memory(err);

	char *memory = (char *)(image + 1);
	image->refs = 1;
	for (size_t i = 0; i < IMAGE_PARTS; i++)
		image->parts[i] = value_copy(&parts[i], &memory);
	image_release(process->image);
	process->image = image;
	return tell(processes, process, PROCESS_EXECUTED, event);
}

static struct process_plan make_plan(const struct kerf_type *type)
{
	static const char *const names[] = {
		[PLAN_FORK] = "proc:fork",	   [PLAN_EXEC] = "proc:exec",
		[PLAN_EXIT] = "proc:exit",	   [PLAN_PRESENT] = "proc:present",
		[PLAN_VANISHED] = "proc:vanished",
	};
	struct process_plan plan = { .kind = PLAN_NONE };
	for (unsigned kind = PLAN_FORK; kind < COUNT_OF(names); kind++)
		if (!strcmp(type->name, names[kind]))
			plan.kind = kind;
	plan.child_pid = type_field(type, "child_pid");
	plan.parent_pid = type_field(type, "parent_pid");
	for (size_t i = 0; i < IMAGE_PARTS; i++)
		plan.parts[i] = type_field(type, image_part_names[i]);
	return plan;
}

bool processes_wants(const struct kerf_type *type)
{
	return make_plan(type).kind != PLAN_NONE;
}

static int32_t pid_in(const struct run *event, int field)
{
	struct kerf_value value = group_value(event->group, field, event->event);
	int64_t pid = value_integer(&value, KERF_UNKNOWN);
	return pid < 0 || pid > INT32_MAX ? KERF_UNKNOWN : (int32_t)pid;
}

static int apply(struct processes *processes, const struct process_plan *plan,
		 const struct run *event, struct kerf_err *err)
{
	int32_t pid = run_origin(event)->pid;
	struct process *process = processes_find(processes, pid);
	if (plan->kind == PLAN_VANISHED) /* nobody knows when it ended, or whether */
		return process ? processes_end(processes, process, NULL) : 0;
	if (pid != KERF_UNKNOWN && (!process || plan->kind == PLAN_PRESENT)) {
		struct process *parent = processes_find(processes, pid_in(event, plan->parent_pid));
		TRY(processes_start(processes, pid, parent, TIME_UNKNOWN, NULL, &process, err));
	}

	if (plan->kind == PLAN_FORK) {
		int32_t child_pid = pid_in(event, plan->child_pid);
		if (child_pid == KERF_UNKNOWN || child_pid == pid)
			return 0; /* a new thread */
		return processes_start(processes, child_pid, process, run_time(event), event,
				       &process, err);
	}
	if (!process || plan->kind == PLAN_EXIT)
		return process ? processes_end(processes, process, event) : 0;

	struct kerf_value parts[IMAGE_PARTS];
	for (size_t i = 0; i < IMAGE_PARTS; i++)
		parts[i] = group_value(event->group, plan->parts[i], event->event);
	return processes_execute(processes, process, parts, event, err);
}

int processes_run(struct processes *processes, const struct run *run, struct kerf_err *err)
{
	const struct kerf_type *type = run->group->type;
	if (!ARRAY_RESERVE(processes->plans, processes->plan_capacity, type->id + 1))
		return kerf_no_memory(err);
	struct process_plan *plan = &processes->plans[type->id];
	if (UNLIKELY(plan->kind == PLAN_UNKNOWN))
		*plan = make_plan(type);
	if (plan->kind == PLAN_NONE || !run->group->columns)
		return 0;

	for (struct run event = run_first(run); run_has(run, &event); run_step(&event))
		TRY(apply(processes, plan, &event, err));
	return 0;
}
