#include "analyze/commands/tree_rows.h"

#include <inttypes.h>
#include <stdio.h>

#include "analyze/view/process_text.h"

#define MAX_DRAWN_DEPTH 24
#define MOST_NAMES 5
#define LEAST_COMMAND_ROOM 4
/* Branches leave so much of the room to the command. */
#define USUAL_COMMAND_ROOM 16

void tree_rows_free(struct tree_rows *r)
{
	tree_columns_free(&r->columns);
	buffer_free(&r->branches);
	buffer_free(&r->command);
}

/* What is left for the command, apart from what is still to follow it. */
static size_t room_left(const struct tree_rows *r, size_t reserved)
{
	if (r->room == SIZE_MAX)
		return SIZE_MAX;
	size_t used = terminal_width(r->command.data, r->command.len) + reserved;
	return MAX(r->room - MIN(used, r->room), LEAST_COMMAND_ROOM);
}

static void draw_branches(struct tree_rows *r, uint32_t depth, bool is_last)
{
	size_t most = MIN((MAX(r->room, USUAL_COMMAND_ROOM + 2) - USUAL_COMMAND_ROOM) / 2,
			  MAX_DRAWN_DEPTH);
	r->command.len = 0;
	r->branches.len = MIN(r->branches.len, depth);
	buffer_byte(&r->branches, !is_last);
	if (depth > most) {
		buffer_printf(&r->command, "(%" PRIu32 " deep) ", depth);
		most -= MIN(most - 1, r->room == SIZE_MAX ? 0 : r->command.len / 2);
	}
	for (size_t level = depth - MIN(depth, most) + 1; !r->branches.failed && level <= depth;
	     level++)
		buffer_text(&r->command, r->branches.data[level] ? (level < depth ? "│ " : "├─")
								 : (level < depth ? "  " : "└─"));
}

static bool have_one_command(const struct tree *tree, const struct fold_row *row)
{
	const struct tree_exec *first = tree->nodes[row->members[0]]->exec;
	for (uint32_t i = 0; i < row->crowd.count; i++) {
		const struct tree_node *node = tree->nodes[row->members[i]];
		if (!node->has_executed || !exec_same_argv(first, node->exec))
			return false;
	}
	return true;
}

static void name_like(struct tree_rows *r, const struct fold_row *row, size_t reserved)
{
	const struct tree *tree = r->fold.tree;
	const struct tree_exec *exec = tree->nodes[row->members[0]]->exec;
	bool all_forks = exec;
	for (uint32_t i = 0; i < row->crowd.count; i++)
		all_forks &= !tree->nodes[row->members[i]]->has_executed;
	buffer_text(&r->command, all_forks ? "(fork) " : "");

	size_t room =
		room_left(r, reserved + (size_t)snprintf(NULL, 0, " x%" PRIu32, row->crowd.count));
	if (have_one_command(tree, row))
		process_put_command(&r->command, tree, exec, room);
	else
		process_put_name(&r->command, exec, room);
	buffer_printf(&r->command, " ×%" PRIu32, row->crowd.count);
}

/* The members of a mixed row come program by program, the heaviest first. */
static void name_mixed(struct tree_rows *r, const struct fold_row *row, size_t reserved)
{
	struct tree_node *const *nodes = r->fold.tree->nodes;
	size_t start = r->command.len, room = room_left(r, reserved), named = 0;
	buffer_printf(&r->command, "%" PRIu32 " others:", row->crowd.count);
	for (uint32_t i = 0; i < row->crowd.count && named <= MOST_NAMES; i++) {
		const struct tree_node *node = nodes[row->members[i]];
		if (i && node_name(node) == node_name(nodes[row->members[i - 1]]))
			continue;
		buffer_text(&r->command, named ? ", " : " ");
		if (named++ < MOST_NAMES)
			process_put_name(&r->command, node->exec, SIZE_MAX);
		else
			buffer_text(&r->command, "…");
	}
	text_shorten(&r->command, start, room);
}

static void draw_command(struct tree_rows *r, const struct fold_row *row)
{
	const struct tree *tree = r->fold.tree;
	struct short_text below = { "" };
	uint32_t orphans = 0;
	if (row->is_closed)
		snprintf(below.text, sizeof(below.text), " (+%" PRIu32 ")", row->below);
	for (uint32_t i = 0; i < row->crowd.count; i++)
		orphans += tree->nodes[row->members[i]]->parent_unknown;

	draw_branches(r, row->depth, row->is_last);
	if (orphans == row->crowd.count)
		buffer_text(&r->command, "(parent unknown) ");
	else if (orphans)
		buffer_printf(&r->command, "(%" PRIu32 " with parent unknown) ", orphans);
	if (row->is_mixed)
		name_mixed(r, row, strlen(below.text));
	else if (row->crowd.count > 1)
		name_like(r, row, strlen(below.text));
	else
		process_put_execs(&r->command, tree, tree->nodes[row->members[0]],
				  room_left(r, strlen(below.text)));
	buffer_text(&r->command, below.text);
}

