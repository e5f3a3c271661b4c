#include "analyze/sql/source.h"

#include <ctype.h>

#include "analyze/model/pattern.h"
#include "format/cleanup.h"
#include "format/text.h"

#define BLANKS " \t\r\n"
/* It comes with a query that is pasted, and SQLite would take it for a part of a name. */
#define NO_BREAK_SPACE "\xc2\xa0"

static bool is_of_word(char letter)
{
	return letter & 0x80 || isalnum((unsigned char)letter) || letter == '_' || letter == '$' ||
	       letter == '.';
}

static bool is_no_break_space(const char *at)
{
	return !strncmp(at, NO_BREAK_SPACE, strlen(NO_BREAK_SPACE));
}

static bool is_comment(const char *at)
{
	return !strncmp(at, "--", 2) || !strncmp(at, "/*", 2);
}

/* Past a comment, what is in quotes, a word or a number, or else one character. */
static const char *token_end(const char *at)
{
	static const char *const pairs[][2] = { { "--", "\n" }, { "/*", "*/" }, { "'", "'" },
						{ "\"", "\"" }, { "`", "`" },	{ "[", "]" } };
	for (size_t i = 0; i < COUNT_OF(pairs); i++)
		if (!strncmp(at, pairs[i][0], strlen(pairs[i][0]))) {
			const char *end = strstr(at + strlen(pairs[i][0]), pairs[i][1]);
			return end ? end + strlen(pairs[i][1]) : at + strlen(at);
		}
	if (is_no_break_space(at))
		return at + strlen(NO_BREAK_SPACE);
	const char *end = at + 1;
	while (is_of_word(*at) && is_of_word(*end) && !is_no_break_space(end))
		end++;
	return end;
}

void sql_source_prepare(struct buffer *out, const char *text)
{
	char before = '\0';
	for (const char *at = text, *end; *at; at = end) {
		char *digits_end;
		end = token_end(at);
		errno = 0;
		uint64_t number = isdigit((unsigned char)*at) ? strtoull(at, &digits_end, 10) : 0;
		if (number > INT64_MAX && !errno && digits_end == end && before != '-')
			buffer_printf(out, "'%0*llu'", LARGE_DIGITS, (unsigned long long)number);
		else if (is_no_break_space(at))
			buffer_byte(out, ' ');
		else
			buffer_add(out, at, (size_t)(end - at));
		before = strchr(BLANKS, *at) ? before : *at;
	}
}

static void suggest_tables(const struct schema *schema, struct nearest *nearest)
{
	for (size_t i = 0; i < schema->count; i++)
		if (schema->relations[i]->is_offered)
			nearest_offer(nearest, schema->relations[i]->name);
}

/* Those of the tables that the statement names. */
static void suggest_columns(const struct schema *schema, const char *statement,
			    struct nearest *nearest)
{
	for (size_t i = 0; i < schema->count; i++) {
		const struct relation *r = schema->relations[i];
		for (size_t c = AT_TIME; strcasestr(statement, r->name) && c < r->column_count; c++)
			nearest_offer(nearest, r->columns[c].name);
	}
}

int sql_source_fail(sqlite3 *db, const struct schema *schema, const char *name, const char *text,
		    const char *statement, struct kerf_err *err)
{
	AUTO(buffer_free) struct buffer hint = { 0 };
	const char *message = sqlite3_errmsg(db), *at = statement;
	const char *wanted =
		strncmp(message, "no such ", strlen("no such ")) ? NULL : strstr(message, ": ");
	while (*at && (strchr(BLANKS, *at) || is_comment(at)))
		at = token_end(at);
	if (sqlite3_error_offset(db) >= 0)
		at = statement + sqlite3_error_offset(db);
	else if (wanted)
		at = strcasestr(at, wanted + 2) ?: at;

	if (wanted) {
		struct nearest nearest = { .wanted = (strrchr(wanted, '.') ?: wanted + 1) + 1 };
		if (strstr(message, "no such table") == message)
			suggest_tables(schema, &nearest);
		else if (strstr(message, "no such column") == message)
			suggest_columns(schema, statement, &nearest);
		nearest_describe(&nearest, &hint);
	}

	unsigned number = 1;
	const char *start = text;
	for (const char *end; (end = strchr(start, '\n')) && end < at; start = end + 1)
		number++;
	size_t len = MAX(strcspn(start, "\r\n"), (size_t)(at - start));
	AUTO_FREE char *line = strndup(start, len);
	if (!line)
		return kerf_no_memory(err);
	for (char *tab = line; (tab = strchr(tab, '\t'));)
		*tab = ' ';
	/* A measure's mistake has its own caret. */
	if (strchr(message, '\n'))
		return kerf_fail(err, EINVAL, "%s%sline %u: %s", name ?: "", name ? ", " : "",
				 number, message);
	return place_fail(((struct place){ line, line + (at - start) }), err, "%s%sline %u: %s%s",
			  name ?: "", name ? ", " : "", number, message, buffer_string(&hint));
}
