/* kerf list counters: what the recorder's -c can take on this machine. */
#include <fnmatch.h>
#include <inttypes.h>
#include <stdio.h>

#include "analyze/commands/list.h"
#include "analyze/counters/entries.h"
#include "analyze/counters/recent.h"
#include "analyze/view/prose.h"
#include "format/recorder_flags.h"
#include "format/text.h"
#include "libtrace/config.h"

#define MOST_RELATED 6

struct listing {
	struct call *call;
	const char *word;
	struct counter_catalog catalog;
	struct counter_entries entries;
	const struct counter_entry *best; /* the match that is most likely meant */
	const char *last_topic;
	struct buffer related, recent;
};

static void listing_free(struct listing *l)
{
	entries_free(&l->entries);
	counter_catalog_free(&l->catalog);
	buffer_free(&l->related);
	buffer_free(&l->recent);
}

static int gather(struct listing *l)
{
	struct call *call = l->call;
	struct counter_catalog *catalog = &l->catalog;
	TRY(counter_catalog_take_config(catalog, config_find_default(&catalog->arena), &call->err));
	TRY(counter_catalog_take_config(catalog, call_option(call, RECORD_CONFIG), &call->err));
	for (size_t i = 0; i < call->given_count; i++)
		TRY(counter_catalog_take(catalog, call->given[i].option, call->given[i].value,
					 &call->err));
	TRY(counter_catalog_open(catalog, &call->err));
	TRY(entries_gather(&l->entries, catalog, &call->err));
	for (const struct counter_metric *m = counter_metrics; m->name; m++)
		if (m == counter_metrics || strcmp(m->name, m[-1].name) != 0)
			TRY(entries_add(&l->entries,
					(struct counter_entry){ ENTRY_METRIC, m->name, "metrics",
								m->description, NULL, m->formula,
								m->set, 0 },
					&call->err));
	entries_sort(&l->entries);
	return 0;
}

/* 0 for not at all, and 3 for by its whole name. */
static int matches(const struct counter_entry *e, const char *word)
{
	if (!word || !strcasecmp(e->name, word) || !strcasecmp(e->alias ?: "", word))
		return 3;
	if (strcasestr(e->name, word) || strcasestr(e->alias ?: "", word) ||
	    fnmatch(word, e->name, FNM_CASEFOLD) == 0)
		return 2;
	return strcasestr(e->description, word) || !strcasecmp(e->topic, word);
}

static void add_columns(struct table *t)
{
	static const char *const data[] = { "kind",    "related", "available", "user_only",
					    "pmu",     "type",	  "config",    "config1",
					    "config2", "scale",	  "meaning" };
	table_column(t, "topic", "topic", COLUMN_LEFT);
	table_column(t, "name", "name", COLUMN_LEFT | COLUMN_CUT);
	table_column(t, "alias", NULL, 0);
	table_column(t, NULL, "here", COLUMN_LEFT);
	for (size_t i = 0; i < COUNT_OF(data); i++)
		table_column(t, data[i], NULL, 0);
	table_column(t, "unit", "unit", COLUMN_LEFT | COLUMN_IF_ANY | COLUMN_SPARE);
	table_column(t, "description", "description", COLUMN_LEFT | COLUMN_CUT);
}

static void put_encoding(struct table *t, const struct counter_spec *spec)
{
	const struct perf_event_attr *attr = spec ? &spec->attr : &(struct perf_event_attr){ 0 };
	const uint64_t configs[] = { attr->config, attr->config1, attr->config2 };
	table_put(t, value_string(spec && spec->pmu ? spec->pmu->name : NULL), NULL);
	table_put(t, spec ? value_unsigned(attr->type) : VALUE_ABSENT, NULL);
	for (size_t i = 0; i < COUNT_OF(configs); i++)
		table_put(t,
			  spec ? (struct kerf_value){ .kind = KERF_POINTER, .u = configs[i] }
			       : VALUE_ABSENT,
			  NULL);
	table_put(t, spec ? value_float(spec->scale) : VALUE_ABSENT, NULL);
}

static const char *say_here(const struct counter_entry *e, const struct counter_trial *trial,
			    bool is_available)
{
	if (e->kind == ENTRY_TERM)
		return "";
	if (!is_available)
		return trial->needs_privilege ? "as root" : "no";
	return e->kind == ENTRY_SET && !trial->is_whole ? "partly"
	       : trial->is_user_only			? "user mode"
							: "yes";
}

static void put_entry(struct listing *l, const struct counter_entry *e, const char *kind,
		      bool is_related)
{
	struct table *t = &l->call->table;
	AUTO(buffer_free) struct buffer text = { 0 };
	struct counter_trial trial = counter_try(&l->catalog, e->list);
	struct metric_binding binding = { metric_find(e->name, strlen(e->name)), "" };
	bool is_metric = e->kind == ENTRY_METRIC;
	bool is_available = is_metric ? metric_bind(binding.metric, NULL, trial.names,
						    trial.name_count, &binding)
				      : trial.name_count > 0;
	const struct counter_spec *spec =
		trial.count && !is_metric && e->kind != ENTRY_SET ? trial.specs : NULL;
	const char *unit = is_metric ? binding.metric->unit : spec ? spec->unit : NULL;

	table_put_as(t, value_string(e->topic),
		     strcmp(TAKE(l->last_topic, e->topic), e->topic) ? e->topic : "");
	text_escape_string(&text, e->name);
	buffer_printf(&text, "%s%s", e->alias ? ", " : "", e->alias ?: "");
	table_put_as(t, value_string(e->name), buffer_string(&text));
	table_put(t, value_string(e->alias), NULL);
	table_put(t, value_string(say_here(e, &trial, is_available)), NULL);
	table_put(t, value_string(kind), NULL);
	table_put(t, value_bool(is_related), NULL);
	table_put(t, e->kind == ENTRY_TERM ? VALUE_ABSENT : value_bool(is_available), NULL);
	table_put(t, is_available ? value_bool(trial.is_user_only) : VALUE_ABSENT, NULL);
	put_encoding(t, spec);

	text.len = 0;
	for (size_t i = 0; !e->meaning && e->kind == ENTRY_SET && i < trial.count; i++)
		if (!i || strcmp(trial.specs[i].name, trial.specs[i - 1].name) != 0)
			buffer_printf(&text, "%s%s", i ? "," : "", trial.specs[i].name);
	table_put(t,
		  value_string(is_metric  ? binding.metric->formula
			       : text.len ? buffer_string(&text)
					  : e->meaning),
		  NULL);
	if (unit)
		table_put(t, value_string(unit), NULL);
	else
		table_put_as(t, VALUE_ABSENT, "");
	table_put(t, value_string(e->description), NULL);
}

