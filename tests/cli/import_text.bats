# The text of ftrace, trace-cmd and atrace.
# shellcheck source=tests/cli/foreign.bash disable=SC2154
source "$BATS_TEST_DIRNAME/foreign.bash"

@test "a line may have a group, flags, an instance, and any name" {
	cat >t.txt <<-'EOF'
		Web Content-2711 (-----) [003] 26186.336632: ev: k=a=b
		   kworker/0:1-ev-12    (   10) [000] d.h2. 26186.336633: ev: k=2
		disk:            a [1] b-13 [001] 26186.336634500: ev: k=3
		           <...>-14 [002] .... 26186.336635: ev: k=4
		          <idle>-0       2d.s4. 26186.336636: ev: k=5
	EOF
	gives '[.time_ns, .pid, .tid, .cpu, .comm, .fields[]]' \
		'[[0,2711,2711,3,"Web Content","a=b"],[1000,10,12,0,"kworker/0:1-ev",2],[2500,13,13,1,"a [1] b",3,"disk"],[3000,14,14,2,null,4],[4000,null,0,2,null,5]]' \
		kerf dump t.txt
}

@test "the latency format has its times in microseconds" {
	cat >t.txt <<-'EOF'
		# tracer: irqsoff
		    bash-7       3d.h2    2us+: irq_handler_entry: irq=4 name=uart
		    bash-7      12d.h2   15us : inner <-outer
		    bash-7       3d.h2  115us!: irq_handler_exit: irq=4 ret=handled
	EOF
	pairs_are irq '[["uart",1,113000]]' t.txt
	gives '[.cpu, .fields[]]' '[[12,"inner","outer"]]' kerf dump t.txt --type function
}

@test "values get their kinds, and a name of digits stays text" {
	echo 'a-1 [0] 1.0: ev: first words n=-5 pad=007 real=1.50 big=18446744073709551615 at=0xffff888000000000 comm=123 took=9 [ns] path=/a b' >t.txt
	same "$(kerf dump t.txt --json | sed 's/.*"fields"://')" \
		'{"text":"first words","n":-5,"pad":7,"real":1.5,"big":18446744073709551615,"at":"0xffff888000000000","comm":"123","took":9,"path":"/a b"}}'
}

@test "the kernel's forms and those of trace-cmd's plug-ins give the same pairs" {
	cat >kernel.txt <<-'EOF'
		a-7 [000] .... 1.000010: sys_read(fd: 3, buf: 7ffe0bab, count: 10)
		a-7 [000] d... 1.000020: sched_waking: comm=b: c pid=8 prio=120 target_cpu=000
		a-7 [000] d... 1.000023: sched_switch: prev_comm=a prev_pid=7 prev_prio=120 prev_state=R+ ==> next_comm=b: c next_pid=8 next_prio=120
		b: c-8 [000] d... 1.000030: softirq_entry: vec=3 [action=NET_RX]
		b: c-8 [000] d... 1.000032: softirq_exit: vec=3 [action=NET_RX]
		b: c-8 [000] d... 1.000040: block_rq_issue: 8,0 WS 4096 () 123 + 8 [b: c]
		b: c-8 [000] d... 1.000046: block_rq_complete: 8,0 WS () 123 + 8 [0]
		b: c-8 [000] d... 1.000050: sched_switch: prev_comm=b: c prev_pid=8 prev_prio=120 prev_state=S ==> next_comm=a next_pid=7 next_prio=120
		a-7 [000] .... 1.000060: sys_read -> 0xfffffffffffffff5
	EOF
	sed -E 's/sys_read\(.*/sys_enter_read: fd: 0x00000003, buf: 0x7ffe0bab, count: 0x00000010/
		s/sys_read -> /sys_exit_read: /
		s/comm=(.*) pid=8 prio=120 target_cpu=/\1:8 [120] CPU:/
		s/prev_comm=(.*) prev_pid=(.) prev_prio=120 prev_state=(.*) ==> next_comm=(.*) next_pid=(.).*/\1:\2 [120] \3 ==> \4:\5 [120]/' kernel.txt >plugins.txt
	for file in kernel.txt plugins.txt; do
		gives '[.name, .errno, .sum]' '[["read","EAGAIN",50000]]' kerf stats $file 'duration(syscall)' --by name,errno
		gives '[.comm, .cause, .sum]' '[["a","preemption",27000],["b: c","wakeup",3000]]' kerf stats $file 'duration(runq)' --by comm,cause
		gives .sum '[27000,6000]' kerf stats $file 'duration(oncpu)' 'duration(block)'
		pairs_are softirq '[["NET_RX",1,2000]]' $file
		gives '.fields | [.fd, .count]' '[[3,16]]' kerf dump $file --type sys_enter_read
	done
}

