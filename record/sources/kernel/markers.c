/* Messages from trace_marker and trace_printk(). One that starts with # is an assignment. */
#include "format/cleanup.h"
#include "libtrace/state/statement.h"
#include "record/sources/kernel/kernel.h"

static int write_message(struct kernel *k, const struct hit *hit, struct kerf_value text,
			 struct kerf_err *err)
{
	while (text.size && text.text[text.size - 1] == '\n')
		text.size--;
	return kerf_writer_add(k->recorder->writer,
			       text.size && *text.text == '#' ? k->statement_type : k->message_type,
			       hit->time_ns, &hit->origin, &text, err);
}

/* The kernel's list of threads does not hold markers back. */
static int take_text(struct kernel *k, struct hit *hit, struct kerf_err *err)
{
	return hit->thread || threads_are_all(&k->threads)
		       ? write_message(k, hit, hit->values[hit->tap->field], err)
		       : 0;
}

/* A module that is loaded later brings its own formats. A handle takes none once it has printed. */
static int learn_formats(struct kernel *k, struct kerf_err *err)
{
	static const char *const events[] = { "bprint", "bputs" };
	tep_free(TAKE(k->printer, tep_alloc()));
	if (!k->printer)
		return kerf_no_memory(err);
	tep_set_file_bigendian(k->printer, tep_is_bigendian() ? TEP_BIG_ENDIAN : TEP_LITTLE_ENDIAN);
	tep_set_long_size(k->printer, tep_get_long_size(k->instance->formats));
	for (size_t i = 0; i < COUNT_OF(events); i++) {
		int len;
		AUTO_FREE char *format =
			tracefs_event_file_read(NULL, "ftrace", events[i], "format", &len);
		if (!format || tep_parse_event(k->printer, format, (size_t)len, "ftrace"))
			return kerf_fail(err, EPROTO, "cannot understand the format of ftrace:%s",
					 events[i]);
	}
	AUTO_FREE char *text = tracefs_instance_file_read(NULL, "printk_formats", NULL);
	if (text)
		tep_parse_printk_formats(k->printer, text);
	return 0;
}

/* It is the kernel's own, whichever thread runs. The library prints it as "FUNCTION: TEXT". */
static int take_binary(struct kernel *k, struct hit *hit, struct kerf_err *err)
{
	uint64_t hash = hash_word(0, hit->values[hit->tap->field].u);
	if (!slots_find(&k->printk_formats, hash))
		TRY(slots_add_number(&k->printk_formats, hash, 1) ? learn_formats(k, err)
								  : kerf_no_memory(err));
	struct trace_seq line;
	trace_seq_init(&line);
	tep_print_event(k->printer, &line, hit->record, "%s", TEP_PRINT_INFO);
	trace_seq_terminate(&line);
	const char *colon = strstr(line.buffer ?: "", ": ");
	int result = write_message(k, hit, value_string(colon ? colon + 2 : line.buffer), err);
	trace_seq_destroy(&line);
	return result;
}

static int add_tap(struct kernel *k, const char *name, const char *field, struct kerf_err *err)
{
	struct tap *tap = tap_new(k, "ftrace", name, err);
	if (!tap)
		return -EINVAL;
	if ((tap->field = type_field(&tap->layout.type, field)) < 0)
		return kerf_fail(err, EPROTO, "cannot understand the format of ftrace:%s", name);
	tap->take = tap->layout.parts[tap->field].form == PART_TEXT ? take_text : take_binary;
	k->taps[(uint16_t)tap->event->id] = tap;
	return 0;
}

/* trace_printk() writes to one instance, which is taken only from the kernel's own. */
static int take_printk(struct kernel *k, struct kerf_err *err)
{
	static const char option[] = "options/trace_printk_dest";
	long long is_free = 0;
	if (!instance_has(k->instance, option))
		return recorder_lack(k->recorder, "trace_printk",
				     "it goes only to the global buffer" ENGINE_REMEDY "Linux 6.12",
				     err);
	tracefs_instance_file_read_number(NULL, option, &is_free);
	return is_free ? instance_write(k->instance, option, "1", err)
		       : recorder_lack(k->recorder, "trace_printk", "another instance has it", err);
}

static int take_markers(struct kernel *k, struct kerf_err *err)
{
	static const char option[] = "options/copy_trace_marker";
	static const char why[] =
		"only instances/kerf_*/trace_marker is taken" ENGINE_REMEDY "Linux 6.17";
	return instance_has(k->instance, option)
		       ? instance_write(k->instance, option, "1", err)
		       : recorder_lack(k->recorder, "the global trace_marker", why, err);
}

int markers_want(struct kernel *k, const char *what UNUSED, const char *filter,
		 struct kerf_err *err)
{
	static const struct kerf_field message = FIELD("buf", KERF_STRING, KERF_PLAIN, NULL),
				       statement = FIELD("text", KERF_STRING, KERF_PLAIN, NULL);
	struct recorder *r = k->recorder;
	if (filter)
		return kerf_fail(err, EINVAL, "the kernel does not filter markers");
	if (k->message_type)
		return 0;
	TRY(add_tap(k, "print", "buf", err));
	TRY(add_tap(k, "bprint", "fmt", err));
	TRY(add_tap(k, "bputs", "str", err));
	TRY(recorder_add_type(r, KERNEL_SOURCE, "ftrace:print", &message, 1, 0, &k->message_type,
			      err));
	TRY(recorder_add_type(r, KERNEL_SOURCE, STATEMENT_TYPE, &statement, 1, 0,
			      &k->statement_type, err));
	TRY(take_markers(k, err));
	return take_printk(k, err);
}
