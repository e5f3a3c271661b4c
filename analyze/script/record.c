#include "analyze/script/record.h"

#include "analyze/view/terminal.h"
#include "format/labels.h"
#include "format/text.h"

#define RECORD "kerf.record"

/* A field of one of these names is field_NAME. One that is named event hides that. */
static const char *const origin_names[] = { "time_ns", "pid", "tid", "cpu", "comm" };
static const char *const link_names[] = { "first", "last" };

struct record {
	const struct layout *layout;
	int links;
	struct kerf_value values[];
};

bool record_hides(const char *name)
{
	for (size_t i = 0; i < COUNT_OF(origin_names); i++)
		if (!strcmp(name, origin_names[i]))
			return true;
	return false;
}

/* Takes the name from the top of the stack, into the table below it. Gives it, or NULL if taken. */
static const char *give_name(lua_State *lua, int place)
{
	const char *name = lua_tostring(lua, -1);
	bool is_free = lua_getfield(lua, -2, name) == LUA_TNIL;
	lua_pop(lua, 1);
	if (!is_free) {
		lua_pop(lua, 1);
		return NULL;
	}
	lua_pushinteger(lua, place);
	lua_rawset(lua, -3);
	return name;
}

/* Leaves its table on the stack. */
static struct layout *start_layout(struct script *s, const char *const *names, unsigned named,
				   unsigned count)
{
	struct layout *layout = script_take(s->lua, sizeof(*layout));
	*layout = (struct layout){ .names = script_take(s->lua, count * sizeof(char *)),
				   count,
				   named,
				   .next = s->layouts };
	lua_newtable(s->lua);
	for (unsigned i = 0; i < named; i++) {
		lua_pushstring(s->lua, names[i]);
		layout->names[i] = give_name(s->lua, (int)i + 1);
	}
	lua_pushvalue(s->lua, -1);
	layout->places = luaL_ref(s->lua, LUA_REGISTRYINDEX);
	return s->layouts = layout;
}

struct layout *layout_of_names(struct script *s, const char *const *names, unsigned count)
{
	struct layout *layout = start_layout(s, names, count, count);
	lua_pop(s->lua, 1);
	return layout;
}

struct layout *layout_of_type(struct script *s, const struct kerf_type *type)
{
	static const char *const forms[] = { "%s", "field_%s", "%s_text" };
	struct layout *l = start_layout(s, origin_names, COUNT_OF(origin_names),
					COUNT_OF(origin_names) + type->field_count + 1);
	l->type = type;
	for (size_t form = 0; form < COUNT_OF(forms); form++)
		for (uint32_t i = 0; i < type->field_count; i++) {
			int place = (int)(l->first_field + i + 1);
			if (form == 2 && !type->fields[i].label_count)
				continue;
			lua_pushfstring(s->lua, forms[form], type->fields[i].name);
			const char *name = give_name(s->lua, form == 2 ? -place : place);
			l->names[place - 1] = l->names[place - 1] ?: form == 2 ? NULL : name;
		}
	lua_pushliteral(s->lua, "event");
	l->names[l->count - 1] = give_name(s->lua, (int)l->count);
	l->type_name = value_string(memcpy(script_take(s->lua, strlen(type->name) + 1), type->name,
					   strlen(type->name)));
	lua_pop(s->lua, 1);
	return l;
}

void record_push(struct script *s, const struct layout *layout, const struct kerf_value *values,
		 int links)
{
	size_t bytes = sizeof(struct record) + layout->count * sizeof(*values);
	for (unsigned i = 0; i < layout->count; i++)
		bytes += kind_is_scalar(values[i].kind) ? 0 : value_extent(&values[i]);
	struct record *r = lua_newuserdatauv(s->lua, bytes, links);
	char *memory = (char *)(r->values + layout->count);
	r->layout = layout;
	r->links = links;
	for (unsigned i = 0; i < layout->count; i++)
		r->values[i] = kind_is_scalar(values[i].kind) ? values[i]
							      : value_copy(&values[i], &memory);
	lua_rawgeti(s->lua, LUA_REGISTRYINDEX, s->record_methods);
	lua_setmetatable(s->lua, -2);
}

void record_push_event(struct script *s, const struct layout *layout, int64_t time_ns,
		       const struct kerf_origin *origin, struct kerf_value comm,
		       const struct kerf_value *fields)
{
	struct kerf_value values[COUNT_OF(origin_names) + KERF_MAX_FIELDS + 1], *next = values;
	*next++ = value_signed(time_ns);
	*next++ = value_if_known(origin->pid);
	*next++ = value_if_known(origin->tid);
	*next++ = value_if_known(origin->cpu);
	*next++ = comm;
	next = mempcpy(next, fields, layout->type->field_count * sizeof(*fields));
	*next = VALUE_ABSENT;
	record_push(s, layout, values, 0);
}

