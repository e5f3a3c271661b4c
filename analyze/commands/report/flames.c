#include "analyze/commands/report/flames.h"

#include "analyze/commands/report/page.h"

#define MOST_NODES 60000
#define MOST_CELLS 100000
#define SLICES 1000
#define MOST_NAME_BYTES 200
#define NAME_BYTES (2u << 20)

struct reading_of {
	struct flames *flames;
	struct profile profile;
	struct frames frames;
	uint32_t *nodes; /* by step; 0 where it is not known yet */
	size_t capacity;
	struct kerf_err *err;
};

void flames_free(struct flames *f)
{
	code_free(&f->code);
	lexicon_free(&f->names);
	free(f->nodes);
	free(f->cells);
	slots_free(&f->by_parent);
	slots_free(&f->by_place);
}

/* Past the limit, it gives the parent. 0 when memory ran out. */
static uint32_t find_node(struct flames *f, uint32_t parent, const char *text, const char *object,
			  bool is_named)
{
	uint32_t name = lexicon_number(&f->names, text, strlen(text));
	uint64_t hash = hash_word(0, (uint64_t)parent << 32 | name);
	const struct slot *slot = slots_find(&f->by_parent, hash);
	if (slot)
		return (uint32_t)slot->number;
	if (parent && f->count >= MOST_NODES)
		return f->is_cut = true, parent;
	if (!name || !ARRAY_RESERVE(f->nodes, f->capacity, f->count + 2) ||
	    !slots_add_number(&f->by_parent, hash, f->count + 1))
		return 0;
	f->nodes[++f->count] = (struct flame_node){ parent, name, object, .is_named = is_named };
	return (uint32_t)f->count;
}

static int find_leaf(struct reading_of *r, uint32_t step)
{
	const struct sampled_event *event = &r->profile.events[r->profile.steps[step].event];
	uint32_t node = find_node(r->flames, 0, event->name, event->unit, false);
	TRY(profile_frames(&r->profile, &r->profile.steps[step], FRAMES_OF_SYMBOLS, &r->frames,
			   r->err));
	for (size_t i = r->frames.count; node && i--;) {
		const struct function *function = r->frames.list[i].frame->function;
		uint32_t parent = TAKE(node, find_node(r->flames, node, function->name,
						       function->object, function->is_named));
		if (node == parent)
			break;
	}
	return (r->nodes[step] = node) ? 0 : kerf_no_memory(r->err);
}

static int put_sample(void *context, const struct subject *subject, uint32_t step, uint64_t weight)
{
	struct reading_of *r = context;
	struct flames *f = r->flames;
	if (!ARRAY_RESERVE(r->nodes, r->capacity, step + 1))
		return kerf_no_memory(r->err);
	TRY(r->nodes[step] ? 0 : find_leaf(r, step));
	struct flame_cell cell = { r->nodes[step],
				   f->slice_ns ? (int32_t)MIN(MAX(subject->time_ns - f->origin_ns,
								  0) / f->slice_ns,
							      SLICES)
					       : f->slice,
				   .pid = f->by_pid ? subject->origin.pid : KERF_UNKNOWN };
	uint64_t hash = hash_word(hash_word(0, (uint64_t)cell.node << 32 | (uint32_t)cell.slice),
				  (uint32_t)cell.pid);
	const struct slot *slot = slots_find(&f->by_place, hash);
	if (!slot && f->cell_count >= MOST_CELLS && (f->slice_ns || f->by_pid))
		return -ENOSPC;
	if (!slot && (!ARRAY_RESERVE(f->cells, f->cell_capacity, f->cell_count + 1) ||
		      !slots_add_number(&f->by_place, hash, f->cell_count + 1)))
		return kerf_no_memory(r->err);
	if (!slot)
		f->cells[f->cell_count++] = cell;
	weighed_add(&f->cells[slot ? slot->number - 1 : f->cell_count - 1].own,
		    (struct weighed){ 1, weight });
	f->nodes[cell.node].self++;
	return 0;
}

int flames_read(struct flames *f, struct call *call)
{
	struct reading_of r = { f,
				{ .code = &f->code, .sampled = put_sample, .context = &r },
				.err = &call->err };
	int result = profile_read(&r.profile, &call->query.selection, &call->query.grouping,
				  &call->input, call->input.traces, &call->err);
	selection_close(&call->query.selection);
	profile_free(&r.profile);
	frames_free(&r.frames);
	free(r.nodes);
	return result;
}

int flames_read_in_time(struct flames *f, struct call *call)
{
	const struct selection *s = &call->query.selection;
	int result = -ENOSPC;
	f->origin_ns = s->from.kind ? s->from_ns : 0;
	int64_t length_ns = MAX(MIN(s->to_ns, call->input.traces->end_ns) - f->origin_ns, 0);
	for (int slices = SLICES; result == -ENOSPC; slices /= 10) {
		f->slice_ns = slices > 1 ? length_ns / slices + 1 : 0;
		f->by_pid = slices;
		f->cell_count = 0;
		slots_clear(&f->by_place);
		for (size_t i = 1; i <= f->count; i++)
			f->nodes[i].self = 0;
		result = flames_read(f, call);
	}
	return result;
}

void flames_put(const struct flames *f, struct buffer *out)
{
	size_t room = MIN(NAME_BYTES / (f->names.count + 1) + 16, MOST_NAME_BYTES);
	AUTO_FREE const char **objects = calloc(f->names.count + 1, sizeof(*objects));
	out->failed |= !objects;
	for (size_t i = f->count; objects && i; i--)
		objects[f->nodes[i].name] = f->nodes[i].object;
	PAGE_ROW(out, value_unsigned(f->names.count), value_unsigned(f->count),
		 value_signed(f->origin_ns), value_signed(f->slice_ns), value_bool(f->by_pid),
		 value_bool(f->is_cut));
	for (size_t i = 1; objects && i <= f->names.count; i++)
		PAGE_ROW(out, page_cut(f->names.texts[i], room),
			 page_cut(value_string(objects[i]), 40));
	for (size_t i = 1; i <= f->count; i++)
		PAGE_ROW(out, value_signed((int64_t)f->nodes[i].parent - 1),
			 value_unsigned(f->nodes[i].name - 1));
	for (const struct flame_cell *c = f->cells; c < f->cells + f->cell_count; c++)
		PAGE_ROW(out, value_unsigned(c->node - 1), value_signed(c->slice),
			 value_signed(c->pid), value_unsigned(c->own.samples),
			 value_unsigned(c->own.weight));
}

size_t flames_find_hottest(const struct flames *f, const char *ret[FLAMES_HOTTEST])
{
	AUTO_FREE uint64_t *selves = calloc(f->names.count + 1, sizeof(*selves));
	size_t count = 0;
	for (size_t i = 1; selves && i <= f->count; i++)
		if (f->nodes[i].is_named && strcmp(f->nodes[i].object, KERNEL_CODE) != 0)
			selves[f->nodes[i].name] += f->nodes[i].self;
	for (; selves && count < FLAMES_HOTTEST; count++) {
		size_t best = 0;
		for (size_t i = 1; i <= f->names.count; i++)
			best = selves[i] > selves[best] ? i : best;
		if (!TAKE(selves[best], 0))
			break;
		ret[count] = f->names.texts[best].text;
	}
	return count;
}
