/* Copying an event's time and raw arguments into the calling thread's lane. */
#include <errno.h>
#include <stdarg.h>

#include "format/compiler.h"
#include "libtrace/emit/conversion.h"
#include "libtrace/emit/kerf.h"
#include "libtrace/emit/lane.h"

#define EVENT_HEAD_BYTES 16
#define ARGUMENT_BITS 4
#define ARGUMENT_MASK 15
/* As a site's size: too large for the fast path, since its events vary. */
#define VARYING_BYTES UINT32_MAX
/* The recorder read these lines a lap ago, so a write must first win them back from its core. */
#define PREFETCH_BYTES 512

/* How to take each argument. The fast path knows those up to ARG_LONG_DOUBLE. */
enum argument {
	ARG_INT = 1,
	ARG_LONG,
	ARG_UNSIGNED_LONG,
	ARG_LONG_LONG,
	ARG_POINTER,
	ARG_DOUBLE = 8,
	ARG_LONG_DOUBLE,
	ARG_ERRNO,
	ARG_STAR,
	ARG_STRING,
	ARG_STRING_UP_TO_STAR,
	ARG_STRING_UP_TO_PRECISION,
};

static enum argument argument_for(const struct conversion *c)
{
	switch (c->letter) {
	case 'p':
		return ARG_POINTER;
	case 'm':
		return ARG_ERRNO;
	case 'f':
		return c->size == SIZE_LONG_LONG ? ARG_LONG_DOUBLE : ARG_DOUBLE;
	case 's':
		if (c->star_precision)
			return ARG_STRING_UP_TO_STAR;
		return c->precision < 0 ? ARG_STRING : ARG_STRING_UP_TO_PRECISION;
	default:
		if (c->size == SIZE_LONG)
			return c->letter == 'u' ? ARG_UNSIGNED_LONG : ARG_LONG;
		return c->size == SIZE_LONG_LONG ? ARG_LONG_LONG : ARG_INT;
	}
}

/* Threads may race here: each works out the same, and one id wins. Gives 0 when ids run out. */
static unsigned prepare_site(struct kerf_site *site, const char *format)
{
	static atomic_uint last_id;
	uint64_t arguments = 0;
	unsigned count = 0, id = 0;
	bool fixed = true, has_fields = site->kind != KERF_SITE_LEAVE_ &&
					strlen(format) <= MAX_FORMAT_BYTES &&
					!kerf_conversion_fault(format);

	for (struct conversion c; has_fields && kerf_conversion_next(&format, &c);) {
		for (int stars = c.star_width + c.star_precision; stars; stars--)
			arguments |= (uint64_t)ARG_STAR << ARGUMENT_BITS * count++;
		arguments |= (uint64_t)argument_for(&c) << ARGUMENT_BITS * count++;
		fixed &= argument_for(&c) <= ARG_LONG_DOUBLE && !c.star_width && !c.star_precision;
	}
	__atomic_store_n(&site->arguments, arguments, __ATOMIC_RELAXED);
	__atomic_store_n(&site->bytes, fixed ? EVENT_HEAD_BYTES + 8 * count : VARYING_BYTES,
			 __ATOMIC_RELAXED);

	unsigned fresh =
		atomic_load(&last_id) < MAX_SITES ? atomic_fetch_add(&last_id, 1) + 1 : MAX_SITES;
	if (fresh >= MAX_SITES)
		return 0;
	return __atomic_compare_exchange_n(&site->id, &id, fresh, false, __ATOMIC_ACQ_REL,
					   __ATOMIC_ACQUIRE)
		       ? fresh
		       : id;
}