static const char *const kinds[] = { "set",  "generic", "alias",  "sysfs",
				     "file", "libpfm4", "metric", "term" };

static bool is_operand(const char *formula, const char *name)
{
	const char *at = strstr(formula, name);
	while (at && (at[-1] != '(' || at[strlen(name)] != ')'))
		at = strstr(at + 1, name);
	return at;
}

/* 0 for not at all. Closest are what a metric sets against it, then its set and its siblings. */
static int kinship(const struct counter_entry *e, const struct counter_entry *to)
{
	size_t stem = strcspn(to->name, ".:");
	for (const struct counter_metric *m = counter_metrics; m->name; m++) {
		bool has_it = !strcmp(to->name, to->kind == ENTRY_SET ? m->set : m->name) ||
			      is_operand(m->formula, to->name);
		if (has_it && (e->kind == ENTRY_SET	 ? !strcmp(e->name, m->set)
			       : e->kind == ENTRY_METRIC ? !strcmp(e->name, m->name)
							 : is_operand(m->formula, e->name)))
			return 3;
	}
	if (to->name[stem] && !strncasecmp(e->name, to->name, stem + 1))
		return 2;
	return e->kind == ENTRY_GENERIC && !strcmp(e->topic, to->topic);
}

/* Text has these under the table. */
static void put_aside(struct listing *l, const struct counter_entry *e, const char *kind,
		      struct buffer *list)
{
	if (l->call->table.format != TABLE_TEXT) {
		put_entry(l, e, kind, list == &l->related);
		return;
	}
	buffer_text(list, !list->len ? "" : list == &l->related ? ", " : "   ");
	buffer_text(list, e->kind == ENTRY_METRIC ? "metric(" : list == &l->related ? "" : "-c\1");
	text_escape_string(list, e->name);
	buffer_text(list, e->kind == ENTRY_METRIC ? ")" : "");
}

static void put_related(struct listing *l)
{
	size_t count = 0;
	for (int closeness = 3; l->word && closeness; closeness--)
		for (const struct counter_entry *e = l->entries.list;
		     e < l->entries.list + l->entries.count; e++)
			if (count < MOST_RELATED && !matches(e, l->word) &&
			    kinship(e, l->best) == closeness) {
				put_aside(l, e, kinds[e->kind], &l->related);
				count++;
			}
}

static void put_recent(struct listing *l)
{
	const char *lists[RECENT_MAX];
	for (size_t i = 0, count = recent_read(&l->catalog.arena, lists); i < count; i++)
		if ((!l->word || strcasestr(lists[i], l->word) ||
		     strcasestr(lists[i], l->best->name)) &&
		    (counter_try(&l->catalog, lists[i]).specs || strchr(lists[i], ':')))
			put_aside(l,
				  &(struct counter_entry){ ENTRY_SET, lists[i], "last used", "",
							   .list = lists[i] },
				  "recent", &l->recent);
}

static int print_footer(struct listing *l)
{
	AUTO(buffer_free) struct buffer out = { 0 };
	size_t width = terminal_columns() ?: SIZE_MAX;
	if (l->related.len)
		prose_wrap(&out, "Related: ", &l->related, width);
	if (l->recent.len)
		prose_wrap(&out, "Last used: ", &l->recent, width);
	if (!l->catalog.inventory.pmus.core_count)
		buffer_text(
			&out,
			"This machine has no hardware counters, as is usual for a virtual one.\n");
	return terminal_print(&out, &l->call->err);
}

int list_counters(struct call *call, const char *word)
{
	AUTO(listing_free) struct listing l = { call, word, .last_topic = "" };
	struct nearest nearest = { .wanted = word };
	TRY(gather(&l));
	add_columns(&call->table);
	for (const struct counter_entry *e = l.entries.list; e < l.entries.list + l.entries.count;
	     e++) {
		if (matches(e, word) > (l.best ? matches(l.best, word) : 0))
			l.best = e;
		if (matches(e, word))
			put_entry(&l, e, kinds[e->kind], false);
		else
			nearest_offer(&nearest, e->name);
	}
	if (!l.best) {
		nearest_describe(&nearest, &l.related);
		return kerf_fail(&call->err, ENOENT,
				 "no counter's name or description has '%.80s'%s", word,
				 buffer_string(&l.related));
	}
	put_related(&l);
	put_recent(&l);
	TRY(table_finish(&call->table, &call->err));
	return call->table.format == TABLE_TEXT ? print_footer(&l) : 0;
}