static void push_place(lua_State *lua, const struct record *r, int place)
{
	const struct layout *l = r->layout;
	struct buffer *text = &script_of(lua)->text;
	if (place > 0) {
		script_push_value(lua, l->type_name.kind && place == (int)l->count
					       ? &l->type_name
					       : &r->values[place - 1]);
		return;
	}
	if (!l->type)
		luaL_error(
			lua,
			"a label can be read only while its trace is; keep the text, not the event");
	text->len = 0;
	if (labels_put(text, l->type, -place - 1 - (int)l->first_field, &r->values[-place - 1]))
		lua_pushstring(lua, buffer_string(text));
	else
		lua_pushnil(lua);
}

/* The name is the second on the stack. */
static bool push_named(lua_State *lua, const struct record *r)
{
	lua_rawgeti(lua, LUA_REGISTRYINDEX, r->layout->places);
	lua_pushvalue(lua, 2);
	if (lua_rawget(lua, -2) == LUA_TNIL)
		return false;
	push_place(lua, r, (int)lua_tointeger(lua, -1));
	return true;
}

static int get_field(lua_State *lua)
{
	const struct record *r = lua_touserdata(lua, 1);
	if (push_named(lua, r))
		return 1;
	const char *name = lua_type(lua, 2) == LUA_TSTRING ? lua_tostring(lua, 2) : "";
	for (int i = 0; i < MIN(r->links, (int)COUNT_OF(link_names)); i++)
		if (!strcmp(name, link_names[i]))
			return lua_getiuservalue(lua, 1, i + 1), 1;
	for (int i = 0; i < r->links; i++)
		if (lua_getiuservalue(lua, 1, i + 1) == LUA_TUSERDATA &&
		    push_named(lua, lua_touserdata(lua, -1)))
			return 1;

	lua_rawgeti(lua, LUA_REGISTRYINDEX, script_of(lua)->misses);
	if (*name && lua_getfield(lua, -1, name) == LUA_TNIL) {
		luaL_where(lua, 1);
		lua_setfield(lua, -3, name);
	}
	return 0;
}

static int next_field(lua_State *lua)
{
	const struct record *r = lua_touserdata(lua, lua_upvalueindex(1));
	for (unsigned i = (unsigned)lua_tointeger(lua, lua_upvalueindex(2)); i < r->layout->count;
	     i++) {
		lua_pushstring(lua, r->layout->names[i]);
		push_place(lua, r, (int)i + 1);
		if (r->layout->names[i] && !lua_isnil(lua, -1)) {
			lua_pushinteger(lua, i + 1);
			lua_replace(lua, lua_upvalueindex(2));
			return 2;
		}
		lua_pop(lua, 2);
	}
	return 0;
}

static int list_fields(lua_State *lua)
{
	lua_settop(lua, 1);
	lua_pushinteger(lua, 0);
	lua_pushcclosure(lua, next_field, 2);
	return 1;
}

static int describe(lua_State *lua)
{
	const struct record *r = lua_touserdata(lua, 1);
	struct buffer *text = &script_of(lua)->text;
	text->len = 0;
	if (r->layout->type_name.kind)
		text_escape_string(text, r->layout->type_name.text);
	for (unsigned i = 0; i < r->layout->count; i++)
		if (r->values[i].kind && r->layout->names[i]) {
			buffer_printf(text, "%s%s=", text->len ? " " : "", r->layout->names[i]);
			render_literal(text, &r->values[i]);
		}
	lua_pushstring(lua, buffer_string(text));
	return 1;
}

static int refuse_change(lua_State *lua)
{
	return luaL_error(lua,
			  "an event, a pair or a process cannot be changed; put it into a table");
}

void record_start(struct script *s)
{
	static const luaL_Reg methods[] = {
		{ "__index", get_field },
		{ "__newindex", refuse_change },
		{ "__pairs", list_fields },
		{ "__tostring", describe },
		{ 0 },
	};
	luaL_newmetatable(s->lua, RECORD);
	luaL_setfuncs(s->lua, methods, 0);
	/* These take their first argument on trust, so no script may call them by itself. */
	lua_pushliteral(s->lua, RECORD);
	lua_setfield(s->lua, -2, "__metatable");
	s->record_methods = luaL_ref(s->lua, LUA_REGISTRYINDEX);
	lua_newtable(s->lua);
	s->misses = luaL_ref(s->lua, LUA_REGISTRYINDEX);
}

void record_note_misses(struct script *s)
{
	lua_State *lua = s->lua;
	lua_rawgeti(lua, LUA_REGISTRYINDEX, s->misses);
	for (lua_pushnil(lua); lua_next(lua, -2); lua_pop(lua, 1)) {
		struct nearest nearest = { .wanted = lua_tostring(lua, -2) };
		bool is_known = false;
		for (const struct layout *l = s->layouts; l && !is_known; l = l->next) {
			lua_rawgeti(lua, LUA_REGISTRYINDEX, l->places);
			is_known = lua_getfield(lua, -1, nearest.wanted) != LUA_TNIL;
			lua_pop(lua, 2);
			for (unsigned i = 0; i < l->count; i++)
				if (l->names[i])
					nearest_offer(&nearest, l->names[i]);
		}
		s->text.len = 0;
		nearest_describe(&nearest, &s->text);
		if (!is_known)
			terminal_note("%snothing has a field '%s'%s", lua_tostring(lua, -1),
				      nearest.wanted, buffer_string(&s->text));
	}
	lua_pop(lua, 1);
}
