/* The Lua state: what it offers, running a script's top level, and its errors. */
#include <lualib.h>
#include <stdio.h>

#include "analyze/query/summary.h"
#include "analyze/script/record.h"
#include "analyze/view/terminal.h"
#include "libtrace/text_file.h"

#define MOST_SCRIPT_KIB (16 << 10)
/* Lua's status for a script that cannot go on; it is the command's too. */
#define EXIT_PANIC 2

void script_free(struct script *s)
{
	dispatch_detach(s);
	for (struct handler *h = s->pairs; h; h = h->next)
		pairing_free(h->pairing);
	if (s->lua)
		lua_close(s->lua);
	free(s->types);
	grouping_free(&s->grouping);
	if (s->path_syntax)
		syntax_free(s->path_syntax);
	buffer_free(&s->text);
	arena_free(&s->arena);
	arena_free(&s->scratch);
}

void script_check(lua_State *lua, int result)
{
	if (result < 0)
		luaL_error(lua, "%s", script_of(lua)->err->message);
}

void *script_take(lua_State *lua, size_t bytes)
{
	void *memory = arena_zeroed(&script_of(lua)->arena, bytes);
	script_check(lua, memory ? 0 : kerf_no_memory(script_of(lua)->err));
	return memory;
}

struct replay *script_replay(lua_State *lua)
{
	struct replay *replay = script_of(lua)->selection->replay;
	if (!replay || !script_of(lua)->has_begun)
		luaL_error(
			lua,
			"no trace is being read yet; ask in a handler, such as that of kerf.on_start");
	return replay;
}

void *script_new_object(lua_State *lua, size_t bytes, const char *name, const luaL_Reg *methods)
{
	void *object = memset(lua_newuserdatauv(lua, bytes, 1), 0, bytes);
	if (luaL_newmetatable(lua, name)) {
		lua_pushvalue(lua, -1);
		lua_setfield(lua, -2, "__index");
		luaL_setfuncs(lua, methods, 0);
	}
	lua_setmetatable(lua, -2);
	return object;
}

/* Gives a line to an error that was raised without one. */
static int place_error(lua_State *lua)
{
	lua_Debug frame;
	const char *message = luaL_tolstring(lua, 1, NULL);
	for (int level = 1; lua_getstack(lua, level, &frame); level++)
		if (lua_getinfo(lua, "Sl", &frame) && frame.currentline > 0) {
			if (!strstr(message, ".lua:") && !strstr(message, frame.short_src))
				lua_pushfstring(lua, "%s:%d: %s", frame.short_src,
						frame.currentline, message);
			break;
		}
	return 1;
}

static int take_error(struct script *s)
{
	size_t len = 0;
	const char *message = lua_tolstring(s->lua, -1, &len) ?: "an error without a text";
	return s->has_begun
		       ? kerf_fail(s->err, EINVAL, "%.1500s\n  at %.9f s of %s", message,
				   (double)s->now_ns / NS_PER_S, s->selection->replay->trace->name)
		       : kerf_fail(s->err, EINVAL, "%.1500s", message);
}

/* place_error() stays at the bottom of the stack. */
int script_call(struct script *s, int function, int count)
{
	int top = lua_gettop(s->lua);
	lua_rawgeti(s->lua, LUA_REGISTRYINDEX, function);
	for (int i = top - count + 1; i <= top; i++)
		lua_pushvalue(s->lua, i);
	return lua_pcall(s->lua, count, 0, 1) ? take_error(s) : 0;
}

static int panic(lua_State *lua)
{
	terminal_note("%s: %s", script_of(lua)->name, lua_tostring(lua, -1) ?: "Lua has failed");
	exit(EXIT_PANIC);
}

static int refuse_shell(lua_State *lua)
{
	return luaL_error(
		lua,
		"a shell would take text from a trace for code; use kerf.run({'PROGRAM', 'ARGUMENT', ...})");
}

static void replace(lua_State *lua, const char *library, const char *name, lua_CFunction function)
{
	lua_getglobal(lua, library);
	lua_pushcfunction(lua, function);
	lua_setfield(lua, -2, name);
	lua_pop(lua, 1);
}

