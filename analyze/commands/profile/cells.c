/* The headings, columns and cells of a profile's tables. */
#include <inttypes.h>
#include <stdio.h>

#include "analyze/commands/profile/profiler.h"
#include "format/text.h"

/* A deeper row of a tree has its level as a number. */
#define MOST_INDENTS 24

static void put_amount(struct buffer *out, const struct sampled_event *event, struct weighed amount)
{
	buffer_printf(out, "%s in %" PRIu64 " sample%s",
		      units_show(amount.weight, event->unit).text, amount.samples,
		      amount.samples == 1 ? "" : "s");
}

void profiler_describe_event(const struct profiler *p, uint32_t place, struct buffer *out)
{
	const struct sampled_event *event = &p->profile.events[place];
	text_escape_string(out, event->name);
	buffer_text(out, ": ");
	put_amount(out, event, event->all);
	buffer_text(out, event->is_user_only ? ", in user code only" : "");
	if (lost_any(p->profile.lost))
		buffer_printf(out, "; %s lost", rows_lost_text(p->profile.lost).text);
}

static void put_place(struct buffer *out, const struct site *site)
{
	if (!site->source)
		return;
	text_escape_string(out, strrchr(site->source, '/') ? strrchr(site->source, '/') + 1
							   : site->source);
	buffer_printf(out, ":%d", site->line);
}

void profiler_name(const struct profiler *p, const struct hotspot *spot, struct buffer *out)
{
	const struct grouping *grouping = &p->call->query.grouping;
	for (unsigned i = 0; !spot->depth && i < grouping->key_count; i++) {
		buffer_text(out, i ? " " : "");
		render_readable(out, &grouping->groups[spot->group][i], NULL);
	}
	text_escape_string(out, spot->site.symbol ?: spot->site.object ?: "");
	buffer_text(out, spot->site.source ? " " : "");
	put_place(out, &spot->site);
}

static void describe_focus(const struct profiler *p, uint32_t event, struct buffer *out)
{
	static const char *const views[] = { [FOCUS_CALLERS] = " Its callers:",
					     [FOCUS_CALLEES] = " It calls:",
					     [FOCUS_ITSELF] = "" };
	const struct hotspots *h = &p->hotspots;
	struct weighed self = { 0 }, total = { 0 };
	for (const struct hotspot *root = h->list + 1; root < h->list + h->count; root++)
		if (!root->depth && root->event == event) {
			weighed_add(&self, root->self);
			weighed_add(&total, root->total);
		}
	text_escape_string(out, h->symbol);
	buffer_printf(out, ": self %.1f%%, total %.1f%%.%s\n", 100 * profiler_share(p, event, self),
		      100 * profiler_share(p, event, total), total.samples ? views[h->focus] : "");
}

/* In the order of profiler_put_row(). */
static int add_columns(struct profiler *p, const struct sampled_event *event)
{
	static const char *const taken[] = {
		"event",  "self_share", "total_share", "self_weight", "total_weight",
		"self",	  "total",	"unit",	       "symbol",      "object",
		"source", "line",	"text",	       "inlined",     "id",
		"parent", "depth",	"lost",	       NULL
	};
	const struct hotspots *h = &p->hotspots;
	struct table *table = &p->call->table;
	bool is_source = h->focus == FOCUS_ITSELF,
	     has_keys = !h->is_tree || table->format != TABLE_TEXT;
	bool has_self = !h->is_tree || h->focus != FOCUS_CALLERS;
	table_column(table, "event", NULL, 0);
	table_column(table, "self_share", has_self ? h->by ? "self" : "share" : NULL, 0);
	table_column(table, "total_share", h->by ? "total" : NULL, 0);
	table_column(table, "self_weight",
		     h->is_tree || is_source ? NULL
		     : event->unit	     ? "time"
					     : "count",
		     0);
	table_column(table, "total_weight", h->is_tree ? event->unit ? "time" : "count" : NULL, 0);
	table_column(table, "self", h->is_tree || is_source ? NULL : "samples", COLUMN_SPARE);
	table_column(table, "total", NULL, 0);
	table_column(table, "unit", NULL, 0);
	TRY(has_keys ? rows_key_columns(p->call, taken) : 0);
	table_column(table, "source", h->by & BY_LINE && !h->is_tree && !is_source ? "line" : NULL,
		     COLUMN_LEFT);
	table_column(table, "line", is_source ? "line" : NULL, 0);
	table_column(table, "symbol",
		     h->is_tree			       ? "calls"
		     : h->by > BY_OBJECT && !is_source ? "symbol"
						       : NULL,
		     COLUMN_LEFT | COLUMN_CUT);
	table_column(table, "object",
		     h->by && !is_source && !(h->is_tree && h->by == BY_OBJECT) ? "object" : NULL,
		     COLUMN_LEFT | COLUMN_CUT);
	table_column(table, "text", is_source ? "source" : NULL, COLUMN_LEFT | COLUMN_CUT);
	for (const char *const *key = taken + COUNT_OF(taken) - 6; *key; key++)
		table_column(table, *key, NULL, 0);
	return 0;
}

