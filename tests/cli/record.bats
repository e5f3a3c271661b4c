# The recorder's manners: exit statuses, signals, outputs, and leaving the workload as it would be.
# shellcheck source=tests/cli/common.bash disable=SC2016,SC2154
source "$BATS_TEST_DIRNAME/common.bash"

setup_file() {
	build_workloads app stress
}

@test "record exits as its command did" {
	run -0 record -- true
	run -42 record -- sh -c 'exit 42'
	run -137 record -- sh -c 'kill -9 $$'
	kerf check trace.kerf
}

@test "a command that cannot start gets one message, and the earlier traces stay" {
	echo newer >trace.kerf
	echo older >trace.kerf.old
	printf '#!/no/such/shell\n' >orphaned
	chmod +x orphaned
	refuses 127 "cannot run 'no-such-command'" kerf record -- no-such-command
	refuses 127 "its interpreter is missing" kerf record -- ./orphaned
	refuses 126 "Permission denied" kerf record -- ./trace.kerf.old
	same "$(cat trace.kerf*)" $'newer\nolder'
}

@test "a wrong call or an output that cannot be written is refused before the command starts" {
	refuses 125 "cannot write no/such/t.kerf" kerf record -o no/such/t.kerf -- touch ran
	refuses 125 "Is a directory" kerf record -o . -- touch ran
	refuses 125 "No space left on device" kerf record -o /dev/full -- touch ran
	refuses 125 "the nearest is --buffer" kerf record --bufer 1M -- touch ran
	refuses 125 "is not a time" kerf record -i fast -- touch ran
	refuses 125 "the nearest is mem" kerf record --sample cpu,men -- touch ran
	refuses 125 "the nearest is cycles" kerf record -c cycle -- touch ran
	refuses 125 "the nearest are ptrace and ftrace" kerf record --engine strace -- touch ran
	refuses 125 "from 4K to 1G" kerf record --buffer 100 -- touch ran
	refuses 125 "no command" kerf record
	[[ ! -e ran && ! -e trace.kerf ]]
}

@test "a link to an open file is written through, and a file below /proc/PID is like any other" {
	ln -s /dev/stderr link
	record -o link -- true 2>through
	[[ -L link && ! -e link.old ]]
	kerf check through

	record -o /proc/self/cwd/trace.kerf -- true
	cp trace.kerf first
	record -o /proc/self/cwd/trace.kerf -- true
	cmp first trace.kerf.old
}

@test "an existing file becomes FILE.old, a link is not followed, and a new trace is private" {
	echo kept >target
	ln -s target trace.kerf
	record -- true
	same "$(stat -c %a trace.kerf) $(cat target trace.kerf.old | xargs)" "600 kept kept"
}

@test "with -o -, the command's output goes to standard error" {
	record -o - -- echo hello 2>said | kerf tree - --json >rows
	same "$(<said) $(jq -c .argv rows)" 'hello ["echo","hello"]'
}

@test "the command has the limits, signals, descriptors and input that it would have alone" {
	probe='ulimit -a; grep "^Sig[BI]" /proc/self/status; ls /proc/self/fd; umask; cat'
	ulimit -Sn 100
	trap '' USR1 CHLD
	alone=$(echo input | bash -c "$probe" 2>&-)
	recorded=$(echo input | kerf record -- bash -c "$probe" 2>&-)
	trap - USR1 CHLD
	same "$recorded" "$alone"
	kerf check trace.kerf
}

@test "SIGINT and SIGTERM reach the command, and finish the file" {
	for signal in 2 15; do
		rm -f started
		env --default-signal=INT kerf record -q -- sh -c 'touch started; exec sleep 60' 3>&- &
		wait_until test -e started
		kill -$signal $!
		ends_with $((128 + signal)) $!
		holds ".[0].signal == $signal" kerf tree trace.kerf
		kerf check trace.kerf
	done
}

@test "a command that ignores SIGTERM is let go, and the file is finished all the same" {
	kerf record -- sh -c 'trap "" TERM; touch started; until [ -e stop ]; do sleep 0.1; done; touch ended' 2>said 3>&- &
	wait_until test -e started
	kill $!
	ends_with 143 $!
	mentions "$(<said)" "runs on"
	holds '.[0].running' kerf tree trace.kerf
	touch stop
	wait_until test -e ended
}

@test "after kill -9 of the recorder the workload runs on, and the file lacks at most the last second" {
	rests_on_timing
	kerf record -q -- app ticks 300 >said 3>&- &
	wait_until has_events tick
	sleep 0.9
	killed_ms=$(date +%s%3N)
	kill -9 $!
	wait_until grep -q 'done' said

	run --separate-stderr -3 kerf stats trace.kerf 'max(tick.ms)' --value
	mentions "$stderr" "is unfinished"
	((killed_ms - output <= 1000))
	run -1 kerf check trace.kerf
}

@test "a thread that waits for a full ring gives up when the recorder dies" {
	kerf record -q --on-full wait --buffer 4K -- stress one-thread 100000000 >said 3>&- &
	wait_until has_events count
	kill -9 $!
	wait_until grep -q 'done' said
}

@test "an output that fails on the way keeps what was written, and the command goes on" {
	run --separate-stderr -125 bash -c 'ulimit -f 100; kerf record -q --on-full wait --buffer 64K -- stress one-thread 3000000'
	same "$output" "done"
	mentions "$stderr" "cannot write trace.kerf: File too large; what was written before can be read"
	run --separate-stderr -3 kerf stats trace.kerf 'count(count)' --value
	((output > 0))
}

@test "a stalled output never holds up the command, and what it costs is counted" {
	# shellcheck disable=SC2094
	record -o - -- stress one-thread 20000000 2>said | { wait_until grep -q 'done' said && cat >trace.kerf; }
	holds '.[0] | .lost > 0 and .value + .lost == 20000000' kerf stats trace.kerf 'count(count)'
}

@test "on a terminal, one line sums the recording up, and Ctrl-C finishes the file" {
	needs script
	local status=0
	# shellcheck disable=SC2094
	{ wait_until test -e started && printf '\003' && wait_until grep -q 'in trace.kerf' screen; } |
		script -qec "env --default-signal=INT kerf record -c none -i 0 -- sh -c 'touch started; exec sleep 60'" /dev/null >screen || status=$?
	same "$status" 130
	grep -qE 'kerf: [0-9.]+ m?s, 2 processes, [0-9]+ events, 0 lost, [0-9.]+ KiB in trace.kerf' screen
	holds '.[0].signal == 2' kerf tree trace.kerf
}

is_stopped() {
	[[ $(ps -o state= -p "$1") == [Tt] ]]
}

@test "a stop signal stops the command and the recorder, and both go on after it" {
	rests_on_timing
	needs ps
	set -m
	env --default-signal=TSTP kerf record -q -- sh -c 'echo $$ >pid; exec app ticks 50' >said 3>&- &
	set +m
	wait_until test -s pid
	kill -TSTP -- -$!
	wait_until is_stopped $!
	sleep 0.7
	is_stopped "$(<pid)"
	same "$(<said)" ""
	kill -CONT -- -$!
	wait_until kerf check trace.kerf
	gives .value '[50]' kerf stats trace.kerf 'count(tick)'
}

@test "a stop signal that the command ignores does not stop the recorder later" {
	env --default-signal=TSTP kerf record -q -- sh -c 'trap "" TSTP; touch started; until [ -e stop ]; do sleep 0.05; done' 3>&- &
	wait_until test -e started
	kill -TSTP $!
	sleep 0.3
	touch stop
	wait_until kerf check trace.kerf
}
