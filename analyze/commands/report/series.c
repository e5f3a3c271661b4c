/* A report's series: the least, mean and greatest of each interval. */
#include <math.h>
#include <stdio.h>

#include "analyze/commands/questions.h"
#include "analyze/commands/report/page.h"
#include "analyze/model/survey.h"

#define INTERVALS 600
#define MOST_KEYS 8
#define MOST_SERIES 80

/* Those of the system that a trace has the field for. */
static const struct usual {
	const char *field, *title;
	bool is_rate;
} usuals[] = {
	{ "sys:cpu.user_ns", "CPU in user mode", true },
	{ "sys:cpu.system_ns", "CPU in the kernel", true },
	{ "sys:load.running", "runnable threads", false },
	{ "sys:mem.available_bytes", "available memory", false },
	{ "sys:load.switches", "context switches", true },
	{ "sys:disk.read_bytes", "disk reads", true },
	{ "sys:disk.write_bytes", "disk writes", true },
	{ "sys:net.rx_bytes", "network in", true },
	{ "sys:net.tx_bytes", "network out", true },
};

struct charting {
	struct call *call;
	int64_t origin_ns, step_ns;
	size_t count, left_out;
	struct buffer out;
};

struct charted {
	const char *measure, *title;
	enum {
		BY_KEY,
		ALL_KEYS,
		SUM_A_SECOND
	} way;
};

static struct kerf_value rounded(long double number)
{
	char text[48];
	snprintf(text, sizeof(text), "%.6Lg", number);
	return number_from(strtod(text, NULL));
}

static void put_group(struct charting *c, struct call *part, const struct charted *what,
		      uint32_t group)
{
	AUTO(buffer_free) struct buffer key = { 0 };
	const struct measure *m = part->query.measures;
	const char *unit = measure_unit(&part->query, m);
	if (what->way == BY_KEY && part->query.grouping.groups[group][0].kind)
		render_readable(&key, part->query.grouping.groups[group], NULL);
	PAGE_ROW(&c->out, value_string(what->title),
		 page_cut(value_string(buffer_string(&key)), 80), value_string(what->measure),
		 value_string(unit), value_bool(what->way == SUM_A_SECOND));
	for (int64_t i = 0; i <= INTERVALS; i++) {
		const struct tally *t = measure_find(m, group, i);
		struct kerf_value sum = tally_figure(m, t, FIGURE_SUM),
				  mean = tally_figure(m, t, FIGURE_TIME_MEAN);
		mean = mean.kind ? mean : tally_figure(m, t, FIGURE_MEAN);
		if (what->way == SUM_A_SECOND && t && t->summary.count)
			PAGE_ROW(&c->out, value_signed(i),
				 rounded(value_real(&sum) * NS_PER_S / c->step_ns));
		else if (mean.kind && t && t->summary.count)
			PAGE_ROW(&c->out, value_signed(i), rounded(value_real(&mean)),
				 rounded(value_real(&t->summary.min)),
				 rounded(value_real(&t->summary.max)));
		else if (mean.kind)
			PAGE_ROW(&c->out, value_signed(i), rounded(value_real(&mean)));
	}
	c->count++;
}

/* Of many keys, those that reach furthest from 0. One that stays there is left out. */
static int put_groups(struct charting *c, struct call *part, const struct charted *what)
{
	size_t count = MAX(part->query.grouping.count, 1), shown = 0;
	AUTO_FREE double *peaks = calloc(2 * count, sizeof(*peaks));
	if (!peaks)
		return kerf_no_memory(&part->err);
	for (const struct tally *t = part->query.measures->tallies; t; t = t->next)
		if (t->summary.count)
			peaks[t->group] = fmax(peaks[t->group],
					       (double)fmaxl(fabsl(value_real(&t->summary.min)),
							     fabsl(value_real(&t->summary.max))));
	for (double *is_chosen = peaks + count; shown < MOST_KEYS; shown++) {
		size_t best = 0;
		for (size_t i = 0; i < count; i++)
			best = !is_chosen[i] && (is_chosen[best] || peaks[i] > peaks[best]) ? i
											    : best;
		is_chosen[best] = 1;
	}
	for (uint32_t i = 0; i < count; i++)
		if (peaks[i] > 0 && peaks[count + i] && c->count < MOST_SERIES)
			put_group(c, part, what, i);
		else
			c->left_out += peaks[i] > 0;
	return 0;
}

