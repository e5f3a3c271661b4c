#include <inttypes.h>
#include <stdio.h>

#include "analyze/commands/explain.h"
#include "analyze/commands/rows.h"
#include "analyze/view/finding_text.h"
#include "analyze/view/process_text.h"
#include "analyze/view/prose.h"
#include "format/text.h"

#define WIDTH 80
#define LABEL_WIDTH 15
/* Of a command within a sentence or a list. */
#define COMMAND_WIDTH 60
#define LISTED_WIDTH 44
#define NAME_WIDTH 16
#define MOST_FINDINGS 5
#define MOST_LISTED 3
#define MOST_SLEEPS 5

struct screen {
	const struct census *census;
	const struct explanation *e;
	struct buffer out, text;
};

static const struct tree_node *node_at(const struct screen *s, uint32_t place)
{
	return s->e->tree->nodes[place];
}

/* Prints the text after a label, which may be empty to go on under the last. */
static void put_item(struct screen *s, const char *label)
{
	char lead[LABEL_WIDTH + 1];
	snprintf(lead, sizeof(lead), "%-*s", LABEL_WIDTH, label);
	if (s->text.len)
		prose_wrap(&s->out, lead, &s->text, WIDTH);
}

static void say_command(struct screen *s, uint32_t place, size_t room)
{
	size_t start = s->text.len;
	process_put_command(&s->text, s->e->tree, node_at(s, place)->exec, room);
	prose_tie(&s->text, start);
}

static void say_moment(struct screen *s, int64_t time_ns)
{
	struct short_text wall = { "" };
	if (s->census->call->query.selection.wall)
		wall = wall_show(&s->census->trace->wall, time_ns);
	if (*wall.text)
		buffer_text(&s->text, wall.text);
	else
		prose_amount(&s->text, time_ns, "ns");
}

static void put_heading(struct screen *s)
{
	const struct explanation *e = s->e;
	bool bold = terminal_has_colour();
	buffer_text(&s->out, bold ? TERMINAL_BOLD : "");
	size_t start = s->out.len;
	if (s->census->call->input.is_folder) {
		text_escape_string(&s->out, s->census->trace->path);
		text_shorten(&s->out, start, WIDTH);
		buffer_text(&s->out, "\n");
	}
	bool has_command = e->tree->command != TREE_NONE;
	if (has_command || node_at(s, 0)->size == e->tree->count) {
		process_put_command(&s->out, e->tree,
				    has_command ? e->tree->given : node_at(s, 0)->exec, WIDTH);
		buffer_text(&s->out, "\n");
	}
	buffer_text(&s->out, bold ? TERMINAL_PLAIN : "");

	prose_amount(&s->text, e->wall_ns, "ns");
	buffer_text(&s->text, " of wall time, ");
	bool is_partial = !e->by_workload && (e->without_cpu || e->by_sample || e->unended ||
					      e->tree->misses_processes);
	if (e->cpu_ns > 0 || (!e->cpu_ns && !is_partial)) {
		buffer_text(&s->text, is_partial ? "at least " : "");
		prose_amount(&s->text, e->cpu_ns, "ns");
		buffer_text(&s->text, " of CPU time, ");
	}
	buffer_text(&s->text, e->tree->misses_processes ? "at least " : "");
	prose_processes(&s->text, e->tree->count);
	if (s->census->call->query.selection.wall ||
	    e->activity.from_ns > e->wall_ns / EXPLAIN_INTERVALS) {
		buffer_text(&s->text, ", from ");
		say_moment(s, e->activity.from_ns);
	}
	prose_wrap(&s->out, "", &s->text, WIDTH);
	buffer_text(&s->out, "\n");
}

static void put_findings(struct screen *s)
{
	for (size_t i = 0; i < MIN(s->e->finding_count, MOST_FINDINGS); i++) {
		bool is_red = s->e->findings[i].kind == FINDING_FAILED && terminal_has_colour();
		char lead[8];
		snprintf(lead, sizeof(lead), "%zu. ", i + 1);
		finding_describe(&s->text, s->e, &s->e->findings[i], COMMAND_WIDTH);
		buffer_text(&s->out, is_red ? TERMINAL_ALERT : "");
		prose_wrap(&s->out, lead, &s->text, WIDTH);
		buffer_text(&s->out, is_red ? TERMINAL_PLAIN : "");
	}
	if (s->e->tree->misses_children)
		buffer_text(
			&s->out,
			"Where the time went is unknown, as the trace lacks the command's children.\n");
	else if (!s->e->finding_count)
		buffer_text(&s->out, s->e->wall_ns < EXPLAIN_LEAST_NS
					     ? "This is too short for any finding.\n"
					     : "No one step, program or wait stands out.\n");
	buffer_text(&s->out, "\n");
}

