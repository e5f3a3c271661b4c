# How tree shows processes: totals, folding, columns, and what is unknown.
# shellcheck source=tests/cli/common.bash disable=SC2154
source "$BATS_TEST_DIRNAME/common.bash"
# shellcheck source=tests/cli/processes.bash
source "$BATS_TEST_DIRNAME/processes.bash"

setup_file() {
	build_workloads write_trace
	{
		life - 1 0 1000 10 make,all
		life 1 2 0 250 20 sh,first
		life 2 3 10 240 200 cc1,a.c 1
		life 1 4 500 1000 400 ld,-o,app
	} | process_trace "$BATS_FILE_TMPDIR/small.kerf"

	# 100 rules, of which one is slow and 12 have a probe that fails, and 8 slight programs.
	local i
	{
		life - 1 0 20000 10 make,all
		for ((i = 1; i <= 100; i++)); do
			life 1 $((10 * i)) $((100 * i)) $((100 * i + (i == 100 ? 9000 : 90))) 1 "sh,rule$i"
			life $((10 * i)) $((10 * i + 1)) $((100 * i + 1)) $((100 * i + 81)) 80 "cc1,-quiet,-I,/usr/include/some/long/folder,-O2,src/unit$i.c,-Wall" $((i <= 12))
		done
		for ((i = 1; i <= 8; i++)); do
			life 1 $((2000 + i)) "$i" $((i + 1)) 1 "tool$i"
		done
	} | process_trace "$BATS_FILE_TMPDIR/large.kerf"
}

small() {
	kerf tree "$BATS_FILE_TMPDIR/small.kerf" "$@"
}

large() {
	kerf tree "$BATS_FILE_TMPDIR/large.kerf" "$@"
}

@test "a process has its own figures, and totals with its descendants" {
	gives '[.cpu_ns / 1e6, .total_cpu_ns / 1e6, .processes, .failed, .total_read_bytes, .total_max_rss_bytes]' \
		'[[10,630,4,1,400,4096],[20,220,2,1,200,3072],[200,200,1,1,100,3072],[400,400,1,0,100,4096]]' small
	same "$(small --columns pid,timeline,cpu,total_cpu,status,command)" \
		"pid                  timeline     cpu  total cpu  status  command
  1  ████████████████████████   10 ms     630 ms       0  make all
  2  ██████··················   20 ms     220 ms       0  ├─sh first
  3  ██████··················  200 ms     200 ms     ✗ 1  │ └─cc1 a.c
  4  ············████████████  400 ms     400 ms       0  └─ld -o app
4 processes, 630 ms of CPU time, 1 failed"
}

@test "--under sets the root, --sort orders siblings, and --depth leaves a trace of failures" {
	gives '[.pid, .total_cpu_ns / 1e6]' '[[2,220],[3,200]]' small --under sh
	gives .pid '[1,4,2,3]' small --sort total_cpu
	gives .pid '[1,4,2,3]' small --sort comm
	gives .pid '[1,2,3,4]' small --sort failed
	gives '[.pid, .failed]' '[[1,1],[2,1],[4,0]]' small --depth 1
	mentions "$(small --depth 1)" "✗ 1 below  ├─sh first (+1)"
	mentions "$(small --depth 0)" "✗ 1 below  make all (+3)"
}

@test "a large tree folds its like siblings, and keeps apart what is large" {
	same "$(large --columns pid,total_cpu,status,command)" \
		" pid  total cpu  status  command
   1     8.12 s       0  make all
         8.02 s       0  ├─sh ×99
         7.92 s   ✗ ×12  │ └─cc1 ×99
1000      81 ms       0  ├─sh rule100
1001      80 ms       0  │ └─cc1 -quiet -I /usr/include/some/long/folder -O2 src/unit100.c -Wall
           8 ms       0  └─8 others: tool1, tool2, tool3, tool4, tool5, …
209 processes, 8.12 s of CPU time, 12 failed
×N sums N like siblings, (+N) hides N descendants; see --under and --no-fold."
	same "$(large --no-fold | wc -l)" 211
	same "$(large --columns pid,comm)" "$(large --columns pid,comm --no-fold)"
	same "$(large --csv | wc -l)" 210
	holds 'length == 209' large
}

@test "the failures that a failed command follows from keep their rows" {
	{
		life - 1 0 9000 1 make 2
		for ((i = 10; i < 80; i++)); do
			life 1 $i $((100 * i)) $((100 * i + 90)) 1 "sh,rule$i" $((i == 79))
			life $i $((100 + i)) $((100 * i + 1)) $((100 * i + 80)) 70 "cc1,unit$i.c" $((i > 50))
		done
	} | process_trace t.kerf
	mentions "$(kerf tree t.kerf)" "✗ 1    └─cc1 unit79.c"
	mentions "$(kerf tree t.kerf)" "✗ ×28  │ └─cc1 ×69"
}

