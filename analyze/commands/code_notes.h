/* What the commands that name code share: where its files are, and what is amiss with them. */
#pragma once

#include "analyze/commands/command.h"
#include "analyze/model/code/binary.h"

struct profile;

/* Above the options that a command has of its own. */
enum {
	OPT_SYSROOT = OWN_OPTION + 192,
	OPT_DEBUG_DIR
};

#define CODE_OPTIONS                                                \
	{ "sysroot", required_argument, NULL, OPT_SYSROOT },        \
	{                                                           \
		"debug-dir", required_argument, NULL, OPT_DEBUG_DIR \
	}
#define CODE_HELP                                                        \
	"  --sysroot DIR       a copy of the recorded machine's files\n" \
	"  --debug-dir DIR     one more folder with binaries, debug files or JIT maps\n"

/* -ENOTDIR and the like for what is no folder. */
int code_check_folder(struct call *call, const char *option, const char *path);
int code_take_paths(struct call *call, struct search_paths *ret);

/* Why it gives no names, and the remedy, to follow its path. NULL for one that was found. */
const char *code_lack(const struct binary *binary);
/* Tells of binaries without names, and of stacks that end early, in the events that have a bit. */
int code_note_flaws(const struct profile *profile, uint64_t events, bool needs_callers,
		    struct kerf_err *err);
