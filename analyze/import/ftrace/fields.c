/* From an event's text to typed fields. */
#include <ctype.h>
#include <fnmatch.h>

#include "analyze/import/ftrace/reading.h"

#define MINOR_BITS 20

static void add(struct ftrace_reading *r, const char *name, struct kerf_value value)
{
	shape_add(r->sink, &r->shape, name, value);
}

static char *trim(char *start, char *end)
{
	while (end > start && strchr(" \t", end[-1]))
		end--;
	*end = '\0';
	return skip_blanks(start);
}

static bool ends_with(const char *text, const char *suffix)
{
	size_t len = strlen(text);
	return len >= strlen(suffix) && !strcmp(text + len - strlen(suffix), suffix);
}

/*
 * Leading zeros are only padding. A name stays text even where it is all digits, and so does a
 * hashed pointer, which is 16 hexadecimal ones without 0x.
 */
static struct kerf_value typed(const char *key, const char *text)
{
	const char *digits = text + (*text == '-');
	bool is_hex = !strncmp(text, "0x", 2) || !strcmp(key, "clone_flags");
	char *end;
	if (!isxdigit((unsigned char)*digits) || ends_with(key, "comm") || ends_with(key, "name") ||
	    (!is_hex && strlen(text) == 16 && !strncmp(text, "00000000", 8)))
		return value_string(text);
	errno = 0;
	uint64_t bits = strtoull(digits, &end, is_hex ? 16 : 10);
	if (!*end && !errno && (digits == text || bits <= (uint64_t)INT64_MAX + 1))
		return digits > text ? value_signed((int64_t)-bits)
		       : is_hex && end - digits > 10
			       ? (struct kerf_value){ KERF_POINTER, .u = bits }
		       : bits > INT64_MAX ? value_unsigned(bits)
					  : value_signed((int64_t)bits);
	bool is_real =
		end > digits && *end == '.' && end[1] && !end[1 + strspn(end + 1, "0123456789")];
	return is_real && !is_hex ? value_float(strtod(text, NULL)) : value_string(text);
}

static void add_text(struct ftrace_reading *r, const char *key, char *text)
{
	static const char *const tails[] = { " ==>", ",", " [ns]" };
	const char *unit = ends_with(text, " [ns]") ? "ns" : NULL;
	for (size_t i = 0; i < COUNT_OF(tails); i++)
		if (ends_with(text, tails[i]))
			text = trim(text, text + strlen(text) - strlen(tails[i]));
	add(r, key, typed(key, text));
	r->shape.fields[r->shape.count - 1].unit = unit;
}

/* A key starts the text or follows a blank, perhaps within brackets. NULL if there is no more. */
static char *find_key(char *text, bool is_start)
{
	for (char *at = text; *at; at++) {
		bool follows = at == text ? is_start
					  : at[-1] == ' ' || (at[-1] == '[' && at > text + 1 &&
							      at[-2] == ' ');
		if (follows && name_length(at) && at[name_length(at)] == '=')
			return at;
	}
	return NULL;
}

static void read_pairs(struct ftrace_reading *r, char *text)
{
	const char *key = NULL;
	for (bool is_within = false;;) {
		char *next = find_key(text, !key),
		     *end = next ? next - (next > text) : strchr(text, '\0');
		bool opens = next && next > text && *end == '[';
		if (end > text || key) {
			text = trim(text, end);
			if (is_within && ends_with(text, "]"))
				text[strlen(text) - 1] = '\0';
			if (key)
				add_text(r, key, text);
			else
				add(r, "text", value_string(text));
		}
		if (!(key = next))
			return;
		is_within = opens;
		text = next + name_length(next);
		*text++ = '\0';
	}
}

/* A register has no width or sign of its own; a descriptor is an int. */
static void add_register(struct ftrace_reading *r, const char *key, char *text)
{
	char *end, *quote = strchr(text, '"');
	uint64_t bits = strtoull(text, &end, 16);
	bool is_int = ends_with(key, "fd") || !strcmp(key, "fildes");
	if (quote && ends_with(quote + 1, "\""))
		add(r, key, value_text(quote + 1, strlen(quote) - 2));
	else if (end == text || (*end && *end != ' '))
		add(r, key, value_string(text));
	else if (is_int || !strcmp(key, "ret"))
		add(r, key,
		    value_signed(is_int || (bits >> 12 == 0xfffff) ? (int32_t)bits
								   : (int64_t)bits));
	else
		add(r, key, value_unsigned(bits));
}

