/* Users and groups, from the files in /etc: a static program cannot load NSS modules. */
#pragma once

#include <stdbool.h>
#include <sys/types.h>

#include "format/error.h"

struct user {
	uid_t uid;
	gid_t gid;
	char name[256], home[1024]; /* empty for a uid that has no entry */
};

/* False where the uid has no entry. */
bool user_by_id(uid_t uid, struct user *ret);
/* A name, or a number, which needs no entry. option is for the message. */
int user_by_word(const char *word, const char *option, struct user *ret, struct kerf_err *err);
/* Takes on the user's ids, groups, name and home, and gives up all others and every capability. */
int user_become(const struct user *user, struct kerf_err *err);
