# kerf script, and the library that it gives to Lua.
# shellcheck source=tests/cli/common.bash disable=SC2154,SC2016
source "$BATS_TEST_DIRNAME/common.bash"

setup_file() {
	build_workloads write_trace daemon app
	LSAN_OPTIONS=detect_leaks=0 record -i 20ms -o "$BATS_FILE_TMPDIR/run.kerf" -- daemon mixed 300
}

setup() {
	cd "$BATS_TEST_TMPDIR" || return
	write_trace t.kerf <<-EOF
		fact user:1000 string builder
		type exec proc:exec comm:string argv:array uid:unsigned source=process
		type fork proc:fork child_pid:signed source=process
		type exit proc:exit exit_code:signed source=process
		type begin 'begin:work id=%d' id:signed begins=work source=app
		type end 'end:work' code:signed ends=work source=app
		type tick 'tick n=%d' n:signed pid:signed word:string u:unsigned source=app
		type queue '#queues[%p].depth = %d' arg1:pointer:key arg2:signed source=app
		type loss kerf:loss source:string count:signed until_ns:signed
		0 7 exec make make,all 1000
		1ms 7 fork 8
		2ms 8 exec cc cc,a.c 1000
		3ms 8 begin 1
		4ms 7 queue 0x10 1
		5ms 8 tick 5 99 '$(printf '\033')[2J; touch pwned' 18446744073709551615
		6ms 7 queue 0x10 2
		7ms 8 end 404
		8ms 8 exit 0
		20ms 7 tick 60
		25ms - loss kernel 5 26000000
		35ms 7 queue 0x20 3
	EOF
}

# lua SOURCE [ARGUMENT...]: its lines, with spaces for tabs and line ends.
lua() {
	echo "$1" >s.lua
	kerf script t.kerf s.lua "${@:2}" >out 2>err || { cat err >&2 && return 1; }
	tr '\t' ' ' <out | paste -sd' '
}

fails() {
	echo "$2" >s.lua
	refuses 2 "$1" kerf script t.kerf s.lua
}

