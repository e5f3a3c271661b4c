# Counts that are scaled, and the metrics that come of them, on made-up traces and PMUs.
# shellcheck source=tests/cli/common.bash disable=SC2154,SC2016
source "$BATS_TEST_DIRNAME/common.bash"
# shellcheck source=tests/cli/processes.bash
source "$BATS_TEST_DIRNAME/processes.bash"
# shellcheck source=tests/cli/pmus.bash
source "$BATS_TEST_DIRNAME/pmus.bash"

setup_file() {
	build_workloads write_trace
}

# counted FILE 'NAME VALUE [ENABLED RUNNING [SCALE [UNIT]]]'...: one process with these counts.
counted() {
	local count
	{
		life - 10 0 100 50 work
		for count in "${@:2}"; do
			[[ $count == *' '*' '* ]] || count+=' 100 100'
			echo "99ms 10 counter $count"
		done
	} | sort -sn | process_trace "$1"
}

# has_shares WANTED: retiring, front end, back end and bad speculation, the same in each command.
has_shares() {
	local shares='[.retiring, .frontend_bound, .backend_bound, .bad_speculation] | map(. * 1e6 | round / 1e6)'
	gives ".metrics | $shares" "[$1]" kerf tree t.kerf --comm work
	holds "map({(.measure): .value}) | add | $shares == $1" \
		kerf stats t.kerf retiring frontend_bound backend_bound bad_speculation
	holds "map(select(.section == \"metric\") | {(.name): .value}) | add | $shares == $1" kerf explain t.kerf
	holds '.[0].metrics | del(.ipc) | add - 100 | fabs < 1e-9' kerf tree t.kerf --comm work
}

@test "a counter that ran for a part of its time is scaled up and marked, and one that never ran is no 0" {
	counted t.kerf 'a 1000 100 25' 'b 0 100 0' "c $((1 << 50)) $((1 << 40)) $((1 << 39))" 'd 0 100 100'
	gives '[.counters, .counters_estimated]' "[[{\"a\":4000,\"b\":null,\"c\":$((1 << 51)),\"d\":0},[\"a\",\"c\"]]]" \
		kerf tree t.kerf --comm work
	gives '[.sum, .estimated]' "[[4000,true],[$((1 << 51)),true],[0,false]]" \
		kerf stats t.kerf 'counter(a)' 'counter(c)' 'counter(d)'
	refuses 2 "b was never counted" kerf stats t.kerf 'counter(b)'
	same "$(kerf tree t.kerf --comm work --columns a,b,d | sed -n '2s/  */ /gp')" "~4000 not counted 0"
	mentions "$(kerf stats t.kerf 'counter(a)')" "an estimate"
	run --separate-stderr -0 kerf stats t.kerf 'sum(counter(a))' --value
	mentions "$output $stderr" "4000 kerf: sum(counter(a)) is an estimate"
}

@test "random reads come to the sums and ratios of a model" {
	for seed in 1 2 3 4 5; do
		python3 "$KERF_SOURCE/tests/model/counts.py" $seed
	done
}

@test "Intel's top-down shares, before Ice Lake and since" {
	counted t.kerf 'topdown-total-slots 2000 100 100 2' 'topdown-slots-issued 1800' 'topdown-slots-retired 1500' \
		'topdown-fetch-bubbles 600' 'topdown-recovery-bubbles 25 100 100 4'
	has_shares '[37.5,15,37.5,10]'
	counted t.kerf 'slots 1003' 'topdown-retiring 400' 'topdown-bad-spec 100' 'topdown-fe-bound 200' 'topdown-be-bound 300'
	has_shares '[40,20,30,10]'
	mentions "$(kerf explain t.kerf)" "Bottleneck     No stall stands out"
}

@test "AMD's top-down shares, of which the other thread has one too" {
	counted t.kerf 'total_dispatch_slots 1000 100 100 6' 'de_no_dispatch_per_slot.no_ops_from_frontend 900' \
		'de_no_dispatch_per_slot.backend_stalls 1200 100 50' 'de_no_dispatch_per_slot.smt_contention 600' \
		'de_src_op_disp.all 2100' 'ex_ret_ops 1500'
	has_shares '[25,15,40,10]'
	gives .counters_estimated '[["de_no_dispatch_per_slot.backend_stalls","backend_bound"]]' kerf tree t.kerf --comm work
	mentions "$(kerf explain t.kerf | tr -s ' \n' ' ')" "The back end: instructions wait for memory or for an execution unit (~40.0% of"
}

@test "Arm's top-down shares" {
	counted t.kerf 'total_slots 1000 100 100 8' 'stall_slot 4800' 'stall_slot_frontend 1200' 'stall_slot_backend 3600' \
		'op_spec 4000' 'op_retired 3000'
	has_shares '[30,15,45,10]'
}

