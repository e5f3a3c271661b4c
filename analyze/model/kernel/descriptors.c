#include "analyze/model/kernel/descriptors.h"

#include "analyze/model/kernel/file_table.h"
#include "format/cleanup.h"

/* As nearly all architectures have them. */
enum {
	OPEN_CLOSES_ON_EXEC = 02000000,
	RANGE_CLOSES_ON_EXEC = 4,
	CONTROL_DUPLICATE = 0,
	CONTROL_SET_FLAGS = 2,
	CONTROL_DUPLICATE_CLOSING = 1030,
	IOCTL_KEEP_ON_EXEC = 0x5450,
	IOCTL_CLOSE_ON_EXEC = 0x5451,
};

/* The places of a type's fields. */
struct descriptor_plan {
	int fd, path, folder, flags, command, last;
};

/* A call whose result will stand for a path. */
struct pending {
	const struct syscall *call;
	struct path_text *path; /* may be NULL */
	bool closes_on_exec;
};

static void table_free(struct file_table *table)
{
	file_table_clear(table);
	free(table);
}

static void pending_free(struct pending *pending)
{
	path_text_release(pending->path);
	free(pending);
}

static struct file_table *table_of(const struct descriptors *d, int32_t pid)
{
	const struct slot *slot = slots_find(&d->tables, hash_word(0, (uint32_t)pid));
	return slot ? slot->item : NULL;
}

static void remove_table(struct descriptors *d, int32_t pid)
{
	struct file_table *table = table_of(d, pid);
	if (table) {
		slots_remove(&d->tables, hash_word(0, (uint32_t)pid), table);
		table_free(table);
	}
}

static void forget(struct descriptors *d, int32_t pid)
{
	size_t at = 0;
	for (struct pending *pending; (pending = slots_next(&d->pending, &at));)
		pending_free(pending);
	slots_clear(&d->pending);
	if (pid != KERF_UNKNOWN) {
		remove_table(d, pid);
		return;
	}
	at = 0;
	for (struct file_table *table; (table = slots_next(&d->tables, &at));)
		table_free(table);
	slots_clear(&d->tables);
}

void descriptors_forget(struct descriptors *d, const struct gap *gap)
{
	if (gap->pid == KERF_UNKNOWN)
		d->blind_until_ns = MAX(d->blind_until_ns, gap->until_ns);
	forget(d, gap->pid);
}

void descriptors_free(struct descriptors *d)
{
	forget(d, KERF_UNKNOWN);
	slots_free(&d->tables);
	slots_free(&d->pending);
	buffer_free(&d->path);
	free(d->plans);
}

/* NULL when memory ran out. */
static struct file_table *make_table(struct descriptors *d, int32_t pid)
{
	struct file_table *table = table_of(d, pid);
	AUTO_FREE struct file_table *fresh = table ? NULL : calloc(1, sizeof(*fresh));
	return fresh && slots_add(&d->tables, hash_word(0, (uint32_t)pid), fresh) ? TAKE_PTR(fresh)
										  : table;
}

static int set(struct descriptors *d, int32_t pid, int64_t fd, struct path_text *path,
	       bool closes_on_exec)
{
	if (pid == KERF_UNKNOWN || !d->sees_closes || d->calls->replay->now_ns < d->blind_until_ns)
		return 0;
	struct file_table *table = make_table(d, pid);
	return table && file_table_set(table, fd, path, closes_on_exec)
		       ? 0
		       : kerf_no_memory(d->calls->replay->err);
}

int descriptors_follow(struct descriptors *d, const struct process *process,
		       enum process_change change)
{
	if (change == PROCESS_EXECUTED)
		return 0;
	remove_table(d, process->pid);
	const struct file_table *parents =
		change == PROCESS_STARTED && process->parent && process->start_ns != TIME_UNKNOWN
			? table_of(d, process->parent->pid)
			: NULL;
	struct file_table *own = parents ? make_table(d, process->pid) : NULL;
	return !parents || (own && file_table_copy(own, parents))
		       ? 0
		       : kerf_no_memory(d->calls->replay->err);
}

