/* Events, pairs and processes as a script sees them: copies, whose fields become Lua's when read.
 */
#pragma once

#include "analyze/script/script.h"

/* The names of some records' values. It lasts as long as the script. */
struct layout {
	int places; /* a table: for a name, its place from 1; less than 0 for that value's label */
	const char **names;
	unsigned count, first_field;
	const struct kerf_type *type; /* NULL once its trace is closed */
	struct kerf_value type_name;
	struct layout *next;
};

/* These raise Lua's errors. Of two equal names the first holds. */
struct layout *layout_of_names(struct script *script, const char *const *names, unsigned count);
struct layout *layout_of_type(struct script *script, const struct kerf_type *type);

/* Whether a field of this name is field_NAME. */
bool record_hides(const char *name);

void record_start(struct script *script);
/* With links, it has so many user values: records, in which a name that it lacks is looked for. */
void record_push(struct script *script, const struct layout *layout,
		 const struct kerf_value *values, int links);
/* fields has a value for each of the type's. */
void record_push_event(struct script *script, const struct layout *layout, int64_t time_ns,
		       const struct kerf_origin *origin, struct kerf_value comm,
		       const struct kerf_value *fields);
/* Tells of each name that was read, and that no record had. */
void record_note_misses(struct script *script);
