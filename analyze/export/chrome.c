#include "analyze/export/chrome.h"

#include <inttypes.h>
#include <stdio.h>

#define WRITE_BYTES (256u << 10)

static void put_microseconds(struct buffer *out, const char *key, int64_t time_ns)
{
	uint64_t size = time_ns < 0 ? -(uint64_t)time_ns : (uint64_t)time_ns;
	char fraction[] = { '.', (char)('0' + size / 100 % 10), (char)('0' + size / 10 % 10),
			    (char)('0' + size % 10) };
	buffer_text(out, key);
	buffer_add(out, "-", time_ns < 0);
	render_unsigned(out, size / 1000);
	buffer_add(out, fraction, size % 1000 ? sizeof(fraction) : 0);
}

static void put_head(struct chrome_export *c, char phase, struct kerf_value name,
		     struct kerf_origin origin)
{
	struct buffer *out = &c->out;
	buffer_text(out, c->export->count++ ? ",\n{\"ph\":\"" : "\n{\"ph\":\"");
	buffer_byte(out, (uint8_t)phase);
	buffer_text(out, "\",\"name\":");
	buffer_add(out, "\"", name.kind != KERF_STRING);
	if (name.kind == KERF_STRING)
		render_json(out, &name);
	else if (value_is_number(&name))
		render_literal(out, &name);
	buffer_add(out, "\"", name.kind != KERF_STRING);
	buffer_text(out, ",\"pid\":");
	render_signed(out, origin.pid);
	buffer_text(out, ",\"tid\":");
	render_signed(out, origin.tid);
}

void chrome_argument(struct buffer *out, const char *name, struct kerf_value value)
{
	if (value.kind == KERF_ABSENT)
		return;
	buffer_add(out, ",", out->len && out->data[out->len - 1] != '{');
	render_json_text(out, name, strlen(name));
	buffer_byte(out, ':');
	render_json(out, &value);
}

void chrome_arguments(struct buffer *out, const struct run *event)
{
	const struct kerf_type *type = event->group->type;
	/* An import's name, and its span's number and length, are told by the event itself. */
	bool is_chromes = !strncmp(type->name, "chrome:", strlen("chrome:"));
	for (uint32_t i = type_attribute(type, "matched_by") ? 2 : is_chromes;
	     i < type->field_count; i++)
		if (!is_chromes || strcmp(type->fields[i].name, "dur_ns") != 0)
			chrome_argument(out, type->fields[i].name,
					group_value(event->group, (int)i, event->event));
}

/* The first name of a process or a thread holds. */
static void put_name(struct chrome_export *c, int32_t pid, int32_t tid, struct kerf_value name)
{
	uint64_t hash = hash_word(0, (uint64_t)(uint32_t)pid << 32 | (uint32_t)tid);
	if (name.kind != KERF_STRING || slots_find(&c->tracks, hash))
		return;
	c->out.failed |= !slots_add_number(&c->tracks, hash, 1);
	put_head(c, 'M', value_string(tid == KERF_UNKNOWN ? "process_name" : "thread_name"),
		 (struct kerf_origin){ pid, tid == KERF_UNKNOWN ? pid : tid, 0 });
	buffer_text(&c->out, ",\"args\":{");
	chrome_argument(&c->out, "name", name);
	buffer_text(&c->out, "}}");
}

static uint64_t use_hash(int32_t pid)
{
	return hash_word(1, (uint64_t)(uint32_t)pid << 32 | 1u << 31);
}

void chrome_begin(struct chrome_export *c, char phase, struct kerf_value name, const char *category,
		  struct kerf_origin origin, int64_t time_ns, int64_t duration_ns, uint64_t id)
{
	char lane[24];
	origin.pid = origin.pid == KERF_UNKNOWN ? SYSTEM_PID : origin.pid;
	origin.tid = origin.tid == KERF_UNKNOWN ? origin.pid : origin.tid;
	if (origin.pid >= SYSTEM_PID && origin.pid <= CPUS_PID)
		put_name(c, origin.pid, KERF_UNKNOWN,
			 value_string(origin.pid == CPUS_PID ? "CPUs" : "system"));
	if (origin.pid == CPUS_PID && snprintf(lane, sizeof(lane), "CPU %" PRId32, origin.tid))
		put_name(c, origin.pid, origin.tid,
			 value_string(origin.tid == CPUS_PID ? "unknown CPU" : lane));
	if (!slots_find(&c->tracks, use_hash(origin.pid)))
		c->out.failed |= !slots_add_number(&c->tracks, use_hash(origin.pid), 1);

	put_head(c, phase, name, origin);
	buffer_text(&c->out, ",\"cat\":\"");
	buffer_text(&c->out, category);
	put_microseconds(&c->out, "\",\"ts\":", time_ns);
	if (duration_ns >= 0)
		put_microseconds(&c->out, ",\"dur\":", duration_ns);
	if (id)
		buffer_printf(&c->out, ",\"id2\":{\"local\":\"%#" PRIx64 "\"}", id);
	buffer_text(&c->out, phase == 'i' ? ",\"s\":\"t\",\"args\":{" : ",\"args\":{");
}

int chrome_end(struct chrome_export *c)
{
	buffer_text(&c->out, "}}");
	return c->out.len >= WRITE_BYTES ? export_write(c->export, c->export->fd, &c->out) : 0;
}

