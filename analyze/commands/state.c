#include "analyze/commands/rows.h"
#include "analyze/model/hosts.h"
#include "analyze/model/lookup.h"
#include "analyze/model/spelling.h"

enum {
	OPT_AT = OWN_OPTION
};

struct showing {
	bool shows_hosts;
	struct call *call;
	struct path path;
	struct moment at;
	struct replay *replay;
	const struct process *owner; /* under --by pid */
	struct term stars[PATH_MAX_STEPS];
	struct path depths[PATH_MAX_STEPS]; /* *, *.* and so on */
	struct buffer text;
	bool is_contested, any_variable;
};

/* A variable is selected as its last assignment was. Each track's data says whether. */
static int on_value(void *context, struct track *track)
{
	struct showing *s = context;
	struct selection *selection = &s->call->query.selection;
	const struct variable *variable = track->variable;
	struct subject subject = subject_of_value(s->replay, variable);
	struct reading reading;
	subject.keys = &variable->key;
	subject.key_count = 1;
	*(bool *)track->data =
		selection_has_time(selection, subject.time_ns) &&
		selection_keeps(selection, &subject, &variable->held.value, &reading);
	return 0;
}

static int watch_everything(struct showing *s)
{
	struct watch_handler handler = { .value = on_value,
					 .context = s,
					 .data_bytes = sizeof(bool) };
	for (uint32_t i = 0; i < PATH_MAX_STEPS; i++) {
		s->stars[i].kind = TERM_ANY;
		s->depths[i] = (struct path){ s->stars, i + 1 };
		TRY(watches_add(&s->call->query.selection.watches, &s->depths[i], &handler));
	}
	return 0;
}

static bool is_passed_over(const struct showing *s, const struct variable *variable)
{
	for (const struct track *track = variable->watchers; track; track = track->next)
		if (track->watch->handler.context == s)
			return !*(bool *)track->data;
	return false;
}

static void put_value(struct showing *s, const struct kerf_value *value)
{
	s->text.len = 0;
	if (value->kind != KERF_ARRAY)
		render_literal(&s->text, value);
	for (uint32_t i = 0; value->kind == KERF_ARRAY && i < value->size; i++) {
		buffer_text(&s->text, i ? " " : "");
		if (i)
			render_literal(&s->text, &value->items[i]);
		else
			render_readable(&s->text, &value->items[i], NULL);
	}
	const char *shown = buffer_string(&s->text);
	table_put_as(&s->call->table, value->kind == KERF_ARRAY ? value_string(shown) : *value,
		     shown);
}

static int put_variable(void *context, const struct variable *variable)
{
	struct showing *s = context;
	struct table *table = &s->call->table;
	struct kerf_value keys[PATH_MAX_STEPS];
	size_t count = variable_keys(variable, keys);
	if (!s->call->argument_count && value_is_text(&keys[0], RECORDER_VARIABLE))
		return 0;
	s->any_variable = true;
	if (is_passed_over(s, variable))
		return 0;

	s->is_contested |= variable->contested;
	s->text.len = 0;
	for (size_t i = 0; i < count; i++)
		key_spell(&s->text, &keys[i], !i);
	if (s->call->input.is_folder)
		table_put(table, value_string(s->replay->trace->path), NULL);
	if (s->replay->scopes.each_process) {
		table_put(table, value_if_known(s->owner ? s->owner->pid : KERF_UNKNOWN), NULL);
		table_put(table, process_part(s->owner, IMAGE_COMM), NULL);
	}
	if (s->shows_hosts)
		table_put(
			table,
			hosts_name(s->replay->reader, host_of(NULL, s->owner ? s->owner->pid : 0)),
			NULL);
	table_put(table, value_string(buffer_string(&s->text)), NULL);
	put_value(s, &variable->held.value);
	return buffer_check(&s->text, &s->call->err);
}

static int compare_scopes(const void *a, const void *b)
{
	return COMPARE((*(struct scope *const *)a)->process->id,
		       (*(struct scope *const *)b)->process->id);
}

/* A process that never assigned has only what it inherited, and is left out. */
static int put_scopes(struct showing *s)
{
	struct scopes *scopes = &s->replay->scopes;
	AUTO_FREE const struct scope **list =
		calloc(scopes->by_process.count + 1, sizeof(struct scope *));
	size_t count = 0, at = 0;
	if (!list)
		return kerf_no_memory(&s->call->err);
	for (const struct scope *scope; (scope = slots_next(&scopes->by_process, &at));)
		if (scope->own)
			list[count++] = scope;
	qsort(list, count, sizeof(struct scope *), compare_scopes);

	s->owner = NULL;
	TRY(lookup_path(&scopes->shared, &s->path, put_variable, s, &s->call->err));
	for (size_t i = 0; i < count; i++) {
		s->owner = list[i]->process;
		TRY(lookup_path(list[i]->own, &s->path, put_variable, s, &s->call->err));
	}
	return 0;
}