struct strand {
	const struct tree_thread *thread;
	const struct tree_node *node;
};

static int compare_strands(const void *a, const void *b)
{
	const struct tree_thread *x = ((const struct strand *)a)->thread,
				 *y = ((const struct strand *)b)->thread;
	return value_compare(&x->comm, &y->comm) ?: COMPARE(x->start_ns, y->start_ns) ?: COMPARE(x->tid, y->tid);
}

/* A thread whose own start or end is not known has its process's. */
static void add_strand(struct crowd *crowd, const struct strand *strand)
{
	const struct tree_thread *thread = strand->thread;
	struct tree_node as_node = {
		.first_ns = MAX(thread->start_ns, strand->node->first_ns),
		.last_ns = thread->end_ns == TIME_UNKNOWN ? strand->node->last_ns : thread->end_ns,
		.fate = thread->end_ns == TIME_UNKNOWN ? strand->node->fate : FATE_EXITED,
	};
	as_node.last_ns = MAX(as_node.first_ns, as_node.last_ns);
	memset(as_node.usage, 0xff, sizeof(as_node.usage));
	memcpy(as_node.usage, thread->usage, sizeof(thread->usage));
	crowd_add(crowd, &as_node);
}

/* Many threads, and those of folded processes, are folded by name. */
static int put_strands(struct tree_rows *r, const struct fold_row *parent, struct strand *strands,
		       size_t count)
{
	bool folds = r->fold.folds && (count > FOLD_SMALL_TREE || parent->crowd.count > 1);
	if (folds)
		qsort(strands, count, sizeof(*strands), compare_strands);
	for (size_t at = 0; at < count;) {
		const struct tree_thread *first = strands[at].thread;
		struct fold_row row = { .crowd = CROWD_EMPTY, .total = SUM_EMPTY };
		do
			add_strand(&row.crowd, &strands[at++]);
		while (folds && at < count &&
		       !value_compare(&strands[at].thread->comm, &first->comm));

		draw_branches(r, parent->depth + 1,
			      at == count && (!parent->below || parent->is_closed));
		process_put_thread(&r->command, first);
		if (row.crowd.count > 1)
			buffer_printf(&r->command, " ×%" PRIu32, row.crowd.count);
		r->has_folded |= row.crowd.count > 1;
		TRY(tree_columns_put(&r->columns,
				     &(struct tree_line){ &row, .thread = first,
							  .command = buffer_string(&r->command) }));
	}
	return 0;
}

static int put_threads(struct tree_rows *r, const struct fold_row *row)
{
	AUTO_FREE struct strand *strands = NULL;
	size_t count = 0, capacity = 0;
	for (uint32_t i = 0; i < row->crowd.count; i++) {
		const struct tree_node *node = r->fold.tree->nodes[row->members[i]];
		for (const struct tree_thread *t = node->details ? node->details->threads : NULL; t;
		     t = t->next) {
			if (!ARRAY_RESERVE(strands, capacity, count + 1))
				return kerf_no_memory(&r->columns.census->call->err);
			strands[count++] = (struct strand){ t, node };
		}
	}
	return count ? put_strands(r, row, strands, count) : 0;
}

static int take_row(void *context, const struct fold_row *row)
{
	struct tree_rows *r = context;
	bool is_text = r->columns.census->call->table.format == TABLE_TEXT;
	struct tree_line line = { .row = row,
				  .node = row->crowd.count == 1
						  ? r->fold.tree->nodes[row->members[0]]
						  : NULL };
	if (is_text)
		draw_command(r, row);
	line.command = buffer_string(&r->command);
	r->has_folded |= !line.node || (row->is_closed && row->depth < r->fold.depth);
	TRY(tree_columns_put(&r->columns, &line));
	return is_text && r->shows_threads && !row->is_mixed ? put_threads(r, row) : 0;
}

static bool shows_command(const struct tree_columns *c)
{
	for (size_t i = 0; i < c->count; i++)
		if (!strcmp(c->chosen[i]->key, "command"))
			return true;
	return false;
}

int tree_rows_put(struct tree_rows *r)
{
	struct call *call = r->columns.census->call;
	r->fold.tree = &r->columns.census->tree;
	r->fold.take = take_row;
	r->fold.context = r;
	/* Only that column tells that a row stands for several. */
	r->fold.folds &= shows_command(&r->columns);

	/* To shorten a command well, its room must be known before its row is made. */
	if (!r->room) {
		const struct tree_column *last = r->columns.chosen[r->columns.count - 1];
		r->room = SIZE_MAX;
		if (call->table.format == TABLE_TEXT && terminal_columns() &&
		    !strcmp(last->key, "command")) {
			call->table.is_rehearsal = true;
			TRY(fold_walk(&r->fold, &call->err));
			r->room = table_end_rehearsal(&call->table);
		}
	}
	TRY(fold_walk(&r->fold, &call->err));
	TRY(buffer_check(&r->branches, &call->err));
	return buffer_check(&r->command, &call->err);
}
