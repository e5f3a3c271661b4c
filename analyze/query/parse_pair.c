#include "analyze/query/parser.h"

#include "format/cleanup.h"
#include "format/text.h"

static const char *take_word(struct parser *p, const char *fault)
{
	struct kerf_value name = scan_name(&p->scan);
	if (name.kind == KERF_ABSENT)
		scan_reject(&p->scan, fault);
	return p->scan.fault ? "" : scan_copy(&p->scan, name.text, name.size);
}

static void take_builtin(struct parser *p, struct pair_spec *pair, const char *word)
{
	struct nearest nearest = { .wanted = word };
	for (const struct builtin_pair *const *kind = builtin_pairs; *kind; kind++) {
		nearest_offer(&nearest, (*kind)->name);
		if (!strcmp((*kind)->name, word))
			pair->builtin = *kind;
	}
	if (pair->builtin || p->scan.fault)
		return;
	AUTO(buffer_free) struct buffer hint = { 0 };
	nearest_describe(&nearest, &hint);
	parser_note(
		p,
		place_fail(
			pair->place, p->err,
			"'%s' is no built-in pair%s. Others are written 'span where name == %s', 'PATH, Begin, End' or 'TYPE, TYPE, FIELD'",
			word, buffer_string(&hint), word));
}

static void take_fields(struct parser *p, struct pair_spec *pair)
{
	while (scan_take(&p->scan, ",")) {
		if (pair->field_count == PAIRS_MAX_FIELDS) {
			scan_reject(&p->scan, "a pair has at most 8 key fields");
			return;
		}
		pair->field_places[pair->field_count] = parser_place(p);
		pair->fields[pair->field_count++] = take_word(p, "expected the name of a field");
	}
}

/* After the first type. True if the second is a bare word. */
static bool take_rest_of_types(struct parser *p, struct pair_spec *pair)
{
	pair->has_types = true;
	scan_expect(&p->scan, ",", "expected a comma and the type that ends the pair");
	bool bare = !parser_type(p, &pair->types[PAIR_END]);
	if (bare)
		pair->types[PAIR_END].word = take_word(p, "expected the type that ends the pair");
	take_fields(p, pair);
	return bare;
}

static void take_constructors(struct parser *p, struct pair_spec *pair)
{
	pair->has_path = true;
	for (int side = 0; side < 2; side++) {
		scan_expect(&p->scan, ",",
			    "expected a comma and a constructor, as in PATH, Begin, End");
		pair->constructors[side] = take_word(p, "expected the name of a constructor");
	}
}

/* A bare word: a built-in pair, a type, or with two more words perhaps a variable. */
static void take_after_word(struct parser *p, struct pair_spec *pair)
{
	const struct kerf_value *name = &pair->path.steps[0].literal;
	const char *word = pair->types[PAIR_BEGIN].word =
		scan_copy(&p->scan, name->text, name->size);
	if (scan_peek(&p->scan) != ',') {
		take_builtin(p, pair, word);
	} else if (take_rest_of_types(p, pair) && pair->field_count == 1) {
		pair->has_path = true;
		pair->constructors[PAIR_BEGIN] = pair->types[PAIR_END].word;
		pair->constructors[PAIR_END] = pair->fields[0];
	}
}

struct pair_spec *parser_pair(struct parser *p)
{
	struct pair_spec *pair = PARSER_NEW(p, struct pair_spec);
	if (!pair)
		return NULL;
	pair->place = parser_place(p);
	if (parser_type(p, &pair->types[PAIR_BEGIN])) {
		take_rest_of_types(p, pair);
	} else {
		bool is_variable = scan_take(&p->scan, "var:");
		pair->path = path_parse(&p->scan);
		if (is_variable || pair->path.count != 1)
			take_constructors(p, pair);
		else if (!p->scan.fault)
			take_after_word(p, pair);
	}
	if (parser_keyword(p, "where"))
		pair->where = parser_condition(p);
	return pair;
}

int parse_pair(struct syntax *syntax, const char *text, struct pair_spec **ret,
	       struct kerf_err *err)
{
	struct parser p = parser_start(syntax, text, err);
	*ret = parser_pair(&p);
	return parser_finish(&p, "expected where, or the end of the pair");
}
