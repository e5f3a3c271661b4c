# kerf sql, and the exports of its tables.
# shellcheck source=tests/cli/foreign.bash disable=SC2154,SC2016
source "$BATS_TEST_DIRNAME/foreign.bash"

setup_file() {
	build_workloads write_trace daemon
	LSAN_OPTIONS=detect_leaks=0 record -i 20ms -o "$BATS_FILE_TMPDIR/run.kerf" -- daemon mixed 300
}

run_kerf=$BATS_FILE_TMPDIR/run.kerf

# rows FILE QUERY [OPTION...]: as CSV without its header, and with spaces between the rows.
rows() {
	kerf sql "$@" --csv >rows.csv || return
	tail -n +2 rows.csv | paste -sd' '
}

# small_trace FILE [HOST [WALL_NS]]
small_trace() {
	write_trace "$1" <<-EOF
		fact host string '${2:-alpha}'
		fact wall_ns signed ${3:-1767268800000000000}
		type exec proc:exec comm:string argv:array source=process
		type fork proc:fork child_pid:signed source=process
		type exit proc:exit exit_code:signed cpu_ns:unsigned:plain:ns source=process
		type begin 'begin:work id=%d' id:signed begins=work source=app
		type end end:work ends=work source=app
		type tick 'tick n=%d' n:signed source=app
		type tock 'tick word=%s' word:string source=app
		type name '#names[%s] = %p' arg1:string:key arg2:pointer source=app
		type add '#queues[names.a] += %d' arg1:signed source=app
		type drop '#names.a = nil' source=app
		type loss kerf:loss source:string count:signed until_ns:signed
		0 7 exec make make,all
		10 7 fork 8
		11 8 exec cc cc,a.c
		20 8 begin 1
		22 8 tick 5
		23 7 tick 6
		24 8 tock hello
		30 8 end
		31 7 name a 0x10
		32 7 add 2
		33 7 add 3
		34 7 drop
		40 7 begin 2
		45 - loss kernel 5 46
		50 8 exit 1 900
	EOF
}

@test "random joins, ranges and orders give what SQLite gives over the same rows" {
	(($(model tables "${KERF_MODEL_SEED:-1}" "${KERF_MODEL_COUNT:-40}") > 100))
}

@test "each of Kerf's own tables has its rows" {
	small_trace t.kerf
	same "$(rows t.kerf 'select id, parent, ppid, duration_ns, comm, argv ->> 1, exit_code, cpu_ns from processes')" \
		"2,1,7,40,cc,a.c,1,900 1,,,,make,all,,"
	same "$(rows t.kerf "select time_ns, comm, name, duration_ns, args ->> 'id' from spans")" "20,cc,work,10,1 40,make,work,,2"
	same "$(rows t.kerf 'select time_ns, path, value from assignments')" "31,names.a,16 32,queues[0x10],2 33,queues[0x10],5 34,names.a,"
	same "$(rows t.kerf 'select * from losses')" "45,46,,,kernel,5"
	same "$(rows t.kerf 'select hostname, events, lost, complete from traces')" "alpha,15,5,true"
	same "$(rows t.kerf "select value from facts where name = 'host'")" alpha
	same "$(rows t.kerf "select time_ns, key, value from measure('queues[*]')")" "32,16,2 33,16,5"
	same "$(rows t.kerf "select key, value from measure('sum(tick.n)', 'comm')")" "cc,5 make,6"
}

@test "types with one stem share a table, and each has one of its full name" {
	small_trace t.kerf
	same "$(rows t.kerf 'select comm, n, word from tick')" "cc,5, make,6, cc,,hello"
	same "$(rows t.kerf 'select * from "tick word=%s"')" "24,8,8,,cc,hello"
	same "$(rows t.kerf 'select (select cpu_ns from "proc:exit"), field_comm from proc_exec where pid = 8')" "900,cc"
	same "$(rows t.kerf 'select n from tick' --comm make)" 6
	mentions "$(kerf sql t.kerf --schema)" $'tick: 3 events of "tick n=%d" and its like\n  time_ns pid tid cpu comm n word'
	gives '[.column, .type, .unit]' '[["cpu_ns","unsigned","ns"]]' bash -c 'kerf sql t.kerf --schema proc_exit "$1" | tail -1' -
}

