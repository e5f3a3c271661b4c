/* kerf.stats() and kerf.histogram(). */
#include <float.h>
#include <math.h>

#include "analyze/query/summary.h"
#include "analyze/script/script.h"
#include "analyze/view/histogram.h"
#include "analyze/view/terminal.h"
#include "format/text.h"
#include "format/units.h"

#define STATS "kerf.stats"
#define HISTOGRAM "kerf.histogram"
#define MOST_BINS 1000
#define MOST_STEPS 0x1p52L

static struct kerf_value check_number(lua_State *lua, int place)
{
	luaL_argexpected(lua,
			 lua_isnoneornil(lua, place) || (lua_type(lua, place) == LUA_TNUMBER &&
							 isfinite(lua_tonumber(lua, place))),
			 place, "finite number");
	return script_to_value(lua, place);
}

/* Lua aligns a userdata less than a summary's long doubles need. */
static struct summary *check_stats(lua_State *lua)
{
	struct summary *summary = *(struct summary **)luaL_checkudata(lua, 1, STATS);
	luaL_argcheck(lua, summary, 1, "it has been collected");
	return summary;
}

static int stats_add(lua_State *lua)
{
	struct kerf_value number = check_number(lua, 2);
	script_check(lua,
		     number.kind ? summary_add(check_stats(lua), &number, script_of(lua)->err) : 0);
	return 0;
}

static struct summary *settled(lua_State *lua)
{
	struct summary *summary = check_stats(lua);
	script_check(lua, summary_settle(summary, script_of(lua)->err));
	return summary;
}

static int push_percentile(lua_State *lua, double percent)
{
	struct summary *summary = settled(lua);
	struct kerf_value figure = VALUE_ABSENT;
	double share = percent / 100;
	luaL_argcheck(lua, share >= 0 && share <= 1, 2, "from 0 to 100");
	script_check(lua, summary->count ? summary_percentiles(summary, &share, 1, &figure,
							       script_of(lua)->err)
					 : 0);
	script_push_value(lua, &figure);
	return 1;
}

static int stats_percentile(lua_State *lua)
{
	return push_percentile(lua, luaL_checknumber(lua, 2));
}

static int stats_get(lua_State *lua)
{
	static const char *const names[] = { "add", "percentile", "median", "count",  "sum",
					     "min", "max",	  "mean",   "stddev", NULL };
	int which = luaL_checkoption(lua, 2, NULL, names);
	if (which < 2)
		return lua_pushcfunction(lua, which ? stats_percentile : stats_add), 1;
	if (which == 2)
		return push_percentile(lua, 50);

	const struct summary *s = settled(lua);
	long double sum = (long double)s->integer_sum + s->real_sum;
	const struct kerf_value figures[] = {
		value_unsigned(s->count),
		sum >= 0x1p63L ? value_float((double)sum) : number_from(sum),
		s->min,
		s->max,
		s->count ? number_from((double)(sum / s->count)) : VALUE_ABSENT,
		summary_stddev(s),
	};
	script_push_value(lua, s->count || which < 5 ? &figures[which - 3] : &VALUE_ABSENT);
	return 1;
}

static int stats_free(lua_State *lua)
{
	AUTO_FREE struct summary *summary =
		TAKE_PTR(*(struct summary **)luaL_checkudata(lua, 1, STATS));
	if (summary)
		summary_release(summary);
	return 0;
}

static int new_stats(lua_State *lua)
{
	static const luaL_Reg methods[] = { { "__index", stats_get },
					    { "__gc", stats_free },
					    { 0 } };
	struct summary **summary = script_new_object(lua, sizeof(struct summary *), STATS, methods);
	if (!(*summary = calloc(1, sizeof(**summary))))
		return luaL_error(lua, "out of memory");
	(*summary)->budget = script_of(lua)->budget;
	return 1;
}

/* Its bins are numbered; the counts are in a table, which is its user value. */
struct bars {
	double step;  /* or 0 for edges at 0, 1, 2, 5, 10 and so on, and their negatives */
	double scale; /* the power of ten that makes the step whole; 0 for none, or if it is */
	int64_t first, last;
	bool has_any, has_fractions;
	char unit[16];
};

static double scale_of(double step)
{
	double scale = 1;
	for (int digits = 0; digits < DBL_DIG && step != floor(step); digits++) {
		scale *= 10;
		if (round(step * scale) / scale == step)
			return scale;
	}
	return 0;
}

/* Three steps of 0.1 end at what a script means by 0.3, which their product is not. */
static long double edge_of(const struct bars *b, int64_t bin)
{
	static const int leads[] = { 1, 2, 5 };
	int64_t far = llabs(bin) - 1, power = far / 3;
	if (b->scale > 0)
		return (double)bin * round(b->step * b->scale) / b->scale;
	return b->step > 0 ? (long double)bin * b->step
	       : bin ? copysignl(leads[far % 3] * powl(10, (long double)power), (long double)bin)
		     : 0;
}

static int64_t bin_of(const struct bars *b, long double number)
{
	int64_t bin = (int64_t)(b->step > 0 ? number / b->step
					    : copysignl(3 * log10l(fabsl(number) + 1), number));
	while (edge_of(b, bin) > number)
		bin--;
	while (edge_of(b, bin + 1) <= number)
		bin++;
	return bin;
}

static lua_Integer count_of(lua_State *lua, int counts, int64_t bin)
{
	lua_rawgeti(lua, counts, bin);
	lua_Integer count = lua_tointeger(lua, -1);
	lua_pop(lua, 1);
	return count;
}

