/* What must hold of the tree, its folding and its explanation, over seeded random workloads. */
#include <math.h>
#include <stdio.h>

#include "analyze/model/explanation.h"
#include "analyze/model/fold.h"
#include "tests/unit/support.h"

#define SEEDS 150
#define MOST_LIVING 40

enum {
	FORK,
	EXEC,
	EXIT,
	SAMPLE,
	PRESENT,
	VANISHED,
	KINDS
};

/* Every type has all of these. */
static const struct kerf_field fields[] = {
	{ .name = "child_pid", .kind = KERF_SIGNED }, { .name = "parent_pid", .kind = KERF_SIGNED },
	{ .name = "comm", .kind = KERF_STRING },      { .name = "argv", .kind = KERF_ARRAY },
	{ .name = "exit_code", .kind = KERF_SIGNED }, { .name = "cpu_ns", .kind = KERF_SIGNED },
	{ .name = "runq_ns", .kind = KERF_SIGNED },
};

struct workload {
	struct kerf_writer *writer;
	const struct kerf_type *types[KINDS];
	struct living {
		int32_t pid;
		int64_t cpu_ns, since_ns;
	} living[MOST_LIVING];
	size_t count;
	int32_t last_pid;
	int64_t now_ns;
	bool is_extreme;
};

static void add_event(struct workload *w, int kind, int32_t pid, int32_t other, int64_t cpu_ns)
{
	static const char *const names[] = { "sh", "cc", "make", "ld", "sed", "a", "b", "c" };
	struct kerf_value name =
		value_string(names[random_below(1 + random_below(COUNT_OF(names)))]);
	if (w->is_extreme)
		cpu_ns = (int64_t)random_number();
	const struct kerf_value values[] = {
		value_signed(other),
		value_signed(other),
		name,
		value_array(&name, 1),
		value_signed(!random_below(8)),
		random_below(10) ? value_signed(cpu_ns) : VALUE_ABSENT,
		value_signed(cpu_ns / 8),
	};
	assert_ok(kerf_writer_add(w->writer, w->types[kind], w->now_ns,
				  &(struct kerf_origin){ pid, pid, KERF_UNKNOWN }, values, &err));
}

static void take_step(struct workload *w)
{
	struct living *one = w->count ? &w->living[random_below(w->count)] : NULL;
	uint64_t choice = random_below(20);
	w->now_ns += random_below(4) ? (int64_t)random_below(20 * NS_PER_MS) : 0;
	if (!one || (choice < 9 && w->count < MOST_LIVING)) {
		int32_t pid = ++w->last_pid,
			parent = one && random_below(30) ? one->pid : KERF_UNKNOWN;
		w->living[w->count++] = (struct living){ pid, 0, w->now_ns };
		if (choice)
			add_event(w, FORK, parent, pid, 0);
		if (choice < 7)
			add_event(w, choice ? EXEC : PRESENT, pid, choice ? KERF_UNKNOWN : parent,
				  0);
		return;
	}
	one->cpu_ns += (int64_t)random_below(
		(uint64_t)(w->now_ns - one->since_ns) / (one->pid % 2 ? 1 : 50) + 1);
	one->since_ns = w->now_ns;
	add_event(w,
		  choice < 11	     ? SAMPLE
		  : random_below(20) ? EXIT
				     : VANISHED,
		  one->pid, KERF_UNKNOWN, one->cpu_ns);
	if (choice >= 11)
		*one = w->living[--w->count];
}

static int write_workload(uint64_t seed)
{
	static const char *const names[KINDS] = { "proc:fork",	 "proc:exec",	 "proc:exit",
						  "proc:sample", "proc:present", "proc:vanished" };
	struct workload w = { .is_extreme = seed % 10 == 0 };
	int fd = memory_file(NULL, 0);
	assert_ok(kerf_writer_open_fd(fd, 0, &w.writer, &err));
	for (int i = 0; i < KINDS; i++)
		assert_ok(
			kerf_writer_add_type(w.writer,
					     &(struct kerf_type){ .name = names[i],
								  .fields = fields,
								  .field_count = COUNT_OF(fields) },
					     &w.types[i], &err));
	for (uint64_t steps = 1 + random_below(seed % 3 ? 1500 : 40); steps; steps--)
		take_step(&w);
	assert_ok(kerf_writer_close(w.writer, &err));
	return fd;
}

