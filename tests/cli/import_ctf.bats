# CTF traces whose every event is written out here.
# shellcheck source=tests/cli/foreign.bash disable=SC2154
source "$BATS_TEST_DIRNAME/foreign.bash"

write_ctf() {
	needs_format libbabeltrace2
	model write_ctf "$@"
}

# ticks CPU FROM TO: an event for each number, at that time.
ticks() {
	for ((n = $2; n <= $3; n++)); do
		echo "$n $1 tick n=$n"
	done
}

@test "values are exact in either byte order, and the clock gives the wall time" {
	for order in "" --big-endian; do
		write_ctf "t$order" $order <<<'5 3 probe low=-9223372036854775808 text="é x" list=[1,-2]'
		same "$(kerf dump "t$order" --json | sed 's/.*"type"://')" \
			'"probe","pid":null,"tid":null,"cpu":3,"comm":null,"fields":{"low":-9223372036854775808,"text":"é x","_list_length":2,"list":[1,-2]}}'
		mentions "$(kerf info "t$order")" "2023-11-14T22:13:20.000000005"
	done
}

@test "events without a thread get it from the switches and the state dump, and make a tree" {
	write_ctf t <<-'EOF'
		10 0 syscall_entry_read fd=3
		20 0 lttng_statedump_process_state tid=1 pid=1 ppid=0 name=init
		21 0 lttng_statedump_process_state tid=7 pid=7 ppid=1 name=sh
		22 0 lttng_statedump_process_state tid=8 pid=7 ppid=1 name=helper
		30 0 syscall_exit_read ret=5
		40 0 sched_process_fork parent_comm=sh parent_tid=7 parent_pid=7 child_comm=sh child_tid=9 child_pid=9
		45 0 sched_waking comm=sh tid=9 target_cpu=0
		50 0 sched_switch prev_comm=sh prev_tid=7 prev_state=1 next_comm=sh next_tid=9
		60 0 sched_process_exec filename=/bin/cat tid=9 old_tid=9
		70 0 syscall_entry_openat dfd=-100 filename=/none
		77 0 syscall_exit_openat ret=-2
		80 0 irq_handler_entry irq=4 name=uart
		83 0 irq_handler_exit irq=4 ret=1
		84 0 irq_softirq_entry vec=1
		86 0 irq_softirq_exit vec=1
		90 0 sched_process_exit comm=cat tid=9
		95 0 sched_switch prev_comm=cat prev_tid=9 prev_state=64 next_comm=helper next_tid=8
		96 0 syscall_entry_close fd=3
		99 0 syscall_exit_close ret=0
	EOF
	tree_is '[[1,"init",null],[7,"sh",1],[9,"cat",7]]' t
	gives '[.name, .comm, .pid, .tid, .errno, .sum]' '[["close","sh",7,8,null,3],["openat","cat",9,9,"ENOENT",7],["read","sh",7,7,null,20]]' \
		kerf stats t 'duration(syscall)' --by name,comm,pid,tid,errno
	pairs_are irq '[["uart",1,3]]' t
	pairs_are softirq '[["TIMER",1,2]]' t
	gives .sum '[5,45]' kerf stats t 'duration(runq)' 'duration(oncpu)' --pid 9
	gives '[.events, .lost]' '[[19,0]]' kerf info t
}

@test "the one exit_syscall of an old LTTng ends its own thread's call" {
	write_ctf t <<-'EOF'
		5 0 exit_syscall ret=0
		10 0 sys_read fd=3
		20 0 sched_switch prev_comm=a prev_tid=7 prev_state=1 next_comm=b next_tid=8
		30 0 compat_sys_open filename=/none
		34 0 exit_syscall ret=-2
		40 0 sched_switch prev_comm=b prev_tid=8 prev_state=1 next_comm=a next_tid=7
		50 0 exit_syscall ret=9
	EOF
	pairs_are syscall '[["open",1,4],["read",1,40]]' t
	gives '[.count, .unmatched_end]' '[[2,1]]' kerf stats t 'duration(syscall)'
	gives '[.tid, .sum]' '[[8,4]]' kerf stats t 'duration(syscall where errno == ENOENT)' --by tid
	mentions "$(kerf dump t)" 'open("/none") = -1 ENOENT'
}

@test "a message of tracef that starts with a hash is an assignment" {
	write_ctf t --domain ust --context "vpid vtid procname" <<-'EOF'
		10 0 lttng_ust_tracef:event vpid=7 vtid=8 procname=app msg='#disk.queue = 3'
		20 0 lttng_ust_tracef:event vpid=7 vtid=8 procname=app msg='disk.queue = 100'
		30 1 lttng_ust_tracef:event vpid=7 vtid=7 procname=app msg='#disk.queue += 2'
	EOF
	gives '[.comm, .pid, .count, .max]' '[["app",7,2,5]]' kerf stats t disk.queue --by comm,pid
	gives .events '[3]' kerf info t
}

