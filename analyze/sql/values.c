#include "analyze/sql/values.h"

#include <inttypes.h>
#include <stdlib.h>

#include "analyze/view/render.h"

const char *sql_type(const struct column *column)
{
	/* A type without INT or TEXT in its name would make a float of a large number. */
	static const char *const types[] = {
		[KERF_SIGNED] = "INTEGER",  [KERF_UNSIGNED] = "UNSIGNED BLOB",
		[KERF_FLOAT] = "REAL",	    [KERF_BOOL] = "BOOLEAN",
		[KERF_POINTER] = "POINTER", [KERF_STRING] = "TEXT",
		[KERF_BYTES] = "BLOB",	    [KERF_NESTED] = "",
	};
	return types[column->kind];
}

void sql_put_name(struct buffer *out, const char *name)
{
	buffer_byte(out, '"');
	for (; *name; name++)
		buffer_add(out, *name == '"' ? "\"\"" : name, 1 + (*name == '"'));
	buffer_byte(out, '"');
}

void sql_put_column(struct buffer *out, const struct column *column)
{
	sql_put_name(out, column->name);
	buffer_printf(out, " %s", sql_type(column));
}

int sql_fail(sqlite3 *db, const char *what, struct kerf_err *err)
{
	return kerf_fail(err, EIO, "%s: %s", what, sqlite3_errmsg(db));
}

/* What is left is of a kind that SQLite has. */
static struct kerf_value simplify(const struct kerf_value *value, struct buffer *scratch)
{
	if (value->kind <= KERF_BYTES && !sql_is_large(value))
		return *value;
	scratch->len = 0;
	if (sql_is_large(value))
		buffer_printf(scratch, "%0*" PRIu64, LARGE_DIGITS, value->u);
	else
		render_json(scratch, value);
	return value_text(scratch->data, scratch->len);
}

int sql_bind(sqlite3_stmt *statement, int place, const struct kerf_value *value,
	     struct buffer *scratch)
{
	struct kerf_value v = simplify(value, scratch);
	switch (scratch->failed ? KERF_NESTED : v.kind) {
	case KERF_NESTED:
		return SQLITE_NOMEM;
	case KERF_ABSENT:
		return sqlite3_bind_null(statement, place);
	case KERF_FLOAT:
		return sqlite3_bind_double(statement, place, v.f);
	case KERF_STRING:
		return sqlite3_bind_text(statement, place, v.text ?: "", (int)v.size,
					 SQLITE_TRANSIENT);
	case KERF_BYTES:
		return sqlite3_bind_blob(statement, place, v.text ?: "", (int)v.size,
					 SQLITE_TRANSIENT);
	default:
		return sqlite3_bind_int64(statement, place, v.i);
	}
}

void sql_result(sqlite3_context *context, const struct kerf_value *value, struct buffer *scratch)
{
	struct kerf_value v = simplify(value, scratch);
	if (scratch->failed)
		sqlite3_result_error_nomem(context);
	else if (v.kind == KERF_FLOAT)
		sqlite3_result_double(context, v.f);
	else if (v.kind == KERF_STRING)
		sqlite3_result_text(context, v.text ?: "", (int)v.size, SQLITE_TRANSIENT);
	else if (v.kind == KERF_BYTES)
		sqlite3_result_blob(context, v.text ?: "", (int)v.size, SQLITE_TRANSIENT);
	else if (v.kind != KERF_ABSENT)
		sqlite3_result_int64(context, v.i);
}

static struct kerf_value text_or_large(sqlite3_value *value, const char *type)
{
	const char *text = (const char *)sqlite3_value_text(value);
	if (!text) {
		memory_note_lack();
		return VALUE_ABSENT;
	}
	size_t len = (size_t)sqlite3_value_bytes(value);
	bool is_large = len == LARGE_DIGITS && strspn(text, "0123456789") == len &&
			strcmp(type, "TEXT") != 0 && strcmp(text, "09223372036854775808") >= 0 &&
			strcmp(text, "18446744073709551615") <= 0;
	return is_large ? value_unsigned(strtoull(text, NULL, 10)) : value_text(text, len);
}

struct kerf_value sql_value(sqlite3_value *value, const char *type)
{
	type = type ?: "";
	switch (sqlite3_value_type(value)) {
	case SQLITE_INTEGER:
		return (struct kerf_value){ !strcmp(type, "POINTER")   ? KERF_POINTER
					    : !strcmp(type, "BOOLEAN") ? KERF_BOOL
								       : KERF_SIGNED,
					    .i = sqlite3_value_int64(value) };
	case SQLITE_FLOAT:
		return value_float(sqlite3_value_double(value));
	case SQLITE_TEXT:
		return text_or_large(value, type);
	case SQLITE_BLOB: {
		const char *bytes = sqlite3_value_blob(value);
		return (struct kerf_value){ KERF_BYTES, (uint32_t)sqlite3_value_bytes(value),
					    .text = bytes };
	}
	default:
		return VALUE_ABSENT;
	}
}
