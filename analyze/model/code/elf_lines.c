/* The source line at an address, and the functions that were inlined there. */
#include <dwarf.h>

#include "analyze/model/code/elf_files.h"
#include "format/cleanup.h"

#define MOST_NESTING 64

static void dies_free(struct dies *d)
{
	symbols_free(&d->ranges);
	free(d->list);
}

void elf_lines_free(struct elf_files *f)
{
	for (size_t i = 0; f->functions && i < f->units.count; i++)
		dies_free(&f->functions[i]);
	free(f->functions);
	dies_free(&f->units);
}

/* Code that the linker has dropped is left at address 0. Out of memory, there are fewer lines. */
static void dies_add(struct dies *d, Dwarf_Die *ranged, const Dwarf_Die *die)
{
	Dwarf_Addr base, start, end;
	bool has_any = false;
	if (!ARRAY_RESERVE(d->list, d->capacity, d->count + 1))
		return;
	for (ptrdiff_t at = 0; (at = dwarf_ranges(ranged, at, &base, &start, &end)) > 0;)
		has_any |= start > 1 &&
			   symbols_add(&d->ranges,
				       (struct symbol){ start, end, "", .rank = d->count });
	if (has_any)
		d->list[d->count++] = *die;
}

static Dwarf_Die *dies_find(struct dies *d, uint64_t address)
{
	const struct symbol *range = symbols_find(&d->ranges, address);
	return range ? &d->list[range->rank] : NULL;
}

/* clang writes no .debug_aranges, which is all that libdw looks at. */
static void list_units(struct elf_files *f, Dwarf *dwarf)
{
	Dwarf_Die unit, split;
	uint8_t kind;
	for (Dwarf_CU *cu = NULL; dwarf_get_units(dwarf, cu, &cu, NULL, &kind, &unit, &split) == 0;)
		if (kind == DW_UT_compile || kind == DW_UT_skeleton)
			dies_add(&f->units, &unit,
				 kind == DW_UT_skeleton && split.addr ? &split : &unit);
	f->functions = calloc(f->units.count + 1, sizeof(*f->functions));
}

static void list_functions(struct dies *functions, Dwarf_Die *parent, int depth)
{
	Dwarf_Die die;
	for (int end = depth == MOST_NESTING || dwarf_child(parent, &die); !end;
	     end = dwarf_siblingof(&die, &die)) {
		int tag = dwarf_tag(&die);
		if (tag == DW_TAG_subprogram)
			dies_add(functions, &die, &die);
		if (tag == DW_TAG_subprogram || tag == DW_TAG_namespace || tag == DW_TAG_module ||
		    tag == DW_TAG_class_type || tag == DW_TAG_structure_type ||
		    tag == DW_TAG_lexical_block)
			list_functions(functions, &die, depth + 1);
	}
}

/* The outermost first. */
static size_t find_inlined(Dwarf_Die scope, uint64_t address, Dwarf_Die *ret)
{
	size_t count = 0;
	Dwarf_Die die;
	for (int end = dwarf_child(&scope, &die); !end && count < BINARY_MAX_INLINED - 1;) {
		int tag = dwarf_tag(&die);
		if ((tag != DW_TAG_inlined_subroutine && tag != DW_TAG_lexical_block) ||
		    dwarf_haspc(&die, address) <= 0) {
			end = dwarf_siblingof(&die, &die);
			continue;
		}
		if (tag == DW_TAG_inlined_subroutine)
			ret[count++] = die;
		scope = die;
		end = dwarf_child(&scope, &die);
	}
	return count;
}

static const char *text_of(Dwarf_Die *die, unsigned name)
{
	Dwarf_Attribute attribute;
	return dwarf_formstring(dwarf_attr_integrate(die, name, &attribute));
}

static Dwarf_Word number_of(Dwarf_Die *die, unsigned name)
{
	Dwarf_Attribute attribute;
	Dwarf_Word number;
	return dwarf_formudata(dwarf_attr(die, name, &attribute), &number) == 0 ? number : 0;
}

/* In C, a linkage name is only an alias. */
static const char *name_of(Dwarf_Die *die)
{
	const char *linked =
		text_of(die, DW_AT_linkage_name) ?: text_of(die, DW_AT_MIPS_linkage_name);
	bool is_mangled = linked && (!strncmp(linked, "_Z", 2) || !strncmp(linked, "_R", 2));
	return is_mangled ? linked : text_of(die, DW_AT_name) ?: "";
}

size_t binary_places(struct binary *b, uint64_t offset, struct source_place *ret)
{
	struct elf_files *f = b->files;
	uint64_t address;
	if (!f || !elf_address_of(f, offset, &address) || !elf_dwarf(f))
		return 0;
	if (!f->functions)
		list_units(f, f->dwarf);
	Dwarf_Die *unit = f->functions ? dies_find(&f->units, address) : NULL,
		  inlined[BINARY_MAX_INLINED];
	if (!unit)
		return 0;
	struct dies *functions = &f->functions[unit - f->units.list];
	if (!functions->list)
		list_functions(functions, unit, 0);
	const Dwarf_Die *function = dies_find(functions, address);
	size_t count = function ? find_inlined(*function, address, inlined) : 0;

	Dwarf_Line *line = dwarf_getsrc_die(unit, address);
	Dwarf_Files *files = NULL;
	dwarf_getsrcfiles(unit, &files, NULL);
	struct source_place place = { .folder = text_of(unit, DW_AT_comp_dir),
				      .file = dwarf_linesrc(line, NULL, NULL) };
	dwarf_lineno(line, &place.line);
	for (size_t i = 0; i < count; i++) {
		Dwarf_Die *die = &inlined[count - 1 - i];
		ret[i] = place;
		ret[i].function = name_of(die);
		place.file = dwarf_filesrc(files, number_of(die, DW_AT_call_file), NULL, NULL);
		place.line = (int)number_of(die, DW_AT_call_line);
	}
	ret[count] = place;
	return count + 1;
}
