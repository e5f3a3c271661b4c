# The sampler, against pidstat and iostat, known workloads, and other projects' copies of /proc.
# shellcheck source=tests/cli/common.bash disable=SC2016,SC2154
source "$BATS_TEST_DIRNAME/common.bash"

setup_file() {
	build_workloads effort processes
}

# last_row OPTION...: the fields of the last event that they select.
last_row() {
	kerf dump trace.kerf --json "$@" | jq -sc 'last.fields'
}

# figure TITLE: of the last line that a tool of sysstat has printed.
figure() {
	awk -v title="$1" '{ for (i = 1; i <= NF; i++) if ($i == title) from_end = NF - i } NF { value = $(NF - from_end) } END { print value }'
}

@test "CPU time, memory, I/O and switches agree with pidstat, and a disk's figures with iostat" {
	rests_on_timing
	needs pidstat
	needs iostat
	export LC_ALL=C
	effort mixed 64 3>&- &
	worker=$!
	iostat -d -k -o JSON >before.json
	kerf record -q -p $worker 3>&- &
	recorder=$!
	wait_until has_begun
	pidstat -h -T TASK -urdw -p $worker 4 1 >rates 3>&- &
	sleep 0.3
	touch go
	wait $!
	wait_until test -e "done"
	pidstat -T CHILD -u -p $worker >totals
	kill $recorder
	wait $recorder
	iostat -d -k -o JSON >after.json
	kill $worker

	row=$(last_row --type proc:sample)
	jq -e --argjson ms "$(($(figure usr-ms <totals) + $(figure system-ms <totals)))" '.cpu_ns / 1e6 - $ms | fabs < 25' <<<"$row"
	jq -e --argjson kib "$(figure RSS <rates)" '.rss_bytes / 1024 / $kib | . > 0.98 and . < 1.02' <<<"$row"
	for pair in cswch/s=voluntary_switches minflt/s=minor_faults; do
		holds ".[0].value / 4 / $(figure "${pair%=*}" <rates) | . > 0.85 and . < 1.15" kerf stats trace.kerf "sum(delta(proc:sample.${pair#*=}))"
	done
	jq -e '.write_bytes == 64 * 1048576' <<<"$row"

	disk=$(kerf state trace.kerf 'devtree.disks[*].device' --json | jq -r --arg number "$(findmnt -fn -T . -o MAJ:MIN | xargs)" \
		'select(.value == $number).path | split(".")[2]')
	[[ -n $disk ]] || skip "this folder is on no disk"
	jq -e --argjson kib "$(figure kB_wr/s <rates)" '.write_bytes / 1024 / 4 / $kib | . > 0.9 and . < 1.1' <<<"$row"
	theirs=$(jq -s --arg disk "$disk" 'map(.sysstat.hosts[0].statistics[0].disk[] | select(.disk_device == $disk).kB_wrtn) | (.[1] - .[0]) * 1024' before.json after.json)
	holds ".[0].value | . >= 64 * 1048576 and . <= $theirs and . > $theirs - 32 * 1048576" kerf stats trace.kerf 'sum(delta(disk.write_bytes))' --where "name == \"$disk\""
}

@test "delays and switches cover all threads, ended ones too, under every engine" {
	rests_on_timing
	for engine in ptrace none perf bpf; do
		needs_engine $engine
		record --engine $engine -i 10ms --sample proc,thread -- effort in-threads 60
		last_row --type proc:sample | jq -e '.threads <= 5 and .cpu_ns >= 240e6 and .runq_ns > 400e6 and .voluntary_switches > 600'
		holds 'map(select(.count > 1 and .sum > 30e6)) | length == 4' kerf stats trace.kerf 'delta(thread:sample.cpu_ns)' --by tid --where 'field.comm == worker'
	done
}

@test "a spike after a rest has its full height, and the rest counts in the mean" {
	rests_on_timing
	record -i 20ms -- effort spike 100
	holds '.[0] | .max > 0.4e9 and .min == 0 and .p50 == 0 and .mean < 0.25e9' kerf stats trace.kerf 'rate(proc:sample.cpu_ns)'
	holds '.[0].value < 30' kerf stats trace.kerf 'count(proc:sample)'
	holds 'map(.time_ns) | . == sort and length > 20' kerf plot trace.kerf 'rate(proc:sample.cpu_ns)'
}

