/* A Lua script, and the library kerf that it is given. doc/scripting.md is its reference. */
#pragma once

#include <lauxlib.h>
#include <lua.h>

#include "analyze/query/pairing.h"
#include "analyze/view/table.h"
#include "format/cleanup.h"

enum hook {
	HOOK_START,
	HOOK_LOSS,
	HOOK_END,
	HOOKS
};

/* A function of the script, and what it is called for. */
struct handler {
	int function; /* in the registry, as are the other ints that stand for Lua's values */
	const char *text, **globs;
	size_t glob_count;
	bool is_met;
	struct script *script;
	struct pairing *pairing;
	struct layout *layout;
	uint64_t unmatched;
	int64_t period_ns, due_ns;
	struct handler *next;
};

/* Starts as { 0 }, but for its first block. */
struct script {
	struct selection *selection;
	struct input *input;
	enum table_format format;
	struct kerf_err *err;

	lua_State *lua;
	const char *name;
	struct handler *events, *pairs, *timers, *hooks[HOOKS];
	bool has_begun, keeps_variables, is_stopped, has_told_large, has_printed;
	int64_t now_ns;
	struct sources sources; /* of the events that it has got */

	struct layout *layouts, *process_layout, *loss_layout;
	int key_name, args_name;  /* places in the reading of a pair */
	struct bound_type *types; /* of this trace, by id */
	size_t type_capacity;
	int record_methods, misses, unprinted;
	struct consumer consumer;
	struct grouping grouping;
	struct summary_budget *budget;
	struct syntax *path_syntax;
	struct buffer text;
	struct arena arena, scratch;
};

/* Runs its top level. folders are where require() looks, and end with NULL. */
int script_load(struct script *script, const char *path, const char *const *folders,
		char **arguments, int count);
/* Leaves the selection open. */
int script_read(struct script *script, struct trace *trace);
/* After the last trace. advice tells how to record what the script needs; it may be empty. */
int script_finish(struct script *script, const char *advice);
void script_free(struct script *script);

/* What follows is for the files of the library. */

static inline struct script *script_of(lua_State *lua)
{
	return *(struct script **)lua_getextraspace(lua);
}

/* Calls a function with the values on top of the stack, and leaves those. */
int script_call(struct script *script, int function, int count);
/* A Lua error with the message in err, if result is negative. */
void script_check(lua_State *lua, int result);
/* Cleared memory that lasts as long as the script, or a Lua error. */
void *script_take(lua_State *lua, size_t bytes);
/* A Lua error while no trace is being read. */
struct replay *script_replay(lua_State *lua);
/* A userdata whose metatable has these functions, and is its own __index unless they have one. */
void *script_new_object(lua_State *lua, size_t bytes, const char *name, const luaL_Reg *methods);

void script_push_value(lua_State *lua, const struct kerf_value *value);
/* It borrows from Lua's, and from the scratch arena. */
struct kerf_value script_to_value(lua_State *lua, int place);

extern const luaL_Reg handler_functions[], state_functions[], figure_functions[],
	printer_functions[], tool_functions[];

/* dispatch.c */
void dispatch_detach(struct script *script);
int dispatch_review(struct script *script, const char *advice);
/* printer.c: the rows that have not been printed. With is_live, more will follow. */
int printer_flush(struct script *script, bool is_live);
int printer_print(lua_State *lua);
/* Before a table of text or CSV, parts it from the last. */
void printer_part(struct script *script, struct buffer *out);
