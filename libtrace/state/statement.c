#include "libtrace/state/statement.h"

#include "format/cleanup.h"
#include "libtrace/emit/conversion.h"

static struct term literal(struct kerf_value value)
{
	return (struct term){ .kind = TERM_LITERAL, .literal = value };
}

/* Takes a conversion, also as people dress one: "%s" in quotes, or 0x%x. */
static bool take_conversion(struct scan *scan, struct term *ret)
{
	char first = scan_peek(scan);
	if (!scan->conversions || !first)
		return false;
	const char *start = scan->at + (first == '"') + (strncmp(scan->at, "0x", 2) ? 0 : 2);
	if (start[0] != '%' || start[1] == '%')
		return false;

	struct conversion c = kerf_conversion_at(start);
	if (first == '"' && (*c.end != '"' || (c.letter != 's' && c.letter != 'c')))
		return false;
	if (!c.letter)
		scan_reject(scan, "this conversion cannot be recorded");
	else
		scan->at = c.end + (first == '"');
	*ret = (struct term){ .kind = TERM_FIELD, .field = scan->fields++ };
	return true;
}

static bool take_literal(struct scan *scan, struct term *ret)
{
	if (take_conversion(scan, ret))
		return true;
	*ret = literal(scan_string(scan));
	if (ret->literal.kind != KERF_ABSENT)
		return true;
	*ret = literal(scan_number(scan));
	return ret->literal.kind != KERF_ABSENT;
}

static struct term take_name(struct scan *scan)
{
	struct term name = literal(scan_name(scan));
	if (name.literal.kind == KERF_ABSENT)
		scan_reject(scan, "expected a name");
	return name;
}

static struct term take_key(struct scan *scan)
{
	struct term key = { .kind = TERM_ANY };
	if (!(scan->wildcards && scan_take(scan, "*")) && !take_literal(scan, &key)) {
		if (!scan_is_name_char(scan_peek(scan)))
			scan_reject(scan, "expected a key: a number, a string or a path");
		key = (struct term){ .kind = TERM_PATH, .path = path_parse(scan) };
	}
	scan_expect(scan, "]", "expected ]");
	return key;
}

static struct term *keep_terms(struct scan *scan, const struct term *terms, uint32_t count)
{
	struct term *kept = scan_alloc(scan, count * sizeof(*terms));
	return kept ? memcpy(kept, terms, count * sizeof(*terms)) : NULL;
}

struct path path_parse(struct scan *scan)
{
	struct term steps[PATH_MAX_STEPS];
	uint32_t count = 0;
	if (++scan->depth > PATH_MAX_NESTING)
		scan_reject(scan, "paths nest at most 8 deep");

	steps[count++] = take_name(scan);
	for (char next; (next = scan_peek(scan)) == '.' || next == '[';) {
		if (count == PATH_MAX_STEPS) {
			scan_reject(scan, "a path has at most 16 steps");
			break;
		}
		scan->at++;
		if (next == '[')
			steps[count++] = take_key(scan);
		else if (scan->wildcards && scan_take(scan, "*"))
			steps[count++] = (struct term){ .kind = TERM_ANY };
		else
			steps[count++] = take_name(scan);
	}
	scan->depth--;

	struct term *kept = keep_terms(scan, steps, count);
	return (struct path){ .steps = kept, .count = kept ? count : 0 };
}

/* Gives the count of values. */
static uint32_t take_value(struct scan *scan, struct statement *statement, struct term *values)
{
	if (take_literal(scan, &values[0]))
		return 1;
	values[0] = literal(scan_name(scan));
	if (values[0].literal.kind == KERF_ABSENT)
		scan_reject(scan, "expected a value: a number, a string, nil or a constructor");
	if (value_is_text(&values[0].literal, "nil")) {
		statement->action = ASSIGN_NIL;
		return 0;
	}

	uint32_t count = 1;
	statement->action = ASSIGN_CONSTRUCT;
	while (scan_peek(scan)) {
		if (count > STATEMENT_MAX_ARGUMENTS)
			scan_reject(scan, "a constructor has at most 16 arguments");
		else if (!take_literal(scan, &values[count++]))
			scan_reject(scan, "a constructor's argument must be a number or a string");
	}
	return count;
}

static uint32_t take_amount(struct scan *scan, struct term *amount)
{
	char first = scan_peek(scan);
	bool is_text =
		first == '"' || (first == '%' && strchr("sc", kerf_conversion_at(scan->at).letter));
	if (is_text || !take_literal(scan, amount))
		scan_reject(scan, "expected a number");
	return 1;
}

struct statement statement_parse(struct scan *scan)
{
	struct statement statement = { .action = ASSIGN_SET };
	struct term values[1 + STATEMENT_MAX_ARGUMENTS] = { 0 };

	scan_expect(scan, "#", "expected #");
	statement.target = path_parse(scan);
	statement.key_fields = scan->fields;
	if (scan_take(scan, "+="))
		statement.action = ASSIGN_ADD;
	else if (scan_take(scan, "-="))
		statement.action = ASSIGN_SUBTRACT;
	else
		scan_expect(scan, "=", "expected =, += or -=");

	statement.value_count = statement.action == ASSIGN_SET
					? take_value(scan, &statement, values)
					: take_amount(scan, values);
	if (scan_peek(scan))
		scan_reject(scan, "expected the end of the statement");
	statement.values = keep_terms(scan, values, statement.value_count);
	statement.fields = scan->fields;
	return statement;
}

int statement_check(const char *text, bool is_format, struct kerf_err *err)
{
	AUTO(arena_free) struct arena arena = { 0 };
	struct scan scan = scan_over(text, &arena);
	scan.conversions = is_format;
	struct statement statement = statement_parse(&scan);
	if (scan.no_memory)
		return kerf_no_memory(err);
	if (scan.fault)
		return kerf_fail(err, EINVAL, "column %td: %s", scan.fault_at - text + 1,
				 scan.fault);
	return statement.key_fields;
}

bool path_has_inner_path(const struct path *path)
{
	for (uint32_t i = 0; i < path->count; i++)
		if (path->steps[i].kind == TERM_PATH)
			return true;
	return false;
}

size_t format_stem(const char *format, size_t len)
{
	size_t stem = 0;
	while (stem < len && format[stem] != '=' && format[stem] != '%')
		stem++;
	if (stem < len && format[stem] == '=')
		while (stem && scan_is_name_char(format[stem - 1]))
			stem--;
	while (stem && strchr(" \t\n:,(['\"#", format[stem - 1]))
		stem--;
	return stem;
}
