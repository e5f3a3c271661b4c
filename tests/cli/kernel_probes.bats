# Probes, the kernel's tracers of functions, and markers.
# shellcheck source=tests/cli/common.bash disable=SC2154
source "$BATS_TEST_DIRNAME/common.bash"
# shellcheck source=tests/cli/kernel.bash
source "$BATS_TEST_DIRNAME/kernel.bash"

setup_file() {
	build_workloads asker
}

@test "a uprobe counts calls exactly, built as PIE or not, and only the workload's" {
	needs_events uprobe:asker:inner
	mkdir 'a b:c'
	build_with kerf 'a b:c/fixed' -O2 -no-pie "$workloads/asker.c"
	for program in asker './a b:c/fixed'; do
		"$program" functions 100000 &
		record -e "uprobe:$program:inner" -- "$program" functions 12345
		wait $!
		gives '[.name, .count, .unmatched_begin]' '[["inner",12345,0]]' kerf stats trace.kerf 'duration(function)' --by name
	done
}

@test "one function is probed once, however often and by whichever name it is asked for" {
	needs_events uprobe:asker:inner
	ln -s "$(command -v asker)" link
	record -e uprobe:asker:inner,uprobe:./link:inner -e usdt:asker:asker:step,usdt:./link:asker:step -- \
		sh -c 'asker functions 10; asker marks 3'
	gives '[.count, .unmatched_begin]' '[[10,0]]' kerf stats trace.kerf 'duration(function)'
	gives .value '[3]' kerf stats trace.kerf 'count(step)'
	refuses 125 "another name for inner" kerf record -e uprobe:asker:inner,uprobe:asker:alias -- true
	record -e uprobe:asker:inner -- true
	refuses 2 "they were recorded, but none happened" kerf stats trace.kerf 'duration(function)'
}

@test "nested functions have their own time and are indented, and a longjmp leaves them unmatched" {
	rests_on_timing
	needs_events uprobe:asker:inner
	record -e uprobe:asker:outer,uprobe:asker:inner -- asker nested 50
	gives '[.name, .count, .unmatched_begin, .min > 50e6]' '[["inner",1,1,true],["outer",2,1,true]]' \
		kerf stats trace.kerf 'duration(function)' --by name
	gives '[.name, .max < 25e6]' '[["inner",false],["outer",true]]' kerf stats trace.kerf function.self_ns --by name
	same "$(kerf dump trace.kerf --type 'u*probe:*' | tail -n 5 | cut -c44- | sed 's/ <.*//')" "$(
		cat <<-'EOF'
			outer() {
			  outer() {
			    inner() = 42
			  } outer = 43
			} outer = 44
		EOF
	)"
}

@test "a marker gives its arguments from registers, memory and constants" {
	needs_events usdt:asker:asker:step
	record -e usdt:asker:asker:step -- asker marks 3
	gives '.fields | [.arg1, .arg2, .arg3, .arg4]' '[[0,"some text",-7,9],[1,"some text",-7,9],[2,"some text",-7,9]]' \
		kerf dump trace.kerf --type 'usdt:*'
}

# A probe is planted in every process that runs the file, so this takes a copy.
@test "python3's marker gives the names of its functions" {
	grep -qs function__return /usr/bin/python3 || skip "/usr/bin/python3 has no such marker"
	cp -L /usr/bin/python3 .
	needs_events usdt:python3:python:function__return
	printf 'def greet(): pass\nfor i in range(250): greet()\n' >job.py
	record -e usdt:./python3:python:function__return -- ./python3 -S job.py
	gives '[.arg2, .value]' '[["greet",250]]' kerf stats trace.kerf 'count(function__return)' --by arg2 --where 'arg1 ~ "*job.py" && arg2 != "<module>"'
}

@test "a probe that cannot be placed is refused with the cause" {
	refused() { refuses 125 "$2" kerf record -e "$1" -- touch ran; }
	refused uprobe:asker:iner "has no function 'iner'; the nearest"
	mentions "$(<refused.err)" inner
	refused uprobe:asker:fork "it calls that in a library"
	refused uprobe:asker "it is written uprobe:PATH:SYMBOL"
	refused uprobe:/no/file:main "cannot open /no/file"
	refused uprobe:/etc/passwd:main "no compiled program"
	refused usdt:asker:asker:stop "asker:step"
	refused usdt:/bin/true:a:b "and no other"
	[[ ! -e ran ]]
}

@test "markers are messages, and one that starts with # is an assignment" {
	needs_events markers
	record -e markers -o probe.kerf -- true
	! kerf info probe.kerf | grep -q 'the global trace_marker' || skip "this kernel copies no markers to an instance"
	# shellcheck disable=SC2016
	with_tracefs kerf record -q -e markers -- sh -c 'for text in "hello there" "#q.depth = 3" "#q.depth = 5"; do
		echo "$text" >/sys/kernel/tracing/trace_marker; done'
	gives .fields.buf '["hello there"]' kerf dump trace.kerf --type ftrace:print
	gives '[.count, .max]' '[[2,5]]' kerf stats trace.kerf q.depth
}

@test "a kprobe times a function of the kernel" {
	needs_events kprobe:do_sys_openat2
	record -e kprobe:do_sys_openat2,syscalls:sys_enter_openat -- asker mixture 100
	opens=$(kerf stats trace.kerf 'count(sys_enter_openat)' --value)
	holds ".[0] | .name == \"do_sys_openat2\" and .count >= $opens and .count <= $opens + 2" kerf stats trace.kerf 'duration(function)' --by name
	refuses 125 "kprobe:no_such_function" kerf record -e kprobe:no_such_function -- true
}

@test "the graph tracer nests the kernel's functions" {
	needs_events function:do_sys_openat2
	record -e 'function:do_sys_openat2,function:do_filp_open' -- asker mixture 100
	holds 'any(.name == "do_sys_openat2" and .count >= 200)' kerf stats trace.kerf 'duration(function)' --by name
	mentions "$(kerf dump trace.kerf --type 'funcgraph*' | cut -c44-)" $'do_sys_openat2() {\n  do_filp_open() <'
}

@test "the plain tracer names functions and their callers" {
	needs_events calls:do_filp_open
	record -e 'calls:do_filp_open' -- asker mixture 100
	holds 'any(.caller == "do_sys_openat2" and .value >= 200)' kerf stats trace.kerf 'count(ftrace:function)' --by caller
}

@test "the times with interrupts off are pairs" {
	needs_events irqsoff
	record -e irqsoff -- asker loop 100
	holds '.[0].count >= 100' kerf stats trace.kerf 'duration(irqsoff)'
}
