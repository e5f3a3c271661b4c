#include "analyze/model/lookup.h"

#include "format/cleanup.h"

struct nodes {
	const struct variable **items;
	size_t count, capacity;
};

struct lookup {
	const struct variables *set;
	int (*found)(void *context, const struct variable *variable);
	void *context;
	struct kerf_err *err;
};

static void nodes_free(struct nodes *nodes)
{
	free(nodes->items);
}

static int nodes_add(struct nodes *nodes, const struct variable *node, struct kerf_err *err)
{
	if (node && !ARRAY_RESERVE(nodes->items, nodes->capacity, nodes->count + 1))
		return kerf_no_memory(err);
	if (node)
		nodes->items[nodes->count++] = node;
	return 0;
}

static int compare_keys(const void *a, const void *b)
{
	return value_compare(&(*(const struct variable *const *)a)->key,
			     &(*(const struct variable *const *)b)->key);
}

/* Adds those children of a node that a step names, in order. inner has what a path in it names. */
static int add_children(const struct lookup *l, const struct variable *node,
			const struct term *step, const struct nodes *inner, struct nodes *out)
{
	size_t first = out->count, kept = first + 1;
	if (step && step->kind == TERM_LITERAL)
		return nodes_add(out, variables_child(l->set, node, &step->literal), l->err);
	for (size_t i = 0; i < inner->count; i++)
		TRY(nodes_add(out, variables_child(l->set, node, &inner->items[i]->held.value),
			      l->err));
	for (const struct variable *child = node->first; child && (!step || step->kind == TERM_ANY);
	     child = child->next)
		TRY(nodes_add(out, child, l->err));
	if (out->count == first)
		return 0;

	qsort(out->items + first, out->count - first, sizeof(struct variable *), compare_keys);
	for (size_t i = kept; i < out->count; i++)
		if (out->items[i] != out->items[kept - 1])
			out->items[kept++] = out->items[i];
	out->count = kept;
	return 0;
}

/* ret is empty. */
static int resolve(const struct lookup *l, const struct path *path, struct nodes *ret)
{
	TRY(nodes_add(ret, &l->set->root, l->err));
	for (uint32_t i = 0; i < path->count; i++) {
		AUTO(nodes_free)
		struct nodes inner = { 0 }, above = TAKE(*ret, (struct nodes){ 0 });
		if (path->steps[i].kind == TERM_PATH)
			TRY(resolve(l, &path->steps[i].path, &inner));
		for (size_t n = 0; n < above.count; n++)
			TRY(add_children(l, above.items[n], &path->steps[i], &inner, ret));
	}
	return 0;
}

static int visit(const struct lookup *l, const struct nodes *nodes)
{
	for (size_t i = 0; i < nodes->count; i++) {
		AUTO(nodes_free) struct nodes children = { 0 };
		if (nodes->items[i]->held.value.kind != KERF_ABSENT)
			TRY(l->found(l->context, nodes->items[i]));
		TRY(add_children(l, nodes->items[i], NULL, &(struct nodes){ 0 }, &children));
		TRY(visit(l, &children));
	}
	return 0;
}

int lookup_path(const struct variables *set, const struct path *path,
		int (*found)(void *context, const struct variable *variable), void *context,
		struct kerf_err *err)
{
	struct lookup l = { set, found, context, err };
	AUTO(nodes_free) struct nodes named = { 0 };
	TRY(resolve(&l, path, &named));
	return visit(&l, &named);
}
