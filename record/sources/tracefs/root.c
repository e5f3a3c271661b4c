#include "record/sources/tracefs/root.h"

#include <fcntl.h>
#include <linux/mount.h>
#include <stdio.h>
#include <sys/file.h>
#include <sys/syscall.h>
#include <tracefs.h>

#include "format/cleanup.h"
#include "record/engine.h"

/* A mount that is attached nowhere, and ends with the recorder. */
static int mount_unseen(void)
{
	AUTO_CLOSE int context = (int)syscall(SYS_fsopen, "tracefs", FSOPEN_CLOEXEC);
	if (context < 0 || syscall(SYS_fsconfig, context, FSCONFIG_CMD_CREATE, NULL, NULL, 0) < 0)
		return -1;
	return (int)syscall(SYS_fsmount, context, FSMOUNT_CLOEXEC, 0);
}

static bool is_at(const char *path)
{
	char instances[64];
	snprintf(instances, sizeof(instances), "%s/instances", path);
	return eaccess(instances, X_OK) == 0 && tracefs_set_tracing_dir((char *)path) == 0;
}

int tracefs_reach(struct kerf_err *err)
{
	static bool is_reached;
	char path[32];
	tep_set_loglevel(TEP_LOG_NONE);
	tracefs_set_loglevel(TEP_LOG_NONE);
	is_reached =
		is_reached || is_at("/sys/kernel/tracing") || is_at("/sys/kernel/debug/tracing");
	if (is_reached)
		return 0;

	int fd = mount_unseen();
	if (fd < 0 && errno == ENODEV)
		return kerf_fail(err, errno,
				 "there is no tracefs" ENGINE_REMEDY "a kernel with CONFIG_FTRACE");
	if (fd < 0)
		return kerf_fail(
			err, errno,
			"no access to tracefs" ENGINE_REMEDY
			"root, or tracefs at /sys/kernel/tracing with its instances writable");
	snprintf(path, sizeof(path), "/proc/self/fd/%d", fd);
	if ((is_reached = is_at(path)))
		return 0;
	close(fd);
	return kerf_fail(err, ENOENT,
			 "no access to tracefs" ENGINE_REMEDY
			 "/proc, or tracefs at /sys/kernel/tracing");
}

bool tracefs_has(const char *path)
{
	AUTO_CLOSE int fd = tracefs_instance_file_open(NULL, path, O_PATH | O_CLOEXEC);
	return fd >= 0;
}

int tracefs_lock(struct kerf_err *err)
{
	AUTO_CLOSE int fd =
		tracefs_instance_file_open(NULL, "instances", O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	if (fd < 0 || flock(fd, LOCK_EX) < 0)
		return kerf_fail(err, errno,
				 "cannot open tracefs's instances: %m" ENGINE_REMEDY "root");
	return TAKE_FD(fd);
}

static bool is_ours(const char *name)
{
	return !strncmp(name, TRACEFS_PREFIX, strlen(TRACEFS_PREFIX));
}

static int remove_instance(const char *name, void *context UNUSED)
{
	AUTO_FREE char *path = NULL;
	if (is_ours(name) && asprintf(&path, "%s/instances/%s", tracefs_tracing_dir(), name) > 0)
		rmdir(path); /* the kernel refuses one that is open */
	return 0;
}

/* A line is "p:GROUP/EVENT ...". name is NULL for each group whose instance is gone. */
static void remove_probes(const char *name)
{
	AUTO_FREE char *lines = tracefs_instance_file_read(NULL, "dynamic_events", NULL);
	for (char *rest = lines, *line; (line = strsep(&rest, "\n"));) {
		char group[64], event[64], order[sizeof(group) + sizeof(event) + 4];
		if (sscanf(line, "%*[^:]:%63[^/]/%63s", group, event) != 2 || !is_ours(group))
			continue;
		snprintf(order, sizeof(order), "instances/%s", group);
		if (name ? strcmp(group, name) != 0 : tracefs_has(order))
			continue;
		snprintf(order, sizeof(order), "-:%s/%s", group, event);
		tracefs_instance_file_append(NULL, "dynamic_events", order);
	}
}

void tracefs_remove_stale(void)
{
	tracefs_instances_walk(remove_instance, NULL);
	remove_probes(NULL);
}

void tracefs_remove(const char *name)
{
	remove_instance(name, NULL);
	remove_probes(name);
}
