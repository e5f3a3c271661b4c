#include "analyze/model/survey.h"

#include <inttypes.h>

#include "analyze/model/counter_reads.h"
#include "analyze/model/pairs.h"
#include "analyze/model/spelling.h"
#include "format/cleanup.h"
#include "format/code.h"
#include "format/text.h"
#include "format/units.h"
#include "libtrace/state/checkpoint.h"

#define MAX_LISTED_BYTES 200

static const char *const kind_names[] = { "",	     "integer", "integer", "float",
					  "boolean", "pointer", "string",  "bytes",
					  "array",   "stack",	"nested" };

struct surveying {
	struct survey *survey;
	struct replay *replay;
	struct buffer text;
	struct arena scratch;
	struct counter_plan *counter_plans; /* by type id */
	size_t plan_capacity;
};

static void surveying_free(struct surveying *s)
{
	buffer_free(&s->text);
	arena_free(&s->scratch);
	free(s->counter_plans);
}

void survey_free(struct survey *survey)
{
	free(survey->offers);
	slots_free(&survey->by_text);
	arena_free(&survey->arena);
}

/* Adds a word to a list of words, once. */
static bool list_word(struct arena *arena, const char **list, const char *word)
{
	size_t len = strlen(word);
	for (const char *at = *list; *at; at += strspn(at, ", ")) {
		size_t listed = strcspn(at, ",");
		if (listed == len && !strncmp(at, word, len))
			return true;
		at += listed;
	}
	if (!len || strlen(*list) > MAX_LISTED_BYTES)
		return true;
	char *longer = arena_take(arena, strlen(*list) + len + 3);
	if (longer) {
		stpcpy(stpcpy(stpcpy(longer, *list), **list ? ", " : ""), word);
		*list = longer;
	}
	return longer;
}

/* Adds to the offer whose text is in s->text, and empties that. */
static int offer(struct surveying *s, struct offer more)
{
	struct survey *survey = s->survey;
	struct kerf_value text = value_string(buffer_string(&s->text));
	uint64_t hash = value_hash(more.kind, &text);
	const struct slot *slot = slots_find(&survey->by_text, hash);
	size_t place = slot ? slot->number - 1 : survey->count;
	s->text.len = 0;
	TRY(buffer_check(&s->text, s->replay->err));
	if (!slot && more.kind == OFFER_VARIABLE && survey->variable_count++ >= SURVEY_MAX_SHAPES) {
		survey->is_partial = true;
		return 0;
	}
	if (!slot) {
		struct offer fresh = { .kind = more.kind, .holds = "" };
		fresh.text = arena_text(&survey->arena, text.text, text.size);
		fresh.unit =
			more.unit ? arena_text(&survey->arena, more.unit, strlen(more.unit)) : NULL;
		if (!fresh.text || !ARRAY_RESERVE(survey->offers, survey->capacity, place + 1) ||
		    !slots_add_number(&survey->by_text, hash, place + 1))
			return kerf_no_memory(s->replay->err);
		survey->offers[survey->count++] = fresh;
	}
	struct offer *known = &survey->offers[place];
	known->events += more.events;
	known->numeric |= more.numeric;
	return list_word(&survey->arena, &known->holds, more.holds ?: "")
		       ? 0
		       : kerf_no_memory(s->replay->err);
}

/* Whether a query would also take this path for a field of a type. */
static bool is_also_field(struct surveying *s, const struct path *path)
{
	const struct kerf_reader *reader = s->replay->reader;
	const char *words[2] = { 0 };
	for (uint32_t i = 0; path->count == 2 && i < 2; i++)
		if (path->steps[i].kind == TERM_LITERAL && key_is_name(&path->steps[i].literal))
			words[i] = arena_text(&s->scratch, path->steps[i].literal.text,
					      path->steps[i].literal.size);
	if (words[0] && words[1] && builtin_pair_with(words[0], words[1]))
		return true;
	for (uint32_t id = 0; words[0] && words[1] && id < kerf_reader_type_count(reader); id++) {
		const struct kerf_type *type = kerf_reader_type(reader, id);
		if (type && type_field(type, words[1]) >= 0 &&
		    pattern_matches(&(struct pattern){ .word = words[0] }, type))
			return true;
	}
	return false;
}

