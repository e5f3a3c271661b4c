/* Which counters are counted, and which of them need no perf event. */
#include <sys/sysinfo.h>

#include "format/cleanup.h"
#include "record/sources/counters/heirs.h"
#include "record/sources/counters/holdings.h"
#include "record/sources/counters/spec.h"

#define DEFAULT_SET "default"

struct choosing {
	struct counters *counters;
	struct counter_spec *specs;
	size_t count;
	int *codes;
	bool by_cpu, is_default;
	bool has_any; /* that can be counted */
};

static int check_cpus(const struct choosing *ch, const struct counter_spec *spec,
		      struct kerf_err *err)
{
	if (!spec->cpus)
		return 0;
	if (!ch->by_cpu && !counter_spec_is_machine_wide(spec))
		return kerf_fail(err, EINVAL,
				 "-c: %s@%s needs --counter-model core; a process's counters go "
				 "wherever it runs",
				 spec->name, spec->cpus);
	if (cpu_list_last(spec->cpus) >= get_nprocs_conf())
		return kerf_fail(err, EINVAL, "-c: %s@%s: this machine's last CPU is %d",
				 spec->name, spec->cpus, get_nprocs_conf() - 1);
	return 0;
}

/*
 * The accounts also have the faults that the kernel causes on a process's behalf, as it does for
 * each exec's arguments. Whoever names the counter gets the number that perf gives, where that can
 * be had in full and for each process.
 */
static bool wants_event(const struct choosing *ch, const struct counter_spec *spec)
{
	const struct counters *c = ch->counters;
	struct counter_spec tried = *spec;
	int code;
	if (!spec->is_named || spec->attr.config != PERF_COUNT_SW_PAGE_FAULTS || c->takes_all ||
	    !(c->recorder->engine->stops ? holdings_are_possible() : heirs_are_possible()))
		return false;
	counter_specs_try(&tried, 1, false, &code);
	return !code && !tried.is_user_only;
}

/* Perf events make each fork dearer, so the kernel's own accounts serve wherever they can. */
static bool take_account(const struct choosing *ch, const struct counter_spec *spec)
{
	static const uint64_t configs[ACCOUNT_KINDS] = { PERF_COUNT_SW_TASK_CLOCK,
							 PERF_COUNT_SW_PAGE_FAULTS,
							 PERF_COUNT_SW_CONTEXT_SWITCHES,
							 PERF_COUNT_SW_CPU_MIGRATIONS };
	static const char *const names[ACCOUNT_KINDS] = { "task-clock", "page-faults",
							  "context-switches", "cpu-migrations" };
	for (size_t i = 0; i < ACCOUNT_KINDS; i++)
		if (spec->attr.type == PERF_TYPE_SOFTWARE && spec->attr.config == configs[i] &&
		    !spec->group && !strcmp(spec->name, names[i]) && !wants_event(ch, spec))
			return (ch->counters->accounted[i] = names[i]);
	return false;
}

static int sift(struct choosing *ch, struct kerf_err *err)
{
	struct recorder *r = ch->counters->recorder;
	bool has_accounts = !ch->by_cpu && !r->engine->lacks &&
			    usage_of_thread(&r->procfs, getpid(), getpid()).migrations >= 0;
	/* Inheriting them adds a twentieth to the time of a short program. */
	bool spares_software = ch->is_default && !ch->by_cpu && !r->options->counters &&
			       r->engine->lacks && !r->engine->is_blind;
	size_t kept = 0;
	for (const struct counter_spec *spec = ch->specs; spec < ch->specs + ch->count; spec++) {
		TRY(check_cpus(ch, spec, err));
		bool is_clock = counter_spec_is_clock(spec);
		if (ch->by_cpu && is_clock && !spec->is_named) /* a CPU's is the wall time */
			continue;
		if (spares_software && !is_clock && !counter_spec_is_hardware(spec))
			continue;
		if (!has_accounts || !take_account(ch, spec))
			ch->specs[kept++] = *spec;
	}
	ch->count = kept;
	return 0;
}

/* One kind of core may lack an event, or lie outside an @, and another still count it. */
static bool has_other_part(const struct choosing *ch, size_t place)
{
	for (size_t i = 0; i < ch->count; i++)
		if (!ch->codes[i] && !strcmp(ch->specs[i].name, ch->specs[place].name))
			return ch->codes[place] == ENOENT || ch->codes[place] == ENODEV;
	return false;
}

