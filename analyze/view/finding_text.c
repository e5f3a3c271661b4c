#include "analyze/view/finding_text.h"

#include <inttypes.h>
#include <stdio.h>

#include "analyze/model/kernel/schedule.h"
#include "analyze/view/process_text.h"
#include "analyze/view/prose.h"
#include "analyze/view/render.h"
#include "format/text.h"

/* A step of so many processes is told as a sequence. */
#define LEAST_SEQUENCE 4

struct telling {
	struct buffer *text;
	const struct explanation *e;
	const struct finding *finding;
	size_t room;
};

struct short_text share_show(int64_t part, int64_t whole)
{
	struct short_text out = { "-" };
	double percent = whole > 0 ? 100.0 * (double)part / (double)whole : 0;
	if (whole > 0)
		snprintf(out.text, sizeof(out.text), "%.*f%%", percent >= 0.05 && percent < 0.95,
			 percent);
	return out;
}

void failure_describe(struct buffer *text, const struct tree_node *node)
{
	size_t start = text->len;
	buffer_printf(text, "%s%s", node->signal > 0 ? "" : "status ", process_status(node).text);
	prose_tie(text, start);
}

static void say(const struct telling *t, const char *words)
{
	buffer_text(t->text, words);
}

static void say_exec(const struct telling *t, const struct tree_exec *exec, size_t room)
{
	size_t start = t->text->len;
	say(t, "`");
	process_put_command(t->text, t->e->tree, exec, room - 2);
	say(t, "`");
	prose_tie(t->text, start);
}

static void say_command(const struct telling *t, uint32_t place, size_t room)
{
	say_exec(t, t->e->tree->nodes[place]->exec, room);
}

static void say_program(const struct telling *t, uint32_t place)
{
	size_t start = t->text->len;
	say(t, "`");
	process_put_name(t->text, t->e->tree->nodes[place]->exec, t->room - 2);
	say(t, "`");
	prose_tie(t->text, start);
}

static void say_share(const struct telling *t, int64_t part_ns, int64_t whole_ns, const char *whole)
{
	prose_amount(t->text, part_ns, "ns");
	buffer_printf(t->text, " (%s%s)", share_show(part_ns, whole_ns).text, whole);
}

static void say_time(const struct telling *t)
{
	say_share(t, t->finding->time_ns, t->e->wall_ns, " of the time");
}

/* Whether an ancestor had run no command of its own when a process started, or has the same. */
static bool tells_nothing(const struct tree_node *ancestor, const struct tree_node *node)
{
	const struct tree_exec *exec = exec_at(ancestor->exec, node->first_ns);
	return exec == node->exec || (exec && exec->time_ns > node->first_ns);
}

/* A command alone may not tell which rule or script it came from. */
static void say_process(const struct telling *t)
{
	struct tree_node *const *nodes = t->e->tree->nodes;
	const struct tree_node *node = nodes[t->finding->place];
	const struct serial_step *step = t->finding->step;
	uint32_t above = node->above;
	while (above != TREE_NONE && tells_nothing(nodes[above], node))
		above = nodes[above]->above;
	say_exec(t, step ? serial_step_exec(t->e->tree, step) : node->exec, t->room);
	buffer_printf(t->text, " (pid%c%" PRId32, PROSE_TIE, node->pid);
	if (above != TREE_NONE && nodes[above]->above != TREE_NONE) {
		say(t, ", under ");
		say_exec(t, exec_at(nodes[above]->exec, node->first_ns), t->room * 2 / 3);
	}
	say(t, ")");
}

static void tell_failed(const struct telling *t)
{
	const struct finding *f = t->finding;
	struct tree_node *const *nodes = t->e->tree->nodes;
	say_exec(t, f->place == t->e->tree->command ? t->e->tree->given : nodes[f->place]->exec,
		 t->room);
	say(t, " failed with ");
	failure_describe(t->text, nodes[f->place]);
	say(t, " after ");
	prose_amount(t->text, node_seen_ns(nodes[f->place]), "ns");
	say(t, ".");
	if (f->cause == TREE_NONE)
		return;
	say(t, " The likely cause is ");
	say_command(t, f->cause, t->room);
	buffer_printf(t->text, " (pid%c%" PRId32 "), with ", PROSE_TIE, nodes[f->cause]->pid);
	failure_describe(t->text, nodes[f->cause]);
	say(t, ".");
}

