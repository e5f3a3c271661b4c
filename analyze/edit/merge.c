/* What there is to merge, and where each trace belongs. */
#include "analyze/edit/merge.h"

#include <fnmatch.h>

#include "analyze/model/hosts.h"
#include "analyze/model/replay.h"
#include "format/cleanup.h"
#include "libtrace/tape.h"

#define CODE_FACTS "?(@+([0-9]):)code:*"
/* These stand for all hosts where all have them alike, and the second where none differs. */
#define SHARED_FACTS \
	"@(arch|kernel|cpu_model|tick_hz|page_bytes|clock|engine|interval_ns|errno_names|counters|selection|unavailable:*|tag:*)"
#define NAME_FACTS "user:*"

static const struct kerf_value no_host;

void merge_close(struct merge *m)
{
	for (size_t i = 0; i < m->count; i++)
		catalog_free(&m->strands[i].facts);
	free(m->strands);
	free(m->recordings);
}

static int64_t number_in(const struct strand *s, const char *name, int64_t otherwise)
{
	return value_integer(catalog_fact(&s->facts, name) ?: &VALUE_ABSENT, otherwise);
}

static int survey(struct strand *s, struct kerf_err *err)
{
	AUTO(replay_closep) struct replay *replay = NULL;
	AUTO(buffer_free) struct buffer records = { 0 };
	const char *name;
	TRY(replay_open(s->input, s->trace, &replay, err));
	TRY(replay_run(replay));
	for (uint32_t i = 0; (name = kerf_reader_fact_name(replay->reader, i)); i++) {
		struct kerf_value value = replay_fact(replay, name);
		if (fnmatch(CODE_FACTS, name, FNM_EXTMATCH) != 0)
			TRY(catalog_encode_fact(&records, name, &value, err));
	}
	TRY(catalog_decode(&s->facts, records.data, records.len, err));

	const struct kerf_value *whole = catalog_fact(&s->facts, PART_OF_FACT);
	s->id = whole && value_is_integer(whole) ? whole->u
						 : kerf_reader_totals(replay->reader)->recording;
	s->within_ns = MIN(MAX(number_in(s, PART_START_FACT, 0), 0), KERF_MAX_TIME_NS / 4);
	s->is_selection = catalog_fact(&s->facts, SELECTION_FACT);
	s->host = catalog_fact(&s->facts, s->trace->hosts ? HOSTS_FACT : "host") ?: &no_host;
	return 0;
}

int merge_add_trace(struct merge *m, struct input *input, struct kerf_err *err)
{
	TRY(input_keep(input, err));
	if (!ARRAY_RESERVE(m->strands, m->capacity, m->count + input->count))
		return kerf_no_memory(err);
	for (size_t i = 0; i < input->count; i++) {
		m->strands[m->count] =
			(struct strand){ .input = input, .trace = &input->traces[i] };
		TRY(survey(&m->strands[m->count++], err));
	}
	return 0;
}

static int find_recording(struct merge *m, struct strand *s, struct kerf_err *err)
{
	for (s->recording = 0; s->recording < m->recording_count; s->recording++)
		if (m->recordings[s->recording].id == s->id &&
		    m->recordings[s->recording].offset_ns == s->offset_ns)
			return 0;
	int hosts = (int)MAX(s->trace->hosts, 1);
	if (m->host_count + hosts > MAX_HOSTS)
		return kerf_fail(err, E2BIG,
				 "a trace holds at most %d recordings; for more, name their folder",
				 MAX_HOSTS);
	if (!ARRAY_RESERVE(m->recordings, m->recording_capacity, m->recording_count + 1))
		return kerf_no_memory(err);
	m->recordings[m->recording_count++] =
		(struct recording){ s->id, s->offset_ns, m->host_count, hosts, 0, INT64_MIN };
	m->host_count += hosts;
	return 0;
}

/* A clock that has been set while it was recorded was more likely wrong before than after. */
static void note_wall(struct recording *r, const struct strand *s)
{
	const struct wall *wall = &s->trace->wall;
	if (wall->count && wall->pairs[wall->count - 1].time_ns + s->within_ns >= r->paired_ns) {
		r->paired_ns = wall->pairs[wall->count - 1].time_ns + s->within_ns;
		r->wall_ns = wall->pairs[wall->count - 1].offset_ns - s->within_ns;
	}
}

static int compare_starts(const void *a, const void *b)
{
	const struct strand *x = a, *y = b;
	return COMPARE(x->start_ns, y->start_ns) ?: COMPARE(x->recording, y->recording) ?: COMPARE(y->trace->end_ns, x->trace->end_ns);
}

