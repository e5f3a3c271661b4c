#include "record/options.h"

#include <stdio.h>

#include "format/cleanup.h"
#include "format/flags.h"
#include "format/text.h"
#include "format/units.h"

#define LEAST_INTERVAL_NS NS_PER_MS
#define LEAST_RING_BYTES (4 << 10)
#define MOST_RING_BYTES (1 << 30)

static const char help[] =
	"Usage: kerf record [OPTIONS] -- COMMAND [ARGUMENTS]\n"
	"Runs a command, and writes its processes, samples, counters and KERF() events to a trace.\n"
	"\n"
	"  -o, --output FILE    where to write (trace.kerf); an existing file becomes FILE.old.\n"
	"                       With -, the command's own output goes to standard error\n"
	"  -i, --interval TIME  between samples (100ms); 0 for none\n"
	"      --sample LIST    what to sample: cpu,mem,disk,net,proc (all), or none\n"
	"      --engine NAME    how processes are followed: auto, ptrace or none\n"
	"  -c, --counters LIST  task-clock,page-faults,context-switches,cpu-migrations,\n"
	"                       cycles,instructions (those that can be had), or none\n"
	"      --buffer SIZE    each thread's ring for KERF() events (4M); a power of two\n"
	"      --on-full WHAT   drop events and count them (the default), or wait\n"
	"  -q, --quiet          print errors only\n"
	"  -h, --help           show this\n"
	"      --version        show the version\n"
	"\n"
	"Exits as the command did; with 125 if the recording failed, 126 if the command cannot be\n"
	"run, and 127 if it is not found.\n"
	"\n"
	"Examples:\n"
	"  kerf record -- make -j2 && kerf tree trace.kerf\n"
	"  kerf record -o app.kerf -i 10ms --on-full wait -- ./server\n";

enum {
	OPT_SAMPLE = 256,
	OPT_ENGINE,
	OPT_BUFFER,
	OPT_ON_FULL,
	OPT_VERSION
};

static const struct option table[] = {
	{ "output", required_argument, NULL, 'o' },
	{ "interval", required_argument, NULL, 'i' },
	{ "sample", required_argument, NULL, OPT_SAMPLE },
	{ "engine", required_argument, NULL, OPT_ENGINE },
	{ "counters", required_argument, NULL, 'c' },
	{ "buffer", required_argument, NULL, OPT_BUFFER },
	{ "on-full", required_argument, NULL, OPT_ON_FULL },
	{ "quiet", no_argument, NULL, 'q' },
	{ "help", no_argument, NULL, 'h' },
	{ "version", no_argument, NULL, OPT_VERSION },
	{ 0 },
};

int options_parse_names(const char *list, const char *const *names, const char *what, unsigned *ret,
			struct kerf_err *err)
{
	AUTO_FREE char *copy = strdup(list);
	if (!copy)
		return kerf_no_memory(err);

	*ret = 0;
	for (char *rest = strcmp(list, "none") ? copy : NULL, *word; (word = strsep(&rest, ","));) {
		struct nearest nearest = { .wanted = word };
		unsigned place = 0;
		for (; names[place] && strcmp(names[place], word) != 0; place++)
			nearest_offer(&nearest, names[place]);
		if (!names[place])
			return nearest_fail(&nearest, what, err);
		*ret |= 1u << place;
	}
	return 0;
}

static int take_interval(const char *text, struct options *o, struct kerf_err *err)
{
	TRY(units_parse_time(text, "-i", &o->interval_ns, err));
	if (o->interval_ns && o->interval_ns < LEAST_INTERVAL_NS)
		return kerf_fail(err, EINVAL,
				 "-i: the interval must be at least 1ms, or 0 for none");
	return 0;
}

static int take_buffer(const char *text, struct options *o, struct kerf_err *err)
{
	int64_t bytes;
	TRY(units_parse_size(text, "--buffer", &bytes, err));
	if (bytes < LEAST_RING_BYTES || bytes > MOST_RING_BYTES)
		return kerf_fail(err, EINVAL, "--buffer: the size must be from 4K to 1G");
	for (o->ring_bytes = LEAST_RING_BYTES; o->ring_bytes < bytes;)
		o->ring_bytes *= 2;
	return 0;
}

static int take_option(int option, const char *value, struct options *o, struct kerf_err *err)
{
	static const char *const parts[] = { "cpu", "mem", "disk", "net", "proc", NULL };
	switch (option) {
	case 'o':
		o->output = value;
		return 0;
	case 'i':
		return take_interval(value, o, err);
	case OPT_SAMPLE:
		o->sample_named = true;
		return options_parse_names(value, parts, "sample", &o->sample, err);
	case OPT_ENGINE:
		o->engine = strcmp(value, "auto") ? value : NULL;
		return 0;
	case 'c':
		o->counters = value;
		return 0;
	case OPT_BUFFER:
		return take_buffer(value, o, err);
	case OPT_ON_FULL:
		o->wait_when_full = !strcmp(value, "wait");
		if (!o->wait_when_full && strcmp(value, "drop") != 0)
			return kerf_fail(err, EINVAL, "--on-full takes drop or wait, not '%s'",
					 value);
		return 0;
	default:
		o->quiet = true;
		return 0;
	}
}

int options_parse(int argc, char **argv, struct options *ret, struct kerf_err *err)
{
	*ret = (struct options){
		.output = "trace.kerf",
		.interval_ns = 100 * NS_PER_MS,
		.sample = SAMPLE_CPU | SAMPLE_MEM | SAMPLE_DISK | SAMPLE_NET | SAMPLE_PROC,
		.ring_bytes = 4 << 20,
	};
	for (int option; (option = flags_next(argc, argv, true, table, err));) {
		if (option == 'h' || option == OPT_VERSION) {
			fputs(option == 'h' ? help : "kerf-record " PACKAGE_VERSION "\n", stdout);
			return 0;
		}
		TRY(option < 0 ? option : take_option(option, optarg, ret, err));
	}
	if (optind == argc)
		return kerf_fail(err, EINVAL, "no command to record; try 'kerf record -- COMMAND'");

	ret->command = argv + optind;
	ret->given = argv + 1;
	ret->given_count = optind - 1 - !strcmp(argv[optind - 1], "--");
	return 0;
}
