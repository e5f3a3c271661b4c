# The recorder's options for the command, the trace and its own messages, and its configuration.
# shellcheck source=tests/cli/common.bash disable=SC2016,SC2154
source "$BATS_TEST_DIRNAME/common.bash"

@test "descendants that outlive the command are marked as running, unless it waits for all" {
	for engine in auto ptrace; do
		run -3 record --engine $engine -- sh -c 'sleep 60 >/dev/null 2>&1 3>&- & echo $! >pid; exit 3'
		kill "$(<pid)"
		holds '.[1].running and .[1].end_ns == null' kerf tree trace.kerf
		run -3 record --engine $engine --wait-all -- sh -c '(sleep 0.5; touch ended) >/dev/null 2>&1 3>&- & exit 3'
		rm ended
		holds 'length >= 3 and all(.running | not)' kerf tree trace.kerf
	done
	refuses 125 "no descendants" kerf record --engine none --wait-all -- true
}

@test "a signal ends the wait for all, and the status is still the command's" {
	kerf record -q --wait-all -- sh -c 'sleep 60 & echo $! >pid; exit 3' 3>&- &
	wait_until has_events proc:exit
	kill $!
	ends_with 3 $!
	kill "$(<pid)"
	gives .running '[false,true]' kerf tree trace.kerf
}

@test "-d ends the recording, and leaves the command to finish" {
	run --separate-stderr -4 kerf record -d 200ms -- sh -c 'until kerf check trace.kerf >/dev/null 2>&1; do sleep 0.1; done; exit 4'
	mentions "$stderr" "the recording has ended; waiting for process"
	holds '.[0].duration_ns >= 200e6' kerf info trace.kerf
	holds '.[0].running' kerf tree trace.kerf
	refuses 125 "above 0" kerf record -d 0 -- true
}

@test "--run-as gives the command a user's ids, groups and home, and the trace stays the recorder's" {
	refuses 125 "unknown user 'nobdy'; the nearest is nobody" kerf record --run-as nobdy -- touch ran
	needs_root
	for engine in auto ptrace; do
		same "$(record --engine $engine --run-as daemon -- sh -c 'id; echo $HOME $USER')" "$(id daemon)"$'\n'"$(getent passwd daemon | cut -d: -f6) daemon"
		gives '[.uid, .read_bytes > 0]' "[[$(id -u daemon),true],[$(id -u daemon),true]]" kerf tree trace.kerf
	done
	same "$(stat -c %u trace.kerf) $(record --run-as 12345 -- id -G)" "0 12345"
	drop_root
	refuses 125 "that takes root" "${as_user[@]}" kerf record --run-as root -- touch ran
	[[ ! -e ran && ! -e trace.kerf ]]
}

@test "--cpus holds the command to them, and refuses one that it cannot have" {
	cpu=$(awk '/^Cpus_allowed_list/ { print $2 + 0 }' /proc/self/status)
	same "$(record --cpus "$cpu" -- awk '/^Cpus_allowed_list/ { print $2 }' /proc/self/status)" "$cpu"
	gives .facts.cpus_allowed '[1]' kerf info trace.kerf
	refuses 125 "CPU 8000 is absent" kerf record --cpus "$cpu,8000" -- touch ran
	for list in '' 1- 3-1 0,,1 a 99999; do
		refuses 125 "is not a list of CPUs" kerf record --cpus "$list" -- touch ran
	done
	[[ ! -e ran ]]
}

@test "tags are kept, and the last of a key wins" {
	record --tag branch=main --tag 'note=a=b c' --tag branch=fix --tag empty= -- true
	gives .tags '[{"branch":"fix","note":"a=b c","empty":""}]' kerf info trace.kerf
	mentions "$(kerf info trace.kerf)" "tags         branch: fix"
	refuses 125 "takes KEY=VALUE" kerf record --tag branch -- true
}

@test "--no-argv leaves no argument in the trace, under any engine" {
	for engine in ptrace none perf bpf ftrace; do
		needs_engine $engine
		record --no-argv --engine $engine -- sh -c 'sleep 0.1; /bin/echo hunter2; true' hunter2 >/dev/null
		holds 'all(.argv == null and .comm != null)' kerf tree trace.kerf
		same "$({ kerf dump trace.kerf && kerf info trace.kerf --json; } | grep -c hunter2)" 0
	done
}

@test "-q prints nothing, -v tells the choices, and --log takes the messages" {
	same "$(kerf record -q -c none -- true 2>&1)" ""
	mentions "$(kerf record -v -- true 2>&1)" "following processes with the"
	same "$(kerf record -v --log log -- true 2>&1)" ""
	refuses 127 "cannot run 'absent'" kerf record --log log -- absent
	mentions "$(<log)" "1 process, "
	mentions "$(tail -n 1 log)" "cannot run 'absent'"
	refuses 125 "--log: cannot write no/log" kerf record --log no/log -- true
}

@test "the command line wins over --config, and that over the user's own file" {
	export XDG_CONFIG_HOME=$PWD
	mkdir kerf
	printf 'interval 1s\noutput own.kerf\ntag a=own\ntag b=own\ntag c=own\nno-argv\nquiet\npid 4194305\n' >kerf/record.conf
	printf 'interval 2s\ntag b=named\ntag c=named\n' >named
	refuses 125 "no process 4194305" kerf record -- true
	sleep 60 3>&- &
	kerf record --tag c=line --config named -p $! -- true
	gives '[.facts.interval_ns, .tags, .unavailable.argv]' '[[2000000000,{"a":"own","b":"named","c":"line"},"--no-argv"]]' kerf info own.kerf
	kerf record -i 3s --argv --config named -p $! -o line.kerf -- true
	kill $!
	gives '[.facts.interval_ns, .unavailable.argv]' '[[3000000000,null]]' kerf info line.kerf
	record --no-config -- true
	gives .tags '[{}]' kerf info trace.kerf
}

@test "a configuration means the same however it was saved" {
	while IFS= read -r text; do
		printf '%b' "$text" >conf
		record --config conf -o - -- true >trace.kerf
		gives '[.facts.interval_ns, .tags, .unavailable.argv]' '[[2000000000,{"a":"B c#d"},"--no-argv"]]' kerf info trace.kerf
	done <<'EOF'
--interval=2s\n--tag=a=B c#d\n--no-argv\n
interval 2s\r\ntag a=B c#d\r\nno-argv\r\n
interval = 2s\rtag = a=B c#d\rno-argv
\xef\xbb\xbf# mine\n\n  Interval\t2s  # slow\n\nTAG "a=B c#d" # quoted\n\tNo-Argv \n\n
EOF
}

@test "a mistake in a configuration names its file and line" {
	while IFS='|' read -r text message; do
		printf '%b' "$text" >conf
		refuses 125 "$message" kerf record --config conf -- touch ran
	done <<'EOF'
\r\nintervall 2s|conf:2: unknown option 'intervall'; the nearest is interval
interval fast|conf:1: -i: 'fast' is not a time
interval|conf:1: interval needs a value
quiet = false|conf:1: quiet takes no value
-i 2s|conf:1: write interval for -i here
tag "a=b|conf:1: a quote must close
config other|conf:1: --config belongs on the command line
\xff\xfeq\0u\0|save it as UTF-8
EOF
	refuses 125 "cannot read absent" kerf record --config absent -- touch ran
	refuses 125 "larger than" kerf record --config /dev/zero -- touch ran
	[[ ! -e ran ]]
}
