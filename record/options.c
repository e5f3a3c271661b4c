#include "record/options.h"

#include <stdio.h>

#include "format/cleanup.h"
#include "format/recorder_flags.h"
#include "format/text.h"
#include "format/units.h"
#include "libtrace/config.h"

#define LEAST_INTERVAL_NS NS_PER_MS
/* With the time for which sources may hold an event back, this keeps its way under a second. */
#define LONGEST_FLUSH_NS (750 * NS_PER_MS)
#define SHORTEST_FLUSH_NS (10 * NS_PER_MS)
#define LEAST_RING_BYTES (4 << 10)
#define MOST_RING_BYTES (1 << 30)
#define COPIED_STACK_BYTES 16384
/* A sample's record has a length of 16 bits. */
#define MOST_COPIED_STACK_BYTES (60 << 10)
#define MOST_TAG_KEY_BYTES 100
#define MOST_TAG_BYTES 4096

/* Reads a list such as "cpu,mem" as a bit for each name's place. names ends with NULL. */
static int parse_names(const char *list, const char *const *names, const char *what, unsigned *ret,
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
	o->ring_named = true;
	for (o->ring_bytes = LEAST_RING_BYTES; o->ring_bytes < bytes;)
		o->ring_bytes *= 2;
	return 0;
}

static int take_duration(const char *text, struct options *o, struct kerf_err *err)
{
	TRY(units_parse_time(text, "-d", &o->duration_ns, err));
	return o->duration_ns > 0 ? 0 : kerf_fail(err, EINVAL, "-d needs a time above 0");
}

static int take_flush(const char *text, struct options *o, struct kerf_err *err)
{
	TRY(units_parse_time(text, "--flush", &o->flush_ns, err));
	o->flush_ns = MIN(MAX(o->flush_ns, SHORTEST_FLUSH_NS), LONGEST_FLUSH_NS);
	return 0;
}

static int take_tag(const char *text, struct options *o, struct kerf_err *err)
{
	size_t key_len = strcspn(text, "=");
	if (!key_len || !text[key_len])
		return kerf_fail(err, EINVAL, "--tag takes KEY=VALUE, not '%.80s'", text);
	if (key_len > MOST_TAG_KEY_BYTES || strlen(text) > MOST_TAG_BYTES)
		return kerf_fail(err, E2BIG, "--tag: a tag has at most %d bytes, and its key %d",
				 MOST_TAG_BYTES, MOST_TAG_KEY_BYTES);

	struct tag **place = &o->tags;
	while (*place)
		place = &(*place)->next;
	const char *key = arena_text(&o->arena, text, key_len);
	if (!key || !(*place = ARENA_NEW(&o->arena, struct tag, 1)))
		return kerf_no_memory(err);
	**place = (struct tag){ .key = key, .value = text + key_len + 1 };
	return 0;
}

static int extend_list(const char **list, const char *more, struct options *o, struct kerf_err *err)
{
	char *longer = arena_take(&o->arena, strlen(*list ?: "") + strlen(more) + 2);
	if (!longer)
		return kerf_no_memory(err);
	stpcpy(*list ? stpcpy(stpcpy(longer, *list), ",") : longer, more);
	*list = longer;
	return 0;
}

/* They add up, also over the configuration's, until a "none". */
static int take_events(const char *list, struct options *o, struct kerf_err *err)
{
	if (!strcmp(list, "none")) {
		o->wishes = o->last_wish = NULL;
		return 0;
	}
	struct wish *wish = ARENA_NEW(&o->arena, struct wish, 1);
	if (!wish)
		return kerf_no_memory(err);
	wish->list = list;
	*(o->last_wish ? &o->last_wish->next : &o->wishes) = wish;
	o->last_wish = wish;
	return 0;
}

static int take_filter(const char *text, struct options *o, struct kerf_err *err)
{
	if (!o->last_wish || o->last_wish->filter)
		return kerf_fail(err, EINVAL, "--filter comes after its -e, and each -e takes one");
	o->last_wish->filter = text;
	return text[strspn(text, " ")] ? 0 : kerf_fail(err, EINVAL, "--filter is empty");
}

static int take_on_full(const char *text, struct options *o, struct kerf_err *err)
{
	o->wait_when_full = !strcmp(text, "wait");
	if (!o->wait_when_full && strcmp(text, "drop") != 0)
		return kerf_fail(err, EINVAL, "--on-full takes drop or wait, not '%s'", text);
	return 0;
}

static int take_counter_model(const char *text, struct options *o, struct kerf_err *err)
{
	o->counter_model_named = true;
	o->counter_model_is_core = !strcmp(text, "core");
	if (!o->counter_model_is_core && strcmp(text, "process") != 0)
		return kerf_fail(err, EINVAL, "--counter-model takes process or core, not '%.80s'",
				 text);
	return 0;
}

