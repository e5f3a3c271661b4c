#ifdef HAVE_BABELTRACE
#include "analyze/import/ctf/salvage.h"

#include <dirent.h>
#include <fcntl.h>
#include <ftw.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/sendfile.h>
#include <sys/stat.h>

#define MAGIC_BYTES 4

/* Of one folder. Its trial has the metadata, and one stream at a time. */
struct mending {
	struct salvage *salvage;
	const char *folder;
	char *real, *trial, *stand_in;
};

/* Where a file's packets may start: at each repeat of its magic number. */
struct starts {
	off_t *offsets;
	size_t count, capacity;
};

static int remove_one(const char *path, const struct stat *st UNUSED, int kind UNUSED,
		      struct FTW *place UNUSED)
{
	return remove(path);
}

void salvage_close(struct salvage *s)
{
	if (*s->top)
		nftw(s->top, remove_one, 8, FTW_DEPTH | FTW_PHYS);
	slots_free(&s->shortened);
}

bool salvage_is_needless(const struct salvage *s, const bt_value *folders)
{
	bt_graph *graph = bt_graph_create(0);
	bool is_taken = graph && ctf_add_source(graph, s->class, "trial", folders);
	bt_graph_put_ref(graph);
	return is_taken;
}

static uint64_t hash_path(const char *path)
{
	struct kerf_value text = value_string(path);
	return value_hash(0, &text);
}

bool salvage_has_shortened(const struct salvage *s, const bt_stream *stream)
{
	return slots_find(&s->shortened, hash_path(bt_stream_get_name(stream) ?: ""));
}

/* NULL when memory ran out. */
static char *join(const struct mending *m, const char *folder, const char *name)
{
	char *path = arena_take(&m->salvage->sink->arena, strlen(folder) + strlen(name) + 2);
	if (path)
		stpcpy(stpcpy(stpcpy(path, folder), "/"), name);
	return path;
}

static int fail(const struct mending *m)
{
	return kerf_fail(m->salvage->sink->err, errno ?: ENOMEM,
			 "it is cut or damaged, and cannot be mended under $TMPDIR: %m");
}

static int put_link(const struct mending *m, const char *folder, const char *name,
		    const char *target)
{
	const char *path = join(m, folder, name);
	return path && target && (unlink(path), symlink(target, path) == 0) ? 0 : fail(m);
}

static bool passes_trial(const struct mending *m)
{
	bt_value *folders = bt_value_array_create();
	bool passes = folders && !bt_value_array_append_string_element(folders, m->trial) &&
		      salvage_is_needless(m->salvage, folders);
	bt_value_put_ref(folders);
	bt_current_thread_clear_error();
	return passes;
}

static void starts_free(struct starts *starts)
{
	free(starts->offsets);
}

static int find_starts(const struct mending *m, int fd, size_t size, struct starts *ret)
{
	char *bytes = mmap(NULL, size, PROT_READ, MAP_PRIVATE, fd, 0);
	if (bytes == MAP_FAILED)
		return fail(m);
	bool fits = true,
	     has_magic = size > MAGIC_BYTES && (!memcmp(bytes, "\xc1\x1f\xfc\xc1", MAGIC_BYTES) ||
						!memcmp(bytes, "\xc1\xfc\x1f\xc1", MAGIC_BYTES));
	for (const char *at = bytes;
	     has_magic && fits &&
	     (at = memmem(at + 1, size - (size_t)(at + 1 - bytes), bytes, MAGIC_BYTES));)
		if ((fits = ARRAY_RESERVE(ret->offsets, ret->capacity, ret->count + 1)))
			ret->offsets[ret->count++] = at - bytes;
	munmap(bytes, size);
	return fits ? 0 : kerf_no_memory(m->salvage->sink->err);
}

static int copy_start(const struct mending *m, int from, int to, off_t size)
{
	off_t done = lseek(to, 0, SEEK_END);
	while (done < size)
		if (sendfile(to, from, &done, (size_t)(size - done)) <= 0)
			return fail(m);
	return ftruncate(to, size) < 0 ? fail(m) : 0;
}

