# KERF() from real programs, built as a user builds them.
# shellcheck source=tests/cli/common.bash disable=SC2016,SC2154
source "$BATS_TEST_DIRNAME/common.bash"

setup_file() {
	build_workloads app stress
}

@test "a device's queue is found by its name, without root" {
	drop_root
	cp "$BATS_FILE_TMPDIR/app" copy
	"${as_user[@]}" kerf record -q -- ./copy queues
	gives '[.count, .p50, .lost]' '[[2,5,0]]' kerf stats trace.kerf 'devices[devnames.ad5].queue'
	gives '[.count, .max]' '[[2,10],[1,999]]' kerf stats trace.kerf 'devices[*].queue' --by key
}

@test "a program runs as before when nobody records it, or when its recorder has gone" {
	same "$(app ticks 1)" "done"
	same "$(KERF_RECORDER=kerf-gone app ticks 1 2>&1)" "done"
}

@test "overlapping requests get their own durations, and one left open is unmatched" {
	record -- app requests >bounds
	measure='duration(devices[*].io, Start, Done)'
	gives '[.count, .unmatched_begin, .unmatched_end]' '[[3,1,0]]' kerf stats trace.kerf "$measure"
	same "$(wc -l <bounds)" 3
	while read -r id least_ns most_ns; do
		holds ".[0] | .count == 1 and .min > $least_ns - 2000 and .min < $most_ns + 2000" kerf stats trace.kerf "$measure" --where "args == $id"
	done <bounds
	gives '[.max, .lower_bound]' '[[4,false]]' kerf stats trace.kerf 'qlen(devices[*].io, Start, Done)'
	mentions "$(kerf hist trace.kerf "$measure")" "1 unmatched begin"
	holds 'map(.count) | add == 3' kerf hist trace.kerf "$measure"
}

@test "types pair on a field, and a path follows the variable inside it" {
	record -- app interrupts
	holds 'length == 2 and .[0].min >= 20e6 and .[1].min < .[0].min' kerf stats trace.kerf 'duration(/^begin intr/, /^end intr/, dev)' --by dev
	gives .value '["worker"]' kerf state trace.kerf 'threads[cpu[0].td].name'
	at_ns=$(kerf dump trace.kerf --type 'begin intr' --json | jq -s '.[0].time_ns')
	gives .value '["idle"]' kerf state trace.kerf 'threads[cpu[0].td].name' --at "${at_ns}ns"
}

@test "forked workers that use one address keep their own durations and variables" {
	record -- app workers >wanted
	same "$(wc -l <wanted)" 4
	while read -r pid n least_ns most_ns; do
		holds ".[0] | .count == 1 and .min > $least_ns - 2000 and .min < $most_ns + 2000" kerf stats trace.kerf 'duration(devices[*].io, Start, Done)' --pid "$pid"
		gives .value "[$n]" kerf state trace.kerf 'devices[devnames.ad5].queue' --by pid --pid "$pid"
	done <wanted
	run --separate-stderr -0 kerf stats trace.kerf 'devices[*].queue'
	mentions "$stderr" "--by pid"
	gives .count '[1,1,1,1]' kerf stats trace.kerf 'devices[devnames.ad5].queue' --by pid
}

@test "every conversion keeps its value" {
	run --separate-stderr -0 kerf record -- app conversions
	mentions "$stderr" "strings past 4096 bytes are cut"
	mentions "$(kerf dump trace.kerf --type integers)" "a=-1 b=65535 c=-2147483648 d=4294967295 e=-5 f=18446744073709551615 g=0xff h=-9"
	gives .fields '[{"a":0.1,"b":2.5,"c":"0x1000"}]' kerf dump trace.kerf --type reals
	gives .fields '[{"a":"abc","b":"ab","c":null,"d":"x","e":42,"f":2,"arg7":"last"}]' kerf dump trace.kerf --type texts
	gives '.fields.text | [length, .[-2:]]' '[[4097,"x…"]]' kerf dump trace.kerf --type long
	gives .fields.text '["any text"]' kerf dump trace.kerf --type emit:text
	gives '[.path, .value]' '[["made.at","run time"]]' kerf state trace.kerf
}

