AC_PREREQ([2.69])
AC_INIT([kerf], [1.0.0])
AC_CONFIG_SRCDIR([libtrace/kerf-file.h])
AC_CONFIG_AUX_DIR([build-aux])
AC_CONFIG_MACRO_DIRS([m4])
AM_INIT_AUTOMAKE([1.14 foreign subdir-objects tar-ustar no-dist-gzip dist-xz -Wall -Wno-portability])
AM_SILENT_RULES([yes])

: "${CFLAGS=-O3 -g}"
AC_PROG_CC
: "${AR_FLAGS=cr}"
AM_PROG_AR
LT_INIT
PKG_PROG_PKG_CONFIG
PKG_INSTALLDIR

AC_ARG_ENABLE([analyzer],
	[AS_HELP_STRING([--disable-analyzer], [build for a target: the recorder and the libraries alone])],
	[], [enable_analyzer=yes])
AC_ARG_ENABLE([static-recorder],
	[AS_HELP_STRING([--disable-static-recorder], [link kerf-record to shared libraries])],
	[], [enable_static_recorder=yes])
AC_ARG_ENABLE([bpf],
	[AS_HELP_STRING([--disable-bpf], [build the recorder without its BPF engine])],
	[], [enable_bpf=auto])
AC_ARG_ENABLE([werror],
	[AS_HELP_STRING([--enable-werror], [make warnings errors])], [], [enable_werror=no])
AC_ARG_ENABLE([sanitizers],
	[AS_HELP_STRING([--enable-sanitizers@<:@=fuzzer|thread@:>@],
		[build with ASan and UBSan; with those and the fuzzers, for CC=clang; or with TSan])],
	[], [enable_sanitizers=no])

PKG_CHECK_MODULES([DEPS], [libzstd >= 1.4 libxxhash >= 0.8], [],
	[AC_MSG_ERROR([zstd and xxHash are needed: install libzstd-dev and libxxhash-dev])])
AC_CHECK_HEADER([uthash.h], [], [AC_MSG_ERROR([uthash is needed: install uthash-dev])])
PKG_CHECK_MODULES([TRACEFS], [libtracefs >= 1.5 libtraceevent >= 1.6], [],
	[AC_MSG_ERROR([libtracefs is needed: install libtracefs-dev and libtraceevent-dev])])
PKG_CHECK_MODULES([ELF], [libelf], [have_symbols=yes; AC_DEFINE([HAVE_LIBELF])],
	[have_symbols="no (install libelf-dev)"])
PKG_CHECK_MODULES([DW], [libdw >= 0.178 libelf], [have_code=yes], [have_code="no (install libdw-dev)"])
AC_CHECK_HEADER([libiberty/demangle.h], [], [have_code="no (install libiberty-dev)"])
have_vendor_names="no (install libpfm4-dev)"
AC_CHECK_HEADER([perfmon/pfmlib.h], [AC_CHECK_LIB([pfm], [pfm_get_os_event_encoding],
	[have_vendor_names=yes; AC_DEFINE([HAVE_LIBPFM]) AC_SUBST([PFM_LIBS], [-lpfm])])])
PKG_CHECK_MODULES([SECCOMP], [libseccomp], [have_call_names=yes; AC_DEFINE([HAVE_LIBSECCOMP])],
	[have_call_names="no (install libseccomp-dev)"])
PKG_CHECK_MODULES([BABELTRACE], [babeltrace2 >= 2.0], [have_ctf=yes; AC_DEFINE([HAVE_BABELTRACE])],
	[have_ctf="no (install libbabeltrace2-dev)"])
PKG_CHECK_MODULES([TRACECMD], [libtracecmd >= 1.1], [have_tracedat=yes; AC_DEFINE([HAVE_TRACECMD])],
	[have_tracedat="no (install libtracecmd-dev)"])
PKG_CHECK_MODULES([JSON], [json-c >= 0.14], [have_json=yes; AC_DEFINE([HAVE_JSON])],
	[have_json="no (install libjson-c-dev)"])
AS_IF([test "$enable_analyzer" = yes], [
	PKG_CHECK_MODULES([ZLIB], [zlib], [], [AC_MSG_ERROR([zlib is needed: install zlib1g-dev])])
	PKG_CHECK_MODULES([SQLITE], [sqlite3 >= 3.38], [],
		[AC_MSG_ERROR([SQLite 3.38 or later is needed: install libsqlite3-dev])])
	PKG_CHECK_MODULES([LUA], [lua5.4], [], [PKG_CHECK_MODULES([LUA], [lua >= 5.4 lua < 5.5], [],
		[AC_MSG_ERROR([Lua 5.4 is needed: install liblua5.4-dev])])])])
PKG_CHECK_MODULES([CMOCKA], [cmocka], [have_cmocka=yes], [have_cmocka=no])
PKG_CHECK_MODULES([NCURSES], [ncursesw], [have_dashboard=yes],
	[have_dashboard="no (install libncurses-dev)"])
# A release has the page ready.
AC_CHECK_PROG([NPM], [npm], [npm])
AS_IF([test -n "$NPM" || test -e "$srcdir/page/page.html"], [have_page=yes], [have_page="no (install npm)"])
AC_CHECK_PROG([SCDOC], [scdoc], [scdoc])

