# Recording what is already running: -p, -a, -u and --cgroup. The last three run in a PID namespace.
# shellcheck source=tests/cli/common.bash disable=SC2016,SC2030,SC2031,SC2154
source "$BATS_TEST_DIRNAME/common.bash"

setup_file() {
	build_workloads service app processes
}

teardown() {
	touch stop
	[[ -z ${service:-} ]] || kill -CONT "$service" 2>/dev/null || true
	[[ -z ${service:-} ]] || wait "$service" || true
	[[ -z ${group:-} ]] || wait_until find "$group" -depth -type d -exec rmdir {} +
	[[ -z ${public:-} ]] || rm -rf "$public"
}

is() {
	grep -q "^$1 " state
}

start_service() {
	rm -f state stop trace.kerf
	cp "$BATS_FILE_TMPDIR/service" .
	"${as_user[@]}" ./service 3>&- &
	service=$!
	wait_until is off
}

work() {
	touch work
	wait_until test ! -e work
}

# The recorder's pid goes to $recorder.
attach() {
	"${as_user[@]}" kerf record -q -p "$service" "$@" 3>&- &
	recorder=$!
	wait_until is on
}

# attaches ENGINE: twice to one process, first leaving it and then seeing it end.
attaches() {
	needs_engine "$1"
	start_service
	attach --engine "$1"
	work
	kill -TERM $recorder
	wait $recorder
	wait_until is off
	same "$(grep -sh TracerPid /proc/$service/task/*/status /proc/"$(pgrep -P $service)"/status | sort -u)" $'TracerPid:\t0'
	work

	gives '[.parent, .comm, .running]' '[[null,"service",true],[1,"service",true],[1,"true",false]]' kerf tree trace.kerf
	holds ".[0].fields | .argv == [\"./service\"] and .parent_pid == $BASHPID and .cpu_ns >= 200e6 and .started_ns < -100e6" kerf dump trace.kerf --type proc:present
	gives .fields.comm '["beater"]' kerf dump trace.kerf --type thread:present
	holds 'map(.fields.n) | length > 0 and . == [range(.[0]; .[-1] + 1)]' kerf dump trace.kerf --type beat
	gives .comm '["service"]' kerf dump trace.kerf --type forked
	holds '.[0] | .lost == (.losses.sampler // 0) and .notes == []' kerf info trace.kerf

	attach --engine "$1" --buffer 64K --wait-all
	work
	touch stop
	wait $recorder
	gives .running '[false,false,false]' kerf tree trace.kerf
	holds 'length > 0' kerf dump trace.kerf --type beat
	if [[ $1 == bpf || $1 == ptrace ]]; then
		gives '[.exit_code, .argv[1]]' '[[3,null],[2,null],[0,"at work"]]' kerf tree trace.kerf
		holds '.[0].fields.cpu_ns | . > 200e6 and . < 500e6' kerf dump trace.kerf --type proc:exit --pid $service
	fi
}

@test "-p under bpf has a process's threads, children and KERF() events, and leaves it as it was" {
	attaches bpf
}

@test "-p under ptrace too, without root" {
	[[ $(cat /proc/sys/kernel/yama/ptrace_scope 2>/dev/null) != [1-3] ]] || skip "Yama forbids it"
	drop_root
	attaches ptrace
}

@test "-p under perf too" {
	attaches perf
}

@test "-p under ftrace too" {
	attaches ftrace
}

@test "-p without an engine sees its process end" {
	start_service
	attach --engine none
	touch stop
	wait $recorder
	gives '[.comm, .end_ns]' '[["service",null],["service",null]]' kerf tree trace.kerf
	holds 'length > 0' kerf dump trace.kerf --type vanished --pid $service
}

@test "-p finds the emitter of a statically linked program" {
	rests_on_timing
	needs_root
	cc -D_GNU_SOURCE -static -pthread -I"$installed/include" "$workloads/service.c" "$installed/lib/libkerf.a" -o static
	./static 3>&- &
	service=$!
	wait_until is off
	record -p $service -d 300ms
	holds '.[0].value > 0' kerf stats trace.kerf 'count(beat)'
	holds '.[0].duration_ns >= 300e6' kerf info trace.kerf
	wait_until is off
}

