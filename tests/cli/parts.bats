# Parts of a trace: cut with a selection, merge, and --rotate.
# shellcheck source=tests/cli/common.bash disable=SC2154,SC2016
source "$BATS_TEST_DIRNAME/common.bash"

# Without root the engine is ptrace, under which the leak check cannot work.
((EUID == 0)) || export LSAN_OPTIONS=detect_leaks=0

measures=('devices[devnames.ad5].queue' served 'duration(span)' 'depth(span)' 'duration(process)'
	'delta(proc:sample.cpu_ns)' 'rate(cpu.idle_ns)' proc:sample.rss_bytes proc:exit.cpu_ns)

setup_file() {
	build_workloads daemon
	cd "$BATS_FILE_TMPDIR" || return
	LSAN_OPTIONS=detect_leaks=0 record -i 20ms -o whole.kerf -- daemon mixed 900
	kerf cut whole.kerf --to 300ms -o 1.kerf
	kerf cut whole.kerf --from 300ms --to 600ms -o 2.kerf
	kerf cut whole.kerf --from 600ms -o 3.kerf
}

setup() {
	cd "$BATS_TEST_TMPDIR" && cp "$BATS_FILE_TMPDIR"/*.kerf .
}

# answers FILE [OPTION...]
answers() {
	kerf stats "$@" "${measures[@]}" --json
	kerf stats "$@" "${measures[@]}" --json --by comm --every 250ms
	kerf tree "$@" --json
	kerf top "$@" --json 2>/dev/null
	kerf dump "$@" --json --wall
	kerf state "$@" --json
}

@test "three cuts, merged in any order, give the answers of the whole" {
	kerf merge 3.kerf 1.kerf 2.kerf -o merged.kerf
	kerf check merged.kerf
	same "$(answers merged.kerf)" "$(answers whole.kerf)"
	same "$(kerf info merged.kerf --json | jq '.duration_ns, .lost, .wall')" \
		"$(kerf info whole.kerf --json | jq '.duration_ns, .lost, .wall')"
}

@test "cuts at seeded places, cut again and overlapping, still merge into the whole" {
	local round a b
	RANDOM=7
	for round in 1 2 3 4 5 6; do
		mkdir $round
		a=$((1 + RANDOM % 400)) b=$((1 + RANDOM % 400))
		kerf cut whole.kerf --to $((a + round % 2 * RANDOM % 100))ms -o $round/a.kerf
		kerf cut whole.kerf --from ${a}ms -o rest.kerf
		kerf cut rest.kerf --to ${b}ms -o $round/b.kerf
		kerf cut - --from $((b - (round >= 4) * RANDOM % b))ms -o $round/c.kerf < <(cat rest.kerf)
		kerf merge $round -o merged.kerf
		same "$(kerf dump merged.kerf --json)" "$(kerf dump whole.kerf --json)"
	done
	kerf merge whole.kerf 2.kerf whole.kerf -o merged.kerf
	same "$(answers merged.kerf)" "$(answers whole.kerf)"
}

@test "a cut stands alone: names resolve, sums go on, and changes and levels start right" {
	local figures='[.measure, .count, .sum, .time_mean]'
	local some=('devices[devnames.ad5].queue' served 'delta(proc:sample.cpu_ns)' 'rate(cpu.idle_ns)'
		proc:sample.rss_bytes 'delta(served)')
	same "$(kerf stats 2.kerf "${some[@]}" --json | jq -c "$figures")" \
		"$(kerf stats whole.kerf --from 300ms --to 600ms "${some[@]}" --json | jq -c "$figures")"
	same "$(kerf state 2.kerf --at 0)" "$(kerf state whole.kerf --at 300ms)"
	same "$(kerf dump 2.kerf --json --wall | jq -c 'del(.time_ns)')" \
		"$(kerf dump whole.kerf --from 300ms --to 600ms --json --wall | jq -c 'del(.time_ns)')"
	gives '[.duration_ns, .facts.part_start_ns, .complete]' '[[300000000,300000000,true]]' kerf info 2.kerf
	holds '.[0].count > 0' kerf stats 2.kerf 'devices[devnames.ad5].queue' --by pid
}

@test "a part's tree has its parents, and only what they used within it" {
	holds '.[0].argv == ["daemon", "mixed", "900"] and
		(map(select(.comm == "sleep")) | length > 0 and all(.parent != null))' kerf tree 2.kerf
	holds ".[0].start_ns + 300e6 == $(kerf tree whole.kerf --json | jq -s '.[0].start_ns')" kerf tree 2.kerf
	local whole parts
	whole=$(kerf tree whole.kerf --json | jq -s '.[0].cpu_ns')
	parts=$(for part in 1 2 3; do kerf tree $part.kerf --json | jq -s '.[0].cpu_ns'; done | jq -s add)
	same "$parts" "$whole"
}

@test "what lies between two parts is a loss, after which the state is right again" {
	kerf merge 1.kerf 3.kerf -o merged.kerf
	gives '[.lost, .complete]' '[[null,true]]' kerf info merged.kerf
	gives .lost '[0,null]' kerf stats merged.kerf 'count(begin:request)' --every 250ms --to 500ms
	same "$(kerf state merged.kerf 2>/dev/null)" "$(kerf state whole.kerf)"
	holds '.[0].max < 300e6' kerf stats merged.kerf 'duration(span)'
}

@test "a selection keeps its events, with their processes and the names that they had" {
	kerf cut whole.kerf --comm sleep -o sleeps.kerf
	same "$(kerf dump sleeps.kerf --comm sleep --json)" "$(kerf dump whole.kerf --comm sleep --json)"
	same "$(kerf tree sleeps.kerf --json | jq -c '[.pid, .argv]')" "$(kerf tree whole.kerf --json | jq -c '[.pid, .argv]')"
	gives .count '[0]' kerf stats sleeps.kerf 'count(begin:request)'

	run -0 kerf cut whole.kerf --type '#devices*' -o queues.kerf
	mentions "$output" "assignments are left out"
	mentions "$(kerf info queues.kerf)" "only the events of --type '#devices*'"
	same "$(kerf stats queues.kerf "${measures[0]}")" "$(kerf stats whole.kerf "${measures[0]}")"
	holds 'length == 1' kerf tree queues.kerf

	kerf cut whole.kerf --during 'span where duration > 5ms' -o slow.kerf 2>/dev/null
	same "$(kerf stats slow.kerf 'duration(span)' --json | jq .count)" \
		"$(kerf stats whole.kerf 'duration(span where duration > 5ms)' --json | jq .count)"
}

@test "a loss that reaches into a part is shown there, and counts once in the merge" {
	build_workloads stress
	record --buffer 4K -i 0 -c none -- stress one-thread 2000000
	local middle
	middle=$(kerf dump trace.kerf --type kerf:loss --json | jq -s 'max_by(.fields.count) | (.time_ns + .fields.until_ns) / 2 | floor')
	kerf cut trace.kerf --to "${middle}ns" -o a.kerf
	kerf cut trace.kerf --from "${middle}ns" -o b.kerf
	holds '.[0].lost > 0' kerf info b.kerf
	kerf merge a.kerf b.kerf -o merged.kerf
	same "$(kerf info merged.kerf --json | jq '.events, .lost')" "$(kerf info trace.kerf --json | jq '.events, .lost')"
}

# two_hosts: a.kerf and b.kerf, each with the same pids, names and pointers.
two_hosts() {
	local host
	needs_namespaces --uts --pid --fork --mount-proc
	for host in a b; do
		LSAN_OPTIONS=detect_leaks=0 unshare --map-root-user --uts --pid --fork --mount-proc sh -c "hostname host-$host
			kerf record -q -i 20ms -o $host.kerf -- sh -c 'kerf emit \"#side = \\\"$host\\\"\" \"$host id=1\"; daemon mixed 200'" &
	done
	wait "$!" && wait_until kerf check a.kerf >/dev/null
}

@test "hosts keep their processes, variables and samples apart" {
	two_hosts
	kerf merge a.kerf b.kerf -o both.kerf
	mentions "$(kerf info both.kerf)" "host-b, pids from 10000000"
	local host figures='[.measure, .count, .sum, .max]'
	for host in a b; do
		same "$(kerf stats both.kerf "${measures[@]}" --by host --json | jq -c "select(.host == \"host-$host\") | $figures")" \
			"$(kerf stats $host.kerf "${measures[@]}" --json | jq -c "$figures")"
		same "$(kerf top both.kerf --host host-$host --json 2>/dev/null | jq -c '[.name, .mean]')" \
			"$(kerf top $host.kerf --json 2>/dev/null | jq -c '[.name, .mean]')"
		kerf cut both.kerf --host host-$host -o again.kerf
		same "$(kerf dump again.kerf --json | jq -c 'del(.time_ns, .fields.until_ns)')" \
			"$(kerf dump $host.kerf --json | jq -c 'del(.time_ns, .fields.until_ns)')"
	done
	gives '[.host, .value]' '[["host-a","a"],["host-b","b"]]' kerf state both.kerf side
	holds '(map(select(.parent == null)) | length) == 2 and (map(.pid) | unique | length) == length' kerf tree both.kerf
	refuses 2 "choose with --host" kerf top both.kerf
	refuses 2 "has the hosts host-a (1), host-b (2)" kerf dump both.kerf --host c

	kerf cut both.kerf --to 100ms -o early.kerf
	kerf cut both.kerf --from 100ms -o late.kerf
	gives '[.host, .value]' '[["host-a","a"],["host-b","b"]]' kerf state late.kerf side
	kerf merge late.kerf early.kerf -o joined.kerf
	same "$(kerf dump joined.kerf --json)" "$(kerf dump both.kerf --json)"
	kerf merge whole.kerf both.kerf -o three.kerf
	gives '[.host, .value]' '[["host-a","a"],["host-b","b"]]' kerf state three.kerf side
	holds 'all(.pid > 20000000)' kerf tree three.kerf --host 3
}

@test "hosts are set side by side on wall time, which --offset moves" {
	two_hosts
	kerf merge a.kerf b.kerf -o both.kerf
	walls() { kerf dump "$@" --type emit:text --json --wall | jq -r .wall; }
	same "$(walls both.kerf)" "$({ walls a.kerf && walls b.kerf; } | sort)"
	lag() { kerf dump "$1" --type emit:text --json | jq -s 'sort_by(.pid) | .[1].time_ns - .[0].time_ns'; }
	kerf merge a.kerf b.kerf --offset 1.5s -o later.kerf
	kerf merge a.kerf b.kerf --offset host-a=-1.5s -o named.kerf
	same "$(lag later.kerf)" $(($(lag both.kerf) + 1500000000))
	same "$(lag named.kerf)" "$(lag later.kerf)"
	mentions "$(kerf merge a.kerf b.kerf --offset 1h -o far.kerf 2>&1)" "--offset corrects it"
	refuses 2 "none of the files" kerf merge a.kerf b.kerf --offset c=1s -o x.kerf
}

@test "--rotate writes parts that stand alone and merge into one recording, and --keep the newest" {
	rests_on_timing
	record --rotate 16K --flush 20ms -o parts/ -- daemon numbered 400
	local parts=(parts/trace-*.kerf)
	((${#parts[@]} > 5))
	kerf check parts >/dev/null
	gives .value '["0x1000"]' kerf state "${parts[-1]}" devnames.ad5
	holds '.[0].argv[1] == "numbered"' kerf tree "${parts[-1]}"
	kerf merge parts -o merged.kerf
	gives '[.count, .sum, .lost]' "[[40000,$((40000 * 39999 / 2)),0]]" kerf stats merged.kerf event.n

	touch parts/trace-notes.kerf
	record --rotate 16K --keep 3 --flush 20ms -o parts/ -- daemon numbered 200
	rm parts/trace-notes.kerf
	holds 'length == 3 and all(.command[2] == "200")' kerf info parts
	record --rotate 1s -o timed.kerf --flush 100ms -- sleep 1.4
	kerf merge timed-*.kerf -o merged.kerf
	same "$(echo timed-*.kerf | wc -w)" 2
	holds '.[0].duration_ns > 1.4e9 and .[0].losses.any == null' kerf info merged.kerf
}

@test "a wrong call of merge or of a selection is refused" {
	refuses 2 "-o names the trace" kerf merge 1.kerf 2.kerf
	refuses 2 "one of the inputs" kerf merge 1.kerf 2.kerf -o 2.kerf
	refuses 2 "here is only one" kerf merge 1.kerf --offset 1s -o x.kerf
	refuses 2 "after the end" kerf cut whole.kerf --from 1min -o x.kerf
	refuses 2 "no type of event matches" kerf cut whole.kerf --type nothing -o x.kerf
	refuses 2 "no event has a field" kerf cut whole.kerf --where 'nothing > 1' -o x.kerf
	refuses 125 "a size such as 16M or a time" kerf record --rotate 10m -- true
	refuses 125 "--keep is for" kerf record --keep 3 -- true
	refuses 127 "nothing" kerf record -q --rotate 1M -o x.kerf -- ./nothing
	[[ ! -e x.kerf && $(echo x-*) == 'x-*' ]]
}