static int do_without(const struct choosing *ch, size_t place, struct kerf_err *err)
{
	struct recorder *r = ch->counters->recorder;
	const struct counter_spec *spec = &ch->specs[place];
	int code = ch->codes[place];
	struct kerf_err why;
	if (code == GROUP_TOO_LARGE)
		return kerf_fail(
			err, ENOSPC,
			"cannot count %s in the group of %s: the PMU cannot hold them all at "
			"once; outside {}, or with {...}:W, they take turns",
			spec->name, ch->specs[counter_leader(ch->specs, place)].name);
	if (code == ENODEV && spec->cpus)
		error_describe(&why, code, "none of the CPUs %s is online and has its PMU",
			       spec->cpus);
	else
		counter_spec_refuse(r, spec, code, ch->by_cpu || counter_spec_is_machine_wide(spec),
				    &why);
	if (ch->by_cpu && (code == EACCES || code == EPERM))
		return kerf_fail(err, code, "cannot count by CPU: %s", why.message);
	/* A list that serves on other machines goes on here with what it has besides. */
	if (spec->is_named &&
	    !(ch->has_any && !strncmp(why.message, NO_HARDWARE, strlen(NO_HARDWARE))))
		return kerf_fail(err, code, "cannot count %s: %s", spec->name, why.message);

	char fact[COUNTER_MAX_NAME_BYTES + 16] = "unavailable:";
	stpcpy(strchr(fact, '\0'), spec->name);
	return writer_has_fact(r->writer, fact) ? 0
						: recorder_lack(r, spec->name, why.message, err);
}

/* Without one of its parts, a counter would be too low. */
static bool is_whole(const struct choosing *ch, size_t place)
{
	for (size_t i = 0; i < ch->count; i++)
		if (ch->codes[i] && !strcmp(ch->specs[i].name, ch->specs[place].name) &&
		    !has_other_part(ch, i))
			return false;
	return !ch->codes[place];
}

static int fill(const struct choosing *ch, struct roster *roster, bool by_cpu, struct kerf_err *err)
{
	struct arena *arena = &ch->counters->arena;
	*roster = (struct roster){ .specs = ARENA_NEW(arena, struct counter_spec, ch->count + 1),
				   .counts = ARENA_NEW(arena, struct count, ch->count + 1) };
	if (!roster->specs || !roster->counts)
		return kerf_no_memory(err);
	for (size_t i = 0; i < ch->count; i++)
		if (is_whole(ch, i) &&
		    (ch->by_cpu || counter_spec_is_machine_wide(&ch->specs[i])) == by_cpu)
			roster->specs[roster->count++] = ch->specs[i];
	return 0;
}

/* Gives whether any can be counted. */
static int choose(struct counters *c, const char *list, struct kerf_err *err)
{
	struct choosing ch = { c, .by_cpu = c->recorder->options->counter_model_is_core,
			       .is_default = !strcmp(list, DEFAULT_SET) };
	int r = counter_specs_parse(c->recorder, list, &c->arena, &ch.specs, &ch.count, err);
	if (r < 0)
		return kerf_fail(err, -r, "-c: %s", err->message);
	TRY(sift(&ch, err));
	if (!(ch.codes = ARENA_NEW(&c->arena, int, ch.count + 1)))
		return kerf_no_memory(err);
	counter_specs_try(ch.specs, ch.count, ch.by_cpu, ch.codes);
	ch.has_any = counters_have_accounts(c);
	for (size_t i = 0; i < ch.count; i++)
		ch.has_any |= !ch.codes[i];
	for (size_t i = 0; i < ch.count; i++)
		if (ch.codes[i] && !has_other_part(&ch, i))
			TRY(do_without(&ch, i, err));
	TRY(fill(&ch, &c->of_processes, false, err));
	TRY(fill(&ch, &c->of_cpus, true, err));
	return ch.has_any;
}

int counters_choose(struct counters *c, struct kerf_err *err)
{
	const char *list = c->recorder->options->counters;
	int r = choose(c, list ?: DEFAULT_SET, err);
	/* Sets that this machine has nothing for give way to the software counters. */
	TRY(r || !list ? r : choose(c, DEFAULT_SET, err));
	return 0;
}