static int put_life(void *context, const struct process *process, int64_t end_ns,
		    const struct run *exit)
{
	static const char *const figures[] = { "exit_code", "signal", "cpu_ns", "max_rss_bytes" };
	struct chrome_export *c = context;
	const struct selection *s = &c->export->query->selection;
	int64_t start_ns = MAX(MAX(process->start_ns, s->from_ns), 0);
	chrome_begin(c, 'X', process_part(process, IMAGE_COMM), CHROME_PROCESS,
		     (struct kerf_origin){ process->pid, process->pid, KERF_UNKNOWN }, start_ns,
		     MAX(MIN(end_ns, s->to_ns) - start_ns, 0), 0);
	chrome_argument(&c->out, "argv", process_part(process, IMAGE_ARGV));
	chrome_argument(&c->out, "parent_pid",
			value_if_known(process->parent ? process->parent->pid : -1));
	chrome_argument(&c->out, "running",
			exit && end_ns <= s->to_ns ? VALUE_ABSENT : value_bool(true));
	for (size_t i = 0; i < COUNT_OF(figures); i++)
		chrome_argument(&c->out, figures[i], lives_exit_field(exit, figures[i]));
	return chrome_end(c);
}

/* By its last name, and only if something of it has been written. */
static int name_process(void *context, struct process *process, enum process_change change,
			const struct run *event UNUSED)
{
	struct chrome_export *c = context;
	if (change != PROCESS_ENDED || !slots_find(&c->tracks, use_hash(process->pid)))
		return 0;
	put_name(c, process->pid, KERF_UNKNOWN, process_part(process, IMAGE_COMM));
	put_name(c, process->pid, process->pid, process_part(process, IMAGE_COMM));
	return 0;
}

static bool names_thread(const struct kerf_type *type)
{
	return !strncmp(type->name, "thread:", strlen("thread:")) && type_field(type, "comm") >= 0;
}

static bool is_instant(const struct kerf_type *type)
{
	const char *source = type_attribute(type, "source") ?: "";
	return !assigner_wants(type) && !chrome_pairs_cover(type) && !processes_wants(type) &&
	       strcmp(source, "sampler") != 0 && strcmp(type->name, "kerf:clock") != 0 &&
	       strcmp(type->name, "chrome:counter") != 0 &&
	       strcmp(type->name, "chrome:metadata") != 0;
}

static int on_bind(void *context, const struct kerf_type *type, bool *fields)
{
	struct chrome_export *c = context;
	if (names_thread(type))
		fields[type_field(type, "comm")] = true;
	bool is_shown = (chrome_counters_cover(type) || is_instant(type)) &&
			export_wants(c->export, type, fields);
	if (chrome_pairs_cover(type))
		memset(fields, true, type->field_count);
	return is_shown || names_thread(type);
}

static int put_instant(void *context, const struct run *event)
{
	struct chrome_export *c = context;
	const struct kerf_type *type = event->group->type;
	chrome_begin(c, 'i',
		     strncmp(type->name, "chrome:", strlen("chrome:"))
			     ? value_string(type->name)
			     : group_value(event->group, 0, event->event),
		     strcmp(type->name, "kerf:loss") ? "event" : CHROME_LOSS, *run_origin(event),
		     run_time(event), -1, 0);
	chrome_arguments(&c->out, event);
	return chrome_end(c);
}

static int on_run(void *context, const struct run *run)
{
	struct chrome_export *c = context;
	const struct kerf_type *type = run->group->type;
	bool is_counter = chrome_counters_cover(type), is_thread = names_thread(type);
	for (struct run event = run_first(run); run_has(run, &event); run_step(&event)) {
		struct subject subject = subject_of(&event);
		if (is_thread && subject.origin.pid != KERF_UNKNOWN &&
		    (selection_is_empty(&c->export->query->selection) ||
		     slots_find(&c->tracks, use_hash(subject.origin.pid))))
			put_name(c, subject.origin.pid, subject.origin.tid,
				 lives_exit_field(&event, "comm"));
		if (is_counter)
			TRY(chrome_counters_take(c, &event));
		else if (!is_thread && export_keeps(c->export, &subject))
			TRY(put_instant(c, &event));
	}
	return 0;
}

static int on_gap(void *context, const struct gap *gap)
{
	return export_damage(((struct chrome_export *)context)->export, gap, put_instant, context);
}

static int on_end(void *context)
{
	struct chrome_export *c = context;
	size_t at = 0;
	TRY(chrome_pairs_finish(c));
	for (struct process *living;
	     (living = slots_next(&export_replay(c->export)->processes.living, &at));)
		name_process(c, living, PROCESS_ENDED, NULL);
	return 0;
}

static void chrome_free(struct chrome_export *c)
{
	chrome_pairs_free(c);
	survey_free(&c->survey);
	buffer_free(&c->out);
	buffer_free(&c->text);
	slots_free(&c->tracks);
	slots_free(&c->levels);
	arena_free(&c->arena);
}

static int write_chrome(struct export *e)
{
	AUTO(chrome_free) struct chrome_export c = { .export = e };
	struct consumer consumer = { .bind = on_bind,
				     .run = on_run,
				     .process = name_process,
				     .gap = on_gap,
				     .end = on_end,
				     .context = &c };
	struct lives lives = { &e->query->selection, put_life, .context = &c };
	TRY(survey_read(&c.survey, e->input, e->err));
	TRY(chrome_pairs_prepare(&c));
	TRY(export_open(e));
	TRY(chrome_pairs_attach(&c));
	TRY(chrome_counters_watch(&c));
	lives_attach(&lives);
	replay_add(export_replay(e), &consumer);
	buffer_text(&c.out, "{\"displayTimeUnit\":\"ns\",\"traceEvents\":[");
	TRY(replay_run(export_replay(e)));
	buffer_text(&c.out, "\n]}\n");
	return export_write(e, e->fd, &c.out);
}

const struct exporter chrome_exporter = { "chrome", false, .write = write_chrome };
