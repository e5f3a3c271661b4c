#include "analyze/import/ftrace/line.h"

#include <ctype.h>
#include <stdlib.h>

#include "analyze/import/text_source.h"

/* What the kernel gives a thread's name. */
#define COMM_COLUMNS 16
#define DIGITS "0123456789"

size_t name_length(const char *text)
{
	size_t len = 0;
	while (isalpha((unsigned char)text[len]) || text[len] == '_' ||
	       (len && isdigit((unsigned char)text[len])))
		len++;
	return len;
}

static int32_t read_id(const char *text)
{
	long id =
		isdigit((unsigned char)*skip_blanks(text)) ? strtol(text, NULL, 10) : KERF_UNKNOWN;
	return id > INT32_MAX ? KERF_UNKNOWN : (int32_t)id;
}

static char *back_over(const char *start, char *end, const char *letters)
{
	while (end > start && strchr(letters, end[-1]))
		end--;
	return end;
}

bool line_read_task(char *text, char *end, struct line *ret)
{
	end = back_over(text, end, " \t");
	char *digits = back_over(text, end, DIGITS), *comm = skip_blanks(text);
	if (digits == end || digits == text || digits[-1] != '-')
		return false;
	ret->origin.tid = read_id(digits);
	digits[-1] = '\0';

	char *colon = digits - 1 - comm > COMM_COLUMNS ? strstr(comm, ": ") : NULL;
	if (colon) {
		*colon = '\0';
		ret->instance = comm;
		comm = skip_blanks(colon + 1);
	}
	ret->comm = *comm == '<' && digits[-2] == '>' ? NULL : comm;
	return true;
}

/* NULL unless it is "TIME: "; else what follows. */
static char *read_time(const char *text, struct line *ret)
{
	ret->counts_steps = text[strspn(text, DIGITS)] != '.';
	const char *end = isdigit((unsigned char)*text)
				  ? text_read_scaled(text, ret->counts_steps ? 0 : 9, &ret->time_ns)
				  : NULL;
	return end && *end == ':' ? skip_blanks(end + 1) : NULL;
}

bool line_read(char *text, struct line *ret)
{
	for (char *open = text; (open = strchr(open, '[')); open++) {
		char *close = open + 1 + strspn(open + 1, DIGITS);
		if (close == open + 1 || *close != ']')
			continue;
		char *word = skip_blanks(close + 1), *end = back_over(text, open, " \t");
		*ret = (struct line){ .origin = { KERF_UNKNOWN, KERF_UNKNOWN, read_id(open + 1) } };
		ret->rest = read_time(word, ret)
				    ?: read_time(skip_blanks(word + strcspn(word, " \t")), ret);
		char *group =
			end > text && end[-1] == ')' ? back_over(text, end - 1, " -" DIGITS) : NULL;
		if (group && group > text && group[-1] == '(') {
			ret->origin.pid = read_id(group) ?: KERF_UNKNOWN;
			end = group - 1;
		}
		if (ret->rest && line_read_task(text, end, ret))
			return true;
	}
	return false;
}

/* The kernel's time is "12us+:", where the mark tells how long it is to the next line. */
static char *read_microseconds(const char *text, struct line *ret)
{
	char *end = isdigit((unsigned char)*text) ? (char *)text_read_scaled(text, 3, &ret->time_ns)
						  : NULL;
	ret->counts_steps = false;
	return end && skip_words(&end, "us") && *end && end[1] == ':' ? skip_blanks(end + 2) : NULL;
}

bool line_read_latency(char *text, struct line *ret)
{
	for (char *dash = text; (dash = strchr(dash, '-')); dash++) {
		char *end = dash + 1 + strspn(dash + 1, DIGITS), *cpu = skip_blanks(end);
		size_t digits = strspn(cpu, DIGITS), len = strcspn(cpu, " \t");
		if (end == dash + 1 || cpu == end || !digits || len < digits + 3 ||
		    len > digits + 6 || !strchr("dDbX.", cpu[digits]))
			continue;
		*ret = (struct line){ .origin = { KERF_UNKNOWN, KERF_UNKNOWN, read_id(cpu) } };
		ret->rest = read_time(skip_blanks(cpu + len), ret)
				    ?: read_microseconds(skip_blanks(cpu + len), ret);
		if (ret->rest && line_read_task(text, end, ret))
			return true;
	}
	return false;
}

static bool is_duration(const char *text)
{
	text += strspn(text, " +!#*@$");
	text += strspn(text, "." DIGITS " ");
	return *text == '|' || !strncmp(text, "us", 2) || !strncmp(text, "=====", 5) ||
	       !strncmp(text, "<====", 5);
}

bool line_read_graph(char *text, struct line *ret)
{
	*ret = (struct line){ .origin = { KERF_UNKNOWN, KERF_UNKNOWN, KERF_UNKNOWN },
			      .time_ns = NO_TIME };
	char *at = skip_blanks(text);
	if (at[strspn(at, DIGITS)] == '.') {
		at = (char *)text_read_scaled(at, 9, &ret->time_ns);
		if (!at || *(at = skip_blanks(at)) != '|')
			return false;
		at = skip_blanks(at + 1);
	}
	if (!isdigit((unsigned char)*at) || at[strspn(at, DIGITS)] != ')')
		return false;
	ret->origin.cpu = read_id(at);
	at += strspn(at, DIGITS) + 1;
	for (char *bar; !is_duration(at) && (bar = strchr(at, '|')); at = bar + 1)
		if (ret->origin.tid == KERF_UNKNOWN)
			line_read_task(at, bar, ret);
	ret->rest = at;
	return strchr(at, '|') || strstr(at, " => ");
}

bool ftrace_is_in(char *head)
{
	struct line line;
	for (char *text; (text = strsep(&head, "\r\n"));)
		if (!strncmp(text, "# tracer: ", strlen("# tracer: ")) ||
		    ((line_read(text, &line) || line_read_latency(text, &line)) &&
		     name_length(line.rest)) ||
		    (line_read_graph(text, &line) && strstr(line.rest, "()")))
			return true;
	return false;
}