int descriptors_bind(struct descriptors *d, const struct kerf_type *type, bool *fields)
{
	const struct call_type *call = &d->calls->types[type->id];
	bool is_file = !strcmp(type->name, "proc:file");
	if (!ARRAY_RESERVE(d->plans, d->plan_capacity, type->id + 1))
		return kerf_no_memory(d->calls->replay->err);
	if (!is_file && !(call->is_call && call->side == PAIR_BEGIN))
		return 0;
	enum call_effect effect = call->call ? call->call->effect : CALL_PLAIN;
	bool changes = is_file || effect >= CALL_OPENS;
	d->sees_closes |= effect == CALL_CLOSES && !type_attribute(type, "filter");
	d->plans[type->id] = (struct descriptor_plan){
		.fd = bind_field(type, "fd fildes oldfd out_fd fd_out epfd", fields),
		.path = bind_field(type, "filename pathname path oldname dir_name", fields),
		.folder = bind_field(type, "dfd olddfd", fields),
		.flags = changes ? bind_field(type, "flags arg close_on_exec", fields) : -1,
		.command = changes ? bind_field(type, "cmd", fields) : -1,
		.last = changes ? bind_field(type, "max_fd", fields) : -1,
	};

	/* What a symbolic link holds is no file that the call touches. */
	if (call->call && !strncmp(call->call->name.text, "symlink", strlen("symlink"))) {
		d->plans[type->id].path = bind_field(type, "newname", fields);
		d->plans[type->id].folder = bind_field(type, "newdfd", fields);
	}
	return is_file;
}

int descriptors_take(struct descriptors *d, const struct run *event)
{
	const struct descriptor_plan *plan = &d->plans[event->group->type->id];
	struct kerf_value text = event_value(event, plan->path);
	struct path_text *path =
		text.kind == KERF_STRING ? path_text_new(text.text, text.size) : NULL;
	int result = set(d, run_origin(event)->pid, event_integer(event, plan->fd, -1), path,
			 event_integer(event, plan->flags, true));
	path_text_release(path);
	return result;
}

static struct kerf_value text_of(const struct file_entry *entry)
{
	return entry ? value_text(entry->path->text, entry->path->size) : VALUE_ABSENT;
}

/* A relative path stays one where its folder is unknown. ".." is kept, as a link may precede it. */
static struct kerf_value resolve(struct descriptors *d, struct kerf_value name,
				 const struct file_entry *folder)
{
	if (!folder || (name.size && *name.text == '/'))
		return name.size ? name : VALUE_ABSENT;
	while (name.size && *name.text == '.' && (name.size == 1 || name.text[1] == '/'))
		name = value_text(name.text + MIN(name.size, 2), name.size - MIN(name.size, 2));
	d->path.len = 0;
	buffer_add(&d->path, folder->path->text, folder->path->size);
	if (name.size && d->path.len && d->path.data[d->path.len - 1] != '/')
		buffer_byte(&d->path, '/');
	buffer_add(&d->path, name.text, name.size);
	return d->path.failed ? VALUE_ABSENT : value_text(d->path.data, d->path.len);
}

static uint64_t thread_hash(const struct run *event)
{
	return hash_word(0, (uint32_t)run_origin(event)->tid);
}

static struct pending *take_pending(struct descriptors *d, const struct run *event)
{
	const struct slot *slot = slots_find(&d->pending, thread_hash(event));
	struct pending *pending = slot ? slot->item : NULL;
	if (slot)
		slots_vacate(&d->pending, slot);
	return pending;
}

static int await(struct descriptors *d, const struct syscall *call, const struct run *event,
		 struct kerf_value path, bool closes_on_exec)
{
	struct pending *pending = take_pending(d, event);
	if (pending)
		pending_free(pending);
	if (!(pending = malloc(sizeof(*pending))))
		return kerf_no_memory(d->calls->replay->err);
	*pending = (struct pending){ call, path.size ? path_text_new(path.text, path.size) : NULL,
				     closes_on_exec };
	if (slots_add(&d->pending, thread_hash(event), pending))
		return 0;
	pending_free(pending);
	return kerf_no_memory(d->calls->replay->err);
}

