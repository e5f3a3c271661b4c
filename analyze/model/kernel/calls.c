#include "analyze/model/kernel/calls.h"

#include <inttypes.h>
#include <stdio.h>
#ifdef HAVE_LIBSECCOMP
#include <seccomp.h>
#endif

#include "format/cleanup.h"

#define MOST_NUMBERS 4096

static const char *const prefixes[][2] = { { "sys_enter", "sys_exit" },
					   { "syscall_entry", "syscall_exit" },
					   { "compat_syscall_entry", "compat_syscall_exit" } };

/* The kernel's function, and the call's name. */
static const char *const renamed[][2] = { { "newstat", "stat" },	{ "newlstat", "lstat" },
					  { "newfstat", "fstat" },	{ "newuname", "uname" },
					  { "sendfile64", "sendfile" }, { "umount", "umount2" } };

static const struct {
	enum call_effect effect;
	const char *names, *makes;
} effects[] = {
	{ CALL_READS, " read pread64 readv preadv preadv2 recv recvfrom recvmsg ", NULL },
	{ CALL_WRITES,
	  " write pwrite64 writev pwritev pwritev2 send sendto sendmsg sendfile splice copy_file_range ",
	  NULL },
	{ CALL_FORKS, " fork vfork clone clone3 ", NULL },
	{ CALL_EXECUTES, " execve execveat ", NULL },
	{ CALL_ENDS, " exit exit_group ", NULL },
	{ CALL_OPENS, " open openat openat2 creat ", NULL },
	{ CALL_MAKES, " socket accept accept4 ", "socket" },
	{ CALL_MAKES, " eventfd eventfd2 ", "eventfd" },
	{ CALL_MAKES, " epoll_create epoll_create1 ", "epoll" },
	{ CALL_MAKES, " timerfd_create ", "timerfd" },
	{ CALL_MAKES, " signalfd signalfd4 ", "signalfd" },
	{ CALL_MAKES, " inotify_init inotify_init1 ", "inotify" },
	{ CALL_MAKES, " memfd_create ", "memfd" },
	{ CALL_MAKES, " pidfd_open ", "pidfd" },
	{ CALL_MAKES, " io_uring_setup ", "io_uring" },
	{ CALL_DUPLICATES, " dup dup2 dup3 ", NULL },
	{ CALL_CONTROLS, " fcntl fcntl64 ioctl ", NULL },
	{ CALL_CLOSES, " close ", NULL },
	{ CALL_CLOSES_RANGE, " close_range ", NULL },
	{ CALL_MOVES, " chdir fchdir ", NULL },
};

void calls_free(struct calls *c)
{
	free(c->types);
	slots_free(&c->by_name);
	slots_free(&c->by_number);
	slots_free(&c->by_thread);
	arena_free(&c->arena);
}

/* NULL when memory ran out. */
static struct syscall *call_named(struct calls *c, const char *name)
{
	char word[80];
	for (size_t i = 0; i < COUNT_OF(renamed); i++)
		name = strcmp(name, renamed[i][0]) ? name : renamed[i][1];
	struct kerf_value text = value_string(name);
	uint64_t hash = value_hash(0, &text);
	const struct slot *slot = slots_find(&c->by_name, hash);
	if (slot)
		return slot->item;

	struct syscall *call = ARENA_NEW(&c->arena, struct syscall, 1);
	if (!call || !(text.text = arena_text(&c->arena, name, text.size)))
		return NULL;
	*call = (struct syscall){ .name = text, .number = (uint32_t)c->by_name.count };
	snprintf(word, sizeof(word), " %s ", name);
	for (size_t i = 0; i < COUNT_OF(effects); i++)
		if (strstr(effects[i].names, word)) {
			call->effect = effects[i].effect;
			call->makes = effects[i].makes;
		}
	return slots_add(&c->by_name, hash, call) ? call : NULL;
}

/* Up to LTTng 2.5, an entry is sys_NAME, and one type without a number has all exits. */
static const char *old_name_in(const struct kerf_type *type, enum pair_side *ret_side)
{
	const char *name = type->name + (strncmp(type->name, "compat_", 7) ? 0 : 7);
	*ret_side = strcmp(name, "exit_syscall") ? PAIR_BEGIN : PAIR_END;
	if (type_attribute(type, "source") || strchr(name, ':'))
		return NULL;
	return *ret_side == PAIR_END ? "" : !strncmp(name, "sys_", 4) && name[4] ? name + 4 : NULL;
}

/* The call's name, which is empty for a type of all calls; NULL for any other type. */
static const char *name_in(const struct kerf_type *type, enum pair_side *ret_side)
{
	const char *name = event_name(type);
	for (size_t i = 0; i < COUNT_OF(prefixes); i++)
		for (*ret_side = PAIR_BEGIN; *ret_side <= PAIR_END; (*ret_side)++) {
			size_t len = strlen(prefixes[i][*ret_side]);
			if (!strncmp(name, prefixes[i][*ret_side], len) &&
			    (!name[len] || name[len] == '_'))
				return name + len + !!name[len];
		}
	return NULL;
}

