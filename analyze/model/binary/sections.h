/* Finding a section of an ELF file. */
#pragma once

#include <gelf.h>
#include <string.h>

/* NULL if there is none that has contents. elf may be NULL. */
static inline Elf_Scn *elf_section_named(Elf *elf, const char *name, GElf_Shdr *ret)
{
	size_t names = 0;
	elf_getshdrstrndx(elf, &names);
	for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));)
		if (gelf_getshdr(section, ret) && ret->sh_type != SHT_NOBITS &&
		    !strcmp(elf_strptr(elf, names, ret->sh_name) ?: "", name))
			return section;
	return NULL;
}
