/*
 * System calls. The set takes each call's own tracepoint for its entry, but one for all exits: the
 * kernel has none of its own for a return from a signal handler, or for a call that it did not
 * enter.
 */
#include <stdio.h>

#include "format/cleanup.h"
#include "record/sources/kernel/kernel.h"
#include "record/sources/tracefs/root.h"

#define ENTER "sys_enter_"
#define MOST_ERRNO 200
/* The most that the kernel copies of a path. */
#define PATH_BYTES "165"

/* Before Linux 6.19, a probe on the tracepoint reads a path. Each is slow to remove, so few have
 * one. */
static const char *const probed_calls[] = { "open",	"openat",   "openat2",	  "creat",
					    "execve",	"chdir",    "access",	  "faccessat2",
					    "newstat",	"newlstat", "newfstatat", "statx",
					    "readlink", "unlink",   "unlinkat",	  "mkdir",
					    "mkdirat",	"rename",   "renameat",	  "renameat2" };

static bool is_exec(const struct tap *tap)
{
	return !strncmp(tap->event->name, ENTER "execve", strlen(ENTER "execve"));
}

int calls_release_exec(struct kernel *k, struct kerf_err *err)
{
	struct calls *c = &k->calls;
	struct kerf_value values[16];
	if (!c->exec.tap || (c->launched_ns > recorder_time_of(k->recorder, k->merge.reached) &&
			     !k->recorder->workload.ended))
		return 0;
	struct hit exec = TAKE(c->exec, (struct hit){ 0 });
	layout_read(&exec.tap->layout, &c->exec_record, &k->scratch, exec.values = values);
	return kernel_write(k, &exec, err);
}

/* Of what the recorder's child does, only the exec that succeeds is the command's. */
static int is_recorded(struct kernel *k, struct hit *hit, struct kerf_err *err)
{
	struct calls *c = &k->calls;
	if (LIKELY(hit->time_ns >= c->launched_ns) || hit->origin.pid != k->recorder->launcher.pid)
		return hit->origin.pid != c->own_pid;
	if (!is_exec(hit->tap))
		return 0;
	c->exec_bytes.len = 0;
	buffer_add(&c->exec_bytes, hit->record->data, (size_t)hit->record->size);
	TRY(buffer_check(&c->exec_bytes, err));
	c->exec = *hit;
	c->exec_record =
		(struct tep_record){ .data = c->exec_bytes.data, .size = hit->record->size };
	return 0;
}

static int take_entry(struct kernel *k, struct hit *hit, struct kerf_err *err)
{
	struct tap *tap = hit->tap;
	if (UNLIKELY(tap->call_number < 0)) {
		unsigned long long number = 0;
		tep_read_number_field(tap->number_field, hit->record->data, &number);
		tap->call_number = (int)number;
		if (!slots_add(&k->calls.by_number, hash_word(0, (uint32_t)number), tap))
			return kerf_no_memory(err);
	}
	if (hit->thread) {
		hit->thread->call = tap;
		hit->thread->losses = k->losses + 1;
	}
	return is_recorded(k, hit, err);
}

/* A call that replaces the registers, as an exec and a return from a handler do, loses its number.
 */
static bool ends(const struct tap *call, int64_t number)
{
	return call->call_number == number || number < 0 || is_exec(call);
}

static int take_exit(struct kernel *k, struct hit *hit, struct kerf_err *err)
{
	struct thread *thread = hit->thread;
	int64_t number = hit->values[0].i;
	const struct tap *call = thread ? TAKE(thread->call, NULL) : NULL;
	uint64_t losses = thread ? TAKE(thread->losses, k->losses + 1) : 0;
	int is_kept = is_recorded(k, hit, err);
	if (UNLIKELY(losses != k->losses + 1)) {
		/* It is a new thread, or its entry may be lost. */
		const struct slot *slot =
			slots_find(&k->calls.by_number, hash_word(0, (uint32_t)number));
		call = slot && (losses || !hit->values[1].i) ? slot->item : NULL;
	} else if (UNLIKELY(!call && is_kept > 0 && hit->values[1].i)) {
		TRY(recorder_warn(
			k->recorder, "lone_exits",
			"some system calls have only their exits: the kernel enters none that seccomp refuses or that it lacks, and shows none of a 32-bit program, whose calls then get wrong names",
			err));
	}
	if (LIKELY(call && call->answer && ends(call, number))) {
		hit->tap = call->answer;
		hit->values++;
	}
	return is_kept;
}

static bool is_path(const struct tep_format_field *f)
{
	return strstr(f->type, "char *") && (strstr(f->name, "name") || !strcmp(f->name, "path"));
}

/* The probe has all the arguments, and takes the tracepoint's place. NULL if it cannot be made. */
static struct tep_event *probe_paths(struct kernel *k, struct tap *tap)
{
	AUTO(buffer_free) struct buffer target = { 0 };
	struct tep_event *probe;
	buffer_printf(&target, "syscalls.%s", tap->event->name);
	for (const struct tep_format_field *f = tap->event->format.fields; f; f = f->next)
		buffer_printf(&target, is_path(f) ? " %s=+0($%s):ustring" : " %s=$%s", f->name,
			      f->name);
	if (instance_add_probe(k->instance, "e", buffer_string(&target), &probe, NULL) < 0)
		return NULL;
	for (uint32_t i = 0; i < tap->layout.type.field_count; i++)
		layout_move_field(&tap->layout, (int)i,
				  tep_find_field(probe, tap->layout.fields[i].name));
	tap->number_field = probe->format.fields;
	return probe;
}

