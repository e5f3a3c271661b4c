#include "libtrace/counters/choices.h"

#include <string.h>

#include "format/cleanup.h"
#include "format/recorder_flags.h"

static int add_word(struct counter_word **words, const char *name, const char *text,
		    struct arena *arena, struct kerf_err *err)
{
	struct counter_word *word = ARENA_NEW(arena, struct counter_word, 1);
	if (!word || !name)
		return kerf_no_memory(err);
	*word = (struct counter_word){ name, text, *words };
	*words = word;
	return 0;
}

/* A vendor's name can hold = itself, as in UOPS_ISSUED:ANY:c=1. The last before a / ends it. */
static int define(struct counter_word **words, const char *option, const char *value,
		  struct arena *arena, struct kerf_err *err)
{
	const char *sign = memrchr(value, '=', strcspn(value, "/,{"));
	size_t len = sign ? (size_t)(sign - value) : 0;
	while (len && value[len - 1] == ' ')
		len--;
	if (!len || !sign[1] || strcspn(value, " ;@}") < len)
		return kerf_fail(err, EINVAL, "%s takes NAME=COUNTERS, not '%.80s'", option, value);
	return add_word(words, arena_text(arena, value, len), sign + 1, arena, err);
}

static int extend(struct counter_choices *c, const char *value, struct arena *arena,
		  struct kerf_err *err)
{
	if (TAKE(c->is_inherited, false) || !c->list || !strcmp(c->list, "none") ||
	    !strcmp(value, "none")) {
		c->list = value;
		return 0;
	}
	char *longer = arena_take(arena, strlen(c->list) + strlen(value) + 2);
	if (!longer)
		return kerf_no_memory(err);
	stpcpy(stpcpy(stpcpy(longer, c->list), ";"), value);
	c->list = longer;
	return 0;
}

int counter_choices_take(struct counter_choices *c, int option, const char *value,
			 struct arena *arena, struct kerf_err *err)
{
	switch (option) {
	case 'c':
		return extend(c, value, arena, err);
	case RECORD_COUNTER_SET:
		return define(&c->sets, "--counter-set", value, arena, err);
	case RECORD_COUNTER_ALIAS:
		return define(&c->aliases, "--counter-alias", value, arena, err);
	case RECORD_COUNTER_INFO:
		return add_word(&c->infos, "", value, arena, err);
	default:
		return 0;
	}
}

const struct counter_word *counter_word_find(const struct counter_word *words, const char *name)
{
	while (words && strcasecmp(words->name, name) != 0)
		words = words->next;
	return words;
}