/* One without a wall time counts from the start of the earliest that has one. */
static int set_starts(struct merge *m, struct kerf_err *err)
{
	int64_t first_wall_ns = INT64_MAX;
	for (struct strand *s = m->strands; s < m->strands + m->count; s++) {
		const struct recording *r = &m->recordings[s->recording];
		s->start_ns = r->wall_ns + s->within_ns + s->offset_ns;
		if (r->paired_ns != INT64_MIN)
			first_wall_ns = MIN(first_wall_ns, s->start_ns);
	}
	for (struct strand *s = m->strands; s < m->strands + m->count; s++) {
		if (m->recordings[s->recording].paired_ns != INT64_MIN ||
		    first_wall_ns == INT64_MAX)
			continue;
		if (!s->has_offset)
			return kerf_fail(
				err, EINVAL,
				"%s has no wall time; say how long after the others it starts, as in --offset %s=0",
				s->trace->name, s->trace->path);
		s->start_ns += first_wall_ns;
	}
	qsort(m->strands, m->count, sizeof(*m->strands), compare_starts);
	int64_t origin_ns = m->strands->start_ns;
	m->wall_ns = first_wall_ns == INT64_MAX ? KERF_UNKNOWN : origin_ns;
	for (struct strand *s = m->strands; s < m->strands + m->count; s++)
		if ((long double)s->start_ns - origin_ns + s->trace->end_ns >= KERF_MAX_TIME_NS)
			return kerf_fail(err, ERANGE,
					 "%s ends more than 146 years after the first starts",
					 s->trace->name);
		else
			s->start_ns -= origin_ns;
	return 0;
}

int merge_place(struct merge *m, struct kerf_err *err)
{
	bool has_offset = false;
	for (struct strand *s = m->strands; s < m->strands + m->count; s++) {
		if (llabs(s->offset_ns) > KERF_MAX_TIME_NS / 2)
			return kerf_fail(err, ERANGE, "--offset is at most 73 years");
		TRY(find_recording(m, s, err));
		note_wall(&m->recordings[s->recording], s);
		has_offset |= s->offset_ns != 0;
	}
	if (has_offset && m->recording_count == 1)
		return kerf_fail(
			err, EINVAL,
			"--offset moves one recording against another, and here is only one");
	return set_starts(m, err);
}

static bool is_shared(const struct merge *m, const struct fact *fact)
{
	bool is_name = fnmatch(NAME_FACTS, fact->name, 0) == 0;
	for (size_t i = 0; i < m->count; i++) {
		const struct kerf_value *other = catalog_fact(&m->strands[i].facts, fact->name);
		if (other ? value_compare(other, &fact->held.value) != 0 : !is_name)
			return false;
	}
	return true;
}

static int write_hosts(const struct merge *m, struct edition *e)
{
	struct kerf_value names[MAX_HOSTS] = { 0 };
	bool is_told[MAX_HOSTS] = { false };
	for (const struct strand *s = m->strands; s < m->strands + m->count; s++) {
		const struct recording *r = &m->recordings[s->recording];
		if (TAKE(is_told[r->first_host], true))
			continue;
		for (uint32_t i = 0; i < (uint32_t)r->host_count; i++)
			names[r->first_host + i] = s->trace->hosts ? s->host->items[i] : *s->host;
		for (const struct fact *fact = s->facts.facts;
		     fact < s->facts.facts + s->facts.fact_count; fact++)
			if (fnmatch("@(" SHARED_FACTS "|" NAME_FACTS ")", fact->name,
				    FNM_EXTMATCH) == 0 &&
			    is_shared(m, fact))
				TRY(edition_fact(e, fact->name, fact->held.value));
	}
	return edition_fact(e, HOSTS_FACT, value_array(names, (size_t)m->host_count));
}

int merge_write_facts(const struct merge *m, struct edition *e)
{
	const struct strand *first = m->strands;
	if (m->recording_count > 1) {
		TRY(m->wall_ns < 0 ? 0 : edition_fact(e, "wall_ns", value_signed(m->wall_ns)));
		return write_hosts(m, e);
	}
	static const char *const starts[] = { "wall_ns", "start_ns" };
	for (size_t i = 0; i < COUNT_OF(starts); i++)
		if (catalog_fact(&first->facts, starts[i]))
			TRY(edition_fact(e, starts[i], *catalog_fact(&first->facts, starts[i])));
	TRY(edition_fact(e, PART_START_FACT, value_signed(first->within_ns)));
	return edition_fact(e, PART_OF_FACT, (struct kerf_value){ KERF_POINTER, .u = first->id });
}