@test "SQL gives the figures of stats" {
	local figures='count(*), min(value), max(value), sum(value), median(value), percentile(value, 99), stddev(value)' measure
	for measure in 'duration(span)' 'devices[*].queue' proc:exit.cpu_ns 'delta(proc:sample.cpu_ns)' 'depth(span)'; do
		same "$(kerf sql "$run_kerf" "select $figures from measure('$measure')" --json | jq -c 'map(. * 100 | round)')" \
			"$(kerf stats "$run_kerf" "$measure" --json | jq -c '[.count, .min, .max, .sum, .p50, .p99, .stddev] | map(. * 100 | round)')"
	done
	same "$(rows "$run_kerf" 'select sum(duration_ns) from spans')" "$(kerf stats "$run_kerf" 'sum(duration(span))' --value)"
	same "$(rows "$run_kerf" "select sum(value) from assignments where path glob 'devices*.queue'")" \
		"$(kerf stats "$run_kerf" 'sum(devices[*].queue)' --value)"
}

@test "SQL, Lua and stats agree with trace-cmd on a real trace" {
	local sample=${KERF_SAMPLES:-}/tracedat/lisa-v6-sched_load.dat wanted
	[[ -e $sample ]] || skip "KERF_SAMPLES names no folder of samples"
	needs trace-cmd
	trace-cmd report -R "$sample" 2>/dev/null >listed
	wanted=$(grep -c ' sched_switch: .*prev_pid=0 ' listed),$(sed -n 's/.* sched_load_cfs_rq: .* load=\([0-9]*\).*/\1/p' listed | awk '{ s += $1 } END { print s }')
	same "$(rows "$sample" 'select count(*), (select sum(load) from sched_load_cfs_rq) from sched_switch where prev_pid = 0')" "$wanted"
	same "$(kerf stats "$sample" 'count(sched_switch)' --where 'prev_pid == 0' --value),$(kerf stats "$sample" 'sum(sched_load_cfs_rq.load)' --value)" "$wanted"
	cat >count.lua <<-'EOF'
		local n, load = 0, kerf.stats()
		kerf.on("sched_switch", function(e) if e.prev_pid == 0 then n = n + 1 end end)
		kerf.on("sched_load_cfs_rq", function(e) load:add(e.load) end)
		kerf.on_end(function() print(n .. "," .. load.sum) end)
	EOF
	same "$(kerf script "$sample" count.lua)" "$wanted"
	same "$(rows "$sample" 'select count(duration_ns), sum(duration_ns) from runq_pairs')" \
		"$(kerf stats "$sample" 'duration(runq)' --json | jq -r '"\(.count),\(.sum)"')"
}

@test "the table stacks has the samples of profile" {
	record -g -o g.kerf -- daemon burns 200 2>why || skip "$(<why)"
	same "$(kerf sql g.kerf 'select function, count(*) from stacks group by object, 1' --json | jq -c 'map(.)' | sort)" \
		"$(kerf profile g.kerf --json | jq -c 'select(.self > 0) | [.symbol, .self]' | sort)"
	same "$(rows g.kerf 'select count(*) from stacks where substr(stack, -length(function)) != function')" 0
}

