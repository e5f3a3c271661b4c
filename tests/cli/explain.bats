# explain: planted faults in real builds, and exact figures from synthetic traces.
# shellcheck source=tests/cli/common.bash disable=SC2016,SC2154
source "$BATS_TEST_DIRNAME/common.bash"
# shellcheck source=tests/cli/processes.bash
source "$BATS_TEST_DIRNAME/processes.bash"

setup_file() {
	build_workloads write_trace
	# Two jobs at a time, then one alone, then two again.
	{
		life - 1 0 10000 0 make,-j2
		life 1 2 0 2000 2000 cc,a.c
		life 1 3 0 3000 3000 cc,b.c
		life 1 4 2000 3000 1000 cc,c.c
		life 1 5 3000 7000 0 sh,-c,generate
		life 5 6 3000 7000 4000 python,generate.py
		life 1 7 7000 9900 2900 cc,d.c
		life 1 8 7000 10000 3000 cc,e.c
	} | process_trace "$BATS_FILE_TMPDIR/t.kerf"
}

t() {
	kerf explain "$BATS_FILE_TMPDIR/t.kerf" "$@"
}

# section NAME FILTER WANTED COMMAND...
section() {
	gives "select(.section == \"$1\") | $2" "${@:3}"
}

# told FILE [OPTION...]: the screen as one line.
told() {
	kerf explain "$@" | tr -s ' \n' ' '
}

# plant STEP: records a build in which all else waits for that step, and prints the first finding.
plant() {
	cat >Makefile <<-EOF
		all: c d e f
		a b c d e f:
		${TAB}awk 'BEGIN { for (i = 0; i < 2e6; i++) s += i }' \$@; true
		c d e f: planted
		planted: a b
		${TAB}$1; true
	EOF
	unset MAKEFLAGS MAKELEVEL
	record -- make -s -j2
	kerf explain trace.kerf >screen
	fits 80 <screen
	sed -n '/^1\. /,/^\(2\. \|$\)/p' screen | tr -s ' \n' ' '
}
TAB=$'\t'

@test "a planted serial step that burns CPU is named first" {
	rests_on_timing
	mentions "$(plant "awk 'BEGIN { while (planted++ < 2e7); }'")" "1. \`awk 'BEGIN { while (planted++ < 2e7); }'\` (pid"
	holds 'map(select(.section == "finding"))[0] | .kind == "serial" and .cpu_ns > 1e8' kerf explain trace.kerf
}

@test "a planted serial step that sleeps is named first" {
	rests_on_timing
	finding=$(plant "sleep 0.8")
	mentions "$finding" '1. `sleep 0.8` (pid'
	mentions "$finding" "It was asleep for"
}

@test "a planted step that is a shell's own loop is named by its script" {
	rests_on_timing
	mentions "$(plant 'n=0; while [ $$n -lt 150000 ]; do n=$$((n+1)); done')" "-c 'n=0; while [ \$n -lt 150000 ]"
}

