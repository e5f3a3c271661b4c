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
	rests_on_timing
	printf '#!/bin/sh\n(sleep 5 >/dev/null 2>&1 3>&- & echo $! >orphan); sleep 0.3; exec env true\n' >script
	chmod +x script
	record -- ./script
	kill "$(<orphan)"
	gives '[.parent, .comm, .running, .end_ns != null]' '[[null,"true",false,true],[1,"script",false,true],[2,"sleep",true,false],[1,"sleep",false,true]]' kerf tree trace.kerf
	gives '.fields.filename | sub(".*bin/"; "")' '["./script","env","true"]' kerf dump trace.kerf --type exec --where 'comm != sleep'
	gives .id '[2,3]' kerf tree trace.kerf --under "$(kerf tree trace.kerf --json | jq 'select(.id == 2).pid')"
}

@test "CPU time covers all threads, in the exit, the samples and the task clock" {
	rests_on_timing
	record -i 10ms -- processes burners 100
	holds '.[0] | .cpu_ns >= 300e6 and .cpu_ns < 400e6 and .user_ns + .system_ns == .cpu_ns' kerf tree trace.kerf
	holds '.[0].max == 4 and .[1].min >= 0 and .[1].sum > 200e6' kerf stats trace.kerf proc:sample.threads 'delta(proc:sample.cpu_ns)'
	holds '.[0] | .count > 5 and .max > 280e6' kerf stats trace.kerf counter:read.value --where 'name == "task-clock"'
}

@test "what cannot be counted is named, and never shown as zero" {
	[[ $(</proc/sys/kernel/perf_event_paranoid) == 2 ]] || skip "kernel.perf_event_paranoid is not 2"
	drop_root
	run --separate-stderr -0 "${as_user[@]}" kerf record --engine none -- true
	# shellcheck disable=SC2154
	mentions "$stderr" "context-switches, cpu-migrations (kernel.perf_event_paranoid is 2)"
	holds 'map(.fields) | all(.name != "context-switches") and any(.name == "page-faults" and .user_only)' kerf dump trace.kerf --type counter:read
	refuses 125 "cannot count context-switches" "${as_user[@]}" kerf record --engine perf -c context-switches -- touch ran
	[[ ! -e ran ]]
}

@test "the system is sampled at -i, as far as --sample says" {
	rests_on_timing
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
