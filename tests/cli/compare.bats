# compare's verdicts, gates and warnings, on runs whose every figure is written out here.
# shellcheck source=tests/cli/common.bash disable=SC2154,SC2016
source "$BATS_TEST_DIRNAME/common.bash"
# shellcheck source=tests/cli/sides.bash
source "$BATS_TEST_DIRNAME/sides.bash"

setup_file() {
	build_workloads write_trace
}

steady() {
	side "$1" job 100 102 98 101 99 100
}

slower() {
	side "$1" job 110 112 108 111 109 110
}

@test "p values and intervals are SciPy's" {
	local python
	for python in python3 /usr/bin/python3 ""; do
		[[ $python ]] || skip "SciPy is not installed"
		! "$python" -c 'import scipy' 2>/dev/null || break
	done
	"$python" -B "$KERF_SOURCE/tests/model/ranks.py" "$BATS_FILE_TMPDIR/write_trace"
}

@test "a row has both medians, the change, an interval, p and a verdict" {
	steady base && slower new
	gives "$(whole cpu) | [.base, .new, .change, .ci_low, .ci_high, (.p_alone * 924 | round), .verdict]" \
		'[[100000000,110000000,0.1,0.08,0.12,2,"worse"]]' kerf compare base new
	gives "$(whole cpu).verdict" '["better"]' kerf compare new base
	gives 'select(.scope == "run") | .metric' '["wall","cpu","max_rss","read","write","processes","runq"]' \
		kerf compare base new
	gives "$(whole wall) | [.change, .verdict]" '[[0,"same"]]' kerf compare base new

	run -0 kerf compare base new
	mentions "${lines[0]}" 'Worse: cpu +10.0%, from 100 ms to 110 ms.'
	[[ $output != *max_rss* ]]
	run -0 kerf compare base new --no-fold
	mentions "$output" max_rss
}

@test "too few runs show the change as inconclusive, with the runs that it takes" {
	side one score 2.20 && side other score 1.54
	gives 'select(.metric == "score") | [(.change * 100 | round), .ci_low, .verdict, .runs_needed]' \
		'[[-30,null,"inconclusive",4]]' kerf compare one/1.kerf other/1.kerf
	side base score 10 11 12 && side new score 20 21 22
	gives 'select(.metric == "score") | [.verdict, .runs_needed]' '[["inconclusive",4]]' kerf compare base new
	run -0 kerf compare base new
	mentions "${lines[0]}" 'Inconclusive: 3 against 3 runs'
	mentions "${lines[1]}" 'Perhaps worse: `score` +90.9%'
}

@test "ties and a side without variance give a change" {
	side base score 115 114 115 115 115 && side new score 78.8 78.8 78.8 78.8 78.8
	gives 'select(.metric == "score") | [.verdict, .p < 0.01]' '[["better",true]]' kerf compare base new
	gives 'select(.metric == "score").verdict' '["worse"]' kerf compare base new --higher-is-better score
	run -0 kerf compare base new --fail-on 'score>5%'
	run -1 kerf compare base new --fail-on 'score>5%' --higher-is-better score
	run -1 kerf compare base new --fail-on 'score<-5%'
}

@test "one new run outside the interval of the baseline's mean is no regression" {
	side base job {90..129} && side new job 125
	gives "$(whole cpu).verdict" '["inconclusive"]' kerf compare base new
	run -0 kerf compare base new --fail-on 'cpu>5%'
	mentions "$output" 'may be noise'
}

@test "many events in few runs are no more evidence than few" {
	requests() {
		job 100
		for ((i = 1; i <= 500; i++)); do
			echo "${i}ms 1 begin request" && echo "$((i * 1000 + $1 + i % 7))us 1 end request"
		done
	}
	side base requests 100 101 && side new requests 200 201
	gives 'select(.scope == "request") | [.metric, .verdict, .base_runs]' \
		'[["duration(span)","inconclusive",2],["sum(duration(span))","inconclusive",2]]' kerf compare base new
}

@test "a gate fails where the change is significant and past its limit, as a share or an amount" {
	steady base && slower new
	run -1 kerf compare base new --fail-on 'cpu>5%'
	mentions "$output" 'gate `cpu>5%` failed: +10.0% (p 0.002)'
	run -1 kerf compare base new --fail-on 'wall>1%' --fail-on 'cpu > 9ms'
	run -1 kerf compare base new --fail-on 'cpu>=10%'
	run -0 kerf compare base new --fail-on 'cpu>10%' --fail-on 'cpu>10ms' --fail-on 'max_rss>1K'
	run -0 kerf compare new base --fail-on 'cpu>5%'
	side noisy job 90 140 95 130 125 97
	run -0 kerf compare base noisy --fail-on 'cpu>5%'
	mentions "$output" 'is past the limit, but may be noise'
}

@test "a gate is on what is selected" {
	side base build 100 101 102 103 104 && side new build 120 121 122 123 124
	run -0 kerf compare base new --fail-on 'cpu>10%'
	run -1 kerf compare base new --fail-on 'cpu>10%' --where 'argv ~ "*b.c*"'
	run -0 kerf compare base new --fail-on 'cpu>0%' --comm make
}

@test "a gate on a missing measure, or a wrong one, exits with 2" {
	steady base && side new score 1 2 3 4
	refuses 2 "nothing" kerf compare base new --fail-on 'nothing>5%'
	refuses 2 'no run has it in base' kerf compare base new --fail-on 'score>5%'
	refuses 2 'compares ns with bytes' kerf compare base new --fail-on 'cpu>16M'
	refuses 2 'expected >' kerf compare base new --fail-on cpu
	refuses 2 'how much worse' kerf compare base new --fail-on 'cpu>'
	refuses 2 'for a fall' kerf compare base new --fail-on 'cpu>-5%'
}

