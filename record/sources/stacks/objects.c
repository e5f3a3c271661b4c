#include "record/sources/stacks/objects.h"

#include <fcntl.h>
#include <link.h>
#include <stdio.h>
#include <sys/auxv.h>
#include <sys/stat.h>

#include "format/cleanup.h"
#include "record/elf_notes.h"
#include "record/sources/stacks/whereabouts.h"

/* Each takes one of the trace's facts. */
#define MOST_OBJECTS 30000
#define DELETED " (deleted)"

struct description {
	struct kerf_value items[20];
	uint32_t count;
};

void objects_free(struct objects *o)
{
	size_t at = 0;
	for (void *object; (object = slots_next(&o->by_file, &at));)
		free(object);
	slots_free(&o->by_file);
	slots_free(&o->numbers);
}

struct object *objects_find(struct objects *o, const struct sighted_file *file)
{
	struct kerf_value path = value_string(file->path),
			  id = value_text((const char *)file->build_id, file->build_id_bytes);
	uint64_t hash =
		value_hash(value_hash(hash_word(file->device << 32, file->inode), &path), &id);
	const struct slot *slot = slots_find(&o->by_file, hash);
	struct object *object = slot ? slot->item : malloc(sizeof(*object) + path.size + 1);
	if (!object || (!slot && !slots_add(&o->by_file, hash, object))) {
		free(object);
		return NULL;
	}
	if (!slot) {
		*object = (struct object){ .file = *file, .hash = hash };
		object->file.path = memcpy(object->path, file->path, path.size + 1);
	}
	object->refs++;
	return object;
}

/* An inode's number is soon another file's, so only a build id is good for a later process. */
void objects_release(struct objects *o, struct object *object)
{
	if (!object || --object->refs ||
	    (object->is_told && (object->file.build_id_bytes || !object->file.inode)))
		return;
	slots_remove(&o->by_file, object->hash, object);
	free(object);
}

static void describe(struct description *d, const char *name, struct kerf_value value)
{
	if (value.kind == KERF_ABSENT)
		return;
	d->items[d->count++] = value_string(name);
	d->items[d->count++] = value;
}

static struct kerf_value value_bytes(const void *bytes, size_t size)
{
	return size ? (struct kerf_value){ KERF_BYTES, (uint32_t)size, .text = bytes }
		    : VALUE_ABSENT;
}

static int tell(struct objects *o, const struct description *d, uint32_t *ret, struct kerf_err *err)
{
	char name[64];
	struct kerf_value fact = { KERF_NESTED, d->count, .items = d->items };
	uint64_t hash = value_hash(0, &fact);
	const struct slot *known = slots_find(&o->numbers, hash);
	if (known) {
		*ret = (uint32_t)known->number;
		return 0;
	}
	if (o->numbers.count == MOST_OBJECTS)
		return recorder_warn(
			o->recorder, "objects",
			"stacks go through over 30,000 files, and the code in the later ones has no names",
			err);
	snprintf(name, sizeof(name), OBJECT_FACT "%u", *ret = (uint32_t)o->numbers.count + 1);
	return slots_add_number(&o->numbers, hash, *ret)
		       ? recorder_set_fact(o->recorder, name, fact, err)
		       : kerf_no_memory(err);
}

static void read_build_id(int fd, struct sighted_file *file)
{
	Elf64_Phdr segments[MAX_SEGMENTS];
	struct note note = { ELF_NOTE_GNU, NT_GNU_BUILD_ID, file->build_id, BUILD_ID_BYTES };
	size_t count = segments_read(fd, 0, segments);
	for (size_t i = 0; i < count && !file->build_id_bytes; i++)
		if (note_find(fd, segments[i].p_offset, &segments[i], &note))
			file->build_id_bytes = (uint8_t)note.bytes;
}

