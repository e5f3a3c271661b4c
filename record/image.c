#include "record/image.h"

#include <elf.h>
#include <inttypes.h>
#include <limits.h>
#include <pwd.h>
#include <stdio.h>
#include <sys/uio.h>

#include "record/recorder.h"

#define COMM_BYTES 15

static struct kerf_value keep_text(struct arena *arena, const char *text, size_t len)
{
	const char *copy = text ? arena_text(arena, text, len) : NULL;
	return copy ? value_text(copy, len) : VALUE_ABSENT;
}

struct kerf_value image_words(char *const *words, size_t count, struct arena *arena, bool *ret_cut)
{
	size_t taken = 0, left = IMAGE_MAX_ARGV_BYTES;
	while (taken < count && words[taken])
		taken++;
	struct kerf_value *items = ARENA_ARRAY(arena, struct kerf_value, taken);
	*ret_cut = false;
	for (size_t i = 0; items && i < taken; i++) {
		size_t len = strlen(words[i]);
		items[i] = value_text(words[i], MIN(len, left));
		if (len >= left) {
			*ret_cut = len > left || i + 1 < taken;
			taken = i + 1;
		}
		left -= MIN(len + 1, left);
	}
	return items ? value_array(items, taken) : VALUE_ABSENT;
}

static void read_argv(struct procfs *procfs, pid_t pid, struct arena *arena, struct image *image)
{
	const char *text = procfs_read_task(procfs, pid, 0, "cmdline", IMAGE_MAX_ARGV_BYTES);
	size_t len = procfs->text.len, count = 0;
	char *copy = text && len ? arena_text(arena, text, len) : NULL;
	if (!copy)
		return;

	for (size_t at = 0; at < len; at += strlen(copy + at) + 1)
		count++;
	char **words = ARENA_ARRAY(arena, char *, count);
	for (size_t i = 0, at = 0; words && i < count; at += strlen(copy + at) + 1)
		words[i++] = copy + at;
	if (words)
		image->argv = image_words(words, count, arena, &image->argv_cut);
}

/* The address of the name that was passed to execve(), whatever the process's word size; or 0. */
static uintptr_t find_filename(const struct buffer *auxv)
{
	for (size_t at = 0; at + 16 <= auxv->len; at += 16) {
		uint64_t pair[2];
		memcpy(pair, auxv->data + at, sizeof(pair));
		if (pair[0] == AT_EXECFN)
			return (uintptr_t)pair[1];
	}
	for (size_t at = 0; at + 8 <= auxv->len; at += 8) {
		uint32_t pair[2];
		memcpy(pair, auxv->data + at, sizeof(pair));
		if (pair[0] == AT_EXECFN)
			return pair[1];
	}
	return 0;
}

/* /proc/PID/exe would name a script's interpreter, and not the script. */
static struct kerf_value read_filename(struct procfs *procfs, pid_t pid, struct arena *arena)
{
	char name[PATH_MAX];
	if (!procfs_read_task(procfs, pid, 0, "auxv", PROCFS_SMALL))
		return VALUE_ABSENT;

	/* The name is the last thing on the stack, so the read stops just behind it. */
	struct iovec ours = { name, sizeof(name) };
	struct iovec theirs = { (void *)find_filename(&procfs->text), sizeof(name) };
	ssize_t got = process_vm_readv(pid, &ours, 1, &theirs, 1, 0);
	return got > 0 ? keep_text(arena, name, strnlen(name, (size_t)got)) : VALUE_ABSENT;
}

static struct kerf_value read_comm(struct procfs *procfs, pid_t pid, struct arena *arena)
{
	const char *text = procfs_read_task(procfs, pid, 0, "comm", PROCFS_SMALL);
	return text && procfs->text.len ? keep_text(arena, text, procfs->text.len - 1)
					: VALUE_ABSENT;
}

int image_read(struct procfs *procfs, pid_t pid, char *const *argv, struct arena *arena,
	       struct image *ret, struct kerf_err *err)
{
	*ret = (struct image){ 0 };
	if (argv) {
		const char *base = basename(argv[0]);
		ret->comm = value_text(base, strnlen(base, COMM_BYTES));
		ret->argv = image_words(argv, SIZE_MAX, arena, &ret->argv_cut);
	} else {
		ret->comm = read_comm(procfs, pid, arena);
		ret->filename = read_filename(procfs, pid, arena);
		read_argv(procfs, pid, arena, ret);
	}

	const char *status = procfs_read_task(procfs, pid, 0, "status", PROCFS_SMALL);
	int64_t ids[2];
	ret->uid = value_if_known(procfs_value(status, "Uid:"));
	if (procfs_numbers(procfs_line(status, "NSpid:"), ids, 2) == 2)
		ret->ns_pid = value_if_known(procfs_last_value(status, "NSpid:"));

	const char *cgroup =
		procfs_line(procfs_read_task(procfs, pid, 0, "cgroup", PROCFS_SMALL), "0::");
	ret->cgroup = keep_text(arena, cgroup, cgroup ? strcspn(cgroup, "\n") : 0);
	return buffer_check(&procfs->text, err);
}

int image_name_user(struct recorder *recorder, const struct image *image, struct kerf_err *err)
{
	char fact[32];
	snprintf(fact, sizeof(fact), "user:%" PRIu64, image->uid.u);
	if (image->uid.kind == KERF_ABSENT || writer_has_fact(recorder->writer, fact))
		return 0;

	/* Not getpwuid(): a static program cannot load NSS modules. */
	FILE *file = fopen("/etc/passwd", "re");
	const struct passwd *entry = NULL;
	while (file && (entry = fgetpwent(file)) && entry->pw_uid != image->uid.u)
		;
	int r = recorder_set_fact(recorder, fact, value_string(entry ? entry->pw_name : NULL), err);
	if (file)
		fclose(file);
	return r;
}
