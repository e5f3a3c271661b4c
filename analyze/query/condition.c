#include "analyze/query/condition.h"

#include <fnmatch.h>
#include <inttypes.h>
#include <math.h>

#include "format/cleanup.h"

bool relation_holds(enum comparator relation, int order)
{
	switch (relation) {
	case IS_LESS:
		return order < 0;
	case IS_AT_MOST:
		return order <= 0;
	case IS_GREATER:
		return order > 0;
	case IS_AT_LEAST:
		return order >= 0;
	default:
		return (order == 0) == (relation == IS_EQUAL || relation == IS_LIKE);
	}
}

/* A list is its items with spaces between, so argv reads as a command line. */
static void put_as_text(struct buffer *out, const struct kerf_value *value)
{
	if (kind_is_text(value->kind))
		buffer_add(out, value->text, value->size);
	else if (value->kind == KERF_BOOL)
		buffer_text(out, value->u ? "true" : "false");
	else if (value->kind == KERF_FLOAT)
		buffer_printf(out, "%g", value->f);
	else if (value->kind == KERF_POINTER)
		buffer_printf(out, "0x%" PRIx64, value->u);
	else if (value_is_integer(value))
		buffer_printf(out, value->kind == KERF_SIGNED ? "%" PRId64 : "%" PRIu64, value->u);
	for (uint32_t i = 0;
	     (value->kind == KERF_ARRAY || value->kind == KERF_NESTED) && i < value->size; i++) {
		buffer_text(out, i ? " " : "");
		put_as_text(out, &value->items[i]);
	}
}

struct likeness {
	const struct condition *condition;
	const char *pattern;
};

static bool is_like(const char *text, const void *context)
{
	const struct likeness *to = context;
	if (to->condition->regex)
		return regexec(to->condition->regex, text, 0, NULL, 0) == 0;
	return !strcmp(text, to->pattern) ||
	       (to->condition->relation >= IS_LIKE && fnmatch(to->pattern, text, 0) == 0);
}

static bool match(struct condition *c, const struct kerf_value *left,
		  const struct kerf_value *right)
{
	/* The same few names come again and again. */
	bool is_constant = c->other < 0 || right->text == c->constant.text;
	bool can_keep = is_constant && kind_is_text(left->kind) && left->size &&
			left->size <= sizeof(c->matched);
	if (can_keep && c->has_matched && c->matched_size == left->size &&
	    !memcmp(c->matched, left->text, left->size))
		return c->was_like;

	AUTO(buffer_free) struct buffer text = { 0 }, pattern = { 0 };
	put_as_text(&text, left);
	put_as_text(&pattern, right);
	struct likeness to = { c, buffer_string(&pattern) };
	const char *whole = buffer_string(&text);
	bool like = c->of_event && !c->regex ? type_answers(whole, text.len, is_like, &to)
					     : is_like(whole, &to);
	if (can_keep) {
		memcpy(c->matched, left->text, c->matched_size = left->size);
		c->has_matched = true;
		c->was_like = like;
	}
	return like;
}

static bool test(struct condition *c, const struct kerf_value *left, struct kerf_value right)
{
	if (left->kind == KERF_ABSENT || (right.kind == KERF_ABSENT && !c->regex))
		return false;
	if (c->word && (!value_is_number(left) || c->relation >= IS_LIKE))
		right = value_string(c->word);

	bool is_equality = c->relation <= IS_UNEQUAL;
	if (c->relation >= IS_LIKE ||
	    (is_equality && (c->of_event || (left->kind == KERF_BOOL && kind_is_text(right.kind)))))
		return relation_holds(c->relation, !match(c, left, &right));
	/* A constructor equals its name, as well as its whole text. */
	if (is_equality && left->kind == KERF_ARRAY && left->size && kind_is_text(right.kind))
		return relation_holds(c->relation, value_compare(&left->items[0], &right) &&
							   !match(c, left, &right));

	bool comparable = value_is_number(left) == value_is_number(&right) &&
			  !(left->kind == KERF_FLOAT && isnan(left->f)) &&
			  !(right.kind == KERF_FLOAT && isnan(right.f));
	return comparable ? relation_holds(c->relation, value_compare(left, &right))
			  : c->relation == IS_UNEQUAL;
}

enum verdict condition_judge(struct condition *c, const struct reading *reading, uint32_t pending)
{
	if (!c)
		return VERDICT_YES;
	if (c->kind == CONDITION_NOT)
		return VERDICT_YES - condition_judge(c->left, reading, pending);
	if (c->kind == CONDITION_TEST) {
		if (pending && pending & condition_names(c))
			return VERDICT_OPEN;
		return test(c, &reading->values[c->name],
			    c->other < 0 ? c->constant : reading->values[c->other])
			       ? VERDICT_YES
			       : VERDICT_NO;
	}

	enum verdict decisive = c->kind == CONDITION_AND ? VERDICT_NO : VERDICT_YES,
		     verdict = VERDICT_YES - decisive;
	for (unsigned kind = c->kind; c; c = c->kind == kind ? c->right : NULL) {
		enum verdict part =
			condition_judge(c->kind == kind ? c->left : c, reading, pending);
		if (part == decisive)
			return decisive;
		if (part == VERDICT_OPEN)
			verdict = VERDICT_OPEN;
	}
	return verdict;
}

uint32_t condition_names(const struct condition *c)
{
	uint32_t names = 0;
	for (; c && c->kind != CONDITION_TEST; c = c->right)
		names |= condition_names(c->left);
	return c ? names | 1u << c->name | (c->other < 0 ? 0 : 1u << c->other) : names;
}
