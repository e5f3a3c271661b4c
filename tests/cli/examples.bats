# The manual's examples that name the reader's own programs and machines, run among stand-ins.
# shellcheck source=tests/cli/common.bash disable=SC2154,SC2016
source "$BATS_TEST_DIRNAME/common.bash"
# shellcheck source=tests/cli/kernel.bash
source "$BATS_TEST_DIRNAME/kernel.bash"
# shellcheck source=tests/cli/stacks.bash
source "$BATS_TEST_DIRNAME/stacks.bash"

# blocks LANGUAGE PAGE...
blocks() {
	(cd "$KERF_SOURCE" && awk -v wanted="\`\`\`$1" '/^```/ { inside = $0 == wanted; next } inside' "${@:2}")
}

# stand_in NAME SCRIPT
stand_in() {
	printf '#!/bin/bash\n%s\n' "$2" >"$BATS_FILE_TMPDIR/$1"
	chmod +x "$BATS_FILE_TMPDIR/$1"
}

setup_file() {
	build_workloads write_trace
	build_with_kerf "$BATS_FILE_TMPDIR/devices" "$KERF_SOURCE/doc/examples/devices.c"
	stand_in sudo 'exec "$@"'
	stand_in logger 'echo "$@" >>logged'
	stand_in scp 'cp "$1" board/'
	stand_in ssh 'until [[ $1 == board ]]; do shift; done; cd board && sh -c "${*:2}" &&
		until [[ $* != *--ring* || -S flight.sock ]]; do sleep 0.05; done && sleep 0.3'
	# No recording runs for ever.
	mkdir -p "$XDG_CONFIG_HOME/kerf"
	echo 'duration 1500ms' >"$XDG_CONFIG_HOME/kerf/record.conf"
}

setup() {
	cd "$BATS_TEST_TMPDIR" || return
	unset MAKEFLAGS MAKELEVEL
	mkdir -p board static/arm64
	cp "$installed/bin/kerf-record" static/arm64
	cp "$installed/bin/kerf-record" board
	cp "$BATS_FILE_TMPDIR/devices" .
}

# run_staged PAGE [PRELUDE]: as a system of its own, on a terminal whose user keeps pressing q.
run_staged() {
	rm -f ran
	{
		echo "mount -t tmpfs none /run; ${2:-}"
		blocks bash "$1" | sed 's/-d 30s/-d 500ms/'
		echo 'touch ran'
	} >page.sh
	in_own_system 'while sleep 1; do printf q; done |
		TERM=xterm script -qec "stty cols 120 rows 40; bash -ex page.sh" page.out >/dev/null' --net || true
	[[ -e ran ]] || ! tail -n 20 page.out
}

