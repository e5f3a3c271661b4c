#include "libtrace/output.h"

#include <sys/random.h>

#include "format/cleanup.h"
#include "format/index.h"
#include "libtrace/state/checkpoint.h"
#include "libtrace/transpose.h"

#define ZSTD_LEVEL 1
#define PRIMED_LEVEL 16 /* it finds matches of three bytes */
#define CATALOG_BLOCK_BYTES (256u << 10)

/* A checkpoint follows so many bytes or so much time, but takes at most this share of a file. */
#define CHECKPOINT_EVERY_BYTES (1u << 20)
#define CHECKPOINT_EVERY_NS (10 * NS_PER_S)
#define CHECKPOINT_SHARE 32

/* Of the blocks with fewer raw bytes, this one is the first primer, and then one in so many. */
#define TINY_BYTES 2048
#define FIRST_PRIMER 4
#define PRIMER_EVERY 128

struct output {
	int fd;
	uint64_t offset;
	struct block_header header; /* of the next block */
	struct block_count counts[BLOCK_MAX_TYPES];
	struct catalog catalog;
	struct transposer transposer;
	struct packer packer;
	struct buffer body, block;
	struct keeper *keeper;
	struct index index;
	uint64_t tiny_blocks;
	struct {
		uint64_t end_offset, bytes;
		int64_t time_ns;
	} checkpoint; /* the last one */
};

int output_new(int fd, struct output **ret, struct kerf_err *err)
{
	AUTO_FREE struct output *o = calloc(1, sizeof(*o));
	if (!o)
		return kerf_no_memory(err);
	if (getentropy(&o->header.recording, sizeof(o->header.recording)) < 0)
		return kerf_fail(err, errno, "cannot make an id for the recording: %m");
	TRY(keeper_new(&o->keeper, err));
	o->fd = fd;
	o->header.counts = o->counts;
	o->header.floor_ns = -KERF_MAX_TIME_NS;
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
	buffer_free(&o->block);
	index_free(&o->index);
	free(o);
}

uint64_t output_bytes(const struct output *o)
{
	return o->offset;
}

static int write_all(struct output *o, const struct buffer *bytes, struct kerf_err *err)
{
	for (size_t done = 0; done < bytes->len;) {
		ssize_t len = write(o->fd, bytes->data + done, bytes->len - done);
		if (len < 0 && errno != EINTR)
			return kerf_fail(err, errno == EINVAL ? EIO : errno, "%m");
		done += (size_t)MAX(len, 0);
		o->offset += (uint64_t)MAX(len, 0);
	}
	return 0;
}

/* Writes o->body as a block. batch is NULL for a block without rows. */
static int put_block(struct output *o, enum block_kind kind, const struct kerf_batch *batch,
		     struct kerf_err *err)
{
	struct block_header *header = &o->header;
	bool has_rows = batch && batch->rows;
	header->kind = kind;
	header->first_ns = has_rows ? batch->times_ns[0] : header->floor_ns;
	header->last_ns = has_rows ? batch->times_ns[batch->rows - 1] : header->floor_ns;
	header->late = has_rows ? batch->late : 0;
	header->type_count = has_rows ? batch->group_count : 0;
	for (uint32_t i = 0; i < header->type_count; i++)
		o->counts[i] =
			(struct block_count){ batch->groups[i].type->id, batch->groups[i].rows };

	o->block.len = 0;
	if (!o->offset)
		buffer_add(&o->block, FILE_MAGIC, FILE_MAGIC_BYTES);
	block_header_encode(&o->block, header, o->body.data, o->body.len);
	buffer_add(&o->block, o->body.data, o->body.len);
	TRY(buffer_check(&o->body, err));
	TRY(buffer_check(&o->block, err));
	header->sequence++;
	header->primer = 0;
	return write_all(o, &o->block, err);
}

static int put_catalog(struct output *o, const struct buffer *records, unsigned copies,
		       struct kerf_err *err)
{
	for (size_t at = 0, len; at < records->len; at += len) {
		len = catalog_split(records->data + at, records->len - at, CATALOG_BLOCK_BYTES);
		buffer_add(&o->packer.raw, records->data + at, len);
		TRY(packer_finish(&o->packer, ZSTD_LEVEL, &o->body, err));
		for (unsigned i = 0; i < copies; i++)
			TRY(put_block(o, BLOCK_CATALOG, NULL, err));
	}
	return 0;
}

/* Makes the raw bytes of the block that is being written the primer, and writes that first. */
static int renew_primer(struct output *o, struct kerf_err *err)
{
	AUTO(buffer_free) struct buffer record = { 0 };
	TRY(catalog_encode_primer(&record, o->catalog.primer_id + 1, &o->packer.raw, err));
	TRY(catalog_decode(&o->catalog, record.data, record.len, err));
	o->packer.raw.len = o->packer.cuts.len = 0;
	TRY(put_catalog(o, &record, 2, err));
	buffer_add(&o->packer.raw, o->catalog.primer.data, o->catalog.primer.len);
	return 0;
}

