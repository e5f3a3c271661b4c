/* From the words of -e to the taps that they stand for. */
#include <fnmatch.h>

#include "format/cleanup.h"
#include "format/text.h"
#include "record/sources/kernel/inventory.h"

/* The kernel has one filter for a tracepoint. */
static int want_again(const struct tap *tap, const char *filter, struct kerf_err *err)
{
	return strcmp(tap->filter ?: "", filter ?: "") == 0
		       ? 0
		       : kerf_fail(err, EINVAL, "%s is asked for twice, with different filters",
				   tap->layout.type.name);
}

static int want_one(struct kernel *k, const char *full_name, const char *filter,
		    struct kerf_err *err)
{
	const char *name = strchr(full_name, ':') + 1;
	AUTO_FREE char *system = strndup(full_name, (size_t)(name - 1 - full_name));
	if (!system)
		return kerf_no_memory(err);
	struct tap *tap = tap_new(k, system, name, err);
	if (!tap)
		return -EINVAL;
	const struct tap *known = k->taps[(uint16_t)tap->event->id];
	if (known)
		return want_again(known, filter, err);
	if (strstr(system, "syscalls"))
		return calls_turn_on(k, tap, filter, err);
	if (!strcmp(system, "preemptirq"))
		TRY(tracers_name_caller(k, tap, err));
	return tap_turn_on(k, tap, tap->event, filter, err);
}

int wishes_grant_glob(struct kernel *k, const char *glob, const char *filter, struct kerf_err *err)
{
	int count = 0;
	for (char **name = k->available; *name; name++)
		if (fnmatch(glob, strchr(glob, ':') ? *name : strchr(*name, ':') + 1, 0) == 0) {
			TRY(want_one(k, *name, filter, err));
			count++;
		}
	return count;
}

static int want_members(struct kernel *k, const char *members, const char *filter,
			struct kerf_err *err)
{
	AUTO_FREE char *copy = strdup(members);
	TRY(copy ? 0 : kerf_no_memory(err));
	for (char *rest = copy, *glob; (glob = strsep(&rest, " "));) {
		int count = wishes_grant_glob(k, glob, filter, err);
		TRY(count);
		if (!count && glob == copy)
			return WISH_LACKED;
	}
	return 0;
}

static int want_offering(struct kernel *k, const struct offering *o, const char *what,
			 const char *filter, struct kerf_err *err)
{
	if (o->form && !*what)
		return kerf_fail(err, EINVAL, "it is written %s:%s", o->word, o->form);
	int result = o->grant ? o->grant(k, what, filter, err)
			      : want_members(k, o->members, filter, err);
	return result == WISH_LACKED
		       ? kerf_fail(err, ENOTSUP,
				   "this kernel does not have that" ENGINE_REMEDY "one with %s",
				   o->needs)
		       : result;
}

static int find_nothing(const struct kernel *k, const char *word, struct kerf_err *err)
{
	AUTO(buffer_free) struct buffer hint = { 0 };
	struct nearest nearest = { .wanted = word };
	bool is_system = false;
	for (char **name = k->available; *name; name++) {
		const char *event = strchr(*name, ':') + 1;
		nearest_offer(&nearest, strchr(word, ':') ? *name : event);
		is_system |=
			!strncmp(*name, word, strlen(word)) && event == *name + strlen(word) + 1;
	}
	for (const struct offering *o = offerings; o->word; o++)
		nearest_offer(&nearest, o->word);
	if (is_system)
		buffer_printf(&hint, "; for all of that system, write '%s:*'", word);
	nearest_describe(&nearest, &hint);
	return kerf_fail(err, ENOENT, "this kernel has no such event%s; see 'kerf list events'",
			 buffer_string(&hint));
}

static int want(struct kernel *k, const char *word, const char *filter, struct kerf_err *err)
{
	size_t len = strcspn(word, ":");
	if (!k->available) {
		TRY(inventory_read(&k->available, err));
		TRY(threads_open(&k->threads, k->recorder, err));
	}
	const struct offering *offering = inventory_find(word);
	if (offering)
		return want_offering(k, offering, word + len + !!word[len], filter, err);
	int count = wishes_grant_glob(k, word, filter, err);
	return count ? MIN(count, 0) : find_nothing(k, word, err);
}

/* The set of all calls goes first, as it has their exits in a way of its own. */
static int want_list(struct kernel *k, const struct wish *wish, bool is_first_pass,
		     struct kerf_err *err)
{
	char *rest = arena_text(&k->arena, wish->list, strlen(wish->list));
	TRY(rest ? 0 : kerf_no_memory(err));
	for (char *word; (word = strsep(&rest, ","));) {
		word += strspn(word, " ");
		if (!*word)
			return kerf_fail(err, EINVAL, "-e: '%.200s' has an empty name", wish->list);
		int result = (strcmp(word, "syscall") == 0) == is_first_pass
				     ? want(k, word, wish->filter, err)
				     : 0;
		if (result < 0)
			return kerf_fail(err, -result, "-e %.*s: %s",
					 (int)MIN(strcspn(word, "="), 300), word, err->message);
	}
	return 0;
}

int wishes_grant(struct kernel *k, struct kerf_err *err)
{
	for (int pass = 0; pass < 2; pass++)
		for (const struct wish *wish = k->recorder->options->wishes; wish;
		     wish = wish->next)
			TRY(want_list(k, wish, !pass, err));
	return 0;
}
