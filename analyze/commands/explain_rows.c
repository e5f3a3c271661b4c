#include <math.h>

#include "analyze/commands/explain.h"
#include "analyze/view/finding_text.h"
#include "analyze/view/prose.h"

#define COMMAND_WIDTH 200

enum cell {
	CELL_FILE,
	CELL_SECTION,
	CELL_KIND,
	CELL_TEXT,
	CELL_FROM,
	CELL_TO,
	CELL_DURATION,
	CELL_SHARE,
	CELL_ID,
	CELL_PID,
	CELL_COMM,
	CELL_ARGV,
	CELL_CAUSE,
	CELL_PROCESSES,
	CELL_CPU,
	CELL_RUNNING,
	CELL_RUNQ,
	CELL_ASLEEP,
	CELL_UNKNOWN,
	CELL_MEMORY,
	CELL_READ,
	CELL_WRITE,
	CELL_FAILED,
	CELL_EXIT_CODE,
	CELL_SIGNAL,
	CELL_CPUS,
	CELL_CPUS_USED,
	CELL_ALONE,
	CELL_BY_TASK_CLOCK,
	CELL_WITHOUT_CPU,
	CELL_BY_WORKLOAD,
	CELL_MISSES,
	CELL_LOST,
	CELL_CALL,
	CELL_COUNT,
	CELL_PATH,
	CELL_PATH_TIME,
	CELL_WAKER,
	CELL_WAKER_TIME,
	CELL_NAME,
	CELL_VALUE,
	CELL_UNIT,
	CELL_ESTIMATED,
	CELL_USER_ONLY,
	CELLS
};

static const char *const keys[CELLS] = {
	"file",
	"section",
	"kind",
	"text",
	"from_ns",
	"to_ns",
	"duration_ns",
	"share",
	"id",
	"pid",
	"comm",
	"argv",
	"cause",
	"processes",
	"cpu_ns",
	"running_ns",
	"runq_ns",
	"asleep_ns",
	"unknown_ns",
	"max_rss_bytes",
	"read_bytes",
	"write_bytes",
	"failed",
	"exit_code",
	"signal",
	"cpus",
	"cpus_used",
	"alone_ns",
	"cpu_from_task_clock",
	"cpu_unknown",
	"cpu_from_workload",
	"misses_processes",
	"lost",
	"call",
	"count",
	"path",
	"path_ns",
	"waker",
	"waker_ns",
	"name",
	"value",
	"unit",
	"estimated",
	"user_only",
};

/* A row has the cells that were set since the last one. */
struct writing {
	const struct census *census;
	const struct explanation *e;
	struct kerf_value cells[CELLS];
	bool is_set[CELLS];
};

void explain_start_table(struct call *call)
{
	for (size_t i = !call->input.is_folder; i < CELLS; i++)
		table_column(&call->table, keys[i], NULL, 0);
}

static void set(struct writing *w, enum cell cell, struct kerf_value value)
{
	w->cells[cell] = value;
	w->is_set[cell] = true;
}

static void set_number(struct writing *w, enum cell cell, int64_t number)
{
	set(w, cell, value_if_known(number));
}

static void set_times(struct writing *w, int64_t from_ns, int64_t to_ns, int64_t duration_ns)
{
	if (from_ns != TIME_UNKNOWN) {
		set_number(w, CELL_FROM, from_ns);
		set_number(w, CELL_TO, to_ns);
	}
	set_number(w, CELL_DURATION, duration_ns);
	set(w, CELL_SHARE,
	    w->e->wall_ns ? value_float((double)duration_ns / (double)w->e->wall_ns)
			  : VALUE_ABSENT);
}

static void set_spent(struct writing *w, const struct spent *spent)
{
	/* With some time unknown, none is known to be nothing. */
	const int64_t parts_ns[] = { spent->cpu_ns, spent->running_ns, spent->waiting_ns,
				     spent->asleep_ns };
	for (size_t i = 0; i < COUNT_OF(parts_ns); i++)
		set_number(w, CELL_CPU + i, !parts_ns[i] && spent->unknown_ns ? -1 : parts_ns[i]);
	set_number(w, CELL_UNKNOWN, spent->unknown_ns);
}

static void set_program(struct writing *w, uint32_t place)
{
	set(w, CELL_COMM, exec_part(w->e->tree->nodes[place]->exec, IMAGE_COMM));
}

static void set_process(struct writing *w, uint32_t place)
{
	const struct tree_node *node = w->e->tree->nodes[place];
	set(w, CELL_ID, value_unsigned(w->census->first_id + node->id));
	set_number(w, CELL_PID, node->pid);
	set(w, CELL_ARGV, tree_argv(w->e->tree, node->exec));
	set_program(w, place);
}