/* "fd: 3, buf: 7ffe0bab". Where some have 0x in front, the others are decimal. */
static void read_arguments(struct ftrace_reading *r, char *text)
{
	bool has_prefixes = strstr(text, ": 0x");
	for (char *next; name_length(text) && text[name_length(text)] == ':'; text = next) {
		char *value = text + name_length(text);
		for (next = value;
		     (next = strstr(next, ", ")) && next[2 + name_length(next + 2)] != ':';)
			next++;
		*value = '\0';
		value = trim(value + 1, next ?: strchr(value + 1, '\0'));
		if (has_prefixes && strncmp(value, "0x", 2) != 0 && !strchr(value, '"'))
			add(r, text, typed(text, value));
		else
			add_register(r, text, value);
		if (!next)
			return;
		next += 2;
	}
}

static const char *name_call(struct ftrace_reading *r, const char *side, const char *call)
{
	char *name = arena_take(&r->sink->scratch, strlen(call) + sizeof("sys_enter_"));
	if (name)
		stpcpy(stpcpy(name, side), call);
	return name;
}

/* "NR 0 (3, 7ffe, 40)" and "NR 0 = 5". */
static bool read_raw_call(struct ftrace_reading *r, char *text)
{
	struct kerf_value *args = ARENA_ARRAY(&r->sink->scratch, struct kerf_value, 6);
	size_t count = 0;
	if (!args || !skip_words(&text, "NR "))
		return false;
	add(r, "id", value_signed(strtol(text, &text, 10)));
	if (skip_words(&text, " = ")) {
		add(r, "ret", value_signed(strtoll(text, NULL, 10)));
		return true;
	}
	while (count < 6 && (skip_words(&text, " (") || skip_words(&text, ", ")))
		args[count++] = value_unsigned(strtoull(text, &text, 16));
	add(r, "args", value_array(args, count));
	return true;
}

/* "COMM:TID [PRIO]", as trace-cmd has it. Gives what follows, or NULL. */
static char *read_thread(struct ftrace_reading *r, char *text, const char *const keys[3])
{
	for (char *colon = text, *end; (colon = strchr(colon, ':')); colon++) {
		long tid = strtol(colon + 1, &end, 10);
		if (end == colon + 1 || !skip_words(&end, " ["))
			continue;
		add(r, keys[0], value_text(text, (size_t)(colon - text)));
		add(r, keys[1], value_signed(tid));
		add(r, keys[2], value_signed(strtol(end, &end, 10)));
		return skip_blanks(end + (*end == ']'));
	}
	return NULL;
}

static bool read_switch(struct ftrace_reading *r, char *text)
{
	char *arrow = strstr(text, " ==> ");
	if (!arrow || !strncmp(text, "prev_comm=", strlen("prev_comm=")) ||
	    !(text = read_thread(r, text,
				 (const char *[]){ "prev_comm", "prev_pid", "prev_prio" })) ||
	    text > arrow)
		return false;
	add(r, "prev_state", value_text(text, (size_t)(arrow - text)));
	return read_thread(r, arrow + strlen(" ==> "),
			   (const char *[]){ "next_comm", "next_pid", "next_prio" });
}

static bool read_wakeup(struct ftrace_reading *r, char *text)
{
	char *cpu = strstr(text, " CPU:");
	if (!cpu || !read_thread(r, text, (const char *[]){ "comm", "pid", "prio" }))
		return false;
	add(r, "target_cpu", value_signed(strtol(cpu + strlen(" CPU:"), NULL, 10)));
	return true;
}

/* "8,0 WS 4096 () 123 + 8 [dd]", with or without the bytes and the command; a split has "123 /
 * 131". */
static bool read_block(struct ftrace_reading *r, char *text)
{
	char *at, *close;
	uint64_t major = strtoull(text, &at, 10);
	if (at == text || *at != ',')
		return false;
	add(r, "dev", value_unsigned(major << MINOR_BITS | strtoull(at + 1, &at, 10)));
	at = skip_blanks(at);
	add(r, "rwbs", value_text(at, strcspn(at, " ")));
	at = skip_blanks(at + strcspn(at, " "));
	char *after = skip_blanks(at + strspn(at, "0123456789"));
	if (*after == '(' && (close = strchr(after, ')'))) {
		add(r, "bytes", after > at ? value_unsigned(strtoull(at, NULL, 10)) : VALUE_ABSENT);
		at = close + 1;
	}
	add(r, "sector", value_unsigned(strtoull(at, &at, 10)));
	bool is_split = skip_words(&at, " / ");
	if (!is_split && !skip_words(&at, " + "))
		return false;
	add(r, is_split ? "new_sector" : "nr_sector", value_unsigned(strtoull(at, &at, 10)));
	if (*(at = skip_blanks(at)) == '[' && ends_with(at, "]"))
		add(r, "comm", value_text(at + 1, strlen(at) - 2));
	else if (*at)
		add(r, "text", value_string(at));
	return true;
}

