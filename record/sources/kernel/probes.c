/*
 * Probes in programs and in the kernel. kerf record has read the program, and gives
 *
 *	uprobe:PATH:SYMBOL=OFFSET;OFFSET...
 *	usdt:PATH:PROVIDER:NAME=OFFSET(SEMAPHORE) ARGUMENT...;...
 *
 * where a semaphore may be left out, and an argument is as the kernel fetches it: "%di:s32".
 */
#include <fcntl.h>
#include <stdio.h>
#include <sys/stat.h>

#include "format/cleanup.h"
#include "format/text.h"
#include "record/sources/kernel/kernel.h"
#include "record/sources/tracefs/root.h"

/* What a return has taken from the stack, which is then as it was before the call. */
#if defined(__x86_64__) || defined(__i386__)
#define RETURN_BYTES sizeof(void *)
#else
#define RETURN_BYTES 0
#endif

/* So many calls of one function of the kernel can wait for their return. */
#define KRETPROBE "r2048"
#define MOST_TEXTS 12

struct site {
	char *copy;
	const char *name; /* after the path */
	char *places;
	int fd;
	uint64_t hash; /* of the file */
};

static void site_free(struct site *s)
{
	free(s->copy);
	cleanup_close(&s->fd);
}

static int read_site(const char *what, int names, struct site *s, struct kerf_err *err)
{
	if (!tracefs_has("uprobe_events"))
		return WISH_LACKED;
	if (!(s->copy = strdup(what)))
		return kerf_no_memory(err);
	s->places = strrchr(s->copy, '=');
	if (!s->places || strchr(s->places, '/'))
		return kerf_fail(
			err, EINVAL,
			"the recorder alone, and a configuration, need =OFFSET after the name; 'kerf record -e' finds that");
	*s->places++ = '\0';
	char *colon = s->places - 1;
	while (names-- && colon)
		colon = memrchr(s->copy, ':', (size_t)(colon - s->copy));
	if (!colon)
		return kerf_fail(err, EINVAL, "a path and a name are needed, with colons between");
	*colon = '\0';
	s->name = colon + 1;

	/* The kernel would take a space in the path for its end. */
	struct stat file;
	if ((s->fd = open(s->copy, O_PATH | O_CLOEXEC)) < 0 || fstat(s->fd, &file) < 0)
		return kerf_fail(err, errno, "cannot open %s: %m", s->copy);
	s->hash = hash_word(hash_word(0, file.st_dev), file.st_ino);
	return 0;
}

/* 1 for a place that has no probe yet. A second one would count everything twice. */
static int claim(struct kernel *k, uint64_t hash, const char *name, const char *filter,
		 struct kerf_err *err)
{
	const struct slot *slot = slots_find(&k->probed, hash);
	if (slot && strcmp(slot->item, name) != 0)
		return kerf_fail(err, EINVAL, "that is another name for %s; give one of them",
				 (char *)slot->item);
	if (slot)
		return filter ? kerf_fail(err, EINVAL, "it is asked for twice, and with a filter")
			      : 0;
	char *kept = arena_text(&k->arena, name, strlen(name));
	return kept && slots_add(&k->probed, hash, kept) ? 1 : kerf_no_memory(err);
}

static int claim_offset(struct kernel *k, const struct site *site, const char *offset,
			const char *filter, struct kerf_err *err)
{
	return claim(k, hash_word(site->hash, strtoull(offset, NULL, 0)), site->name, filter, err);
}

static struct tap *new_probe(struct kernel *k, const char *kind, struct buffer *target,
			     const char *prefix, const char *name, struct kerf_err *err)
{
	AUTO(buffer_free) struct buffer type_name = { 0 };
	buffer_printf(&type_name, "%s:%s", prefix, name);
	struct tap *tap =
		tap_new_probe(k, kind, buffer_string(target), buffer_string(&type_name), err);
	target->len = 0;
	if (tap)
		layout_drop_fields(&tap->layout, "__probe_");
	return tap;
}

static int take_return(struct kernel *k UNUSED, struct hit *hit, struct kerf_err *err UNUSED)
{
	hit->values[hit->tap->field].u -= RETURN_BYTES;
	return 1;
}

/* Its entry and its return. The stack tells which return belongs to which call. */
static int probe_function(struct kernel *k, bool is_user, const char *place, const char *name,
			  const char *filter, struct kerf_err *err)
{
	AUTO(buffer_free) struct buffer target = { 0 };
	if (filter)
		return kerf_fail(err, EINVAL, "a function takes no --filter");
	for (int is_return = 0; is_return < 2; is_return++) {
		static const char *const prefixes[2][2] = { { "kprobe", "kretprobe" },
							    { "uprobe", "uretprobe" } };
		buffer_printf(&target, "%s%s%s", place, is_return ? " ret=$retval:s64" : "",
			      is_user ? " frame=$stack" : "");
		struct tap *tap = new_probe(k,
					    !is_return ? "p"
					    : is_user  ? "r"
						       : KRETPROBE,
					    &target, prefixes[is_user][is_return], name, err);
		if (!tap)
			return -EINVAL;
		layout_add_attribute(&tap->layout, is_return ? "leaves" : "enters",
				     strchr(tap->layout.type.name, ':') + 1);
		if ((tap->field = type_field(&tap->layout.type, "frame")) >= 0) {
			tap->layout.fields[tap->field].kind = KERF_POINTER;
			tap->take = is_return ? take_return : NULL;
		}
		TRY(tap_turn_on(k, tap, tap->event, NULL, err));
	}
	return 0;
}

