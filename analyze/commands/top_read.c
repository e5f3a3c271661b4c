/* Reading a trace or a stream into top's history, under the selection. */
#include <signal.h>

#include "analyze/commands/top.h"
#include "analyze/model/vitals.h"
#include "libtrace/reader.h"

/* Of samples before --from, so many pile up before they are dropped. */
#define MOST_UNWANTED 64

static volatile sig_atomic_t is_interrupted;

static void on_signal(int number UNUSED)
{
	is_interrupted = true;
}

void top_catch_signals(void)
{
	static const int numbers[] = { SIGINT, SIGTERM, SIGHUP };
	for (size_t i = 0; i < COUNT_OF(numbers); i++)
		if (signal(numbers[i], on_signal) == SIG_IGN && numbers[i] == SIGHUP)
			signal(SIGHUP, SIG_IGN);
}

bool top_is_interrupted(void)
{
	return is_interrupted;
}

int top_fail_empty(struct top *top)
{
	struct call *call = top->call;
	if (top->sweeps.count > 1)
		return kerf_fail(&call->err, ENODATA, "no sample lies between --from and --to");
	return kerf_fail(
		&call->err, ENODATA,
		"%s has no samples: one takes two sweeps, and 'kerf record -i 0' makes none",
		call->input.is_folder ? "the folder" : top->trace->name);
}

bool top_sees_all(const struct top *top)
{
	const struct selection *selection = &top->call->query.selection;
	return !selection->where && !selection->during && !top->pids && !top->users;
}

const struct wall *top_wall(const struct top *top)
{
	return top->is_live || top->call->query.selection.wall ? &top->trace->wall : NULL;
}

/* Of the selection, only --cpu bears on the system's figures. */
static bool keeps(void *context, const struct subject *subject, bool is_cpu)
{
	struct selection *selection = &((struct top *)context)->call->query.selection;
	struct reading reading;
	if (!is_cpu)
		return selection_keeps(selection, subject, NULL, &reading);
	names_read(&selection->syntax.names, subject, PAIR_BEGIN, &reading);
	return condition_holds(selection->cpus, &reading);
}

static void note_delays(const struct sweeps *sweeps)
{
	struct kerf_value both = replay_fact(sweeps->replay, "unavailable:I/O and swap delays"),
			  swap = replay_fact(sweeps->replay, "unavailable:swap delays");
	if (both.kind == KERF_STRING)
		terminal_note("iow and swap are unknown: %.*s", (int)both.size, both.text);
	else if (swap.kind == KERF_STRING)
		terminal_note("swap is unknown: %.*s", (int)swap.size, swap.text);
	else if (!sweeps->has_delays)
		terminal_note(
			"iow and swap are unknown: recording them needs kernel.task_delayacct to be 1");
}

static int review_first_sample(struct top *top)
{
	struct query *query = &top->call->query;
	const struct sweeps *sweeps = &top->sweeps;
	if (TAKE(top->has_noted, true))
		return 0;
	if (top->trace->offset < 0) /* a stream may never end, and has its samples' types by now */
		TRY(names_check(&query->selection.syntax.names, &top->call->err));
	note_delays(sweeps);
	for (unsigned kind = SERIES_MEM; kind < SERIES_KINDS; kind++)
		if ((top->kinds & ~sweeps->kinds_seen) >> kind & 1)
			terminal_note("--show: %s starts without samples of %s", top->trace->name,
				      series_layouts[kind].type_name);
	return 0;
}

static int on_sample(void *context)
{
	struct top *top = context;
	struct history *history = &top->history;
	const struct selection *selection = &top->call->query.selection;
	int64_t number = history->end - 1, time_ns = history_sample(history, number)->until_ns;
	top->is_past_end = time_ns >= selection->to_ns;
	if (top->is_past_end)
		return TOP_ENOUGH;
	if (!number || time_ns < selection->from_ns) {
		if (history->end - history->first >= MOST_UNWANTED)
			history_trim(history, history->end);
		return 0;
	}
	if (!top->origin) {
		history_trim(history, top->origin = number);
		TRY(review_first_sample(top));
	}
	return top->sampled(top);
}

/* Before the last trace of a folder, a later one may have what the selection names. */
static int diagnose(struct top *top, bool is_last)
{
	struct call *call = top->call;
	return is_last ? selection_diagnose(&call->query.selection, &call->query.known,
					    call->input.voice, &call->err)
		       : 0;
}

int top_read(struct top *top, struct trace *trace)
{
	struct call *call = top->call;
	struct selection *selection = &call->query.selection;
	sweeps_free(&top->sweeps);
	history_free(&top->history);
	top->trace = trace;
	top->origin = 0;
	top->sweeps = (struct sweeps){ .history = &top->history,
				       .kinds = top->kinds,
				       .keeps = keeps,
				       .sampled = on_sample,
				       .context = top };
	TRY(selection_open(selection, &call->input, trace, &call->err));
	TRY(trace_needs_one_host(trace, "top shows", &call->err));
	sweeps_attach(&top->sweeps, selection->replay);
	if (trace->offset < 0) {
		top_catch_signals();
		reader_set_wait(selection->replay->reader, top->wait, top);
	}

	int r = replay_run(selection->replay);
	bool is_last = trace == &call->input.traces[call->input.count - 1];
	if (r == TOP_ENOUGH)
		return diagnose(top, is_last || !top->is_past_end) ?: 1;
	TRY(r);
	TRY(selection_review(selection, false));
	TRY(survey_glance(&call->query.known, selection->replay));
	return diagnose(top, is_last);
}