/* These have an error where the others have a command. */
static bool read_block_end(struct ftrace_reading *r, char *text)
{
	if (!read_block(r, text))
		return false;
	struct kerf_value last = r->shape.values[r->shape.count - 1];
	if (!strcmp(r->shape.fields[r->shape.count - 1].name, "comm")) {
		r->shape.count--;
		add(r, "error", value_signed(strtol(last.text, NULL, 10)));
	}
	return true;
}

/* trace-cmd has "FUNCTION: TEXT", or raw "ip=FUNCTION buf=TEXT". */
static bool read_print(struct ftrace_reading *r, char *text)
{
	bool is_raw = skip_words(&text, "ip=");
	size_t len = strcspn(text, is_raw ? " " : ": ");
	char *rest = text + len;
	if (!skip_words(&rest, is_raw ? " buf=" : ": "))
		return false;
	add(r, "ip", value_text(text, len));
	add(r, "buf", value_string(rest));
	return true;
}

static bool read_message(struct ftrace_reading *r, char *text)
{
	add(r, "buf", value_string(text));
	return true;
}

static bool read_entry(struct ftrace_reading *r, char *text)
{
	if (text[name_length(text)] != ':')
		return false;
	read_arguments(r, text);
	return true;
}

static bool read_exit(struct ftrace_reading *r, char *text)
{
	if (strncmp(text, "0x", 2) != 0)
		return false;
	add_register(r, "ret", text);
	return true;
}

static bool read_function(struct ftrace_reading *r, char *text)
{
	char *arrow = strstr(text, " <-");
	if (strchr(text, '='))
		return false;
	add(r, "name", value_text(text, strcspn(text, " ")));
	add(r, "caller",
	    arrow ? value_string(skip_blanks(arrow + strspn(arrow, " <-"))) : VALUE_ABSENT);
	return true;
}

/* One that fails has not changed the text, which is then read as KEY=VALUE. */
static const struct {
	const char *glob;
	bool (*read)(struct ftrace_reading *r, char *text);
} forms[] = {
	{ "sched_switch", read_switch },
	{ "sched_wak*", read_wakeup },
	{ "tracing_mark_write", read_message },
	{ "print", read_print },
	{ "bprint", read_print },
	{ "bputs", read_print },
	{ "sys_enter", read_raw_call },
	{ "sys_exit", read_raw_call },
	{ "sys_enter_*", read_entry },
	{ "sys_exit_*", read_exit },
	{ "block_@(*_complete|rq_error|rq_requeue)", read_block_end },
	{ "block_*", read_block },
	{ "function", read_function },
};

static const char *read_named(struct ftrace_reading *r, const char *name, char *text)
{
	/* The kernel prints a trace_printk() under the name of its function. */
	if (*text == '#' && strcmp(name, "tracing_mark_write") != 0) {
		add(r, "ip", value_string(name));
		read_message(r, text);
		return "bprint";
	}
	for (size_t i = 0; i < COUNT_OF(forms); i++) {
		if (*forms[i].glob == *name && fnmatch(forms[i].glob, name, FNM_EXTMATCH) == 0 &&
		    forms[i].read(r, text))
			return name;
		r->shape.count = 0;
	}
	read_pairs(r, text);
	return name;
}

const char *fields_read(struct ftrace_reading *r, char *text)
{
	text = trim(text, strchr(text, '\0'));
	char *end = text + strcspn(text, ": ("), *rest = end;
	r->shape.count = 0;
	if (end == text || end - text > 200)
		return NULL;
	if (!strncmp(text, "sys_", 4) && *end == '(' && ends_with(end, ")")) {
		end[strlen(end) - 1] = '\0';
		*end = '\0';
		read_arguments(r, end + 1);
		return name_call(r, "sys_enter_", text + 4);
	}
	if (!strncmp(text, "sys_", 4) && skip_words(&rest, " -> ")) {
		*end = '\0';
		add_register(r, "ret", rest);
		return name_call(r, "sys_exit_", text + 4);
	}
	if (!*end || !strncmp(end, " <-", 3))
		return read_function(r, text) ? "function" : NULL;
	if (*end != ':')
		return NULL;
	*end = '\0';
	return read_named(r, text, skip_blanks(end + 1));
}