static inline __attribute__((always_inline)) uint64_t take_number(va_list *args, enum argument how)
{
	if (how == ARG_INT)
		return (uint64_t)(int64_t)va_arg(*args, int);
	if (how == ARG_POINTER)
		return (uintptr_t)va_arg(*args, void *);
	if (how == ARG_LONG)
		return (uint64_t)(int64_t)va_arg(*args, long);
	if (how == ARG_UNSIGNED_LONG)
		return va_arg(*args, unsigned long);
	if (how == ARG_LONG_LONG)
		return va_arg(*args, unsigned long long);

	union {
		double number;
		uint64_t bits;
	} real = { how == ARG_DOUBLE ? va_arg(*args, double) : (double)va_arg(*args, long double) };
	return real.bits;
}

/* Where every integer argument has a 64-bit slot, all are taken alike: the recorder cuts each to
 * its width. */
#if (defined(__x86_64__) || defined(__aarch64__)) && defined(__LP64__) && \
	__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__
#define HAS_WORD_SLOTS true
#else
#define HAS_WORD_SLOTS false
#endif

static inline bool are_few_words(uint64_t arguments)
{
	/* At most four, and none from ARG_DOUBLE on. */
	return HAS_WORD_SLOTS && !(arguments & ~UINT64_C(0x7777));
}

static __attribute__((noinline)) void take_numbers(va_list *args, uint64_t arguments, uint64_t *out)
{
	for (; arguments; arguments >>= ARGUMENT_BITS)
		*out++ = take_number(args, arguments & ARGUMENT_MASK);
}

/* On x86-64 the builtin only fetches to read. CPUs since 2006 obey or ignore prefetchw. */
static inline void fetch_to_write(const uint64_t *place)
{
#ifdef __x86_64__
	__asm__("prefetchw %c1(%0)" : : "r"(place), "i"(PREFETCH_BYTES));
#else
	__builtin_prefetch((const char *)place + PREFETCH_BYTES, 1);
#endif
}

/* A word of a record, and for a string the bytes that follow it. */
struct piece {
	uint64_t word;
	const char *text;
};

static struct piece string_piece(const char *text, int precision, size_t limit)
{
	if (!text)
		return (struct piece){ .word = STRING_NULL };
	size_t len = strnlen(text, precision < 0 ? limit + 1 : MIN((size_t)precision, limit + 1));
	return (struct piece){ len > limit ? limit | STRING_CUT : len, text };
}

static bool put_pieces(struct lane *lane, uint32_t what, const struct piece *pieces, size_t count)
{
	size_t bytes = what == RECORD_SITE ? 8 : EVENT_HEAD_BYTES;
	for (size_t i = 0; i < count; i++)
		bytes += pieces[i].text ? string_bytes((uint32_t)pieces[i].word) : 8;
	uint64_t *out = kerf_lane_reserve(lane, bytes);
	if (!out)
		return false;

	lane_begin(lane);
	*out++ = record_head(what, bytes, lane_cpu(lane));
	if (what != RECORD_SITE)
		*out++ = kerf_link_time();
	for (size_t i = 0; i < count; i++) {
		size_t len = pieces[i].text ? (uint32_t)pieces[i].word : 0;
		*out = pieces[i].word;
		if (len)
			memcpy(out + 1, pieces[i].text, len);
		out += string_bytes(len) / 8;
	}
	lane_commit(lane, bytes);
	return true;
}

static bool define_site(struct lane *lane, unsigned id, const struct kerf_site *site,
			const char *format)
{
	size_t file_len = strlen(site->file);
	struct piece pieces[] = {
		{ .word = id },
		{ .word = site->kind },
		{ .word = site->line },
		string_piece(site->file + file_len - MIN(file_len, MAX_FILE_BYTES), -1,
			     MAX_FILE_BYTES),
		string_piece(format, -1, MAX_FORMAT_BYTES),
	};
	lane->defined[id] = put_pieces(lane, RECORD_SITE, pieces, COUNT_OF(pieces));
	return lane->defined[id];
}

static int precision_of(const char *format, size_t place)
{
	struct conversion c = { .precision = -1 };
	for (size_t i = 0; i <= place && kerf_conversion_next(&format, &c);)
		i++;
	return c.precision;
}