bool calls_have_type(const struct kerf_type *type)
{
	enum pair_side side;
	return name_in(type, &side) || old_name_in(type, &side);
}

bool calls_begin_with(const struct builtin_pair *pair UNUSED, const struct kerf_type *type)
{
	enum pair_side side;
	return (name_in(type, &side) || old_name_in(type, &side)) && side == PAIR_BEGIN;
}

int calls_bind(struct calls *c, const struct kerf_type *type, bool *fields)
{
	struct call_type own = { .is_call = true, .number = -1, .ret = -1 };
	const char *name = name_in(type, &own.side);
	if (!ARRAY_RESERVE(c->types, c->type_capacity, type->id + 1))
		return kerf_no_memory(c->replay->err);
	own.is_old = !name && (name = old_name_in(type, &own.side));
	if (!name || (!*name && !own.is_old && (own.number = bind_field(type, "id", fields)) < 0))
		return 0;
	if (*name && !(own.call = call_named(c, name)))
		return kerf_no_memory(c->replay->err);
	if (own.call)
		own.call->is_typed[own.side] = true;
	if (own.side == PAIR_END)
		own.ret = bind_field(type, "ret", fields);
	c->has_raw_entries |= !own.call && own.side == PAIR_BEGIN;
	c->types[type->id] = own;
	return 1;
}

/* The caller frees it. NULL where it is unknown. */
static char *name_of_number(struct kerf_value arch UNUSED, int number UNUSED)
{
#ifdef HAVE_LIBSECCOMP
	char machine[32] = "";
	if (arch.kind == KERF_STRING)
		snprintf(machine, sizeof(machine), "%.*s", (int)arch.size, arch.text);
	uint32_t token =
		seccomp_arch_resolve_name(!strncmp(machine, "armv", 4)		     ? "arm"
					  : *machine == 'i' && strstr(machine, "86") ? "x86"
										     : machine);
	errno = 0;
	char *name = token ? seccomp_syscall_resolve_num_arch(token, number) : NULL;
	if (errno == ENOMEM)
		memory_note_lack();
	return name;
#else
	return NULL;
#endif
}

/* A return from a signal handler has lost its number by its exit. */
static struct syscall *learn_number(struct calls *c, int64_t number, uint64_t hash)
{
	char numbered[32] = "syscall_unknown";
	bool is_kept = c->by_number.count < MOST_NUMBERS;
	AUTO_FREE char *name = is_kept && number >= 0 && number <= INT32_MAX
				       ? name_of_number(replay_fact(c->replay, "arch"), (int)number)
				       : NULL;
	if (is_kept)
		snprintf(numbered, sizeof(numbered), "syscall_%" PRId64, number);
	struct syscall *call = call_named(c, name ?: number == -1 ? "rt_sigreturn" : numbered);
	return call && (!is_kept || slots_add(&c->by_number, hash, call)) ? call : NULL;
}

/* An exit that has neither name nor number is of the call that its thread entered last. */
static int follow_thread(struct calls *c, const struct run *event, const struct syscall **ret)
{
	struct syscall *entered = calls_type(c, event)->call;
	uint64_t hash = hash_word(0, (uint32_t)run_origin(event)->tid);
	const struct slot *slot = slots_find(&c->by_thread, hash);
	*ret = entered ?: slot ? slot->item : call_named(c, "unknown");
	if (slot)
		slots_vacate(&c->by_thread, slot);
	return *ret && (!entered || slots_add(&c->by_thread, hash, entered))
		       ? 0
		       : kerf_no_memory(c->replay->err);
}

int calls_look_up(struct calls *c, const struct run *event, const struct syscall **ret)
{
	const struct call_type *type = calls_type(c, event);
	if (type->is_old)
		return follow_thread(c, event, ret);
	int64_t number = event_integer(event, type->number, INT64_MIN);
	uint64_t hash = hash_word(0, (uint64_t)number);
	const struct slot *slot = slots_find(&c->by_number, hash);
	const struct syscall *call = slot ? slot->item : learn_number(c, number, hash);
	if (!call)
		return kerf_no_memory(c->replay->err);
	*ret = c->has_raw_entries && call->is_typed[type->side] ? NULL : call;
	return 0;
}

struct kerf_value calls_errno(const struct calls *c, const struct kerf_value *ret)
{
	static const char *const restarts[] = { "ERESTARTSYS", "ERESTARTNOINTR", "ERESTARTNOHAND",
						"ENOIOCTLCMD", "ERESTART_RESTARTBLOCK" };
	if (!call_has_failed(ret))
		return VALUE_ABSENT;
	size_t code = (size_t)-ret->i;
	struct kerf_value names = replay_fact(c->replay, "errno_names");
	struct kerf_value name = code - FIRST_RESTART_ERRNO < COUNT_OF(restarts)
					 ? value_string(restarts[code - FIRST_RESTART_ERRNO])
				 : names.kind != KERF_ARRAY
					 ? value_string(strerrorname_np((int)code))
				 : code < names.size ? names.items[code]
						     : VALUE_ABSENT;
	return name.kind == KERF_STRING ? name : value_unsigned(code);
}