@test "a second recorder leaves the first its events, and takes them over from one that was killed" {
	rests_on_timing
	needs_root
	start_service
	attach --engine perf -o first.kerf
	run --separate-stderr -0 kerf record -p $service -d 100ms
	mentions "$stderr" "another recorder has them"
	is on
	kill -9 $recorder
	wait $recorder || true
	record -p $service -d 300ms
	holds '.[0] | .value > 0 and .lost == 0' kerf stats trace.kerf 'count(beat)'
	wait_until is off
}

@test "a process that is stopped stays stopped, and a command only sets the time" {
	needs_root
	start_service
	kill -STOP $service
	run -5 record --engine ptrace -p $service -- sh -c 'sleep 0.2; exit 5'
	wait_until grep -q '^State:.T' /proc/$service/status
	gives .comm '["service","service","sh","sleep"]' kerf tree trace.kerf
}

@test "threads that start while the recorder attaches are followed once" {
	for engine in perf bpf ptrace; do
		needs_root
		needs_engine $engine
		rm -f go trace.kerf
		processes growing 400 3>&- &
		wait_until grep -qx processes /proc/$!/comm
		kerf record -q --engine $engine -p $! 3>&- &
		wait_until has_events proc:present
		sleep 0.3
		touch go
		wait $!
		gives .value '[400,401]' kerf stats trace.kerf 'count(proc:exec)' 'count(proc:exit)'
	done
}

@test "a process that has begun to exit is not waited for" {
	needs_root
	needs_engine bpf
	processes slow-exit >pid 3>&- &
	wait_until test -s pid
	refuses 125 "has ended" timeout 10 kerf record --engine bpf -p "$(<pid)"
	touch stop
	wait $!
}

@test "a program that only maps the emitter as data is left alone" {
	needs_root
	needs python3
	python3 -c 'import mmap, sys, time
with open(sys.argv[1], "rb") as library:
    data = mmap.mmap(library.fileno(), 0, mmap.MAP_PRIVATE, mmap.PROT_READ | mmap.PROT_EXEC)
print(flush=True)
time.sleep(60)' "$installed/lib/libkerf.so" >ready 3>&- &
	wait_until test -s ready
	run --separate-stderr -0 kerf record -v -i 0 -p $! -d 100ms
	kill $!
	mentions "$stderr" " 0 lost"
	[[ $stderr != *"turned on"* ]]
}

@test "what -p cannot attach to is refused, with the reason" {
	start_service
	thread=$(find /proc/$service/task -mindepth 1 -maxdepth 1 ! -name $service -printf %f)
	refuses 125 "there is no process 4194305" kerf record -p $service,4194305
	refuses 125 "is a thread; its process is $service" kerf record -p "$thread"
	refuses 125 "'x1' is not a process id" kerf record -p x1
	refuses 125 "-p has an empty list" kerf record -p ''
	refuses 125 "does not go with -a" kerf record -p $service -a
	[[ ! -e trace.kerf ]]
	needs_root
	folder=$PWD
	drop_root
	refuses 125 "it needs root or CAP_SYS_PTRACE" "${as_user[@]}" kerf record --engine ptrace -p $service
	touch "$folder/stop"
}

@test "-a has what was running and every process that starts, however short" {
	for engine in perf bpf; do
		needs_root
		needs_engine $engine
		rm -f trace.kerf
		in_own_system "sleep 60 & kerf record -q -a --engine $engine &
			until kerf dump trace.kerf --type present 2>/dev/null | grep -q .; do sleep 0.1; done
			for i in 1 2 3; do /bin/echo \$i; done; app queues; kill \$!; wait \$!" >/dev/null
		holds '(map(select(.comm == "echo" and .parent == 1 and .end_ns)) | length == 3) and .[0].pid == 1
			and any(.argv == ["sleep", "60"] and .running and .parent == 1)' kerf tree trace.kerf
		gives '[.count, .lost]' '[[3,0]]' kerf stats trace.kerf 'devices[*].queue'
	done
	gives '[.argv[1], .exit_code]' '[["1",0],["2",0],["3",0]]' kerf tree trace.kerf --comm echo
	refuses 125 "no whole system" in_own_system 'kerf record -a --engine ptrace'
}

