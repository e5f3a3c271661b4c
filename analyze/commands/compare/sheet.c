/* What a comparison prints: its first lines, the rows that are worth a look, and what is left out.
 */
#include "analyze/commands/compare/cells.h"
#include "analyze/commands/compare/population.h"
#include "analyze/commands/compare/wording.h"
#include "analyze/view/prose.h"
#include "format/text.h"

/* As text: of programs, of processes, and of each other kind. */
#define MOST_PARTS 6
#define MOST_ROWS 20

struct listed {
	const struct row *row;
	double weight;
	size_t place;
};

struct folded {
	size_t same, inconclusive, changed;
};

static bool is_worth_a_line(const struct contest *c, const struct row *row)
{
	bool is_own = row->kind == OF_RUN || (!row->of_processes && row->kind != OF_FUNCTION);
	double weight = row_weight(c, row);
	if (row->is_asked || row_is_echo(c, row))
		return row->is_asked;
	if (!c->paths[NEW] || row_is_one_sided(row) || (row->kind == OF_RUN && row_is_time(row)))
		return true;
	if (row_is_restless(row))
		return row_has_changed(row) &&
		       weight >= (is_own ? SLIGHT_WEIGHT : NOTABLE_WEIGHT) &&
		       (is_own || row->kind == OF_GROUP ||
			!row_has_changed(contest_whole(c, row->metric)));
	if (row_has_changed(row))
		return weight >= SLIGHT_WEIGHT;
	return is_own ? row->outcome != IS_SAME &&
				(row->is_judged || !(weight < SLIGHT_WEIGHT) || isnan(row->p))
		      : row_is_suspect(c, row) && weight >= NOTABLE_WEIGHT;
}

/* What has changed comes first, and of that the times. */
static double precedence(const struct contest *c, const struct row *row)
{
	return MIN(row_weight(c, row), 10) + 20 * row_is_time(row) +
	       40 * (row_has_changed(row) || row_is_one_sided(row));
}

static int compare_listed(const void *a, const void *b)
{
	const struct listed *x = a, *y = b;
	return COMPARE(x->row->kind, y->row->kind) ?: COMPARE(y->weight, x->weight) ?: COMPARE(x->place, y->place);
}

/* Programs see every row but those of processes that have not changed, which can be many thousands.
 */
static int put_rows(struct contest *c, struct folded *folded)
{
	const struct comparison *comparison = &c->comparison;
	bool is_text = c->call->table.format == TABLE_TEXT, folds = c->request->folds;
	AUTO_FREE struct listed *list = calloc(comparison->count, sizeof(*list));
	size_t shown[ROW_KINDS] = { 0 };
	if (!list)
		return kerf_no_memory(&c->call->err);
	for (size_t i = 0; i < comparison->count; i++) {
		const struct row *row = comparison->rows[i];
		list[i] = (struct listed){ row,
					   row->kind == OF_RUN || !is_text ? 0
					   : c->paths[NEW]		   ? precedence(c, row)
					   : row->kind == OF_FUNCTION
						   ? row->medians[BASE] / row->whole
						   : 0,
					   i };
	}
	qsort(list, comparison->count, sizeof(*list), compare_listed);

	for (size_t i = 0; i < comparison->count; i++) {
		const struct row *row = list[i].row;
		bool has_news = row_has_changed(row) || row_is_one_sided(row);
		if (is_text && !row->counts[BASE] && !row->counts[NEW] && !row->is_asked)
			continue;
		bool is_shown = !folds ||
				(is_text ? is_worth_a_line(c, row) &&
						   (row->is_asked || row->kind == OF_RUN ||
						    shown[row->kind]++ <
							    (row->kind == OF_PROGRAM ||
									     row->kind == OF_PROCESS
								     ? MOST_PARTS
								     : MOST_ROWS))
					 : row->kind != OF_PROCESS || has_news);
		if (is_shown)
			TRY(cells_put(c, row, ""));
		else if (!row_is_echo(c, row))
			++*(has_news		      ? &folded->changed
			    : row->outcome == IS_SAME ? &folded->same
						      : &folded->inconclusive);
	}
	return 0;
}

