#include "analyze/model/binary/probe_sites.h"

#ifdef HAVE_LIBELF
#include <fcntl.h>
#include <fnmatch.h>
#include <gelf.h>
#include <inttypes.h>
#include <stdio.h>

#include "analyze/model/binary/operands.h"
#include "analyze/model/binary/sections.h"
#include "format/cleanup.h"
#include "format/slots.h"
#include "format/text.h"

#define NOTE_OF_MARKER 3

struct search {
	const char *path;
	int fd;
	Elf *elf;
	GElf_Ehdr header;
	struct nearest nearest;
	struct slots found; /* offsets */
	struct buffer *out;
	bool is_imported;
};

static void search_free(struct search *s)
{
	elf_end(s->elf);
	cleanup_close(&s->fd);
	slots_free(&s->found);
}

static int open_program(struct search *s, struct kerf_err *err)
{
	elf_version(EV_CURRENT);
	if ((s->fd = open(s->path, O_RDONLY | O_CLOEXEC | O_NONBLOCK)) < 0)
		return kerf_fail(err, errno, "cannot open %s: %m", s->path);
	s->elf = elf_begin(s->fd, ELF_C_READ_MMAP, NULL);
	if (!gelf_getehdr(s->elf, &s->header) || s->header.e_type == ET_REL)
		return kerf_fail(
			err, ENOEXEC,
			"%s is no compiled program or library; for a script, name its interpreter",
			s->path);
	return 0;
}

/* 0 for an address that is not loaded from the file. */
static uint64_t offset_of(const struct search *s, uint64_t address)
{
	GElf_Phdr part;
	for (int i = 0; gelf_getphdr(s->elf, i, &part); i++)
		if (part.p_type == PT_LOAD && address - part.p_vaddr < part.p_filesz)
			return address - part.p_vaddr + part.p_offset;
	return 0;
}

/* False, with nothing, for a place that is known. */
static bool put_place(struct search *s, uint64_t address)
{
	uint64_t offset = offset_of(s, address);
	if (!offset || slots_find(&s->found, hash_word(0, offset)))
		return false;
	buffer_printf(s->out, "%s%#" PRIx64, s->found.count ? ";" : "", offset);
	s->out->failed |= !slots_add_number(&s->found, hash_word(0, offset), 1);
	return true;
}

static int conclude(const struct search *s, const char *what, const char *if_none,
		    struct kerf_err *err)
{
	AUTO(buffer_free) struct buffer hint = { 0 };
	if (s->found.count)
		return 0;
	nearest_describe(&s->nearest, &hint);
	return kerf_fail(err, ENOENT, "%s has no %s '%.200s'%s", s->path, what, s->nearest.wanted,
			 *if_none ? if_none : buffer_string(&hint));
}

/* A compiler calls its own variants of a function in place of it. A part is no whole call. */
static bool is_named(const char *name, const char *symbol)
{
	size_t len = strlen(symbol);
	return !strncmp(name, symbol, len) &&
	       fnmatch("*(.@(constprop|isra|lto_priv|llvm|__uniq).+([0-9]))?(@*)", name + len,
		       FNM_EXTMATCH) == 0;
}

static int search_symbols(struct search *s, const char *table, struct kerf_err *err)
{
	GElf_Shdr header = { 0 };
	GElf_Sym symbol;
	Elf_Data *data = elf_getdata(elf_section_named(s->elf, table, &header), NULL);
	for (int i = 0; data && gelf_getsym(data, i, &symbol); i++) {
		const char *name = elf_strptr(s->elf, header.sh_link, symbol.st_name) ?: "";
		int kind = GELF_ST_TYPE(symbol.st_info);
		bool is_wanted = is_named(name, s->nearest.wanted);
		s->is_imported |= is_wanted && symbol.st_shndx == SHN_UNDEF;
		if (symbol.st_shndx == SHN_UNDEF || (kind != STT_FUNC && kind != STT_GNU_IFUNC))
			continue;
		if (is_wanted && kind == STT_GNU_IFUNC)
			return kerf_fail(
				err, ENOTSUP,
				"%s only chooses among variants of that, when it is loaded; name one of those",
				s->path);
		if (is_wanted)
			put_place(s, symbol.st_value);
		else
			nearest_offer(&s->nearest, name);
	}
	return 0;
}

