#include "analyze/commands/rows.h"

#include <inttypes.h>
#include <stdio.h>

#include "analyze/query/live.h"
#include "format/text.h"

/* Of "2031-05-06T03:12:45.123456789+02:00", and of its parts "2031-05-06T" and "03:12:45.123456".
 */
#define WALL_WIDTH 35
#define DATE_WIDTH 11
#define TIME_OF_DAY_WIDTH 15
#define WIDE_TERMINAL 160

struct short_text rows_lost_text(struct lost lost)
{
	struct short_text out;
	snprintf(out.text, sizeof(out.text), "%s%" PRIu64, lost.more ? "over " : "", lost.count);
	return lost.more && !lost.count ? (struct short_text){ "some" } : out;
}

static bool is_one(struct lost lost)
{
	return lost.count == 1 && !lost.more;
}

struct short_text rows_lost_events(struct lost lost)
{
	struct short_text out;
	snprintf(out.text, sizeof(out.text), "%.30s event%s", rows_lost_text(lost).text,
		 is_one(lost) ? "" : "s");
	return out;
}

void rows_put_lost(struct table *table, struct lost lost)
{
	table_put_as(table, lost.more ? VALUE_ABSENT : value_unsigned(lost.count),
		     lost_any(lost) ? rows_lost_text(lost).text : "");
}

void rows_time_columns(struct call *call, const char *key, const char *title)
{
	bool wall = call->query.selection.wall;
	table_column(&call->table, key, wall ? NULL : title, 0);
	if (wall)
		table_column(&call->table, "wall", title, COLUMN_LEFT);
}

static void put_time(struct call *call, const struct trace *trace, int64_t time_ns, bool is_short)
{
	/* To the microsecond, or as fine as the intervals are. */
	char shown[40] = "-";
	int decimals = call->query.every_ns ? 9 : 6;
	for (int64_t step = call->query.every_ns, start = call->query.origin_ns;
	     decimals && call->query.every_ns && step % 10 == 0 && start % 10 == 0;
	     step /= 10, start /= 10)
		decimals--;
	if (time_ns != TIME_UNKNOWN && call->table.format == TABLE_TEXT)
		snprintf(shown, sizeof(shown), "%.*Lf s", decimals,
			 (long double)time_ns / NS_PER_S);
	table_put_as(&call->table, time_ns == TIME_UNKNOWN ? VALUE_ABSENT : value_signed(time_ns),
		     shown);

	if (call->query.selection.wall) {
		struct short_text wall = time_ns == TIME_UNKNOWN ? (struct short_text){ "" }
								 : wall_show(&trace->wall, time_ns);
		const char *text = *wall.text ? wall.text : NULL;
		table_put(&call->table,
			  text && is_short ? value_text(text + DATE_WIDTH, TIME_OF_DAY_WIDTH)
					   : value_string(text),
			  NULL);
	}
}

void rows_put_time(struct call *call, const struct trace *trace, int64_t time_ns)
{
	put_time(call, trace, time_ns, false);
}

size_t rows_short_wall_width(void)
{
	return (terminal_columns() ?: SIZE_MAX) < WIDE_TERMINAL ? TIME_OF_DAY_WIDTH : WALL_WIDTH;
}

void rows_put_short_time(struct call *call, const struct trace *trace, int64_t time_ns)
{
	put_time(call, trace, time_ns,
		 call->query.selection.wall && call->table.format == TABLE_TEXT &&
			 rows_short_wall_width() < WALL_WIDTH);
}

int rows_check_wall(struct call *call)
{
	if (!call->query.selection.wall || call->input.count == 1)
		return 0;
	return kerf_fail(
		&call->err, EINVAL,
		"--wall: the traces of a folder are laid over each other from their starts, and have no wall time in common; 'kerf merge' joins them");
}

void rows_describe_interval(const struct call *call, const struct answer *row, struct buffer *out)
{
	const struct wall *wall = &call->input.traces->wall;
	int64_t time_ns = answer_time(&call->query, row);
	if (call->query.every_ns)
		buffer_printf(out, " from %s",
			      call->query.selection.wall && wall->count
				      ? wall_show(wall, time_ns).text
				      : units_show(time_ns, "ns").text);
}