@test "a join reads the trace as often for many rows as for few, and a limit on time spares blocks" {
	needs strace
	awk 'BEGIN { print "type a a n:signed\ntype b b n:signed"; srand(1)
		for (i = 0; i < 200000; i++) print i, 1 + i % 3, i % 2 ? "a" : "b", int(rand() * 1e9) (i % 10000 ? "" : "\ncheckpoint\nflush") }' | write_trace t.kerf
	bytes_read() {
		LSAN_OPTIONS=detect_leaks=0 strace -f -P t.kerf -e trace=pread64 -o calls kerf sql t.kerf "$1" --csv 2>/dev/null >out
		awk -v size="$(wc -c <t.kerf)" '{ s += $NF } END { print int(100 * s / size) }' calls
	}
	(($(bytes_read 'select count(*) from a join b on b.pid = a.pid and b.time_ns between a.time_ns and a.time_ns + 3') < 450))
	same "$(tail -1 out)" 99998
	(($(bytes_read 'select sum((select min(time_ns) from b where b.pid = a.pid and b.time_ns > a.time_ns) - time_ns) from a') < 450))
	same "$(tail -1 out)" $((3 * 99998))
	(($(bytes_read 'select count(*) from a where time_ns >= 195 * 1000') < $(bytes_read 'select count(*) from a') - 30))
}

odd_trace() {
	write_trace t.kerf <<-'EOF'
		type a Order select:signed Select:signed 'a "b" c:string' file:string
		type b order n:signed
		type c processes n:signed
		type d sqlite_step n:signed
		type e "x'); drop table order; --" n:signed
		type u big u:unsigned p:pointer
		1 1 a 1 2 three four
		2 1 b 5
		3 1 c 6
		4 1 d 7
		5 1 e 8
		6 1 u 18446744073709551615 0xffffffff81000000
		7 1 u 9223372036854775808 0x10
		8 1 u 18446744073709551614
		9 1 u 7
	EOF
}

@test "odd names stay usable and distinct" {
	odd_trace
	same "$(rows t.kerf 'select "select", Select_2, "a ""b"" c", field_file from "Order"' 2>noted)" "1,2,three,four"
	mentions "$(<noted)" 'Order is the table of "Order"; that of "order" is order_2'
	mentions "$(<noted)" 'Order.select has a namesake, which is Select_2 here'
	same "$(rows t.kerf "select * from (select n from order_2), (select n from processes_2), (select n from _sqlite_step), (select n from \"x'); drop table order; --\")")" 5,6,7,8
	mentions "$(kerf sql t.kerf --schema)" '"select" Select_2 "a ""b"" c" field_file'
	gives keys_unsorted '[["n","n_2"]]' kerf sql t.kerf 'select n, n from order_2'
}

@test "unsigned values keep every bit" {
	odd_trace
	same "$(rows t.kerf 'select u from big order by u' 2>noted)" "7 9223372036854775808 18446744073709551614 18446744073709551615"
	mentions "$(<noted)" "from 2^63 on"
	same "$(kerf sql t.kerf 'select max(u) as u from big' --json 2>/dev/null)" '{"u":18446744073709551615}'
	same "$(rows t.kerf 'select time_ns from big where u = 18446744073709551614 or u < 9223372036854775808')" "8 9"
	same "$(rows t.kerf 'select count(*) from big x join big y using (u)')" 4
	same "$(rows t.kerf 'select bits(u) & 3, unsigned(bits(u)), p from big where p = 0xffffffff81000000')" "3,18446744073709551615,0xffffffff81000000"
	same "$(rows t.kerf "select -9223372036854775808, 'x 18446744073709551615'")" "-9223372036854775808,x 18446744073709551615"
}

