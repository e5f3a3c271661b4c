#include "libtrace/counters/list.h"

#include <sys/stat.h>

#include "format/buffer.h"
#include "format/cleanup.h"
#include "libtrace/counters/parsing.h"

#define MOST_DEPTH 8
#define MOST_WORDS 4096

int counter_inventory_open(struct counter_inventory *ret, const struct counter_choices *choices,
			   const char *sys, const char *proc, struct arena *arena,
			   struct kerf_err *err)
{
	*ret = (struct counter_inventory){ choices, { .arena = arena }, .proc = proc ?: "/proc" };
	TRY(pmus_read_machine(&ret->pmus, sys ?: "/sys", err));
	for (const struct counter_word *info = choices->infos; info; info = info->next) {
		struct stat status;
		int r = stat(info->text, &status) < 0
				? kerf_fail(err, errno, "cannot read %s: %m", info->text)
			: S_ISDIR(status.st_mode) ? pmus_read_folder(&ret->pmus, info->text, err)
						  : 0;
		if (r < 0)
			return kerf_fail(err, -r, "--counter-info: %s", err->message);
	}
	return 0;
}

static int refuse(struct parsing *p, const char *list, const char *why)
{
	p->is_described = true;
	return kerf_fail(p->err, EINVAL, "%s in '%.200s'", why, list);
}

static const char *copy(const struct parsing *p, const char *text, size_t len)
{
	while (len && text[len - 1] == ' ')
		len--;
	return arena_text(p->inventory->pmus.arena, text, len);
}

/* Commas between a PMU's slashes belong to the word. */
static size_t word_span(const char *text)
{
	size_t len = strcspn(text, ",;@{}/");
	const char *closing = text[len] == '/' ? strchr(text + len + 1, '/') : NULL;
	return closing		  ? (size_t)(closing - text) + strcspn(closing, ",;@{}")
	       : text[len] == '/' ? strlen(text)
				  : len;
}

static const struct pmu *pmu_of(const struct counter_spec *spec)
{
	static const struct pmu generic = { .name = "cpu" };
	return spec->pmu ?: &generic;
}

static bool share_a_pmu(const struct counter_spec *specs, size_t count, const char *a,
			const char *b)
{
	for (const struct counter_spec *x = specs; x < specs + count; x++)
		for (const struct counter_spec *y = specs; y < specs + count; y++)
			if (!strcmp(x->name, a) && !strcmp(y->name, b) &&
			    !strcmp(pmu_of(x)->name, pmu_of(y)->name))
				return true;
	return false;
}

/* The kernel keeps a group on one PMU, so each that has the events gets a group of its own. */
static int form_groups(struct parsing *p, struct counter_spec *specs, size_t count)
{
	const struct counter_spec *first = NULL;
	unsigned before = p->groups;
	for (struct counter_spec *spec = specs; spec < specs + count; spec++) {
		if (!counter_spec_is_hardware(spec))
			continue;
		first = first ?: spec;
		if (!share_a_pmu(specs, count, first->name, spec->name)) {
			p->is_described = true;
			return kerf_fail(
				p->err, EINVAL,
				"%s and %s cannot be a group: the PMU %s counts one, and %s "
				"the other",
				first->name, spec->name, pmu_of(first)->name, pmu_of(spec)->name);
		}
		for (const struct counter_spec *other = specs; other < spec; other++)
			if (other->group && !strcmp(pmu_of(other)->name, pmu_of(spec)->name))
				spec->group = other->group;
		spec->group = spec->group ?: ++p->groups;
	}

	/* In one of several groups, a software event would miss the time on the other cores. */
	p->groups += !first;
	for (struct counter_spec *spec = specs; p->groups == before + 1 && spec < specs + count;
	     spec++)
		if (!first || !counter_spec_is_machine_wide(first))
			spec->group = p->groups;
	return 0;
}

static int take_group(struct parsing *p, const char *list, const char **at, struct setting setting)
{
	const char *start = *at + 1, *end = strchr(start, '}');
	size_t before = p->count;
	if (!end || memchr(start, '{', (size_t)(end - start)))
		return refuse(p, list, end ? "a group stands inside another" : "a { is not closed");
	if (strcspn(start, "@;") < (size_t)(end - start))
		return refuse(p, list, "@ comes after a group, and not inside it,");
	const char *letters = end + 1 + (end[1] == ':');
	size_t len = end[1] == ':' ? word_span(letters) : 0;
	const char *inner = copy(p, start, (size_t)(end - start)),
		   *modifiers = copy(p, letters, len);
	TRY(inner && modifiers ? parsing_modify(p, modifiers, &setting) : kerf_no_memory(p->err));
	*at = letters + len;

	/* A set's own groups dissolve in the one that it is put into. */
	bool is_inner = TAKE(setting.in_group, true);
	TRY(parsing_take_list(p, inner, setting));
	return is_inner || p->count == before
		       ? 0
		       : form_groups(p, p->specs + before, p->count - before);
}

