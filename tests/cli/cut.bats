# Copying a trace.
# shellcheck source=tests/cli/common.bash disable=SC2154,SC2016
source "$BATS_TEST_DIRNAME/common.bash"
# shellcheck source=tests/cli/stacks.bash
source "$BATS_TEST_DIRNAME/stacks.bash"

# profiles FILE: with what is said beside them.
profiles() {
	local options
	for options in '' --inline '--by line' --tree '--callers two_thirds'; do
		# shellcheck disable=SC2086
		kerf profile "$1" --json $options 2>&1
	done
}

@test "a copy has the same events, types and facts, also through pipes" {
	record -i 10ms --tag rig=one -- sh -c 'kerf emit "#a[1] = 2" "some text"; sleep 0.05; ls | wc -l' >/dev/null
	kerf cut trace.kerf -o copy.kerf
	kerf cut - -o - <trace.kerf | cat >piped.kerf
	for file in copy.kerf piped.kerf; do
		kerf check $file
		same "$(kerf dump trace.kerf --json)" "$(kerf dump $file --json)"
		same "$(kerf list trace.kerf --json)" "$(kerf list $file --json)"
		same "$(kerf info trace.kerf --json | jq 'del(.file, .bytes)')" "$(kerf info $file --json | jq 'del(.file, .bytes)')"
	done
}

@test "the copy of a damaged or unfinished file is whole, and says what it lacks" {
	build_workloads write_trace
	{
		echo 'type tick tick n:signed'
		for ((n = 1; n <= 12; n++)); do printf '%dms 1 tick %d\n%dms 1 tick 0\nflush\n' $n $n $n; done
	} | write_trace trace.kerf
	python3 - <<-'EOF'
		whole = bytearray(open("trace.kerf", "rb").read())
		starts = [at for at in range(len(whole)) if whole[at:at + 4] == b"\xd7KB\x9e" and whole[at + 5] == 2]
		open("unfinished.kerf", "wb").write(whole[:starts[-3] + 9])
		whole[starts[6]:starts[9]] = bytes(starts[9] - starts[6])
		open("damaged.kerf", "wb").write(whole)
	EOF
	for kind in damaged unfinished; do
		refuses 3 "$kind.kerf" kerf cut $kind.kerf -o $kind-copy.kerf
		kerf check $kind-copy.kerf
		mentions "$(kerf info $kind-copy.kerf)" "$kind file"
	done
	gives '[.events, .lost]' '[[19,6]]' kerf info damaged-copy.kerf
}

@test "with its symbols embedded, a trace gives the same profiles without its binary" {
	needs_stacks -g
	local stacks
	for stacks in fp dwarf dwarf,64; do
		build_hot program -fno-omit-frame-pointer
		record --stacks $stacks -F 4000 -- sh -c './program split 60; ./program inlined 30'
		profiles trace.kerf >before
		mkdir -p moved && mv program moved
		mentions "$(notes_of kerf cut trace.kerf --embed-symbols -o nameless.kerf)" "$PWD/program is not here"
		kerf cut - --embed-symbols --debug-dir moved -o named.kerf <trace.kerf
		rm -r moved
		same "$(cat before)" "$(profiles named.kerf)"
		kerf cut named.kerf --embed-symbols -o again.kerf
		same "$(cat before)" "$(profiles again.kerf)"
	done
	mentions "$(cat before)" "deeper than what was copied"
}

@test "a wrong call is refused, and no file is left or replaced" {
	record -- true
	refuses 2 "-o names the trace" kerf cut trace.kerf
	refuses 2 "trace.kerf" kerf cut trace.kerf -o trace.kerf
	refuses 2 "are for --embed-symbols" kerf cut trace.kerf --sysroot . -o copy.kerf
	refuses 2 "No space left" kerf cut trace.kerf -o /dev/full
	echo text >other.kerf
	refuses 2 "not a Kerf trace" kerf cut other.kerf -o copy.kerf
	same "$(echo ./*kerf*)" "./other.kerf ./trace.kerf"
	kerf check trace.kerf
	mentions "$(notes_of kerf cut trace.kerf --embed-symbols -o copy.kerf)" "record -g takes stacks"
}

