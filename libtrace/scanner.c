#include "libtrace/scanner.h"

#include <sys/stat.h>

#include "format/cleanup.h"
#include "format/index.h"

#define READ_BYTES (128u << 10)
#define HEADER_READ_BYTES 512
/* How far to look for a block in a file that lacks the magic number. */
#define SEARCH_BYTES (1u << 20)
#define MAX_INDEX_BYTES (2u << 20)

static size_t available(const struct scanner *s)
{
	return s->window.len - s->at;
}

static const uint8_t *here(const struct scanner *s)
{
	return (const uint8_t *)s->window.data + s->at;
}

static void step(struct scanner *s, size_t len)
{
	s->at += MIN(len, available(s));
	s->offset += len;
}

/* 1 once len bytes are in the window, 0 if the input ends first. */
static int fill(struct scanner *s, size_t len, struct kerf_err *err)
{
	while (available(s) < len && !s->at_eof) {
		if (s->at > available(s)) {
			s->window.len = available(s);
			memmove(s->window.data, here(s), s->window.len);
			s->at = 0;
		}
		size_t room =
			MAX(len - available(s), s->is_leaping ? HEADER_READ_BYTES : READ_BYTES);
		char *end = buffer_reserve(&s->window, room);
		if (!end)
			return kerf_no_memory(err);
		int waited = s->wait ? s->wait(s->wait_context, s->fd) : 0;
		if (waited < 0)
			return kerf_fail(err, -waited, "cannot be read: %m");
		/* Several readers may share a file's descriptor. */
		off_t place = (off_t)(s->origin + s->offset + available(s));
		ssize_t got = waited	      ? 0
			      : s->origin < 0 ? read(s->fd, end, room)
					      : pread(s->fd, end, room, place);
		if (got < 0 && errno != EINTR)
			return kerf_fail(err, errno == EBADMSG ? EIO : errno, "cannot be read: %m");
		s->window.len += (size_t)MAX(got, 0);
		s->at_eof = got == 0;
	}
	return available(s) >= len;
}

static void pass_over(struct scanner *s, size_t len, enum kerf_damage_kind why)
{
	if (!s->passed.bytes)
		s->passed.offset = s->offset;
	if (!s->passed.bytes || why == KERF_DAMAGE_FOREIGN ||
	    (why == KERF_DAMAGE_DOUBLED && s->finished))
		s->passed.kind = why;
	s->passed.bytes += len;
	step(s, len);
}

enum sight {
	NO_BLOCK,
	CUT_BLOCK,
	GOOD_BLOCK
};

/* Only the block that is due, in a file that has all of it, is taken on its header's word. */
static bool may_leap(const struct scanner *s)
{
	const struct block_header *h = &s->header;
	return h->kind == BLOCK_EVENTS && h->first_ns > s->until_ns && s->started &&
	       !s->passed.bytes && h->recording == s->recording &&
	       h->sequence == s->next_sequence &&
	       s->offset + h->header_bytes + h->body_bytes <= s->file_bytes;
}

/* What starts here, or a negative errno. */
static int look(struct scanner *s, struct kerf_err *err)
{
	int r = fill(s, BLOCK_PREFIX_BYTES, err);
	if (r <= 0)
		return r < 0 ? r : CUT_BLOCK;
	size_t len = block_header_length(here(s));
	if (!len)
		return NO_BLOCK;
	if ((r = fill(s, len, err)) <= 0)
		return r < 0 ? r : CUT_BLOCK;
	if ((r = block_header_decode(here(s), &s->header, err)) < 0)
		return r == -EBADMSG ? NO_BLOCK : r;
	if ((s->is_leaping = may_leap(s)))
		return GOOD_BLOCK;
	if ((r = fill(s, len + s->header.body_bytes, err)) <= 0)
		return r < 0 ? r : CUT_BLOCK;
	s->body = here(s) + len;
	return block_body_is_intact(&s->header, s->body) ? GOOD_BLOCK : NO_BLOCK;
}