int probe_sites_of_function(const char *path, const char *symbol, struct buffer *out,
			    struct kerf_err *err)
{
	AUTO(search_free) struct search s = { path, .nearest.wanted = symbol, .out = out };
	GElf_Shdr header;
	TRY(open_program(&s, err));
	if (elf_section_named(s.elf, ".go.buildinfo", &header))
		return kerf_fail(
			err, ENOTSUP,
			"%s is written in Go, whose moving stacks a probe on a return would break",
			path);
	TRY(search_symbols(&s, ".symtab", err));
	TRY(search_symbols(&s, ".dynsym", err));
	return conclude(&s, "function",
			s.is_imported ? "; it calls that in a library, so name the library"
			: !s.nearest.count && !elf_section_named(s.elf, ".symtab", &header)
				? "; its symbols have been stripped"
				: "",
			err);
}

/* A note has three addresses, and then three texts: the provider, the name and the arguments. */
static void take_note(struct search *s, const char *note, size_t size, uint64_t base)
{
	size_t word = gelf_fsize(s->elf, ELF_T_ADDR, 1, EV_CURRENT);
	uint64_t addresses[3] = { 0 };
	const char *texts[3], *at = note + 3 * word, *end = note + size;
	for (size_t i = 0; i < COUNT_OF(texts); i++, at++)
		if (at >= end || !(at = memchr(texts[i] = at, '\0', (size_t)(end - at))))
			return;
	for (size_t i = 0; i < 3 * word; i++) {
		size_t byte =
			s->header.e_ident[EI_DATA] == ELFDATA2MSB ? word - 1 - i % word : i % word;
		addresses[i / word] |= (uint64_t)(uint8_t)note[i] << 8 * byte;
	}

	char name[200];
	snprintf(name, sizeof(name), "%s:%s", texts[0], texts[1]);
	nearest_offer(&s->nearest, name);

	/* The second address is where the base was before any prelinking. */
	uint64_t shift = base ? base - addresses[1] : 0;
	if (strcmp(name, s->nearest.wanted) != 0 || !put_place(s, addresses[0] + shift))
		return;
	if (addresses[2])
		buffer_printf(s->out, "(%#" PRIx64 ")", offset_of(s, addresses[2] + shift));
	operands_translate(texts[2], s->header.e_machine, s->out);
}

int probe_sites_of_marker(const char *path, const char *marker, struct buffer *out,
			  struct kerf_err *err)
{
	AUTO(search_free) struct search s = { path, .nearest.wanted = marker, .out = out };
	GElf_Shdr header;
	GElf_Nhdr note;
	TRY(open_program(&s, err));
	uint64_t base = elf_section_named(s.elf, ".stapsdt.base", &header) ? header.sh_addr : 0;
	Elf_Data *data = elf_getdata(elf_section_named(s.elf, ".note.stapsdt", &header), NULL);
	for (size_t at = 0, name, body; data && (at = gelf_getnote(data, at, &note, &name, &body));)
		if (note.n_type == NOTE_OF_MARKER)
			take_note(&s, (char *)data->d_buf + body, note.n_descsz, base);
	return conclude(&s, "marker", data ? "" : ", and no other", err);
}
#else
int probe_sites_of_function(const char *path, const char *symbol UNUSED, struct buffer *out UNUSED,
			    struct kerf_err *err)
{
	return kerf_fail(err, ENOTSUP, "to read %s, Kerf must be built with libelf-dev installed",
			 path);
}

int probe_sites_of_marker(const char *path, const char *marker, struct buffer *out,
			  struct kerf_err *err)
{
	return probe_sites_of_function(path, marker, out, err);
}
#endif
