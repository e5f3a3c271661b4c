/* The table processes. */
#include "analyze/model/hosts.h"
#include "analyze/query/lives.h"
#include "analyze/tables/tabulator.h"

/* Those with a field are the exit's. */
#define OF_EXIT(word, of)                              \
	{                                              \
		word, KERF_SIGNED, of, .field = (word) \
	}

static const struct column columns[] = {
	{ .name = "id", KERF_SIGNED },
	{ .name = "parent", KERF_SIGNED },
	{ .name = "pid", KERF_SIGNED },
	{ .name = "ppid", KERF_SIGNED },
	{ .name = "start_ns", KERF_SIGNED, "ns" },
	{ .name = "end_ns", KERF_SIGNED, "ns" },
	{ .name = "duration_ns", KERF_SIGNED, "ns" },
	{ .name = "comm", KERF_STRING },
	{ .name = "filename", KERF_STRING },
	{ .name = "argv", KERF_NESTED },
	{ .name = "uid", KERF_SIGNED },
	{ .name = "cgroup", KERF_STRING },
	{ .name = "user", KERF_STRING },
	OF_EXIT("exit_code", NULL),
	OF_EXIT("signal", NULL),
	OF_EXIT("cpu_ns", "ns"),
	OF_EXIT("user_ns", "ns"),
	OF_EXIT("system_ns", "ns"),
	OF_EXIT("runq_ns", "ns"),
	OF_EXIT("max_rss_bytes", "bytes"),
	OF_EXIT("read_bytes", "bytes"),
	OF_EXIT("write_bytes", "bytes"),
	{ 0 },
};

struct process_feed {
	struct feed feed;
	struct lives lives;
};

static int put_process(void *context, const struct process *process, int64_t end_ns,
		       const struct run *exit)
{
	struct feed *feed = context;
	struct kerf_value *first = feed->t->values + AT_TIME, *next = first;
	struct kerf_value user = replay_user(feed_replay(feed), process_part(process, IMAGE_UID));
	bool has_start = process->start_ns != TIME_UNKNOWN;
	*next++ = value_unsigned(process->id);
	*next++ = process->parent ? value_unsigned(process->parent->id) : VALUE_ABSENT;
	*next++ = value_signed(process->pid);
	*next++ = process->parent ? value_signed(process->parent->pid) : VALUE_ABSENT;
	*next++ = has_start ? value_signed(process->start_ns) : VALUE_ABSENT;
	*next++ = exit ? value_signed(end_ns) : VALUE_ABSENT;
	*next++ = exit && has_start ? value_signed(end_ns - process->start_ns) : VALUE_ABSENT;
	for (enum image_part part = 0; part < IMAGE_PARTS; part++)
		*next++ = process_part(process, part);
	*next++ = user.kind == KERF_STRING ? user : VALUE_ABSENT;
	for (const struct column *column = columns + (next - first); column->name; column++)
		*next++ = lives_exit_field(exit, column->field);
	TRY(feed_keep(feed, first, next));
	return feed_put(feed, feed->relation, process->id, host_of(NULL, process->pid));
}

static int attach(struct feed *feed)
{
	struct lives *lives = &((struct process_feed *)feed)->lives;
	*lives = (struct lives){ feed_selection(feed), put_process, .context = feed };
	feed_replay(feed)->needs_processes = true;
	lives_attach(lives);
	return 0;
}

static bool is_fork(const struct kerf_type *type)
{
	return !strcmp(type->name, "proc:fork");
}

const struct relation_kind process_rows = {
	"processes",	  "each process, as it was at its end; parent is another's id",
	columns,	  .feed_bytes = sizeof(struct process_feed),
	.attach = attach, .rests_on = is_fork,
};
