#include "record/users.h"

#include <grp.h>
#include <linux/capability.h>
#include <pwd.h>
#include <stdio.h>
#include <sys/syscall.h>

#include "format/cleanup.h"
#include "format/text.h"

/* By name if nearest is given, which also learns the other names. */
static bool find_entry(uid_t uid, struct nearest *nearest, struct user *ret)
{
	FILE *file = fopen("/etc/passwd", "re");
	const struct passwd *entry = NULL;
	while (file && (entry = fgetpwent(file)) &&
	       (nearest ? strcmp(entry->pw_name, nearest->wanted) != 0 : entry->pw_uid != uid))
		if (nearest)
			nearest_offer(nearest, entry->pw_name);

	*ret = (struct user){ .uid = entry ? entry->pw_uid : uid,
			      .gid = entry ? entry->pw_gid : uid };
	if (entry) {
		snprintf(ret->name, sizeof(ret->name), "%s", entry->pw_name);
		snprintf(ret->home, sizeof(ret->home), "%s", entry->pw_dir);
	}
	if (file)
		fclose(file);
	return entry;
}

bool user_by_id(uid_t uid, struct user *ret)
{
	return find_entry(uid, NULL, ret);
}

int user_by_word(const char *word, const char *option, struct user *ret, struct kerf_err *err)
{
	struct nearest nearest = { .wanted = word };
	if (find_entry(0, &nearest, ret))
		return 0;
	if (*word && !word[strspn(word, "0123456789")] && strtoull(word, NULL, 10) < UINT32_MAX) {
		user_by_id((uid_t)strtoul(word, NULL, 10), ret);
		return 0;
	}
	nearest_fail(&nearest, "user", err);
	return kerf_fail(err, EINVAL, "%s: %s. One who is not in /etc/passwd goes by number",
			 option, err->message);
}

static int take_groups(const struct user *user)
{
	AUTO(buffer_free) struct buffer groups = { 0 };
	FILE *file = *user->name ? fopen("/etc/group", "re") : NULL;
	buffer_add(&groups, &user->gid, sizeof(gid_t));
	for (const struct group *entry; file && (entry = fgetgrent(file));)
		for (char **name = entry->gr_mem; *name; name++)
			if (!strcmp(*name, user->name) && entry->gr_gid != user->gid)
				buffer_add(&groups, &entry->gr_gid, sizeof(gid_t));
	if (file)
		fclose(file);
	errno = ENOMEM;
	return groups.failed ? -1 : setgroups(groups.len / sizeof(gid_t), (gid_t *)groups.data);
}

/* A change of uid leaves the inheritable ones, and all where the recorder is not root by its uid.
 */
static int drop_capabilities(void)
{
	struct __user_cap_header_struct header = { .version = _LINUX_CAPABILITY_VERSION_3 };
	struct __user_cap_data_struct none[_LINUX_CAPABILITY_U32S_3] = { 0 };
	return (int)syscall(SYS_capset, &header, none);
}

int user_become(const struct user *user, struct kerf_err *err)
{
	bool is_same = user->uid == getuid() && user->uid == geteuid();
	if ((!is_same && (take_groups(user) < 0 || setresgid(user->gid, user->gid, user->gid) < 0 ||
			  setresuid(user->uid, user->uid, user->uid) < 0)) ||
	    (user->uid && drop_capabilities() < 0))
		return kerf_fail(err, errno, "--run-as: cannot become user %u: %m%s", user->uid,
				 errno == EPERM ? "; that takes root" : "");
	if (is_same)
		return 0;
	/* Whoever has no entry must not be left with the recorder's home and name. */
	unsetenv("USER");
	unsetenv("LOGNAME");
	if (setenv("HOME", *user->home ? user->home : "/", 1) < 0 ||
	    (*user->name &&
	     (setenv("USER", user->name, 1) < 0 || setenv("LOGNAME", user->name, 1) < 0)))
		return kerf_no_memory(err);
	return 0;
}
