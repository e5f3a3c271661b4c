#include "analyze/compare/matching.h"

#include <ctype.h>

#include "analyze/model/blur.h"
#include "format/cleanup.h"

/* How often those that found no match are tried again among themselves. */
#define ROUNDS 4
#define LONGEST_SUFFIX 4
#define SEPARATORS " \t\n/=,:;'\""

/* In how many runs of each side something stands, among the siblings that are being matched. */
struct attendance {
	uint32_t epoch, last_run, runs[2];
	uint32_t last_process; /* whose key has the word; from 1 */
};

struct keyed {
	uint64_t key;
	uint32_t place;
};

struct matcher {
	struct matching *matching;
	struct keyed *queue; /* it becomes the members */
	size_t queued;
	uint32_t epoch;
	struct attendance siblings, *words;
	bool has_peers; /* some run has several of them */
};

void matching_free(struct matching *m)
{
	free(m->processes);
	free(m->nodes);
	free(m->members);
	lexicon_free(&m->words);
	lexicon_free(&m->lines);
}

uint32_t matching_line(struct matching *m, struct kerf_value argv)
{
	AUTO(buffer_free) struct buffer text = { 0 }, line = { 0 };
	for (uint32_t i = 1; argv.kind == KERF_ARRAY && i < argv.size; i++) {
		blur_text(&text, argv.items[i].text, argv.items[i].size);
		buffer_byte(&text, ' ');
	}
	for (const char *at = buffer_string(&text); *(at += strspn(at, SEPARATORS));) {
		size_t len = strcspn(at, SEPARATORS);
		uint32_t word = lexicon_number(&m->words, at, len);
		buffer_add(&line, &word, sizeof(word));
		line.failed |= !word;
		at += len;
	}
	return text.failed || line.failed ? 0 : lexicon_number(&m->lines, line.data, line.len);
}

int matching_add(struct matching *m, struct matched process, struct kerf_err *err)
{
	if (m->count == MATCHING_MAX_PROCESSES)
		return kerf_fail(
			err, E2BIG,
			"the runs have more than %u processes in all; compare fewer runs, or select some",
			MATCHING_MAX_PROCESSES);
	if (!ARRAY_RESERVE(m->processes, m->capacity, m->count + 1))
		return kerf_no_memory(err);
	m->processes[m->count++] = process;
	return 0;
}

static const struct matched *process_at(const struct matcher *t, size_t at)
{
	return &t->matching->processes[t->queue[at].place];
}

static int side_of(const struct matcher *t, uint32_t run)
{
	return run >= t->matching->base_runs;
}

/* False after the last. */
static bool next_word(const struct matcher *t, const struct matched *process, size_t *offset,
		      uint32_t *ret)
{
	const struct kerf_value *line = &t->matching->lines.texts[process->line];
	if (*offset == line->size || process->program == MATCHING_COMMAND)
		return false;
	memcpy(ret, line->text + *offset, sizeof(*ret));
	*offset += sizeof(*ret);
	return true;
}

/* False if it has been seen in this run. The runs come in order. */
static bool attend(const struct matcher *t, struct attendance *a, uint32_t run)
{
	if (a->epoch != t->epoch)
		*a = (struct attendance){ .epoch = t->epoch, .last_run = UINT32_MAX };
	bool is_first = TAKE(a->last_run, run) != run;
	a->runs[side_of(t, run)] += is_first;
	return is_first;
}

static bool is_usual(const struct matcher *t, uint32_t word, int side)
{
	return t->words[word].runs[side] > t->siblings.runs[side] / 2;
}

/* Among peers, another file means another job. One run cannot tell such a name from a made-up one.
 */
static bool names_job(const struct matcher *t, uint32_t word, int side)
{
	const char *text = t->matching->words.texts[word].text, *dot = strrchr(text, '.');
	bool is_file = t->has_peers && *text != '-' && dot && dot > text && dot[1] &&
		       strlen(dot + 1) <= LONGEST_SUFFIX;
	for (const char *at = text; is_file && *at; at++)
		is_file = at > dot ? isalpha((uint8_t)*at)
				   : t->siblings.runs[side] > 1 ||
					     !(isdigit((uint8_t)*at) || isupper((uint8_t)*at));
	return is_file;
}

static int compare_keys(const void *a, const void *b)
{
	const struct keyed *x = a, *y = b;
	return COMPARE(x->key, y->key) ?: COMPARE(x->place, y->place);
}

static void sort(struct matcher *t, size_t first, size_t end)
{
	qsort(t->queue + first, end - first, sizeof(*t->queue), compare_keys);
}

