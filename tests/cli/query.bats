# The query language on traces whose every event is written out here.
# shellcheck source=tests/cli/common.bash disable=SC2154
source "$BATS_TEST_DIRNAME/common.bash"

setup_file() {
	build_workloads write_trace
	write_trace "$BATS_FILE_TMPDIR/t.kerf" <<-'EOF'
		fact wall_ns signed 1767225600000000000
		fact host string alpha
		fact user:1000 string ann
		type fork proc:fork child_pid:signed child_tid:signed source=process
		type exec proc:exec comm:string uid:unsigned cgroup:string source=process
		type exit proc:exit exit_code:unsigned cpu_ns:unsigned:plain:ns source=process
		type disk sys:disk name:string:key read_bytes:unsigned:cumulative:bytes busy:unsigned:cumulative::32 source=sampler
		type never sys:net name:string:key rx_bytes:unsigned source=sampler
		type loss kerf:loss source:string count:unsigned until_ns:signed
		type do emit:statement text:string source=app
		type quit 'exit code=%d' code:signed source=app
		0s - fork 1 1
		0s 1 exec make 0 /a
		0s 1 do '#io = Done 0'
		1s 1 fork 2 2
		1s 2/2/0 exec cc 1000 /a/b
		1s - disk sda 1000 4294967290
		1s 2/2/0 do '#q = 10'
		2s 2/2/1 do '#io = Start 1'
		2s - loss sampler 3 2500000000
		3s - disk sda 5000 10
		3s 2/2/1 do '#io = Start 1'
		4s 2/2/1 do '#q = 0'
		4s 2/2/1 do '#disk.read_bytes = 1'
		4s 2/2/1 do '#a[missing] = 1'
		5s - disk sda 20 11
		5s 2/2/1 do '#io = Done 1'
		6s 2/2/1 quit 1
		6s 2 exit 1 4000000000
		10s 1 exit 0 1000000000
	EOF
}

t() {
	kerf "$1" "$BATS_FILE_TMPDIR/t.kerf" "${@:2}"
}

@test "time_mean weighs each value by how long it held, also from before --from" {
	gives '[.mean, .time_mean, .stddev] | map(. * 1000 | floor)' '[[5000,3333,7071]]' t stats q
	gives '[.count, .time_mean]' '[[1,5]]' t stats q --from 3s --to 5s
	gives '[.time_ns / 1e9, .count, (.time_mean * 100 | floor)]' '[[0,1,1000],[3,1,333],[6,0,0],[9,0,0]]' t stats q --every 3s
}

@test "the newest begin ends first, unless --fifo; a depth with a lone end is a lower bound" {
	gives '[.min, .unmatched_begin, .unmatched_end]' '[[2000000000,1,1]]' t stats 'duration(io, Start, Done)'
	gives .min '[3000000000]' t stats 'duration(io, Start, Done)' --fifo
	gives '[.min, .max, .lower_bound]' '[[1,2,true]]' t stats 'depth(io, Start, Done)'
}

@test "a window knows a variable that was removed before its checkpoint" {
	printf '%s\n' 'type do emit:statement text:string' "1ms 7 do '#y = 1'" "3ms 7 do '#y = nil'" checkpoint flush \
		"10ms 7 do '#x = 1'" checkpoint flush "20ms 7 do '#x = 2'" flush | write_trace gone.kerf
	gives .count '[0]' kerf stats gone.kerf 'count(y)' --pid 7 --from 15ms
	refuses 2 "the selection keeps none" kerf stats gone.kerf 'max(y)' --from 15ms
	refuses 2 "is called 'z'" kerf stats gone.kerf 'count(z)' --from 15ms
}

