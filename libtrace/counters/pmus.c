#include "libtrace/counters/pmus.h"

#include <ctype.h>
#include <dirent.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>

#include "format/buffer.h"
#include "format/cleanup.h"

#define DEVICES "bus/event_source/devices"
#define DIGITS "0123456789"
#define MOST_LINE_BYTES 4096
#define MOST_CPU_DIGITS 5

static const char *join(struct arena *arena, const char *folder, const char *name)
{
	char *path = arena_take(arena, strlen(folder) + strlen(name) + 2);
	if (path)
		stpcpy(stpcpy(stpcpy(path, folder), "/"), name);
	return path;
}

static const char *read_line(struct arena *arena, const char *folder, const char *name)
{
	char path[PATH_MAX], text[MOST_LINE_BYTES];
	if (snprintf(path, sizeof(path), "%s/%s", folder, name) >= (int)sizeof(path))
		return NULL;
	AUTO_CLOSE int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
	ssize_t len = fd < 0 ? -1 : read(fd, text, sizeof(text) - 1);
	if (len < 0)
		return NULL;
	text[len] = '\0';
	return arena_text(arena, text, strcspn(text, "\r\n"));
}

static bool has_entry(const char *folder, const char *name)
{
	AUTO_CLOSE int fd = open(folder, O_PATH | O_DIRECTORY | O_CLOEXEC);
	return fd >= 0 && faccessat(fd, name, F_OK, 0) == 0;
}

static int is_visible(const struct dirent *entry)
{
	return entry->d_name[0] != '.';
}

/* 1 if the folder is a PMU's. The type of a PMU that is known stays: it differs between boots. */
static int add_pmu(struct pmus *pmus, const char *path, const char *name, bool is_present,
		   struct kerf_err *err)
{
	struct arena *arena = pmus->arena;
	struct pmu **place = &pmus->first;
	while (*place && strcmp((*place)->name, name) != 0)
		place = &(*place)->next;
	const char *type = read_line(arena, path, "type");
	bool has_type = type && isdigit((uint8_t)*type), is_cpu = !strcmp(name, "cpu");
	if (!has_type &&
	    !((*place || is_cpu) && (has_entry(path, "events") || has_entry(path, "format"))))
		return 0;

	struct pmu_folder *folder = ARENA_NEW(arena, struct pmu_folder, 1);
	struct pmu *pmu = *place ?: ARENA_NEW(arena, struct pmu, 1);
	if (!folder || !pmu || !(pmu->name = arena_text(arena, name, strlen(name))))
		return kerf_no_memory(err);
	*folder = (struct pmu_folder){ path, pmu->folders };
	pmu->folders = folder;
	if (TAKE(*place, pmu))
		return 1;

	pmu->type = has_type ? (uint32_t)strtoul(type, NULL, 10) : PERF_TYPE_RAW;
	pmu->is_present = is_present;
	pmu->cpus = read_line(arena, path, "cpus");
	pmu->is_core = is_cpu || pmu->cpus;
	pmus->core_count += pmu->is_core;
	if (!pmu->is_core)
		pmu->is_machine_wide = (pmu->cpus = read_line(arena, path, "cpumask"));
	return 1;
}

/* Gives how many there were. */
static int add_pmus(struct pmus *pmus, const char *folder, bool is_present, struct kerf_err *err)
{
	AUTO_FREE struct dirent **entries = NULL;
	if (!folder)
		return kerf_no_memory(err);
	int count = scandir(folder, &entries, is_visible, versionsort), found = 0;
	for (int i = 0; i < count; i++) {
		AUTO_FREE struct dirent *entry = entries[i];
		if (found < 0)
			continue;
		const char *path = join(pmus->arena, folder, entry->d_name);
		int r = path ? add_pmu(pmus, path, entry->d_name, is_present, err)
			     : kerf_no_memory(err);
		found = r < 0 ? r : found + r;
	}
	return found;
}

int pmus_read_machine(struct pmus *pmus, const char *sys, struct kerf_err *err)
{
	TRY(add_pmus(pmus, join(pmus->arena, sys, DEVICES), true, err));
	return 0;
}

int pmus_read_folder(struct pmus *pmus, const char *path, struct kerf_err *err)
{
	AUTO_FREE char *real = realpath(path, NULL);
	if (!real || access(path, R_OK | X_OK) < 0)
		return kerf_fail(err, errno, "cannot read %s: %m", path);
	int found = has_entry(path, DEVICES)
			    ? add_pmus(pmus, join(pmus->arena, path, DEVICES), false, err)
			    : add_pmu(pmus, path, strrchr(real, '/') + 1, false, err);
	TRY(found = found ?: add_pmus(pmus, path, false, err));
	return found ? 0
		     : kerf_fail(
			       err, ENOENT,
			       "%s has no PMU: that is a folder with a file type, as in /sys/" DEVICES,
			       path);
}

static bool is_instance_of(const char *instance, const char *name)
{
	size_t len = strlen(name);
	if (strncasecmp(instance, name, len) != 0)
		return false;
	const char *rest = instance + len;
	return !*rest || (*rest == '_' && rest[1] && !rest[1 + strspn(rest + 1, DIGITS)]);
}