static bool is_probed(const struct kernel *k, const char *call)
{
	for (size_t i = 0; i < COUNT_OF(probed_calls); i++)
		if (!strcmp(call, probed_calls[i]))
			return !instance_has(k->instance, "syscall_user_buf_size");
	return false;
}

/* The type of its exit, which has no tracepoint of its own. */
static int make_answer(struct kernel *k, struct tap *entry, struct kerf_err *err)
{
	const char *call = entry->event->name + strlen(ENTER);
	struct tap *answer = ARENA_NEW(&k->arena, struct tap, 1);
	char name[128];
	snprintf(name, sizeof(name), "syscalls:sys_exit_%s", call);
	if (!(entry->answer = answer))
		return kerf_no_memory(err);
	return recorder_add_type(k->recorder, KERNEL_SOURCE, name,
				 k->calls.exits->layout.fields + 1, 1, 0, &answer->type, err);
}

int calls_turn_on(struct kernel *k, struct tap *tap, const char *filter, struct kerf_err *err)
{
	struct calls *c = &k->calls;
	struct tep_event *event = tap->event;
	c->has_any = true;
	tap->take = is_recorded;
	if (strncmp(event->name, ENTER, strlen(ENTER)) != 0)
		return c->exits && !strcmp(event->system, "syscalls")
			       ? 0
			       : tap_turn_on(k, tap, event, filter, err);

	const char *call = event->name + strlen(ENTER);
	tap->number_field = event->format.fields;
	tap->call_number = -1;
	if (is_probed(k, call)) {
		event = (filter ? NULL : probe_paths(k, tap)) ?: event;
		c->lacks_paths |= event == tap->event;
	}
	if (c->exits) {
		tap->take = take_entry;
		TRY(make_answer(k, tap, err));
	}
	if (!strcmp(call, "close"))
		TRY(open_files_declare(k->recorder, &c->files, err));
	TRY(calls_label(tap, &k->arena, err));
	k->taps[(uint16_t)tap->event->id] = tap;
	return tap_turn_on(k, tap, event, filter, err);
}

/* Who has chosen another engine gets no BPF here either. */
static int open_rings(struct kernel *k, struct kerf_err *err)
{
	if (k->recorder->engine != &bpf_engine)
		return 0;
	int result = call_rings_open(k->instance, k->calls.exits->event,
				     threads_are_all(&k->threads), &k->calls.rings, err);
	if (result == -ENOTSUP)
		message_detail("system calls go through tracefs, and not BPF: %s", err->message);
	else if (result == 0)
		message_detail("common system calls go through BPF");
	return result == -ENOTSUP ? 0 : result;
}

int calls_want_all(struct kernel *k, const char *what UNUSED, const char *filter,
		   struct kerf_err *err)
{
	struct calls *c = &k->calls;
	if (!tracefs_has("events/raw_syscalls/sys_exit/format"))
		return WISH_LACKED;
	if (!c->exits) {
		if (!(c->exits = tap_new(k, "raw_syscalls", "sys_exit", err)))
			return -EINVAL;
		c->exits->take = take_exit;
		TRY(filter ? 0 : open_rings(k, err));
		TRY(tap_turn_on(k, c->exits, c->exits->event, filter, err));
	}
	int count = wishes_grant_glob(k, "syscalls:" ENTER "*", filter, err);
	if (count)
		return MIN(count, 0);
	c->exits->take = is_recorded;
	c->lacks_paths = true;
	return MIN(wishes_grant_glob(k, "raw_syscalls:sys_enter", filter, err), 0);
}

/* Their numbers differ between architectures. */
static int name_errors(struct recorder *r, struct kerf_err *err)
{
	struct kerf_value names[MOST_ERRNO];
	for (int i = 0; i < MOST_ERRNO; i++)
		names[i] = value_string(i ? strerrorname_np(i) : NULL);
	return recorder_set_fact(r, "errno_names", value_array(names, MOST_ERRNO), err);
}

int calls_prepare(struct kernel *k, struct kerf_err *err)
{
	struct calls *c = &k->calls;
	c->own_pid = getpid();
	c->launched_ns = k->recorder->launcher.pid ? INT64_MAX : INT64_MIN;
	if (!c->has_any)
		return 0;
	if (instance_has(k->instance, "syscall_user_buf_size"))
		TRY(instance_write(k->instance, "syscall_user_buf_size", PATH_BYTES, err));
	if (c->lacks_paths)
		TRY(recorder_lack(
			k->recorder, "the paths of system calls",
			"this kernel cannot read them" ENGINE_REMEDY
			"CONFIG_FTRACE_SYSCALLS, and Linux 6.19, or 5.15 with probe events and no --filter",
			err));
	return name_errors(k->recorder, err);
}

int calls_changed(struct kernel *k, struct member *member, enum member_change change,
		  struct kerf_err *err)
{
	struct calls *c = &k->calls;
	if (member->is_command && change == MEMBER_EXECUTED)
		c->launched_ns = MIN(c->launched_ns, member->last_ns);
	bool is_first =
		change == MEMBER_PRESENT || (change == MEMBER_STARTED && member->is_command);
	return c->files && is_first ? open_files_write(k->recorder, c->files, member, err) : 0;
}
