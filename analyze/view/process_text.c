#include "analyze/view/process_text.h"

#include <signal.h>
#include <stdio.h>

#include "analyze/view/render.h"
#include "analyze/view/terminal.h"
#include "format/cleanup.h"

#define CUT_MARK " [argv cut]"
#define ARROW " → "
/* A command line is shortened from so many of its words. */
#define MOST_WORDS 256
/* A lone option that is shorter stays before an operand that is cut. */
#define SHORT_OPTION_BYTES 12

/* How much a word of a command line tells, the most first. */
enum worth {
	WORTH_OPERAND,
	WORTH_OUTPUT,
	WORTH_OPTION
};

static size_t width_from(const struct buffer *out, size_t start)
{
	return out->len > start ? terminal_width(out->data + start, out->len - start) : 0;
}

static bool fits(const struct buffer *out, size_t start, size_t room)
{
	return out->len - start <= room || width_from(out, start) <= room;
}

static size_t less(size_t room, size_t used)
{
	return room == SIZE_MAX ? room : room - MIN(room, used);
}

void text_shorten(struct buffer *out, size_t start, size_t room)
{
	if (fits(out, start, room))
		return;
	out->len = start + terminal_fit(out->data + start, out->len - start, less(room, 1));
	buffer_text(out, room ? "…" : "");
}

void process_put_name(struct buffer *out, const struct tree_exec *exec, size_t room)
{
	struct kerf_value comm = exec_part(exec, IMAGE_COMM);
	size_t start = out->len;
	if (comm.kind == KERF_ABSENT)
		buffer_text(out, "(name unknown)");
	else
		render_readable(out, &comm, NULL);
	text_shorten(out, start, room);
}

static bool starts_with(const struct kerf_value *word, const char *prefix)
{
	return word->size >= strlen(prefix) && !memcmp(word->text, prefix, strlen(prefix));
}

/* Compilers have the longest command lines, and these options of theirs take the next word. */
static bool takes_value(const struct kerf_value *word)
{
	static const char *const options[] = {
		"-D",	       "-I",	    "-L",	"-MD",
		"-MF",	       "-MMD",	    "-MQ",	"-MT",
		"-U",	       "-dumpbase", "-dumpdir", "-dumpbase-ext",
		"-imultiarch", "-include",  "-isystem", "-dynamic-linker",
		"-plugin",     "-z",
	};
	for (size_t i = 0; starts_with(word, "-") && i < COUNT_OF(options); i++)
		if (value_is_text(word, options[i]))
			return true;
	return false;
}

static enum worth worth_of(const struct kerf_value *word)
{
	if (starts_with(word, "-") || starts_with(word, "/tmp/cc") || takes_value(word - 1))
		return WORTH_OPTION;
	return value_is_text(word - 1, "-o") ? WORTH_OUTPUT : WORTH_OPERAND;
}

static struct kerf_value last_part(struct kerf_value path)
{
	const char *slash = path.size ? memrchr(path.text, '/', path.size - 1) : NULL;
	bool is_path = slash && !starts_with(&path, "-");
	for (uint32_t i = 0; i < path.size; i++)
		is_path &= !strchr(" \t\n|;*=$", path.text[i]);
	return is_path ? value_text(slash + 1, (size_t)(path.text + path.size - slash - 1)) : path;
}

/* A command line that is being shortened. A word past the most stands for all the later ones. */
struct choice {
	struct buffer *out;
	size_t start, room, count;
	struct kerf_value words[MOST_WORDS + 1];
	bool chosen[MOST_WORDS + 1];
};

/* Writes the chosen words anew, with an ellipsis for each stretch of others. True if they fit. */
static bool put_chosen(const struct choice *c)
{
	c->out->len = c->start;
	for (size_t i = 0; i < c->count; i++) {
		struct kerf_value word = value_array(&c->words[i], 1);
		if (i && !c->chosen[i] && !c->chosen[i - 1])
			continue;
		buffer_text(c->out, i ? " " : "");
		if (c->chosen[i])
			render_readable(c->out, &word, NULL);
		else
			buffer_text(c->out, "…");
	}
	return fits(c->out, c->start, c->room);
}

/* Adds a word, with its value if it takes one, as far as they fit. A path may lose its folders. */
static bool choose(struct choice *c, size_t i)
{
	size_t last = i + (takes_value(&c->words[i]) && i + 1 < MIN(c->count, MOST_WORDS));
	c->chosen[i] = c->chosen[last] = true;
	if (put_chosen(c))
		return true;
	c->words[i] = last_part(c->words[i]);
	return c->chosen[i] = c->chosen[last] = put_chosen(c);
}

