/* Matching begins with their ends. */
#pragma once

#include "analyze/model/derived.h"
#include "analyze/model/pattern.h"
#include "analyze/model/watch.h"

#define PAIRS_MAX_OPEN (1u << 20)
#define PAIRS_MAX_FIELDS 8

/* Three bare words can be read as constructors and as types. The trace then decides. */
struct pair_spec {
	struct place place;
	const struct builtin_pair *builtin;
	bool is_recorded; /* a trace has a type that begins it */

	bool has_path;
	struct path path;
	const char *constructors[2];
	bool saw_variable, saw_constructors[2];

	bool has_types;
	struct pattern types[2];
	const char *fields[PAIRS_MAX_FIELDS];
	struct place field_places[PAIRS_MAX_FIELDS];
	unsigned field_count;

	/* The query's business. */
	struct condition *where;
	const struct derived_field *field; /* that is measured in place of the duration; or NULL */
	int field_name;
};

enum pair_side {
	PAIR_BEGIN,
	PAIR_END
};

/* A begin that waits for its end. */
struct open {
	int64_t time_ns;
	uint64_t number; /* among the begins of this pass */
	struct kerf_origin origin;
	void *data; /* the handler's: data_bytes, which keep what an earlier begin left in them */

	uint64_t hash, check;
	bool in_thread;
	struct open *newer, *older;    /* a ring of those with one key */
	struct open *next, **previous; /* those of one owner */
};

struct pair_handler {
	int (*opened)(void *context, struct open *open, const struct subject *begin);
	/* end is NULL for a begin that will never be matched, and open for an end without one. */
	int (*closed)(void *context, struct open *open, const struct subject *end);
	void (*free_data)(void *data);
	void *context;
	size_t data_bytes;

	/*
	 * Only for a handler that keeps nothing in data, and else NULL. It may be given whole pairs
	 * in place of opened() and closed(), and told how many begins that stands for.
	 */
	int (*lasted)(void *context, const int64_t *begins_ns, const int64_t *durations_ns,
		      size_t count, size_t begun);
	/*
	 * The same for whole pairs of one thread and name, of which this is one begin. The first
	 * says whether nothing else matters in the events of a type.
	 */
	bool (*takes_alike)(void *context, const struct kerf_type *type);
	int (*alike)(void *context, const struct subject *begin, const int64_t *begins_ns,
		     const int64_t *durations_ns, size_t count);
};

/* Whose a key is. */
enum pair_reach {
	IN_THREAD,
	IN_PROCESS,
	IN_TRACE
};

struct pairs {
	/* Set these before pairs_attach(). */
	struct pair_spec *spec;
	struct pair_handler handler;
	bool fifo, global;
	bool reads_events;	 /* all their fields are decoded */
	uint32_t wanted;	 /* a bit for each derived field that is read */
	struct sources *sources; /* which it adds to */
	struct arena *spellings;

	struct replay *replay;
	struct consumer consumer;
	struct slots by_key, owners;
	struct owner *recent_owner;
	struct open *spare;
	size_t made_count; /* of begins, open and spare */
	uint64_t begins;
	bool any_in_process; /* of the types seen so far */
	bool over;	     /* the begins that are closed now were still open at the trace's end */
	bool is_void;	     /* the begin that is closed now has turned out to be none */
	struct gap *gaps;    /* that reach past the present */
	size_t gap_count, gap_capacity;
	struct pair_plan *plans; /* by type id */
	size_t plan_capacity;
	struct arena scratch; /* for one steady batch */
	void *state;	      /* the kind's */
	struct kerf_value derived[DERIVED_COUNT];
};

/* What a kind of pair knows of one type. */
struct pair_plan {
	bool is_wanted, sides[2];
	enum pair_reach reach;
	int fields[PAIRS_MAX_FIELDS];
	const char *name;
	uint64_t name_hash;
	bool is_scope;
};

/* What each event of a type does, where a pair is one thread's and goes by its name. */
struct pair_role {
	enum pair_side side;
	uint64_t identity; /* of the name; 0 if each event must be looked at */
	struct kerf_value name;
	bool nests; /* else a thread is in one pair at a time */
};

