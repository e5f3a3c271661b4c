#include "format/numbers.h"

#define SAMPLE_COUNT 4096
#define WIDTH_MASK 0x0f
#define PREDICTION_SHIFT 4
#define ZIGZAG_BIT 0x40

enum prediction {
	PREDICT_BASE,
	PREDICT_PREVIOUS,
	PREDICT_SERIES,
};

struct coding {
	enum prediction prediction;
	unsigned width;
	bool zigzag;
	uint64_t base, scale;
};

static unsigned bit_length(uint64_t value)
{
	return 64 - (unsigned)__builtin_clzll(value | 1) - !value;
}

VECTORIZED void numbers_find_extremes(const int64_t *values, size_t count, int64_t *ret_least,
				      int64_t *ret_greatest)
{
	int64_t least = INT64_MAX, greatest = INT64_MIN;
	for (size_t i = 0; i < count; i++) {
		least = MIN(least, values[i]);
		greatest = MAX(greatest, values[i]);
	}
	*ret_least = least;
	*ret_greatest = greatest;
}

static uint64_t least(const uint64_t *numbers, size_t count)
{
	int64_t result = INT64_MAX;
	for (size_t i = 0; i < count; i++)
		result = MIN(result, (int64_t)numbers[i]);
	return (uint64_t)result;
}

static void fill(uint64_t *numbers, size_t count, uint64_t value)
{
	for (size_t i = 0; i < count; i++)
		numbers[i] = value;
}

/* Judges by the second half of a sample, once the first has met most series. */
static enum prediction predict_best(const uint64_t *numbers, size_t count, struct series series,
				    uint64_t *last, unsigned *ret_bits)
{
	size_t sample = MIN(count, SAMPLE_COUNT), from = count > sample ? sample / 2 : 0;
	uint64_t base = least(numbers, sample), bits[3] = { 0 };

	fill(last, series.count, numbers[0]);
	for (size_t i = 0; i < sample; i++) {
		if (i == from)
			memset(bits, 0, sizeof(bits));
		bits[PREDICT_BASE] += bit_length(numbers[i] - base);
		bits[PREDICT_PREVIOUS] += bit_length(zigzag_encode(numbers[i] - numbers[i - !!i]));
		if (series.of) {
			uint64_t *previous = &last[series.of[i]];
			bits[PREDICT_SERIES] += bit_length(zigzag_encode(numbers[i] - *previous));
			*previous = numbers[i];
		}
	}

	/* Differences of unrelated numbers look as short as the numbers, but are more varied. */
	enum prediction best = PREDICT_PREVIOUS;
	if (series.of && bits[PREDICT_SERIES] < bits[best])
		best = PREDICT_SERIES;
	if (bits[PREDICT_BASE] <= bits[best] + bits[best] / 8)
		best = PREDICT_BASE;
	*ret_bits = (unsigned)(bits[best] / (sample - from));
	return best;
}

unsigned numbers_cost(const uint64_t *numbers, size_t count, struct series series,
		      uint64_t *scratch)
{
	unsigned bits = 0;
	if (count)
		predict_best(numbers, count, series, scratch, &bits);
	return bits;
}

VECTORIZED static void subtract(struct coding *coding, const uint64_t *restrict numbers,
				size_t count, struct series series, uint64_t *restrict rest,
				uint64_t *restrict last)
{
	uint64_t base = coding->prediction == PREDICT_BASE ? least(numbers, count) : numbers[0];
	coding->base = base;
	if (coding->prediction == PREDICT_BASE) {
		for (size_t i = 0; i < count; i++)
			rest[i] = numbers[i] - base;
	} else if (coding->prediction == PREDICT_PREVIOUS) {
		rest[0] = 0;
		for (size_t i = 1; i < count; i++)
			rest[i] = numbers[i] - numbers[i - 1];
	} else {
		fill(last, series.count, base);
		for (size_t i = 0; i < count; i++) {
			rest[i] = numbers[i] - last[series.of[i]];
			last[series.of[i]] = numbers[i];
		}
	}
}

static uint64_t union_of(const uint64_t *numbers, size_t count)
{
	uint64_t bits = 0;
	for (size_t i = 0; i < count; i++)
		bits |= numbers[i];
	return bits;
}

static uint64_t common_factor(const uint64_t *rest, size_t count)
{
	uint64_t factor = 0;
	for (size_t i = 0; i < count && factor != 1; i++)
		for (uint64_t other = rest[i] >> 63 ? 0 - rest[i] : rest[i]; other;) {
			uint64_t remainder = factor % other;
			factor = other;
			other = remainder;
		}
	return factor && factor <= INT64_MAX ? factor : 1;
}

VECTORIZED static void shrink(struct coding *coding, uint64_t *rest, size_t count)
{
	uint64_t bits = union_of(rest, count);
	coding->scale = bits ? common_factor(rest, count) : 1;
	coding->zigzag = bits >> 63;
	if (coding->scale > 1)
		for (size_t i = 0; i < count; i++)
			rest[i] = (uint64_t)((int64_t)rest[i] / (int64_t)coding->scale);
	if (coding->zigzag)
		for (size_t i = 0; i < count; i++)
			rest[i] = zigzag_encode(rest[i]);
	if (coding->scale > 1 || coding->zigzag)
		bits = union_of(rest, count);
	coding->width = (bit_length(bits) + 7) / 8;
}

VECTORIZED static void put_plane(struct packer *out, const uint64_t *restrict rest, size_t count,
				 unsigned shift)
{
	uint8_t *restrict plane = (uint8_t *)buffer_reserve(&out->raw, count);
	if (!plane)
		return;
	for (size_t i = 0; i < count; i++)
		plane[i] = (uint8_t)(rest[i] >> shift);
	out->raw.len += count;
	packer_cut(out);
}