/*
 * Sorts siblings by the words that count: those that are usual on both sides, or else on their own.
 * Each counts once, as a further -D or -I is no other job.
 */
static void sort_by_words(struct matcher *t, size_t first, size_t end, bool on_both)
{
	uint32_t word;
	t->epoch++;
	for (size_t at = first; at < end; at++) {
		const struct matched *process = process_at(t, at);
		t->has_peers |= !attend(t, &t->siblings, process->run);
		for (size_t offset = 0; next_word(t, process, &offset, &word);)
			attend(t, &t->words[word], process->run);
	}
	for (size_t at = first; at < end; at++) {
		const struct matched *process = process_at(t, at);
		int side = side_of(t, process->run);
		uint64_t key = on_both ? 0 : (uint64_t)side << 32;
		for (size_t offset = 0; next_word(t, process, &offset, &word);)
			if (is_usual(t, word, side) &&
			    (!on_both || is_usual(t, word, !side) || names_job(t, word, side)) &&
			    TAKE(t->words[word].last_process, (uint32_t)at + 1) != at + 1)
				key = hash_word(key, word);
		t->queue[at].key = key;
	}
	sort(t, first, end);
}

static size_t end_of_key(const struct matcher *t, size_t first, size_t end)
{
	size_t at = first;
	while (at < end && t->queue[at].key == t->queue[first].key)
		at++;
	return at;
}

static bool add_node(struct matching *m, uint32_t parent, size_t first, size_t end)
{
	if (!ARRAY_RESERVE(m->nodes, m->node_capacity, m->node_count + 1))
		return false;
	m->nodes[m->node_count++] = (struct node){ .parent = parent,
						   .first = (uint32_t)first,
						   .count = (uint32_t)(end - first) };
	return true;
}

/* Makes nodes of the siblings of one program, which stand in the order of their runs. */
static bool match_like(struct matcher *t, uint32_t parent, size_t first, size_t end)
{
	t->has_peers = false;
	for (int round = 0; first < end; round++) {
		bool is_last = round == ROUNDS;
		size_t done = first;
		sort_by_words(t, first, end, !is_last);
		for (size_t at = first, next; at < end; at = next) {
			next = end_of_key(t, at, end);
			if (!is_last && side_of(t, process_at(t, at)->run) ==
						side_of(t, process_at(t, next - 1)->run))
				continue;
			if (!add_node(t->matching, parent, done, done + next - at))
				return false;
			for (; at < next; at++, done++)
				t->queue[done] = TAKE(t->queue[at], t->queue[done]);
		}
		round = done == first ? ROUNDS - 1 : round;
		for (size_t at = first = done; at < end; at++)
			t->queue[at].key = 0;
		sort(t, first, end);
	}
	return true;
}

static void queue_siblings(struct matcher *t, size_t first, size_t end)
{
	const struct matched *processes = t->matching->processes;
	for (size_t place = first; place < end; place += processes[place].size)
		t->queue[t->queued++] = (struct keyed){ processes[place].program, (uint32_t)place };
}

static bool match_children(struct matcher *t, uint32_t parent)
{
	struct matching *m = t->matching;
	size_t first = t->queued, first_child = m->node_count;
	if (!parent)
		queue_siblings(t, 0, m->count);
	for (size_t i = 0; i < m->nodes[parent].count; i++) {
		uint32_t place = t->queue[m->nodes[parent].first + i].place;
		queue_siblings(t, place + 1, place + m->processes[place].size);
	}
	sort(t, first, t->queued);
	for (size_t next; first < t->queued; first = next)
		if (!match_like(t, parent, first, next = end_of_key(t, first, t->queued)))
			return false;
	m->nodes[parent].first_child = (uint32_t)first_child;
	m->nodes[parent].child_count = (uint32_t)(m->node_count - first_child);
	return true;
}

int matching_run(struct matching *m, struct kerf_err *err)
{
	AUTO_FREE struct keyed *queue = calloc(m->count + 1, sizeof(*queue));
	AUTO_FREE struct attendance *words = calloc(m->words.count + 1, sizeof(*words));
	struct matcher t = { .matching = m, .queue = queue, .words = words };
	bool fits = queue && words && (m->members = calloc(m->count + 1, sizeof(*m->members))) &&
		    add_node(m, 0, 0, 0);
	for (uint32_t node = 0; fits && node < m->node_count; node++)
		fits = match_children(&t, node);
	for (size_t i = 0; fits && i < m->count; i++)
		m->members[i] = queue[i].place;
	return fits ? 0 : kerf_no_memory(err);
}