@test "a term that the kernel leaves to the user must be given" {
	make_pmu sys soft 1 event=config:0-7 core=config1:0-7
	add_event sys soft faults_of 'event=5,core=?'
	refuses 125 "give a value for core" kerf record -q --sys sys -c soft/faults_of/ -o trace.kerf -- true
	record --sys sys -c soft/faults_of,core=0/u -- true
}

@test "the set topdown takes each vendor's events, and they give the shares" {
	kerf record -q -o /dev/null -c minor-faults:k -- true || skip "the kernel's share cannot be counted"
	# These PMUs are the kernel's software one under other names, whose event 5 is a minor fault.
	make_pmu new cpu 1 event=config:0-7
	for name in slots topdown-{retiring,bad-spec,fe-bound,be-bound}; do add_event new cpu "$name" event=5; done
	make_pmu old cpu 1 event=config:0-7
	add_event old cpu topdown-total-slots event=5 4
	for name in topdown-{slots-issued,slots-retired,fetch-bubbles,recovery-bubbles}; do add_event old cpu "$name" event=5; done
	make_pmu arm armv8_pmuv3_0 1 event=config:0-15
	mkdir "arm/$devices/armv8_pmuv3_0/caps"
	echo 0x00000004 >"arm/$devices/armv8_pmuv3_0/caps/slots"
	echo 0-4095 >"arm/$devices/armv8_pmuv3_0/cpus"
	for name in cpu_cycles stall_slot_{front,back}end op_retired; do add_event arm armv8_pmuv3_0 "$name" event=5; done
	for name in stall_slot op_spec; do add_event arm armv8_pmuv3_0 "$name" event=5 2; done
	mkdir proc
	cp /proc/stat proc
	echo "vendor_id : Unheard" >proc/cpuinfo
	for sys in new old arm; do
		record --sys $sys --proc proc -i 0 -c topdown -- true
		gives '.metrics | [.retiring, .frontend_bound, .backend_bound, .bad_speculation]' '[[25,25,25,25]]' kerf tree trace.kerf
	done

	make_pmu amd cpu 1 event=config1:0-11 umask=config1:16-23
	printf 'vendor_id\t: AuthenticAMD\ncpu family\t: 25\nmodel\t\t: 97\n' >proc/cpuinfo
	holds 'map(select(.name == "retiring"))[0] | .available and (.meaning | contains("ex_ret_ops"))' kerf list counters retiring --sys amd --proc proc
	printf 'vendor_id\t: AuthenticAMD\ncpu family\t: 25\nmodel\t\t: 1\n' >proc/cpuinfo
	holds 'map(select(.name == "retiring")) | .[0].available == false' kerf list counters retiring --sys amd --proc proc
}

two_programs() {
	{
		life - 10 0 100 1 sh
		life 10 11 1 50 40 fast
		life 10 12 1 90 80 slow
		echo "fact counters string ipc,branch"
		[[ -z ${3:-} ]] || printf "99ms 10 counter %s 1 1\n" "instructions $3" "cycles $3"
		echo "20ms 11 counter instructions 1000 10 10"
		echo "20ms 11 counter cycles 500 10 10"
		echo "49ms 11 counter instructions 3000 20 20"
		echo "49ms 11 counter cycles 1000 20 20"
		echo "89ms 12 counter instructions 1000 20 20"
		echo "89ms 12 counter cycles $2 20 20"
		echo "89ms 12 counter branches 200 20 20"
		echo "89ms 12 counter branch-misses 5 20 20"
		echo "0ms -/-/0 cpucounter cas_count_read 0 0 0 64 bytes"
		echo "0ms -/-/1 cpucounter cas_count_read 0 0 0 64 bytes"
		echo "50ms -/-/0 cpucounter cas_count_read 10 50 50 64 bytes"
		echo "99ms -/-/0 cpucounter cas_count_read 30 99 99 64 bytes"
		echo "99ms -/-/1 cpucounter cas_count_read 2 99 99 64 bytes"
	} | sort -sn | process_trace "$1"
}

