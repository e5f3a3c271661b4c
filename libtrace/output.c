#include "libtrace/output.h"

#include "format/cleanup.h"
#include "libtrace/spill.h"
#include "libtrace/state/keeper.h"
#include "libtrace/transpose.h"

#define USUAL_LEVEL 1
#define PRIMED_LEVEL 16 /* it finds matches of three bytes */

/* Of the blocks with fewer raw bytes, this one is the first primer, and then one in so many. */
#define TINY_BYTES 2048
#define FIRST_PRIMER 4
#define PRIMER_EVERY 128

/* A writer declares it right after the types of checkpoints. */
#define LOSS_TYPE CHECKPOINT_TYPES

struct output {
	struct block_sink *sink;
	int level;
	int64_t floor_ns, written_ns; /* the second stays behind while the sink is full */
	bool is_at_checkpoint;
	struct block_count counts[BLOCK_MAX_TYPES];
	struct catalog catalog;
	struct transposer transposer;
	struct packer packer;
	struct buffer body;
	struct keeper *keeper;
	struct spill spill;
	uint64_t tiny_blocks;
};

int output_new(struct block_sink *sink, struct output **ret, struct kerf_err *err)
{
	AUTO_FREE struct output *o = calloc(1, sizeof(*o));
	if (!o)
		return kerf_no_memory(err);
	TRY(keeper_new(sink->makes_parts, &o->keeper, err));
	o->sink = sink;
	o->level = USUAL_LEVEL;
	o->floor_ns = o->written_ns = -KERF_MAX_TIME_NS;
	*ret = TAKE_PTR(o);
	return 0;
}

void output_free(struct output *o)
{
	if (!o)
		return;
	keeper_free(o->keeper);
	catalog_free(&o->catalog);
	transposer_free(&o->transposer);
	packer_free(&o->packer);
	buffer_free(&o->body);
	free(o);
}

void output_set_level(struct output *o, int level)
{
	o->level = level;
}

void output_count_spilled(const struct output *o, uint64_t *events, uint64_t *lost)
{
	spill_count(&o->spill, events, lost);
}

static int put_records(struct output *o, const struct buffer *records, bool is_primer,
		       struct kerf_err *err)
{
	TRY(catalog_decode(&o->catalog, records->data, records->len, err));
	struct piece piece = { { BLOCK_CATALOG, .primer = is_primer ? o->catalog.primer_id : 0 },
			       records->data,
			       records->len,
			       .catalog = &o->catalog };
	return records->len ? o->sink->put(o->sink, &piece, err) : 0;
}

/* Now and then the raw bytes of the block in the making become the primer, which goes first. */
static int choose_primer(struct output *o, uint64_t *ret, struct kerf_err *err)
{
	AUTO(buffer_free) struct buffer record = { 0 };
	if (++o->tiny_blocks % PRIMER_EVERY == FIRST_PRIMER) {
		TRY(catalog_encode_primer(&record, o->catalog.primer_id + 1, &o->packer.raw, err));
		TRY(put_records(o, &record, true, err));
	}
	*ret = o->catalog.primer_id;
	o->packer.primer = cursor_over(o->catalog.primer.data, o->catalog.primer.len);
	return 0;
}

/* piece comes with its kind, and the block gets the output's floor. */
static int put_batch(struct output *o, struct piece piece, const struct kerf_batch *batch,
		     struct kerf_err *err)
{
	struct block_header *header = &piece.header;
	header->first_ns = batch->rows ? batch->times_ns[0] : o->floor_ns;
	header->last_ns = batch->rows ? batch->times_ns[batch->rows - 1] : o->floor_ns;
	header->floor_ns = o->floor_ns;
	header->rows = batch->rows;
	header->type_count = batch->group_count;
	header->counts = o->counts;
	for (uint32_t i = 0; i < batch->group_count; i++)
		o->counts[i] =
			(struct block_count){ batch->groups[i].type->id, batch->groups[i].rows };
	o->is_at_checkpoint = header->kind != BLOCK_EVENTS;
	while (!o->is_at_checkpoint && header->late < batch->rows &&
	       batch->times_ns[header->late] < o->written_ns)
		header->late++;
	o->written_ns = o->floor_ns;

	TRY(batch_encode(&o->packer, batch, &o->transposer.arena, err));
	if (!o->is_at_checkpoint && batch->rows && o->packer.raw.len < TINY_BYTES)
		TRY(choose_primer(o, &header->primer, err));
	TRY(packer_finish(&o->packer, header->primer ? MAX(o->level, PRIMED_LEVEL) : o->level,
			  &o->body, err));
	piece.bytes = o->body.data;
	piece.len = o->body.len;
	piece.catalog = &o->catalog;
	return o->sink->put(o->sink, &piece, err);
}