@test "nested folders, rotated parts and clocks with other offsets are one trace" {
	uuid=2a6422d0-6cee-11e0-8c08-cb07d7b3a564
	ticks 0 1 2 | write_ctf t/archives/1/kernel --uuid $uuid
	ticks 0 3 4 | write_ctf t/archives/2/kernel --uuid $uuid
	write_ctf t/ust/uid/0/64-bit --domain ust --offset 1699999999 <<<'1000000002 1 tock n=9'
	gives '[.time_ns, .fields.n] | select(.[1] != 2)' '[[0,1],[1,9],[2,3],[3,4]]' kerf dump t
}

@test "metadata is found 10 folders down, and no further" {
	ticks 0 1 2 | write_ctf "t/$(seq -s / 10)"
	gives .events '[2]' kerf info t
	mkdir above && mv t above
	is_refused "not one CTF trace" above
}

@test "time that steps back loses no event" {
	{ ticks 0 100 102 && ticks 0 98 98 && ticks 0 104 107 && ticks 1 99 99; } | write_ctf t
	gives .fields.n '[98,99,100,101,102,104,105,106,107]' kerf dump t
}

@test "discarded events are a loss, across which no pair is made and no thread is guessed" {
	write_ctf t <<-'EOF'
		5 0 sched_switch prev_comm=b prev_tid=8 prev_state=1 next_comm=a next_tid=7
		10 0 irq_handler_entry irq=4 name=uart
		12 0 irq_handler_exit irq=4
		20 0 irq_handler_entry irq=4 name=uart
		0 0 lose count=6
		90 0 irq_handler_exit irq=4
	EOF
	gives '[.count, .sum, .lost]' '[[1,2,6]]' kerf stats t 'duration(irq)'
	gives .tid '[7,null]' kerf dump t --type irq_handler_exit
}

@test "a stream that is cut anywhere gives its whole packets, and the other streams all" {
	{ ticks 0 1 12 && ticks 1 21 22; } | write_ctf whole
	for row in 10:2 139:2 150:6 279:6 290:10 419:10; do
		rm -rf t && cp -r whole t
		truncate -s "${row%:*}" t/channel_0
		warns "t/channel_0 is cut or damaged" kerf info t --json >info.json
		same "${row%:*}:$(jq .events info.json)" "$row"
	done
	warns "cut or damaged" kerf stats t tick.n --from 10ns --json >stats.json
	same "$(jq -c '[.count, .lost]' stats.json)" '[2,null]'
	same "$(ls tmp)" ""
}

@test "damage in a packet's header or among its events ends that stream alone" {
	{ ticks 0 1 12 && ticks 1 21 22; } | write_ctf whole
	for row in 280:10 220:7; do
		rm -rf t && cp -r whole t
		printf 'XXXX' | dd of=t/channel_0 bs=1 seek="${row%:*}" conv=notrunc status=none
		warns "cut or damaged" kerf dump t --type tick --json >events
		same "$(jq -sc 'map(.fields.n) | .[:4] + .[-2:]' events)" '[1,2,3,4,21,22]'
		(($(wc -l <events) <= ${row#*:}))
	done
}

@test "damaged metadata is refused, or left out where there is another trace" {
	ticks 0 1 2 | write_ctf t/bad
	truncate -s 300 t/bad/metadata
	is_refused "its metadata is cut or damaged" t
	ticks 0 1 3 | write_ctf t/good
	warns "t/bad is cut or damaged, and left out" kerf import t -o t.kerf
	gives .events '[3]' kerf info t.kerf
}

@test "a part whose metadata is empty, or whose folder is closed to the user, is told" {
	TMPDIR=/tmp drop_root
	ticks 0 1 2 | write_ctf t/bad
	ticks 0 1 3 | write_ctf t/good
	chmod -R a+rX t
	chmod 0 t/bad
	TMPDIR=/tmp run "${as_user[@]}" kerf info t
	chmod 755 t/bad
	mentions "$output" "t/bad or its metadata cannot be read"
	: >t/bad/metadata
	warns "t/bad or its metadata cannot be read" kerf import t -o t.kerf
	gives .fields.count '[null]' kerf dump t.kerf --type kerf:loss
}

@test "CTF 2 and a trace's single files are named" {
	ticks 0 1 2 | write_ctf t
	is_refused "one stream of a CTF trace; give the folder" t/channel_0
	is_refused "the metadata of a CTF trace; give the folder" t/metadata
	printf '\x1e{"type": "preamble", "version": 2}\n' >t/metadata
	is_refused "it is CTF 2" t
}
