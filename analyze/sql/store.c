#include "analyze/sql/store.h"

#include "analyze/sql/stream.h"

#define FAILURE "cannot keep a table for a join in a temporary file"
#define DIGITS "0123456789"
#define NUMBER_LETTERS DIGITS "+-.eE \t\n\v\f\r"

void store_close(struct store *s)
{
	if (!s)
		return;
	sqlite3_finalize(s->spare);
	sqlite3_close_v2(s->db);
	free(s->places);
	free(s);
}

static int execute(struct store *s, struct buffer *text, struct kerf_err *err)
{
	TRY(buffer_check(text, err));
	int result = sqlite3_exec(s->db, buffer_string(text), NULL, NULL, NULL);
	text->len = 0;
	return result ? sql_fail(s->db, FAILURE, err) : 0;
}

static bool is_equality(const struct plan_term *term)
{
	return term->operation == SQLITE_INDEX_CONSTRAINT_EQ ||
	       term->operation == SQLITE_INDEX_CONSTRAINT_IS;
}

static bool has_only(const struct kerf_value *text, const char *letters)
{
	uint32_t len = 0;
	while (len < text->size && strchr(letters, text->text[len]))
		len++;
	return len && len == text->size;
}

/*
 * Whether SQLite takes '05' for 5 rests on the other side's column, of which a search is told
 * nothing. So a term that such text could meet is left to SQLite, which tests each row anyway.
 */
static void note_text(struct store *s, const struct plan *plan, const struct row_stream *rows)
{
	for (int i = 0; i < plan->term_count; i++) {
		const struct plan_term *term = &plan->terms[i];
		const struct kerf_value *value = row_stream_row(rows) + rows->places[term->column];
		bool is_text = plan->relation->columns[term->column].kind == KERF_STRING;
		if (value->kind != KERF_STRING ||
		    !((is_text && !is_equality(term)) || has_only(value, NUMBER_LETTERS)))
			continue;
		s->unfit_for_float |= 1u << i;
		/* A column of text finds an integer by its plain digits. */
		if (!is_text || !is_equality(term) || !has_only(value, DIGITS) ||
		    (*value->text == '0' && value->size > 1))
			s->unfit_for_integer |= 1u << i;
	}
}

static int copy_rows(struct store *s, const struct plan *plan, struct row_stream *rows,
		     struct kerf_err *err)
{
	AUTO(buffer_free) struct buffer text = { 0 };
	AUTO(sql_finalizep) sqlite3_stmt *insert = NULL;
	int more;
	buffer_text(&text, "insert into t values(?");
	buffer_repeat(&text, ",?", rows->width - 1);
	buffer_byte(&text, ')');
	if (sqlite3_prepare_v2(s->db, buffer_string(&text), -1, &insert, NULL))
		return sql_fail(s->db, FAILURE, err);
	while ((more = row_stream_next(rows)) > 0) {
		int failed = 0;
		note_text(s, plan, rows);
		for (size_t i = 0; i < rows->width; i++) {
			s->has_large |= sql_is_large(row_stream_row(rows) + i);
			failed |= sql_bind(insert, (int)i + 1, row_stream_row(rows) + i, &text);
		}
		if (failed || sqlite3_step(insert) != SQLITE_DONE || sqlite3_reset(insert))
			return sql_fail(s->db, FAILURE, err);
	}
	return more;
}

static const char *spell_operation(int operation)
{
	static const char *const words[] = {
		[SQLITE_INDEX_CONSTRAINT_EQ] = "=", [SQLITE_INDEX_CONSTRAINT_IS] = "is",
		[SQLITE_INDEX_CONSTRAINT_GT] = ">", [SQLITE_INDEX_CONSTRAINT_GE] = ">=",
		[SQLITE_INDEX_CONSTRAINT_LT] = "<", [SQLITE_INDEX_CONSTRAINT_LE] = "<=",
	};
	return words[operation];
}

