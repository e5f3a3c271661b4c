# What compare matches with what: processes, programs, spans, variables, groups and times of day.
# shellcheck source=tests/cli/common.bash disable=SC2154,SC2016
source "$BATS_TEST_DIRNAME/common.bash"
# shellcheck source=tests/cli/sides.bash
source "$BATS_TEST_DIRNAME/sides.bash"

setup_file() {
	build_workloads write_trace
	side "$BATS_FILE_TMPDIR/base" build 100 101 102 103 104
	side "$BATS_FILE_TMPDIR/new" build 300 301 302 303 304
}

builds() {
	kerf compare "$BATS_FILE_TMPDIR/base" "$BATS_FILE_TMPDIR/new" "$@"
}

@test "processes match across pids and temporary names, and the first line names the one that changed" {
	gives 'select(.kind == "process" and .metric == "cpu" and .program == "cc1") | [.base_runs, .new_runs, .verdict]' \
		'[[5,5,"worse"]]' builds
	gives 'select(.kind == "program" and .metric == "cpu") | [.scope, .difference / 1e6]' \
		'[["make",0],["cc",0],["cc1",200]]' builds
	run -0 builds
	mentions "${lines[0]}" 'Worse: wall'
	mentions "${lines[0]}" 'All of that is in `cc1 b.c'
}

@test "--tree has the change at each node, with that of its descendants" {
	gives '[.program, .difference / 1e6] | select(.[1] > 0)' '[["make",200],["cc",200],["cc1",200]]' builds --tree
	holds 'map(select(.difference > 0)) | .[1].parent == .[0].id and .[2].parent == .[1].id' builds --tree
	gives 'select(.program == "make") | [.metric, .base]' '[["processes",7]]' builds --tree -m processes
	run -0 builds --tree
	mentions "$output" '└ cc1 b.c'
	on_terminal 70 "kerf compare '$BATS_FILE_TMPDIR/base' '$BATS_FILE_TMPDIR/new' --tree 2>/dev/null" | fits 70
}

@test "the same program at another place in the tree is another process" {
	nested() {
		life - 1 0 1000 1 make && life 1 2 1 900 1 left && life 1 3 2 900 1 right
		life 2 4 3 800 $((100 + $2 + $1)) sed && life 3 5 4 800 $((100 + $2 - $1)) sed
	}
	side base nested 0 0 0 0 0 && side new nested 50 50 50 50 50
	gives 'select(.metric == "cpu" and (.program == "sed" or .scope == "sed")) | [.kind, .verdict]' \
		'[["program","same"],["process","worse"],["process","better"]]' kerf compare base new
}

@test "what only one side has is new or gone" {
	tools() { life - 1 0 1000 1 make && life 1 2 1 900 100 "$1" && echo "1ms 1 do '#${1}_level = 1'"; }
	side base tools gzip gzip gzip gzip && side new tools zstd zstd zstd zstd
	gives 'select(.kind == "program" and .metric == "cpu" and .scope != "make") | [.scope, .verdict, .p]' \
		'[["gzip","gone",null],["zstd","new",null]]' kerf compare base new
	run -0 kerf compare base new
	mentions "$output" 'New: `zstd_level`, the program `zstd`.'
	mentions "$output" 'Gone: `gzip_level`, the program `gzip`.'
}

@test "made-up names of programs, and addresses in keys, split no match" {
	probe() {
		life - 1 0 1000 1 sh && life 1 2 1 900 "$1" "conftest$((1000 + 317 * $1))"
		echo "1ms 1 do '#pools[0x7f$((1000 + 317 * $1))123000].used = $1'"
	}
	side base probe 10 11 12 13 && side new probe 20 21 22 23
	holds 'all(.verdict != "new" and .verdict != "gone")' kerf compare base new --by key
	gives 'select(.metric == "cpu" and .kind == "program" or .kind == "measure") | select(.verdict == "worse").scope' \
		'["run","conftest*"]' kerf compare base new
}

serve() {
	life - 1 0 1000 100 server
	echo "10ms 1 begin request" && echo "11ms 1 begin parse" && echo "$((11 + $2))ms 1 end parse"
	echo "20ms 1 begin query" && echo "$((20 + $1))ms 1 end query" && echo "$((30 + $1))ms 1 end request"
	echo "500ms 1 do '#depth = $1'" && echo "600ms 1 do '#depth = $((3 * $1))'" && echo "600ms 1 do '#mode = fast'"
	echo "1000ms 1 counter page-faults $((1000 + $1)) 1 1"
}