static int bars_add(lua_State *lua)
{
	struct bars *b = luaL_checkudata(lua, 1, HISTOGRAM);
	struct kerf_value number = check_number(lua, 2);
	if (!number.kind)
		return 0;
	if (b->step > 0 && fabsl(value_real(&number) / b->step) > MOST_STEPS)
		return luaL_error(lua,
				  "this is over 2^52 steps from 0; take a longer step, or none");
	int64_t bin = bin_of(b, value_real(&number));
	int64_t first = b->has_any ? MIN(b->first, bin) : bin,
		last = b->has_any ? MAX(b->last, bin) : bin;
	if (last - first >= MOST_BINS)
		return luaL_error(lua,
				  "a histogram has at most %d bins; take a longer step, or none",
				  MOST_BINS);
	b->first = first;
	b->last = last;
	b->has_any = true;
	b->has_fractions |= number.kind == KERF_FLOAT;
	lua_settop(lua, 2);
	lua_getiuservalue(lua, 1, 1);
	lua_pushinteger(lua, count_of(lua, 3, bin) + 1);
	lua_rawseti(lua, 3, bin);
	return 0;
}

static int bars_list(lua_State *lua)
{
	const struct bars *b = luaL_checkudata(lua, 1, HISTOGRAM);
	lua_settop(lua, 1);
	lua_getiuservalue(lua, 1, 1);
	lua_newtable(lua);
	for (int64_t bin = b->first; b->has_any && bin <= b->last; bin++) {
		const struct kerf_value parts[] = {
			value_string("low"),   number_from(edge_of(b, bin)),
			value_string("high"),  number_from(edge_of(b, bin + 1)),
			value_string("count"), value_signed(count_of(lua, 2, bin))
		};
		script_push_value(
			lua, &(struct kerf_value){ KERF_NESTED, COUNT_OF(parts), .items = parts });
		lua_rawseti(lua, 3, bin - b->first + 1);
	}
	return 1;
}

static int draw(struct script *s, const struct histogram *h)
{
	static const char *const keys[] = { "histogram", "low", "high", "count" };
	AUTO(table_free) struct table table = { .format = s->format };
	AUTO(buffer_free) struct buffer heading = { 0 };
	printer_part(s, &table.out);
	if (s->format == TABLE_TEXT) {
		struct histogram safe = *h;
		text_escape_string(&heading, h->heading);
		safe.heading = buffer_string(&heading);
		histogram_draw_terminal(&table.out, &safe, terminal_columns() ?: 80);
		return terminal_print(&table.out, s->err);
	}
	for (size_t i = 0; i < COUNT_OF(keys); i++)
		table_column(&table, keys[i], NULL, 0);
	for (size_t i = 0; i < h->count; i++) {
		table_put(&table, value_string(h->heading), NULL);
		table_put(&table, number_from(h->edges[i]), NULL);
		table_put(&table, number_from(h->edges[i + 1]), NULL);
		table_put(&table, value_unsigned(h->counts[i]), NULL);
	}
	return table_finish(&table, s->err);
}

static int bars_print(lua_State *lua)
{
	const struct bars *b = luaL_checkudata(lua, 1, HISTOGRAM);
	long double edges[MOST_BINS + 1];
	uint64_t counts[MOST_BINS], total = 0;
	struct histogram h = { luaL_optstring(lua, 2, "values"),
			       NULL,
			       *b->unit ? b->unit : NULL,
			       edges,
			       counts,
			       b->has_any ? (size_t)(b->last - b->first + 1) : 0,
			       !(b->step > 0),
			       !b->has_fractions && b->step == floor(b->step) };
	lua_settop(lua, 2);
	lua_getiuservalue(lua, 1, 1);
	for (size_t i = 0; i <= h.count; i++)
		edges[i] = edge_of(b, b->first + (int64_t)i);
	for (size_t i = 0; i < h.count; i++)
		total += counts[i] = (uint64_t)count_of(lua, 3, b->first + (int64_t)i);
	h.figures = lua_pushfstring(lua, "count %I", (lua_Integer)total);
	script_check(lua, printer_flush(script_of(lua), false) ?: draw(script_of(lua), &h));
	return 0;
}

static int new_histogram(lua_State *lua)
{
	static const luaL_Reg methods[] = {
		{ "add", bars_add }, { "bins", bars_list }, { "print", bars_print }, { 0 }
	};
	if (lua_isnoneornil(lua, 1)) {
		lua_settop(lua, 0);
		lua_newtable(lua);
	}
	luaL_checktype(lua, 1, LUA_TTABLE);
	lua_settop(lua, 1);
	bool has_step = lua_getfield(lua, 1, "step") != LUA_TNIL;
	const char *unit = lua_getfield(lua, 1, "unit") == LUA_TNIL ? "" : lua_tostring(lua, 3);
	struct bars *b = script_new_object(lua, sizeof(*b), HISTOGRAM, methods);
	b->step = lua_tonumber(lua, 2);
	luaL_argcheck(lua, !has_step || isnormal(b->step) * b->step > 0, 1,
		      "step is a number above 0");
	luaL_argcheck(lua, unit && (!*unit || !strcmp(unit, "ns") || !strcmp(unit, "bytes")), 1,
		      "unit is 'ns' or 'bytes'");
	b->scale = scale_of(b->step);
	stpcpy(b->unit, unit ?: "");
	lua_newtable(lua);
	lua_setiuservalue(lua, -2, 1);
	return 1;
}

const luaL_Reg figure_functions[] = { { "stats", new_stats },
				      { "histogram", new_histogram },
				      { 0 } };
