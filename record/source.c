#include "record/source.h"

#include "record/recorder.h"

static const struct source_ops *const sources[SOURCE_COUNT] = {
	[SOURCE_HOST] = &host_source,	    [SOURCE_COUNTERS] = &counters_source,
	[SOURCE_SAMPLER] = &sampler_source, [SOURCE_KERNEL] = &kernel_source,
	[SOURCE_APP] = &app_source,	    [SOURCE_STACKS] = &stacks_source,
};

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

int sources_forked(struct recorder *recorder, const struct task *creator, const struct task *task,
		   struct kerf_err *err)
{
	CALL_EACH(recorder, forked, creator, task, err);
	return 0;
}

int sources_sample(struct recorder *recorder, struct member *member, const struct totals *totals,
		   struct kerf_err *err)
{
	CALL_EACH(recorder, sample, member, totals, err);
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
