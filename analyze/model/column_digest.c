#include "analyze/model/column_digest.h"

#define NOT_SEEN INT64_MIN

static inline void step(struct level_course *course, int64_t time_ns, int64_t value)
{
	course->weighted += course->last * (double)(time_ns - course->last_ns);
	course->last = (double)value;
	course->last_ns = time_ns;
}

static void follow_series(const struct kerf_batch *batch, uint32_t g, const int64_t *restrict cells,
			  struct level_course *restrict courses)
{
	const struct group *group = &batch->groups[g];
	const uint16_t *series_of = group->series.of, *group_of = batch->group_of;
	const int64_t *times_ns = batch->times_ns;
	size_t unseen = MAX(group->series.count, 1), row = 0, i = 0, rows = batch->rows;
	for (size_t series = 0; series < unseen; series++)
		courses[series] = (struct level_course){ .first_ns = NOT_SEEN };

	for (; row < rows && (unseen || group->rows < rows); row++) {
		if (group_of[row] != g)
			continue;
		struct level_course *course = &courses[series_of ? series_of[i] : 0];
		if (UNLIKELY(course->first_ns == NOT_SEEN)) {
			course->first_ns = course->last_ns = times_ns[row];
			unseen--;
		}
		step(course, times_ns[row], cells[i++]);
	}
	UNROLLED for (; row < rows; row++)
		step(&courses[series_of ? series_of[row] : 0], times_ns[row], cells[row]);
}

/* False when memory ran out. */
static bool count_values(struct column_digest *digest, const int64_t *cells, size_t count,
			 struct arena *arena)
{
	int64_t least, greatest;
	numbers_find_extremes(cells, count, &least, &greatest);
	if ((uint64_t)greatest - (uint64_t)least >= 2 * count)
		return true;
	digest->least = least;
	digest->range = (uint32_t)(greatest - least) + 1;
	uint32_t *counts = ARENA_NEW(arena, uint32_t, digest->range);
	UNROLLED for (size_t i = 0; counts && i < count; i++) counts[cells[i] - least]++;
	return (digest->counts = counts);
}

static struct column_digest *make(const struct kerf_batch *batch, uint32_t g, int field,
				  struct arena *arena)
{
	const struct group *group = &batch->groups[g];
	const int64_t *cells = (const int64_t *)group->columns[field].cells;
	struct column_digest *digest = ARENA_NEW(arena, struct column_digest, 1);
	if (!digest || !(digest->courses = ARENA_ARRAY(arena, struct level_course,
						       MAX(group->series.count, 1))))
		return NULL;
	digest->field = field;
	follow_series(batch, g, cells, digest->courses);
	return count_values(digest, cells, group->rows, arena) ? digest : NULL;
}

void column_digests_make(void *context, struct kerf_batch *batch, struct arena *arena)
{
	struct digest_orders *orders = context;
	for (uint32_t g = 0; g < batch->group_count && !batch->checkpoint; g++) {
		struct group *group = &batch->groups[g];
		int field =
			group->type->id < DIGESTED_TYPES ? orders->fields[group->type->id] - 1 : -1;
		/* Each takes a pass over all rows, so only the largest group has one. */
		if (field >= 0 && group->columns && group->rows > batch->rows / 2)
			group->digest = make(batch, g, field, arena);
	}
}

const struct column_digest *column_digest_of(struct digest_orders *orders,
					     const struct kerf_batch *batch, uint32_t g, int field,
					     struct arena *arena)
{
	const struct group *group = &batch->groups[g];
	if (group->digest && group->digest->field == field)
		return group->digest;
	if (group->type->id < DIGESTED_TYPES)
		orders->fields[group->type->id] = (uint16_t)(field + 1);
	return make(batch, g, field, arena);
}
