/* A profile as a list and as a tree. */
#include "analyze/commands/profile/profiler.h"

/* As text it ends an event's table, and says what that leaves out. */
static int end_table(struct profiler *p, size_t hidden)
{
	AUTO(buffer_free) struct buffer out = { 0 };
	struct call *call = p->call;
	if (call->table.format != TABLE_TEXT)
		return 0;
	TRY(call->table.rows ? table_finish(&call->table, &call->err) : 0);
	if (hidden)
		buffer_printf(&out, "--no-fold shows %zu more row%s.\n", hidden,
			      hidden == 1 ? "" : "s");
	return terminal_print(&out, &call->err);
}

int profiler_list(struct profiler *p)
{
	const struct hotspots *h = &p->hotspots;
	AUTO_FREE uint32_t *places = hotspots_sort(h, &p->call->query.grouping, p->order);
	TRY(places ? 0 : kerf_no_memory(&p->call->err));
	for (uint32_t event = 0; event < p->profile.event_count; event++) {
		size_t count = 0, hidden = 0;
		if (!profiler_shows(p, event))
			continue;
		TRY(profiler_start_table(p, event));
		for (const uint32_t *place = places; *place; place++) {
			const struct hotspot *spot = &h->list[*place];
			if (spot->event != event || !spot->depth != !h->by)
				continue;
			bool is_slight = !h->focus && !spot->self.samples &&
					 profiler_share(p, event, spot->total) < p->least_share;
			if (is_slight || count++ >= p->most_rows)
				hidden++;
			else
				TRY(profiler_put_row(p, spot, NULL));
		}
		TRY(end_table(p, hidden));
	}
	return 0;
}

int profiler_tree(struct profiler *p)
{
	struct hotspots *h = &p->hotspots;
	struct grouping *grouping = &p->call->query.grouping;
	TRY(hotspots_link(h, grouping, ORDER_BY_TOTAL, &p->call->err));
	for (uint32_t event = 0; event < p->profile.event_count; event++) {
		size_t hidden = 0;
		if (!profiler_shows(p, event))
			continue;
		TRY(profiler_start_table(p, event));
		uint64_t whole = 0;
		for (uint32_t root = h->list[0].child; root; root = h->list[root].sibling)
			whole += h->list[root].event == event ? h->list[root].total.weight : 0;
		for (uint32_t place = 0;
		     (place = hotspots_next(h, place, !place || h->list[place].event == event));) {
			struct hotspot *spot = &h->list[place];
			if (spot->event != event || (!spot->depth && !grouping->key_count))
				continue;
			spot->self = spot->depth || !h->by ? spot->self : (struct weighed){ 0 };
			if ((double)spot->total.weight < p->least_share * (double)whole)
				hidden++;
			else
				TRY(profiler_put_row(p, spot, NULL));
		}
		TRY(end_table(p, hidden));
	}
	return 0;
}
