/* What one word of a list stands for. Each take_ function gives 1 where the word was its kind. */
#include <fnmatch.h>
#include <limits.h>
#include <stdio.h>

#include "format/cleanup.h"
#include "format/text.h"
#include "libtrace/counters/generic.h"
#include "libtrace/counters/parsing.h"
#include "libtrace/counters/terms.h"

#define HEX_DIGITS "0123456789abcdefABCDEF"
#define MOST_SPECS 4096

static const char *join(const struct parsing *p, const char *a, const char *sign, const char *b)
{
	char *text = arena_take(p->inventory->pmus.arena, strlen(a) + strlen(sign) + strlen(b) + 1);
	if (text)
		stpcpy(stpcpy(stpcpy(text, a), *b ? sign : ""), b);
	return text;
}

int parsing_modify(struct parsing *p, const char *modifiers, struct setting *s)
{
	s->modifiers = join(p, s->modifiers, "", modifiers);
	if (!s->name)
		s->name_ending = s->modifiers;
	return s->modifiers ? 0 : kerf_no_memory(p->err);
}

/* name is for a spec that neither name= nor an alias has named. */
static int add_spec(struct parsing *p, struct counter_spec spec, const char *name,
		    const struct setting *s)
{
	spec.name = join(p, spec.name ?: s->name ?: name, ":", s->name_ending);
	spec.is_named = !s->in_set;
	spec.is_weak = s->is_on_trial;
	spec.scale = spec.scale > 0 ? spec.scale : 1;
	if (p->count == MOST_SPECS)
		return kerf_fail(p->err, E2BIG, "there are more than %d events", MOST_SPECS);
	if (!spec.name || !ARRAY_RESERVE(p->specs, p->capacity, p->count + 1))
		return kerf_no_memory(p->err);
	if (strlen(spec.name) > COUNTER_MAX_NAME_BYTES)
		return kerf_fail(p->err, E2BIG, "a name has at most %d bytes; name= gives another",
				 COUNTER_MAX_NAME_BYTES);
	TRY(modifiers_apply(s->modifiers, &spec, p->err));
	p->specs[p->count++] = spec;
	return 1;
}

static int add_of_pmu(struct parsing *p, const struct pmu *pmu, const char *terms, const char *name,
		      const struct setting *s)
{
	struct counter_spec spec = { .attr.type = pmu->type, .pmu = pmu };
	TRY(terms_apply(&p->inventory->pmus, terms, &spec, p->err));
	return add_spec(p, spec, name, s);
}

/* With several kinds of core, the upper half of a generic event's config chooses the PMU. */
static int add_generic(struct parsing *p, const struct generic_event *event, const struct pmu *pmu,
		       const char *name, const struct setting *s)
{
	const struct pmus *pmus = &p->inventory->pmus;
	struct counter_spec spec = { .attr = { .type = event->type, .config = event->config },
				     .pmu = pmu };
	const char *const own_names[] = { event->name, event->alias };
	for (size_t i = 0; pmu && i < COUNT_OF(own_names); i++)
		if (own_names[i] && pmu_read(pmus, pmu, "events", own_names[i], ""))
			return add_of_pmu(p, pmu, own_names[i], name, s);
	if (pmu && pmus->core_count > 1)
		spec.attr.config |= (uint64_t)pmu->type << PERF_PMU_TYPE_SHIFT;
	return add_spec(p, spec, name, s);
}

static int take_generic(struct parsing *p, const char *name, const struct setting *s)
{
	const struct pmus *pmus = &p->inventory->pmus;
	struct generic_event event;
	if (!generic_event_find(name, &event))
		return 0;
	if (event.type == PERF_TYPE_SOFTWARE || !pmus->core_count)
		return add_generic(p, &event, NULL, event.name, s);
	for (const struct pmu *pmu = pmus->first; pmu; pmu = pmu->next)
		TRY(pmu->is_core ? add_generic(p, &event, pmu, event.name, s) : 0);
	return 1;
}