@test "forks, execs and exits make a tree, and raw calls pairs" {
	cat >t.txt <<-'EOF'
		sh-7 [000] 1.000010: task_newtask: pid=8 comm=sh clone_flags=3d0f00 oom_score_adj=0
		sh-7 [000] 1.000011: sched_process_fork: comm=sh pid=7 child_comm=sh child_pid=8
		sh-7 [000] 1.000020: sched_process_fork: comm=sh pid=7 child_comm=sh child_pid=9
		cat-9 [001] 1.000030: sched_process_exec: filename=/bin/cat pid=9 old_pid=9
		cat-9 [001] 1.000031: sys_enter: NR 0 (3, 7ffe, 40, 0, 0, 0)
		cat-9 [001] 1.000035: sys_exit: NR 0 = 5
		cat-9 [001] 1.000040: sched_process_exit: comm=cat pid=9 prio=120
	EOF
	tree_is '[[7,"sh",null],[9,"cat",7]]' t.txt
	gives '[.comm, .ret, .sum]' '[["cat",5,4000]]' kerf stats t.txt 'duration(syscall)' --by comm,ret
}

@test "atrace's markers are spans and counters, and a message with a hash an assignment" {
	cat >t.txt <<-'EOF'
		app-7 [000] 1.000010: tracing_mark_write: B|7|draw
		app-8 [001] 1.000011: tracing_mark_write: B|7|other | thread
		app-7 [000] 1.000012: print: tracing_mark_write: B|7|measure
		app-7 [000] 1.000015: tracing_mark_write: E|7
		app-7 [000] 1.000016: tracing_mark_write: S|7|load|1
		app-7 [000] 1.000020: tracing_mark_write: E
		app-8 [001] 1.000031: tracing_mark_write: E|7
		app-8 [001] 1.000046: tracing_mark_write: F|7|load|1
		app-8 [001] 1.000047: tracing_mark_write: C|7|frames|-3
		app-8 [001] 1.000050: tracing_mark_write: #disk.queue = 1
		app-8 [001] 1.000051: my_driver_irq: #disk.queue += 2
		app-8 [001] 1.000052: bprint:               my_driver_irq: #disk.queue += 4
	EOF
	spans_are '[["draw",1,10000],["load",1,30000],["measure",1,3000],["other | thread",1,20000]]' t.txt
	gives '[.count, .max]' '[[1,-3],[3,7]]' kerf stats t.txt counters.frames disk.queue
	gives .events '[12]' kerf info t.txt
}

@test "over 1,048,576 open spans are refused" {
	seq 1048577 | sed 's/.*/a-7 [0] 1.0: tracing_mark_write: B|7|a/' >t.txt
	is_refused "over 1048576 spans are open at once" t.txt
}

@test "a function graph has its own durations, with times or without" {
	cat >timed.txt <<-'EOF'
		# tracer: function_graph
		 1.000010 |   0)    app-7    |               |  outer() {
		 1.000011 |   0)    app-7    |   0.250 us    |    leaf();
		 1.000012 |   0)    app-7    |               |    /* #depth = 2 */
		 1.000022 |   0)    app-7    | + 12.125 us   |  }
	EOF
	sed -E 's/^ 1\.[0-9]* \|//' timed.txt >untimed.txt
	cat >report.txt <<-'EOF'
		app-7 [000] 1.000010: funcgraph_entry:                   |  outer() {
		app-7 [000] 1.000011: funcgraph_entry:        0.250 us   |    leaf();
		app-7 [000] 1.000022: funcgraph_exit:       + 12.125 us  |  }
	EOF
	for file in timed.txt untimed.txt report.txt; do
		pairs_are function '[["leaf",1,250],["outer",1,12125]]' $file
	done
	gives .max '[2]' kerf stats timed.txt depth
	mentions "$(kerf info untimed.txt 2>&1)" "its function graph has no times"
}

@test "a stack is one event, in each of its forms" {
	printf '%b\n' 'a-7 [000] 1.1: <stack trace>' ' => inner' ' => outer' \
		'a-7 [000] 1.2: kernel_stack:         <stack trace >' '=> inner (ffff0001)' '=> outer (ffff0002)' \
		'a-7 [000] 1.3: kernel_stack:         \t=> user_path' '\t=> outer' \
		'a-7 [000] 1.4: <user stack trace>' ' =>  <00007f01>' >t.txt
	gives '[.type] + .fields.functions' \
		'[["kernel_stack","inner","outer"],["kernel_stack","inner","outer"],["kernel_stack","user_path","outer"],["user_stack","<00007f01>"]]' kerf dump t.txt
}

@test "lost and overwritten events are losses" {
	cat >t.txt <<-'EOF'
		# entries-in-buffer/entries-written: 4/104   #P:2
		a-7 [000] 1.000010: irq_handler_entry: irq=4 name=uart
		CPU:0 [LOST 12 EVENTS]
		a-7 [000] 1.000020: irq_handler_exit: irq=4
		a-8 [001] 1.000030: ev: n=1
		CPU:1 [EVENTS DROPPED]
		a-8 [001] 1.000040: ev: n=2
	EOF
	gives '[.time_ns, .cpu, .fields.count, .fields.until_ns]' '[[0,null,100,20000],[0,0,12,10000],[20000,1,null,30000]]' kerf dump t.txt --type kerf:loss
	gives .count '[0]' kerf stats t.txt 'count(duration(irq))'
}

