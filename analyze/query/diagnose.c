/* Saying why a measure has no answer, or could mean two things. */
#include <inttypes.h>

#include "analyze/model/spelling.h"
#include "analyze/query/query.h"
#include "format/cleanup.h"
#include "format/text.h"

#define KINDS(a, b) (1u << (a) | 1u << (b))

static void list_spellings(struct buffer *out, const struct pattern *pattern, const char *field)
{
	for (unsigned i = 0; i < pattern->spelling_count; i++) {
		buffer_text(out, out->len ? " or " : "");
		type_spell(out, pattern->spellings[i]);
		buffer_printf(out, "%s%s", field ? "." : "", field ?: "");
	}
}

/* path is NULL unless the same text has also named a variable. */
static int check_one_meaning(const struct pattern *pattern, const char *field,
			     const struct path *path, struct kerf_err *err)
{
	if (pattern->regex || pattern->spelling_count + (path != NULL) < 2)
		return 0;
	AUTO(buffer_free) struct buffer text = { 0 };
	list_spellings(&text, pattern, field);
	if (path) {
		buffer_text(&text, " or var:");
		path_spell(&text, path, false);
	}
	return place_fail(pattern->place, err, "this could mean %s; write the one you want",
			  buffer_string(&text));
}

static int no_such_type(const struct pattern *pattern, const struct survey *known,
			struct kerf_err *err)
{
	AUTO(buffer_free) struct buffer hint = { 0 };
	survey_suggest(known, 1u << OFFER_TYPE, pattern->word, &hint);
	return place_fail(pattern->place, err, "no type of event %s '%s'%s",
			  pattern->regex ? "matches" : "is called", pattern->word,
			  buffer_string(&hint));
}

static int no_such_constructors(const struct pair_spec *pair, const struct survey *known,
				struct kerf_err *err)
{
	AUTO(buffer_free) struct buffer path = { 0 }, shape = { 0 }, hint = { 0 };
	path_spell(&path, &pair->path, false);
	path_spell(&shape, &pair->path, true);
	if (!pair->saw_variable) {
		survey_suggest(known,
			       pair->has_types ? KINDS(OFFER_VARIABLE, OFFER_TYPE)
					       : 1u << OFFER_VARIABLE,
			       buffer_string(&path), &hint);
		return place_fail(pair->place, err, "no variable%s is called '%s'%s",
				  pair->has_types ? " or type of event" : "", buffer_string(&path),
				  buffer_string(&hint));
	}
	for (size_t i = 0; known && i < known->count; i++)
		if (*known->offers[i].holds &&
		    !strcmp(known->offers[i].text, buffer_string(&shape)))
			buffer_printf(&hint, "; it holds %s", known->offers[i].holds);
	return place_fail(pair->place, err, "%s is never assigned %s%s", buffer_string(&path),
			  pair->constructors[pair->saw_constructors[PAIR_BEGIN]],
			  buffer_string(&hint));
}

static int check_pair(const struct pairing *pairing, bool needs_matches, const struct survey *known,
		      struct kerf_err *err)
{
	const struct pair_spec *pair = pairing->spec;
	bool as_types = pair->has_types &&
			(!pair->has_path ||
			 (pair->types[PAIR_BEGIN].declared && !pair->saw_constructors[PAIR_BEGIN]));
	if (pair->has_types && pair->saw_constructors[PAIR_BEGIN])
		TRY(check_one_meaning(&pair->types[PAIR_BEGIN], NULL, &pair->path, err));
	for (int side = 0; side < 2 && as_types; side++) {
		TRY(check_one_meaning(&pair->types[side], NULL, NULL, err));
		if (!pair->types[side].declared)
			return no_such_type(&pair->types[side], known, err);
	}
	if (pair->has_path && !as_types &&
	    !(pair->saw_constructors[PAIR_BEGIN] && pair->saw_constructors[PAIR_END]))
		return no_such_constructors(pair, known, err);
	if (pair->builtin && !pairing->begins && !pairing->ends)
		return place_fail(pair->place, err, "the trace has no %s: %s", pair->builtin->name,
				  pair->is_recorded ? "they were recorded, but none happened"
						    : pair->builtin->absence);
	if (pairing->matches || (pairing->begins && !needs_matches))
		return 0;
	return place_fail(
		pair->place, err,
		"none of the %" PRIu64 " begins matches one of the %" PRIu64 " ends%s",
		pairing->begins, pairing->ends,
		pair->builtin || !pairing->begins || !pairing->ends ? ""
		: as_types && !pair->field_count
			? "; without key fields, a pair is matched within one thread"
			: "; their keys must be equal, and a pointer matches in other processes only with --global");
}

