/* The step of a copy that gives a trace's hosts other numbers, and so other pids and CPUs. */
#pragma once

#include "analyze/edit/copy.h"
#include "analyze/model/input.h"

struct rehost {
	struct copy_step step;
	const struct trace *source;
	int raise;
	bool is_merged; /* the edition has several hosts */
	struct kerf_err *err;

	char number[16];
	struct buffer name;
	int32_t **steps; /* by the edition's type ids: how far each field moves for each host */
	size_t step_capacity;
};

/* Starts as { 0 }. Into an edition of one host, it copies the source's chosen one. */
void rehost_prepare(struct rehost *rehost, const struct trace *source, int raise, bool is_merged,
		    struct kerf_err *err);
void rehost_free(struct rehost *rehost);
