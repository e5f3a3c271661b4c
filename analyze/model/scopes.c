#include "analyze/model/scopes.h"

#include "analyze/model/hosts.h"
#include "format/cleanup.h"

/* Above those of all processes. */
#define FIRST_HOST_ID (UINT64_C(1) << 63)

/* What children were forked with: the parent's own set until that changes, and then a copy. */
struct heritage {
	unsigned refs;
	const struct variables *variables;
	struct variables copy;
};

static void release(struct heritage *heritage)
{
	if (heritage && !--heritage->refs) {
		variables_free(&heritage->copy);
		free(heritage);
	}
}

static void scope_free(struct scope *scope)
{
	release(scope->inherited);
	release(scope->bequeathed);
	if (scope->own)
		variables_free(scope->own);
	process_release(scope->process);
	free(scope->own);
	free(scope);
}

void scopes_init(struct scopes *scopes)
{
	variables_init(&scopes->shared, SCOPES_MAX_VARIABLES);
	variables_init(&scopes->recalled, SCOPES_MAX_VARIABLES);
	scopes->shared.listener = scopes->listener;
	scopes->current = &scopes->shared;
}

void scopes_free(struct scopes *scopes)
{
	size_t at = 0;
	for (struct scope *scope; (scope = slots_next(&scopes->by_process, &at));)
		scope_free(scope);
	slots_free(&scopes->by_process);
	variables_free(&scopes->shared);
	variables_free(&scopes->recalled);
}

static struct scope *find(const struct scopes *scopes, const struct process *process)
{
	const struct slot *slot =
		process ? slots_find(&scopes->by_process, hash_word(0, process->id)) : NULL;
	return slot ? slot->item : NULL;
}

int scopes_started(struct scopes *scopes, struct process *process, struct kerf_err *err)
{
	if (!scopes->each_process && process->id < FIRST_HOST_ID)
		return 0;
	struct scope *parent = find(scopes, process->parent);
	if (parent && parent->own && !parent->bequeathed) {
		if (!(parent->bequeathed = calloc(1, sizeof(struct heritage))))
			return kerf_no_memory(err);
		parent->bequeathed->refs = 1;
		parent->bequeathed->variables = parent->own;
	}

	AUTO_FREE struct scope *scope = calloc(1, sizeof(*scope));
	if (!scope || !slots_add(&scopes->by_process, hash_word(0, process->id), scope))
		return kerf_no_memory(err);
	scope->process = process_hold(process);
	scope->recalls = parent && !parent->own && parent->recalls;
	if (parent && (scope->inherited = parent->own ? parent->bequeathed : parent->inherited))
		scope->inherited->refs++;
	TAKE_PTR(scope);
	return 0;
}

/* Before a process's own set changes. */
static int settle_heritage(struct scope *scope, struct kerf_err *err)
{
	struct heritage *heritage = TAKE_PTR(scope->bequeathed);
	int r = 0;
	if (heritage && heritage->refs > 1) {
		variables_init(&heritage->copy, SCOPES_MAX_VARIABLES);
		heritage->variables = &heritage->copy;
		r = variables_copy(&heritage->copy, scope->own, err);
	}
	release(heritage);
	return r;
}

static int clear(struct scopes *scopes, struct variables *variables)
{
	scopes->current = variables;
	int r = variables ? variables_remove(variables, &variables->root) : 0;
	scopes->current = &scopes->shared;
	return r;
}

int scopes_ended(struct scopes *scopes, const struct process *process, struct kerf_err *err)
{
	struct scope *scope = scopes->keep_ended ? NULL : find(scopes, process);
	if (!scope)
		return 0;
	TRY(settle_heritage(scope, err));
	TRY(clear(scopes, scope->own));
	slots_remove(&scopes->by_process, hash_word(0, process->id), scope);
	scope_free(scope);
	return 0;
}

static int take_recalled(struct scopes *scopes, struct scope *scope, struct kerf_err *err)
{
	const struct variable *root = &scopes->recalled.root;
	const pid_t pid = scope->process->pid;
	for (struct variable *leaf = NULL, *copy; (leaf = variables_next_leaf(root, leaf));) {
		const struct process *assigner = processes_find(scopes->processes, leaf->pid),
				     *kin = scope->process;
		struct kerf_value keys[PATH_MAX_STEPS];
		while (kin && kin->pid != leaf->pid)
			kin = kin->parent;
		if (kin || (!assigner && host_of(NULL, leaf->pid) == host_of(NULL, pid)))
			TRY(variables_set(scope->own, keys, variable_keys(leaf, keys),
					  &leaf->held.value, pid, &copy, err));
	}
	return 0;
}

int scopes_enter(struct scopes *scopes, const struct process *process, struct kerf_err *err)
{
	struct scope *scope = find(scopes, process);
	scopes->current = scope && scope->own ? scope->own : &scopes->shared;
	if (!scope || scope->own)
		return scope ? settle_heritage(scope, err) : 0;

	if (!(scope->own = malloc(sizeof(*scope->own))))
		return kerf_no_memory(err);
	variables_init(scope->own, SCOPES_MAX_VARIABLES);
	scope->own->listener = scopes->listener;
	scopes->current = scope->own;
	int r = scope->inherited ? variables_copy(scope->own, scope->inherited->variables, err) : 0;
	release(TAKE_PTR(scope->inherited));
	return r == 0 && scope->recalls ? take_recalled(scopes, scope, err) : r;
}

int scopes_enter_host(struct scopes *scopes, int host, struct kerf_err *err)
{
	struct process stand_in = { .pid = host * HOST_PIDS,
				    .refs = 1,
				    .id = FIRST_HOST_ID + (unsigned)host };
	if (!find(scopes, &stand_in)) {
		struct process *kept = malloc(sizeof(*kept));
		if (!kept)
			return kerf_no_memory(err);
		*kept = stand_in;
		int r = scopes_started(scopes, kept, err);
		process_release(kept);
		TRY(r);
	}
	return scopes_enter(scopes, &stand_in, err);
}

int scopes_recall(struct scopes *scopes, const struct processes *processes, struct kerf_err *err)
{
	size_t at = 0;
	scopes->processes = processes;
	for (struct scope *scope; (scope = slots_next(&scopes->by_process, &at));)
		scope->recalls |= !scope->own && !scope->inherited;
	for (struct variable *leaf = NULL;
	     (leaf = variables_next_leaf(&scopes->recalled.root, leaf));)
		TRY(scopes_enter(scopes, processes_find(processes, leaf->pid), err));
	return 0;
}

int scopes_clear(struct scopes *scopes)
{
	size_t at = 0;
	for (struct scope *scope; (scope = slots_next(&scopes->by_process, &at));)
		TRY(clear(scopes, scope->own));
	return clear(scopes, &scopes->shared);
}