static int no_such_values(const struct measure *m, struct kerf_err *err)
{
	const struct measure_spec *spec = m->spec;
	AUTO(buffer_free) struct buffer name = { 0 }, hint = { 0 };
	const char *what = spec->has_field ? "variable or field" : "variable";
	if (!spec->has_path && spec->has_events)
		return no_such_type(&spec->event_type, &m->query->known, err);
	if (!spec->has_path) {
		what = "field";
		buffer_printf(&name, "%s.%s", spec->field_type.word, spec->field);
	} else {
		const struct path *path = &spec->path;
		for (uint32_t i = spec->path.count; i--;)
			if (spec->path.steps[i].kind == TERM_PATH && !m->inner_seen[i])
				path = &spec->path.steps[i].path;
		path_spell(&name, path, false);
	}

	if (spec->change && spec->path.count == 1)
		buffer_text(&hint, "; for events a second, write rate(count(TYPE))");
	for (const struct builtin_pair *const *pair = builtin_pairs; *pair; pair++)
		if (!strcmp((*pair)->name, buffer_string(&name)))
			buffer_printf(&hint, "; for that pair, write duration(%s)", (*pair)->name);
	unsigned kinds = spec->has_events ? KINDS(OFFER_VARIABLE, OFFER_TYPE)
					  : KINDS(OFFER_VARIABLE, OFFER_FIELD);
	survey_suggest(&m->query->known, kinds, buffer_string(&name), &hint);
	return place_fail(spec->place, err, "no %s is called '%s'%s",
			  spec->has_events ? "type of event or variable" : what,
			  buffer_string(&name), buffer_string(&hint));
}

static int no_such_counter(const struct measure *m, struct kerf_err *err)
{
	const struct measure_spec *spec = m->spec;
	const struct counter_metric *metric =
		metric_find(spec->place.at, strcspn(spec->place.at, ":) +-*/<>=!"));
	AUTO(survey_free) struct survey survey = { .wants_counters = true };
	AUTO(buffer_free) struct buffer hint = { 0 };
	if (m->absent)
		return place_fail(
			spec->place, err,
			"%s was never counted: the hardware had no counter free for it, or "
			"it could not be read",
			spec->counter);
	if (metric)
		return place_fail(
			spec->place, err,
			"the trace lacks the counters for %s; 'kerf record -c %s' takes them, "
			"on a machine that has them",
			metric->name, metric->set);
	if (m->from_fields && m->query->input->traces->offset >= 0)
		TRY(survey_read(&survey, m->query->input, err));
	survey_suggest(&survey, 1u << OFFER_COUNTER, spec->counter, &hint);
	return place_fail(spec->place, err, "the trace has no counter '%s'%s", spec->counter,
			  buffer_string(&hint));
}

static int check_values(const struct measure *m, struct kerf_err *err)
{
	const struct measure_spec *spec = m->spec;
	if (spec->counter && !m->values)
		return no_such_counter(m, err);
	const struct pattern *pattern = spec->has_field ? &spec->field_type : &spec->event_type;
	TRY(check_one_meaning(pattern, spec->field, m->from_variables ? &spec->path : NULL, err));
	if (!m->from_variables && !pattern->declared)
		return no_such_values(m, err);
	if (spec->needs_no_values || m->changes)
		return 0;

	if (m->values && m->values == m->non_numbers)
		return place_fail(
			spec->place, err,
			"this holds no numbers; count() counts its values, and duration(PATH, Begin, End) pairs constructors");
	if (m->values)
		return place_fail(
			spec->place, err,
			"a change needs two values of one key, and no key has more than one");
	if (m->absent)
		return place_fail(spec->place, err,
				  "this field is unknown in all %" PRIu64 " events that have it",
				  m->absent);
	return place_fail(spec->place, err, "this field was recorded, but no event has it%s",
			  selection_is_empty(&m->query->selection) ? "" : " in the selection");
}

static bool has_answer(const struct measure *m)
{
	for (const struct tally *tally = m->tallies; tally; tally = tally->next)
		if (tally->summary.count || tally->held_ns > 0)
			return true;
	return m->spec->needs_no_values || m->has_answered;
}