@test "a mistake is told with its line and cause" {
	small_trace t.kerf
	printf '\xef\xbb\xbf-- A note\r\n\r\nSELECT N\r\n  FROM TICK WHERE n > 5;\r\n' >good.sql
	same "$(rows t.kerf -f good.sql)" 6
	printf -- '-- A note\rselect count(*) from tick group by\xc2\xa0pid' >pasted.sql
	same "$(rows t.kerf -f pasted.sql)" "1 2"
	printf 'create temp view v as select 1;\nselect n\n  from tik' >bad.sql
	refuses 2 $'bad.sql, line 3: no such table: tik; the nearest is tick\n    from tik\n         ^' kerf sql t.kerf -f bad.sql
	refuses 2 $'line 2: near "from": syntax error' kerf sql t.kerf $'select\nfrom'
	refuses 2 'no such column: wrd; the nearest' kerf sql t.kerf 'select "wrd" from tick'
	refuses 2 'take finite numbers' kerf sql t.kerf 'select median(word) from tick'
	refuses 2 'P from 0 to 100' kerf sql t.kerf 'select percentile(n, 101) from tick'
	refuses 2 "line 1: unknown function 'duraton'" kerf sql t.kerf "select * from measure('duraton(span)')"
	refuses 2 'nothing' kerf sql t.kerf "select * from measure('nothing')"
	refuses 2 'measure takes a text' kerf sql t.kerf 'select * from measure'
	refuses 2 'may not be modified' kerf sql t.kerf 'delete from tick'
	refuses 2 'the query is empty' kerf sql t.kerf ' ; '
	refuses 2 'give a query' kerf sql t.kerf
	refuses 2 "no event has a field 'm'" kerf sql t.kerf 'select 1' --where 'm > 1'
	iconv -t UTF-16 <<<'select 1' >wide.sql
	refuses 2 'as UTF-16 does' kerf sql t.kerf -f wide.sql
}

@test "losses and damage are told, and Ctrl-C stops a query" {
	small_trace t.kerf
	mentions "$(kerf sql t.kerf 'select * from processes' 2>&1)" "5 events that this rests on are lost"
	same "$(kerf sql t.kerf 'select n from tick limit 1' --json 2>&1)" '{"n":5}'
	head -c -20 t.kerf | warns unfinished kerf sql - 'select count(*) as n from tick' --json >counted
	same "$(<counted)" '{"n":3}'
	run -130 timeout --preserve-status -s INT 0.5 kerf sql t.kerf 'with r(n) as (select 1 union all select n + 1 from r) select count(*) from r, tick'
}

@test "a folder adds the column file, and has the tables of all its traces" {
	mkdir runs
	small_trace runs/a.kerf
	odd_trace && mv t.kerf runs/b.kerf
	small_trace runs/c.kerf beta
	same "$(rows runs 'select hostname, count(*) from tick join traces using (file) group by 1')" "alpha,3 beta,3"
	same "$(rows runs 'select file, n from order_2')" "runs/b.kerf,5"
	same "$(rows runs "select file, value from measure('max(queues[*])')")" "runs/a.kerf,5 runs/c.kerf,5"
	refuses 2 nothing kerf sql runs "select * from measure('nothing')"
}

@test "a database has the same tables" {
	needs sqlite3
	kerf export "$run_kerf" -o run.db
	for table in $(kerf sql "$run_kerf" --schema --json | jq -r 'select(.table != "measure").table' | uniq); do
		sqlite3 run.db "select count(*) from \"$table\""
		echo "select count(*) from \"$table\";" >>all.sql
	done >counts
	same "$(<counts)" "$(kerf sql "$run_kerf" -f all.sql --json | jq '.[]')"
	same "$(sqlite3 run.db 'pragma integrity_check; select sum(cpu_ns) from "proc:exit"')" "ok"$'\n'"$(kerf stats "$run_kerf" 'sum(proc:exit.cpu_ns)' --value)"
	odd_trace
	kerf export t.kerf --format sqlite -o odd
	same "$(sqlite3 odd 'select max(u), Select_2, n from big, "Order", _sqlite_step')" "18446744073709551615|2|7"
	refuses 2 "a regular file" kerf export t.kerf --format sqlite -o /dev/null
}

# fleet_rows TABLE JQ-FILTER
fleet_rows() {
	zstdcat fleet/type="$1"/*/*/*.jsonl.zst | jq -c "$2" | sort | paste -sd' '
}

