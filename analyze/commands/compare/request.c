#include "analyze/commands/compare/request.h"

#define USUAL_MARGIN 0.05

const struct metric_name metrics[METRICS] = {
	[METRIC_WALL] = { "wall", "ns" },	   [METRIC_CPU] = { "cpu", "ns" },
	[METRIC_MAX_RSS] = { "max_rss", "bytes" }, [METRIC_READ] = { "read", "bytes" },
	[METRIC_WRITE] = { "write", "bytes" },	   [METRIC_PROCESSES] = { "processes", NULL },
	[METRIC_RUNQ] = { "runq", "ns" },
};

enum metric metric_named(const char *name)
{
	enum metric metric = 0;
	while (metric < METRICS && strcmp(metrics[metric].name, name) != 0)
		metric++;
	return metric;
}

void request_name(struct buffer *out, const char *text)
{
	size_t start = out->len, outer_end = 0, depth = 0, prefix = strlen("mean(");
	bool is_quoted = false;
	for (const char *at = text; *at; at++) {
		if (is_quoted && *at == '\\' && at[1])
			buffer_byte(out, (uint8_t)*at++);
		else if (*at == '"')
			is_quoted = !is_quoted;
		if (is_quoted || *at != ' ')
			buffer_byte(out, (uint8_t)*at);
		depth += !is_quoted && *at == '(';
		if (!is_quoted && *at == ')' && depth && !--depth && !outer_end)
			outer_end = out->len;
	}
	if (outer_end == out->len &&
	    !strncmp(buffer_string(out) + (out->failed ? 0 : start), "mean(", prefix)) {
		out->len -= prefix + 1;
		memmove(out->data + start, out->data + start + prefix, out->len - start);
	}
}

/* Gives its place. */
static int ask(struct call *call, struct request *r, const char *text)
{
	AUTO(buffer_free) struct buffer name = { 0 };
	AUTO(syntax_free) struct syntax syntax = { 0 };
	struct formula *formula;
	text += strspn(text, " ");
	TRY(parse_formula(&syntax, text, &formula, &call->err));
	request_name(&name, text);
	for (size_t i = 0; i < r->asked_count; i++)
		if (!strcmp(r->asked[i].name, buffer_string(&name)))
			return (int)i;
	r->asked[r->asked_count] =
		(struct asked){ text, arena_text(&call->query.arena, name.data, name.len), false };
	return r->asked[r->asked_count].name && !name.failed ? (int)r->asked_count++
							     : kerf_no_memory(&call->err);
}

/* The last < or > of a gate; those of a condition come before it. */
static const char *find_relation(const char *text)
{
	const char *found = NULL;
	for (const char *at = text; *at; at++)
		found = *at == '<' || *at == '>' ? at : *at == ')' || *at == '"' ? NULL : found;
	return found;
}

static int read_limit(struct call *call, const char *at, struct change_gate *gate)
{
	struct parser p = parser_start(&call->query.selection.syntax, gate->text, &call->err);
	p.scan.at = at;
	scan_take(&p.scan, "+");
	struct place place = parser_place(&p);
	struct kerf_value number = parser_quantity(&p, &gate->unit);
	gate->tolerance.is_share = !gate->unit && scan_take(&p.scan, "%");
	if (number.kind == KERF_ABSENT)
		scan_reject(&p.scan, "expected how much worse it may be, as in 5%, 200ms or 16M");
	TRY(parser_finish(&p, "expected the end of the gate"));
	gate->tolerance.limit = (double)value_real(&number) / (gate->tolerance.is_share ? 100 : 1);
	if (gate->tolerance.limit < 0 && !gate->tolerance.on_fall)
		return place_fail(
			place, &call->err,
			"a gate with > says how much worse it may be; for a fall, write <");
	gate->tolerance.limit = fabs(gate->tolerance.limit);
	return 0;
}

static int read_gate(struct call *call, struct request *r, const char *text)
{
	const char *relation = find_relation(text), *end = relation;
	if (!relation)
		return place_fail((struct place){ text, strchr(text, '\0') }, &call->err,
				  "expected > and how much worse it may be, as in 'cpu>5%%'");
	while (end > text && end[-1] == ' ')
		end--;
	const char *subject = arena_text(&call->query.arena, text, (size_t)(end - text));
	int asked = subject ? ask(call, r, subject) : kerf_no_memory(&call->err);
	TRY(asked);
	struct change_gate *gate = &r->gates[r->gate_count++];
	*gate = (struct change_gate){ .text = text,
				      .asked = (size_t)asked,
				      .tolerance.includes_limit = relation[1] == '=',
				      .tolerance.on_fall = *relation == '<' };
	return read_limit(call, relation + 1 + gate->tolerance.includes_limit, gate);
}

static int read_margin(struct call *call, const char *text, double *ret)
{
	char *end;
	*ret = strtod(text, &end) / 100;
	if (end == text || strcmp(end, "%") != 0 || !(*ret >= 0 && *ret <= 1))
		return kerf_fail(&call->err, EINVAL,
				 "--margin takes a percentage from 0%% to 100%%, not '%.40s'",
				 text);
	return 0;
}

static int read_option(struct call *call, struct request *r, const struct given *given)
{
	if (given->option == OPT_FAIL_ON)
		return read_gate(call, r, given->value);
	if (given->option == OPT_MARGIN)
		return read_margin(call, given->value, &r->margin);
	if (given->option != 'm' && given->option != OPT_HIGHER_IS_BETTER)
		return 0;
	int asked = ask(call, r, given->value);
	TRY(asked);
	r->asked[asked].higher_is_better |= given->option == OPT_HIGHER_IS_BETTER;
	if (given->option == 'm' && r->tree_metric == METRICS)
		r->tree_metric = metric_named(r->asked[asked].name);
	if (given->option == 'm' && r->shows_tree && metric_named(r->asked[asked].name) == METRICS)
		return kerf_fail(
			&call->err, EINVAL,
			"--tree shows wall, cpu, max_rss, read, write, processes or runq, and not '%.100s'",
			given->value);
	return 0;
}

int request_read(struct call *call, struct request *ret)
{
	static const enum meaning unmatched[] = { MEANS_PID, MEANS_TID, MEANS_FILE };
	*ret = (struct request){ .margin = USUAL_MARGIN,
				 .tree_metric = METRICS,
				 .shows_tree = call_option(call, OPT_TREE),
				 .folds = !call_option(call, OPT_NO_FOLD),
				 .is_markdown = call_option(call, OPT_MARKDOWN) };
	TRY(code_take_paths(call, &ret->paths));
	if (ret->is_markdown && call->table.format != TABLE_TEXT)
		return kerf_fail(&call->err, EINVAL, "--markdown does not go with --json or --csv");
	if (ret->shows_tree && call->query.grouping.key_count)
		return kerf_fail(&call->err, EINVAL,
				 "--by gives totals and no tree, so it does not go with --tree");
	for (size_t i = 0; i < COUNT_OF(unmatched); i++)
		if (grouping_key(&call->query.grouping, &call->query.selection.syntax.names,
				 unmatched[i]) >= 0)
			return kerf_fail(
				&call->err, EINVAL,
				"--by: a pid, a tid or a file is another in every run, so nothing would match; try --by comm, --tree, or 'kerf stats FOLDER MEASURE --by file'");
	for (size_t i = 0; i < call->given_count; i++)
		TRY(read_option(call, ret, &call->given[i]));
	return 0;
}
