/* Names for a format that allows few characters. Names that differ stay apart. */
#pragma once

#include "format/slots.h"
#include "format/value.h"

/* Starts as { 0 }. */
struct spelling {
	bool minds_case; /* a and A differ, as they need not in a file's name */
	struct slots taken;
	struct arena arena;
};

void spelling_free(struct spelling *spelling);
/*
 * Letters and digits, with _ for all else, and a number where that is taken. It lasts until the
 * free. NULL when memory ran out.
 */
const char *spelling_give(struct spelling *spelling, const char *name);
bool spelling_is_plain(const char *name);
/* Past what spelling_give() leaves out at the start. */
const char *spelling_start(const char *name);
/* The same for names that differ only in case. */
uint64_t spelling_hash(const char *name);
