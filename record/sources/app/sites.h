/* The places in programs that emit: one event type for each distinct format. */
#pragma once

#include "libtrace/emit/conversion.h"
#include "record/recorder.h"

#define APP_SOURCE "app"

struct site {
	const struct kerf_type *type; /* NULL where the trace can hold no more types */
	bool is_unparsed;	      /* and its fields are not known either */
	bool is_text;		      /* kerf_emit(): each event chooses its type */
	uint32_t field_count;
	struct {
		char letter;
		uint8_t spare_bits; /* above an integer's width */
	} fields[CONVERSION_MAX_ARGUMENTS];

	UT_hash_handle hh;
	char key[]; /* its kind, and then its format */
};

/* As an emitter describes one. The strings end with a NUL. */
struct site_description {
	unsigned kind, line;
	const char *file, *format;
	bool format_cut;
};

/* Starts as { .recorder = ... }. */
struct sites {
	struct recorder *recorder;
	struct site *table;
	const struct kerf_type *statement, *text;
	unsigned complaints;
};

void sites_free(struct sites *sites);

/* Finds or makes the site, which lives as long as sites. A bad format is reported the first time.
 */
int sites_define(struct sites *sites, const struct site_description *description,
		 const struct site **ret, struct kerf_err *err);

/* The type for one event of kerf_emit(). */
int sites_type_of_text(struct sites *sites, const struct kerf_value *text,
		       const struct kerf_type **ret, struct kerf_err *err);
