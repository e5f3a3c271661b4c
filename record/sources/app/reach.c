#include "record/sources/app/reach.h"

#include "format/cleanup.h"

/* After its exec, a program has most often loaded its libraries by the first, or else the second.
 */
#define FIRST_VISIT_NS (20 * NS_PER_MS)
#define LAST_VISIT_NS NS_PER_S

/* A process's present image. */
struct guest {
	bool has_called, is_invited;
	bool is_judged;	 /* nothing more is to be done for it, or said about it */
	bool was_outrun; /* it started in a network namespace before the recorder was there */
};

struct visit {
	pid_t pid;
	int64_t exec_ns, due_ns;
};

enum occasion {
	AT_ATTACH,
	AFTER_EXEC,
	AT_EXIT
};

void reach_open(struct reach *reach, struct door *door)
{
	*reach = (struct reach){
		.door = door, .users = procfs_namespace(&door->recorder->procfs, getpid(), "user")
	};
}

void reach_close(struct reach *reach)
{
	slots_free(&reach->bare.ids);
	free(reach->visits);
}

static struct guest *guest_of(struct member *member)
{
	return member->data[SOURCE_APP]
		       ?: (member->data[SOURCE_APP] = calloc(1, sizeof(struct guest)));
}

int reach_greeted(struct reach *reach, pid_t pid, struct kerf_err *err)
{
	struct member *member = workload_member(&reach->door->recorder->workload, pid);
	struct guest *guest = member ? guest_of(member) : NULL;
	if (guest)
		guest->has_called = guest->is_judged = true;
	return member && !guest ? kerf_no_memory(err) : 0;
}

static bool is_ours(const struct reach *reach, const struct remote *remote)
{
	return !strcmp(remote->control.name, reach->door->recorder->socket_name);
}

/* Why an emitter cannot be had; NULL if it can. */
static const char *find_obstacle(struct reach *reach, const struct remote *remote, pid_t pid,
				 ino_t network)
{
	if (remote->control.version != PROTOCOL_VERSION)
		return "its libkerf does not match this recorder";
	if (!door_extend(reach->door, pid, network))
		return "it is in another network namespace, which only root can enter";
	if (remote->active && door_finds_rival(reach->door, pid, network, remote->control.name))
		return "another recorder has them";
	return NULL;
}

static int invite(struct reach *reach, struct member *member, ino_t network, enum occasion occasion,
		  int64_t from_ns, struct kerf_err *err)
{
	struct recorder *r = reach->door->recorder;
	struct guest *guest = guest_of(member);
	AUTO(remote_close) struct remote remote;
	int found = remote_open(&r->procfs, occasion == AT_ATTACH ? &reach->bare : NULL,
				member->pid, &remote);
	if (!guest)
		return kerf_no_memory(err);
	if (found < 0 && occasion == AT_ATTACH)
		return recorder_warn(
			r, "closed memory",
			"KERF() events stay off in running processes that are not open to "
			"ptrace: that takes their user or root, and kernel.yama.ptrace_scope 0",
			err);
	guest->was_outrun &= found < 0;
	guest->is_judged = found > 0;
	if (found <= 0 || (remote.active && is_ours(reach, &remote)))
		return 0;

	const char *why = find_obstacle(reach, &remote, member->pid, network);
	if (!why && occasion != AT_EXIT &&
	    !(guest->is_invited = remote_turn_on(&remote, r->socket_name)))
		why = "its memory cannot be written to";
	if (guest->is_invited)
		message_detail("turned on the KERF() events of process %d", member->pid);
	if (!why && occasion != AT_ATTACH)
		why = "it started in other namespaces, before the recorder could reach it";
	return why ? door_lose(reach->door, member->pid, from_ns, why, err) : 0;
}