@test "line ends, a byte-order mark, blank lines, a preamble, gzip and a pipe change nothing" {
	printf '%s\n' 'a-7 [000] 1.2: tracing_mark_write: B|7|draw' 'a-7 [000] 1.3: <stack trace>' ' => inner' ' => outer' \
		'a-7 [000] 1.1: ev: n=1 text=end' 'a-7 [000] 1.4: tracing_mark_write: E' >t.txt
	kerf dump t.txt --json >wanted
	same "$(jq -sc 'map(.type)' wanted)" '["ev","tracing_mark_write","kernel_stack","tracing_mark_write"]'
	for change in 's/$/\r/' '1s/^/\xef\xbb\xbf/' 'G' 's/$/ \t/' '1i capturing trace... done\nTRACE:\n' \
		's/$/\r\n\r/;1s/^/\xef\xbb\xbfFrom the lab:\r\n/'; do
		sed "$change" t.txt >other.txt
		kerf dump other.txt --json | diff wanted -
		gzip <other.txt | kerf dump - --json | diff wanted -
	done
	tr '\n' '\r' <t.txt | head -c -1 | kerf dump - --json | diff wanted -
	same "$(ls tmp)" ""
}

@test "lines that are not understood are counted, and the first is shown as text" {
	printf '%b\n' 'a-7 [000] 1.1: ev: n=1' 'what \e[31m' 'a-7 [000] 1.2: ev: n=\0' 'a-7 [000] 1.3: ev: n=3' >t.txt
	printf 'a-7 [000] 1.4: ev: n=%0262144d\n' 4 >>t.txt
	warns '3 lines are not understood; the first is line 2: what \x1b[31m' kerf dump t.txt --json >events
	same "$(jq -sc 'map(.fields.n)' events)" '[1,3]'
	printf '# tracer: nop\n7 0 1100000000 299\n' >t.txt
	warns '1 line is not understood; the first is line 2' kerf info t.txt
}

@test "a cut gzip file gives what is whole, and a loss" {
	seq 20000 | sed 's/.*/a-7 [000] &.0: ev: n=&/' | gzip >whole.gz
	head -c 30000 whole.gz >t.gz
	warns "it is cut or damaged" kerf stats t.gz ev.n --json >stats.json
	jq -se '.[0] | .count > 1000 and .count < 20000 and .max == .count and .sum == .count * (.count + 1) / 2' stats.json
	jq -e '.lost == null and has("lost")' stats.json
}

@test "formats that Kerf does not read are named, with what converts them" {
	printf 'PERFILE2\x68\0\0\0' >file
	is_refused "perf.data; convert it with 'perf data convert" file
	echo 'a-7 [000] 1.1: ev: n=1' | iconv -t UTF-16 >file
	is_refused "iconv -f UTF-16" file
	printf '\n\2\x08\0%.0s' {1..6} >file
	is_refused "a Perfetto trace; convert it with 'traceconv json" file
	tar -cf file.tar file
	is_refused "a tar archive" file.tar
	echo "Dear reader," >file
	is_refused "is not a Kerf trace, nor one that Kerf imports" file
	: >file
	is_refused "is empty" file
}

@test "an import that fails leaves the output as it was, and never takes the input's place" {
	seq 50000 | sed 's/.*/a-7 [000] 1.&: ev: n=&&&/' >t.txt
	mkdir out
	echo before >out/t.kerf
	refuses 2 "File too large" prlimit --fsize=8192 kerf import t.txt -o out/t.kerf
	same "$(ls out) $(<out/t.kerf)" "t.kerf before"
	refuses 2 "is the input" kerf import t.txt -o ./t.txt
	kerf import t.txt -o - >t.kerf
	refuses 2 "is a Kerf trace already" kerf import t.kerf -o again.kerf
}

@test "a folder of other tools' files is one of runs" {
	mkdir runs
	echo 'a-7 [000] 1.1: ev: n=1' >runs/1.txt
	echo 'a-7 [000] 1.1: ev: n=2' | kerf import - -o runs/2.kerf
	gives '[.file, .sum]' '[["runs/1.txt",1],["runs/2.kerf",2]]' kerf stats runs ev.n --by file
}

@test "a disk's error is no command, a hashed pointer no decimal, and a counter is not capped" {
	cat >t.txt <<-'EOF'
		a-7 [000] 1.1: block_rq_complete: 8,0 WS () 123 + 8 [-5]
		a-7 [000] 1.2: kfree: ptr=0000000012345678
		a-7 [000] 1.3: tracing_mark_write: C|7|large|18446744073709551615
		a-7 [000] 1.4: tracing_mark_write: C|7|vast|-1000000000000000000000000000000000000000000
	EOF
	gives '.fields | [.error, .comm]' '[[-5,null]]' kerf dump t.txt --type block_rq_complete
	gives .fields.ptr '["0000000012345678"]' kerf dump t.txt --type kfree
	mentions "$(kerf stats t.txt counters.large --json)" '"max":18446744073709551615'
	holds '.[0].max == -1e42' kerf stats t.txt counters.vast
}
