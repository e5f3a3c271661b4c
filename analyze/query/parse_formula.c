#include "analyze/query/parser.h"

#include "format/cleanup.h"
#include "format/text.h"

#define MAX_PERCENTILE_DIGITS 6

static const struct function {
	const char *name;
	enum {
		OF_FIGURE,
		OF_PAIR,
		OF_CHANGE,
		OF_COUNTER,
		OF_METRIC
	} kind;
	int which;
	double share;
} functions[] = {
	{ "count", OF_FIGURE, FIGURE_COUNT, 0 },
	{ "min", OF_FIGURE, FIGURE_MIN, 0 },
	{ "mean", OF_FIGURE, FIGURE_MEAN, 0 },
	{ "stddev", OF_FIGURE, FIGURE_STDDEV, 0 },
	{ "median", OF_FIGURE, FIGURE_PERCENTILE, 0.5 },
	{ "p99", OF_FIGURE, FIGURE_PERCENTILE, 0.99 },
	{ "p100", OF_FIGURE, FIGURE_MAX, 0 },
	{ "max", OF_FIGURE, FIGURE_MAX, 0 },
	{ "sum", OF_FIGURE, FIGURE_SUM, 0 },
	{ "time_mean", OF_FIGURE, FIGURE_TIME_MEAN, 0 },
	{ "lost", OF_FIGURE, FIGURE_LOST, 0 },
	{ "unmatched_begin", OF_FIGURE, FIGURE_UNMATCHED_BEGIN, 0 },
	{ "unmatched_end", OF_FIGURE, FIGURE_UNMATCHED_END, 0 },
	{ "duration", OF_PAIR, MEASURE_DURATION, 0 },
	{ "depth", OF_PAIR, MEASURE_DEPTH, 0 },
	{ "qlen", OF_PAIR, MEASURE_DEPTH, 0 },
	{ "delta", OF_CHANGE, CHANGE_DELTA, 0 },
	{ "rate", OF_CHANGE, CHANGE_RATE, 0 },
	{ "counter", OF_COUNTER, 0, 0 },
	{ "metric", OF_METRIC, 0, 0 },
};

struct formula *parser_measure(struct parser *p, struct place place)
{
	struct syntax *syntax = p->syntax;
	struct formula *formula = PARSER_NEW(p, struct formula);
	struct measure_spec *measure = PARSER_NEW(p, struct measure_spec);
	if (syntax->measure_count == QUERY_MAX_MEASURES)
		scan_reject(&p->scan, "a command takes at most 256 measures");
	if (p->scan.fault)
		return NULL;
	measure->place = place;
	measure->index = syntax->measure_count;
	syntax->measures[syntax->measure_count++] = formula->measure = measure;
	formula->figure = FIGURE_MEAN;
	return formula;
}

static const char *step_word(struct parser *p, const struct term *step)
{
	return step->kind == TERM_LITERAL && step->literal.kind == KERF_STRING
		       ? scan_copy(&p->scan, step->literal.text, step->literal.size)
		       : NULL;
}

static void take_after_type(struct parser *p, struct measure_spec *m, bool may_be_type)
{
	if (may_be_type && scan_peek(&p->scan) != '.') {
		m->has_events = true;
		m->event_type = m->field_type;
		return;
	}
	scan_expect(&p->scan, ".",
		    "expected a dot and a field; to count a type's events, write count(TYPE)");
	struct kerf_value field =
		scan_peek(&p->scan) == '"' ? scan_string(&p->scan) : scan_name(&p->scan);
	if (field.kind == KERF_ABSENT)
		scan_reject(&p->scan, "expected the name of a field");
	m->has_field = true;
	m->field = p->scan.fault ? "" : scan_copy(&p->scan, field.text, field.size);
}

/* "block.bytes" has a value for each pair, where a duration would be. */
static void take_field_of_pair(struct parser *p, struct measure_spec *m)
{
	const struct builtin_pair *kind = builtin_pair_with(m->field_type.word, m->field);
	struct pair_spec *pair = kind ? PARSER_NEW(p, struct pair_spec) : NULL;
	if (!pair)
		return;
	*pair = (struct pair_spec){
		.place = m->place,
		.builtin = kind,
		.field = &derived_fields[derived_named(m->field)],
		.field_name = parser_note(
			p, names_add_number(&p->syntax->names, m->field, m->place, p->err)),
	};
	*m = (struct measure_spec){ m->index, m->place, MEASURE_DURATION, .pair = pair };
	if (parser_keyword(p, "where"))
		pair->where = parser_condition(p);
}