/* 1 if the text is a statement. type has its fields, if it is a format. */
static int offer_statement(struct surveying *s, const char *text, const struct kerf_type *type,
			   uint64_t events)
{
	struct scan scan = scan_over(text, &s->scratch);
	scan.conversions = type;
	struct statement statement = statement_parse(&scan);
	if (scan.fault || (type && statement.fields != (int)type->field_count))
		return 0;
	if (statement.action == ASSIGN_NIL)
		return 1;

	const struct term *value = &statement.values[0],
			  *last = &statement.target.steps[statement.target.count - 1];
	enum kerf_kind kind = value->kind == TERM_FIELD && type ? type->fields[value->field].kind
								: value->literal.kind;
	struct offer more = { .kind = OFFER_VARIABLE,
			      .holds = kind_names[kind],
			      .events = events,
			      .numeric = kind <= KERF_BOOL };
	if (statement.action == ASSIGN_CONSTRUCT)
		more.holds = scan_copy(&scan, value->literal.text, value->literal.size);
	if (more.numeric && last->kind == TERM_LITERAL && last->literal.kind == KERF_STRING)
		more.unit = unit_of_name(last->literal.text, last->literal.size);
	buffer_text(&s->text, is_also_field(s, &statement.target) ? "var:" : "");
	path_spell(&s->text, &statement.target, true);
	TRY(offer(s, more));
	return 1;
}

static int on_bind(void *context UNUSED, const struct kerf_type *type, bool *fields)
{
	return assigner_wants(type) && type->name[0] != '#' ? (fields[0] = true) : 0;
}

static int on_run(void *context, const struct run *run)
{
	struct surveying *s = context;
	for (uint32_t i = 0; i < run->count; i++) {
		struct kerf_value text = group_value(run->group, 0, run->event + i);
		arena_reset(&s->scratch);
		const char *copy = arena_text(&s->scratch, text.text, text.size);
		TRY(copy ? offer_statement(s, copy, NULL, 1) : kerf_no_memory(s->replay->err));
	}
	return 0;
}

static int bind_counters(void *context, const struct kerf_type *type, bool *fields)
{
	struct surveying *s = context;
	if (!ARRAY_RESERVE(s->counter_plans, s->plan_capacity, type->id + 1))
		return kerf_no_memory(s->replay->err);
	return counter_plan_make(&s->counter_plans[type->id], type, fields);
}

static int offer_counter(struct surveying *s, const struct run *event)
{
	struct survey *survey = s->survey;
	const struct counter_plan *plan = &s->counter_plans[event->group->type->id];
	struct kerf_value name = counter_name_of(plan, event);
	struct counter_read read = counter_read_of(plan, event);
	struct offer more = { .kind = OFFER_COUNTER, .events = 1 };
	size_t before = survey->count;
	if (!name.kind || survey->counter_count == SURVEY_MAX_COUNTERS)
		return 0;
	text_escape(&s->text, name.text, name.size, "");
	TRY(offer(s, more));
	if (survey->count == before)
		return 0;
	struct offer *fresh = &survey->offers[before];
	survey->counters[survey->counter_count++] = fresh->text;
	return counter_keep_unit(&read, fresh->text, &survey->arena, &fresh->unit)
		       ? 0
		       : kerf_no_memory(s->replay->err);
}

static int on_counters(void *context, const struct run *run)
{
	for (struct run event = run_first(run); run_has(run, &event); run_step(&event))
		TRY(offer_counter(context, &event));
	return 0;
}

static int offer_builtin(struct surveying *s, const struct builtin_pair *kind, uint64_t events)
{
	for (int i = 0; i < DERIVED_COUNT; i++) {
		const struct derived_field *field = &derived_fields[i];
		if (!(kind->fields >> i & 1))
			continue;
		buffer_text(&s->text, kind->name);
		TRY(offer(s, (struct offer){ .kind = OFFER_PAIR,
					     .holds = field->name,
					     .events = TAKE(events, 0) }));
		if (!field->is_number)
			continue;
		buffer_printf(&s->text, "%s.%s", kind->name, field->name);
		TRY(offer(s, (struct offer){ .kind = OFFER_FIELD,
					     .holds = "integer",
					     .unit = field->unit,
					     .numeric = true }));
	}
	return 0;
}

