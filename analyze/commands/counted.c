#include "analyze/commands/counted.h"

#include <math.h>

#include "analyze/query/summary.h"
#include "analyze/view/prose.h"
#include "format/units.h"

struct kerf_value counted_value(struct book_figure figure)
{
	return isnan(figure.amount) ? VALUE_ABSENT : number_from(figure.amount);
}

void counted_show(struct buffer *out, const struct book_entry *entry, struct book_figure figure)
{
	bool is_plain_metric = entry->formula && (!entry->unit || !strcmp(entry->unit, "%"));
	if (isnan(figure.amount)) {
		buffer_text(out, figure.is_read && !entry->formula ? "not counted" : "-");
		return;
	}
	buffer_text(out, figure.is_estimate ? "~" : figure.is_partial ? "≥" : "");
	if (is_plain_metric)
		buffer_printf(out, "%.*Lf%s", entry->unit ? 1 : 2, figure.amount,
			      entry->unit ?: "");
	else
		buffer_text(out, units_show(figure.amount, entry->unit).text);
}

void counted_describe(struct buffer *out, const struct counter_book *book,
		      const struct counter_sum *sums, bool of_metrics)
{
	size_t first = out->len;
	for (const struct book_entry *e = book->entries; e < book->entries + book->count; e++) {
		struct book_figure figure = book_figure(book, e, sums);
		if (!figure.is_read || (e->formula != NULL) != of_metrics)
			continue;
		buffer_text(out, out->len > first ? ", " : "");
		size_t start = out->len;
		buffer_printf(out, "%s ", e->name);
		counted_show(out, e, figure);
		prose_tie(out, start);
	}
}

bool counted_list(const struct counter_book *book, const struct counter_sum *sums,
		  enum counted_list which, struct arena *arena, struct kerf_value *ret)
{
	struct kerf_value *items = ARENA_ARRAY(arena, struct kerf_value, 2 * book->count);
	bool has_values = which <= COUNTED_METRICS;
	size_t size = 0;
	for (const struct book_entry *e = book->entries; items && e < book->entries + book->count;
	     e++) {
		if (has_values && (e->formula != NULL) != (which == COUNTED_METRICS))
			continue;
		struct book_figure figure = book_figure(book, e, sums);
		if (figure.is_read &&
		    (has_values ||
		     (which == COUNTED_ESTIMATED ? figure.is_estimate : figure.is_user_only)))
			items[size++] = value_string(e->name);
		if (figure.is_read && has_values)
			items[size++] = counted_value(figure);
	}
	*ret = value_array(items, size);
	ret->kind = has_values ? KERF_NESTED : KERF_ARRAY;
	return items;
}

void counted_explain_marks(struct buffer *out, const struct counter_book *book,
			   const struct counter_sum *sums)
{
	bool is_estimate = false, is_partial = false, is_user_only = false;
	for (const struct counter_sum *sum = sums; sum < sums + book->counter_count; sum++) {
		is_estimate |= sum->is_estimate;
		is_partial |= sum->known && sum->unknown;
		is_user_only |= sum->is_user_only;
	}
	if (is_estimate)
		buffer_printf(out,
			      "%s~ marks an estimate: the counter ran for only a part of the time.",
			      out->len ? " " : "");
	if (is_partial)
		buffer_printf(out, "%s≥ marks a sum that lacks some counts.", out->len ? " " : "");
	if (is_user_only)
		buffer_printf(out, "%sThe recorder was allowed to count in user mode only.",
			      out->len ? " " : "");
}
