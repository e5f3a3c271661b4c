/* What the readers of a binary's ELF files share. */
#pragma once

#include <elfutils/libdw.h>
#include <gelf.h>

#include "analyze/model/binary/sections.h"
#include "analyze/model/code/binary.h"
#include "format/slots.h"

struct elf_files {
	Elf *code, *debug; /* either may be NULL */
	Elf *common;	   /* the part that dwz has taken out of several */
	uint64_t shift;	   /* without the first: an address less its offset */

	bool has_read_symbols;
	struct symbols starts; /* of functions, as the table for unwinding has them */

	bool has_opened_dwarf;
	Dwarf *dwarf, *common_dwarf;
	struct dies {
		struct symbols ranges; /* each one's rank is its place in the list */
		Dwarf_Die *list;
		size_t count, capacity;
	} units, *functions; /* the second for each of the first */

	bool has_opened_frames;
	Dwarf_CFI *frames;
	struct slots rules; /* by address */
};

/* False for an offset that is not loaded. */
bool elf_address_of(const struct elf_files *files, uint64_t offset, uint64_t *ret);
/* NULL where there is no debugging information. */
Dwarf *elf_dwarf(struct elf_files *files);

void elf_lines_free(struct elf_files *files);
void elf_frames_free(struct elf_files *files);
