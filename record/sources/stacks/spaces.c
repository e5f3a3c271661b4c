#include "record/sources/stacks/spaces.h"

#include "format/cleanup.h"

#define REVIEW_NS NS_PER_S
#define MOST_MAPS_BYTES (64u << 20)

static void empty(struct spaces *s, struct space *space)
{
	while (space->count)
		objects_release(&s->objects, space->regions[--space->count].object);
}

static void space_free(struct spaces *s, struct space *space)
{
	empty(s, space);
	free(space->regions);
	free(space);
}

void spaces_free(struct spaces *s)
{
	size_t at = 0;
	for (struct space *space; (space = slots_next(&s->by_pid, &at));)
		space_free(s, space);
	slots_free(&s->by_pid);
	objects_free(&s->objects);
}

int spaces_find(struct spaces *s, pid_t pid, struct space **ret, struct kerf_err *err)
{
	uint64_t hash = hash_word(0, (uint32_t)pid);
	const struct slot *slot = slots_find(&s->by_pid, hash);
	AUTO_FREE struct space *fresh = slot ? NULL : malloc(sizeof(*fresh));
	if (!slot && (!fresh || !slots_add(&s->by_pid, hash, fresh)))
		return kerf_no_memory(err);
	if (fresh)
		*fresh = (struct space){ pid, .read_ns = INT64_MIN, .tried_ns = INT64_MIN,
					 .recorded_ns = INT64_MAX };
	*ret = slot ? slot->item : TAKE_PTR(fresh);
	(*ret)->gone_ns = INT64_MAX;
	return 0;
}

/* The kernel's records do not say which thread is a process's last, and some may be lost. */
void spaces_review(struct spaces *s, int64_t reached_ns)
{
	if (reached_ns < s->review_ns)
		return;
	s->review_ns = reached_ns + REVIEW_NS;
	size_t at = 0;
	for (struct space *space; (space = slots_next(&s->by_pid, &at));) {
		if (space->gone_ns == INT64_MAX && getpgid(space->pid) < 0 && errno == ESRCH)
			space->gone_ns = recorder_now(s->objects.recorder);
		if (space->gone_ns >= reached_ns)
			continue;
		slots_remove(&s->by_pid, hash_word(0, (uint32_t)space->pid), space);
		space_free(s, space);
		at--; /* another may have moved into its place */
	}
}

static struct region hold(struct region region)
{
	if (region.object)
		region.object->refs++;
	return region;
}

int spaces_restart(struct spaces *s, pid_t pid, pid_t parent, int64_t time_ns, struct kerf_err *err)
{
	const struct slot *slot = slots_find(&s->by_pid, hash_word(0, (uint32_t)parent));
	const struct space *from = parent && slot ? slot->item : NULL;
	struct space *space;
	TRY(spaces_find(s, pid, &space, err));
	if (time_ns < space->read_ns)
		return 0;
	empty(s, space);
	space->made_number = NO_OBJECT;
	if (from && !ARRAY_RESERVE(space->regions, space->capacity, from->count))
		return kerf_no_memory(err);
	for (; from && space->count < from->count; space->count++)
		space->regions[space->count] = hold(from->regions[space->count]);
	return 0;
}