static int take_stacks(const char *text, struct profiling *s, struct kerf_err *err)
{
	s->copied_bytes = strcmp(text, "dwarf") ? 0 : COPIED_STACK_BYTES;
	if (!strcmp(text, "none"))
		*s = (struct profiling){ 0 };
	if (s->copied_bytes || !strcmp(text, "none") || !strcmp(text, "fp"))
		return 0;
	if (strncmp(text, "dwarf,", strlen("dwarf,")) != 0)
		return kerf_fail(err, EINVAL,
				 "--stacks takes fp, dwarf, dwarf,SIZE or none, not '%.80s'", text);
	TRY(units_parse_size(text + strlen("dwarf,"), "--stacks", &s->copied_bytes, err));
	s->copied_bytes &= ~7;
	return s->copied_bytes > 0 && s->copied_bytes <= MOST_COPIED_STACK_BYTES
		       ? 0
		       : kerf_fail(err, EINVAL, "--stacks: the size must be from 8 to 60K");
}

static int take_profiling(int option, const char *value, struct profiling *s, struct kerf_err *err)
{
	s->is_on = true;
	s->off_cpu |= option == RECORD_OFF_CPU;
	s->events = option == RECORD_STACKS_ON ? value : s->events;
	if (option == RECORD_STACKS)
		return take_stacks(value, s, err);
	if (option != 'F' && option != RECORD_PERIOD)
		return 0;

	char *end;
	long long number = strtoll(value, &end, 10);
	s->frequency = option == 'F' ? number : 0;
	s->period = option == 'F' ? 0 : number;
	return !*end && number > 0 && number < INT64_MAX
		       ? 0
		       : kerf_fail(err, EINVAL, "%s takes a whole number above 0, not '%.80s'",
				   option == 'F' ? "-F" : "--period", value);
}

/* The options that only need to be kept. */
static void keep_option(int option, const char *value, struct options *o)
{
	const struct {
		int option;
		const char **place;
	} texts[] = { { 'o', &o->output },
		      { RECORD_RUN_AS, &o->run_as },
		      { RECORD_CPUS, &o->cpus },
		      { RECORD_LOG, &o->log },
		      { RECORD_PROC, &o->proc },
		      { RECORD_SYS, &o->sys },
		      { RECORD_CGROUP, &o->targets.cgroup } };
	for (size_t i = 0; i < COUNT_OF(texts); i++)
		if (texts[i].option == option)
			*texts[i].place = value;

	o->output_named |= option == 'o';
	if (option == RECORD_ENGINE)
		o->engine = strcmp(value, "auto") ? value : NULL;
	else if (option == RECORD_NO_STOP)
		o->no_stop = true;
	else if (option == 'a')
		o->targets.all = true;
	else if (option == RECORD_WAIT_ALL || option == RECORD_NO_WAIT_ALL)
		o->wait_all = option == RECORD_WAIT_ALL;
	else if (option == RECORD_ARGV || option == RECORD_NO_ARGV)
		o->no_argv = option == RECORD_NO_ARGV;
	else if (option == RECORD_APP || option == RECORD_NO_APP)
		o->no_app = option == RECORD_NO_APP;
	else if (option == 'q' || option == 'v')
		o->verbosity = option == 'q' ? QUIET : VERBOSE;
}

static int take_option(int option, const char *value, struct options *o, struct kerf_err *err)
{
	static const char *const parts[] = { "cpu",    "mem",  "disk",	 "net", "pressure",
					     "cgroup", "proc", "thread", NULL };
	switch (option) {
	case 'p':
		return extend_list(&o->targets.pids, value, o, err);
	case 'u':
		return extend_list(&o->targets.users, value, o, err);
	case 'd':
		return take_duration(value, o, err);
	case 'i':
		return take_interval(value, o, err);
	case RECORD_SAMPLE:
		o->sample_named = true;
		return parse_names(value, parts, "sample", &o->sample, err);
	case 'e':
		return take_events(value, o, err);
	case RECORD_FILTER:
		return take_filter(value, o, err);
	case 'g':
	case 'F':
	case RECORD_PERIOD:
	case RECORD_STACKS:
	case RECORD_STACKS_ON:
	case RECORD_OFF_CPU:
		return take_profiling(option, value, &o->profiling, err);
	case RECORD_COUNTER_MODEL:
		return take_counter_model(value, o, err);
	case RECORD_BUFFER:
		return take_buffer(value, o, err);
	case RECORD_ON_FULL:
		return take_on_full(value, o, err);
	case RECORD_FLUSH:
		return take_flush(value, o, err);
	case RECORD_TAG:
		return take_tag(value, o, err);
	default:
		keep_option(option, value, o);
		TRY(keeping_take(&o->keeping, option, value, &o->arena, err));
		return counter_choices_take(&o->counter_choices, option, value, &o->arena, err);
	}
}

