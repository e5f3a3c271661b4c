#include "libtrace/tape.h"

#include <sys/random.h>

#include "format/cleanup.h"

#define CATALOG_LEVEL 1
#define CATALOG_BLOCK_BYTES (256u << 10)

/* A checkpoint follows so many bytes or so much time, but takes at most this share of a file. */
#define CHECKPOINT_EVERY_BYTES (1u << 20)
#define CHECKPOINT_EVERY_NS (10 * NS_PER_S)
#define CHECKPOINT_SHARE 32

void tape_free(struct tape *t)
{
	index_free(&t->index);
	buffer_free(&t->primer);
	buffer_free(&t->block);
}

int tape_start(struct tape *t, struct kerf_err *err)
{
	index_free(&t->index);
	*t = (struct tape){ t->write, t->context, .floor_ns = -KERF_MAX_TIME_NS,
			    .primer = t->primer, .block = t->block };
	if (getentropy(&t->recording, sizeof(t->recording)) < 0)
		return kerf_fail(err, errno, "cannot make an id for the recording: %m");
	return 0;
}

static int64_t own_time(const struct tape *t, int64_t time_ns)
{
	return MAX(time_ns - t->origin_ns, -KERF_MAX_TIME_NS);
}

static int put_block(struct tape *t, struct block_header header, const void *body, size_t len,
		     struct kerf_err *err)
{
	t->floor_ns = header.floor_ns;
	header.recording = t->recording;
	header.sequence = t->sequence++;
	header.events_before = t->events;
	header.first_ns = own_time(t, header.first_ns);
	header.last_ns = own_time(t, header.last_ns);
	header.floor_ns = own_time(t, header.floor_ns);
	t->events += header.kind == BLOCK_EVENTS ? header.rows : 0;

	t->block.len = 0;
	if (!t->offset)
		buffer_add(&t->block, FILE_MAGIC, FILE_MAGIC_BYTES);
	block_header_encode(&t->block, &header, body, len);
	buffer_add(&t->block, body, len);
	TRY(buffer_check(&t->block, err));
	TRY(t->write(t->context, t->block.data, t->block.len, err));
	t->offset += t->block.len;
	return 0;
}

static int put_rowless(struct tape *t, enum block_kind kind, const struct buffer *body,
		       struct kerf_err *err)
{
	struct block_header header = { kind, .first_ns = t->floor_ns, .last_ns = t->floor_ns,
				       .floor_ns = t->floor_ns };
	TRY(buffer_check(body, err));
	return put_block(t, header, body->data, body->len, err);
}

static int put_records(struct tape *t, const char *records, size_t total, unsigned copies,
		       struct kerf_err *err)
{
	AUTO(packer_free) struct packer packer = { 0 };
	AUTO(buffer_free) struct buffer body = { 0 };
	for (size_t at = 0, len; at < total; at += len) {
		len = catalog_split(records + at, total - at, CATALOG_BLOCK_BYTES);
		buffer_add(&packer.raw, records + at, len);
		TRY(packer_finish(&packer, CATALOG_LEVEL, &body, err));
		for (unsigned i = 0; i < copies; i++)
			TRY(put_rowless(t, BLOCK_CATALOG, &body, err));
	}
	return 0;
}

static struct kerf_value own_fact(const struct tape *t, const struct fact *fact)
{
	const struct kerf_value *value = &fact->held.value;
	if (t->origin_ns && !strcmp(fact->name, "wall_ns"))
		return t->wall_ns < 0 ? VALUE_ABSENT : value_signed(t->wall_ns);
	if (!strcmp(fact->name, "start_ns") || !strcmp(fact->name, PART_START_FACT))
		return t->origin_ns ? value_signed(value_integer(value, 0) + t->origin_ns) : *value;
	return *value;
}

static int put_whole_catalog(struct tape *t, const struct catalog *catalog, unsigned copies,
			     struct kerf_err *err)
{
	AUTO(buffer_free) struct buffer records = { 0 };
	for (size_t i = 0; i < catalog->fact_count; i++) {
		struct kerf_value value = own_fact(t, &catalog->facts[i]);
		TRY(catalog_encode_fact(&records, catalog->facts[i].name, &value, err));
	}
	for (size_t i = 0; i < catalog->type_count; i++)
		TRY(catalog_encode_type(&records, catalog->types[i], (uint32_t)i, err));
	buffer_add(&records, t->primer.data, t->primer.len);
	TRY(buffer_check(&records, err));
	return put_records(t, records.data, records.len, copies, err);
}