@test "a malformed format is a plain event, reported once with its line" {
	run --separate-stderr -0 kerf record -- sh -c 'app malformed; app malformed >/dev/null'
	same "$(grep -c "app.c:$output: bad format \"#devices\[%d.queue = %d\": column 12: expected \]" <<<"$stderr")" 1
	mentions "$stderr" "without its arguments"
	gives .fields.arg2 '[0,1,2,0,1,2]' kerf dump trace.kerf --type '#devices*'
	mentions "$(kerf info trace.kerf)" "app.c:$output: bad format"
	refuses 2 "no variable" kerf state trace.kerf
}

@test "spans nest, have the fields of both ends, and select what happened inside" {
	record -- app spans
	gives '[.name, .count]' '[["parse",3],["request",3],["slow path",1]]' kerf stats trace.kerf
	gives .count '[1]' kerf stats trace.kerf 'duration(span where bytes > 100 && ok == 1)'
	gives .type '["retry"]' kerf dump trace.kerf --where 'event ~ /^(retry|answer)/' --during 'span where id == 2 && duration > 50ms'
	gives '[.name, .comm]' '[["request","app"]]' kerf stats trace.kerf 'duration(span)' --slowest 1
}

@test "spans that are named at run time pair by their names" {
	rests_on_timing
	record -- app named-at-run-time
	gives '[.name, .count, .max >= 50e6, .unmatched_begin]' '[["inner",1,false,0],["leaked",0,false,1],["outer",1,true,0]]' \
		kerf stats trace.kerf 'duration(span)' --by name
	refuses 2 "only unmatched begins (1)" kerf stats trace.kerf 'max(duration(span where name == leaked))'
}

@test "an application's event cannot pass for the recorder's" {
	record -- app impostors
	gives .exit_code '[0]' kerf tree trace.kerf
	gives '[.count, .lost]' '[[1,0]]' kerf stats trace.kerf proc:exit.cpu_ns
	gives .value '[1]' kerf stats trace.kerf 'count("app:kerf:loss")'
}

@test "a program that has too few descriptors to greet the recorder is reported" {
	run --separate-stderr -0 kerf record -- sh -c 'ulimit -n 4; exec app queues' 3>&-
	mentions "$stderr" "for want of descriptors"
	gives .lost '[null]' kerf info trace.kerf
}

@test "kerf emit writes from a shell, and checks its statements" {
	run -2 record -- sh -c "kerf emit '#n += 2' '#n -= 0.5' 'a note' && kerf emit '#n ='"
	mentions "$output" "expected a value"
	gives .value '[1.5]' kerf state trace.kerf n
	gives .fields.text '["a note","#n ="]' kerf dump trace.kerf --type emit:text
	kerf emit '#outside = 1'
}

@test "64 threads at once lose nothing under --on-full wait, and keep their own order" {
	record --on-full wait --buffer 64K -- stress many-threads 20000
	holds 'length == 64 and all(.count == 20000 and .lost == 0)' kerf stats trace.kerf count.n --by tid
	tid=$(kerf stats trace.kerf count.n --by tid --json | jq -s '.[7].tid')
	holds 'map(.fields.n) == [range(20000)]' kerf dump trace.kerf --type count --where "tid == $tid"
}

@test "10,000 short threads share one ring, and lose nothing" {
	same "$(record --on-full wait --buffer 4K -- stress short-threads 10000)" 1
	holds 'length > 9000 and (map(.count) | add) == 30000 and all(.count % 3 == 0 and .lost == 0)' kerf stats trace.kerf count.n --by tid
}

@test "with a tiny ring, kept plus lost is what was emitted, and no pair crosses a gap" {
	run --separate-stderr -0 kerf record --buffer 4K -- stress span-flood 100000
	holds '.[0] | .lost > 0 and .value + .lost == 800000' kerf stats trace.kerf 'count(/:work/)'
	holds '.[0] | .count > 0 and .lost > 0' kerf stats trace.kerf 'duration(span)'
	gives .value '[0]' kerf stats trace.kerf 'count(duration(span where begin.id != end.id))'
	mentions "$stderr" " lost, "
	mentions "$(kerf hist trace.kerf 'duration(span)')" "events lost"
	mentions "$(kerf plot trace.kerf 'duration(span)')" "events lost"
	run -4 kerf stats trace.kerf --fail-on 'max(duration(span)) > 1h'
}

@test "signal handlers can emit while their thread does" {
	read -r counts handlers < <(record --on-full wait -- stress handlers 300)
	wait_until kerf check trace.kerf
	gives '[.count, .max + 1, .lost]' "[[$counts,$counts,0],[$handlers,$handlers,0]]" kerf stats trace.kerf count.n handler.n
}

