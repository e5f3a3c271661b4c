#include "analyze/view/call_lines.h"

#include <inttypes.h>

#include "analyze/view/event_line.h"
#include "analyze/view/render.h"
#include "format/cleanup.h"
#include "format/text.h"

#define MOST_DEPTH 40

struct entry {
	const struct syscall *call;
	int64_t time_ns;
};

static void forget_entries(struct call_lines *l)
{
	size_t at = 0;
	for (struct entry *entry; (entry = slots_next(&l->entries, &at));)
		free(entry);
	slots_clear(&l->entries);
}

void call_lines_free(struct call_lines *l)
{
	forget_entries(l);
	slots_free(&l->entries);
	calls_free(&l->calls);
	nests_free(&l->nests);
	*l = (struct call_lines){ 0 };
}

void call_lines_forget(struct call_lines *l, struct buffer *out)
{
	call_lines_break(l, out);
	forget_entries(l);
	nests_forget(&l->nests);
}

int call_lines_bind(struct call_lines *l, const struct kerf_type *type, bool *fields)
{
	enum pair_side side;
	int is_call = calls_bind(&l->calls, type, fields);
	l->has_exits |= is_call > 0 && l->calls.types[type->id].side == PAIR_END;
	return is_call || nests_kind_of(type, &side) != NEST_FUNCTION
		       ? is_call
		       : nests_bind(&l->nests, type, fields);
}

void call_lines_break(struct call_lines *l, struct buffer *out)
{
	if (TAKE(l->is_open, false))
		buffer_text(out, !l->open_call	? " {\n"
				 : l->has_exits ? " <unfinished ...>\n"
						: "\n");
}

static bool gives_address(const struct syscall *call)
{
	static const char *const names[] = { "mmap", "mmap2", "mremap", "brk", "shmat" };
	for (size_t i = 0; i < COUNT_OF(names); i++)
		if (!strcmp(call->name.text, names[i]))
			return true;
	return false;
}

/* The host's words for an error are right only where it has the same number for it. */
static void put_error(const struct call_lines *l, const struct kerf_value *ret, struct buffer *out)
{
	struct kerf_value name = calls_errno(&l->calls, ret);
	int code = (int)-ret->i;
	buffer_text(out, code >= FIRST_RESTART_ERRNO ? "? " : "-1 ");
	render_readable(out, &name, NULL);
	if (value_is_text(&name, strerrorname_np(code) ?: ""))
		buffer_printf(out, " (%s)", strerrordesc_np(code));
}

static void put_result(const struct call_lines *l, const struct run *event, struct buffer *out)
{
	struct kerf_value ret = event_value(event, l->call ? calls_type(&l->calls, event)->ret
							   : type_field(event->group->type, "ret"));
	buffer_text(out, l->call || ret.kind != KERF_ABSENT ? " = " : "");
	if (!value_is_integer(&ret))
		buffer_text(out, l->call ? "?" : "");
	else if (l->call && call_has_failed(&ret))
		put_error(l, &ret, out);
	else if (l->call ? gives_address(l->call) : ret.i > UINT32_MAX || ret.i < INT32_MIN)
		render_hex(out, ret.u);
	else
		render_literal(out, &ret);
	if (l->duration_ns >= 0) {
		buffer_text(out, " <");
		render_seconds(out, l->duration_ns);
		buffer_byte(out, '>');
	}
	buffer_byte(out, '\n');
}

static int step_call(struct call_lines *l, const struct run *event)
{
	uint64_t hash = hash_word(0, (uint32_t)run_origin(event)->tid);
	const struct slot *slot = slots_find(&l->entries, hash);
	AUTO_FREE struct entry *entry = slot ? slot->item : NULL;
	if (slot)
		slots_vacate(&l->entries, slot);
	l->step.side = calls_type(&l->calls, event)->side;
	l->duration_ns = entry && entry->call == l->call ? run_time(event) - entry->time_ns : -1;
	if (l->step.side == PAIR_END || l->call->effect == CALL_ENDS || !l->has_exits)
		return 0;
	if (!(entry = entry ?: malloc(sizeof(*entry))) || !slots_add(&l->entries, hash, entry))
		return kerf_no_memory(l->calls.replay->err);
	*TAKE_PTR(entry) = (struct entry){ l->call, run_time(event) };
	return 0;
}

