#include <stdio.h>

#include "analyze/commands/tabling.h"
#include "analyze/sql/source.h"
#include "analyze/sql/virtual.h"
#include "format/text.h"
#include "libtrace/text_file.h"

#define MOST_QUERY_KIB 1024

enum {
	OPT_SCHEMA = OWN_OPTION
};

struct inquiry {
	struct call *call;
	struct tables tables;
	struct virtual_tables virtual;
	struct summary_budget budget;
	sqlite3 *db;
	struct buffer text, shown;
	struct arena arena;
	bool has_printed;
};

static void inquiry_free(struct inquiry *s)
{
	sqlite3_close(s->db);
	tabling_close(&s->tables);
	buffer_free(&s->text);
	buffer_free(&s->shown);
	arena_free(&s->arena);
}

static int read_query(struct inquiry *s, const char *path)
{
	AUTO(buffer_free) struct buffer file = { 0 };
	TRY(text_file_read(strcmp(path, "-") ? path : NULL, MOST_QUERY_KIB, &file, &s->call->err));
	char *text = file.data;
	for (char *at = strchr(text, '\n') ? NULL : text; at && (at = strchr(at, '\r'));)
		*at = '\n';
	sql_source_prepare(&s->text, text);
	return 0;
}

static const char *keep_shown(struct inquiry *s)
{
	size_t len = TAKE(s->shown.len, 0);
	return arena_text(&s->arena, s->shown.data, len);
}

static bool has_key(const struct table *table, const char *key)
{
	for (size_t i = 0; i < table->column_count; i++)
		if (!strcmp(table->columns[i].key, key))
			return true;
	return false;
}

/* Text is set to the left, as far as the first row or the declared type tells. */
static int start_table(struct inquiry *s, sqlite3_stmt *statement, bool has_row)
{
	struct table *table = &s->call->table;
	table_free(table);
	*table = (struct table){ .format = table->format, .is_long = true };
	buffer_text(&table->out,
		    TAKE(s->has_printed, true) && table->format != TABLE_JSON ? "\n" : "");
	for (int i = 0; i < sqlite3_column_count(statement); i++) {
		const char *name = sqlite3_column_name(statement, i) ?: "",
			   *type = sqlite3_column_decltype(statement, i);
		buffer_text(&s->shown, name);
		for (unsigned n = 2; !s->shown.failed && has_key(table, buffer_string(&s->shown));
		     n++) {
			s->shown.len = 0;
			buffer_printf(&s->shown, "%s_%u", name, n);
		}
		const char *key = keep_shown(s);
		text_escape_string(&s->shown, key ?: "");
		const char *title = keep_shown(s);
		if (!key || !title)
			return kerf_no_memory(&s->call->err);
		bool is_text =
			(type && !strcmp(type, "TEXT")) ||
			(has_row &&
			 sql_value(sqlite3_column_value(statement, i), type).kind == KERF_STRING);
		table_column(table, key, title, is_text ? COLUMN_LEFT : 0);
	}
	return 0;
}

/* Numbers are not rounded, since no unit is known of an expression. */
static void put_row(struct inquiry *s, sqlite3_stmt *statement)
{
	struct table *table = &s->call->table;
	for (int i = 0; i < (int)table->column_count; i++) {
		struct kerf_value value = sql_value(sqlite3_column_value(statement, i),
						    sqlite3_column_decltype(statement, i));
		if (table->format == TABLE_TEXT && value_is_number(&value)) {
			render_literal(&s->shown, &value);
			table_put_as(table, value, buffer_string(&s->shown));
			s->shown.len = 0;
		} else {
			table_put(table, value, NULL);
		}
	}
}

/* 1 for a failure that SQLite describes. */
static int answer(struct inquiry *s, sqlite3_stmt *statement)
{
	struct call *call = s->call;
	int columns = sqlite3_column_count(statement);
	if (columns > TABLE_MAX_COLUMNS)
		return kerf_fail(&call->err, E2BIG,
				 "a result has at most %d columns, and this has %d",
				 TABLE_MAX_COLUMNS, columns);
	int step = sqlite3_step(statement);
	if (!columns || (step != SQLITE_ROW && step != SQLITE_DONE))
		return step != SQLITE_DONE;
	TRY(start_table(s, statement, step == SQLITE_ROW));
	for (; step == SQLITE_ROW; step = sqlite3_step(statement)) {
		put_row(s, statement);
		TRY(table_check(&call->table, &call->err));
	}
	return step != SQLITE_DONE ? 1 : table_finish(&call->table, &call->err);
}