/* The rows fit into one block. */
static int put_rows(struct output *o, struct piece piece, struct rows *rows, struct kerf_err *err)
{
	struct kerf_batch batch;
	TRY(rows_sort(rows, err));
	TRY(transpose(&o->transposer, &o->catalog, rows, 0, &batch, err));
	return put_batch(o, piece, &batch, err);
}

static int put_checkpoint(struct output *o, enum block_kind kind, bool starts_part,
			  struct kerf_err *err)
{
	AUTO(rows_free) struct rows rows = { 0 };
	TRY(keeper_describe(o->keeper, &o->catalog, o->floor_ns, starts_part, &rows, err));
	struct piece piece = { .header.kind = kind, .starts_part = starts_part };
	piece.wall_ns = starts_part ? keeper_wall_ns(o->keeper, &o->catalog, o->floor_ns) : 0;
	return put_rows(o, piece, &rows, err);
}

static int put_resumption(struct output *o, struct rows *rows, struct kerf_err *err)
{
	struct kerf_batch state;
	for (size_t i = 0; i < rows->count; i++)
		rows->refs[i].time_ns = MIN(rows->refs[i].time_ns, o->floor_ns);
	TRY(rows_sort(rows, err));
	TRY(transpose(&o->transposer, &o->catalog, rows, 0, &state, err));
	TRY(put_batch(o, (struct piece){ .header.kind = BLOCK_RESUMPTION }, &state, err));
	for (uint32_t i = 0; i < state.group_count; i++)
		TRY(transpose_untag(&o->transposer, &state.groups[i], err));
	return keeper_restore(o->keeper, &state, err);
}

/* The state has gone on without the file, which takes it up again here. */
static int admit_spilled(struct output *o, struct kerf_err *err)
{
	AUTO(rows_free) struct rows rows = { 0 };
	if (!o->spill.count)
		return 0;
	TRY(spill_admit(&o->spill, catalog_type(&o->catalog, LOSS_TYPE), o->floor_ns, &rows, err));
	TRY(put_rows(o, (struct piece){ .header.kind = BLOCK_EVENTS }, &rows, err));
	return put_checkpoint(o, BLOCK_RESUMPTION, false, err);
}

/* Writes one block of the parcel's rows, and moves *place past them. */
static int put_events(struct output *o, const struct parcel *parcel, size_t *place,
		      struct kerf_err *err)
{
	const struct rows *rows = &parcel->rows;
	struct kerf_batch batch;
	enum sink_need need = o->sink->need(o->sink, o->floor_ns);
	TRY(need == SINK_IS_FULL ? 0 : admit_spilled(o, err));
	if (need == SINK_WANTS_PART || (need == SINK_WANTS_CHECKPOINT && !o->is_at_checkpoint))
		TRY(put_checkpoint(o, BLOCK_CHECKPOINT, need == SINK_WANTS_PART, err));

	TRY(transpose(&o->transposer, &o->catalog, rows, *place, &batch, err));
	*place += batch.rows;
	o->floor_ns = MAX(o->floor_ns,
			  *place < rows->count ? rows->refs[*place].time_ns : parcel->floor_ns);
	if (need == SINK_IS_FULL)
		spill_add(&o->spill, &batch);
	else
		TRY(put_batch(o, (struct piece){ .header.kind = BLOCK_EVENTS }, &batch, err));

	TRY(o->sink->watch ? o->sink->watch(o->sink, &batch, err) : 0);
	for (uint32_t i = 0; i < batch.group_count; i++)
		if (keeper_wants(o->keeper, batch.groups[i].type))
			TRY(transpose_untag(&o->transposer, &batch.groups[i], err));
	return keeper_apply(o->keeper, &batch, err);
}

int output_write(struct output *o, struct parcel *parcel, struct kerf_err *err)
{
	TRY(put_records(o, &parcel->catalog, false, err));

	/* A block without rows still tells a reader how far time has come. */
	for (size_t place = 0; place < parcel->rows.count || o->floor_ns < parcel->floor_ns;)
		TRY(put_events(o, parcel, &place, err));
	if (parcel->state.count)
		TRY(put_resumption(o, &parcel->state, err));
	if (parcel->checkpoint && !o->is_at_checkpoint)
		TRY(put_checkpoint(o, BLOCK_CHECKPOINT, false, err));
	if (!parcel->last)
		return 0;

	TRY(admit_spilled(o, err));
	return o->sink->put(o->sink, &(struct piece){ .header.kind = BLOCK_INDEX }, err);
}
