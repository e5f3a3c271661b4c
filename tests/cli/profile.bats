# The views of a profile, and its comparison, on made-up samples.
# shellcheck source=tests/cli/common.bash disable=SC2154,SC2016
source "$BATS_TEST_DIRNAME/common.bash"

setup_file() {
	build_workloads write_trace
}

# samples FILE PARSE-SAMPLES [NAME]: main calls parse and emit, and both call copy. A sample is 1 ms.
samples() {
	local main=0x1000000000010 parse=0x1000000000020 emit=0x1000000000030 copy=0x2000000000010 time
	{
		echo "type s stack:sample period:unsigned:plain:ns stack:stack source=stacks sampled_on=cpu-clock"
		echo "place code:places:1 $main,app,main,/app.c,10"
		echo "place code:places:2 '$parse,app,${3:-parse},/app.c,20'"
		echo "place code:places:3 $emit,app,emit,/app.c,30"
		echo "place code:places:4 $copy,libc.so.6,copy,/copy.c,5"
		for ((time = 1; time <= 40 + $2; time++)); do
			case $((time > 40 ? 0 : time % 4 + 1)) in
			0) echo "${time}ms 7 s 1000000 $parse,$((main + 1))" ;;
			1) echo "${time}ms 7 s 1000000 $copy,$((parse + 1)),$((main + 1))" ;;
			*) echo "${time}ms 7 s 1000000 $copy,$((emit + 1)),$((main + 1))" ;;
			esac
		done
	} | write_trace "$1"
}

@test "lists and trees of random stacks are plain sums" {
	needs python3
	python3 -B "$KERF_SOURCE/tests/model/profiles.py" write_trace "${KERF_MODEL_SEED:-1}" "${KERF_MODEL_COUNT:-20}"
}

@test "the list, the tree, the callers and the folded stacks read as they should" {
	samples trace.kerf 60
	same "$(kerf profile trace.kerf; kerf profile trace.kerf --tree --by symbol; kerf profile trace.kerf --callers 'c*y')" "$(
		cat <<-'EOF'
			cpu-clock: 100 ms in 100 samples
			 self   total   time  samples  symbol  object
			60.0%   70.0%  60 ms       60  parse   app
			40.0%   40.0%  40 ms       40  copy    libc.so.6
			       100.0%   0 ns        0  main    app
			        30.0%   0 ns        0  emit    app
			cpu-clock: 100 ms in 100 samples
			 self   total    time  calls     object
			       100.0%  100 ms  main      app
			60.0%   70.0%   70 ms    parse   app
			10.0%   10.0%   10 ms      copy  libc.so.6
			        30.0%   30 ms    emit    app
			30.0%   30.0%   30 ms      copy  libc.so.6
			cpu-clock: 100 ms in 100 samples
			c*y: self 40.0%, total 40.0%. Its callers:
			 self  total   time  samples  symbol  object
			30.0%  30.0%  30 ms       30  emit    app
			10.0%  10.0%  10 ms       10  parse   app
		EOF
	)"
	same "$(kerf profile trace.kerf --folded --by pid | paste -sd '|')" \
		"7;main;emit;copy 30000000|7;main;parse 60000000|7;main;parse;copy 10000000"
	same "$(kerf profile trace.kerf --folded --callers copy | paste -sd '|')" "copy;emit;main 30000000|copy;parse;main 10000000"
	same "$(kerf profile trace.kerf --folded --callees parse --by object | paste -sd '|')" "app 60000000|app;libc.so.6 10000000"
	gives .symbol '["main","parse"]' kerf profile trace.kerf --sort total -n 2
}

@test "a flame graph's boxes have their shares, and a name stays text" {
	needs xmllint
	samples trace.kerf 60 $'</text><script>]]>&\033[31m'
	kerf profile trace.kerf --by symbol -o flames.svg
	box() {
		xmllint --xpath "string(//*[local-name() = 'svg'][*[local-name() = 'text'] = '$1']/@$2)" flames.svg
	}
	same "$(box main width) $(box emit x) $(box emit width)" "1180.000 826.000 354.000"
	same "$(xmllint --xpath 'count(//*[local-name() = "script"])' flames.svg)" 1
	# The page opens at the search, which must be at the root's end.
	same "$(xmllint --xpath '/*/@height - //*[@id = "search"]/@y < 24' flames.svg)" true
	for view in --no-fold --tree --folded; do
		[[ $(kerf profile trace.kerf $view) != *$'\033'* ]]
	done
	samples trace.kerf 60 '=1+1'
	mentions "$(kerf profile trace.kerf --csv)" ",'=1+1,"
}

@test "a folder of traces is one profile" {
	mkdir runs
	samples runs/1.kerf 10
	samples runs/2.kerf 50 lex
	gives 'select(.self > 0) | [.symbol, .self]' '[["copy",80],["lex",50],["parse",10]]' kerf profile runs
	gives .self '[90,50]' kerf profile runs --by file
}

@test "mistakes are named" {
	samples trace.kerf 1
	refuses 2 "the nearest is parse" kerf profile trace.kerf --callers prase
	refuses 2 "only one of --callers" kerf profile trace.kerf --callers main --source main
	refuses 2 "only one of --tree" kerf profile trace.kerf --tree --folded
	refuses 2 "must end in .svg" kerf profile trace.kerf -o flames.png
	refuses 2 "symbl" kerf profile trace.kerf --by symbl
	refuses 2 "--sort takes self or total" kerf profile trace.kerf --sort name
	refuses 2 "the selection keeps no sample" kerf profile trace.kerf --where 'period == 1' -o flames.svg
	write_trace trace.kerf </dev/null
	refuses 2 "record -g takes them" kerf profile trace.kerf
}

@test "compare lists the functions whose time has changed" {
	mkdir old new
	for run in 1 2 3 4 5 6; do
		samples old/$run.kerf $((20 + run))
		samples new/$run.kerf $((60 + run))
	done
	gives '[.kind, .metric, .scope, .difference, .verdict]' \
		'[["function","self(cpu-clock)","copy",0,"same"],["function","self(cpu-clock)","parse",40000000,"worse"]]' \
		kerf compare old new
	mentions "$(kerf compare old new)" 'Worse: `self(cpu-clock)` of the function `parse` +170%, from 23.5 ms to 63.5 ms.'
	[[ $(kerf compare old new) != *copy* ]]
}

@test "compare names the function behind a slower run, and never one of a binary that is gone" {
	rests_on_timing
	# shellcheck source=tests/cli/stacks.bash
	source "$BATS_TEST_DIRNAME/stacks.bash"
	needs_stacks -g
	build_hot hot
	kerf bench -n 5 -g -o runs './hot split 30' './hot inlined 90' >report
	mentions "$(<report)" 'in the function `host`, from 0 ns to'
	rm hot
	gives 'select(.kind == "function" and .new > 50e6) | .scope' '["all of hot"]' kerf compare runs/1 runs/2
	mentions "$(notes_of kerf compare runs/1 runs/2)" "are compared only as a whole"
	kerf bench -n 1 -o plain true >report
	mentions "$(notes_of kerf compare plain/1 runs/2)" "only the new side has stacks sampled on \`cpu-clock\`"
}
