#include "record/source.h"

#include "format/text.h"
#include "record/recorder.h"

static const struct source_ops *const sources[SOURCE_COUNT] = {
	[SOURCE_HOST] = &host_source,
	[SOURCE_COUNTERS] = &counters_source,
	[SOURCE_SAMPLER] = &sampler_source,
	[SOURCE_APP] = &app_source,
};

/* In the order that auto tries them. */
static const struct engine_ops *const engines[] = { &ptrace_engine, &none_engine };

#define CALL_EACH(recorder, operation, ...)                          \
	for (size_t i = 0; i < SOURCE_COUNT; i++)                    \
		if ((recorder)->sources[i] && sources[i]->operation) \
	TRY(sources[i]->operation((recorder)->sources[i], __VA_ARGS__))

int sources_open(struct recorder *recorder, struct kerf_err *err)
{
	for (size_t i = 0; i < SOURCE_COUNT; i++)
		TRY(sources[i]->open(recorder, &recorder->sources[i], err));
	return 0;
}

int sources_start(struct recorder *recorder, struct kerf_err *err)
{
	CALL_EACH(recorder, start, err);
	return 0;
}

int sources_changed(struct recorder *recorder, struct member *member, enum member_change change,
		    struct kerf_err *err)
{
	CALL_EACH(recorder, changed, member, change, err);
	return 0;
}

int sources_sample(struct recorder *recorder, struct member *member, struct kerf_err *err)
{
	CALL_EACH(recorder, sample, member, err);
	return 0;
}

int sources_drain(struct recorder *recorder, int64_t now_ns, struct settled *settled,
		  struct kerf_err *err)
{
	CALL_EACH(recorder, drain, now_ns, settled, err);
	return 0;
}

int sources_finish(struct recorder *recorder, struct kerf_err *err)
{
	CALL_EACH(recorder, finish, err);
	return 0;
}

void sources_close(struct recorder *recorder)
{
	for (size_t i = 0; i < SOURCE_COUNT; i++)
		if (recorder->sources[i])
			sources[i]->close(recorder->sources[i]);
}

int engine_open(struct recorder *recorder, struct kerf_err *err)
{
	const char *named = recorder->options->engine;
	struct nearest nearest = { .wanted = named };
	for (size_t i = 0; i < COUNT_OF(engines); i++) {
		if (named && strcmp(named, engines[i]->name) != 0) {
			nearest_offer(&nearest, engines[i]->name);
			continue;
		}
		struct kerf_err why;
		int r = engines[i]->open(recorder, &recorder->engine_state, &why);
		if (r == 0) {
			recorder->engine = engines[i];
			return recorder_set_fact(recorder, "engine", value_string(engines[i]->name),
						 err);
		}
		if (named || i + 1 == COUNT_OF(engines))
			return kerf_fail(err, -r, "--engine %s: %s", engines[i]->name, why.message);
		TRY(recorder_lack(recorder, "child processes", why.message, err));
	}
	return nearest_fail(&nearest, "engine", err);
}
