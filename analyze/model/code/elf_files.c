/* Finding a binary's files. Each is taken only if it is known to be of the very same build. */
#include "analyze/model/code/elf_files.h"

#include <elfutils/libdwelf.h>
#include <fcntl.h>
#include <stdarg.h>
#include <stdio.h>
#include <sys/stat.h>
#include <zlib.h>

#include "format/cleanup.h"

#define DEBUG_FOLDER "/usr/lib/debug"

/* One search for one file. */
struct hunt {
	struct binary *binary;
	const struct search_paths *paths;
	struct kerf_value build_id; /* absent where the next, or the binary's size and time, tell */
	const GElf_Word *checksum;
	const char *section; /* that it must have, with contents; may be NULL */
	Elf *found;
	bool saw_other;
};

static bool has_section(Elf *elf, const char *name)
{
	GElf_Shdr header;
	return elf_section_named(elf, name, &header);
}

/* A file of debugging information alone has no code, and its offsets mean nothing. */
static bool has_code(Elf *elf)
{
	GElf_Phdr part;
	GElf_Shdr header;
	for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));)
		if (gelf_getshdr(section, &header) && header.sh_flags & SHF_EXECINSTR)
			return header.sh_type != SHT_NOBITS;
	return gelf_getphdr(elf, 0, &part);
}

static bool is_same_build(const struct hunt *h, Elf *elf, const struct stat *st)
{
	const void *id;
	size_t size;
	if (h->build_id.kind != KERF_ABSENT)
		return dwelf_elf_gnu_build_id(elf, &id) == (ssize_t)h->build_id.size &&
		       !memcmp(id, h->build_id.text, h->build_id.size);
	if (h->checksum && (id = elf_rawfile(elf, &size)))
		return crc32_z(0, id, size) == *h->checksum;

	/* A copy seldom keeps more than the seconds. */
	return st->st_size == h->binary->file_bytes &&
	       st->st_mtim.tv_sec == h->binary->modified_ns / NS_PER_S &&
	       (!st->st_mtim.tv_nsec || st->st_mtim.tv_nsec == h->binary->modified_ns % NS_PER_S);
}

/* A path from a trace may be that of a device, which even an open can disturb. */
PRINTF(2, 3) static void try_path(struct hunt *h, const char *format, ...)
{
	char path[PATH_MAX];
	struct stat st;
	va_list args;
	va_start(args, format);
	int len = vsnprintf(path, sizeof(path), format, args);
	va_end(args);
	if (h->found || len >= PATH_MAX || stat(path, &st) < 0 || !S_ISREG(st.st_mode))
		return;

	AUTO_CLOSE int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
	Elf *elf = fd < 0 ? NULL : elf_begin(fd, ELF_C_READ_MMAP, NULL);
	bool is_same = elf_kind(elf) == ELF_K_ELF && is_same_build(h, elf, &st);
	h->saw_other |= fd >= 0 && !is_same;
	if (is_same && (h->section ? has_section(elf, h->section) : has_code(elf)) &&
	    elf_cntl(elf, ELF_C_FDREAD) == 0) {
		h->found = elf;
		h->binary->found_modified_ns =
			h->binary->found_modified_ns
				?: st.st_mtim.tv_sec * NS_PER_S + st.st_mtim.tv_nsec;
	} else {
		elf_end(elf);
	}
}

/* Below each root: the user's, this machine's, and the containers'. */
static void try_rooted(struct hunt *h, const char *folder, const char *rest)
{
	if (h->paths->sysroot)
		try_path(h, "%s%s%s", h->paths->sysroot, folder, rest);
	try_path(h, "%s%s", folder, rest);
	for (size_t i = 0; i < h->paths->root_count; i++)
		try_path(h, "%s%s%s", h->paths->roots[i], folder, rest);
}

static void try_build_id(struct hunt *h, const char *suffix)
{
	AUTO(buffer_free) struct buffer rest = { 0 };
	buffer_text(&rest, "/.build-id/");
	for (uint32_t i = 0; i < h->build_id.size; i++)
		buffer_printf(&rest, i == 1 ? "/%02x" : "%02x", (uint8_t)h->build_id.text[i]);
	buffer_text(&rest, suffix);
	for (size_t i = 0; i < h->paths->folder_count; i++)
		try_path(h, "%s%s", h->paths->folders[i], buffer_string(&rest));
	try_rooted(h, DEBUG_FOLDER, buffer_string(&rest));
}

static void try_folders(struct hunt *h, const char *name, const char *suffix)
{
	for (size_t i = 0; i < h->paths->folder_count; i++) {
		try_path(h, "%s/%s%s", h->paths->folders[i], name, suffix);
		try_path(h, "%s%s%s", h->paths->folders[i], h->binary->path, suffix);
	}
}

static void try_own_places(struct hunt *h)
{
	if (h->binary->outer_path)
		try_path(h, "%s", h->binary->outer_path);
	if (*h->binary->path == '/')
		try_rooted(h, "", h->binary->path);
	try_folders(h, h->binary->name, "");
	try_build_id(h, "");
}

