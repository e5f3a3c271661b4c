#include "analyze/commands/report/page.h"

#include <signal.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>

#include "analyze/commands/staging.h"
#include "libtrace/tape.h"

#define DATA_PLACE "<!--data-->"
#define NOTE_START "kerf: "
#define MOST_NOTES 200
/* Of what one command prints. */
#define MOST_ANSWER_BYTES (1u << 20)

#ifdef PAGE_TEMPLATE
#define TEMPLATE_BYTES ".incbin \"" PAGE_TEMPLATE "\"\n"
#else
#define TEMPLATE_BYTES ""
#endif
extern const char page_template[] __attribute__((visibility("hidden")));
__asm__(".pushsection .rodata\npage_template:\n" TEMPLATE_BYTES ".byte 0\n.popsection");

int page_check(struct call *call)
{
	if (!strstr(page_template, DATA_PLACE))
		return kerf_fail(
			&call->err, ENOTSUP,
			"this kerf is built without its page: install npm and build it again, or build a release");
	if (!call_option(call, 'o'))
		return kerf_fail(&call->err, EINVAL,
				 "-o names the page to write, as in -o trace.html");
	if (call->table.format != TABLE_TEXT)
		return kerf_fail(&call->err, EINVAL,
				 "-o writes a page, and does not go with --json or --csv");
	return 0;
}

void page_free(struct page *page)
{
	buffer_free(&page->data);
	lexicon_free(&page->notes);
}

void page_put_row(struct buffer *out, const struct kerf_value *values, size_t count)
{
	struct kerf_value row = value_array(values, count);
	render_json(out, &row);
	buffer_byte(out, '\n');
}

/* In JSON a < is always within a string, and without it nothing can end the element. */
static void put_safely(struct buffer *out, struct buffer *lines)
{
	for (const char *at = buffer_string(lines); *at;) {
		size_t len = strcspn(at, "<");
		buffer_add(out, at, len);
		buffer_text(out, at[len] ? "\\u003c" : "");
		at += len + !!at[len];
	}
	out->failed |= lines->failed;
	lines->len = 0;
}

void page_add(struct page *page, const char *name, const char *about, struct buffer *lines)
{
	AUTO(buffer_free) struct buffer head = { 0 };
	PAGE_ROW(&head, value_string(name), value_string(about));
	buffer_text(&page->data, "<script type=\"application/x-ndjson\">");
	put_safely(&page->data, &head);
	put_safely(&page->data, lines);
	buffer_text(&page->data, "</script>\n");
}

int page_add_notes(struct page *page, const char *text)
{
	for (const char *end; page->notes.count < MOST_NOTES && (end = strchr(text, '\n'));
	     text = end + 1) {
		text += strncmp(text, NOTE_START, strlen(NOTE_START)) ? 0 : strlen(NOTE_START);
		if (!lexicon_number(&page->notes, text, (size_t)(end - text)))
			return kerf_no_memory(&page->call->err);
	}
	return 0;
}

/* The children know the trace by its descriptor, which would tell a reader nothing. */
static void read_all(const struct page *page, int fd, bool is_prose, struct buffer *out)
{
	AUTO(buffer_free) struct buffer raw = { 0 };
	const struct trace *trace = page->call->input.traces;
	char alias[32], *room;
	for (ssize_t got = 1; got > 0 && (room = buffer_reserve(&raw, 1 << 16));
	     raw.len += (size_t)MAX(got, 0))
		got = pread(fd, room, 1 << 16, (off_t)raw.len);
	snprintf(alias, sizeof(alias), "/dev/fd/%d", trace->fd);
	const char *at = buffer_string(&raw);
	for (const char *found; is_prose && (found = strstr(at, alias)); at = found + strlen(alias))
		buffer_printf(out, "%.*s%s", (int)(found - at), at, "the trace");
	buffer_text(out, at);
	out->failed |= raw.failed;
}

struct asking {
	const struct command *command;
	const char *const *words;
};

