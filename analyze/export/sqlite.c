/* A database with the tables that 'kerf sql' has. */
#include "analyze/export/export.h"
#include "analyze/sql/values.h"

#define FAILURE "cannot write the database"

struct database {
	struct export *export;
	sqlite3 *db;
	sqlite3_stmt **inserts; /* by the place of a table; NULL before it is made */
	struct buffer text;
};

static void database_free(struct database *d)
{
	for (size_t i = 0; d->inserts && i < d->export->tables->schema.count; i++)
		sqlite3_finalize(d->inserts[i]);
	free(d->inserts);
	sqlite3_close(d->db);
	buffer_free(&d->text);
}

static int execute(struct database *d)
{
	TRY(buffer_check(&d->text, d->export->err));
	int failed = sqlite3_exec(d->db, buffer_string(&d->text), NULL, NULL, NULL);
	d->text.len = 0;
	return failed ? sql_fail(d->db, FAILURE, d->export->err) : 0;
}

static int make_table(struct database *d, const struct relation *r)
{
	size_t first = tables_first_column(d->export->tables);
	d->text.len = 0;
	buffer_text(&d->text, "create table ");
	sql_put_name(&d->text, r->name);
	for (size_t i = first; i < r->column_count; i++) {
		buffer_text(&d->text, i == first ? " (" : ", ");
		sql_put_column(&d->text, &r->columns[i]);
	}
	buffer_byte(&d->text, ')');
	TRY(execute(d));

	buffer_text(&d->text, "insert into ");
	sql_put_name(&d->text, r->name);
	buffer_text(&d->text, " values (?");
	buffer_repeat(&d->text, ",?", r->column_count - first - 1);
	buffer_byte(&d->text, ')');
	int failed =
		sqlite3_prepare_v2(d->db, buffer_string(&d->text), -1, &d->inserts[r->place], NULL);
	d->text.len = 0;
	return failed ? sql_fail(d->db, FAILURE, d->export->err) : 0;
}

static int put_row(void *context, const struct tuple *row)
{
	struct database *d = context;
	const struct relation *r = row->relation;
	int first = tables_first_column(d->export->tables), failed = 0;
	TRY(d->inserts[r->place] ? 0 : make_table(d, r));
	sqlite3_stmt *insert = d->inserts[r->place];
	for (int i = first; i < (int)r->column_count; i++)
		failed |= sql_bind(insert, i - first + 1, &row->values[i], &d->text);
	d->export->count += r->kind == &event_rows;
	return failed || sqlite3_step(insert) != SQLITE_DONE || sqlite3_reset(insert)
		       ? sql_fail(d->db, FAILURE, d->export->err)
		       : 0;
}

/* A type's full name is a view of its short table, where that has no other type's rows. */
static int make_views(struct database *d)
{
	const struct schema *schema = &d->export->tables->schema;
	d->text.len = 0;
	for (size_t i = 0; i < schema->count; i++) {
		const struct relation *r = schema->relations[i],
				      *full = r->type_count == 1 && d->inserts[i]
						      ? schema_find(schema, r->type_name)
						      : NULL;
		if (!full || !full->is_full_name || strcmp(full->type_name, r->type_name) != 0 ||
		    !strncasecmp(full->name, "sqlite_", 7))
			continue;
		buffer_text(&d->text, "create view ");
		sql_put_name(&d->text, full->name);
		buffer_text(&d->text, " as select * from ");
		sql_put_name(&d->text, r->name);
		TRY(execute(d));
	}
	return 0;
}

static int write_database(struct export *e)
{
	AUTO(database_free) struct database d = { .export = e };
	const struct schema *schema = &e->tables->schema;
	struct tabulator t = { e->tables, .put = put_row, &d, e->err };
	if (!*e->folder)
		return kerf_fail(e->err, EINVAL, "-o: a database must be a regular file");
	if (!(d.inserts = calloc(schema->count, sizeof(sqlite3_stmt *))))
		return kerf_no_memory(e->err);
	/* Debian's SQLite takes a name that starts with file: for a URI. */
	buffer_printf(&d.text, "%s%s", *e->folder == '/' ? "" : "./", e->folder);
	if (sqlite3_open_v2(buffer_string(&d.text), &d.db,
			    SQLITE_OPEN_READWRITE | SQLITE_OPEN_NOMUTEX, NULL) ||
	    sqlite3_exec(d.db, "pragma journal_mode = off; pragma synchronous = off; begin", NULL,
			 NULL, NULL))
		return sql_fail(d.db, FAILURE, e->err);

	for (size_t i = 0; i < schema->own_count; i++)
		if (schema->relations[i]->is_offered &&
		    !schema->relations[i]->kind->takes_arguments)
			TRY(make_table(&d, schema->relations[i]));
	for (size_t i = 0; i < e->input->count; i++)
		TRY(tabulator_run(&t, i));
	TRY(make_views(&d));
	buffer_text(&d.text, "commit");
	return execute(&d);
}

const struct exporter sqlite_exporter = { "sqlite", false, write_database, true };