static int offer_type(struct surveying *s, const struct kerf_type *type, uint64_t events)
{
	static const char *const roles[] = { "", "key", "level", "cumulative", [KERF_MOMENT] = "" };
	const char *span = type_attribute(type, "begins");
	s->survey->has_stacks |= !strcmp(type->name, STACK_TYPE);
	if (span || !strcmp(type->name, "proc:exit")) {
		buffer_text(&s->text, span ? "span" : "process");
		s->survey->has_spans |= span != NULL;
		TRY(offer(s,
			  (struct offer){ .kind = OFFER_PAIR, .holds = span, .events = events }));
	}
	for (const struct builtin_pair *const *kind = builtin_pairs; *kind; kind++)
		if ((*kind)->begins_with && (*kind)->begins_with(*kind, type))
			TRY(offer_builtin(s, *kind, events));
	type_spell(&s->text, type->name);
	TRY(offer(s, (struct offer){ .kind = OFFER_TYPE, .events = events }));

	for (uint32_t i = 0; i < type->field_count; i++) {
		const struct kerf_field *field = &type->fields[i];
		const char *const words[] = { kind_names[field->kind], roles[field->role] };
		for (size_t w = 0; w < COUNT_OF(words); w++) {
			type_spell(&s->text, type->name);
			buffer_text(&s->text, ".");
			text_escape_string(&s->text, field->name);
			TRY(offer(s, (struct offer){ .kind = OFFER_FIELD,
						     .holds = words[w],
						     .unit = field->unit,
						     .events = w ? 0 : events,
						     field->kind <= KERF_BOOL }));
		}
	}
	return 0;
}

/* Whether b is a with a word for a begin replaced by its opposite. */
static bool are_opposites(const char *a, size_t a_len, const char *b, size_t b_len)
{
	static const char *const words[][2] = {
		{ "begin", "end" },	  { "start", "end" },	    { "start", "done" },
		{ "start", "stop" },	  { "start", "finish" },    { "enter", "exit" },
		{ "enter", "leave" },	  { "entry", "exit" },	    { "open", "close" },
		{ "lock", "unlock" },	  { "acquire", "release" }, { "enqueue", "dequeue" },
		{ "submit", "complete" }, { "issue", "complete" },  { "alloc", "free" },
		{ "send", "receive" },
	};
	for (size_t i = 0; i < COUNT_OF(words); i++) {
		const char *found = strcasestr(a, words[i][0]);
		size_t first = strlen(words[i][0]), second = strlen(words[i][1]);
		size_t at = found ? (size_t)(found - a) : a_len;
		if (at + first <= a_len && a_len - first + second == b_len && !strncmp(a, b, at) &&
		    !strncasecmp(b + at, words[i][1], second) &&
		    !strncmp(a + at + first, b + at + second, a_len - at - first))
			return true;
	}
	return false;
}

static int offer_type_pair(struct surveying *s, const struct kerf_type *a,
			   const struct kerf_type *b, uint64_t events)
{
	if (!are_opposites(a->name, format_stem(a->name, strlen(a->name)), b->name,
			   format_stem(b->name, strlen(b->name))))
		return 0;
	type_spell(&s->text, a->name);
	buffer_text(&s->text, ", ");
	type_spell(&s->text, b->name);
	for (uint32_t i = 0; i < a->field_count; i++)
		if (type_field(b, a->fields[i].name) >= 0 &&
		    (a->fields[i].role == KERF_KEY || !i)) {
			buffer_text(&s->text, ", ");
			text_escape_string(&s->text, a->fields[i].name);
		}
	return offer(s, (struct offer){ .kind = OFFER_PAIR, .events = events });
}

static bool is_paired(const struct kerf_type *type)
{
	bool is = type_attribute(type, "begins");
	for (const struct builtin_pair *const *kind = builtin_pairs; *kind; kind++)
		is = is || ((*kind)->begins_with && (*kind)->begins_with(*kind, type));
	return is;
}

