#include "analyze/export/export.h"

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
	for (size_t done = 0; done < bytes->len;) {
		ssize_t wrote = write(fd, bytes->data + done, bytes->len - done);
		if (wrote < 0)
			return kerf_fail(e->err, errno, "cannot write the output: %m");
		done += (size_t)wrote;
	}
	bytes->len = 0;
	return 0;
}
