/* Gives the probes among the recorder's options their places in the programs' files. */
#include <stdio.h>

#include "analyze/commands/recorder.h"
#include "analyze/model/binary/probe_sites.h"
#include "format/cleanup.h"
#include "format/recorder_flags.h"

static const struct probe_kind {
	const char *prefix, *form;
	int names; /* after the path */
	int (*find)(const char *path, const char *name, struct buffer *out, struct kerf_err *err);
} kinds[] = {
	{ "uprobe:", "PATH:SYMBOL", 1, probe_sites_of_function },
	{ "usdt:", "PATH:PROVIDER:NAME", 2, probe_sites_of_marker },
};

/* A bare name that is no file here is looked for as a command is. */
static void put_path(struct buffer *out, const char *name)
{
	const char *rest = strchr(name, '/') || access(name, F_OK) == 0 ? "" : getenv("PATH") ?: "";
	for (size_t len; *rest; rest += len + !!rest[len]) {
		len = strcspn(rest, ":");
		buffer_printf(out, "%.*s/%s", (int)len, rest, name);
		if (access(buffer_string(out), X_OK) == 0)
			return;
		out->len = 0;
	}
	buffer_text(out, name);
}

static int put_probe(struct buffer *out, const struct probe_kind *kind, const char *what,
		     struct kerf_err *err)
{
	AUTO(buffer_free) struct buffer path = { 0 };
	const char *colon = what + strlen(what);
	for (int i = 0; i < kind->names && colon; i++)
		colon = memrchr(what, ':', (size_t)(colon - what));
	if (!colon || colon == what || !colon[1])
		return kerf_fail(err, EINVAL, "it is written %s%s", kind->prefix, kind->form);
	AUTO_FREE char *name = strndup(what, (size_t)(colon - what));
	TRY(name ? 0 : kerf_no_memory(err));
	put_path(&path, name);
	buffer_printf(out, "%s%s%s=", kind->prefix, buffer_string(&path), colon);
	return kind->find(buffer_string(&path), colon + 1, out, err);
}

static int put_word(struct buffer *out, const char *word, struct kerf_err *err)
{
	word += strspn(word, " ");
	for (const struct probe_kind *kind = kinds; kind < kinds + COUNT_OF(kinds); kind++) {
		size_t len = strlen(kind->prefix);
		if (strncmp(word, kind->prefix, len) != 0 || strstr(word, "=0x"))
			continue;
		int result = put_probe(out, kind, word + len, err);
		return result < 0 ? kerf_fail(err, -result, "-e %.300s: %s", word, err->message)
				  : 0;
	}
	buffer_text(out, word);
	return 0;
}

/* list is the end of *argument. */
static int rewrite(char **argument, const char *list, struct arena *arena, struct kerf_err *err)
{
	AUTO(buffer_free) struct buffer out = { 0 };
	char *rest = arena_text(arena, list, strlen(list));
	TRY(rest ? 0 : kerf_no_memory(err));
	buffer_add(&out, *argument, (size_t)(list - *argument));
	for (const char *word; (word = strsep(&rest, ","));) {
		TRY(put_word(&out, word, err));
		buffer_text(&out, rest ? "," : "");
	}
	TRY(buffer_check(&out, err));
	return (*argument = arena_text(arena, out.data, out.len)) ? 0 : kerf_no_memory(err);
}

/* A wrong option is the recorder's to refuse. */
int recorder_place_probes(char **argv, struct arena *arena, struct kerf_err *err)
{
	int argc = 1;
	while (argv[argc])
		argc++;
	optind = 0;
	for (int option; (option = flags_next(argc, argv, true, recorder_flags, err)) > 0;)
		if (option == 'e')
			TRY(rewrite(&argv[optind - 1], optarg, arena, err));
	return 0;
}