static int take_word(struct parsing *p, const char *list, const char **at, struct setting setting)
{
	size_t len = word_span(*at);
	const char *word = copy(p, *at, len);
	if (!len)
		return refuse(p, list, "a counter's name is missing");
	if (++p->words > MOST_WORDS)
		return refuse(p, list, "there are more than 4096 words");
	*at += len;
	int r = word ? parsing_take_word(p, word, setting) : kerf_no_memory(p->err);
	if (r == -ENOENT && p->inventory->passes_over_unknown && !setting.is_on_trial)
		return 0;
	if (r < 0 && !TAKE(p->is_described, true))
		return kerf_fail(p->err, -r, "%.200s: %s", word ?: "", p->err->message);
	return r;
}

static int take_cpus(struct parsing *p, const char *list, const char **at, size_t from)
{
	size_t len = cpu_list_span(++*at);
	const char *cpus = copy(p, *at, len);
	*at += len;
	if (!len || !strchr(",; ", **at))
		return refuse(p, list, "@ needs a list of CPUs, such as 2 or 0-3,8,");
	for (size_t i = from; i < p->count; i++)
		p->specs[i].cpus = cpus;
	return cpus ? 0 : kerf_no_memory(p->err);
}

int parsing_take_list(struct parsing *p, const char *list, struct setting setting)
{
	size_t unplaced = p->count;
	if (++setting.depth > MOST_DEPTH)
		return refuse(p, list, "a set holds itself, or sets are nested too deep,");
	for (const char *at = list;; at++) {
		at += strspn(at, " ");
		TRY(*at == '{' ? take_group(p, list, &at, setting)
			       : take_word(p, list, &at, setting));
		at += strspn(at, " ");
		bool ends_part = *at == '@' || *at == ';';
		TRY(*at == '@' ? take_cpus(p, list, &at, unplaced) : 0);
		at += strspn(at, " ");
		unplaced = ends_part ? p->count : unplaced;
		if (!*at)
			return 0;
		if (*at != ',' && *at != ';')
			return refuse(p, list, *at == '}' ? "a } has no {" : "a comma is missing");
	}
}

static bool count_alike(const struct counter_spec *x, const struct counter_spec *y)
{
	const struct perf_event_attr *a = &x->attr, *b = &y->attr;
	return a->type == b->type && a->config == b->config && a->config1 == b->config1 &&
	       a->config2 == b->config2 && a->exclude_user == b->exclude_user &&
	       a->exclude_kernel == b->exclude_kernel && a->exclude_hv == b->exclude_hv &&
	       a->exclude_idle == b->exclude_idle && a->exclude_guest == b->exclude_guest &&
	       a->exclude_host == b->exclude_host && x->scale == y->scale;
}

/* 1 if one of the first count is the same, which then stands for both. */
static int merge(struct counter_spec *specs, size_t count, const struct counter_spec *spec,
		 struct kerf_err *err)
{
	for (struct counter_spec *s = specs; s < specs + count; s++) {
		if (strcmp(s->name, spec->name) != 0 || s->pmu != spec->pmu)
			continue;
		if (!count_alike(s, spec))
			return kerf_fail(err, EINVAL, "two different counters are called %s",
					 s->name);
		if (s->cpus && spec->cpus && !cpu_lists_meet(s->cpus, spec->cpus))
			continue;
		if (s->cpus && (!spec->cpus || strcmp(s->cpus, spec->cpus) != 0))
			return kerf_fail(
				err, EINVAL,
				"%s would be counted twice: it is named for CPUs %.80s, and for %.80s",
				s->name, s->cpus, spec->cpus ?: "all");
		s->is_named |= spec->is_named;
		return 1;
	}
	return 0;
}

int counter_list_parse(const struct counter_inventory *inventory, const char *list,
		       struct counter_spec **ret, size_t *ret_count, struct kerf_err *err)
{
	struct parsing p = { .inventory = inventory, .err = err };
	struct setting setting = { .modifiers = "", .name_ending = "" };
	int r = strcmp(list, "none") ? parsing_take_list(&p, list, setting) : 0;
	AUTO_FREE struct counter_spec *all = p.specs;
	TRY(r);
	struct counter_spec *kept =
		ARENA_ARRAY(inventory->pmus.arena, struct counter_spec, p.count + 1);
	size_t count = 0, names = 0;
	if (!kept)
		return kerf_no_memory(err);
	for (size_t i = 0; i < p.count; i++) {
		TRY(r = merge(kept, count, &all[i], err));
		size_t same = 0;
		while (same < count && strcmp(kept[same].name, all[i].name) != 0)
			same++;
		if (same == count && ++names > COUNTERS_MAX)
			return kerf_fail(err, E2BIG, "there are more than %d counters",
					 COUNTERS_MAX);
		if (!r)
			kept[count++] = all[i];
	}
	*ret = kept;
	*ret_count = count;
	return 0;
}
