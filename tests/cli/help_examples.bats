# The examples in each command's --help, run among stand-ins for the files and programs that they name.
# shellcheck source=tests/cli/common.bash disable=SC2154,SC2016
source "$BATS_TEST_DIRNAME/common.bash"
# shellcheck source=tests/cli/kernel.bash
source "$BATS_TEST_DIRNAME/kernel.bash"
# shellcheck source=tests/cli/stacks.bash
source "$BATS_TEST_DIRNAME/stacks.bash"

# Two minutes from 03:12:00 on, with all that the examples ask about.
everything() {
	cat <<-'EOF'
		fact wall_ns signed 1767237120000000000
		fact host string board
		fact interval_ns signed 1000000000
		type fork proc:fork child_pid:signed source=process
		type exec proc:exec comm:string argv:array source=process
		type exit proc:exit exit_code:signed cpu_ns:unsigned:plain:ns max_rss_bytes:unsigned:plain:bytes source=process
		type do emit:statement text:string source=app
		type begin begin:request begins=request source=app
		type end end:request ends=request source=app
		type sent 'sent id=%d' id:signed source=app
		type got 'got id=%d' id:signed source=app
		type cpu sys:cpu cpu:unsigned:key user_ns:unsigned:cumulative:ns idle_ns:unsigned:cumulative:ns
		type mem sys:mem dirty_bytes:unsigned:gauge:bytes
		type load sys:load running:unsigned:gauge
		type sweep kerf:sweep duration_ns:unsigned
		type shot stack:sample period:unsigned:plain:ns stack:stack source=stacks sampled_on=cpu-clock
		place code:places:1 0x1000000000010,app,malloc,/app.c,10
		0 1 exec make make
		0 1 fork 2
		0 2 exec nginx nginx
		0 2 do '#devnames.ad5 = 16'
		0 2 do '#cpu[0].td = 7'
		0 2 do '#threads[7].name = "idle"'
	EOF
	for ((at = 1; at < 120; at += 3)); do
		printf "${at}s %s\n" "2 do '#devices[16].queue = 3'" "2 do '#devices[16].io = Start 1'" "2 do '#ops = 5'" \
			"2 begin" "2 sent $at" "- cpu 0 ${at}000 ${at}000000" "- mem $at" "- load 1" "- sweep 0"
		printf "${at}010ms %s\n" "2 shot 1000000 0x1000000000010" "2 got $at"
		printf "${at}100ms %s\n" "2 end" "2 do '#devices[16].io = Done 1'"
	done
	printf '120s %s\n' "2 exit 1 1000 4096" "1 exit 0 1000 4096"
}

setup_file() {
	build_workloads write_trace
	everything | write_trace "$BATS_FILE_TMPDIR/all.kerf"
}

setup() {
	cd "$BATS_TEST_TMPDIR" || return
	unset MAKEFLAGS MAKELEVEL
	cp "$BATS_FILE_TMPDIR/all.kerf" trace.kerf
}

# copies PATH...: of the trace.
copies() {
	local path
	for path; do
		install -D "$BATS_FILE_TMPDIR/all.kerf" "$path"
	done
}

# programs NAME...: which do nothing.
programs() {
	local name
	for name; do
		ln -sf /bin/true "$name"
	done
}

# examples [COMMAND]...: as a script. "main" stands for kerf itself.
examples() {
	local command text
	for command; do
		if [[ $command == main ]]; then text=$(kerf --help); else text=$(kerf "$command" --help); fi
		mentions "$text" $'\nExamples:\n  kerf '
		echo "${text#*$'\nExamples:\n'}"
	done >examples.sh
	# The shell would pass over a failure before &&.
	sed -i 's/ && kerf/\nkerf/' examples.sh
}

# run_examples [PRELUDE]
run_examples() {
	bash -o pipefail -exc "${1:-:}; $(<examples.sh)" >examples.out
}

# The same as a system of its own, on a terminal whose user keeps pressing q.
run_examples_alone() {
	{
		echo "set -exo pipefail; mount -t tmpfs none /run; ip link set lo up; ${1:-:}"
		cat examples.sh
		echo 'touch ran'
	} >alone.sh
	in_own_system 'while sleep 0.1; do printf q; done |
		TERM=xterm timeout 120 script -qec "stty cols 120 rows 40; bash alone.sh" examples.out >/dev/null' --net || true
	[[ -e ran ]] || ! tail -n 20 examples.out
}

