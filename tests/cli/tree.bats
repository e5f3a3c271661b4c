# The process tree, samples and counters, against strace, the shell, perf and known workloads.
# shellcheck source=tests/cli/common.bash disable=SC2016
source "$BATS_TEST_DIRNAME/common.bash"

setup_file() {
	build_workloads processes
}

@test "without root, a build has the processes that strace sees, and the CPU time that the shell does" {
	needs strace
	drop_root
	cp -r "$KERF_SOURCE/format" .
	printf 'all: $(patsubst format/%%.c,%%.o,$(wildcard format/[b-f]*.c))\n%%.o: format/%%.c\n\tcc -O1 -D_GNU_SOURCE -I. -c $<\n' >Makefile
	chmod -R a+rX .
	unset MAKEFLAGS MAKELEVEL
	"${as_user[@]}" strace -f -qq -s 200 -e trace=execve,exit_group -e signal=none -o calls bash -c 'make -s -j2; times' >/dev/null
	rm ./*.o
	"${as_user[@]}" kerf record -q -- bash -c 'make -s -j2; times' >used

	holds "length == $(awk '{ print $1 }' calls | sort -u | wc -l) and length > 20" kerf tree trace.kerf
	holds 'all(.exit_code == 0 and .uid != 0 and (.argv | length) > 0 and .max_rss_bytes > 0 and .read_bytes > 0)' kerf tree trace.kerf
	# A process's last execve is the one that succeeded.
	same "$(kerf tree trace.kerf --json | jq -r '.argv[0]' | sort)" \
		"$(awk -F'"' '/execve\(/ { last[$1 + 0] = $4 } END { for (pid in last) print last[pid] }' calls | sort)"
	shell_ns=$(tr ' ' '\n' <used | awk -F'[ms]' '{ sum += $1 * 60 + $2 } END { printf "%.0f", sum * 1e9 }')
	holds "(map(.cpu_ns) | add) / $shell_ns | . > 0.95 and . < 1.05" kerf tree trace.kerf
}

@test "each process has its argv, parent and status" {
	run -3 record -- sh -c 'sh -c "exit 7" "a b" ""; sh -c "kill -TERM \$\$"; exit 3'
	gives '[.id, .parent, .exit_code, .signal]' '[[1,null,3,null],[2,1,7,null],[3,1,null,15]]' kerf tree trace.kerf
	holds '.[1].argv == ["sh", "-c", "exit 7", "a b", ""] and all(.end_ns > .start_ns and .cpu_ns > 0)' kerf tree trace.kerf
	mentions "$(kerf tree trace.kerf)" "7  ├─sh -c 'exit 7' 'a b' ''"
	mentions "$(kerf tree trace.kerf)" "SIGTERM  └─sh"
	gives .id '[2]' kerf tree trace.kerf --where 'exit_code == 7 && argv ~ "*a b*"'
}

@test "an orphan keeps its first parent, every exec is kept, and a script has its own name" {
	printf '#!/bin/sh\n(sleep 5 >/dev/null 2>&1 3>&- & echo $! >orphan); sleep 0.3; exec env true\n' >script
	chmod +x script
	record -- ./script
	kill "$(<orphan)"
	gives '[.parent, .comm, .running, .end_ns != null]' '[[null,"true",false,true],[1,"script",false,true],[2,"sleep",true,false],[1,"sleep",false,true]]' kerf tree trace.kerf
	gives '.fields.filename | sub(".*bin/"; "")' '["./script","env","true"]' kerf dump trace.kerf --type exec --where 'comm != sleep'
	gives .id '[2,3]' kerf tree trace.kerf --under "$(kerf tree trace.kerf --json | jq 'select(.id == 2).pid')"
}

@test "an exec from a second thread is one process" {
	record -- processes exec-from-thread
	gives '[.argv, .exit_code]' '[[["true","from a thread"],0]]' kerf tree trace.kerf
	gives .value '[1]' kerf stats trace.kerf 'count(thread:ended)'
}

@test "posix_spawn is followed" {
	record -- processes spawn
	gives '[.parent, .argv[1]]' '[[null,"spawn"],[1,"spawned"]]' kerf tree trace.kerf
}

@test "children of threads that fork at once all have their parent" {
	record -- processes fork-storm 400
	holds 'length == 1601 and (.[1:] | all(.parent == 1 and .exit_code == 0 and .cpu_ns > 0))' kerf tree trace.kerf
}

@test "processes that are killed while they fork leave nothing hanging" {
	record -- processes kill-forkers 60
	holds 'map(select(.signal == 9 and .parent == 1)) | length == 60' kerf tree trace.kerf
}

@test "a child that stops itself stays stopped" {
	record -- processes stop-child
	gives .exit_code '[0,0]' kerf tree trace.kerf
}

@test "peak memory is a process's own, and not its parent's" {
	record -- processes large-parent 200
	holds '.[0].max_rss_bytes > 200e6 and .[1].max_rss_bytes < 5e6' kerf tree trace.kerf
}

@test "I/O covers all threads, and no reaped child" {
	record -i 10ms -- processes writers
	gives .write_bytes '[3145728,8388608]' kerf tree trace.kerf
	pid=$(kerf tree trace.kerf --json | jq 'select(.id == 1).pid')
	gives .value '[3145728]' kerf stats trace.kerf 'max(proc:sample.write_bytes)' --pid "$pid"
}

@test "CPU time covers all threads, in the exit, the samples and the task clock" {
	record -i 10ms -- processes burners 100
	holds '.[0] | .cpu_ns >= 300e6 and .cpu_ns < 400e6 and .user_ns + .system_ns == .cpu_ns' kerf tree trace.kerf
	holds '.[0].max == 4 and .[1].min >= 0 and .[1].sum > 200e6' kerf stats trace.kerf proc:sample.threads 'delta(proc:sample.cpu_ns)'
	kerf info trace.kerf --json | jq -e '.unavailable["task-clock"]' && skip "the kernel refuses perf_event_open"
	holds '.[0].counters["task-clock"] > 280e6' kerf tree trace.kerf
}

@test "page faults agree with perf stat" {
	needs perf
	perf stat -x, -e page-faults -o counted processes large-parent 64 || skip "the kernel refuses perf_event_open"
	record -- processes large-parent 64
	faults=$(awk -F, '/page-faults/ { print $1 }' counted)
	holds "(map(.counters[\"page-faults\"]) | add) / $faults | . > 0.95 and . < 1.05" kerf tree trace.kerf
	holds '.[1].counters["page-faults"] < 500' kerf tree trace.kerf
}

@test "what cannot be counted is named, and never shown as zero" {
	[[ $(</proc/sys/kernel/perf_event_paranoid) == 2 ]] || skip "kernel.perf_event_paranoid is not 2"
	drop_root
	run --separate-stderr -0 "${as_user[@]}" kerf record -- true
	# shellcheck disable=SC2154
	mentions "$stderr" "context-switches, cpu-migrations (kernel.perf_event_paranoid is 2)"
	holds '.[0] | (.counters | has("context-switches") | not) and (.counters_user_only | index("page-faults"))' kerf tree trace.kerf
	refuses 125 "cannot count context-switches" "${as_user[@]}" kerf record -c context-switches -- touch ran
	[[ ! -e ran ]]
}

@test "the system is sampled at -i, as far as --sample says" {
	record -i 20ms -- sleep 0.5
	holds '.[0] | .types["kerf:sweep"] + (.losses.sampler // 0) >= 25 and .types["sys:mem"] == .types["kerf:sweep"] and .types["sys:net"] > 0' kerf info trace.kerf
	gives .value "[$(($(awk '/^MemTotal/ { print $2 }' /proc/meminfo) * 1024))]" kerf stats trace.kerf 'max(mem.total_bytes)'
	holds "length == $(grep -c '^cpu[0-9]' /proc/stat)" kerf stats trace.kerf 'delta(sys:cpu.idle_ns)' --by cpu
	holds '.[0].value < 10' kerf stats trace.kerf 'count(proc:sample)'

	record --sample mem -c none -- true
	holds '.[0].types | has("sys:mem") and ([has("sys:cpu", "proc:sample", "counter:read")] | any | not)' kerf info trace.kerf
	record -i 0 -- true
	holds '.[0].types | has("kerf:sweep") | not' kerf info trace.kerf
}

@test "where ptrace is taken, the command is still recorded, and the trace says what it lacks" {
	needs strace
	run --separate-stderr -4 strace -f -o /dev/null -e trace=none kerf record -- sh -c '/bin/true; exit 4'
	mentions "$stderr" "child processes (ptrace: Operation not permitted"
	gives '[.argv[0], .exit_code, .max_rss_bytes]' '[["sh",4,null]]' kerf tree trace.kerf
	refuses 125 "--engine ptrace" strace -f -o /dev/null -e trace=none kerf record --engine ptrace -- true
}

@test "an argv past its limit is cut and marked" {
	word=$(printf '%0100000d' 0)
	record -- true "$word" "$word" "$word" "$word"
	holds '.[0].fields | .argv_cut and (.argv | map(length) | add) > 250000' kerf dump trace.kerf --type exec
}