@test "memory that a sleeping process loses is noticed, and a parent's own figures leave its children out" {
	rests_on_timing
	record -i 20ms -- effort robbed 64
	holds 'map(.fields) | (map(.rss_bytes) | max > 60e6) and .[-1].rss_bytes < 10e6 and .[-1].cpu_ns == .[-2].cpu_ns' \
		kerf dump trace.kerf --type proc:sample --where "pid != $(kerf info trace.kerf --json | jq .facts.command_pid)"

	record -i 10ms -- sh -c 'processes burners 50; processes writers; sleep 0.1'
	last_row --type proc:sample --comm sh | jq -e '.write_bytes == 0 and .cpu_ns < 50e6 and .children_ns >= 100e6'
}

@test "a name is bytes, and stays text" {
	record -i 10ms --sample thread -- effort oddly-named 100
	same "$(last_row --type thread:sample | jq -ac .comm)" '"a) R 1 (b\nc\u001b\ufffd\ufffd"'
	mentions "$(kerf dump trace.kerf --type thread:sample)" 'comm="a) R 1 (b\nc\x1b\xe2\x82"'
}

@test "delays that the kernel does not count are unknown, and the setting is named" {
	[[ $(cat /proc/sys/kernel/task_delayacct) == 0 ]] || skip "kernel.task_delayacct is not 0"
	run --separate-stderr -0 kerf record -i 10ms -- effort spike 10
	mentions "$stderr" "I/O and swap delays (kernel.task_delayacct is 0)"
	holds 'all(.fields | .iowait_ns == null and .swap_ns == null)' kerf dump trace.kerf --type proc:sample
}

@test "thousands of processes are sampled under ulimit -n 256, and those that sleep take no room" {
	rests_on_timing
	for engine in auto none; do
		rm -f ready
		touch calm
		in_own_system "effort crowd 1500 & wait_until test -e ready; ulimit -n 256
			kerf record -q -a --engine $engine -i 50ms -d 2s"
		holds 'length > 5 and all(.fields | .processes >= 1504 and .cpu_ns > 0) and (.[2:] | all(.fields.read < 100))
			and .[-1].fields.recorder_cpu_ns > (map(.fields.cpu_ns) | add)' kerf dump trace.kerf --type kerf:sweep
		holds '.[0].value | . >= 1504 and . < 1700' kerf stats trace.kerf 'count(proc:sample)'
	done
}

@test "the schedule does not drift, and the ticks that are missed are a loss" {
	rests_on_timing
	record --no-stop -i 10ms --sample mem -c none -- sh -c 'sleep 0.5; kill -STOP $PPID; sleep 0.3; kill -CONT $PPID; sleep 0.5'
	read -r sweeps lost duration_ns < <(kerf info trace.kerf --json | jq -r '[.types["kerf:sweep"], .losses.sampler, .duration_ns] | @tsv')
	((lost >= 25 && sweeps + lost - duration_ns / 10000000 >= -2 && sweeps + lost - duration_ns / 10000000 <= 2))
}

@test "without an engine, new processes, execs and a pid that is used again are found in /proc" {
	rests_on_timing
	needs_root
	in_own_system 'kerf record -q -a --engine none -i 20ms -o - >trace.kerf & recorder=$!; wait_until has_begun
		as_500() { # the recorder must not look between the fork and the exec
			kill -STOP $recorder; wait_until grep -q "^State:.T" /proc/$recorder/status
			echo 499 >/proc/sys/kernel/ns_last_pid; "$@" &
			until mapfile -d "" argv </proc/500/cmdline; [[ ${argv[0]:-} == "$1" ]]; do :; done
			kill -CONT $recorder; wait 500
		}
		as_500 sh -c "sleep 0.3; exec sleep 0.31"
		as_500 sleep 0.32; sleep 0.1; kill $recorder; wait $recorder'
	gives '[.type, .fields.argv[1]]' '[["proc:present","-c"],["proc:exec","0.31"],["proc:vanished",null],["proc:present","0.32"],["proc:vanished",null]]' \
		kerf dump trace.kerf --pid 500 --type proc:present --type proc:exec --type proc:vanished
}

