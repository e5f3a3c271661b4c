# One suite of process trees under every engine, and what each engine does when it cannot keep up.
# shellcheck source=tests/cli/common.bash disable=SC2016,SC2030,SC2031,SC2154
source "$BATS_TEST_DIRNAME/common.bash"

setup_file() {
	build_workloads family processes
}

# agrees ENGINE SCENARIO [NUMBER]
agrees() {
	local engine=$1 whole=false status=0
	shift
	[[ $engine != bpf && $engine != ptrace ]] || whole=true
	cp "$BATS_FILE_TMPDIR/family" .
	"${as_user[@]}" kerf record -q --wait-all --engine "$engine" -- ./family "$@" >wanted || status=$?
	((status != 77)) || skip "the kernel refuses what the workload $1 needs"
	same "$1: $status" "$1: 0"
	[[ -s wanted ]]
	kerf tree trace.kerf --json >tree.json
	kerf dump trace.kerf --type 'proc:*' --json >events
	same "$(jq -nr --slurpfile wanted wanted --slurpfile tree tree.json --slurpfile events events \
		--argjson whole $whole -f "$BATS_TEST_DIRNAME/family.jq" | sed "s/^/$1: /" | head)" ""
	holds '.[0] | .engine == "'"$engine"'" and .lost == (.losses.sampler // 0) and .late == 0' kerf info trace.kerf
}

suite() {
	needs_engine "$1"
	for scenario in threads exec-from-thread vfork spawn orphans signals job-control; do
		agrees "$1" $scenario
	done
	agrees "$1" crowd 300
	agrees "$1" pid-namespace
}

@test "bpf gives the trees that the workloads expect" {
	suite bpf
}

@test "ptrace gives the trees that the workloads expect, without root" {
	drop_root
	suite ptrace
}

@test "perf gives the trees that the workloads expect, without root" {
	drop_root
	suite perf
}

@test "ftrace gives the trees that the workloads expect" {
	suite ftrace
}

@test "a pid that is used again at once is another process" {
	for engine in ptrace perf bpf; do
		needs_engine $engine
		agrees $engine pid-reuse
	done
}

@test "under ftrace too, once the kernel has freed the last one" {
	rests_on_timing
	needs_engine ftrace
	agrees ftrace pid-reuse 500
}

@test "a recorder in a PID namespace has that namespace's pids" {
	for engine in ptrace perf bpf; do
		needs_engine $engine
		in_own_system "kerf record -q --engine $engine -- family pid-namespace >wanted"
		same "$(kerf tree trace.kerf --json | jq -sc '.[1:] | map(.pid)')" "$(jq -sc 'map(.pid)' wanted)"
	done
	gives .fields.ns_pid '[null,4]' kerf dump trace.kerf --type exec
	refuses 125 "the host's PID namespace" in_own_system 'kerf record --engine ftrace -- true'
}