static void put_cpus(struct screen *s)
{
	static const char *const levels[] = { "·", "▁", "▂", "▃", "▄", "▅", "▆", "▇", "█" };
	const struct explanation *e = s->e;
	double peak = 0;
	if (e->by_workload && e->wall_ns) {
		buffer_printf(&s->text, "%.1f on average", (double)e->cpu_ns / (double)e->wall_ns);
		put_item(s, "CPUs in use");
	}
	if (!explanation_has_intervals(e) || !e->wall_ns)
		return;
	for (size_t i = 0; i < EXPLAIN_INTERVALS; i++)
		peak = MAX(peak, e->cpus_used[i]);
	double top = e->tree->cpus > 0 ? (double)e->tree->cpus : MAX(peak, 1);
	for (size_t i = 0; i < EXPLAIN_INTERVALS; i++) {
		double level = MIN(e->cpus_used[i] / top, 1) * 8 + 0.5;
		buffer_text(&s->text, levels[e->cpus_used[i] < 0.05 ? 0 : MAX((size_t)level, 1)]);
	}
	put_item(s, "CPUs in use");

	buffer_printf(&s->text, "%.1f on average and %.1f at most",
		      (double)e->cpu_ns / (double)e->wall_ns, MIN(peak, top));
	if (e->tree->cpus > 0)
		buffer_printf(&s->text, " of %" PRId64, e->tree->cpus);
	buffer_text(&s->text, "; a mark is ");
	prose_amount(&s->text, e->wall_ns / EXPLAIN_INTERVALS, "ns");
	put_item(s, "");
}

static void say_spent(struct screen *s, const struct spent *spent)
{
	const int64_t parts_ns[] = { spent->running_ns, spent->waiting_ns, spent->asleep_ns,
				     spent->unknown_ns };
	static const char *const words[] = { "running", "waiting for a CPU", "asleep", "unknown" };
	for (size_t i = 0; i < COUNT_OF(words); i++) {
		if (!parts_ns[i])
			continue;
		buffer_text(&s->text, s->text.len ? ", " : "");
		size_t start = s->text.len;
		buffer_printf(&s->text, "%s %s", units_show(parts_ns[i], "ns").text, words[i]);
		prose_tie(&s->text, start);
	}
}

/* Starts the line of a part of the wall time, and gives the room that is left on it. */
static size_t start_part(const struct screen *s, struct buffer *out, int64_t length_ns)
{
	size_t start = out->len;
	buffer_printf(out, "%*s %4s  ", LABEL_WIDTH + 8, units_show(length_ns, "ns").text,
		      share_show(length_ns, s->e->wall_ns).text);
	return WIDTH - (out->len - start);
}

static void put_share(struct screen *s, const struct path_share *share)
{
	const struct spent *spent = &share->spent;
	int64_t length_ns = spent_length_ns(spent);
	const char *state = spent->asleep_ns > length_ns / 2 ? " (asleep)" : "";
	size_t room = start_part(s, &s->out, length_ns) - strlen(state);
	if (share->kind == SHARE_PROCESS) {
		process_put_command(&s->out, s->e->tree, node_at(s, share->place)->exec, room);
	} else if (share->kind == SHARE_PROGRAM) {
		process_put_name(&s->out, node_at(s, share->place)->exec, NAME_WIDTH);
		buffer_printf(&s->out, " ×%" PRIu32, share->processes);
	} else if (share->kind == SHARE_OTHERS) {
		buffer_printf(&s->out, "%" PRIu32 " other%s", share->processes,
			      share->processes == 1 ? "" : "s");
	} else {
		buffer_text(&s->out, "(none of these processes)");
	}
	buffer_printf(&s->out, "%s\n", state);
}

static void put_path(struct screen *s)
{
	say_spent(s, &s->e->all);
	put_item(s, "All together");
	say_spent(s, &s->e->on_path);

	put_item(s, "Critical path");
	for (size_t i = 0; i < s->e->share_count; i++)
		put_share(s, &s->e->shares[i]);
}