@test "metrics are in tree, stats, plot, list and explain wherever their counters are" {
	two_programs t.kerf 4000
	same "$(kerf tree t.kerf | awk '/pid/ { print $12, $13 } /─/ { print $(NF - 7), $(NF - 6) }' | xargs)" \
		"ipc branch_miss_rate 3.00 - 0.25 2.5%"
	mentions "$(kerf tree t.kerf)" "On the CPUs: cas_count_read 2 KiB; memory_read 2 KiB."
	on_terminal 80 'kerf tree t.kerf' | tee narrow | fits 80
	mentions "$(<narrow)" "5 more counters and metrics do not fit"
	gives '[.uid, .metrics.ipc]' '[[1000,0.8]]' kerf tree t.kerf --by uid --comm '[fs][al]*'
	gives .value '[0.8,2.5,2048]' kerf stats t.kerf ipc 'metric(branch_miss_rate)' memory_read
	gives '[.comm, .value]' '[["fast",3],["slow",0.25]]' kerf stats t.kerf 'instructions / cycles' --by comm
	gives '[.time_ns, .value]' '[[0,2],[40000000,4],[80000000,0.25]]' kerf plot t.kerf ipc --every 40ms
	gives '[.cpu, .sum]' '[[0,1920],[1,128]]' kerf stats t.kerf 'counter(cas_count_read)' --by cpu
	gives '[.max, .unit]' '[[12800,"bytes/s"]]' kerf stats t.kerf 'rate(counter(cas_count_read))' --to 60ms
	gives .name '["metric(ipc)","metric(branch_miss_rate)","metric(memory_read)"]' kerf list t.kerf 'metric('
	mentions "$(kerf explain t.kerf)" "slow: ipc 0.25, branch_miss_rate 2.5%"
	run -1 kerf stats t.kerf --fail-on 'branch_miss_rate > 2%'
	run -0 kerf stats t.kerf --fail-on 'ipc < 0.5'
}

@test "compare has each metric, and knows which way is better" {
	mkdir base new
	for run in 1 2 3 4 5 6 7 8; do
		two_programs base/$run.kerf $((4000 + run)) 1
		two_programs new/$run.kerf $((8000 + run)) 1
	done
	holds 'map(select(.metric == "ipc") | [.scope, .verdict]) | sort == [["fast","same"],["run","worse"],["sh","same"],["slow","worse"]]' \
		kerf compare base new
	holds 'map(select(.metric == "memory_read" and .scope == "run"))[0].new == 2048' kerf compare base new
	for gate in 'ipc>10%' 'metric(ipc)>10%' 'counter(cycles)>10%'; do
		run -1 kerf compare base new --fail-on "$gate"
		run -0 kerf compare new base --fail-on "$gate"
	done
}

@test "a metric is of counters with one modifier, and of the same processes" {
	counted t.kerf 'cycles:u 100' 'instructions:u 300' 'cycles:k 100' 'instructions:k 50' 'branches 10' 'branch-misses:u 1'
	gives .metrics '[{"ipc:u":3,"ipc:k":0.5}]' kerf tree t.kerf --comm work
	gives '[.value, .user_only]' '[[3,true],[0.5,false]]' kerf stats t.kerf ipc:u 'metric(ipc:k)'
	refuses 2 "lacks the counters for branch_miss_rate" kerf stats t.kerf branch_miss_rate
	{
		life - 10 0 100 50 work
		life 10 11 1 50 40 work
		printf '49ms %s\n' '11 counter cycles 100 9 9' '11 counter instructions 0 9 0' '10 counter cycles 100 9 9' '10 counter instructions 100 9 9'
	} | sort -sn | process_trace t.kerf
	gives .metrics '[{"ipc":null}]' kerf tree t.kerf --by comm --comm work
	run --separate-stderr -0 kerf stats t.kerf ipc --json
	mentions "$stderr" "instructions has no count for 1 of the processes"
	same "$(jq .value <<<"$output")" null
	gives '[.sum, .lower_bound]' '[[100,true]]' kerf stats t.kerf instructions
}

@test "a variable keeps its name, and mistakes are named" {
	{
		echo "type v '#ipc = %d' arg1:signed source=app"
		life - 10 0 100 50 work
		printf '%s\n' '1ms 10 v 7' '49ms 10 counter cycles 100 9 9' '49ms 10 counter instructions 200 9 9'
	} | sort -sn | process_trace t.kerf
	gives '.value // .max' '[7,2]' kerf stats t.kerf ipc 'metric(ipc)'
	gives .value '[2]' sh -c 'cat t.kerf | kerf stats - "metric(ipc)" "$@"' sh
	refuses 2 "the nearest is ipc" kerf stats t.kerf 'metric(icp)'
	refuses 2 "the nearest is cycles" kerf stats t.kerf 'counter(cycle)'
	refuses 2 "already a single figure" kerf stats t.kerf 'max(metric(ipc))'
	refuses 2 "expected a name" kerf stats t.kerf 'counter()'
	refuses 2 "cycles" kerf tree t.kerf --columns cycls
}

@test "a counter's name and unit stay text" {
	counted t.kerf $'\'a\e[2Jb\' 5 1 1 2 \'\e[1m\''
	for command in 'tree t.kerf --columns counters,a\x1b[2Jb' 'list t.kerf' 'explain t.kerf --json'; do
		read -ra words <<<"$command"
		kerf "${words[@]}" >out
		grep -q 2Jb out
		run -1 grep $'\e' out
	done
}
