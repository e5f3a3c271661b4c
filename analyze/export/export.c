#include "analyze/export/export.h"

#include "libtrace/tape.h"
#include "libtrace/writer.h"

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

int export_damage(const struct export *e, const struct gap *gap,
		  int (*put)(void *context, const struct run *event), void *context)
{
	static const uint16_t first;
	static const struct kerf_origin nowhere = { KERF_UNKNOWN, KERF_UNKNOWN, KERF_UNKNOWN };
	const struct selection *s = &e->query->selection;
	const struct kerf_reader *reader = s->replay->reader;
	const struct kerf_type *type = kerf_reader_type(reader, CHECKPOINT_TYPES);
	if (!gap->is_damage || gap->until_ns < s->from_ns || gap->from_ns >= s->to_ns || !type ||
	    strcmp(type->name, writer_loss_type.name) != 0 ||
	    type->field_count != writer_loss_type.field_count)
		return 0;

	const struct kerf_value any_source = value_string("output");
	const uint64_t cells[] = { 0, (uint64_t)gap->count, (uint64_t)gap->until_ns };
	const uint8_t is_known[] = { gap->count >= 0, gap->until_ns != INT64_MAX };
	struct kerf_column columns[] = {
		{ .cells = &cells[0], .dictionary = &any_source, .dictionary_size = 1 },
		{ .cells = &cells[1], .present = &is_known[0] },
		{ .cells = &cells[2], .present = &is_known[1] },
	};
	const int64_t time_ns = MAX(MAX(gap->from_ns, s->from_ns), MIN(0, gap->until_ns));
	struct group group = { type, 1, .columns = columns };
	const struct kerf_batch batch = { .rows = 1,
					  .times_ns = &time_ns,
					  .group_of = &first,
					  .origin_of = &first,
					  .groups = &group,
					  .origins = &nowhere };
	return put(context, &(struct run){ &batch, &group, 0, 0, 1 });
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
