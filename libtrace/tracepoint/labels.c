/* The names of a field's values, from __print_symbolic() and __print_flags() in its format. */
#include "format/labels.h"
#include "format/catalog.h"
#include "libtrace/tracepoint/layout.h"

#include <stdlib.h>

/* The field that an argument prints; NULL if it prints more. Flags may be masked first. */
static const char *field_in(const struct tep_print_arg *arg, bool may_be_masked)
{
	if (arg && arg->type == TEP_PRINT_TYPE)
		return field_in(arg->typecast.item, may_be_masked);
	if (arg && arg->type == TEP_PRINT_OP && may_be_masked && !strcmp(arg->op.op, "&"))
		return field_in(arg->op.left, true);
	return arg && arg->type == TEP_PRINT_FIELD ? arg->field.name : NULL;
}

bool layout_mark_flags(struct layout *l, int field, const char *zero_mask, struct arena *arena)
{
	char *name = arena_take(arena, sizeof(LABELS_FLAGS) + strlen(l->fields[field].name));
	if (!name)
		return false;
	stpcpy(stpcpy(name, LABELS_FLAGS), l->fields[field].name);
	for (uint32_t i = 0; i < l->type.attribute_count; i++)
		if (!strcmp(l->attributes[i].name, name))
			l->attributes[i] = l->attributes[--l->type.attribute_count];
	if (zero_mask)
		layout_add_attribute(l, name, zero_mask);
	return true;
}

/* A value is left out where the kernel has not turned its name into a number. */
static bool take_labels(struct layout *l, const struct tep_print_arg *arg, struct arena *arena)
{
	bool are_flags = arg->type == TEP_PRINT_FLAGS;
	const struct tep_print_flag_sym *first = are_flags ? arg->flags.flags : arg->symbol.symbols;
	const char *name = field_in(are_flags ? arg->flags.field : arg->symbol.field, are_flags);
	int place = name ? type_field(&l->type, name) : -1;
	size_t count = 0;
	if (place < 0 || l->fields[place].label_count || l->fields[place].kind > KERF_UNSIGNED)
		return true;
	for (const struct tep_print_flag_sym *symbol = first; symbol; symbol = symbol->next)
		count++;
	struct kerf_field *field = &l->fields[place];
	struct kerf_label *labels = ARENA_NEW(arena, struct kerf_label, count + 2);
	if (!(field->labels = labels))
		return false;
	for (const struct tep_print_flag_sym *symbol = first; symbol; symbol = symbol->next) {
		char *end;
		uint64_t value = strtoull(symbol->value ?: "", &end, 0);
		if (symbol->value && end > symbol->value && !end[strspn(end, "uUlL")] &&
		    symbol->str && *symbol->str)
			labels[field->label_count++] = (struct kerf_label){ value, symbol->str };
	}

	/* The format spells these two out: runnable, and the same after a preemption. */
	if (field->label_count && !strcmp(l->type.name, "sched:sched_switch")) {
		uint64_t last = labels[field->label_count - 1].value;
		labels[field->label_count++] = (struct kerf_label){ 0, "R" };
		labels[field->label_count++] = (struct kerf_label){ 2 * last, "R+" };
	}
	return !are_flags || !field->label_count || layout_mark_flags(l, place, "", arena);
}

static bool walk(struct layout *l, const struct tep_print_arg *arg, struct arena *arena)
{
	if (arg && arg->type == TEP_PRINT_OP)
		return walk(l, arg->op.left, arena) && walk(l, arg->op.right, arena);
	return !arg || (arg->type != TEP_PRINT_FLAGS && arg->type != TEP_PRINT_SYMBOL) ||
	       take_labels(l, arg, arena);
}

bool layout_find_labels(struct layout *l, const struct tep_event *event, struct arena *arena)
{
	bool fits = true;
	for (const struct tep_print_arg *arg = event->print_fmt.args; arg; arg = arg->next)
		fits = fits && walk(l, arg, arena);
	return fits;
}
