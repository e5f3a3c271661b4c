# Counting: for processes and for CPUs, of a command, of what is running and of a whole system.
# shellcheck source=tests/cli/common.bash disable=SC2154,SC2016
source "$BATS_TEST_DIRNAME/common.bash"
# shellcheck source=tests/cli/pmus.bash
source "$BATS_TEST_DIRNAME/pmus.bash"

setup_file() {
	cc -O2 -pthread "$workloads/toucher.c" -o "$BATS_FILE_TMPDIR/toucher"
}

perf_counts() {
	perf stat -x, -e "$1" -- "${@:2}" 2>&1 | awk -F, -v name="$1" '$3 == name { print $1 }'
}

# near WANTED PERCENT: a filter for jq.
near() {
	echo "(. - $1 | fabs) <= $1 * $2 / 100"
}

# Starts toucher, and lets it go once the recorder has begun.
touch_when_recorded() {
	mkfifo go
	GO=go toucher "$@" 3>&- &
	toucher=$!
	wait_until test -e go.ready
}

@test "each process's page faults are those of perf stat, also for 500 in parallel" {
	rests_on_timing
	needs perf
	needs_recording -c page-faults:k
	# With one layout of memory, a program's faults are the same each time.
	small=$(perf_counts page-faults setarch -R toucher 400)
	large=$(perf_counts page-faults setarch -R toucher 3000 2)
	for engine in bpf ptrace perf; do
		kerf record -q -o /dev/null --engine $engine -- true || continue
		record --engine $engine -c page-faults -- setarch -R toucher 3000 2
		holds ".[0].counters[\"page-faults\"] | $(near "$large" 2)" kerf tree trace.kerf
		record --engine $engine -c page-faults -- sh -c 'seq 500 | xargs -P 500 -I{} setarch -R toucher 400'
		# A child's count starts at its fork, and that of perf's command at its exec.
		all=$(perf_counts page-faults sh -c 'seq 500 | xargs -P 500 -I{} setarch -R toucher 400')
		holds "map(.counters[\"page-faults\"]) | add | $(near "$all" 2)" kerf tree trace.kerf
		holds "length == 500 and all(.counters[\"page-faults\"] | . > $small * 0.98 and . < $small + 60)" \
			kerf tree trace.kerf --comm toucher
		holds '.[0] | .lost == (.losses.sampler // 0)' kerf info trace.kerf
	done
}

@test "500 processes of different sizes each have their own faults, also without -c" {
	rests_on_timing
	for engine in bpf ptrace; do
		kerf record -q -o /dev/null --engine $engine -- true || continue
		for list in default minor-faults; do
			record --engine $engine -c $list -- sh -c 'seq 200 699 | xargs -P 500 -n 1 setarch -R toucher'
			holds 'map((.counters | .["page-faults"] // .["minor-faults"]) - (.argv[1] | tonumber)) |
				length == 500 and max - min < 20' kerf tree trace.kerf --comm toucher
		done
	done
}

@test "a process is read at each interval, and its reads add up to its count at exit" {
	for engine in bpf ptrace perf; do
		kerf record -q -o /dev/null --engine $engine -c minor-faults -- true || continue
		record --engine $engine -i 20ms -c '{minor-faults,task-clock}' -- sh -c 'toucher 3000 1 300; true'
		holds 'map(select(.value > 0)) | length >= 5' kerf plot trace.kerf minor-faults --comm toucher
		total=$(kerf tree trace.kerf --comm toucher --json | jq '.counters["minor-faults"]')
		holds ".[0].sum == $total and $total > 3000" kerf stats trace.kerf 'counter(minor-faults)' --comm toucher
	done
}

@test "-p counts all the threads of a running process, from then on" {
	touch_when_recorded 2000 3
	kerf record -q -p "$toucher" -c minor-faults,page-faults 3>&- &
	recorder=$!
	wait_until has_begun
	: >go
	wait "$recorder"
	holds '.[0].counters | all(. >= 6000 and . < 6050) and length == 2' kerf tree trace.kerf
	holds '.[0].sum >= 6000 and .[0].sum < 6050' kerf stats trace.kerf minor-faults
}

@test "without sweeps, a process that outlives the recording is read at its end" {
	mkfifo go never
	for engine in bpf ptrace; do
		rm -f worked trace.kerf
		bash -c 'read -r <go; printf -v text %8000000s; : >worked; read -r <never' 3>&- &
		survivor=$!
		if ! record -o /dev/null --engine $engine -p $survivor -d 1ms; then
			kill $survivor
			continue
		fi
		kerf record -q -i 0 --engine $engine -c default -p $survivor 3>&- &
		recorder=$!
		wait_until has_begun
		echo >go
		wait_until test -e worked
		kill $recorder
		wait $recorder
		kill $survivor
		holds '.[0].counters | .["task-clock"] > 1e6 and .["page-faults"] > 0' kerf tree trace.kerf
		has_run=yes
	done
	[[ ${has_run:-} ]] || skip "neither bpf nor ptrace can attach"
}

@test "-a counts each process of a system" {
	needs_root
	in_own_system 'kerf record -q -a -c minor-faults -- sh -c "toucher 1000 & toucher 3000; wait"'
	holds 'map(.counters["minor-faults"] - (.argv[1] | tonumber)) | length == 2 and all(. > 0 and . < 200)' \
		kerf tree trace.kerf --comm toucher
}

