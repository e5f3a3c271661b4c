#include "analyze/model/input.h"

#include <dirent.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/socket.h>
#include <sys/stat.h>

#include "analyze/model/hosts.h"
#include "analyze/model/stream.h"
#include "format/block.h"
#include "format/cleanup.h"
#include "libtrace/emit/protocol.h"
#include "libtrace/reader.h"

#define MAX_PASSED_NOTES 5
#define LONG_WAIT_NS (3 * NS_PER_S)

static int add_trace(struct input *input, struct trace trace, struct kerf_err *err)
{
	if (!ARRAY_RESERVE(input->traces, input->capacity, input->count + 1))
		return kerf_no_memory(err);
	input->traces[input->count++] = trace;
	return 0;
}

static int convert(struct input *input, const struct importer *importer,
		   const struct foreign *source, int output_fd, struct import_report *ret,
		   struct kerf_err *err)
{
	TRY(import_run(importer, source, output_fd, ret, err));
	input->damaged |= *ret->flaw != '\0';
	for (char *rest = ret->notes, *line; (line = strsep(&rest, "\n")) && *line;)
		input->voice->note("%s: %s", source->name, line);
	return 0;
}

/* 1 if it is another tool's, and a trace of Kerf's now stands in its place. */
static int import_in_place(struct input *input, struct trace *trace, struct kerf_err *err)
{
	const struct foreign source = { trace->path, trace->name, trace->fd };
	const struct importer *importer;
	struct import_report report;
	TRY(import_detect(&source, &importer, err));
	if (!importer)
		return 0;
	AUTO_CLOSE int fd = import_scratch_file(err);
	TRY(fd < 0 ? fd : convert(input, importer, &source, fd, &report, err));
	if (*report.flaw &&
	    !(trace->flaw = arena_text(&input->names, report.flaw, strlen(report.flaw))))
		return kerf_no_memory(err);
	trace->offset = 0;
	trace->is_converted = true;
	fd = TAKE(trace->fd, fd);
	return 1;
}

/* 1 and the reason for an entry that is passed over. */
static int add_entry(struct input *input, const char *folder, const char *name,
		     struct kerf_err *err)
{
	size_t size = strlen(folder) + strlen(name) + 2;
	char *path = arena_take(&input->names, size);
	if (!path)
		return kerf_no_memory(err);
	snprintf(path, size, "%s%s%s", folder, folder[strlen(folder) - 1] == '/' ? "" : "/", name);

	struct stat st;
	const char *suffix = strrchr(name, '.');
	if (stat(path, &st) == 0 && !S_ISREG(st.st_mode))
		return error_describe(err, 1, "%s is not a file", path);
	if (suffix && !strcmp(suffix, ".old"))
		return error_describe(err, 1, "%s has been replaced by a newer recording", path);

	struct trace trace = { .path = path, .name = path, .fd = -1 };
	AUTO(reader_closep) struct kerf_reader *reader = NULL;
	int r = trace_open(&trace, &reader, err);
	if (r != -EILSEQ && r != -ENODATA)
		return r < 0 ? r : add_trace(input, trace, err);

	trace.fd = open(path, O_RDONLY | O_CLOEXEC);
	if ((r = import_in_place(input, &trace, err)) > 0 &&
	    (r = add_trace(input, trace, err)) == 0)
		return 0;
	close(trace.fd);
	input->damaged |= suffix && !strcmp(suffix, ".kerf");
	return r == 0 || r == -ENOTSUP ? 1 : r;
}

static int is_visible(const struct dirent *entry)
{
	return entry->d_name[0] != '.';
}

static int add_folder(struct input *input, const char *folder, struct kerf_err *err)
{
	AUTO_FREE struct dirent **entries = NULL;
	int count = scandir(folder, &entries, is_visible, versionsort), r = 0, passed = 0;
	if (count < 0)
		return kerf_fail(err, errno, "%s cannot be listed: %m", folder);
	for (int i = 0; i < count; i++) {
		if (r >= 0 && (r = add_entry(input, folder, entries[i]->d_name, err)) > 0 &&
		    passed++ < MAX_PASSED_NOTES)
			input->voice->note("%s, and is passed over", err->message);
		free(entries[i]);
	}
	if (passed > MAX_PASSED_NOTES)
		input->voice->note("%d more entries of %s are passed over",
				   passed - MAX_PASSED_NOTES, folder);

	input->is_folder = true;
	if (r >= 0 && !input->count)
		return kerf_fail(err, ENOENT, "%s holds no trace", folder);
	return MIN(r, 0);
}

