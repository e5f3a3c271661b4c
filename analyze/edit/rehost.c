#include "analyze/edit/rehost.h"

#include <fnmatch.h>
#include <inttypes.h>
#include <stdio.h>

#include "analyze/model/hosts.h"
#include "format/cleanup.h"

void rehost_free(struct rehost *h)
{
	buffer_free(&h->name);
	while (h->step_capacity)
		free(h->steps[--h->step_capacity]);
	free(TAKE_PTR(h->steps));
}

/* An application's numbers are its own, and so are the pids of another namespace. */
static int32_t step_of(const struct kerf_type *type, const struct kerf_field *field)
{
	if (field->kind > KERF_UNSIGNED || !strcmp(type_attribute(type, "source") ?: "", "app") ||
	    !strcmp(field->name, "ns_pid"))
		return 0;
	if (fnmatch("?(*_)@(pid|tid|tgid|ppid)", field->name, FNM_EXTMATCH) == 0)
		return HOST_PIDS;
	return fnmatch("@(cpu|cpu_id|*_cpu)", field->name, FNM_EXTMATCH) == 0 ? HOST_CPUS : 0;
}

static int on_type(void *context, struct draft *d)
{
	struct rehost *h = context;
	snprintf(h->number, sizeof(h->number), "%d", MAX(host_of_type(&d->type), 0) + h->raise);
	draft_set_attribute(d, HOST_ATTRIBUTE, h->is_merged ? h->number : NULL);
	for (uint32_t i = 0; i < d->type.field_count; i++)
		if (step_of(&d->type, &d->fields[i]) && d->fields[i].width < 32)
			d->fields[i].width = 32;
	return 0;
}

/* The idle task is 0 on every host. */
static bool move(const struct rehost *h, int64_t *number, int32_t step)
{
	bool fits = *number < (int64_t)step * MAX(h->source->hosts, 1);
	if (fits && *number >= (step == HOST_PIDS) && *number + (int64_t)step * h->raise >= 0)
		*number += (int64_t)step * h->raise;
	return fits;
}

static int move_origin(const struct rehost *h, struct kerf_origin *origin)
{
	int32_t *parts[] = { &origin->pid, &origin->tid, &origin->cpu };
	for (size_t i = 0; i < COUNT_OF(parts); i++) {
		int64_t number = *parts[i];
		if (!move(h, &number, i < 2 ? HOST_PIDS : HOST_CPUS))
			return kerf_fail(h->err, ERANGE,
					 "%s has the %s %" PRId64
					 ", which is too large to keep its host apart",
					 h->source->name, i < 2 ? "pid" : "CPU", number);
		*parts[i] = (int32_t)number;
	}
	return 0;
}

static void move_state(const struct rehost *h, struct copied_row *row)
{
	if (row->type->id == CHECKPOINT_VARIABLE && row->origin.pid <= 0 && h->raise > 0)
		row->origin.pid = h->raise * HOST_PIDS;
	if (row->type->id != CHECKPOINT_OMITTED)
		return;
	int64_t *first = &row->values[type_field(row->type, "first_pid")].i,
		*end = &row->values[type_field(row->type, "end_pid")].i;
	struct pid_range all = host_pids(0, MAX(h->source->hosts, 1));
	*first = h->is_merged ? MIN(*first, all.end) + (int64_t)h->raise * HOST_PIDS
			      : ALL_PIDS.first;
	*end = h->is_merged ? MIN(*end, all.end) + (int64_t)h->raise * HOST_PIDS : ALL_PIDS.end;
}

static int on_row(void *context, struct copied_row *row)
{
	struct rehost *h = context;
	const struct kerf_type *type = row->type;
	TRY(move_origin(h, &row->origin));
	if (checkpoint_owns(type)) {
		move_state(h, row);
		return 0;
	}
	if (!ARRAY_RESERVE(h->steps, h->step_capacity, type->id + 1))
		return kerf_no_memory(h->err);
	int32_t *steps = h->steps[type->id];
	if (!steps) {
		if (!(steps = h->steps[type->id] = calloc(type->field_count + 1, sizeof(*steps))))
			return kerf_no_memory(h->err);
		for (uint32_t i = 0; i < type->field_count; i++)
			steps[i] = step_of(type, &type->fields[i]);
	}
	for (uint32_t i = 0; i < type->field_count; i++)
		if (steps[i] && row->values[i].kind)
			move(h, &row->values[i].i, steps[i]);
	return 0;
}

/* The reader has given a chosen host's facts their plain names too. */
static int on_fact(void *context, const char **name, struct kerf_value *value)
{
	struct rehost *h = context;
	int host = 0;
	const char *own = host_of_fact(*name, &host);
	if (!strcmp(*name, HOSTS_FACT) || (own && !h->is_merged))
		return 0;
	if (h->is_merged && h->source->hosts && !own)
		return !strncmp(*name, "note:", strlen("note:"));
	own = own ?: *name;
	if ((!strcmp(own, "command_pid") || !strcmp(own, "recorder_pid")) &&
	    value_is_integer(value))
		move(h, &value->i, HOST_PIDS);
	h->name.len = 0;
	buffer_printf(&h->name, "%s%s", h->is_merged ? host_prefix(host + h->raise).text : "", own);
	*name = buffer_string(&h->name);
	return buffer_check(&h->name, h->err) ?: 1;
}

void rehost_prepare(struct rehost *h, const struct trace *source, int raise, bool is_merged,
		    struct kerf_err *err)
{
	h->step = (struct copy_step){ NULL, on_type, on_row, on_fact, h, NULL };
	h->source = source;
	h->raise = raise;
	h->is_merged = is_merged;
	h->err = err;
}