/* A variable or a field; with may_be_type, also a type. */
static struct formula *take_values(struct parser *p, bool may_be_type)
{
	struct place place = parser_place(p);
	struct formula *formula = parser_measure(p, place);
	struct measure_spec *m = formula ? formula->measure : NULL;
	if (m && parser_type(p, &m->field_type)) {
		take_after_type(p, m, may_be_type);
	} else if (m) {
		bool is_variable = scan_take(&p->scan, "var:");
		if (!scan_is_name_char(scan_peek(&p->scan)))
			scan_reject(&p->scan, "expected a variable, a field or a function");
		m->has_path = true;
		m->path = path_parse(&p->scan);
		if (is_variable || p->scan.fault ||
		    memchr(place.at, '[', (size_t)(p->scan.at - place.at)))
			return formula;
		m->event_type = m->field_type =
			(struct pattern){ .place = place, .word = step_word(p, &m->path.steps[0]) };
		m->has_events = may_be_type && m->path.count == 1;
		m->has_field = m->path.count == 2 && (m->field = step_word(p, &m->path.steps[1]));
		if (m->has_field && m->field_type.word)
			take_field_of_pair(p, m);
	}
	return formula;
}

/* p5 is the fifth percentile, and further digits are decimals: p999 is the 99.9th. */
static bool find_percentile(const char *name, struct function *ret)
{
	size_t digits = strspn(name + 1, "0123456789");
	if (name[0] != 'p' || !digits || name[1 + digits] || digits > MAX_PERCENTILE_DIGITS)
		return false;
	*ret = (struct function){ name, OF_FIGURE, FIGURE_PERCENTILE,
				  strtod(name + 1, NULL) / 100 };
	while (digits-- > 2)
		ret->share /= 10;
	return true;
}

static bool find_function(struct parser *p, const char *name, struct place place,
			  struct function *ret)
{
	struct nearest nearest = { .wanted = name };
	for (size_t i = 0; i < COUNT_OF(functions); i++) {
		*ret = functions[i];
		if (!strcmp(ret->name, name))
			return true;
		nearest_offer(&nearest, ret->name);
	}
	if (find_percentile(name, ret))
		return true;
	AUTO(buffer_free) struct buffer hint = { 0 };
	nearest_describe(&nearest, &hint);
	parser_note(p, place_fail(place, p->err, "unknown function '%s'%s", name,
				  buffer_string(&hint)));
	return false;
}

/* Takes a function's name and its parenthesis, if those are next. */
static const char *take_call_name(struct parser *p)
{
	struct scan before = p->scan;
	struct kerf_value name = scan_name(&p->scan);
	if (name.size > 1 && name.text[0] == 'p' && p->scan.at[0] == '.' && p->scan.at[1] >= '0' &&
	    p->scan.at[1] <= '9') {
		scan_reject(&p->scan, "a percentile is written without its point, as p999");
		return NULL;
	}
	if (name.kind != KERF_ABSENT && scan_take(&p->scan, "("))
		return scan_copy(&p->scan, name.text, name.size);
	p->scan = before;
	return NULL;
}

static struct formula *take_call(struct parser *p, bool may_be_type, bool may_be_counter);

static void reject_at(struct parser *p, struct place place, const char *fault)
{
	if (!p->scan.fault)
		p->scan.at = place.at;
	scan_reject(&p->scan, fault);
}

static struct formula *take_figure(struct parser *p, const struct function *function)
{
	struct place place = parser_place(p);
	struct formula *formula =
		take_call(p, function->which == FIGURE_COUNT, function->which != FIGURE_COUNT);
	if (!formula || p->scan.fault)
		return NULL;
	if (formula->kind != FORMULA_MEASURE) {
		reject_at(p, place, "this is already a single figure; expected a series of values");
		return NULL;
	}
	if (!formula->measure->pair &&
	    (function->which == FIGURE_UNMATCHED_BEGIN || function->which == FIGURE_UNMATCHED_END))
		reject_at(p, place, "only a duration or a depth has unmatched begins and ends");
	formula->kind = FORMULA_FIGURE;
	formula->figure = function->which;
	formula->share = function->share;
	formula->measure->only_counted =
		function->which == FIGURE_COUNT && !formula->measure->change;
	formula->measure->needs_percentiles = function->which == FIGURE_PERCENTILE;
	formula->measure->needs_no_values =
		function->which == FIGURE_COUNT ||
		(function->which >= FIGURE_LOST && function->which <= FIGURE_UNMATCHED_END);
	return formula;
}

static struct formula *take_change(struct parser *p, const struct function *function)
{
	struct place place = parser_place(p);
	bool is_rate = function->which == CHANGE_RATE, is_type = false;
	struct formula *formula = take_call(p, is_rate, true);
	if (!formula || p->scan.fault)
		return NULL;

