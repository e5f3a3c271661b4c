/* kerf.table() and print(). */
#include <stdio.h>

#include "analyze/script/script.h"
#include "analyze/view/terminal.h"
#include "format/text.h"
#include "format/units.h"

#define PRINTER "kerf.table"

enum showing {
	AS_IS,
	AS_NS,
	AS_BYTES,
	AS_TIME,
	AS_HEX,
	AS_UNSIGNED
};

static const char *const showings[] = { "", "ns", "bytes", "time", "hex", "unsigned", NULL };

/* Its user value keeps the columns' names. */
struct printer {
	struct table table;
	uint8_t showings[TABLE_MAX_COLUMNS];
	bool is_listed, has_begun;
};

void printer_part(struct script *s, struct buffer *out)
{
	buffer_text(out, TAKE(s->has_printed, true) && s->format != TABLE_JSON ? "\n" : "");
}

static int print_rows(struct script *s, struct printer *p)
{
	AUTO(buffer_free) struct buffer gap = { 0 };
	if (!TAKE(p->has_begun, true))
		printer_part(s, &gap);
	TRY(terminal_print(&gap, s->err));
	return table_finish(&p->table, s->err);
}

int printer_flush(struct script *s, bool is_live)
{
	int result = 0;
	if (!lua_checkstack(s->lua, 4))
		return kerf_no_memory(s->err);
	lua_rawgeti(s->lua, LUA_REGISTRYINDEX, s->unprinted);
	for (lua_Integer i = 1; lua_rawgeti(s->lua, -1, i) != LUA_TNIL; i++) {
		struct printer *p = lua_touserdata(s->lua, -1);
		p->is_listed = false;
		p->table.is_live |= is_live;
		result = result ?: print_rows(s, p);
		lua_pushnil(s->lua);
		lua_rawseti(s->lua, -3, i);
		lua_pop(s->lua, 1);
	}
	lua_pop(s->lua, 2);
	return result;
}

static struct printer *take_printer(lua_State *lua)
{
	struct printer *p = luaL_checkudata(lua, 1, PRINTER);
	luaL_argcheck(lua, p->table.column_count, 1, "it has been collected");
	if (!TAKE(p->is_listed, true)) {
		lua_rawgeti(lua, LUA_REGISTRYINDEX, script_of(lua)->unprinted);
		lua_pushvalue(lua, 1);
		lua_rawseti(lua, -2, (lua_Integer)lua_rawlen(lua, -2) + 1);
		lua_pop(lua, 1);
	}
	return p;
}

static void put_cell(struct script *s, struct printer *p, struct kerf_value value)
{
	enum showing as = p->showings[p->table.next];
	const struct replay *replay = s->selection->replay;
	if (!kind_is_scalar(value.kind) && !p->table.has_header)
		p->table.columns[p->table.next].flags |= COLUMN_LEFT;
	if (value.kind == KERF_SIGNED && as >= AS_HEX)
		value.kind = as == AS_HEX ? KERF_POINTER : KERF_UNSIGNED;
	s->text.len = 0;
	if (value.kind == KERF_SIGNED && as == AS_TIME &&
	    llabs(value.i / 2) < KERF_MAX_TIME_NS / 2) {
		if (s->selection->wall && replay && replay->trace->wall.count)
			buffer_text(&s->text, wall_show(&replay->trace->wall, value.i).text);
		else
			buffer_printf(&s->text, "%.6Lf s", (long double)value.i / NS_PER_S);
	} else if (value_is_integer(&value) && as != AS_NS && as != AS_BYTES) {
		render_literal(&s->text, &value);
	}
	if (s->text.len)
		table_put_as(&p->table, value, buffer_string(&s->text));
	else
		table_put(&p->table, value, as == AS_NS || as == AS_BYTES ? showings[as] : NULL);
}

static int add_row(lua_State *lua)
{
	struct script *s = script_of(lua);
	struct printer *p = take_printer(lua);
	struct kerf_value cells[TABLE_MAX_COLUMNS];
	int count = (int)p->table.column_count;
	if (lua_gettop(lua) - 1 > count)
		return luaL_error(lua, "the table has %d columns, and this row %d", count,
				  lua_gettop(lua) - 1);
	arena_reset(&s->scratch);
	for (int i = 0; i < count; i++)
		cells[i] = i + 2 > lua_gettop(lua) ? VALUE_ABSENT : script_to_value(lua, i + 2);
	for (int i = 0; i < count; i++)
		put_cell(s, p, cells[i]);
	script_check(lua, table_check(&p->table, s->err));
	return 0;
}