@test "events have the right process across a raw fork and an exec" {
	record -- stress forks
	holds 'length == 3 and all(.pid == .fields.pid and .tid == .pid) and (map(.pid) | unique | length) == 2' kerf dump trace.kerf --type mine
	gives .count '[2,2]' kerf stats trace.kerf count.n --by pid
}

@test "events just before a crash or a kill -9 are in the trace" {
	for signal in 11 9; do
		run "-$((128 + signal))" record -- stress crash $signal
		gives .count '[1000]' kerf stats trace.kerf count.n
	done
}

@test "a library that emits can be loaded and unloaded" {
	build_with_kerf plugin.so -shared -fPIC "$workloads/plugin.c"
	record -- stress unloading 200
	gives .value '[200,200]' kerf stats trace.kerf 'count(duration(span))' 'count("plugin stops")'
}

@test "so can one that has linked libkerf.a" {
	[[ -e $installed/lib/libkerf.a ]] || skip "there is no static libkerf"
	cc -shared -fPIC -I"$installed/include" "$workloads/plugin.c" "$installed/lib/libkerf.a" \
		-Wl,--exclude-libs,ALL -o plugin.so
	record -- stress unloading 3
	gives .value '[3,3]' kerf stats trace.kerf 'count(duration(span))' 'count("plugin stops")'
}

@test "the emitter holds no descriptor, and counts what it loses for want of one" {
	same "$(record -- stress list-descriptors)" "$(stress list-descriptors)"
	record -- stress no-descriptors
	gives '[.value, .lost]' '[[2,5]]' kerf stats trace.kerf 'count(count)'
}

@test "a workload that scribbles over its ring costs a loss, and nothing more" {
	for mode in drop wait; do
		record --buffer 16K --on-full $mode -- stress scribble 40
		holds '.[0] | .complete and .lost == null' kerf info trace.kerf
	done
}

@test "events arrive from a cleared environment, and without an engine" {
	for engine in auto ptrace none; do
		record --engine $engine -- env -i "LD_LIBRARY_PATH=$LD_LIBRARY_PATH" "$BATS_FILE_TMPDIR/app" queues
		gives .count '[3]' kerf stats trace.kerf 'devices[*].queue'
	done
	record --engine none -- sh -c 'app queues; app queues; true'
	gives .count '[6]' kerf stats trace.kerf 'devices[*].queue' --global
	mentions "$(kerf tree trace.kerf 2>&1)" "recorded without an engine"
}

@test "a process that is not being recorded cannot add events" {
	kerf record -q -- sh -c 'echo $KERF_RECORDER >name; until [ -e stop ]; do sleep 0.05; done' 3>&- &
	wait_until test -s name
	KERF_RECORDER=$(<name) app queues
	touch stop
	wait $!
	holds '.[0].types | keys | all(test("^#(?!devtree)") | not)' kerf info trace.kerf
}

@test "a program does not call another user who has taken the name of its recorder" {
	needs_root
	needs python3
	name=kerf-$BASHPID-0
	python3 -c 'import os, socket, sys, time
os.setuid(65533)
listener = socket.socket(socket.AF_UNIX, socket.SOCK_SEQPACKET)
listener.bind("\0" + sys.argv[1])
listener.listen()
print(flush=True)
time.sleep(60)' "$name" >ready 3>&- &
	wait_until test -s ready
	said=$(KERF_RECORDER=$name timeout 10 app ticks 1) || true
	kill $!
	same "$said" "done"
}

@test "another user's descriptor that will not close does not hold the recorder up" {
	needs_root
	needs python3
	cat >linger.py <<-'EOF'
		import os, signal, socket, struct, sys, time
		recorder, name = int(sys.argv[1]), sys.argv[2]
		sink = socket.create_server(("127.0.0.1", 0))
		stuck = socket.create_connection(sink.getsockname())
		stuck.setblocking(False)
		try:
		    while True:
		        stuck.send(bytes(65536))
		except BlockingIOError:
		    stuck.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 100))
		os.kill(recorder, signal.SIGSTOP)
		os.seteuid(65533)
		caller = socket.socket(socket.AF_UNIX, socket.SOCK_SEQPACKET)
		caller.connect("\0" + name)
		socket.send_fds(caller, [b"x"], [stuck.fileno()])
		stuck.close()
		os.seteuid(0)
		os.kill(recorder, signal.SIGCONT)
		print(flush=True)
		time.sleep(100)
	EOF
	record -- sh -c 'echo $PPID $KERF_RECORDER >door; until [ -s sent ]; do sleep 0.05; done; kerf emit "#after = 1"; echo >emitted' 3>&- &
	recording=$!
	wait_until test -s door
	read -r recorder name <door
	python3 linger.py "$recorder" "$name" >sent 3>&- &
	went_on=true
	wait_until test -s emitted || went_on=false
	kill $!
	wait "$recording"
	same "$went_on" true
	gives .value '[1]' kerf state trace.kerf after
}

