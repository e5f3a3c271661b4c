#include "analyze/commands/tree_columns.h"

#include "analyze/commands/rows.h"
#include "format/text.h"

#define LEAST_TIMELINE_WIDTH 8
#define MOST_TIMELINE_WIDTH 24
/* About what the usual columns take with a short command, and a count at least. */
#define USUAL_WIDTH 68
#define COUNT_WIDTH 10

void tree_columns_free(struct tree_columns *c)
{
	buffer_free(&c->text);
	arena_free(&c->scratch);
	book_free(&c->book);
	free(c->counted);
}

/* A key may be typed without its unit. */
static size_t bare_length(const char *key)
{
	const char *unit = unit_of_name(key, strlen(key));
	return strlen(key) - (unit ? strlen(unit) + 1 : 0);
}

/* Among those that have all of these flags. NULL, with the reason in err, if there is none. */
static const struct tree_column *find_column(const char *name, size_t len, unsigned flags,
					     const char *what, const struct counter_book *book,
					     struct kerf_err *err)
{
	struct short_text wanted = { "" }, known;
	struct nearest nearest = { .wanted = wanted.text };
	memcpy(wanted.text, name, MIN(len, sizeof(wanted.text) - 1));
	for (size_t i = 0; book && i < book->count; i++)
		nearest_offer(&nearest, book->entries[i].name);
	const struct tree_column *found = NULL;
	for (const struct tree_column *column = tree_column_list; column->key; column++) {
		if ((column->flags & flags) != flags)
			continue;
		*(char *)mempcpy(known.text, column->key, bare_length(column->key)) = '\0';
		if (!strcmp(column->key, wanted.text) ||
		    (!found && !strcmp(known.text, wanted.text)))
			found = column;
		nearest_offer(&nearest, known.text);
	}
	if (!found)
		nearest_fail(&nearest, what, err);
	return found;
}

int tree_columns_order(const char *name, struct fold_order *ret, struct kerf_err *err)
{
	if (!strcmp(name, "time") || !strcmp(name, "duration"))
		name = "elapsed";
	const struct tree_column *column =
		find_column(name, strlen(name), IS_SORTED, "key of --sort", NULL, err);
	if (!column)
		return -EINVAL;
	*ret = (struct fold_order){ column->order, column->part };
	return 0;
}

static bool is_usual(const struct tree_columns *c, const struct tree_column *column)
{
	const struct call *call = c->census->call;
	if (call->table.format != TABLE_TEXT)
		return column->flags & (c->is_grouped ? IN_GROUPS : IN_DATA) &&
		       (c->census->keeps_threads || strcmp(column->key, "threads") != 0);
	if (c->is_grouped)
		return column->flags & IN_GROUP_TEXT;
	if (call->query.selection.wall && !strcmp(column->key, "start_ns"))
		return true;
	size_t taken =
		call->query.selection.wall && column->least_width > 1 ? rows_short_wall_width() : 0;
	return column->least_width &&
	       column->least_width + taken <= (terminal_columns() ?: UINT_MAX);
}

static void add_column(struct tree_columns *c, const struct tree_column *column, size_t place)
{
	for (size_t i = 0; i < c->count; i++)
		if (c->chosen[i] == column)
			return;
	for (size_t i = c->count++; i > place; i--)
		c->chosen[i] = c->chosen[i - 1];
	c->chosen[place] = column;
}

/* Those that are added to the usual ones go before the status and the command. */
static size_t count_last(const struct tree_columns *c, const char *list)
{
	return *list == '+' && c->census->call->table.format == TABLE_TEXT && !c->is_grouped ? 2
											     : 0;
}

static const struct tree_column *find_counted(struct tree_columns *c, const char *name, size_t len)
{
	const struct book_entry *entry =
		book_find(&c->book, arena_text(&c->scratch, name, len) ?: "");
	return entry ? &c->counted[entry - c->book.entries] : NULL;
}

/* The metrics, and then the counters that -c has asked for, as far as there is room. */
static void add_usual_counted(struct tree_columns *c)
{
	const struct tree *tree = &c->census->tree;
	struct counter_sum sums[BOOK_MAX_COUNTERS] = { 0 };
	size_t width = USUAL_WIDTH, added = 0;
	for (size_t i = 0; i < tree->count; i++)
		book_sum_node(&c->book, tree->nodes[i], sums);
	for (int of_metrics = 1; of_metrics >= !tree->counters_were_asked; of_metrics--)
		for (size_t i = 0; i < c->book.count; i++) {
			const struct book_entry *entry = &c->book.entries[i];
			if ((entry->formula != NULL) != of_metrics ||
			    !book_figure(&c->book, entry, sums).is_read)
				continue;
			width += MAX(strlen(entry->name), of_metrics ? 0 : COUNT_WIDTH) + 2;
			if (width <= (terminal_columns() ?: UINT_MAX) ||
			    (tree->counters_were_asked && !added))
				add_column(c, &c->counted[i], c->count - count_last(c, "+"));
			else
				c->counted_left_out += tree->counters_were_asked;
			added++;
		}
}

