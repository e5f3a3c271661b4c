# kerf report and compare -o, in Chromium. page/test/views.js has what is done on each page.
# shellcheck source=tests/cli/common.bash disable=SC2154,SC2016
source "$BATS_TEST_DIRNAME/common.bash"

setup_file() {
	build_workloads write_trace daemon
}

# browse CHECK PAGE...
browse() {
	needs chromium
	[[ -d $KERF_SOURCE/page/node_modules ]] || skip "npm has not installed the packages of page/"
	node "$KERF_SOURCE/page/test/views.js" "$@"
}

@test "each view of a service has the figures of --json, also within a range or a process" {
	LSAN_OPTIONS=detect_leaks=0 record -i 20ms -- daemon mixed 600
	kerf report trace.kerf -m 'devices[*].queue' -o trace.html
	browse service trace.html
}

@test "a profile has the figures of --json, and its source" {
	cat >work.c <<-'EOF'
		static volatile long sum;
		__attribute__((noinline)) void inner(long n)
		{
			while (n--)
				sum += n < 0;
		}
		int main(void) { inner(200000000); return 0; }
	EOF
	cc -g -O0 work.c -o work
	record -g -- ./work 2>why || skip "$(<why)"
	kerf report trace.kerf -o trace.html
	browse profile trace.html
}

@test "a comparison has each change with its interval and its runs, the trees, and the stacks' difference" {
	local side n
	for side in 3 5; do
		mkdir $side
		for n in 1 2 3 4 5 6; do
			write_trace $side/$n.kerf <<-EOF
				type fork proc:fork child_pid:signed source=process
				type exec proc:exec comm:string argv:array source=process
				type exit proc:exit exit_code:signed cpu_ns:unsigned:plain:ns source=process
				type shot stack:sample period:unsigned:plain:ns stack:stack sampled_on=cpu-clock
				0 1 exec make make
				1ms 1 fork 2
				2ms 2 exec ld ld,-o,app
				3ms 2 shot ${side}000000 16
				${side}${n}ms 2 exit 0 ${side}${n}000000
				99ms 1 exit 0 1000000
			EOF
		done
	done
	kerf compare 3 5 -o both.html
	browse comparison both.html
	run -1 kerf compare 3 5 --fail-on 'cpu>5%' -o gated.html
	mentions "$(browse tour gated.html)" "gate cpu>5% failed"
}

@test "text stays text, and an empty, a tiny and a damaged trace give sensible pages" {
	local evil='</script><img/src=http://127.0.0.1:9/x/onerror=alert(1)><!--'
	write_trace evil.kerf <<-EOF
		fact host string '$evil'
		type exec proc:exec comm:string argv:array source=process
		type fork proc:fork child_pid:signed source=process
		type begin 'begin:$evil' 'begins=$evil'
		type end 'end:$evil' 'ends=$evil'
		type set '#v[%s] = %d' arg1:string:key arg2:signed
		type loss kerf:loss source:string count:signed until_ns:signed
		0 1 fork 2
		1ms 2 exec '$evil' '$evil,x'
		2ms 2 begin
		3ms 2 set '$evil' 4
		4ms 2 end
		5ms - loss kernel 12 6000000
	EOF
	write_trace empty.kerf </dev/null
	write_trace one.kerf <<<$'type t tick\n5 1 t'
	head -c -20 evil.kerf >cut.kerf
	for name in evil empty one; do
		kerf report $name.kerf -o $name.html
	done
	run -3 kerf report - -o cut.html <cut.kerf
	browse tour evil.html empty.html one.html cut.html >seen
	same "$(grep '^evil.html' seen | grep -cF "${evil:0:40}")" 4
	grep -q '^evil.html .* 12 events are lost by the source kernel' seen
	grep -q '^empty.html .* This trace has no events' seen
	grep -q '^one.html .* 1 of 1 events' seen
	grep -q '^cut.html .* The file is damaged or unfinished' seen
}

@test "a large trace is reduced, keeps its extremes, and says so" {
	awk 'BEGIN { print "type b begin:w begins=w\ntype e end:w ends=w\ntype r rare"
		for (i = 0; i < 100000; i++) print i * 1000, 1, "b\n" (i * 1000 + (i == 77777 ? 999 : 1 + i % 500)), 1, i == 4242 ? "r" : "e" }' | write_trace t.kerf
	kerf report t.kerf -o t.html
	kerf report t.kerf --from 1ms --to 2ms -o part.html
	browse tour t.html part.html >seen
	grep -q '^t.html .* Left out .* Of 99,999 values of duration(span), .* Of 200,000 events, .* kerf report t.kerf -o part.html' seen
	grep -q '^t.html .* 999 ns 0.077777 s' seen
	grep -q '^\[4242243,2,1,1,null,"rare"\]' t.html
	grep -q '^part.html .* --from 1ms --to 2ms .* 2,000 of 2,000 events' seen
	same "$(grep -c '^part.html .* Left out' seen)" 0
}

@test "a wrong call is refused, and leaves no page" {
	write_trace t.kerf <<<$'type t tick\n5 1 t'
	refuses 2 "-o names the page" kerf report t.kerf
	refuses 2 "is the input" kerf report t.kerf -o t.kerf
	refuses 2 "unknown function 'duraton'" kerf report t.kerf -m 'duraton(span)' -o t.html
	refuses 2 "no event has a field 'n'" kerf report t.kerf --where 'n > 1' -o t.html
	refuses 2 "--source-dir absent" kerf report t.kerf --source-dir absent -o t.html
	refuses 2 "--sysroot absent" kerf report t.kerf --sysroot absent -o t.html
	refuses 2 "does not go with --markdown" kerf compare t.kerf t.kerf --markdown -o t.html
	same "$(compgen -G 't.html*')" ""
}

@test "a counter has a series" {
	write_trace t.kerf <<-'EOF'
		type own counter:read name:string:key value:unsigned:cumulative enabled_ns:unsigned running_ns:unsigned by-pid
		0 7 own cycles 0 0 0
		599999999 7 own cycles 3000 10 10
	EOF
	kerf report t.kerf -o t.html
	mentions "$(grep -aA2 -F '"counter(cycles)"' t.html)" '["cycles","","counter(cycles)",null,true]'
	grep -aqx '\[599,3000000\]' t.html
}