/* -1 unless it is the very file. Nothing is opened for reading before that is known. */
static int open_mapped(const char *path, const struct sighted_file *file, struct stat *ret)
{
	char again[32];
	AUTO_CLOSE int place = open(path, O_PATH | O_CLOEXEC);
	snprintf(again, sizeof(again), "/proc/self/fd/%d", place);
	return place >= 0 && fstat(place, ret) == 0 && S_ISREG(ret->st_mode) &&
			       ret->st_ino == file->inode
		       ? open(again, O_RDONLY | O_CLOEXEC | O_NONBLOCK)
		       : -1;
}

/* Without a build id, its size and time tell whether a file is still the same. */
static void identify(struct sighted_file *file, const char *outer_path, pid_t pid,
		     struct description *d)
{
	char paths[2][PATH_MAX + 32];
	struct stat st;
	snprintf(paths[0], sizeof(paths[0]), "/proc/%d/root%s", pid, file->path);
	snprintf(paths[1], sizeof(paths[1]), "/proc/%d/exe", pid);
	const char *const ways[] = { outer_path ?: file->path, paths[0], paths[1] };
	AUTO_CLOSE int fd = -1;
	for (size_t i = 0; i < COUNT_OF(ways) && fd < 0; i++)
		fd = open_mapped(ways[i], file, &st);
	if (fd >= 0)
		read_build_id(fd, file);
	if (fd < 0 || file->build_id_bytes)
		return;
	describe(d, "file_bytes", value_signed(st.st_size));
	describe(d, "modified_ns", value_signed(st.st_mtim.tv_sec * NS_PER_S + st.st_mtim.tv_nsec));
}

/* No file has it. A process with another word size has another one, which is lower down. */
static struct kerf_value own_vdso(const struct sighted_file *file)
{
	/* NOLINTNEXTLINE(performance-no-int-to-ptr) */
	const ElfW(Ehdr) *header = (const ElfW(Ehdr) *)getauxval(AT_SYSINFO_EHDR);
	return header && !strcmp(file->path, "[vdso]") && !file->device
		       ? value_bytes(header, header->e_shoff +
						     (size_t)header->e_shnum * header->e_shentsize)
		       : VALUE_ABSENT;
}

int objects_tell(struct objects *o, struct object *object, pid_t pid, struct kerf_err *err)
{
	struct description d = { .count = 0 };
	struct sighted_file file = object->file;
	size_t len = strlen(object->path);
	if (len > strlen(DELETED) && !strcmp(object->path + len - strlen(DELETED), DELETED))
		object->path[len - strlen(DELETED)] = '\0';
	AUTO_FREE char *outer_path =
		*file.path == '/' ? whereabouts_find(&o->recorder->procfs, pid, file.path) : NULL;

	object->is_told = true;
	describe(&d, "path", value_string(file.path));
	describe(&d, "outer_path", value_string(outer_path));
	describe(&d, "offset", value_unsigned(file.offset));
	describe(&d, "mapped_bytes", value_unsigned(file.bytes));
	describe(&d, "image", own_vdso(&file));
	if (!file.build_id_bytes && file.inode)
		identify(&file, outer_path, pid, &d);
	describe(&d, "build_id", value_bytes(file.build_id, file.build_id_bytes));
	return tell(o, &d, &object->number, err);
}

/* A JIT compiler names its code in a file that has the pid that it knows. */
int objects_tell_made(struct objects *o, pid_t pid, uint32_t *ret, struct kerf_err *err)
{
	struct description d = { .count = 0 };
	struct procfs *procfs = &o->recorder->procfs;
	struct kerf_value ns_pid =
		image_ns_pid(procfs_read_task(procfs, pid, 0, "status", PROCFS_SMALL));
	char path[64];
	snprintf(path, sizeof(path), "/tmp/perf-%d.map", (int)value_integer(&ns_pid, pid));
	AUTO_FREE char *outer_path = whereabouts_find(procfs, pid, path);
	describe(&d, "path", value_string(path));
	describe(&d, "outer_path", value_string(outer_path));
	describe(&d, "made_by", value_signed(pid));
	return tell(o, &d, ret, err);
}