@test "tables for a fleet are partitioned, and only new or changed traces are written" {
	needs zstdcat
	mkdir runs
	small_trace runs/a.kerf
	small_trace runs/b.kerf ../b 1767398400000000000
	run -0 kerf export runs --format tables -o fleet
	mentions "$output" "2 traces written, 0 there already"
	same "$(cd fleet/type=tick && echo */*)" "host=..%2Fb/date=2026-01-03 host=alpha/date=2026-01-01"
	same "$(fleet_rows tick .n)" "5 5 6 6 null null"

	mv runs moved
	cp "$run_kerf" whole.kerf
	head -c 6000 whole.kerf >moved/c.kerf
	run -3 kerf export moved --format tables -o fleet
	mentions "$output" "1 trace written, 2 there already"
	cp whole.kerf moved/c.kerf
	kerf export moved --format tables -o fleet
	same "$(fleet_rows traces .complete)" "true true true"
	same "$(zstdcat fleet/type=proc_exit/*/*/* | jq -s 'map(.cpu_ns) | add')" "$(kerf stats moved 'sum(proc:exit.cpu_ns)' --value)"
	same "$(find fleet -name '*.part')" ""
	same "$(jq -r '.tables | keys[]' fleet/_schema.json | sort)" "$(cd fleet && printf '%s\n' type=* | cut -d= -f2 | sort)"
}

@test "a fleet's names last from run to run" {
	needs zstdcat
	write_trace a.kerf <<<$'type t tick n:signed host:string\n1 1 t 1 x'
	write_trace b.kerf <<<$'type u TICK\ntype t tick N:signed n:string\n1 1 u\n2 1 t 2 three'
	kerf export a.kerf --format tables -o fleet
	kerf export b.kerf --format tables -o fleet
	same "$(fleet_rows tick '[.n, .N_2, .field_host]')" '["three",2,null] [1,null,"x"]'
	same "$(fleet_rows TICK_2 .time_ns)" 1
	same "$(jq -c '.tables.tick.columns[-3:] | map([.name, .type])' fleet/_schema.json)" '[["n","any"],["field_host","text"],["N_2","integer"]]'
	for second in 1 2 2; do
		echo "  app-7 [000] $second.000010: bell: n=$second" >night.txt
		kerf export night.txt --format tables -o fleet
	done
	same "$(fleet_rows bell .n)" "1 2"
	refuses 2 "not a new or empty folder" kerf export a.kerf --format tables -o .
	refuses 2 "another export" flock fleet/_kerf kerf export a.kerf --format tables -o fleet

	run -2 bash -c 'ulimit -f 1; kerf export "$1" --format tables -o fleet' - "$run_kerf"
	run -0 kerf export "$run_kerf" --format tables -o fleet
	mentions "$output" "1 trace written"
}

@test "a join of text with numbers has the same rows for the first as for the others" {
	write_trace t.kerf <<-'EOF'
		type a a word:string
		type b b n:signed
		type v '#v = %s' arg1:string source=app
		1 1 a 05
		2 1 v 5
		3 1 b 5
		4 1 b 5
	EOF
	same "$(rows t.kerf 'select count(*) from b cross join a on word = n')" 2
	same "$(rows t.kerf 'select count(*) from b cross join assignments on value = n')" 2
}

@test "no type's name gives a table one that SQLite keeps to itself" {
	write_trace t.kerf <<<$'type t .sqlite_step n:signed\n1 1 t 7'
	kerf export t.kerf --format sqlite -o t.db
	same "$(rows t.kerf 'select n from _sqlite_step')" 7
}

@test "the stacks of a merged trace are filed under their own host" {
	small_trace a.kerf
	write_trace b.kerf <<-EOF
		fact host string beta
		fact wall_ns signed 1767268800000000000
		type s stack:sample period:unsigned stack:stack sampled_on=cpu-clock
		1 1 s 5 0x10
	EOF
	kerf merge a.kerf b.kerf -o both.kerf
	kerf export both.kerf --host beta --format tables -o fleet
	same "$(ls fleet/type=stacks)" host=beta
}