/* A stream of Kerf's own is read as it comes. This looks at its first byte without taking it. */
static bool may_be_foreign(int fd)
{
	char first = 0;
	int ends[2];
	if (recv(fd, &first, 1, MSG_PEEK) < 0 && pipe2(ends, O_CLOEXEC) == 0) {
		if (tee(fd, ends[1], 1, 0) != 1 || read(ends[0], &first, 1) != 1)
			first = 0;
		close(ends[0]);
		close(ends[1]);
	}
	return first && first != *FILE_MAGIC;
}

/* Its one trace is the file or the folder, whatever that holds. */
static int open_raw(struct input *input, const char *path, bool *ret_is_folder,
		    struct kerf_err *err)
{
	bool is_stdin = !strcmp(path, "-");
	if (is_stdin && isatty(STDIN_FILENO))
		return kerf_fail(err, EINVAL, "standard input is a terminal; pipe a trace into it");

	struct stat st;
	AUTO_CLOSE int fd = is_stdin ? fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0)
				     : open(path, O_RDONLY | O_CLOEXEC);
	if (fd < 0 || fstat(fd, &st) < 0)
		return kerf_fail(err, errno, "%s cannot be opened: %m", path);
	*ret_is_folder = S_ISDIR(st.st_mode);
	if (input->follows && *ret_is_folder)
		return kerf_fail(err, EINVAL, "--follow takes one file, and %s is a folder", path);
	if (input->follows && S_ISREG(st.st_mode)) {
		AUTO_CLOSE int file = TAKE_FD(fd);
		TRY(fd = stream_follow(file, err));
		st.st_mode = S_IFIFO;
		input->is_live = true;
	}
	struct trace trace = { .path = path,
			       .name = is_stdin ? "standard input" : path,
			       .fd = fd,
			       .offset = S_ISREG(st.st_mode) ? lseek(fd, 0, SEEK_CUR) : -1 };
	TRY(add_trace(input, trace, err));
	TAKE_FD(fd);
	return trace.offset < 0 && !*ret_is_folder && !input->is_live && may_be_foreign(trace.fd)
		       ? input_keep(input, err)
		       : 0;
}

int input_open(struct input *input, const char *path, const struct voice *voice,
	       struct kerf_err *err)
{
	bool is_folder;
	input->voice = voice;
	TRY(open_raw(input, path, &is_folder, err));
	int is_imported = import_in_place(input, input->traces, err);
	if (is_imported || !is_folder)
		return MIN(is_imported, 0);
	close(input->traces[--input->count].fd);
	return add_folder(input, path, err);
}

int input_import(struct input *input, const char *path, int output_fd, struct import_report *ret,
		 struct kerf_err *err)
{
	const struct importer *importer;
	AUTO(reader_closep) struct kerf_reader *reader = NULL;
	bool is_folder;
	TRY(open_raw(input, path, &is_folder, err));
	struct trace *trace = input->traces;
	const struct foreign source = { path, trace->name, trace->fd };
	TRY(import_detect(&source, &importer, err));
	if (importer)
		return convert(input, importer, &source, output_fd, ret, err);
	if (is_folder)
		return kerf_fail(
			err, EINVAL,
			"%s is a folder, but not one CTF trace within 10 levels; import each trace in it by itself",
			path);
	TRY(trace_open(trace, &reader, err));
	return kerf_fail(err, EINVAL, "%s is a Kerf trace already", trace->name);
}

int input_adopt(struct input *input, int fd, const char *name, struct kerf_err *err)
{
	int r = add_trace(input,
			  (struct trace){ .path = "-", .name = name, .fd = fd, .offset = -1 }, err);
	if (r < 0)
		close(fd);
	return r;
}

static void trace_close(struct trace *trace)
{
	cleanup_close(&trace->fd);
	losses_free(&trace->losses);
	wall_free(&trace->wall);
}

void input_close(struct input *input)
{
	for (size_t i = 0; i < input->count; i++)
		trace_close(&input->traces[i]);
	free(input->traces);
	arena_free(&input->names);
}

