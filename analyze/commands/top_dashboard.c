/* top -t: feeds the dashboard with samples and keys, and keeps only so much of the past. */
#include <fcntl.h>
#include <poll.h>
#include <stdio.h>
#include <sys/mman.h>
#include <time.h>

#include "analyze/commands/top.h"
#include "analyze/view/dashboard.h"
#include "analyze/view/process_text.h"
#include "format/text.h"

#define HISTORY_BYTES (32u << 20)
#define LEAST_HISTORY 8
#define POLL_MS 100
#define MESSAGE_NS (6 * NS_PER_S)
#define SOURCE_WIDTH 24

struct session {
	struct top *top;
	struct dashboard view;
	int keys_fd;
	int notes_fd, stderr_fd; /* messages go to the first while the screen is up */
	off_t notes_seen;
	bool is_stale, is_quitting, has_more; /* the last: the file goes on after the history */
	int64_t next_draw_ns, message_until_ns;
	unsigned recordings;
	struct buffer source, recording;
	struct kerf_err failure; /* of drawing, which the reader would describe as its own */
};

static int64_t now_ns(void)
{
	struct timespec now;
	clock_gettime(CLOCK_MONOTONIC, &now);
	return now.tv_sec * NS_PER_S + now.tv_nsec;
}

static int divert_notes(struct session *s)
{
	s->notes_fd = memfd_create("messages", MFD_CLOEXEC);
	s->stderr_fd = fcntl(STDERR_FILENO, F_DUPFD_CLOEXEC, 3);
	if (s->notes_fd < 0 || s->stderr_fd < 0 || fcntl(s->notes_fd, F_SETFL, O_APPEND) < 0 ||
	    dup2(s->notes_fd, STDERR_FILENO) < 0)
		return kerf_fail(&s->top->call->err, errno, "cannot set messages aside: %m");
	return 0;
}

static void release_notes(struct session *s)
{
	char bytes[4096];
	ssize_t got;
	if (s->stderr_fd >= 0 && dup2(s->stderr_fd, STDERR_FILENO) >= 0)
		for (off_t at = 0; (got = pread(s->notes_fd, bytes, sizeof(bytes), at)) > 0;
		     at += got)
			fwrite(bytes, (size_t)got, 1, stderr);
	cleanup_close(&s->stderr_fd);
	cleanup_close(&s->notes_fd);
}

/* The latest message shows for a while. */
static void take_notes(struct session *s)
{
	char bytes[1024];
	AUTO(buffer_free) struct buffer line = { 0 };
	ssize_t got = pread(s->notes_fd, bytes, sizeof(bytes), s->notes_seen);
	if (got > 0) {
		const char *before = memrchr(bytes, '\n', (size_t)got - 1),
			   *start = before ? before + 1 : bytes;
		text_escape(&line, start, (size_t)(bytes + got - 1 - start), "");
		text_shorten(&line, 0, (size_t)MAX(s->view.columns, 80));
		s->notes_seen += got;
	} else if (!*s->view.message || now_ns() < s->message_until_ns) {
		return;
	}
	snprintf(s->view.message, sizeof(s->view.message), "%s", buffer_string(&line));
	s->message_until_ns = now_ns() + MESSAGE_NS;
	s->is_stale = true;
}

/* Only the first recording to a name that -o gave replaces a file. Others get a number. */
static int start_recording(struct session *s)
{
	struct top *top = s->top;
	const char *path = top->output ?: "top.kerf", *suffix = strrchr(path, '.');
	AUTO(buffer_free) struct buffer name = { 0 };
	if (!suffix || strchr(suffix, '/'))
		suffix = strchr(path, '\0');
	do {
		name.len = 0;
		if (++s->recordings == 1)
			buffer_text(&name, path);
		else
			buffer_printf(&name, "%.*s-%u%s", (int)(suffix - path), path, s->recordings,
				      suffix);
	} while ((!top->output || s->recordings > 1) && access(buffer_string(&name), F_OK) == 0);
	s->recording.len = 0;
	text_escape_string(&s->recording, buffer_string(&name));
	return top_start_writer(top, buffer_string(&name));
}

static int toggle_recording(struct session *s)
{
	if (!s->top->is_live)
		terminal_note("only live mode records");
	else if (!s->top->writer)
		return start_recording(s);
	else if (top_stop_writer(s->top))
		terminal_note("wrote %s", buffer_string(&s->recording));
	return 0;
}

/* Moves the cursor to its goal, or as near as the history allows. */
static void pursue_goal(struct session *s)
{
	const struct history *h = &s->top->history;
	struct dashboard *view = &s->view;
	if (view->goal_ns == GOAL_NONE || !s->top->origin)
		return;
	if (view->cursor < h->first || view->cursor >= h->end ||
	    history_sample(h, view->cursor)->until_ns >= view->goal_ns)
		view->cursor = h->first;
	while (view->cursor < h->end - 1 &&
	       history_sample(h, view->cursor)->until_ns < view->goal_ns)
		view->cursor++;
	if (history_sample(h, view->cursor)->until_ns >= view->goal_ns)
		view->goal_ns = GOAL_NONE;
}

static int draw(struct session *s)
{
	struct top *top = s->top;
	int64_t start_ns = now_ns();
	s->view.origin = top->origin;
	s->view.wall = top_wall(top);
	s->view.clock = &top->trace->wall;
	s->view.has_rest = top_sees_all(top);
	s->view.recording = top->writer ? buffer_string(&s->recording) : NULL;
	s->is_stale = false;
	pursue_goal(s);
	TRY(dashboard_draw(&s->view, &s->failure));

	/* However much there is to draw, that takes at most a fifth of the time. */
	s->next_draw_ns = now_ns() + 4 * (now_ns() - start_ns);
	return 0;
}

