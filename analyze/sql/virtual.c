#include "analyze/sql/virtual.h"

#include "analyze/sql/store.h"
#include "analyze/sql/stream.h"

struct virtual_table {
	sqlite3_vtab base;
	struct virtual_tables *all;
	const struct relation *relation;
	struct plan **plans;
	size_t plan_count, plan_capacity;
	struct buffer scratch;
	struct kerf_err err;
};

struct virtual_cursor {
	sqlite3_vtab_cursor base;
	struct plan *plan;
	struct row_stream *stream; /* or: */
	sqlite3_stmt *search;
	bool is_at_end;
};

static int connect_table(sqlite3 *db, void *context, int count UNUSED, const char *const *words,
			 sqlite3_vtab **ret, char **ret_message)
{
	AUTO(buffer_free) struct buffer text = { 0 };
	struct virtual_tables *all = context;
	const struct relation *r = schema_find(&all->tables->schema, words[0]);
	for (int i = tables_first_column(all->tables); i < (int)r->column_count; i++) {
		buffer_text(&text, text.len ? "," : "create table t(");
		sql_put_column(&text, &r->columns[i]);
		buffer_text(&text, plan_is_argument(r, i) ? " hidden" : "");
		/* Only then does SQLite take min(time_ns) from the first row in order. */
		if (i == AT_TIME && r->kind->has_origin && !r->kind->takes_arguments)
			buffer_text(&text, " not null");
	}
	buffer_byte(&text, ')');
	if (sqlite3_declare_vtab(db, buffer_string(&text))) {
		*ret_message = sqlite3_mprintf("%s: %s", r->name, sqlite3_errmsg(db));
		return SQLITE_ERROR;
	}
	struct virtual_table *table = calloc(1, sizeof(*table));
	if (!table)
		return SQLITE_NOMEM;
	table->all = all;
	table->relation = r;
	*ret = &table->base;
	return SQLITE_OK;
}

static int disconnect_table(sqlite3_vtab *base)
{
	struct virtual_table *table = (struct virtual_table *)base;
	for (size_t i = 0; i < table->plan_count; i++) {
		store_close(table->plans[i]->store);
		for (size_t a = 0; a < MEASURE_ARGUMENTS; a++)
			free(table->plans[i]->arguments[a]);
		free(table->plans[i]);
	}
	free(table->plans);
	buffer_free(&table->scratch);
	free(table);
	return SQLITE_OK;
}

static int best_index(sqlite3_vtab *base, sqlite3_index_info *info)
{
	struct virtual_table *table = (struct virtual_table *)base;
	struct plan *plan = ARRAY_RESERVE(table->plans, table->plan_capacity, table->plan_count + 1)
				    ? calloc(1, sizeof(*plan) + table->relation->column_count)
				    : NULL;
	if (!plan)
		return SQLITE_NOMEM;
	*plan = (struct plan){ table->all->tables, table->relation, .used = (bool *)(plan + 1) };
	table->plans[info->idxNum = (int)table->plan_count++] = plan;
	return plan_make(plan, info);
}

static struct virtual_table *table_of(const struct virtual_cursor *cursor)
{
	return (struct virtual_table *)cursor->base.pVtab;
}

static int open_cursor(sqlite3_vtab *base UNUSED, sqlite3_vtab_cursor **ret)
{
	struct virtual_cursor *cursor = calloc(1, sizeof(*cursor));
	*ret = (sqlite3_vtab_cursor *)cursor;
	return cursor ? SQLITE_OK : SQLITE_NOMEM;
}

static void end_search(struct virtual_cursor *cursor)
{
	if (cursor->search)
		store_take_back(cursor->plan->store, TAKE_PTR(cursor->search));
	if (cursor->stream)
		row_stream_close(cursor->stream);
	free(TAKE_PTR(cursor->stream));
}

static int close_cursor(sqlite3_vtab_cursor *base)
{
	end_search((struct virtual_cursor *)base);
	free(base);
	return SQLITE_OK;
}

static int tell(struct virtual_table *table, int result)
{
	if (result >= 0)
		return SQLITE_OK;
	sqlite3_free(TAKE(table->base.zErrMsg, sqlite3_mprintf("%s", table->err.message)));
	return SQLITE_ERROR;
}

static int next_row(sqlite3_vtab_cursor *base)
{
	struct virtual_cursor *cursor = (struct virtual_cursor *)base;
	int step = cursor->stream ? 0 : sqlite3_step(cursor->search);
	int more = cursor->stream	? row_stream_next(cursor->stream)
		   : step == SQLITE_ROW ? 1
		   : step == SQLITE_DONE
			   ? 0
			   : sql_fail(cursor->plan->store->db, "a join", &table_of(cursor)->err);
	cursor->is_at_end = more <= 0;
	return tell(table_of(cursor), more);
}

static void tell_large(struct virtual_table *table)
{
	if (!TAKE(table->all->has_told_large, true))
		table->all->tables->input->voice->note(
			"%s has unsigned values from 2^63 on. They compare and print exactly, but arithmetic rounds them; bits(X) is for masks",
			table->relation->name);
}