@test "every block of code says how it is tested, and every page with commands is run" {
	cd "$KERF_SOURCE" || return
	same "$(awk '/^```/ && (inside = !inside) && !/^```(sh|bash|shell|c|ini|sql|text)$/ { print FILENAME ":" FNR }' README.md doc/*.md)" ""
	for page in README.md doc/*.md; do
		[[ -z $(blocks sh "$page") ]] || grep -q "run_page $page" tests/cli/docs.bats || same "$page" run
		[[ -z $(blocks bash "$page") ]] || grep -q "run_staged $page" tests/cli/examples.bats || same "$page" staged
	done
}

@test "the C compiles, and the configurations are read" {
	for page in README.md doc/instrumenting.md doc/guide-instrumenting.md; do
		{
			echo '#include <kerf.h>'
			echo 'int main(void) { void *dev = 0; unsigned long id = 0; int n = 0, job = 0, cached = 0;'
			blocks c $page | grep -v '^#include'
			echo 'return 0; }'
		} >page.c
		build_with_kerf page -Wno-unused-variable page.c
		record -- ./page 2>said
		same "$(<said)" ""
		holds '.[0].types | keys | any(startswith("#"))' kerf info trace.kerf
	done
	same "$(cd "$KERF_SOURCE" && grep -l '^```c$' README.md doc/*.md | wc -l)" 3
	blocks ini doc/recording.md doc/counters.md >page.conf
	record --config page.conf -c paging -- true
	holds '.[0].tags.rig == "bench 2"' kerf info trace.kerf
}

@test "the README" {
	rests_on_timing
	needs_events syscall,sched
	needs_stacks -g
	mkdir old new
	printf 'all: ; @seq 1000 | wc -l\n' | tee Makefile old/Makefile >new/Makefile
	printf '#!/bin/sh\nseq 300000 | sort -r >sorted\n' >job && chmod +x job
	python3 -B "$KERF_SOURCE/tests/model/write_tracedat.py" trace.dat <<-'EOF'
		1000 0 sched:sched_waking tid=7 task=a comm=b pid=8 target_cpu=0
		3000 0 sched:sched_switch tid=7 task=a prev_comm=a prev_pid=7 prev_state=1 next_comm=b next_pid=8
	EOF
	run_staged README.md
	mentions "$(<page.out)" "$PWD/sorted"
	[[ -s trace.html && -s flames.svg ]]
}

@test "a target and a host" {
	rests_on_timing
	run_staged doc/guide-target.md
	kerf check night.kerf
	[[ -s night.html ]]
}

@test "Prometheus, and a listener" {
	run_staged doc/targets.md 'ip link set lo up; mkdir /run/kerf
		kerf record -q -a -d 60s --ring 1M --socket /run/kerf/flight.sock &
		until kerf top --socket /run/kerf/flight.sock --json | grep -q idle; do sleep 0.2; done
		ssh() { until ss -Hltn | grep -q :7011; do sleep 0.05; done; command ssh "$@"; }'
	grep -q '^kerf_system_usr_ratio' kerf.prom
	kerf check traces
}

# A probe is planted in every process that runs the file, so this takes a copy.
@test "functions and markers" {
	rests_on_timing
	grep -qs function__return /usr/bin/python3 || skip "/usr/bin/python3 has no such marker"
	mkdir own && cp -L /usr/bin/python3 own
	PATH=$PWD/own:$PATH needs_events usdt:python3:python:function__return
	echo 'int parse(void) { return 0; } int main(void) { return parse(); }' | cc -x c - -o server
	printf '#!/bin/sh\n./server; python3 -S -c "(lambda: 0)()"\n' >job && chmod +x job
	run_staged doc/kernel.md 'PATH=$PWD/own:$PATH'
	mentions "$(<page.out)" "<lambda>"
}

@test "watching a file" {
	rests_on_timing
	needs_events syscall
	run_staged doc/scripting.md 'while sleep 0.2; do : </etc/shadow; done &'
	mentions "$(<logged)" "-t opened"
}

@test "the profile of slow requests" {
	needs_stacks -g
	echo '#include <kerf.h>
		#include <time.h>
		int main(void) { KERF_SCOPE("request"); while (clock() < CLOCKS_PER_SEC / 10) continue; return 0; }' >slow.c
	build_with_kerf slow slow.c
	record -g -- ./slow
	run_staged doc/profiling.md
}

@test "metrics, two days and a fleet" {
	{
		echo 'type exec proc:exec comm:string'
		echo 'type own counter:read name:string:key value:unsigned:cumulative enabled_ns:unsigned running_ns:unsigned by-pid'
		echo '0 7 exec work'
		for name in cycles instructions branches branch-misses cache-misses; do
			printf '1s 7/7/0 own %s 100 10 10\n2s 7/7/0 own %s 300 20 20\n' $name $name
		done
	} | write_trace trace.kerf
	run_staged doc/counters.md
	mkdir nightly
	for day in monday tuesday; do
		record -i 10ms -o $day.kerf -- sleep 0.05
		cp $day.kerf nightly
	done
	run_staged doc/comparing.md
	run_staged doc/fleet.md
	[[ -s days.svg && -s fleet/_schema.json ]]
}
