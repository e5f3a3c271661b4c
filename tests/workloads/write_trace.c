/*
 * Writes the trace that standard input describes: write_trace FILE <<'EOF'
 *
 *	type queue '#devices[%p].queue = %d' arg1:pointer:key arg2:signed source=app
 *	fact host string alpha
 *	# time, origin, type, values
 *	100 7 queue 0x1000 3
 *	checkpoint
 *	flush
 *	2ms 7/8/0 queue 0x1000 -
 *
 * type ALIAS NAME PART...	ALIAS is what events call the type. A part is one of:
 *	FIELD:KIND[:ROLE[:UNIT[:WIDTH]]]
 *				KIND is signed, unsigned, float, bool, pointer, string, bytes,
 *				array or stack. ROLE is plain, key, gauge or cumulative.
 *	ATTRIBUTE=VALUE
 *	by-pid, by-tid, by-cpu	That part of the origin belongs to the key.
 * TIME PID[/TID[/CPU]] ALIAS VALUE...
 *				An event. TIME is in ns, or ends in us, ms or s. TID defaults to
 *				PID and CPU to unknown. An array is one word: strings with commas
 *				between, and a stack is the same with numbers. Values that are
 *				missing at the end are unknown.
 * fact NAME KIND VALUE
 * place NAME PARTS		A fact with one embedded place. Its parts have commas between.
 * flush			Writes the events so far, which ends a block.
 * checkpoint			Asks for a checkpoint after the next events to be written.
 *
 * A word with spaces goes between ' or ", which know no escapes. A bare - is unknown, in an origin
 * too. A bare word that starts with # begins a comment. Exits with 2 on any failure.
 */
#include <errno.h>
#include <kerf-file.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define COUNT(array) (sizeof(array) / sizeof((array)[0]))

enum {
	MAX_WORDS = 64,
	MAX_ITEMS = 64,
	MAX_ALIASES = 1024
};

struct word {
	char *text;
	bool quoted;
};

static const char *const kinds[] = {
	[KERF_SIGNED] = "signed", [KERF_UNSIGNED] = "unsigned", [KERF_FLOAT] = "float",
	[KERF_BOOL] = "bool",	  [KERF_POINTER] = "pointer",	[KERF_STRING] = "string",
	[KERF_BYTES] = "bytes",	  [KERF_ARRAY] = "array",	[KERF_STACK] = "stack",
};
static const char *const roles[] = { "plain", "key", "gauge", "cumulative" };
static const char *const origin_keys[] = { "by-pid", "by-tid", "by-cpu" };

static struct {
	char *alias;
	const struct kerf_type *type;
} aliases[MAX_ALIASES];
static size_t alias_count, line_number;
static struct kerf_writer *writer;
static struct kerf_err err;

__attribute__((noreturn, format(printf, 1, 2))) static void die(const char *format, ...)
{
	va_list arguments;

	fprintf(stderr, "write_trace: line %zu: ", line_number);
	va_start(arguments, format);
	vfprintf(stderr, format, arguments);
	va_end(arguments);
	fputc('\n', stderr);
	exit(2);
}

static void check(int result)
{
	if (result < 0)
		die("%s", err.message);
}

static size_t name_find(const char *name, const char *const *names, size_t count)
{
	for (size_t i = 0; i < count; i++)
		if (names[i] && !strcmp(name, names[i]))
			return i;
	die("unknown word '%s'", name);
}

static size_t line_split(char *line, struct word *words)
{
	for (size_t count = 0;; count++) {
		line += strspn(line, " \t\n");
		if (!*line || *line == '#')
			return count;
		if (count == MAX_WORDS)
			die("more than %d words", MAX_WORDS);

		bool quoted = *line == '"' || *line == '\'';
		char *end = quoted ? strchr(line + 1, *line) : line + strcspn(line, " \t\n");
		if (!end)
			die("a quote is not closed");
		words[count] = (struct word){ line + quoted, quoted };
		line = *end ? end + 1 : end;
		*end = '\0';
	}
}

/* Decimal or 0x, signed or not: gives the 64 bits. */
static uint64_t integer_parse(const char *text)
{
	char *end;

	errno = 0;
	uint64_t bits = strtoull(text, &end, strchr(text, 'x') ? 16 : 10);
	if (errno || end == text || *end)
		die("'%s' is no integer", text);
	return bits;
}

static int64_t time_parse(const char *text)
{
	static const char *const units[] = { "ns", "us", "ms", "s" };
	char *unit;
	long double time = strtold(text, &unit);

	for (size_t steps = *unit ? name_find(unit, units, COUNT(units)) : 0; steps; steps--)
		time *= 1000;
	if (time > KERF_MAX_TIME_NS)
		die("the time '%s' is too late", text);
	return (int64_t)(time + 0.5L);
}

static int32_t origin_part(const char *text, int32_t fallback)
{
	if (!text)
		return fallback;
	return strcmp(text, "-") ? (int32_t)integer_parse(text) : KERF_UNKNOWN;
}

/* The value borrows the word, and for an array also items. */
static struct kerf_value value_parse(enum kerf_kind kind, struct word word,
				     struct kerf_value *items)
{
	struct kerf_value value = { .kind = kind };
	char *rest = word.text;

	if (!word.quoted && !strcmp(word.text, "-"))
		return (struct kerf_value){ .kind = KERF_ABSENT };

