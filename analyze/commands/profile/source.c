/* A function's source, with each line's share. */
#include <stdio.h>
#include <sys/stat.h>

#include "analyze/commands/profile/profiler.h"
#include "format/text.h"

/* Lines around those with samples; a shorter gap between two is shown whole. */
#define CONTEXT_LINES 3
#define MOST_LINE_BYTES 1000

struct listing {
	FILE *file; /* may be NULL */
	int line;   /* the last that was read */
	char text[MOST_LINE_BYTES];
};

static void listing_close(struct listing *listing)
{
	if (listing->file)
		fclose(listing->file);
}

/* NULL past the end of the file. Lines are asked for in order. */
static const char *listing_at(struct listing *l, int line)
{
	for (; l->file && l->line < line; l->line++) {
		if (!fgets(l->text, sizeof(l->text), l->file))
			return NULL;
		for (int byte = strchr(l->text, '\n') ? '\n' : 0; byte != '\n' && byte != EOF;)
			byte = getc(l->file);
		l->text[strcspn(l->text, "\r\n")] = 0;
	}
	return l->file ? l->text : NULL;
}

static FILE *open_below(const char *folder, const char *path, struct stat *ret)
{
	AUTO(buffer_free) struct buffer whole = { 0 };
	buffer_printf(&whole, "%s%s%s", folder, *folder ? "/" : "", path);
	return stat(buffer_string(&whole), ret) == 0 && S_ISREG(ret->st_mode)
		       ? fopen(buffer_string(&whole), "re")
		       : NULL;
}

/* Under --source-dir, it is the longest end of its path that is there. */
static FILE *open_source(const struct profiler *p, const struct hotspot *spot)
{
	const char *path = spot->site.source;
	const struct binary *binary = spot->spot->binary;
	FILE *file = NULL;
	struct stat st;
	for (const char *end = path; p->source_folder && end && !file; end = strchr(end + 1, '/'))
		file = open_below(p->source_folder, end, &st);
	if (!file && p->code.paths.sysroot)
		file = open_below(p->code.paths.sysroot, path, &st);
	if (!file && !(file = open_below("", path, &st)))
		terminal_note_once("cannot read %s; --source-dir names a folder that has it", path);
	else if (binary && binary->found_modified_ns &&
		 st.st_mtim.tv_sec > binary->found_modified_ns / NS_PER_S)
		terminal_note_once("%s is newer than %s, so its lines may have moved", path,
				   binary->name);
	return file;
}

static int put_lines(struct profiler *p, struct listing *listing, const struct hotspot *near,
		     int from, int until)
{
	struct hotspot plain = { .event = near->event, .group = near->group, .site = near->site };
	const char *text;
	for (; p->call->table.format == TABLE_TEXT && from < until &&
	       (text = listing_at(listing, from));
	     from++) {
		plain.site.line = from;
		TRY(profiler_put_row(p, &plain, text));
	}
	return 0;
}

static int put_remark(struct profiler *p, const struct hotspot *near, const char *remark)
{
	struct table *table = &p->call->table;
	AUTO(buffer_free) struct buffer safe = { 0 };
	text_escape_string(&safe, remark ?: near->site.source);
	for (size_t i = 0; table->format == TABLE_TEXT && i < table->column_count; i++)
		table_put_as(table, VALUE_ABSENT,
			     strcmp(table->columns[i].key, "text") ? "" : buffer_string(&safe));
	return buffer_check(&safe, &p->call->err);
}

static bool is_beside(const struct hotspot *a, const struct hotspot *b)
{
	return a->event == b->event && a->site.source == b->site.source;
}

/* The rows of one file. Gives how many. */
static int put_file(struct profiler *p, const uint32_t *places)
{
	const struct hotspot *list = p->hotspots.list, *first = &list[*places];
	AUTO(listing_close) struct listing listing = { open_source(p, first), .line = 0 };
	int count = 0, next = 1;
	TRY(put_remark(p, first, NULL));
	for (; places[count] && is_beside(first, &list[places[count]]); count++) {
		const struct hotspot *spot = &list[places[count]];
		int line = MAX(spot->site.line, 1), from = MAX(line - CONTEXT_LINES, next);
		if (count && from - next > 2 * CONTEXT_LINES) {
			TRY(put_lines(p, &listing, spot, next, next + CONTEXT_LINES));
			TRY(listing.file ? put_remark(p, spot, "...") : 0);
		} else if (count) {
			from = next;
		}
		TRY(put_lines(p, &listing, spot, from, line));
		TRY(profiler_put_row(p, spot, listing_at(&listing, line)));
		next = MIN(line, INT_MAX - 2 * CONTEXT_LINES) + 1;
	}
	TRY(put_lines(p, &listing, first, next, next + CONTEXT_LINES));
	return count;
}

int profiler_source(struct profiler *p)
{
	const struct hotspots *h = &p->hotspots;
	struct call *call = p->call;
	AUTO_FREE uint32_t *places = hotspots_sort(h, &call->query.grouping, ORDER_BY_LINE);
	bool has_lines = false;
	TRY(places ? 0 : kerf_no_memory(&call->err));
	for (size_t i = 1; i < h->count; i++)
		has_lines |= !!h->list[i].site.source;
	if (!has_lines)
		return kerf_fail(
			&call->err, ENOENT,
			"--source: no lines are known for %.200s; compile it with -g, or name the folder of its debug file with --debug-dir",
			h->symbol);

	for (uint32_t event = 0; event < p->profile.event_count; event++) {
		if (!profiler_shows(p, event))
			continue;
		TRY(profiler_start_table(p, event));
		for (const uint32_t *place = places; *place;) {
			const struct hotspot *spot = &h->list[*place];
			int count = spot->event != event || !spot->depth ? 1
				    : spot->site.source			 ? put_file(p, place)
									 : profiler_put_row(p, spot, NULL) ?: 1;
			TRY(count);
			place += count;
		}
		TRY(call->table.format == TABLE_TEXT && call->table.rows
			    ? table_finish(&call->table, &call->err)
			    : 0);
	}
	return 0;
}
