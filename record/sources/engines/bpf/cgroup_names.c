#include "record/sources/engines/bpf/cgroup_names.h"

#include <sys/stat.h>

#include "format/cleanup.h"
#include "record/cgroups.h"

#define MAX_DEPTH 64

struct name {
	uint64_t parent;
	char text[];
};

void cgroup_names_open(struct cgroup_names *names, struct procfs *procfs)
{
	/* A cgroup's id is the inode of its folder. */
	AUTO(cgroup_close) struct cgroup root;
	struct stat st;
	if (cgroup_open(procfs, "/", &root, NULL) == 0 && fstat(root.fd, &st) == 0)
		names->root = st.st_ino;
}

void cgroup_names_close(struct cgroup_names *names)
{
	size_t at = 0;
	for (struct name *name; (name = slots_next(&names->by_id, &at));)
		free(name);
	slots_free(&names->by_id);
	buffer_free(&names->path);
}

bool cgroup_names_learn(struct cgroup_names *names, const struct cgroup_news *news)
{
	uint64_t hash = hash_word(0, news->id);
	size_t len = strnlen(news->name, sizeof(news->name));
	if (slots_find(&names->by_id, hash))
		return true;
	struct name *name = calloc(1, sizeof(*name) + len + 1);
	if (!name || !slots_add(&names->by_id, hash, name)) {
		free(name);
		return false;
	}
	name->parent = news->parent;
	memcpy(name->text, news->name, len);
	return true;
}

static bool add_path(struct cgroup_names *names, uint64_t id, int depth)
{
	const struct slot *slot = slots_find(&names->by_id, hash_word(0, id));
	const struct name *name = slot ? slot->item : NULL;
	if (!name || depth == MAX_DEPTH)
		return false;
	if (id == names->root || !name->parent)
		return id == names->root || !names->root;
	if (!add_path(names, name->parent, depth + 1))
		return false;
	buffer_byte(&names->path, '/');
	buffer_text(&names->path, name->text);
	return true;
}

struct kerf_value cgroup_names_path(struct cgroup_names *names, uint64_t id)
{
	names->path.len = 0;
	if (!add_path(names, id, 0) || names->path.failed)
		return VALUE_ABSENT;
	return names->path.len ? value_text(names->path.data, names->path.len) : value_string("/");
}
