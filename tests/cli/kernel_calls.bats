# System calls and scheduling, recorded from this kernel.
# shellcheck source=tests/cli/common.bash disable=SC2154
source "$BATS_TEST_DIRNAME/common.bash"
# shellcheck source=tests/cli/kernel.bash
source "$BATS_TEST_DIRNAME/kernel.bash"

setup_file() {
	build_workloads asker
}

needs_paths() {
	record -e syscall -o probe.kerf -- true
	! kerf info probe.kerf | grep -q 'the paths of system calls' || skip "this kernel cannot read paths"
}

@test "calls and their failures are counted as strace counts them, under each engine" {
	needs_events syscall
	needs strace
	build_with kerf plain -O2 -DKERF_DISABLE -Wl,--as-needed "$workloads/asker.c"
	strace -f -c -U name,calls,errors -o strace.out ./plain mixture 100
	for engine in bpf perf ftrace ptrace; do
		kerf record -q -o /dev/null --engine $engine -- true 2>/dev/null || continue
		record -e syscall --engine $engine -- ./plain mixture 100
		same "$(counts trace.kerf 'duration(syscall)')" "$(awk '$2 + 0 && $1 != "total" { print $1, $2 }' strace.out | sort)"
		same "$(counts trace.kerf 'duration(syscall)' --where 'ret < 0')" "$(awk '$3 + 0 && $1 != "total" { print $1, $3 }' strace.out | sort)"
		holds 'all(.unmatched_begin + .unmatched_end == 0)' kerf stats trace.kerf 'duration(syscall)'
	done
}

@test "50,000 calls in a tight loop are 50,000 pairs, in one thread and in four" {
	needs_events syscall
	record -e syscall -- asker loop 50000
	whole trace.kerf
	gives .count '[50000]' kerf stats trace.kerf 'duration(syscall where name == getppid)'
	record -e syscall -- asker threads 12500
	gives .count '[12500,12500,12500,12500]' kerf stats trace.kerf 'duration(syscall where name == getppid)' --by tid
}

@test "BPF and tracefs give the same calls, with the same arguments and results" {
	needs_events syscall
	needs_engine ptrace
	kerf record -v -e syscall -- true 2>&1 | grep -q 'go through BPF' || skip "system calls do not go through BPF here"
	head -c 3000 /dev/zero >zeros
	for engine in bpf ptrace; do
		setarch -R kerf record -q --no-app -e syscall --engine $engine -- dd if=zeros of=/dev/null bs=700 skip=1 status=none
		kerf dump trace.kerf --type 'sys_*' --json | jq -c 'select(.type | test("exit_set_tid") | not) | [.type, (.fields | del(.argv))]' >$engine
	done
	diff bpf ptrace
	mentions "$(cat bpf)" '["syscalls:sys_exit_read",{"ret":200}]'
}

@test "dump shows who opened which file, as strace would" {
	needs_events syscall
	needs_paths
	record -e syscall -- sh -c 'cat /etc/passwd /etc/no-such-file >out; true'
	run -0 kerf dump trace.kerf --where 'event == sys_enter_openat && filename ~ "/etc/*"'
	[[ $output =~ \ cat\ [0-9]+\ [^$'\n']*'openat(AT_FDCWD, "/etc/passwd", O_RDONLY) = '[0-9]+' <0.0' ]]
	mentions "$output" '"/etc/no-such-file", O_RDONLY) = -1 ENOENT (No such file or directory) <'
	same "$(grep -vc '"/etc/' <<<"$output")" 0
	mentions "$(kerf dump trace.kerf --comm sh)" 'openat(AT_FDCWD, "out", O_WRONLY|O_CREAT|O_TRUNC, 0666) = '
	mentions "$(kerf dump trace.kerf --raw)" 'sys_enter_openat dfd=AT_FDCWD filename="/etc/passwd"'
	holds 'any(.errno == "ENOENT" and .count == 1)' kerf stats trace.kerf 'duration(syscall)' --by errno --where 'path == "/etc/no-such-file"'
}

@test "writes go to their files through duplicates, forks, folders and reused numbers" {
	needs_events syscall
	needs_paths
	mkdir dir
	record -e syscall -- sh -c 'asker files; echo inherited >&7' 7>e
	here=$(pwd -P)
	gives '[.path, .sum]' \
		"[[null,128],[\"$here/a\",15],[\"$here/b\",16],[\"$here/dir/c\",32],[\"$here/dir/d\",64],[\"$here/e\",10]]" \
		kerf stats trace.kerf 'syscall.bytes where name == write' --by path
}

