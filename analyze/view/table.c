#include "analyze/view/table.h"

#include <assert.h>

#include "analyze/view/terminal.h"
#include "format/cleanup.h"
#include "format/text.h"

#define LIVE_WIDTH 7 /* of most numbers with their units */
#define GUTTER 2
#define LEAST_CUT_WIDTH 20
#define PRINT_BYTES (64u << 10)
#define SHORT_KEY_BYTES 32
#define PART_BYTES (16u << 20)
/* Each cell of text is kept with one of these after it. */
#define END_PLAIN '\0'
#define END_ALERT '\1'

static void put_text(struct table *t);

void table_free(struct table *t)
{
	buffer_free(&t->out);
	buffer_free(&t->cells);
	buffer_free(&t->json_keys);
}

void table_column(struct table *t, const char *key, const char *title, unsigned flags)
{
	assert(t->column_count < TABLE_MAX_COLUMNS);
	struct table_column *column = &t->columns[t->column_count++];
	*column = (struct table_column){
		.key = key, .title = title, .flags = flags, .json_at = t->json_keys.len
	};
	if (!key)
		return;
	buffer_byte(&t->json_keys, ',');
	render_json_text(&t->json_keys, key, strlen(key));
	buffer_byte(&t->json_keys, ':');
	column->json_len = t->json_keys.len - column->json_at;
	t->out.failed |= !buffer_reserve(&t->json_keys, SHORT_KEY_BYTES) || t->json_keys.failed;
}

static void print_some(struct table *t, size_t least_bytes)
{
	if (t->out.len >= least_bytes && t->result == 0)
		t->result = terminal_print(&t->out, &t->failure);
	if (t->result < 0)
		t->out.len = 0;
}

static void put_csv_header(struct table *t)
{
	for (size_t i = 0, written = 0; i < t->column_count; i++)
		if (t->columns[i].key) {
			struct kerf_value key = value_string(t->columns[i].key);
			buffer_text(&t->out, written++ ? "," : "");
			render_csv(&t->out, &key);
		}
	buffer_byte(&t->out, '\n');
}

/* Where the next cell's text goes; NULL if this format lacks the cell. */
static struct buffer *start_cell(struct table *t, bool applies)
{
	const struct table_column *column = &t->columns[t->next];
	if (t->format == TABLE_TEXT)
		return column->title ? &t->cells : NULL;
	if (t->format == TABLE_CSV && !t->rows && !t->next)
		put_csv_header(t);
	if (t->format == TABLE_JSON && !t->next)
		buffer_byte(&t->out, '{');
	if (!column->key || (t->format == TABLE_JSON && !applies))
		return NULL;

	bool is_first = !TAKE(t->row_has_cell, true);
	if (t->format == TABLE_JSON && !t->json_keys.failed)
		buffer_add(&t->out, t->json_keys.data + column->json_at + is_first,
			   column->json_len - is_first);
	else if (!is_first)
		buffer_byte(&t->out, ',');
	return &t->out;
}

static void end_cell(struct table *t, size_t start, bool is_blank)
{
	struct table_column *column = &t->columns[t->next++];
	if (t->format == TABLE_TEXT && column->title && !t->cells.failed) {
		if (t->cells.len > start)
			column->width = MAX(column->width, terminal_width(t->cells.data + start,
									  t->cells.len - start));
		column->has_any |= !is_blank;
		buffer_byte(&t->cells, t->is_alert ? END_ALERT : END_PLAIN);
	}
	t->is_alert = false;
	if (t->next < t->column_count)
		return;
	t->next = 0;
	t->rows++;
	t->row_has_cell = false;
	if (t->format != TABLE_TEXT) {
		buffer_text(&t->out, t->format == TABLE_JSON ? "}\n" : "\n");
		print_some(t, PRINT_BYTES);
	} else if (t->is_rehearsal) {
		t->cells.len = t->rows = 0;
	} else if (t->is_long && t->cells.len >= PART_BYTES) {
		put_text(t);
	}
}

