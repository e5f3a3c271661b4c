#include "record/sources/kernel/inventory.h"

#include <stdio.h>

#include "format/cleanup.h"
#include "record/sources/tracefs/root.h"

const struct offering offerings[] = {
	{ "sched", NULL, "context switches and wake-ups, for the pairs runq and oncpu", NULL,
	  "sched:sched_switch sched:sched_waking sched:sched_wakeup sched:sched_wakeup_new "
	  "sched:sched_migrate_task",
	  "CONFIG_EVENT_TRACING" },
	{ "syscall", NULL, "every system call, for the pair syscall", calls_want_all, NULL,
	  "CONFIG_HAVE_SYSCALL_TRACEPOINTS" },
	{ "block", NULL, "requests to disks, for the pair block", NULL,
	  "block:block_rq_issue block:block_rq_complete block:block_rq_requeue block:block_rq_merge "
	  "block:block_getrq block:block_bio_queue block:block_bio_*merge block:block_bio_remap "
	  "block:block_split block:block_plug block:block_unplug",
	  "CONFIG_BLOCK" },
	{ "irq", NULL, "interrupts, for the pairs irq and softirq", NULL,
	  "irq:irq_handler_* irq:softirq_* irq_vectors:*_entry irq_vectors:*_exit ipi:ipi_entry "
	  "ipi:ipi_exit",
	  "CONFIG_EVENT_TRACING" },
	{ "irqsoff", NULL, "the times with interrupts off, for the pair irqsoff", NULL,
	  "preemptirq:irq_disable preemptirq:irq_enable", "CONFIG_IRQSOFF_TRACER" },
	{ "markers", NULL, "messages from trace_marker and trace_printk", markers_want, NULL,
	  NULL },
	{ "uprobe", "PATH:SYMBOL", "a program's function, for the pair function",
	  probes_want_uprobe, NULL, "CONFIG_UPROBE_EVENTS" },
	{ "usdt", "PATH:PROVIDER:NAME", "a program's DTrace-style marker", probes_want_usdt, NULL,
	  "CONFIG_UPROBE_EVENTS" },
	{ "kprobe", "SYMBOL", "a function of the kernel, for the pair function", probes_want_kprobe,
	  NULL, "CONFIG_KPROBE_EVENTS" },
	{ "function", "GLOB", "the kernel's functions with their returns, for the pair function",
	  tracers_want_graph, NULL, "CONFIG_FUNCTION_GRAPH_TRACER, and Linux 6.11" },
	{ "calls", "GLOB", "calls of the kernel's functions, with their callers",
	  tracers_want_calls, NULL, "CONFIG_FUNCTION_TRACER" },
	{ 0 },
};

const struct offering *inventory_find(const char *word)
{
	size_t len = strcspn(word, ":");
	for (const struct offering *o = offerings; o->word; o++)
		if (!strncmp(o->word, word, len) && !o->word[len] && (o->form || !word[len]))
			return o;
	return NULL;
}

int inventory_read(char ***ret, struct kerf_err *err)
{
	TRY(tracefs_reach(err));
	AUTO_FREE char *text = tracefs_instance_file_read(NULL, "available_events", NULL);
	if (!text)
		return kerf_fail(err, errno,
				 "cannot read tracefs's available_events: %m" ENGINE_REMEDY "root");
	for (char *rest = text, *line; (line = strsep(&rest, "\n"));) {
		if (!strchr(line, ':') || !strncmp(line, TRACEFS_PREFIX, strlen(TRACEFS_PREFIX)))
			continue;
		char **longer = tracefs_list_add(*ret, line);
		if (!longer)
			return kerf_no_memory(err);
		*ret = longer;
	}
	return *ret ? 0 : kerf_fail(err, ENOENT, "this kernel has no tracepoints");
}

static void print_tracepoint(struct tep_handle *formats, char *name)
{
	AUTO(arena_free) struct arena arena = { 0 };
	struct tep_event *event = NULL;
	struct layout layout = { 0 };
	int len = 0;
	printf("tracepoint\t%s\t", name);
	const char *system = strsep(&name, ":");
	AUTO_FREE char *text = tracefs_event_file_read(NULL, system, name, "format", &len);
	if (text && tep_parse_format(formats, &event, text, (size_t)len, system) != 0)
		event = tep_find_event_by_name(formats, system, name);
	if (event && layout_make(event, &arena, &layout, NULL) < 0)
		layout.type.field_count = 0;
	for (uint32_t i = 0; i < layout.type.field_count; i++)
		printf("%s%s", i ? " " : "", layout.fields[i].name);
	putchar('\n');
}

int inventory_print(struct kerf_err *err)
{
	char **names = NULL;
	struct tep_handle *formats = tep_alloc();
	int result = formats ? inventory_read(&names, err) : kerf_no_memory(err);
	for (const struct offering *o = offerings; result == 0 && o->word; o++)
		printf("%s\t%s%s%s\t%s\n", o->form ? "probe" : "set", o->word, o->form ? ":" : "",
		       o->form ?: "", o->summary);
	for (char **name = names; result == 0 && *name; name++)
		print_tracepoint(formats, *name);
	tracefs_list_free(names);
	tep_free(formats);
	return fflush(stdout) ? kerf_fail(err, errno, "cannot write the output: %m") : result;
}