static int control(struct descriptors *d, const struct syscall *call, const struct run *event,
		   struct file_entry *entry)
{
	const struct descriptor_plan *plan = &d->plans[event->group->type->id];
	int64_t command = event_integer(event, plan->command, -1);
	bool is_ioctl = *call->name.text == 'i';
	if (!is_ioctl && (command == CONTROL_DUPLICATE || command == CONTROL_DUPLICATE_CLOSING))
		return await(d, call, event, text_of(entry), command);
	if (entry && !is_ioctl && command == CONTROL_SET_FLAGS)
		entry->closes_on_exec = event_integer(event, plan->flags, 1) & 1;
	if (entry && is_ioctl && (command == IOCTL_KEEP_ON_EXEC || command == IOCTL_CLOSE_ON_EXEC))
		entry->closes_on_exec = command == IOCTL_CLOSE_ON_EXEC;
	return 0;
}

/* A number is free as soon as its close begins. What may close on an exec is taken to. */
static int change(struct descriptors *d, const struct syscall *call, const struct run *event,
		  struct file_table *table, struct kerf_value *path)
{
	const struct descriptor_plan *plan = &d->plans[event->group->type->id];
	int64_t fd = event_integer(event, plan->fd, -1),
		flags = event_integer(event, plan->flags, 0);
	switch (call->effect) {
	case CALL_OPENS:
		return await(d, call, event, *path,
			     flags & OPEN_CLOSES_ON_EXEC || !strcmp(call->name.text, "openat2"));
	case CALL_MAKES:
		return await(d, call, event, value_string(call->makes), true);
	case CALL_CONTROLS:
		return control(d, call, event, file_table_find(table, fd));
	case CALL_CLOSES:
		*path = resolve(d, value_text("", 0), file_table_find(table, fd));
		return table ? set(d, run_origin(event)->pid, fd, NULL, false) : 0;
	case CALL_CLOSES_RANGE:
		*path = VALUE_ABSENT;
		if (table && fd >= 0)
			file_table_close_range(table, fd,
					       event_integer(event, plan->last, INT64_MAX),
					       flags & RANGE_CLOSES_ON_EXEC);
		return 0;
	default:
		return await(d, call, event, *path, flags & OPEN_CLOSES_ON_EXEC);
	}
}

int descriptors_enter(struct descriptors *d, const struct syscall *call, const struct run *event,
		      struct kerf_value *ret_path)
{
	const struct descriptor_plan *plan = &d->plans[event->group->type->id];
	struct file_table *table = table_of(d, run_origin(event)->pid);
	struct kerf_value name = event_value(event, plan->path);
	int folder = plan->folder < 0 ? plan->fd : plan->folder;
	if (name.kind == KERF_STRING)
		*ret_path = resolve(d, name,
				    file_table_find(table, (int32_t)event_integer(event, folder,
										  FILE_TABLE_CWD)));
	else
		*ret_path = text_of(
			plan->path < 0 ? file_table_find(table, event_integer(event, plan->fd, -1))
				       : NULL);
	return call->effect >= CALL_OPENS ? change(d, call, event, table, ret_path) : 0;
}

int descriptors_exit(struct descriptors *d, const struct syscall *call, const struct run *event)
{
	int32_t pid = run_origin(event)->pid;
	int64_t ret = event_integer(event, calls_type(d->calls, event)->ret, -1);
	if (call->effect == CALL_EXECUTES && !ret && table_of(d, pid))
		file_table_execute(table_of(d, pid));
	if (call->effect < CALL_OPENS || call->effect == CALL_CLOSES ||
	    call->effect == CALL_CLOSES_RANGE)
		return 0;

	/* Without its entry, what the result stands for is unknown. */
	struct pending *pending = take_pending(d, event);
	bool is_own = pending && pending->call == call;
	int result =
		ret < 0 || (call->effect == CALL_CONTROLS && !is_own)
			? 0
			: set(d, pid, call->effect == CALL_MOVES ? FILE_TABLE_CWD : ret,
			      is_own ? pending->path : NULL, is_own && pending->closes_on_exec);
	if (pending)
		pending_free(pending);
	return result;
}