/* Draws, and waits a little for a key or for bytes. 1 if fd, which may be -1, has some. */
static int take_turn(struct session *s, int fd)
{
	struct pollfd fds[] = { { fd, POLLIN, 0 }, { s->keys_fd, POLLIN, 0 } };
	top_check_writer(s->top);
	take_notes(s);
	if (s->is_stale && now_ns() >= s->next_draw_ns)
		TRY(draw(s));
	poll(fds, COUNT_OF(fds), POLL_MS);
	s->is_quitting |= top_is_interrupted() || fds[1].revents & (POLLHUP | POLLERR);
	for (int key; !s->is_quitting && (key = screen_key()) != PRESSED_NOTHING;) {
		enum wish wish = dashboard_press(&s->view, key);
		s->is_quitting = wish == WISH_QUIT;
		s->is_stale = true;
		s->next_draw_ns = 0;
		s->message_until_ns = now_ns() + MESSAGE_NS;
		if (wish == WISH_RECORD && toggle_recording(s) < 0)
			terminal_note("%s", s->top->call->err.message);
		if (s->view.goal_ns != GOAL_NONE)
			break; /* the next key starts from where this one leads */
	}
	return s->is_quitting ? TOP_ENOUGH : fds[0].revents != 0;
}

static int wait_for_bytes(void *top, int fd)
{
	int r;
	while (!(r = take_turn(((struct top *)top)->display, fd)))
		;
	return MIN(r, 0);
}

/* A stream's oldest samples give way. A file is read until the cursor is amid a full history. */
static int on_sample(struct top *top)
{
	struct session *s = top->display;
	struct history *h = &top->history;
	int64_t count = h->end - h->first, first = h->first + count / 4;
	s->is_stale = true;
	pursue_goal(s);
	s->is_quitting |= top_is_interrupted();
	if (s->is_quitting)
		return TOP_ENOUGH;
	if (h->bytes < HISTORY_BYTES || count < LEAST_HISTORY)
		return 0;
	if (!s->view.is_stream && (first = MIN(first, s->view.cursor - count / 2)) <= h->first)
		return TOP_ENOUGH;
	history_trim(h, first);
	return 0;
}

static bool needs_reading(const struct session *s)
{
	const struct history *h = &s->top->history;
	const struct dashboard *view = &s->view;
	bool has_earlier = h->first > s->top->origin;
	if (view->is_stream)
		return false;
	if (view->goal_ns != GOAL_NONE)
		return (has_earlier && view->goal_ns <= history_sample(h, h->first)->from_ns) ||
		       (s->has_more && view->goal_ns > history_sample(h, h->end - 1)->until_ns);
	return (has_earlier && view->cursor + 1 < MIN(h->first + view->samples, h->end)) ||
	       (s->has_more && view->cursor >= h->end);
}

static int read_samples(struct session *s)
{
	struct top *top = s->top;
	if (!s->view.is_stream) {
		screen_fill(0, screen_print(0, 0, INK_BOLD, "Reading %s", s->view.source),
			    INK_PLAIN, " ");
		screen_end();
	}
	int r = top_read(top, &top->call->input.traces[0]);
	if (r < 0 && *s->failure.message)
		top->call->err = s->failure;
	s->has_more = r > 0 && !top->is_past_end;
	s->view.is_over = s->is_stale = true;
	return r < 0 ? r : top->origin || s->is_quitting ? 0 : top_fail_empty(top);
}

static int show(struct session *s)
{
	struct top *top = s->top;
	struct call *call = top->call;
	TRY(divert_notes(s));
	top_catch_signals();
	TRY(s->keys_fd = screen_open(&call->err));
	TRY(top->is_live ? top_start_live(top) : 0);
	TRY(top->output ? start_recording(s) : 0);

	const struct trace *trace = top->trace = &call->input.traces[0];
	text_escape_string(&s->source, top->is_live ? "live" : basename(trace->name));
	text_shorten(&s->source, 0, SOURCE_WIDTH);
	s->view.source = buffer_string(&s->source);
	s->view.is_stream = trace->offset < 0;
	s->view.goal_ns = s->view.is_stream ? GOAL_LATEST : GOAL_NONE;
	if (s->view.is_stream && wait_for_bytes(top, trace->fd) < 0)
		return 0; /* it was ended before the stream began */
	TRY(read_samples(s));
	while (!s->is_quitting && !top->duration) {
		int r = take_turn(s, -1);
		if (r < 0 && r != TOP_ENOUGH)
			return kerf_fail(&call->err, -r, "%s", s->failure.message);
		if (!s->is_quitting && needs_reading(s))
			TRY(read_samples(s));
	}
	return 0;
}

int top_show_dashboard(struct top *top)
{
	struct call *call = top->call;
	if (!isatty(STDOUT_FILENO))
		return kerf_fail(&call->err, EINVAL,
				 "-t needs a terminal; without it, top prints text");
	TRY(call_needs_one_trace(call, "-t shows"));

	struct session s = { .top = top,
			     .is_stale = true,
			     .view = { .history = &top->history,
				       .table = &top->digest,
				       .kinds = top->kinds,
				       .samples = (int64_t)top->samples,
				       .zoom = 1 } };
	top->display = &s;
	top->sampled = on_sample;
	top->wait = wait_for_bytes;
	int r = show(&s);
	screen_close();
	r = top_stop_live(top, r);
	release_notes(&s);
	top->display = NULL;
	digest_free(&s.view.chart);
	buffer_free(&s.source);
	buffer_free(&s.recording);
	return r;
}