static size_t take_pieces(uint64_t arguments, const char *format, va_list *args, int saved_errno,
			  struct piece *pieces)
{
	size_t count = 0;
	for (int star = -1; arguments; arguments >>= ARGUMENT_BITS) {
		enum argument how = arguments & ARGUMENT_MASK;
		if (how == ARG_STAR) {
			star = va_arg(*args, int);
		} else if (how >= ARG_STRING) {
			int precision = how == ARG_STRING_UP_TO_STAR ? star : -1;
			if (how == ARG_STRING_UP_TO_PRECISION)
				precision = precision_of(format, count);
			pieces[count++] = string_piece(va_arg(*args, const char *), precision,
						       MAX_STRING_BYTES);
		} else {
			pieces[count++] = (struct piece){
				.word = how == ARG_ERRNO ? (uint64_t)saved_errno
							 : take_number(args, how),
			};
		}
	}
	return count;
}

static __attribute__((noinline)) void write_slowly(struct kerf_site *site, const char *format,
						   va_list *args, unsigned depth)
{
	int saved = errno;
	unsigned id = __atomic_load_n(&site->id, __ATOMIC_ACQUIRE) ?: prepare_site(site, format);
	struct lane *lane = kerf_lane_get(depth);
	if (lane && !id) {
		kerf_lane_drop(lane);
	} else if (lane && (lane->defined[id] || define_site(lane, id, site, format))) {
		struct piece pieces[CONVERSION_MAX_ARGUMENTS];
		uint64_t arguments = __atomic_load_n(&site->arguments, __ATOMIC_RELAXED);
		put_pieces(lane, id, pieces, take_pieces(arguments, format, args, saved, pieces));
	}
	errno = saved;
}

void kerf_write(struct kerf_site *site, const char *format, ...)
{
	unsigned depth = kerf_thread.depth;
	kerf_thread.depth = depth + 1;
	atomic_signal_fence(memory_order_seq_cst);

	struct lane *lane = kerf_thread.lanes[0];
	uint64_t id = __atomic_load_n(&site->id, __ATOMIC_ACQUIRE);
	uint64_t bytes = __atomic_load_n(&site->bytes, __ATOMIC_RELAXED);
	if (LIKELY(!depth && lane && lane->defined[id] && lane->position + bytes <= lane->limit &&
		   lane_is_current(lane))) {
		uint64_t *out = lane_place(lane);
		fetch_to_write(out);
		lane_begin(lane);
		out[0] = record_head((uint32_t)id, bytes, lane_cpu(lane));
		out[1] = kerf_link_time();
		uint64_t arguments = __atomic_load_n(&site->arguments, __ATOMIC_RELAXED);
		/* Each branch has its own list, so that the compiler can see through the first. */
		if (LIKELY(are_few_words(arguments))) {
			va_list words;
			va_start(words, format);
			UNROLLED for (size_t i = 0; i < 4; i++)
			{
				if (!(arguments >> ARGUMENT_BITS * i))
					break;
				out[2 + i] = va_arg(words, unsigned long);
			}
			va_end(words);
		} else {
			va_list numbers;
			va_start(numbers, format);
			take_numbers(&numbers, arguments, out + 2);
			va_end(numbers);
		}
		lane_commit(lane, bytes);
	} else {
		va_list args;
		va_start(args, format);
		write_slowly(site, format, &args, depth);
		va_end(args);
	}
	atomic_signal_fence(memory_order_seq_cst);
	kerf_thread.depth--;
}

void kerf_leave(const struct kerf_scope *scope)
{
	/* Such a site takes no arguments, whatever its format says. */
	void (*write)(struct kerf_site *, const char *, ...) = kerf_write;
	write(scope->leave, scope->format, NULL);
}

void kerf_emit(const char *text)
{
	if (text)
		KERF_EVENT_(KERF_SITE_TEXT_, "%s", text);
}
