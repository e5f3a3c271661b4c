/* An object of a trace, and the files on this machine that tell about its code. */
#pragma once

#include "analyze/model/code/symbols.h"
#include "format/value.h"

#define BINARY_MAX_FOLDERS 16
#define BINARY_MAX_INLINED 64

/* Where files are looked for, beside their own paths. */
struct search_paths {
	const char *sysroot; /* may be NULL */
	const char *folders[BINARY_MAX_FOLDERS];
	size_t folder_count;
	/* Those of containers, as far as the trace has shown them. */
	const char *roots[BINARY_MAX_FOLDERS];
	size_t root_count;
};

struct binary {
	/* As the trace describes it. */
	const char *path, *name;
	const char *outer_path; /* may be NULL */
	struct kerf_value build_id, image;
	int64_t file_bytes, modified_ns, offset, mapped_bytes; /* -1 for unknown */
	bool is_made;					       /* by a JIT compiler */

	enum {
		BINARY_UNOPENED,
		BINARY_FOUND,
		BINARY_MISSING,
		BINARY_DIFFERS,
		BINARY_UNKNOWABLE, /* nothing tells whether a file is the one */
		BINARY_UNREADABLE, /* by this build of Kerf */
	} state;
	int64_t found_modified_ns;
	struct symbols symbols;
	struct arena arena;
	struct elf_files *files; /* NULL unless they were found */
};

/* A function at an address, or one that was inlined into the next. */
struct source_place {
	const char *function; /* as the file has it; NULL for the last, which its symbol names */
	const char *folder, *file; /* either may be NULL */
	int line;		   /* 0 for unknown */
};

/* The registers of a frame, by the numbers of DWARF, and then the program counter. */
#define FRAME_MAX_REGISTERS 40
struct frame_state {
	uint64_t registers[FRAME_MAX_REGISTERS]; /* 0 for unknown */
	uint32_t count, stack_pointer;
	const uint64_t *slots, *words; /* what the sample has of the stack, by address */
	uint32_t word_count;
	uint64_t bottom, missed; /* the stack pointer of the sample; the highest word that lacked */
	bool is_signal;		 /* the last step has left the frame of a signal's return */
};

enum frame_step {
	FRAME_CALLER,
	FRAME_OUTERMOST,
	FRAME_UNKNOWN
};

/* Each offset is one of the trace's, in the file. Without libdw, no binary is found. */

/* Sets its state. False when memory ran out. */
bool binary_open(struct binary *binary, const struct search_paths *paths);
void binary_close(struct binary *binary);

/* The symbol's name. Where there is none, *ret_start is where its function starts, or else 0. */
const char *binary_name(struct binary *binary, uint64_t offset, uint64_t *ret_start);
/* The innermost first. Gives how many, up to BINARY_MAX_INLINED; 0 without debugging information.
 */
size_t binary_places(struct binary *binary, uint64_t offset, struct source_place *ret);
/* Makes the state that of the caller. */
enum frame_step binary_step(struct binary *binary, uint64_t offset, struct frame_state *state);

/* The caller frees it. NULL for a name that is not mangled. */
char *binary_demangle(const char *name);

/* stack_copy.c: 0 for a word that the sample does not have. */
uint64_t frame_word(struct frame_state *state, uint64_t address);