/* The places in which gdb looks for what .gnu_debuglink names. */
static void try_link(struct hunt *h, const char *link)
{
	const struct binary *b = h->binary;
	int len = (int)(b->name - b->path);
	char rest[PATH_MAX];
	for (int is_hidden = 0; is_hidden < 2; is_hidden++) {
		snprintf(rest, sizeof(rest), "%.*s%s%s", len, b->path, is_hidden ? ".debug/" : "",
			 link);
		try_rooted(h, "", rest);
	}
	snprintf(rest, sizeof(rest), "%.*s%s", len, b->path, link);
	try_rooted(h, DEBUG_FOLDER, rest);
	try_folders(h, link, "");
}

static Elf *find_debug(struct hunt h, Elf *code, const char *section)
{
	GElf_Word checksum;
	const char *link = code ? dwelf_elf_gnu_debuglink(code, &checksum) : NULL;
	h.section = section;
	h.found = NULL;
	h.checksum = link ? &checksum : NULL;
	if (has_section(code, section))
		return NULL;
	try_build_id(&h, ".debug");
	if (link)
		try_link(&h, link);
	try_folders(&h, h.binary->name, ".debug");
	try_own_places(&h);
	return h.found;
}

static Elf *find_common(struct hunt h, Elf *elf)
{
	GElf_Shdr header;
	Elf_Data *data = elf_getdata(elf_section_named(elf, ".gnu_debugaltlink", &header), NULL);
	const char *path = data ? data->d_buf : NULL,
		   *end = path ? memchr(path, 0, data->d_size) : NULL;
	if (!end)
		return NULL;
	h = (struct hunt){ h.binary, h.paths,
			   value_text(end + 1, data->d_size - (size_t)(end + 1 - path)),
			   .section = ".debug_str" };
	try_build_id(&h, ".debug");
	try_rooted(&h, "", path);
	return h.found;
}

/* A mapping that is as long as the one segment of code starts where that does. */
static bool find_shift(const struct binary *b, struct elf_files *f)
{
	GElf_Phdr part;
	for (int i = 0; gelf_getphdr(f->debug, i, &part); i++)
		for (uint64_t page = 4096;
		     part.p_type == PT_LOAD && part.p_flags & PF_X && page <= 65536; page *= 4) {
			uint64_t start = part.p_vaddr & -page;
			f->shift = start - (uint64_t)b->offset;
			if (((part.p_vaddr + part.p_memsz + page - 1) & -page) - start ==
			    (uint64_t)b->mapped_bytes)
				return true;
		}
	return false;
}

bool binary_open(struct binary *b, const struct search_paths *paths)
{
	struct hunt h = { b, paths, b->build_id, .found = NULL };
	struct elf_files *f = b->files = ARENA_NEW(&b->arena, struct elf_files, 1);
	char *image = b->image.size ? arena_text(&b->arena, b->image.text, b->image.size) : NULL;
	if (!f || (b->image.size && !image))
		return false;
	elf_version(EV_CURRENT);
	if (image)
		h.found = elf_memory(image, b->image.size);
	try_own_places(&h);
	f->code = h.found;
	f->debug = image ? NULL : find_debug(h, f->code, ".debug_info") ?: find_debug(h, f->code, ".symtab");
	f->common = find_common(h, f->debug ?: f->code);

	bool is_known = b->build_id.kind != KERF_ABSENT || b->file_bytes >= 0;
	b->state = f->code || (f->debug && find_shift(b, f)) ? BINARY_FOUND
		   : !h.saw_other			     ? BINARY_MISSING
		   : is_known				     ? BINARY_DIFFERS
							     : BINARY_UNKNOWABLE;
	if (b->state != BINARY_FOUND)
		binary_close(b);
	return true;
}

void binary_close(struct binary *b)
{
	struct elf_files *f = TAKE_PTR(b->files);
	if (!f)
		return;
	elf_frames_free(f);
	elf_lines_free(f);
	symbols_free(&f->starts);
	dwarf_end(f->dwarf);
	dwarf_end(f->common_dwarf);
	elf_end(f->common);
	elf_end(f->debug);
	elf_end(f->code);
}

bool elf_address_of(const struct elf_files *f, uint64_t offset, uint64_t *ret)
{
	GElf_Phdr part;
	*ret = offset + f->shift;
	for (int i = 0; f->code && gelf_getphdr(f->code, i, &part); i++)
		if (part.p_type == PT_LOAD && offset - part.p_offset < part.p_filesz) {
			*ret = offset - part.p_offset + part.p_vaddr;
			return true;
		}
	return !f->code;
}

Dwarf *elf_dwarf(struct elf_files *f)
{
	if (TAKE(f->has_opened_dwarf, true))
		return f->dwarf;
	f->dwarf = dwarf_begin_elf(f->debug ?: f->code, DWARF_C_READ, NULL);
	if (f->dwarf && f->common &&
	    (f->common_dwarf = dwarf_begin_elf(f->common, DWARF_C_READ, NULL)))
		dwarf_setalt(f->dwarf, f->common_dwarf);
	return f->dwarf;
}