@test "without an engine, an exec just after a process is found is not missed" {
	needs_root
	in_own_system 'kerf record -q -a --engine none -i 10ms -o - >trace.kerf & recorder=$!; wait_until has_begun
		for ((i = 0; i < 400; i++)); do sleep 60 & done
		timeout 1 tail -f /dev/null || true; kill $recorder; wait $recorder'
	# A look in the middle of an exec finds the new name, but no argv.
	holds 'map(select(.comm == "sleep" and (.argv == ["sleep", "60"] or .argv == null))) | length == 400' \
		kerf tree trace.kerf
}

@test "a /proc that hides other users' processes gives what there is, and one note" {
	needs_root
	drop_root
	run --separate-stderr -0 in_own_system "mount -o remount,hidepid=2 /proc; sleep 60 & ${as_user[*]} kerf record -a -d 300ms"
	mentions "$stderr" "other users' processes (/proc is mounted with hidepid)"
	same "$(grep -vc ' lost, ' <<<"$stderr")" 1
	gives .comm '["kerf-record"]' kerf tree trace.kerf
}

# put FILE TEXT
put() {
	mkdir -p "${1%/*}"
	printf '%b\n' "$2" >"$1"
}

# disk NAME NUMBER [PARENT]: in the sysfs below this folder.
disk() {
	local place=devices/virtual/block/${3:+$3/}$1
	put "sys/$place/dev" "$2"
	put "sys/$place/size" 2048
	[[ -z ${3:-} ]] || put "sys/$place/partition" 1
	mkdir -p sys/class/block sys/dev/block
	ln -s "../../$place" "sys/class/block/$1"
	ln -s "../../$place" "sys/dev/block/$2"
	echo " ${2/:/ } ${1/!//} 1 0 2 0 0 0 0 0 0 0 0" >>proc/diskstats
}

@test "the device hierarchy comes from --sys, and a machine's totals count nothing twice" {
	put proc/stat 'cpu0 1 2 3 4'
	put proc/1/mountinfo '20 1 253:0 / / rw - ext4 /dev/mapper/root rw\n21 20 0:33 / /my\\040disk rw - btrfs /dev/sda1 rw\n22 20 8:16 / /other rw - ext4 /dev/sdb rw'
	disk sda 8:0
	disk sda1 8:1 sda
	disk 'cciss!c0d0' 104:0
	disk dm-0 253:0
	put sys/class/block/dm-0/slaves/sda1/x ''
	put sys/class/block/dm-0/dm/name root
	for cpu in 0 1 2; do
		put sys/devices/system/cpu/cpu$cpu/topology/core_id $((cpu % 2))
		put sys/devices/system/cpu/cpu$cpu/topology/physical_package_id 0
		put sys/devices/system/cpu/cpu$cpu/topology/thread_siblings_list "$([[ $cpu == 1 ]] && echo 1 || echo 0,2)"
	done
	put sys/fs/cgroup/cgroup.controllers io
	put sys/fs/cgroup/cpu.stat 'usage_usec 9'
	put sys/fs/cgroup/a.slice/cpu.stat 'usage_usec 5\nthrottled_usec 2'
	put sys/fs/cgroup/a.slice/memory.current 4096
	put sys/fs/cgroup/a.slice/io.stat '253:0 rbytes=10 wbytes=20\n8:0 rbytes=10 wbytes=20\n104:0 rbytes=1 wbytes=2'

	record --proc proc --sys sys --sample cpu,disk,cgroup -- true
	same "$(kerf state trace.kerf devtree --csv | grep -v 'size_bytes\|device')" "$(
		cat <<'EOF'
path,value
"devtree.disks[""dm-0""].mapped_name",root
"devtree.disks[""dm-0""].mounts[0]",/
"devtree.disks[""dm-0""].stands_on[0]",sda1
devtree.disks.sda.partitions[0],sda1
devtree.disks.sda1.mounts[0],/my disk
devtree.disks.sda1.partition_of,sda
devtree.packages[0].cores[0].cpus[0],0
devtree.packages[0].cores[0].cpus[1],2
devtree.packages[0].cores[1].cpus[0],1
EOF
	)"
	gives .fields.name '["sda","cciss/c0d0"]' kerf dump trace.kerf --type sys:disk --where 'stacked == 0'
	gives .fields '[{"name":"/a.slice","cpu_ns":5000,"throttled_ns":2000,"memory_bytes":4096,"read_bytes":11,"write_bytes":22}]' kerf dump trace.kerf --type sys:cgroup --where 'name != "/"'
	refuses 2 "no variable" kerf state trace.kerf
	refuses 125 "cannot sample sys:net: proc/net/dev: No such file" kerf record --proc proc --sample net -- true
	refuses 125 "--proc: sys is no procfs" kerf record --proc sys -- true
	refuses 125 "--sys: absent is no folder" kerf record --sys absent -- true
}

