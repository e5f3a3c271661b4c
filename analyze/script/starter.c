#include "analyze/script/starter.h"

#include <inttypes.h>

#include "analyze/script/record.h"
#include "analyze/tables/spelling.h"
#include "libtrace/state/checkpoint.h"

static void put_string(struct buffer *out, const char *text)
{
	buffer_byte(out, '"');
	for (const uint8_t *at = (const uint8_t *)text; *at; at++)
		buffer_printf(out,
			      *at < ' ' || *at > '~'	  ? "\\x%02x"
			      : *at == '"' || *at == '\\' ? "\\%c"
							  : "%c",
			      *at);
	buffer_byte(out, '"');
}

static bool is_name(const char *name)
{
	static const char keywords[] =
		" and break do else elseif end false for function goto if in local nil not or repeat return then true until while ";
	const char *at = strlen(name) > 1 ? strstr(keywords, name) : NULL;
	while (at && (at[-1] != ' ' || at[strlen(name)] != ' '))
		at = strstr(at + 1, name);
	return spelling_is_plain(name) && !strchr("0123456789", *name) && !at;
}

static void put_field(struct buffer *out, const struct kerf_field *field, bool is_label)
{
	AUTO(buffer_free) struct buffer name = { 0 };
	buffer_printf(&name, "%s%s%s", !is_label && record_hides(field->name) ? "field_" : "",
		      field->name, is_label ? "_text" : "");
	if (!spelling_is_plain(buffer_string(&name)) || !is_name(name.data)) {
		buffer_text(out, ", e[");
		put_string(out, buffer_string(&name));
		buffer_byte(out, ']');
	} else {
		buffer_printf(out, ", e.%s", name.data);
	}
}

/* A name is a glob to kerf.on. */
static void put_type(struct buffer *out, const struct kerf_type *type)
{
	AUTO(buffer_free) struct buffer glob = { 0 };
	for (const char *at = type->name; *at; at++)
		buffer_printf(&glob, strchr("*?[\\", *at) ? "\\%c" : "%c", *at);
	buffer_text(out, "kerf.on(");
	put_string(out, buffer_string(&glob));
	buffer_text(out, ", function(e)\n  count(");
	put_string(out, type->name);
	buffer_text(out, ")\n  -- print(e.time_ns, e.pid, e.comm");
	for (const struct kerf_field *f = type->fields; f < type->fields + type->field_count; f++)
		put_field(out, f, f->label_count);
	buffer_text(out, ")\nend)\n\n");
}

int starter_write(struct buffer *out, struct selection *selection, const struct survey *survey,
		  struct kerf_err *err)
{
	const struct kerf_reader *reader = selection->replay->reader;
	AUTO(slots_free) struct slots written = { 0 };
	buffer_text(out, "-- Counts each type of event.\n"
			 "-- Run it with: kerf script FILE THIS.lua\n"
			 "local counts, names = {}, {}\n\n"
			 "local function count(name)\n"
			 "  if not counts[name] then names[#names + 1] = name end\n"
			 "  counts[name] = (counts[name] or 0) + 1\n"
			 "end\n\n");
	for (uint32_t id = 0; id < kerf_reader_type_count(reader); id++) {
		const struct kerf_type *type = kerf_reader_type(reader, id);
		struct kerf_value name = value_string(type ? type->name : "");
		if (!type || !kerf_reader_type_events(reader, id) || checkpoint_owns(type) ||
		    type_attribute(type, "bookkeeping") || !selection_has_type(selection, type) ||
		    slots_find(&written, value_hash(0, &name)))
			continue;
		out->failed |= !slots_add_number(&written, value_hash(0, &name), 1);
		put_type(out, type);
	}
	for (const struct offer *offer = survey->offers; offer < survey->offers + survey->count;
	     offer++)
		if (offer->kind == OFFER_PAIR) {
			buffer_text(out, "-- kerf.on_pair(");
			put_string(out, offer->text);
			buffer_text(out,
				    ", function(p) print(p.name, p.key, p.duration_ns) end)\n");
		}
	buffer_text(out, "\nkerf.on_end(function()\n"
			 "  local result = kerf.table(\"event\", \"count\")\n"
			 "  for _, name in ipairs(names) do result:row(name, counts[name]) end\n"
			 "end)\n");
	return buffer_check(out, err);
}