@test "every command's examples are run here" {
	local command
	for command in $(kerf --help | awk '/^  / && $1 != "kerf" { print $1 }'); do
		grep -qE "^	examples( [a-z]+)* $command( |\$)" "$BATS_TEST_FILENAME" || same "$command" run
		echo "$command"
	done >commands
	(($(wc -l <commands) > 25))
}

@test "the commands that read a trace" {
	copies runs/1.kerf
	examples info check dump tree explain state stats hist plot sql report
	run_examples
	[[ -s spans.svg && -s both.svg && -s spike.html ]]
}

@test "the commands that write one, or another format" {
	copies board.kerf parts/1.kerf nightly/1.kerf client.kerf
	everything | sed 's/string board/string server/' | write_trace server.kerf
	mkdir rootfs lttng-traces
	kerf export trace.kerf --format ctf -o lttng-traces/session
	examples cut merge export import
	HOME=$PWD
	python3 -B "$KERF_SOURCE/tests/model/write_tracedat.py" trace.dat <<-'EOF'
		1000 0 sched:sched_waking tid=7 task=a comm=b pid=8 target_cpu=0
		3000 0 sched:sched_switch tid=7 task=a prev_comm=a prev_pid=7 prev_state=1 next_comm=b next_pid=8
	EOF
	run_examples
	kerf check stall.kerf
	kerf check session.kerf
	[[ -s fleet/_schema.json ]]
}

@test "compare and bench" {
	copies {runs/1,runs/2,old,new}/{1,2,3,4,5,6}.kerf monday.kerf tuesday.kerf
	examples compare
	run_examples
	programs make gzip zstd server-test
	touch big
	examples bench
	sed -i "s/--cpus 0-3/--cpus $(awk '/^Cpus_allowed_list/ { print $2 }' /proc/self/status)/" examples.sh
	# One round is enough, and then no gate can be judged.
	run_examples 'PATH=$PWD:$PATH; kerf() { command kerf "$@" -n 1 || (($? == 4)); }'
	[[ -s baseline/1/1.kerf ]]
}

@test "kerf itself, doctor and emit" {
	programs make old new
	examples main emit
	sed -i 's/-n 10/-n 1/' examples.sh
	run_examples 'PATH=$PWD:$PATH; n=1'
	examples doctor
	# It asks the recorder beside it, and the real one takes seconds to try everything.
	cp "$installed/bin/kerf" .
	printf '#!/bin/sh\nprintf "no\\tbpf\\trefused\\troot\\n"\n' >kerf-record && chmod +x kerf-record
	run_examples 'PATH=$PWD:$PATH'
	mentions "$(<examples.out)" '"needs": "root"'
}

@test "list" {
	needs_events sched
	examples list
	run_examples
}

@test "profile" {
	needs_stacks --stacks dwarf
	printf '#!/bin/bash\nwhile ((i++ < 50000)); do :; done\n' >job && chmod +x job
	examples profile
	run_examples 'kerf() { command kerf "$@"; [[ $1 == record ]] || cp "$BATS_FILE_TMPDIR/all.kerf" trace.kerf; }'
	[[ -s flames.svg ]]
}

@test "top, replay, snapshot and listen" {
	examples top replay snapshot listen
	sed -i 's/-d 1min/-d 200ms/; s/kerf replay [^|]*/&--speed 10000 /; s/kerf listen 7011/& -c 1/; s/kerf listen 0.*/& -c 1 \& ssh - - board kerf-record -a --send localhost:7011/' examples.sh
	run_examples_alone 'kerf record -q -a -i 20ms --ring 1M --socket /run/kerf.sock &
		until kerf top --socket /run/kerf.sock >/dev/null 2>&1; do sleep 0.05; done
		ssh() { until grep -q ":1B63 0*:0000 0A" /proc/net/tcp; do sleep 0.05; done; "${@:4}" -d 100ms; wait $!; }'
	kerf check stall.kerf
	kerf check traces
	kerf check lab
}

@test "script and record" {
	needs_events syscall,sched
	needs_stacks --stacks dwarf
	record -e syscall -- cat /dev/null
	programs make server job
	examples script record
	# No service of this machine is recorded.
	sed -i 's/kerf record -[ap] [^|]*/& -d 100ms /; s/.*--cgroup.*/{ & 2>\&1 || true; } | grep absent.service/; s/cron.service/absent.service/; s|/var/tmp/|./|' examples.sh
	run_examples_alone 'PATH=$PWD:$PATH; pidof() { echo $$; }'
}