int probes_want_uprobe(struct kernel *k, const char *what, const char *filter, struct kerf_err *err)
{
	AUTO(site_free) struct site site = { .fd = -1 };
	int result = read_site(what, 1, &site, err);
	for (char *offset; result == 0 && (offset = strsep(&site.places, ";"));) {
		char place[64];
		snprintf(place, sizeof(place), "/proc/self/fd/%d:%.20s", site.fd, offset);
		if ((result = claim_offset(k, &site, offset, filter, err)) > 0)
			result = probe_function(k, true, place, site.name, filter, err);
	}
	return result;
}

int probes_want_kprobe(struct kernel *k, const char *what, const char *filter, struct kerf_err *err)
{
	if (!tracefs_has("kprobe_events"))
		return WISH_LACKED;
	if (what[strcspn(what, " \n+")])
		return kerf_fail(err, EINVAL, "this takes the name of a function alone");
	k->has_kprobes = true;
	struct kerf_value name = value_string(what);
	int is_new = claim(k, value_hash(0, &name), what, filter, err);
	return is_new > 0 ? probe_function(k, false, what, what, filter, err) : is_new;
}

/* A line is "EVENT HITS MISSES". It has no group, but an event's name starts with that. */
int probes_count_misses(struct kernel *k, struct kerf_err *err)
{
	AUTO_FREE char *text =
		k->has_kprobes ? tracefs_instance_file_read(NULL, "kprobe_profile", NULL) : NULL;
	int64_t missed = 0, numbers[2];
	for (const char *at = text; at && (at = strstr(at, k->instance->name));)
		if (procfs_numbers(at += strcspn(at, " "), numbers, 2) == 2)
			missed += numbers[1];
	int64_t now_ns = recorder_now(k->recorder);
	return missed ? writer_add_loss(k->recorder->writer, KERNEL_SOURCE, missed, now_ns, now_ns,
					NULL, err)
		      : 0;
}

static bool reads_as_text(const struct kerf_value *text)
{
	uint32_t code;
	for (size_t at = 0, size; at < text->size; at += size)
		if (!(size = text_character(text->text + at, text->size - at, &code)) ||
		    (text_is_control(code) && code != '\n' && code != '\t'))
			return false;
	return text->kind == KERF_STRING && text->size;
}

/* A note does not say which arguments are strings. argN is the text where there is some. */
static int take_marker(struct kernel *k UNUSED, struct hit *hit, struct kerf_err *err UNUSED)
{
	for (uint32_t i = 1; i < hit->tap->type->field_count; i++) {
		struct kerf_value *number = &hit->values[i - 1], *text = &hit->values[i];
		if (hit->tap->layout.parts[i].form != PART_TEXT)
			continue;
		uint64_t bits = number->u;
		bool is_text = reads_as_text(text);
		*number = is_text ? *text : value_signed((int64_t)bits);
		*text = is_text ? (struct kerf_value){ .kind = KERF_POINTER, .u = bits }
				: VALUE_ABSENT;
	}
	return 1;
}

static int probe_marker(struct kernel *k, const struct site *site, char *place, const char *filter,
			struct kerf_err *err)
{
	AUTO(buffer_free) struct buffer target = { 0 };
	buffer_printf(&target, "/proc/self/fd/%d:%s", site->fd, strsep(&place, " "));
	int number = 0;
	for (const char *argument; (argument = strsep(&place, " "));) {
		size_t len = strcspn(argument, ":");
		number++;
		if (len)
			buffer_printf(&target, " arg%d=%s", number, argument);
		if (len && *argument != '\\' && number <= MOST_TEXTS &&
		    !strcmp(argument + len, ":u64"))
			buffer_printf(&target, " arg%d_address=+0(%.*s):string", number, (int)len,
				      argument);
	}
	struct tap *tap = new_probe(k, "p", &target, "usdt", site->name, err);
	if (!tap)
		return -EINVAL;
	for (uint32_t i = 1; i < tap->layout.type.field_count; i++)
		if (tap->layout.parts[i].form == PART_TEXT) {
			tap->layout.fields[i - 1].kind = KERF_NESTED;
			tap->layout.fields[i].kind = KERF_POINTER;
		}
	tap->take = take_marker;
	return tap_turn_on(k, tap, tap->event, filter, err);
}

int probes_want_usdt(struct kernel *k, const char *what, const char *filter, struct kerf_err *err)
{
	AUTO(site_free) struct site site = { .fd = -1 };
	int result = read_site(what, 2, &site, err);
	for (char *place; result == 0 && (place = strsep(&site.places, ";"));)
		if ((result = claim_offset(k, &site, place, filter, err)) > 0)
			result = probe_marker(k, &site, place, filter, err);
	return result;
}
