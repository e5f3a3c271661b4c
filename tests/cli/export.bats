# Exports, read back by babeltrace2, Python and Kerf itself.
# shellcheck source=tests/cli/foreign.bash disable=SC2154
source "$BATS_TEST_DIRNAME/foreign.bash"

setup_file() {
	build_workloads write_trace
	cd "$BATS_FILE_TMPDIR" || return
	cat >spans.c <<-'EOF'
		#include <kerf.h>
		#include <unistd.h>
		int main(void)
		{
			for (int i = 0; i < 20; i++) {
				KERF_SCOPE("request id=%d", i);
				KERF("#disks[%s].io = Start %d", "vda", i);
				KERF_BEGIN("parse");
				KERF("#disks[%s].queue = %d", "vda", i);
				KERF("said \"%s\" at=%p share=%f", "a,\n\\b", (void *)main, i / 4.0);
				usleep(1000);
				KERF_END("parse");
				KERF("#disks[%s].io = Done %d", "vda", i);
			}
		}
	EOF
	build_with_kerf spans spans.c
	# A sanitizer's leak check would be one more process.
	LSAN_OPTIONS=detect_leaks=0 record -i 10ms -o run.kerf -- sh -c 'spans; spans; exit 0'
}

recording=$BATS_FILE_TMPDIR/run.kerf

needs_ctf() {
	needs_format libbabeltrace2
	needs babeltrace2
}

small_trace() {
	write_trace t.kerf <<-'EOF'
		type fork proc:fork child_pid:signed child_tid:signed source=process
		type exec proc:exec comm:string source=process
		type exit proc:exit exit_code:signed source=process
		type tick tick n:signed
		type loss kerf:loss source:string count:unsigned until_ns:signed
		0 7 exec make
		10 7 fork 8 8
		20 8 exec cc
		30 7/7/0 tick 1
		40 8/8/1 tick 2
		45 - loss app 5 46
		50 8/8/1 tick 3
		60 8 exit 1
	EOF
}