/* Lua's own path starts with the current folder, which may be one that came with a trace. */
static void set_paths(struct script *s, const char *const *folders)
{
	for (s->text.len = 0; *folders; folders++)
		if (**folders && !strpbrk(*folders, ";?"))
			buffer_printf(&s->text, "%s/?.lua;", *folders);
	lua_getglobal(s->lua, "package");
	for (int i = 0; i < 2; i++) {
		lua_getfield(s->lua, -1, i ? "cpath" : "path");
		for (const char *at = lua_tostring(s->lua, -1); at && *at; at += strspn(at, ";")) {
			size_t len = strcspn(at, ";");
			buffer_add(&s->text, at, *at == '/' ? len : 0);
			buffer_add(&s->text, ";", *at == '/');
			at += len;
		}
		lua_pushlstring(s->lua, s->text.data, s->text.len - !!s->text.len);
		lua_setfield(s->lua, -3, i ? "cpath" : "path");
		lua_pop(s->lua, 1);
		s->text.len = 0;
	}
	lua_pop(s->lua, 1);
}

static void offer_library(struct script *s)
{
	static const luaL_Reg *const parts[] = { handler_functions, state_functions,
						 figure_functions, printer_functions,
						 tool_functions };
	luaL_openlibs(s->lua);
	replace(s->lua, "os", "execute", refuse_shell);
	replace(s->lua, "io", "popen", refuse_shell);
	replace(s->lua, LUA_GNAME, "print", printer_print);
	record_start(s);
	lua_newtable(s->lua);
	s->unprinted = luaL_ref(s->lua, LUA_REGISTRYINDEX);
	lua_newtable(s->lua);
	for (size_t i = 0; i < COUNT_OF(parts); i++)
		luaL_setfuncs(s->lua, parts[i], 0);
	lua_pushstring(s->lua, s->format == TABLE_JSON	? "json"
			       : s->format == TABLE_CSV ? "csv"
							: "text");
	lua_setfield(s->lua, -2, "format");
	lua_setglobal(s->lua, "kerf");
}

/* Assignments are decoded only for a script that speaks of variables. */
static int read_source(struct script *s, const char *path)
{
	AUTO(buffer_free) struct buffer text = { 0 };
	TRY(text_file_read(path, MOST_SCRIPT_KIB, &text, s->err));
	if (!text.len)
		return kerf_fail(s->err, ENODATA, "%s is empty", path);
	const char *start = text.data;
	start += *start == '#' ? strcspn(start, "\n") : 0;
	s->keeps_variables = strstr(start, "variable");
	s->text.len = 0;
	buffer_printf(&s->text, "@%s", path);
	return luaL_loadbufferx(s->lua, start, strlen(start), buffer_string(&s->text), "t")
		       ? take_error(s)
		       : 0;
}

int script_load(struct script *s, const char *path, const char *const *folders, char **arguments,
		int count)
{
	s->name = path;
	if (!(s->budget = ARENA_NEW(&s->arena, struct summary_budget, 1)) ||
	    !(s->lua = luaL_newstate()) || !lua_checkstack(s->lua, count + LUA_MINSTACK))
		return kerf_no_memory(s->err);
	*(struct script **)lua_getextraspace(s->lua) = s;
	lua_atpanic(s->lua, panic);
	lua_pushcfunction(s->lua, place_error);
	offer_library(s);
	set_paths(s, folders);
	TRY(read_source(s, path));

	lua_newtable(s->lua);
	for (int i = 0; i <= count; i++) {
		lua_pushstring(s->lua, i ? arguments[i - 1] : path);
		lua_rawseti(s->lua, -2, i);
	}
	lua_setglobal(s->lua, "arg");
	for (int i = 0; i < count; i++)
		lua_pushstring(s->lua, arguments[i]);
	return lua_pcall(s->lua, count, 0, 1) ? take_error(s) : 0;
}

int script_finish(struct script *s, const char *advice)
{
	TRY(dispatch_review(s, advice));
	for (const struct handler *h = s->hooks[HOOK_END]; h; h = h->next)
		TRY(script_call(s, h->function, 0));
	TRY(printer_flush(s, false));
	record_note_misses(s);
	return fflush(stdout) ? kerf_fail(s->err, errno, "cannot write the output: %m") : 0;
}
