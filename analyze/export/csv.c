/* A folder with a table for each name of a type, and one of the processes. */
#include <fcntl.h>
#include <stdio.h>

#include "analyze/export/export.h"
#include "analyze/export/spelling.h"
#include "analyze/view/render.h"

/* Of one table, and of all, before they are written. */
#define TABLE_BYTES (256u << 10)
#define ALL_BYTES (32u << 20)

static const char *const first_columns[] = { "time_ns", "pid", "tid", "cpu", "comm" };
static const char *const exit_columns[] = { "exit_code",     "signal",	   "cpu_ns",
					    "user_ns",	     "system_ns",  "runq_ns",
					    "max_rss_bytes", "read_bytes", "write_bytes" };

/* Types that share a name share a table, with the fields of all. */
struct sheet {
	const char *name, *file; /* the second is NULL before its first row */
	const char **fields;
	size_t field_count, field_capacity;
	struct slots by_field;
	struct buffer rows;
};

struct tabling {
	struct export *export;
	struct replay *known; /* has all the types */
	struct slots sheets;
	struct sheet processes;
	struct placing {
		struct sheet *sheet;
		int *fields; /* for each of its columns, or -1 */
	} * placings;	     /* by type id */
	size_t held_bytes;
	struct spelling files;
	struct arena arena;
};

static void sheet_free(struct sheet *sheet)
{
	free(sheet->fields);
	slots_free(&sheet->by_field);
	buffer_free(&sheet->rows);
}

static void tabling_free(struct tabling *t)
{
	size_t at = 0;
	for (struct sheet *sheet; (sheet = slots_next(&t->sheets, &at));)
		sheet_free(sheet);
	sheet_free(&t->processes);
	slots_free(&t->sheets);
	spelling_free(&t->files);
	arena_free(&t->arena);
	replay_close(t->known);
}

static uint64_t hash_name(const char *name)
{
	struct kerf_value value = value_string(name);
	return value_hash(0, &value);
}

static bool add_type(struct tabling *t, const struct kerf_type *type)
{
	const struct slot *slot = slots_find(&t->sheets, hash_name(type->name));
	struct sheet *sheet = t->placings[type->id].sheet =
		slot ? slot->item : ARENA_NEW(&t->arena, struct sheet, 1);
	if (!sheet || (!slot && !slots_add(&t->sheets, hash_name(type->name), sheet)))
		return false;
	sheet->name = type->name;
	for (const struct kerf_field *f = type->fields; f < type->fields + type->field_count; f++) {
		if (slots_find(&sheet->by_field, hash_name(f->name)))
			continue;
		if (!ARRAY_RESERVE(sheet->fields, sheet->field_capacity, sheet->field_count + 1) ||
		    !slots_add_number(&sheet->by_field, hash_name(f->name), 1))
			return false;
		sheet->fields[sheet->field_count++] = f->name;
	}
	return true;
}

static int learn_types(struct tabling *t)
{
	struct export *e = t->export;
	TRY(replay_open(e->input, e->input->traces, &t->known, e->err));
	TRY(replay_run(t->known));
	const struct kerf_reader *reader = t->known->reader;
	bool fits = (t->placings =
			     ARENA_NEW(&t->arena, struct placing, kerf_reader_type_count(reader)));
	for (uint32_t id = 0; fits && id < kerf_reader_type_count(reader); id++)
		fits = !kerf_reader_type_events(reader, id) ||
		       add_type(t, kerf_reader_type(reader, id));
	return fits ? 0 : kerf_no_memory(e->err);
}

static int flush(struct tabling *t, struct sheet *sheet)
{
	char path[PATH_MAX];
	if (!sheet->file)
		return 0;
	snprintf(path, sizeof(path), "%s/%s.csv", t->export->folder, sheet->file);
	AUTO_CLOSE int fd = open(path, O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0600);
	if (fd < 0)
		return kerf_fail(t->export->err, errno, "cannot write %s: %m", path);
	t->held_bytes -= MIN(sheet->rows.len, t->held_bytes);
	TRY(export_write(t->export, fd, &sheet->rows));
	buffer_free(&sheet->rows);
	sheet->rows = (struct buffer){ 0 };
	return 0;
}

static int flush_all(struct tabling *t)
{
	size_t at = 0;
	for (struct sheet *sheet; (sheet = slots_next(&t->sheets, &at));)
		TRY(sheet->rows.len ? flush(t, sheet) : 0);
	return flush(t, &t->processes);
}

static void put_cell(struct buffer *out, struct kerf_value value)
{
	render_csv(out, &value);
	buffer_byte(out, ',');
}

static int end_row(struct tabling *t, struct sheet *sheet, size_t start)
{
	TRY(buffer_check(&sheet->rows, t->export->err));
	sheet->rows.data[sheet->rows.len - 1] = '\n';
	t->held_bytes += sheet->rows.len - start;
	return sheet->rows.len >= TABLE_BYTES ? flush(t, sheet)
	       : t->held_bytes >= ALL_BYTES   ? flush_all(t)
					      : 0;
}

