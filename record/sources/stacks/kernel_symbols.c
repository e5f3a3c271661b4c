#include "record/sources/stacks/kernel_symbols.h"

#include <fcntl.h>
#include <stdio.h>

#include "format/cleanup.h"
#include "format/code.h"

/* For a module or a BPF program that has been loaded since. Reading takes about 40 ms. */
#define READ_AGAIN_NS (5 * NS_PER_S)
#define MOST_FACTS 30000
#define MOST_IN_FACT 1024
#define PARTS 4

struct kernel_symbol {
	uint64_t address;
	uint32_t name, module; /* places among the names; the first is 0 for one that is no code */
};

void kernel_symbols_free(struct kernel_symbols *k)
{
	free(k->list);
	free(k->untold);
	buffer_free(&k->names);
	slots_free(&k->told);
}

static uint32_t keep_name(struct kernel_symbols *k, const char *name, size_t len)
{
	size_t place = k->names.len;
	buffer_add(&k->names, name, len);
	buffer_byte(&k->names, '\0');
	return (uint32_t)place;
}

/* "ADDRESS KIND NAME", and then "\t[MODULE]". Data only shows where the code before it ends. */
static bool add_line(struct kernel_symbols *k, const char *line)
{
	char *rest;
	struct kernel_symbol symbol = { .address = strtoull(line, &rest, 16) };
	if (!symbol.address || strlen(rest) < 4 || k->names.failed)
		return !k->names.failed;
	const struct kernel_symbol *last = k->count ? &k->list[k->count - 1] : &symbol;
	const char *name = rest + 3, *module = strchr(name, '[');
	bool is_code = strchr("tTwW", rest[1]) && *name != '$';
	if ((!is_code && !module && !last->name) || !strncmp(name, "__pfx_", strlen("__pfx_")))
		return true;

	size_t len = module ? strcspn(module, "\n") : 0;
	if (module)
		symbol.module = strncmp(k->names.data + last->module, module, len)
					? keep_name(k, module, len)
					: last->module;
	symbol.name = is_code ? keep_name(k, name, strcspn(name, "\t\n")) : 0;
	if (!ARRAY_RESERVE(k->list, k->capacity, k->count + 1))
		return false;
	k->list[k->count++] = symbol;
	return true;
}

/* Of several names for one address, the kernel's own order gives the best one first. */
static int compare_symbols(const void *a, const void *b)
{
	const struct kernel_symbol *x = a, *y = b;
	return COMPARE(x->address, y->address) ?: COMPARE(!y->name, !x->name) ?: COMPARE(y->name, x->name);
}

int kernel_symbols_read(struct kernel_symbols *k, struct recorder *r, struct kerf_err *err)
{
	AUTO_FREE char *line = NULL;
	FILE *file = fopen("/proc/kallsyms", "re");
	bool is_whole = true;
	k->count = k->names.len = 0;
	keep_name(k, "", 0);
	for (size_t capacity = 0; file && is_whole && getline(&line, &capacity, file) > 0;)
		is_whole = add_line(k, line);
	if (file)
		fclose(file);
	TRY(is_whole ? buffer_check(&k->names, err) : kerf_no_memory(err));
	if (!k->count)
		return recorder_lack(r, "the names of the kernel's functions",
				     "/proc/kallsyms has no addresses" ENGINE_REMEDY
				     "root, or kernel.kptr_restrict to be 0",
				     err);
	qsort(k->list, k->count, sizeof(*k->list), compare_symbols);
	return 0;
}

/* NULL if there is none. The last one of a module is taken to end with its page. */
static const struct kernel_symbol *find(const struct kernel_symbols *k, uint64_t address,
					uint64_t *ret_end)
{
	size_t low = 0, high = k->count;
	while (low < high) {
		size_t middle = (low + high) / 2;
		if (k->list[middle].address <= address)
			low = middle + 1;
		else
			high = middle;
	}
	if (!low)
		return NULL;
	const struct kernel_symbol *symbol = &k->list[low - 1];
	*ret_end = low < k->count ? k->list[low].address : UINT64_MAX;
	if (low == k->count || k->list[low].module != symbol->module ||
	    *ret_end - symbol->address > 1 << 20)
		*ret_end = MIN(*ret_end, (symbol->address | 0xfff) + 1);
	return symbol->name && address < *ret_end ? symbol : NULL;
}

int kernel_symbols_need(struct kernel_symbols *k, struct recorder *r, uint64_t address,
			struct kerf_err *err)
{
	uint64_t end;
	const struct kernel_symbol *symbol = find(k, address, &end);
	if (!symbol && k->count && recorder_now(r) >= k->read_ns) {
		k->read_ns = recorder_now(r) + READ_AGAIN_NS;
		TRY(kernel_symbols_tell(k, r, err));
		TRY(kernel_symbols_read(k, r, err));
		symbol = find(k, address, &end);
	}
	if (!symbol || slots_find(&k->told, hash_word(0, symbol->address)))
		return 0;
	if (!slots_add_number(&k->told, hash_word(0, symbol->address), 1) ||
	    !ARRAY_RESERVE(k->untold, k->untold_capacity, k->untold_count + PARTS))
		return kerf_no_memory(err);
	struct kerf_value *parts = &k->untold[k->untold_count];
	parts[0] = value_signed((int64_t)code_address(KERNEL_OBJECT, symbol->address));
	parts[1] = value_unsigned(end - symbol->address);
	parts[2] = value_string(k->names.data + symbol->name);
	parts[3] = value_string(symbol->module ? k->names.data + symbol->module : NULL);
	k->untold_count += PARTS;
	return k->untold_count / PARTS < MOST_IN_FACT ? 0 : kernel_symbols_tell(k, r, err);
}

int kernel_symbols_tell(struct kernel_symbols *k, struct recorder *r, struct kerf_err *err)
{
	char name[64];
	size_t count = TAKE(k->untold_count, 0);
	if (!count || k->fact_count == MOST_FACTS)
		return 0;
	snprintf(name, sizeof(name), KERNEL_SYMBOLS_FACT "%u", ++k->fact_count);
	return recorder_set_fact(r, name, value_array(k->untold, count), err);
}
