/* A number, from 1, for each distinct string of bytes. Starts as { 0 }. */
#pragma once

#include "format/slots.h"
#include "format/value.h"

struct lexicon {
	struct kerf_value *texts; /* by number; each has a NUL after it */
	size_t count, capacity;	  /* count is the last number */
	struct slots numbers;
	struct arena arena;
};

void lexicon_free(struct lexicon *lexicon);
/* 0 when memory ran out. */
uint32_t lexicon_number(struct lexicon *lexicon, const void *bytes, size_t len);
