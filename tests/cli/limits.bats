# Input past a limit of doc/limits.md meets what that says, in bounded memory and time.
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
	is_past "at most 256 measures" stats t.kerf $(list 300 'q%g' ' ')
	is_past "at most 32 different names" stats t.kerf q --where "$(list 40 'n%g==1' '||')"
	is_past "at most 8 names" stats t.kerf q --by "$(list 9 'n%g' ,)"
	is_past "at most 8 key fields" stats t.kerf "duration(a, b, $(list 9 'n%g' ,))"
	is_past "at most 4096" stats t.kerf 'count(/((a{99}){99}){99}/)'
	is_past "100000" stats t.kerf q --slowest 100001
	is_past "from 1 to 200" hist t.kerf q --bins 201
	mkdir {1..17}
	is_past "at most 16 times" profile t.kerf $(list 17 '--debug-dir=%g' ' ')
	is_past "at most 256 columns" sql t.kerf "select $(list 257 %g ,)"
	is_past "from 1 to 10000," bench -n 10001 true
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
	is_past "more than 64 counters" record -c "$(list 65 'r%g' ,)" -- true
	is_past "1G" record --buffer 2G -- true
	is_past "16K" record --ring 1K -- true
	is_past "at least 16K" record --rotate 15K -- true
	is_past "16K" record --send-buffer 15K -- true
	is_past "its key 100" record --tag "$(printf %0101d 0)=a" -- true
	is_past "200 bytes" record -c "software/config=5,name=x$(printf %0200d 0)/" -- true
	is_past "to 60K" record --stacks dwarf,61K -- true
}

@test "statements, formats and events" {
	is_past "at most 16 steps" emit "#$(list 17 a%g .) = 1"
	is_past "at most 8 deep" emit "#$(list 8 'a%g[' '')b]]]]]]]] = 1"
	is_past "at most 16 arguments" emit "#a = Start $(list 17 %g ' ')"
	cat >large.c <<-EOF
		#include <kerf.h>
		int main(void)
		{
			KERF("long $(printf %01024d 0) n=%d", 1);
			KERF("many $(list 17 'n%g=%%d' ' ')", $(list 17 %g ,));
			KERF("large a=%s b=%s", "$(printf %03000d 0)", "$(printf %03000d 0)");
			KERF("small n=%d", 1);
			return 0;
		}
	EOF
	build_with_kerf large large.c
	LSAN_OPTIONS=detect_leaks=0 run -0 kerf record --buffer 4K -i 0 -- ./large
	mentions "$output" "longer than 1024 bytes"
	mentions "$output" "more than 16 arguments"
	gives '.fields | length' '[0,0,1]' kerf dump trace.kerf --where 'event ~ /^(long|many|large|small)/'
	gives .losses.app '[1]' kerf info trace.kerf
}

@test "sampled events, counters, losses and kinds of pairs" {
	for n in {1..65}; do
		echo "type s$n stack:sample period:unsigned stack:stack sampled_on=e$n"
		echo "type c$n counter:read name:string:key value:unsigned:cumulative enabled_ns:unsigned running_ns:unsigned by-pid"
		printf '%s\n' "type b$n '#v$n = Start'" "type e$n '#v$n = Done'" "$n 1 s$n 1 16" "$n 1 c$n c$n 5 1 1" "$n 1 b$n" "1$n 1 e$n"
	done | cat - <(printf 'type x proc:exec comm:string\n0 1 x job\n') | write_trace kinds.kerf
	is_past "more than 64 events" profile kinds.kerf
	gives '.counters | length' '[64]' capped tree kinds.kerf
	capped export kinds.kerf -o kinds.json
	same "$(grep -c '"ph":"b"' kinds.json)" 64
	awk 'BEGIN { print "type l kerf:loss source:string count:unsigned until_ns:signed\ntype t t source=app"
		for (i = 0; i < 5000; i++) print 10 * i, "- l app 1", 10 * i + 1 "\n" 10 * i + 5, "1 t" }' | write_trace lossy.kerf
	gives .lost '[5000]' capped stats lossy.kerf 'count(t)'
}

@test "runs on a side" {
	needs python3
	mkdir runs
	python3 -c 'import os
for n in range(10001): os.link("t.kerf", f"runs/{n}.kerf")'
	is_past "a side has at most 10000" compare runs t.kerf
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
	for row in 'pid 10000000:10000000' 'CPU 10000:1/1/10000'; do
		printf 'fact wall_ns signed 1\ntype t t\n0 %s t\n' "${row#*:}" | write_trace high.kerf
		is_past "has the ${row%:*}, which is too large" merge many/1.kerf high.kerf -o all.kerf
	done
}

@test "other tools' text" {
	{ list 60000 'word%g' $'\n' && echo '[{"ph": "i", "ts": 1}]'; } >late.json
	is_past "256 KiB" import late.json -o late.kerf
	{ echo 'a-7 [000] 1.000010: ev: n=1' && head -c 600M /dev/zero | tr '\0' x; } | gzip -1 >long.gz
	run -3 capped import long.gz -o long.kerf
	mentions "$output" "1 line is not understood"
}

@test "what an import holds" {
	local line='a-7 [000] 1.1: ev:'
	{ list 150000 'word%g' $'\n' && echo "$line n=1"; } >late.txt
	is_past "by its first MiB" import late.txt -o late.kerf
	{ echo "$line $(list 1100 'k%g=1' ' ')" && echo 'a-7 [000] 1.2: <stack trace>' && list 300 ' => f%g' $'\n'; } >wide.txt
	run -3 capped import wide.txt -o wide.kerf
	mentions "$output" "past an event's first 1024"
	gives '.fields | .functions // . | length' '[1024,256]' kerf dump wide.kerf
	for n in 1 2 3; do
		echo "$line $(list 700 "k${n}_%g=1" ' ')"
	done >columns.txt
	is_past "too many columns" sql columns.txt 'select count(*) from ev'
}
