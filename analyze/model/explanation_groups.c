/* An explanation's processes in groups: by program, by command line, and on the path. */
#include "analyze/model/explanation.h"
#include "format/cleanup.h"

#define LEAST_RUNS 3
/* A process with this share of the wall time on the path is named, and not only its program. */
#define OWN_SHARE 0.05
#define LEAST_SHARE 0.005

static void add_to_program(struct explanation *e, uint32_t place)
{
	const struct tree_node *node = e->tree->nodes[place];
	struct program_use *program = &e->programs[node_name(node)];
	if (!program->processes++) {
		program->place = place;
		program->memory_bytes = -1;
		memset(program->usage, 0xff, sizeof(program->usage));
	}
	for (int part = 0; part < USAGE_BASICS; part++)
		program->usage[part] = amount_add_known(program->usage[part],
							activity_share(&e->activity, place, part));
	program->memory_bytes = MAX(program->memory_bytes, node_memory_bytes(node));
	if (!node_failed(node) || node->last_ns > e->activity.to_ns)
		return;
	e->failed++;
	if (!program->failed++ || node->last_ns >= e->tree->nodes[program->last_failed]->last_ns)
		program->last_failed = place;
}

static int compare_programs(const void *a, const void *b)
{
	const struct program_use *x = a, *y = b;
	return COMPARE(y->usage[USAGE_CPU], x->usage[USAGE_CPU]) ?: COMPARE(y->processes, x->processes) ?: COMPARE(x->place, y->place);
}

int explanation_find_programs(struct explanation *e, struct kerf_err *err)
{
	if (!(e->programs = calloc(e->tree->name_count, sizeof(*e->programs))))
		return kerf_no_memory(err);
	for (uint32_t place = 0; place < e->tree->count; place++)
		add_to_program(e, place);
	for (size_t name = 0; name < e->tree->name_count; name++)
		if (e->programs[name].processes)
			e->programs[e->program_count++] = e->programs[name];
	qsort(e->programs, e->program_count, sizeof(*e->programs), compare_programs);
	return 0;
}

/* 0 for a process that is no run of a command, or whose command line is not known in full. */
static int64_t hash_command(const struct tree_node *node)
{
	if (!node->has_executed || node->was_present || !node->exec->has_argv ||
	    node->exec->argv_cut)
		return 0;
	struct kerf_value packed = value_text(node->exec->argv, node->exec->argv_bytes);
	return (int64_t)(value_hash(0, &packed) | 1);
}

/* Counts those of some places, which are in order, that ran the first one's command. */
static struct repeat count_runs(const struct explanation *e, const uint32_t *places, size_t count,
				const int64_t *cpu_ns)
{
	const struct activity *a = &e->activity;
	struct repeat repeat = { .place = places[0], .cpu_ns = -1 };
	for (uint32_t i = 0, counted_until = 0; i < count; i++) {
		const struct tree_node *node = e->tree->nodes[places[i]];
		if (!exec_same_argv(node->exec, e->tree->nodes[repeat.place]->exec))
			continue;
		repeat.runs++;
		if (places[i] < counted_until)
			continue;
		counted_until = places[i] + node->size;
		repeat.elapsed_ns = amount_add(
			repeat.elapsed_ns,
			activity_within(a, node->first_ns, activity_end_ns(a, places[i])));
		repeat.cpu_ns = amount_add_known(repeat.cpu_ns, cpu_ns[places[i]]);
	}
	return repeat;
}

static int compare_repeats(const void *a, const void *b)
{
	const struct repeat *x = a, *y = b;
	return COMPARE(y->elapsed_ns, x->elapsed_ns) ?: COMPARE(x->place, y->place);
}

int explanation_find_repeats(struct explanation *e, struct kerf_err *err)
{
	const struct tree *tree = e->tree;
	AUTO_FREE int64_t *hashes = calloc(tree->count, sizeof(*hashes));
	AUTO_FREE int64_t *cpu_ns = calloc(tree->count, sizeof(*cpu_ns));
	AUTO_FREE uint32_t *places = calloc(tree->count, sizeof(*places));
	if (!hashes || !cpu_ns || !places)
		return kerf_no_memory(err);
	for (uint32_t place = (uint32_t)tree->count; place--;) {
		hashes[place] = hash_command(tree->nodes[place]);
		cpu_ns[place] = activity_share(&e->activity, place, USAGE_CPU);
		TREE_FOR_CHILDREN (child, tree, place)
			cpu_ns[place] = amount_add_known(cpu_ns[place], cpu_ns[child]);
	}

	places_sort(places, tree->count, hashes);
	for (size_t from = 0, end; from < tree->count; from = end) {
		for (end = from + 1;
		     end < tree->count && hashes[places[end]] == hashes[places[from]];)
			end++;
		if (!hashes[places[from]] || end - from < LEAST_RUNS)
			continue;
		if (!ARRAY_RESERVE(e->repeats, e->repeat_capacity, e->repeat_count + 1))
			return kerf_no_memory(err);
		e->repeats[e->repeat_count++] = count_runs(e, places + from, end - from, cpu_ns);
	}
	if (e->repeat_count)
		qsort(e->repeats, e->repeat_count, sizeof(*e->repeats), compare_repeats);
	return 0;
}