static int on_end(void *context)
{
	enum {
		MAX_COMPARED_TYPES = 1000
	};
	struct surveying *s = context;
	const struct kerf_reader *reader = s->replay->reader;
	uint32_t count = kerf_reader_type_count(reader);
	for (uint32_t id = 0; id < count; id++) {
		const struct kerf_type *type = kerf_reader_type(reader, id), *other;
		uint64_t events = kerf_reader_type_events(reader, id);
		int is_statement = events && type->name[0] == '#'
					   ? offer_statement(s, type->name, type, events)
					   : 0;
		TRY(is_statement);
		if (!events || is_statement)
			continue;
		TRY(offer_type(s, type, events));
		for (uint32_t o = is_paired(type) ? count : 0;
		     count <= MAX_COMPARED_TYPES && o < count; o++)
			if ((other = kerf_reader_type(reader, o)) &&
			    kerf_reader_type_events(reader, o))
				TRY(offer_type_pair(s, type, other, events));
	}
	return 0;
}

/* A variable's first constructor is taken to begin what each later one ends. */
static int offer_constructor_pairs(struct surveying *s, struct offer variable)
{
	const char *first = variable.holds;
	size_t first_len = strcspn(first, ",");
	if (variable.kind != OFFER_VARIABLE || *first < 'A' || *first > 'Z')
		return 0;
	for (const char *at = first + first_len; *(at += strspn(at, ", "));
	     at += strcspn(at, ",")) {
		if (*at < 'A' || *at > 'Z')
			continue;
		buffer_printf(&s->text, "%s, %.*s, %.*s", variable.text, (int)first_len, first,
			      (int)strcspn(at, ","), at);
		TRY(offer(s, (struct offer){ .kind = OFFER_PAIR }));
	}
	return 0;
}

static int compare_offers(const void *a, const void *b)
{
	const struct offer *x = a, *y = b;
	return COMPARE(MIN(x->kind, OFFER_TYPE), MIN(y->kind, OFFER_TYPE))
		       ?: COMPARE(x->place, y->place);
}

int survey_read(struct survey *survey, struct input *input, struct kerf_err *err)
{
	AUTO(surveying_free) struct surveying s = { .survey = survey };
	AUTO(replay_closep) struct replay *replay = NULL;
	for (size_t i = 0; i < input->count; i++) {
		struct consumer consumer = {
			.bind = on_bind, .run = on_run, .end = on_end, .context = &s
		};
		struct consumer counters = { .bind = bind_counters,
					     .run = on_counters,
					     .context = &s };
		replay_close(TAKE_PTR(replay));
		TRY(replay_open(input, &input->traces[i], &replay, err));
		s.replay = replay;
		replay_add(s.replay, &consumer);
		if (survey->wants_counters)
			replay_add(s.replay, &counters);
		TRY(replay_run(s.replay));
	}
	for (size_t i = 0; i < survey->count; i++) {
		TRY(offer_constructor_pairs(&s, survey->offers[i]));
		survey->offers[i].place = i;
	}
	if (survey->count)
		qsort(survey->offers, survey->count, sizeof(*survey->offers), compare_offers);
	return 0;
}

int survey_glance(struct survey *survey, struct replay *replay)
{
	AUTO(surveying_free) struct surveying s = { .survey = survey, .replay = replay };
	const struct variable *root = &replay->scopes.shared.root, *leaf = NULL;
	TRY(on_end(&s));
	while (!survey->is_partial && (leaf = variables_next_leaf(root, leaf))) {
		struct kerf_value keys[PATH_MAX_STEPS];
		size_t count = variable_keys(leaf, keys);
		for (size_t i = 0; i < count; i++)
			key_spell(&s.text, &keys[i], !i);
		TRY(offer(&s, (struct offer){ .kind = OFFER_VARIABLE }));
	}
	return 0;
}

void survey_suggest(const struct survey *survey, unsigned kinds, const char *wanted,
		    struct buffer *out)
{
	struct nearest nearest = { .wanted = wanted };
	for (size_t i = 0; i < survey->count; i++)
		if (kinds >> survey->offers[i].kind & 1)
			nearest_offer(&nearest, survey->offers[i].text);
	if (!nearest.count || strcmp(nearest.best[0].name, wanted) != 0)
		nearest_describe(&nearest, out);
}
