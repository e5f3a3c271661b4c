/* One event's whole stacks: folded into lines, or as a flame graph. */
#include <inttypes.h>

#include "analyze/commands/picture.h"
#include "analyze/commands/profile/profiler.h"
#include "analyze/view/flame.h"
#include "format/text.h"

#define PRINT_BYTES (64u << 10)

static uint32_t next_shown(const struct profiler *p, uint32_t place, bool enters)
{
	const struct hotspots *h = &p->hotspots;
	for (place = hotspots_next(h, place, enters);
	     place && !profiler_shows(p, h->list[place].event);)
		place = hotspots_next(h, place, false);
	return place;
}

/* A semicolon in a name would make two frames of it. */
int profiler_folded(struct profiler *p)
{
	struct hotspots *h = &p->hotspots;
	struct kerf_err *err = &p->call->err;
	AUTO(buffer_free) struct buffer path = { 0 }, out = { 0 };
	AUTO_FREE size_t *ends = calloc(h->count, sizeof(*ends));
	TRY(ends ? hotspots_link(h, &p->call->query.grouping, ORDER_BY_NAME, err)
		 : kerf_no_memory(err));
	for (uint32_t place = 0; (place = next_shown(p, place, true));) {
		const struct hotspot *spot = &h->list[place];
		path.len = ends[spot->parent];
		buffer_text(&path, path.len ? ";" : "");
		size_t start = path.len;
		profiler_name(p, spot, &path);
		TRY(buffer_check(&path, err));
		for (size_t i = start; i < path.len; i++)
			path.data[i] = (char)(path.data[i] == ';' ? ':' : path.data[i]);
		ends[place] = path.len;
		if (spot->self.samples && (spot->depth || !h->by))
			buffer_printf(&out, "%s %" PRIu64 "\n", buffer_string(&path),
				      spot->self.weight);
		TRY(out.len >= PRINT_BYTES ? terminal_print(&out, err) : 0);
	}
	return terminal_print(&out, err);
}

static enum flame_kind kind_of(const struct hotspot *spot)
{
	if (spot->spot && code_object(spot->spot->address) == KERNEL_OBJECT)
		return FLAME_KERNEL;
	if (!spot->spot || (spot->site.symbol && !strcmp(spot->site.symbol, UNKNOWN_CODE)))
		return FLAME_OTHER;
	return !strcmp(spot->site.object, JIT_CODE) ? FLAME_MADE
	       : spot->is_inlined		    ? FLAME_INLINED
						    : FLAME_USER;
}

static void add_box(const struct profiler *p, struct flame *flame, const struct hotspot *spot,
		    struct flame_box box)
{
	AUTO(buffer_free) struct buffer name = { 0 }, details = { 0 };
	const struct sampled_event *event = &p->profile.events[spot->event];
	if (box.level)
		profiler_name(p, spot, &name);
	if (box.level && spot->site.symbol && !strcmp(spot->site.symbol, UNKNOWN_CODE) &&
	    strcmp(spot->site.object, UNKNOWN_CODE) != 0) {
		buffer_text(&name, " in ");
		text_escape_string(&name, spot->site.object);
	}
	buffer_printf(&details, "%.2f%%: %s in %" PRIu64 " samples%s",
		      100 * profiler_share(p, spot->event, spot->total),
		      units_show(spot->total.weight, event->unit).text, spot->total.samples,
		      spot->site.symbol ? ", " : "");
	text_escape_string(&details, spot->site.symbol ? spot->site.object : "");
	box.kind = kind_of(spot);
	box.name = box.level ? buffer_string(&name) : "all";
	box.details = buffer_string(&details);
	flame_add(flame, &box);
	flame->boxes.failed |= name.failed || details.failed;
}

static void put_title(const struct profiler *p, struct buffer *out)
{
	const struct input *input = &p->call->input;
	const struct hotspots *h = &p->hotspots;
	if (h->focus) {
		buffer_text(out, h->focus == FOCUS_CALLERS ? "Callers of " : "Calls from ");
		text_escape_string(out, h->symbol);
		buffer_text(out, " in ");
	}
	if (input->count > 1)
		buffer_printf(out, "%zu traces", input->count);
	else
		text_escape_string(out, input->traces[0].name);
}

int profiler_flame(struct profiler *p, const char *path)
{
	struct hotspots *h = &p->hotspots;
	struct call *call = p->call;
	AUTO(flame_free) struct flame flame = { .hangs = h->focus == FOCUS_CALLERS };
	AUTO(buffer_free) struct buffer title = { 0 }, subtitle = { 0 }, out = { 0 };
	AUTO_FREE double *starts = calloc(h->count, sizeof(*starts)); /* of each one's next child */
	TRY(starts ? hotspots_link(h, &call->query.grouping, ORDER_BY_NAME, &call->err)
		   : kerf_no_memory(&call->err));

	struct hotspot all = { .event = (uint32_t)__builtin_ctzll(p->shown) };
	for (uint32_t root = next_shown(p, 0, true); root; root = next_shown(p, root, false))
		weighed_add(&all.total, h->list[root].total);
	add_box(p, &flame, &all, (struct flame_box){ .share = 1 });
	bool is_seen = true, has_keys = call->query.grouping.key_count;
	for (uint32_t place = 0; (place = next_shown(p, place, is_seen));) {
		const struct hotspot *spot = &h->list[place];
		double share = (double)spot->total.weight / (double)MAX(all.total.weight, 1);
		starts[place] = starts[spot->parent];
		starts[spot->parent] += share;
		if ((is_seen = share >= FLAME_LEAST_SHARE) && (spot->depth || has_keys))
			add_box(p, &flame, spot,
				(struct flame_box){ starts[place], share,
						    .level = spot->depth + has_keys });
	}

	put_title(p, &title);
	profiler_describe_event(p, all.event, &subtitle);
	buffer_text(&subtitle, selection_is_empty(&call->query.selection) ? "" : "; a selection");
	flame_finish(&flame, buffer_string(&title), buffer_string(&subtitle), &out);
	return picture_write(call, path, &out);
}
