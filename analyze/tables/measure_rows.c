/* The table measure(TEXT [, BY]): each value of a measure, or the figure for each key. */
#include "analyze/query/answer.h"
#include "analyze/tables/tabulator.h"

enum {
	AT_NAME = AT_OWN,
	AT_KEY,
	AT_VALUE
};

struct measure_feed {
	struct feed feed;
	struct formula *formula;
	int names[AT_VALUE]; /* for the columns from comm on: places in a reading */
};

static int put_value(void *context, struct measure *measure UNUSED, struct tally *tally UNUSED,
		     const struct point *point)
{
	struct measure_feed *f = context;
	struct kerf_value *values = f->feed.t->values;
	feed_begin(&f->feed, point->subject->time_ns, &point->subject->origin);
	for (size_t i = AT_COMM; i < AT_VALUE; i++)
		values[i] = point->reading ? point->reading->values[f->names[i]] : VALUE_ABSENT;
	values[AT_VALUE] = point->value;
	TRY(feed_keep(&f->feed, values + AT_COMM, values + AT_VALUE));
	return feed_put(&f->feed, f->feed.relation, f->feed.count++, 0);
}

static int open_query(struct feed *feed)
{
	struct measure_feed *f = (struct measure_feed *)feed;
	struct tabulator *t = feed->t;
	struct query *q = &t->query;
	struct syntax *syntax = &q->selection.syntax;
	const char *text = t->arguments[0], *by = t->arguments[1];
	const char *words[] = { [AT_COMM] = "comm", [AT_NAME] = "name", [AT_KEY] = by ?: "key" };
	if (!text)
		return kerf_fail(t->err, EINVAL,
				 "measure takes a text, as in measure('duration(span)')");
	TRY(parse_formula(syntax, text, &f->formula, t->err));
	TRY(by ? grouping_option(&q->grouping, syntax, by, t->err) : 0);
	if (q->grouping.key_count > 1)
		return kerf_fail(t->err, EINVAL, "measure groups by one name, and '%.80s' has more",
				 by);
	if (f->formula->kind == FORMULA_MEASURE) {
		for (size_t i = AT_COMM; i < AT_VALUE; i++)
			TRY(f->names[i] = names_add(&syntax->names, words[i], false,
						    (struct place){ words[i], words[i] }, t->err));
		q->observe = put_value;
		q->context = f;
	}
	return query_open(q, &t->input, 0, t->err);
}

static int put_figures(struct measure_feed *f)
{
	struct tabulator *t = f->feed.t;
	AUTO(answers_free) struct answers answers = { 0 };
	TRY(answers_list(&t->query, &f->formula, 1, &answers, t->err));
	for (const struct answer *row = answers.rows; row < answers.rows + answers.count; row++) {
		if (t->query.grouping.key_count)
			t->values[AT_KEY] = t->query.grouping.groups[row->group][0];
		TRY(answer_value(&t->query, f->formula, row, &t->values[AT_VALUE], t->err));
		TRY(feed_put(&f->feed, f->feed.relation, f->feed.count++, 0));
	}
	return 0;
}

/* Another trace of a folder may have what this one lacks. */
static int finish(struct feed *feed)
{
	struct measure_feed *f = (struct measure_feed *)feed;
	struct tabulator *t = feed->t;
	TRY(query_settle(&t->query, t->err));
	int r = query_diagnose(&t->query, t->input.is_folder ? &t->flaw : t->err);
	if (r < 0)
		return t->input.is_folder ? 0 : r;
	return f->formula->kind == FORMULA_MEASURE ? 0 : put_figures(f);
}

const struct relation_kind measure_rows = {
	"measure",
	"measure('MEASURE' [, 'BY']): each of its values, or a figure for each key",
	(const struct column[]){ { .name = "name", KERF_NESTED },
				 { .name = "key", KERF_NESTED },
				 { .name = "value", KERF_NESTED },
				 { .name = "text", KERF_STRING },
				 { .name = "by_name", KERF_STRING },
				 { 0 } },
	.has_origin = true,
	.takes_arguments = true,
	.feed_bytes = sizeof(struct measure_feed),
	.open = open_query,
	.finish = finish,
};