static void set_status(struct writing *w, uint32_t place)
{
	set_number(w, CELL_EXIT_CODE, w->e->tree->nodes[place]->exit_code);
	set_number(w, CELL_SIGNAL, w->e->tree->nodes[place]->signal);
}

static void put_row(struct writing *w, const char *section)
{
	struct call *call = w->census->call;
	set(w, CELL_FILE, value_string(w->census->trace->path));
	set(w, CELL_SECTION, value_string(section));
	for (size_t i = !call->input.is_folder; i < CELLS; i++)
		if (TAKE(w->is_set[i], false))
			table_put(&call->table, w->cells[i], NULL);
		else
			table_skip(&call->table);
}

static void put_summary(struct writing *w)
{
	const struct explanation *e = w->e;
	set_times(w, e->activity.from_ns, e->activity.to_ns, e->wall_ns);
	set_spent(w, &e->all);
	set_number(w, CELL_CPU, e->cpu_ns);
	set_number(w, CELL_PROCESSES, (int64_t)e->tree->count);
	set_number(w, CELL_FAILED,
		   e->failed || explanation_knows_failures(e) ? (int64_t)e->failed : -1);
	set_number(w, CELL_CPUS, e->tree->cpus);
	set(w, CELL_CPUS_USED,
	    e->cpu_ns >= 0 && e->wall_ns ? value_float((double)e->cpu_ns / (double)e->wall_ns)
					 : VALUE_ABSENT);
	set_number(w, CELL_ALONE, e->tree->misses_children ? -1 : e->serial.alone_ns);
	set_number(w, CELL_BY_TASK_CLOCK, e->by_task_clock);
	set_number(w, CELL_WITHOUT_CPU, e->without_cpu);
	set(w, CELL_BY_WORKLOAD, value_bool(e->by_workload));
	set(w, CELL_MISSES, value_bool(e->tree->misses_processes));
	set(w, CELL_LOST, e->tree->lost.more ? VALUE_ABSENT : value_unsigned(e->tree->lost.count));
	put_row(w, "summary");
}

static int put_finding(struct writing *w, const struct finding *f)
{
	AUTO(buffer_free) struct buffer text = { 0 }, line = { 0 };
	finding_describe(&text, w->e, f, COMMAND_WIDTH);
	prose_wrap(&line, "", &text, SIZE_MAX);
	TRY(buffer_check(&line, &w->census->call->err));
	set(w, CELL_KIND, value_string(finding_name(f->kind)));
	set(w, CELL_TEXT, value_text(line.data, line.len - 1));
	set_times(w, f->from_ns, f->to_ns, f->time_ns);
	if (f->place != TREE_NONE)
		(f->kind == FINDING_BUSY || (f->kind == FINDING_ASLEEP && f->processes > 1)
			 ? set_program
			 : set_process)(w, f->place);
	if (f->kind == FINDING_FAILED) {
		set_status(w, f->place);
		set(w, CELL_CAUSE,
		    f->cause == TREE_NONE ? VALUE_ABSENT
					  : value_unsigned(w->census->first_id +
							   w->e->tree->nodes[f->cause]->id));
	} else {
		set_number(w, CELL_PROCESSES, f->processes);
		set_number(w, CELL_CPU,
			   !f->spent.cpu_ns && f->spent.unknown_ns ? -1 : f->spent.cpu_ns);
	}
	put_row(w, "finding");
	return 0;
}

static void put_times(struct writing *w)
{
	static const char *const kinds[] = { "process", "program", "others", "none" };
	const struct explanation *e = w->e;
	for (size_t i = 0; i < EXPLAIN_INTERVALS && e->wall_ns; i++) {
		set_number(w, CELL_FROM, explanation_interval_ns(e, i));
		set_number(w, CELL_TO, explanation_interval_ns(e, i + 1));
		set(w, CELL_CPUS_USED,
		    !explanation_has_intervals(e)
			    ? VALUE_ABSENT
			    : value_float(round(e->cpus_used[i] * 1e4) / 1e4));
		put_row(w, "cpus");
	}
	for (const struct path_share *s = e->shares; s < e->shares + e->share_count; s++) {
		set(w, CELL_KIND, value_string(kinds[s->kind]));
		set_times(w, s->from_ns, s->to_ns, spent_length_ns(&s->spent));
		if (s->kind <= SHARE_PROGRAM)
			(s->kind == SHARE_PROCESS ? set_process : set_program)(w, s->place);
		set_number(w, CELL_PROCESSES, s->processes);
		set_spent(w, &s->spent);
		put_row(w, "path");
	}
	for (size_t i = 0; i < e->serial.count; i++) {
		const struct serial_step *step = &e->serial.steps[i];
		set_times(w, step->from_ns, step->to_ns, spent_length_ns(&step->spent));
		set_process(w, step->place);
		set_number(w, CELL_PROCESSES, step->processes);
		set_spent(w, &step->spent);
		put_row(w, "alone");
	}
}