static int keeps_none(const struct measure *m, struct kerf_err *err)
{
	uint64_t unmatched[2] = { 0 };
	for (const struct tally *tally = m->tallies; tally; tally = tally->next)
		for (int side = 0; side < 2; side++)
			unmatched[side] += tally->unmatched[side];
	if (unmatched[PAIR_BEGIN] || unmatched[PAIR_END])
		return place_fail(
			m->spec->place, err,
			"the selection keeps no whole pair, but only unmatched begins (%" PRIu64
			") and ends (%" PRIu64 ")",
			unmatched[PAIR_BEGIN], unmatched[PAIR_END]);
	return place_fail(m->spec->place, err,
			  "this has values, but the selection keeps none of them");
}

static void warn(const struct measure *m)
{
	const struct voice *voice = m->query->input->voice;
	const char *text = m->spec->place.text;
	if (m->is_contested && !m->query->selection.global && !m->query->selection.each_process)
		voice->note(
			"%s: several processes assign this under one pointer, which may mean a different thing in each; "
			"--by pid keeps them apart",
			text);
	bool is_emptied = m->spec->needs_no_values && !m->tallies && !m->has_answered;
	/* What lies outside the times may not have been read. */
	if (is_emptied && (m->query->selection.from.kind || m->query->selection.to.kind))
		voice->note("%s: the selection keeps none", text);
	else if (is_emptied && (m->changes || m->pairing.matches))
		voice->note("%s: the selection keeps none of the %" PRIu64 " that there are", text,
			    m->changes + m->pairing.matches);
	if (m->spec->needs_no_values && m->absent && !m->values)
		voice->note("%s: this field is unknown in all %" PRIu64 " events that have it",
			    text, m->absent);
	const struct names *names = &m->query->selection.syntax.names;
	for (unsigned i = 0; i < names->count; i++)
		if (names->list[i].meaning == MEANS_VALUE && names->list[i].meets_time &&
		    strcmp(m->unit ?: "", "ns") != 0)
			voice->note("%s is compared with a time, and so is taken to be in ns",
				    text);
	if (m->non_numbers)
		voice->note("%s: %" PRIu64 " values are not numbers, and are left out", text,
			    m->non_numbers);
	if (m->uncounted)
		voice->note("%s: %s has no count for %" PRIu64
			    " of the processes or CPUs, which are left out",
			    text, m->spec->counter, m->uncounted);
	if (m->is_lower_bound)
		voice->note("%s is a lower bound: some pairs end whose begins are not in the trace",
			    text);
}

static int check_measure(const struct measure *m, struct kerf_err *err)
{
	const struct measure_spec *spec = m->spec;
	bool needs_matches = spec->kind == MEASURE_DURATION && !spec->needs_no_values;
	TRY(spec->pair ? check_pair(&m->pairing, needs_matches, &m->query->known, err)
		       : check_values(m, err));
	return has_answer(m) ? 0 : keeps_none(m, err);
}

int formula_diagnose(const struct query *q, const struct formula *f, struct kerf_err *err)
{
	if (f->kind == FORMULA_OPERATION)
		return formula_diagnose(q, f->left, err) ?: formula_diagnose(q, f->right, err);
	return f->measure ? check_measure(&q->measures[f->measure->index], err) : 0;
}

int selection_diagnose(const struct selection *s, const struct survey *known,
		       const struct voice *voice, struct kerf_err *err)
{
	const struct names *names = &s->syntax.names;
	TRY(names_check(names, err));
	for (const struct name *name = names->list; name < names->list + names->count; name++)
		if (name->meaning == MEANS_FIELD && name->meets_time && !name->holds_time)
			voice->note("%s is compared with a time, and so is taken to be in ns",
				    name->word);
	return s->during ? check_pair(s->during, false, known, err) : 0;
}

static void mention_losses(const struct query *q, struct kerf_err *err)
{
	struct lost lost = { 0 };
	for (size_t i = 0; i < q->input->count; i++)
		losses_sum(&q->input->traces[i].losses, NULL, KERF_UNKNOWN, INT64_MIN, INT64_MAX,
			   &lost);
	if (lost_any(lost))
		error_describe(err, EINVAL,
			       "%s\n  The trace has lost events; 'kerf info' tells which.",
			       err->message);
}

int query_diagnose(struct query *q, struct kerf_err *err)
{
	int r = selection_diagnose(&q->selection, &q->known, q->input->voice, err);
	for (size_t i = 0; r == 0 && i < q->selection.syntax.measure_count; i++)
		if (q->is_lenient || (r = check_measure(&q->measures[i], err)) == 0)
			warn(&q->measures[i]);
	if (r == -EINVAL)
		mention_losses(q, err);
	return r;
}
