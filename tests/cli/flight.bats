# The flight recorder: --ring, its snapshots, and top --socket.
# shellcheck source=tests/cli/common.bash disable=SC2154,SC2016
source "$BATS_TEST_DIRNAME/common.bash"

setup_file() {
	build_workloads daemon
}

# start OPTION... -- COMMAND: the command reads from descriptor 7 and writes to 8. Sets recorder.
start() {
	mkfifo in out
	kerf record -q "$@" <in >out 3>&- &
	recorder=$!
	exec 7>in 8<out
}

finish() {
	exec 7>&- 8<&-
	wait "$recorder"
}

teardown() {
	[[ -z ${recorder:-} ]] || kill "$recorder" 2>/dev/null || true
	[[ -z ${public:-} ]] || rm -rf "$public"
}

count() {
	same "$(find . -name "$2" | wc -l)" "$1"
}

@test "a ring that has wrapped many times still has the first name and the parents, in flat memory" {
	rests_on_timing
	local round sizes=()
	start --ring 1M --socket door --on-full wait -- daemon weeks 10000000
	for round in {1..10}; do
		read -r _ <&8
		sizes+=("$(awk '/^RssAnon/ { print $2 }' "/proc/$recorder/status")")
		((round == 10)) || echo >&7
	done
	kerf snapshot --socket door -o now.kerf
	kerf-record --snapshot --socket door -o - >own.kerf
	finish
	for file in now.kerf own.kerf; do
		holds '.[0] | .complete and .bytes > 600e3 and .bytes < 1.1e6 and .events < 1e6' kerf info $file
		holds '.[0].count > 300000' kerf stats $file 'devices[devnames.ad5].queue'
		holds '.[0:3] | map(.argv[1]) == ["weeks", "weeks", "weeks"] and map(.running) == [true, false, true]
			and map(.parent) == [null, .[0].id, .[1].id]' kerf tree $file
	done
	mentions "$(kerf tree now.kerf)" earlier
	echo "KiB: ${sizes[*]}"
	((sizes[9] < sizes[4] + 4096))
	[[ ! -e door && ! -e trace.kerf ]]
}

@test "a snapshot has all up to its request, --last has just so much, and the recording goes on" {
	start --ring 1M --socket door -o end.kerf -- sh -c 'sleep 0.5; kerf emit "#n = 1"; echo; read -r _; kerf emit "#n = 2"'
	read -r _ <&8
	kerf snapshot --socket door -o - | gives .value '[1]' kerf state -
	kerf snapshot --socket door --last 200ms -o last.kerf
	gives .duration_ns '[200000000]' kerf info last.kerf
	mentions "$(kerf snapshot --socket door --last 1h 2>&1)" "holds only the last"
	echo >&7
	finish
	gives .value '[2]' kerf state end.kerf
	kerf merge snapshot-*.kerf last.kerf end.kerf -o merged.kerf
	same "$(kerf dump merged.kerf)" "$(kerf dump end.kerf)"
}

@test "SIGUSR1 writes a file that is named by its time, and does not reach the command" {
	start --ring 64K -o night.kerf -- sh -c 'echo; read -r _; echo unharmed >word'
	read -r _ <&8
	kill -USR1 "$recorder"
	wait_until compgen -G 'night-*.kerf' >/dev/null
	finish
	same "$(<word)" unharmed
	[[ $(echo night-*) =~ ^night-$(date -u +%Y)[0-9]{4}T[0-9]{6}\.[0-9]{3}Z\.kerf$ ]]
	same "$(stat -c %a night-*)" 600
	mentions "$(kerf info night-*)" "because the recorder got SIGUSR1"
}

@test "a command that dies of a signal, or any process that crashes, leaves a snapshot with its end" {
	ulimit -c 0
	run -143 record --ring 64K -o term/ -- daemon dies 15
	holds '.[0].signal == 15' kerf tree term
	record --ring 64K -o crash/ -- sh -c 'daemon dies 11; daemon dies 15; true' 2>/dev/null
	mentions "$(kerf info crash)" "died of signal 11"
	record --ring 64K -o calm/ -- sh -c 'daemon dies 15; daemon dies 13; true' 2>/dev/null
	count 2 'trace-*'
}

@test "kerf_snapshot() is limited in rate and number, and no request is dropped" {
	record --ring 64K -o rate/ -- daemon asks 8 </dev/null
	count 2 'trace-*'
	gives .value '[8]' kerf state "$(find rate -name 'trace-*' | sort | tail -1)" asked
	record --ring 64K --snapshot-gap 0 --keep 3 -o number/ -- daemon asks 40 </dev/null
	holds 'length == 3 and .[2].value == 40' kerf state number asked
	record -- daemon asks 1 </dev/null
	count 5 'trace-*'
}

@test "--snapshot-on catches the one slow request, and no other span" {
	rests_on_timing
	record --ring 64K --snapshot-on 'request > 150ms' --snapshot-gap 0 -o slow/ -- daemon one-slow-request 200
	count 1 'trace-*'
	mentions "$(kerf info slow)" "the span request of process"
	gives .id '[13]' kerf stats slow 'duration(span where name == request && duration > 150ms)' --by id
	record --ring 64K --snapshot-on 'request>10s' --snapshot-on 'inner>150ms' -o named/ -- daemon one-slow-request 200
	mentions "$(kerf info named)" "the span inner of process"
	record --ring 64K --snapshot-on 'request>10s' -o none/ -- daemon one-slow-request 1
	count 2 'trace-*'
}