static int run_command(struct call *call, const void *context)
{
	const struct asking *a = context;
	const struct trace *trace = call->input.traces;
	const char *argv[2 * MAX_GIVEN_OPTIONS + 32] = { a->command->name, "--json" };
	char path[32];
	int count = 2;
	snprintf(path, sizeof(path), "/dev/fd/%d", trace->fd);
	argv[count++] = trace->fd < 0 ? trace->path : path;
	if (a->command->takes & TAKES_SELECTION)
		count += (int)call_list_selection(call, &call->query.arena, argv + count);
	for (const char *const *word = a->words; *word; word++)
		argv[count++] = *word;
	return command_main(a->command, count, (char **)argv);
}

int page_make(struct page *page, const char *name, const char *about,
	      int (*make)(struct call *call, const void *context), const void *context)
{
	AUTO(buffer_free) struct buffer lines = { 0 }, said = { 0 };
	AUTO_CLOSE int out = memfd_create("section", MFD_CLOEXEC),
		       errors = memfd_create("notes", MFD_CLOEXEC);
	struct call *call = page->call;
	int status = 0;
	signal(SIGCHLD, SIG_DFL);
	pid_t pid = out < 0 || errors < 0 ? -1 : fork();
	if (pid == 0) {
		prctl(PR_SET_PDEATHSIG, SIGKILL);
		dup2(out, STDOUT_FILENO);
		dup2(errors, STDERR_FILENO);
		if ((status = make(call, context)) < 0)
			terminal_note("%s", call->err.message);
		_exit(status < 0 ? EXIT_WRONG : status);
	}
	if (pid < 0 || waitpid(pid, &status, 0) < 0)
		return kerf_fail(&call->err, errno, "cannot start a process: %m");
	read_all(page, errors, true, &said);
	if (!WIFEXITED(status) || WEXITSTATUS(status) > EXIT_UNJUDGED)
		return kerf_fail(&call->err, EIO, "the process that makes the %s has died: %.1500s",
				 name, buffer_string(&said));
	if (WEXITSTATUS(status) == EXIT_WRONG) {
		said.len -= !!said.len;
		const char *last = strstr(buffer_string(&said), NOTE_START) ?: NOTE_START;
		while (strstr(last + 1, "\n" NOTE_START))
			last = strstr(last + 1, "\n" NOTE_START) + 1;
		return error_describe(&call->err, 0, "%s", last + strlen(NOTE_START)), 0;
	}
	read_all(page, out, false, &lines);
	if (make == run_command && lines.len > MOST_ANSWER_BYTES) {
		const char *end = memrchr(lines.data, '\n', MOST_ANSWER_BYTES)
					  ?: strchr(buffer_string(&lines), '\n');
		lines.len = end ? (size_t)(end - lines.data) + 1 : lines.len;
		buffer_printf(&said, "of the rows of %s, the page has only the first MiB\n", name);
	}
	page_add(page, name, about, &lines);
	TRY(page_add_notes(page, buffer_string(&said)));
	return 1;
}

int page_ask(struct page *page, const char *name, const char *about, const struct command *command,
	     const char *const *words)
{
	return page_make(page, name, about, run_command, &(struct asking){ command, words });
}

void page_put_selection(const struct call *call, struct buffer *out)
{
	AUTO(arena_free) struct arena arena = { 0 };
	const char *words[2 * MAX_GIVEN_OPTIONS];
	struct kerf_value values[2 * MAX_GIVEN_OPTIONS];
	size_t count = call_list_selection(call, &arena, words);
	for (size_t i = 0; i < count; i++)
		values[i] = value_string(words[i]);
	page_put_row(out, values, count);
}

int page_write(struct page *page)
{
	AUTO(staging_close) struct staging output = { .fd = -1 };
	AUTO(buffer_free) struct buffer notes = { 0 };
	struct kerf_err *err = &page->call->err;
	const char *place = strstr(page_template, DATA_PLACE), *rest = place + strlen(DATA_PLACE);
	for (size_t i = 1; i <= page->notes.count; i++)
		PAGE_ROW(&notes, page->notes.texts[i]);
	page_add(page, "notes", NULL, &notes);
	TRY(buffer_check(&page->data, err));
	TRY(staging_open_file(&output, call_option(page->call, 'o'), err));
	TRY(tape_write_to_fd(&output.fd, page_template, (size_t)(place - page_template), err));
	TRY(tape_write_to_fd(&output.fd, page->data.data, page->data.len, err));
	TRY(tape_write_to_fd(&output.fd, rest, strlen(rest), err));
	return staging_commit(&output, err);
}