@test "a handler gets its events, which it may keep" {
	same "$(lua 'local kept = {}
		kerf.on("tick", function(e) kept[#kept + 1] = e end)
		kerf.on_end(function() for _, e in ipairs(kept) do print(e.time_ns, e.pid, e.field_pid, e.comm, e.n, e.cpu, e.event) end end)')" \
		"5000000 8 99 cc 5 nil tick n=%d 20000000 7 nil make 60 nil tick n=%d"
	same "$(lua 'kerf.on({"proc:f*", "exit"}, function(e) print(e) end)')" \
		'proc:fork time_ns=1000000 pid=7 tid=7 comm="make" child_pid=8 proc:exit time_ns=8000000 pid=8 tid=8 comm="cc" exit_code=0'
	same "$(lua 'kerf.on("exec", function(e) for name in pairs(e) do print(name) end print(e.argv[2]) kerf.stop() end)')" \
		"time_ns pid tid comm field_comm argv uid event all"
	same "$(lua 'kerf.on("tick", function(e) print(e.n, arg[1], arg[2]) end)' --comm make -- a --b)" "60 a --b"
}

@test "a pair has both its ends" {
	same "$(lua 'kerf.on_pair("span", function(p) print(p.name, p.comm, p.duration_ns, p.id, p.code, p.last.time_ns) end)')" \
		"work cc 4000000 1 404 7000000"
	same "$(lua 'kerf.on_pair("process", function(p) print(p.name, p.duration_ns, p.exit_code) end)')" "cc 7000000 0"
	same "$(lua 'kerf.on_pair("span where code == 200", print)')" ""
}

@test "variables and processes stand as they did at that moment" {
	same "$(lua 'kerf.on("tick", function(e)
		local p = kerf.process(8)
		print(kerf.variable("queues[0x10].depth"), kerf.variable("queues", 16, "depth"), p and p.argv[2], p and p.user, kerf.processes()[7].comm)
	end)
	kerf.on_end(function() print(kerf.variables("queues")["queues[0x20].depth"], kerf.variable("queues"), kerf.fact("user:1000")) end)')" \
		"1 1 a.c builder make 2 2 a.c builder make 3 nil builder"
}

@test "timers go by the trace's time, between the events" {
	same "$(lua 'kerf.every("10ms", function(t) print(t // 1000000, kerf.variable("queues[0x10].depth")) end)
		kerf.on("tick", function() print("tick") end)
		kerf.on_loss(function(loss) print(loss.source, loss.count) end)
		kerf.on_end(function() print(kerf.now()) end)')" "tick 10 2 20 2 tick kernel 5 30 2 35000000"
	mentions "$(<err)" "5 events that this rests on are lost"
	same "$(lua 'kerf.every(4000000, print)' --from 10ms --to 20ms)" "14000000 18000000"
}

@test "statistics are those of stats" {
	cp "$BATS_FILE_TMPDIR/run.kerf" t.kerf
	lua 'local s = kerf.stats()
		kerf.on_pair("span", function(p) s:add(p.duration_ns) end)
		kerf.on_end(function()
			kerf.table("count", "min", "mean", "stddev", "p50", "p99", "max", "sum"):row(s.count, s.min, s.mean, s.stddev, s.median, s:percentile(99), s.max, s.sum)
		end)' --json >/dev/null
	same "$(jq -c 'map(round)' out)" "$(kerf stats t.kerf 'duration(span)' --json | jq -c '[.count, .min, .mean, .stddev, .p50, .p99, .max, .sum] | map(round)')"
	same "$(lua 'local s = kerf.stats() s:add(nil) print(s.count, s.sum, s.mean, s.min, s.median)')" "0 0 nil nil nil"
}

@test "tables and histograms obey --json and --csv" {
	local table='local t = kerf.table("time_ns", "took_ns", "word", {"at", "hex"}, {"u", "unsigned"}) t:row(1500000, 2500, "=x", 255, -1) t:row(nil, nil, {1, "b"})'
	same "$(lua "$table" --json)" '{"time_ns":1500000,"took_ns":2500,"word":"=x","at":"0xff","u":18446744073709551615} {"time_ns":null,"took_ns":null,"word":[1,"b"],"at":null,"u":null}'
	mentions "$(lua "$table" --csv)" "time_ns,took_ns,word,at,u 1500000,2500,'=x,0xff,18446744073709551615"
	mentions "$(lua "$table" | tr -s ' ')" "time took word at u 0.001500 s 2.5 "
	local bars='for _, n in ipairs{-1, 0, 1, 4, 5, 9} do h:add(n) end h:print("n")'
	same "$(lua "local h = kerf.histogram() $bars" --csv)" "histogram,low,high,count n,-1,0,1 n,0,1,1 n,1,2,1 n,2,5,1 n,5,10,2"
	same "$(lua "local h = kerf.histogram{step = 5} $bars print(h:bins()[3].count)" --csv)" "histogram,low,high,count n,-5,0,1 n,0,5,3 n,5,10,2 2"
	mentions "$(lua "local h = kerf.histogram{unit = 'ns'} $bars kerf.histogram():print()")" "count 6"
}

@test "text from a trace stays text, and numbers keep their bits" {
	same "$(lua 'kerf.on("tick", function(e) print(e.word, kerf.run({"sh", "-c", "printf %s \"$0\" >got; exit 3", e.word}), kerf.unsigned(e.u)) kerf.stop() end)')" \
		'\x1b[2J; touch pwned 3 18446744073709551615'
	same "$(<got)" $'\033[2J; touch pwned'
	mentions "$(<err)" "looks negative"
	fails "s.lua:1: a shell would take" 'os.execute("true")'
	fails "there is no shell" 'kerf.run("true")'
	mkdir elsewhere && echo 'require("planted")' >elsewhere/s.lua && echo 'print(1)' >planted.lua
	run -2 kerf script t.kerf elsewhere/s.lua
	mentions "$output" "module 'planted' not found"
	[[ ! -e pwned ]]
}

@test "a mistake is told with its line and cause" {
	fails "s.lua:2: unexpected symbol" $'\nlocal x = = 1'
	fails $'s.lua:2: attempt to perform arithmetic on a nil value (field \'cpu\')\n  at 0.005000000 s of t.kerf' $'kerf.on("tick", function(e)\nreturn e.cpu + 1 end)'
	fails "s.lua:1: table: " 'kerf.on_end(function() error({}) end)'
	fails "no type of event 'exot'; the nearest is exit" 'kerf.on("exot", print) kerf.on_end(function() print(0) end)'
	fails "no pair 'syscall'; record with -e syscall" 'kerf.on_pair("syscall", print)'
	fails "s.lua:1: " 'kerf.on_pair("span where", print)'
	fails "at the script's top level" 'kerf.on_start(function() kerf.on("tick", print) end)'
	fails "no trace is being read yet" 'kerf.process(1)'
	fails "two columns have this name" 'kerf.table("a", "a")'
	fails "finite number expected" 'kerf.stats():add("x")'
	fails "at most 1000 bins" 'local h = kerf.histogram{step = 1} h:add(0) h:add(1000)'
	fails "over 2^52 steps from 0" 'kerf.histogram{step = 1}:add(1e300)'
	fails "binary chunk" $'\033Lua'
	: >empty.lua
	refuses 2 "empty.lua is empty" kerf script t.kerf empty.lua
	refuses 2 "unknown script 'wait'; the nearest is waits" kerf script t.kerf wait
	lua 'kerf.on("tick", function(e) return e.wrd end)'
	mentions "$(<err)" "s.lua:1: nothing has a field 'wrd'; the nearest"
	printf '\xef\xbb\xbf#!/bin/lua\r\nprint(1)\r\n' >saved.lua
	same "$(kerf script t.kerf saved.lua)" 1
}

