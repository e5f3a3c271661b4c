#include "analyze/edit/edition.h"

#include "format/cleanup.h"

int edition_check(const struct edition *e, int result)
{
	return result < 0
		       ? kerf_fail(e->err, -result, "cannot write %s: %s", e->name, e->err->message)
		       : result;
}

int edition_open(struct edition *e, int fd, const char *name, int level, struct kerf_err *err)
{
	e->name = name;
	e->err = err;
	TRY(kerf_writer_open_fd(fd, KERF_WRITE_THREAD, &e->writer, err));
	if (level)
		writer_set_level(e->writer, level);
	return 0;
}

void edition_close(struct edition *e)
{
	struct writer_totals totals;
	if (e->writer)
		writer_abandon(e->writer, &totals, NULL);
	slots_free(&e->types);
}

int edition_finish(struct edition *e, int64_t end_ns)
{
	struct writer_totals totals;
	return edition_check(e, writer_close(TAKE_PTR(e->writer), end_ns, &totals, e->err));
}

int edition_type(struct edition *e, const struct kerf_type *description,
		 const struct kerf_type **ret)
{
	AUTO(buffer_free) struct buffer record = { 0 };
	if (writer_owns_type(e->writer, description, ret))
		return 0;
	TRY(edition_check(e, catalog_encode_type(&record, description, 0, e->err)));
	struct kerf_value bytes = value_text(record.data, record.len);
	const struct slot *slot = slots_find(&e->types, value_hash(0, &bytes));
	if (slot) {
		*ret = slot->item;
		return 0;
	}
	TRY(edition_check(e, kerf_writer_add_type(e->writer, description, ret, e->err)));
	return slots_add(&e->types, value_hash(0, &bytes), (void *)*ret) ? 0
									 : kerf_no_memory(e->err);
}

int edition_fact(struct edition *e, const char *name, struct kerf_value value)
{
	return edition_check(e, kerf_writer_set_fact(e->writer, name, &value, e->err));
}
