#include "analyze/model/program_name.h"

/* The kernel cuts a comm to this. */
#define COMM_BYTES 15

static const struct interpreter {
	const char *names;	/* each may have a version after it */
	const char *code;	/* the letters of options that stand in for a script */
	const char *with_value; /* the options that take the next word */
} interpreters[] = {
	{ " python pypy ", "c", " -W -X " },
	{ " sh bash dash ash ksh zsh ", "cs", " -o -O +o --rcfile " },
	{ " perl ", "eE", " -I " },
	{ " ruby ", "e", " -I -r -C " },
	{ " node nodejs ", "ep", " -r --require --import --loader " },
	{ " php ", "r", " -c -d " },
	{ " lua luajit ", "e", " -l " },
	{ " tclsh Rscript ", "e", "" },
	{ " java ", "",
	  " -cp -classpath --class-path -p --module-path --add-opens --add-modules " },
};

static bool is_among(const char *list, const char *word, size_t len)
{
	for (const char *at = list; *at && at[1]; at = strchr(at + 1, ' '))
		if (strcspn(at + 1, " ") == len && !memcmp(at + 1, word, len))
			return true;
	return false;
}

static struct kerf_value base_name(const struct kerf_value *path)
{
	const char *slash = path->size ? memrchr(path->text, '/', path->size - 1) : NULL;
	return slash ? value_text(slash + 1, (size_t)(path->text + path->size - slash - 1)) : *path;
}

static const struct interpreter *find_interpreter(struct kerf_value program)
{
	while (program.size && strchr("0123456789.", program.text[program.size - 1]))
		program.size--;
	for (size_t i = 0; i < COUNT_OF(interpreters); i++)
		if (is_among(interpreters[i].names, program.text, program.size))
			return &interpreters[i];
	return NULL;
}

static struct kerf_value find_script(const struct interpreter *interpreter, struct kerf_value argv)
{
	for (uint32_t i = 1; i < argv.size; i++) {
		const struct kerf_value *word = &argv.items[i];
		if (!kind_is_text(word->kind) || !word->size || value_is_text(word, "-"))
			break;
		if (is_among(interpreter->with_value, word->text, word->size))
			i++;
		else if (*word->text != '-')
			return base_name(word);
		else if (value_is_text(word, "--eval") ||
			 (word->size > 1 && word->size <= 5 && word->text[1] != '-' &&
			  strchr(interpreter->code, word->text[word->size - 1])))
			break;
	}
	return VALUE_ABSENT;
}

struct kerf_value program_name(struct kerf_value comm, struct kerf_value argv)
{
	if (argv.kind != KERF_ARRAY || !argv.size || !kind_is_text(argv.items[0].kind))
		return comm;
	struct kerf_value program = base_name(&argv.items[0]);
	const struct interpreter *interpreter = find_interpreter(program);
	struct kerf_value script = interpreter ? find_script(interpreter, argv) : VALUE_ABSENT;
	if (script.kind != KERF_ABSENT)
		return script;

	bool is_cut = kind_is_text(comm.kind) && comm.size == COMM_BYTES &&
		      program.size > COMM_BYTES && !memcmp(comm.text, program.text, COMM_BYTES);
	return is_cut || comm.kind == KERF_ABSENT ? program : comm;
}