static void note(const char *format, ...)
{
	fail_msg("unexpected note: %s", format);
}

static void progress(const char *name UNUSED, uint64_t done UNUSED, uint64_t total UNUSED)
{
}

static int select_most(void *context UNUSED, struct tree_node *node,
		       const struct process *process UNUSED, const struct run *exit UNUSED)
{
	return node->id == 1 || random_below(4);
}

/* Some seeds have a selection, and some a window of time. */
static void make_tree(uint64_t seed, struct tree *ret)
{
	static const struct voice voice = { note, progress };
	struct input input = { 0 };
	struct replay *replay;
	char path[32];
	random_seed(seed);
	AUTO_CLOSE int fd = write_workload(seed);
	snprintf(path, sizeof(path), "/proc/self/fd/%d", fd);
	*ret = (struct tree){ .select = seed % 4 ? NULL : select_most,
			      .keeps_samples = true,
			      .from_ns = seed % 5 == 1 ? 100 * NS_PER_MS : INT64_MIN,
			      .to_ns = seed % 5 == 1 ? 2 * NS_PER_S : INT64_MAX };
	assert_ok(input_open(&input, path, &voice, &err));
	assert_ok(replay_open(&input, input.traces, &replay, &err));
	assert_ok(tree_attach(ret, replay));
	assert_ok(replay_run(replay));
	replay_close(replay);
	input_close(&input);
	assert_ok(tree_arrange(ret, &err));
}

static void totals_are_the_sums_of_own_figures(void **state UNUSED)
{
	for (uint64_t seed = 1; seed <= SEEDS; seed++) {
		AUTO(tree_free) struct tree tree;
		make_tree(seed, &tree);
		AUTO_FREE struct sum *totals = sums_of_subtrees(&tree);
		AUTO_FREE __int128 *cpu_ns = calloc(tree.count, sizeof(*cpu_ns));
		AUTO_FREE uint32_t *sizes = calloc(tree.count, sizeof(*sizes));
		for (uint32_t place = 0; place < tree.count; place++)
			for (uint32_t up = place; up != TREE_NONE; up = tree.nodes[up]->above) {
				cpu_ns[up] += MAX(tree.nodes[place]->usage[USAGE_CPU], 0);
				sizes[up]++;
				assert_true(tree.nodes[place]->usage[USAGE_CPU] >= 0 ||
					    totals[up].partial & 1 << USAGE_CPU);
			}
		for (uint32_t place = 0; place < tree.count; place++) {
			assert_int_equal(MAX(totals[place].usage[USAGE_CPU], 0),
					 MIN(cpu_ns[place], INT64_MAX));
			assert_int_equal(tree.nodes[place]->size, sizes[place]);
		}
	}
}

struct tally {
	const struct tree *tree;
	uint32_t *times_seen, failed, rows;
};

static int count_row(void *context, const struct fold_row *row)
{
	struct tally *tally = context;
	for (uint32_t i = 0; i < row->crowd.count; i++) {
		uint32_t place = row->members[i], above = tally->tree->nodes[place]->above;
		assert_true(above == TREE_NONE || tally->times_seen[above]);
		for (uint32_t end = row->is_closed ? tree_end_of(tally->tree, place) : place + 1;
		     place < end;)
			tally->times_seen[place++]++;
	}
	tally->failed += row->is_closed ? row->total.failed : row->crowd.own.failed;
	tally->rows++;
	return 0;
}

