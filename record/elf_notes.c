#include "record/elf_notes.h"

#include <stdbool.h>
#include <string.h>

#include "format/cleanup.h"
#include "format/error.h"

#define MAX_NOTE_BYTES 4096

/* Gives how many bytes there were. */
static size_t read_at(int fd, uint64_t offset, void *ret, size_t bytes)
{
	ssize_t got = offset <= INT64_MAX ? pread(fd, ret, bytes, (off_t)offset) : 0;
	return (size_t)MAX(got, 0);
}

size_t segments_read(int fd, uint64_t start, Elf64_Phdr *ret)
{
	union {
		Elf32_Ehdr narrow;
		Elf64_Ehdr wide;
	} header;
	Elf32_Phdr narrow[MAX_SEGMENTS];
	if (read_at(fd, start, &header, sizeof(header)) < sizeof(header) ||
	    memcmp(&header, ELFMAG, SELFMAG) != 0)
		return 0;
	bool is_wide = header.wide.e_ident[EI_CLASS] == ELFCLASS64;
	size_t count = MIN(is_wide ? header.wide.e_phnum : header.narrow.e_phnum, MAX_SEGMENTS);
	if (is_wide)
		return read_at(fd, start + header.wide.e_phoff, ret, count * sizeof(*ret)) /
		       sizeof(*ret);

	count = read_at(fd, start + header.narrow.e_phoff, narrow, count * sizeof(*narrow)) /
		sizeof(*narrow);
	for (size_t i = 0; i < count; i++)
		ret[i] = (Elf64_Phdr){ .p_type = narrow[i].p_type,
				       .p_offset = narrow[i].p_offset,
				       .p_vaddr = narrow[i].p_vaddr,
				       .p_filesz = narrow[i].p_filesz,
				       .p_align = narrow[i].p_align };
	return count;
}

uint64_t note_find(int fd, uint64_t start, const Elf64_Phdr *segment, struct note *wanted)
{
	char notes[MAX_NOTE_BYTES];
	if (segment->p_type != PT_NOTE)
		return 0;
	uint64_t len = read_at(fd, start, notes, (size_t)MIN(segment->p_filesz, sizeof(notes)));
	uint64_t step = segment->p_align == 8 ? 8 : 4;
	for (uint64_t at = 0; at + sizeof(Elf64_Nhdr) <= len;) {
		Elf64_Nhdr note;
		memcpy(&note, notes + at, sizeof(note));
		uint64_t name = at + sizeof(note), value = roundup(name + note.n_namesz, step);
		if (value + note.n_descsz > len)
			break;
		if (note.n_type == wanted->type && note.n_descsz <= wanted->bytes &&
		    note.n_namesz == strlen(wanted->name) + 1 &&
		    !memcmp(notes + name, wanted->name, note.n_namesz)) {
			memcpy(wanted->value, notes + value, wanted->bytes = note.n_descsz);
			return start + value;
		}
		at = roundup(value + note.n_descsz, step);
	}
	return 0;
}
