/*
 * A set of variables: a tree whose inner nodes are hashes and whose leaves hold values.
 *
 * A constructor is held as an array of its name and its arguments.
 */
#pragma once

#include "format/slots.h"
#include "format/value.h"

struct variable {
	struct held held; /* absent in a hash */
	void *watchers;	  /* the listener's */
	int32_t pid;	  /* of the last assignment */
	bool by_pointer;  /* it has been assigned with an application's %p among its keys */
	bool contested;	  /* and more than one process has assigned it */
	uint8_t depth;
	struct variable *parent, *first, *last, *next, *previous;
	uint64_t hash; /* of its whole path */
	struct kerf_value key;
};

struct variables;

struct variables_listener {
	/* After a variable gets its first value, and after each later one if it has watchers. */
	int (*assigned)(void *context, struct variable *variable, bool first);
	/* Before a variable with watchers loses its value. */
	int (*clearing)(void *context, struct variable *variable);
	void *context;
};

struct variables {
	struct variable root;
	struct slots nodes;
	size_t limit; /* on nodes */
	/* Changes whenever a pointer to a leaf may have gone stale. No two sets share one. */
	uint64_t epoch;
	struct variables_listener listener; /* may be all NULL */
};

void variables_init(struct variables *variables, size_t limit);
/* Does not tell the listener. */
void variables_free(struct variables *variables);

/* NULL where there is none. */
struct variable *variables_child(const struct variables *variables, const struct variable *parent,
				 const struct kerf_value *key);
struct variable *variables_find(struct variables *variables, const struct kerf_value *keys,
				size_t count);

/* Assigns, and makes the hashes on the way. -ENOSPC past the limit, with err not set. */
int variables_set(struct variables *variables, const struct kerf_value *keys, size_t count,
		  const struct kerf_value *value, int32_t pid, struct variable **ret,
		  struct kerf_err *err);

static inline bool keys_have_pointer(const struct kerf_value *keys, size_t count)
{
	while (count && keys[count - 1].kind != KERF_POINTER)
		count--;
	return count;
}

static inline void variable_assigned_by(struct variable *variable, int32_t pid)
{
	if (UNLIKELY(variable->pid != pid)) {
		variable->contested = variable->by_pointer;
		variable->pid = pid;
	}
}

/* Assigns to a variable that has a value. */
static inline int variables_update(struct variables *variables, struct variable *variable,
				   const struct kerf_value *value, int32_t pid,
				   struct kerf_err *err)
{
	if (UNLIKELY(!held_set(&variable->held, value)))
		return kerf_no_memory(err);
	variable_assigned_by(variable, pid);
	return variable->watchers
		       ? variables->listener.assigned(variables->listener.context, variable, false)
		       : 0;
}

/* Removes a variable, all below it, and the hashes that this leaves empty. */
int variables_remove(struct variables *variables, struct variable *variable);

/* The next leaf below top after this one, or the first after NULL; NULL at the end. */
struct variable *variables_next_leaf(const struct variable *top, const struct variable *leaf);

/* Fills keys, which has room for PATH_MAX_STEPS, with the path of a variable. Gives its length. */
size_t variable_keys(const struct variable *variable, struct kerf_value *keys);

/* Assigns each variable of from in to. */
int variables_copy(struct variables *to, const struct variables *from, struct kerf_err *err);