static void put_sleeps(struct screen *s)
{
	const struct sleeps *sleeps = &s->e->sleeps;
	int64_t all_ns = 0;
	for (size_t i = 0; i < sleeps->count; i++)
		all_ns += sleeps->causes[i].time_ns;
	if (all_ns * 100 <= s->e->wall_ns)
		return;
	prose_amount(&s->text, all_ns, "ns");
	buffer_printf(&s->text, " (%s) of the critical path%s",
		      share_show(all_ns, s->e->wall_ns).text,
		      sleeps->by_calls ? ", in calls of 1 ms or more" : "");
	put_item(s, sleeps->by_calls ? "Long calls" : "Asleep");
	for (size_t i = 0; i < MIN(sleeps->count, MOST_SLEEPS); i++) {
		const struct sleep_cause *cause = &sleeps->causes[i];
		AUTO(buffer_free) struct buffer lead = { 0 };
		if (cause->time_ns * 100 < all_ns)
			break;
		start_part(s, &lead, cause->time_ns);
		process_put_name(&s->text, node_at(s, cause->place)->exec, NAME_WIDTH);
		buffer_byte(&s->text, ' ');
		sleep_describe(&s->text, cause, LISTED_WIDTH);
		prose_wrap(&s->out, buffer_string(&lead), &s->text, WIDTH);
	}
}

static void put_alone(struct screen *s)
{
	const struct serial *serial = &s->e->serial;
	prose_amount(&s->text, serial->alone_ns, "ns");
	buffer_printf(&s->text, " (%s) with only one process at work",
		      share_show(serial->alone_ns, s->e->wall_ns).text);
	put_item(s, "Alone");
	for (size_t i = 0; i < MIN(serial->count, MOST_LISTED); i++) {
		const struct serial_step *step = &serial->steps[i];
		int64_t length_ns = spent_length_ns(&step->spent);
		size_t room = start_part(s, &s->out, length_ns);
		struct short_text when;
		snprintf(when.text, sizeof(when.text), ", %sfrom %.20s",
			 length_ns < (step->to_ns - step->from_ns) / 2 ? "in pieces " : "",
			 units_show(step->from_ns, "ns").text);
		process_put_command(&s->out, s->e->tree, serial_step_exec(s->e->tree, step),
				    room - strlen(when.text));
		buffer_printf(&s->out, "%s\n", when.text);
	}
}

enum ranking {
	BY_CPU,
	BY_MEMORY,
	BY_IO,
	BY_FAILURES
};

static int64_t figure_of(const struct program_use *program, enum ranking by)
{
	const int64_t *usage = program->usage;
	const int64_t figures[] = {
		usage[USAGE_CPU], program->memory_bytes,
		amount_add(MAX(usage[USAGE_READ], 0), MAX(usage[USAGE_WRITE], 0)), program->failed
	};
	return figures[by];
}

/* The program with the next largest figure; NULL if no more has any. last may be NULL. */
static const struct program_use *next_program(const struct explanation *e, enum ranking by,
					      const struct program_use *last)
{
	const struct program_use *best = NULL;
	for (const struct program_use *p = e->programs; p < e->programs + e->program_count; p++) {
		int64_t figure = figure_of(p, by);
		bool follows = !last || figure < figure_of(last, by) ||
			       (figure == figure_of(last, by) && p > last);
		if (follows && figure > (best ? figure_of(best, by) : 0))
			best = p;
	}
	return best;
}

static void say_programs(struct screen *s, enum ranking by)
{
	const struct program_use *program = NULL;
	for (size_t i = 0; i < MOST_LISTED && (program = next_program(s->e, by, program)); i++) {
		int64_t figure = figure_of(program, by);
		buffer_text(&s->text, i ? ", " : "");
		size_t start = s->text.len;
		process_put_name(&s->text, node_at(s, program->place)->exec, NAME_WIDTH);
		if (by == BY_FAILURES)
			buffer_printf(&s->text, " ×%" PRId64, figure);
		else
			buffer_printf(&s->text, " %s",
				      units_show(figure, by == BY_CPU ? "ns" : "bytes").text);
		if (by == BY_CPU)
			buffer_printf(&s->text, " (%s)", share_show(figure, s->e->cpu_ns).text);
		prose_tie(&s->text, start);
	}
}