/* A field that is named as one of the first columns is written as a query writes it. */
static int start_sheet(struct tabling *t, struct sheet *sheet)
{
	if (!(sheet->file = spelling_give(&t->files, sheet->name)))
		return kerf_no_memory(t->export->err);
	for (size_t i = 0; i < COUNT_OF(first_columns); i++)
		put_cell(&sheet->rows, value_string(first_columns[i]));
	for (size_t f = 0; f < sheet->field_count; f++) {
		for (size_t i = 0; i < COUNT_OF(first_columns); i++)
			buffer_text(&sheet->rows,
				    strcmp(sheet->fields[f], first_columns[i]) ? "" : "field.");
		put_cell(&sheet->rows, value_string(sheet->fields[f]));
	}
	return end_row(t, sheet, 0);
}

static int put_row(struct tabling *t, const struct placing *p, const struct run *event)
{
	struct sheet *sheet = p->sheet;
	const struct kerf_origin *origin = run_origin(event);
	if (!sheet->file)
		TRY(start_sheet(t, sheet));
	size_t start = sheet->rows.len;
	put_cell(&sheet->rows, value_signed(run_time(event)));
	put_cell(&sheet->rows, value_if_known(origin->pid));
	put_cell(&sheet->rows, value_if_known(origin->tid));
	put_cell(&sheet->rows, value_if_known(origin->cpu));
	put_cell(&sheet->rows,
		 process_part(replay_process(export_replay(t->export), origin->pid), IMAGE_COMM));
	for (size_t i = 0; i < sheet->field_count; i++)
		put_cell(&sheet->rows, group_value(event->group, p->fields[i], event->event));
	t->export->count++;
	return end_row(t, sheet, start);
}

static int on_bind(void *context, const struct kerf_type *type, bool *fields)
{
	struct tabling *t = context;
	struct placing *p =
		type->id < kerf_reader_type_count(t->known->reader) ? &t->placings[type->id] : NULL;
	if (!p || !p->sheet || !export_wants(t->export, type, fields))
		return 0;
	if (!(p->fields = ARENA_ARRAY(&t->arena, int, p->sheet->field_count + 1)))
		return kerf_no_memory(t->export->err);
	for (size_t i = 0; i < p->sheet->field_count; i++)
		p->fields[i] = type_field(type, p->sheet->fields[i]);
	return 1;
}

static int on_run(void *context, const struct run *run)
{
	struct tabling *t = context;
	for (struct run event = run_first(run); run_has(run, &event); run_step(&event)) {
		struct subject subject = subject_of(&event);
		if (export_keeps(t->export, &subject))
			TRY(put_row(t, &t->placings[run->group->type->id], &event));
	}
	return 0;
}

static int put_process(void *context, const struct process *process, int64_t end_ns,
		       const struct run *exit)
{
	struct tabling *t = context;
	struct buffer *out = &t->processes.rows;
	size_t start = out->len;
	put_cell(out, value_unsigned(process->id));
	put_cell(out, process->parent ? value_unsigned(process->parent->id) : VALUE_ABSENT);
	put_cell(out, value_signed(process->pid));
	put_cell(out, process->start_ns == TIME_UNKNOWN ? VALUE_ABSENT
							: value_signed(process->start_ns));
	put_cell(out, exit ? value_signed(end_ns) : VALUE_ABSENT);
	for (enum image_part part = 0; part < IMAGE_PARTS; part++)
		put_cell(out, process_part(process, part));
	for (size_t i = 0; i < COUNT_OF(exit_columns); i++)
		put_cell(out, lives_exit_field(exit, exit_columns[i]));
	return end_row(t, &t->processes, start);
}

static int start_processes(struct tabling *t)
{
	struct buffer *out = &t->processes.rows;
	if (!(t->processes.file = spelling_give(&t->files, "processes")))
		return kerf_no_memory(t->export->err);
	buffer_text(out, "id,parent,pid,start_ns,end_ns,");
	for (enum image_part part = 0; part < IMAGE_PARTS; part++)
		put_cell(out, value_string(image_part_names[part]));
	for (size_t i = 0; i < COUNT_OF(exit_columns); i++)
		put_cell(out, value_string(exit_columns[i]));
	return end_row(t, &t->processes, 0);
}

static int write_tables(struct export *e)
{
	AUTO(tabling_free) struct tabling t = { .export = e };
	struct consumer consumer = { .bind = on_bind, .run = on_run, .context = &t };
	struct lives lives = { e, put_process, .context = &t };
	TRY(learn_types(&t));
	TRY(start_processes(&t));
	TRY(export_open(e));
	replay_add(export_replay(e), &consumer);
	lives_attach(&lives);
	TRY(replay_run(export_replay(e)));
	return flush_all(&t);
}

const struct exporter csv_exporter = { "csv", true, write_tables };
