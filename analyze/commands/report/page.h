/*
 * A page that is being put together: the template from page/, and sections of JSON lines within it.
 *
 * A section is made by a child process, as a rule by one of Kerf's commands. So the page has the
 * very figures of --json, and whatever is said on standard error becomes a note on it.
 */
#pragma once

#include "analyze/commands/command.h"
#include "analyze/compare/lexicon.h"

/* Starts as { .call = ... }. */
struct page {
	struct call *call;
	struct buffer data;
	struct lexicon notes;
};

/* Before any work: whether this is built with the template, and -o is fit. */
int page_check(struct call *call);
void page_free(struct page *page);

/* Empties lines. about tells sections of one name apart, and may be NULL. */
void page_add(struct page *page, const char *name, const char *about, struct buffer *lines);
/* A line each. */
int page_add_notes(struct page *page, const char *text);
/*
 * The section that make() prints. 1 if it is there; 0, and the reason in the call's err, if make()
 * found nothing to answer.
 */
int page_make(struct page *page, const char *name, const char *about,
	      int (*make)(struct call *call, const void *context), const void *context);
/* The same for a command, with the call's selection and trace. words end with NULL. */
int page_ask(struct page *page, const char *name, const char *about, const struct command *command,
	     const char *const *words);
/* The options of the selection, as a list of words. */
void page_put_selection(const struct call *call, struct buffer *out);
/* Writes the file that -o names. */
int page_write(struct page *page);

/* Values as a JSON list, on a line. */
void page_put_row(struct buffer *out, const struct kerf_value *values, size_t count);
#define PAGE_ROW(out, ...)                                            \
	page_put_row(out, (const struct kerf_value[]){ __VA_ARGS__ }, \
		     COUNT_OF(((const struct kerf_value[]){ __VA_ARGS__ })))

/* Its first bytes, if it is text. */
static inline struct kerf_value page_cut(struct kerf_value value, size_t most_bytes)
{
	value.size = kind_is_text(value.kind) ? MIN(value.size, (uint32_t)most_bytes) : value.size;
	return value;
}

/* For page_make(). Each starts with a line that says how many there are, and how many it has. */
int report_processes(struct call *call, const void *context);
int report_events(struct call *call, const void *context);
int report_series(struct call *call, const void *context);

struct values_request {
	const char *measure;
	size_t most;
};
int report_values(struct call *call, const void *request);