int input_keep(struct input *input, struct kerf_err *err)
{
	struct trace *trace = &input->traces[0];
	if (trace->offset >= 0)
		return 0;

	AUTO_CLOSE int copy = import_scratch_file(err);
	char bytes[1 << 16];
	ssize_t got;
	TRY(copy);
	stream_catch_interrupt();
	for (int64_t tell_ns = monotonic_ns() + LONG_WAIT_NS;
	     (got = read(trace->fd, bytes, sizeof(bytes))) > 0 &&
	     write(copy, bytes, (size_t)got) == got;)
		if (monotonic_ns() >= tell_ns && input->voice) {
			input->voice->note(
				"%s must be read twice for this, so the answer waits for its end",
				trace->name);
			tell_ns = INT64_MAX;
		}
	stream_release_interrupt();
	trace->offset = 0;
	if (got || dup2(copy, trace->fd) < 0)
		return kerf_fail(
			err, errno,
			"%s must be read twice, but cannot be copied to a temporary file: %m",
			trace->name);
	return 0;
}

int input_choose_host(struct input *input, const char *word, struct kerf_err *err)
{
	size_t kept = 0;
	TRY(input_keep(input, err));
	for (size_t i = 0; i < input->count; i++) {
		AUTO(reader_closep) struct kerf_reader *reader = NULL;
		struct trace *trace = &input->traces[i];
		TRY(trace_open(trace, &reader, err));
		trace->host = hosts_find(reader, word, err);
		if (trace->host < 0 && (!input->is_folder || trace->host != -ENOENT))
			return kerf_fail(err, EINVAL, "--host %.80s: %s %s", word, trace->name,
					 err->message);
		trace->has_chosen_host = trace->hosts;
	}
	for (size_t i = 0; i < input->count; i++)
		if (input->traces[i].host >= 0)
			input->traces[kept++] = input->traces[i];
		else
			trace_close(&input->traces[i]);
	return (input->count = kept)
		       ? 0
		       : kerf_fail(err, ENOENT, "--host: the folder has no trace of %.80s", word);
}

int trace_needs_one_host(const struct trace *trace, const char *what, struct kerf_err *err)
{
	if (!trace_mixes_hosts(trace))
		return 0;
	return kerf_fail(
		err, EINVAL,
		"%s one host, and %s has %u; choose with --host, from those of 'kerf info'", what,
		trace->name, trace->hosts);
}

int trace_open(struct trace *trace, struct kerf_reader **ret, struct kerf_err *err)
{
	if (trace->fd >= 0 && trace->offset >= 0)
		lseek(trace->fd, trace->offset, SEEK_SET);
	int r = trace->fd < 0 ? kerf_reader_open(trace->path, ret, err)
			      : kerf_reader_open_fd(trace->fd, ret, err);
	if (r < 0)
		return kerf_fail(err, -r, "%s %s%s%s", trace->name, err->message,
				 r == -EILSEQ ? ", nor one that Kerf imports" : "",
				 r == -EILSEQ && trace_bytes(trace) > 1 << 20
					 ? ", to judge by its first MiB"
					 : "");
	trace->hosts = hosts_count(*ret);
	TRY(trace->has_chosen_host ? reader_adopt_facts(*ret, host_prefix(trace->host).text, err)
				   : 0);
	return wall_start(&trace->wall, kerf_reader_fact(*ret, "wall_ns"), err);
}

uint64_t trace_bytes(const struct trace *trace)
{
	struct stat st;
	return (trace->fd < 0 ? stat(trace->path, &st) : fstat(trace->fd, &st)) < 0
		       ? 0
		       : (uint64_t)st.st_size;
}

int trace_miss(const struct trace *trace, const char *option, int64_t time_ns, struct kerf_err *err)
{
	bool is_after = time_ns > trace->end_ns;
	struct short_text start = wall_show(&trace->wall, 0);
	return kerf_fail(
		err, ERANGE, "%s is %s %s of %s, which lasts %s%s%s", option,
		units_show(is_after ? (long double)time_ns - trace->end_ns : -(long double)time_ns,
			   "ns")
			.text,
		is_after ? "after the end" : "before the start", trace->name,
		units_show(trace->end_ns, "ns").text, *start.text ? " from " : "", start.text);
}
