#include "record/outputs/store.h"

#include "format/cleanup.h"

/* So that little more than the oldest eighth goes at once. */
#define STRETCHES 8
/* For --last, a stretch also ends after this long, if its checkpoint is a small part of it. */
#define STRETCH_NS (10 * NS_PER_S)
#define LEAD_SHARE 8

struct stored {
	struct stored *next;
	unsigned refs;
	size_t bytes;
	struct piece piece;
	size_t primer_bytes; /* of a checkpoint: that record follows its body */
	struct block_count counts[];
};

static void release(struct stored *stored)
{
	if (!--stored->refs)
		free(stored);
}

void store_free(struct store *s)
{
	while (s->oldest)
		release(TAKE(s->oldest, s->oldest->next));
	catalog_free(&s->catalog);
	buffer_free(&s->primer);
}

bool store_wants_stretch(const struct store *s, int64_t floor_ns)
{
	uint64_t lead_bytes = s->stretch.lead_bytes, event_bytes = s->stretch.event_bytes;
	return event_bytes >= MAX(s->most_bytes / STRETCHES, lead_bytes) ||
	       (floor_ns - STRETCH_NS >= s->stretch.from_ns &&
		event_bytes > LEAD_SHARE * lead_bytes);
}

static struct stored *copy_piece(const struct piece *piece, const struct buffer *primer)
{
	size_t count_bytes = piece->header.type_count * sizeof(struct block_count);
	size_t primer_bytes = piece->starts_part ? primer->len : 0;
	size_t bytes = sizeof(struct stored) + count_bytes + piece->len + primer_bytes;
	struct stored *stored = malloc(bytes);
	if (!stored)
		return NULL;
	*stored = (struct stored){ NULL, 1, bytes, *piece, primer_bytes };
	char *body = (char *)stored->counts + count_bytes;
	for (uint32_t i = 0; i < piece->header.type_count; i++)
		stored->counts[i] = piece->header.counts[i];
	if (piece->len)
		memcpy(body, piece->bytes, piece->len);
	if (primer_bytes)
		memcpy(body + piece->len, primer->data, primer_bytes);
	stored->piece.header.counts = stored->counts;
	stored->piece.bytes = body;
	return stored;
}

/* The newest stretch may have only just begun, so the one before it always stays. */
static void make_room(struct store *s)
{
	for (; s->bytes > s->most_bytes && s->stretches > 2; s->stretches--)
		do {
			s->bytes -= s->oldest->bytes;
			release(TAKE(s->oldest, s->oldest->next));
		} while (!s->oldest->piece.starts_part);
}

static int put_locked(struct store *s, const struct piece *piece, struct kerf_err *err)
{
	if (piece->header.kind == BLOCK_CATALOG && !piece->header.primer)
		return catalog_decode(&s->catalog, piece->bytes, piece->len, err);
	if (piece->header.kind == BLOCK_CATALOG) {
		s->primer.len = 0;
		buffer_add(&s->primer, piece->bytes, piece->len);
	} else {
		s->floor_ns = piece->header.floor_ns;
	}
	struct stored *stored = s->primer.failed ? NULL : copy_piece(piece, &s->primer);
	if (!stored)
		return kerf_no_memory(err);
	*(s->newest ? &s->newest->next : &s->oldest) = stored;
	s->newest = stored;
	s->bytes += stored->bytes;
	s->stretch.event_bytes += stored->bytes;
	if (piece->starts_part) {
		s->stretches++;
		s->stretch.lead_bytes = stored->bytes;
		s->stretch.event_bytes = 0;
		s->stretch.from_ns = s->floor_ns;
	}
	make_room(s);
	return 0;
}

int store_put(struct store *s, const struct piece *piece, struct kerf_err *err)
{
	pthread_mutex_lock(&s->lock);
	int r = piece->header.kind == BLOCK_INDEX ? 0 : put_locked(s, piece, err);
	pthread_mutex_unlock(&s->lock);
	return r;
}

int64_t store_floor(struct store *s)
{
	pthread_mutex_lock(&s->lock);
	int64_t floor_ns = s->floor_ns;
	pthread_mutex_unlock(&s->lock);
	return floor_ns;
}

/* What a snapshot holds on to, so that the recording goes on while it is written. */
struct view {
	struct store *store;
	struct catalog catalog;
	struct stored *first;
	size_t count;
};

static void view_free(struct view *v)
{
	pthread_mutex_lock(&v->store->lock);
	for (; v->count; v->count--)
		release(TAKE(v->first, v->first->next));
	pthread_mutex_unlock(&v->store->lock);
	catalog_free(&v->catalog);
}

static int view_take(struct view *v, int64_t last_ns, struct kerf_err *err)
{
	struct store *s = v->store;
	pthread_mutex_lock(&s->lock);
	v->first = s->oldest;
	for (struct stored *stored = s->oldest; stored && last_ns; stored = stored->next)
		if (stored->piece.starts_part &&
		    stored->piece.header.floor_ns < s->floor_ns - last_ns)
			v->first = stored;
	for (struct stored *stored = v->first; stored; stored = stored->next, v->count++)
		stored->refs++;
	int r = catalog_copy(&v->catalog, &s->catalog, err);
	pthread_mutex_unlock(&s->lock);
	return r;
}

static int write_view(const struct view *v, struct tape *tape, struct kerf_err *err)
{
	const struct stored *stored = v->first;
	if (!stored || !stored->piece.starts_part) {
		TRY(tape_start(tape, err));
		TRY(tape_put_catalog(tape, &v->catalog, err));
	}
	/* The last one's link is the writing thread's. */
	for (size_t left = v->count; stored; stored = --left ? stored->next : NULL) {
		struct piece piece = stored->piece;
		piece.catalog = &v->catalog;
		if (piece.starts_part && stored == v->first) {
			buffer_add(&tape->primer, (const char *)piece.bytes + piece.len,
				   stored->primer_bytes);
			TRY(tape_start_part(tape, &piece, err));
		} else if (!piece.starts_part || tape_checkpoint_is_due(tape)) {
			TRY(tape_put(tape, &piece, err));
		}
	}
	return tape_put(tape, &(struct piece){ .header.kind = BLOCK_INDEX }, err);
}

int store_write(struct store *s, int64_t last_ns, const char *reason, int fd, uint64_t *ret_bytes,
		struct kerf_err *err)
{
	AUTO(view_free) struct view view = { .store = s };
	AUTO(tape_free) struct tape tape = { .write = tape_write_to_fd, .context = &fd };
	AUTO(buffer_free) struct buffer note = { 0 };
	struct kerf_value text = value_string(reason);
	*ret_bytes = 0;
	TRY(view_take(&view, last_ns, err));
	TRY(reason ? catalog_encode_fact(&note, "note:snapshot", &text, err) : 0);
	TRY(catalog_decode(&view.catalog, note.data, note.len, err));
	int r = write_view(&view, &tape, err);
	*ret_bytes = tape.offset;
	return r;
}
