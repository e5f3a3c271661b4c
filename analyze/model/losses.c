#include "analyze/model/losses.h"

#include <stdio.h>
#include <stdlib.h>

#include "format/catalog.h"

#define MAX_GAPS 4096

bool sources_name(const struct sources *sources, const char *name)
{
	for (unsigned i = 0; i < sources->count; i++)
		if (!strncmp(sources->names[i], name, SOURCE_NAME_BYTES - 1))
			return true;
	return false;
}

static void add_source(struct sources *sources, const char *name)
{
	if (name && sources_name(sources, name))
		return;
	if (name && sources->count < COUNT_OF(sources->names))
		snprintf(sources->names[sources->count++], SOURCE_NAME_BYTES, "%s", name);
	else
		sources->all = true;
}

void sources_add(struct sources *sources, const struct kerf_type *type)
{
	add_source(sources, type_attribute(type, "source"));
}

void sources_join(struct sources *sources, const struct sources *others)
{
	sources->all |= others->all;
	for (unsigned i = 0; i < others->count; i++)
		add_source(sources, others->names[i]);
}

bool sources_touched(const struct sources *sources, const struct gap *gap)
{
	return !sources || sources->all || !*gap->source || sources_name(sources, gap->source);
}

void losses_free(struct losses *losses)
{
	free(losses->gaps);
	*losses = (struct losses){ 0 };
}

static int compare_gaps(const void *a, const void *b)
{
	const struct gap *x = a, *y = b;
	return strcmp(x->source, y->source) ?: COMPARE(x->pid, y->pid) ?: COMPARE(x->from_ns, y->from_ns);
}

static void join(struct gap *into, const struct gap *other)
{
	into->from_ns = MIN(into->from_ns, other->from_ns);
	into->until_ns = MAX(into->until_ns, other->until_ns);
	if (into->count < 0 || other->count < 0 ||
	    __builtin_add_overflow(into->count, other->count, &into->count))
		into->count = KERF_UNKNOWN;
	if (into->pid != other->pid)
		into->pid = KERF_UNKNOWN;
	if (strcmp(into->source, other->source) != 0)
		into->source[0] = '\0';
}

/* Joins neighbours of one source and process, and any neighbours if that is not enough. */
static void thin_out(struct losses *losses)
{
	struct gap *gaps = losses->gaps;
	qsort(gaps, losses->count, sizeof(*gaps), compare_gaps);
	for (bool any = false; losses->count > MAX_GAPS * 3 / 4; any = true) {
		size_t kept = 0;
		for (size_t i = 0; i < losses->count; i++, kept++) {
			gaps[kept] = gaps[i];
			if (i + 1 < losses->count &&
			    (any || (gaps[i].pid == gaps[i + 1].pid &&
				     !strcmp(gaps[i].source, gaps[i + 1].source))))
				join(&gaps[kept], &gaps[++i]);
		}
		losses->count = kept;
	}
}

int losses_add(struct losses *losses, const struct gap *gap, struct kerf_err *err)
{
	if (losses->count == MAX_GAPS)
		thin_out(losses);
	if (!ARRAY_RESERVE(losses->gaps, losses->capacity, losses->count + 1))
		return kerf_no_memory(err);
	losses->gaps[losses->count++] = *gap;
	return 0;
}

static bool concerns(const struct gap *gap, const struct sources *sources, int32_t pid)
{
	return (pid == KERF_UNKNOWN || gap->pid == KERF_UNKNOWN || gap->pid == pid) &&
	       sources_touched(sources, gap);
}

void losses_sum(const struct losses *losses, const struct sources *sources, int32_t pid,
		int64_t from_ns, int64_t to_ns, struct lost *sum)
{
	for (size_t i = 0; i < losses->count; i++)
		if (losses->gaps[i].from_ns < to_ns && losses->gaps[i].until_ns >= from_ns &&
		    concerns(&losses->gaps[i], sources, pid))
			lost_add(sum, &losses->gaps[i]);
}

void losses_sum_before(const struct losses *losses, const struct sources *sources, int32_t pid,
		       int64_t time_ns, struct lost *sum)
{
	for (size_t i = 0; i < losses->count; i++)
		if (losses->gaps[i].until_ns < time_ns && concerns(&losses->gaps[i], sources, pid))
			lost_add(sum, &losses->gaps[i]);
}