static int answer_all(struct inquiry *s)
{
	const char *text = buffer_string(&s->text);
	bool has_any = false;
	for (const char *at = text, *rest; *at; at = rest) {
		AUTO(sql_finalizep) sqlite3_stmt *statement = NULL;
		int failed = sqlite3_prepare_v2(s->db, at, -1, &statement, &rest) ? 1
			     : statement ? answer(s, statement)
					 : 0;
		TRY(failed);
		if (failed)
			return sql_source_fail(s->db, &s->tables.schema, call_option(s->call, 'f'),
					       text, at, &s->call->err);
		has_any |= statement != NULL;
	}
	return has_any ? 0 : kerf_fail(&s->call->err, EINVAL, "the query is empty");
}

static int connect_tables(struct inquiry *s)
{
	s->virtual.tables = &s->tables;
	/* A name in double quotes that is none would else be taken for text. */
	if (sqlite3_config(SQLITE_CONFIG_MEMSTATUS, 0) ||
	    sqlite3_open_v2(":memory:", &s->db,
			    SQLITE_OPEN_READWRITE | SQLITE_OPEN_CREATE | SQLITE_OPEN_NOMUTEX,
			    NULL) ||
	    sqlite3_db_config(s->db, SQLITE_DBCONFIG_DQS_DML, 0, NULL) ||
	    sqlite3_exec(s->db, "pragma temp_store = file; pragma threads = 2", NULL, NULL, NULL) ||
	    sql_add_functions(s->db, &s->budget) || virtual_tables_add(&s->virtual, s->db))
		return sql_fail(s->db, "cannot start SQLite", &s->call->err);
	return 0;
}

static int run(struct call *call)
{
	AUTO(inquiry_free) struct inquiry s = { .call = call };
	const char *path = call_option(call, 'f');
	bool lists = call_option(call, OPT_SCHEMA);
	if (!lists && !path == !call->argument_count)
		return kerf_fail(&call->err, EINVAL,
				 "give a query, or -f and a file with one, or --schema");
	if (lists && path)
		return kerf_fail(&call->err, EINVAL, "--schema takes no query");
	if (path && !strcmp(path, "-") && !strcmp(call->input.traces->path, "-"))
		return kerf_fail(&call->err, EINVAL,
				 "standard input cannot be both the trace and the query");
	if (path)
		TRY(read_query(&s, path));
	else if (!lists)
		sql_source_prepare(&s.text, call->arguments[0]);
	TRY(buffer_check(&s.text, &call->err));

	TRY(tabling_open(call, &s.tables));
	if (lists)
		return tabling_print_schema(call, &s.tables,
					    call->argument_count ? call->arguments[0] : NULL);
	TRY(connect_tables(&s));
	TRY(answer_all(&s));
	if (s.virtual.read.all || s.virtual.read.count)
		tabling_note_losses(call, &s.virtual.read);
	return 0;
}

const struct command sql_command = {
	.name = "sql",
	.usage = "[OPTIONS] FILE QUERY",
	.summary = "ask in SQL",
	.help = "Answers SQLite's SQL. Each type of event is a table, with time_ns, pid, tid, cpu, comm and its\n"
		"fields. So are processes, spans, assignments, stacks, losses and measure('MEASURE'). A folder\n"
		"adds the column file. There are median(X), percentile(X, 99) and stddev(X).\n\n"
		"  -f, --file PATH     read the query from a file, or with - from standard input\n"
		"  --schema [TABLE]    list the tables and their columns, or tell more of one\n"
		"\nExamples:\n"
		"  kerf sql trace.kerf --schema\n"
		"  kerf sql trace.kerf 'select comm, sum(cpu_ns) from processes group by 1 order by 2 desc'\n"
		"  kerf sql trace.kerf 'select name, percentile(duration_ns, 99) from spans group by 1'\n",
	.takes = TAKES_FORMAT | TAKES_SELECTION,
	.options = (const struct option[]){ { "file", required_argument, NULL, 'f' },
					    { "schema", no_argument, NULL, OPT_SCHEMA },
					    { 0 } },
	.most_arguments = 1,
	.run = run,
};