static void put_shortened(struct buffer *out, const struct kerf_value *argv, size_t room,
			  enum worth least)
{
	struct choice c = { .out = out,
			    .start = out->len,
			    .room = room,
			    .count = MIN(argv->size, MOST_WORDS + 1),
			    .chosen = { true } };
	bool has_operand = false;
	memcpy(c.words, argv->items, c.count * sizeof(*c.words));
	c.words[0] = last_part(c.words[0]);

	for (enum worth worth = 0; worth <= least; worth++)
		for (size_t i = 1; i < MIN(c.count, MOST_WORDS); i++) {
			if (c.chosen[i] || worth_of(&argv->items[i]) != worth)
				continue;
			bool is_first = worth == WORTH_OPERAND && !TAKE(has_operand, true);
			if (choose(&c, i))
				continue;
			if (!is_first)
				break;
			/* Such as the script of sh -c: its start is the best there is. */
			c.chosen[i] = true;
			c.chosen[1] |= i == 2 && c.words[1].size < SHORT_OPTION_BYTES;
			put_chosen(&c);
			return;
		}
	put_chosen(&c);
}

static void put_command(struct buffer *out, const struct tree *tree, const struct tree_exec *exec,
			size_t room, enum worth least)
{
	struct kerf_value argv = tree_argv(tree, exec);
	const char *mark = exec && exec->argv_cut ? CUT_MARK : "";
	size_t start = out->len;
	room = less(room, strlen(mark));
	if (argv.kind == KERF_ABSENT || !argv.size) {
		process_put_name(out, exec, room);
	} else {
		render_readable(out, &argv, NULL);
		if (!fits(out, start, room)) {
			out->len = start;
			put_shortened(out, &argv, room, least);
			text_shorten(out, start, room);
		}
	}
	buffer_text(out, mark);
}

void process_put_command(struct buffer *out, const struct tree *tree, const struct tree_exec *exec,
			 size_t room)
{
	put_command(out, tree, exec, room, WORTH_OPTION);
}

void process_put_brief(struct buffer *out, const struct tree *tree, const struct tree_exec *exec,
		       size_t room)
{
	put_command(out, tree, exec, room, WORTH_OUTPUT);
}

/* The execs before the last, the first of them first: in full, or as names. */
static void put_earlier(struct buffer *out, const struct tree *tree, const struct tree_exec *last,
			bool in_full)
{
	size_t count = 0;
	const struct tree_exec **execs = tree_list_earlier(last, &count);
	out->failed |= !execs;
	for (size_t i = 0; execs && i < count; i++) {
		if (in_full)
			process_put_command(out, tree, execs[i], SIZE_MAX);
		else
			process_put_name(out, execs[i], SIZE_MAX);
		buffer_text(out, ARROW);
	}
	free(execs);
}

void process_put_execs(struct buffer *out, const struct tree *tree, const struct tree_node *node,
		       size_t room)
{
	size_t start = out->len;
	if (!node->has_executed) {
		buffer_text(out, node->exec ? "(fork) " : "");
		process_put_name(out, node->exec, less(room, out->len - start));
		return;
	}
	if (node->exec->earlier) {
		put_earlier(out, tree, node->exec, true);
		process_put_command(out, tree, node->exec, SIZE_MAX);
		if (fits(out, start, room))
			return;
		out->len = start;
		put_earlier(out, tree, node->exec, false);
		if (!fits(out, start, room / 2)) {
			out->len = start;
			buffer_text(out, "…" ARROW);
		}
	}
	process_put_command(out, tree, node->exec, less(room, width_from(out, start)));
}

void process_put_thread(struct buffer *out, const struct tree_thread *thread)
{
	buffer_text(out, "{");
	if (thread->comm.kind == KERF_ABSENT)
		buffer_text(out, "thread");
	else
		render_readable(out, &thread->comm, NULL);
	buffer_text(out, "}");
}

struct short_text process_status(const struct tree_node *node)
{
	struct short_text out = { "?" };
	const char *name =
		node->signal > 0 && node->signal < NSIG ? sigabbrev_np(node->signal) : NULL;
	if (node->fate == FATE_RUNNING)
		return (struct short_text){ "running" };
	if (node->fate == FATE_LOST)
		return (struct short_text){ "lost sight" };
	if (node->fate == FATE_UNKNOWN && node->is_recalled && !node_seen_ns(node))
		return (struct short_text){ "earlier" };
	if (name)
		snprintf(out.text, sizeof(out.text), "SIG%s", name);
	else if (node->signal > 0)
		snprintf(out.text, sizeof(out.text), "signal %d", node->signal);
	else if (node->exit_code >= 0)
		snprintf(out.text, sizeof(out.text), "%d", node->exit_code);
	return out;
}
