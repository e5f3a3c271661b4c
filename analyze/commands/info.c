#include <inttypes.h>

#include "analyze/commands/command.h"
#include "analyze/commands/rows.h"
#include "analyze/model/hosts.h"
#include "format/code.h"
#include "format/text.h"
#include "libtrace/tape.h"

enum list {
	TYPES,
	BOOKS, /* the types of an import that are not its source's */
	LOSSES,
	UNAVAILABLE,
	NOTES,
	TAGS,
	FACTS,
	LISTS
};

/* Names and values in turn. */
struct pairs_list {
	struct kerf_value *items;
	size_t count, capacity;
	struct slots by_name;
};

struct info {
	struct replay *replay;
	struct pairs_list lists[LISTS];
	struct lost lost;
	uint64_t book_events;
	struct arena arena;
	bool failed;
};

static const char *const plain_facts[] = { "host",	    "kernel",  "arch",	  "cpu_model",
					   "cpus",	    "command", "options", "engine",
					   "engine_reason", "start_ns" };

static void info_free(struct info *info)
{
	for (size_t i = 0; i < LISTS; i++) {
		free(info->lists[i].items);
		slots_free(&info->lists[i].by_name);
	}
	arena_free(&info->arena);
	replay_close(info->replay);
}

/* Numbers under one name are added up. */
static void add(struct info *info, enum list which, const char *name, struct kerf_value value)
{
	struct pairs_list *list = &info->lists[which];
	struct kerf_value key = value_string(name);
	const struct slot *slot = slots_find(&list->by_name, value_hash(0, &key));
	if (slot) {
		struct kerf_value *sum = &list->items[slot->number];
		if (value_is_number(sum))
			*sum = value_is_number(&value) ? value_add(sum, &value, false)
						       : VALUE_ABSENT;
	} else if (ARRAY_RESERVE(list->items, list->capacity, list->count + 2) &&
		   value_keep(&key, &info->arena) && value_keep(&value, &info->arena) &&
		   slots_add_number(&list->by_name, value_hash(0, &key), list->count + 1)) {
		list->items[list->count++] = key;
		list->items[list->count++] = value;
	} else {
		info->failed = true;
	}
}

static void gather_types(struct info *info)
{
	const struct kerf_reader *reader = info->replay->reader;
	for (uint32_t id = 0; id < kerf_reader_type_count(reader); id++) {
		const struct kerf_type *type = kerf_reader_type(reader, id);
		if (!type || checkpoint_owns(type))
			continue;
		uint64_t events = kerf_reader_type_events(reader, id);
		/* The writer's own type of loss follows those of checkpoints. */
		bool is_own = type_attribute(type, "bookkeeping") ||
			      (kerf_reader_fact(reader, "imported") && id == CHECKPOINT_TYPES);
		add(info, is_own ? BOOKS : TYPES, type->name, value_unsigned(events));
		info->book_events += is_own ? events : 0;

		struct kerf_err note;
		const char *problem = type_attribute(type, "problem"),
			   *location = type_attribute(type, "location");
		error_describe(&note, EINVAL, "%s: bad format \"%.200s\": %s", location ?: "?",
			       type->name, problem ?: "");
		if (problem)
			add(info, NOTES, note.message, value_string(note.message));
	}
}

/* What is amiss on any one host is a note of the whole. */
static void add_of_host(struct info *info, int host, const char *own, const char *name,
			struct kerf_value fact)
{
	bool lacks = !strncmp(own, "unavailable:", strlen("unavailable:"));
	struct kerf_err note;
	if (strncmp(own, CODE_FACT, strlen(CODE_FACT)) != 0)
		add(info, FACTS, name, fact);
	if (fact.kind != KERF_STRING || kerf_reader_fact(info->replay->reader, own) ||
	    (!lacks && strncmp(own, "note:", strlen("note:")) != 0))
		return;
	error_describe(&note, 0, "host %d%s%s: %.*s", host + 1, lacks ? " lacks " : "",
		       lacks ? strchr(own, ':') + 1 : "", (int)fact.size, fact.text);
	add(info, NOTES, name, value_string(note.message));
}

