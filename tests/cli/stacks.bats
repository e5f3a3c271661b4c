# Sampling stacks.
# shellcheck source=tests/cli/common.bash disable=SC2154,SC2016
source "$BATS_TEST_DIRNAME/common.bash"
# shellcheck source=tests/cli/stacks.bash
source "$BATS_TEST_DIRNAME/stacks.bash"

setup_file() {
	build_hot "$BATS_FILE_TMPDIR/hot"
	build_hot "$BATS_FILE_TMPDIR/framed" -fno-omit-frame-pointer -O0
}

@test "without root, two thirds and one third show by function and by line" {
	drop_root
	needs_stacks -g
	cp "$BATS_FILE_TMPDIR/hot" .
	"${as_user[@]}" kerf record -q -g -F 4000 -- ./hot split 400
	has_split
	has_split --by line
	gives 'select(.self_share > 0.1) | .line' "[$(line_of 'line of two thirds'),$(line_of 'line of one third')]" \
		kerf profile trace.kerf --by line
	if (($(</proc/sys/kernel/perf_event_paranoid) > 1)); then
		mentions "$(kerf profile trace.kerf)" "in user code only"
		mentions "$(kerf info trace.kerf)" perf_event_paranoid
	fi
}

@test "the weights add up to the CPU time, by rate or by period, over threads and children" {
	rests_on_timing
	needs_stacks -g
	for pace in '-F 2000' '--period 700000'; do
		# shellcheck disable=SC2086
		record $pace -- sh -c 'hot threads 100 & hot split 100; wait'
		holds '.[0] | .unit == "ns" and .self_weight > 240e6' kerf profile trace.kerf --by comm --comm hot
		holds 'length == 3' kerf profile trace.kerf --by tid --comm hot
		holds "map(.self_weight) | add < 1.5 * $(kerf stats trace.kerf 'sum(proc:exit.cpu_ns)' --value)" kerf profile trace.kerf
	done
}

@test "frame pointers lead to main, and their lack is told" {
	needs_stacks -g
	record -g -- framed deep 150 5
	mentions "$(kerf profile trace.kerf --folded)" ";main;descend;descend;descend;descend;descend;descend;split;two_thirds"
	holds 'map(select(.symbol == "descend"))[0].total_share | . > 0.8 and . <= 1' kerf profile trace.kerf
	if [[ $(uname -m) == x86_64 ]]; then
		record -g -- hot split 100
		mentions "$(notes_of kerf profile trace.kerf)" "needs record --stacks dwarf"
	fi
}

@test "copied stacks reach main through libc, without root" {
	drop_root
	needs_stacks --stacks dwarf
	cp "$BATS_FILE_TMPDIR/hot" .
	"${as_user[@]}" kerf record -q --stacks dwarf -- ./hot sort 250
	kerf profile trace.kerf --folded >stacks
	same "$(grep one_third stacks | grep -cvE '^hot;_start;.*;main;sort;qsort(_r)?;.*compare_slowly;one_third')" 0
	holds 'map(select(.symbol == "main"))[0].total_share > 0.9' kerf profile trace.kerf
	gives 'select(.total_share > 0.5) | .object' '["libc.so.6"]' kerf profile trace.kerf --callers compare_slowly --by object
}

@test "a stack that is deeper than its copy is said to be cut" {
	needs_stacks --stacks dwarf
	record --stacks dwarf,4K -- hot deep 100 100
	mentions "$(notes_of kerf profile trace.kerf)" "deeper than what was copied"
	record --stacks dwarf,40K -- hot deep 100 100
	holds 'map(select(.symbol == "main"))[0].total_share > 0.8' kerf profile trace.kerf
}

@test "two events' samples are never added, and a period weighs each" {
	needs_stacks -g
	record --stacks-on cpu-clock,page-faults -F 2000 -- hot pages 100 2000
	gives '[.event, .unit, .self_share]' '[["cpu-clock","ns",1],["page-faults",null,1]]' kerf profile trace.kerf --by pid
	mentions "$(notes_of kerf profile trace.kerf --folded)" "this shows cpu-clock; --event chooses among cpu-clock, page-faults"
	refuses 2 "but on cpu-clock, page-faults" kerf profile trace.kerf --event cycles

	record -c page-faults --period 10 -- hot pages 0 5000
	holds '.[0] | .symbol == "touch_pages" and .self_weight == 10 * .self and (.self_weight - 5000 | fabs) <= 30' \
		kerf profile trace.kerf
}

@test "a tracepoint gives a sample each time" {
	needs_stacks --stacks dwarf --stacks-on syscalls:sys_enter_clock_nanosleep
	record --stacks dwarf --stacks-on syscalls:sys_enter_clock_nanosleep -- hot naps 1
	gives '[.symbol, .total]' '[["long_nap",1],["short_nap",1]]' kerf profile trace.kerf --callers nap
}

@test "sleeps weigh their stacks, also in a part of the time" {
	rests_on_timing
	needs_stacks --off-cpu --stacks dwarf
	record --off-cpu --stacks dwarf -- hot naps 300
	holds 'map(.symbol) == ["long_nap", "short_nap"] and (.[0].total_weight | . > 590e6 and . < 800e6) and
		(.[1].total_weight | . > 290e6 and . < 500e6)' kerf profile trace.kerf --event off-cpu --callers nap
	holds '.[0] | (.symbol | test("nanosleep")) and .object == "libc.so.6"' kerf profile trace.kerf --event off-cpu
	gives '[.symbol, .total_weight]' '[["long_nap",50000000]]' \
		kerf profile trace.kerf --event off-cpu --callers nap --from 450ms --to 500ms
}

