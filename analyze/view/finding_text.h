/* The findings of an explanation in words, as prose.h takes them. */
#pragma once

#include "analyze/model/explanation.h"
#include "format/units.h"

/* "serial", "failed", ...: for programs. */
const char *finding_name(enum finding_kind kind);
/* What was found, with its figures, and what to do. A command takes at most room columns. */
void finding_describe(struct buffer *text, const struct explanation *e,
		      const struct finding *finding, size_t room);

/* "37%", "0.4%", or "-" where the whole is nothing. */
struct short_text share_show(int64_t part, int64_t whole);
/* "status 2" or "SIGKILL". */
void failure_describe(struct buffer *text, const struct tree_node *node);
/* "in read on /tmp/fifo, woken by sh". room is for a path. */
void sleep_describe(struct buffer *text, const struct sleep_cause *cause, size_t room);