static void gather(struct info *info)
{
	static const char unavailable[] = "unavailable:", note[] = "note:", tag[] = "tag:";
	const struct kerf_reader *reader = info->replay->reader;
	const struct losses *losses = &info->replay->trace->losses;
	const char *name;
	gather_types(info);
	for (uint32_t i = 0; (name = kerf_reader_fact_name(reader, i)); i++) {
		const struct kerf_value *fact = kerf_reader_fact(reader, name) ?: &VALUE_ABSENT;
		int host;
		const char *own = host_of_fact(name, &host);
		if (own)
			add_of_host(info, host, own, name, *fact);
		else if (!strncmp(name, unavailable, strlen(unavailable)))
			add(info, UNAVAILABLE, name + strlen(unavailable), *fact);
		else if (!strncmp(name, tag, strlen(tag)))
			add(info, TAGS, name + strlen(tag), *fact);
		else if (strncmp(name, CODE_FACT, strlen(CODE_FACT)) != 0)
			add(info, strncmp(name, note, strlen(note)) ? FACTS : NOTES, name, *fact);
	}
	for (size_t i = 0; i < losses->count; i++) {
		lost_add(&info->lost, &losses->gaps[i]);
		add(info, LOSSES, *losses->gaps[i].source ? losses->gaps[i].source : "any",
		    value_if_known(losses->gaps[i].count));
	}
}

static struct kerf_value fact_of(const struct info *info, const char *name)
{
	return *(kerf_reader_fact(info->replay->reader, name) ?: &VALUE_ABSENT);
}

static void start_table(struct table *table)
{
	static const char *const keys[] = { "wall",	   "duration_ns", "events",	 "lost",
					    "late",	   "complete",	  "bytes",	 "types",
					    "bookkeeping", "losses",	  "unavailable", "notes",
					    "tags",	   "facts" };
	table_column(table, "file", NULL, 0);
	for (size_t i = 0; i < COUNT_OF(plain_facts); i++)
		table_column(table, plain_facts[i], NULL, 0);
	for (size_t i = 0; i < COUNT_OF(keys); i++)
		table_column(table, keys[i], NULL, 0);
}

static void put_row(struct table *table, struct info *info, bool complete)
{
	const struct trace *trace = info->replay->trace;
	const struct kerf_totals *totals = kerf_reader_totals(info->replay->reader);
	struct short_text wall = wall_show(&trace->wall, 0);
	table_put(table, value_string(trace->path), NULL);
	for (size_t i = 0; i < COUNT_OF(plain_facts); i++)
		table_put(table, fact_of(info, plain_facts[i]), NULL);
	table_put(table, value_string(*wall.text ? wall.text : NULL), NULL);
	table_put(table, value_signed(trace->end_ns), NULL);
	table_put(table, value_unsigned(totals->events - info->book_events), NULL);
	rows_put_lost(table, info->lost);
	table_put(table, value_unsigned(totals->late), NULL);
	table_put(table, value_bool(complete), NULL);
	table_put(table, value_unsigned(totals->bytes), NULL);

	for (enum list which = 0; which < LISTS; which++) {
		struct pairs_list *list = &info->lists[which];
		struct kerf_value value = { .kind = KERF_NESTED,
					    .size = (uint32_t)list->count,
					    .items = list->items };
		for (size_t i = 0; which == NOTES && i < list->count / 2; i++)
			list->items[i] = list->items[2 * i + 1];
		table_put(table, which == NOTES ? value_array(list->items, list->count / 2) : value,
			  NULL);
	}
}

static void put_facts(struct buffer *out, const struct info *info, const char *title,
		      const char *const *names, const char *between)
{
	size_t start = out->len, written = 0;
	buffer_printf(out, "%-13s", title);
	for (; *names; names++) {
		struct kerf_value fact = fact_of(info, *names);
		if (fact.kind == KERF_ABSENT || (fact.kind == KERF_ARRAY && !fact.size))
			continue;
		buffer_text(out, written++ ? between : "");
		render_readable(out, &fact, NULL);
		buffer_text(out, strcmp(*names, "cpus") ? "" : fact.u == 1 ? " CPU" : " CPUs");
	}
	buffer_byte(out, '\n');
	out->len = written ? out->len : start;
}

static void put_list(struct buffer *out, const struct pairs_list *list, const char *title,
		     bool with_names)
{
	for (size_t i = 0; i < list->count; i += 2) {
		buffer_printf(out, "%-13s", i ? "" : title);
		if (with_names) {
			render_readable(out, &list->items[i], NULL);
			buffer_text(out, ": ");
		}
		if (list->items[i + 1].kind == KERF_ABSENT)
			buffer_text(out, "an unknown number");
		else
			render_readable(out, &list->items[i + 1], NULL);
		buffer_byte(out, '\n');
	}
}

static void put_types(struct buffer *out, const struct pairs_list *types, const char *title)
{
	buffer_printf(out, "\n%11s  %s\n", "events", title);
	for (size_t i = 0; i < types->count; i += 2)
		if (types->items[i + 1].u) {
			buffer_printf(out, "%11" PRIu64 "  ", types->items[i + 1].u);
			render_readable(out, &types->items[i], NULL);
			buffer_byte(out, '\n');
		}
}

