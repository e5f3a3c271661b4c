/* The rows of whole runs, programs and groups, from each run's shares. */
#include "analyze/commands/compare/population.h"
#include "analyze/model/blur.h"

/* For each name. */
struct sighting {
	uint32_t runs, meant;
};

/* A program that only one run has may have a made-up name, and is known by the rest of it. */
static int rename_lone_programs(struct contest *c)
{
	struct population *p = c->population;
	size_t name_count = p->names.count;
	AUTO_FREE struct sighting *seen = calloc(name_count + 1, sizeof(*seen));
	AUTO(buffer_free) struct buffer text = { 0 };
	if (!seen)
		return kerf_no_memory(&c->call->err);
	for (size_t i = 0; i < p->share_count; i++)
		seen[p->shares[i].name].runs += p->shares[i].kind == OF_PROGRAM;

	/* A blurred name is used only where it joins two. */
	AUTO(slots_free) struct slots firsts = { 0 };
	for (uint32_t name = 1; name <= name_count; name++) {
		seen[name].meant = name;
		if (seen[name].runs != 1)
			continue;
		text.len = 0;
		blur_lone_name(&text, p->names.texts[name].text, p->names.texts[name].size);
		uint32_t blurred = text.failed ? 0 : lexicon_number(&p->names, text.data, text.len);
		const struct slot *first = slots_find(&firsts, hash_word(0, blurred));
		if (first)
			seen[name].meant = seen[first->number].meant = blurred;
		else if (!blurred || !slots_add_number(&firsts, hash_word(0, blurred), name))
			return kerf_no_memory(&c->call->err);
	}
	for (size_t i = 0; i < p->share_count; i++)
		if (p->shares[i].kind == OF_PROGRAM)
			p->shares[i].name = seen[p->shares[i].name].meant;
	for (size_t i = 0; i < p->matching.count; i++) {
		struct matched *process = &p->matching.processes[i];
		p->individuals[i].name = seen[p->individuals[i].name].meant;
		process->program = process->program == MATCHING_COMMAND ? MATCHING_COMMAND
									: p->individuals[i].name;
	}
	return 0;
}

struct row population_row(const struct population *p, enum row_kind kind, size_t figure)
{
	const struct book_entry *entry =
		figure < METRICS ? NULL : &p->book.entries[figure - METRICS];
	const struct counter_metric *derived =
		entry && entry->formula ? entry->formula->metric : NULL;
	struct row row = { .kind = kind,
			   .metric = entry ? entry->name : metrics[figure].name,
			   .unit = entry ? entry->unit : metrics[figure].unit,
			   .lost = p->lost,
			   .adds_up = figure != METRIC_MAX_RSS && !derived,
			   .of_processes = true,
			   .higher_is_better = derived && derived->higher_is_better };
	if (figure >= METRICS || (figure == METRIC_CPU && p->cpu_is_counted))
		lost_join(&row.lost, p->counters_lost);
	return row;
}

static int put_share(struct contest *c, const struct share *share)
{
	const struct population *p = c->population;
	for (size_t i = 0; i < METRICS + p->book.count; i++) {
		struct row like = population_row(p, share->kind, i), *row;
		double value = i < share->count ? share->figures[i] : NAN;
		like.scope = p->names.texts[share->name].text;
		like.keys = share->keys;
		if ((row = comparison_find(&c->comparison, &like)) &&
		    !isnan(row->values[share->run]))
			value = i >= METRICS && !like.adds_up
					? NAN /* a ratio of two programs */
					: figure_join(i, value, row->values[share->run]);
		TRY(contest_put(c, &like, share->run, value, &row));
	}
	return 0;
}

int population_finish(struct contest *c)
{
	const struct population *p = c->population;
	TRY(rename_lone_programs(c));
	if (p->has_estimates)
		c->inputs[BASE].voice->note(
			"some counts are estimates: their counters ran for only a part of the time");
	for (size_t i = 0; i < p->share_count; i++)
		if (p->shares[i].kind != OF_PROGRAM || !c->call->query.grouping.key_count)
			TRY(put_share(c, &p->shares[i]));
	return p->matching.count ? nodes_make_rows(c) : 0;
}