static void put_detail(struct buffer *text, const struct sleep_cause *cause,
		       const struct sleep_detail *detail, const char *words, size_t room)
{
	if (detail->time_ns <= cause->time_ns / 2)
		return;
	buffer_printf(text, "%s%s ", detail->time_ns < cause->time_ns / 10 * 9 ? " mostly" : "",
		      words);
	size_t start = text->len;
	render_readable(text, &detail->held.value, NULL);
	text_shorten(text, start, room);
	prose_tie(text, start);
}

void sleep_describe(struct buffer *text, const struct sleep_cause *cause, size_t room)
{
	if (cause->call && *cause->call) {
		buffer_text(text, "in ");
		text_escape_string(text, cause->call);
	} else {
		buffer_text(text,
			    cause->call ? "outside the recorded calls" : "in an unknown call");
	}
	put_detail(text, cause, &cause->path, " on", room);
	buffer_text(text, cause->is_uninterruptible ? ", uninterruptibly" : "");
	if (cause->waker.time_ns > cause->time_ns / 2 &&
	    !value_is_text(&cause->waker.held.value, WAKER_INTERRUPT)) {
		buffer_byte(text, ',');
		put_detail(text, cause, &cause->waker, " woken by", room);
	}
}

/* False if the trace does not tell. */
static bool say_sleep(const struct telling *t, uint32_t place)
{
	const struct sleeps *s = &t->e->sleeps;
	const struct sleep_cause *most = NULL;
	struct tree_node *const *nodes = t->e->tree->nodes;
	int64_t all_ns = 0;
	for (const struct sleep_cause *c = s->causes; c < s->causes + s->count; c++)
		if (node_name(nodes[c->place]) == node_name(nodes[place])) {
			most = most ?: c;
			all_ns += c->time_ns;
		}
	if (!most || all_ns < t->finding->time_ns / 4)
		return false;
	if (most->time_ns < all_ns / 10 * 9)
		buffer_printf(t->text, ", %s of it ", share_show(most->time_ns, all_ns).text);
	else
		say(t, ", ");
	sleep_describe(t->text, most, t->room);
	say(t, ".");
	return true;
}

/* What sleep waits for is no riddle. */
static void advise_on_wait(const struct telling *t, uint32_t place)
{
	struct kerf_value comm = exec_part(t->e->tree->nodes[place]->exec, IMAGE_COMM);
	if (value_is_text(&comm, "sleep"))
		say(t, ": shorten the delay, or drop it.");
	else if (!say_sleep(t, place))
		say(t, t->e->sleeps.count ? ": see what it waits for."
					  : ": record with -e syscall,sched to see what for.");
}

static void advise_serial(const struct telling *t)
{
	const struct finding *f = t->finding;
	int64_t cpus = t->e->tree->cpus, off_ns = spent_off_cpu_ns(&f->spent);
	if (off_ns > f->time_ns / 2) {
		bool sleeps = f->spent.asleep_ns > f->time_ns / 2;
		buffer_printf(t->text, " It was %s for %s of that",
			      sleeps ? "asleep" : "off the CPU",
			      share_show(sleeps ? f->spent.asleep_ns : off_ns, f->time_ns).text);
		advise_on_wait(t, f->step->main_ns > f->time_ns / 2 ? f->step->main : f->place);
	} else if (off_ns + f->spent.blind_ns > f->time_ns / 2) {
		buffer_printf(t->text, " Whether it ran or waited is unknown for %s of that.",
			      share_show(f->spent.blind_ns, f->time_ns).text);
	} else if (cpus > 1) {
		buffer_printf(t->text, " It left %" PRId64 " of %" PRId64 " CPUs unused: %s.",
			      cpus - 1, cpus,
			      f->processes >= LEAST_SEQUENCE
				      ? "run its commands side by side, or fewer of them"
				      : "split it, or run other work beside it");
	}
}

static void tell_serial(const struct telling *t)
{
	const struct finding *f = t->finding;
	struct tree_node *const *nodes = t->e->tree->nodes;
	say_process(t);
	if (f->processes >= LEAST_SEQUENCE)
		buffer_printf(t->text, " ran %" PRIu32 " processes one at a time for ",
			      f->processes);
	else
		say(t, " ran alone for ");
	say_time(t);
	if (f->step->main_ns > f->time_ns / 2 &&
	    node_name(nodes[f->step->main]) != node_name(nodes[f->place])) {
		buffer_printf(t->text, ", %s of it in ",
			      share_show(f->step->main_ns, f->time_ns).text);
		say_program(t, f->step->main);
	}
	say(t, ".");
	advise_serial(t);
}