@test "babeltrace2 reads a recording back with the same events and values" {
	needs_ctf
	kerf export "$recording" --format ctf -o ctf
	same "$(model peers exported "$recording" ctf)" "$(kerf dump "$recording" --json | wc -l)"
	diff <(kerf tree "$recording" --json | jq -c '[.pid, .argv, .cpu_ns]') <(kerf tree ctf --json | jq -c '[.pid, .argv, .cpu_ns]')

	# The comparison does see one value that differs.
	LC_ALL=C sed -i 's/vda/vdb/' ctf/*cpu*
	run ! model peers exported "$recording" ctf
	mentions "$output" vdb
}

@test "fields whose names CTF cannot have stay apart, and an event may have none" {
	needs_ctf
	write_trace t.kerf <<-'EOF'
		type odd odd struct:signed _x:signed x:signed a.b:signed a_b:signed X:signed _own:signed _a_b_2:signed
		type none none
		type list 'a "list"' v:array _v_len:signed __v_len:signed 1st:signed gone:signed
		1 7 odd 1 2 3 4 5 6 7 8
		2 7 none
		3 7 list a,b 1 2 3
	EOF
	kerf export t.kerf --format ctf -o ctf
	babeltrace2 ctf | sed -E 's/^[^)]*\) //; s/\{ cpu_id.*procname = "" \}, //' >got
	diff - got <<-'EOF'
		odd: { struct = 1, x_2 = 2, x = 3, a_b_2 = 4, a_b = 5, X = 6, _own = 7, a_b_2_2 = 8 }
		none: { }
		a "list": { __v_len = 2, v = [ [0] = "a", [1] = "b" ], v_len_2 = 1, v_len_3 = 2, n1st = 3 }
	EOF
}

@test "an import has its processes and pairs after the way through CTF" {
	needs_ctf
	printf '%s\n' 'a-7 [000] 1.000010: sched_switch: a:7 [120] S ==> b:8 [120]' 'b-8 [000] 1.000013: sched_switch: b:8 [120] S ==> a:7 [120]' >t.txt
	kerf export t.txt --format ctf -o ctf
	gives '[.comm, .sum]' '[["b",3000]]' kerf stats ctf 'duration(oncpu)' --by comm --pid 8
}

@test "Chrome's JSON imports again to the same spans, processes and counters" {
	needs_format libjson-c
	kerf export "$recording" -o t.json
	python3 -m json.tool t.json >/dev/null
	for file in "$recording" t.json; do
		kerf stats "$file" 'duration(span)' --by name,pid,tid,comm,id --json | jq -c '[.name, .pid, .tid, .comm, .id, .count, .sum]'
		kerf tree "$file" --json | jq -c '[.pid, .comm, .argv, .end_ns - .start_ns, .cpu_ns, .max_rss_bytes, .exit_code]'
	done >both
	same "$(wc -l <both)" 90
	diff <(head -45 both) <(tail -45 both)
	gives '[.count, .max]' '[[40,19]]' kerf stats t.json 'counters["disks.vda.queue"]'
	same "$(jq '[.traceEvents[] | select(.cat == "kerf.pair" and .ph == "b")] | length' t.json)" 40
	jq -e 'any(.traceEvents[]; .ph == "C" and .name == "sys:mem available_bytes")' t.json
}

@test "the kernel's pairs are slices of threads and of CPUs, which come back as no process" {
	needs_format libjson-c
	cat >t.txt <<-'EOF'
		a-7 [001] 1.000010: sched_switch: a:7 [120] S ==> b:8 [120]
		b-8 [001] 1.000011: sys_read(fd: 3)
		b-8 [001] 1.000012: sys_read -> 0x5
		b-8 [001] 1.000013: ask: n=1
		b-8 [001] 1.000015: answer: n=1
		b-8 [001] 1.000016: sched_switch: b:8 [120] D ==> swapper/1:0 [120]
	EOF
	kerf export t.txt -o t.json --pair 'ask, answer, n'
	diff - <(jq -c '.traceEvents[] | select(.cat | IN("kerf.syscall", "kerf.oncpu", "kerf.pair")) | [.ph, .name, .tid, .ts, .dur, .args]' t.json) <<-'EOF'
		["X","read",8,1,1,{"fd":3,"direction":"read","ret":5,"bytes":5}]
		["b","ask, answer, n",8,3,null,{"n":1}]
		["e","ask, answer, n",8,5,null,{}]
		["X","b",1,0,6,{"pid":8,"tid":8,"state":"D"}]
	EOF
	holds 'map(.pid) | sort == [7, 8]' kerf tree t.json
}

@test "no cell of a table becomes a formula, and no type's name leaves the folder" {
	write_trace t.kerf <<-EOF
		type exec proc:exec comm:string source=process
		type say ../say +head:string n:signed pid:signed
		type other ../SAY
		0 7 exec @cmd
		1 7 say '=1+1' -5 9
		2 7 say '+1,"x"' - -
		3 7 say '-2+3'
		4 7 say '$(printf '\t')=1'
		5 7 other
	EOF
	kerf export t.kerf --format csv -o csv
	same "$(LC_ALL=C ls -m csv)" "SAY_2.csv, proc_exec.csv, processes.csv, say.csv"
	same "$(head -3 csv/say.csv)" "time_ns,pid,tid,cpu,comm,'+head,n,field_pid
1,7,7,,'@cmd,'=1+1,-5,9
2,7,7,,'@cmd,\"'+1,\"\"x\"\"\",,"
	python3 -c 'import csv, glob
print([cell for path in glob.glob("csv/*") for row in csv.reader(open(path)) for cell in row if cell.lstrip()[:1] in tuple("=+-@")])' >risky
	same "$(<risky)" "['-5']"
}

@test "a selection holds in each format, and a loss goes with it" {
	needs_ctf
	needs_format libjson-c
	small_trace
	for format in csv ctf chrome; do
		kerf export t.kerf --format $format -o $format --comm cc --from 35ns --to 45ns
		kerf export t.kerf --format $format -o all.$format 2>warned
		mentions "$(<warned)" "5 events that this rests on are lost"
	done
	same "$(<csv/tick.csv)" $'time_ns,pid,tid,cpu,comm,n\n40,8,8,1,cc,2'
	same "$(cut -d, -f3,5,6,8,14 csv/processes.csv)" $'pid,start_ns,end_ns,comm,exit_code\n8,10,60,cc,1'
	same "$(babeltrace2 ctf | sed 's/.*) //')" 'tick: { cpu_id = 1 }, { pid = 8, tid = 8, procname = "cc" }, { n = 2 }'
	same "$(jq -c '[.traceEvents[] | select(.ph != "M") | [.name, .ts, .dur, .args.n]]' chrome)" '[["tick",0.04,null,2],["cc",0.035,0.01,null]]'
	same "$(tail -1 all.csv/kerf_loss.csv)" "45,,,,,app,5,46"
	gives .lost '[5]' kerf info all.ctf
	gives .lost '[5]' kerf info all.chrome
}

@test "what damage has taken is a loss in the export" {
	needs_ctf
	needs_format libjson-c
	printf '%s\n' 'type tick tick n:signed' '1000 7 tick 1' flush '2000 7 tick 2' '3000 7 tick 3' flush '4000 7 tick 4' |
		write_trace t.kerf
	mapfile -t blocks < <(LC_ALL=C grep -obUaP '\xd7KB\x9e.\x02' t.kerf | cut -d: -f1)
	printf '\377\377' | dd of=t.kerf bs=1 seek=$((blocks[2] - 9)) conv=notrunc status=none
	for format in chrome ctf; do
		run -3 kerf export t.kerf --format $format -o $format
		gives .lost '[2]' kerf info $format
	done
	run -3 kerf export t.kerf --format csv -o csv
	mentions "$(<csv/losses.csv)" ",damage,2"
}

@test "a selection that keeps nothing gives a note, and output that can be read" {
	needs_ctf
	small_trace
	for format in ctf chrome; do
		mentions "$(kerf export t.kerf --format $format -o $format --where 'n > 9' 2>&1)" "the selection keeps no event"
	done
	babeltrace2 ctf >events
	same "$(<events) $(jq -c .traceEvents chrome)" " []"
}

@test "an export that fails or is refused leaves nothing, and replaces no folder" {
	needs_ctf
	mkdir out
	for format in chrome csv ctf; do
		refuses 2 "cannot write" prlimit --fsize=1024 kerf export "$recording" --format $format -o out/t
		refuses 2 "no type of event matches" kerf export "$recording" --format $format --type none -o out/t
	done
	for n in {1..400}; do
		echo "a-7 [000] 1.$n: event_with_a_long_name_$n: n=1"
	done | kerf import - -o types.kerf
	kerf export types.kerf --format ctf -o whole
	for bytes in 40000 $(($(wc -c <whole/metadata) - 9)); do
		refuses 2 "cannot write the CTF trace's metadata" prlimit --fsize="$bytes" kerf export types.kerf --format ctf -o out/t
	done
	same "$(ls -A out)" ""
	touch out/mine
	refuses 2 "a new or empty folder" kerf export "$recording" --format csv -o out
	refuses 2 "--format takes chrome, ctf, csv, sqlite or tables" kerf export "$recording" -o t.txt
	refuses 2 "--pair is for --format chrome" kerf export "$recording" --format csv --pair span -o t
}

@test "a label of several values keeps them all in CTF" {
	needs_format libbabeltrace2
	needs babeltrace2
	mkdir source
	printf '\0\2\4\7' >source/stream
	cat >source/metadata <<-'EOF'
		/* CTF 1.8 */
		trace { major = 1; minor = 8; byte_order = le; };
		event { name = e; fields := struct { enum : integer { size = 8; } { low = 0 ... 3, high = 4 ... 9 } level; }; };
	EOF
	kerf export source --format ctf -o copy
	same "$(babeltrace2 copy | grep -o '"low"\|"high"' | xargs)" "low low high high"
}

@test "a slice of an unknown CPU is not one of CPU 0" {
	write_trace t.kerf <<-EOF
		type i irq_handler_entry irq:signed name:string
		type o irq_handler_exit irq:signed
		5 1 i 4 uart
		6 1 o 4
	EOF
	kerf export t.kerf -o t.json
	same "$(jq -c '[.traceEvents[] | select(.name == "thread_name") | .args.name]' t.json)" '["unknown CPU"]'
}