int tape_put_catalog(struct tape *t, const struct catalog *catalog, struct kerf_err *err)
{
	return put_whole_catalog(t, catalog, 2, err);
}

static int put_checkpoint(struct tape *t, const struct piece *piece, struct kerf_err *err)
{
	struct index_entry entry = { t->offset, own_time(t, piece->header.floor_ns) };
	TRY(put_whole_catalog(t, piece->catalog, t->offset ? 1 : 2, err));
	TRY(put_block(t, piece->header, piece->bytes, piece->len, err));
	t->checkpoint.end_offset = t->offset;
	t->checkpoint.bytes = t->offset - entry.offset;
	t->checkpoint.time_ns = t->floor_ns;
	return entry.offset ? index_add(&t->index, entry, err) : 0;
}

int tape_start_part(struct tape *t, const struct piece *lead, struct kerf_err *err)
{
	struct piece resumption = *lead;
	resumption.header.kind = BLOCK_RESUMPTION;
	TRY(tape_start(t, err));
	t->origin_ns = t->floor_ns = lead->header.floor_ns;
	t->wall_ns = lead->wall_ns;
	return put_checkpoint(t, &resumption, err);
}

int tape_put(struct tape *t, const struct piece *piece, struct kerf_err *err)
{
	AUTO(buffer_free) struct buffer index = { 0 };
	switch (piece->header.kind) {
	case BLOCK_CATALOG:
		if (piece->header.primer) {
			t->primer.len = 0;
			buffer_add(&t->primer, piece->bytes, piece->len);
		}
		TRY(buffer_check(&t->primer, err));
		return put_records(t, piece->bytes, piece->len, 2, err);
	case BLOCK_EVENTS:
		return put_block(t, piece->header, piece->bytes, piece->len, err);
	case BLOCK_INDEX:
		index_encode(&index, &t->index, t->offset);
		return put_rowless(t, BLOCK_INDEX, &index, err);
	default:
		return put_checkpoint(t, piece, err);
	}
}

bool tape_checkpoint_is_due(const struct tape *t)
{
	uint64_t since_bytes = t->offset - t->checkpoint.end_offset;
	return t->floor_ns > -KERF_MAX_TIME_NS && since_bytes &&
	       since_bytes >= CHECKPOINT_SHARE * t->checkpoint.bytes &&
	       (since_bytes >= CHECKPOINT_EVERY_BYTES ||
		t->floor_ns - CHECKPOINT_EVERY_NS >= t->checkpoint.time_ns);
}

int tape_write_to_fd(void *fd, const void *bytes, size_t len, struct kerf_err *err)
{
	for (size_t done = 0; done < len;) {
		ssize_t written = write(*(int *)fd, (const char *)bytes + done, len - done);
		if (written < 0 && errno != EINTR)
			return kerf_fail(err, errno == EINVAL ? EIO : errno, "%m");
		done += (size_t)MAX(written, 0);
	}
	return 0;
}

static enum sink_need file_need(struct block_sink *sink, int64_t floor_ns UNUSED)
{
	return tape_checkpoint_is_due(&((struct file_sink *)sink)->tape) ? SINK_WANTS_CHECKPOINT
									 : SINK_TAKES_EVENTS;
}

static int file_put(struct block_sink *sink, const struct piece *piece, struct kerf_err *err)
{
	struct tape *tape = &((struct file_sink *)sink)->tape;
	int r = tape_put(tape, piece, err);
	sink->bytes = tape->offset;
	return r;
}

int file_sink_open(struct file_sink *file, int fd, struct kerf_err *err)
{
	*file = (struct file_sink){ { .need = file_need, .put = file_put },
				    { .write = tape_write_to_fd, .context = &file->fd },
				    fd };
	return tape_start(&file->tape, err);
}

void file_sink_free(struct file_sink *file)
{
	tape_free(&file->tape);
}