/* Links a copy of as many packets as the library takes, which stays open for it. */
static int shorten(const struct mending *m, const char *name, int fd, size_t size)
{
	AUTO(starts_free) struct starts starts = { 0 };
	char path[40];
	size_t good = 0;
	TRY(find_starts(m, fd, size, &starts));
	AUTO_CLOSE int copy = import_scratch_file(m->salvage->sink->err);
	TRY(copy);
	snprintf(path, sizeof(path), "/proc/self/fd/%d", copy);
	TRY(put_link(m, m->trial, "stream", path));
	for (size_t most = starts.count, tried = most; good < most; tried = (good + most + 1) / 2) {
		TRY(copy_start(m, fd, copy, starts.offsets[tried - 1]));
		if (passes_trial(m))
			good = tried;
		else
			most = tried - 1;
	}
	if (!good)
		return 0;
	TRY(copy_start(m, fd, copy, starts.offsets[good - 1]));
	TAKE_FD(copy);
	return slots_add_number(&m->salvage->shortened, hash_path(join(m, m->stand_in, name) ?: ""),
				1)
		       ? put_link(m, m->stand_in, name, path)
		       : fail(m);
}

static int take_file(const struct mending *m, const char *name)
{
	struct sink *sink = m->salvage->sink;
	const char *path = join(m, m->real, name);
	struct stat st;
	if (path && (stat(path, &st) < 0 || !S_ISREG(st.st_mode) || !st.st_size))
		return 0;
	TRY(path ? put_link(m, m->trial, "stream", path) : fail(m));
	if (passes_trial(m))
		return put_link(m, m->stand_in, name, path);
	AUTO_CLOSE int fd = open(path, O_RDONLY | O_CLOEXEC);
	if (fd < 0)
		return kerf_fail(sink->err, errno, "%.200s/%.200s cannot be opened: %m", m->folder,
				 name);
	TRY(shorten(m, name, fd, (size_t)st.st_size));
	TRY(sink_damage(sink, "packets",
			"%.200s/%.200s is cut or damaged, and read up to its last whole packet",
			m->folder, name));
	return sink_lose(sink, KERF_UNKNOWN, AT_START, AT_START, KERF_UNKNOWN);
}

static int make_folders(struct mending *m)
{
	struct salvage *s = m->salvage;
	char name[40];
	if (!*s->top) {
		AUTO_FREE char *parent = realpath(getenv("TMPDIR") ?: "/tmp", NULL);
		if (!parent || snprintf(s->top, sizeof(s->top), "%s/kerf-XXXXXX", parent) < 0 ||
		    !mkdtemp(s->top))
			return *s->top = '\0', fail(m);
	}
	snprintf(name, sizeof(name), "%zu", ++s->count);
	if (!(m->stand_in = join(m, s->top, name)) ||
	    !(m->trial = join(m, m->stand_in, ".trial")) || mkdir(m->stand_in, 0700) < 0 ||
	    mkdir(m->trial, 0700) < 0)
		return fail(m);
	const char *metadata = join(m, m->real, "metadata");
	return put_link(m, m->stand_in, "metadata", metadata)
		       ?: put_link(m, m->trial, "metadata", metadata);
}

static int is_stream(const struct dirent *entry)
{
	return *entry->d_name != '.' && strcmp(entry->d_name, "metadata") != 0;
}

int salvage_folder(struct salvage *s, const char *folder, bt_value *stand_ins)
{
	AUTO_FREE char *real = realpath(folder, NULL);
	AUTO_FREE struct dirent **entries = NULL;
	struct mending m = { s, folder, real, NULL, NULL };
	TRY(real ? make_folders(&m) : fail(&m));
	if (!passes_trial(&m))
		return 0;
	int count = scandir(folder, &entries, is_stream, versionsort),
	    result = count < 0 ? fail(&m) : 0;
	for (int i = 0; i < count; i++) {
		result = result ?: take_file(&m, entries[i]->d_name);
		free(entries[i]);
	}
	TRY(result);
	return bt_value_array_append_string_element(stand_ins, m.stand_in) ? fail(&m) : 0;
}
#endif
