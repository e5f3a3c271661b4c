# The pairs of kernel events, on traces whose every event is written out here.
# shellcheck source=tests/cli/common.bash disable=SC2154
source "$BATS_TEST_DIRNAME/common.bash"

setup_file() {
	build_workloads write_trace
}

# Standard input has the events, of these types.
kernel_trace() {
	{
		cat <<-'EOF'
			type fork proc:fork child_pid:signed child_tid:signed source=process
			type exec proc:exec comm:string source=process
			type exit proc:exit exit_code:signed cpu_ns:unsigned runq_ns:unsigned source=process
			type loss kerf:loss source:string count:unsigned until_ns:signed
			type switch sched:sched_switch prev_comm:string prev_pid:signed prev_state:signed next_comm:string next_pid:signed source=kernel
			type waking sched:sched_waking comm:string pid:signed target_cpu:signed source=kernel
			type irq irq:irq_handler_entry irq:signed name:string source=kernel
			type /irq irq:irq_handler_exit irq:signed source=kernel
			type soft irq:softirq_entry vec:unsigned source=kernel
			type /soft irq:softirq_exit vec:unsigned source=kernel
			type enter raw_syscalls:sys_enter id:signed source=kernel
			type leave raw_syscalls:sys_exit id:signed ret:signed source=kernel
			type open syscalls:sys_enter_openat dfd:signed filename:string flags:signed source=kernel
		EOF
		for call in read write close; do
			echo "type $call syscalls:sys_enter_$call fd:signed source=kernel"
		done
		for call in read write close openat; do
			echo "type /$call syscalls:sys_exit_$call ret:signed source=kernel"
		done
		for step in bio_queue split bio_backmerge bio_frontmerge getrq rq_merge rq_issue rq_requeue rq_complete; do
			echo "type ${step#*_} block:block_$step dev:unsigned sector:unsigned nr_sector:unsigned rwbs:string source=block"
		done
		cat
	} | write_trace t.kerf
}

@test "calls by number are named for the architecture that recorded them" {
	for row in x86_64:getpid aarch64:umount2 armv7l:mkdir i686:mkdir s390x:mkdir riscv128:syscall_39; do
		printf '%s\n' "fact arch string ${row%:*}" '1 7 enter 39' '2 7 leave 39 -2' | kernel_trace
		gives '[.name, .errno, .count]' "[[\"${row#*:}\",\"ENOENT\",1]]" kerf stats t.kerf 'duration(syscall)' --by name,errno
	done
}

@test "an entry that another line interrupts is unfinished, and resumed with its duration" {
	kernel_trace <<-'EOF'
		100 7 read 0
		200 8 write 1
		300 8 /write -32
		900 7 /read 5
		950 7 read 0
		960 - loss kernel 4 970
		990 7 /read -512
	EOF
	same "$(kerf dump t.kerf --type 'sys_*' 2>/dev/null | cut -c44-)" "$(
		cat <<-'EOF'
			read(0) <unfinished ...>
			write(1) = -1 EPIPE (Broken pipe) <0.000000100>
			<... read resumed> = 5 <0.000000800>
			read(0) <unfinished ...>
			<... read resumed> = ? ERESTARTSYS
		EOF
	)"
	gives '[.count, .unmatched_begin, .unmatched_end, .lost]' '[[2,1,1,4]]' kerf stats t.kerf 'duration(syscall)'
}

@test "after a loss, a descriptor stands for no file" {
	kernel_trace <<-'EOF'
		1 7 close 9
		2 7 /close 0
		10 7 open -100 /a 0
		11 7 /openat 3
		12 7 read 3
		13 7 /read 100
		20 - loss kernel 4 30
		40 7 read 3
		41 7 /read 7
	EOF
	gives '[.path, .sum]' '[[null,7],["/a",100]]' kerf stats t.kerf syscall.bytes --by path
}