int profiler_start_table(struct profiler *p, uint32_t event)
{
	AUTO(buffer_free) struct buffer out = { 0 };
	struct table *table = &p->call->table;
	if (table->format != TABLE_TEXT)
		return table->column_count ? 0 : add_columns(p, &p->profile.events[event]);

	buffer_text(&out, table->column_count ? "\n" : "");
	profiler_describe_event(p, event, &out);
	buffer_text(&out, "\n");
	if (p->hotspots.focus)
		describe_focus(p, event, &out);
	TRY(terminal_print(&out, &p->call->err));
	table_free(table);
	*table = (struct table){ .format = TABLE_TEXT };
	return add_columns(p, &p->profile.events[event]);
}

static void put_share(struct profiler *p, uint32_t event, struct weighed amount)
{
	double share = profiler_share(p, event, amount);
	char text[16] = "";
	if (amount.samples)
		snprintf(text, sizeof(text), share < 0.0005 ? "<0.1%%" : "%.1f%%", 100 * share);
	table_put_as(&p->call->table, value_float(share), text);
}

/* A tab is as many spaces in each line, so that the code keeps its shape. */
static void put_source_text(struct buffer *out, const char *text)
{
	for (size_t len; *text; text += len + !!text[len]) {
		len = strcspn(text, "\t");
		text_escape(out, text, len, "");
		buffer_text(out, text[len] ? "    " : "");
	}
}

static void put_names(struct profiler *p, const struct hotspot *spot, const char *text)
{
	AUTO(buffer_free) struct buffer shown = { 0 };
	struct table *table = &p->call->table;
	const struct site *site = &spot->site;
	put_place(&shown, site);
	table_put_as(table, value_string(site->source), shown.len ? buffer_string(&shown) : "-");
	table_put(table, site->source ? value_signed(site->line) : VALUE_ABSENT, NULL);

	shown.len = 0;
	if (p->hotspots.is_tree) {
		uint32_t level = spot->depth - !p->call->query.grouping.key_count;
		buffer_repeat(&shown, "  ", MIN(level, MOST_INDENTS));
		if (level > MOST_INDENTS)
			buffer_printf(&shown, "%" PRIu32 ": ", level);
		profiler_name(p, spot, &shown);
	} else {
		text_escape_string(&shown, site->symbol ?: "");
	}
	buffer_text(&shown, spot->is_inlined ? " (inlined)" : "");
	table_put_as(table, value_string(site->symbol), buffer_string(&shown));
	if (site->object)
		table_put(table, value_string(site->object), NULL);
	else
		table_put_as(table, VALUE_ABSENT, "");

	shown.len = 0;
	put_source_text(&shown, text ?: "");
	table_put_as(table, value_string(text), buffer_string(&shown));
	table->cells.failed |= shown.failed;
}

int profiler_put_row(struct profiler *p, const struct hotspot *spot, const char *text)
{
	const struct sampled_event *event = &p->profile.events[spot->event];
	const struct hotspots *h = &p->hotspots;
	struct table *table = &p->call->table;
	table_put(table, value_string(event->name), NULL);
	put_share(p, spot->event, spot->self);
	put_share(p, spot->event, spot->total);
	table_put(table, value_unsigned(spot->self.weight), event->unit);
	table_put(table, value_unsigned(spot->total.weight), event->unit);
	table_put(table, value_unsigned(spot->self.samples), NULL);
	table_put(table, value_unsigned(spot->total.samples), NULL);
	table_put(table, value_string(event->unit), NULL);
	if (!h->is_tree || table->format != TABLE_TEXT)
		rows_put_keys(p->call, spot->group);
	put_names(p, spot, text);
	table_put(table, value_bool(spot->is_inlined), NULL);

	bool has_parent = spot->depth > !p->call->query.grouping.key_count;
	table_put(table, h->is_tree ? value_signed(spot - h->list) : VALUE_ABSENT, NULL);
	table_put(table, h->is_tree && has_parent ? value_unsigned(spot->parent) : VALUE_ABSENT,
		  NULL);
	table_put(table, h->is_tree ? value_unsigned(spot->depth) : VALUE_ABSENT, NULL);
	rows_put_lost(table, p->profile.lost);
	return table_check(table, &p->call->err);
}