/* The first region that ends after an address. */
static size_t place_of(const struct space *space, uint64_t address)
{
	size_t low = 0, high = space->count;
	while (low < high) {
		size_t middle = (low + high) / 2;
		if (space->regions[middle].end <= address)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

/* It takes the place of whatever it covers. There is room for two more. */
static void lay_over(struct spaces *s, struct space *space, struct region fresh)
{
	struct region *regions = space->regions, parts[3];
	size_t first = place_of(space, fresh.start), end = first, count = 0;
	while (end < space->count && regions[end].start < fresh.end)
		end++;
	if (first < end && regions[first].start < fresh.start) {
		parts[count] = hold(regions[first]);
		parts[count++].end = fresh.start;
	}
	parts[count++] = fresh;
	if (first < end && regions[end - 1].end > fresh.end) {
		parts[count] = hold(regions[end - 1]);
		parts[count].offset += fresh.end - parts[count].start;
		parts[count++].start = fresh.end;
	}
	for (size_t i = first; i < end; i++)
		objects_release(&s->objects, regions[i].object);
	memmove(regions + first + count, regions + end, (space->count - end) * sizeof(*regions));
	memcpy(regions + first, parts, count * sizeof(*regions));
	space->count += count - (end - first);
}

/* JIT compilers keep their code in memory that has no name, or one of these. */
static bool is_made(const char *path)
{
	static const char *const starts[] = { "//anon",	 "/dev/zero", "/anon_hugepage", "/SYSV",
					      "/memfd:", "[anon",     "[heap",		"[stack" };
	for (size_t i = 0; i < COUNT_OF(starts); i++)
		if (!strncmp(path, starts[i], strlen(starts[i])))
			return true;
	return !*path;
}

static int add(struct spaces *s, struct space *space, uint64_t start, struct sighted_file file,
	       struct kerf_err *err)
{
	struct region fresh = { start, start + file.bytes, file.offset, NULL };
	if (*file.path == '[') /* a 32-bit program's is not the recorder's own */
		file = (struct sighted_file){ file.path,
					      .device = sizeof(long) > 4 && start <= UINT32_MAX };
	if (*file.path == '[')
		fresh.offset = 0;
	if (!ARRAY_RESERVE(space->regions, space->capacity, space->count + 2) ||
	    ((file.build_id_bytes || !is_made(file.path)) &&
	     !(fresh.object = objects_find(&s->objects, &file))))
		return kerf_no_memory(err);
	lay_over(s, space, fresh);
	return 0;
}

int spaces_map(struct spaces *s, pid_t pid, uint64_t start, const struct sighted_file *file,
	       int64_t time_ns, struct kerf_err *err)
{
	struct space *space;
	TRY(spaces_find(s, pid, &space, err));
	return time_ns < space->read_ns ? 0 : add(s, space, start, *file, err);
}

int spaces_read(struct spaces *s, struct space *space, struct kerf_err *err)
{
	struct recorder *r = s->objects.recorder;
	space->tried_ns = recorder_now(r);
	const char *text = procfs_read_task(&r->procfs, space->pid, 0, "maps", MOST_MAPS_BYTES);
	if (!text || !*text)
		return 0;
	AUTO_FREE char *copy = strdup(text);
	AUTO_FREE struct space *old = malloc(sizeof(*old));
	TRY(copy && old ? 0 : kerf_no_memory(err));

	/* The old ones are let go of last, so that the same files keep their numbers. */
	*old = *space;
	space->regions = NULL;
	space->count = space->capacity = 0;
	space->read_ns = space->tried_ns;
	int result = 0;
	struct mapping m;
	for (char *rest = copy, *line; result == 0 && (line = strsep(&rest, "\n"));)
		if (mapping_parse(line, &m) && m.rights[2] == 'x')
			result = add(s, space, m.start,
				     (struct sighted_file){ m.path, m.device, m.inode,
							    .offset = m.offset,
							    .bytes = m.end - m.start },
				     err);
	space_free(s, TAKE_PTR(old));
	return result;
}

int spaces_translate(struct spaces *s, struct space *space, uint64_t *address, struct kerf_err *err)
{
	size_t place = place_of(space, *address);
	if (place == space->count || space->regions[place].start > *address)
		return 0;
	const struct region *region = &space->regions[place];
	if (!region->object) {
		if (space->made_number == NO_OBJECT)
			TRY(objects_tell_made(&s->objects, space->pid, &space->made_number, err));
		*address = code_address(space->made_number, *address);
		return 1;
	}
	if (!region->object->is_told)
		TRY(objects_tell(&s->objects, region->object, space->pid, err));
	*address = code_address(region->object->number, *address - region->start + region->offset);
	return 1;
}