/* The columns that are to be equal come first, then the time, and then other ranges. */
static void put_index(const struct plan *plan, struct buffer *text)
{
	buffer_text(text, "create index i on t(");
	for (int turn = 0; turn < 3; turn++) {
		for (const struct plan_term *t = plan->terms; t < plan->terms + plan->term_count;
		     t++)
			if (turn == (is_equality(t)	    ? 0
				     : t->column == AT_TIME ? 1
							    : 2) &&
			    !plan_is_argument(plan->relation, t->column))
				buffer_printf(text, "c%d,", t->column);
		if (turn == 0 && plan->order)
			buffer_printf(text, "c%d,", AT_TIME);
	}
	buffer_text(text, "id);");
}

static void put_search(const struct plan *plan, unsigned left_out, struct buffer *text)
{
	buffer_text(text, "select * from t where 1");
	for (int i = 0; i < plan->term_count; i++)
		if (!(left_out >> i & 1))
			buffer_printf(text, " and c%d %s ?%d", plan->terms[i].column,
				      spell_operation(plan->terms[i].operation), i + 1);
	if (plan->order)
		buffer_printf(text, " order by c%d%s", AT_TIME, plan->order < 0 ? " desc" : "");
}

int store_fill(const struct plan *plan, struct store **ret, struct kerf_err *err)
{
	AUTO(buffer_free) struct buffer text = { 0 };
	AUTO(row_stream_close) struct row_stream rows = { 0 };
	struct store *s = *ret = calloc(1, sizeof(*s));
	TRY(s ? row_stream_open(&rows, plan, plan->from_ns, plan->to_ns, err)
	      : kerf_no_memory(err));
	if (sqlite3_open_v2("", &s->db,
			    SQLITE_OPEN_READWRITE | SQLITE_OPEN_CREATE | SQLITE_OPEN_NOMUTEX, NULL))
		return sql_fail(s->db, FAILURE, err);

	buffer_text(
		&text,
		"pragma journal_mode = off; pragma cache_size = -8000; begin; create table t(id");
	for (size_t i = 1; i < rows.width; i++)
		buffer_printf(&text, ", c%zu %s", rows.columns[i],
			      sql_type(&plan->relation->columns[rows.columns[i]]));
	buffer_byte(&text, ')');
	TRY(execute(s, &text, err));
	TRY(copy_rows(s, plan, &rows, err));
	s->places = TAKE_PTR(rows.places);
	put_index(plan, &text);
	return execute(s, &text, err);
}

static unsigned terms_left_out(const struct store *s, const struct plan *plan,
			       sqlite3_value **values)
{
	unsigned left_out = 0;
	for (int i = 0; i < plan->term_count; i++) {
		int type = sqlite3_value_type(values[i]);
		if (plan_is_argument(plan->relation, plan->terms[i].column))
			left_out |= 1u << i;
		else if (type == SQLITE_INTEGER || type == SQLITE_FLOAT)
			left_out |=
				(type == SQLITE_FLOAT ? s->unfit_for_float : s->unfit_for_integer) &
				1u << i;
	}
	return left_out;
}

int store_search(struct store *s, const struct plan *plan, sqlite3_value **values,
		 sqlite3_stmt **ret, struct kerf_err *err)
{
	AUTO(buffer_free) struct buffer text = { 0 };
	unsigned left_out = terms_left_out(s, plan, values);
	int failed = 0;
	if (TAKE(s->left_out, left_out) != left_out)
		sqlite3_finalize(TAKE_PTR(s->spare));
	if (!(*ret = TAKE_PTR(s->spare))) {
		put_search(plan, left_out, &text);
		TRY(buffer_check(&text, err));
		failed = sqlite3_prepare_v2(s->db, buffer_string(&text), -1, ret, NULL);
	}
	s->latest = *ret;
	for (int i = 0; !failed && i < plan->term_count; i++)
		if (!(left_out >> i & 1))
			failed = sqlite3_bind_value(*ret, i + 1, values[i]);
	return failed ? sql_fail(s->db, FAILURE, err) : 0;
}

void store_take_back(struct store *s, sqlite3_stmt *statement)
{
	sqlite3_reset(statement);
	sqlite3_finalize(statement == s->latest ? TAKE(s->spare, statement) : statement);
}
