# top on synthetic traces, whose figures are known exactly.
# shellcheck source=tests/cli/common.bash disable=SC2154
source "$BATS_TEST_DIRNAME/common.bash"
# shellcheck source=tests/cli/sweeps.bash
source "$BATS_TEST_DIRNAME/sweeps.bash"

setup_file() {
	build_workloads write_trace
	minute "$BATS_FILE_TMPDIR/minute.kerf"
}

of_minute() {
	kerf top "$BATS_FILE_TMPDIR/minute.kerf" "$@"
}

# spread NAME WANTED [OPTION...]: its min, mean and max in each summary of t.kerf.
spread() {
	gives "select(.name == \"$1\") | [.min, .mean, .max]" "$2" kerf top t.kerf "${@:3}"
}

@test "a burst of 300 ms in every 3 s has a max of 100 and a mean of 10" {
	gives 'select(.pid == 10) | [.time_ns, .name, .min, .mean, .max, .usr, .sys, .sam]' \
		'[[0,"app.py",0,10,100,10,0,30],[3000000000,"app.py",0,10,100,10,0,30]]' of_minute -s 30 -c 2
	same "$(of_minute -s 30 -c 1 -n 1 | tr -s ' ')" '0.0 s to 3.0 s, 30 samples
 usr sys nice idle iowait steal prun pblock pstart/s irq cpus
system min 0.0 0.0 - 100.0 - - - - - - 2
 avg 10.0 0.0 - 190.0 - - - - - - 2
 max 100.0 0.0 - 200.0 - - - - - - 2
name pid min mean max usr sys nice runq iow swap vcx icx rss ctime thrd sam
app.py 10 0.0 10.0 100.0 10.0 0.0 - 0.0 - - - - 1.9M 0.0 1 30
(others) ×2 0.0 0.0 0.0 0.0 0.0 - 0.0 - - - - 859M 0.0 2 30
(unexplained) 0.0 0.0 0.0'
}

@test "every column of a process, and the load" {
	swept t.kerf <<-'EOF'
		0 - load 1 0 100
		0 7 p 5000 4000 1000 0 0 100 1 0 10 10 0 0
		sweep 0
		1s - load 5 2 130
		1s 7 p 6000 4750 1250 3000 0 4096 5 -5 15 110 100 50
		sweep 1s
		2s - load 3 0 140
		2s 7 p 7000 5500 1500 6000 0 8192 5 -5 20 210 200 100
		sweep 2s
	EOF
	gives 'select(.pid) | [.min, .max, .usr, .sys, .nice, .runq, .iow, .swap, .vcx, .icx, .rss, .ctime, .thrd, .sam]' \
		'[[100,100,75,25,-5,300,10,5,10,200,8192,0,5,2]]' kerf top t.kerf
	spread prun '[[3,4,5]]'
	spread pblock '[[0,1,2]]'
	spread pstart '[[10,20,30]]'
	same "$(kerf top t.kerf 2>&1 >/dev/null)" ""
	mentions "$(kerf top t.kerf --csv)" $'\n0,2000000000,process,,,,7,1,100,100,100,75,25,-5,300,'
}

@test "an interpreter goes by its script" {
	swept t.kerf <<-'EOF'
		0 1 present python3 /usr/bin/python3.11,-u,-W,ignore,/srv/app.py,x
		0 2 present python3 python3,-m,http.server
		0 3 present bash bash,-lc,make
		0 4 present java java,-Xmx1g,-cp,lib,-jar,/opt/shop.jar
		0 5 present systemd-journal /lib/systemd/systemd-journald
		0 6 present kworker/0:1 -
		0 7 present bash -bash
		0 8 present shred shred,file
		0 1 p 0
		0 2 p 0
		0 3 p 0
		0 4 p 0
		0 5 p 0
		0 6 p 0
		0 7 p 0
		0 8 p 0
		sweep 0
		sweep 1s
	EOF
	gives 'select(.pid).name' '["app.py","http.server","bash","shop.jar","systemd-journald","kworker/0:1","bash","shred"]' kerf top t.kerf
}

@test "odd names stay text" {
	worker=kworker/u16:3-events_unbound_worker
	swept t.kerf <<-EOF
		0 1 present "=a) R 1 (b"
		0 2 present $(printf 'c\033[31m\r\342\202')
		0 3 present $worker
		0 1 p 0
		0 2 p 0
		0 3 p 0
		sweep 0
		sweep 1s
	EOF
	for options in '' --csv --json '--by comm' '--by comm --csv'; do
		# shellcheck disable=SC2086
		kerf top t.kerf $options >out
		iconv -f utf-8 -t utf-8 out >/dev/null
		same "$(grep -c $'[\e\r]' out)" 0
		mentions "$(<out)" "$worker"
		mentions "$(<out)" '=a) R 1 (b'
		same "$(grep -cE ',"?=' out)" 0
	done
	mentions "$(kerf top t.kerf)" 'c\x1b[31m\r\xe2\x82'
	holds 'any(.pid == 2 and (.name | startswith("c\u001b[31m\r")))' kerf top t.kerf
}