static void put_sleeps(struct writing *w)
{
	const struct sleeps *s = &w->e->sleeps;
	for (const struct sleep_cause *c = s->causes; c < s->causes + s->count; c++) {
		set(w, CELL_KIND,
		    value_string(s->by_calls		 ? "long_call"
				 : c->is_uninterruptible ? "uninterruptible"
							 : "asleep"));
		set_times(w, TIME_UNKNOWN, TIME_UNKNOWN, c->time_ns);
		set_program(w, c->place);
		set(w, CELL_CALL, value_string(c->call));
		set(w, CELL_COUNT, value_unsigned(c->count));
		set(w, CELL_PATH, c->path.held.value);
		set_number(w, CELL_PATH_TIME, c->path.time_ns ?: -1);
		set(w, CELL_WAKER, c->waker.held.value);
		set_number(w, CELL_WAKER_TIME, c->waker.time_ns ?: -1);
		put_row(w, "sleep");
	}
}

static void put_groups(struct writing *w)
{
	const struct explanation *e = w->e;
	for (const struct program_use *p = e->programs; p < e->programs + e->program_count; p++) {
		set_program(w, p->place);
		set_number(w, CELL_PROCESSES, p->processes);
		set_number(w, CELL_CPU, p->usage[USAGE_CPU]);
		set_number(w, CELL_RUNQ, p->usage[USAGE_RUNQ]);
		set_number(w, CELL_MEMORY, p->memory_bytes);
		set_number(w, CELL_READ, p->usage[USAGE_READ]);
		set_number(w, CELL_WRITE, p->usage[USAGE_WRITE]);
		put_row(w, "program");
	}
	for (size_t i = 0; i < e->repeat_count; i++) {
		set_process(w, e->repeats[i].place);
		set_number(w, CELL_PROCESSES, e->repeats[i].runs);
		set_number(w, CELL_DURATION, e->repeats[i].elapsed_ns);
		set_number(w, CELL_CPU, e->repeats[i].cpu_ns);
		put_row(w, "repeat");
	}
	for (const struct program_use *p = e->programs; p < e->programs + e->program_count; p++) {
		if (!p->failed)
			continue;
		set_process(w, p->last_failed);
		set_status(w, p->last_failed);
		set_number(w, CELL_FAILED, p->failed);
		put_row(w, "failure");
	}
}

/* program is NULL for all processes, or for the CPUs. */
static void put_counts(struct writing *w, const struct counter_book *book,
		       const struct counter_sum *sums, const char *kind,
		       const struct program_use *program)
{
	for (const struct book_entry *e = book->entries; e < book->entries + book->count; e++) {
		struct book_figure figure = book_figure(book, e, sums);
		if (!figure.is_read)
			continue;
		if (program)
			set_program(w, program->place);
		set(w, CELL_KIND, value_string(kind));
		set(w, CELL_NAME, value_string(e->name));
		set(w, CELL_VALUE, counted_value(figure));
		set(w, CELL_UNIT, value_string(e->unit));
		set(w, CELL_ESTIMATED, value_bool(figure.is_estimate || figure.is_partial));
		set(w, CELL_USER_ONLY, value_bool(figure.is_user_only));
		put_row(w, e->formula ? "metric" : "counter");
	}
}

int explain_put_rows(const struct census *census, const struct explanation *e,
		     const struct explain_counts *counts)
{
	struct writing w = { .census = census, .e = e };
	put_summary(&w);
	for (size_t i = 0; i < e->finding_count; i++)
		TRY(put_finding(&w, &e->findings[i]));
	put_times(&w);
	put_sleeps(&w);
	put_groups(&w);
	put_counts(&w, &counts->book, counts->all, "workload", NULL);
	for (size_t i = 0; i < counts->program_count; i++)
		put_counts(&w, &counts->book, counts->programs[i], "program", &e->programs[i]);
	put_counts(&w, &counts->book, counts->cpus, "cpus", NULL);
	return table_check(&census->call->table, &census->call->err);
}
