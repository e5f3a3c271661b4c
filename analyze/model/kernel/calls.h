/* Which system call an event is about, however the trace spells it. */
#pragma once

#include "analyze/model/kernel/kinds.h"

/* From here on they are the kernel's own, with which a call ends that a signal has interrupted. */
#define FIRST_RESTART_ERRNO 512

enum call_effect {
	CALL_PLAIN,
	CALL_READS,
	CALL_WRITES,
	CALL_FORKS, /* the child returns too */
	CALL_EXECUTES,
	CALL_ENDS, /* it never returns */
	/* These change descriptors, or the working directory. */
	CALL_OPENS,
	CALL_MAKES, /* something that has no path */
	CALL_DUPLICATES,
	CALL_CONTROLS,
	CALL_CLOSES,
	CALL_CLOSES_RANGE,
	CALL_MOVES,
};

/* There is one of each name. */
struct syscall {
	struct kerf_value name; /* as strace has it; it ends with a NUL */
	enum call_effect effect;
	const char *makes;
	uint32_t number;  /* in the order of first sight */
	bool is_typed[2]; /* the trace has a type of its own for that side */
};

struct call_type {
	struct syscall *call; /* NULL where a field has its number */
	enum pair_side side;
	bool is_call, is_old; /* the second: its exit does not tell the call */
	int number, ret;
};

/* Starts as { 0 }, but for the replay. */
struct calls {
	struct replay *replay;
	struct call_type *types; /* by id */
	size_t type_capacity;
	struct slots by_name, by_number, by_thread;
	bool has_raw_entries;
	struct arena arena;
};

void calls_free(struct calls *calls);
/* Whether a type is a call's entry or exit; and for the second, its entry. */
bool calls_have_type(const struct kerf_type *type);
bool calls_begin_with(const struct builtin_pair *pair, const struct kerf_type *type);
/* 1 for the type of an entry or an exit. */
int calls_bind(struct calls *calls, const struct kerf_type *type, bool *fields);

static inline const struct call_type *calls_type(const struct calls *calls, const struct run *event)
{
	return &calls->types[event->group->type->id];
}

int calls_look_up(struct calls *calls, const struct run *event, const struct syscall **ret);

/* *ret is NULL for an event that repeats another. */
static inline int calls_identify(struct calls *calls, const struct run *event,
				 const struct syscall **ret)
{
	const struct call_type *type = calls_type(calls, event);
	return LIKELY((*ret = type->call) && !type->is_old) ? 0 : calls_look_up(calls, event, ret);
}

static inline bool call_has_failed(const struct kerf_value *ret)
{
	return ret->kind == KERF_SIGNED && ret->i < 0 && ret->i >= -4095;
}

/* "ENOENT", or its number, for what a call has returned. Absent for a success. */
struct kerf_value calls_errno(const struct calls *calls, const struct kerf_value *ret);
