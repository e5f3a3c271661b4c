# Whatever fails, an answer is right, or is an error with its cause.
# shellcheck source=tests/cli/common.bash disable=SC2154,SC2016
source "$BATS_TEST_DIRNAME/common.bash"

setup_file() {
	local name seeds=$KERF_SOURCE/tests/fuzz/seeds
	build_workloads write_trace
	cd "$BATS_FILE_TMPDIR" || return
	cc -D_GNU_SOURCE -shared -fPIC -O2 -Wall -Werror "$KERF_SOURCE/tests/faults/failing.c" -o failing.so
	for name in processes application kernel; do
		write_trace $name <"$seeds/$name.trace"
	done
	sed '/^$/,$d' "$seeds/ftrace.txt" >ftrace
	sed -n '3,5p' "$seeds/chrome.txt" >chrome
	echo 'kerf.on("*", function(e) print(e.time_ns) end)' >print.lua
}

# survives WHAT 'JUDGE'S ARGUMENTS' COMMAND...: each allocation or write fails in its turn. Inputs are in $in.
survives() {
	local folder
	[[ -z $KERF_CFLAGS ]] || skip "the sanitizers have an allocator of their own"
	folder=$(mktemp -d runs.XXX)
	# shellcheck disable=SC2086
	(cd "$folder" && KERF_FAILING=$1 MALLOC_PERTURB_=165 LD_PRELOAD=$in/failing.so "${@:3}" &&
		python3 -B "$KERF_SOURCE/tests/faults/judge.py" $2) || {
		echo "where each $1 of this fails: ${*:3}" >&2
		failures+=1
	}
	rm -r "$folder"
}

setup() {
	needs python3
	cd "$BATS_TEST_TMPDIR" || return
	in=$BATS_FILE_TMPDIR failures=
	set -f
}

@test "each allocation of a question" {
	while read -r command file words; do
		# shellcheck disable=SC2086
		survives allocation 2 kerf "$command" "$in/$file" $words
	done <<-EOF
		check processes
		info processes
		list application
		dump application
		dump kernel
		tree processes
		explain processes
		top processes
		state application
		stats application q[*] duration(span) duration(io,Start,Done) --by comm --every 2ms
		stats application duration(span) --from 1ms --to 2ms --json
		stats processes rate(proc:sample.cpu_ns) counter(cycles) --where comm~"m*"
		stats kernel duration(syscall) duration(runq) depth(block) duration(function) --by name
		hist application q[*]
		plot application q[*]
		profile application --tree
		export processes --format chrome -o -
		script application $in/print.lua
	EOF
	same "$failures" ""
}

# These have thousands. KERF_FAILING_STEP=1 tries them all.
@test "each 11th allocation of a comparison and of SQL" {
	export KERF_FAILING_STEP=${KERF_FAILING_STEP:-11}
	survives allocation 2 kerf compare "$in/processes" "$in/processes"
	survives allocation 2 kerf sql "$in/processes" 'select * from processes'
	same "$failures" ""
}

@test "each allocation and each write of what makes a trace" {
	for what in allocation write; do
		survives $what '2 t kerf dump' kerf cut "$in/processes" --from 2ms -o t
		survives $what '2 t kerf dump' kerf merge "$in/processes" -o t
		survives $what '2 t kerf dump' kerf import "$in/ftrace" -o t
	done
	# json-c does not tell of every allocation that fails.
	survives write '2 t kerf dump' kerf import "$in/chrome" -o t
	same "$failures" ""
}

@test "each allocation and each write of a recording" {
	local recorder=$KERF_BUILD/tests/faults/kerf-record
	[[ -x $recorder ]] || skip "cmocka is not installed, so no dynamic recorder is built"
	needs_engine ptrace
	# What is missing from a recording that went on must be told in it.
	cat >summary <<-'EOF'
		#!/bin/sh
		kerf check "$1" >/dev/null || exit
		found=$(kerf tree "$1" --json | jq -c '[.comm, .exit_code]'; kerf state "$1")
		[ "$(echo "$found" | xargs)" = '[sh,0] [kerf,0] path value a 1' ] || kerf info "$1" | grep -qi 'memory' || echo "$found"
	EOF
	chmod +x summary
	for what in allocation write; do
		survives $what "125 trace.kerf $PWD/summary" "$recorder" --engine ptrace --sample proc -- sh -c 'kerf emit "#a = 1"; true'
	done
	same "$failures" ""
}

@test "a trace that is cut at any length, or has any byte flipped" {
	python3 -B "$KERF_SOURCE/tests/faults/mangle.py" "$in/application" dump 'stats q[*] duration(span)' state \
		'stats q[*] --from 1500us --to 2500us' 'sql select*from(spans)' 'state --at 1ms' 'export --format chrome -o -'
}