	switch (kind) {
	case KERF_FLOAT:
		value.f = strtod(word.text, &rest);
		if (rest == word.text || *rest)
			die("'%s' is no number", word.text);
		break;
	case KERF_STRING:
	case KERF_BYTES:
		value.text = word.text;
		value.size = strlen(word.text);
		break;
	case KERF_ARRAY:
		value.items = items;
		while (rest && *rest) {
			if (value.size == MAX_ITEMS)
				die("more than %d items", MAX_ITEMS);
			struct word item = { strsep(&rest, ","), true };
			items[value.size++] = value_parse(KERF_STRING, item, NULL);
		}
		break;
	case KERF_STACK:
		value.frames = (uint64_t *)items;
		for (; rest && *rest && value.size < MAX_ITEMS; value.size++)
			((uint64_t *)items)[value.size] = integer_parse(strsep(&rest, ","));
		break;
	default:
		value.u = integer_parse(word.text);
	}
	return value;
}

static struct kerf_field field_parse(char *text)
{
	struct kerf_field field = { .name = strsep(&text, ":") };

	field.kind = name_find(strsep(&text, ":"), kinds, COUNT(kinds));
	if (text)
		field.role = name_find(strsep(&text, ":"), roles, COUNT(roles));
	const char *unit = strsep(&text, ":");
	if (unit && *unit)
		field.unit = unit;
	if (text)
		field.width = integer_parse(text);
	return field;
}

static void type_add(const struct word *words, size_t count)
{
	struct kerf_field fields[MAX_WORDS];
	struct kerf_attribute attributes[MAX_WORDS];
	struct kerf_type type = { .name = words[2].text,
				  .fields = fields,
				  .attributes = attributes };

	for (size_t i = 3; i < count; i++) {
		char *text = words[i].text;

		if (strchr(text, '=')) {
			attributes[type.attribute_count].name = strsep(&text, "=");
			attributes[type.attribute_count++].value = text;
		} else if (strchr(text, ':')) {
			fields[type.field_count++] = field_parse(text);
		} else {
			type.keyed_by |= 1u << name_find(text, origin_keys, COUNT(origin_keys));
		}
	}

	if (alias_count == MAX_ALIASES)
		die("more than %d types", MAX_ALIASES);
	check(kerf_writer_add_type(writer, &type, &aliases[alias_count].type, &err));
	aliases[alias_count].alias = strdup(words[1].text);
	if (!aliases[alias_count++].alias)
		die("out of memory");
}

static const struct kerf_type *type_find(const char *alias)
{
	for (size_t i = 0; i < alias_count; i++)
		if (!strcmp(alias, aliases[i].alias))
			return aliases[i].type;
	die("no type is called '%s'", alias);
}

static void event_add(const struct word *words, size_t count)
{
	static struct kerf_value items[MAX_WORDS][MAX_ITEMS];
	struct kerf_value values[MAX_WORDS] = { 0 };
	const struct kerf_type *type = type_find(words[2].text);
	struct kerf_origin origin;
	char *rest = words[1].text;

	origin.pid = origin_part(strsep(&rest, "/"), KERF_UNKNOWN);
	origin.tid = origin_part(strsep(&rest, "/"), origin.pid);
	origin.cpu = origin_part(rest, KERF_UNKNOWN);

	if (count - 3 > type->field_count)
		die("more values than '%s' has fields", type->name);
	for (size_t i = 0; i < count - 3; i++)
		values[i] = value_parse(type->fields[i].kind, words[i + 3], items[i]);
	check(kerf_writer_add(writer, type, time_parse(words[0].text), &origin, values, &err));
}

static void fact_add(const struct word *words)
{
	struct kerf_value items[MAX_ITEMS];
	enum kerf_kind kind = name_find(words[2].text, kinds, COUNT(kinds));
	struct kerf_value value = value_parse(kind, words[3], items);

	check(kerf_writer_set_fact(writer, words[1].text, &value, &err));
}

static void place_add(const struct word *words)
{
	struct kerf_value items[MAX_ITEMS];
	struct kerf_value place = value_parse(KERF_ARRAY, words[2], items);

	for (size_t i = 0; i < place.size; i++)
		if (*items[i].text >= '0' && *items[i].text <= '9')
			items[i] = (struct kerf_value){ KERF_UNSIGNED,
							.u = integer_parse(items[i].text) };
	check(kerf_writer_set_fact(writer, words[1].text,
				   &(struct kerf_value){ KERF_ARRAY, 1, .items = &place }, &err));
}

static void line_run(const struct word *words, size_t count)
{
	const char *first = words[0].text;

	if (*first >= '0' && *first <= '9' && count >= 3)
		event_add(words, count);
	else if (!strcmp(first, "type") && count >= 3)
		type_add(words, count);
	else if (!strcmp(first, "fact") && count == 4)
		fact_add(words);
	else if (!strcmp(first, "place") && count == 3)
		place_add(words);
	else if (!strcmp(first, "flush") && count == 1)
		check(kerf_writer_flush(writer, INT64_MAX, &err));
	else if (!strcmp(first, "checkpoint") && count == 1)
		kerf_writer_checkpoint(writer);
	else
		die("expected an event, a type, a fact, flush or checkpoint");
}

int main(int argc, char **argv)
{
	struct word words[MAX_WORDS];
	char *line = NULL;
	size_t capacity = 0;

	if (argc != 2) {
		fputs("usage: write_trace FILE <DESCRIPTION\n", stderr);
		return 2;
	}

	check(kerf_writer_open(argv[1], 0, &writer, &err));
	while (getline(&line, &capacity, stdin) >= 0) {
		line_number++;
		size_t count = line_split(line, words);
		if (count)
			line_run(words, count);
	}
	free(line);
	if (ferror(stdin))
		die("cannot read the description");
	check(kerf_writer_close(writer, &err));
	return 0;
}
