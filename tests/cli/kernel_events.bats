# Choosing kernel events, disks and interrupts, and leaving tracefs as it was.
# shellcheck source=tests/cli/common.bash disable=SC2154,SC2016
source "$BATS_TEST_DIRNAME/common.bash"
# shellcheck source=tests/cli/kernel.bash
source "$BATS_TEST_DIRNAME/kernel.bash"

setup_file() {
	build_workloads asker
}

teardown() {
	[[ -z ${disk:-} ]] || losetup -d "$disk"
	[[ -z ${public:-} ]] || rm -rf "$public"
}

# Requests and bytes written so far, by the device's own count.
disk_writes() {
	awk '{ print $5, $7 * 512 }' "/sys/block/${disk#/dev/}/stat"
}

# agrees_with_disk COMMAND...
agrees_with_disk() {
	local before after
	read -ra before < <(disk_writes)
	record -e block -- "$@"
	read -ra after < <(disk_writes)
	gives '[.count, .sum, .unmatched_begin, .unmatched_end]' "[[$((after[0] - before[0])),$((after[1] - before[1])),0,0]]" \
		kerf stats trace.kerf "block.bytes where device == ${disk#/dev/} && (direction == write || direction == flush)"
}

@test "direct writes are the requests and bytes that the device counts, and their writer's" {
	needs_disk
	agrees_with_disk dd if=/dev/zero "of=$disk" bs=4k count=2500 oflag=direct status=none
	gives '[.comm, .count]' '[["dd",2500]]' kerf stats trace.kerf "duration(block where device == ${disk#/dev/} && direction == write)" --by comm
	gives .max '[1]' kerf stats trace.kerf "depth(block where device == ${disk#/dev/} && direction == write)"
}

@test "splits and merges keep the counts right" {
	needs_disk
	agrees_with_disk dd if=/dev/zero "of=$disk" bs=16M count=3 oflag=direct status=none
	holds '.[0].count > 3' kerf stats trace.kerf "block.bytes where device == ${disk#/dev/}"
	agrees_with_disk dd if=/dev/zero "of=$disk" bs=4k count=4000 conv=fsync status=none
}

@test "interrupts that meet the workload are pairs with names" {
	needs_events irq
	record -e irq -- asker rivals 100
	holds 'any(.name != null and .count > 10)' kerf stats trace.kerf 'duration(irq)' --by name
	holds 'any(.name | test("^(TIMER|SCHED|RCU)$"))' kerf stats trace.kerf softirq.self_ns --by name
}

@test "a tracepoint or a glob gives typed fields with labels, and a filter holds events back" {
	needs_events sched
	record -e 'sched:sched_process_e*' -e sched_switch --filter 'prev_state == 1' -- sh -c 'sleep 0.01; exit'
	gives '.fields.filename | sub(".*/"; "")' '["sh","sleep"]' kerf dump trace.kerf --type sched_process_exec
	holds 'length > 1 and all(.fields.prev_state == 1)' kerf dump trace.kerf --type sched_switch
	mentions "$(kerf dump trace.kerf --where 'prev_state == S')" 'prev_comm="sleep"'
}

@test "every tracepoint of this kernel can be described" {
	needs_events sched
	holds 'map(select(.kind == "tracepoint")) | length > 100 and (map(select(.holds == "")) | length) < length / 5' kerf list events
	holds 'any(.name == "sched:sched_switch") and any(.name == "sched") and all(.name + .holds | test("sched"; "i"))' kerf list events SCHED
	refuses 2 "sched_switch" kerf list events sched_swich
}

@test "wrong events and filters are refused before the workload starts" {
	needs_events sched
	refused() { refuses 125 "$1" kerf record "${@:2}" -- touch ran; }
	refused "sched_switch" -e sched_swich
	refused "write 'signal:*'" -e signal
	refused "an empty name" -e sched,,irq
	refused "--filter comes after its -e" --filter 'pid == 1'
	refused "different filters" -e sched_switch --filter 'prev_pid == 1' -e sched
	run -125 kerf record -e sched_switch --filter 'prev_pod == 1' -- touch ran
	mentions "$output" "the kernel says: Field not found, at column 10 of 'prev_pod == 1'"
	[[ ! -e ran && ! -e trace.kerf ]]
}

@test "without privilege, the error names what is needed" {
	drop_root
	! "${as_user[@]}" test -w /sys/kernel/tracing/instances || skip "this user may use tracefs"
	refuses 125 "it needs root" "${as_user[@]}" kerf record -e sched -- touch ran
	refuses 2 "it needs root" "${as_user[@]}" kerf list events
	holds 'any(.name == "-e sched" and (.available | not) and (.needs | test("root")))' "${as_user[@]}" kerf doctor
	[[ ! -e ran ]]
}

@test "doctor agrees with the recorder on each kind of event" {
	needs_events sched
	for row in sched syscall block irq irqsoff 'uprobe:asker:inner' 'kprobe:vfs_read' 'function:vfs_read' 'calls:vfs_read'; do
		kerf record -q -o /dev/null -e "$row" -- true 2>/dev/null && can=true || can=false
		echo "{\"name\": \"-e ${row%%:*}\", \"available\": $can}"
	done >tried
	holds "map({name, available}) as \$rows | $(jq -sc . tried) | all(IN(\$rows[]))" kerf doctor
}

@test "the instance and its probes go on every way out, or with the next recorder" {
	needs_events uprobe:asker:inner
	mounts=$(grep -c tracefs /proc/mounts || true)
	for signal in TERM INT HUP KILL; do
		rm -f pid
		env --default-signal kerf record -q -e sched,uprobe:asker:inner -- sh -c 'echo $$ >pid; exec sleep 60' 3>&- &
		recorder=$!
		wait_until test -s pid
		[[ -n $(traces_of $recorder) ]]
		kill -$signal $recorder
		wait $recorder || true
		[[ $signal != KILL ]] || kill "$(<pid)"
		[[ $signal != KILL ]] || record -e sched_switch -o next.kerf -- true
		same "$(traces_of $recorder)" ""
	done
	for failure in '-- /no/such/program' '-e no_such_event -- true' '-o /dev/full -- true'; do
		# shellcheck disable=SC2086
		kerf record -q -e sched,uprobe:asker:inner $failure 2>/dev/null &
		recorder=$!
		wait $recorder || true
		same "$(traces_of $recorder)" ""
	done
	same "$(grep -c tracefs /proc/mounts || true)" "$mounts"
}

@test "two recorders disturb neither each other nor the global buffer" {
	needs_events syscall
	global() { with_tracefs sh -c 'cd /sys/kernel/tracing; cat tracing_on current_tracer trace_clock set_event set_event_pid'; }
	settings=$(global)
	mkfifo go
	record -e syscall,sched -- sh -c 'asker loop 1000; read -r word <go; asker loop 1000' &
	wait_until has_begun
	record -e syscall -o other.kerf -- asker loop 333
	same "$(global)" "$settings"
	echo >go
	wait $!
	gives .count '[2000]' kerf stats trace.kerf 'duration(syscall where name == getppid)' --comm asker
	gives .count '[333]' kerf stats other.kerf 'duration(syscall where name == getppid)'
}
