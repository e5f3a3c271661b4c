/* Tracepoints' formats of unlike kernels, and the operands of markers. */
#include <elf.h>

#include "analyze/model/binary/operands.h"
#include "analyze/view/render.h"
#include "format/labels.h"
#include "libtrace/tracepoint/layout.h"
#include "tests/unit/support.h"

#define HEAD                                                                   \
	"name: turn\nID: 7\nformat:\n"                                         \
	"\tfield:unsigned short common_type;\toffset:0;\tsize:2;\tsigned:0;\n" \
	"\tfield:int common_pid;\toffset:4;\tsize:4;\tsigned:1;\n\n"
#define FIELD_AT(text, offset, size, is_signed) \
	"\tfield:" text ";\toffset:" #offset ";\tsize:" #size ";\tsigned:" #is_signed ";\n"
#define PRINT                                                                                    \
	"\nprint fmt: \"%s %s\", __print_flags(REC->state, \"|\", { 1, \"S\" }, { 2, \"D\" }), " \
	"__print_symbolic(REC->nice, { -2, \"eager\" })\n"
#define PLAIN "\nprint fmt: \"nothing\"\n"
#define RECORD(bytes) "\7\0\0\0\0\0\0\0" bytes, sizeof(bytes) + 7

static const struct {
	const char *format;
	bool is_big_endian;
	const char *bytes;
	size_t size;
	const char *wanted;
} layouts[] = {
	{ HEAD FIELD_AT("char comm[4]", 8, 4, 0) FIELD_AT("int nice", 12, 4, 1)
		  FIELD_AT("long state", 16, 8, 1) PRINT,
	  false, RECORD("sh\0x\xfe\xff\xff\xff\3\0\0\0\0\0\0\0"),
	  "comm=\"sh\" nice=eager state=S|D " },
	/* Other widths, another order, the text apart, and the other byte order. */
	{ HEAD FIELD_AT("long state", 8, 4, 1) FIELD_AT("__data_loc char[] comm", 12, 4, 0)
		  FIELD_AT("short nice", 16, 2, 1) PRINT,
	  true, RECORD("\0\0\0\3\0\3\0\x12\xff\xfesh\0"), "state=S|D comm=\"sh\" nice=eager " },
	/* A value without a label stays a number, and an unknown bit is kept. */
	{ HEAD FIELD_AT("int nice", 8, 4, 1) FIELD_AT("int state", 12, 4, 1) PRINT, false,
	  RECORD("\xff\xff\xff\xff\x11\0\0\0"), "nice=-1 state=S|0x10 " },
	/* What lies outside the record is unknown. */
	{ HEAD FIELD_AT("__data_loc char[] comm", 8, 4, 0) FIELD_AT("int nice", 12, 4, 1) PLAIN,
	  false, RECORD("\x40\0\3\0"), "comm=? nice=? " },
	{ HEAD FIELD_AT("u16 ports[2]", 8, 4, 0) FIELD_AT("void * work", 12, 4, 0) PLAIN, false,
	  RECORD("\1\0\xff\xff\0\x10\0\x80"), "ports=[1, 65535] work=0x80001000 " },
	/* What stands apart is no number, though it has no brackets. */
	{ HEAD FIELD_AT("__data_loc cpumask_t cpumask", 8, 4, 0) PLAIN, false,
	  RECORD("\x0c\0\4\0\5\0\0\x80"), "cpumask=05000080 " },
	/* Its place takes four bytes. */
	{ HEAD FIELD_AT("__data_loc char[] comm", 8, 2, 0) PLAIN, false, RECORD("\x0c\0\3\0sh\0"),
	  "comm=? " },
};

static void describe(const struct layout *layout, const struct kerf_value *values,
		     struct buffer *out)
{
	for (uint32_t i = 0; i < layout->type.field_count; i++) {
		buffer_printf(out, "%s=", layout->fields[i].name);
		if (values[i].kind == KERF_ABSENT)
			buffer_byte(out, '?');
		else if (!labels_put(out, &layout->type, (int)i, &values[i]))
			render_literal(out, &values[i]);
		buffer_byte(out, ' ');
	}
}

static void fields_are_read_by_the_stored_format(void **state UNUSED)
{
	tep_set_loglevel(TEP_LOG_NONE);
	for (size_t i = 0; i < COUNT_OF(layouts); i++) {
		AUTO(arena_free) struct arena arena = { 0 };
		AUTO(buffer_free) struct buffer text = { 0 };
		struct tep_handle *formats = tep_alloc();
		struct tep_record record = { .data = (void *)layouts[i].bytes,
					     .size = (int)layouts[i].size };
		struct kerf_value values[8];
		struct layout layout;
		tep_set_file_bigendian(formats, layouts[i].is_big_endian);
		tep_parse_event(formats, layouts[i].format, strlen(layouts[i].format), "test");
		assert_ok(layout_make(tep_find_event(formats, 7), &arena, &layout, &err));
		layout_read(&layout, &record, &arena, values);
		describe(&layout, values, &text);
		assert_string_equal(layout.type.name, "test:turn");
		assert_string_equal(buffer_string(&text), layouts[i].wanted);
		tep_free(formats);
	}
}

static const struct {
	unsigned machine;
	const char *text, *wanted;
} operands[] = {
	{ EM_X86_64, "8@%rbp -4@%eax 1@%r9b -2@%si", " %bp:u64 %ax:s32 %r9:u8 %si:s16" },
	{ EM_X86_64, "-4@-20(%rbp) 8@(%rdi) -4@$-5", " -20(%bp):s32 +0(%di):u64 \\-5:s32" },
	{ EM_X86_64, "8@table(%rip) 4@8(%rax,%rdx,4) 1@%ah 8f@%xmm0 16@%rax 4@%edi",
	  "      %di:u32" },
	{ EM_AARCH64, "8@x0 -4@w19 -4@[sp, 12] 8@[x1] 4@7",
	  " %x0:u64 %x19:s32 +12(%sp):s32 +0(%x1):u64 \\7:u32" },
	{ EM_AARCH64, "8@[x1, x2] 8@[sp", "  +0(%sp):u64" },
	{ EM_X86_64, "", "" },
};

static void operands_become_fetches_or_keep_their_place(void **state UNUSED)
{
	for (size_t i = 0; i < COUNT_OF(operands); i++) {
		AUTO(buffer_free) struct buffer text = { 0 };
		operands_translate(operands[i].text, operands[i].machine, &text);
		assert_string_equal(buffer_string(&text), operands[i].wanted);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(fields_are_read_by_the_stored_format),
		cmocka_unit_test(operands_become_fetches_or_keep_their_place),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