@test "a gate with too few runs, a loss or damage exits with 4, and says why" {
	steady base && side few job 200 201
	side three job 100 101 102
	run -4 kerf compare three few --fail-on 'cpu>5%'
	mentions "$output" 'with 3 against 2 runs no result could be significant; it takes 4 on each side'

	lossy() { job "$1" && { (($2 != 3)) || echo "5ms - loss $source 7 6000000"; }; }
	source=process side lost lossy 100 101 99 100
	run -4 kerf compare base lost --fail-on 'cpu>5%'
	mentions "$output" 'the runs lack 7 events'
	mentions "$output" 'events were lost in 1 of 4 new runs: `lost/3.kerf`'
	source=app side elsewhere lossy 100 101 99 100
	run -0 kerf compare base elsewhere --fail-on 'cpu>5%'

	steady cut && truncate -s -20 cut/2.kerf
	run -4 kerf compare base cut --fail-on 'cpu>5%'
	run -3 kerf compare base cut
	mentions "$output" 'damaged or unfinished in 1 of 6 new runs: `cut/2.kerf`'
}

@test "an empty folder or an unreadable run is named, and other files are passed over" {
	steady base && steady new && mkdir empty
	refuses 2 empty kerf compare base empty
	refuses 2 absent kerf compare absent base
	echo 'what these runs are for' >new/notes.txt
	run -0 kerf compare base new
	mentions "$output" new/notes.txt
	mentions "$output" '6 runs in `new`'
	echo rubbish >new/7.kerf
	run -3 kerf compare base new
	mentions "$output" new/7.kerf
	run -3 kerf compare base new --fail-on 'cpu>5%'
}

@test "other conditions, failures and sides that ran apart are warned of" {
	made() {
		life - 1 0 1000 100 job "$((failing == $2))"
		printf 'fact %s\n' "host string $name" "kernel string $name-1" "engine string $name" \
			"command array job,$name" "options array -i,$1,-o,$2" "wall_ns signed $((start + $2 * step))"
	}
	local name=alpha failing=0 start=1000 step=2
	side base made 1s 1s 1s 1s
	start=1001 side twin made 1s 1s 1s 1s
	run -0 --separate-stderr kerf compare base twin
	same "$stderr" ""

	name=beta failing=2 start=2000 side new made 5s 5s 5s 5s
	run -0 --separate-stderr kerf compare base new
	for what in 'host: `alpha` in `base/1.kerf`, and `beta` in `new/1.kerf`' kernel command engine \
		"recorder's options: \`--interval=1s\`"; do
		mentions "$stderr" "the runs differ in the $what"
	done
	mentions "$stderr" 'the command failed in 1 of 4 new runs: `new/2.kerf` (status 1)'
	mentions "$stderr" 'the sides were not interleaved'
	run -0 kerf compare base base
	mentions "$output" 'a copy is no evidence'
}

@test "what an engine cannot see is unknown, and no gate passes on it" {
	blind() { printf '%s\n' 'fact command_pid signed 1' '0ms - fork 1 1' '0ms 1 exec job job' "$1ms 1 exit"; }
	side base blind 10 11 12 13 && side new blind 10 11 12 13
	gives "$(whole max_rss) | [.base, .new, .change, .verdict]" '[[null,null,null,"inconclusive"]]' kerf compare base new
	refuses 2 'unknown in every run of base' kerf compare base new --fail-on 'max_rss>5%'
}

@test "--markdown has the first lines, the table, the gates and the warnings, and text stays text" {
	odd() { life - 1 0 1000 1 make && life 1 2 1 900 "$1" '<b>|*x*`'; }
	side base odd 100 101 102 103 && side new odd 200 201 202 203
	run -1 --separate-stderr kerf compare base new --markdown --fail-on 'cpu>5%'
	mentions "${lines[0]}" '- Worse: cpu +97.6%'
	mentions "$output" '| metric | scope |'
	mentions "$output" '- The gate `cpu>5%` failed'
	same "$(grep '^|' <<<"$output" | sed 's/\\|//g' | tr -cd '|\n' | sort -u | wc -l)" 1
	mentions "$output" '| `` <b>\|*x*` `` |'
	refuses 2 'does not go with' kerf compare base new --markdown --json
}

@test "stats --by file lists runs in the order of their numbers" {
	side runs score {1..11}
	gives .mean '[1,2,3,4,5,6,7,8,9,10,11]' kerf stats runs score --by file
}

crash() {
	life - 1 0 10 "$1" job 1
}

@test "no gate passes on a side whose command fails, and the first line says so" {
	side base job 100 101 102 103 104
	side new crash 1 2 3 4 5
	run -4 kerf compare base new --fail-on 'cpu>5%'
	same "${lines[0]}" 'The sides may not have done the same work: the command failed in most new runs.'
	run -0 kerf compare new new --fail-on 'cpu>5%'
}

@test "a gate on a fall is not called worse, and one on a time needs a unit" {
	side base job 100 101 102 103 104
	side new job 50 51 52 53 54
	run -1 kerf compare base new --fail-on 'cpu<10%'
	[[ ${lines[0]} == 'Past its gate: cpu -49'* ]]
	refuses 2 'needs a unit' kerf compare base new --fail-on 'cpu>5'
}