@test "top --socket sums up what the ring holds, also for Prometheus" {
	rests_on_timing
	cp "$(command -v daemon)" 'odd"na\me'
	start --ring 1M --socket door -i 20ms -- './odd"na\me' burns 300
	read -r _ <&8
	wait_until holds '(map(.time_ns) | unique | length) == 1
		and any(.kind == "process" and .max > 30 and .min < 5)' kerf top --socket door
	kerf top --socket door --show all --prometheus >metrics 2>/dev/null
	finish
	grep -E '^kerf_system_idle_ratio\{stat="avg"\} [0-9.e-]+$' metrics
	mentions "$(<metrics)" 'kerf_process_cpu_ratio{kind="process",name="odd\"na\\me",pid='
	/usr/bin/python3 -c 'import prometheus_client' 2>/dev/null || skip "prometheus_client is not installed"
	/usr/bin/python3 - <<-'EOF'
		from prometheus_client.parser import text_string_to_metric_families as parse
		families = list(parse(open("metrics").read()))
		samples = [(s.name, *sorted(s.labels.items())) for f in families for s in f.samples]
		assert len({f.name for f in families}) == len(families) > 20 and len(set(samples)) == len(samples)
		assert any(("name", 'odd"na\\me') in sample for sample in samples)
	EOF
}

@test "the socket is its owner's alone, is not taken from another recorder, and outlasts a stalled caller" {
	start --ring 1M --socket door -- sh -c 'echo; read -r _; true'
	read -r _ <&8
	same "$(stat -c %a door)" 600
	refuses 125 "is in use" kerf record -q --ring 1M --socket door -- true
	python3 -c 'import socket, subprocess
silent = socket.socket(socket.AF_UNIX); silent.connect("door")
subprocess.run("kerf snapshot --socket door -o now.kerf", shell=True, check=True)'
	kill -KILL "$recorder"
	finish || true
	refuses 2 "cannot reach a recorder at door" kerf snapshot --socket door
	refuses 125 "cannot reach a recorder at door" kerf-record --snapshot --socket door
	count 0 'snapshot*'
	record --ring 1M --socket door -- true
	echo precious >door
	refuses 125 "is no socket" kerf record -q --ring 1M --socket door -- true
	same "$(<door)" precious
}

@test "another user gets no snapshot, even where the socket's mode would let it" {
	needs_root
	drop_root
	start --ring 1M --socket door -- sh -c 'echo; read -r _; true'
	read -r _ <&8
	refuses 2 "its owner's alone" "${as_user[@]}" kerf snapshot --socket door -o theirs.kerf
	chmod 666 door
	run -2 "${as_user[@]}" kerf snapshot --socket door -o theirs.kerf
	finish
	count 0 'theirs*'
}

@test "a full disk costs a snapshot's end, or the parts that follow, and never the command" {
	needs_namespaces --mount
	mkdir small
	cat >script <<-'EOF'
		mount -t tmpfs -o size=64k none small
		kerf record -q --flush 20ms "$@" -o small/ -- sh -c 'daemon numbered 300; daemon asks 1 </dev/null; touch done'
		echo "status $?"
		kerf info small --json | jq -s 'map(.events) | add > 1000'
	EOF
	for options in '--ring 1M' '--rotate 16K'; do
		# shellcheck disable=SC2086
		run unshare --map-root-user --mount sh script $options
		mentions "$output" "No space left on device; what was written before can be read"
		mentions "$output" "status 125"
		same "${lines[-1]}" true
		rm ./done
	done
}

@test "a wrong call is refused" {
	refuses 125 "--socket is for --ring" kerf record --socket door -- true
	refuses 125 "from 16K" kerf record --ring 1K -- true
	refuses 125 "as in 'request>50ms'" kerf record --ring 1M --snapshot-on request -- true
	refuses 125 "is not a time" kerf record --ring 1M --snapshot-on 'request>50' -- true
	refuses 125 "only one of" kerf record --ring 1M --rotate 1M -- true
	refuses 125 "cannot write to no/such/" kerf record --ring 1M -o no/such/ -- true
	refuses 2 "--socket names the recorder" kerf snapshot
	refuses 2 "--last is for --socket" kerf top --last 1s
	refuses 2 "above 0" kerf top --socket door --last 0
	refuses 2 "--last or --from" kerf top --socket door --last 1s --from 2s
}

@test "the systemd unit is sound, and its command line is the recorder's" {
	local unit=$installed/lib/systemd/system/kerf-flight.service line
	line=$(sed -n 's/^ExecStart=//p' "$unit")
	same "${line%% *}" "$KERF_PREFIX/bin/kerf-record"
	line=${line#* }
	line=${line//%t/$PWD} line=${line//%S/$PWD}
	mkdir kerf
	in_own_system "kerf-record -q $line -d 60s & wait_until kerf snapshot --socket kerf/flight.sock -o now.kerf; kill \$!"
	kerf check now.kerf
	needs systemd-analyze
	sed "s|$KERF_PREFIX/bin|$installed/bin|; /^Documentation/d" "$unit" >kerf-flight.service
	same "$(systemd-analyze verify ./kerf-flight.service 2>&1)" ""
}
