/* The execs of a tree: programs that are kept once, and argvs that are packed. */
#include "analyze/model/tree_events.h"
#include "format/cleanup.h"

/* A word is packed as its length in one byte, or else as this and four more, and its text. */
#define LONG_WORD UINT8_MAX
/* On a busy machine, merely to get to the next exec can take nearly this long. */
#define LEAST_MAIN_NS (50 * NS_PER_MS)

static bool is_program(const struct tree_program *program, const struct kerf_value *parts)
{
	for (int i = 0; i < IMAGE_PARTS; i++)
		if (i != IMAGE_ARGV && value_compare(&program->image.parts[i], &parts[i]))
			return false;
	return true;
}

static bool name_program(struct tree *tree, struct tree_program *program)
{
	const struct kerf_value *comm = &program->image.parts[IMAGE_COMM];
	uint64_t hash = value_hash(0, comm);
	if (comm->kind == KERF_ABSENT)
		return true;
	SLOTS_FOR_EACH (slot, &tree->names, hash) {
		const struct tree_program *other = slot->item;
		if (!value_compare(&other->image.parts[IMAGE_COMM], comm)) {
			program->name = other->name;
			return true;
		}
	}
	program->name = tree->name_count++;
	return slots_add(&tree->names, hash, program);
}

/* NULL when memory ran out. */
static struct tree_program *find_program(struct tree *tree, const struct kerf_value *parts)
{
	uint64_t hash = 0;
	for (int i = 0; i < IMAGE_PARTS; i++)
		hash = i == IMAGE_ARGV ? hash : value_hash(hash, &parts[i]);
	SLOTS_FOR_EACH (slot, &tree->programs, hash)
		if (is_program(slot->item, parts))
			return slot->item;

	struct tree_program *program = ARENA_NEW(&tree->arena, struct tree_program, 1);
	if (!program)
		return NULL;
	program->image.refs = 1; /* the tree's, so that the state never frees it */
	for (int i = 0; i < IMAGE_PARTS; i++) {
		program->image.parts[i] = i == IMAGE_ARGV ? VALUE_ABSENT : parts[i];
		if (!value_keep(&program->image.parts[i], &tree->arena))
			return NULL;
	}
	return name_program(tree, program) && slots_add(&tree->programs, hash, program) ? program
											: NULL;
}

/* -1 for a value that is no list of words. */
static int64_t packed_bytes(const struct kerf_value *argv)
{
	int64_t bytes = 0;
	if (argv->kind != KERF_ARRAY)
		return -1;
	for (const struct kerf_value *word = argv->items; word < argv->items + argv->size; word++) {
		if (!kind_is_text(word->kind))
			return -1;
		bytes += 1 + (word->size < LONG_WORD ? 0 : sizeof(word->size)) + word->size;
	}
	return bytes > UINT32_MAX ? -1 : bytes;
}

static void pack(char *at, const struct kerf_value *argv)
{
	for (const struct kerf_value *word = argv->items; word < argv->items + argv->size; word++) {
		*at++ = (char)MIN(word->size, LONG_WORD);
		if (word->size >= LONG_WORD)
			at = mempcpy(at, &word->size, sizeof(word->size));
		at = mempcpy(at, word->text, word->size);
	}
}

struct kerf_value tree_argv(const struct tree *tree, const struct tree_exec *exec)
{
	size_t count = 0;
	if (!exec || !exec->has_argv)
		return VALUE_ABSENT;
	for (const char *at = exec->argv; at < exec->argv + exec->argv_bytes;) {
		uint32_t size = (uint8_t)*at++;
		if (size == LONG_WORD) {
			memcpy(&size, at, sizeof(size));
			at += sizeof(size);
		}
		tree->words[count++] = value_text(at, size);
		at += size;
	}
	return value_array(tree->words, count);
}

const struct tree_exec **tree_list_earlier(const struct tree_exec *exec, size_t *ret_count)
{
	size_t count = 0;
	for (const struct tree_exec *earlier = exec->earlier; earlier; earlier = earlier->earlier)
		count++;
	*ret_count = count;
	const struct tree_exec **list = calloc(count + 1, sizeof(const struct tree_exec *));
	while (list && count)
		list[--count] = exec = exec->earlier;
	return list;
}

static struct tree_exec *new_exec(struct tree *tree, const struct kerf_value *argv)
{
	int64_t bytes = packed_bytes(argv);
	struct tree_exec *exec = bulk_take(&tree->memory, sizeof(*exec) + (size_t)MAX(bytes, 0));
	if (!exec || (bytes >= 0 && !ARRAY_RESERVE(tree->words, tree->word_capacity, argv->size)))
		return NULL;
	*exec = (struct tree_exec){ .argv_bytes = (uint32_t)MAX(bytes, 0), .has_argv = bytes >= 0 };
	if (exec->has_argv)
		pack(exec->argv, argv);
	return exec;
}

