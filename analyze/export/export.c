#include "analyze/export/export.h"

#include "libtrace/tape.h"

int export_open(struct export *e)
{
	TRY(selection_open(&e->query->selection, e->input, e->input->traces, e->err));
	export_replay(e)->needs_processes = true;
	return 0;
}

bool export_wants(const struct export *e, const struct kerf_type *type, bool *fields)
{
	struct selection *s = &e->query->selection;
	bool is_wanted =
		selection_has_type(s, type) && (s->types || !type_attribute(type, "bookkeeping"));
	if (is_wanted)
		memset(fields, true, type->field_count);
	return is_wanted;
}

int export_write(const struct export *e, int fd, struct buffer *bytes)
{
	TRY(buffer_check(bytes, e->err));
	int result = tape_write_to_fd(&fd, bytes->data, bytes->len, e->err);
	if (result < 0)
		return kerf_fail(e->err, -result, "cannot write the output: %m");
	bytes->len = 0;
	return 0;
}
