#include "record/sources/app/control.h"

#include <elf.h>
#include <fcntl.h>
#include <stdio.h>

#include "format/cleanup.h"

#define MAX_MAPS_BYTES (64u << 20)
#define MAX_SEGMENTS 64
#define MAX_NOTE_BYTES 4096

/* What follows is the process's own memory, and may hold anything. */
static bool peek(int memory, uint64_t address, void *ret, size_t bytes)
{
	return address <= INT64_MAX && pread(memory, ret, bytes, (off_t)address) == (ssize_t)bytes;
}

static bool poke(int memory, uint64_t address, const void *value, size_t bytes)
{
	return pwrite(memory, value, bytes, (off_t)address) == (ssize_t)bytes;
}

/* Gives how many there are, for either word size. */
static size_t read_segments(int memory, uint64_t start, Elf64_Phdr *ret)
{
	union {
		Elf32_Ehdr narrow;
		Elf64_Ehdr wide;
	} header;
	Elf32_Phdr narrow[MAX_SEGMENTS];
	if (!peek(memory, start, &header, sizeof(header)) || memcmp(&header, ELFMAG, SELFMAG) != 0)
		return 0;
	bool is_wide = header.wide.e_ident[EI_CLASS] == ELFCLASS64;
	size_t count = MIN(is_wide ? header.wide.e_phnum : header.narrow.e_phnum, MAX_SEGMENTS);
	if (is_wide)
		return peek(memory, start + header.wide.e_phoff, ret, count * sizeof(*ret)) ? count
											    : 0;

	if (!peek(memory, start + header.narrow.e_phoff, narrow, count * sizeof(*narrow)))
		return 0;
	for (size_t i = 0; i < count; i++)
		ret[i] = (Elf64_Phdr){ .p_type = narrow[i].p_type,
				       .p_offset = narrow[i].p_offset,
				       .p_vaddr = narrow[i].p_vaddr,
				       .p_filesz = narrow[i].p_filesz,
				       .p_align = narrow[i].p_align };
	return count;
}

/* The control block's address, or 0. */
static uint64_t search_notes(int memory, uint64_t start, const Elf64_Phdr *segment)
{
	char notes[MAX_NOTE_BYTES];
	uint64_t len = MIN(segment->p_filesz, sizeof(notes)), step = segment->p_align == 8 ? 8 : 4;
	if (!peek(memory, start, notes, len))
		return 0;
	for (uint64_t at = 0; at + sizeof(Elf64_Nhdr) <= len;) {
		Elf64_Nhdr note;
		int32_t distance;
		memcpy(&note, notes + at, sizeof(note));
		uint64_t name = at + sizeof(note), value = roundup(name + note.n_namesz, step);
		if ((at = roundup(value + note.n_descsz, step)) > len)
			break;
		if (note.n_type != CONTROL_NOTE_TYPE || note.n_descsz != sizeof(distance) ||
		    note.n_namesz != sizeof(CONTROL_NOTE_NAME) ||
		    memcmp(notes + name, CONTROL_NOTE_NAME, note.n_namesz) != 0)
			continue;
		memcpy(&distance, notes + value, sizeof(distance));
		return start + value + (uint64_t)(int64_t)distance;
	}
	return 0;
}

static uint64_t search_object(int memory, uint64_t start)
{
	Elf64_Phdr segments[MAX_SEGMENTS];
	size_t count = read_segments(memory, start, segments), first = 0;
	while (first < count && segments[first].p_type != PT_LOAD)
		first++;

	uint64_t found = 0;
	for (size_t i = 0; i < count && first < count && !found; i++)
		if (segments[i].p_type == PT_NOTE)
			found = search_notes(memory,
					     start + segments[i].p_vaddr - segments[first].p_vaddr +
						     segments[first].p_offset,
					     &segments[i]);
	return found;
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