@test "--by gives totals, the largest first" {
	gives '[.comm, .processes, .cpu_ns / 1e6, .failed]' '[["cc1",100,8000,12],["sh",100,100,0]]' large --by comm --where 'comm == cc1 || comm == sh'
	gives '[.user, .cgroup, .processes]' '[[1000,"/jobs",209]]' large --by user,cgroup
	gives '[.exit_code, .processes]' '[[0,197],[1,12]]' large --by exit_code --sort processes
	gives .comm '["cc1","ld","make","sh"]' small --by comm --sort comm
	same "$(small --by comm --columns cpu --csv)" $'comm,cpu_ns\nld,400000000\ncc1,200000000\nsh,20000000\nmake,10000000'
}

@test "it fits a terminal, keeps what tells commands apart, and has colour only there" {
	needs script
	for columns in 40 60 80 100 140; do
		for options in '' --no-fold '--by comm'; do
			on_terminal $columns "kerf tree $BATS_FILE_TMPDIR/large.kerf $options" | fits $columns
		done
	done
	on_terminal 80 "TERM=xterm NO_COLOR= kerf tree $BATS_FILE_TMPDIR/large.kerf" >screen
	mentions "$(<screen)" "cc1 -quiet … src/unit100.c"
	mentions "$(<screen)" $'\e[1;31m✗ ×12\e[m'
	same "$(large | grep -c $'\e')" 0
}

@test "every exec is shown, a cut argv is marked, and an unknown parent is named as such" {
	process_trace t.kerf <<-'EOF'
		fact command_pid signed 1
		0 - fork 1 1
		1 1 exec sh sh,script
		2 1 exec env env,prog
		3 1 exec prog prog,long 1
		4 1 fork 2 2
		5 - fork 3 3
		6 3 exec stray
		9 1 exit - 5 0 0 0 0 9
	EOF
	same "$(kerf tree t.kerf --columns status,command | head -4)" "   status  command
✗ SIGKILL  sh script → env prog → prog long [argv cut]
  running  └─(fork) prog
  running  (parent unknown) stray"
	gives '[.argv_cut, .parent_unknown, (.earlier_execs | map([.exec_ns, .argv[0]]))]' \
		'[[true,false,[[1,"sh"],[2,"env"]]],[true,false,[]],[false,true,[]]]' kerf tree t.kerf
}

@test "a process that was already running has what it used during the recording" {
	process_trace t.kerf <<-'EOF'
		0 10 present init init 1 -5000000000 7000 700 70
		0 11 present worker worker,-d 10 -4000000000 1000 100 -
		0 11/12 tpresent pool 400
		0 13 present idle idle - - 50 5 0
		100ms - sweep 3 1000
		100ms 10 sample 7500 720 4096 75
		150ms 11/12 tended pool 600
		200ms 11 exit 0 1300 110 8192 999 0
	EOF
	gives '[.pid, .parent_unknown, .start_ns, .cpu_ns, .runq_ns, .read_bytes, .present, .exec_ns]' \
		'[[10,false,-5000000000,500,20,5,true,null],[11,false,-4000000000,300,10,null,true,null],[13,true,null,0,0,0,true,null]]' kerf tree t.kerf
	holds '.[0] | .total_cpu_ns == 800 and .max_rss_bytes == null and .sampled_rss_bytes == 4096 and (.lower_bounds | index("total_read_bytes"))' kerf tree t.kerf
	gives '.threads | map([.tid, .comm, .cpu_ns])' '[[],[[12,"pool",200]],[]]' kerf tree t.kerf --threads
	mentions "$(kerf tree t.kerf)" "≥4 KiB"
}

@test "--threads shows threads under their process, and folds many by name" {
	{
		life - 1 0 1000 900 server
		life 1 2 0 10 1 helper
		echo "1ms 1 fork 1 5"
		echo "9ms 1/5 tended logger 3000000"
	} >events
	process_trace t.kerf <events
	same "$(kerf tree t.kerf --threads --columns pid,elapsed,cpu,command | sed -n 3,4p)" "  5     8 ms    3 ms  ├─{logger}
  2    10 ms    1 ms  └─helper"
	same "$(kerf tree t.kerf --threads --columns pid,comm | sed -n 3p)" "  5  {logger}"
	same "$(kerf tree t.kerf | grep -c logger)" 0
	for ((i = 100; i < 160; i++)); do
		printf '2ms 1 fork 1 %d\n4ms 1/%d tended pool 1000000\n' $i $i
	done | cat events - | process_trace t.kerf
	mentions "$(kerf tree t.kerf --threads --columns cpu,command)" " 60 ms  ├─{pool} ×60"
}