needs_samples() {
	[[ -d ${KERF_SAMPLES:-/nonexistent}/proc ]] || skip "KERF_SAMPLES does not name a folder of samples"
}

@test "every copy of /proc from sysstat, node_exporter and procfs reads" {
	needs_samples
	for copy in "$KERF_SAMPLES"/proc/*/proc; do
		run --separate-stderr -0 kerf record -a --proc "$copy" -d 10ms
		same "$(grep -vc ' lost, ' <<<"$stderr")" 1
		holds "length == $(find "$copy" -mindepth 2 -maxdepth 2 -path '*/[0-9]*/stat' ! -path '*/net/*' | wc -l) and all(.fields | .cpu_ns != null and .threads > 0)" \
			kerf dump trace.kerf --type proc:sample --to "$(kerf dump trace.kerf --type kerf:sweep --json | jq -s '.[0].time_ns')ns"
		holds "length == $(grep -c '^cpu[0-9]' "$copy/stat")" kerf stats trace.kerf sys:cpu.idle_ns --by cpu
		holds '.[0].types | .["sys:disk"] > 10 and .["sys:mem"] > 0' kerf info trace.kerf
	done
}

# changes MEASURE CONDITION WANTED: the changes other than 0.
changes() {
	same "$(kerf plot trace.kerf "delta($1)" --where "$2" --json | jq -sc 'map(.value | select(. != 0))')" "$3"
}

@test "the sysstat series gives the changes that its authors describe" {
	rests_on_timing
	needs_samples
	ln -s "$KERF_SAMPLES/proc/sysstat-root1/proc" now
	record -a --proc now -i 50ms --no-app -- sh -c 'for i in 2 3 4 5; do
		sleep 0.3; ln -s "$0/proc/sysstat-root$i/proc" next; mv -T next now; done; sleep 0.3' "$KERF_SAMPLES"

	changes cpu.iowait_ns 'cpu == 7' '[20000000,130000000,70000000]'
	holds '.[0].min == 0' kerf stats trace.kerf 'delta(cpu.iowait_ns)'
	holds 'map({key: (.cpu | tostring), value: .count}) | from_entries | .["0"] as $all | .["7"] == $all and (.["6"], .["8"] | . > 0 and . < $all)' \
		kerf stats trace.kerf cpu.idle_ns --by cpu
	changes disk.reads 'name == sda' '[100]'
	changes disk.reads 'name == sdb' '[]'
	gives .fields.reads '[51,null,21,null]' kerf dump trace.kerf --type sys:disk --where 'name == sdb'
	changes disk.flushes 'name == sdc' '[24,25]'
	gives .fields.rx_packets '[167307,null,1673,167307]' kerf dump trace.kerf --type sys:net --where 'name == enp6s0'
	gives .fields.rx_packets '[0,null,0]' kerf dump trace.kerf --type sys:net --where 'name == "virbr0-nic"'
	gives .type '["proc:present","proc:vanished","proc:present"]' kerf dump trace.kerf --pid 9009 --type proc:present --type proc:vanished
	gives .fields.argv[0] '["/usr/lib64/firefox/firefox"]' kerf dump trace.kerf --pid 8741 --type proc:present
}

@test "without an engine, a thread that execs counts once" {
	rests_on_timing
	needs python3
	python3 -c 'import os, threading, time
def work():
    os.write(os.open("/dev/null", os.O_WRONLY), bytes(10000000))
    sum(range(5000000))
    time.sleep(0.3)
    os.execvp("sleep", ["sleep", "0.4"])
threading.Thread(target=work).start()
open("ready", "w")' &
	wait_until test -e ready
	record -p $! --engine none -i 20ms
	holds '.[0].max | . >= 10000000 and . < 10100000' kerf stats trace.kerf proc:sample.write_bytes
}