/* Most cells of a long table are these: JSON, and neither the first nor the last of their row. */
static bool put_inner_json(struct table *t, const struct kerf_value *value)
{
	const struct table_column *column = &t->columns[t->next];
	if (t->format != TABLE_JSON || !t->row_has_cell || t->next + 1 == t->column_count ||
	    !column->key || column->json_len > SHORT_KEY_BYTES)
		return false;
	char *room = buffer_reserve(&t->out, SHORT_KEY_BYTES);
	if (!room || t->json_keys.failed)
		return false;

	/* A copy of a fixed size needs no call. */
	memcpy(room, t->json_keys.data + column->json_at, SHORT_KEY_BYTES);
	t->out.len += column->json_len;
	t->next++;
	if (value->kind == KERF_UNSIGNED)
		render_unsigned(&t->out, value->u);
	else
		render_json(&t->out, value);
	return true;
}

void table_put(struct table *t, struct kerf_value value, const char *unit)
{
	if (put_inner_json(t, &value))
		return;
	size_t start = t->cells.len;
	struct buffer *out = start_cell(t, true);
	if (out && t->format == TABLE_TEXT)
		render_readable(out, &value, unit);
	else if (out)
		(t->format == TABLE_JSON ? render_json : render_csv)(out, &value);
	end_cell(t, start, value.kind == KERF_ABSENT);
}

void table_put_digits(struct table *t, const char *digits, const char *shown)
{
	size_t start = t->cells.len;
	struct buffer *out = start_cell(t, true);
	if (out)
		buffer_text(out, t->format == TABLE_TEXT ? shown : digits);
	end_cell(t, start, !*shown);
}

void table_put_as(struct table *t, struct kerf_value value, const char *shown)
{
	if (t->format == TABLE_TEXT)
		table_put_digits(t, "", shown);
	else
		table_put(t, value, NULL);
}

void table_skip(struct table *t)
{
	start_cell(t, false);
	end_cell(t, t->cells.len, true);
}

static size_t total_width(const struct table *t)
{
	size_t width = 0;
	for (size_t i = 0; i < t->column_count; i++)
		width += t->columns[i].hidden ? 0 : t->columns[i].width + GUTTER;
	return width - MIN(width, GUTTER);
}

/* Shortens the columns that may be cut, but none to less than least. */
static void cut_to(struct table *t, size_t room, size_t least)
{
	for (size_t i = t->column_count; i-- && total_width(t) > room;) {
		struct table_column *column = &t->columns[i];
		if (column->flags & COLUMN_CUT && column->width > least)
			column->width -= MIN(total_width(t) - room, column->width - least);
	}
}

static void lay_out(struct table *t)
{
	for (size_t i = 0; i < t->column_count; i++) {
		struct table_column *column = &t->columns[i];
		column->hidden =
			!column->title || (column->flags & COLUMN_IF_ANY && !column->has_any);
		if (t->is_live && !(column->flags & COLUMN_LEFT))
			column->width = MAX(column->width, LIVE_WIDTH);
		if (column->title)
			column->width = MAX(column->width,
					    terminal_width(column->title, strlen(column->title)));
	}

	size_t room = (t->is_markdown ? 0 : terminal_columns()) ?: SIZE_MAX;
	cut_to(t, room, 2 * (size_t)LEAST_CUT_WIDTH);
	for (size_t i = t->column_count; i-- && total_width(t) > room;)
		t->columns[i].hidden |= t->columns[i].flags & COLUMN_SPARE;
	cut_to(t, room, LEAST_CUT_WIDTH);
}

size_t table_end_rehearsal(struct table *t)
{
	struct table_column *last = &t->columns[t->column_count - 1];
	t->is_rehearsal = false;
	last->width = terminal_columns();
	lay_out(t);
	return last->width;
}