/* Each of the lines, which it empties. */
static void put_lines(const struct contest *c, struct buffer *out, const char *markdown_lead,
		      struct buffer *lines)
{
	AUTO(buffer_free) struct buffer line = { 0 };
	for (const char *at = buffer_string(lines), *end; (end = strchr(at, '\n')); at = end + 1) {
		buffer_add(&line, at, (size_t)(end - at));
		prose_wrap(out, c->request->is_markdown ? markdown_lead : "", &line,
			   (c->request->is_markdown ? 0 : terminal_columns()) ?: SIZE_MAX);
	}
	out->failed |= lines->failed;
}

static void describe_sides(const struct contest *c, struct buffer *out)
{
	buffer_text(out, "Medians of ");
	for (int side = BASE; side <= NEW && c->paths[side]; side++) {
		AUTO(buffer_free) struct buffer path = { 0 };
		text_escape_string(&path, c->paths[side]);
		buffer_printf(out, "%s%zu run%s in ", side ? " and " : "", c->comparison.runs[side],
			      c->comparison.runs[side] == 1 ? "" : "s");
		prose_quote(out, buffer_string(&path));
	}
	buffer_text(out, ".");
}

static void describe_folded(struct buffer *out, const struct folded *folded, size_t branches)
{
	const size_t counts[] = { folded->same, folded->inconclusive, folded->changed, branches };
	static const char *const what[] = { "the same", "inconclusive", "with lesser changes",
					    "of the tree" };
	size_t listed = 0;
	for (size_t i = 0; i < COUNT_OF(counts); i++)
		if (counts[i])
			buffer_printf(out, "%s%zu %s",
				      listed++ ? ", " : " Rows that `--no-fold` shows: ", counts[i],
				      what[i]);
	buffer_text(out, listed ? ".\n" : "\n");
}

static int print_head(struct contest *c)
{
	AUTO(buffer_free) struct buffer out = { 0 }, lines = { 0 };
	if (c->title)
		buffer_printf(&out, c->request->is_markdown ? "### %s\n\n" : "%s\n", c->title);
	if (c->paths[NEW])
		TRY(lead_write(c, &lines));
	put_lines(c, &out, "- ", &lines);
	buffer_text(&out, out.len ? "\n" : "");
	return terminal_print(&out, &c->call->err);
}

int sheet_print(struct contest *c)
{
	AUTO(buffer_free) struct buffer out = { 0 }, lines = { 0 };
	struct call *call = c->call;
	struct folded folded = { 0 };
	bool is_text = call->table.format == TABLE_TEXT,
	     is_tree = c->request->shows_tree && c->paths[NEW];
	if (is_tree && !c->population->places)
		return kerf_fail(&call->err, ENOENT, "--tree: %s", c->why_no_process.message);
	if (is_text)
		TRY(print_head(c));
	TRY(cells_start(c));
	int branches = is_tree ? branches_put(c) : put_rows(c, &folded);
	TRY(branches);
	if (call->table.rows || !is_text)
		TRY(table_finish(&call->table, &call->err));
	if (!is_text)
		return 0;

	if (is_tree)
		buffer_printf(&lines, "The figure is %s, with that of the descendants. ",
			      c->population->places[1].branch->metric);
	describe_sides(c, &lines);
	describe_folded(&lines, c->paths[NEW] ? &folded : &(struct folded){ 0 }, (size_t)branches);
	buffer_text(&out, call->table.rows ? "\n" : "");
	put_lines(c, &out, "", &lines);
	if (c->request->is_markdown) {
		buffer_text(&out, c->warnings.len || c->gate_lines.len ? "\n" : "");
		put_lines(c, &out, "- The ", &c->gate_lines);
		put_lines(c, &out, "- **Warning:** ", &c->warnings);
	}
	buffer_text(&out, c->command && c->command <= c->rounds && c->paths[NEW] ? "\n" : "");
	return terminal_print(&out, &call->err);
}
