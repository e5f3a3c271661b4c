# Text, CSV, JSON and pictures: readable, exact, and safe whatever a trace holds.
# shellcheck source=tests/cli/common.bash disable=SC2154
source "$BATS_TEST_DIRNAME/common.bash"

setup_file() {
	build_workloads write_trace
	awk 'BEGIN {
		print "type q \"#q[%s] = %d\" arg1:string:key arg2:signed source=app"
		print "type w wait wait_ns:unsigned:plain:ns"
		for (i = 0; i < 200000; i++) print i * 10 "us 1 q a", i == 123456 ? 1000 : i % 7
		for (i = 1; i <= 1000; i++) print i "ms 1 w", int(1000 * 1.01 ^ i)
		print "1s 1 q b 5"
	}' | write_trace "$BATS_FILE_TMPDIR/t.kerf"
}

t() {
	kerf "$1" "$BATS_FILE_TMPDIR/t.kerf" "${@:2}"
}

@test "text from a trace stays text in a terminal, JSON, CSV and SVG" {
	nasty=$'=cmd|<b>&"\e[31m\xff\xe2\x80\xae,\xe2\x82'
	printf "type e proc:exec comm:string argv:array\ntype v '#v[%%s] = %%d' arg1:string:key arg2:signed\ntype n '%s' x:signed\n1 1 e '%s' '%s'\n2 1 v '%s' 1\n3 1 n 1\n" \
		"$nasty" "$nasty" "$nasty" "$nasty" | write_trace n.kerf
	for call in info list dump tree state 'stats v[*] --by key,comm' 'hist v[*] --by key' 'plot v[*] --by key' 'stats v[*] --slowest 1'; do
		read -ra words <<<"$call"
		for format in '' --csv --json; do
			kerf "${words[0]}" n.kerf "${words[@]:1}" $format >"out$format"
			iconv -f utf-8 -t utf-8 "out$format" >/dev/null
			same "$(grep -c $'\e\\|\xe2\x80\xae' "out$format")" 0
		done
		mentions "$(<out)" '\x1b[31m\xff'
		jq -se 'length > 0' out--json >/dev/null
		same "$(grep -cE '(^|,)"?=' out--csv)" 0
	done
	kerf plot n.kerf 'v[*]' --by key -o p.svg
	kerf hist n.kerf 'v[*]' --by key -o h.svg
	needs xmllint
	xmllint --noout p.svg h.svg
	same "$(grep -c '<b>' p.svg h.svg)" $'p.svg:0\nh.svg:0'
}

@test "JSON and CSV have base units, exact 64-bit numbers, and unknown as null or nothing" {
	write_trace x.kerf <<-'EOF'
		type x x big:unsigned at:pointer real:float
		1 - x 18446744073709551615 0x10 nan
		2 - x 18446744073709551615 - 0.30000000000000004
	EOF
	same "$(kerf dump x.kerf --json)" '{"time_ns":1,"type":"x","pid":null,"tid":null,"cpu":null,"comm":null,"fields":{"big":18446744073709551615,"at":"0x10","real":"nan"}}
{"time_ns":2,"type":"x","pid":null,"tid":null,"cpu":null,"comm":null,"fields":{"big":18446744073709551615,"at":null,"real":0.30000000000000004}}'
	mentions "$(kerf stats x.kerf x.big --json)" '"max":18446744073709551615,"sum":36893488147419103230,'
	same "$(kerf stats x.kerf x.real --csv | cut -d, -f 1,3,4,6)" $'measure,count,min,stddev\nx.real,1,0.30000000000000004,'
}

@test "a histogram's bins are round, touch, and count every value exactly" {
	holds 'length == 7 and (map(.count) | add) == 199999 and .[0].low == 0 and .[0].high == 1' t hist q.a --where 'value < 100'
	for scale in --log --linear; do
		t hist wait.wait_ns $scale --json >bins
		holds "map(.fields.wait_ns) as \$all | $(jq -sc . bins) | (map(.count) | add) == 1000 and
			all(. as \$bin | .count == (\$all | map(select(. >= \$bin.low and . < \$bin.high)) | length))" t dump --type wait
	done
	gives 'select(.count > 0) | [.low, .count]' '[[9,1],[10,9]]' t hist 'count(wait)' --every 10ms --to 100ms
	mentions "$(t hist wait.wait_ns)" "(logarithmic bins)"
	mentions "$(t hist wait.wait_ns)" "  2 us    5 us"
	same "$(t hist wait.wait_ns | awk '{ gsub(/[█▏▎▍▌▋▊▉]/, ""); if (length > 80) print }')" ""
}

@test "one spike among 200,000 values reaches the top of a plot, with axes and a legend" {
	t plot 'q[*]' --by key >screen
	grep -qE '^ +1000 ┤ +\*$' screen
	mentions "$(<screen)" "* q[*] key=a"
	mentions "$(<screen)" "o q[*] key=b"
	mentions "$(<screen)" "1.5 s"
	t plot q.a -o plot.svg
	top=$(sed -n 's/.* y="\([0-9.]*\)" text-anchor="end">1000<.*/\1/p' plot.svg | awk '{ printf "%.1f", $1 - 4 }')
	grep -q "L[0-9]* ${top}h1" plot.svg
}

@test "--deviation gives distances from the mean in standard deviations" {
	holds 'map(.value) | (add / length | fabs) < 1e-9 and ((map(. * .) | add) / (length - 1) - 1 | fabs) < 1e-9' t plot wait.wait_ns --deviation
	same "$(t plot wait.wait_ns q.a --deviation | grep -c '└\|σ ┤\|(mean ' | awk '{ print ($1 > 4) }')" 1
}