int call_lines_step(struct call_lines *l, const struct run *event, struct buffer *out)
{
	const struct kerf_origin *origin = run_origin(event);
	l->call = NULL;
	if (calls_type(&l->calls, event)->is_call) {
		TRY(calls_identify(&l->calls, event, &l->call));
		if (!l->call)
			return STEP_PLAIN;
		TRY(step_call(l, event));
	} else {
		TRY(nests_take(&l->nests, event, &l->step));
		l->duration_ns =
			l->step.frame.number ? run_time(event) - l->step.frame.begin_ns : -1;
	}
	if (!l->is_open || l->step.side != PAIR_END || origin->tid != l->open_origin.tid ||
	    origin->pid != l->open_origin.pid || l->call != l->open_call ||
	    (!l->call && l->step.frame.number != l->open_frame))
		return STEP_OWN;
	l->is_open = false;
	put_result(l, event, out);
	return STEP_DONE;
}

static void put_argument(const struct run *event, int field, struct buffer *out)
{
	const struct kerf_type *type = event->group->type;
	struct kerf_value value = event_value(event, field);
	if (type->fields[field].label_count && event_label_put(out, type, field, &value))
		return;
	if (value.kind == KERF_ABSENT) {
		buffer_byte(out, '?');
	} else if (value.kind == KERF_POINTER && !value.u) {
		buffer_text(out, "NULL");
	} else if (value.kind == KERF_UNSIGNED && !strcmp(type->fields[field].name, "mode")) {
		buffer_printf(out, "%#03" PRIo64, value.u);
	} else if (value.kind == KERF_ARRAY && !strcmp(type->fields[field].name, "args")) {
		for (uint32_t i = 0; i < value.size; i++) {
			buffer_text(out, i ? ", " : "");
			render_hex(out, value.items[i].u);
		}
	} else {
		render_literal(out, &value);
	}
}

/* An open that makes no file has whatever the register held for its mode. */
static bool is_idle(const struct call_lines *l, const struct run *event, int field,
		    const char *last, size_t last_len)
{
	const char *name = event->group->type->fields[field].name;
	if (l->call->effect == CALL_OPENS && !strcmp(name, "mode") && last_len > 2 &&
	    !strncmp(last, "O_", 2))
		return !memmem(last, last_len, "O_CREAT", 7) && !memmem(last, last_len, "O_TMP", 5);
	return field == calls_type(&l->calls, event)->number || !strcmp(name, "__syscall_nr");
}

static void put_arguments(const struct call_lines *l, const struct run *event, struct buffer *out)
{
	size_t start = out->len, last = start;
	for (int i = 0; i < (int)event->group->type->field_count && !out->failed; i++) {
		if (is_idle(l, event, i, out->data + last, out->len - last))
			continue;
		buffer_text(out, out->len > start ? ", " : "");
		last = out->len;
		put_argument(event, i, out);
	}
}

void call_lines_put(struct call_lines *l, const struct run *event, struct buffer *out)
{
	const struct kerf_value *name = l->call ? &l->call->name : &l->step.name;
	bool is_end = l->step.side == PAIR_END;
	if (!l->call)
		buffer_repeat(out, "  ", MIN(l->step.depth, MOST_DEPTH));
	buffer_text(out, !is_end ? "" : l->call ? "<... " : "} ");
	render_readable(out, name, NULL);
	if (is_end) {
		buffer_text(out, l->call ? " resumed>" : "");
		put_result(l, event, out);
		return;
	}
	buffer_byte(out, '(');
	if (l->call)
		put_arguments(l, event, out);
	l->is_open = !l->call || l->call->effect != CALL_ENDS;
	buffer_text(out, l->is_open ? ")" : ") = ?\n");
	l->open_origin = *run_origin(event);
	l->open_call = l->call;
	l->open_frame = l->step.frame.number;
}
