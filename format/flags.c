#include "format/flags.h"

#include <stdio.h>

#include "format/text.h"

static int refuse(const char *word, const struct option *table, struct kerf_err *err)
{
	char wanted[80], name[80];
	const struct option *known = table;
	while (known->name && known->val != optopt)
		known++;
	/* Within a row of letters, word is still the argument before it. */
	if (optopt && !known->name)
		return kerf_fail(err, EINVAL, "unknown option '-%c'; --help lists them", optopt);
	snprintf(wanted, sizeof(wanted), "%.*s", (int)strcspn(word, "="), word);
	if (optopt)
		return kerf_fail(err, EINVAL, "%s takes no value", wanted);

	struct nearest nearest = { .wanted = wanted };
	for (; table->name; table++) {
		snprintf(name, sizeof(name), "--%s", table->name);
		nearest_offer(&nearest, name);
	}
	return nearest_fail(&nearest, "option", err);
}

int flags_next(int argc, char **argv, bool in_front, const struct option *table,
	       struct kerf_err *err)
{
	char letters[128], *end = stpcpy(letters, in_front ? "+:" : ":");
	for (const struct option *option = table; option->name; option++)
		if (option->val < 128) {
			*end++ = (char)option->val;
			end = stpcpy(end, option->has_arg ? ":" : "");
		}

	opterr = optopt = 0;
	int option = getopt_long(argc, argv, letters, table, NULL);
	if (option == ':')
		return kerf_fail(err, EINVAL, "%s needs a value", argv[optind - 1]);
	if (option == '?')
		return refuse(argv[optind - 1], table, err);
	return option == -1 ? 0 : option;
}
