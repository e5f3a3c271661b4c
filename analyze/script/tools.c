/* The rest of the library: running a command, globs, and numbers as text. */
#include <fcntl.h>
#include <fnmatch.h>
#include <inttypes.h>
#include <signal.h>
#include <spawn.h>
#include <stdio.h>
#include <sys/wait.h>

#include "analyze/script/script.h"
#include "analyze/view/terminal.h"
#include "format/units.h"

/* Standard input may be the trace, so the command gets none. */
static int spawn(char **argv, int *ret_status, struct kerf_err *err)
{
	posix_spawn_file_actions_t actions;
	pid_t pid;
	signal(SIGCHLD, SIG_DFL);
	posix_spawn_file_actions_init(&actions);
	posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
	int code = posix_spawnp(&pid, argv[0], &actions, NULL, argv, environ);
	posix_spawn_file_actions_destroy(&actions);
	if (code)
		return kerf_fail(err, code, "cannot run %s: %m", argv[0]);
	while (waitpid(pid, ret_status, 0) < 0 && errno == EINTR)
		continue;
	return 0;
}

static int run(lua_State *lua)
{
	struct script *s = script_of(lua);
	luaL_argcheck(lua, lua_istable(lua, 1) && lua_rawlen(lua, 1), 1,
		      "a list such as {'logger', text} is wanted; there is no shell");
	size_t count = lua_rawlen(lua, 1), len;
	int status = 0;
	script_check(lua, printer_flush(s, true));
	arena_reset(&s->scratch);
	char **argv = ARENA_NEW(&s->scratch, char *, count + 1);
	for (size_t i = 0; argv && i < count; i++) {
		lua_rawgeti(lua, 1, (lua_Integer)i + 1);
		const char *word = lua_tolstring(lua, -1, &len);
		if (!word || strlen(word) < len)
			return luaL_error(lua, "word %d of the command is %s", (int)i + 1,
					  word ? "text with a NUL" : luaL_typename(lua, -1));
		argv = (argv[i] = arena_text(&s->scratch, word, len)) ? argv : NULL;
		lua_pop(lua, 1);
	}
	fflush(stdout);
	script_check(lua, argv ? spawn(argv, &status, s->err) : kerf_no_memory(s->err));
	lua_pushinteger(lua, WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status));
	return 1;
}

static int match(lua_State *lua)
{
	const char *glob = luaL_checkstring(lua, 1), *text = luaL_optstring(lua, 2, NULL);
	lua_pushboolean(lua, text && (!strcmp(glob, text) || !fnmatch(glob, text, 0)));
	return 1;
}

static int spell_unsigned(lua_State *lua)
{
	char text[24];
	snprintf(text, sizeof(text), "%" PRIu64, (uint64_t)luaL_checkinteger(lua, 1));
	lua_pushstring(lua, text);
	return 1;
}

static int show(lua_State *lua)
{
	lua_pushstring(
		lua,
		lua_isnoneornil(lua, 1)
			? "-"
			: units_show(luaL_checknumber(lua, 1), luaL_optstring(lua, 2, NULL)).text);
	return 1;
}

static int note(lua_State *lua)
{
	terminal_note("%s", luaL_checkstring(lua, 1));
	return 0;
}

const luaL_Reg tool_functions[] = {
	{ "run", run },	  { "match", match }, { "unsigned", spell_unsigned },
	{ "show", show }, { "note", note },   { 0 },
};