@test "in a PID namespace, events have the recorder's pids and tids" {
	needs_namespaces --pid --fork
	for engine in auto ptrace; do
		record --engine $engine -- unshare --map-root-user --pid --fork stress short-threads 20 >/dev/null
		same "$(kerf dump trace.kerf --type count --json | jq -c '[.pid, .tid]' | uniq)" \
			"$(kerf dump trace.kerf --type fork --where 'child_pid != child_tid' --json | jq -c '.fields | [.child_pid, .child_tid]')"
		gives .fields.ns_pid '[null,1]' kerf dump trace.kerf --type exec
	done
}

@test "where the CPU's counter is not the clock, times are right too, even in a time namespace" {
	needs_namespaces --mount --time
	source=/sys/devices/system/clocksource/clocksource0/current_clocksource
	[[ -e $source ]] || skip "there is no $source"
	echo other >clock
	unshare --map-root-user --mount sh -c "mount --bind clock $source &&
		kerf record -q -- unshare --time --fork --monotonic 5000 app requests" >bounds
	read -r id least_ns most_ns <bounds
	holds ".[0] | .min >= $least_ns and .min <= $most_ns" kerf stats trace.kerf 'duration(devices[*].io, Start, Done)' --where "args == $id"
	holds 'map(.type[0:9]) | index("#devices[") > rindex("proc:exec") and rindex("#devices[") < index("proc:exit")' kerf dump trace.kerf
}

@test "a write that is held up for long gives a late event, and holds up nothing else" {
	rests_on_timing
	(($(getconf PAGESIZE) == 4096)) || skip "the workload assumes pages of 4 KiB"
	record -- stress held-up
	holds 'map([.type, .late]) == [["other", null], ["held text=%s", true]] and .[1].time_ns < .[0].time_ns' kerf dump trace.kerf --type 'held*' --type other
}

@test "root reaches an emitter in another network namespace, and anyone else is told that it cannot" {
	needs_namespaces --net
	if ((EUID == 0)); then
		record --engine ptrace -- unshare --net app queues
		gives '[.count, .lost]' '[[3,0]]' kerf stats trace.kerf 'devices[*].queue'
	fi
	drop_root
	cp "$BATS_FILE_TMPDIR/app" copy
	"${as_user[@]}" unshare --map-root-user --net true || skip "the kernel refuses user namespaces"
	run --separate-stderr -0 "${as_user[@]}" kerf record -- unshare --map-root-user --net ./copy queues
	mentions "$stderr" "another network namespace"
	gives .lost '[null]' kerf info trace.kerf
}

@test "the macros work in C++, also when an exception leaves a scope" {
	needs c++
	COMPILER=c++ build_with_kerf scopes -std=c++11 -pedantic -Wold-style-cast -Wzero-as-null-pointer-constant "$workloads/scopes.cc"
	record -- ./scopes
	gives '[.measure, .name, .count]' '[["in.lambda",null,1],["duration(span)","failing",1],["duration(span)","inner",1]]' kerf stats trace.kerf
}

@test "the compiler checks formats, and -DKERF_DISABLE leaves nothing" {
	printf '#include <kerf.h>\nint main(void) { KERF("n=%%d", "text"); return 0; }\n' >wrong.c
	for flag in -std=c99 -DKERF_DISABLE; do
		run ! build_with_kerf wrong $flag wrong.c
		mentions "$output" "format"
	done
	cc -D_GNU_SOURCE -DKERF_DISABLE -Wall -Wextra -Werror -I"$installed/include" "$workloads/app.c" -o bare
	same "$(grep -ac 'kerf_write\|devnames' bare)" 0
	./bare spans
}
