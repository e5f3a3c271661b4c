#include "analyze/export/fleet.h"

#include <dirent.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <sys/file.h>
#include <sys/stat.h>

#include "analyze/view/render.h"
#include "libtrace/tape.h"

const char *const fleet_columns[] = { "type", "host", "date", "trace", NULL };

static void filep_close(FILE **file)
{
	if (*file)
		fclose(*file);
}

void fleet_close(struct fleet *f)
{
	if (f->new_types) {
		kerf_writer_close(f->new_types, NULL);
		unlink(f->new_path);
	}
	cleanup_close(&f->lock_fd);
}

static int is_entry(const struct dirent *entry)
{
	return entry->d_name[0] != '.';
}

static bool is_empty(const char *folder)
{
	AUTO_FREE struct dirent **entries = NULL;
	int count = scandir(folder, &entries, is_entry, NULL);
	for (int i = 0; i < count; i++)
		free(entries[i]);
	return count == 0;
}

static int take_folder(struct fleet *f)
{
	char books[PATH_MAX];
	if (strlen(f->folder) > PATH_MAX / 2 || !strcmp(f->folder, "-"))
		return kerf_fail(f->err, EINVAL, "-o: this format takes a folder");
	snprintf(books, sizeof(books), "%s/" FLEET_BOOKS, f->folder);
	if (mkdir(f->folder, 0700) < 0 && errno != EEXIST)
		return kerf_fail(f->err, errno, "cannot make %s: %m", f->folder);
	if (access(books, F_OK) < 0 && !is_empty(f->folder))
		return kerf_fail(f->err, EEXIST,
				 "-o: %s is not a new or empty folder, nor one of tables",
				 f->folder);
	if ((mkdir(books, 0700) < 0 && errno != EEXIST) ||
	    (f->lock_fd = open(books, O_RDONLY | O_DIRECTORY | O_CLOEXEC)) < 0)
		return kerf_fail(f->err, errno, "cannot make %s: %m", books);
	if (flock(f->lock_fd, LOCK_EX | LOCK_NB) < 0 && errno == EWOULDBLOCK)
		return kerf_fail(f->err, EBUSY, "another export is writing to %s", f->folder);
	return 0;
}

static void name_types(const struct fleet *f, const char *ending, char *ret)
{
	snprintf(ret, PATH_MAX, "%s/" FLEET_BOOKS "/types-%u%s", f->folder, f->type_files, ending);
}

static int learn_file(struct fleet *f, const char *path)
{
	AUTO(reader_closep) struct kerf_reader *reader = NULL;
	const struct kerf_batch *batch;
	struct kerf_err why;
	if (kerf_reader_open(path, &reader, &why) < 0 ||
	    kerf_reader_next_batch(reader, &batch, &why) < 0)
		return kerf_fail(f->err, EBADMSG, "%s %s; export into a new folder", path,
				 why.message);
	return schema_learn(&f->tables->schema, reader, f->err);
}

static int keep_type(void *context, const struct kerf_type *type)
{
	struct fleet *f = context;
	const struct kerf_type *kept;
	if (!f->new_types) {
		name_types(f, ".part", f->new_path);
		TRY(kerf_writer_open(f->new_path, 0, &f->new_types, f->err));
	}
	return kerf_writer_add_type(f->new_types, type, &kept, f->err);
}

int fleet_open(struct fleet *f)
{
	char path[PATH_MAX];
	TRY(take_folder(f));
	f->tables->schema.reserved = fleet_columns;
	for (; name_types(f, "", path), access(path, F_OK) == 0; f->type_files++)
		TRY(learn_file(f, path));
	f->tables->schema.grew = keep_type;
	f->tables->schema.context = f;
	return 0;
}

int fleet_keep_names(struct fleet *f)
{
	char path[PATH_MAX];
	if (!f->new_types)
		return 0;
	TRY(kerf_writer_close(TAKE_PTR(f->new_types), f->err));
	name_types(f, "", path);
	return rename(f->new_path, path) < 0 ? kerf_fail(f->err, errno, "cannot write %s: %m", path)
					     : 0;
}

static FILE *open_receipt(const struct fleet *f, const struct receipt *receipt, char *ret_path)
{
	snprintf(ret_path, PATH_MAX, "%s/" FLEET_BOOKS "/%s", f->folder, receipt->id);
	return fopen(ret_path, "re");
}