/* The kernel has these types, whether or not sysfs is at hand. */
static int take_fixed_pmu(struct parsing *p, const char *pmu_name, const char *terms,
			  const char *name, const struct setting *s)
{
	static const struct pmu fixed[] = { { .name = "software", .type = PERF_TYPE_SOFTWARE },
					    { .name = "tracepoint", .type = PERF_TYPE_TRACEPOINT },
					    { .name = "cpu", .type = PERF_TYPE_RAW } };
	struct nearest nearest = { .wanted = pmu_name };
	for (const struct pmu *pmu = fixed; pmu < fixed + COUNT_OF(fixed); pmu++) {
		if (strcmp(pmu->name, pmu_name) != 0)
			continue;
		struct counter_spec spec = { .attr.type = pmu->type };
		int r = terms_apply(&p->inventory->pmus, terms, &spec, p->err);
		if (r == -ENOENT && pmu->type == PERF_TYPE_RAW)
			return kerf_fail(p->err, ENOENT, NO_HARDWARE);
		return r < 0 ? r : add_spec(p, spec, name, s);
	}
	for (const struct pmu *pmu = p->inventory->pmus.first; pmu; pmu = pmu->next)
		nearest_offer(&nearest, pmu->name);
	nearest_fail(&nearest, "PMU", p->err);
	return -ENOENT;
}

/* Of the PMUs that answer to the name, it is enough that one has the terms. */
static int take_terms(struct parsing *p, const char *pmu_name, const char *terms, const char *name,
		      const struct setting *s)
{
	struct generic_event event;
	bool is_generic = generic_event_find(terms, &event) && event.type != PERF_TYPE_SOFTWARE;
	int result = 0;
	for (const struct pmu *pmu = p->inventory->pmus.first; pmu; pmu = pmu->next) {
		if (!pmu_answers_to(pmu, pmu_name))
			continue;
		int r = is_generic && pmu->is_core ? add_generic(p, &event, pmu, name, s)
						   : add_of_pmu(p, pmu, terms, name, s);
		TRY(r == -ENOENT ? 0 : r);
		result = result > 0 ? result : r;
	}
	return result ?: take_fixed_pmu(p, pmu_name, terms, name, s);
}

static int take_slashed(struct parsing *p, const char *word, struct setting s)
{
	AUTO_FREE char *copy = strdup(word);
	char *rest = copy;
	const char *pmu_name = strsep(&rest, "/"), *terms = strsep(&rest, "/"),
		   *ending = s.name_ending;
	if (!copy)
		return kerf_no_memory(p->err);
	if (!rest)
		return kerf_fail(p->err, EINVAL, "a / must end the terms, as in cpu/event=0xc4/");
	TRY(parsing_modify(p, rest + (*rest == ':'), &s));
	s.name_ending = ending;
	return take_terms(p, pmu_name, terms, word, &s);
}

static int take_raw(struct parsing *p, const char *name, const struct setting *s)
{
	const char *digits = name + (strncmp(name, "r0x", 3) ? 1 : 3);
	size_t len = strspn(digits, HEX_DIGITS);
	return *name == 'r' && len && len <= 16 && !digits[len]
		       ? take_terms(p, "cpu", name, name, s)
		       : 0;
}

static int take_described(struct parsing *p, const char *name, const struct setting *s)
{
	const struct pmus *pmus = &p->inventory->pmus;
	int found = 0;
	for (const struct pmu *pmu = pmus->first; pmu; pmu = pmu->next)
		if (pmu_read(pmus, pmu, "events", name, ""))
			TRY(found = add_of_pmu(p, pmu, name, name, s));
	return found;
}

static bool cpu_is(const char *proc, const char *glob)
{
	char text[PATH_MAX], vendor[32] = "";
	long family = 0, model = 0;
	snprintf(text, sizeof(text), "%s/cpuinfo", proc);
	FILE *file = fopen(text, "re");
	while (file && fgets(text, sizeof(text), file) && *text != '\n') {
		const char *value = strchr(text, ':') ?: ":";
		if (!strncmp(text, "vendor_id", strlen("vendor_id")))
			sscanf(value + 1, "%31s", vendor);
		else if (!strncmp(text, "cpu family", strlen("cpu family")))
			family = strtol(value + 1, NULL, 10);
		else if (!strncmp(text, "model\t", strlen("model\t")))
			model = strtol(value + 1, NULL, 10);
	}
	if (file)
		fclose(file);
	snprintf(text, sizeof(text), "%s-%ld-%lX", vendor, family, model);
	return fnmatch(glob, text, 0) == 0;
}