@test "a pid that is used again is two processes, and a parent that reaps does not jump" {
	swept t.kerf <<-'EOF'
		0 1 present sh sh 0 / 100
		0 2 present old old 0 / 9000
		0 1 p 100 100 0 0 0
		0 2 p 9000
		sweep 0
		1s 2 p 9500
		sweep 1s
		1200ms 2 exit 9700
		1300ms 1 fork 2
		1400ms 2 exec new new
		2s 1 p 110 110 0 0 9700
		2s 2 p 300
		sweep 2s
	EOF
	gives 'select(.pid) | [.pid, .name, .mean, .max, .sam, .ctime]' \
		'[[2,"old",35,50,2,null],[2,"new",15,30,1,null],[1,"sh",0.5,1,2,485]]' kerf top t.kerf
}

@test "what came and went between samples is shown by name, or else as unexplained" {
	for exits in 1 0; do
		awk -v exits="$exits" 'BEGIN {
			print "0 - cpu 0 0 0 0\n0 1 present sh\n0 1 p 0\nsweep 0"
			for (i = 1; exits && i <= 400; i++)
				print 2 * i "ms 1 fork", i + 1 "\n" 2 * i "ms", i + 1, "exec true\n" 2 * i + 1 "ms", i + 1, "exit 1 1 0"
			print "1s - cpu 0 400 100 500\n1s 1 p 50\nsweep 1s"
		}' | swept "$exits.kerf"
	done
	rows='select(.kind != "system") | [.kind, .name, .processes, .mean]'
	gives "$rows" '[["brief","true",400,40],["process","sh",1,5],["unexplained","(unexplained)",null,5]]' kerf top 1.kerf
	gives "$rows" '[["process","sh",1,5],["unexplained","(unexplained)",null,45]]' kerf top 0.kerf
	mentions "$(kerf top 1.kerf | tr -s ' ')" 'true ×400 40.0 40.0 40.0'
}

@test "a change after a still time took one interval, wherever in a long sweep it is read" {
	swept t.kerf <<-'EOF'
		800ms 1 p 0
		sweep 900ms 900
		sweep 1900ms 900
		sweep 2900ms 900
		3800ms 1 p 1000
		sweep 3900ms 900
		4400ms 1 p 1600
		sweep 4500ms 500
	EOF
	gives 'select(.pid).mean' '[0,0,100,100]' kerf top t.kerf -s 1
}

@test "a very short last sample is no burst" {
	swept t.kerf <<-'EOF'
		0 1 p 0
		sweep 0
		1s 1 p 96
		sweep 1s
		1001ms 1 p 100
		sweep 1001ms
	EOF
	holds 'map(select(.pid)) | length == 1 and .[0].max < 10.1' kerf top t.kerf
	gives 'select(.pid).max' '[9.6]' kerf top t.kerf -s 1
}

@test "iowait that falls by a tick is a change of 0, and guest time counts once" {
	swept t.kerf <<-'EOF'
		0 - cpu 0 1000 0 1000 72940 0 0 1000
		sweep 0
		1s - cpu 0 1500 0 1500 72930 0 0 1500
		sweep 1s
		2s - cpu 0 2000 0 1900 73030 0 0 2000
		sweep 2s
	EOF
	spread iowait '[[0,5,10]]'
	spread usr '[[50,50,50]]'
	spread '(unexplained)' '[[50,50,50]]'
}

@test "a CPU that is offline is absent, not idle, and its return is no spike" {
	swept t.kerf <<-'EOF'
		0 - cpu 0 0 0 0
		0 - cpu 16 0 0 0
		sweep 0
		1s - cpu 0 0 0 1000
		1s - cpu 16 250 0 750
		sweep 1s
		2s - cpu 0 0 0 2000
		sweep 2s
		3s - cpu 0 0 0 3000
		3s - cpu 16 900 0 750
		sweep 3s
		4s - cpu 0 0 0 4000
		4s - cpu 16 1000 0 1650
		sweep 4s
	EOF
	gives 'select(.name == "idle").mean' '[175,100,100,190]' kerf top t.kerf -s 1
	gives 'select(.name == "usr").mean' '[25,0,0,10]' kerf top t.kerf -s 1
	gives 'select(.name == "cpus").mean' '[2,1,2,2]' kerf top t.kerf -s 1
	gives 'select(.name == "idle").mean' '[75,null,null,90]' kerf top t.kerf -s 1 --cpu 16
}

@test "--show: a disk that is registered again is a new series, and one without a row is still" {
	swept t.kerf <<-'EOF'
		0 - disk sdb 1000 0 0 0
		0 - net eth0 0
		0 - mem 1000 900
		0 - pressure io 0
		sweep 0
		1s - disk sdb 1100 409600 200 500
		1s - net eth0 3000
		1s - mem 1000 600
		1s - pressure io 250
		sweep 1s
		sweep 2s
		3s - disk sdb
		3s - disk sdb 5000 0 0 0
		3s - net eth0
		sweep 3s
		4s - disk sdb 5020 0 100 0
		sweep 4s
	EOF
	gives 'select(.name == "r") | [.device, .mean]' '[["sdb",100],["sdb",0],["sdb",null],["sdb",20]]' kerf top t.kerf -s 1 --show disk
	gives 'select(.name == "rx").mean' '[3000,0]' kerf top t.kerf -s 1 --show net
	spread r_await '[[2000000,2500000,5000000]]' --show disk
	spread util '[[0,16.67,50]]' --show disk
	spread used '[[400,400,400]]' --show mem
	spread some '[[0,6.25,25]]' --show net,pressure
	spread util '[]'
	mentions "$(kerf top t.kerf --show all | tr -s ' ')" $'disk sdb min 0.0 0 - 0 - 2 ms'
	mentions "$(of_minute --show net 2>&1 >/dev/null)" "without samples of sys:net"
}

