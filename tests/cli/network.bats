# --send and listen.
# shellcheck source=tests/cli/common.bash disable=SC2154,SC2016
source "$BATS_TEST_DIRNAME/common.bash"

setup_file() {
	build_workloads daemon
}

# listen [OPTION...]: into got, at the port of the last one if there was one. Sets listener and port.
listen() {
	rm -f said
	kerf listen "${port:-0}" -o got "$@" >>whole 2>said 3>&- &
	listener=$!
	wait_until grep -q listening said
	port=$(sed -n 's/^kerf: listening at 127.0.0.1:\([0-9]*\),.*/\1/p' said)
}

send() {
	kerf record --send "127.0.0.1:$port" -i 0 -c none --flush 20ms "$@"
}

teardown() {
	[[ -z ${listener:-} ]] || kill "$listener" 2>/dev/null || true
}

# accounts_for FILE EVENTS: each is there once, or is counted as lost.
accounts_for() {
	kerf check "$1"
	holds ".[0] | .count + .lost + $(kerf dump "$1" --type '#halfway*' 2>/dev/null | wc -l) == $2 + 1" kerf stats "$1" event.n
	same "$(kerf dump "$1" --type 'event*' | awk '{ print $(NF - 1) }' | sort | uniq -d)" ""
}

@test "100 senders at once give 100 whole files" {
	local i senders=()
	listen -c 100
	for i in {1..100}; do
		send -q --engine none --tag "number=$i" -- sh -c "kerf emit '#n = $i'; while [ ! -e go ]; do sleep 0.5; done" 3>&- &
		senders+=($!)
	done
	wait_until eval '(($(ls got | wc -l) == 100))'
	touch go
	for i in "${senders[@]}" "$listener"; do
		wait "$i"
	done
	same "$(sort whole)" "$(find got -type f | sort)"
	holds 'length == 100 and all(.complete) and (map(.tags.number) | unique | length) == 100' kerf info got
	gives .sum '[5050]' kerf stats got n
}