static void tell_twins(const struct virtual_table *table, const struct plan *plan)
{
	const struct voice *voice = plan->tables->input->voice;
	const struct relation *r = table->relation;
	if (r->twin)
		voice->note("%s is the table of \"%s\"; that of \"%s\" is %s", r->name,
			    r->type_name ?: r->name, r->twin->type_name, r->twin->name);
	for (size_t i = 0; i < r->column_count; i++)
		if (plan->used[i] && r->columns[i].twin)
			voice->note("%s.%s has a namesake, which is %s here", r->name,
				    r->columns[i].name, r->columns[i].twin);
}

/* Other arguments make another table. */
static int take_arguments(struct plan *plan, sqlite3_value **values, struct kerf_err *err)
{
	for (int i = 0; i < plan->term_count; i++) {
		if (!plan_is_argument(plan->relation, plan->terms[i].column))
			continue;
		char **kept = &plan->arguments[(size_t)plan->terms[i].column + MEASURE_ARGUMENTS -
					       plan->relation->column_count];
		const char *text = (const char *)sqlite3_value_text(values[i]) ?: "";
		if (*kept && !strcmp(*kept, text))
			continue;
		free(TAKE(*kept, strdup(text)));
		store_close(TAKE_PTR(plan->store));
		plan->searches = 0;
		TRY(*kept ? 0 : kerf_no_memory(err));
	}
	return 0;
}

static int start_search(struct virtual_cursor *cursor, sqlite3_value **values)
{
	struct virtual_table *table = table_of(cursor);
	struct plan *plan = cursor->plan;
	TRY(take_arguments(plan, values, &table->err));
	if (!plan->searches) {
		tell_twins(table, plan);
		sources_join(&table->all->read, &table->relation->sources);
	}
	if (!plan->searches++ &&
	    (!plan->order || (plan->order > 0 && plan_streams_in_order(plan)))) {
		int64_t from_ns = plan->from_ns, to_ns = plan->to_ns;
		for (int i = 0; i < plan->term_count; i++)
			plan_narrow(plan, &plan->terms[i], values[i], &from_ns, &to_ns);
		if (!(cursor->stream = calloc(1, sizeof(*cursor->stream))))
			return kerf_no_memory(&table->err);
		return row_stream_open(cursor->stream, plan, from_ns, to_ns, &table->err);
	}
	TRY(plan->store ? 0 : store_fill(plan, &plan->store, &table->err));
	if (plan->store->has_large)
		tell_large(table);
	return store_search(plan->store, plan, values, &cursor->search, &table->err);
}

static int filter(sqlite3_vtab_cursor *base, int number, const char *text UNUSED, int count UNUSED,
		  sqlite3_value **values)
{
	struct virtual_cursor *cursor = (struct virtual_cursor *)base;
	end_search(cursor);
	cursor->plan = table_of(cursor)->plans[number];
	return tell(table_of(cursor), start_search(cursor, values)) ?: next_row(base);
}

static int is_at_end(sqlite3_vtab_cursor *base)
{
	return ((struct virtual_cursor *)base)->is_at_end;
}

static int give_column(sqlite3_vtab_cursor *base, sqlite3_context *context, int place)
{
	struct virtual_cursor *cursor = (struct virtual_cursor *)base;
	int column = place + tables_first_column(cursor->plan->tables);
	if (cursor->search) {
		sqlite3_result_value(
			context, sqlite3_column_value(cursor->search,
						      (int)cursor->plan->store->places[column]));
		return SQLITE_OK;
	}
	const struct kerf_value *value =
		row_stream_row(cursor->stream) + cursor->stream->places[column];
	if (UNLIKELY(sql_is_large(value)))
		tell_large(table_of(cursor));
	sql_result(context, value, &table_of(cursor)->scratch);
	return SQLITE_OK;
}

static int give_id(sqlite3_vtab_cursor *base, sqlite3_int64 *ret)
{
	const struct virtual_cursor *cursor = (struct virtual_cursor *)base;
	*ret = cursor->search ? sqlite3_column_int64(cursor->search, 0)
			      : row_stream_row(cursor->stream)->i;
	return SQLITE_OK;
}

int virtual_tables_add(struct virtual_tables *all, sqlite3 *db)
{
	/* Without xCreate, a module is a table of its own name. */
	static const sqlite3_module module = {
		.xConnect = connect_table,
		.xBestIndex = best_index,
		.xDisconnect = disconnect_table,
		.xOpen = open_cursor,
		.xClose = close_cursor,
		.xFilter = filter,
		.xNext = next_row,
		.xEof = is_at_end,
		.xColumn = give_column,
		.xRowid = give_id,
	};
	const struct schema *schema = &all->tables->schema;
	int result = SQLITE_OK;
	for (size_t i = 0; i < schema->count && !result; i++)
		result = sqlite3_create_module(db, schema->relations[i]->name, &module, all);
	return result;
}