/* The block has floor_ns, and any catalog before it the earlier one. */
static int put_batch(struct output *o, enum block_kind kind, const struct kerf_batch *batch,
		     int64_t floor_ns, struct kerf_err *err)
{
	TRY(batch_encode(&o->packer, batch, &o->transposer.arena, err));
	if (kind == BLOCK_EVENTS && batch->rows && o->packer.raw.len < TINY_BYTES) {
		if (++o->tiny_blocks % PRIMER_EVERY == FIRST_PRIMER)
			TRY(renew_primer(o, err));
		o->header.primer = o->catalog.primer_id;
		o->packer.primer = cursor_over(o->catalog.primer.data, o->catalog.primer.len);
	}
	o->header.floor_ns = floor_ns;
	TRY(packer_finish(&o->packer, o->header.primer ? PRIMED_LEVEL : ZSTD_LEVEL, &o->body, err));
	return put_block(o, kind, batch, err);
}

static int put_whole_catalog(struct output *o, struct kerf_err *err)
{
	const struct catalog *catalog = &o->catalog;
	AUTO(buffer_free) struct buffer records = { 0 };
	for (size_t i = 0; i < catalog->fact_count; i++)
		TRY(catalog_encode_fact(&records, catalog->facts[i].name,
					&catalog->facts[i].held.value, err));
	for (size_t i = 0; i < catalog->type_count; i++)
		TRY(catalog_encode_type(&records, catalog->types[i], (uint32_t)i, err));
	if (catalog->primer_id)
		TRY(catalog_encode_primer(&records, catalog->primer_id, &catalog->primer, err));
	return put_catalog(o, &records, 1, err);
}

static int put_checkpoint(struct output *o, struct kerf_err *err)
{
	struct index_entry entry = { .offset = o->offset, .time_ns = o->header.floor_ns };
	AUTO(rows_free) struct rows rows = { 0 };
	struct kerf_batch batch;
	TRY(keeper_describe(o->keeper, &o->catalog, entry.time_ns, &rows, err));
	TRY(transpose(&o->transposer, &o->catalog, &rows, 0, &batch, err));
	TRY(put_whole_catalog(o, err));
	TRY(put_batch(o, BLOCK_CHECKPOINT, &batch, entry.time_ns, err));

	o->checkpoint.end_offset = o->offset;
	o->checkpoint.bytes = o->offset - entry.offset;
	o->checkpoint.time_ns = entry.time_ns;
	return index_add(&o->index, entry, err);
}

static bool checkpoint_is_due(const struct output *o)
{
	uint64_t since_bytes = o->offset - o->checkpoint.end_offset;
	return since_bytes >= CHECKPOINT_SHARE * o->checkpoint.bytes &&
	       (since_bytes >= CHECKPOINT_EVERY_BYTES ||
		o->header.floor_ns - CHECKPOINT_EVERY_NS >= o->checkpoint.time_ns);
}

/* Writes one block of the parcel's rows, and moves *place past them. */
static int put_events(struct output *o, const struct parcel *parcel, size_t *place,
		      struct kerf_err *err)
{
	const struct rows *rows = &parcel->rows;
	struct kerf_batch batch;
	TRY(transpose(&o->transposer, &o->catalog, rows, *place, &batch, err));
	while (batch.late < batch.rows && batch.times_ns[batch.late] < o->header.floor_ns)
		batch.late++;

	*place += batch.rows;
	int64_t next_ns = *place < rows->count ? rows->refs[*place].time_ns : parcel->floor_ns;
	TRY(put_batch(o, BLOCK_EVENTS, &batch, MAX(o->header.floor_ns, next_ns), err));
	o->header.events_before += batch.rows;

	for (uint32_t i = 0; i < batch.group_count; i++)
		if (state_wants(batch.groups[i].type))
			TRY(transpose_untag(&o->transposer, &batch.groups[i], err));
	return keeper_apply(o->keeper, &batch, err);
}

int output_write(struct output *o, const struct parcel *parcel, struct kerf_err *err)
{
	TRY(catalog_decode(&o->catalog, parcel->catalog.data, parcel->catalog.len, err));
	TRY(put_catalog(o, &parcel->catalog, 2, err));

	/* A block without rows still tells a reader how far time has come. */
	for (size_t place = 0;
	     place < parcel->rows.count || o->header.floor_ns < parcel->floor_ns;) {
		TRY(put_events(o, parcel, &place, err));
		if (checkpoint_is_due(o) && !(parcel->last && place == parcel->rows.count))
			TRY(put_checkpoint(o, err));
	}
	if (parcel->checkpoint && o->checkpoint.end_offset != o->offset)
		TRY(put_checkpoint(o, err));
	if (!parcel->last)
		return 0;

	o->body.len = 0;
	index_encode(&o->body, &o->index, o->offset);
	return put_block(o, BLOCK_INDEX, NULL, err);
}
