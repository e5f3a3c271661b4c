# Streams: replay, --follow, and the commands that answer as the data comes.
# shellcheck source=tests/cli/common.bash disable=SC2154,SC2016
source "$BATS_TEST_DIRNAME/common.bash"

setup_file() {
	build_workloads daemon app
	record -i 20ms -o "$BATS_FILE_TMPDIR/whole.kerf" -- daemon mixed 1000
}

setup() {
	cd "$BATS_TEST_TMPDIR" && cp "$BATS_FILE_TMPDIR/whole.kerf" .
}

@test "replay gives the same events, and none before its time" {
	local before=$EPOCHREALTIME
	kerf replay whole.kerf --speed 2 >again.kerf
	jq -ne "$EPOCHREALTIME - $before > 0.45"
	same "$(kerf dump again.kerf --json)" "$(kerf dump whole.kerf --json)"
	holds '.[0].blocks > 10' kerf check again.kerf
	kerf replay whole.kerf --from 900ms | kerf state - devnames.ad5
	kerf replay whole.kerf --speed 0.01 | head -c 1 >/dev/null
	same "${PIPESTATUS[0]}" 0
	refuses 2 "--speed takes a number" kerf replay whole.kerf --speed 0
}

@test "live rows are those of the file, for values, levels, changes and counts" {
	local some=('devices[*].queue' served 'depth(span)' 'rate(cpu.idle_ns)' 'delta(proc:sample.cpu_ns)'
		proc:sample.rss_bytes 'count(proc:exec)' 'rate(count(proc:exec))' 'p99(served) - min(served)')
	local round='walk(if type == "number" then . * 1000 | round / 1000 | tostring | .[0:12] else . end)'
	kerf replay whole.kerf | kerf stats - "${some[@]}" --every 100ms --json >live &
	local first=$!
	kerf replay whole.kerf | kerf plot - "${some[@]}" --every 100ms --json >plotted &
	kerf replay whole.kerf | kerf plot - served 'count(proc:exec)' --every 100ms --csv >wide
	wait $first
	wait $!
	same "$(jq -c "$round" live)" "$(kerf stats whole.kerf "${some[@]}" --every 100ms --json | jq -c "$round")"
	same "$(jq -c "$round" plotted)" "$(kerf plot whole.kerf "${some[@]}" --every 100ms --json | jq -c "$round")"
	same "$(cut -d, -f1,3 wide)" "$(kerf plot whole.kerf served 'count(proc:exec)' --every 100ms --csv | cut -d, -f1,3)"
}

@test "a pair that ends after its interval was printed is announced, and comes in a late row" {
	record -i 0 -- daemon one-slow-request 900
	kerf replay trace.kerf | kerf stats - 'duration(span)' --where 'name == request' --every 300ms --json >rows
	jq -se '(map(.count) | add) == 20 and any(.pending) and map(select(.late).max > 900e6) == [true]' rows
}

@test "dump, stats and plot print while the recording goes on" {
	local command
	mkfifo stream
	for command in dump "stats tick.ms --every 100ms" "plot tick.ms --every 100ms" "top -s 2"; do
		rm -f out
		# shellcheck disable=SC2086
		set -- $command
		kerf "$1" - "${@:2}" <stream >out 2>/dev/null 3>&- &
		record --flush 50ms -o stream -- sh -c 'for i in $(seq 200); do app ticks 10; [ $(wc -l <out) -gt 4 ] && exit; done; false' >/dev/null
		wait $!
	done
}

@test "--follow reads a growing file to its end, and Ctrl-C gives the answer so far" {
	record --flush 50ms -- sh -c 'app ticks 20; while ! grep -q tick out; do sleep 0.05; done; app ticks 20' >/dev/null 2>&1 3>&- &
	wait_until has_begun
	kerf dump trace.kerf --follow >out
	wait $!
	same "$(<out)" "$(kerf dump trace.kerf)"

	head -c -20 trace.kerf >unfinished.kerf
	run -3 timeout --preserve-status -s INT 1 kerf stats unfinished.kerf --follow 'count(tick)' --value
	mentions "$output" "unfinished"
	same "${lines[-1]}" 40
	refuses 2 "is a folder" kerf dump . --follow
}

@test "a closed pipe does not stop the command, and the recorder says so" {
	run bash -c 'kerf record -q --flush 20ms -o - -- sh -c "app ticks 5 >/dev/null; touch begun; app ticks 30" |
		until [ -e begun ]; do sleep 0.01; done; echo "${PIPESTATUS[0]}"'
	mentions "$output" "Broken pipe"
	mentions "$output" "done"
	same "${lines[-1]}" 125
}