@test "calls that are matched in columns give the figures of those matched one by one" {
	for seed in 1 2 3; do
		awk -v seed=$seed 'BEGIN {
			srand(seed); split("read write close", calls)
			for (time = 1; time < 30000; time += 1 + int(rand() * 3)) {
				tid = 7 + int(rand() * 3); odd = rand()
				call = tid in open && odd > 0.02 ? open[tid] : calls[1 + int(rand() * 3)]
				is_exit = (tid in open) != (odd < 0.01)
				print time, "7/" tid "/" int(rand() * 2), (is_exit ? "/" : "") call, 3
				if (is_exit) delete open[tid]; else open[tid] = call
				if (rand() < 0.002) print "flush"
				if (rand() < 0.0002) print time, "- loss kernel 1", time + 500
			} }' | kernel_trace
		for options in '--by name' '--by tid,name' '--from 9us --to 20us' '--every 7us --where name!=read'; do
			# shellcheck disable=SC2086
			figures() { kerf stats t.kerf "$1" $options --json 2>/dev/null | jq -c 'del(.measure, .stddev)'; }
			[[ $(figures 'duration(syscall)') == *'"count":'[1-9]* ]]
			same "$(figures 'duration(syscall)')" "$(figures 'duration(syscall where fd == 3 || ret == 3)')"
		done
	done
}

@test "a wait for a CPU has its cause, its waker and the CPU's holder" {
	kernel_trace <<-'EOF'
		0 7/7/0 switch a 7 1 b 8
		100 8/8/0 waking a 7 0
		150 8/8/0 switch b 8 0 c 9
		400 9/9/0 switch c 9 2 a 7
		450 7/7/0 switch a 7 1 b 8
	EOF
	gives 'select(.count > 0) | [.tid, .cause, .waker, .holder, .sum]' '[[7,"wakeup","b","c",300],[8,"preemption",null,"c",300]]' \
		kerf stats t.kerf 'duration(runq)' --by tid,cause,waker,holder
	gives 'select(.count > 0) | [.name, .state, .sum]' '[["a","S",50],["b","R",150],["c","D",250]]' \
		kerf stats t.kerf 'duration(oncpu)' --by name,state
}

@test "a turn on a CPU is split at an exec, and a wait whose end is missing is unmatched" {
	kernel_trace <<-'EOF'
		0 7 exec sh
		0 -/0/0 switch idle 0 0 sh 7
		100 7 exec cc
		400 7/7/0 switch cc 7 1 idle 0
		500 -/0/0 waking cc 7 0
		600 7/7/0 switch cc 7 1 idle 0
		700 -/0/0 waking cc 7 0
		750 -/0/0 switch idle 0 0 cc 7
		800 -/0/1 waking old 9 0
		900 9/9/1 switch old 9 1 idle 0
	EOF
	gives 'select(.count > 0) | [.comm, .name, .sum]' '[["cc","cc",300],["sh","sh",100]]' \
		kerf stats t.kerf 'duration(oncpu)' --by comm,name
	gives '[.count, .unmatched_begin]' '[[1,1]]' kerf stats t.kerf 'duration(runq)'
}

@test "sleeps go on being told after an exec from a second thread" {
	kernel_trace <<-'EOF'
		fact command_pid signed 7
		0 - fork 7 7
		0 7 exec job
		0 7 fork 7 8
		1ms -/0/0 switch idle 0 0 job 7
		1ms -/0/1 switch idle 0 0 job 8
		2ms 7/7/0 switch job 7 32 idle 0
		3ms 7 exec next
		4ms 7/7/1 read 3
		4ms 7/7/1 switch next 7 1 idle 0
		404ms -/0/1 switch idle 0 0 next 7
		404ms 7/7/1 /read 1
		405ms 7 exit 0 5000000 0
	EOF
	holds 'map(select(.section == "sleep") | [.call, .duration_ns]) == [["read",400e6]]' kerf explain t.kerf
}

