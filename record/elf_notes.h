/*
 * The notes of an ELF object, in a file or in a process's memory. It is this machine's, and so has
 * its byte order, but either word size. It may hold anything.
 */
#pragma once

#include <elf.h>
#include <stddef.h>

#define MAX_SEGMENTS 64

/* Reads up to MAX_SEGMENTS program headers of the object at this offset. Gives how many. */
size_t segments_read(int fd, uint64_t start, Elf64_Phdr *ret);

struct note {
	const char *name;
	uint32_t type;
	void *value;
	size_t bytes; /* the room for the value, and once it is found its length */
};

/* Searches the segment that lies at this offset. Gives the value's offset, or 0 for none. */
uint64_t note_find(int fd, uint64_t start, const Elf64_Phdr *segment, struct note *note);