static const char *key_word(const struct call *call, unsigned key)
{
	return call->query.selection.syntax.names.list[call->query.grouping.names[key]].word;
}

int rows_key_columns(struct call *call, const char *const *taken)
{
	for (unsigned i = 0; i < call->query.grouping.key_count; i++) {
		AUTO(buffer_free) struct buffer text = { 0 };
		const char *word = key_word(call, i);
		for (const char *const *name = taken; *name; name++)
			buffer_text(&text, strcmp(*name, word) ? "" : "by_");
		text_escape_string(&text, word);
		const char *key = arena_text(&call->query.arena, text.data, text.len);
		if (!key || text.failed)
			return kerf_no_memory(&call->err);
		table_column(&call->table, key, key, COLUMN_LEFT | COLUMN_CUT);
	}
	return 0;
}

static void put_key(struct buffer *out, const struct kerf_value *key)
{
	if (key->kind == KERF_FLOAT)
		render_literal(out, key);
	else
		render_readable(out, key, NULL);
}

void rows_put_keys(struct call *call, uint32_t group)
{
	AUTO(buffer_free) struct buffer shown = { 0 };
	for (unsigned i = 0; i < call->query.grouping.key_count; i++) {
		const struct kerf_value *key = &call->query.grouping.groups[group][i];
		shown.len = 0;
		if (call->table.format == TABLE_TEXT)
			put_key(&shown, key);
		table_put_as(&call->table, *key, shown.len ? buffer_string(&shown) : "");
	}
}

void rows_describe_keys(const struct call *call, uint32_t group, struct buffer *out)
{
	for (unsigned i = 0; i < call->query.grouping.key_count; i++) {
		buffer_text(out, " ");
		text_escape_string(out, key_word(call, i));
		buffer_text(out, "=");
		put_key(out, &call->query.grouping.groups[group][i]);
	}
}

void rows_describe_unmatched(const struct tally *tally, struct buffer *out)
{
	for (int side = 0; tally && side < 2; side++)
		if (tally->unmatched[side])
			buffer_printf(out, "%s%" PRIu64 " unmatched %s%s", out->len ? ", " : "",
				      tally->unmatched[side], side == PAIR_BEGIN ? "begin" : "end",
				      tally->unmatched[side] == 1 ? "" : "s");
}

void rows_put_liveness(struct call *call, const struct formula *formula, const struct answer *row,
		       struct buffer *words)
{
	static const char *const texts[] = { "late: adds to an earlier row",
					     "some are still open" };
	const bool applies[] = { answer_is_late(&call->query, row),
				 answer_is_pending(&call->query, formula, row) };
	for (size_t i = 0; i < COUNT_OF(applies); i++)
		if (applies[i]) {
			table_put(&call->table, value_bool(true), NULL);
			buffer_printf(words, "%s%s", words->len ? ", " : "", texts[i]);
		} else {
			table_skip(&call->table);
		}
}

void rows_note_losses(const struct trace *trace, const struct sources *sources, int64_t from_ns,
		      int64_t to_ns)
{
	struct lost lost = { 0 };
	losses_sum(&trace->losses, sources, KERF_UNKNOWN, from_ns, to_ns, &lost);
	if (lost_any(lost))
		terminal_note("%s: %s that this rests on %s lost", trace->name,
			      rows_lost_events(lost).text, is_one(lost) ? "is" : "are");
}

int rows_explain_silence(struct call *call, bool any_type)
{
	const char *word = call->query.selection.type_word;
	if (any_type || !word) {
		terminal_note(selection_is_empty(&call->query.selection)
				      ? "there are no events"
				      : "the selection keeps no event");
		return 0;
	}
	AUTO(buffer_free) struct buffer hint = { 0 };
	survey_suggest(&call->query.known, 1u << OFFER_TYPE, word, &hint);
	return kerf_fail(&call->err, ENOENT, "--type: no type of event matches '%.200s'%s", word,
			 buffer_string(&hint));
}
