#include "analyze/edit/merge.h"

#include "analyze/commands/editing.h"

enum {
	OPT_OFFSET = OWN_OPTION
};

struct merging {
	struct input *inputs;
	size_t count;
	struct merge merge;
};

static void merging_free(struct merging *m)
{
	merge_close(&m->merge);
	while (m->count)
		input_close(&m->inputs[--m->count]);
	free(m->inputs);
}

static int add_input(struct call *call, struct merging *m, const char *path)
{
	struct input *input = &m->inputs[m->count++];
	TRY(input_open(input, path, call->input.voice, &call->err));
	TRY(call_spare_input(call, input));
	/* There may be more parts than descriptors. */
	struct trace *trace = input->traces;
	if (!input->is_folder && !trace->is_converted && trace->offset == 0 &&
	    strcmp(path, "-") != 0)
		close(TAKE_FD(trace->fd));
	TRY(merge_add_trace(&m->merge, input, &call->err));
	call->input.damaged |= input->damaged;
	return 0;
}

/* "TIME" for the last argument, or "NAME=TIME" for an argument or a host. */
static int take_offset(struct call *call, struct merging *m, const char *text)
{
	const char *sign = strrchr(text, '='), *time = sign ? sign + 1 : text;
	AUTO_FREE char *name = sign ? strndup(text, (size_t)(sign - text))
				    : strdup(call->arguments[call->argument_count - 1]);
	int64_t offset_ns;
	bool is_met = false;
	TRY(name ? units_parse_time(time + (*time == '+'), "--offset", &offset_ns, &call->err)
		 : kerf_no_memory(&call->err));
	for (struct strand *s = m->merge.strands; s < m->merge.strands + m->merge.count; s++) {
		size_t place = (size_t)(s->input - m->inputs);
		if (sign ? !strcmp(call->arguments[place], name) || !strcmp(s->trace->path, name) ||
				    value_is_text(s->host, name)
			 : place == m->count - 1) {
			s->has_offset = is_met = true;
			s->offset_ns = offset_ns;
		}
	}
	return is_met ? 0
		      : kerf_fail(
				&call->err, ENOENT,
				"--offset: '%.200s' is none of the files, and none of their hosts",
				name);
}

/* That is most often a clock that was never set. */
static void note_distance(const struct merge *merge)
{
	int64_t covered_ns = 0;
	for (const struct strand *s = merge->strands; s < merge->strands + merge->count; s++) {
		if (s->start_ns - covered_ns > 60 * NS_PER_S && s->recording != s[-1].recording)
			terminal_note(
				"%s starts %s after those before it end; if a clock was wrong, --offset corrects it",
				s->trace->name, units_show(s->start_ns - covered_ns, "ns").text);
		covered_ns = MAX(covered_ns, s->start_ns + s->trace->end_ns);
	}
}

static int run(struct call *call)
{
	AUTO(merging_free)
	struct merging m = { .inputs = calloc((size_t)call->argument_count, sizeof(struct input)) };
	AUTO(editing_close) struct editing editing = { .staging.fd = -1 };
	TRY(m.inputs ? editing_open(&editing, call, call_option(call, 'o'))
		     : kerf_no_memory(&call->err));
	for (int i = 0; i < call->argument_count; i++)
		TRY(add_input(call, &m, call->arguments[i]));
	for (size_t i = 0; i < call->given_count; i++)
		TRY(call->given[i].option == OPT_OFFSET
			    ? take_offset(call, &m, call->given[i].value)
			    : 0);
	TRY(merge_place(&m.merge, &call->err));
	note_distance(&m.merge);
	TRY(merge_weave(&m.merge, &editing.edition));
	return editing_commit(&editing);
}

const struct command merge_command = {
	.name = "merge",
	.usage = "[OPTIONS] FILE... -o FILE",
	.summary = "join the parts of a recording, or the traces of hosts",
	.help = "Parts of one recording are joined as they were: what two of them have counts once, and what\n"
		"lies between them is a loss. Other recordings are set side by side by their wall times, as\n"
		"hosts. The second host's pids are raised by 10000000 and its CPUs by 10000, and so on.\n\n"
		"  -o, --output FILE   the trace to write; - for standard output\n"
		"  --offset [NAME=]TIME   add this to the times of a file or a host, or else of the last file\n" LEVEL_HELP
		"\nExamples:\n"
		"  kerf merge parts/ -o night.kerf\n"
		"  kerf merge client.kerf server.kerf --offset -1.2ms -o both.kerf\n"
		"  kerf stats both.kerf 'duration(\"sent id=%d\", \"got id=%d\", id)'\n",
	.takes = TAKES_NO_FILE,
	.options = (const struct option[]){ { "output", required_argument, NULL, 'o' },
					    { "offset", required_argument, NULL, OPT_OFFSET },
					    LEVEL_OPTION,
					    { 0 } },
	.least_arguments = 1,
	.most_arguments = -1,
	.run = run,
};