/* A new kind is a row of builtin_pairs[]. */
struct builtin_pair {
	const char *name;
	const char *absence; /* why a trace may have none */
	/* Fills the plan and marks the fields to decode; 1 to get the events. */
	int (*bind)(struct pairs *pairs, const struct kerf_type *type, struct pair_plan *plan,
		    bool *fields);
	int (*event)(struct pairs *pairs, const struct pair_plan *plan, const struct run *event);
	bool is_process; /* it is of all threads, and is named and described as it is at its end */
	bool is_of_one_host; /* its keys mean other things on another */
	uint32_t fields;     /* a bit for each derived one */
	/* Earlier events than its begin matter to a pair only for these of those fields. */
	bool stands_alone;
	uint32_t lasting_fields;
	size_t state_bytes; /* which start as 0 */

	/* These may be NULL. */
	int (*process)(struct pairs *pairs, struct process *process, enum process_change change,
		       const struct run *event);
	void (*gap)(struct pairs *pairs, const struct gap *gap);
	/* For a type that it has bound. False if that keeps a batch from being taken whole. */
	bool (*role)(const struct pairs *pairs, const struct kerf_type *type,
		     struct pair_role *ret);
	void (*free_state)(void *state);
	/* Whether a trace with events of this type offers the pair. */
	bool (*begins_with)(const struct builtin_pair *pair, const struct kerf_type *type);
};

/* Ends with NULL. */
extern const struct builtin_pair *const builtin_pairs[];

/* The kind whose measure is written "PAIR.FIELD"; NULL if there is none. */
const struct builtin_pair *builtin_pair_with(const char *name, const char *field);

int pairs_attach(struct pairs *pairs, struct replay *replay, struct watches *watches);
void pairs_free(struct pairs *pairs);

/* A key is known by two independent hashes, and so needs no storage. */
struct pair_key {
	uint64_t hash, check;
};

static inline void pair_key_add_bits(struct pair_key *key, uint64_t bits, uint64_t sign_bit)
{
	key->hash = hash_word(key->hash, bits);
	key->check = key->check * UINT64_C(0x5851f42d4c957f2d) + bits + sign_bit;
}

static inline void pair_key_add(struct pair_key *key, const struct kerf_value *value)
{
	/* A whole float is the integer that it equals. */
	struct kerf_value plain = *value;
	if (value->kind == KERF_FLOAT && value->f > -0x1p63 && value->f < 0x1p63 &&
	    (double)(int64_t)value->f == value->f)
		plain = value_signed((int64_t)value->f);
	if (value_is_integer(&plain)) {
		pair_key_add_bits(key, plain.u, (uint64_t)value_is_negative(&plain) << 63);
	} else {
		key->hash = value_hash(key->hash, value);
		key->check = value_hash(key->check, value);
	}
}

static inline struct pair_key pair_key_of_track(const struct track *track)
{
	return (struct pair_key){ track->variable->hash + track->identity, track->variable->hash };
}

/* For the kinds of pair: one begin or end. */
int pairs_mark(struct pairs *pairs, enum pair_side side, struct pair_key key, enum pair_reach reach,
	       const struct subject *subject);

/* Gives an open begin up, if there is one: as unmatched, or else as if it had never been. */
int pairs_drop(struct pairs *pairs, struct pair_key key, enum pair_reach reach,
	       const struct kerf_origin *origin, bool is_unmatched);

/* Whether no gap reaches to a time, or past it. */
bool pairs_are_whole_from(const struct pairs *pairs, int64_t time_ns);

/* For pairs.c: the two kinds that a query spells out. */
extern const struct builtin_pair pair_of_types;
int pair_of_constructors(void *pairs, struct track *track);
bool pairs_can_take(void *pairs, const struct kerf_batch *batch, const struct lane *lanes);
int pairs_take(void *pairs, const struct kerf_batch *batch, const struct lane *lanes);
/* And as a consumer's batch(), for a kind that has roles and a handler that has alike(). */
int pairs_take_threads(void *pairs, const struct kerf_batch *batch);
