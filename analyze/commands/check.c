#include <inttypes.h>

#include "analyze/commands/command.h"
#include "format/text.h"

#define MAX_LISTED 1000

struct findings {
	struct kerf_value problems[MAX_LISTED];
	size_t count;
	struct arena arena;
	struct kerf_reader *reader;
};

static void findings_free(struct findings *f)
{
	arena_free(&f->arena);
	kerf_reader_close(f->reader);
}

/* Decodes every column of every block. */
static int examine(struct call *call, struct trace *trace, struct findings *f)
{
	const struct kerf_batch *batch;
	struct kerf_err why;
	TRY(trace_open(trace, &f->reader, &call->err));
	kerf_reader_keep_checkpoints(f->reader);
	if (trace->flaw)
		f->problems[f->count++] = value_string(trace->flaw);
	for (int r; (r = kerf_reader_next_batch(f->reader, &batch, &why));) {
		if (r < 0 && r != -EBADMSG)
			return kerf_fail(&call->err, -r, "%s %s", trace->name, why.message);
		if (r < 0 && f->count++ < MAX_LISTED) {
			f->problems[f->count - 1] = value_string(why.message);
			if (!value_keep(&f->problems[f->count - 1], &f->arena))
				return kerf_no_memory(&call->err);
		}
	}
	return 0;
}

static uint64_t count_losses(const struct kerf_reader *reader)
{
	uint64_t count = 0;
	for (uint32_t id = 0; id < kerf_reader_type_count(reader); id++)
		if (kerf_reader_type(reader, id) &&
		    !strcmp(kerf_reader_type(reader, id)->name, "kerf:loss"))
			count += kerf_reader_type_events(reader, id);
	return count;
}

static void put_problem(struct buffer *out, const struct kerf_value *problem)
{
	buffer_byte(out, ' ');
	render_readable(out, problem, NULL);
	buffer_byte(out, '\n');
}

static int print_text(struct call *call, const struct trace *trace, const struct findings *f)
{
	AUTO(buffer_free) struct buffer out = { 0 };
	const struct kerf_totals *totals = kerf_reader_totals(f->reader);
	/* An import has told of its own flaw. */
	for (size_t i = trace->flaw ? 1 : 0; i <= MIN(f->count, MAX_LISTED); i++) {
		text_escape_string(&out, trace->name);
		if (i < MIN(f->count, MAX_LISTED))
			put_problem(&out, &f->problems[i]);
	}
	if (f->count > MAX_LISTED)
		buffer_printf(&out, " has %zu more faults, and", f->count - MAX_LISTED);
	buffer_printf(&out, " %s %" PRIu64 " events in %" PRIu64 " blocks",
		      f->count ? "still gives" : "is whole:", totals->events, totals->blocks);
	buffer_text(&out, count_losses(f->reader) && !trace->flaw
				  ? "; others were lost while recording, as 'kerf info' tells\n"
				  : "\n");
	return terminal_print(&out, &call->err);
}

static int run(struct call *call)
{
	static const char *const keys[] = { "file", "whole", "blocks", "events", "problems" };
	struct table *table = &call->table;
	int status = call->input.damaged ? EXIT_FAILED : 0;
	for (size_t i = 0; i < COUNT_OF(keys); i++)
		table_column(table, keys[i], NULL, 0);

	for (size_t i = 0; i < call->input.count; i++) {
		struct trace *trace = &call->input.traces[i];
		AUTO(findings_free) struct findings f = { 0 };
		TRY(examine(call, trace, &f));
		status = f.count ? EXIT_FAILED : status;
		if (table->format == TABLE_TEXT) {
			TRY(print_text(call, trace, &f));
			continue;
		}
		table_put(table, value_string(trace->path), NULL);
		table_put(table, value_bool(!f.count), NULL);
		table_put(table, value_unsigned(kerf_reader_totals(f.reader)->blocks), NULL);
		table_put(table, value_unsigned(kerf_reader_totals(f.reader)->events), NULL);
		table_put(table, value_array(f.problems, MIN(f.count, MAX_LISTED)), NULL);
	}
	if (table->format != TABLE_TEXT)
		TRY(table_finish(table, &call->err));
	return status;
}

const struct command check_command = {
	.name = "check",
	.usage = "[OPTIONS] FILE",
	.summary = "is a trace whole?",
	.help = "Verifies and decodes every block. Exits with 1 if the trace is damaged or unfinished, and\n"
		"tells what is missing.\n\n"
		"\nExamples:\n"
		"  kerf check trace.kerf\n"
		"  kerf check runs/ --json\n",
	.takes = TAKES_FORMAT,
	.run = run,
};
