#include "analyze/commands/tabling.h"

#include "analyze/commands/rows.h"

int tabling_start(struct call *call, struct tables *tables)
{
	tables->input = &call->input;
	tables->select = call_select;
	tables->context = call;
	TRY(input_keep(&call->input, &call->err));
	return schema_start(&tables->schema, &call->err);
}

int tabling_learn(struct call *call, struct tables *tables, struct trace *trace)
{
	struct selection *s = &call->query.selection;
	TRY(selection_open(s, &call->input, trace, &call->err));
	TRY(replay_run(s->replay));
	TRY(selection_review(s, false));
	TRY(selection_is_empty(s) ? 0 : survey_glance(&call->query.known, s->replay));
	for (uint32_t id = 0; id < kerf_reader_type_count(s->replay->reader); id++) {
		const struct kerf_type *type = kerf_reader_type(s->replay->reader, id);
		tables->has_selected_type |= type && selection_has_type(s, type);
	}
	return schema_learn(&tables->schema, s->replay->reader, &call->err);
}

int tabling_check(struct call *call, const struct tables *tables)
{
	struct selection *s = &call->query.selection;
	selection_close(s);
	TRY(selection_diagnose(s, &call->query.known, call->input.voice, &call->err));
	return s->types && !tables->has_selected_type ? rows_explain_silence(call, false) : 0;
}

int tabling_open(struct call *call, struct tables *tables)
{
	TRY(tabling_start(call, tables));
	for (size_t i = 0; i < call->input.count; i++)
		TRY(tabling_learn(call, tables, &call->input.traces[i]));
	return tabling_check(call, tables);
}

void tabling_note_losses(const struct call *call, const struct sources *sources)
{
	/* The range is that of the last trace, and a wall time is another in each. */
	const struct selection *s = &call->query.selection;
	bool is_one_range = call->input.count == 1;
	for (size_t i = 0; i < call->input.count; i++)
		rows_note_losses(&call->input.traces[i], sources,
				 is_one_range ? s->from_ns : INT64_MIN,
				 is_one_range ? s->to_ns : INT64_MAX);
}
