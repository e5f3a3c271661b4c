#include "analyze/model/binary/operands.h"

#include <ctype.h>
#include <elf.h>
#include <stdio.h>
#include <stdlib.h>

#include "format/cleanup.h"

/* The kernel has one name for all widths of a register. */
static bool put_x86_register(struct buffer *out, const char *name)
{
	static const char *const names[][4] = {
		{ "ax", "rax", "eax", "al" },  { "bx", "rbx", "ebx", "bl" },
		{ "cx", "rcx", "ecx", "cl" },  { "dx", "rdx", "edx", "dl" },
		{ "si", "rsi", "esi", "sil" }, { "di", "rdi", "edi", "dil" },
		{ "bp", "rbp", "ebp", "bpl" }, { "sp", "rsp", "esp", "spl" },
	};
	if (*name == 'r' && isdigit((unsigned char)name[1])) {
		buffer_printf(out, "%%r%ld", strtol(name + 1, NULL, 10));
		return true;
	}
	for (size_t i = 0; i < COUNT_OF(names) * 4; i++)
		if (!strcmp(name, names[i / 4][i % 4])) {
			buffer_printf(out, "%%%s", names[i / 4][0]);
			return true;
		}
	return false;
}

static bool put_register(struct buffer *out, unsigned machine, const char *name)
{
	if (machine == EM_X86_64 || machine == EM_386)
		return *name == '%' && put_x86_register(out, name + 1);
	name += *name == '%';
	bool is_narrow = machine == EM_AARCH64 && *name == 'w';
	buffer_printf(out, "%%%s%s", is_narrow ? "x" : "", name + is_narrow);
	return isalpha((unsigned char)*name) && strlen(name) <= 3;
}

static bool put_memory(struct buffer *out, unsigned machine, const char *offset, const char *base)
{
	char *end;
	long bytes = strtol(offset, &end, 0);
	buffer_printf(out, "%+ld(", bytes);
	bool is_known = !*end && put_register(out, machine, base);
	buffer_byte(out, ')');
	return is_known;
}

/* "%rdi", "$5", "-8(%rbp)", and on Arm "x0", "5", "[sp, 12]". */
static bool put_operand(struct buffer *out, unsigned machine, char *text)
{
	char *end, *inner = strpbrk(text, "([");
	const char *digits = text + (*text == '$' || *text == '#');
	long long number = strtoll(digits, &end, 0);
	if (end > digits && !*end) {
		buffer_printf(out, "\\%lld", number);
		return true;
	}
	if (!inner)
		return put_register(out, machine, text);
	bool is_arm = TAKE(*inner, '\0') == '[';
	inner++;
	inner[strcspn(inner, ")]")] = '\0';
	const char *base = strsep(&inner, ",");
	if (is_arm)
		return put_memory(out, machine, inner ? inner + strspn(inner, " #") : "", base);
	return !inner && put_memory(out, machine, text, base);
}

void operands_translate(const char *text, unsigned machine, struct buffer *out)
{
	for (size_t len; *(text += strspn(text, " ")); text += len) {
		char word[64], *rest;
		len = strcspn(text, " [");
		len += text[len] == '[' ? strcspn(text + len, "]") : 0;
		len += text[len] == ']';
		snprintf(word, sizeof(word), "%.*s", (int)len, text);
		long size = strtol(word, &rest, 10), bytes = labs(size);

		buffer_byte(out, ' ');
		size_t start = out->len;
		if (*rest == '@' && bytes && bytes <= 8 && !(bytes & (bytes - 1)) &&
		    put_operand(out, machine, rest + 1))
			buffer_printf(out, ":%c%ld", size < 0 ? 's' : 'u', 8 * bytes);
		else
			out->len = start;
	}
}
