/* What a script can ask of the trace as it stands: variables, processes, facts and the time. */
#include "analyze/model/lookup.h"
#include "analyze/model/spelling.h"
#include "analyze/script/record.h"

static const char *const process_names[] = { "id",   "pid",	 "ppid", "start_ns", "user",
					     "comm", "filename", "argv", "uid",	     "cgroup" };

static void push_process(lua_State *lua, const struct process *process)
{
	struct script *s = script_of(lua);
	struct kerf_value values[COUNT_OF(process_names)] = {
		value_unsigned(process->id),
		value_signed(process->pid),
		process->parent ? value_signed(process->parent->pid) : VALUE_ABSENT,
		process->start_ns == TIME_UNKNOWN ? VALUE_ABSENT : value_signed(process->start_ns),
		replay_user(s->selection->replay, process_part(process, IMAGE_UID)),
	};
	for (enum image_part part = 0; part < IMAGE_PARTS; part++)
		values[COUNT_OF(values) - IMAGE_PARTS + part] = process_part(process, part);

	/* Records are made on the main thread, and this may be a coroutine. */
	luaL_checkstack(s->lua, LUA_MINSTACK, NULL);
	s->process_layout =
		s->process_layout ?: layout_of_names(s, process_names, COUNT_OF(process_names));
	record_push(s, s->process_layout, values, 0);
	lua_xmove(s->lua, lua, 1);
}

static int get_process(lua_State *lua)
{
	const struct replay *replay = script_replay(lua);
	lua_Integer pid = luaL_optinteger(lua, 1, KERF_UNKNOWN);
	const struct process *process =
		pid >= 0 && pid <= INT32_MAX ? replay_process(replay, (int32_t)pid) : NULL;
	if (process)
		push_process(lua, process);
	else
		lua_pushnil(lua);
	return 1;
}

static int get_processes(lua_State *lua)
{
	const struct replay *replay = script_replay(lua);
	size_t at = 0;
	lua_newtable(lua);
	for (const struct process *process;
	     (process = slots_next(&replay->processes.living, &at));) {
		push_process(lua, process);
		lua_rawseti(lua, -2, process->pid);
	}
	return 1;
}

struct finding {
	lua_State *lua;
	struct path path;
	bool wants_all;
	const struct variable **found;
	size_t count, capacity;
};

/* Lua's errors would jump over the lookup, so it only collects. */
static int collect(void *context, const struct variable *variable)
{
	struct finding *f = context;
	if (!f->wants_all && variable->depth != f->path.count)
		return 0;
	if (!ARRAY_RESERVE(f->found, f->capacity, f->count + 1))
		return kerf_no_memory(script_of(f->lua)->err);
	f->found[f->count++] = variable;
	return 0;
}

/* A path, and further keys. */
static struct path take_path(lua_State *lua)
{
	struct script *s = script_of(lua);
	const char *text = luaL_checkstring(lua, 1);
	arena_reset(&s->scratch);
	struct syntax *syntax =
		s->path_syntax ?: (s->path_syntax = ARENA_NEW(&s->arena, struct syntax, 1));
	struct term *steps = ARENA_ARRAY(&s->scratch, struct term, PATH_MAX_STEPS);
	struct path path = { 0 };
	if (!syntax || !steps)
		return luaL_error(lua, "out of memory"), path;
	arena_reset(&syntax->arena);
	script_check(lua, parse_path(syntax, text, &path, s->err));
	luaL_argcheck(lua, path.count + (unsigned)lua_gettop(lua) - 1 <= PATH_MAX_STEPS, 1,
		      "too many keys");
	path.steps = memcpy(steps, path.steps, path.count * sizeof(*steps));
	for (int i = 2; i <= lua_gettop(lua); i++)
		steps[path.count++] =
			(struct term){ TERM_LITERAL, .literal = script_to_value(lua, i) };
	return path;
}

/* What is found is in the scratch arena. At the top level nothing is, but variables are then kept.
 */
static struct finding find(lua_State *lua, bool wants_all)
{
	struct script *s = script_of(lua);
	struct finding f = { lua, .wants_all = wants_all };
	if (!wants_all || lua_gettop(lua))
		f.path = take_path(lua);
	s->keeps_variables |= !s->has_begun;
	if (!s->has_begun)
		return f;
	if (!s->keeps_variables)
		luaL_error(
			lua,
			"variables are not being kept; call kerf.variables() once at the top level");
	const struct replay *replay = script_replay(lua);
	script_check(lua, trace_needs_one_host(replay->trace, "variables are those of", s->err));
	int result = lookup_path(&replay->scopes.shared, &f.path, collect, &f, s->err);
	void *kept =
		arena_text(&s->scratch, f.found ?: (void *)"", f.count * sizeof(struct variable *));
	free(TAKE(f.found, kept));
	script_check(lua, result ?: kept ? 0 : kerf_no_memory(s->err));
	return f;
}

static int get_variable(lua_State *lua)
{
	struct finding f = find(lua, false);
	if (f.count > 1)
		return luaL_error(lua, "'%s' names several variables; kerf.variables gives those",
				  lua_tostring(lua, 1));
	script_push_value(lua, f.count ? &f.found[0]->held.value : &VALUE_ABSENT);
	return 1;
}

static int get_variables(lua_State *lua)
{
	struct buffer *text = &script_of(lua)->text;
	arena_reset(&script_of(lua)->scratch);
	struct finding f = find(lua, true);
	lua_newtable(lua);
	for (size_t i = 0; i < f.count; i++) {
		struct kerf_value keys[PATH_MAX_STEPS];
		text->len = 0;
		for (size_t k = 0, count = variable_keys(f.found[i], keys); k < count; k++)
			key_spell(text, &keys[k], !k);
		script_push_value(lua, &f.found[i]->held.value);
		lua_setfield(lua, -2, buffer_string(text));
	}
	return 1;
}

static int get_fact(lua_State *lua)
{
	struct kerf_value fact = replay_fact(script_replay(lua), luaL_checkstring(lua, 1));
	script_push_value(lua, &fact);
	return 1;
}

static int get_now(lua_State *lua)
{
	lua_pushinteger(lua, script_of(lua)->now_ns);
	return 1;
}

static int get_wall(lua_State *lua)
{
	lua_Integer time_ns = luaL_optinteger(lua, 1, script_of(lua)->now_ns);
	luaL_argcheck(lua, time_ns >= -KERF_MAX_TIME_NS && time_ns <= KERF_MAX_TIME_NS, 1,
		      "no time of a trace");
	struct short_text wall = wall_show(&script_replay(lua)->trace->wall, time_ns);
	lua_pushstring(lua, *wall.text ? wall.text : NULL);
	return 1;
}

const luaL_Reg state_functions[] = {
	{ "process", get_process },   { "processes", get_processes },
	{ "variable", get_variable }, { "variables", get_variables },
	{ "fact", get_fact },	      { "now", get_now },
	{ "wall", get_wall },	      { 0 },
};
