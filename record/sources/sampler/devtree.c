#include "record/sources/sampler/devtree.h"

#include <dirent.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>

#include "format/cleanup.h"
#include "record/mounts.h"
#include "record/sources/sampler/series.h"

#define SECTOR_BYTES 512
#define DISKS "class/block"
#define CPUS "devices/system/cpu"

enum assignment {
	DISK_TEXT,
	DISK_SIZE,
	DISK_ITEM,
	CPU,
	ASSIGNMENTS
};

struct survey {
	struct recorder *recorder;
	struct procfs *sysfs;
	const struct kerf_type *types[ASSIGNMENTS];
	char *mounts; /* the text of a mountinfo file, or NULL */
	struct kerf_err *err;
};

struct names {
	struct dirent **list;
	int count;
};

static void names_free(struct names *names)
{
	for (int i = 0; i < names->count; i++)
		free(names->list[i]);
	free(names->list);
}

static int is_visible(const struct dirent *entry)
{
	return entry->d_name[0] != '.';
}

/* sysfs writes the / in a disk's name as !. */
static void swap_letter(char *text, char from, char to)
{
	while ((text = strchr(text, from)))
		*text++ = to;
}

static struct names list_folder(const struct procfs *sysfs, const char *path)
{
	struct names names = { 0 };
	names.count = scandirat(sysfs->fd, path, &names.list, is_visible, versionsort);
	return names;
}

static struct names list_of_disk(const struct procfs *sysfs, const char *disk, const char *folder)
{
	char path[PATH_MAX];
	snprintf(path, sizeof(path), DISKS "/%s/%s", disk, folder);
	return list_folder(sysfs, path);
}

/* Its first line; NULL where there is none. */
static const char *read_of(struct procfs *sysfs, const char *folder, const char *name,
			   const char *file)
{
	char path[PATH_MAX];
	snprintf(path, sizeof(path), "%s/%s/%s", folder, name, file);
	const char *text = procfs_read(sysfs, path);
	if (text)
		sysfs->text.data[strcspn(text, "\n")] = '\0';
	return text;
}

static int64_t number_of(struct procfs *sysfs, const char *folder, const char *name,
			 const char *file)
{
	int64_t number;
	procfs_numbers(read_of(sysfs, folder, name, file), &number, 1);
	return number;
}

struct kerf_value devtree_is_stacked(void *sysfs, struct kerf_value disk)
{
	char name[NAME_MAX + 1];
	snprintf(name, sizeof(name), "%.*s", (int)disk.size, disk.text);
	swap_letter(name, '/', '!');
	if (!read_of(sysfs, DISKS, name, "dev") && number_of(sysfs, DISKS, name, "hidden") <= 0)
		return VALUE_ABSENT;

	/* A loop device's file is on a disk, and a hidden one is a path to another. */
	AUTO(names_free) struct names below = list_of_disk(sysfs, name, "slaves");
	return value_bool(below.count > 0 || number_of(sysfs, DISKS, name, "partition") > 0 ||
			  number_of(sysfs, DISKS, name, "hidden") > 0 ||
			  !strncmp(name, "loop", strlen("loop")) ||
			  !strncmp(name, "dm-", strlen("dm-")));
}

bool devtree_stacks(struct procfs *sysfs, const char *number, size_t len)
{
	char path[64], target[PATH_MAX] = "";
	snprintf(path, sizeof(path), "dev/block/%.*s", (int)len, number);
	return readlinkat(sysfs->fd, path, target, sizeof(target) - 1) > 0 &&
	       devtree_is_stacked(sysfs, value_string(basename(target))).u;
}

static int assign(const struct survey *s, enum assignment which, const struct kerf_value *values)
{
	return kerf_writer_add(s->recorder->writer, s->types[which], 0, NULL, values, s->err);
}

static int assign_text(const struct survey *s, const char *disk, const char *key, const char *text)
{
	struct kerf_value values[] = { value_string(disk), value_string(key), value_string(text) };
	return text && *text ? assign(s, DISK_TEXT, values) : 0;
}

static int assign_item(const struct survey *s, const char *disk, const char *key, int place,
		       const char *text)
{
	struct kerf_value values[] = { value_string(disk), value_string(key), value_signed(place),
				       value_string(text) };
	return assign(s, DISK_ITEM, values);
}

/* Some file systems have a device number of their own, and then only their source tells. */
static int assign_mounts(const struct survey *s, const char *disk, const char *number)
{
	char source[NAME_MAX + 16];
	struct mount mount;
	int place = 0;
	snprintf(source, sizeof(source), "/dev/%s", disk);
	for (const char *text = s->mounts; mounts_next(&text, &mount);)
		if (!strcmp(mount.device, number) || !strcmp(mount.source, source))
			TRY(assign_item(s, disk, "mounts", place++, mount.folder));
	return 0;
}

/* A disk's partitions are folders within its own. */
static int assign_relatives(const struct survey *s, const char *entry, const char *disk)
{
	AUTO(names_free) struct names below = list_of_disk(s->sysfs, entry, "slaves");
	AUTO(names_free) struct names inside = list_of_disk(s->sysfs, entry, ".");
	for (int i = 0; i < below.count; i++) {
		swap_letter(below.list[i]->d_name, '!', '/');
		TRY(assign_item(s, disk, "stands_on", i, below.list[i]->d_name));
	}
	for (int i = 0, place = 0; i < inside.count; i++) {
		char *part = inside.list[i]->d_name;
		if (strncmp(part, entry, strlen(entry)) != 0 ||
		    number_of(s->sysfs, DISKS, part, "partition") <= 0)
			continue;
		swap_letter(part, '!', '/');
		TRY(assign_item(s, disk, "partitions", place++, part));
		TRY(assign_text(s, part, "partition_of", disk));
	}
	return 0;
}