static int chart(struct charting *c, struct charted what)
{
	static struct call part;
	AUTO(questions_free) struct questions questions = { 0 };
	if (c->count == MOST_SERIES)
		return c->left_out++, 0;
	int r = call_open_part(c->call, &c->call->input, 0, 1, what.way == BY_KEY ? "key" : NULL,
			       false, &part);
	part.query.every_ns = c->step_ns;
	part.query.origins_ns = &c->origin_ns;
	r = r ?: questions_add(&part, &questions, what.measure, false) ?: query_run(&part.query, &part.input, &part.err) ?: put_groups(c, &part, &what);
	call_close_part(&part);
	if (r == -E2BIG && what.way == BY_KEY)
		return chart(c, (struct charted){ what.measure, what.title, ALL_KEYS });
	if (r < 0)
		terminal_note("%s has no series: %s", what.measure, part.err.message);
	return 0;
}

static int chart_offer(struct charting *c, const struct offer *offer)
{
	AUTO(buffer_free) struct buffer text = { 0 };
	for (const struct usual *u = usuals; u < usuals + COUNT_OF(usuals); u++)
		if (offer->kind == OFFER_FIELD && !strcmp(offer->text, u->field)) {
			buffer_printf(&text, u->is_rate ? "rate(%s)" : "%s", u->field);
			return chart(c, (struct charted){ buffer_string(&text), u->title, BY_KEY });
		}
	if (offer->kind == OFFER_COUNTER) {
		buffer_printf(&text, "counter(%s)", offer->text);
		return chart(c,
			     (struct charted){ buffer_string(&text), offer->text, SUM_A_SECOND });
	}
	if (offer->kind == OFFER_VARIABLE && offer->numeric && !offer_is_recorders(offer))
		return chart(c, (struct charted){ offer->text, offer->text, BY_KEY });
	return 0;
}

/* An interval is no shorter than that of the samples, or most would be empty. */
static int find_grid(struct charting *c)
{
	AUTO(replay_closep) struct replay *replay = NULL;
	const struct selection *s = &c->call->query.selection;
	struct trace *trace = c->call->input.traces;
	TRY(replay_open(&c->call->input, trace, &replay, &c->call->err));
	struct kerf_value interval = replay_fact(replay, "interval_ns");
	c->origin_ns = s->from.kind ? s->from_ns : 0;
	int64_t length_ns = MAX(MIN(s->to_ns, trace->end_ns) - c->origin_ns, 0);
	c->step_ns =
		MAX(length_ns / INTERVALS + 1, MIN(value_integer(&interval, 0), length_ns / 20));
	return 0;
}

int report_series(struct call *call, const void *context)
{
	const struct survey *survey = context;
	struct charting c = { .call = call };
	AUTO(buffer_free) struct buffer head = { 0 };
	int r = find_grid(&c);
	for (const struct given *given = call->given;
	     r == 0 && given < call->given + call->given_count; given++) {
		AUTO(syntax_free) struct syntax syntax = { .input = &call->input };
		struct formula *formula;
		bool is_offered = false;
		for (size_t i = 0; i < survey->count; i++)
			is_offered |= survey->offers[i].kind == OFFER_VARIABLE &&
				      !strcmp(survey->offers[i].text, given->value);
		if (given->option == 'm' && !is_offered &&
		    parse_formula(&syntax, given->value, &formula, &call->err) == 0 &&
		    formula->kind == FORMULA_MEASURE)
			r = chart(&c, (struct charted){ given->value, given->value, ALL_KEYS });
	}
	for (size_t i = 0; r == 0 && i < survey->count; i++)
		r = chart_offer(&c, &survey->offers[i]);
	PAGE_ROW(&head, value_signed(c.origin_ns), value_signed(c.step_ns),
		 value_unsigned(c.left_out));
	r = r ?: terminal_print(&head, &call->err) ?: terminal_print(&c.out, &call->err);
	buffer_free(&c.out);
	return r;
}
