#include "analyze/counters/catalog.h"

#include <sys/stat.h>

#include "format/cleanup.h"
#include "format/recorder_flags.h"
#include "libtrace/config.h"

void counter_catalog_free(struct counter_catalog *c)
{
	free(c->events);
	arena_free(&c->arena);
}

int counter_catalog_take(struct counter_catalog *c, int option, const char *value,
			 struct kerf_err *err)
{
	if (option == RECORD_SYS)
		c->sys = value;
	else if (option == RECORD_PROC)
		c->proc = value;
	else if (option == RECORD_STACKS_ON)
		c->sampled = value;
	return counter_choices_take(&c->choices, option, value, &c->arena, err);
}

static int take_configured(void *context, const struct option *option, const char *value,
			   struct kerf_err *err)
{
	return counter_catalog_take(context, option->val, value, err);
}

int counter_catalog_take_config(struct counter_catalog *c, const char *path, struct kerf_err *err)
{
	TRY(path ? config_read(path, recorder_flags, take_configured, c, &c->arena, err) : 0);
	c->choices.is_inherited = true;
	return 0;
}

int counter_catalog_add(struct counter_catalog *c, struct vendor_event event, struct kerf_err *err)
{
	const char **const texts[] = { &event.name, &event.description, &event.list, &event.fault };
	for (size_t i = 0; i < COUNT_OF(texts); i++)
		if (*texts[i] && !(*texts[i] = arena_text(&c->arena, *texts[i], strlen(*texts[i]))))
			return kerf_no_memory(err);
	if (!ARRAY_RESERVE(c->events, c->capacity, c->count + 1))
		return kerf_no_memory(err);
	c->events[c->count++] = event;
	return 0;
}

static int resolve(void *context, const char *name, const char **ret, struct kerf_err *err)
{
	struct counter_catalog *c = context;
	AUTO(buffer_free) struct buffer list = { 0 };
	const struct vendor_event *event = c->events, *end = event + c->count;
	while (event < end && !(event->is_from_file && !strcasecmp(event->name, name)))
		event++;
	if (event < end && !event->list)
		return kerf_fail(err, EINVAL, "%s", event->fault);
	if (event < end)
		buffer_text(&list, event->list);
	else
		TRY(vendor_library_encode(c, name, &list, err));
	TRY(buffer_check(&list, err));
	if (!list.len)
		return 0;

	struct counter_word *word = ARENA_NEW(&c->arena, struct counter_word, 1);
	if (!word || !(*ret = arena_text(&c->arena, list.data, list.len)))
		return kerf_no_memory(err);
	*word = (struct counter_word){ name, *ret, c->resolved };
	c->resolved = word;
	return 0;
}

int counter_catalog_open(struct counter_catalog *c, struct kerf_err *err)
{
	TRY(counter_inventory_open(&c->inventory, &c->choices, c->sys, c->proc, &c->arena, err));
	c->inventory.resolve = resolve;
	c->inventory.context = c;
	for (const struct counter_word *info = c->choices.infos; info; info = info->next) {
		struct stat status;
		int r = stat(info->text, &status) == 0 && S_ISDIR(status.st_mode)
				? 0
				: vendor_file_read(c, info->text, err);
		if (r < 0)
			return kerf_fail(err, -r, "--counter-info: %s", err->message);
	}
	return 0;
}

const char *counter_topic(const char *name, const char *description)
{
	static const char *const clues[][2] = {
		{ "pipeline", "topdown slot" },
		{ "tlb", "tlb page_walk walk" },
		{ "branch", "br_ branch brn baclear mispred _returns" },
		{ "power", "energy power residency thermal therm joule" },
		{ "memory", "offcore ocr. dram cas_ data_read data_write" },
		{ "cache", "cache l1 l2 l3 llc snoop prefetch mab_" },
		{ "floating point", "fp_ float simd sse_ avx sve_ vfp x87" },
		{ "memory", "mem load store ld_ ls_ bus_ fault" },
		{ "front end", "frontend fetch decode idq dsb ms_ ild_ lsd" },
		{ "pipeline", "uop inst op_ cycle clk stall rs_ alloc machine_clear retire" },
		{ "time", "tsc perf clock" },
	};
	for (int pass = 0; pass < 2; pass++)
		for (size_t i = 0; i < COUNT_OF(clues); i++)
			for (const char *at = clues[i][1]; *at; at += strspn(at, " ")) {
				char word[32];
				size_t len = strcspn(at, " ");
				*(char *)mempcpy(word, at, len) = '\0';
				if (strcasestr(pass ? description : name, word))
					return clues[i][0];
				at += len;
			}
	return "other";
}