static void folding_loses_no_process_and_no_failure(void **state UNUSED)
{
	unsigned folded = 0;
	for (uint64_t seed = 1; seed <= SEEDS; seed++) {
		AUTO(tree_free) struct tree tree;
		make_tree(seed, &tree);
		AUTO_FREE uint32_t *times_seen = calloc(tree.count, sizeof(*times_seen));
		struct tally tally = { .tree = &tree, .times_seen = times_seen };
		struct fold fold = { .tree = &tree,
				     .folds = true,
				     .depth = random_below(3) ? SIZE_MAX : random_below(4),
				     .order = { random_below(FOLD_BY_TOTAL + 1), USAGE_CPU },
				     .take = count_row,
				     .context = &tally };
		assert_ok(fold_walk(&fold, &err));
		for (size_t place = 0; place < tree.count; place++) {
			assert_int_equal(times_seen[place], 1);
			tally.failed -= node_failed(tree.nodes[place]);
		}
		assert_int_equal(tally.failed, 0);
		if (fold.depth == SIZE_MAX && tree.count <= FOLD_SMALL_TREE)
			assert_int_equal(tally.rows, tree.count);
		folded += fold.depth == SIZE_MAX && tally.rows < tree.count;
	}
	assert_true(folded > SEEDS / 4);
}

static void check_path(const struct explanation *e)
{
	int64_t shared_ns = 0, now_ns = e->activity.from_ns;
	for (size_t i = 0; i < e->path.count; i++) {
		uint32_t place = e->path.links[i].place;
		assert_int_equal(e->path.links[i].from_ns, now_ns);
		assert_true(place == TREE_NONE || e->tree->nodes[place]->first_ns <= now_ns);
		assert_true(link_end_ns(&e->path, i) > now_ns);
		now_ns = link_end_ns(&e->path, i);
		assert_true(place == TREE_NONE || e->tree->nodes[place]->last_ns >= now_ns);
	}
	assert_int_equal(now_ns, e->activity.to_ns);
	for (size_t i = 0; i < e->share_count; i++)
		shared_ns += spent_length_ns(&e->shares[i].spent);
	assert_int_equal(shared_ns, e->wall_ns);
	assert_int_equal(spent_length_ns(&e->on_path), e->wall_ns);
}

static void check_figures(const struct explanation *e, bool is_extreme)
{
	int64_t steps_ns = 0, programs_ns = 0;
	double spread_ns = 0;
	for (size_t i = 0; i < e->serial.count; i++)
		steps_ns += spent_length_ns(&e->serial.steps[i].spent);
	assert_true(steps_ns <= e->serial.alone_ns && e->serial.alone_ns <= e->wall_ns);
	for (size_t i = 0; i < e->finding_count; i++)
		assert_in_range(e->findings[i].time_ns, 0, e->wall_ns);
	for (size_t i = 0; i < e->program_count; i++)
		programs_ns = amount_add_known(programs_ns, e->programs[i].usage[USAGE_CPU]);
	assert_int_equal(programs_ns, MAX(e->cpu_ns, 0));
	for (size_t i = 0; i < EXPLAIN_INTERVALS; i++)
		spread_ns += e->cpus_used[i] * (double)e->wall_ns / EXPLAIN_INTERVALS;
	if (!is_extreme)
		assert_true(fabs(spread_ns - (double)programs_ns) <=
			    1e-3 * (double)programs_ns + 1);
}

static void an_explanation_adds_up(void **state UNUSED)
{
	for (uint64_t seed = 1; seed <= SEEDS; seed++) {
		AUTO(tree_free) struct tree tree;
		make_tree(seed, &tree);
		AUTO(explanation_free) struct explanation e = { 0 };
		assert_ok(explanation_make(&e, &tree, &err));
		check_path(&e);
		check_figures(&e, seed % 10 == 0);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(totals_are_the_sums_of_own_figures),
		cmocka_unit_test(folding_loses_no_process_and_no_failure),
		cmocka_unit_test(an_explanation_adds_up),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