@test "--level makes a smaller file of the same events" {
	record -i 1ms -- sh -c 'for i in $(seq 100); do env true "$i"; done'
	kerf cut trace.kerf --level 1 -o fast.kerf
	kerf cut trace.kerf --level 19 -o small.kerf
	(($(stat -c %s small.kerf) < $(stat -c %s fast.kerf)))
	same "$(kerf dump small.kerf --json)" "$(kerf dump trace.kerf --json)"
	refuses 2 "from 1 to 19" kerf cut trace.kerf --level 20 -o x.kerf
}

# raw_bytes FILE: all that its blocks expand to.
raw_bytes() {
	python3 "$KERF_SOURCE/tests/model/frames.py" "$1" | zstd -d
}

@test "--redact leaves no argument, path or host name in any byte, and the figures as they were" {
	needs zstd
	needs_namespaces --uts
	local options=(--tag place=/srv/hush/rack) secrets='hush|zanzibar' as_root=()
	mkdir hush && build_hot hush/program
	kerf record -q -e syscall -g -o /dev/null -- true 2>/dev/null && options+=(-e syscall -g)
	cat >script <<-'EOF'
		kerf emit '#files["/srv/hush/a b"] = 1' '#files["/srv/hush/c"] = 2' 'from Zanzibar to hush/x'
		hush/program split 20 >hush.txt; sleep 0.1; kerf emit '#files["/srv/hush/a b"] += 4'
	EOF
	((EUID == 0)) || as_root=(--map-root-user) options=("${options[@]:0:2}")
	unshare "${as_root[@]}" --uts sh -c 'hostname zanzibar.example.org; exec kerf record -q "$@" -- sh script hush' - "${options[@]}"
	raw_bytes trace.kerf | grep -aiqE "$secrets"
	kerf cut trace.kerf --redact --embed-symbols -o whole.kerf 2>/dev/null
	kerf cut trace.kerf --redact --from 80ms -o part.kerf
	for file in whole.kerf part.kerf; do
		same "$(raw_bytes $file | grep -aioE ".{0,20}($secrets).{0,20}" | tr -cd '[:print:]\n')" ""
		holds 'map(.value) | sort == [2, 5]' kerf state $file files
		holds 'all(.argv == null and .filename == null) and .[0].comm == "sh"' kerf tree $file
	done
	same "$(kerf stats whole.kerf proc:exit.cpu_ns --by comm)" "$(kerf stats trace.kerf proc:exit.cpu_ns --by comm)"
	mentions "$(kerf info whole.kerf)" "are taken out"
}

@test "--redact takes out all of a path that has conversions in it, and leaves those" {
	build_workloads write_trace
	write_trace t.kerf <<-'EOF'
		type t 'open /home/%s/hush/x %d%%/hush "/a/%s/my hush" %d/%d' a:string b:signed c:string d:signed e:signed source=app
		1 1 t u 1 v 2 3
	EOF
	kerf cut t.kerf --redact -o out.kerf
	same "$(kerf dump out.kerf --json | jq -r .type | sed -E 's/redacted_[0-9a-f]{12}/R/g')" 'open R%sR %d%%R "R%sR" %d/%d'
}

@test "a loss that lasts to the end does so in a cut too, and is one when cuts are merged" {
	seq 9000 | sed 's/.*/a-7 [000] &.0: ev: n=&/' | gzip | head -c 20000 >t.gz
	run -3 kerf import t.gz -o t.kerf
	mentions "$output" "damaged (unexpected end of file)"
	kerf cut t.kerf --from 1s -o one.kerf
	kerf cut t.kerf --from 2s -o other.kerf
	kerf merge one.kerf other.kerf -o both.kerf
	for file in one.kerf both.kerf; do
		gives .until_ns '[null]' kerf sql $file 'select until_ns from losses'
	done
}
