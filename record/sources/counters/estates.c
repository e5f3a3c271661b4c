#include "record/sources/counters/estates.h"

#include <utlist.h>

#include "format/cleanup.h"

/* An engine can see an exit before the kernel has got to the counters. */
#define PATIENCE_NS (100 * NS_PER_MS)

struct estates {
	struct counters *counters;
	const struct estate_ops *ops;
	struct slots by_pid;
	struct estate *ended;
};

int estates_open(struct counters *c, const struct estate_ops *ops, struct kerf_err *err)
{
	if (!(c->estates = malloc(sizeof(*c->estates))))
		return kerf_no_memory(err);
	*c->estates = (struct estates){ .counters = c, .ops = ops };
	return 0;
}

void estates_close(struct estates *e)
{
	size_t at = 0;
	if (!e)
		return;
	for (struct estate *estate; (estate = slots_next(&e->by_pid, &at));)
		free(estate);
	slots_free(&e->by_pid);
	free(e);
}

struct estate *estates_add(struct estates *e, pid_t pid, int64_t time_ns)
{
	AUTO_FREE struct estate *estate = calloc(
		1, sizeof(*estate) + e->counters->of_processes.count * sizeof(*estate->portions));
	if (!estate || !slots_add(&e->by_pid, hash_word(0, (uint32_t)pid), estate))
		return NULL;
	estate->pid = pid;
	estate->start_ns = time_ns;
	estate->end_ns = INT64_MAX;
	return TAKE_PTR(estate);
}

struct estate *estates_find(const struct estates *e, pid_t pid, int64_t time_ns)
{
	struct estate *found = NULL;
	SLOTS_FOR_EACH (slot, &e->by_pid, hash_word(0, (uint32_t)pid)) {
		struct estate *estate = slot->item;
		/* An engine may stamp a fork after the child has first run. */
		if (!found || (estate->start_ns > found->start_ns ? estate->start_ns <= time_ns
								  : found->start_ns > time_ns))
			found = estate;
	}
	return found;
}

int estates_write(struct estates *e, struct estate *estate, int64_t time_ns, struct kerf_err *err)
{
	struct counters *c = e->counters;
	if (!TAKE(estate->has_news, false))
		return 0;
	for (size_t i = 0; i < c->of_processes.count; i++)
		c->of_processes.counts[i] = e->ops->count(c, estate, i);
	return counters_lose(
		c, estate->pid,
		counters_write(c, &c->of_processes, estate->pid, KERF_UNKNOWN, time_ns, err),
		time_ns, err);
}

void estates_end(struct estates *e, struct estate *estate, const struct member *member)
{
	estate->threads = member->thread_total;
	estate->end_ns = member->last_ns;
	DL_APPEND(e->ended, estate);
}

void estates_remove(struct estates *e, struct estate *estate)
{
	slots_remove(&e->by_pid, hash_word(0, (uint32_t)estate->pid), estate);
	free(estate);
}

/* Just before the exit, which has been written already: a later read would be nobody's. */
static int settle(struct estates *e, struct estate *estate, struct kerf_err *err)
{
	DL_DELETE(e->ended, estate);
	estate->has_news = true;
	int r = estates_write(e, estate, estate->end_ns - 1, err);
	estates_remove(e, estate);
	return r;
}

int estates_settle(struct estates *e, int64_t now_ns, struct settled *settled, struct kerf_err *err)
{
	for (struct estate *estate = e->ended, *next; estate; estate = next) {
		next = estate->next;
		if (now_ns - estate->end_ns > PATIENCE_NS ||
		    (e->ops->is_complete && e->ops->is_complete(e->counters, estate)))
			TRY(settle(e, estate, err));
		else
			settled->floor_ns = MIN(settled->floor_ns, estate->end_ns - 1);
	}
	return e->ended != NULL;
}