static int take_configured(void *options, const struct option *option, const char *value,
			   struct kerf_err *err)
{
	if (option->val == 'h' || option->val >= RECORD_CONFIG)
		return kerf_fail(err, EINVAL, "--%s belongs on the command line", option->name);
	return take_option(option->val, value, options, err);
}

/* Finds the options that say which files to read, or that there is nothing to record. */
static int look_ahead(int argc, char **argv, struct options *o, struct kerf_err *err)
{
	o->configs[0] = config_find_default(&o->arena);
	for (int option; (option = flags_next(argc, argv, true, recorder_flags, err));) {
		TRY(option);
		if (option == 'h' || option == RECORD_VERSION) {
			fputs(option == 'h' ? options_help : "kerf-record " PACKAGE_VERSION "\n",
			      stdout);
			o->purpose = TO_DO_NOTHING;
			return 0;
		}
		if (option == RECORD_CONFIG && TAKE(o->configs[1], optarg))
			return kerf_fail(err, EINVAL, "--config can be given once");
		if (option == RECORD_NO_CONFIG)
			o->configs[0] = NULL;
		if (option == RECORD_DOCTOR || option == RECORD_LIST_EVENTS)
			o->purpose = option == RECORD_DOCTOR ? TO_EXAMINE : TO_LIST_EVENTS;
		if (option == RECORD_SNAPSHOT)
			o->purpose = TO_TAKE_SNAPSHOT;
	}
	o->command = optind < argc ? argv + optind : NULL;
	o->given = argv + 1;
	o->given_count = optind - 1 - !strcmp(argv[optind - 1], "--");
	return 0;
}

/* path is NULL for the command line. Whichever names targets replaces all that came before. */
static int take_layer(const char *path, struct options *o, struct kerf_err *err)
{
	struct targets before = TAKE(o->targets, (struct targets){ 0 });
	o->counter_choices.is_inherited = true;
	optind = 0;
	if (path)
		TRY(config_read(path, recorder_flags, take_configured, o, &o->arena, err));
	else
		for (int option; (option = flags_next(o->given_count + 1, o->given - 1, true,
						      recorder_flags, err));)
			TRY(take_option(option, optarg, o, err));
	if (!targets_any(&o->targets))
		o->targets = before;
	return 0;
}

static int check(const struct options *o, struct kerf_err *err)
{
	const struct targets *t = &o->targets;
	bool whole = t->all || t->users || t->cgroup;
	if (!o->command && !targets_any(t))
		return kerf_fail(
			err, EINVAL,
			"no command to record; try 'kerf record -- COMMAND', -p PID or -a");
	if (t->pids && whole)
		return kerf_fail(err, EINVAL, "-p does not go with -a, -u or --cgroup");
	if (o->log && !strcmp(o->log, o->output))
		return kerf_fail(err, EINVAL, "--log and -o name the same file");
	if (!o->command && (o->run_as || o->cpus))
		return kerf_fail(err, EINVAL, "%s is for a command, and there is none",
				 o->run_as ? "--run-as" : "--cpus");
	return keeping_check(&o->keeping, o->output_named ? o->output : NULL, err);
}

/* A configuration is for recordings, and its output is not the snapshot's. */
static int parse_for_snapshot(struct options *o, struct kerf_err *err)
{
	TRY(take_layer(NULL, o, err));
	if (!o->keeping.socket || o->command || targets_any(&o->targets))
		return kerf_fail(err, EINVAL,
				 "--snapshot takes --socket PATH, and records nothing itself");
	return 0;
}

int options_parse(int argc, char **argv, struct options *ret, struct kerf_err *err)
{
	*ret = (struct options){
		.output = "trace.kerf",
		.keeping = USUAL_KEEPING,
		.interval_ns = 100 * NS_PER_MS,
		.sample = SAMPLE_CPU | SAMPLE_MEM | SAMPLE_DISK | SAMPLE_NET | SAMPLE_PRESSURE |
			  SAMPLE_PROC,
		.flush_ns = LONGEST_FLUSH_NS,
		.ring_bytes = 4 << 20,
	};
	TRY(look_ahead(argc, argv, ret, err));
	if (ret->purpose != TO_RECORD)
		return ret->purpose == TO_TAKE_SNAPSHOT ? parse_for_snapshot(ret, err) : 0;
	for (size_t i = 0; i < COUNT_OF(ret->configs); i++)
		if (ret->configs[i])
			TRY(take_layer(ret->configs[i], ret, err));
	TRY(take_layer(NULL, ret, err));
	ret->counters = ret->counter_choices.list;
	if (!ret->counter_model_named && ret->counters && strchr(ret->counters, '@'))
		ret->counter_model_is_core = true;
	if (!ret->sample_named && targets_any(&ret->targets) && !ret->targets.pids)
		ret->sample |= SAMPLE_CGROUP;
	return check(ret, err);
}

void options_free(struct options *options)
{
	arena_free(&options->arena);
}