# The BPF programs take the kernel's pointers to be as wide as their own.
AC_ARG_VAR([CLANG], [the compiler for the BPF engine's programs])
AC_CHECK_PROGS([CLANG], [clang])
AC_CHECK_SIZEOF([void *])
AC_C_BIGENDIAN([BPF_TARGET=bpfeb], [BPF_TARGET=bpfel])
AC_SUBST([BPF_TARGET])
# Their headers are the target's, wherever its compiler finds those.
BPF_INCLUDES=$($CC $CPPFLAGS -E -v -x c /dev/null 2>&1 |
	sed -n '/^.include </,/^End of/{/gcc\(-cross\)\?\/@<:@^\/@:>@*\/@<:@0-9.@:>@*\/include/d; s/^ \(.*\)/-isystem \1/p}' | tr '\n' ' ')
AC_SUBST([BPF_INCLUDES])
PKG_CHECK_MODULES_STATIC([LIBBPF], [libbpf >= 1.0], [have_bpf=yes], [have_bpf="no (install libbpf-dev)"])
AS_IF([test -z "$CLANG"], [have_bpf="no (install clang)"])
AS_IF([test "$ac_cv_sizeof_void_p" != 8], [have_bpf="no (it needs a 64-bit target)"])
AS_IF([test "$enable_bpf" = no], [have_bpf=no])
AS_IF([test "$enable_bpf" = yes && test "$have_bpf" != yes], [AC_MSG_ERROR([BPF engine: $have_bpf])])

KERF_CFLAGS="-std=gnu11 -pthread -Wall -Wextra -Wshadow -Wvla -Wstrict-prototypes -Wmissing-prototypes"
# Neighbouring words that are joined into vectors through memory stall the code that is run for each event.
KERF_CFLAGS="$KERF_CFLAGS -fno-semantic-interposition -fno-tree-slp-vectorize"
# So that the recorder leaves out what only reads a trace, and with it half of zstd.
KERF_CFLAGS="$KERF_CFLAGS -ffunction-sections -fdata-sections"

# Left to itself, gcc on x86 clears a small structure with "rep stos", which takes 30 cycles to start.
small_clears=-mmemset-strategy=vector_loop:256:noalign,libcall:-1:noalign
saved_CFLAGS=$CFLAGS
CFLAGS="$CFLAGS -Werror $small_clears"
AC_COMPILE_IFELSE([AC_LANG_PROGRAM()], [KERF_CFLAGS="$KERF_CFLAGS $small_clears"])
CFLAGS=$saved_CFLAGS

AS_IF([test "$enable_werror" = yes], [KERF_CFLAGS="$KERF_CFLAGS -Werror"])
AS_IF([test "$enable_sanitizers" != no], [enable_static_recorder=no])
AS_CASE([$enable_sanitizers], [no], [], [thread], [KERF_CFLAGS="$KERF_CFLAGS -fsanitize=thread"],
	[KERF_CFLAGS="$KERF_CFLAGS -fsanitize=address,undefined -fno-sanitize-recover=all"])
# clang's check of pointers refuses NULL + 0, the end of an empty list, which both compilers define.
AS_IF([test "$enable_sanitizers" = fuzzer],
	[KERF_CFLAGS="$KERF_CFLAGS -fsanitize=fuzzer-no-link -fno-sanitize=pointer-overflow"])
AC_SUBST([KERF_CFLAGS])

# Under any other prefix than /usr, a program would not find the libraries without help.
AS_IF([test "$prefix" != /usr], [PC_RPATH='-Wl,-rpath,${libdir}'])
AC_SUBST([PC_RPATH])

AM_CONDITIONAL([ANALYZER], [test "$enable_analyzer" = yes])
AM_CONDITIONAL([BPF], [test "$have_bpf" = yes])
AM_CONDITIONAL([CALL_RINGS], [test "$have_bpf" = yes && test "$host_cpu" = x86_64])
AM_CONDITIONAL([CODE], [test "$have_code" = yes])
AM_CONDITIONAL([DASHBOARD], [test "$have_dashboard" = yes])
AM_CONDITIONAL([FUZZERS], [test "$enable_sanitizers" = fuzzer])
AM_CONDITIONAL([PAGE], [test "$have_page" = yes])
AM_CONDITIONAL([STATIC_RECORDER], [test "$enable_static_recorder" = yes])
AM_CONDITIONAL([UNIT_TESTS], [test "$have_cmocka" = yes])
AM_CONDITIONAL([MANUAL_PAGES], [test -n "$SCDOC"])

AC_REQUIRE_AUX_FILE([tap-driver.sh])
AC_CONFIG_FILES([Makefile libtrace/kerf-file.pc libtrace/emit/kerf.pc])
AC_OUTPUT

AS_IF([test "$have_cmocka" = no], [have_cmocka="no (install libcmocka-dev)"])
AS_IF([test -n "$SCDOC"], [manual_pages=yes], [manual_pages="no (install scdoc)"])
AC_MSG_NOTICE([Kerf $VERSION
  prefix:          $prefix
  analyzer:        $enable_analyzer
  dashboard:       $have_dashboard
  report:          $have_page
  probes by name:  $have_symbols
  code by name:    $have_code
  vendors' events: $have_vendor_names
  calls by number: $have_call_names
  CTF:             $have_ctf
  trace.dat:       $have_tracedat
  Chrome JSON:     $have_json
  BPF engine:      $have_bpf
  static recorder: $enable_static_recorder
  manual pages:    $manual_pages
  unit tests:      $have_cmocka])