@test "over a link that is cut for five seconds, kept and lost add up and nothing is doubled" {
	needs ip
	needs_namespaces --net --pid --fork --mount-proc
	unshare --map-root-user --net ip link add one type veth peer name two 2>/dev/null || skip "the kernel has no veth"
	cat >script <<-'EOF'
		unshare --net sleep 60 & target=$!
		wait_until eval '[[ $(readlink /proc/$target/ns/net) != $(readlink /proc/$$/ns/net) ]]'
		ip link add here type veth peer name there netns $target
		ip address add 10.9.0.1/24 dev here && ip link set here up
		nsenter -n -t $target sh -c 'ip address add 10.9.0.2/24 dev there && ip link set there up'
		kerf listen 10.9.0.1:7011 -o got -c 2 2>heard &
		wait_until grep -q listening heard
		for size in 64K 8M; do
			nsenter -n -t $target kerf record --send 10.9.0.1:7011 --send-buffer $size --tag size=$size \
				-i 0 -c none --flush 50ms -- daemon numbered 6000 2>said-$size & senders+=($!)
		done
		wait_until eval '(($(find got -size +8k | wc -l) == 2))'
		ip link set here down; sleep 5; ip link set here up
		wait "${senders[0]}" && wait "${senders[1]}"
	EOF
	unshare --map-root-user --net --pid --fork --mount-proc --kill-child bash -ec "$(declare -f wait_until); source ./script" >whole
	for file in got/*; do
		accounts_for "$file" 600000
		gives .value '[1]' kerf state "$file" halfway 2>/dev/null
	done
	holds 'map({(.tags.size): .lost}) | add | .["64K"] > 100000 and .["8M"] == 0' kerf info got
	mentions "$(<said-64K)" "--send-buffer is full"
	mentions "$(<said-8M)" "is reached again"
}

@test "a listener that is killed and started again goes on in the same file" {
	listen
	send -- daemon numbered 1000 2>told 3>&- &
	local sender=$!
	wait_until eval '[[ $(find got -size +20k) ]]'
	kill -KILL "$listener"
	wait "$listener" || true
	listen -c 1
	wait $sender
	accounts_for got/* 100000
	gives .lost '[0]' kerf info got
}

@test "if its file is gone by then, a new part begins that stands alone, and the sender says so" {
	rests_on_timing
	listen
	send -- daemon numbered 1500 2>told 3>&- &
	local sender=$!
	wait_until eval '[[ $(find got -size +20k) ]]'
	kill "$listener"
	wait "$listener"
	mentions "$(<said)" "is unfinished"
	rm got/*
	listen -c 1
	ends_with 125 $sender
	mentions "$(<told)" "has lost an earlier part"
	kerf check got
	gives .value '["0x1000"]' kerf state got devnames.ad5
}

@test "a stalled listener does not hold the command up" {
	listen -c 1
	send --send-buffer 16K --on-full wait -- sh -c "kill -STOP $listener; daemon numbered 500; kill -CONT $listener" 2>told
	accounts_for got/* 50000
	holds '.[0].lost > 0' kerf info got
}

@test "garbage, a huge length, a hostile name and silence each cost only their own connection" {
	record -i 0 -o small.kerf -- true
	listen -c 2 --idle 2s
	send -q -- sh -c 'while [ ! -e over ]; do sleep 0.1; done' 3>&- &
	python3 - "$port" <<-'EOF'
		import random, socket, struct, sys
		trace = open("small.kerf", "rb").read()
		def call(*parts):
		    s = socket.create_connection(("127.0.0.1", int(sys.argv[1])), 20)
		    s.sendall(b"".join(parts))
		    return s
		def hello(recording, offset=0, host=b"x"):
		    return b"KERFSND1" + recording + struct.pack("<Q", offset) + host.ljust(64, b"\0")
		own, huge = trace[20:28], bytearray(trace)
		huge[16:20] = b"\xff" * 4
		random.seed(1)
		calls = [call(b"GET / HTTP/1.0\r\n\r\n"), call(random.randbytes(5000)), call(), call(b"KERF"),
		         call(hello(b"1" * 8)), call(hello(b"2" * 8), trace), call(hello(b"3" * 8), huge),
		         call(hello(b"4" * 8, 2**63)), call(hello(b"5" * 8), trace[:8], random.randbytes(5000)),
		         call(hello(own, host=b"../../-\x1b[m/$(x)"), trace)]
		for s in calls:
		    try:
		        while s.recv(4096):
		            pass
		    except ConnectionResetError:
		        pass
	EOF
	touch over
	wait $!
	wait "$listener"
	holds 'length == 2 and all(.complete)' kerf info got
	cmp small.kerf got/mx-*
	for reason in "does not speak as" "said nothing for 2 s" "damaged block" "fails its checksum" "is no block" "is gone"; do
		mentions "$(<said)" "$reason"
	done
}

@test "it limits senders and the disk, and senders are told why" {
	listen --connections 1 --limit 40K
	send -- sh -c 'while [ ! -e go ]; do sleep 0.05; done; daemon numbered 150' 2>told 3>&- &
	local sender=$!
	wait_until compgen -G 'got/*' >/dev/null
	refuses 125 "too many connections" send -- true
	touch go
	wait_until grep -q "reached its limit" told
	(($(cat got/* | wc -c) <= 40960))
	run -3 kerf info got
	kill "$listener"
	wait "$listener"
	listen
	wait $sender
	accounts_for got/* 15000
}

@test "it listens on loopback alone unless told otherwise, and a wrong call is refused" {
	listen
	grep -q "0100007F:$(printf %04X "$port") 00000000:0000 0A" /proc/net/tcp
	refuses 2 "Address already in use" kerf listen "$port" -o got
	refuses 2 "is not an address" kerf listen 70000 -o got
	refuses 2 "-o names the folder" kerf listen 0
	kerf record -q --send "localhost:$port" -- true
	kill "$listener"
	wait "$listener"
	refuses 125 "'kerf listen' must run there" send -- touch ran
	refuses 125 "is not an address" kerf record --send "$port" -- true
	refuses 125 "does not go with -o" send -o x.kerf -- true
	[[ ! -e ran ]]
}