@test "a generated script counts each type, whatever the names hold" {
	write_trace odd.kerf <<-'EOF'
		type a 'a"]]) os.exit(9) --[[*' end:signed 'x y:signed' pid:signed
		type b '#q[%d] = %d' arg1:signed:key arg2:signed
		1 1 a 1 2 3
		2 1 b 4 5
		3 1 b 4 6
	EOF
	kerf script odd.kerf --generate >mine.lua
	gives '[.event, .count]' '[["a\"]]) os.exit(9) --[[*",1],["#q[%d] = %d",2]]' kerf script odd.kerf mine.lua
	sed -i 's/-- print/print/' mine.lua
	same "$(kerf script odd.kerf mine.lua | head -1)" $'1\t1\tnil\t1\t2\t3'
}

@test "--list has the user's scripts, which hide installed ones" {
	mkdir -p "$XDG_CONFIG_HOME/kerf/scripts"
	printf -- '-- My own\n-- usage: N\nprint("mine")\n' >"$XDG_CONFIG_HOME/kerf/scripts/waits.lua"
	holds '.[0] | [.script, .summary, .arguments, .whose] == ["waits", "My own", "N", "yours"]' kerf script --list
	holds 'length == 10 and all(.summary)' kerf script --list
	same "$(kerf script t.kerf waits)" mine
	rm "$XDG_CONFIG_HOME/kerf/scripts/waits.lua"
}

@test "a folder's traces are read in turn, and the end comes once" {
	mkdir runs && cp t.kerf runs/a.kerf && cp t.kerf runs/b.kerf
	echo 'local n = 0 kerf.on_start(print) kerf.on_pair("span", function() n = n + 1 end) kerf.on_end(function() print(n) end)' >s.lua
	same "$(kerf script runs s.lua)" $'runs/a.kerf\nruns/b.kerf\n2'
}

@test "on a stream, rows and timers come at once, and Ctrl-C ends it through on_end" {
	cat >s.lua <<-'EOF'
		local n, t = 0, kerf.table("ticks")
		kerf.on("tick", function() n = n + 1 end)
		kerf.every("100ms", function() if n == 20 then t:row(n) end end)
		kerf.on_end(function() print("end", n) end)
	EOF
	record --flush 50ms -o - -- sh -c 'app ticks 20 >/dev/null; until grep -q 20 out; do sleep 0.05; done' 2>/dev/null | timeout 20 kerf script - s.lua >out
	same "$(tail -1 out)" $'end\t20'

	head -c -20 t.kerf >unfinished.kerf
	run -3 timeout --preserve-status -s INT 1 kerf script unfinished.kerf s.lua --follow
	same "${lines[-1]}" $'end\t2'
}

@test "a value on a histogram's edge is in the bin that starts there, however far from 0" {
	same "$(lua 'local h = kerf.histogram{step = 0.1} h:add(0.3) h:add(0.5) h:print("n")' --csv)" \
		"histogram,low,high,count n,0.3,0.4,1 n,0.4,0.5,0 n,0.5,0.6,1"
	for n in 2147483647 1767268800000000; do
		same "$(lua "local h = kerf.histogram{step = 1} h:add($n) print(h:bins()[1].low)")" $n
	done
}

@test "a script that stops is told of the losses up to then" {
	write_trace t.kerf <<-'EOF'
		type tick tick source=app
		type loss kerf:loss source:string count:signed until_ns:signed
		1ms - loss app 3 2000000
		3ms 7 tick
		4ms - loss app 50 5000000
	EOF
	echo 'kerf.on("tick", kerf.stop)' >stops.lua
	mentions "$(kerf script t.kerf stops.lua 2>&1)" ": 3 events that this rests on are lost"
}
