# Chrome's JSON.
# shellcheck source=tests/cli/foreign.bash disable=SC2154
source "$BATS_TEST_DIRNAME/foreign.bash"

# Standard input has an event a line, without its braces. Unless it says so, it is of the thread 7/8.
write_json() {
	needs_format libjson-c
	sed 's/.*/{"pid":7,"tid":8,&}/;1s/^/[/;$!s/$/,/;$s/$/]/' >t.json
}

@test "events are sorted, those of one time keep their order, and odd ends are counted" {
	write_json <<-'EOF'
		"ph":"E","ts":30
		"ph":"B","name":"outer","ts":10
		"ph":"B","name":"empty","ts":10
		"ph":"E","ts":10
		"ph":"B","name":"inner","ts":10
		"ph":"X","name":"whole","ts":12,"dur":40
		"ph":"E","ts":15
		"ph":"E","ts":31
		"ph":"B","name":"open","ts":32
		"ph":"E","ts":33,"tid":9
	EOF
	spans_are '[["empty",1,0],["inner",1,5000],["outer",1,20000],["whole",1,40000]]' t.json
	gives '[.unmatched_begin, .unmatched_end]' '[[1,2]]' kerf stats t.json 'duration(span)'
	gives .events '[10]' kerf info t.json
}

@test "ts is in microseconds whatever displayTimeUnit says, and exact past a double's digits" {
	needs_format libjson-c
	echo '{"displayTimeUnit":"ns","traceEvents":[{"ph":"X","name":"a","ts":1700000000000000.001,"dur":1.5e0},
		{"ph":"i","name":"b","ts":"1700000000000000.004","args":{"n":18446744073709551615,"m":-9007199254740993}}]}' >t.json
	spans_are '[["a",1,1500]]' t.json
	gives .time_ns '[0,3]' kerf dump t.json
	mentions "$(kerf dump t.json)" "n=18446744073709551615 m=-9007199254740993"
}

@test "asynchronous spans are matched by category and id, across threads" {
	write_json <<-'EOF'
		"ph":"b","name":"get","cat":"net","id":1,"ts":0
		"ph":"b","name":"put","cat":"net","id":2,"ts":1
		"ph":"b","name":"get","cat":"disk","id":1,"ts":2
		"ph":"e","name":"get","cat":"net","id":1,"ts":3,"pid":6
		"ph":"e","name":"get","cat":"net","id":1,"ts":10,"tid":9
		"ph":"e","name":"put","cat":"net","id":2,"ts":21
		"ph":"b","name":"far","cat":"net","id2":{"global":"0x1"},"ts":30
		"ph":"e","name":"far","cat":"net","id2":{"global":"0x1"},"ts":34,"pid":6
	EOF
	spans_are '[["far",1,4000],["get",1,10000],["put",1,20000]]' t.json
}

@test "counters are variables, arguments fields, and names those of processes" {
	write_json <<-'EOF'
		"ph":"C","name":"heap","ts":1,"args":{"used":3,"free":1.5}
		"ph":"C","name":"fps","ts":2,"args":{"value":60}
		"ph":"X","name":"get","ts":3,"dur":2,"args":{"url":"/a","name":"x","deep":{"list":[1,true]}}
		"ph":"s","name":"hop","ts":4,"id":5
		"ph":"i","name":"here","ts":5,"pid":"gpu","tid":"queue"
		"ph":"M","name":"process_name","args":{"name":"browser"}
	EOF
	gives '[.path, .value]' '[["counters.fps",60],["counters.heap.free",1.5],["counters.heap.used",3]]' kerf state t.json
	gives '[.comm, .url, .sum]' '[["browser","/a",2000]]' kerf stats t.json 'duration(span)' --by comm,url
	gives '.fields | [.name, .arg_name, .deep]' '[["get","x",{"list":[1,true]}]]' kerf dump t.json --type complete
	gives '[.type, .comm]' '[["chrome:flow_begin","browser"],["chrome:instant","gpu"]]' kerf dump t.json --from 3us
}