static void add_to_share(struct path_share *sum, const struct path_share *more)
{
	if (!spent_length_ns(&sum->spent))
		*sum = (struct path_share){ .kind = more->kind,
					    .place = more->place,
					    .from_ns = more->from_ns };
	sum->processes += more->processes;
	sum->from_ns = MIN(sum->from_ns, more->from_ns);
	sum->to_ns = MAX(sum->to_ns, more->to_ns);
	spent_add(&sum->spent, more->spent);
}

static int compare_lengths(const void *a, const void *b)
{
	const struct path_share *x = a, *y = b;
	return COMPARE(spent_length_ns(&y->spent), spent_length_ns(&x->spent))
		       ?: COMPARE(x->from_ns, y->from_ns);
}

static int compare_starts(const void *a, const void *b)
{
	return COMPARE(((const struct path_share *)a)->from_ns,
		       ((const struct path_share *)b)->from_ns);
}

/* Keeps the largest, and joins the rest. */
static void choose_shares(struct explanation *e, struct path_share *shares, size_t count)
{
	size_t used = 0;
	for (size_t i = 0; i < count; i++)
		if (spent_length_ns(&shares[i].spent))
			shares[used++] = shares[i];
	qsort(shares, used, sizeof(*shares), compare_lengths);
	size_t kept = MIN(used, EXPLAIN_MAX_SHARES - 1);
	while (kept &&
	       (double)spent_length_ns(&shares[kept - 1].spent) < LEAST_SHARE * (double)e->wall_ns)
		kept--;
	kept += used == kept + 1;

	for (e->share_count = 0; e->share_count < kept; e->share_count++) {
		struct path_share *share = &e->shares[e->share_count];
		*share = shares[e->share_count];
		share->kind = share->processes == 1 ? SHARE_PROCESS : share->kind;
	}
	qsort(e->shares, kept, sizeof(*shares), compare_starts);
	for (size_t i = kept; i < used; i++) {
		add_to_share(&e->shares[kept], &shares[i]);
		e->shares[kept].kind = SHARE_OTHERS;
		e->share_count = kept + 1;
	}
}

/* Gives each process on the path the number of its share, from 1. Returns how many there are. */
static size_t number_shares(const struct explanation *e, int64_t *numbers)
{
	size_t count = e->tree->name_count + 1;
	for (size_t i = 0; i < e->path.count; i++)
		if (e->path.links[i].place != TREE_NONE)
			numbers[e->path.links[i].place] +=
				link_end_ns(&e->path, i) - e->path.links[i].from_ns;
	for (uint32_t place = 0; place < e->tree->count; place++)
		if (numbers[place])
			numbers[place] = (double)numbers[place] >= OWN_SHARE * (double)e->wall_ns
						 ? (int64_t)count++
						 : node_name(e->tree->nodes[place]) + 1;
	return count;
}

int explanation_share_path(struct explanation *e, struct kerf_err *err)
{
	AUTO_FREE int64_t *numbers = calloc(e->tree->count, sizeof(*numbers));
	AUTO_FREE bool *is_counted = calloc(e->tree->count, sizeof(*is_counted));
	size_t count = numbers ? number_shares(e, numbers) : 1;
	AUTO_FREE struct path_share *shares = calloc(count, sizeof(*shares));
	if (!numbers || !is_counted || !shares)
		return kerf_no_memory(err);

	for (size_t i = 0; i < e->path.count; i++) {
		uint32_t place = e->path.links[i].place;
		struct path_share link = {
			.kind = place == TREE_NONE ? SHARE_NOBODY : SHARE_PROGRAM,
			.place = place,
			.processes = place != TREE_NONE && !TAKE(is_counted[place], true),
			.from_ns = e->path.links[i].from_ns,
			.to_ns = link_end_ns(&e->path, i),
			.spent = link_spent(&e->path, &e->activity, i)
		};
		add_to_share(&shares[place == TREE_NONE ? 0 : numbers[place]], &link);
		spent_add(&e->on_path, link.spent);
	}
	choose_shares(e, shares, count);
	return 0;
}
