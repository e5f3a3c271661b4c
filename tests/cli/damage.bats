# Files that are no traces, or not whole ones, as each command meets them.
# shellcheck source=tests/cli/common.bash disable=SC2154
source "$BATS_TEST_DIRNAME/common.bash"

setup_file() {
	build_workloads write_trace
	write_trace "$BATS_FILE_TMPDIR/t.kerf" <<-'EOF'
		type fork proc:fork child_pid:signed
		type exec proc:exec comm:string
		type exit proc:exit exit_code:unsigned
		type do emit:statement text:string
		1s - fork 1
		1s 1 exec init
		1s 1 do '#io = Start 1'
		1s 1 do '#q[5] = 1'
		flush
		2s 1 fork 2
		2s 2 exec worker
		2s 2 do '#name = 7'
		2s 2 do '#io = Done 1'
		2s 2 do '#io = Start 1'
		flush
		3s 2 do '#other = 0'
		checkpoint
		flush
		4s 2 do '#q[7] = 42'
		4s 2 do '#io = Done 1'
		5s 2 exit 0
	EOF
}

# flip FILE OFFSET
flip() {
	printf '%b' "\\x$(printf %02x $(($(od -An -tu1 -j"$2" -N1 "$1") ^ 0x5a)))" | dd of="$1" bs=1 seek="$2" conv=notrunc status=none
}

# Where the Nth block starts, from 1.
block_at() {
	LC_ALL=C grep -obUaP '\xd7KB\x9e' "$BATS_FILE_TMPDIR/t.kerf" | LC_ALL=C sed -n "$1s/:.*//p"
}

@test "what is no trace gets one message and status 2 from every command" {
	: >empty
	seq 1000 >text
	for call in info check list dump tree explain state 'stats q' 'hist q' 'plot q'; do
		read -ra words <<<"$call"
		refuses 2 "empty is empty" kerf "${words[0]}" empty "${words[@]:1}"
		refuses 2 "text is not a Kerf trace" kerf "${words[0]}" text "${words[@]:1}"
		refuses 2 "gone cannot be opened: No such file" kerf "${words[0]}" gone "${words[@]:1}"
	done
}

@test "no flipped byte gives status 0" {
	for ((at = 0; at < $(stat -c %s "$BATS_FILE_TMPDIR/t.kerf"); at += 11)); do
		cp "$BATS_FILE_TMPDIR/t.kerf" bad.kerf
		flip bad.kerf $at
		status=0
		kerf stats bad.kerf 'q[*]' >/dev/null 2>said || status=$?
		same "$at: $status" "$at: 3"
		grep -q 'is damaged\|is unfinished' said
	done
}

@test "after a lost block, state resumes at the checkpoint and no pair crosses the gap" {
	cp "$BATS_FILE_TMPDIR/t.kerf" bad.kerf
	flip bad.kerf $(($(block_at 5) - 3))
	run -1 kerf check bad.kerf
	mentions "$output" "5 events are lost between 1.000000 s and 3.000000 s"

	run --separate-stderr -3 kerf stats bad.kerf 'q[name]' 'count(duration(io, Start, Done))' --json
	same "$(jq -c '[.max, .value, .lost, .unmatched_begin]' <<<"$output")" $'[42,null,5,null]\n[null,0,5,1]'
	run --separate-stderr -3 kerf tree bad.kerf --json
	same "$(jq -c '[.pid, .parent, .comm, .exit_code]' <<<"$output")" $'[1,null,"init",null]\n[2,1,"worker",0]'
	run --separate-stderr -3 kerf info bad.kerf --json
	same "$(jq -c '[.complete, .events, .lost]' <<<"$output")" '[false,8,5]'
	run -4 kerf stats bad.kerf --fail-on 'max(q[*]) > 100'
}

@test "a cut file gives its whole blocks, and says from when it lacks events" {
	head -c $(($(block_at 5) + 10)) "$BATS_FILE_TMPDIR/t.kerf" >cut.kerf
	run --separate-stderr -3 kerf dump cut.kerf
	same "${#lines[@]}" 9
	mentions "$stderr" "whatever came after 2.000000 s is missing"
}

@test "a query with --from starts at a checkpoint, and reads nothing before it" {
	cp "$BATS_FILE_TMPDIR/t.kerf" bad.kerf
	flip bad.kerf $(($(block_at 5) - 3))
	gives '[.count, .max, .lost]' '[[1,42,0]]' kerf stats bad.kerf 'q[name]' --from 3.5s
	gives .comm '["worker"]' kerf dump bad.kerf --from 4.5s
}

@test "a window reads neither end of a long trace, also for pairs, and has the answers of one that does" {
	awk 'BEGIN {
		print "type do emit:statement text:string\ntype sent sent bytes:signed level:signed:gauge"
		print "type in syscalls:sys_enter_read fd:signed\ntype out syscalls:sys_exit_read ret:signed"
		for (i = 1; i <= 60; i++) {
			printf "%dms 1 do \"#io = Start %d\"\n%dms 1 do \"#q = %d\"\n", 100 * i, i, 100 * i, i
			printf "%dms 1 do \"#pool.size = %d\"\n%dms 1 sent %d %d\n", 100 * i, i, 100 * i, i, i
			if (i > 2) printf "%dms %d out 0\n", 100 * i, 10 + i % 2
			printf "%dms %d in 0\n", 100 * i, 10 + i % 2
			if (i > 3) printf "%dms 1 do \"#io = Done %d\"\n", 100 * i + i, i - 3
			print i % 2 ? "flush" : "checkpoint\nflush"
		}
	}' | write_trace long.kerf
	cp long.kerf bad.kerf
	mapfile -t ends < <(LC_ALL=C grep -obUaP '\xd7KB\x9e.\x02' long.kerf | cut -d: -f1)
	for block in 2 57; do
		flip bad.kerf $((ends[block] + 60))
	done
	run -1 kerf check bad.kerf
	same "$(grep -c 'events are lost' <<<"$output")" 2
	# A pipe is read from its start.
	for measure in q pool.size 'sent.bytes --by tid' 'duration(syscall) --by name' 'duration(io,Start,Done)'; do
		read -ra words <<<"$measure --from 3s --to 3.5s --json"
		kerf stats bad.kerf "${words[@]}" >window
		same "$(<window)" "$(kerf stats - "${words[@]}" < <(cat long.kerf))"
	done
	same "$(jq -c '[.count, .min, .max, .unmatched_end]' window)" '[5,333000000,337000000,0]'
	for measure in 'delta(q)' 'q --by tid' sent.level 'delta(sent.bytes)' 'duration(syscall) --by path'; do
		read -ra words <<<"$measure --from 3s --to 3.5s"
		run -3 kerf stats bad.kerf "${words[@]}"
		mentions "$output" "between 0.2"
	done
}
