/* Kerf's values in Lua, and back. */
#include "analyze/script/script.h"
#include "analyze/view/terminal.h"

#define MOST_NESTING 16

static void push_list(lua_State *lua, const struct kerf_value *list)
{
	bool has_names = list->kind == KERF_NESTED;
	luaL_checkstack(lua, 4, NULL);
	lua_newtable(lua);
	for (uint32_t i = 0; i < list->size; i++) {
		if (has_names)
			script_push_value(lua, &list->items[i++]);
		else
			lua_pushinteger(lua, i + 1);
		if (list->kind == KERF_STACK)
			lua_pushinteger(lua, (lua_Integer)list->frames[i]);
		else
			script_push_value(lua, &list->items[i]);
		lua_rawset(lua, -3);
	}
}

void script_push_value(lua_State *lua, const struct kerf_value *value)
{
	if (value->kind == KERF_UNSIGNED && value->i < 0 &&
	    !TAKE(script_of(lua)->has_told_large, true))
		terminal_note(
			"an unsigned value from 2^63 on has all its bits in Lua, but looks negative; see kerf.unsigned and math.ult");
	if (value->kind == KERF_ABSENT)
		lua_pushnil(lua);
	else if (value->kind == KERF_BOOL)
		lua_pushboolean(lua, value->u != 0);
	else if (value->kind == KERF_FLOAT)
		lua_pushnumber(lua, value->f);
	else if (kind_is_scalar(value->kind))
		lua_pushinteger(lua, value->i);
	else if (kind_is_text(value->kind))
		lua_pushlstring(lua, value->text, value->size);
	else
		push_list(lua, value);
}

static struct kerf_value to_value(lua_State *lua, int place, unsigned depth)
{
	size_t len;
	switch (lua_type(lua, place)) {
	case LUA_TNONE:
	case LUA_TNIL:
		return VALUE_ABSENT;
	case LUA_TBOOLEAN:
		return value_bool(lua_toboolean(lua, place));
	case LUA_TNUMBER:
		return lua_isinteger(lua, place) ? value_signed(lua_tointeger(lua, place))
						 : value_float(lua_tonumber(lua, place));
	case LUA_TSTRING: {
		const char *text = lua_tolstring(lua, place, &len);
		return value_text(text, len);
	}
	}
	len = lua_istable(lua, place) ? lua_rawlen(lua, place) : 0;
	lua_pushnil(lua);
	if (!lua_istable(lua, place) || depth == MOST_NESTING || (!len && lua_next(lua, place)))
		luaL_error(lua,
			   "a number, text, boolean or a list of those is wanted here, not this %s",
			   luaL_typename(lua, place));
	lua_settop(lua, lua_gettop(lua) - (len != 0));

	struct kerf_value *items =
		ARENA_ARRAY(&script_of(lua)->scratch, struct kerf_value, len + 1);
	script_check(lua,
		     items && lua_checkstack(lua, 4) ? 0 : kerf_no_memory(script_of(lua)->err));
	for (size_t i = 0; items && i < len; i++) {
		lua_rawgeti(lua, place, (lua_Integer)i + 1);
		items[i] = to_value(lua, lua_gettop(lua), depth + 1);
		lua_pop(lua, 1);
	}
	return value_array(items, len);
}

struct kerf_value script_to_value(lua_State *lua, int place)
{
	return to_value(lua, lua_absindex(lua, place), 0);
}