/*
 * 1 when an intact block starts here, 0 at the end or past limit. The search goes on inside a
 * block that fails, since bytes may have been cut out of it.
 */
static int find_block(struct scanner *s, uint64_t limit, struct kerf_err *err)
{
	while (s->offset < limit) {
		int sight = look(s, err);
		if (sight < 0 || sight == GOOD_BLOCK)
			return sight < 0 ? sight : 1;
		if (!available(s))
			break;

		const uint8_t *sync = memchr(here(s) + 1, BLOCK_SYNC[0], available(s) - 1);
		pass_over(s, sync ? (size_t)(sync - here(s)) : available(s),
			  sight == CUT_BLOCK ? KERF_DAMAGE_UNFINISHED : KERF_DAMAGE_CORRUPT);
	}
	return 0;
}

int scanner_open(struct scanner *s, int fd, struct kerf_err *err)
{
	struct stat st;
	bool regular = fstat(fd, &st) == 0 && S_ISREG(st.st_mode);
	s->fd = fd;
	s->origin = regular ? lseek(fd, 0, SEEK_CUR) : -1;
	s->file_bytes = regular ? (uint64_t)MAX(st.st_size - s->origin, 0) : 0;
	s->until_ns = INT64_MAX;
	s->floor_ns = -KERF_MAX_TIME_NS;
	s->header.counts = s->counts;

	int r = fill(s, FILE_MAGIC_BYTES, err);
	if (r > 0 && !memcmp(here(s), FILE_MAGIC, FILE_MAGIC_BYTES)) {
		step(s, FILE_MAGIC_BYTES);
		return 0;
	}
	if (r == 0 && !available(s))
		return kerf_fail(err, ENODATA, "is empty");
	if (r > 0)
		r = find_block(s, SEARCH_BYTES, err);
	return r ? MIN(r, 0) : kerf_fail(err, EILSEQ, "is not a Kerf trace");
}

void scanner_close(struct scanner *s)
{
	buffer_free(&s->window);
}

static int report_end(struct scanner *s, struct kerf_damage *damage)
{
	if (TAKE(s->ended, true) || (s->finished && !s->passed.bytes))
		return 0;

	*damage = s->passed;
	damage->from_ns = s->floor_ns;
	damage->until_ns = s->finished ? s->floor_ns : INT64_MAX;
	damage->events = s->finished ? 0 : KERF_UNKNOWN;
	if (!damage->bytes) {
		damage->kind = KERF_DAMAGE_UNFINISHED;
		damage->offset = s->offset;
	} else if (s->finished && damage->kind == KERF_DAMAGE_UNFINISHED) {
		damage->kind = KERF_DAMAGE_CORRUPT;
	}
	return -EBADMSG;
}

/* Takes the block that starts here as the next one. True if anything is amiss before it. */
static bool accept_block(struct scanner *s, struct kerf_damage *damage)
{
	const struct block_header *header = &s->header;
	bool adrift = TAKE(s->adrift, false);
	bool amiss = s->passed.bytes || (header->sequence != s->next_sequence && !adrift);

	*damage = s->passed;
	if (!damage->bytes)
		*damage = (struct kerf_damage){ .kind = KERF_DAMAGE_MISSING, .offset = s->offset };
	else if (damage->kind == KERF_DAMAGE_UNFINISHED)
		damage->kind = KERF_DAMAGE_CORRUPT;
	damage->events = adrift || header->events_before < s->next_event
				 ? KERF_UNKNOWN
				 : (int64_t)(header->events_before - s->next_event);
	damage->from_ns = s->floor_ns;
	/* Late rows, and those of a checkpoint, may be older than what is lost. */
	bool is_in_turn = header->kind == BLOCK_EVENTS && !header->late;
	damage->until_ns = MAX(s->floor_ns, is_in_turn ? header->first_ns : header->floor_ns);

	s->passed = (struct kerf_damage){ 0 };
	s->next_sequence = header->sequence + 1;
	s->next_event = header->events_before + (header->kind == BLOCK_EVENTS ? header->rows : 0);
	s->floor_ns = MAX(s->floor_ns, header->floor_ns);
	s->finished = header->kind == BLOCK_INDEX;
	s->block_offset = s->offset;
	step(s, (size_t)header->header_bytes + header->body_bytes);
	return amiss;
}