void numbers_encode(struct packer *out, const uint64_t *numbers, size_t count, struct series series,
		    uint64_t origin, uint64_t *scratch)
{
	if (!count)
		return;

	unsigned bits;
	struct coding coding = {
		.prediction = predict_best(numbers, count, series, scratch + count, &bits),
	};
	subtract(&coding, numbers, count, series, scratch, scratch + count);
	shrink(&coding, scratch, count);

	buffer_byte(&out->raw, (uint8_t)(coding.width | coding.prediction << PREDICTION_SHIFT |
					 (coding.zigzag ? ZIGZAG_BIT : 0)));
	buffer_svarint(&out->raw, (int64_t)(coding.base - origin));
	if (coding.width)
		buffer_varint(&out->raw, coding.scale);
	for (unsigned plane = 0; plane < coding.width; plane++)
		put_plane(out, scratch, count, 8 * plane);
}

/* Gives the planes, or NULL after a fault. */
static const uint8_t *take_coding(struct cursor *c, size_t count, bool has_series,
				  struct coding *ret)
{
	unsigned byte = (unsigned)cursor_fixed(c, 1);
	ret->width = byte & WIDTH_MASK;
	ret->prediction = (byte & ~(unsigned)ZIGZAG_BIT) >> PREDICTION_SHIFT;
	ret->zigzag = byte & ZIGZAG_BIT;
	ret->base = (uint64_t)cursor_svarint(c);
	ret->scale = ret->width ? cursor_varint(c) : 1;
	if (ret->width > 8 || ret->prediction > (has_series ? PREDICT_SERIES : PREDICT_PREVIOUS))
		cursor_reject(c, "its coding is unknown");
	return cursor_bytes(c, ret->width * count);
}

static bool is_zero(const uint8_t *bytes, size_t count)
{
	return !bytes[0] && !memcmp(bytes, bytes + 1, count - 1);
}

/* Numbers from to from + len of count. Upper planes hold outliers, so most stretches are zero. */
static void join_planes(const struct coding *coding, const uint8_t *restrict planes, size_t count,
			size_t len, uint64_t *restrict numbers)
{
	for (size_t i = 0; i < len; i++)
		numbers[i] = planes[i];
	for (unsigned p = 1; p < coding->width; p++) {
		const uint8_t *restrict plane = planes + p * count;
		if (!is_zero(plane, len))
			for (size_t i = 0; i < len; i++)
				numbers[i] |= (uint64_t)plane[i] << (8 * p);
	}
	if (coding->zigzag)
		for (size_t i = 0; i < len; i++)
			numbers[i] = zigzag_decode(numbers[i]);
	if (coding->scale != 1)
		for (size_t i = 0; i < len; i++)
			numbers[i] *= coding->scale;
}

VECTORIZED static void restore(const struct coding *coding, const uint8_t *planes,
			       uint64_t *restrict numbers, size_t count, struct series series,
			       uint64_t *restrict last)
{
	enum {
		STRETCH = 512
	}; /* small enough for every pass to stay in the first cache */
	uint64_t previous = coding->base;
	if (!coding->width) {
		fill(numbers, count, previous);
		return;
	}

	fill(last, series.count, previous);
	for (size_t from = 0; from < count; from += STRETCH) {
		size_t to = MIN(from + STRETCH, count);
		join_planes(coding, planes + from, count, to - from, numbers + from);
		if (coding->prediction == PREDICT_BASE)
			for (size_t i = from; i < to; i++)
				numbers[i] += previous;
		else if (coding->prediction == PREDICT_PREVIOUS)
			UNROLLED for (size_t i = from; i < to; i++) numbers[i] = previous +=
				numbers[i];
		else if (series.of)
			UNROLLED for (size_t i = from; i < to; i++) numbers[i] =
				last[series.of[i]] += numbers[i];
	}
}

void numbers_decode(struct cursor *c, uint64_t *numbers, size_t count, struct series series,
		    uint64_t origin, uint64_t *scratch)
{
	struct coding coding;
	const uint8_t *planes = count ? take_coding(c, count, series.of, &coding) : NULL;
	if (!planes)
		return;
	coding.base += origin;
	restore(&coding, planes, numbers, count, series, scratch);
}

/* The common coding of places: one plane that holds them as they are. Gives the greatest. */
VECTORIZED static uint64_t widen(const uint8_t *restrict plane, uint16_t *restrict places,
				 size_t count)
{
	uint8_t greatest = 0;
	for (size_t i = 0; i < count; i++) {
		places[i] = plane[i];
		greatest = MAX(greatest, plane[i]);
	}
	return greatest;
}

void numbers_decode_places(struct cursor *c, uint16_t *places, size_t count, uint32_t limit,
			   uint64_t *scratch)
{
	struct coding coding;
	const uint8_t *planes = count ? take_coding(c, count, false, &coding) : NULL;
	if (!planes)
		return;

	uint64_t greatest = 0;
	if (!coding.base && !coding.width) {
		memset(places, 0, count * sizeof(*places));
	} else if (!coding.base && coding.width == 1 && coding.prediction == PREDICT_BASE &&
		   !coding.zigzag && coding.scale == 1) {
		greatest = widen(planes, places, count);
	} else {
		restore(&coding, planes, scratch, count, NO_SERIES, NULL);
		for (size_t i = 0; i < count; i++) {
			places[i] = (uint16_t)scratch[i];
			greatest = MAX(greatest, scratch[i]);
		}
	}
	if (greatest >= limit)
		cursor_reject(c, "it points outside its dictionary");
}
