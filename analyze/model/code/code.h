/* What the addresses of traces stand for: functions, and lines of source. */
#pragma once

#include "analyze/model/code/binary.h"
#include "format/code.h"
#include "format/slots.h"
#include "libtrace/kerf-file.h"

#define UNKNOWN_CODE "[unknown]"
#define KERNEL_CODE "[kernel]"
#define JIT_CODE "[jit]"

/* There is one for each name and object's name, over all traces. */
struct function {
	const char *name, *object;
	const char *path; /* of the object; may be NULL */
	uint32_t number;  /* from 0 */
	bool is_named;	  /* else it is unknown, or goes by its address */
};

struct frame {
	const struct function *function;
	const char *source; /* NULL for unknown; else there is one of each text */
	int line;
};

/* An address of one trace. */
struct spot {
	uint64_t address;
	struct binary *binary; /* may be NULL */
	struct frame own;      /* of the function that has the address */
	/* From code_detail(): the innermost first, and the last is that function's again. */
	struct frame *frames;
	uint32_t count;
};

/* Starts as { 0 }, but for the paths. All that it gives lasts as long as it does. */
struct code {
	struct search_paths paths;
	struct slots binaries, functions, texts;
	struct arena arena;

	/* Of the trace that is being read. */
	const struct kerf_reader *reader;
	uint32_t facts_read;
	struct binary **objects; /* by number */
	size_t object_capacity;
	struct symbols kernel;
	struct slots spots;
};

void code_free(struct code *code);
/* Before a trace's first address. The reader is borrowed. */
void code_start(struct code *code, const struct kerf_reader *reader);

/* *ret is opened, or NULL for an address in no object. */
int code_binary(struct code *code, uint64_t address, struct binary **ret, struct kerf_err *err);
int code_find(struct code *code, uint64_t address, struct spot **ret, struct kerf_err *err);
/* Reads debugging information, which takes far longer. */
int code_detail(struct code *code, struct spot *spot, struct kerf_err *err);

/* For code_facts.c. Each gives NULL when memory ran out. */
const char *code_text(struct code *code, const char *text, size_t len);
const struct function *code_function(struct code *code, const char *name, const char *object,
				     const char *path);
/* code_facts.c: takes in those that are new. */
int code_read_facts(struct code *code, struct kerf_err *err);
/* Makes facts of the spots that have been found in this trace, with their details. */
int code_embed(struct code *code,
	       int (*put)(void *context, const char *name, struct kerf_value fact), void *context,
	       struct kerf_err *err);

/* jit_maps.c: as binary_open(). */
bool jit_map_open(struct binary *binary, const struct search_paths *paths);
