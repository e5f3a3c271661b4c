#include "record/sources/app/control.h"

#include <fcntl.h>
#include <stdio.h>

#include "format/cleanup.h"
#include "record/elf_notes.h"

#define MAX_MAPS_BYTES (64u << 20)

/* What follows is the process's own memory, and may hold anything. */
static bool peek(int memory, uint64_t address, void *ret, size_t bytes)
{
	return address <= INT64_MAX && pread(memory, ret, bytes, (off_t)address) == (ssize_t)bytes;
}

static bool poke(int memory, uint64_t address, const void *value, size_t bytes)
{
	return pwrite(memory, value, bytes, (off_t)address) == (ssize_t)bytes;
}

/* The control block's address, or 0. */
static uint64_t search_object(int memory, uint64_t start)
{
	Elf64_Phdr segments[MAX_SEGMENTS];
	size_t count = segments_read(memory, start, segments), first = 0;
	while (first < count && segments[first].p_type != PT_LOAD)
		first++;

	for (size_t i = 0; i < count && first < count; i++) {
		int32_t distance;
		struct note note = { CONTROL_NOTE_NAME, CONTROL_NOTE_TYPE, &distance,
				     sizeof(distance) };
		uint64_t base = start + segments[first].p_offset - segments[first].p_vaddr;
		uint64_t at = note_find(memory, base + segments[i].p_vaddr, &segments[i], &note);
		if (at && note.bytes == sizeof(distance))
			return at + (uint64_t)(int64_t)distance;
	}
	return 0;
}

/* 0 for a mapping of none. */
static uint64_t file_of(const struct mapping *mapping)
{
	return mapping->inode ? hash_word(hash_word(0, mapping->device), mapping->inode) : 0;
}

static bool find_control(const struct mapping *first, struct bare_files *bare,
			 struct remote *remote)
{
	struct control *control = &remote->control;
	if (bare && slots_find(&bare->ids, file_of(first)))
		return false;
	remote->address = search_object(remote->memory, first->start);
	if (bare && !remote->address && peek(remote->memory, first->start, control, 1))
		slots_add_number(&bare->ids, file_of(first), 1);

	/* Only the library, once it has started, writes the block's own address into it. */
	return remote->address &&
	       peek(remote->memory, remote->address, control, sizeof(*control)) &&
	       control->own_address == remote->address &&
	       peek(remote->memory, control->active_address, &remote->active,
		    sizeof(remote->active));
}

int remote_open(struct procfs *procfs, struct bare_files *bare, pid_t pid, struct remote *ret)
{
	char path[32];
	snprintf(path, sizeof(path), "%d/mem", pid);
	*ret = (struct remote){ .memory = -1 };
	if (!procfs->has_our_pids)
		return 0;
	if ((ret->memory = openat(procfs->fd, path, O_RDWR | O_CLOEXEC)) < 0)
		return errno == EACCES || errno == EPERM ? -EACCES : 0;

	/* A file that is mapped as data is left alone: reading it could wait for a disk. */
	struct mapping first = { 0 };
	for (const char *line = procfs_read_task(procfs, pid, 0, "maps", MAX_MAPS_BYTES);
	     line && *line; line = strchr(line, '\n') ? strchr(line, '\n') + 1 : NULL) {
		struct mapping mapping;
		if (mapping_parse(line, &mapping) && !mapping.offset && mapping.inode)
			first = mapping;
		if (mapping.rights[2] != 'x' || !mapping.inode ||
		    file_of(&mapping) != file_of(&first))
			continue;
		if (find_control(&first, bare, ret)) {
			ret->control.name[sizeof(ret->control.name) - 1] = '\0';
			return 1;
		}
		first.inode = 0;
	}
	return 0;
}

void remote_close(struct remote *remote)
{
	cleanup_close(&remote->memory);
}

bool remote_turn_on(const struct remote *remote, const char *name)
{
	struct control wanted = { .epoch = remote->control.epoch + 1 };
	snprintf(wanted.name, sizeof(wanted.name), "%s", name);
	return poke(remote->memory, remote->address + offsetof(struct control, name), wanted.name,
		    sizeof(wanted.name)) &&
	       poke(remote->memory, remote->address + offsetof(struct control, epoch),
		    &(uint32_t){ wanted.epoch }, sizeof(uint32_t)) &&
	       poke(remote->memory, remote->control.active_address, &(int32_t){ 1 },
		    sizeof(int32_t));
}

bool remote_turn_off(const struct remote *remote)
{
	return poke(remote->memory, remote->control.active_address, &(int32_t){ 0 },
		    sizeof(int32_t));
}
