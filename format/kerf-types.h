/* What a Kerf trace is made of: values, fields and types. kerf-file.h includes this. */
#ifndef KERF_TYPES_H
#define KERF_TYPES_H

#include <stddef.h>
#include <stdint.h>

#define KERF_FORMAT_VERSION 1

/* The limits that a caller can meet. The format's specification lists them all. */
#define KERF_MAX_TYPES 65536
#define KERF_MAX_FIELDS 1024
#define KERF_MAX_ATTRIBUTES 256
#define KERF_MAX_NAME_BYTES 4096
#define KERF_MAX_EVENT_BYTES (1u << 20)
#define KERF_MAX_NESTING 32
#define KERF_MAX_TIME_NS (INT64_C(1) << 62)

/* A pid, tid, CPU or count that is not known. */
#define KERF_UNKNOWN (-1)

/* A function that fails returns a negative errno and describes the failure here. */
struct kerf_err {
	char message[2048];
};

/* These numbers are stored in files. */
enum kerf_kind {
	KERF_ABSENT = 0, /* unknown: of a value, never of a field */
	KERF_SIGNED = 1,
	KERF_UNSIGNED = 2,
	KERF_FLOAT = 3,
	KERF_BOOL = 4,
	KERF_POINTER = 5,
	KERF_STRING = 6, /* meant as text, but any bytes are kept */
	KERF_BYTES = 7,
	KERF_ARRAY = 8,
	KERF_STACK = 9,	  /* addresses, the innermost frame first */
	KERF_NESTED = 10, /* a structure; a field of this kind takes a value of any kind */
};

/* A value borrows what it points to. */
struct kerf_value {
	enum kerf_kind kind;
	uint32_t size; /* of text, items or frames */
	union {
		int64_t i;
		uint64_t u; /* unsigned, pointer, and boolean as 0 or 1 */
		double f;
		const char *text; /* string, bytes; not terminated */
		/* An array's elements, or a structure's names (strings) and values in turn. */
		const struct kerf_value *items;
		const uint64_t *frames;
	};
};

enum kerf_role {
	KERF_PLAIN = 0,
	KERF_KEY = 1,	     /* says which thing the event is about */
	KERF_GAUGE = 2,	     /* a level that holds until the key's next event */
	KERF_CUMULATIVE = 3, /* a running total for the key */
	KERF_MOMENT = 4, /* a time of this trace, as 64 signed bits: a cut or a merge moves it */
};

struct kerf_label {
	uint64_t value;
	const char *name;
};

struct kerf_field {
	const char *name; /* unique within its type */
	enum kerf_kind kind;
	enum kerf_role role;
	const char *unit; /* "ns", "bytes" or another word; NULL for none */
	uint32_t width;	  /* of an integer, in bits from 1 to 64; 0 is taken as 64 */
	uint32_t label_count;
	const struct kerf_label *labels;
};

/* The parts of an event's origin that belong to its key. */
enum {
	KERF_BY_PID = 1,
	KERF_BY_TID = 2,
	KERF_BY_CPU = 4,
};

struct kerf_attribute {
	const char *name, *value;
};

struct kerf_type {
	const char *name; /* two types may share one */
	const struct kerf_field *fields;
	uint32_t field_count;
	uint32_t keyed_by; /* KERF_BY_ bits */
	const struct kerf_attribute *attributes;
	uint32_t attribute_count;
	uint32_t id; /* set by the library, whose own types come first */
};

/* Where an event happened. Each part may be KERF_UNKNOWN. */
struct kerf_origin {
	int32_t pid, tid, cpu;
};

/* One field of the events of one type in a batch. The Nth event's cell is index ? index[N] : N. */
struct kerf_column {
	const uint16_t *index;
	/* The bits of a number, boolean or pointer; for other kinds, a place in dictionary. */
	const uint64_t *cells;
	/* 0 for a cell that is absent and must be ignored; NULL where none is. */
	const uint8_t *present;
	const struct kerf_value *dictionary;
	uint32_t dictionary_size;
};

#endif