/* A checkpoint repeats the image of every living process. */
static bool is_repeated(const struct tree *tree, const struct tree_node *node,
			const struct tree_program *program, const struct kerf_value *argv)
{
	struct kerf_value known = tree_argv(tree, node->exec);
	return node->exec && node->exec->program == program && !value_compare(&known, argv);
}

int tree_take_image(struct tree *tree, struct tree_node *node, struct process *process,
		    int64_t time_ns, bool argv_cut, struct kerf_err *err)
{
	const struct kerf_value *argv = &process->image->parts[IMAGE_ARGV];
	struct tree_program *program = find_program(tree, process->image->parts);
	if (!program)
		return kerf_no_memory(err);
	if (time_ns != TIME_UNKNOWN || (node->was_present && !node->has_executed) ||
	    !is_repeated(tree, node, program, argv)) {
		struct tree_exec *exec = new_exec(tree, argv);
		if (!exec)
			return kerf_no_memory(err);
		exec->earlier = node->has_executed ? node->exec : NULL;
		exec->program = program;
		exec->time_ns = time_ns;
		exec->argv_cut = argv_cut;
		node->exec = exec;
		node->has_executed = true;
	}

	/* The image is new, so nothing else refers to it. */
	program->image.refs++;
	free(TAKE(process->image, &program->image));
	return 0;
}

int tree_keep_given(struct tree *tree, const struct tree_node *command, const struct replay *replay)
{
	struct kerf_value argv = replay_fact(replay, "command");
	tree->given = exec_at(command->exec, INT64_MIN);
	if (!tree->given || packed_bytes(&argv) <= 0)
		return 0;
	struct tree_exec *exec = new_exec(tree, &argv);
	if (!exec)
		return kerf_no_memory(replay->err);
	exec->program = tree->given->program;
	tree->given = exec;
	return 0;
}

int64_t tree_childless_ns(const struct tree *tree, uint32_t place, int64_t from_ns, int64_t to_ns)
{
	int64_t own_ns = 0;
	TREE_FOR_CHILDREN (child, tree, place) {
		own_ns += MAX(MIN(tree->nodes[child]->first_ns, to_ns) - from_ns, 0);
		from_ns = MAX(from_ns, tree->nodes[child]->last_ns);
	}
	return own_ns + MAX(to_ns - from_ns, 0);
}

/* Of a stretch of its life: all for a busy process, and else the time without a child. */
static int64_t own_time_ns(const struct tree *tree, uint32_t place, int64_t from_ns, int64_t to_ns)
{
	const struct tree_node *node = tree->nodes[place];
	bool is_busy = MAX(node->usage[USAGE_CPU], node_task_clock_ns(tree, node)) >
		       node_seen_ns(node) / 2;
	return is_busy ? to_ns - from_ns : tree_childless_ns(tree, place, from_ns, to_ns);
}

static void keep_main_exec(const struct tree *tree, uint32_t place)
{
	struct tree_node *node = tree->nodes[place];
	int64_t most_ns = LEAST_MAIN_NS, to_ns = node->last_ns;
	for (const struct tree_exec *exec = node->exec; exec; exec = exec->earlier) {
		int64_t from_ns = MIN(MAX(exec->time_ns, node->first_ns), to_ns);
		int64_t own_ns =
			to_ns - from_ns > most_ns ? own_time_ns(tree, place, from_ns, to_ns) : 0;
		if (own_ns > most_ns) {
			node->exec = exec;
			most_ns = own_ns;
		}
		to_ns = from_ns;
	}

	const struct tree_node *parent = node->above == TREE_NONE ? NULL : tree->nodes[node->above];
	if (to_ns - node->first_ns > most_ns && !node->was_present && parent && parent->exec &&
	    parent->id == node->parent_id &&
	    own_time_ns(tree, place, node->first_ns, to_ns) > most_ns) {
		node->exec = exec_at(parent->exec, node->first_ns);
		node->has_executed = false;
	}
}

void tree_keep_main_execs(struct tree *tree)
{
	/* Children first, while their parents have all their execs. */
	for (uint32_t place = (uint32_t)tree->count; place--;)
		if (tree->nodes[place]->has_executed)
			keep_main_exec(tree, place);
}

int tree_name_users(struct tree *tree, const struct replay *replay)
{
	size_t at = 0;
	for (struct tree_program *program; (program = slots_next(&tree->programs, &at));) {
		const struct kerf_value *uid = &program->image.parts[IMAGE_UID];
		program->user = replay_user(replay, *uid);
		if (!value_keep(&program->user, &tree->arena))
			return kerf_no_memory(replay->err);
	}
	return 0;
}