@test "each CPU is read at each interval, and @ gives it counters of its own" {
	needs_recording --counter-model core -c minor-faults
	(($(nproc) > 1)) || skip "it takes two CPUs"
	record -i 20ms --cpus 1 -c 'minor-faults@1;context-switches@0' -- toucher 5000 1 200
	holds 'map([.cpu, .fields.name]) | unique == [[0, "context-switches"], [1, "minor-faults"]]' \
		kerf dump trace.kerf --type counter:read
	holds '.[0] | .cpu == 1 and .count >= 5 and .sum >= 5000' kerf stats trace.kerf minor-faults --by cpu
	mentions "$(kerf tree trace.kerf)" "On the CPUs: context-switches"
	holds 'map(select(.kind == "cpus" and .name == "minor-faults"))[0].value >= 5000' kerf explain trace.kerf
}

@test "modifiers part user mode from the kernel's, and a tracepoint is counted" {
	needs_recording -c page-faults:k,syscalls:sys_enter_write
	record -c page-faults,page-faults:u,page-faults:k,syscalls:sys_enter_write -- \
		dd if=/dev/zero of=/dev/null bs=4M count=7 status=none
	holds '.[0].counters | .["page-faults:u"] + .["page-faults:k"] == .["page-faults"] and
		.["page-faults:k"] > 0 and .["syscalls:sys_enter_write"] == 7' kerf tree trace.kerf
}

@test "a PMU's scale and unit apply, and two kinds of core are summed" {
	needs_recording -c minor-faults
	make_pmu sys pages 1 event=config:0-7
	add_event sys pages fresh event=5 3.90625e-3 MiB
	record --sys sys -c pages/fresh/,minor-faults -- toucher 500
	holds '.[0].counters | .["pages/fresh/"] == .["minor-faults"] * 4096' kerf tree trace.kerf
	gives .unit '["bytes"]' kerf stats trace.kerf 'counter(pages/fresh/)'

	for kind in cpu_core cpu_atom; do
		make_pmu hybrid $kind 1 event=config:0-7
		echo "0-$(($(nproc --all) - 1))" >"hybrid/$devices/$kind/cpus"
		add_event hybrid $kind instructions event=5
	done
	record --sys hybrid -c instructions,minor-faults -- toucher 500
	holds '.[0].counters | .instructions == 2 * .["minor-faults"]' kerf tree trace.kerf
}

@test "a user's sets are kept in the configuration" {
	printf '%s\n' 'counter-set paging=minor-faults,major-faults' 'counter-alias soft=minor-faults' >my.conf
	record --config my.conf -c paging,soft -- true
	gives '.counters | keys' '[["major-faults","minor-faults","soft"]]' kerf tree trace.kerf
	holds '.[0] | .kind == "set" and .available' kerf list counters paging --config my.conf
}

@test "without hardware counters, one line says so and the software ones go on" {
	kerf record -q -o /dev/null -c cycles -- true && skip "this machine has hardware counters"
	for list in cycles,instructions,page-faults ipc,topdown,cache; do
		run --separate-stderr -0 kerf record -c $list -- true
		same "$(grep -c 'no hardware counters here' <<<"$stderr")" 1
		holds '.[0] | .counters["page-faults"] > 0 and (.counters | has("cycles") | not) and .metrics == {}' \
			kerf tree trace.kerf
		refuses 2 "the trace has no counter 'cycles'" kerf stats trace.kerf cycles
		refuses 2 "'kerf record -c ipc' takes them" kerf stats trace.kerf ipc
	done
	refuses 125 "no hardware counters here" kerf record -c cycles -- touch ran
	[[ ! -e ran ]]
}

@test "real hardware gives an ipc" {
	needs_recording -c cycles,instructions
	record -c ipc -- toucher 1000 1 100
	holds '.[0].metrics.ipc | . > 0.01 and . < 10' kerf tree trace.kerf
}

@test "what cannot work is refused before the command starts" {
	make_intel sys
	while IFS='|' read -r list message; do
		refuses 125 "$message" kerf record --sys sys --counter-model process -c "$list" -- touch ran
	done <<-'EOF'
		{cycles,instructions|a { is not closed
		{cycles,{instructions}}|a group stands inside another
		cycles,,instructions|a counter's name is missing
		cycles:z|is no modifier
		cs:u|would always count 0
		cpu/event=0x100/|does not fit into its bits
		cpu/evnt=1/|the nearest is event
		cpu/event=1|a / must end the terms
		{cycles,cas_count_read}|cannot be a group
		page-faults@0|needs --counter-model core
		page-faults@|needs a list of CPUs
		page-faults@0;page-faults@0-1|would be counted twice
		page-faults@0;page-faults|would be counted twice
		cpu/event=1,name=a/u,cpu/event=1,name=a/k|two different counters
		cpu/config2=1,name=a/,cpu/config2=2,name=a/|two different counters
	EOF
	refuses 125 "this machine's last CPU is" kerf record -c page-faults@9999 -- touch ran
	refuses 125 "holds itself" kerf record --counter-set a=a -c a -- touch ran
	[[ ! -e ran ]]
}

@test "a user who may count in user mode only gets that, marked" {
	needs_root
	(($(</proc/sys/kernel/perf_event_paranoid) == 2)) || skip "perf_event_paranoid is not 2"
	drop_root
	"${as_user[@]}" kerf record -q -c minor-faults -- true
	gives .counters_user_only '[["minor-faults"]]' kerf tree trace.kerf
	gives .user_only '[true]' kerf stats trace.kerf minor-faults
	refuses 125 perf_event_paranoid "${as_user[@]}" kerf record --counter-model core -c minor-faults -- true
}

@test "with too few descriptors for every CPU's counters it still records, and says so" {
	needs_recording --counter-model core -c minor-faults
	list=$(seq -f 'software/config=5,name=c%g/' 60 | paste -sd,)
	run --separate-stderr -0 prlimit --nofile=$((30 * $(nproc) + 64)) kerf record --counter-model core -c "$list" -- true
	mentions "$stderr" "for want of descriptors"
	holds '.[0].losses.counters > 0' kerf info trace.kerf
}
