/* A binary's names for its functions, and where those without one start. */
#include <libiberty/demangle.h>

#include "analyze/model/code/elf_files.h"
#include "format/cleanup.h"

/* The one form of .eh_frame_hdr that linkers write: 4-byte numbers, counted from its start. */
static const uint8_t table_form[] = { 1, 0x1b, 0x03, 0x3b };
#define TABLE_HEAD_BYTES 12

#define HAS_SIZE (UINT64_C(1) << 40)
#define HIDDEN_VERSION 0x8000

/* Among the names of one function: one with a size, that new programs can link to, and plain. */
static uint64_t rank_of(const GElf_Sym *symbol, const char *name, bool is_outdated)
{
	int binding = GELF_ST_BIND(symbol->st_info);
	is_outdated |= strchr(name, '@') && !strstr(name, "@@");
	return (symbol->st_size ? HAS_SIZE : 0) |
	       (uint64_t)(binding != STB_LOCAL && !is_outdated) << 32 |
	       (255 - MIN(strspn(name, "_"), 255)) << 24 | (uint64_t)(binding != STB_WEAK) << 16 |
	       MIN(strcspn(name, "@"), UINT16_MAX);
}

/* A name without a size is taken to reach to the next one. */
static void bound_sizeless(struct symbols *s)
{
	symbols_find(s, 0);
	uint64_t next = UINT64_MAX;
	for (size_t i = s->count; i--;) {
		struct symbol *symbol = &s->list[i];
		if (i + 1 < s->count && symbol[1].start > symbol->start)
			next = symbol[1].start;
		if (!(symbol->rank & HAS_SIZE))
			symbol->end = MIN(symbol->end, next);
	}
	s->is_sorted = false;
}

static bool read_table(struct binary *b, Elf *elf, const char *table)
{
	GElf_Shdr header = { 0 }, home;
	GElf_Ehdr file;
	GElf_Sym symbol;
	GElf_Versym version = 0;
	Elf_Data *versions = elf_getdata(elf_section_named(elf, ".gnu.version", &header), NULL);
	Elf_Data *data = elf_getdata(elf_section_named(elf, table, &header), NULL);
	bool has_thumb_bit = gelf_getehdr(elf, &file) && file.e_machine == EM_ARM;
	for (int i = 0; data && gelf_getsym(data, i, &symbol); i++) {
		const char *name = elf_strptr(elf, header.sh_link, symbol.st_name) ?: "";
		int kind = GELF_ST_TYPE(symbol.st_info);
		uint64_t start = symbol.st_value & ~(uint64_t)has_thumb_bit;
		if ((kind != STT_FUNC && kind != STT_GNU_IFUNC && kind != STT_NOTYPE) || !*name ||
		    strchr("$.", *name) || symbol.st_shndx == SHN_UNDEF ||
		    !gelf_getshdr(elf_getscn(elf, symbol.st_shndx), &home) ||
		    !(home.sh_flags & SHF_EXECINSTR))
			continue;

		if (header.sh_type == SHT_DYNSYM)
			gelf_getversym(versions, i, &version);

		/* Where symbols were stripped, the next one may be many functions further on. */
		uint64_t end = symbol.st_size		      ? start + symbol.st_size
			       : header.sh_type == SHT_SYMTAB ? home.sh_addr + home.sh_size
							      : start + 1;
		if (!symbols_add(&b->symbols,
				 (struct symbol){ start, end, name,
						  .rank = rank_of(&symbol, name,
								  version & HIDDEN_VERSION) }))
			return false;
	}
	return true;
}

static bool read_stubs(struct binary *b, Elf *elf)
{
	static const char *const names[] = { ".plt", ".plt.got", ".plt.sec" };
	GElf_Shdr header;
	for (size_t i = 0; i < COUNT_OF(names); i++)
		if (elf_section_named(elf, names[i], &header) &&
		    !symbols_add(&b->symbols,
				 (struct symbol){ header.sh_addr, header.sh_addr + header.sh_size,
						  "[plt]", .rank = UINT64_MAX }))
			return false;
	return true;
}

static bool read_starts(struct elf_files *f)
{
	GElf_Shdr header = { 0 };
	Elf_Data *data = elf_rawdata(elf_section_named(f->code, ".eh_frame_hdr", &header), NULL);
	if (!data || data->d_size < TABLE_HEAD_BYTES ||
	    memcmp(data->d_buf, table_form, sizeof(table_form)) != 0)
		return true;
	bool is_big = elf_getident(f->code, NULL)[EI_DATA] == ELFDATA2MSB;
	for (size_t at = TABLE_HEAD_BYTES; at + 8 <= data->d_size; at += 8) {
		uint32_t raw;
		memcpy(&raw, (const char *)data->d_buf + at, sizeof(raw));
		uint64_t start =
			header.sh_addr + (uint64_t)(int32_t)(is_big ? be32toh(raw) : le32toh(raw));
		if (f->starts.count)
			f->starts.list[f->starts.count - 1].end = start;
		if (!symbols_add(&f->starts, (struct symbol){ start, UINT64_MAX, "", .rank = 0 }))
			return false;
	}
	return true;
}

/* Out of memory, there are fewer names. */
static void read_symbols(struct binary *b)
{
	struct elf_files *f = b->files;
	bool is_whole = read_table(b, f->debug, ".symtab") &&
			(b->symbols.count || read_table(b, f->code, ".symtab")) &&
			read_table(b, f->code, ".dynsym") && read_stubs(b, f->code) &&
			read_starts(f);
	if (is_whole) {
		bound_sizeless(&b->symbols);
	} else {
		symbols_free(&b->symbols);
		symbols_free(&f->starts);
	}
}

const char *binary_name(struct binary *b, uint64_t offset, uint64_t *ret_start)
{
	uint64_t address;
	*ret_start = 0;
	if (!b->files || !elf_address_of(b->files, offset, &address))
		return NULL;
	if (!TAKE(b->files->has_read_symbols, true))
		read_symbols(b);
	const struct symbol *symbol = symbols_find(&b->symbols, address);
	if (symbol)
		return symbol->name;
	if ((symbol = symbols_find(&b->files->starts, address)))
		*ret_start = symbol->start;
	return NULL;
}

char *binary_demangle(const char *name)
{
	return cplus_demangle(name, DMGL_AUTO | DMGL_ANSI);
}
