#include "analyze/commands/editing.h"

#include <inttypes.h>

#include "analyze/commands/rows.h"
#include "libtrace/stream/snapshot.h"

#define MOST_LEVEL 19

int editing_open(struct editing *e, struct call *call, const char *path)
{
	size_t level = 0;
	if (!path)
		return kerf_fail(&call->err, EINVAL,
				 "-o names the trace to write, as in -o new.kerf");
	TRY(call_count(call, OPT_LEVEL, "--level", MOST_LEVEL, &level));
	TRY(staging_open_file(&e->staging, path, &call->err));
	return edition_open(&e->edition, e->staging.fd, strcmp(path, "-") ? path : "the output",
			    (int)level, &call->err);
}

int editing_commit(struct editing *e)
{
	TRY(staging_commit(&e->staging, e->edition.err));
	if (isatty(STDERR_FILENO) && *e->staging.part)
		terminal_note("%" PRIu64 " event%s in %s", e->edition.events,
			      e->edition.events == 1 ? "" : "s", e->edition.name);
	return 0;
}

void editing_close(struct editing *e)
{
	edition_close(&e->edition);
	staging_close(&e->staging);
}

int editing_excerpt(struct editing *e, struct call *call, struct excerpt_request request)
{
	AUTO(buffer_free) struct buffer selection = { 0 };
	call_describe_selection(call, &selection);
	request.edition = &e->edition;
	request.selection_text = buffer_string(&selection);
	TRY(excerpt_write(&request, &call->query, &call->input));
	if (!request.any_event && !selection_is_empty(&call->query.selection))
		TRY(rows_explain_silence(call, request.any_type));
	return editing_commit(e);
}

int editing_fetch(struct call *call, const char *socket_path, int64_t last_ns)
{
	struct input *input = &call->input;
	struct selection *selection = &call->query.selection;
	AUTO_CLOSE int fd = import_scratch_file(&call->err);
	TRY(fd);
	TRY(snapshot_fetch(socket_path, last_ns, fd, "a temporary file", &call->err));
	TRY(input_adopt(input, TAKE_FD(fd), "the snapshot", &call->err));
	input->traces->offset = 0;
	selection->syntax.input = input;
	TRY(replay_survey(input, input->traces, &call->err));
	if (last_ns && last_ns < input->traces->end_ns && !selection->from.kind)
		selection->from = (struct moment){ MOMENT_TRACE, input->traces->end_ns - last_ns };
	return 0;
}
