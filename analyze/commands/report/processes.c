/* A report's processes, and the critical path through them. */
#include "analyze/commands/census.h"
#include "analyze/commands/report/page.h"
#include "analyze/model/explanation.h"

#define MOST_PROCESSES 60000
#define MOST_LINKS 30000
#define COMMAND_BYTES (5u << 20)
#define MOST_COMMAND_BYTES 4096

static int compare_longest(const void *a, const void *b)
{
	return COMPARE(*(const int64_t *)b, *(const int64_t *)a);
}

/* The greatest weight that does not fit; it sorts them. */
static int64_t find_bar(int64_t *weights, size_t count, size_t most)
{
	qsort(weights, count, sizeof(*weights), compare_longest);
	return count > most ? weights[most] : INT64_MIN;
}

/* Of equals, every so many are kept. */
static int64_t weigh(int64_t time_ns, size_t place, bool is_notable)
{
	return (is_notable ? INT64_C(1) << 62 : 0) | MIN(MAX(time_ns, 0), INT64_C(1) << 45) << 16 |
	       (int64_t)(hash_word(0, place) & 0xffff);
}

static int64_t weigh_node(const struct tree *tree, uint32_t place)
{
	return weigh(node_seen_ns(tree->nodes[place]), place,
		     tree->nodes[place]->above == TREE_NONE && place == tree->command);
}

static void put_node(const struct tree *tree, const struct tree_node *node, int64_t parent,
		     size_t room, struct buffer *text, struct buffer *out)
{
	struct kerf_value argv = tree_argv(tree, node->exec);
	text->len = 0;
	if (argv.kind)
		render_readable(text, &argv, NULL);
	if (text->len > room) {
		text->len = terminal_fit(text->data, room, room);
		buffer_text(text, "…");
	}
	PAGE_ROW(out, value_if_known(parent), value_signed(node->pid), value_signed(node->first_ns),
		 value_signed(node_seen_ns(node)), page_cut(exec_part(node->exec, IMAGE_COMM), 64),
		 value_string(argv.kind ? buffer_string(text) : NULL),
		 value_if_known(node->usage[USAGE_CPU]), value_if_known(node->usage[USAGE_RUNQ]),
		 value_if_known(node_memory_bytes(node)), value_if_known(node->usage[USAGE_READ]),
		 value_if_known(node->usage[USAGE_WRITE]), value_if_known(node->exit_code),
		 value_if_known(node->signal ?: -1), value_unsigned(node->fate));
}

static void put_links(const struct critical_path *path, const int64_t *rows, int64_t *weights,
		      struct buffer *out)
{
	for (size_t i = 0; i < path->count; i++)
		weights[i] = weigh(link_end_ns(path, i) - path->links[i].from_ns, i, false);
	int64_t bar = find_bar(weights, path->count, MOST_LINKS);
	for (size_t i = 0; i < path->count; i++) {
		struct path_link link = path->links[i];
		int64_t length_ns = link_end_ns(path, i) - link.from_ns;
		if (link.place != TREE_NONE && rows[link.place] >= 0 &&
		    weigh(length_ns, i, false) > bar)
			PAGE_ROW(out, value_signed(rows[link.place]), value_signed(link.from_ns),
				 value_signed(length_ns));
	}
}

/* The longest are kept, each below its nearest ancestor that is. */
static int put_tree(struct census *census)
{
	struct tree *tree = &census->tree;
	struct kerf_err *err = &census->call->err;
	AUTO(explanation_free) struct explanation e = { 0 };
	AUTO(buffer_free) struct buffer out = { 0 }, text = { 0 };
	tree_keep_main_execs(tree);
	TRY(explanation_make(&e, tree, err));
	AUTO_FREE int64_t *weights = calloc(MAX(tree->count, e.path.count) + 1, sizeof(*weights)),
			  *rows = calloc(tree->count + 1, sizeof(*rows));
	if (!weights || !rows)
		return kerf_no_memory(err);

	int64_t kept = 0;
	for (uint32_t i = 0; i < tree->count; i++)
		weights[i] = weigh_node(tree, i);
	int64_t bar = find_bar(weights, tree->count, MOST_PROCESSES);
	for (uint32_t i = 0; i < tree->count; i++)
		kept += weigh_node(tree, i) > bar;
	PAGE_ROW(&out, value_unsigned(tree->count), value_signed(kept),
		 value_unsigned(e.path.count));
	size_t room = MIN(COMMAND_BYTES / (size_t)MAX(kept, 1), MOST_COMMAND_BYTES);
	for (uint32_t i = 0, next = 0; i < tree->count; i++) {
		uint32_t above = tree->nodes[i]->above;
		int64_t parent = above == TREE_NONE ? -1 : rows[above];
		bool is_kept = weigh_node(tree, i) > bar;
		rows[i] = is_kept ? next++ : parent;
		if (is_kept)
			put_node(tree, tree->nodes[i], parent, room, &text, &out);
	}
	put_links(&e.path, rows, weights, &out);
	return terminal_print(&out, err);
}

int report_processes(struct call *call, const void *context UNUSED)
{
	return census_run(
		&(struct census){ .call = call, .keeps_samples = true, .take = put_tree });
}
