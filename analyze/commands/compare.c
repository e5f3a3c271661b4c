#include "analyze/commands/compare/contest.h"
#include "analyze/commands/picture.h"
#include "analyze/commands/report/page.h"

enum {
	OPT_ALIGN = OPT_AFTER_REQUEST
};

/* The machine's busy CPUs, and the memory that it has left. */
static const struct asked usual_courses[] = {
	{ .text = "rate(sys:cpu.user_ns) + rate(sys:cpu.system_ns)" },
	{ .text = "sys:mem.available_bytes" },
};

static int align(struct call *call, struct request *request)
{
	static const int of_verdicts[] = { OPT_FAIL_ON,		 OPT_TREE,
					   OPT_MARKDOWN,	 OPT_MARGIN,
					   OPT_HIGHER_IS_BETTER, OPT_NO_FOLD,
					   OPT_SYSROOT,		 OPT_DEBUG_DIR };
	for (const struct option *option = call->command->options; option->name; option++)
		for (size_t i = 0; i < COUNT_OF(of_verdicts); i++)
			if (option->val == of_verdicts[i] && call_option(call, option->val))
				return kerf_fail(&call->err, EINVAL,
						 "--align draws, and does not go with --%s",
						 option->name);
	TRY(picture_check(call, call_option(call, 'o')));
	if (!request->asked_count) {
		memcpy(request->asked, usual_courses, sizeof(usual_courses));
		request->asked_count = COUNT_OF(usual_courses);
	}
	return align_run(call, request, call_option(call, 'o'));
}

static int run(struct call *call)
{
	struct request request;
	TRY(request_read(call, &request));
	if (!strcmp(call->arguments[BASE], "-") && !strcmp(call->arguments[NEW], "-"))
		return kerf_fail(&call->err, EINVAL,
				 "standard input can be only one of the two sides");
	if (call_option(call, OPT_ALIGN))
		return align(call, &request);
	const char *path = call_option(call, 'o');
	if (call->query.every_ns || (path && !strcasecmp(strrchr(path, '.') ?: "", ".svg")))
		return kerf_fail(&call->err, EINVAL, "%s is for --align",
				 call->query.every_ns ? "--every" : "a picture of -o");
	if (path && request.is_markdown)
		return kerf_fail(&call->err, EINVAL,
				 "-o writes a page, and does not go with --markdown");
	TRY(path ? page_check(call) : 0);
	request.makes_page = path;
	request.shows_tree |= request.makes_page;
	return contest_run(
		&(struct contest){ .call = call,
				   .request = &request,
				   .paths = { call->arguments[BASE], call->arguments[NEW] },
				   .rounds = 1 });
}

const struct command compare_command = {
	.name = "compare",
	.usage = "[OPTIONS] BASE NEW",
	.summary = "did it change, and where?",
	.help = "Each side is a trace or a folder of runs, and it takes four runs a side to prove anything.\n"
		"Compares wall, cpu, max_rss, read, write, processes, runq and every counter, for the whole\n"
		"run and each program, and every span and numeric variable, and under -g each function, and\n"
		"names what accounts for a change. A MEASURE is one of the first, a span's name, or any that\n"
		"stats takes.\n\n" REQUEST_HELP
		"  -o FILE.html        write a page in place of the text\n"
		"  --align             draw two recordings' measures over each other by the time of day\n"
		"  -o FILE.svg         write that as a picture\n"
		"\nExamples:\n"
		"  kerf compare runs/1 runs/2\n"
		"  kerf compare runs/1 runs/2 --tree -m wall\n"
		"  kerf compare old new --fail-on 'cpu>5%' --fail-on 'max_rss>16M' --markdown\n"
		"  kerf compare old new -m 'p99(duration(span))' --by name --higher-is-better ops\n"
		"  kerf compare monday.kerf tuesday.kerf --align -m sys:load.running --every 10min\n",
	.takes = TAKES_MEASURES | TAKES_NO_FILE,
	.options = (const struct option[]){ REQUEST_OPTIONS,
					    { "align", no_argument, NULL, OPT_ALIGN },
					    { "output", required_argument, NULL, 'o' },
					    { 0 } },
	.least_arguments = 2,
	.most_arguments = 2,
	.run = run,
};