@test "dump selects calls by what their pairs have, and says how" {
	printf '%s\n' '1 7 open -100 /a 0' '2 7 /openat -2' '3 7 open -100 /b 0' '4 7 /openat 3' | kernel_trace
	same "$(kerf dump t.kerf --during 'syscall where errno == ENOENT' | cut -c44-)" \
		'openat(-100, "/a", 0) = -1 ENOENT (No such file or directory) <0.000000001>'
	run -2 kerf dump t.kerf --where 'errno == ENOENT'
	mentions "$output" "--during 'syscall where ...'"
	refuses 2 "write duration(syscall)" kerf stats t.kerf 'count(syscall)'
}

@test "requests that are merged, split, requeued and completed in parts are counted once" {
	kernel_trace <<-'EOF'
		fact device:0:5 string disk
		10 7 queue 5 100 8 W
		11 7 getrq 5 100 8 W
		12 7 queue 5 108 8 W
		13 7 backmerge 5 108 8 W
		14 7 queue 5 92 8 W
		15 7 frontmerge 5 92 8 W
		16 7 queue 5 116 8 W
		17 7 getrq 5 116 8 W
		18 7 merge 5 116 8 W
		20 - issue 5 92 32 W
		21 - requeue 5 92 32 W
		30 - issue 5 92 32 W
		40 - complete 5 92 16 W
		50 - complete 5 108 16 W
		60 8 queue 5 1000 48 R
		61 8 split 5 1000 1032 R
		62 8 getrq 5 1000 32 R
		63 8 getrq 5 1032 16 R
		64 8 issue 5 1000 32 R
		65 8 issue 5 1032 16 R
		70 - complete 5 1032 16 R
		80 - complete 5 1000 32 R
	EOF
	gives '[.pid, .device, .direction, .bytes, .merges, .requeues, .queue_ns, .device_ns, .sum]' \
		'[[7,"disk","write",16384,3,1,20,20,40],[8,"disk","read",8192,0,0,5,5,10],[8,"disk","read",16384,0,0,4,16,20]]' \
		kerf stats t.kerf 'duration(block)' --by pid,device,direction,bytes,merges,requeues,queue_ns,device_ns
	gives .max '[2]' kerf stats t.kerf 'depth(block where direction == read)'
}

@test "a soft interrupt's own time is without the hard ones on its CPU" {
	kernel_trace <<-'EOF'
		0 -/0/0 soft 3
		10 -/0/0 irq 24 eth0
		15 -/0/1 irq 25 disk
		30 -/0/0 /irq 24
		90 -/0/1 /irq 25
		100 -/0/0 /soft 3
	EOF
	gives .sum '[80,100]' kerf stats t.kerf softirq.self_ns 'duration(softirq)'
	gives '[.name, .sum]' '[["disk",75],["eth0",20]]' kerf stats t.kerf 'duration(irq)' --by name
}

@test "a process sleeps while all its threads do, in the call of the one that wakes first" {
	kernel_trace <<-'EOF'
		fact command_pid signed 7
		0 - fork 7 7
		0 7 exec job
		0 7 fork 7 8
		1 7 close 9
		2 7 /close 0
		1ms -/0/0 switch idle 0 0 job 7
		1ms -/0/1 switch idle 0 0 job 8
		2ms 7/7/0 write 1
		2ms 7/7/0 switch job 7 1 idle 0
		3ms 7/8/1 open -100 /slow 0
		3ms 7/8/1 /openat 3
		100ms 7/8/1 read 3
		100ms 7/8/1 switch job 8 2 server 20
		500ms 20/20/1 waking job 8 1
		500ms 20/20/1 switch server 20 1 job 8
		500ms 7/8/1 /read 1
		510ms 7 exit 0 110000000 0
	EOF
	holds 'map(select(.section == "sleep") | [.kind, .call, .path, .waker, .duration_ns]) == [["uninterruptible","read","/slow","server",400e6]]' \
		kerf explain t.kerf
	mentions "$(kerf explain t.kerf | tr -s '\n ' ' ')" "job in read on /slow, uninterruptibly, woken by server"
}