static int visit(struct reach *reach, struct member *member, enum occasion occasion,
		 int64_t from_ns, struct kerf_err *err)
{
	const struct procfs *procfs = &reach->door->recorder->procfs;
	const struct guest *guest = member->data[SOURCE_APP];
	if (guest && guest->is_judged)
		return 0;

	/* Any other program has had its chance to call. */
	ino_t network = procfs_namespace(procfs, member->pid, "net");
	bool is_abroad = network && network != reach->door->network;
	if (occasion != AT_ATTACH && !is_abroad &&
	    (!network || procfs_namespace(procfs, member->pid, "user") == reach->users))
		return 0;
	if (is_abroad && occasion != AT_EXIT)
		door_extend(reach->door, member->pid, network);
	return invite(reach, member, network, occasion, from_ns, err);
}

static int on_exec(struct reach *reach, struct member *member, struct kerf_err *err)
{
	struct recorder *r = reach->door->recorder;
	ino_t network = member->network;
	free(TAKE_PTR(member->data[SOURCE_APP]));
	if (network && !door_is_in(reach->door, network)) {
		struct guest *guest = guest_of(member);
		if (!guest)
			return kerf_no_memory(err);
		door_extend(reach->door, member->pid, network);
		guest->was_outrun = true;
		r->settle_ns = MIN(r->settle_ns, member->last_ns + FIRST_VISIT_NS);
	}
	if (!ARRAY_RESERVE(reach->visits, reach->visit_capacity, reach->visit_count + 1))
		return kerf_no_memory(err);
	reach->visits[reach->visit_count++] =
		(struct visit){ member->pid, member->last_ns, member->last_ns + FIRST_VISIT_NS };
	return 0;
}

static int dismiss(struct reach *reach, struct member *member, struct kerf_err *err)
{
	const struct guest *guest = member->data[SOURCE_APP];
	if (!guest || !(guest->has_called || guest->is_invited))
		return 0;
	AUTO(remote_close) struct remote remote;
	if (remote_open(&reach->door->recorder->procfs, NULL, member->pid, &remote) <= 0 ||
	    !is_ours(reach, &remote))
		return 0;
	if (remote.active)
		remote_turn_off(&remote);
	return remote.active || guest->has_called
		       ? 0
		       : door_lose(
				 reach->door, member->pid, 0,
				 "it could not call the recorder, for a sandbox or for want of descriptors",
				 err);
}

int reach_changed(struct reach *reach, struct member *member, enum member_change change,
		  struct kerf_err *err)
{
	const struct guest *guest = member->data[SOURCE_APP];
	switch (change) {
	case MEMBER_PRESENT:
		return visit(reach, member, AT_ATTACH, member->last_ns, err);
	case MEMBER_EXECUTED:
		return on_exec(reach, member, err);
	case MEMBER_EXITING:
		return guest || (member->network && member->network != reach->door->network)
			       ? visit(reach, member, AT_EXIT, member->last_ns, err)
			       : 0;
	case MEMBER_LEFT:
		return dismiss(reach, member, err);
	case MEMBER_ENDED:
		if (guest && guest->was_outrun && !guest->is_judged)
			return recorder_note(
				reach->door->recorder, "outrun",
				"a program in another network namespace ended before the recorder could "
				"look at it; if it has KERF() events, they are missing",
				err);
		return 0;
	default:
		return 0;
	}
}

int reach_drain(struct reach *reach, int64_t now_ns, struct kerf_err *err)
{
	size_t kept = 0;
	slots_free(&reach->bare.ids);
	for (size_t i = 0; i < reach->visit_count; i++) {
		struct visit planned = reach->visits[i];
		struct member *member =
			workload_member(&reach->door->recorder->workload, planned.pid);
		if (member && planned.due_ns <= now_ns && member->tasks->stage == TASK_LIVING)
			TRY(visit(reach, member, AFTER_EXEC, planned.exec_ns, err));
		if (planned.due_ns <= now_ns)
			planned.due_ns = planned.exec_ns + LAST_VISIT_NS;
		if (member && planned.due_ns > now_ns)
			reach->visits[kept++] = planned;
	}
	reach->visit_count = kept;
	door_withdraw(reach->door);
	return 0;
}
