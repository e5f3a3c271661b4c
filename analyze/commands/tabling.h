/* What the commands that make tables of traces share. */
#pragma once

#include "analyze/commands/command.h"
#include "analyze/tables/tabulator.h"

/* Ready for a call's traces, of which it knows none yet. Free its schema even if this fails. */
int tabling_start(struct call *call, struct tables *tables);
/* Learns a trace's types, without decoding its events. */
int tabling_learn(struct call *call, struct tables *tables, struct trace *trace);
/* After the last: refuses a selection that makes no sense for any. */
int tabling_check(struct call *call, const struct tables *tables);
/* All three, for all the traces. */
int tabling_open(struct call *call, struct tables *tables);
/* sources may be NULL for any. */
void tabling_note_losses(const struct call *call, const struct sources *sources);

/* sql_schema.c: all the tables, or with a name, the columns of one. */
int tabling_print_schema(struct call *call, const struct tables *tables, const char *name);
/* export_fleet.c: --format tables. Gives an exit status. */
int tabling_export_fleet(struct call *call, const char *folder);

static inline void tabling_close(struct tables *tables)
{
	schema_free(&tables->schema);
}
