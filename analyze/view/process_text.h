/* A process in words, safe for a terminal. room is in columns, or SIZE_MAX for no limit. */
#pragma once

#include "analyze/model/tree.h"
#include "format/units.h"

/* Its comm. exec may be NULL. */
void process_put_name(struct buffer *out, const struct tree_exec *exec, size_t room);
/*
 * A command line, or the comm where that is unknown. One that is too long loses its program's
 * folder, and then options before operands, which most often tell it from its like.
 */
void process_put_command(struct buffer *out, const struct tree *tree, const struct tree_exec *exec,
			 size_t room);
/* The same, but one that is too long loses all its options. */
void process_put_brief(struct buffer *out, const struct tree *tree, const struct tree_exec *exec,
		       size_t room);
/* Every exec of a process, with arrows between. */
void process_put_execs(struct buffer *out, const struct tree *tree, const struct tree_node *node,
		       size_t room);

/* "{worker}". */
void process_put_thread(struct buffer *out, const struct tree_thread *thread);

/* "0", "7", "SIGTERM", "running", "lost sight" or "?". */
struct short_text process_status(const struct tree_node *node);

/* Shortens what was appended from start on, and marks that with an ellipsis. */
void text_shorten(struct buffer *out, size_t start, size_t room);