@test "unknown delays are unknown, with one note that names the setting" {
	of_minute --json >rows 2>notes
	jq -se 'map(select(.pid)) | length == 180 and all(.iow == null and .swap == null)' rows
	same "$(wc -l <notes)" 1
	mentions "$(<notes)" kernel.task_delayacct
}

@test "a loss is shown, and what it hid is no burst" {
	swept t.kerf <<-'EOF'
		0 1 p 0
		sweep 0
		1s - loss sampler 2 3000
		3s 1 p 1500
		sweep 3s
		3100ms - loss output 9 5500
		sweep 6s
		7s 1 p 3500
		sweep 7s
	EOF
	gives 'select(.pid) | [.mean, .lost]' '[[50,2],[0,9],[50,0]]' kerf top t.kerf -s 1
	mentions "$(kerf top t.kerf)" "3 samples, 11 lost"
}

@test "--by, --sort and the selection" {
	rows='select(.kind != "system") | [.name, .mean]'
	gives 'select(.kind == "group") | [.user, .processes, .mean, .rss]' '[["root",2,10,901000000],["ann",1,10,2000000]]' of_minute -s 600 --by user
	gives 'select(.kind == "group") | [.cgroup, .max]' '[["/web",100],["/build",20]]' of_minute -s 600 --by cgroup --sort max
	gives 'select(.pid).name' '["idler"]' of_minute -s 600 -n 1 --sort rss
	gives "$rows" '[["make",20]]' of_minute -s 600 --from 30.05s --to 40s --comm 'm*'
	gives "$rows" '[["app.py",10]]' of_minute -s 600 -u ann
	gives "$rows" '[["idler",0]]' of_minute -s 600 -p 30,31
	gives "$rows" '[["app.py",10]]' of_minute -s 600 --where 'name == "app.py"'
	gives "$rows" '[["idler",0]]' of_minute -s 600 --cgroup /build --where 'rss_bytes > 100M'
	gives 'select(.name == "usr").mean' '[10]' of_minute -s 600 --pid 20
}

@test "a stream gives what its file does, and a folder names each file" {
	cp "$BATS_FILE_TMPDIR/minute.kerf" t.kerf
	same "$(dd if=t.kerf bs=100 status=none | kerf top - --json)" "$(kerf top t.kerf --json)"
	mkdir runs
	cp t.kerf runs/a.kerf
	cp t.kerf runs/b.kerf
	gives 'select(.pid == 10).file' '["runs/a.kerf","runs/b.kerf"]' kerf top runs -s 600
	head -c -200 t.kerf >cut.kerf
	run -3 kerf top cut.kerf
	mentions "$output" app.py
}

@test "wrong calls" {
	refuses 2 "-i is for live mode" of_minute -i 1s
	refuses 2 "-s takes a number" of_minute -s 0
	refuses 2 "the nearest is disk" of_minute --show dsk
	refuses 2 "unknown column 'rs'" of_minute --sort rs
	refuses 2 "not 'tid'" of_minute --by tid
	refuses 2 "not a list of pids" of_minute -p 1,x
	refuses 2 "after the end" of_minute --from 2min
	refuses 2 "does not go with --json" of_minute -t --json
	refuses 2 "-i needs a time" kerf top -p $$ -i 0
	swept none.kerf <<<"0 1 present sh"
	refuses 2 "none.kerf has no samples" kerf top none.kerf
}

@test "random workloads: every row is as a model has it, and they add up to the busy time" {
	needs python3
	python3 "$KERF_SOURCE/tests/model/top.py" 40
}

@test "a mistake in the selection is told of a folder too, and where the reading ends early" {
	mkdir days
	cp "$BATS_FILE_TMPDIR/minute.kerf" days
	run -2 kerf top days --where 'cmom == 3' -s 1000
	mentions "$output" "no event has a field 'cmom'"
	run -2 of_minute --during 'absent, lacking' -c 1
	mentions "$output" "absent"
	refuses 2 "-c or -n" of_minute -t -n 3
}

@test "--prometheus tells where it leaves out samples" {
	{
		echo 'type sweep kerf:sweep duration_ns:unsigned'
		seq -f '%.0fms - sweep 0' 0 100010
	} | write_trace t.kerf
	mentions "$(kerf top t.kerf --prometheus 2>&1)" "only the first 100000 samples"
	same "$(of_minute --prometheus 2>&1 | grep -c 'only the first')" 0
}