static void put_hosts(struct buffer *out, const struct info *info)
{
	for (int host = 0; host < (int)info->replay->trace->hosts; host++) {
		struct kerf_value name = hosts_name(info->replay->reader, host);
		buffer_printf(out, "host %-8d", host + 1);
		if (name.kind)
			render_readable(out, &name, NULL);
		if (host)
			buffer_printf(out, "%spids from %d, CPUs from %d", name.kind ? ", " : "",
				      host * HOST_PIDS, host * HOST_CPUS);
		buffer_byte(out, '\n');
	}
}

static void put_text(struct buffer *out, const struct info *info, bool complete)
{
	const struct trace *trace = info->replay->trace;
	const struct kerf_totals *totals = kerf_reader_totals(info->replay->reader);
	buffer_printf(out, "%-13s", "file");
	text_escape_string(out, trace->name);
	buffer_printf(out, ", %s%s, %s\n", units_show(totals->bytes, "bytes").text,
		      trace->is_converted ? " once imported" : "",
		      complete		 ? "complete"
		      : totals->finished ? "DAMAGED"
					 : "UNFINISHED");
	put_facts(out, info, "imported", (const char *[]){ "imported_from", "imported", NULL },
		  ", ");
	put_facts(out, info, "command", (const char *[]){ "command", NULL }, "");
	put_facts(out, info, "options", (const char *[]){ "options", NULL }, "");
	put_list(out, &info->lists[TAGS], "tags", true);
	put_facts(out, info, "engine", (const char *[]){ "engine", NULL }, "");
	put_facts(out, info, "  because", (const char *[]){ "engine_reason", NULL }, "");
	if (trace->hosts)
		put_hosts(out, info);
	else
		put_facts(out, info, "host",
			  (const char *[]){ "host", "kernel", "arch", "cpus", "cpu_model", NULL },
			  ", ");
	if (trace->wall.count)
		buffer_printf(out, "%-13s%s\n", "started", wall_show(&trace->wall, 0).text);
	struct kerf_value within = fact_of(info, PART_START_FACT);
	if (replay_is_part(info->replay))
		buffer_printf(out, "%-13s%s into its recording\n", "",
			      units_show(within.i, "ns").text);
	buffer_printf(out, "%-13s%s\n", "duration", units_show(trace->end_ns, "ns").text);
	buffer_printf(out, "%-13s%" PRIu64 ", %s lost", "events",
		      totals->events - info->book_events, rows_lost_text(info->lost).text);
	buffer_printf(out, totals->late ? ", %" PRIu64 " late\n" : "\n", totals->late);
	put_list(out, &info->lists[LOSSES], "lost from", true);
	put_list(out, &info->lists[UNAVAILABLE], "not recorded", true);
	put_list(out, &info->lists[NOTES], "notes", false);

	put_types(out, &info->lists[TYPES], "type");
	if (info->book_events)
		put_types(out, &info->lists[BOOKS], "Kerf's own bookkeeping");
}

static int describe(struct call *call, struct trace *trace)
{
	AUTO(info_free) struct info info = { 0 };
	TRY(replay_open(&call->input, trace, &info.replay, &call->err));
	TRY(replay_run(info.replay));
	gather(&info);
	if (info.failed)
		return kerf_no_memory(&call->err);

	bool complete = !info.replay->damage_count && !trace->flaw;
	if (call->table.format != TABLE_TEXT) {
		put_row(&call->table, &info, complete);
		return 0;
	}
	AUTO(buffer_free) struct buffer out = { 0 };
	buffer_text(&out, trace == call->input.traces ? "" : "\n");
	put_text(&out, &info, complete);
	return terminal_print(&out, &call->err);
}

static int run(struct call *call)
{
	start_table(&call->table);
	for (size_t i = 0; i < call->input.count; i++)
		TRY(describe(call, &call->input.traces[i]));
	return call->table.format == TABLE_TEXT ? 0 : table_finish(&call->table, &call->err);
}

const struct command info_command = {
	.name = "info",
	.usage = "[OPTIONS] FILE",
	.summary = "what is in a trace?",
	.help = "Tells where and how a trace was recorded, what it lacks, and how many events of each\n"
		"type it has.\n\n"
		"\nExamples:\n"
		"  kerf info trace.kerf\n"
		"  kerf info runs/ --json | jq .duration_ns\n",
	.takes = TAKES_FORMAT,
	.run = run,
};