static int add_list(struct tree_columns *c, const char *list)
{
	struct call *call = c->census->call;
	for (const char *at = list + (*list == '+');; at++) {
		size_t len = strcspn(at, ",");
		if (!len)
			return kerf_fail(
				&call->err, EINVAL,
				"--columns: '%.80s' lacks a name; write it as pid,cpu,command or +user",
				list);
		const struct tree_column *column =
			find_column(at, len, c->is_grouped ? IN_GROUPS : 0,
				    c->is_grouped ? "column under --by" : "column", &c->book,
				    &call->err)
				?: find_counted(c, at, len);
		if (!column)
			return -EINVAL;
		add_column(c, column, c->count - count_last(c, list));
		at += len;
		if (!*at)
			return 0;
	}
}

static int start_table(struct tree_columns *c)
{
	struct call *call = c->census->call;
	const char *keys[TREE_MAX_COLUMNS + 1] = { 0 };
	for (size_t i = 0; i < c->count; i++)
		keys[i] = c->chosen[i]->key;
	if (c->is_grouped)
		TRY(rows_key_columns(call, keys));
	else if (call->input.is_folder)
		table_column(&call->table, "file", "file", COLUMN_LEFT | COLUMN_CUT);

	for (size_t i = 0; i < c->count; i++) {
		const struct tree_column *column = c->chosen[i];
		bool is_spare = c->is_grouped && i > 1 && strcmp(column->key, "failed") != 0 &&
				column->put != tree_put_counted;
		if (!strcmp(column->key, "start_ns"))
			rows_time_columns(call, column->key, column->title);
		else
			table_column(&call->table, column->key, column->title,
				     (column->flags & IS_LEFT ? COLUMN_LEFT | COLUMN_CUT : 0) |
					     (is_spare ? COLUMN_SPARE : 0));
	}
	return 0;
}

void tree_columns_prepare(struct tree_columns *c, const char *list)
{
	size_t share = (terminal_columns() ?: UINT_MAX) / 10;
	c->timeline_width = MAX(MIN(share, MOST_TIMELINE_WIDTH), LEAST_TIMELINE_WIDTH);
	c->is_grouped = c->census->call->query.grouping.key_count;
	c->list = list;
	c->census->keeps_threads |= list && strstr(list, "threads");
}

int tree_columns_meet(struct tree_columns *c)
{
	struct call *call = c->census->call;
	bool has_usual = !c->list || *c->list == '+';
	TRY(book_add_tree(&c->book, &c->census->tree, &call->err));
	if (c->counted)
		return 0;
	if (!(c->counted = calloc(c->book.count + 1, sizeof(*c->counted))))
		return kerf_no_memory(&call->err);
	for (size_t i = 0; i < c->book.count; i++)
		c->counted[i] = (struct tree_column){ .key = c->book.entries[i].name,
						      .title = c->book.entries[i].name,
						      .put = tree_put_counted,
						      .part = (int)i };

	for (const struct tree_column *column = tree_column_list; has_usual && column->key;
	     column++)
		if (is_usual(c, column))
			add_column(c, column, c->count);
	if (!c->list && call->table.format == TABLE_TEXT)
		add_usual_counted(c);
	return (c->list ? add_list(c, c->list) : 0) ?: start_table(c);
}

int tree_columns_put(struct tree_columns *c, const struct tree_line *line)
{
	struct call *call = c->census->call;
	if (call->input.is_folder && !c->is_grouped)
		table_put(&call->table, value_string(c->census->trace->path), NULL);
	memset(c->sums, 0, c->book.counter_count * sizeof(*c->sums));
	for (uint32_t i = 0; !c->is_grouped && !line->thread && i < line->row->crowd.count; i++)
		book_sum_node(&c->book, c->census->tree.nodes[line->row->members[i]], c->sums);
	if (line->sums)
		memcpy(c->sums, line->sums, line->sum_count * sizeof(*c->sums));
	for (size_t i = 0; i < c->count; i++) {
		c->text.len = 0;
		c->chosen[i]->put(c, line, c->chosen[i]->part);
	}
	arena_reset(&c->scratch);
	TRY(buffer_check(&c->text, &call->err));
	return table_check(&call->table, &call->err);
}
