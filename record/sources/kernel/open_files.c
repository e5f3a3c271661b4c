/* The descriptors that a process has when it is first recorded, whose opening no call will show. */
#include <dirent.h>
#include <fcntl.h>
#include <stdio.h>

#include "format/cleanup.h"
#include "record/sources/kernel/kernel.h"

int open_files_declare(struct recorder *r, const struct kerf_type **ret, struct kerf_err *err)
{
	static const struct kerf_field fields[] = {
		FIELD("fd", KERF_SIGNED, KERF_PLAIN, NULL),
		FIELD("path", KERF_STRING, KERF_PLAIN, NULL),
		FIELD("close_on_exec", KERF_BOOL, KERF_PLAIN, NULL),
	};
	return r->procfs.has_our_pids ? recorder_add_type(r, KERNEL_SOURCE, "proc:file", fields,
							  COUNT_OF(fields), 0, ret, err)
				      : 0;
}

/* The recorder's child still has the recorder's own, which its exec will close. */
static int write_one(struct recorder *r, const struct kerf_type *type, const struct member *member,
		     int fd, struct kerf_err *err)
{
	char name[64], path[PATH_MAX];
	snprintf(name, sizeof(name), "fdinfo/%d", fd);
	const char *flags = fd < 0 ? "0"
				   : procfs_line(procfs_read_task(&r->procfs, member->pid, 0, name,
								  PROCFS_SMALL),
						 "flags:");
	bool closes = flags && strtoul(flags, NULL, 8) & O_CLOEXEC;
	snprintf(name, sizeof(name), fd < 0 ? "%d/cwd" : "%d/fd/%d", member->pid, fd);
	ssize_t len = readlinkat(r->procfs.fd, name, path, sizeof(path));
	if (len <= 0 || !flags || (closes && member->is_command))
		return 0;
	return kerf_writer_add(r->writer, type, member->last_ns,
			       &(struct kerf_origin){ member->pid, member->pid, KERF_UNKNOWN },
			       (struct kerf_value[]){ value_signed(fd),
						      value_text(path, (size_t)len),
						      value_bool(closes) },
			       err);
}

int open_files_write(struct recorder *r, const struct kerf_type *type, const struct member *member,
		     struct kerf_err *err)
{
	char name[32];
	struct dirent **entries = NULL;
	snprintf(name, sizeof(name), "%d/fd", member->pid);
	int count = scandirat(r->procfs.fd, name, &entries, NULL, NULL);
	int result = write_one(r, type, member, AT_FDCWD, err);
	for (int i = 0; i < count; i++) {
		if (result == 0 && entries[i]->d_name[0] != '.')
			result = write_one(r, type, member,
					   (int)strtol(entries[i]->d_name, NULL, 10), err);
		free(entries[i]);
	}
	free(entries);
	return result;
}
