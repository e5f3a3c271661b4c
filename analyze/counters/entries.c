#include "analyze/counters/entries.h"

#include "format/cleanup.h"
#include "libtrace/counters/events.h"
#include "libtrace/counters/generic.h"

int entries_add(struct counter_entries *e, struct counter_entry entry, struct kerf_err *err)
{
	if (!entry.name || !entry.description || !ARRAY_RESERVE(e->list, e->capacity, e->count + 1))
		return kerf_no_memory(err);
	entry.place = e->count;
	entry.topic = entry.topic ?: counter_topic(entry.name, entry.description);
	e->list[e->count++] = entry;
	return 0;
}

static const char *keep(struct counter_catalog *c, struct buffer *text)
{
	return text->failed ? NULL : arena_text(&c->arena, text->data, TAKE(text->len, 0));
}

static int add_words(struct counter_entries *e, const struct counter_word *words,
		     enum entry_kind kind, struct kerf_err *err)
{
	for (const struct counter_word *word = words; word; word = word->next)
		if (counter_word_find(words, word->name) == word)
			TRY(entries_add(e,
					(struct counter_entry){
						kind, word->name, kind == ENTRY_SET ? "sets" : NULL,
						word->text, NULL, word->text, word->name, 0 },
					err));
	return 0;
}

static int add_generic(struct counter_entries *e, struct counter_catalog *c, struct kerf_err *err)
{
	struct generic_event event;
	for (const struct counter_set *set = counter_sets; set->name; set++)
		if (set->description && !counter_word_find(c->choices.sets, set->name))
			TRY(entries_add(e,
					(struct counter_entry){ ENTRY_SET, set->name, "sets",
								set->description,
								.list = set->name },
					err));
	for (size_t i = 0; generic_event_at(i, &event); i++) {
		struct generic_event *kept = ARENA_NEW(&c->arena, struct generic_event, 1);
		if (!kept)
			return kerf_no_memory(err);
		*kept = event;
		TRY(entries_add(e,
				(struct counter_entry){ ENTRY_GENERIC, kept->name, kept->topic,
							kept->description, kept->alias,
							.list = kept->name },
				err));
	}
	return 0;
}

static int add_pmu(struct counter_entries *e, struct counter_catalog *c, const struct pmu *pmu,
		   struct kerf_err *err)
{
	const struct pmus *pmus = &c->inventory.pmus;
	AUTO(buffer_free) struct buffer text = { 0 };
	for (const char **name = pmu_list(pmus, pmu, "events"); name && *name; name++) {
		struct counter_entry entry = { ENTRY_SYSFS, .meaning = pmu_read(pmus, pmu, "events",
										*name, "") };
		buffer_printf(&text, "%s/%s/", pmu->name, *name);
		entry.list = entry.name = keep(c, &text);
		buffer_printf(&text, "%s%s", entry.meaning ?: "",
			      pmu->is_machine_wide ? "; for the whole machine" : "");
		entry.description = keep(c, &text);
		TRY(entries_add(e, entry, err));
	}
	for (const char **name = pmu_list(pmus, pmu, "format"); name && *name; name++) {
		struct counter_entry entry = { ENTRY_TERM, .topic = "terms",
					       .meaning =
						       pmu_read(pmus, pmu, "format", *name, "") };
		buffer_printf(&text, "%s/%s=N/", pmu->name, *name);
		entry.name = keep(c, &text);
		entry.description = entry.meaning ?: "";
		TRY(entries_add(e, entry, err));
	}
	return 0;
}

int entries_gather(struct counter_entries *e, struct counter_catalog *c, struct kerf_err *err)
{
	TRY(add_generic(e, c, err));
	TRY(add_words(e, c->choices.sets, ENTRY_SET, err));
	TRY(add_words(e, c->choices.aliases, ENTRY_ALIAS, err));
	for (const struct pmu *pmu = c->inventory.pmus.first; pmu; pmu = pmu->next)
		TRY(add_pmu(e, c, pmu, err));
	TRY(vendor_library_list(c, err));
	for (const struct vendor_event *v = c->events; v < c->events + c->count; v++)
		TRY(entries_add(e,
				(struct counter_entry){
					v->is_from_file ? ENTRY_FILE : ENTRY_LIBRARY, v->name, NULL,
					v->description, NULL, v->list ?: v->fault, v->list, 0 },
				err));
	return 0;
}

static size_t rank_of(const char *topic)
{
	static const char *const order[] = { "sets",   "pipeline",  "cache",	 "branch",
					     "memory", "tlb",	    "front end", "floating point",
					     "time",   "scheduler", "power",	 "other",
					     "metrics" };
	size_t rank = 0;
	while (rank < COUNT_OF(order) && strcmp(order[rank], topic) != 0)
		rank++;
	return rank;
}

static int compare_entries(const void *a, const void *b)
{
	const struct counter_entry *x = a, *y = b;
	return COMPARE(rank_of(x->topic), rank_of(y->topic)) ?: COMPARE(x->kind, y->kind) ?: COMPARE(x->place, y->place);
}

void entries_sort(struct counter_entries *e)
{
	qsort(e->list, e->count, sizeof(*e->list), compare_entries);
}

struct counter_trial counter_try(struct counter_catalog *c, const char *list)
{
	struct counter_trial trial = { 0 };
	struct counter_spec *specs;
	struct kerf_err ignored;
	if (!list || counter_list_parse(&c->inventory, list, &specs, &trial.count, &ignored) < 0)
		return trial;
	AUTO_FREE int *codes = calloc(trial.count + 1, sizeof(*codes));
	if (!codes)
		return (struct counter_trial){ 0 };
	counter_specs_try(specs, trial.count, false, codes);
	trial.specs = specs;
	trial.is_whole = trial.count;
	for (size_t i = 0; i < trial.count; i++) {
		size_t same = 0;
		while (same < trial.name_count && strcmp(trial.names[same], specs[i].name) != 0)
			same++;
		if (!codes[i] && same == trial.name_count)
			trial.names[trial.name_count++] = specs[i].name;
		trial.is_whole &= !codes[i];
		trial.is_user_only |= specs[i].is_user_only;
		trial.needs_privilege |= codes[i] == EACCES || codes[i] == EPERM;
	}
	return trial;
}
