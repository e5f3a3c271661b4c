#include "analyze/model/wall.h"

#include <stdio.h>
#include <stdlib.h>
#include <time.h>

void wall_free(struct wall *wall)
{
	free(wall->pairs);
	*wall = (struct wall){ 0 };
}

int wall_add(struct wall *wall, int64_t time_ns, int64_t wall_ns, struct kerf_err *err)
{
	if ((wall->count && wall->pairs[wall->count - 1].time_ns >= time_ns) || wall_ns < 0 ||
	    wall_ns >= KERF_MAX_TIME_NS || time_ns < 0)
		return 0;
	if (!ARRAY_RESERVE(wall->pairs, wall->capacity, wall->count + 1))
		return kerf_no_memory(err);
	wall->pairs[wall->count++] = (struct wall_pair){ time_ns, wall_ns - time_ns };
	return 0;
}

int wall_start(struct wall *wall, const struct kerf_value *start, struct kerf_err *err)
{
	return start ? wall_add(wall, 0, value_integer(start, -1), err) : 0;
}

int64_t wall_at(const struct wall *wall, int64_t time_ns)
{
	size_t low = 0, high = wall->count;
	while (high - low > 1) {
		size_t middle = (low + high) / 2;
		*(wall->pairs[middle].time_ns <= time_ns ? &low : &high) = middle;
	}
	return time_ns + wall->pairs[low].offset_ns;
}

int64_t wall_local_ns(const struct wall *wall, int64_t time_ns)
{
	int64_t wall_ns = wall_at(wall, time_ns);
	time_t seconds = (time_t)(wall_ns / NS_PER_S);
	struct tm local = { 0 };
	localtime_r(&seconds, &local);
	return wall_ns + local.tm_gmtoff * NS_PER_S;
}

struct short_text wall_show(const struct wall *wall, int64_t time_ns)
{
	struct short_text out = { "" };
	int64_t wall_ns = wall->count ? wall_at(wall, time_ns) : -1;
	time_t seconds = (time_t)(wall_ns / NS_PER_S);
	struct tm local;
	if (wall_ns < 0 || !localtime_r(&seconds, &local))
		return out;

	size_t len = strftime(out.text, sizeof(out.text), "%FT%T", &local);
	int minutes = (int)labs(local.tm_gmtoff / 60);
	snprintf(out.text + len, sizeof(out.text) - len, ".%09d%c%02d:%02d",
		 (int)(wall_ns % NS_PER_S), local.tm_gmtoff < 0 ? '-' : '+', minutes / 60,
		 minutes % 60);
	return out;
}

/* "03:12", "03:12:45" or "03:12:45.25". Gives the rest of the text, or NULL. */
static const char *parse_clock(const char *text, struct tm *tm, int64_t *ret_fraction_ns)
{
	const char *rest = strptime(text, "%H:%M", tm);
	if (rest && *rest == ':')
		rest = strptime(rest, ":%S", tm);
	if (rest && (*rest == '.' || *rest == ','))
		for (int64_t digit_ns = NS_PER_S / 10; *++rest >= '0' && *rest <= '9';
		     digit_ns /= 10)
			*ret_fraction_ns += (*rest - '0') * digit_ns;
	return rest;
}

static bool parse_wall(const char *text, struct moment *ret)
{
	struct tm tm = { .tm_isdst = -1 }, zone = { 0 };
	int64_t fraction_ns = 0;
	const char *date = strptime(text, "%Y-%m-%d", &tm), *rest = date;
	if (!date || *date)
		rest = date && !strchr("Tt ", *date)
			       ? NULL
			       : parse_clock(date ? date + 1 : text, &tm, &fraction_ns);
	if (!rest || (!date && *rest))
		return false;
	if (!date) {
		*ret = (struct moment){ MOMENT_OF_DAY, (tm.tm_hour * 3600 + tm.tm_min * 60 +
							tm.tm_sec) * NS_PER_S +
							       fraction_ns };
		return true;
	}

	bool has_zone = *rest;
	if (has_zone && (!(rest = strptime(rest, "%z", &zone)) || *rest))
		return false;
	int day = tm.tm_mday;
	int64_t seconds = has_zone ? timegm(&tm) - zone.tm_gmtoff : mktime(&tm);
	if (tm.tm_mday != day || seconds < 0 || seconds >= KERF_MAX_TIME_NS / NS_PER_S)
		return false;
	*ret = (struct moment){ MOMENT_WALL, seconds * NS_PER_S + fraction_ns };
	return true;
}

int moment_parse(const char *text, const char *what, struct moment *ret, struct kerf_err *err)
{
	ret->kind = MOMENT_TRACE;
	if (units_parse_time(text, what, &ret->ns, NULL) == 0 || parse_wall(text, ret))
		return 0;
	return kerf_fail(
		err, EINVAL,
		"%s: '%.80s' is not a time; write it as 1.5s, 03:12:45 or 2026-01-31T03:12:45",
		what, text);
}

static int64_t nearest_of_day(int64_t of_day_ns, int64_t first_ns, int64_t last_ns)
{
	int64_t best_ns = 0, least_ns = INT64_MAX;
	for (int day = -1; day <= 1; day++) {
		time_t seconds = (time_t)(first_ns / NS_PER_S);
		struct tm tm;
		localtime_r(&seconds, &tm);
		tm.tm_mday += day;
		tm.tm_hour = (int)(of_day_ns / NS_PER_S / 3600);
		tm.tm_min = (int)(of_day_ns / NS_PER_S / 60 % 60);
		tm.tm_sec = (int)(of_day_ns / NS_PER_S % 60);
		tm.tm_isdst = -1;

		int64_t wall_ns = mktime(&tm) * NS_PER_S + of_day_ns % NS_PER_S;
		int64_t outside_ns = MAX(MAX(first_ns - wall_ns, wall_ns - last_ns), 0);
		if (outside_ns < least_ns) {
			least_ns = outside_ns;
			best_ns = wall_ns;
		}
	}
	return best_ns;
}

int moment_resolve(const struct moment *moment, const struct wall *wall, int64_t end_ns,
		   int64_t *ret_ns, struct kerf_err *err)
{
	if (moment->kind == MOMENT_TRACE)
		*ret_ns = moment->ns;
	if (moment->kind <= MOMENT_TRACE)
		return 0;
	if (!wall->count)
		return kerf_fail(err, EINVAL,
				 "the trace has no wall time; count from its start, as in 1.5s");

	int64_t wall_ns = moment->kind == MOMENT_WALL ? moment->ns
						      : nearest_of_day(moment->ns, wall_at(wall, 0),
								       wall_at(wall, end_ns));
	/* The first stretch that reaches this wall time. One that the clock leapt over is the leap.
	 */
	size_t i = 0;
	while (i + 1 < wall->count &&
	       wall_ns - wall->pairs[i].offset_ns >= wall->pairs[i + 1].time_ns)
		i++;
	*ret_ns = wall_ns - wall->pairs[i].offset_ns;
	if (i)
		*ret_ns = MAX(*ret_ns, wall->pairs[i].time_ns);
	return 0;
}
