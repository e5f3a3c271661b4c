# The static recorder: with nothing around it, and built for other machines.
# shellcheck source=tests/cli/common.bash disable=SC2154,SC2016
source "$BATS_TEST_DIRNAME/common.bash"

@test "it records in a root that has only /proc and a static workload" {
	needs_namespaces --mount --pid --fork
	ldd "$installed/bin/kerf-record" >/dev/null 2>&1 && skip "this recorder is not static"
	[[ -e $installed/lib/libkerf.a ]] || skip "there is no static libkerf"
	mkdir -p root/proc
	cp "$installed/bin/kerf-record" root
	build_with_kerf root/app -static "$workloads/app.c"
	PATH=$PATH:/usr/sbin unshare --map-root-user --mount --pid --fork --mount-proc=root/proc chroot root /kerf-record -q -- /app workers >/dev/null
	holds 'length == 5 and all(.exit_code == 0 and .argv == ["/app", "workers"] and .cpu_ns > 0)' kerf tree root/trace.kerf
	gives .sum '[10]' kerf stats root/trace.kerf 'devices[devnames.ad5].queue'
	holds '.[0].count > 1' kerf stats root/trace.kerf mem.total_bytes
}

# emulated ARCH TRIPLET EMULATOR MACHINE
emulated() {
	local folder=${KERF_STATIC:-}/$1 scenario
	[[ -x $folder/kerf-record ]] || skip "KERF_STATIC names no folder that scripts/build-static $1 has filled"
	needs "$3"
	build_workloads app
	"$2-gcc" -static -D_GNU_SOURCE -I"$folder" "$workloads/app.c" "$folder/libkerf.a" -o app
	for scenario in conversions queues spans interrupts; do
		"$3" "$folder/kerf-record" -q --engine none -c none -i 20ms -o $scenario.kerf -- "$3" ./app $scenario
		kerf check $scenario.kerf
	done
	gives .arch "[\"$4\"]" kerf info queues.kerf
	gives '[.facts.page_bytes, .facts.tick_hz]' "[[$(getconf PAGESIZE),$(getconf CLK_TCK)]]" kerf info queues.kerf
	gives '[.count, .p50]' '[[2,5]]' kerf stats queues.kerf 'devices[devnames.ad5].queue'
	gives .count '[2]' kerf stats interrupts.kerf 'duration("begin intr dev=%p", "end intr dev=%p", dev)'
	holds '.[0] | .count == 3 and .max > 100e6 and .max < 10e9' kerf stats spans.kerf 'duration(span where name == request)'
	gives .max "[$(awk '/^MemTotal/ { printf "%.0f", $2 * 1024 }' /proc/meminfo)]" kerf stats spans.kerf mem.total_bytes
	holds '.[0] | .exit_code == 0 and .argv[-1] == "spans" and .end_ns > 100e6' kerf tree spans.kerf

	record -i 0 -o native.kerf -- app conversions
	fields() { kerf dump "$1" --where 'event ~ /^(integers|reals|texts|long|emit)/' --json | sed 's/.*"fields"//'; }
	same "$(fields conversions.kerf)" "$(fields native.kerf)"

	# What is made of blocks, and what goes over a socket, has one byte order too.
	"$3" "$folder/kerf-record" -q --engine none -c none --ring 64K --socket door -- sh -c 'kerf snapshot --socket door --last 1h -o ring.kerf' 2>/dev/null
	kerf check ring.kerf
	kerf listen 0 -o got -c 1 2>said 3>&- &
	wait_until grep -q listening said
	"$3" "$folder/kerf-record" -q --engine none -c none --send "$(grep -o '127[0-9.:]*' said)" -- "$3" ./app queues
	wait $!
	gives .max '[10]' kerf stats got 'devices[devnames.ad5].queue'
}

@test "a trace of arm64 gives the right answers" {
	emulated arm64 aarch64-linux-gnu qemu-aarch64 aarch64
}

@test "a trace of 32-bit armhf gives the right answers" {
	emulated armhf arm-linux-gnueabihf qemu-arm armv7l
}

@test "a trace of big-endian s390x gives the right answers" {
	emulated s390x s390x-linux-gnu qemu-s390x s390x
}