@test "-a without privilege looks at /proc, and says what that misses" {
	rests_on_timing
	needs_root
	(($(</proc/sys/kernel/perf_event_paranoid) > 0)) || skip "kernel.perf_event_paranoid lets anyone see all"
	drop_root
	run --separate-stderr -0 in_own_system "${as_user[*]} kerf record -a & wait_until has_begun
		sleep 0.5; sleep 0.5; sleep 0.3; kill \$!; wait \$!"
	mentions "$stderr" "not recorded: forks, execs and exits"
	gives '[.running, .end_ns]' '[[null,null],[null,null]]' kerf tree trace.kerf --where 'argv ~ "sleep 0.5"'
}

@test "-u has only a user's processes" {
	needs_root
	needs_engine bpf
	in_own_system 'as() { setpriv --reuid="$1" "${@:2}"; }
		as 65533 sleep 61 & as 65532 sleep 62 &
		wait_until pgrep -u 65533 sleep; wait_until pgrep -u 65532 sleep
		kerf record -q -u 65533 & wait_until has_begun
		as 65533 sh -c "/bin/echo ours; true"; as 65532 /bin/echo theirs; /bin/echo root; kill $!; wait $!' >/dev/null
	gives '[.argv[0:2], .parent]' '[[["sleep","61"],null],[["sh","-c"],null],[["/bin/echo","ours"],2]]' kerf tree trace.kerf
	refuses 125 "the nearest is root" kerf record -u rooot
}

@test "a process that changes its user without an exec has its CPU time once" {
	rests_on_timing
	needs_root
	needs_engine bpf
	in_own_system 'kerf record -q -u 65533 & wait_until has_begun; processes change-user 65533 >used; kill $!; wait $!'
	holds ".[0].fields.cpu_ns / $(<used) | . > 0.95 and . < 1.2" kerf dump trace.kerf --type proc:exit

	# The recorder comes only after the thread has ended.
	rm trace.kerf
	in_own_system 'kerf record -q -u 65533 & recorder=$!; wait_until has_begun; kill -STOP $recorder
		processes change-user 65533 >used & sleep 0.25; kill -CONT $recorder; wait $!; kill $recorder; wait $recorder'
	holds ".[0].fields.cpu_ns / $(<used) | . > 0.95 and . < 1.2" kerf dump trace.kerf --type proc:exit
}

# Sets $group to the folder of a new cgroup, and $path to its path.
make_cgroup() {
	local mount
	needs_root
	mount=$(findmnt -fn -t cgroup2 -o TARGET) || skip "cgroup2 is not mounted"
	path=$(sed -n 's/^0:://p' /proc/self/cgroup)
	path=${path%/}/kerf-test-$BASHPID
	mkdir -p "$mount$path/inner" || skip "no cgroup can be made"
	group=$mount$path
}

@test "--cgroup records a container from outside, across its PID, mount and network namespaces" {
	make_cgroup
	needs_engine bpf
	needs_namespaces --net
	in_own_system "enter() { echo \$BASHPID >\"$group\$1/cgroup.procs\"; exec \"\${@:2}\"; }
		(enter '' unshare --pid --fork --mount-proc --net sh -c 'service; app queues; true') & container=\$!
		sleep 60 & wait_until grep -q off state
		kerf record -q --cgroup $group & wait_until grep -q on state
		/bin/echo outside; (enter /inner /bin/echo inside)
		touch work; wait_until test ! -e work; touch stop; wait \$container; kill \$!; wait \$!" >/dev/null

	same "$(kerf tree trace.kerf --json | jq -r .comm | sort | xargs)" "app echo service service sh true unshare"
	gives .argv '[["/bin/echo","inside"]]' kerf tree trace.kerf --cgroup "$path/inner"
	gives .fields.ns_pid '[1]' kerf dump trace.kerf --type proc:present --comm sh
	gives '[.count, .lost]' '[[3,0]]' kerf stats trace.kerf 'devices[*].queue' --cgroup "$path"
	same "$(kerf dump trace.kerf --type beat --json | jq .tid | uniq)" "$(kerf dump trace.kerf --type thread:present --json | jq .tid)"
	refuses 125 "there is no cgroup '$path/absent'" kerf record --cgroup "$path/absent"
}