bool pmu_answers_to(const struct pmu *pmu, const char *name)
{
	static const char prefix[] = "uncore_";
	return is_instance_of(pmu->name, name) || (pmu->is_core && !strcmp(name, "cpu")) ||
	       (!strncmp(pmu->name, prefix, strlen(prefix)) &&
		is_instance_of(pmu->name + strlen(prefix), name));
}

const char *pmu_read(const struct pmus *pmus, const struct pmu *pmu, const char *part,
		     const char *name, const char *suffix)
{
	char path[PATH_MAX];
	if (strchr(name, '/') || strlen(name) > NAME_MAX)
		return NULL;
	snprintf(path, sizeof(path), "%s/%s%s", part, name, suffix);
	for (int is_folded = 0; is_folded < 2; is_folded++) {
		for (const struct pmu_folder *f = pmu->folders; f; f = f->next) {
			const char *line = read_line(pmus->arena, f->path, path);
			if (line)
				return line;
		}
		for (char *at = path; *at; at++)
			*at = (char)tolower((uint8_t)*at);
	}
	return NULL;
}

static int is_listed(const struct dirent *entry)
{
	static const char *const beside[] = { ".scale", ".unit", ".per-pkg", ".snapshot" };
	const char *dot = strrchr(entry->d_name, '.');
	for (size_t i = 0; dot && i < COUNT_OF(beside); i++)
		if (!strcmp(dot, beside[i]))
			return false;
	return is_visible(entry);
}

static int compare_names(const void *a, const void *b)
{
	return strverscmp(*(const char *const *)a, *(const char *const *)b);
}

const char **pmu_list(const struct pmus *pmus, const struct pmu *pmu, const char *part)
{
	AUTO_FREE const char **names = NULL;
	size_t count = 0, capacity = 0, kept = 0;
	bool fits = true;
	for (const struct pmu_folder *f = pmu->folders; f; f = f->next) {
		AUTO_FREE struct dirent **entries = NULL;
		const char *path = join(pmus->arena, f->path, part);
		for (int left = path ? scandir(path, &entries, is_listed, NULL) : 0; left > 0;) {
			AUTO_FREE struct dirent *entry = entries[--left];
			fits = fits && ARRAY_RESERVE(names, capacity, count + 1) &&
			       (names[count++] = arena_text(pmus->arena, entry->d_name,
							    strlen(entry->d_name)));
		}
	}
	const char **list = fits ? ARENA_NEW(pmus->arena, const char *, count + 1) : NULL;
	if (list && count)
		qsort(names, count, sizeof(*names), compare_names);
	for (size_t i = 0; list && i < count; i++)
		if (!kept || strcmp(list[kept - 1], names[i]) != 0)
			list[kept++] = names[i];
	return list;
}

/* Gives what follows "3" or "3-5"; NULL if neither is there. */
static const char *take_range(const char *text, int *low, int *high)
{
	size_t digits = strspn(text, DIGITS);
	if (!digits || digits > MOST_CPU_DIGITS)
		return NULL;
	*low = *high = (int)strtol(text, NULL, 10);
	text += digits;
	if (*text != '-')
		return text;
	digits = strspn(++text, DIGITS);
	if (!digits || digits > MOST_CPU_DIGITS)
		return NULL;
	*high = (int)strtol(text, NULL, 10);
	return *high >= *low ? text + digits : NULL;
}

int pmu_format_put(const char *format, uint64_t value, struct perf_event_attr *attr)
{
	static const char *const names[] = { "config:", "config1:", "config2:" };
	__u64 *const words[] = { &attr->config, &attr->config1, &attr->config2 };
	size_t which = 0;
	while (which < COUNT_OF(names) && strncmp(format, names[which], strlen(names[which])) != 0)
		which++;
	if (which == COUNT_OF(names))
		return -EINVAL;

	for (const char *at = format + strlen(names[which]);; at++) {
		int low, high;
		if (!(at = take_range(at, &low, &high)) || high > 63)
			return -EINVAL;
		for (int bit = low; bit <= high; bit++, value >>= 1)
			*words[which] = (*words[which] & ~(UINT64_C(1) << bit)) | (value & 1)
											  << bit;
		if (*at != ',')
			return *at ? -EINVAL : value ? -ERANGE : 0;
	}
}

size_t cpu_list_span(const char *text)
{
	const char *end = text;
	int low, high;
	for (const char *at = text; (at = take_range(at, &low, &high)); at++)
		if (*(end = at) != ',')
			break;
	return (size_t)(end - text);
}

bool cpu_list_has(const char *list, int cpu)
{
	int low, high;
	for (const char *at = list; at && (at = take_range(at, &low, &high)); at += *at == ',')
		if (cpu >= low && cpu <= high)
			return true;
	return !list;
}

bool cpu_lists_meet(const char *one, const char *other)
{
	int low, high, other_low, other_high;
	for (const char *a = one; (a = take_range(a, &low, &high)); a += *a == ',')
		for (const char *b = other; (b = take_range(b, &other_low, &other_high));
		     b += *b == ',')
			if (low <= other_high && other_low <= high)
				return true;
	return false;
}

int cpu_list_last(const char *list)
{
	int low, high, last = -1;
	for (const char *at = list; (at = take_range(at, &low, &high)); at += *at == ',')
		last = MAX(last, high);
	return last;
}
