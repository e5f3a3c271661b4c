# trace-cmd's files, whose every event is written out here.
# shellcheck source=tests/cli/foreign.bash disable=SC2154
source "$BATS_TEST_DIRNAME/foreign.bash"

write_tracedat() {
	needs_format libtracecmd
	model write_tracedat "$@"
}

mixed_events() {
	cat <<-'EOF'
		1000000010 0 demo:probe tid=7 task=app n=-2 text='a x' list=[1,-2,3]
		1000000020 1 ftrace:print tid=7 buf='#disk.queue = 3'
		1000000030 0 ftrace:bprint tid=7 fmt='#disk.queue += %d\n' n=4
		1000000040 1 demo:probe tid=8 task=other n=70000 text=y list=[0,0,256]
	EOF
}

@test "either byte order and word size, in versions 6 and 7, gives what trace-cmd reports" {
	needs trace-cmd
	for options in "" --narrow --big-endian "--big-endian --narrow"; do
		# shellcheck disable=SC2086
		mixed_events | write_tracedat 6.dat $options
		gives '[.time_ns, .comm, .tid, .cpu, .fields[]]' '[[0,"app",7,0,-2,"a x",[1,-2,3]],[30,"other",8,1,70000,"y",[0,0,256]]]' \
			kerf dump 6.dat --type probe
		gives '[.count, .max]' '[[2,7]]' kerf stats 6.dat disk.queue
		same "$(model peers tracedat 6.dat)" 4
	done
	mixed_events | write_tracedat 6.dat
	for compression in none zstd; do
		trace-cmd convert --file-version 7 --compression $compression -i 6.dat -o 7.dat >/dev/null 2>&1
		diff <(kerf dump 6.dat) <(kerf dump 7.dat)
	done
}

@test "a stack has all its frames, and their functions" {
	frames=$(printf '3221229572,%.0s' {1..9})3221233668
	for options in "--big-endian --narrow" --narrow; do
		# shellcheck disable=SC2086
		write_tracedat t.dat $options <<<"5 0 ftrace:kernel_stack tid=7 caller=[$frames]"
		gives '.fields | [(.caller | length), .caller[9], .functions[0, 9]]' '[[10,"0xc0002004","inner","outer"]]' kerf dump t.dat
	done
}

@test "instances are merged by time, and named" {
	needs trace-cmd
	write_tracedat 6.dat <<-'EOF'
		10 0 demo:tick n=1 instance=disk
		20 1 demo:tick n=2
		30 1 demo:tick n=3 instance=net
		40 0 demo:tick n=4 instance=disk
	EOF
	trace-cmd convert --file-version 7 -i 6.dat -o 7.dat >/dev/null 2>&1
	trace-cmd report -R -t -i 6.dat >report.txt
	for file in 6.dat 7.dat report.txt; do
		gives '[.time_ns, .cpu, .fields.n, .fields.instance]' '[[0,0,1,"disk"],[10,1,2,null],[20,1,3,"net"],[30,0,4,"disk"]]' kerf dump $file
	done
}

@test "forks, execs and exits make a tree, in which a new thread is no process" {
	write_tracedat t.dat <<-'EOF'
		10 0 task:task_newtask tid=7 task=sh pid=8 comm=sh clone_flags=0x10100
		11 0 sched:sched_process_fork tid=7 parent_comm=sh parent_pid=7 child_comm=sh child_pid=8
		20 0 task:task_newtask tid=8 pid=9 comm=sh clone_flags=0x11
		21 0 sched:sched_process_fork tid=8 parent_comm=sh parent_pid=8 child_comm=sh child_pid=9
		30 1 sched:sched_process_exec tid=9 filename=/bin/cat pid=9 old_pid=9
		40 1 syscalls:sys_enter_read tid=9 fd=0
		46 1 syscalls:sys_exit_read tid=9 ret=3
		50 1 sched:sched_process_exit tid=9 comm=cat pid=9
	EOF
	tree_is '[[7,"sh",null],[9,"cat",7]]' t.dat
	gives '[.comm, .name, .sum]' '[["cat","read",6]]' kerf stats t.dat 'duration(syscall)' --by comm,name
	gives .sum '[29]' kerf stats t.dat 'duration(process)'
}

@test "missed events are losses of their CPU, with a count or without" {
	write_tracedat t.dat <<-'EOF'
		10 0 demo:tick n=1
		20 0 demo:tick n=2 missed=12
		30 1 demo:tick n=3
		40 1 demo:tick n=4 missed=-1
	EOF
	gives '[.time_ns, .cpu, .fields.count, .fields.until_ns]' '[[0,0,12,10],[20,1,null,30]]' kerf dump t.dat --type kerf:loss
}

@test "a file that is cut anywhere gives a warning or an error, and never passes for whole" {
	mixed_events | write_tracedat whole.dat
	size=$(wc -c <whole.dat)
	for length in 12 30 400 900 1500 8192 12288 12300 16384 $((size - 4096)) $((size - 4090)); do
		head -c $length whole.dat >t.dat
		run kerf import t.dat -o t.kerf
		mentions "$length: $output" "cut or damaged"
		[[ $status == 3 && -s t.kerf || $status == 2 && ! -e t.kerf ]]
		rm -f t.kerf
	done
}

@test "a format that names a missing field, on which libtraceevent can crash, is read or refused" {
	write_tracedat t.dat --print-format '"%s %s", __get_str(none), __print_symbolic(REC->none, { 1, "a" })' <<<'10 0 demo:tick n=1'
	run kerf dump t.dat
	if ((status)); then
		is_refused "cannot be read as trace.dat: the reader failed" t.dat
	else
		mentions "$output" "demo:tick n=1"
	fi
}

@test "a later version, and a packed file, are named with their remedy" {
	mixed_events | write_tracedat t.dat
	gzip -k t.dat
	is_refused "unpack it with 'gzip -d'" t.dat.gz
	printf 8 | dd of=t.dat bs=1 seek=10 conv=notrunc status=none
	is_refused "it has the version 8" t.dat
}
