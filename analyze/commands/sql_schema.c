/* kerf sql --schema. */
#include "analyze/commands/tabling.h"
#include "analyze/sql/plan.h"
#include "format/text.h"

#define LINE_WIDTH 100

/* As a query must write it. */
static void put_name(struct buffer *out, const char *name)
{
	AUTO(buffer_free) struct buffer quoted = { 0 };
	bool is_bare = spelling_is_plain(name) && !strchr("0123456789", *name) &&
		       !sqlite3_keyword_check(name, (int)strlen(name));
	sql_put_name(&quoted, name);
	text_escape_string(out, is_bare ? name : buffer_string(&quoted));
}

static void put_relation(struct buffer *out, const struct tables *tables, const struct relation *r)
{
	AUTO(buffer_free) struct buffer word = { 0 };
	size_t width = terminal_columns() ?: LINE_WIDTH, line = SIZE_MAX / 2;
	buffer_text(out, terminal_has_colour() ? TERMINAL_BOLD : "");
	put_name(out, r->name);
	buffer_text(out, terminal_has_colour() ? TERMINAL_PLAIN ": " : ": ");
	if (r->type_name) {
		buffer_printf(out, "%llu event%s of ", (unsigned long long)r->rows,
			      r->rows == 1 ? "" : "s");
		sql_put_name(&word, r->type_name);
		text_escape_string(out, buffer_string(&word));
		buffer_text(out, r->type_count > 1 ? " and its like" : "");
	} else {
		buffer_text(out, r->kind->summary);
	}
	for (int i = tables_first_column(tables);
	     i < (int)r->column_count && !plan_is_argument(r, i); i++) {
		word.len = 0;
		put_name(&word, r->columns[i].name);
		if (line + word.len + 1 > width) {
			buffer_text(out, "\n ");
			line = 1;
		}
		buffer_printf(out, " %s", buffer_string(&word));
		line += word.len + 1;
	}
	buffer_byte(out, '\n');
}

static void put_columns(struct table *table, const struct tables *tables, const struct relation *r)
{
	for (int i = tables_first_column(tables);
	     i < (int)r->column_count && !plan_is_argument(r, i); i++) {
		const struct column *column = &r->columns[i];
		const char *const cells[] = { r->name,	    r->type_name,
					      column->name, column_type(column),
					      column->unit, r->type_name ? column->field : NULL };
		for (size_t c = 0; c < COUNT_OF(cells); c++)
			table_put(table, value_string(cells[c]), NULL);
	}
}

int tabling_print_schema(struct call *call, const struct tables *tables, const char *name)
{
	static const char *const keys[] = { "table", "event", "column", "type", "unit", "field" };
	const struct schema *schema = &tables->schema;
	const struct relation *only = name ? schema_find(schema, name) : NULL;
	struct nearest nearest = { .wanted = name };
	struct table *table = &call->table;
	bool is_brief = !name && table->format == TABLE_TEXT;
	for (size_t i = 0; i < COUNT_OF(keys); i++)
		table_column(table, keys[i], i < 2 ? NULL : keys[i], COLUMN_LEFT | COLUMN_IF_ANY);
	for (size_t i = 0; i < schema->count; i++) {
		const struct relation *r = schema->relations[i];
		if (name && r->is_offered)
			nearest_offer(&nearest, r->name);
		if (is_brief && r->is_offered)
			put_relation(&table->out, tables, r);
		else if (name ? r == only : r->is_offered)
			put_columns(table, tables, r);
	}
	if (name && !only)
		return nearest_fail(&nearest, "table", &call->err);
	return is_brief ? terminal_print(&table->out, &call->err) : table_finish(table, &call->err);
}