@test "ftrace's text within the JSON is read too" {
	needs_format libjson-c
	printf %s '{"traceEvents":[{"ph":"i","name":"a","ts":1000002}],"systemTraceEvents":"# tracer: nop\n a-7 [000] 1.000001: ev: k=\"v\"\n"}' >t.json
	gives '[.time_ns, .type, .fields[]]' '[[0,"ev","\"v\""],[1000,"chrome:instant","a","i"]]' kerf dump t.json
	printf %s '{"traceEvents":[],"systemTraceEvents":"a-7 [000] 1.1: ev: n=11\na-7 [000] 1.2: ev: n=2' >t.json
	warns "its JSON breaks off" kerf stats t.json 'sum(ev.n)' --value >sum
	same "$(<sum)" 11
}

@test "line ends, a byte-order mark, blank lines, a preamble, gzip and a missing bracket change nothing" {
	write_json <<-'EOF'
		"ph":"B","name":"a ] } \" \\","ts":1
		"ph":"E","ts":3
	EOF
	for change in '' 's/$/\r/' '1s/^/\xef\xbb\xbf/' 'G' '1i [INFO] tracing has ended\n' '2s/]$//' '2s/]$/,/' '2s/]$/,{}]/' \
		's/,"/,\r\n\t"/g;1s/^/\xef\xbb\xbfSaved:\r\n/'; do
		sed "$change" t.json >other.json
		kerf import other.json -o t.kerf
		spans_are '[["a ] } \" \\",1,2000]]' t.kerf
		gzip <other.json | spans_are '[["a ] } \" \\",1,2000]]' -
	done
}

@test "JSON that is cut anywhere gives its whole events, and a loss" {
	needs_format libjson-c
	head='{"traceEvents":[{"ph":"i","name":"a","ts":1}' rest=',{"ph":"i","name":"b\"","ts":22}]}'
	for ((length = 0; length < ${#rest}; length++)); do
		printf %s "$head${rest:0:length}" >t.json
		warns "its JSON breaks off" kerf dump t.json --json >events
		same "$(grep -c chrome:instant events) $(grep -c kerf:loss events)" "$((length < ${#rest} - 2 ? 1 : 2)) 1"
	done
}

@test "check and info do not call a cut source whole" {
	needs_format libjson-c
	printf '[{"ph":"i","name":"a","ts":1},{"ph' >t.json
	run -1 --separate-stderr kerf check t.json
	mentions "$output" "t.json still gives"
	run -1 --separate-stderr kerf check t.json --json
	same "$(jq -c '[.whole, .problems]' <<<"$output")" '[false,["it is cut or damaged (its JSON breaks off), and read up to there"]]'
	run -3 --separate-stderr kerf info t.json --json
	same "$(jq -c '[.complete, .events]' <<<"$output")" '[false,1]'
}

@test "an id is the same number with a point, or as text" {
	write_json <<-'EOF'
		"ph":"i","ts":1,"pid":7.0,"tid":8.0
		"ph":"i","ts":2,"pid":"7","tid":"8"
		"ph":"i","ts":3,"tid":8.5
	EOF
	gives '[.pid, .tid, .fields.source_tid]' '[[7,8,null],[7,8,null],[7,1073741825,8.5]]' kerf dump t.json --type instant
}

@test "a malformed event, or one past the limit, is counted as lost" {
	{
		printf '%s\n' '"ph":"i","name":"a","ts":1' '"ph":"i","ts":"soon"' '"ph":"i","ts":1e300' '"ph":"i",,"ts":2' '"name":"no phase"'
		printf '"ph":"i","ts":3,"name":"%08388608d"\n' 0
		printf '"ph":"i","ts":4,"name":"b","args":{"small":1,"large":"%02000000d"}\n' 0
	} | write_json
	warns "5 event(s) are malformed or over 8 MiB, and left out; the first is number 2" kerf import t.json -o t.kerf
	mentions "$(<warned.err)" "1 event(s) of over 1 MiB lack their large values"
	gives '[.events, .lost]' '[[2,5]]' kerf info t.kerf
	gives '[.fields[]]' '[["a","i"],["b","i",1,null]]' kerf dump t.kerf --type instant
}

@test "past 8,192 sets of fields, further ones are one structure and still spans" {
	seq 9000 | sed 's/.*/"ph":"X","name":"a","ts":&,"dur":1,"args":{"k&":&}/' | write_json
	kerf import t.json -o t.kerf
	spans_are '[["a",9000,9000000]]' t.kerf
	gives .fields.more.k9000 '[9000]' kerf dump t.kerf --from 8999us
}