int scanner_next(struct scanner *s, struct kerf_damage *damage, struct kerf_err *err)
{
	if (TAKE(s->held, false))
		return 1;

	for (;;) {
		int r = find_block(s, UINT64_MAX, err);
		if (r <= 0)
			return r < 0 ? r : report_end(s, damage);
		if (!TAKE(s->started, true))
			s->recording = s->header.recording;

		size_t len = (size_t)s->header.header_bytes + s->header.body_bytes;
		if (s->header.recording != s->recording)
			pass_over(s, len, KERF_DAMAGE_FOREIGN);
		else if (s->finished || s->header.sequence < s->next_sequence)
			pass_over(s, len, KERF_DAMAGE_DOUBLED);
		else
			return (s->held = accept_block(s, damage)) ? -EBADMSG : 1;
	}
}

void scanner_hold(struct scanner *s)
{
	s->held = true;
}

/* The index that a file ends with, in memory to be freed; NULL if whatever is there is none. */
static uint8_t *load_index(int fd, int64_t origin, uint64_t size, struct block_header *ret)
{
	uint8_t trailer[INDEX_TRAILER_BYTES] = { 0 };
	struct cursor c = cursor_over(trailer, sizeof(trailer));
	if (pread(fd, trailer, c.len, (off_t)(origin + size - c.len)) != (ssize_t)c.len)
		return NULL;
	uint64_t offset = cursor_fixed(&c, INDEX_TRAILER_BYTES), len = size - offset;
	if (offset > size || len > MAX_INDEX_BYTES || len < BLOCK_PREFIX_BYTES)
		return NULL;

	AUTO_FREE uint8_t *block = malloc((size_t)len);
	if (!block || pread(fd, block, (size_t)len, (off_t)(origin + offset)) != (ssize_t)len)
		return NULL;
	size_t header_bytes = block_header_length(block);
	if (!header_bytes || header_bytes > len || block_header_decode(block, ret, NULL) < 0 ||
	    ret->kind != BLOCK_INDEX || header_bytes + ret->body_bytes != len ||
	    !block_body_is_intact(ret, block + header_bytes))
		return NULL;
	return TAKE_PTR(block);
}

bool scanner_finds_end(int fd, int64_t origin, uint64_t size)
{
	struct block_count counts[BLOCK_MAX_TYPES];
	AUTO_FREE uint8_t *block =
		load_index(fd, origin, size, &(struct block_header){ .counts = counts });
	return block;
}

/* The index is a cache: whatever is wrong with it gives 0, and is reported once it is reached. */
static uint64_t search_index(const struct scanner *s, uint64_t size, int64_t time_ns)
{
	struct block_count counts[BLOCK_MAX_TYPES];
	struct block_header header = { .counts = counts };
	AUTO_FREE uint8_t *block = load_index(s->fd, s->origin, size, &header);
	if (!block || header.recording != s->recording)
		return 0;
	return index_search(cursor_over(block + header.header_bytes, header.body_bytes), time_ns);
}

int scanner_seek(struct scanner *s, int64_t time_ns)
{
	struct stat st;
	if (s->origin < 0 || !s->started || fstat(s->fd, &st) < 0)
		return 0;
	uint64_t size = (uint64_t)(st.st_size - s->origin), offset = search_index(s, size, time_ns);
	if (offset <= s->offset || offset >= size)
		return 0;

	s->window.len = s->at = 0;
	s->offset = offset;
	s->at_eof = s->held = false;
	s->adrift = true;
	return 1;
}
