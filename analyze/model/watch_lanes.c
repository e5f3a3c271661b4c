/* Handing a steady batch to the watches, with the tracks of each of its series. */
#include "analyze/model/watch.h"
#include "format/cleanup.h"

/* False if the track's watch cannot take a steady batch, or memory ran out. */
static bool add_to_lane(struct watches *w, const struct kerf_batch *batch, uint32_t group,
			const struct lane *shape, uint32_t series, struct track *track)
{
	struct watch *watch = track->watch;
	if (!watch->handler.take ||
	    (!watch->lanes &&
	     !(watch->lanes = ARENA_NEW(&w->lanes, struct lane, batch->group_count))))
		return false;
	struct lane *lane = &watch->lanes[group];
	if (!lane->tracks) {
		*lane = *shape;
		lane->tracks = ARENA_NEW(&w->lanes, struct track *, lane->series_count);
	}
	return lane->tracks && !TAKE(lane->tracks[series], track);
}

static bool lay_lanes(struct watches *w, const struct kerf_batch *batch)
{
	arena_reset(&w->lanes);
	for (struct watch *watch = w->first; watch; watch = watch->next)
		watch->lanes = NULL;
	for (uint32_t group = 0; group < batch->group_count; group++) {
		const struct shortcut *shortcuts;
		struct lane shape = {
			.statement = assigner_statement(&w->replay->assigner, &batch->groups[group],
							&shortcuts),
			.series_count = MAX(batch->groups[group].series.count, 1),
		};
		for (uint32_t i = 0; shape.statement && i < shape.series_count; i++)
			for (struct track *track =
				     shortcuts[i].variable ? shortcuts[i].variable->watchers : NULL;
			     track; track = track->next)
				if (!add_to_lane(w, batch, group, &shape, i, track))
					return false;
	}
	return true;
}

int watches_take_steady(void *context, const struct kerf_batch *batch)
{
	struct watches *w = context;
	if (!lay_lanes(w, batch))
		return 0;
	for (const struct watch *watch = w->first; watch; watch = watch->next)
		if (watch->lanes &&
		    !watch->handler.can_take(watch->handler.context, batch, watch->lanes))
			return 0;
	for (const struct watch *watch = w->first; watch; watch = watch->next)
		if (watch->lanes)
			TRY(watch->handler.take(watch->handler.context, batch, watch->lanes));
	return 1;
}