@test "long blocks of a variable give the same, taken whole or event by event" {
	awk 'BEGIN {
		srand(2); print "type q \"#q[%d] = %d\" a:signed:key b:signed source=app\ntype tick tick"
		for (i = 1; i <= 100000; i++) {
			time += int(rand() * 4)
			if (i > 60000 && i % 9 == 0) print time, 7, "tick"
			print time, 7, "q", int(rand() * 5), int(rand() * (i > 85000 ? 1e6 : 3000)) - 1200
			if (i == 50 || i % 5000 == 0) print "flush"
		} }' | write_trace long.kerf
	figures() {
		kerf stats long.kerf {min,max,sum,stddev,time_mean,p90}'(q[*])' --json "$@" | jq -c '.value * 1000 | round'
	}
	same "$(figures | wc -l)" 6
	same "$(figures)" "$(figures --where 'time >= 0')"
	same "$(figures --every 40us)" "$(figures --every 40us --where 'time >= 0')"
}

@test "long blocks of pairs give the same, taken whole or event by event" {
	awk 'BEGIN {
		srand(1); split("Start Done", sides); split("begin end", roles)
		for (s = 1; s <= 2; s++) {
			printf "type %s \"#jobs[%%d] = %s %%d\" a:signed:key b:signed source=app\n", sides[s], sides[s]
			printf "type %s0 %s:load %ss=load\n", roles[s], roles[s], roles[s]
			printf "type %s1 \"%s:save %%d\" name:signed %ss=save\n", roles[s], roles[s], roles[s]
			printf "type %s2 %s:scan %ss=scan\n", roles[s], roles[s], roles[s]
		}
		for (time = 1; time < 150000; time++) {
			s = rand() < 0.52 ? 1 : 2; name = int(rand() * 3)
			if (name == 1 && time > 500) name = 0
			if (time % 5) print time, 7, sides[s], int(rand() * 4), int(rand() * (rand() < 0.5 ? 3 : 3000))
			else print time, "7/" int(7 + rand() * 3), roles[s] name, (name == 1 ? time % 2 : "")
			if (time == 500) print "flush"
		} }' | write_trace long.kerf
	# A condition on the duration needs each pair by itself.
	for row in 'jobs[*],Start,Done' 'jobs[1],Start,Done --every 20us' 'jobs[*],Start,Done --fifo' \
		span 'span --by name,tid' 'span --from 9us --where name!=load'; do
		read -r pair rest <<<"$row"
		read -ra options <<<"$rest --json"
		figures() { kerf stats long.kerf "duration($1)" "${options[@]}" | jq -c 'del(.measure, .stddev)'; }
		[[ $(figures "$pair") == *'"count":'[1-9]* ]]
		same "$(figures "$pair")" "$(figures "$pair where duration >= 0")"
	done
}

@test "a sample that comes just after its process's exit neither counts twice nor holds on" {
	write_trace late.kerf <<-'EOF'
		type fork proc:fork child_pid:signed child_tid:signed source=process
		type exit proc:exit exit_code:signed source=process
		type sample proc:sample cpu_ns:unsigned:cumulative:ns threads:unsigned:gauge by-pid sparse=1
		type read counter:read name:string:key value:unsigned:cumulative enabled_ns:unsigned running_ns:unsigned by-pid
		type sweep kerf:sweep duration_ns:signed processes:unsigned
		0 - fork 7 7
		0 - fork 8 8
		0 - sweep 0 2
		10ms 7/- sample 5000 1
		10ms 8/- sample 1000 1
		10ms - sweep 0 2
		19ms 7/- read page-faults 30 9 9
		19ms 7 exit 0
		19ms 8 exit 0
		20ms 7/- sample 6000 3
		20ms 7/- read page-faults 30 9 9
		20ms 8/- sample 2000 3
		20ms - sweep 0 2
		30ms - sweep 0 0
		40ms - sweep 0 0
	EOF
	gives '[.count, .sum, .time_mean]' '[[2,6000,null],[2,2,1],[1,30,null]]' \
		kerf stats late.kerf 'delta(proc:sample.cpu_ns)' proc:sample.threads 'counter(page-faults)'
	holds 'all(.pid != 7)' kerf top late.kerf --from 25ms

	printf '%s\n' 'type exit proc:exit exit_code:signed' 'type sample proc:sample threads:unsigned:gauge by-pid' \
		'10ms 7 sample 1' '19ms 7 exit 0' flush '15ms 7 sample 9' | write_trace stored_late.kerf
	gives .max '[9]' kerf stats stored_late.kerf proc:sample.threads
}