@test "a scope encloses its call to within 1 us, 10,000 times" {
	needs_events syscall
	record -e syscall --on-full wait -- asker scopes 10000
	whole trace.kerf
	for type in begin:around sys_enter_getppid sys_exit_getppid end:around; do
		kerf dump trace.kerf --json --type $type | jq .time_ns >$type.ns
	done
	same "$(paste {begin:around,sys_enter_getppid,sys_exit_getppid,end:around}.ns |
		awk 'NF == 4 && $1 - $2 <= 1000 && $3 - $4 <= 1000' | wc -l)" 10000
}

@test "two busy loops on one CPU wait as long as schedstat says, each for the other" {
	rests_on_timing
	needs_events sched
	record -e sched -- asker rivals 500 >told
	same "$(wc -l <told)" 2
	while read -r pid waited; do
		holds ".[0].sum / $waited | . > 0.95 and . < 1.05" kerf stats trace.kerf 'duration(runq)' --pid "$pid"
		holds '.[0].sum / 500e6 | . > 0.95' kerf stats trace.kerf 'duration(oncpu)' --pid "$pid"
		holds "any(.holder_tid == $(grep -v "^$pid " told | cut -d' ' -f1) and .sum > 100e6)" \
			kerf stats trace.kerf 'duration(runq)' --pid "$pid" --by holder_tid
	done <<<"$(<told)"
}

@test "explain says what was slept in, and who ended it" {
	needs_events syscall,sched
	needs_paths
	mkfifo fifo
	cp "$(type -P sh)" writer
	./writer -c 'exec >fifo; sleep 0.5; echo' &
	record -e syscall,sched -- head -n 1 fifo
	wait $!
	holds "map(select(.section == \"sleep\"))[0] | .comm == \"head\" and .call == \"read\" and .path == \"$(pwd -P)/fifo\" and .share > 0.5" \
		kerf explain trace.kerf
	mentions "$(kerf explain - <trace.kerf | tr -s '\n ' ' ')" "of that, in read on "
}

# loses_by_cpu OPTION...
loses_by_cpu() {
	needs_events syscall
	kerf record -e syscall "$@" --buffer 4K -- dd if=/dev/zero of=/dev/null bs=1 count=1000000 status=none 2>said
	mentions "$(<said)" "the kernel has dropped events"
	# A busy machine can also cost the sampler a tick.
	losses=(kerf dump trace.kerf --type kerf:loss --where 'source != sampler')
	holds 'length > 0 and all(.cpu != null and .fields.source == "kernel")' "${losses[@]}"
	holds '.[0] | .count < 2000000 and .lost > 0' kerf stats trace.kerf 'duration(syscall)'

	# What is kept and what is counted as lost are all that there was.
	kept=$(kerf stats trace.kerf 'count(/sys_e/)' --value)
	holds "map(.fields.count) | add + $kept | . >= 4000000 and . < 4001000" "${losses[@]}"
}

@test "a tiny ring loses events by CPU, and no pair is made across the gap" {
	loses_by_cpu
}

@test "so it does where all calls go through tracefs" {
	needs_engine perf
	loses_by_cpu --engine perf
}

@test "in a PID namespace, events and their fields have the pids that are seen there" {
	needs_events sched,syscall
	needs_engine bpf
	in_own_system 'kerf record -q -e sched,syscall -- sh -c "asker loop 100; asker rivals 50" >told'
	whole trace.kerf
	gives '[.comm, .count]' '[["asker",100]]' kerf stats trace.kerf 'duration(syscall where name == getppid)' --by comm --comm asker
	holds 'length > 10 and all(.fields | (.prev_pid // 0) < 100 and (.next_pid // 0) < 100)' kerf dump trace.kerf --type sched_switch
	holds '.[0].sum > 10e6' kerf stats trace.kerf 'duration(runq)' --pid "$(head -n 1 told | cut -d' ' -f1)"
}

@test "-p and -a take running processes, and -p no others" {
	needs_events syscall
	needs_engine bpf
	for scope in '-p $!' -a; do
		rm -f trace.kerf go
		mkfifo go
		in_own_system "(read -r <go; asker loop 300) & job=\$!
			kerf record -q -e syscall $scope & recorder=\$!
			wait_until has_begun; asker loop 7; echo >go; wait \$job; kill -INT \$recorder 2>/dev/null || true; wait"
		gives .count "[$([[ $scope == -a ]] && echo 307 || echo 300)]" \
			kerf stats trace.kerf 'duration(syscall where name == getppid)' --comm asker
	done
}

@test "in a time namespace, kernel events are on the clock of all others" {
	needs_events syscall
	needs_namespaces --time
	unshare --time --monotonic 100000 --fork kerf record -q -e syscall -- asker scopes 100
	holds '.[0].count >= 95' kerf stats trace.kerf 'duration(syscall where name == getppid)' --during span
}
