#include "analyze/model/resumption.h"

#include <inttypes.h>

#include "analyze/model/hosts.h"

static void note_lacks(const struct replay *r, const struct kerf_batch *checkpoint)
{
	struct omitted omitted = checkpoint_omitted(checkpoint);
	const struct voice *voice = r->input->voice;
	const char *name = r->trace->name;
	if (r->needs_processes && omitted.processes)
		voice->note("%s starts without %" PRIu64
			    " of the processes that were running, for want of room",
			    name, omitted.processes);
	if (r->needs_variables && omitted.variables)
		voice->note("%s starts without %" PRIu64 " earlier assignments, for want of room",
			    name, omitted.variables);
	if (r->needs_variables && omitted.is_stale && checkpoint->floor_ns <= 0)
		voice->note(
			"%s: events were lost before it starts, so a variable may start with an old value",
			name);
}

static int restore_variables(struct replay *r, const struct kerf_batch *checkpoint,
			     struct pid_range range)
{
	struct scopes *scopes = &r->scopes;
	struct pid_range about = checkpoint_omitted(checkpoint).about;
	if (!scopes_are_apart(scopes))
		return checkpoint_restore_variables(checkpoint, range, &scopes->shared, r->err);
	for (int host = 0; scopes->each_host && host < (int)r->trace->hosts; host++) {
		if (!pid_range_has(about, host * HOST_PIDS))
			continue;
		TRY(scopes_enter_host(scopes, host, r->err));
		TRY(checkpoint_restore_variables(checkpoint, host_pids(host, 1), scopes->current,
						 r->err));
	}
	if (scopes->each_host || !checkpoint->resumes)
		return 0;

	TRY(checkpoint_restore_variables(checkpoint, range, &scopes->recalled, r->err));
	if (scopes->recalled.nodes.count && !r->trace->surveyed)
		r->input->voice->note(
			"%s starts with one set of variables for all processes; each goes to the one that assigned it last",
			r->trace->name);
	return scopes_recall(scopes, &r->processes, r->err);
}

int resumption_restore(struct replay *r, const struct kerf_batch *checkpoint)
{
	struct pid_range range =
		r->trace->has_chosen_host ? host_pids(r->trace->host, 1) : ALL_PIDS;
	if (checkpoint->resumes && !r->trace->has_told_lacks &&
	    (r->needs_processes || r->needs_variables)) {
		r->trace->has_told_lacks = r->needs_variables;
		note_lacks(r, checkpoint);
	}
	TRY(r->needs_processes
		    ? checkpoint_restore_processes(checkpoint, range, &r->processes, r->err)
		    : 0);
	return r->needs_variables ? restore_variables(r, checkpoint, range) : 0;
}