@test "--during profiles one kind of request" {
	needs_stacks -g
	build_with_kerf spans -O2 -g "$workloads/hot.c"
	record -g -F 4000 -- ./spans requests 300
	has_split
	holds '.[0].symbol == "two_thirds" and all(.symbol != "one_third")' kerf profile trace.kerf --during 'span where name == slow'
	holds '.[0].symbol == "one_third" and all(.symbol != "two_thirds")' kerf profile - --during 'span where name == quick' <trace.kerf
}

@test "a running process is sampled, with each thread once" {
	rests_on_timing
	needs_stacks -g
	hot threads 30000 3>&- &
	wait_until grep -q '^Threads:.2$' /proc/$!/status
	record -g -F 4000 -p $! -d 700ms || { kill $! && false; }
	kill $!
	has_split
	holds "length == 2 and all(.self_weight < 1.15 * $(kerf info trace.kerf --json | jq .duration_ns))" kerf profile trace.kerf --by tid
}

@test "sampling by CPU keeps to the workload, and -a takes what was running" {
	needs_root
	needs_stacks -g --counter-model core
	in_own_system 'framed split 30000 &
		kerf record -q -g -F 4000 --counter-model core -- hot split 300
		kerf record -q -g -a -o all.kerf -- hot split 200'
	has_split
	holds 'all(.comm != "framed")' kerf profile trace.kerf --by comm
	holds 'map(select(.symbol == "two_thirds") | .comm) | sort == ["framed", "hot"]' kerf profile all.kerf --by comm,symbol
}

@test "what the kernel drops is shown as lost" {
	needs_stacks --stacks dwarf
	record --no-stop --stacks dwarf --buffer 128K -- sh -c 'kill -STOP $PPID; hot split 100; kill -CONT $PPID; hot split 50'
	holds 'all(.lost == null or .lost > 50)' kerf profile trace.kerf
	mentions "$(kerf profile trace.kerf | head -n 1)" " lost"
	mentions "$(notes_of kerf profile trace.kerf --folded)" "samples are lost"
}

@test "little memory to lock makes smaller rings, and no failure" {
	drop_root
	needs_stacks --stacks dwarf
	cp "$BATS_FILE_TMPDIR/hot" .
	(ulimit -l 64 && "${as_user[@]}" kerf record -q --stacks dwarf -F 200 -- ./hot split 200)
	holds 'any(.symbol == "two_thirds" and .self > 0)' kerf profile trace.kerf
}

@test "what cannot be sampled is refused before the workload starts" {
	needs_stacks -g
	refuses 125 "perf_event_max_sample_rate" kerf record -F 100000000 -- touch started
	refuses 125 "must be 10000 at least" kerf record --period 5 -- touch started
	refuses 125 "no-such-event" kerf record --stacks-on no-such-event -- touch started
	refuses 125 "--stacks takes fp, dwarf" kerf record --stacks lbr -- touch started
	[[ ! -e started ]]
}

@test "another PID namespace's pids are not taken for the recorder's own" {
	mkdir proc
	cp /proc/stat proc
	refuses 125 "another PID namespace's --proc" kerf record -g -a --proc proc -d 10ms
}

@test "stacks are sampled on cycles" {
	needs_stacks --stacks-on cycles
	record --stacks-on cycles -F 4000 -- hot split 400
	has_split --event cycles
}

@test "a real program's hottest functions are those of perf report" {
	rests_on_timing
	needs perf
	needs_stacks -g
	seq 600000 | sed 's/.*/{"a":&,"b":[&,"x&"]}/' | head -c 4000000 | sed '$d' >rows.json
	perf record -q -F 3000 -e cpu-clock:u -o perf.data -- true || skip "perf cannot record"
	record --stacks-on cpu-clock:u -F 3001 -- perf record -q -B -N -F 3000 -e cpu-clock:u -o perf.data -- \
		sh -c 'exec jq -c "[.a + 1, .b] | tostring" rows.json >/dev/null'
	# Without comm as a key, perf drops a library's whole row if the shell was sampled in it first.
	perf report -i perf.data --stdio -q -t , --comm jq --percentage relative --sort comm,dso 2>/dev/null | tr -d ' %' |
		jq -R 'select(contains(",")) | split(",") | {(.[1]): (.[0] | tonumber / 100)}' | jq -s add >objects.json
	holds "all((.self_share - ($(<objects.json)[.object] // 0) | fabs) < 0.08)" kerf profile trace.kerf --by object --comm jq
	perf report -i perf.data --stdio -q -t , --comm jq --percentage relative -F overhead,sym --dso libjq.so.1.0.4 2>/dev/null |
		sed -n 's/.*\[\.\] \(jv[a-z_]*\|jq[a-z_]*\) *$/\1/p' | head -n 3 | jq -R . | jq -s . >names.json
	holds "map(.symbol | select(test(\"^j[vq]\")))[:10] as \$own | $(<names.json) | length == 3 and . - \$own == []" \
		kerf profile trace.kerf --comm jq
}