static void tell_long(const struct telling *t)
{
	const struct finding *f = t->finding;
	bool is_open_ended = t->e->activity.is_open_ended;
	say(t, is_open_ended ? "The busiest chain of processes was in " : "The end waited for ");
	say_process(t);
	say(t, " for ");
	say_time(t);
	if (f->spent.cpu_ns / 3 > f->time_ns / 2)
		buffer_printf(t->text, ". It used %.1f CPUs meanwhile.",
			      (double)f->spent.cpu_ns / (double)f->time_ns);
	else
		say(t, is_open_ended ? "." : ". Shorten it, or start it earlier.");
}

static void tell_busy(const struct telling *t)
{
	const struct finding *f = t->finding;
	int64_t cpus = t->e->tree->cpus;
	if (cpus <= 2)
		say(t, cpus == 1 ? "The one CPU was in use for " : "Both CPUs were in use for ");
	else
		buffer_printf(t->text, "All %" PRId64 " CPUs were in use for ", cpus);
	say_time(t);
	say(t, cpus == 1 ? ". " : ", where more jobs would not help. ");
	say(t, "Most CPU time went to ");
	say_program(t, f->place);
	say(t, ": ");
	say_share(t, f->spent.cpu_ns, t->e->cpu_ns, "");
	say(t, " in ");
	prose_processes(t->text, f->processes);
	say(t, ".");
}

static void tell_waiting(const struct telling *t)
{
	const struct explanation *e = t->e;
	say(t, "The critical path waited for a CPU for ");
	say_time(t);
	if (t->finding->kind == FINDING_CROWDED)
		buffer_printf(t->text,
			      ": the workload ran more jobs at once than its %" PRId64 " CPU%s.",
			      e->tree->cpus, e->tree->cpus == 1 ? "" : "s");
	else if (e->tree->cpus > 0)
		buffer_printf(t->text,
			      ", though these processes used only %.1f of %" PRId64
			      ". Other work or a CPU limit probably held them back.",
			      (double)e->cpu_ns / (double)e->wall_ns, e->tree->cpus);
	else
		say(t, ".");
}

static void tell_asleep(const struct telling *t)
{
	const struct finding *f = t->finding;
	if (f->processes == 1) {
		say_command(t, f->place, t->room);
	} else {
		prose_processes(t->text, f->processes);
		say(t, " of ");
		say_program(t, f->place);
	}
	say(t, " slept on the critical path for ");
	say_time(t);
	advise_on_wait(t, f->place);
}

static void tell_repeated(const struct telling *t)
{
	const struct finding *f = t->finding;
	say_command(t, f->place, t->room);
	buffer_printf(t->text, " ran %" PRIu32 " times with the same arguments, for ",
		      f->processes);
	prose_amount(t->text, spent_length_ns(&f->spent), "ns");
	bool idles = f->spent.cpu_ns && f->spent.cpu_ns < f->spent.unknown_ns / 4;
	say(t, idles ? " in all, mostly off the CPU. See whether something polls."
		     : " in all. If its input is the same too, run it once.");
}

static void tell_brief(const struct telling *t)
{
	prose_processes(t->text, t->finding->processes);
	say(t, " lived under ");
	prose_amount(t->text, EXPLAIN_BRIEF_NS, "ns");
	say(t, " each, and used ");
	say_share(t, t->finding->spent.cpu_ns, t->e->cpu_ns, " of the CPU time");
	say(t, ". Starting fewer would save much of that.");
}

static const struct {
	const char *name;
	void (*tell)(const struct telling *t);
} kinds[] = {
	[FINDING_FAILED] = { "failed", tell_failed },
	[FINDING_SERIAL] = { "serial", tell_serial },
	[FINDING_LONG] = { "long", tell_long },
	[FINDING_BUSY] = { "busy", tell_busy },
	[FINDING_CROWDED] = { "crowded", tell_waiting },
	[FINDING_STARVED] = { "starved", tell_waiting },
	[FINDING_ASLEEP] = { "asleep", tell_asleep },
	[FINDING_REPEATED] = { "repeated", tell_repeated },
	[FINDING_BRIEF] = { "brief", tell_brief },
};

const char *finding_name(enum finding_kind kind)
{
	return kinds[kind].name;
}

void finding_describe(struct buffer *text, const struct explanation *e,
		      const struct finding *finding, size_t room)
{
	kinds[finding->kind].tell(&(struct telling){ text, e, finding, room });
}