/* A folder may be moved, and a name used again for the next night. An import has no lasting id. */
int fleet_has(struct fleet *f, size_t which, const char *options, struct receipt *ret)
{
	struct trace *trace = &f->tables->input->traces[which];
	AUTO(reader_closep) struct kerf_reader *reader = NULL;
	char path[PATH_MAX], stamp[sizeof(ret->stamp)];
	struct stat st = { 0 };
	TRY(trace_open(trace, &reader, f->err));
	if (trace->is_converted || trace->fd < 0 ? stat(trace->path, &st) : fstat(trace->fd, &st))
		fstat(trace->fd, &st);
	uint64_t recording = kerf_reader_totals(reader)->recording;
	if (trace->is_converted) {
		TRY(replay_survey(f->tables->input, trace, f->err));
		recording = value_hash(hash_word((uint64_t)st.st_size, (uint64_t)trace->end_ns),
				       kerf_reader_fact(reader, "start_ns") ?: &VALUE_ABSENT);
	}
	uint64_t start = (uint64_t)value_integer(
		kerf_reader_fact(reader, PART_START_FACT) ?: &VALUE_ABSENT, 0);
	ret->which = which;
	snprintf(ret->id, sizeof(ret->id), "%016" PRIx64,
		 hash_word(hash_string(recording, basename(trace->path)), start));
	snprintf(ret->stamp, sizeof(ret->stamp), "%" PRIu64 " %016" PRIx64 "\n",
		 (uint64_t)st.st_size, hash_string(0, options));

	AUTO(filep_close) FILE *file = open_receipt(f, ret, path);
	return file && fgets(stamp, sizeof(stamp), file) && !strcmp(stamp, ret->stamp);
}

int fleet_revoke(const struct fleet *f, const struct receipt *receipt)
{
	char path[PATH_MAX], line[PATH_MAX / 4];
	AUTO(filep_close) FILE *file = open_receipt(f, receipt, path);
	while (file && fgets(line, sizeof(line), file)) {
		char old[PATH_MAX];
		line[strcspn(line, "\n")] = '\0';
		snprintf(old, sizeof(old), "%s/%s/%s.jsonl.zst", f->folder, line, receipt->id);
		if (!strncmp(line, "type=", strlen("type=")) && unlink(old) < 0 && errno != ENOENT)
			return kerf_fail(f->err, errno, "cannot replace %s: %m", old);
	}
	return file && unlink(path) < 0 ? kerf_fail(f->err, errno, "cannot replace %s: %m", path)
					: 0;
}

int fleet_put_file(const struct fleet *f, const char *name, struct buffer *text)
{
	char path[PATH_MAX], part[PATH_MAX + 8];
	snprintf(path, sizeof(path), "%s/%s", f->folder, name);
	snprintf(part, sizeof(part), "%s.part", path);
	AUTO_CLOSE int fd = open(part, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0600);
	TRY(fd < 0 ? 0 : export_write(&(struct export){ .err = f->err }, fd, text));
	return fd < 0 || rename(part, path) < 0
		       ? kerf_fail(f->err, errno, "cannot write %s: %m", path)
		       : 0;
}

static void put_member(struct buffer *out, const char *before, const char *text)
{
	struct kerf_value value = value_string(text);
	buffer_text(out, before);
	render_json(out, &value);
}

int fleet_write_schema(const struct fleet *f)
{
	AUTO(buffer_free) struct buffer out = { 0 };
	const struct schema *schema = &f->tables->schema;
	const char *comma = "";
	buffer_text(&out, "{\"partitions\": [\"type\", \"host\", \"date\"], \"tables\": {");
	for (size_t i = 0; i < schema->count; i++) {
		const struct relation *r = schema->relations[i];
		char path[PATH_MAX];
		snprintf(path, sizeof(path), "%s/type=%.200s", f->folder, r->name);
		if (r->is_full_name || access(path, F_OK) < 0)
			continue;
		buffer_text(&out, TAKE(comma, ","));
		put_member(&out, "\n", r->name);
		put_member(&out, ": {\"event\": ", r->type_name);
		buffer_text(
			&out,
			", \"columns\": [\n  {\"name\": \"trace\", \"type\": \"text\", \"unit\": null}");
		for (const struct column *c = r->columns; c < r->columns + r->column_count; c++) {
			put_member(&out, ",\n  {\"name\": ", c->name);
			put_member(&out, ", \"type\": ", column_type(c));
			put_member(&out, ", \"unit\": ", c->unit);
			buffer_byte(&out, '}');
		}
		buffer_text(&out, "]}");
	}
	buffer_text(&out, "\n}}\n");
	return fleet_put_file(f, FLEET_SCHEMA, &out);
}
