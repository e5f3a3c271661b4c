# What is installed, as a program that builds against it meets it.
# shellcheck source=tests/cli/common.bash
source "$BATS_TEST_DIRNAME/common.bash"

exported() {
	nm -D --defined-only "$installed/lib/$1.so" | awk '$2 != "A" { sub(/@.*/, "", $3); print $3 }' | sort
}

@test "the libraries export what their headers declare, and nothing else" {
	same "$(exported libkerf | xargs)" "kerf_active kerf_emit kerf_leave kerf_snapshot kerf_write"
	same "$(exported libkerf-file)" "$(grep -v '^ *\(/\?\*\)' "$installed/include/kerf-file.h" | grep -o 'kerf_[a-z_]*(' | tr -d '(' | sort -u)"
}

@test "an archive shows a program no name but Kerf's own" {
	[[ -e $installed/lib/libkerf.a ]] || skip "there is no static libkerf"
	same "$(nm -g --defined-only "$installed"/lib/libkerf*.a | awk 'NF == 3 && $3 !~ /^(kerf_|_)/')" ""
}

@test "the emitter needs libc alone, and the recorder nothing" {
	same "$(objdump -p "$installed/lib/libkerf.so" | awk '$1 == "NEEDED" && $2 !~ /^(libc\.|ld-)/')" ""
	same "$(objdump -p "$installed/bin/kerf-record" | grep -c NEEDED)" 0
}

@test "the headers stand alone, in old C and in C++" {
	for header in kerf.h kerf-file.h; do
		cc -std=c99 -Wall -Wextra -Werror -fsyntax-only -x c "$installed/include/$header"
		! command -v c++ >/dev/null || c++ -Wall -Wextra -Werror -fsyntax-only -x c++ "$installed/include/$header"
	done
}

@test "a statically linked program emits too" {
	cc -static -I"$installed/include" "$KERF_SOURCE/doc/examples/devices.c" "$installed/lib/libkerf.a" -o devices
	record -- ./devices
	gives .count '[400]' kerf stats trace.kerf 'duration(devices[*].io, Start, Done)'
}
