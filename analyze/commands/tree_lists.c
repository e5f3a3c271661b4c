#include "analyze/commands/tree_lists.h"

#include "format/cleanup.h"

static bool keep_structure(const struct kerf_value *parts, size_t count, struct arena *arena,
			   struct kerf_value *ret)
{
	*ret = (struct kerf_value){ .kind = KERF_NESTED, .size = (uint32_t)count, .items = parts };
	return value_keep(ret, arena);
}

bool tree_list_execs(const struct tree *tree, const struct tree_node *node, struct arena *arena,
		     struct kerf_value *ret)
{
	size_t count = 0;
	*ret = value_array(NULL, 0);
	if (!node->has_executed || !node->exec->earlier)
		return true;
	AUTO_FREE const struct tree_exec **execs = tree_list_earlier(node->exec, &count);
	struct kerf_value *items = ARENA_ARRAY(arena, struct kerf_value, count);
	if (!execs || !items)
		return false;
	for (size_t i = 0; i < count; i++) {
		const struct kerf_value parts[] = {
			value_string("exec_ns"),  value_time(execs[i]->time_ns),
			value_string("comm"),	  exec_part(execs[i], IMAGE_COMM),
			value_string("filename"), exec_part(execs[i], IMAGE_FILENAME),
			value_string("argv"),	  tree_argv(tree, execs[i]),
			value_string("argv_cut"), value_bool(execs[i]->argv_cut),
		};
		if (!keep_structure(parts, COUNT_OF(parts), arena, &items[i]))
			return false;
	}
	*ret = value_array(items, count);
	return true;
}

bool tree_list_threads(const struct tree_node *node, struct arena *arena, struct kerf_value *ret)
{
	const struct tree_thread *first = node->details ? node->details->threads : NULL;
	size_t count = 0;
	for (const struct tree_thread *thread = first; thread; thread = thread->next)
		count++;
	struct kerf_value *items = ARENA_ARRAY(arena, struct kerf_value, count), *item = items;
	if (!items)
		return false;
	for (const struct tree_thread *t = first; t; t = t->next) {
		const struct kerf_value parts[] = {
			value_string("tid"),	     value_if_known(t->tid),
			value_string("comm"),	     t->comm,
			value_string("start_ns"),    value_time(t->start_ns),
			value_string("end_ns"),	     value_time(t->end_ns),
			value_string("cpu_ns"),	     value_if_known(t->usage[USAGE_CPU]),
			value_string("runq_ns"),     value_if_known(t->usage[USAGE_RUNQ]),
			value_string("read_bytes"),  value_if_known(t->usage[USAGE_READ]),
			value_string("write_bytes"), value_if_known(t->usage[USAGE_WRITE]),
		};
		if (!keep_structure(parts, COUNT_OF(parts), arena, item++))
			return false;
	}
	*ret = value_array(items, count);
	return true;
}
