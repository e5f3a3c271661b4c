/* The tables that some traces make: their names and columns. SQL and the exports share them. */
#pragma once

#include "analyze/model/replay.h"
#include "analyze/tables/spelling.h"

/* Every table starts with file. One whose rows have an origin goes on with these. */
enum {
	AT_FILE,
	AT_TIME,
	AT_PID,
	AT_TID,
	AT_CPU,
	AT_COMM,
	AT_OWN
};

struct column {
	const char *name;
	enum kerf_kind kind; /* KERF_NESTED for lists, and where the kinds differ */
	const char *unit;
	const char *field; /* of an event that it shows; else NULL */
	bool is_label;	   /* it has that field's value by its name */
	const char *twin;  /* a column whose field differs from this one's only in case */
};

struct relation {
	const char *name;
	const struct relation_kind *kind;
	const struct builtin_pair *pair; /* of a table of pairs */
	struct column *columns;
	size_t column_count, column_capacity;
	struct slots by_name, by_field;

	/* Of one of events. A type has its rows in a short one, and in one of its full name. */
	const char *type_name; /* the first */
	size_t type_count;
	bool is_full_name;
	const struct relation *twin; /* would have had this name, but for case */

	uint64_t rows; /* exact for events, and else a guess */
	bool is_offered;
	struct sources sources;
	size_t place;
};

/* Starts as { 0 }, but for its first block. */
struct schema {
	const char *const *reserved; /* more names that no field's column gets; NULL ends them */
	/* May be NULL. Sees each type that has changed a name or a kind. */
	int (*grew)(void *context, const struct kerf_type *type);
	void *context;

	uint64_t changes;
	struct relation **relations;
	size_t count, capacity, own_count; /* the last: of those before the tables of events */
	struct slots by_key, by_name;
	struct spelling names;
	bool has_late; /* events, which are out of the order of time */
	struct arena arena;
};

int schema_start(struct schema *schema, struct kerf_err *err);
void schema_free(struct schema *schema);

/* Adds the types of a trace that has been read to its end. */
int schema_learn(struct schema *schema, const struct kerf_reader *reader, struct kerf_err *err);

/* NULL for a type that has not been added. */
struct relation *schema_of_type(const struct schema *schema, const struct kerf_type *type,
				bool is_full_name);
/* In any case; NULL if there is none. */
struct relation *schema_find(const struct schema *schema, const char *name);

/* "integer", "text", "any" and so on. */
const char *column_type(const struct column *column);

/* For the kinds: a column with a name of Kerf's. False when memory ran out. */
bool relation_add(struct relation *relation, struct column column);