static int take_builtin_set(struct parsing *p, const char *name, struct setting s)
{
	const struct counter_inventory *inventory = p->inventory;
	size_t start = p->count;
	bool is_set = false;
	s.in_set = s.is_on_trial = true;
	for (const struct counter_set *set = counter_sets; set->name; set++) {
		if (strcasecmp(set->name, name) != 0)
			continue;
		is_set = true;
		size_t before = p->count;
		int r = !set->cpu || cpu_is(inventory->proc, set->cpu)
				? parsing_take_list(p, set->list, s)
				: 0;
		TRY(r == -ENOENT ? 0 : r);
		p->count = r < 0 ? before : p->count;
		p->is_described = false;
	}
	if (is_set && p->count == start && inventory->lack)
		TRY(inventory->lack(inventory->context, name,
				    inventory->pmus.core_count ? "this CPU has no events for it"
							       : NO_HARDWARE,
				    p->err));
	return is_set;
}

static int take_alias(struct parsing *p, const char *name, const char *list, struct setting s)
{
	s.name = s.name ?: name;
	TRY(parsing_take_list(p, list, s));
	return 1;
}

static int take_known(struct parsing *p, const char *name, struct setting s)
{
	const struct counter_choices *choices = p->inventory->choices;
	const struct counter_word *word = counter_word_find(choices->aliases, name);
	if (word && !s.is_on_trial)
		return take_alias(p, word->name, word->text, s);
	if ((word = counter_word_find(choices->sets, name)) && !s.is_on_trial) {
		s.in_set = true;
		TRY(parsing_take_list(p, word->text, s));
		return 1;
	}
	int r = take_generic(p, name, &s);
	r = r ?: take_builtin_set(p, name, s);
	r = r ?: take_described(p, name, &s);
	return r ?: take_raw(p, name, &s);
}

static int take_resolved(struct parsing *p, const char *name, struct setting s)
{
	const struct counter_inventory *inventory = p->inventory;
	const char *list = NULL;
	if (inventory->resolve && !s.is_on_trial)
		TRY(inventory->resolve(inventory->context, name, &list, p->err));
	return list ? take_alias(p, name, list, s) : 0;
}

static int refuse_name(struct parsing *p, const char *name)
{
	const struct counter_inventory *inventory = p->inventory;
	const struct counter_word *const lists[] = { inventory->choices->sets,
						     inventory->choices->aliases };
	AUTO(buffer_free) struct buffer hint = { 0 };
	struct nearest nearest = { .wanted = name };
	struct generic_event event;
	for (size_t i = 0; generic_event_at(i, &event); i++)
		nearest_offer(&nearest, event.name);
	for (const struct counter_set *set = counter_sets; set->name; set++)
		nearest_offer(&nearest, set->name);
	for (size_t i = 0; i < COUNT_OF(lists); i++)
		for (const struct counter_word *word = lists[i]; word; word = word->next)
			nearest_offer(&nearest, word->name);
	for (const struct pmu *pmu = inventory->pmus.first; pmu; pmu = pmu->next)
		for (const char **n = pmu_list(&inventory->pmus, pmu, "events"); n && *n; n++)
			nearest_offer(&nearest, *n);
	if (nearest.best[0].distance <= strlen(name) / 2)
		nearest_describe(&nearest, &hint);
	p->is_described = true;
	return kerf_fail(p->err, ENOENT,
			 "unknown counter '%.200s'%s; 'kerf list counters WORD' searches them",
			 name, buffer_string(&hint));
}

/* What follows the last colon is modifiers, or else part of a tracepoint's or a vendor's name. */
int parsing_take_word(struct parsing *p, const char *word, struct setting s)
{
	const char *colon = strrchr(word, ':'), *stem = NULL;
	struct setting modified = s;
	int r = strchr(word, '/') ? take_slashed(p, word, s) : take_known(p, word, s);
	if (!r && colon) {
		stem = arena_text(p->inventory->pmus.arena, word, (size_t)(colon - word));
		TRY(stem ? parsing_modify(p, colon + 1, &modified) : kerf_no_memory(p->err));
		r = take_known(p, stem, modified);
	}
	r = r ?: take_resolved(p, word, s);
	if (!r && stem && !colon[1 + strspn(colon + 1, COUNTER_MODIFIERS)])
		r = take_resolved(p, word = stem, modified);
	return r ? MIN(r, 0) : s.is_on_trial ? -ENOENT : refuse_name(p, word);
}