static void start_table(struct showing *s)
{
	struct call *call = s->call;
	if (call->input.is_folder)
		table_column(&call->table, "file", "file", COLUMN_LEFT);
	if (call->query.selection.each_process) {
		table_column(&call->table, "pid", "pid", 0);
		table_column(&call->table, "comm", "comm", COLUMN_LEFT);
	}
	if ((s->shows_hosts = trace_mixes_hosts(s->replay->trace)))
		table_column(&call->table, "host", "host", COLUMN_LEFT);
	table_column(&call->table, "path", "path", COLUMN_LEFT);
	table_column(&call->table, "value", "value", COLUMN_LEFT);
}

static int show_trace(struct showing *s, struct trace *trace)
{
	struct call *call = s->call;
	struct selection *selection = &call->query.selection;
	int64_t at_ns = INT64_MAX;
	if (s->at.kind > MOMENT_TRACE)
		TRY(replay_survey(&call->input, trace, &call->err));
	TRY(moment_resolve(&s->at, &trace->wall, trace->end_ns, &at_ns, &call->err));
	TRY(selection_open(selection, &call->input, trace, &call->err));

	struct replay *replay = s->replay = selection->replay;
	if (!call->table.column_count)
		start_table(s);
	replay->needs_variables = replay->scopes.keep_ended = true;
	replay->stop_ns = replay->until_ns =
		MIN(at_ns, selection->to_ns - (selection->to_ns > INT64_MIN));
	if (!selection_is_empty(selection))
		TRY(watch_everything(s));
	else if (!selection->each_process)
		replay->start_ns = replay->stop_ns;

	TRY(replay_run(replay));
	replay_note_skipped(replay);
	TRY(selection_review(selection, false));
	if (s->at.kind && (at_ns < 0 || at_ns > trace->end_ns) &&
	    trace_miss(trace, "--at", at_ns, &call->err))
		terminal_note("%s", call->err.message);
	rows_note_losses(trace, &(struct sources){ { "app" }, 1, false }, INT64_MIN,
			 replay->stop_ns);
	TRY(put_scopes(s));
	return survey_glance(&call->query.known, replay);
}

static int find_nothing(struct showing *s)
{
	struct call *call = s->call;
	const char *at = call_option(call, OPT_AT),
		   *text = call->argument_count ? call->arguments[0] : NULL;
	if (s->any_variable)
		return kerf_fail(&call->err, ENOENT, "the selection keeps no variable");
	if (!text)
		return kerf_fail(&call->err, ENOENT, "no variable has a value at %s",
				 at ?: "the end");

	AUTO(buffer_free) struct buffer hint = { 0 };
	survey_suggest(&call->query.known, 1u << OFFER_VARIABLE, text, &hint);
	return place_fail((struct place){ text, text }, &call->err, "this has no value at %s%s",
			  at ?: "the end", buffer_string(&hint));
}

static int show(struct showing *s)
{
	struct call *call = s->call;
	struct query *query = &call->query;
	struct selection *selection = &query->selection;
	if (call_option(call, OPT_AT))
		TRY(moment_parse(call_option(call, OPT_AT), "--at", &s->at, &call->err));
	if (call->argument_count)
		TRY(parse_path(&selection->syntax, call->arguments[0], &s->path, &call->err));
	selection->each_process =
		grouping_key(&query->grouping, &selection->syntax.names, MEANS_PID) >= 0;
	if (query->grouping.key_count > selection->each_process)
		return kerf_fail(&call->err, EINVAL, "state takes only --by pid");

	for (size_t i = 0; i < call->input.count; i++)
		TRY(show_trace(s, &call->input.traces[i]));
	TRY(selection_diagnose(selection, &query->known, call->input.voice, &call->err));
	if (!call->table.rows)
		return find_nothing(s);
	if (s->is_contested && !selection->global && !selection->each_process)
		terminal_note(
			"several processes assign under one pointer, which may mean a different thing in each; --by pid keeps them apart");
	return table_finish(&call->table, &call->err);
}

static int run(struct call *call)
{
	struct showing s = { .call = call };
	int r = show(&s);
	buffer_free(&s.text);
	return r;
}

const struct command state_command = {
	.name = "state",
	.usage = "[OPTIONS] FILE [PATH]",
	.summary = "what did the variables hold then?",
	.help = "Shows the variables at and below PATH, or all. A selection keeps those whose last\n"
		"assignment it keeps. Under --by pid, each process has its own.\n\n"
		"  --at TIME           just after the events of that time; the default is the end\n"
		"\nExamples:\n"
		"  kerf state trace.kerf --at 1.5s\n"
		"  kerf state trace.kerf 'threads[cpu[0].td].name'\n",
	.takes = TAKES_FORMAT | TAKES_SELECTION | TAKES_BY,
	.options = (const struct option[]){ { "at", required_argument, NULL, OPT_AT }, { 0 } },
	.most_arguments = 1,
	.run = run,
};