static int assign_disk(const struct survey *s, const char *entry)
{
	char disk[NAME_MAX + 1], number[32];
	int64_t sectors = number_of(s->sysfs, DISKS, entry, "size");
	if (sectors == 0) /* as a loop device that nobody uses */
		return 0;
	snprintf(disk, sizeof(disk), "%s", entry);
	snprintf(number, sizeof(number), "%s", read_of(s->sysfs, DISKS, entry, "dev") ?: "");
	swap_letter(disk, '!', '/');

	struct kerf_value size[] = { value_string(disk),
				     value_signed(known_times(sectors, SECTOR_BYTES)) };
	TRY(assign_text(s, disk, "device", number));
	TRY(size[1].i > 0 ? assign(s, DISK_SIZE, size) : 0);
	TRY(assign_text(s, disk, "mapped_name", read_of(s->sysfs, DISKS, entry, "dm/name")));
	TRY(assign_text(s, disk, "file", read_of(s->sysfs, DISKS, entry, "loop/backing_file")));
	TRY(assign_relatives(s, entry, disk));
	return *number ? assign_mounts(s, disk, number) : 0;
}

static int assign_cpu(const struct survey *s, const char *entry)
{
	int64_t cpu = -1, place = 0;
	if (!strncmp(entry, "cpu", 3))
		procfs_numbers(entry + 3, &cpu, 1);
	int64_t core = cpu < 0 ? -1 : number_of(s->sysfs, CPUS, entry, "topology/core_id");
	if (core < 0) /* an offline CPU has no place */
		return 0;

	/* Its place is the number of its siblings before it. */
	int64_t package = number_of(s->sysfs, CPUS, entry, "topology/physical_package_id");
	const char *list = read_of(s->sysfs, CPUS, entry, "topology/thread_siblings_list");
	for (char *at = (char *)list; at && *at; at = *at == ',' ? at + 1 : NULL) {
		int64_t low = strtoll(at, &at, 10),
			high = *at == '-' ? strtoll(at + 1, &at, 10) : low;
		place += MAX(MIN(high, cpu - 1) - MAX(low, 0) + 1, 0);
	}
	struct kerf_value values[] = { value_signed(MAX(package, 0)), value_signed(core),
				       value_signed(place), value_signed(cpu) };
	return assign(s, CPU, values);
}

#define TEXT_KEY(name) FIELD(name, KERF_STRING, KERF_KEY, NULL)
#define NUMBER_KEY(name) FIELD(name, KERF_SIGNED, KERF_KEY, NULL)
#define TEXT_VALUE FIELD("value", KERF_STRING, KERF_PLAIN, NULL)
#define NUMBER_VALUE FIELD("value", KERF_SIGNED, KERF_PLAIN, NULL)

static int add_types(struct survey *s)
{
	static const struct {
		const char *format;
		size_t count;
		struct kerf_field fields[4];
	} types[ASSIGNMENTS] = {
		[DISK_TEXT] = { "#devtree.disks[%s][%s] = %s",
				3,
				{ TEXT_KEY("disk"), TEXT_KEY("what"), TEXT_VALUE } },
		[DISK_SIZE] = { "#devtree.disks[%s].size_bytes = %ld",
				2,
				{ TEXT_KEY("disk"), NUMBER_VALUE } },
		[DISK_ITEM] = { "#devtree.disks[%s][%s][%d] = %s",
				4,
				{ TEXT_KEY("disk"), TEXT_KEY("what"), NUMBER_KEY("place"),
				  TEXT_VALUE } },
		[CPU] = { "#devtree.packages[%d].cores[%d].cpus[%d] = %d",
			  4,
			  { NUMBER_KEY("package"), NUMBER_KEY("core"), NUMBER_KEY("place"),
			    NUMBER_VALUE } },
	};
	for (size_t i = 0; i < ASSIGNMENTS; i++)
		TRY(recorder_add_type(s->recorder, "devtree", types[i].format, types[i].fields,
				      types[i].count, 0, &s->types[i], s->err));
	return 0;
}

static int assign_each(const struct survey *s, const char *folder,
		       int (*assign_one)(const struct survey *, const char *))
{
	AUTO(names_free) struct names names = list_folder(s->sysfs, folder);
	if (names.count < 0)
		return recorder_lack(s->recorder,
				     strcmp(folder, DISKS) ? "the CPUs' hierarchy"
							   : "the disks' hierarchy",
				     "sysfs does not have it", s->err);
	for (int i = 0; i < names.count; i++)
		TRY(assign_one(s, names.list[i]->d_name));
	return 0;
}

int devtree_write(struct recorder *r, struct procfs *sysfs, unsigned parts, struct kerf_err *err)
{
	if (!(parts & (SAMPLE_DISK | SAMPLE_CPU)))
		return 0;
	const char *text =
		procfs_read(&r->system, r->system.has_our_pids ? "self/mountinfo" : "1/mountinfo");
	AUTO_FREE char *mounts = text ? strdup(text) : NULL;
	struct survey s = { .recorder = r, .sysfs = sysfs, .mounts = mounts, .err = err };
	TRY(add_types(&s));
	TRY(parts & SAMPLE_DISK ? assign_each(&s, DISKS, assign_disk) : 0);
	return parts & SAMPLE_CPU ? assign_each(&s, CPUS, assign_cpu) : 0;
}
