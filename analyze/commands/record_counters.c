/* Tells the recorder what the vendors' names among its counters stand for. */
#include "analyze/commands/recorder.h"
#include "analyze/counters/catalog.h"
#include "analyze/counters/recent.h"
#include "format/cleanup.h"
#include "format/recorder_flags.h"
#include "libtrace/config.h"

#define ALIAS_OPTION "--counter-alias="

/* False where there is nothing to record, or an option is wrong, which the recorder will say. */
static bool read_options(struct counter_catalog *catalog, int argc, char **argv)
{
	const char *configs[2] = { config_find_default(&catalog->arena), NULL };
	struct kerf_err ignored;
	optind = 0;
	for (int option; (option = flags_next(argc, argv, true, recorder_flags, &ignored));) {
		if (option < 0 || option == 'h' || option >= RECORD_DOCTOR)
			return false;
		configs[0] = option == RECORD_NO_CONFIG ? NULL : configs[0];
		configs[1] = option == RECORD_CONFIG ? optarg : configs[1];
	}
	for (size_t i = 0; i < COUNT_OF(configs); i++)
		if (counter_catalog_take_config(catalog, configs[i], &ignored) < 0)
			return false;
	optind = 0;
	for (int option; (option = flags_next(argc, argv, true, recorder_flags, &ignored)) > 0;)
		if (counter_catalog_take(catalog, option, optarg, &ignored) < 0)
			return false;
	return true;
}

/* What is unknown here may be a tracepoint. */
static int resolve(struct counter_catalog *catalog, const char *option, const char *list,
		   struct kerf_err *err)
{
	struct counter_spec *specs;
	size_t count;
	catalog->inventory.passes_over_unknown = true;
	int r = list ? counter_list_parse(&catalog->inventory, list, &specs, &count, err) : 0;
	return r < 0 ? kerf_fail(err, -r, "%s: %s", option, err->message) : 0;
}

int recorder_name_counters(char ***argv, struct arena *arena, struct kerf_err *err)
{
	AUTO(counter_catalog_free) struct counter_catalog catalog = { 0 };
	size_t argc = 1, added = 0;
	while ((*argv)[argc])
		argc++;
	if (!read_options(&catalog, (int)argc, *argv) ||
	    (!catalog.choices.list && !catalog.sampled))
		return 0;
	TRY(counter_catalog_open(&catalog, err));
	TRY(resolve(&catalog, "-c", catalog.choices.list, err));
	TRY(resolve(&catalog, "--stacks-on", catalog.sampled, err));
	if (catalog.choices.list && !catalog.choices.is_inherited &&
	    strcmp(catalog.choices.list, "none") != 0)
		recent_add(catalog.choices.list);

	for (const struct counter_word *word = catalog.resolved; word; word = word->next)
		added++;
	char **longer = ARENA_ARRAY(arena, char *, argc + added + 1), **at = longer;
	if (!longer)
		return kerf_no_memory(err);
	*at++ = **argv;
	for (const struct counter_word *word = catalog.resolved; word; word = word->next) {
		if (!(*at = arena_take(arena, sizeof(ALIAS_OPTION) + strlen(word->name) +
						      strlen(word->text) + 1)))
			return kerf_no_memory(err);
		stpcpy(stpcpy(stpcpy(stpcpy(*at++, ALIAS_OPTION), word->name), "="), word->text);
	}
	memcpy(at, *argv + 1, argc * sizeof(*at));
	*argv = longer;
	return 0;
}
