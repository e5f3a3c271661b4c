# bench, on real commands. Their scores are variables, so no test rests on a time.
# shellcheck source=tests/cli/common.bash disable=SC2154,SC2016
source "$BATS_TEST_DIRNAME/common.bash"
# shellcheck source=tests/cli/processes.bash
source "$BATS_TEST_DIRNAME/processes.bash"

@test "each round runs every command once, in a random order, after the warm-up and each preparation" {
	kerf bench -n 20 -w 1 -o out --prepare 'printf A >>log' --prepare 'printf B >>log' 'printf a >>log' 'printf b >>log'
	same "$(fold -w 4 log | sort -u | xargs)" 'AaBb BbAa'
	same "$(wc -c <log)" 84
	same "$(find out -type f | sort -V | xargs)" "$(echo out/{1,2}/{1..20}.kerf)"
	gives .command '[["sh","-c","printf b >>log"]]' kerf info out/2/20.kerf
}

@test "a load that rises is no change" {
	local job='echo >>load; kerf emit "#cost = $((100 + 10 * $(wc -l <load)))"'
	run -0 kerf bench -n 8 "$job" "$job" --fail-on 'cost>1%'
	[[ $output != *interleaved* ]]
	gives 'select(.metric == "cost") | .p_alone > 0.5' '[true]' kerf compare runs/1 runs/2
}

@test "each command is compared with the first, and a gate of any fails the whole" {
	run -1 kerf bench -n 6 'kerf emit "#cost = 1"' 'kerf emit "#cost = 2"' 'kerf emit "#cost = 1"' --fail-on 'cost>5%'
	mentions "$output" 'gate `cost>5%` failed: +100%'
	mentions "$output" 'gate `cost>5%` passed: 0%'
	gives 'select(.metric == "cost") | [.command, .new, .verdict]' '[[2,2,"worse"],[3,1,"same"]]' \
		kerf bench -n 6 'kerf emit "#cost = 1"' 'kerf emit "#cost = 2"' 'kerf emit "#cost = 1"'
	run -4 kerf bench -n 2 true true --fail-on 'cpu>5%'
}

@test "one command makes a baseline, which grows with --append and else moves aside" {
	run -0 --separate-stderr kerf bench -n 2 -o base true
	mentions "${lines[0]}" 'A baseline of `true`'
	echo mine >base/1/notes.txt
	kerf bench -n 1 -o base --append true
	same "$(echo base/1/*.kerf)" "$(echo base/1/{1..3}.kerf)"
	run -0 kerf bench -n 1 -o base true
	mentions "$output" 'the 3 earlier runs have moved to base/old'
	same "$(echo base/1/* base/old/1/*)" "$(echo base/1/{1.kerf,notes.txt} base/old/1/{1..3}.kerf)"
	refuses 2 'needs two commands' kerf bench true --fail-on 'cpu>5%'
}

@test "the recorder's options are passed on" {
	kerf bench -n 1 --engine ptrace --tag branch=main -i 50ms true
	gives '[.engine, .tags.branch]' '[["ptrace","main"]]' kerf info runs/1/1.kerf
	run -2 kerf bench -n 1 --engine steam true
	mentions "$output" steam
}

@test "a failed run counts and is shown; what cannot run, or be prepared, ends the bench" {
	run -0 kerf bench -n 2 true 'echo no such table >&2; exit 3'
	mentions "$output" $'command 2 failed with status 3\n  no such table'
	mentions "$output" 'the command failed in 2 of 2 new runs'
	run -2 kerf bench -o other ./absent
	mentions "$output" 'command 1 could not be run (status 127)'
	refuses 2 'failed with status 1' kerf bench -o other --prepare false true
	refuses 2 'once for each command' kerf bench --prepare : --prepare : true true true
	refuses 2 'expected >' kerf bench 'touch ran' true --fail-on cpu
	[[ ! -e ran ]]
}

@test "Ctrl-C keeps the runs that were done, and not the one that it cut short" {
	mkfifo keys
	env --default-signal=INT script -qec 'kerf bench -n 9 "echo >>log; [ \$(wc -l <log) -lt 3 ] || { touch held; sleep 60; }"' out <keys >/dev/null &
	exec 7>keys
	wait_until test -e held
	printf '\003' >&7
	ends_with 130 $!
	mentions "$(<out)" 'the 2 runs that were done are kept in runs'
	same "$(find runs -type f | sort | xargs)" 'runs/1/1.kerf runs/1/2.kerf'
	kerf check runs/1
}

@test "progress is shown only on a terminal, and the commands' output only on request" {
	mentions "$(on_terminal 80 'kerf bench -n 2 true')" 'run 2 of 2, about'
	run -0 kerf bench -n 2 'echo $((6 * 7))loud'
	[[ $output != *░* && $output != *42loud* ]]
	run -0 --separate-stderr kerf bench -n 1 --show-output 'echo $((6 * 7))loud'
	mentions "$stderr" 42loud
}

@test "a bench that cannot start leaves the earlier runs where they are" {
	kerf bench -n 2 true >/dev/null
	for _ in 1 2 3; do
		run -2 kerf bench true ./absent
	done
	same "$(find runs -type f | sort | xargs)" 'runs/1/1.kerf runs/1/2.kerf'
}
