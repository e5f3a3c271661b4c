/*
 * A recording's types and facts, and the records that describe them in a file.
 *
 * A catalog is filled only from such records, in a writer as in a reader, so both hold the same.
 * It starts as { 0 }. A type keeps its address until the catalog is freed.
 */
#pragma once

#include "format/slots.h"
#include "format/value.h"

#define CATALOG_MAX_FACTS 65536
#define CATALOG_MAX_BYTES (64u << 20)
#define CATALOG_MAX_PRIMER_BYTES 16384

struct fact {
	const char *name;
	struct held held;
};

struct catalog {
	struct kerf_type **types; /* by id; NULL where a description was lost */
	size_t type_count, type_capacity;
	struct fact *facts;
	size_t fact_count, fact_capacity;
	struct slots fact_places;
	/* Neither repeats nor the order change this, so a reader takes all that a writer took. */
	size_t bytes;
	uint64_t primer_id; /* of the latest; 0 for none */
	struct buffer primer;
	struct arena arena;
};

void catalog_free(struct catalog *catalog);

/* Each appends one record. -EINVAL names what is wrong with the description. */
int catalog_encode_type(struct buffer *out, const struct kerf_type *type, uint32_t id,
			struct kerf_err *err);
int catalog_encode_fact(struct buffer *out, const char *name, const struct kerf_value *value,
			struct kerf_err *err);
int catalog_encode_primer(struct buffer *out, uint64_t id, const struct buffer *bytes,
			  struct kerf_err *err);

/* Takes in records. A known type is passed over, and a fact replaces one of its name. */
int catalog_decode(struct catalog *catalog, const void *records, size_t len, struct kerf_err *err);

/* Takes in all the types and facts of another. */
int catalog_copy(struct catalog *to, const struct catalog *from, struct kerf_err *err);

/* The length of the whole records at the start that first reach goal bytes, or of them all. */
size_t catalog_split(const void *records, size_t len, size_t goal);

static inline const struct kerf_type *catalog_type(const struct catalog *catalog, size_t id)
{
	return id < catalog->type_count ? catalog->types[id] : NULL;
}

/* NULL where there is none. */
const struct kerf_value *catalog_fact(const struct catalog *catalog, const char *name);
const char *type_attribute(const struct kerf_type *type, const char *name);
/* The place of a field, or -1. */
int type_field(const struct kerf_type *type, const char *name);
/* The same for the first that there is of some names, with spaces between. */
int type_any_field(const struct kerf_type *type, const char *names);
bool type_is_keyed(const struct kerf_type *type);
