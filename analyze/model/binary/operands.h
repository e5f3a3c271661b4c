/* A marker's arguments: from the assembler's operands to what the kernel's probes fetch. */
#pragma once

#include "format/buffer.h"

/*
 * Appends a space and a fetch for each of "8@%rbp -4@16(%rsp)". The fetch is empty where the kernel
 * has no way to say the operand. machine is ELF's number.
 */
void operands_translate(const char *text, unsigned machine, struct buffer *out);