	if (formula->metric) {
		reject_at(p, place,
			  "this is already a single figure; --every shows how it changes");
		return NULL;
	}
	struct measure_spec *m = formula->measure;
	is_type = m->has_events && !m->has_path;
	if (is_rate &&
	    (is_type || (formula->kind == FORMULA_FIGURE && formula->figure == FIGURE_COUNT))) {
		formula->kind = FORMULA_FIGURE;
		formula->figure = FIGURE_COUNT_RATE;
		m->only_counted = !m->change;
		m->needs_no_values = true;
		return formula;
	}
	if (formula->kind != FORMULA_MEASURE || m->kind != MEASURE_VALUES ||
	    (m->change && !(m->counter && m->change == CHANGE_DELTA)))
		reject_at(p, place, "expected a variable or a field");
	m->has_events = false;
	m->change = function->which;
	formula->figure = is_rate ? FIGURE_MEAN : FIGURE_SUM;
	return formula;
}

/* A function with its argument, or else a variable or a field. */
static struct formula *take_call(struct parser *p, bool may_be_type, bool may_be_counter)
{
	struct place place = parser_place(p);
	struct function function;
	struct formula *formula = NULL;
	const char *name = take_call_name(p);
	if (!name)
		return (may_be_counter ? parser_bare_counter(p) : NULL)
			       ?: take_values(p, may_be_type);
	if (!find_function(p, name, place, &function) || !parser_descend(p))
		return NULL;

	if (function.kind == OF_FIGURE) {
		formula = take_figure(p, &function);
	} else if (function.kind == OF_CHANGE) {
		formula = take_change(p, &function);
	} else if (function.kind != OF_PAIR) {
		formula = (function.kind == OF_COUNTER ? parser_counter : parser_metric)(p);
	} else if ((formula = parser_measure(p, parser_place(p)))) {
		formula->measure->kind = function.which;
		formula->measure->pair = parser_pair(p);
	}
	scan_expect(&p->scan, ")", "expected )");
	p->depth--;
	return formula;
}

static struct formula *operation(struct parser *p, char sign, struct formula *left,
				 struct formula *right)
{
	struct formula *formula = PARSER_NEW(p, struct formula);
	if (formula)
		*formula = (struct formula){
			.kind = FORMULA_OPERATION, .operation = sign, .left = left, .right = right
		};
	return formula;
}

static struct formula *number(struct parser *p, struct kerf_value value, const char *unit)
{
	struct formula *formula = PARSER_NEW(p, struct formula);
	if (formula)
		*formula =
			(struct formula){ .kind = FORMULA_NUMBER, .number = value, .unit = unit };
	return formula;
}

static struct formula *take_operand(struct parser *p)
{
	const char *unit;
	struct kerf_value value = parser_quantity(p, &unit);
	if (value.kind != KERF_ABSENT)
		return number(p, value, !unit && scan_take(&p->scan, "%") ? "%" : unit);
	if (!parser_descend(p))
		return NULL;

	struct formula *formula;
	if (scan_take(&p->scan, "-")) {
		formula = operation(p, '-', number(p, value_signed(0), NULL), take_operand(p));
	} else if (scan_take(&p->scan, "(")) {
		formula = parser_sum(p);
		scan_expect(&p->scan, ")", "expected an operator or )");
	} else {
		formula = take_call(p, false, true);
	}
	p->depth--;
	return formula;
}

static struct formula *take_product(struct parser *p)
{
	struct formula *formula = take_operand(p);
	for (char sign; (sign = scan_peek(&p->scan)) == '*' || sign == '/';) {
		p->scan.at++;
		formula = operation(p, sign, formula, take_operand(p));
	}
	return formula;
}

struct formula *parser_sum(struct parser *p)
{
	struct formula *formula = take_product(p);
	for (char sign; (sign = scan_peek(&p->scan)) == '+' || sign == '-';) {
		p->scan.at++;
		formula = operation(p, sign, formula, take_product(p));
	}
	return formula;
}

static struct formula *take_whole(struct parser *p)
{
	struct place place = parser_place(p);
	size_t before = p->syntax->measure_count;
	struct formula *formula = parser_sum(p);
	if (before == p->syntax->measure_count)
		reject_at(p, place, "expected a measure, and not only numbers");
	return formula;
}

int parse_formula(struct syntax *syntax, const char *text, struct formula **ret,
		  struct kerf_err *err)
{
	struct parser p = parser_start(syntax, text, err);
	*ret = take_whole(&p);
	return parser_finish(&p, "expected +, -, *, / or the end of the measure");
}

int parse_gate(struct syntax *syntax, const char *text, struct gate *ret, struct kerf_err *err)
{
	struct parser p = parser_start(syntax, text, err);
	*ret = (struct gate){ .text = text, .formula = take_whole(&p) };
	struct place place = parser_place(&p);
	size_t len = (size_t)(place.at - text);
	while (len && text[len - 1] == ' ')
		len--;
	ret->subject = scan_copy(&p.scan, text, len);
	if (!parser_relation(&p, &ret->relation) || ret->relation >= IS_LIKE)
		reject_at(&p, place,
			  "expected >, >=, <, <=, == or != and a limit, as in max(queue) > 100");
	ret->limit = parser_sum(&p);
	return parser_finish(&p, "expected the end of the gate");
}
