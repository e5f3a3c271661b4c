#include "libtrace/state/variables.h"

#include <stdatomic.h>
#include <stdlib.h>

#include "libtrace/state/statement.h"

/* Each set counts its epochs in a range of its own. */
#define EPOCH_BITS 40

void variables_init(struct variables *variables, size_t limit)
{
	static atomic_uint sets;
	*variables = (struct variables){
		.limit = limit,
		.epoch = (uint64_t)(atomic_fetch_add(&sets, 1) + 1) << EPOCH_BITS,
	};
}

void variables_free(struct variables *variables)
{
	size_t at = 0;
	for (struct variable *node; (node = slots_next(&variables->nodes, &at));) {
		held_free(&node->held);
		free(node);
	}
	slots_free(&variables->nodes);
	variables->root = (struct variable){ 0 };
	variables->epoch++;
}

struct variable *variables_child(const struct variables *variables, const struct variable *parent,
				 const struct kerf_value *key)
{
	SLOTS_FOR_EACH (slot, &variables->nodes, value_hash(parent->hash, key)) {
		struct variable *node = slot->item;
		if (node->parent == parent && !value_compare(&node->key, key))
			return node;
	}
	return NULL;
}

static bool has_path(const struct variable *node, const struct kerf_value *keys, size_t count)
{
	if (node->depth != count)
		return false;
	while (count && !value_compare(&node->key, &keys[count - 1]))
		node = node->parent, count--;
	return !count;
}

struct variable *variables_find(struct variables *variables, const struct kerf_value *keys,
				size_t count)
{
	uint64_t hash = variables->root.hash;
	for (size_t i = 0; i < count; i++)
		hash = value_hash(hash, &keys[i]);
	SLOTS_FOR_EACH (slot, &variables->nodes, hash)
		if (has_path(slot->item, keys, count))
			return slot->item;
	return count ? NULL : &variables->root;
}

static struct variable *add_child(struct variables *variables, struct variable *parent,
				  const struct kerf_value *key)
{
	struct variable *node = malloc(sizeof(*node) + value_extent(key));
	if (!node)
		return NULL;
	char *key_memory = (char *)(node + 1);
	*node = (struct variable){
		.depth = (uint8_t)(parent->depth + 1),
		.parent = parent,
		.previous = parent->last,
		.hash = value_hash(parent->hash, key),
		.key = value_copy(key, &key_memory),
	};
	if (!slots_add(&variables->nodes, node->hash, node)) {
		free(node);
		return NULL;
	}
	*(parent->last ? &parent->last->next : &parent->first) = node;
	parent->last = node;
	return node;
}

static int clear_value(struct variables *variables, struct variable *node)
{
	if (node->held.value.kind == KERF_ABSENT)
		return 0;
	if (node->watchers)
		TRY(variables->listener.clearing(variables->listener.context, node));
	held_free(&node->held);
	variables->epoch++;
	return 0;
}

static void unlink_node(struct variables *variables, struct variable *node)
{
	*(node->previous ? &node->previous->next : &node->parent->first) = node->next;
	*(node->next ? &node->next->previous : &node->parent->last) = node->previous;
	slots_remove(&variables->nodes, node->hash, node);
	free(node);
}

static int remove_children(struct variables *variables, struct variable *node)
{
	for (struct variable *child = node->first, *next; child; child = next) {
		next = child->next;
		TRY(remove_children(variables, child));
		TRY(clear_value(variables, child));
		unlink_node(variables, child);
	}
	return 0;
}

int variables_remove(struct variables *variables, struct variable *node)
{
	TRY(remove_children(variables, node));
	TRY(clear_value(variables, node));
	while (node->parent && !node->first) {
		struct variable *parent = node->parent;
		unlink_node(variables, node);
		node = parent;
	}
	return 0;
}

int variables_set(struct variables *variables, const struct kerf_value *keys, size_t count,
		  const struct kerf_value *value, int32_t pid, struct variable **ret,
		  struct kerf_err *err)
{
	struct variable *node = &variables->root, *child;
	size_t depth = 0;
	for (; depth < count && (child = variables_child(variables, node, &keys[depth])); depth++)
		node = child;
	*ret = node;
	if (depth == count && node->held.value.kind != KERF_ABSENT) {
		node->by_pointer |= keys_have_pointer(keys, count);
		return variables_update(variables, node, value, pid, err);
	}
	if (variables->nodes.count + count - depth > variables->limit)
		return -ENOSPC;

	/* A hash that is assigned becomes a leaf, and a leaf that is indexed becomes a hash. */
	TRY(depth == count ? remove_children(variables, node) : clear_value(variables, node));
	for (; depth < count; depth++)
		if (!(node = add_child(variables, node, &keys[depth])))
			return kerf_no_memory(err);
	if (!held_set(&node->held, value))
		return kerf_no_memory(err);
	node->pid = pid;
	node->by_pointer = keys_have_pointer(keys, count);
	*ret = node;

	const struct variables_listener *listener = &variables->listener;
	return listener->assigned ? listener->assigned(listener->context, node, true) : 0;
}

struct variable *variables_next_leaf(const struct variable *top, const struct variable *leaf)
{
	const struct variable *node = top;
	if (leaf) {
		while (leaf != top && !leaf->next)
			leaf = leaf->parent;
		if (leaf == top)
			return NULL;
		node = leaf->next;
	}
	while (node->first)
		node = node->first;
	return node->parent ? (struct variable *)node : NULL;
}

size_t variable_keys(const struct variable *variable, struct kerf_value *keys)
{
	for (const struct variable *node = variable; node->parent; node = node->parent)
		keys[node->depth - 1] = node->key;
	return variable->depth;
}

int variables_copy(struct variables *to, const struct variables *from, struct kerf_err *err)
{
	for (struct variable *leaf = NULL; (leaf = variables_next_leaf(&from->root, leaf));) {
		struct kerf_value keys[PATH_MAX_STEPS];
		struct variable *copy;
		TRY(variables_set(to, keys, variable_keys(leaf, keys), &leaf->held.value, leaf->pid,
				  &copy, err));
		copy->by_pointer = leaf->by_pointer;
	}
	return 0;
}
