/* Puts the selected nodes of a tree in order. A tree can be a million deep, so nothing recurses. */
#include "analyze/model/tree.h"
#include "format/cleanup.h"

/* By id; 0 stands for the top, and for none. */
struct link {
	uint32_t first, next;
};

/* A parent that a checkpoint supplied may have been seen later than its child: any order goes. */
static void link_children(const struct tree *tree, struct link *links)
{
	for (uint32_t id = (uint32_t)tree->count; id; id--)
		links[id].next = TAKE(links[tree->nodes[id - 1]->parent_id].first, id);
}

/* Lists the selected in order, and sets each node's above and size. */
static size_t list_selected(const struct tree *tree, const struct link *links,
			    struct tree_node **order)
{
	uint32_t count = 0, above = TREE_NONE;
	for (uint32_t id = links[0].first; id;) {
		struct tree_node *node = tree->nodes[id - 1];
		node->above = above;
		if (node->selected) {
			order[count] = node;
			above = count++;
		}
		if (links[id].first) {
			id = links[id].first;
			continue;
		}
		for (;; node = tree->nodes[node->parent_id - 1]) {
			node->size = node->selected ? count - above : 0;
			above = node->above;
			if (links[node->id].next || !node->parent_id)
				break;
		}
		id = links[node->id].next;
	}
	return count;
}

int tree_arrange(struct tree *tree, struct kerf_err *err)
{
	AUTO_FREE struct link *links = calloc(tree->count + 1, sizeof(*links));
	AUTO_FREE struct tree_node **order = calloc(tree->count + 1, sizeof(struct tree_node *));
	if (!links || !order)
		return kerf_no_memory(err);
	link_children(tree, links);
	tree->seen_count = tree->count;
	tree->capacity = tree->count = list_selected(tree, links, order);
	free(tree->nodes);
	tree->nodes = TAKE_PTR(order);

	tree->command = TREE_NONE;
	for (uint32_t i = 0; i < tree->count; i++) {
		const struct tree_node *node = tree->nodes[i];
		tree->command = node->is_command ? i : tree->command;
		tree->first_ns = i ? MIN(tree->first_ns, node->first_ns) : node->first_ns;
		tree->last_ns = i ? MAX(tree->last_ns, node->last_ns) : node->last_ns;
	}
	return 0;
}