@test "the screen has each figure" {
	same "$(t)" "make -j2
10 s of wall time, 15.9 s of CPU time, 8 processes

1. \`python generate.py\` (pid 6, under \`sh -c generate\`) ran alone for 4 s (40%
   of the time). It left 1 of 2 CPUs unused: split it, or run other work beside
   it.
2. Both CPUs were in use for 5.83 s (58% of the time), where more jobs would not
   help. Most CPU time went to \`cc\`: 11.9 s (75%) in 5 processes.

CPUs in use    ██████████████████▄▄▄▄▄▄▄▄▄▄▄▄▄▄▄▄▄▄▄▄▄▄▄▄█████████████████▆
               1.6 on average and 2.0 at most of 2; a mark is 167 ms
All together   15.9 s running
Critical path  10 s running
                    3 s  30%  cc b.c
                    4 s  40%  python generate.py
                    3 s  30%  cc e.c
Alone          4.1 s (41%) with only one process at work
                    4 s  40%  python generate.py, from 3 s
Most CPU       cc 11.9 s (75%), python 4 s (25%)
Most memory    cc 8 KiB, python 6 KiB, sh 5 KiB
Most I/O       cc 550 B, python 110 B, make 110 B
Failed         none"
}

@test "the selection cuts the time and the figures" {
	gives '[.from_ns / 1e9, .duration_ns / 1e9, .pid]' '[[0,3,3],[3,4,6],[7,3,8]]' t --path
	gives '[.from_ns / 1e9, .duration_ns / 1e9, .pid]' '[[5,2,6],[7,1,8]]' t --path --from 5s --to 8s
	section summary '[.duration_ns / 1e9, .cpu_ns / 1e9, .asleep_ns]' '[[3,4,0]]' t --from 5s --to 8s
	section summary '[.duration_ns / 1e9, .processes]' '[[4,2]]' t --under sh
	section path '[.kind, .duration_ns / 1e9]' '[["process",3],["none",4],["process",3]]' t --comm cc
	holds 'map(select(.section == "cpus").cpus_used) | length == 60 and (add / 60 - 1.59 | fabs) < 1e-3' t
	same "$(t --csv | cut -d, -f 1 | uniq | xargs)" "section summary finding cpus path alone program"
	refuses 2 "unknown program 'mkae'; the nearest is make" t --under mkae
}

@test "the path follows the slow stage of a pipeline, and no child of a busy parent" {
	{
		life - 1 0 3000 0 sh
		life 1 2 0 2000 2000 produce
		life 1 3 0 3000 1000 sort
	} | process_trace pipe.kerf
	gives '[.comm, .duration_ns / 1e9]' '[["produce",2],["sort",1]]' kerf explain pipe.kerf --path
	{
		life - 1 0 3000 3000 compute
		life 1 2 500 2500 0 monitor
	} | process_trace busy.kerf
	gives '[.comm, .duration_ns / 1e9]' '[["compute",3]]' kerf explain busy.kerf --path
}

@test "a script of many short commands is one step, and its repeats are found" {
	{
		life - 1 0 3000 0 sh,build
		life 1 2 0 2000 0 sh,configure
		for ((i = 0; i < 40; i++)); do
			life 2 $((100 + i)) $((50 * i)) $((50 * i + 50)) 50 git,describe
		done
		life 1 3 2000 3000 2000 link
	} | process_trace t.kerf
	section finding '[.kind, .argv[1], .processes]' \
		'[["serial","configure",40],["repeated","describe",40],["long",null,1],["busy",null,40]]' kerf explain t.kerf
	section repeat '[.processes, .duration_ns, .cpu_ns]' '[[40,2000000000,2000000000]]' kerf explain t.kerf
	mentions "$(kerf explain t.kerf | tr -s ' \n' ' ')" "ran 40 processes one at a time for 2 s (67% of the time), 100% of it in \`git\`."
}

@test "a failed command comes first, with the failure that led to it" {
	{
		life - 1 0 1000 0 make 2
		life 1 2 0 100 100 grep,probe 1
		life 1 3 100 990 0 sh,rule 1
		life 3 4 100 980 880 cc,broken.c 1
	} | process_trace t.kerf
	holds 'map(select(.section == "finding"))[0] | .kind == "failed" and .exit_code == 2 and .cause == 4' kerf explain t.kerf
	mentions "$(kerf explain t.kerf | tr -s ' \n' ' ')" 'The likely cause is `cc broken.c` (pid 4), with status 1.'
	section failure .comm '["cc","grep","make","sh"]' kerf explain t.kerf
}

@test "waiting for a CPU is told from sleeping, and cpus_allowed counts" {
	events() {
		printf '0 - fork 1 1\n0 1 exec job job\n4s 1 exit 0 2000000000 2000000000\n'
		printf '0 - fork 2 2\n0 2 exec job job\n4s 2 exit 0 2000000000 2000000000\n'
	}
	events | process_trace t.kerf
	section finding .kind '["long","starved"]' kerf explain t.kerf
	{ events && echo fact cpus_allowed unsigned 1; } | process_trace t.kerf
	section finding .kind '["busy","crowded"]' kerf explain t.kerf
	section path '[.running_ns, .runq_ns, .asleep_ns]' '[[2000000000,2000000000,0]]' kerf explain t.kerf
}

@test "samples place the use of one that was already running, and idle ones are no company" {
	process_trace t.kerf <<-'EOF'
		0 1 present init init 0 -9000000000 5000000000 0 0
		0 2 present idle idle 1 -8000000000 1000 0 0
		0 3 present worker worker 1 -7000000000 9000000000 0 0
		1s - sweep 3 1000
		2s - sweep 3 1000
		3s - sweep 3 1000
		3s 3 sample 10000000000 0 4096 0
		6s - sweep 3 1000
	EOF
	section summary '[.duration_ns, .cpu_ns, .alone_ns]' '[[6000000000,1000000000,6000000000]]' kerf explain t.kerf
	section cpus 'select(.cpus_used > 0) | .from_ns / 1e8' '[20,21,22,23,24,25,26,27,28,29]' kerf explain t.kerf
	gives .comm '["worker"]' kerf explain t.kerf --path
	section summary .cpu_ns '[500000000]' kerf explain t.kerf --from 2.5s
}

@test "within a whole system, the path and the failure are the command's" {
	process_trace t.kerf <<-'EOF'
		fact command_pid signed 4
		0 1 present init init 0 -9000000000 0 0 0
		0 2 present database database 1 -8000000000 0 0 0
		0 3 present shell shell 1 -7000000000 0 0 0
		0 3 fork 4 4
		0 4 exec job job
		1s 2 sample 1000000000 0 4096 0
		1s 4 exit 3 1000 0
	EOF
	gives .comm '["job"]' kerf explain t.kerf --path
	holds 'map(select(.section == "finding"))[0] | .kind == "failed" and .pid == 4' kerf explain t.kerf
}

@test "the task clock stands in for CPU time, and all that is unknown or lost is said" {
	process_trace t.kerf <<-'EOF'
		fact engine string perf
		0 - fork 1 1
		0 1 exec make
		0 1 fork 2 2
		0 2 exec cc1
		1s 2 counter task-clock 900000000 1 1
		1s 2 exit
		1s - loss process 4 1000000001
		2s 1 exit
	EOF
	section summary '[.cpu_ns, .asleep_ns, .failed, .cpu_from_task_clock, .cpu_unknown, .lost]' '[[900000000,null,null,1,1,4]]' kerf explain t.kerf
	kerf explain t.kerf >screen
	fits 80 <screen
	text=$(tr -s ' \n' ' ' <screen)
	for part in "at least 900 ms" "lost 4 events" "task-clock counter" "the perf engine" "Failed none known"; do
		mentions "$text" "$part"
	done
}

@test "each trace of a folder is explained, and a name cannot reach the terminal" {
	mkdir runs
	cp "$BATS_FILE_TMPDIR/t.kerf" runs/1.kerf
	life - 1 0 1000 1000 $'=\e[31m\1\xff'"$(printf ',word%d' {1..60})" 1 | process_trace runs/2.kerf
	section summary .file '["runs/1.kerf","runs/2.kerf"]' kerf explain runs
	kerf explain runs >screen
	fits 80 <screen
	mentions "$(<screen)" '\x1b[31m\x01\xff'
	same "$(kerf explain runs --csv | cat - screen | grep -cE $'\e|,"?=')" 0
}

@test "the time after the last sweep is unknown where the exit has no figures" {
	process_trace t.kerf <<-'EOF'
		0 - fork 1 1
		0 1 exec job job
		100ms 1 sample 100000000 0 4096 0
		101ms - sweep 1 1000
		300ms - sweep 1 1000
		1s 1 exit
	EOF
	for name in summary path; do
		section $name '[.running_ns, .asleep_ns, .unknown_ns]' '[[100000000,200000000,700000000]]' kerf explain t.kerf
	done
	mentions "$(told t.kerf)" "of the time). Whether it ran or waited is unknown for 70% of that. CPUs"
}

@test "without an engine, the total is the workload's, and nothing rests on unseen children" {
	{
		echo fact engine string none
		life - 1 0 1000 4 make
		echo "1s - counter task-clock 1500000000 1 1"
	} | process_trace t.kerf
	section summary '[.cpu_ns, .cpu_from_workload, .misses_processes, .asleep_ns, .alone_ns, .failed]' \
		'[[1500000000,true,true,null,null,null]]' kerf explain t.kerf
	section finding .kind '[]' kerf explain t.kerf
	for part in "1.5 s of CPU time, at least 1 process" "1.5 on average" "Failed none known" "none of the command's children"; do
		mentions "$(told t.kerf)" "$part"
	done
	mentions "$(told t.kerf --to 500ms)" "at least 2 ms of CPU time"
	mentions "$(kerf tree t.kerf)" "≥4 ms"
	mentions "$(kerf tree t.kerf)" "The whole workload used 1.5 s"
}

@test "processes that a look at /proc finds count from their starts" {
	process_trace t.kerf <<-'EOF'
		fact engine string none
		0 1 present init init 0 -9000000000 0
		100ms 2 present sh sh 1 10000000 0
		100ms 3 present spin spin 2 20000000 0
		101ms 3 sample 81000000
		102ms - sweep 3 1000
		900ms 3 sample 880000000
		901ms - sweep 3 1000
		1s 3 vanished gone
		1s 4 present nap nap 2 950000000 0
		1001ms 4 sample 1000000
		1002ms - sweep 3 1000
		1900ms - sweep 3 1000
		2s - sweep 3 1000
		2010ms 2 vanished gone
		2010.005ms 4 vanished gone
	EOF
	section finding '[.comm, (.text | sub(".*: "; ""))]' \
		'[["nap","record with -e syscall,sched to see what for."],["spin","split it, or run other work beside it."]]' kerf explain t.kerf
	section alone 'select(.comm == "spin") | .from_ns' '[20000000]' kerf explain t.kerf
	mentions "$(kerf tree t.kerf)" "1 already running (figures from the trace's start), 3 started meanwhile"
}

@test "the path follows an orphan that the end waited for, and none that died with the command" {
	orphan() {
		{
			life - 1 0 100 100 sh
			life 1 2 50 "$1" 0 subshell
			life 2 3 60 100 40 job
		} | process_trace t.kerf
	}
	orphan 1000
	gives '[.comm, .duration_ns / 1e6]' '[["sh",50],["subshell",10],["job",40],["subshell",900]]' kerf explain t.kerf --path
	orphan 101
	gives '[.comm, .duration_ns / 1e6]' '[["sh",100],[null,1]]' kerf explain t.kerf --path
}

@test "the title is the command as given, and a process is named by its main image" {
	{
		life - 1 0 1000 900 sh,loop
		echo "900ms 1 exec sleep sleep,0.1"
		echo "fact command array ./script,loop"
	} | process_trace t.kerf
	section program .comm '["sh"]' kerf explain t.kerf
	same "$(kerf explain t.kerf | head -1)" "./script loop"
	{
		life - 1 0 1000 200 bash,script
		life 1 2 1 800 0 wait
		echo "800ms 1 exec burn burn"
	} | process_trace t.kerf
	section program .comm '["burn","wait"]' kerf explain t.kerf
	same "$(kerf explain t.kerf | head -1)" "bash script"
	{
		life - 1 0 1000 200 bash,script
		for ((i = 0; i < 8; i++)); do
			life 1 $((10 + i)) $((100 * i)) $((100 * i + 100)) 100 "job,$i"
		done
		echo "800ms 1 exec burn burn"
	} | process_trace t.kerf
	mentions "$(told t.kerf)" '`bash script` (pid 1) ran 9 processes'
	{
		life - 1 0 1000 0 sh
		printf '0 1 fork 2 2\n900ms 2 exec sleep sleep\n1s 2 exit 0 900000000 0\n'
	} | process_trace t.kerf
	section program '[.comm, .processes]' '[["sh",2]]' kerf explain t.kerf
}

@test "without a command, the path follows the busiest, and neither the recorder nor the idle are findings" {
	process_trace t.kerf <<-'EOF'
		fact recorder_pid signed 2
		0 1 present init init 0 -9000000000 0 0 0
		0 2 present kerf-record kerf-record 1 -1000 0 0 0
		0 3 present ticker ticker 1 -1000 0 0 0
		0 4 present idle idle 1 -1000 0 0 0
		1s 1 fork 5 5
		1s 5 exec job job
		2s 5 exit 0 1000000000 0
		4s 2 sample 1500000000 0 4096 0
		4s 3 sample 200000000 0 4096 0
		4s - sweep 4 1000
	EOF
	gives .comm '["init","job","init"]' kerf explain t.kerf --path
	section finding .comm '["job"]' kerf explain t.kerf
}

@test "a harmless failure is not named as the cause" {
	# cause PARENT-END CHILD-END [NEXT-START-MS]: an end is an exit code and a signal.
	cause() {
		{
			printf 'fact command_pid signed 1\n0 - fork 1 1\n0 1 fork 2 2\n'
			echo "100ms 2 exit ${2% *} 0 0 0 0 0 ${2#* }"
			[[ -z ${3:-} ]] || life 1 3 "$3" 150 0 next
			echo "200ms 1 exit ${1% *} 0 0 0 0 0 ${1#* }"
		} | process_trace t.kerf
		kerf explain t.kerf --json | jq 'select(.kind == "failed").cause'
	}
	same "$(cause '1 -' '1 -' 50)" 2
	same "$(cause '139 -' '- 11')" 2
	same "$(cause '1 -' '1 -' 110)" null
	same "$(cause '1 -' '- 13')" null
	same "$(cause '- 15' '- 15')" null
	same "$(cause '130 -' '- 2')" null
}

@test "no advice is given on a moment, or on what is unknown, and sleep is no riddle" {
	life - 1 0 2 2 true | process_trace t.kerf
	section finding .kind '[]' kerf explain t.kerf
	printf '0 - fork 1 1\n1s 1 exit 0\n' | process_trace t.kerf
	mentions "$(told t.kerf)" "of the time). Whether it ran or waited is unknown for 100% of that. All"
	life - 1 0 1000 0 sleep,1 | process_trace t.kerf
	mentions "$(told t.kerf)" "asleep for 100% of that: shorten the delay, or drop it."
}

@test "brief processes come before the loop that ran them, but after a serial step" {
	loop() {
		for ((i = 0; i < 150; i++)); do
			life 1 $((10 + i)) $((4 * i)) $((4 * i + 4)) 3 "echo,$i"
			life 1 $((200 + i)) $((4 * i)) $((4 * i + $1)) 3 "cat,$i"
		done
	}
	{ life - 1 0 600 0 sh && loop 3; } | process_trace t.kerf
	holds 'map(select(.section == "finding").kind) | .[0] == "brief" and .[1] == "serial"' kerf explain t.kerf
	{ life - 1 0 700 0 sh && loop 4 && life 1 2 600 700 100 planted; } | process_trace t.kerf
	holds 'map(select(.section == "finding")) | .[0].comm == "planted" and .[1].kind == "brief"' kerf explain t.kerf
}
