#include "record/image.h"

#include <inttypes.h>
#include <limits.h>
#include <stdio.h>
#include <sys/uio.h>

#include "record/recorder.h"
#include "record/users.h"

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

void image_take_argv(struct image *image, const char *text, size_t len, struct arena *arena)
{
	size_t count = 0;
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

/*
 * An exec leaves the name that it was given at the top of the stack, behind the environment, which
 * is not read. /proc/PID/exe would name a script's interpreter, and not the script.
 */
void image_read_fresh(struct recorder *r, pid_t pid, struct arena *arena, struct image *image)
{
	struct process_stat stat;
	*image = (struct image){ 0 };
	if (!procfs_read_stat(&r->procfs, pid, 0, &stat) || stat.argv_start <= 0 ||
	    stat.argv_end < stat.argv_start)
		return;
	size_t len = r->options->no_argv ? 0
					 : (size_t)MIN(stat.argv_end - stat.argv_start,
						       IMAGE_MAX_ARGV_BYTES + 1);
	char *text = arena_take(arena, len + PATH_MAX);
	struct iovec theirs[] = { { (void *)(uintptr_t)stat.argv_start, len },
				  { (void *)(uintptr_t)stat.environment_end, PATH_MAX } };
	ssize_t got = text ? process_vm_readv(pid, &(struct iovec){ text, len + PATH_MAX }, 1,
					      theirs, 2, 0)
			   : -1;
	if (!text || got <= (ssize_t)len)
		return;
	image_take_argv(image, text, len, arena);
	image->comm = keep_text(arena, stat.comm, strlen(stat.comm));
	image->filename = value_text(text + len, strnlen(text + len, (size_t)got - len));
}

struct kerf_value image_comm(const char *status, struct arena *arena)
{
	/* The kernel writes a newline and a backslash in a name as \n and \\. */
	const char *text = procfs_line(status, "Name:\t");
	size_t len = 0;
	char *name = text ? arena_text(arena, text, strcspn(text, "\n")) : NULL;
	for (const char *at = name; at && *at; at++) {
		bool escaped = *at == '\\' && at[1];
		at += escaped;
		name[len++] = escaped && *at == 'n' ? '\n' : *at;
	}
	return name ? value_text(name, len) : VALUE_ABSENT;
}

struct kerf_value image_comm_of(const char *filename)
{
	const char *base = basename(filename);
	return value_text(base, strnlen(base, COMM_BYTES - 1));
}

struct kerf_value image_cgroup(struct procfs *procfs, pid_t pid)
{
	const char *path =
		procfs_line(procfs_read_task(procfs, pid, 0, "cgroup", PROCFS_SMALL), "0::");
	return path ? value_text(path, strcspn(path, "\n")) : VALUE_ABSENT;
}

struct kerf_value image_ns_pid(const char *status)
{
	int64_t ids[2];
	return value_if_known(procfs_numbers(procfs_line(status, "NSpid:"), ids, 2) == 2
				      ? procfs_last_value(status, "NSpid:")
				      : -1);
}

int image_complete(struct recorder *r, pid_t pid, struct arena *arena, struct image *ret,
		   struct kerf_err *err)
{
	struct procfs *procfs = &r->procfs;
	if (ret->argv.kind == KERF_ABSENT && !r->options->no_argv) {
		const char *text =
			procfs_read_task(procfs, pid, 0, "cmdline", IMAGE_MAX_ARGV_BYTES);
		image_take_argv(ret, text, procfs->text.len, arena);
	}

	const char *status = procfs_read_task(procfs, pid, 0, "status", PROCFS_SMALL);
	ret->comm = image_comm(status, arena);
	struct process_stat stat;
	ret->uid = value_if_known(procfs_value(status, "Uid:"));
	ret->ns_pid = image_ns_pid(status);

	if (!status && procfs_read_stat(procfs, pid, 0, &stat)) /* as in a copy of /proc */
		ret->comm = keep_text(arena, stat.comm, strlen(stat.comm));

	struct kerf_value cgroup = image_cgroup(procfs, pid);
	ret->cgroup = keep_text(arena, cgroup.text, cgroup.size);
	return buffer_check(&procfs->text, err);
}

int image_read(struct recorder *r, pid_t pid, struct arena *arena, struct image *ret,
	       struct kerf_err *err)
{
	*ret = (struct image){ 0 };
	return image_complete(r, pid, arena, ret, err);
}

int image_name_user(struct recorder *recorder, const struct image *image, struct kerf_err *err)
{
	char fact[32];
	struct user user;
	snprintf(fact, sizeof(fact), "user:%" PRIu64, image->uid.u);
	if (image->uid.kind == KERF_ABSENT || writer_has_fact(recorder->writer, fact))
		return 0;
	bool named = user_by_id((uid_t)image->uid.u, &user);
	return recorder_set_fact(recorder, fact, value_string(named ? user.name : NULL), err);
}
