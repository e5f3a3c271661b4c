#include "record/engine.h"

#include "format/cleanup.h"
#include "format/text.h"
#include "record/recorder.h"

/* The cheapest that gives everything comes first, and then those that give ever less. */
const struct engine_ops *const engines[] = { &bpf_engine,    &ptrace_engine, &perf_engine,
					     &ftrace_engine, &none_engine,   NULL };

static int open_engine(struct recorder *r, const struct engine_ops *engine, struct kerf_err *err)
{
	if (r->procfs.is_foreign && !engine->is_blind)
		return kerf_fail(err, ENOTSUP, "--proc has other pids");
	if (engine->stops && r->options->no_stop && !r->options->engine)
		return kerf_fail(err, ENOTSUP, "--no-stop");
	if (engine->needs_roots && r->scope.whole_system)
		return kerf_fail(err, ENOTSUP, "it follows a command or -p, and no whole system");
	return engine->open(r, &r->engine_state, err);
}

static int open_named(struct recorder *r, const char *name, struct kerf_err *err)
{
	struct nearest nearest = { .wanted = name };
	const struct engine_ops *const *engine = engines;
	for (; *engine && strcmp((*engine)->name, name) != 0; engine++)
		nearest_offer(&nearest, (*engine)->name);
	if (!*engine)
		return nearest_fail(&nearest, "engine", err);

	int result = open_engine(r, *engine, err);
	if (result < 0)
		return kerf_fail(err, -result, "--engine %s: %s", name, err->message);
	r->engine = *engine;
	return 0;
}

/* Adds to reasons why each engine before it could not run. */
static int open_first(struct recorder *r, struct buffer *reasons, struct kerf_err *err)
{
	struct kerf_err before = { "" };
	int result = 0;
	for (const struct engine_ops *const *engine = engines; *engine; engine++) {
		if ((result = open_engine(r, *engine, err)) == 0) {
			r->engine = *engine;
			return buffer_check(reasons, err);
		}
		message_detail("not the %s engine: %s", (*engine)->name, err->message);
		if (strcmp(TAKE(before, *err).message, err->message) != 0)
			buffer_printf(reasons, "%s%s: %.*s", reasons->len ? ", " : "",
				      (*engine)->name, engine_reason_len(err->message),
				      err->message);
	}
	return kerf_fail(err, -result, "no engine can do this (%s); see 'kerf doctor'",
			 buffer_string(reasons));
}

int engine_open(struct recorder *r, struct kerf_err *err)
{
	AUTO(buffer_free) struct buffer reasons = { 0 };
	const char *named = r->options->engine;
	TRY(named ? open_named(r, named, err) : open_first(r, &reasons, err));

	const char *why = named		? "asked for by name"
			  : reasons.len ? buffer_string(&reasons)
					: "the cheapest that gives everything";
	message_detail("following processes with the %s engine", r->engine->name);
	if (!named && r->engine->lacks)
		TRY(recorder_lack(r, r->engine->lacks, why, err));
	TRY(recorder_set_fact(r, "engine_reason", value_string(why), err));
	return recorder_set_fact(r, "engine", value_string(r->engine->name), err);
}

int engine_catch_up(struct recorder *r, struct kerf_err *err)
{
	return r->engine->stops || r->engine->is_blind ? 0
						       : r->engine->collect(r->engine_state, err);
}