@test "bpf and ptrace give one tree for a build, and the CPU time that the shell does" {
	needs_engine bpf
	cp -r "$KERF_SOURCE/format" .
	chmod -R u+w format
	printf 'all: $(patsubst format/%%.c,%%.o,$(wildcard format/[b-f]*.c))\n%%.o: format/%%.c\n\tcc -pipe -O1 -D_GNU_SOURCE -I. -c $<\n' >Makefile
	unset MAKEFLAGS MAKELEVEL
	for engine in bpf ptrace; do
		rm -f ./*.o
		record --engine $engine -- bash -c 'make -s -j2; times' >used
		shell_ns=$(tr ' ' '\n' <used | awk -F'[ms]' '{ sum += $1 * 60 + $2 } END { printf "%.0f", sum * 1e9 }')
		holds "length > 20 and ((map(.cpu_ns) | add) / $shell_ns | . > 0.95 and . < 1.05)" kerf tree trace.kerf
		kerf tree trace.kerf --json | jq -sc '(map({key: (.id | tostring), value: .argv}) | from_entries) as $argv
			| map([.argv, $argv[.parent | tostring], .exit_code, .uid, .write_bytes > 0]) | sort[]' >$engine.tree
		kerf dump trace.kerf --type exec --json | jq -c .fields | sort >$engine.execs
	done
	diff bpf.tree ptrace.tree
	diff bpf.execs ptrace.execs
}

# measures ENGINE: the figures of processes whose use is known.
measures() {
	needs_engine "$1"
	cp "$BATS_FILE_TMPDIR/processes" .
	"${as_user[@]}" kerf record -q --engine "$1" -- ./processes large-parent 200
	holds '.[0].max_rss_bytes > 200e6 and .[1].max_rss_bytes < 5e6' kerf tree trace.kerf
	"${as_user[@]}" kerf record -q --engine "$1" -i 10ms -- sh -c './processes writers; ./processes burners 100; true'
	gives .write_bytes '[0,3145728,8388608,0]' kerf tree trace.kerf
	gives .value '[3145728]' kerf stats trace.kerf 'max(proc:sample.write_bytes)' --pid "$(kerf tree trace.kerf --json | jq 'select(.id == 2).pid')"
	holds '.[3] | .cpu_ns >= 300e6 and .cpu_ns < 400e6 and .user_ns + .system_ns == .cpu_ns and .counters["task-clock"] == .cpu_ns' kerf tree trace.kerf
	holds 'length == 6 and all(.fields | .comm == "processes" and .cpu_ns > 0)' kerf dump trace.kerf --type thread:ended
	holds 'map(.fields.split_coarse) | .[-1] and (.[-2] | not)' kerf dump trace.kerf --type proc:exit
}

@test "under bpf, memory, I/O and CPU time are a process's own, and cover all its threads" {
	rests_on_timing
	measures bpf
}

@test "under ptrace too, without root" {
	rests_on_timing
	drop_root
	measures ptrace
}

@test "each engine gives each process's page faults as perf stat counts them" {
	needs perf
	perf stat -x, -e page-faults -o counted processes large-parent 64 || skip "the kernel refuses perf_event_open"
	faults=$(awk -F, '/page-faults/ { print $1 }' counted)
	for engine in ptrace perf bpf ftrace; do
		needs_engine $engine
		record --engine $engine -c page-faults -- sh -c 'processes large-parent 64; true'
		kerf info trace.kerf | grep -qF 'Linux 6.12' && skip "inherited counters take Linux 6.12"
		holds "map(.counters[\"page-faults\"]) | (.[1] / $faults | . > 0.95 and . < 1.05) and (.[0], .[2] | . > 0 and . < 500)" kerf tree trace.kerf
		gives .counters_estimated '[[],[],[]]' kerf tree trace.kerf
	done
}

@test "an argv past its limit is cut and marked, and a long filename is whole" {
	word=$(printf '%0100000d' 0)
	folder=$PWD/${word:0:200}/${word:0:200}
	mkdir -p "$folder"
	cp /bin/true "$folder"
	for engine in ptrace bpf; do
		needs_engine $engine
		record --engine $engine -- sh -c '"$0" "$1" "$1" "$1" "$1"; "$0" "$1"; /bin/true "$2"; true' "$folder/true" "$word" "${word:0:1000}"
		gives '.fields | [.argv_cut, (.argv | map(length + 1) | add), (.filename | length)]' \
			"[[true,262145,$((${#folder} + 5))],[false,$((${#folder} + 100007)),$((${#folder} + 5))],[false,1011,9]]" \
			kerf dump trace.kerf --type exec --where 'comm == "true"'
	done
}

@test "processes that are killed while they fork leave nothing hanging" {
	for engine in ptrace perf bpf ftrace; do
		needs_engine $engine
		record --engine $engine --wait-all -- processes kill-forkers 40
		holds '(map(select(.parent == 1)) | length == 40) and all(.end_ns)' kerf tree trace.kerf
	done
}

@test "without a stop, a long-lived process still has its argv, and a wrong one is never given" {
	rests_on_timing
	for engine in perf ftrace; do
		needs_engine $engine
		record --engine $engine -- sh -c 'env A=1 env B=2 sleep 0.5; true'
		holds 'map(.fields) | length == 4 and .[3].argv == ["sleep", "0.5"] and .[3].uid != null
			and (.[1].argv // ["", "A=1"])[1] == "A=1" and (.[2].argv // ["", "B=2"])[1] == "B=2"' kerf dump trace.kerf --type exec
	done
}

# overflows ENGINE COMMAND: the command fills the engine's buffers while the recorder stands still.
overflows() {
	needs_engine "$1"
	run --separate-stderr -0 kerf record -c none --engine "$1" -- sh -c \
		"kill -STOP \$PPID; $2; (until [ -e go ]; do sleep 0.05; done; sleep 0.3) & kill -CONT \$PPID; sleep 0.3; touch go; wait"
	mentions "$stderr" " lost, "
	holds '.[0] | .complete and (.losses | has("process") and .process != 0)' kerf info trace.kerf
	run --separate-stderr -0 kerf tree trace.kerf
	mentions "$stderr" "lost"
	holds 'all(.running | not)' kerf tree trace.kerf
}

@test "what bpf has no room for is counted, and a process whose fork was lost has no parent" {
	overflows bpf 'w=$(printf %030000d 0); for i in $(seq 20); do /bin/true $w; done; processes fork-storm 2000'
	holds 'any(.parent == null and .id != 1 and .start_ns == null and .cpu_ns == null)' kerf tree trace.kerf
	mentions "$output" "parent unknown"
}

@test "what perf has no room for is counted" {
	overflows perf 'processes fork-storm 2500'

	# It is dated to when the ring filled, and not to the kernel's next record.
	record -c none --engine perf -- sh -c 'kill -STOP $PPID; processes fork-storm 2500; kill -CONT $PPID; sleep 1 & wait'
	holds 'map(select(.type == "kerf:loss"))[0].time_ns < map(select(.type == "proc:exit"))[-1].time_ns - 1e9' \
		kerf dump trace.kerf --type proc:exit --type kerf:loss --where 'source == process || event == "proc:exit"'
}

@test "what ftrace has no room for is counted" {
	overflows ftrace 'processes short-threads 60000'
}

@test "auto takes the cheapest engine that can run, and the trace says why" {
	needs strace
	drop_root
	"${as_user[@]}" kerf record -q -- true
	holds '.[0] | .engine == "ptrace" and (.engine_reason | startswith("bpf: "))' kerf info trace.kerf
	needs_engine perf
	"${as_user[@]}" kerf record -q --no-stop -- true
	gives .engine '["perf"]' kerf info trace.kerf
	run --separate-stderr -4 "${as_user[@]}" strace -f -o /dev/null -e trace=none kerf record -- sh -c '/bin/true; exit 4'
	mentions "$stderr" "already traces the command"
	gives '[.comm, .exit_code]' '[["sh",4],["true",null]]' kerf tree trace.kerf
	mentions "$(kerf info trace.kerf)" "because    bpf: "

	refuses 125 "--engine ptrace: process " "${as_user[@]}" strace -f -o /dev/null -e trace=none kerf record --engine ptrace -- touch ran
	refuses 125 "it needs root, or CAP_BPF and CAP_PERFMON" "${as_user[@]}" kerf record --engine bpf -- touch ran
	refuses 125 "--engine ftrace: " "${as_user[@]}" kerf record --engine ftrace -- touch ran
	[[ ! -e ran ]]
}

@test "CAP_BPF and CAP_PERFMON are enough for bpf" {
	needs_engine bpf
	needs_root
	drop_root
	"${as_user[@]:0:4}" --inh-caps +bpf,+perfmon --ambient-caps +bpf,+perfmon "${as_user[@]:4}" kerf record -q -- sh -c '/bin/true; true'
	gives .engine '["bpf"]' kerf info trace.kerf
	gives '[.uid, .exit_code, .read_bytes > 0]' '[[65534,0,true],[65534,0,true]]' kerf tree trace.kerf
}

# A program that only says who it runs as.
make_setuid() {
	needs_root
	drop_root
	install -m 4755 -o 65533 /usr/bin/id setuid
	[[ $(./setuid -u) == 65533 ]] || skip "setuid does not work in $PWD"
}

@test "a setuid program under ptrace gets a warning, and under perf is lost from sight" {
	make_setuid
	run --separate-stderr -0 "${as_user[@]}" kerf record --engine ptrace -- sh -c './setuid -u; true'
	same "$output" 65534
	mentions "$stderr" "runs without its privilege under the ptrace engine; record with --engine perf"

	needs_engine perf
	run --separate-stderr -0 "${as_user[@]}" kerf record --engine perf -- sh -c './setuid -u; true'
	same "$output" 65533
	mentions "$stderr" "lost sight of process"
	gives '[.comm, .end_ns != null]' '[["sh",true],["setuid",false]]' kerf tree trace.kerf
	gives .type '["proc:vanished"]' kerf dump trace.kerf --type vanished --type exit --comm setuid

	run -0 "${as_user[@]}" kerf record -q --engine perf -- ./setuid -u
	gives .exit_code '[0]' kerf tree trace.kerf
}

@test "the counts that a setuid exec cuts short are a loss, and no small number" {
	make_setuid
	needs_engine perf
	install -m 4755 -o 65533 "$BATS_FILE_TMPDIR/processes" burner
	record --engine none -c task-clock -i 0 -- ./burner burners 50
	gives .fields.value '[null]' kerf dump trace.kerf --type counter:read
	as_user=()
	needs_engine ftrace
	record --engine ftrace -c task-clock -- sh -c './burner burners 50; true'
	holds '.[1].counters == {"task-clock": null}' kerf tree trace.kerf
	gives .losses.counters '[1]' kerf info trace.kerf
}

@test "a tracer or LeakSanitizer inside gets a warning under ptrace, and works under perf" {
	needs strace
	run --separate-stderr -1 kerf record --engine ptrace -- strace -o /dev/null true
	mentions "$stderr" "cannot trace other processes under the ptrace engine; record with --engine perf"
	needs_engine perf
	record --engine perf -- strace -o /dev/null true

	cc -fsanitize=address -x c -o checked - <<<'int main(void) { return 0; }' || skip "there is no ASan"
	run --separate-stderr ! kerf record --engine ptrace -- ./checked
	mentions "$stderr" "LeakSanitizer always fails under the ptrace engine; record with --engine perf"
	record --engine perf -- ./checked
}

# has_instance PID: a recorder's, in tracefs.
has_instance() {
	unshare --mount sh -c "mount -t tracefs nodev /mnt && test -d /mnt/instances/kerf_$1_*"
}

@test "ftrace leaves no instance and no mount, and removes the instance of a killed recorder" {
	needs_engine ftrace
	needs_root
	mounts=$(grep -c tracefs /proc/self/mounts || true)
	kerf record -q --engine ftrace -- sh -c 'echo $$ >pid; exec sleep 60' 3>&- &
	wait_until test -s pid
	has_instance $!
	kill -9 $! "$(<pid)"
	wait $! || true
	killed=$!
	kerf record -q --engine ftrace -- true 3>&- &
	wait $!
	run ! has_instance $killed
	run ! has_instance $!
	same "$(grep -c tracefs /proc/self/mounts)" "$mounts"
}

@test "doctor says what works, and what would make the rest work" {
	drop_root
	"${as_user[@]}" kerf doctor --json >findings
	for engine in bpf ptrace perf ftrace; do
		works=true
		"${as_user[@]}" kerf record -q --engine $engine -- true || works=false
		same "$(jq "select(.name == \"--engine $engine\").available" findings)" $works
	done
	jq -se 'length > 10 and all(.available == (.needs == null) and .detail != "")' findings
	mentions "$("${as_user[@]}" kerf doctor)" $'NO   --engine bpf: Operation not permitted\n       needs root, or CAP_BPF and CAP_PERFMON'
}