/* Gives the next cell. */
static const char *put_aligned(struct table *t, const struct table_column *column, const char *text)
{
	const char *end = text + strcspn(text, (char[]){ END_ALERT, END_PLAIN });
	if (column->hidden)
		return end + 1;
	if (t->is_markdown) {
		buffer_text(&t->out, *end == END_ALERT ? "| **" : "| ");
		for (; text < end; text++) {
			buffer_text(&t->out, *text == '|' ? "\\" : "");
			buffer_byte(&t->out, (uint8_t)*text);
		}
		buffer_text(&t->out, *end == END_ALERT ? "** " : " ");
		return end + 1;
	}
	size_t len = (size_t)(end - text), width = terminal_width(text, len);
	bool is_red = *end == END_ALERT && terminal_has_colour();
	bool cut = width > column->width;
	if (cut) {
		len = terminal_fit(text, len, column->width - 1);
		width = terminal_width(text, len) + 1;
	}
	size_t padding = column->width - width;
	buffer_repeat(&t->out, " ", column->flags & COLUMN_LEFT ? 0 : padding);
	buffer_text(&t->out, is_red ? TERMINAL_ALERT : "");
	buffer_add(&t->out, text, len);
	buffer_text(&t->out, cut ? "…" : "");
	buffer_text(&t->out, is_red ? TERMINAL_PLAIN : "");
	bool is_last = column == &t->columns[t->column_count - 1];
	buffer_repeat(&t->out, " ",
		      is_last ? 0 : GUTTER + (column->flags & COLUMN_LEFT ? padding : 0));
	return end + 1;
}

/* cells is NULL for the titles. Gives the next row's cells. */
static const char *put_line(struct table *t, const char *cells)
{
	size_t start = t->out.len;
	for (size_t i = 0; i < t->column_count; i++) {
		const struct table_column *column = &t->columns[i];
		if (column->title && cells)
			cells = put_aligned(t, column, cells);
		else if (column->title)
			put_aligned(t, column, column->title);
	}
	buffer_text(&t->out, t->is_markdown ? "|" : "");
	while (t->out.len > start && t->out.data[t->out.len - 1] == ' ')
		t->out.len--;
	return cells;
}

/* Up to where the last column starts. */
static size_t titles_width(const struct table *t)
{
	const struct table_column *last = &t->columns[t->column_count - 1];
	return total_width(t) - (last->hidden ? 0 : last->width + GUTTER);
}

static void put_text(struct table *t)
{
	bool bold = terminal_has_colour() && !t->is_markdown;
	lay_out(t);
	if (t->is_live && TAKE(t->header_width, titles_width(t)) != titles_width(t))
		t->has_header = false;
	if (!TAKE(t->has_header, true)) {
		buffer_text(&t->out, bold ? TERMINAL_BOLD : "");
		put_line(t, NULL);
		buffer_text(&t->out, bold ? TERMINAL_PLAIN "\n" : "\n");
		for (size_t i = 0; t->is_markdown && i < t->column_count; i++)
			if (!t->columns[i].hidden)
				buffer_text(&t->out,
					    t->columns[i].flags & COLUMN_LEFT ? "|:--" : "|--:");
		buffer_text(&t->out, t->is_markdown ? "|\n" : "");
	}

	const char *cells = buffer_string(&t->cells),
		   *end = cells + (t->cells.failed ? 0 : t->cells.len);
	while (cells < end && t->result == 0) {
		cells = put_line(t, cells);
		buffer_byte(&t->out, '\n');
		print_some(t, PRINT_BYTES);
	}
	t->cells.len = 0;
}

int table_finish(struct table *t, struct kerf_err *err)
{
	TRY(buffer_check(&t->cells, err));
	if (t->format == TABLE_TEXT)
		put_text(t);
	else if (t->format == TABLE_CSV && !t->rows)
		put_csv_header(t);
	print_some(t, 0);
	return table_check(t, err);
}