static void put_programs(struct screen *s)
{
	static const char *const labels[] = { "Most CPU", "Most memory", "Most I/O" };
	const struct explanation *e = s->e;
	for (enum ranking by = BY_CPU; by <= BY_IO; by++) {
		say_programs(s, by);
		put_item(s, labels[by]);
	}
	for (size_t i = 0; i < MIN(e->repeat_count, MOST_LISTED - 1); i++) {
		say_command(s, e->repeats[i].place, LISTED_WIDTH);
		buffer_printf(&s->text, " ×%" PRIu32 ", for ", e->repeats[i].runs);
		prose_amount(&s->text, e->repeats[i].elapsed_ns, "ns");
		put_item(s, i ? "" : "Repeated");
	}
}

/* Without a label, only the metrics are worth their room. */
static void put_counts(struct screen *s, const struct explain_counts *c,
		       const struct counter_sum *sums, const char *label)
{
	size_t before = s->out.len;
	if (label) {
		counted_describe(&s->text, &c->book, sums, false);
		put_item(s, label);
	}
	counted_describe(&s->text, &c->book, sums, true);
	put_item(s, label ? "" : "Counters");
	for (size_t i = 0; sums == c->all && c->program_count > 1 && i < c->program_count; i++) {
		explain_say_program(&s->text, c, s->e, i);
		put_item(s, "");
	}
	if (s->out.len > before)
		counted_explain_marks(&s->text, &c->book, sums);
	put_item(s, "");
	explain_say_bottleneck(&s->text, &c->book, sums);
	put_item(s, "Bottleneck");
}

static void put_failures(struct screen *s)
{
	const struct explanation *e = s->e;
	const struct program_use *most = next_program(e, BY_FAILURES, NULL);
	if (e->failed == 1) {
		say_command(s, most->last_failed, LISTED_WIDTH);
		buffer_text(&s->text, ", with ");
		failure_describe(&s->text, node_at(s, most->last_failed));
	} else if (e->failed) {
		prose_processes(&s->text, e->failed);
		buffer_text(&s->text, ": ");
		say_programs(s, BY_FAILURES);
	} else {
		buffer_text(&s->text, explanation_knows_failures(e) ? "none" : "none known");
	}
	put_item(s, "Failed");
}

/* Adds a sentence about some of the processes. */
static bool say_some(struct screen *s, const char *before, uint32_t count, const char *after)
{
	if (!count)
		return false;
	buffer_printf(&s->text, "%s%s", s->text.len ? " " : "", before);
	prose_processes(&s->text, count);
	buffer_text(&s->text, after);
	return true;
}

static void put_unknowns(struct screen *s)
{
	const struct explanation *e = s->e;
	if (lost_any(e->tree->lost))
		buffer_printf(&s->text, "The trace lost %s of processes, so any figure may be off.",
			      rows_lost_events(e->tree->lost).text);
	census_put_missed(e->tree, &s->text);
	if (e->by_workload)
		buffer_printf(&s->text,
			      "%sThe total CPU time is the whole workload's task-clock counter.",
			      s->text.len ? " " : "");
	if (say_some(s, "The status of ", e->without_status, " is unknown: ")) {
		census_put_why_unknown(e->tree, &s->text);
		buffer_text(&s->text, ".");
	}
	say_some(s, "The CPU time of ", e->by_task_clock, " is that of the task-clock counter.");
	say_some(s, "The CPU time of ", e->by_sample, " is that of the last sample.");
	say_some(s, "The CPU time of ", e->without_cpu,
		 e->by_workload ? " is unknown." : " is unknown, and left out.");
	say_some(s, "The trace lacks the arguments of ", e->without_argv,
		 ", so repeats may be missed.");
	say_some(s, "The recorder lost sight of ", e->unended, ".");
	say_some(s, "The recording ended before ", e->running, " did.");
	put_item(s, "Unknown");
}

int explain_print_screen(const struct census *census, const struct explanation *e,
			 const struct explain_counts *counts)
{
	struct screen s = { .census = census, .e = e };
	buffer_text(&s.out, census->first_id ? "\n" : "");
	put_heading(&s);
	put_findings(&s);
	put_cpus(&s);
	put_path(&s);
	put_sleeps(&s);
	if (!e->tree->misses_children)
		put_alone(&s);
	put_programs(&s);
	put_counts(&s, counts, counts->all, e->tree->counters_were_asked ? "Counters" : NULL);
	put_counts(&s, counts, counts->cpus, "On the CPUs");
	put_failures(&s);
	put_unknowns(&s);
	int r = terminal_print(&s.out, &census->call->err);
	buffer_free(&s.out);
	buffer_free(&s.text);
	return r;
}