@test "gnuplot reads plot --csv as it is" {
	needs gnuplot
	t plot wait.wait_ns --csv >one.csv
	t plot 'max(q.a)' 'count(wait)' --every 500ms --csv >two.csv
	same "$(head -1 one.csv)" time_ns,value
	same "$(gnuplot -e 'set datafile separator ","; set key autotitle columnhead; set print "-";
		stats "one.csv" using 1:2 nooutput; print STATS_records, STATS_min_y;
		stats "two.csv" using 2:3 nooutput; print STATS_records, STATS_max_x, STATS_sum_y')" $'1000 1010.0\n4 1000.0 1000.0'
}

@test "on a narrow terminal a table fits, and elsewhere there is no colour" {
	needs script
	script -qec "stty cols 72; kerf stats $BATS_FILE_TMPDIR/t.kerf wait.wait_ns" /dev/null </dev/null >screen
	same "$(sed 's/\x1b\[[0-9]*m//g' screen | tr -d '\r' | awk 'length > 72')" ""
	mentions "$(<screen)" median
	same "$(t stats wait.wait_ns | grep -c $'\e')" 0
}

@test "a wrong call gets one message and status 2" {
	refuses 2 "the nearest is hist" kerf hst
	refuses 2 "the nearest is --json" t stats --jsn
	refuses 2 "too few arguments" t hist
	refuses 2 "unexpected argument 'more'" t info more
	refuses 2 "--every needs a value" t stats q.a --every
	refuses 2 "is not a time" t dump --from soon
	refuses 2 "must end in .svg" t plot q.a -o p.png
	refuses 2 "cannot write no/p.svg" t plot q.a -o no/p.svg
	refuses 2 "cannot write the output" sh -c "kerf dump $BATS_FILE_TMPDIR/t.kerf >/dev/full"
	for command in $(kerf --help | awk '/^  [a-z]+  / { print $1 }'); do
		mentions "$(kerf "$command" --help)" $'Examples:\n  kerf '
	done
}

@test "-o replaces no trace that is read, of either side, in a folder or on standard input" {
	mkdir runs
	write_trace a.kerf <<<$'fact wall_ns signed 1\ntype e e x:signed\n0 1 e 1\n1s 1 e 2'
	tee b.kerf b.svg runs/1.kerf runs/2.kerf <a.kerf >/dev/null
	refuses 2 "one of the inputs" kerf compare a.kerf b.kerf -m e.x -o b.kerf
	refuses 2 "one of the inputs" kerf compare runs a.kerf -m e.x -o runs/2.kerf
	refuses 2 "one of the inputs" kerf compare a.kerf b.svg --align -m e.x -o b.svg
	refuses 2 "one of the inputs" kerf plot b.svg e.x -o b.svg
	refuses 2 "one of the inputs" kerf export runs --format sqlite -o runs/2.kerf
	# shellcheck disable=SC2094
	refuses 2 "one of the inputs" kerf cut - --to 1ms -o b.kerf <b.kerf
	for file in b.kerf b.svg runs/2.kerf; do
		cmp a.kerf $file
	done
}

@test "a command that fails leaves an earlier output, also in /dev/shm" {
	public=$(mktemp -d -p /dev/shm) || skip "/dev/shm cannot be written"
	write_trace t.kerf <<<$'type e e x:signed\n0 1 e 1'
	echo earlier >"$public/out.kerf"
	refuses 2 "no type of event" kerf cut t.kerf --type absent -o "$public/out.kerf"
	same "$(<"$public/out.kerf")" earlier
}

@test "a field's unit stays text, on a terminal and in Markdown" {
	local command words
	write_trace t.kerf <<<$'type e e x:unsigned:plain:\e[2J<b>\n0 1 e 1\n1s 1 e 18446744073709551615\n2s 1 e 9'
	for command in 'stats t.kerf e.x' 'stats t.kerf e.x --slowest 1' 'hist t.kerf e.x' 'plot t.kerf e.x --deviation' \
		'compare t.kerf t.kerf -m e.x' 'compare t.kerf t.kerf -m e.x --markdown'; do
		read -ra words <<<"$command"
		kerf "${words[@]}" >out
		grep -q 2J out
		run -1 grep $'\e' out
	done
	run -1 grep '<b>' out
}

@test "an interval has its wall time in every message, and that of a folder has none" {
	local command
	mkdir hosts
	write_trace hosts/1.kerf <<<$'fact wall_ns signed 1767225500000000000\ntype e e x:signed\n0 1 e 0\n101s 1 e 1\n103s 1 e 4'
	write_trace hosts/2.kerf <<<$'fact wall_ns signed 1767225600000000000\ntype e e x:signed\n0 1 e 0\n1s 1 e 2\n3s 1 e 8'
	mentions "$(kerf hist hosts/2.kerf e.x --every 2s --wall)" "e.x from 2026-01-01T00:00:02"
	mentions "$(kerf stats hosts/2.kerf --fail-on 'sum(e.x) > 5' --every 2s --wall 2>&1)" "it is 8 from 2026-01-01T00:00:02"
	gives '.wall[11:19]' '["00:00:03","00:00:03"]' kerf stats hosts e.x --slowest 2 --wall
	for command in stats hist plot; do
		refuses 2 "no wall time in common" kerf $command hosts e.x --by file --every 2s --wall
	done
	refuses 2 "no wall time in common" kerf plot hosts e.x --wall --json
}
