# top on real processes and on streams. The bounds hold on a machine that has other work too.
# shellcheck source=tests/cli/common.bash disable=SC2016,SC2154
source "$BATS_TEST_DIRNAME/common.bash"
# shellcheck source=tests/cli/sweeps.bash
source "$BATS_TEST_DIRNAME/sweeps.bash"

setup_file() {
	build_workloads write_trace busy
}

rows_hold() {
	jq -se "$1" rows >/dev/null || { cat rows; false; }
}

@test "a process that is busy for 300 ms in every 3 s" {
	rests_on_timing
	in_own_system 'nice -n -20 busy bursts 3000 & kerf top -i 100ms -s 60 -c 1 --json >rows'
	# What it did not get of a CPU, it waited for.
	rows_hold 'map(select(.name == "busy"))[0] | .min == 0 and .sam == 60 and
		.mean + .runq > 7 and .mean < 13 and .max > 4 * .mean and .max < 115'
}

@test "four busy threads on one CPU wait for three" {
	rests_on_timing
	in_own_system 'busy crowded 4 & sleep 0.2; kerf top -p $! -c 1 --json >rows'
	rows_hold 'map(select(.kind == "process")) | length == 1 and (.[0] | .thrd == 5 and
		.runq > 280 and .mean < 105 and (.runq + .mean - 400 | fabs) < 30)'
}

@test "true, 400 times a second and sampled once a second, is accounted for" {
	rests_on_timing
	in_own_system 'busy brief 400 &
		kerf top -i 1s -s 1 -c 1 --json --engine none >rows
		kerf top -i 1s -s 1 -c 1 --json -p $! >followed'
	rows_hold 'any(.kind == "unexplained" and .mean > 1)'
	needs_engine bpf
	mv followed rows
	rows_hold 'any(.kind == "brief" and .name == "true" and .processes > 20 and .mean > 0.5)'
}

@test "-d, -c, signals and a closed pipe end it cleanly, and leave no recorder" {
	in_own_system 'set -o pipefail
		alone() { if pgrep kerf >&2; then exit 1; fi; }
		kerf top -i 20ms -d 300ms -o kept.kerf >timed; alone
		kerf top -i 20ms -s 2 -c 3 >counted; alone
		kerf top -i 20ms -s 2 | head -1 >/dev/null; alone
		kerf top -s 1000 | true; alone
		set -m
		for target in "-INT -" "-TERM "; do
			rm -f signalled
			kerf top -i 20ms -s 2 >signalled &
			wait_until test -s signalled
			kill ${target% *} -- ${target#* }$!
			wait $!; alone
		done
		kerf top -i 20ms -s 2 >killed 2>&1 &
		wait_until test -s killed
		kill -KILL $!
		wait_until bash -c "! pgrep -r R,S,D kerf-record"' 2>notes || { cat notes; false; }
	same "$(grep -c '^name ' counted)" 3
	grep -q kerf-record timed
	kerf check kept.kerf
	same "$(grep '^kerf' notes | grep -v 'unknown: ')" ""
}

@test "leaving before the recorder has started ends that too" {
	needs strace
	strace -o /dev/null true || skip "strace cannot trace here"
	# A child of fork() is held at its first system call.
	local held='strace -f -o /dev/null -e trace=set_robust_list -e inject=set_robust_list:delay_enter=300000'
	while sleep 0.05; do printf q; done |
		ASAN_OPTIONS=detect_leaks=0 TERM=xterm timeout 30 script -qec "$held kerf top -t --engine none -p $$" /dev/null >/dev/null
}

@test "a recorder that fails says why, once" {
	in_own_system 'kerf top -p 999 >out 2>notes || echo $? >status
		kerf top -o missing/x.kerf >/dev/null 2>others || echo $? >>status'
	same "$(<status)" $'2\n2'
	same "$(wc -l <notes)" 1
	mentions "$(<notes)" 999
	mentions "$(<others)" "cannot write missing/x.kerf"
}

@test "a summary is printed as soon as its block has come" {
	minute t.kerf
	mkfifo stream
	kerf top - -s 50 <stream >out 3>&- &
	exec 5>stream
	head -c -200 t.kerf >&5
	wait_until grep -q '^50.0 s to 55.0 s' out
	tail -c 200 t.kerf >&5
	exec 5>&-
	wait $!
	same "$(grep -c ' samples$' out)" 12
}

# crowd SWEEPS: 20,000 processes, of which 100 change and 20 are replaced at each sweep.
crowd() {
	awk -v sweeps="$1" 'BEGIN {
		for (pid = 1; pid <= 20000; pid++) print "0", pid, "present n" pid "\n0", pid, "p 0"
		for (i = 0; i <= sweeps; i++) {
			for (k = 0; i && k < 20; k++) print i "s", 200 + k, "exit 1\n" i "s 1 fork", 200 + k "\n" i "s", 200 + k, "p 1"
			for (pid = 1; i && pid <= 100; pid++) print i "s", pid, "p", i * pid
			print "sweep", i "s" (i % 10 ? "" : "\nflush")
		}
	}' | swept "$1.kerf"
}

@test "20,000 processes, in memory that does not grow with time" {
	[[ -z ${KERF_CFLAGS:-} ]] || skip "a sanitizer keeps what is freed"
	needs time
	for sweeps in 200 3000; do
		crowd "$sweeps"
		command time -f %M -o "$sweeps.kib" kerf top - -s 50 --json < <(cat "$sweeps.kerf") >rows
	done
	rows_hold 'map(select(.pid))[-10] | .pid == 100 and .mean == 10'
	(($(<3000.kib) < $(<200.kib) + 2048))
}
