# The scripts that Kerf comes with, on workloads whose answers are known.
# shellcheck source=tests/cli/common.bash disable=SC2154,SC2016
source "$BATS_TEST_DIRNAME/common.bash"
# shellcheck source=tests/cli/kernel.bash
source "$BATS_TEST_DIRNAME/kernel.bash"

setup_file() {
	build_workloads write_trace
}

teardown() {
	[[ -z ${disk:-} ]] || losetup -d "$disk"
}

@test "rw-by-file and rw-by-pid have the exact bytes, and failed-syscalls the failures" {
	needs_events syscall
	record -e syscall -- sh -c 'dd if=/dev/zero of=a bs=1000 count=70 status=none; dd if=a of=b bs=4096 status=none; rmdir x y z 2>/dev/null; exit 0'
	kerf script trace.kerf rw-by-file --json >files
	same "$(jq -c --arg here "$PWD/" 'select(.path // "" | startswith($here)) | [.reads, .read_bytes, .writes, .write_bytes]' files)" \
		$'[19,70000,70,70000]\n[0,0,18,70000]'
	holds 'map(select(.comm == "dd") | [.writes, .write_bytes]) | sort == [[18, 70000], [70, 70000]]' kerf script trace.kerf rw-by-pid
	same "$(jq -s 'map(.read_bytes + .write_bytes) | add' files)" "$(kerf stats trace.kerf 'sum(syscall.bytes)' --value)"
	holds "any(. == {comm: \"rmdir\", syscall: \"rmdir\", errno: \"ENOENT\", count: 3, last_path: \"$PWD/z\"})" kerf script trace.kerf failed-syscalls
	holds 'length == 1' kerf script trace.kerf rw-by-file 1
	refuses 2 "'all' is no number of rows" kerf script trace.kerf rw-by-file all
}

@test "watch-file tells who opens a path while the recording goes on, and runs its command" {
	needs_events syscall
	touch secret other
	record -e syscall -o - -- sh -c 'cat other secret; setpriv --reuid=65534 cat "$PWD/secret" 2>/dev/null
		until grep -q nobody out; do sleep 0.05; done' |
		timeout 20 kerf script - watch-file "$PWD/secret" --json -- sh -c 'echo "$0 $2" >>alerts' >out
	same "$(jq -c '[.user, .comm]' out)" $'["root","cat"]\n["nobody","cat"]'
	same "$(<alerts)" "root $PWD/secret"$'\n'"nobody $PWD/secret"
}

@test "waits has the longest sleeps with their causes" {
	needs_events sched,syscall
	mkfifo pipe
	record -e sched,syscall -- sh -c 'cat pipe & exec 3>pipe; sleep 0.4; echo >&3; exec 3>&-; wait'
	holds 'any(.comm == "sleep" and .syscall == "clock_nanosleep" and .slept_ns > 390e6 and .state == "S") and
		any(.comm == "cat" and .syscall == "read" and .waker == "sh" and (.path | endswith("/pipe"))) and
		length == 3 and . == sort_by(-.slept_ns)' kerf script trace.kerf waits 3
}

@test "wakeups has who ends the idling, and for how long" {
	write_trace t.kerf <<-EOF
		type switch sched:sched_switch prev_comm:string prev_pid:signed prev_state:signed next_comm:string next_pid:signed
		type wake sched:sched_waking comm:string pid:signed target_cpu:signed
		0 -/0/1 switch idle 0 0 clock 9
		5 9/9/1 wake poll 7 0
		10 -/0/0 switch idle 0 0 poll 7
		20 7/7/0 switch poll 7 1 other 8
		40 8/8/0 switch other 8 1 idle 0
		45 9/9/1 wake poll 7 0
		50 -/0/0 switch idle 0 0 poll 7
		55 7/7/0 switch poll 7 1 idle 0
	EOF
	gives '[.comm, .waker, .wakeups, .busy_ns]' '[["poll","clock",2,35],["clock",null,1,0]]' kerf script t.kerf wakeups
	refuses 2 "record with -e syscall" kerf script t.kerf rw-by-pid
}

# in_own_net PYTHON OPTION...: records it, in a network namespace that has only loopback.
in_own_net() {
	needs python3
	needs_namespaces --net
	unshare --net sh -c 'ip link set lo up; exec "$@"' sh kerf record -q "${@:2}" -- python3 -c "import os, socket; $1"
}

@test "net-by-pid has the bytes of each side" {
	needs_events syscall
	in_own_net 'server = socket.create_server(("127.0.0.1", 0))
if os.fork():
    peer = server.accept()[0]
    while os.read(peer.fileno(), 1 << 16): pass
    os.wait()
else:
    client = socket.create_connection(server.getsockname())
    for _ in range(5): client.sendall(bytes(1000))' -e syscall
	holds 'map([.read_bytes, .write_bytes]) | sort == [[0, 5000], [5000, 0]]' kerf script trace.kerf net-by-pid
}

@test "packet-drops has the datagrams that no socket takes" {
	needs_events skb:kfree_skb
	in_own_net '[socket.socket(type=socket.SOCK_DGRAM).sendto(b"x", ("127.0.0.1", 9)) for _ in range(7)]' -e skb:kfree_skb
	holds 'any(.drops == 7 and .protocol == "IPv4" and (.reason == null or .reason == "NO_SOCKET"))' kerf script trace.kerf packet-drops
}

@test "block-merges finds its pattern, and nothing like it" {
	local request='dev:unsigned sector:unsigned nr_sector:unsigned'
	write_trace t.kerf <<-EOF
		type Q block:block_bio_queue $request
		type M block:block_bio_backmerge $request
		type P block:block_plug
		type U block:block_unplug
		10 1 Q 7340032 100 8
		11 1 P
		12 2 Q 7340032 500 8
		13 1 Q 7340032 108 8
		14 1 M 7340032 108 8
		15 2 M 7340032 500 8
		16 1 U
		# Not adjacent, and then never unplugged.
		20 1 Q 7340032 200 8
		21 1 P
		22 1 Q 7340032 300 8
		23 1 M 7340032 300 8
		24 1 U
		30 1 Q 7340032 400 8
		31 1 P
		32 1 Q 7340032 408 8
		33 1 M 7340032 408 8
	EOF
	gives '[.time_ns, .plugged_ns, .device, .sector, .bytes, .merges]' '[[10,6,"7:0",100,8192,1]]' kerf script t.kerf block-merges
}

@test "block-merges counts the merges that a real device does" {
	needs_disk
	merges() { awk '{ print $6 }' "/sys/block/${disk#/dev/}/stat"; }
	local before
	before=$(merges)
	record -e block -- dd if=/dev/zero "of=$disk" bs=4k count=20 conv=fsync status=none
	(($(merges) > before)) || skip "the loop device has merged nothing"
	holds "map(.merges) | add == $(($(merges) - before))" kerf script trace.kerf block-merges
}
