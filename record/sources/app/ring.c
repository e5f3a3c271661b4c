#include "record/sources/app/ring.h"

#include <fcntl.h>
#include <linux/magic.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/vfs.h>

#include "format/cleanup.h"
#include "libtrace/emit/kerf.h"

#define TURN_BYTES (64u << 10)
#define CUT_MARK "…"
/* From the functions that take a record: it makes no sense. */
#define GARBLED 1

int ring_open(int fd, uint64_t size, struct ring **ret, struct kerf_err *err)
{
	/* Memory that shrank, or huge pages that ran out, would kill the recorder with SIGBUS. */
	struct stat st;
	struct statfs fs;
	int seals = fcntl(fd, F_GET_SEALS);
	if (fd < 0)
		return kerf_fail(err, EPROTO, "no memory could be shared, for want of descriptors");
	if (seals < 0 || !(seals & F_SEAL_SHRINK) || fstat(fd, &st) < 0 || fstatfs(fd, &fs) < 0 ||
	    (uint64_t)st.st_size != RING_HEADER_BYTES + size || fs.f_type != TMPFS_MAGIC)
		return kerf_fail(err, EPROTO, "its ring is not sealed memory of the right size");

	AUTO_FREE struct ring *ring = calloc(1, sizeof(*ring));
	if (!ring)
		return kerf_no_memory(err);
	ring->header = mmap(NULL, (size_t)st.st_size, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
	if (ring->header == MAP_FAILED)
		return kerf_fail(err, errno, "cannot map its ring: %m");
	ring->size = size;
	ring->tid = KERF_UNKNOWN;
	*ret = TAKE_PTR(ring);
	return 0;
}

void ring_close(struct ring *ring)
{
	/* A process that lives on keeps its mapping, but not the memory behind it. */
	if (!ring->ended)
		madvise((char *)ring->header + RING_HEADER_BYTES, (size_t)ring->size, MADV_REMOVE);
	munmap(ring->header, (size_t)(RING_HEADER_BYTES + ring->size));
	free(ring->sites);
	free(ring);
}

/* Gives the emitter back what has been read, and mends a tail that it wrote over. */
static void release(struct ring *ring)
{
	struct ring_header *header = ring->header;
	atomic_store(&header->tail, ring->tail);
	if (ring->head - ring->tail <= ring->size / 4 && atomic_load(&header->waiting)) {
		atomic_store(&header->waiting, 0);
		futex_wake(&header->waiting);
	}
}

void ring_look(struct ring *ring, int64_t now_ns)
{
	/* In this order, drops that no record up to head accounts for came after them all. */
	ring->dropped = atomic_load(&ring->header->dropped);
	ring->dropped_tid = atomic_load(&ring->header->dropped_tid);
	uint64_t head = atomic_load(&ring->header->head);

	ring->busy = head & RING_BUSY && !ring->ended;
	head &= ~(uint64_t)7;
	if (!ring->busy || head != ring->head)
		ring->stalled_ns = 0;
	if (ring->busy && !ring->stalled_ns)
		ring->stalled_ns = now_ns;
	ring->head = head;
	if (atomic_load(&ring->header->tail) != ring->tail)
		release(ring);
}

/* A thread's id in the recorder's PID namespace, from its id in its own. */
static pid_t find_tid(const struct ring *ring, struct recorder *r, int64_t own_tid)
{
	if (own_tid <= 0 || own_tid > INT32_MAX)
		return KERF_UNKNOWN;
	if (ring->own_pid == ring->pid)
		return (pid_t)own_tid;
	if (ring->own_pid == own_tid)
		return ring->pid;
	return workload_tid_of(r, ring->pid, (pid_t)own_tid) ?: KERF_UNKNOWN;
}

static int lose(struct ring *ring, struct ring_context *context, int64_t count, pid_t tid,
		int64_t until_ns, struct kerf_err *err)
{
	struct kerf_origin origin = { ring->pid, tid, KERF_UNKNOWN };
	int64_t from_ns = ring->floor_ns;
	return writer_add_loss(context->recorder->writer, APP_SOURCE, count, from_ns,
			       MAX(from_ns, until_ns), &origin, err);
}

/* Reports the drops up to a total. */
static int count_drops(struct ring *ring, struct ring_context *context, uint64_t total,
		       int64_t own_tid, int64_t until_ns, struct kerf_err *err)
{
	int64_t count = (int64_t)(total - ring->counted_dropped);
	if (count <= 0)
		return 0;
	ring->counted_dropped = total;
	/* No thread drops an event a nanosecond, so a larger count has been written over. */
	if (count > context->timebase.now.time_ns)
		count = KERF_UNKNOWN;
	return lose(ring, context, count, find_tid(ring, context->recorder, own_tid), until_ns,
		    err);
}

/* The words of one record. Each is read once, as it may change. */
struct words {
	const volatile uint64_t *at, *end;
	bool garbled;
};

static uint64_t take_word(struct words *words)
{
	if (LIKELY(words->at < words->end))
		return *words->at++;
	words->garbled = true;
	return 0;
}

/* Copies a string to text, which has room for limit bytes, a mark and a NUL. */
static struct kerf_value take_string(struct words *words, char *text, size_t limit, bool *ret_cut)
{
	uint64_t word = take_word(words);
	size_t len = (uint32_t)word;
	text[0] = '\0';
	if (len > limit || string_bytes(len) / 8 - 1 > (size_t)(words->end - words->at))
		words->garbled = true;
	if (words->garbled || word & STRING_NULL)
		return VALUE_ABSENT;

	memcpy(text, (const char *)words->at, len);
	text[len] = '\0';
	words->at += string_bytes(len) / 8 - 1;
	*ret_cut = word & STRING_CUT;
	return value_text(text, len);
}

static int take_site(struct ring *ring, struct ring_context *context, struct words *words,
		     struct kerf_err *err)
{
	char file[MAX_FILE_BYTES + 1], format[MAX_FORMAT_BYTES + 1];
	uint64_t id = take_word(words), kind = take_word(words), line = take_word(words);
	struct site_description description = { (unsigned)kind, (unsigned)line, file, format,
						false };
	take_string(words, file, MAX_FILE_BYTES, &description.format_cut);
	take_string(words, format, MAX_FORMAT_BYTES, &description.format_cut);
	if (words->garbled || id >= MAX_SITES || kind > KERF_SITE_TEXT_)
		return GARBLED;
	if (!ARRAY_RESERVE(ring->sites, ring->site_capacity, id + 1))
		return kerf_no_memory(err);
	return sites_define(&context->sites, &description, &ring->sites[id], err);
}

static struct kerf_value take_text(struct words *words, char letter, char *text, bool *any_cut)
{
	bool cut = false;
	if (letter == 'c') {
		text[0] = (char)take_word(words);
		return value_text(text, 1);
	}
	struct kerf_value value = take_string(words, text, MAX_STRING_BYTES, &cut);
	if (cut)
		value.size = (uint32_t)(stpcpy(text + value.size, CUT_MARK) - text);
	*any_cut |= cut;
	return value;
}

static struct kerf_value take_number(struct words *words, char letter, unsigned spare_bits)
{
	uint64_t word = take_word(words) << spare_bits;
	if (letter == 'd' || letter == 'm')
		return value_signed((int64_t)word >> spare_bits);
	enum kerf_kind kind = letter == 'p'   ? KERF_POINTER
			      : letter == 'u' ? KERF_UNSIGNED
					      : KERF_FLOAT;
	return (struct kerf_value){ .kind = kind, .u = word >> spare_bits };
}

static int take_event(struct ring *ring, struct ring_context *context, uint32_t id, uint32_t cpu,
		      struct words *words, struct kerf_err *err)
{
	static char texts[CONVERSION_MAX_ARGUMENTS][MAX_STRING_BYTES + sizeof(CUT_MARK)];
	const struct site *site = id < ring->site_capacity ? ring->sites[id] : NULL;
	int64_t time_ns = timebase_convert(&context->timebase, take_word(words));
	if (UNLIKELY(!site))
		return GARBLED;

	struct kerf_value values[CONVERSION_MAX_ARGUMENTS];
	bool cut = false;
	for (uint32_t i = 0; i < site->field_count; i++) {
		char letter = site->fields[i].letter;
		values[i] = letter == 's' || letter == 'c'
				    ? take_text(words, letter, texts[i], &cut)
				    : take_number(words, letter, site->fields[i].spare_bits);
	}
	if (UNLIKELY(words->garbled || words->at != words->end) && !site->is_unparsed)
		return GARBLED;
	if (UNLIKELY(cut))
		TRY(recorder_warn(context->recorder, "long strings",
				  "strings past 4096 bytes are cut, and end with " CUT_MARK, err));

	const struct kerf_type *type = site->type;
	if (UNLIKELY(site->is_text))
		TRY(sites_type_of_text(&context->sites, values, &type, err));
	if (UNLIKELY(!type))
		return lose(ring, context, 1, ring->tid, time_ns, err);

	/* An unfenced clock can step back a little, but a thread's own order always holds. */
	ring->last_ns = MAX(ring->last_ns, time_ns);
	ring->floor_ns = MAX(ring->floor_ns, time_ns);
	struct kerf_origin origin = { ring->pid, ring->tid,
				      cpu == CPU_UNKNOWN ? KERF_UNKNOWN : (int32_t)cpu };
	return kerf_writer_add(context->recorder->writer, type, ring->last_ns, &origin, values,
			       err);
}

static int take_notice(struct ring *ring, struct ring_context *context, uint32_t what,
		       struct words *words, struct kerf_err *err)
{
	if (what == RECORD_SITE)
		return take_site(ring, context, words, err);
	if (what == RECORD_THREAD) {
		ring->tid = find_tid(ring, context->recorder, (int64_t)take_word(words));
		return words->garbled ? GARBLED : 0;
	}

	int64_t until_ns = timebase_convert(&context->timebase, take_word(words));
	uint64_t total = take_word(words), own_tid = take_word(words);
	if (words->garbled || what != RECORD_LOSS)
		return GARBLED;
	return count_drops(ring, context, total, (int64_t)own_tid, until_ns, err);
}

static int take_record(struct ring *ring, struct ring_context *context, struct kerf_err *err)
{
	uint64_t offset = ring->tail & (ring->size - 1), to_end = ring->size - offset;
	const volatile uint64_t *start =
		(uint64_t *)((char *)ring->header + RING_HEADER_BYTES + offset);
	uint64_t head = *start;
	uint32_t what = (uint32_t)head;
	uint64_t bytes = what == RECORD_PADDING ? to_end : (head >> 32 & 0xffff) * 8;
	if (UNLIKELY(!bytes || bytes > to_end || bytes > ring->head - ring->tail))
		return GARBLED;

	struct words words = { .at = start + 1, .end = start + bytes / 8 };
	ring->tail += bytes;
	if (LIKELY(what < MAX_SITES))
		return take_event(ring, context, what, (uint32_t)(head >> 48), &words, err);
	return what == RECORD_PADDING ? 0 : take_notice(ring, context, what, &words, err);
}

int ring_drain(struct ring *ring, struct ring_context *context, struct kerf_err *err)
{
	int64_t now_ns = context->timebase.now.time_ns;
	int r = ring->head - ring->tail > ring->size ? GARBLED : 0;
	for (uint64_t start = ring->tail;
	     !r && ring->tail != ring->head && ring->tail - start < TURN_BYTES;)
		r = take_record(ring, context, err);
	if (r == GARBLED) {
		ring->tail = ring->head;
		TRY(recorder_warn(context->recorder, "garbled ring",
				  "a process has written over its own ring, so events are lost",
				  err));
		r = lose(ring, context, KERF_UNKNOWN, KERF_UNKNOWN, now_ns, err);
	}
	if (r == 0 && ring->tail == ring->head) {
		r = count_drops(ring, context, ring->dropped, ring->dropped_tid, now_ns, err);
		ring->dropped = ring->counted_dropped;
	}
	release(ring);
	return r;
}
