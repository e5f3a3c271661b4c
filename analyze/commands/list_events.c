/* kerf list events: what the recorder's -e can take on this machine. */
#include "analyze/commands/list.h"

#include <fnmatch.h>

#include "analyze/commands/recorder.h"
#include "format/text.h"

struct listing {
	struct table *table;
	struct nearest nearest; /* it wants the word, or NULL */
};

static bool mentions(const char *word, const char *name, const char *holds)
{
	const char *colon = strchr(name, ':');
	return !word || strcasestr(name, word) || strcasestr(holds, word) ||
	       fnmatch(word, name, FNM_CASEFOLD) == 0 ||
	       (colon && fnmatch(word, colon + 1, FNM_CASEFOLD) == 0);
}

static void take_line(void *context, char *line)
{
	struct listing *l = context;
	const char *parts[3];
	for (size_t i = 0; i < COUNT_OF(parts); i++)
		parts[i] = strsep(&line, "\t\n") ?: "";
	if (mentions(l->nearest.wanted, parts[1], parts[2]))
		for (size_t i = 0; i < COUNT_OF(parts); i++)
			table_put(l->table, value_string(parts[i]), NULL);
	else
		nearest_offer(&l->nearest, (strchr(parts[1], ':') ?: parts[1] - 1) + 1);
}

int list_events(struct call *call, const char *word)
{
	struct listing l = { &call->table, { .wanted = word } };
	AUTO(buffer_free) struct buffer hint = { 0 };
	table_column(l.table, "kind", "kind", COLUMN_LEFT);
	table_column(l.table, "name", "name", COLUMN_LEFT);
	table_column(l.table, "holds", "holds", COLUMN_LEFT | COLUMN_CUT);
	int status = recorder_ask("--list-events", take_line, &l, &call->err);
	if (status)
		return status < 0 ? status : EXIT_WRONG;
	if (l.table->rows)
		return table_finish(l.table, &call->err);
	nearest_describe(&l.nearest, &hint);
	return kerf_fail(&call->err, ENOENT, "no event of this kernel mentions '%.80s'%s", word,
			 buffer_string(&hint));
}
