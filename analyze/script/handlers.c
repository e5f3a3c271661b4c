/* kerf.on and its like: what a script asks to be called for. */
#include "analyze/script/script.h"
#include "format/units.h"

#define LEAST_PERIOD_NS 1000

static const char *keep_text(lua_State *lua, int place)
{
	size_t len;
	const char *text = luaL_checklstring(lua, place, &len);
	return memcpy(script_take(lua, len + 1), text, len);
}

/* Its function is at that place of the stack. */
static struct handler *make_handler(lua_State *lua, int place)
{
	struct handler *h = script_take(lua, sizeof(*h));
	luaL_checktype(lua, place, LUA_TFUNCTION);
	if (script_of(lua)->has_begun)
		luaL_error(lua,
			   "handlers are set before the trace is read, at the script's top level");
	lua_pushvalue(lua, place);
	h->function = luaL_ref(lua, LUA_REGISTRYINDEX);
	h->script = script_of(lua);
	return h;
}

static int append(struct handler **list, struct handler *h)
{
	while (*list)
		list = &(*list)->next;
	*list = h;
	return 0;
}

static int on_event(lua_State *lua)
{
	struct handler *h = make_handler(lua, 2);
	bool is_list = lua_istable(lua, 1);
	h->glob_count = is_list ? lua_rawlen(lua, 1) : 1;
	luaL_argcheck(lua, h->glob_count, 1, "the list is empty");
	h->globs = script_take(lua, h->glob_count * sizeof(char *));
	for (size_t i = 0; i < h->glob_count; i++) {
		luaL_argcheck(lua,
			      !is_list || lua_rawgeti(lua, 1, (lua_Integer)i + 1) == LUA_TSTRING, 1,
			      "a list of names is wanted");
		h->globs[i] = keep_text(lua, is_list ? -1 : 1);
		lua_settop(lua, 2);
	}
	h->text = h->globs[0];
	return append(&h->script->events, h);
}

static int on_pair(lua_State *lua)
{
	struct handler *h = make_handler(lua, 2);
	struct script *s = h->script;
	h->text = keep_text(lua, 1);
	h->pairing = script_take(lua, sizeof(*h->pairing));
	script_check(lua, parse_pair(&s->selection->syntax, h->text, &h->pairing->spec, s->err));
	return append(&s->pairs, h);
}

static int every(lua_State *lua)
{
	struct handler *h = make_handler(lua, 2);
	if (lua_type(lua, 1) == LUA_TSTRING)
		script_check(lua, units_parse_time(lua_tostring(lua, 1), "kerf.every",
						   &h->period_ns, h->script->err));
	else
		h->period_ns = luaL_checkinteger(lua, 1);
	luaL_argcheck(lua, h->period_ns >= LEAST_PERIOD_NS && h->period_ns <= KERF_MAX_TIME_NS, 1,
		      "a time such as '1s' is wanted, or at least 1000 ns");
	return append(&h->script->timers, h);
}

static int on_start(lua_State *lua)
{
	return append(&script_of(lua)->hooks[HOOK_START], make_handler(lua, 1));
}

static int on_loss(lua_State *lua)
{
	return append(&script_of(lua)->hooks[HOOK_LOSS], make_handler(lua, 1));
}

static int on_end(lua_State *lua)
{
	return append(&script_of(lua)->hooks[HOOK_END], make_handler(lua, 1));
}

static int stop(lua_State *lua)
{
	script_of(lua)->is_stopped = true;
	return 0;
}

const luaL_Reg handler_functions[] = {
	{ "on", on_event },	{ "on_pair", on_pair },
	{ "every", every },	{ "on_start", on_start },
	{ "on_loss", on_loss }, { "on_end", on_end },
	{ "stop", stop },	{ 0 },
};