static int print_table(lua_State *lua)
{
	take_printer(lua);
	script_check(lua, printer_flush(script_of(lua), false));
	return 0;
}

static int printer_free(lua_State *lua)
{
	struct printer *p = luaL_checkudata(lua, 1, PRINTER);
	table_free(&p->table);
	memset(p, 0, sizeof(*p));
	return 0;
}

/* A column is a name, or {NAME, UNIT}. names is the place of a table that keeps texts. */
static void add_column(lua_State *lua, struct printer *p, int place, int names)
{
	struct buffer *title = &script_of(lua)->text;
	bool is_list = lua_istable(lua, place);
	int top = lua_gettop(lua);
	if (is_list)
		lua_rawgeti(lua, place, 1);
	else
		lua_pushvalue(lua, place);
	luaL_argcheck(lua, lua_type(lua, -1) == LUA_TSTRING, place,
		      "a column is a name, or {NAME, UNIT}");
	const char *key = lua_tostring(lua, -1), *unit = unit_of_name(key, strlen(key)) ?: "";
	unit = is_list && lua_rawgeti(lua, place, 2) != LUA_TNIL ? lua_tostring(lua, -1) ?: "?"
	       : strcmp(key, "time_ns")				 ? unit
								 : "time";
	uint8_t as = 0;
	while (showings[as] && strcmp(showings[as], unit) != 0)
		as++;
	luaL_argcheck(lua, showings[as], place, "a unit is ns, bytes, time, hex or unsigned");
	for (size_t i = 0; i < p->table.column_count; i++)
		luaL_argcheck(lua, strcmp(p->table.columns[i].key, key) != 0, place,
			      "two columns have this name");

	/* In text, each cell has its own unit. */
	size_t len = strlen(key);
	title->len = 0;
	text_escape(
		title, key,
		len - (len > 3 && !strcmp(key + len - 3, "_ns") && (as == AS_NS || as == AS_TIME)
			       ? 3
			       : 0),
		"");
	lua_settop(lua, top + 1);
	p->showings[p->table.column_count] = as;
	table_column(&p->table, key, lua_pushstring(lua, buffer_string(title)), 0);
	lua_rawseti(lua, names, (lua_Integer)2 * place);
	lua_rawseti(lua, names, (lua_Integer)2 * place - 1);
}

static int new_table(lua_State *lua)
{
	static const luaL_Reg methods[] = {
		{ "row", add_row }, { "print", print_table }, { "__gc", printer_free }, { 0 }
	};
	int count = lua_gettop(lua);
	if (!count || count > TABLE_MAX_COLUMNS)
		return luaL_error(lua, "a table has from 1 to %d columns", TABLE_MAX_COLUMNS);
	struct printer *p = script_new_object(lua, sizeof(*p), PRINTER, methods);
	p->table.format = script_of(lua)->format;
	p->table.is_long = true;
	lua_newtable(lua);
	for (int place = 1; place <= count; place++)
		add_column(lua, p, place, count + 2);
	lua_setiuservalue(lua, -2, 1);
	return 1;
}

/* As Lua's, but that no text from a trace can steer a terminal. */
static void put_safely(struct buffer *out, const char *text, size_t len)
{
	for (size_t at = 0, size; at < len; at += size) {
		uint32_t code = 0;
		size = text_character(text + at, len - at, &code);
		if (size && (code == '\n' || code == '\t' || !text_is_control(code)))
			buffer_add(out, text + at, size);
		else
			text_escape(out, text + at, size = size ?: 1, "");
	}
}

int printer_print(lua_State *lua)
{
	struct script *s = script_of(lua);
	int count = lua_gettop(lua);
	for (int i = 1; i <= count; i++) {
		luaL_tolstring(lua, i, NULL);
		lua_replace(lua, i);
	}
	script_check(lua, printer_flush(s, true));
	s->text.len = 0;
	for (int i = 1; i <= count; i++) {
		size_t len;
		const char *text = lua_tolstring(lua, i, &len);
		buffer_text(&s->text, i > 1 ? "\t" : "");
		put_safely(&s->text, text, len);
	}
	buffer_byte(&s->text, '\n');
	script_check(lua, buffer_check(&s->text, s->err));
	if (!fwrite(s->text.data, s->text.len, 1, stdout))
		script_check(lua, kerf_fail(s->err, errno, "cannot write the output: %m"));
	return 0;
}

const luaL_Reg printer_functions[] = { { "table", new_table }, { 0 } };
