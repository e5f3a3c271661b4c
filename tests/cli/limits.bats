# Input past a limit of doc/limits.md is refused, with that limit, in bounded memory and time.
# shellcheck source=tests/cli/common.bash disable=SC2154,SC2046
source "$BATS_TEST_DIRNAME/common.bash"

setup_file() {
	build_workloads write_trace
	write_trace "$BATS_FILE_TMPDIR/t.kerf" <"$KERF_SOURCE/tests/fuzz/seeds/application.trace"
}

setup() {
	cd "$BATS_TEST_TMPDIR" || return
	cp "$BATS_FILE_TMPDIR/t.kerf" .
	mib=400
}

# The sanitizers map terabytes.
capped() {
	[[ -z $KERF_CFLAGS ]] || mib=
	prlimit --cpu=30 ${mib:+--as=$((mib << 20))} kerf "$@"
}

# is_past MESSAGE ARGUMENT...
is_past() {
	local status=2
	[[ $2 != record ]] || status=125
	refuses $status "$1" capped "${@:2}"
}

# list COUNT FORMAT SEPARATOR
list() {
	seq -f "$2" -s "$3" "$1"
}

@test "words of a question" {
	is_past "at most 4096 bytes" stats t.kerf "$(list 3000 'q%g' +)"
	is_past "at most 32 deep" stats t.kerf "$(printf '(%.0s' {1..2000})q"
	is_past "256" stats t.kerf $(list 300 'q%g' ' ')
	is_past "32" stats t.kerf q --where "$(list 40 'n%g==1' '||')"
	is_past "8" stats t.kerf q --by "$(list 9 'n%g' ,)"
	is_past "8" stats t.kerf "duration(a, b, $(list 9 'n%g' ,))"
	is_past "at most 4096" stats t.kerf 'count(/((a{99}){99}){99}/)'
	is_past "100000" stats t.kerf q --slowest 100001
	is_past "200" hist t.kerf q --bins 201
	mkdir {1..17}
	is_past "16" profile t.kerf $(list 17 '--debug-dir=%g' ' ')
	is_past "256" sql t.kerf "select $(list 257 %g ,)"
	is_past "10000" bench -n 10001 true
}

@test "files that never end" {
	is_past "1 MiB" sql t.kerf -f /dev/zero
	ln -s /dev/zero endless.lua
	is_past "16 MiB" script t.kerf ./endless.lua
	is_past "64 KiB" record --config /dev/zero -- true
	truncate -s 100G huge.json
	is_past "64 MiB" record --counter-info huge.json -c nothing -- true
	is_past "is not a Kerf trace" info huge.json
}

@test "options of the recorder" {
	is_past "4096" record --tag "a=$(list 2000 %g ,)" -- true
	is_past "64" record -c "$(list 65 'r%g' ,)" -- true
	is_past "1G" record --buffer 2G -- true
	is_past "16K" record --ring 1K -- true
}

@test "rows, groups and open pairs" {
	mib=1000
	run -2 capped stats t.kerf 'q[*]' --every 1ns
	mentions "$output" "more than 1048576 rows"
	awk 'BEGIN { print "type b begin n:signed"; print "type e end n:signed"; for (i = 0; i <= 1048576; i++) print i, 1, "b", i }' | write_trace open.kerf
	is_past "more than 1048576 of these pairs are open" stats open.kerf 'duration(begin, end, n)'
	is_past "more than 1048576 groups" stats open.kerf 'count(begin)' --by n
}

@test "variables" {
	awk 'BEGIN { print "type v \"#v[%d].a.b.c.d.e.f.g.h.i.j.k.l.m.n = 1\" arg1:signed:key"; for (i = 0; i < 280000; i++) print i, 1, "v", i }' | write_trace many.kerf
	mib=1500
	is_past "more than 4194304 variables" state many.kerf
}

@test "recordings in a merge" {
	mkdir many
	for n in {1..215}; do
		printf 'fact host string h%d\nfact wall_ns signed 1\ntype t t\n0 1 t\n' "$n" | write_trace "many/$n.kerf"
	done
	is_past "214" merge many -o all.kerf
}

@test "other tools' text" {
	{ list 60000 'word%g' $'\n' && echo '[{"ph": "i", "ts": 1}]'; } >late.json
	is_past "256 KiB" import late.json -o late.kerf
	{ echo 'a-7 [000] 1.000010: ev: n=1' && head -c 600M /dev/zero | tr '\0' x; } | gzip -1 >long.gz
	run -3 capped import long.gz -o long.kerf
	mentions "$output" "1 line is not understood"
}
