/* The gates of a comparison. */
#include "analyze/commands/compare/wording.h"
#include "analyze/commands/rows.h"
#include "analyze/view/prose.h"
#include "format/text.h"

static struct row *row_of(const struct contest *c, const struct change_gate *gate)
{
	return contest_asked(c, &c->request->asked[gate->asked]);
}

int verdicts_check(struct contest *c)
{
	for (const struct change_gate *gate = c->request->gates;
	     gate < c->request->gates + c->request->gate_count; gate++) {
		const struct row *row = row_of(c, gate);
		struct place place = { gate->text, gate->text };
		for (int side = BASE; side <= NEW; side++)
			if (!row->counts[side])
				return place_fail(
					place, &c->call->err,
					"this gate has no value to judge: %s %s%s",
					row->present[side] ? "it is unknown in every run of"
							   : "no run has it in",
					c->paths[side],
					lost_any(row->lost) ? ", and events are lost" : "");
		if (!gate->unit && !gate->tolerance.is_share && gate->tolerance.limit &&
		    !strcmp(row->unit ?: "", "ns"))
			return place_fail(
				place, &c->call->err,
				"this gate is on a time, so its limit needs a unit, or %%");
		if (gate->unit && row->unit &&
		    strncmp(row->unit, gate->unit, strlen(gate->unit)) != 0)
			return place_fail(place, &c->call->err, "this gate compares %s with %s",
					  row->unit, gate->unit);
	}
	return 0;
}

static int judge(struct contest *c, const struct change_gate *gate, struct row *row, double p)
{
	AUTO(buffer_free) struct buffer text = { 0 };
	struct buffer *out = &c->gate_lines;
	double difference = row_difference(row);
	bool is_over = row_is_past(row, &gate->tolerance, difference);
	int status = lost_any(row->lost) || !row->is_judged ? EXIT_UNJUDGED
		     : row_fails(row, &gate->tolerance, p)  ? EXIT_FAILED
							    : 0;
	const char *flaw = status ? NULL : conditions_flaw(c);
	status = flaw ? EXIT_UNJUDGED : status;
	row->has_failed |= status == EXIT_FAILED;

	text_escape_string(&text, gate->text);
	buffer_text(out, "gate ");
	prose_quote(out, buffer_string(&text));
	buffer_printf(
		out, " %s: %s",
		status == EXIT_FAILED ? "failed"
		: status	      ? "cannot be judged"
				      : "passed",
		(gate->tolerance.is_share ? wording_change : wording_step)(row, difference).text);
	if (flaw)
		buffer_printf(out, ", but %s", flaw);
	else if (lost_any(row->lost))
		buffer_printf(out, ", but the runs lack %s that it rests on",
			      rows_lost_events(row->lost).text);
	else if (status == EXIT_UNJUDGED)
		buffer_printf(
			out,
			", but with %zu against %zu runs no result could be significant; it takes %zu on each side",
			row->counts[BASE], row->counts[NEW], comparison_least_runs(&c->comparison));
	else if (is_over)
		buffer_printf(
			out, "%s (p %s%s)", status ? "" : " is past the limit, but may be noise",
			wording_p(p).text, c->request->gate_count > 1 ? " among the gates" : "");
	else if (row_is_past(row, &gate->tolerance, row->low) ||
		 row_is_past(row, &gate->tolerance, row->high))
		buffer_printf(out, ", though the interval, %s, reaches past the limit",
			      wording_interval(row).text);
	buffer_text(out, "\n");
	return status;
}

int verdicts_judge(struct contest *c)
{
	const struct request *request = c->request;
	struct row *rows[MAX_GIVEN_OPTIONS];
	double p[MAX_GIVEN_OPTIONS];
	int status = 0;
	for (size_t i = 0; i < request->gate_count; i++)
		rows[i] = row_of(c, &request->gates[i]);
	TRY(comparison_judge_among(&c->comparison, rows, request->gate_count, p, &c->call->err));
	for (size_t i = 0; i < request->gate_count; i++)
		status = exit_first(status, judge(c, &request->gates[i], rows[i], p[i]));
	return buffer_check(&c->gate_lines, &c->call->err) ?: status;
}
