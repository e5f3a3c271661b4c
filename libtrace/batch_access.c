/* The public view of a batch, which keeps its layout out of the library's ABI. */
#include "format/batch.h"
#include "libtrace/kerf-file.h"

uint32_t kerf_batch_rows(const struct kerf_batch *batch)
{
	return batch->rows;
}

uint32_t kerf_batch_late_rows(const struct kerf_batch *batch)
{
	return batch->late;
}

bool kerf_batch_is_checkpoint(const struct kerf_batch *batch)
{
	return batch->checkpoint;
}

const int64_t *kerf_batch_times(const struct kerf_batch *batch)
{
	return batch->times_ns;
}

const uint16_t *kerf_batch_origin_places(const struct kerf_batch *batch)
{
	return batch->origin_of;
}

const struct kerf_origin *kerf_batch_origins(const struct kerf_batch *batch)
{
	return batch->origins;
}

const uint16_t *kerf_batch_group_places(const struct kerf_batch *batch)
{
	return batch->group_of;
}

uint32_t kerf_batch_groups(const struct kerf_batch *batch)
{
	return batch->group_count;
}

const struct kerf_type *kerf_batch_group_type(const struct kerf_batch *batch, uint32_t group)
{
	return batch->groups[group].type;
}

uint32_t kerf_batch_group_rows(const struct kerf_batch *batch, uint32_t group)
{
	return batch->groups[group].rows;
}

const struct kerf_column *kerf_batch_column(const struct kerf_batch *batch, uint32_t group,
					    uint32_t field)
{
	const struct kerf_column *columns = batch->groups[group].columns;
	return columns && columns[field].cells ? &columns[field] : NULL;
}
