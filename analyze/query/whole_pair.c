#include "analyze/query/whole_pair.h"

int whole_pair_keep(struct kept_begin *kept, const struct replay *replay,
		    const struct subject *begin, bool with_fields)
{
	struct kerf_value items[2 + DERIVED_COUNT + KERF_MAX_FIELDS], *next = items;
	*next++ = begin->name;
	*next++ = process_part(begin->process ?: replay_process(replay, begin->origin.pid),
			       IMAGE_COMM);
	for (uint32_t bits = kept->known = begin->known; bits; bits &= bits - 1)
		*next++ = begin->derived[__builtin_ctz(bits)];
	if ((kept->type = with_fields && begin->event ? begin->event->group->type : NULL)) {
		group_values(begin->event->group, begin->event->event, next);
		next += kept->type->field_count;
	}
	struct kerf_value all = value_array(items, (size_t)(next - items));
	return held_set(&kept->values, &all) ? 0 : kerf_no_memory(replay->err);
}

void whole_pair_make(struct whole_pair *ret, const struct open *open, const struct kept_begin *kept,
		     const struct subject *end)
{
	const struct kerf_value *next = kept->values.value.items;
	ret->open = open;
	ret->end = end;
	ret->end_ns = end ? value_signed(MAX(end->time_ns, open->time_ns)) : VALUE_ABSENT;
	ret->duration_ns = end ? value_signed(ret->end_ns.i - open->time_ns) : VALUE_ABSENT;
	ret->name = *next++;
	ret->comm = *next++;
	for (int i = 0; i < DERIVED_COUNT; i++)
		ret->derived[i] = kept->known >> i & 1	       ? *next++
				  : end && end->known >> i & 1 ? end->derived[i]
							       : VALUE_ABSENT;
	ret->type = kept->type;
	ret->fields = next;
}
