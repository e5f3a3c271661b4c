#include "analyze/view/process_text.h"

#include <signal.h>
#include <stdio.h>
#include <stdlib.h>

#include "analyze/view/render.h"
#include "analyze/view/terminal.h"

#define CUT_MARK " [argv cut]"
#define ARROW " → "

/* A command line is shortened from so many of its words. */
#define MOST_WORDS 256
/* Less of a word than this says nothing. */
#define LEAST_WORD_WIDTH 12

/* How much a word of a command line tells, the most first. */
enum worth {
	WORTH_OPERAND,
	WORTH_OUTPUT,
	WORTH_OPTION,
	WORTHS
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

/* The chosen words, with an ellipsis for each stretch of the others. */
static void put_chosen(struct buffer *out, const struct kerf_value *words, const bool *chosen,
		       size_t count)
{
	for (size_t i = 0; i < count; i++) {
		if (!chosen[i] && !chosen[i - 1])
			continue;
		buffer_text(out, i ? " " : "");
		if (chosen[i])
			render_readable(out,
					&(struct kerf_value){ KERF_ARRAY, 1, .items = &words[i] },
					NULL);
		else
			buffer_text(out, "…");
	}
}

static void put_shortened(struct buffer *out, const struct kerf_value *argv, size_t room)
{
	struct kerf_value words[MOST_WORDS + 1];
	bool chosen[MOST_WORDS + 1] = { true }, has_operand = false;
	size_t start = out->len, known = MIN(argv->size, MOST_WORDS),
	       count = MIN(argv->size, known + 1);
	memcpy(words, argv->items, count * sizeof(*words));
	words[0] = last_part(words[0]);

	for (enum worth worth = 0; worth < WORTHS; worth++)
		for (size_t i = 1; i < known; i++) {
			if (worth_of(&argv->items[i]) != worth)
				continue;
			chosen[i] = true;
			for (int tries = 0; tries < 2; tries++) {
				words[i] = tries ? last_part(words[i]) : words[i];
				out->len = start;
				put_chosen(out, words, chosen, count);
				if (fits(out, start, room))
					break;
			}
			if (fits(out, start, room)) {
				has_operand |= worth == WORTH_OPERAND;
			} else if (worth == WORTH_OPERAND && !has_operand) {
				/* Such as the script of sh -c: its start is the best there is. */
				out->len = start;
				chosen[i - 1] |= i == 2 && words[1].size < LEAST_WORD_WIDTH;
				put_chosen(out, words, chosen, count);
				return;
			} else {
				chosen[i] = false;
				break;
			}
		}
	out->len = start;
	put_chosen(out, words, chosen, count);
}

void process_put_command(struct buffer *out, const struct tree *tree, const struct tree_exec *exec,
			 size_t room)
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
			put_shortened(out, &argv, room);
			text_shorten(out, start, room);
		}
	}
	buffer_text(out, mark);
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

struct short_text process_status(const struct tree_node *node)
{
	struct short_text out = { "?" };
	const char *name =
		node->signal > 0 && node->signal < NSIG ? sigabbrev_np(node->signal) : NULL;
	if (node->fate == FATE_RUNNING)
		return (struct short_text){ "running" };
	if (node->fate == FATE_LOST)
		return (struct short_text){ "lost sight" };
	if (name)
		snprintf(out.text, sizeof(out.text), "SIG%s", name);
	else if (node->signal > 0)
		snprintf(out.text, sizeof(out.text), "signal %d", node->signal);
	else if (node->exit_code >= 0)
		snprintf(out.text, sizeof(out.text), "%d", node->exit_code);
	return out;
}
