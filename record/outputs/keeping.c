#include "record/outputs/keeping.h"

#include <stdlib.h>
#include <string.h>

#include "format/recorder_flags.h"
#include "format/units.h"
#include "record/destination.h"

#define LEAST_BYTES (16 << 10)
#define MOST_MEMORY_BYTES ((int64_t)MIN(SIZE_MAX / 4, UINT64_C(1) << 40))
#define LEAST_ROTATION_NS NS_PER_S
#define MOST_KEPT 1000000

static int take_memory(const char *text, const char *option, int64_t *ret, struct kerf_err *err)
{
	TRY(units_parse_size(text, option, ret, err));
	if (*ret < LEAST_BYTES || *ret > MOST_MEMORY_BYTES)
		return kerf_fail(err, EINVAL, "%s: the size must be from 16K to %s", option,
				 units_show(MOST_MEMORY_BYTES, "bytes").text);
	return 0;
}

static int take_rotation(struct keeping *k, const char *text, struct kerf_err *err)
{
	k->rotate_bytes = k->rotate_ns = 0;
	if (units_parse_size(text, "", &k->rotate_bytes, NULL) < 0 &&
	    units_parse_time(text, "", &k->rotate_ns, NULL) < 0)
		return kerf_fail(
			err, EINVAL,
			"--rotate takes a size such as 16M or a time such as 10min, not '%.80s'",
			text);
	if (k->rotate_bytes < LEAST_BYTES && k->rotate_ns < LEAST_ROTATION_NS)
		return kerf_fail(err, EINVAL, "--rotate: a part takes at least 16K, or 1s");
	return 0;
}

static int take_limit(struct keeping *k, const char *text, struct arena *arena,
		      struct kerf_err *err)
{
	const char *sign = strrchr(text, '>'), *name = text + strspn(text, " "), *end = sign;
	while (end && end > name && end[-1] == ' ')
		end--;
	if (!end || end == name)
		return kerf_fail(
			err, EINVAL,
			"--snapshot-on takes a span and a time in quotes, as in 'request>50ms', not '%.80s'",
			text);
	struct span_limit *limit = ARENA_NEW(arena, struct span_limit, 1);
	if (!limit || !(limit->name = arena_text(arena, name, (size_t)(end - name))))
		return kerf_no_memory(err);
	limit->next = k->limits;
	k->limits = limit;
	return units_parse_time(sign + 1 + strspn(sign + 1, " "), "--snapshot-on", &limit->ns, err);
}

static int take_keep(struct keeping *k, const char *text, struct kerf_err *err)
{
	k->keep = text[strspn(text, "0123456789")] ? 0 : strtoul(text, NULL, 10);
	if (k->keep < 1 || k->keep > MOST_KEPT)
		return kerf_fail(err, EINVAL, "--keep takes a number from 1 to %d, not '%.80s'",
				 MOST_KEPT, text);
	return 0;
}

int keeping_take(struct keeping *k, int option, const char *value, struct arena *arena,
		 struct kerf_err *err)
{
	switch (option) {
	case RECORD_RING:
		return take_memory(value, "--ring", &k->ring_bytes, err);
	case RECORD_SOCKET:
		k->socket = value;
		return 0;
	case RECORD_SNAPSHOT_ON:
		return take_limit(k, value, arena, err);
	case RECORD_SNAPSHOT_GAP:
		k->gap_named = true;
		return units_parse_time(value, "--snapshot-gap", &k->gap_ns, err);
	case RECORD_ROTATE:
		return take_rotation(k, value, err);
	case RECORD_KEEP:
		return take_keep(k, value, err);
	case RECORD_SEND:
		k->address = value;
		return 0;
	case RECORD_SEND_BUFFER:
		k->send_bytes_named = true;
		return take_memory(value, "--send-buffer", &k->send_bytes, err);
	case RECORD_LAST:
		TRY(units_parse_time(value, "--last", &k->last_ns, err));
		return k->last_ns > 0 ? 0 : kerf_fail(err, EINVAL, "--last needs a time above 0");
	default:
		return 0;
	}
}

int keeping_check(const struct keeping *k, const char *output, struct kerf_err *err)
{
	bool rotates = keeping_rotates(k);
	const struct {
		bool is_wrong;
		const char *why;
	} rules[] = {
		{ !!k->ring_bytes + rotates + !!k->address > 1,
		  "give only one of --ring, --rotate and --send" },
		{ k->address && output, "--send writes no file, so it does not go with -o" },
		{ rotates && output && destination_is_stream(output),
		  "--rotate needs a folder or a file's name after -o" },
		{ k->socket && !k->ring_bytes, "--socket is for --ring, or for --snapshot" },
		{ (k->limits || k->gap_named) && !k->ring_bytes,
		  "--snapshot-on and --snapshot-gap are for --ring" },
		{ k->keep && !k->ring_bytes && !rotates, "--keep is for --rotate or --ring" },
		{ k->send_bytes_named && !k->address, "--send-buffer is for --send" },
		{ k->last_ns, "--last is for --snapshot" },
	};
	for (size_t i = 0; i < COUNT_OF(rules); i++)
		if (rules[i].is_wrong)
			return kerf_fail(err, EINVAL, "%s", rules[i].why);
	return 0;
}
