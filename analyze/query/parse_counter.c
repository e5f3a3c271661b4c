/* counter(NAME) and metric(NAME), and the same names without a function around them. */
#include "analyze/query/parser.h"
#include "format/cleanup.h"
#include "format/text.h"
#include "libtrace/counters/generic.h"
#include "libtrace/counters/terms.h"

/* NULL where there is no trace to ask, or after a fault. */
static const struct survey *offered(struct parser *p)
{
	struct syntax *s = p->syntax;
	if (s->input && !p->scan.fault && !TAKE(s->offered.wants_counters, true))
		parser_note(p, input_keep(s->input, p->err)
				       ?: survey_read(&s->offered, s->input, p->err));
	return s->input && !p->scan.fault ? &s->offered : NULL;
}

/* Names such as cpu/event=0xc4/ need no quotes. */
static const char *take_name(struct parser *p)
{
	if (scan_peek(&p->scan) == '"') {
		struct kerf_value text = scan_string(&p->scan);
		return text.kind == KERF_STRING ? text.text : "";
	}
	size_t len = strcspn(p->scan.at, " )");
	if (!len)
		scan_reject(&p->scan, "expected a name");
	const char *name = scan_copy(&p->scan, p->scan.at, len);
	p->scan.at += len;
	return p->scan.fault ? "" : name;
}

static struct formula *count(struct parser *p, const char *name, struct place place)
{
	AUTO(buffer_free) struct buffer text = { 0 };
	struct formula *formula = parser_measure(p, p->metric_place.text ? p->metric_place : place);
	const char *ending = strchrnul(name, ':');
	struct generic_event event;
	if (!formula)
		return NULL;
	buffer_add(&text, name, (size_t)(ending - name));
	if (generic_event_find(buffer_string(&text), &event)) {
		text.len = 0;
		buffer_text(&text, event.name);
	}
	buffer_printf(&text, "%s%s", ending, p->counter_ending ?: "");
	p->scan.no_memory |= text.failed;

	struct measure_spec *m = formula->measure;
	m->counter = scan_copy(&p->scan, text.data, text.len);
	m->change = CHANGE_DELTA;
	m->has_field = true;
	m->field = "value";
	m->field_type = (struct pattern){ .place = m->place, .word = COUNTER_TYPE, .quoted = true };
	formula->figure = FIGURE_SUM;
	return formula;
}

struct formula *parser_counter(struct parser *p)
{
	struct place place = parser_place(p);
	return count(p, take_name(p), place);
}

struct formula *parser_bound_metric(struct parser *p, struct metric_binding binding,
				    struct place place)
{
	struct parser inner = parser_start(p->syntax, binding.metric->formula, p->err);
	inner.counter_ending = binding.ending;
	inner.metric_place = place;
	struct formula *formula = parser_sum(&inner);
	if (inner.scan.fault || !formula) {
		p->scan.no_memory |= inner.scan.no_memory;
		scan_reject(&p->scan, inner.scan.fault);
		return NULL;
	}
	if (formula->kind == FORMULA_MEASURE)
		formula->kind = FORMULA_FIGURE;
	formula->metric = binding.metric;
	return formula;
}

static struct formula *derive(struct parser *p, const char *name, struct place place)
{
	const char *ending = strchr(name, ':');
	const struct counter_metric *metric = metric_find(name, strcspn(name, ":"));
	struct metric_binding binding = { metric, ending ?: "" };
	if (!metric) {
		struct nearest nearest = { .wanted = name };
		for (metric = counter_metrics; metric->name; metric++)
			nearest_offer(&nearest, metric->name);
		nearest_fail(&nearest, "metric", p->err);
		parser_note(p, place_fail(place, p->err, "%s", p->err->message));
		return NULL;
	}
	/* Where the trace lacks its counters, the query says so. */
	const struct survey *survey = offered(p);
	if (survey)
		metric_bind(metric, ending, survey->counters, survey->counter_count, &binding);
	return p->scan.fault ? NULL : parser_bound_metric(p, binding, place);
}

struct formula *parser_metric(struct parser *p)
{
	struct place place = parser_place(p);
	return derive(p, take_name(p), place);
}

static size_t word_span(const char *text, bool with_hyphens)
{
	size_t len = 0;
	while (scan_is_name_char(text[len]) || (with_hyphens && text[len] == '-'))
		len++;
	return len;
}

static bool names_other(struct parser *p, const char *word, size_t len)
{
	const struct survey *survey = offered(p);
	for (size_t i = 0; survey && i < survey->count; i++)
		if (survey->offers[i].kind == OFFER_VARIABLE &&
		    !strncmp(survey->offers[i].text, word, len) && !survey->offers[i].text[len])
			return true;
	return false;
}

struct formula *parser_bare_counter(struct parser *p)
{
	struct place place = parser_place(p);
	struct generic_event event;
	size_t first = word_span(place.at, false), len = word_span(place.at, true);
	const char *word = scan_copy(&p->scan, place.at, len);
	bool is_counter = !p->scan.fault && generic_event_find(word, &event);
	if (!is_counter && !metric_find(place.at, len = first))
		return NULL;
	if (place.at[len] == ':')
		len += 1 + strspn(place.at + len + 1, COUNTER_MODIFIERS);
	char next = place.at[len + strspn(place.at + len, " ")];
	if ((next && !strchr("+-*/)<>=!", next)) || names_other(p, place.at, first))
		return NULL;

	/* Without any counter of that name, it is more likely a variable that was meant. */
	const struct survey *survey = offered(p);
	if (is_counter && survey && !survey->counter_count && first == len)
		return NULL;
	p->scan.at += len;
	word = scan_copy(&p->scan, place.at, len);
	return p->scan.fault ? NULL : (is_counter ? count : derive)(p, word, place);
}