@test "a total that falls has wrapped at its width, or starts anew" {
	gives '[.count, .sum, .unit]' '[[1,4000,"bytes"],[1,2000,"bytes/s"],[2,17,null]]' \
		t stats 'delta(sys:disk.read_bytes)' 'rate(sys:disk.read_bytes)' 'delta(sys:disk.busy)'
}

@test "a loss stands beside the figures of its source and time alone" {
	gives .lost '[3,0]' t stats sys:disk.read_bytes q
	gives .lost '[0]' t stats sys:disk.read_bytes --from 3s
}

@test "a loss stands beside every later figure of a variable, also past a checkpoint" {
	write_trace lossy.kerf <<-'EOF'
		type loss kerf:loss source:string count:unsigned until_ns:signed
		type add '#n += %d' arg1:signed source=app
		1s 1 add 1
		2s 1 loss app 7 2500000000
		3s 1 add 1
		checkpoint
		flush
		5s 1 add 1
	EOF
	gives .lost '[7,0]' kerf stats lossy.kerf n 'count(/#n/)' --from 4s
	gives .lost '[7]' kerf stats lossy.kerf n --from 4s
	run -4 kerf stats lossy.kerf --fail-on 'max(n) > 5' --from 4s
}

@test "what is likely a slip is told of, and never passes in silence" {
	mentions "$(t stats 'count(exec)' --comm maek 2>&1)" "the selection keeps none of the 2"
	mentions "$(t stats --fail-on 'max(q) > 50ms' 2>&1)" "is taken to be in ns"
	mentions "$(t stats proc:exit.cpu_ns --where 'exit_code < 1s' 2>&1)" "exit_code is compared with a time"
	mentions "$(t state q --at 03:00 2>&1)" "--at is 180 min after the end"
	refuses 2 "--from is 1 s after the end" t stats 'count(proc:exec)' --from 11s
	refuses 2 "no type of event matches 'proc:exot'; the nearest is proc:exit" t dump --type proc:exot
}

@test "counts may be zero, and arithmetic keeps units" {
	gives '[.value, .unit]' '[[0,null],[2500000000,"ns"],[0.2,"/s"],[null,"ns"],[-3,null]]' \
		t stats 'count(sys:net)' 'sum(proc:exit.cpu_ns) / count(exec)' 'rate(count(exec))' 'max(proc:exit.cpu_ns) / count(net)' '1 * -(count(exec) + 1)'
	gives .value '[2,0,0,0]' t stats 'count(exec)' --every 3s
}

@test "each selection keeps what it says" {
	for selection in '--pid 2' '--comm c?' '--under cc' '--cgroup /a/b' '--where user==ann' '--where uid>0' '--from 00:00:05 --to 2026-01-01T00:00:07Z'; do
		read -ra words <<<"$selection"
		gives .sum '[4000000000]' t stats proc:exit.cpu_ns "${words[@]}"
	done
	gives .count '[2]' t stats proc:exit.cpu_ns --under make --cgroup /a
	gives .count '[1]' t stats q --cpu 1-3
	gives .path '["io"]' t state --during 'io, Start, Done' --at 3.5s
	gives .path '["q"]' t state --cpu 0 --at 3.5s
	gives '[.name, .max / 1e9]' '[["cc",5],["make",10]]' t stats 'duration(process)' --by name
	gives .wall '["2026-01-01T00:00:06.000000000+00:00"]' t dump --type 'proc:exit' --during 'process where name == cc' --wall
}

@test "a name that could mean two things shows both spellings" {
	run -2 t stats 'count(exit)'
	mentions "$output" 'proc:exit or "exit code=%d"'
	run -2 t stats disk.read_bytes
	mentions "$output" "sys:disk.read_bytes or var:disk.read_bytes"
	gives .count '[1,3,2]' t stats var:disk.read_bytes sys:disk.read_bytes exit.cpu_ns
}