@test "every span, numeric variable and counter has a row" {
	side base serve 100 101 102 103 104 && side new serve 200 201 202 203 204
	gives 'select(.metric == "duration(span)") | [.scope, .base / 1e6, .verdict]' \
		'[["parse",3,"inconclusive"],["query",102,"worse"],["request",122,"worse"]]' kerf compare base new
	gives 'select(.kind == "measure") | [.metric, .base, .new]' '[["depth",204,404]]' kerf compare base new
	gives 'select(.metric == "page-faults") | [.scope, .difference]' '[["run",100],["server",100]]' kerf compare base new
	run -1 kerf compare base new --fail-on 'query>50ms'
	mentions "${lines[0]}" 'Worse: the span `query` +98.0%'
	run -0 kerf compare base new --fail-on 'parse>5%'
}

@test "-m takes a measure's mean for a run, or the figure that it names" {
	side base serve 100 101 102 103 104 && side new serve 200 201 202 203 204
	gives 'select(.kind == "measure") | [.metric, .base]' '[["max(depth)",306],["max(duration(span))",122000000],["depth",204]]' \
		kerf compare base new -m 'max(depth)' -m 'max(duration(span))'
	gives 'select(.kind == "measure").base' '[102]' kerf compare base new --to 550ms
	gives 'select(.metric == "min(duration(span))" and .name == "query").new' '[202000000]' \
		kerf compare base new -m 'min(duration(span))' --by name
	run -1 kerf compare base new --fail-on 'max( depth ) > 200'
	refuses 2 dept kerf compare base new -m dept
}

@test "--by gives groups in the place of programs, and refuses what is another in every run" {
	gives 'select(.kind == "group" and .metric == "processes") | [.uid, .base]' '[[1000,7]]' builds --by uid
	refuses 2 'another in every run' builds --by pid
}

# day START-SECONDS VALUE...: a value each hour.
day() {
	local hour=0 value
	echo "fact wall_ns signed $((1767225600 + $1))000000000"
	echo 'type load sys:load running:unsigned:gauge source=sampler'
	for value in "${@:2}"; do
		echo "$((hour++ * 3600))s - load $value"
	done
	echo "$((hour * 3600 - 1))s - load $value"
}

@test "--align lays recordings over each other by the time of day" {
	day $((9 * 3600)) 1 2 4 | write_trace monday.kerf
	day $((34 * 3600)) 3 8 9 | write_trace tuesday.kerf
	gives '[.time_of_day, .base, .new, .change]' \
		'[["09:00:00",1,null,null],["10:00:00",2,3,0.5],["11:00:00",4,8,1],["12:00:00",null,9,null]]' \
		kerf compare monday.kerf tuesday.kerf --align -m sys:load.running --every 1h
	TZ=EST5 gives .time_of_day '["04:00:00","05:00:00","06:00:00","07:00:00"]' \
		kerf compare monday.kerf tuesday.kerf --align -m sys:load.running --every 1h
	run -0 kerf compare monday.kerf tuesday.kerf --align -m sys:load.running
	mentions "$output" 'base (2026-01-01)'
	mentions "$output" 'new (2026-01-02)'
	kerf compare monday.kerf tuesday.kerf --align -m sys:load.running -o days.svg
	needs xmllint
	xmllint --noout days.svg
}

@test "--align joins a night that starts before midnight with one that starts after it" {
	day $((23 * 3600)) 1 2 3 | write_trace one.kerf
	day $((48 * 3600)) 5 6 | write_trace other.kerf
	gives '[.time_of_day, .base, .new]' '[["23:00:00",1,null],["00:00:00",2,5],["01:00:00",3,6]]' \
		kerf compare one.kerf other.kerf --align -m sys:load.running --every 1h
	refuses 2 'has no wall time' builds --align
	for option in --margin=1% --higher-is-better=cpu --no-fold --tree; do
		refuses 2 "does not go with ${option%=*}" builds --align $option
	done
	refuses 2 'is for --align' builds --every 1s
}

flagged() {
	life - 1 0 1000 1 make
	life 1 2 10 900 100 "cc1,$1,a.c"
}

@test "a word that one side has more often splits no match" {
	side base flagged -D,A -D,A -D,A -D,A
	side new flagged -D,A,-D,B -D,A,-D,B -D,A,-D,B -D,A,-D,B
	holds 'all(.verdict != "new" and .verdict != "gone")' kerf compare base new --tree
}

pipeline() {
	life - 1 0 $(($1 + 10)) 1 sh
	life 1 2 2 "$1" $(($1 - 5)) gzip
	life 1 3 1 $(($1 + 5)) 1 wc
}

@test "of a pipeline, the member that worked is named, and not one that waited for it" {
	side base pipeline 100 101 102 103 104 105
	side new pipeline 300 301 302 303 304 305
	run -0 kerf compare base new
	[[ ${lines[0]} == 'Worse: wall'*gzip* ]]
	refuses 2 '--tree shows wall, cpu' kerf compare base new --tree -m page-faults
}