@test "what an engine cannot know is unknown, with the reason, and losses are told" {
	process_trace t.kerf <<-'EOF'
		fact engine string perf
		fact command_pid signed 1
		0 - fork 1 1
		1 1 exec make make
		2 1 fork 2 2
		3 2 exec cc1
		4 2 counter task-clock 77 77 77
		5 2 exit
		6 1 fork 3 3
		7 3 exec sudo
		8 3 vanished 'a setuid exec'
		9 - loss process 4 10
		20 1 exit 0 10
	EOF
	gives '[.cpu_ns, .exit_code, .end_ns, .running, .lost_sight]' \
		'[[10,0,20,false,null],[null,null,5,false,null],[null,null,null,null,"a setuid exec"]]' kerf tree t.kerf
	run --separate-stderr -0 kerf tree t.kerf
	mentions "$output" "lost sight  └─sudo"
	mentions "$output" "≥87 ns"
	mentions "$output" "the perf engine cannot read"
	mentions "$output" "a setuid exec"
	mentions "$output" "lost 4 events of processes"
	mentions "$stderr" "4 events that this rests on are lost"
}

@test "a wrong option of tree says what is known" {
	refuses 2 "unknown column 'cpux'; the nearest is cpu" small --columns pid,cpux
	refuses 2 "lacks a name" small --columns pid,
	refuses 2 "unknown key of --sort 'argv'" small --sort argv
	refuses 2 "--depth takes a number" small --depth -1
	refuses 2 "does not go with --depth" small --by comm --depth 1
	refuses 2 "unknown column under --by 'pid'" small --by comm --columns pid
	refuses 2 "no event has a field 'colour'" small --by colour
	refuses 2 "unknown program 'mkae'; the nearest is make" small --comm mkae
	refuses 2 "the selection keeps no process" small --under make --pid 99
	refuses 2 "a process has no one CPU" small --cpu 0
	refuses 2 "a process has no event type" small --type exec
	refuses 2 "its CPU time is cpu_ns" small --where 'cpu > 100ms'
	refuses 2 "its CPU time is cpu_ns" small --by cpu
}

@test "--where and --sort take the names of columns" {
	gives .pid '[1,4]' small --where 'elapsed > 300ms'
	gives .pid '[3]' small --where 'status != 0'
	gives .pid '[1,4,2,3]' small --sort time
	process_trace t.kerf <<-'EOF'
		0 1 present old old 0 -1000 900 0 0
		0 1 fork 2 2
		0 1 fork 3 3
		5 3 sample 500 0 0 0
		6 2 exit - 5 0 0 0 0 9
		7 1 exit 0 1000
	EOF
	gives .pid '[2]' kerf tree t.kerf --where 'status == SIGKILL'
	gives .pid '[3]' kerf tree t.kerf --where 'status == running'
	gives .pid '[3]' kerf tree t.kerf --where 'cpu_ns > 200'
}

@test "text has the task clock as an estimate, in rows, totals and sorting" {
	{
		life - 1 0 1000 10 make
		printf '0 1 fork 2 2\n0 2 exec cc\n900ms 2 counter task-clock 800000000 1 1\n900ms 2 exit\n'
	} | process_trace t.kerf
	same "$(kerf tree t.kerf --columns cpu,total_cpu,comm | head -4)" "    cpu  total cpu  comm
  10 ms    ~810 ms  make
~800 ms    ~800 ms  cc
2 processes, about 810 ms of CPU time"
	same "$(kerf tree t.kerf --by comm --columns cpu | sed -n 2p)" "cc    ~800 ms"
	mentions "$(kerf tree t.kerf)" "The usage of 1 process is unknown"
	gives '[.cpu_ns, .total_cpu_ns]' '[[10000000,10000000],[null,null]]' kerf tree t.kerf
}

@test "a lower bound of nothing is shown as unknown, and one lost event is one" {
	process_trace t.kerf <<-'EOF'
		0 - fork 1 1
		1 1 sample 0 0 0 0
		2 1 vanished gone
		3 - loss process 1 4
	EOF
	run --separate-stderr -0 kerf tree t.kerf --columns cpu
	same "$output" "cpu
  -
1 process
The recorder lost sight of 1 process (gone).
The trace lost 1 event of processes, so some may be missing."
	mentions "$stderr" "1 event that this rests on is lost"
}

@test "wall times fit a terminal, as times of day" {
	needs script
	{
		echo fact wall_ns signed 1800000000000000000
		life - 4000000 0 100000 10 "make$(printf ',word%d' {1..30})"
		life 4000000 4000001 0 99999 99999 "cc$(printf ',word%d' {1..30})" 127
	} | process_trace t.kerf
	for call in tree 'explain --path'; do
		for columns in 80 100 140 160; do
			on_terminal $columns "kerf $call t.kerf --wall" | fits $columns
		done
		mentions "$(on_terminal 80 "kerf $call t.kerf --wall")" "08:00:00.000000 "
		mentions "$(on_terminal 160 "kerf $call t.kerf --wall")" "2027-01-15T08:00:00.000000000+00:00"
	done
}