@test "a measure that matches nothing says why, and prints no zeros" {
	said() {
		run --separate-stderr -2 t "${@:2}"
		same "$output" ""
		mentions "$stderr" "$1"
	}
	said $'the nearest is proc:exit.cpu_ns\n  proc:exit.cpu\n  ^' stats proc:exit.cpu
	said "no variable is called 'qq'; the nearest" hist qq
	said "no variable is called 'names.x'" plot 'disk[names.x]'
	said "holds no numbers" stats io
	said "never assigned Finish" stats 'duration(io, Start, Finish)'
	said "no event has it" stats net.rx_bytes
	said "the selection keeps none" stats q --pid 1
	said "the trace has no span" stats 'duration(span)'
	said "no event has a field 'exit_cod'; the nearest is exit_code" stats q --by exit_cod
	said "no type of event is called 'proc:exet'" stats 'duration(proc:exec, proc:exet)'
	said "this has no value at 500ms" state q --at 500ms
	said "is no level" stats 'time_mean(proc:exit.cpu_ns)'
}

@test "an assignment that had no effect is told of" {
	run --separate-stderr -0 t state
	mentions "$stderr" "1 assignment had no effect; the first was '#a[missing] = 1' at 4.000000 s: a key has no value"
}

@test "--value prints one number, and gates give 0, 1, 2 or 4" {
	same "$(t stats 'p50(proc:exit.cpu_ns)' --value)" 2500000000
	refuses 2 "such as 'mean(q)'" t stats q --value
	run -0 t stats --fail-on 'max(proc:exit.cpu_ns) > 4s'
	run -1 t stats --fail-on 'max(proc:exit.cpu_ns) >= 4s' --by comm
	mentions "$output" "failed: it is 4 s for comm=cc"
	run -4 t stats --fail-on 'max(sys:disk.read_bytes) > 1M'
	run -1 t stats --fail-on 'max(sys:disk.read_bytes) > 1M' --fail-on 'count(exec) != 1'
	run -2 t stats --fail-on 'max(nothing) > 1'
	run -2 t stats --fail-on 'max(proc:exit.cpu_ns) > 1M'
}

@test "every measure that list offers can be asked for" {
	t list --json | jq -r 'if .kind == "type" then "count(\(.name))" elif .kind == "pair" then "qlen(\(.name))" else "count(\(.name))" end' |
		grep -v 'Done, Start\|count(a\[' >measures
	(($(wc -l <measures) > 20))
	while read -r measure; do
		t stats "$measure" >/dev/null
	done <measures
	gives .name '["proc:exit.cpu_ns"]' t list CPU
}

@test "a folder is read trace by trace, and what is no trace is passed over" {
	mkdir runs
	cp "$BATS_FILE_TMPDIR/t.kerf" runs/10.kerf
	cp runs/10.kerf runs/9.kerf
	echo notes >runs/notes.txt
	gives .count '[4]' kerf stats runs q
	gives '[.file, .host, .count]' '[["runs/9.kerf","alpha",2],["runs/10.kerf","alpha",2]]' kerf stats runs q --by file,host
	gives .id '[1,2,3,4]' kerf tree runs
	mentions "$(kerf check runs 2>&1)" "runs/notes.txt is not a Kerf trace, nor one that Kerf imports, and is passed over"
	: >runs/11.kerf
	run -1 kerf check runs
	run -3 kerf stats runs q
	mkdir empty
	refuses 2 "empty holds no trace" kerf info empty
}

@test "a pipe gives the same as a file, also where it must be read twice" {
	for call in 'hist q' 'plot q' 'stats' 'dump --from 00:00:04' 'info'; do
		read -ra words <<<"$call"
		same "$(kerf "${words[0]}" - "${words[@]:1}" --json < <(cat "$BATS_FILE_TMPDIR/t.kerf") | jq -c 'del(.file)')" \
			"$(t "${words[@]}" --json | jq -c 'del(.file)')"
	done
}
