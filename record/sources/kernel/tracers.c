/* The kernel's tracers of functions, and naming its addresses. */
#include <stdio.h>

#include "format/cleanup.h"
#include "record/sources/kernel/kernel.h"

static int load_symbols(struct kernel *k, struct kerf_err *err)
{
	if (TAKE(k->has_symbols, true))
		return 0;
	const char *text = procfs_read(&k->recorder->procfs, "kallsyms");
	const char *start = text ? strstr(text, " T _stext\n") : NULL;
	while (start && start > text && start[-1] != '\n')
		start--;
	if (!(k->text_start = start ? strtoull(start, NULL, 16) : 0) ||
	    tep_parse_kallsyms(k->instance->formats, text) < 0)
		return kerf_fail(err, EPERM,
				 "/proc/kallsyms has no addresses" ENGINE_REMEDY
				 "root, and kernel.kptr_restrict under 2");
	buffer_free(&k->recorder->procfs.text);
	return 0;
}

static struct kerf_value symbol_at(const struct kernel *k, uint64_t address)
{
	return value_string(tep_find_function(k->instance->formats, address));
}

/* The added fields come last: the function's name, and with other_field its caller's. */
static int take_function(struct kernel *k, struct hit *hit, struct kerf_err *err UNUSED)
{
	const struct tap *tap = hit->tap;
	struct kerf_value *added = hit->values + tap->type->field_count - 1;
	if (tap->other_field >= 0)
		*added-- = symbol_at(k, hit->values[tap->other_field].u);
	*added = symbol_at(k, hit->values[tap->field].u);
	return hit->origin.pid != k->calls.own_pid;
}

static int take_stretch(struct kernel *k, struct hit *hit, struct kerf_err *err UNUSED)
{
	const struct tap *tap = hit->tap;
	hit->values[tap->type->field_count - 1] =
		symbol_at(k, k->text_start + (uint64_t)(int32_t)hit->values[tap->field].u);
	return 1;
}

int tracers_name_caller(struct kernel *k, struct tap *tap, struct kerf_err *err)
{
	if ((tap->field = type_field(&tap->layout.type, "caller_offs")) < 0)
		return 0;
	layout_add_field(&tap->layout, "name", KERF_STRING);
	tap->take = take_stretch;
	return load_symbols(k, err);
}

/* role may be NULL. */
static int add_tap(struct kernel *k, const char *name, const char *role, struct kerf_err *err)
{
	struct tap *tap = tap_new(k, "ftrace", name, err);
	if (!tap)
		return -EINVAL;

	/* The kernel's own times are on another clock. */
	static const char *const idle[] = { "args", "calltime", "rettime", "overrun" };
	for (size_t i = 0; i < COUNT_OF(idle); i++)
		layout_drop_fields(&tap->layout, idle[i]);
	const struct kerf_type *type = &tap->layout.type;
	tap->take = take_function;
	tap->field = MAX(type_field(type, "func"), type_field(type, "ip"));
	tap->other_field = type_field(type, "parent_ip");
	if (tap->field < 0)
		return kerf_fail(err, EPROTO, "cannot understand the format of %s", type->name);
	layout_add_field(&tap->layout, "name", KERF_STRING);
	if (tap->other_field >= 0)
		layout_add_field(&tap->layout, "caller", KERF_STRING);
	if (role)
		layout_add_attribute(&tap->layout, role, "");
	k->taps[(uint16_t)tap->event->id] = tap;
	return tap_declare(k, tap, err);
}

static bool has_tracer(const struct kernel *k, const char *tracer)
{
	AUTO_FREE char *text =
		tracefs_instance_file_read(k->instance->files, "available_tracers", NULL);
	for (char *rest = text, *word; (word = strsep(&rest, " \n"));)
		if (!strcmp(word, tracer))
			return true;
	return false;
}

/* The tracer starts with tracers_start(). */
static int want(struct kernel *k, const char *tracer, const char *glob, const char *filter,
		bool *ret_is_first, struct kerf_err *err)
{
	TRY(kernel_open_instance(k, err));
	if (filter)
		return kerf_fail(err, EINVAL, "a function takes no --filter");
	if (!has_tracer(k, tracer))
		return WISH_LACKED;
	if (k->tracer && strcmp(k->tracer, tracer) != 0)
		return kerf_fail(err, EINVAL, "function: and calls: do not go together");
	if (glob[strcspn(glob, " \n:!")])
		return kerf_fail(err, EINVAL, "this takes names of functions alone, with * and ?");

	/* The kernel takes the name when it meets a space after it. */
	AUTO(buffer_free) struct buffer word = { 0 };
	buffer_printf(&word, "%s ", glob);
	int result = instance_write(k->instance, "set_ftrace_filter", buffer_string(&word), err);
	if (result == -EINVAL)
		return kerf_fail(
			err, EINVAL,
			"no function of the kernel matches; tracefs lists them in available_filter_functions");
	if (result < 0)
		return kerf_fail(err, -result,
				 "the kernel refuses to trace its functions (%m)" ENGINE_REMEDY
				 "root, kernel.ftrace_enabled to be 1, and no lockdown");
	*ret_is_first = !TAKE(k->tracer, tracer);
	return load_symbols(k, err);
}

int tracers_want_graph(struct kernel *k, const char *what, const char *filter, struct kerf_err *err)
{
	bool is_first = false;
	int result = want(k, "function_graph", what, filter, &is_first, err);
	if (result || !is_first)
		return result;
	TRY(add_tap(k, "funcgraph_entry", "enters", err));
	return add_tap(k, "funcgraph_exit", "leaves", err);
}

int tracers_want_calls(struct kernel *k, const char *what, const char *filter, struct kerf_err *err)
{
	bool is_first = false;
	int result = want(k, "function", what, filter, &is_first, err);
	return result || !is_first ? result : add_tap(k, "function", NULL, err);
}

/* Else the recorder's reading of the events would make more of them than it reads. */
static void leave_recorder_out(struct kernel *k)
{
	AUTO(pids_free) struct pids own = { 0 };
	pids_add_listed(&own, &k->recorder->procfs, getpid());
	for (size_t i = 0; i < own.count; i++) {
		char text[16];
		snprintf(text, sizeof(text), "%d ", own.list[i]);
		instance_write(k->instance, "set_ftrace_notrace_pid", text, NULL);
	}
}

int tracers_start(struct kernel *k, struct kerf_err *err)
{
	if (!k->tracer)
		return 0;
	if (threads_are_all(&k->threads))
		leave_recorder_out(k);
	else
		TRY(instance_write(k->instance, "options/function-fork", "1", err));
	return instance_write(k->instance, "current_tracer", k->tracer, err);
}
