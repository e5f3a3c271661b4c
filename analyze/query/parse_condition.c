#include "analyze/query/parser.h"

#include "format/cleanup.h"

/* What ends a bare word. */
#define DELIMITERS " \t\r\n()&|!<>=~,\""

bool parser_relation(struct parser *p, enum comparator *ret)
{
	static const struct {
		const char *text;
		enum comparator relation;
	} relations[] = {
		{ "==", IS_EQUAL },    { "!=", IS_UNEQUAL }, { "<=", IS_AT_MOST }, { "<", IS_LESS },
		{ ">=", IS_AT_LEAST }, { ">", IS_GREATER },  { "!~", IS_UNLIKE },  { "~", IS_LIKE },
	};
	for (size_t i = 0; i < COUNT_OF(relations); i++)
		if (scan_take(&p->scan, relations[i].text)) {
			*ret = relations[i].relation;
			return true;
		}
	return false;
}

static int take_name(struct parser *p, const char *word, bool on_right, struct place place)
{
	return p->scan.fault ? 0
			     : MAX(parser_note(p, names_add(&p->syntax->names, word, on_right,
							    place, p->err)),
				   0);
}

static bool is_field_like(const char *word)
{
	for (const char *at = word; *at; at++)
		if (!scan_is_name_char(*at) && *at != '.')
			return false;
	return !(*word >= '0' && *word <= '9') && *word != '.';
}

/* A word is a number only if all of it is: 3d is three days, and 3rd is text. */
static bool take_quantity(struct parser *p, struct condition *test, const char *word)
{
	struct parser trial = parser_start(p->syntax, word, NULL);
	const char *unit;
	struct kerf_value number = parser_quantity(&trial, &unit);
	if (number.kind == KERF_ABSENT || trial.scan.fault || *trial.scan.at)
		return false;
	test->constant = number;
	test->word = word;
	p->syntax->names.list[test->name].meets_time |= unit && !strcmp(unit, "ns");
	return true;
}

static void take_operand(struct parser *p, struct condition *test)
{
	struct scan *scan = &p->scan;
	struct place place = parser_place(p);
	const char *start = place.at, *end = *start == '/' ? regex_end(start) : NULL;
	if (*start == '"') {
		test->constant = scan_string(scan);
		return;
	}
	if (end && test->relation >= IS_LIKE && strchr(DELIMITERS, end[1])) {
		if ((test->regex = parser_regex(p, start + 1, (size_t)(end - start - 1))))
			scan->at = end + 1;
		return;
	}

	size_t len = strcspn(start, DELIMITERS);
	const char *word = scan_copy(scan, start, len), *unit;
	bool orders = test->relation >= IS_LESS && test->relation <= IS_AT_LEAST;
	if (!len)
		scan_reject(scan, "expected a number, a string or a word");
	else if (!take_quantity(p, test, word) && orders &&
		 parser_quantity(p, &unit).kind != KERF_ABSENT)
		scan_reject(scan, "expected the end of the number");
	if (!scan->fault)
		scan->at += len;
	if (test->word || scan->fault)
		return;

	/* Only numbers are put in order by a bare word, so there it has to be a field. */
	test->constant = value_string(word);
	if (is_field_like(word))
		test->other = take_name(p, word, !orders, place);
}

/* Whether the test that follows wants a field's number, and not its label. */
static bool meets_number(struct parser trial)
{
	enum comparator relation;
	if (!parser_relation(&trial, &relation) || relation >= IS_LIKE)
		return false;
	char next = scan_peek(&trial.scan);
	return relation >= IS_LESS || next == '-' || (next >= '0' && next <= '9');
}

static struct condition *take_test(struct parser *p)
{
	struct scan *scan = &p->scan;
	struct place place = parser_place(p);
	struct condition *test = PARSER_NEW(p, struct condition);
	size_t len = 0;
	while (scan_is_name_char(place.at[len]) || (len && place.at[len] == '.'))
		len++;
	const char *word = scan_copy(scan, place.at, len);
	if (!len || !is_field_like(word))
		scan_reject(scan, "expected the name of a field");
	if (scan->fault)
		return NULL;

	scan->at += len;
	test->other = -1;
	test->name = meets_number(*p) && !scan->fault
			     ? MAX(parser_note(p, names_add_number(&p->syntax->names, word, place,
								   p->err)),
				   0)
			     : take_name(p, word, false, place);
	test->of_event = p->syntax->names.list[test->name].meaning == MEANS_EVENT;
	if (!parser_relation(p, &test->relation))
		scan_reject(scan, "expected ==, !=, <, <=, >, >=, ~ or !~");
	else
		take_operand(p, test);
	return test;
}

static struct condition *take_factor(struct parser *p)
{
	struct condition *condition = NULL;
	if (!parser_descend(p))
		return NULL;
	if (scan_take(&p->scan, "!")) {
		if ((condition = PARSER_NEW(p, struct condition)))
			*condition =
				(struct condition){ .kind = CONDITION_NOT, .left = take_factor(p) };
	} else if (scan_take(&p->scan, "(")) {
		condition = parser_condition(p);
		scan_expect(&p->scan, ")", "expected &&, || or )");
	} else {
		condition = take_test(p);
	}
	p->depth--;
	return condition;
}

static struct condition *take_chain(struct parser *p, bool either)
{
	struct condition *chain = either ? take_chain(p, false) : take_factor(p);
	while (scan_take(&p->scan, either ? "||" : "&&"))
		parser_note(p,
			    condition_join(p->syntax, &chain, either,
					   either ? take_chain(p, false) : take_factor(p), p->err));
	return chain;
}

struct condition *parser_condition(struct parser *p)
{
	return take_chain(p, true);
}

int parse_condition(struct syntax *syntax, const char *text, struct condition **ret,
		    struct kerf_err *err)
{
	struct parser p = parser_start(syntax, text, err);
	*ret = parser_condition(&p);
	return parser_finish(&p, "expected &&, || or the end of the condition");
}

int condition_join(struct syntax *syntax, struct condition **into, bool either,
		   struct condition *other, struct kerf_err *err)
{
	if (!*into || !other) {
		*into = *into ?: other;
		return 0;
	}
	struct condition *joint = ARENA_NEW(&syntax->arena, struct condition, 1);
	if (!joint)
		return kerf_no_memory(err);
	*joint = (struct condition){ .kind = either ? CONDITION_OR : CONDITION_AND,
				     .left = other,
				     .right = *into };
	*into = joint;
	return 0;
}

int condition_compare(struct syntax *syntax, const char *name, enum comparator relation,
		      struct kerf_value constant, struct condition **ret, struct kerf_err *err)
{
	struct parser p =
		parser_start(syntax, kind_is_text(constant.kind) ? constant.text : "", err);
	struct condition *test = *ret = PARSER_NEW(&p, struct condition);
	const char *text = p.scan.text;
	if (!test)
		return kerf_no_memory(err);
	*test = (struct condition){ .relation = relation, .other = -1, .constant = constant };
	test->name = take_name(&p, name, false, (struct place){ name, name });
	test->of_event = syntax->names.list[test->name].meaning == MEANS_EVENT;

	/* A cgroup's path starts with a slash, and may end with one. */
	const char *end = *text == '/' && strcmp(name, "cgroup") != 0 ? regex_end(text) : NULL;
	if (relation == IS_LIKE && end && !end[1])
		test->regex = parser_regex(&p, text + 1, (size_t)(end - text - 1));
	p.scan.at += strlen(p.scan.at);
	return parser_finish(&p, "");
}
