/* What the parsers of conditions, pairs and formulas share. */
#include "analyze/query/parser.h"

#include <stdlib.h>

#include "analyze/query/summary.h"
#include "format/units.h"

/* Nested counted repeats multiply, and could take regcomp() for ever. */
#define MAX_REPEATS 4096

struct kept_regex {
	regex_t regex;
	struct kept_regex *next;
};

void syntax_free(struct syntax *syntax)
{
	for (struct kept_regex *kept = syntax->regexes; kept; kept = kept->next)
		regfree(&kept->regex);
	survey_free(&syntax->offered);
	names_free(&syntax->names);
	arena_free(&syntax->arena);
}

struct parser parser_start(struct syntax *syntax, const char *text, struct kerf_err *err)
{
	struct parser p = { .scan = scan_over(text, &syntax->arena), .syntax = syntax, .err = err };
	p.scan.wildcards = true;
	if (strlen(text) > QUERY_MAX_BYTES)
		scan_reject(&p.scan, "a query has at most 4096 bytes");
	return p;
}

int parser_finish(struct parser *p, const char *expected)
{
	if (scan_peek(&p->scan))
		scan_reject(&p->scan, expected);
	if (p->scan.no_memory)
		return kerf_no_memory(p->err);
	if (p->described || !p->scan.fault)
		return p->described ? -EINVAL : 0;
	return place_fail((struct place){ p->scan.text, p->scan.fault_at }, p->err, "%s",
			  p->scan.fault);
}

int parser_note(struct parser *p, int result)
{
	if (result < 0) {
		p->described |= !p->scan.fault;
		scan_reject(&p->scan, "");
	}
	return result;
}

struct place parser_place(struct parser *p)
{
	scan_peek(&p->scan);
	return (struct place){ p->scan.text, p->scan.at };
}

bool parser_descend(struct parser *p)
{
	if (p->depth == QUERY_MAX_NESTING)
		scan_reject(&p->scan, "a query nests at most 32 deep");
	p->depth += !p->scan.fault;
	return !p->scan.fault;
}

bool parser_keyword(struct parser *p, const char *word)
{
	size_t len = strlen(word);
	scan_peek(&p->scan);
	return !strncmp(p->scan.at, word, len) && !scan_is_name_char(p->scan.at[len]) &&
	       scan_take(&p->scan, word);
}

struct kerf_value parser_quantity(struct parser *p, const char **ret_unit)
{
	const char *start = parser_place(p).at;
	struct kerf_value number = scan_number(&p->scan);
	size_t len = 0;
	*ret_unit = NULL;
	while (number.kind != KERF_ABSENT && scan_is_name_char(p->scan.at[len]))
		len++;
	if (!len)
		return number;

	int64_t time = unit_of_time(p->scan.at, len), size = unit_of_size(p->scan.at, len);
	if (!time && !size) {
		scan_reject(
			&p->scan,
			"unknown unit; times have ns, us, ms, s, min or h, and sizes K, M or G");
		return VALUE_ABSENT;
	}
	/* 0.1s is meant as a whole number of ns, which no float is near enough to. */
	long double scaled =
		(number.kind == KERF_FLOAT ? strtold(start, NULL) : value_real(&number)) *
		(long double)(time ?: size);
	*ret_unit = time ? "ns" : "bytes";
	p->scan.at += len;
	return number_from(number.kind == KERF_FLOAT ? (double)scaled : scaled);
}

const char *regex_end(const char *text)
{
	for (const char *at = text + 1; *at; at += 1 + (at[0] == '\\' && at[1]))
		if (*at == '/')
			return at;
	return NULL;
}

static bool repeats_too_much(const char *text)
{
	double product = 1;
	for (const char *at = text; (at = strchr(at, '{')); at++) {
		char *end;
		double least = (double)strtoul(at + 1, &end, 10);
		double most = *end == ',' ? (double)strtoul(end + 1, NULL, 10) : least;
		product *= MAX(MAX(least, most), 1);
	}
	return product > MAX_REPEATS;
}

regex_t *parser_regex(struct parser *p, const char *text, size_t len)
{
	struct kept_regex *kept = PARSER_NEW(p, struct kept_regex);
	const char *copy = scan_copy(&p->scan, text, len);
	if (repeats_too_much(copy))
		scan_reject(
			&p->scan,
			"the counts of a regular expression's repeats multiply to at most 4096");
	if (p->scan.fault)
		return NULL;

	int code = regcomp(&kept->regex, copy, REG_EXTENDED | REG_NOSUB);
	if (code) {
		char why[128];
		regerror(code, &kept->regex, why, sizeof(why));
		parser_note(p,
			    place_fail(parser_place(p), p->err, "bad regular expression: %s", why));
		return NULL;
	}
	kept->next = p->syntax->regexes;
	p->syntax->regexes = kept;
	return &kept->regex;
}

bool parser_type(struct parser *p, struct pattern *ret)
{
	struct scan *scan = &p->scan;
	*ret = (struct pattern){ .place = parser_place(p) };
	const char *start = ret->place.at, *end = start;
	if (*start == '"') {
		struct kerf_value text = scan_string(scan);
		ret->word = text.kind == KERF_STRING ? text.text : "";
		return ret->quoted = true;
	}
	if (*start == '/') {
		if (!(end = regex_end(start)))
			scan_reject(scan, "this regular expression has no closing slash");
		else if ((ret->regex = parser_regex(p, start + 1, (size_t)(end - start - 1))))
			scan->at = end + 1;
	} else {
		while (scan_is_name_char(*end))
			end++;
		if (end == start || *end != ':' || !scan_is_name_char(end[1]) ||
		    !strncmp(start, "var:", 4))
			return false;
		while (scan_is_name_char(end[*end == ':']))
			end++;
		scan->at = end;
	}
	ret->word = scan->fault ? "" : scan_copy(scan, start, (size_t)(scan->at - start));
	return true;
}

int parse_path(struct syntax *syntax, const char *text, struct path *ret, struct kerf_err *err)
{
	struct parser p = parser_start(syntax, text, err);
	scan_take(&p.scan, "var:");
	*ret = path_parse(&p.scan);
	return parser_finish(&p, "expected the end of the path");
}
