/* The tables about a trace as a whole: traces, facts and losses. */
#include "analyze/model/hosts.h"
#include "analyze/tables/tabulator.h"
#include "format/code.h"

static int put_trace(struct feed *feed)
{
	const struct replay *replay = feed_replay(feed);
	const struct trace *trace = replay->trace;
	struct kerf_value *next = feed->t->values + AT_TIME;
	struct lost lost = { 0 };
	losses_sum(&trace->losses, NULL, KERF_UNKNOWN, INT64_MIN, INT64_MAX, &lost);
	*next++ = trace_mixes_hosts(trace) ? VALUE_ABSENT : hosts_name(replay->reader, trace->host);
	*next++ = replay_fact(replay, "kernel");
	*next++ = replay_fact(replay, "command");
	*next++ = trace->wall.count ? value_signed(wall_at(&trace->wall, 0)) : VALUE_ABSENT;
	*next++ = value_signed(trace->end_ns);
	*next++ = value_unsigned(kerf_reader_totals(replay->reader)->events);
	*next++ = lost.more ? VALUE_ABSENT : value_unsigned(lost.count);
	*next = value_bool(!trace->is_damaged && !trace->flaw);
	return feed_put(feed, feed->relation, 0, trace->host);
}

const struct relation_kind trace_rows = {
	"traces",
	"each file; wall_ns is its start since 1970",
	(const struct column[]){ { .name = "hostname", KERF_STRING },
				 { .name = "kernel", KERF_STRING },
				 { .name = "command", KERF_NESTED },
				 { .name = "wall_ns", KERF_SIGNED, "ns" },
				 { .name = "duration_ns", KERF_SIGNED, "ns" },
				 { .name = "events", KERF_SIGNED },
				 { .name = "lost", KERF_SIGNED },
				 { .name = "complete", KERF_BOOL },
				 { 0 } },
	.is_complete = true,
	.finish = put_trace,
};

/* What names code is large, and of use only to the analyzer. */
static int put_facts(struct feed *feed)
{
	const struct replay *replay = feed_replay(feed);
	const char *name;
	for (uint32_t place = 0; (name = kerf_reader_fact_name(replay->reader, place)); place++) {
		int host = replay->trace->host;
		feed->t->values[AT_TIME] = value_string(name);
		feed->t->values[AT_TIME + 1] = replay_fact(replay, name);
		if (strncmp(host_of_fact(name, &host) ?: name, CODE_FACT, strlen(CODE_FACT)) != 0)
			TRY(feed_put(feed, feed->relation, place, host));
	}
	return 0;
}

const struct relation_kind fact_rows = {
	"facts",
	"what is true of a whole recording, such as its tags",
	(const struct column[]){
		{ .name = "name", KERF_STRING }, { .name = "value", KERF_NESTED }, { 0 } },
	.is_complete = true,
	.finish = put_facts,
};

static int put_loss(void *context, const struct gap *gap)
{
	struct feed *feed = context;
	const struct selection *s = feed_selection(feed);
	struct kerf_value *first = feed->t->values + AT_TIME, *next = first;
	if (gap->until_ns < s->from_ns || gap->from_ns >= s->to_ns)
		return 0;
	*next++ = value_signed(gap->from_ns);
	*next++ = gap->until_ns == INT64_MAX ? VALUE_ABSENT : value_signed(gap->until_ns);
	*next++ = value_if_known(gap->pid);
	*next++ = value_if_known(gap->tid);
	*next++ = value_string(gap_source(gap));
	*next++ = value_if_known(gap->count);
	TRY(feed_keep(feed, first, next));
	return feed_put(feed, feed->relation, feed->count++, host_of(NULL, gap->pid));
}

static int attach_losses(struct feed *feed)
{
	return feed_consume(feed, (struct consumer){ .gap = put_loss });
}

const struct relation_kind loss_rows = {
	"losses",
	"each gap; count is null where it is unknown, and source where it may be any",
	(const struct column[]){ { .name = "time_ns", KERF_SIGNED, "ns" },
				 { .name = "until_ns", KERF_SIGNED, "ns" },
				 { .name = "pid", KERF_SIGNED },
				 { .name = "tid", KERF_SIGNED },
				 { .name = "source", KERF_STRING },
				 { .name = "count", KERF_SIGNED },
				 { 0 } },
	.is_complete = true,
	.attach = attach_losses,
};
