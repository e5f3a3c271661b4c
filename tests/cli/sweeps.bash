# Synthetic samples for top's tests.

# swept FILE: as write_trace, with the sampler's types. The values of a field that ends in _ns are
# in ms, and "sweep TIME [DURATION]" ends a sweep.
swept() {
	{
		cat <<-'EOF'
			fact interval_ns signed 1000000000
			fact user:0 string root
			fact user:1000 string ann
			type fork proc:fork child_pid:signed
			type exec proc:exec comm:string argv:array uid:unsigned cgroup:string
			type present proc:present comm:string argv:array uid:unsigned cgroup:string cpu_ns:unsigned
			type exit proc:exit cpu_ns:unsigned user_ns:unsigned system_ns:unsigned
			type vanished proc:vanished
			type p proc:sample cpu_ns:unsigned user_ns:unsigned system_ns:unsigned runq_ns:unsigned children_ns:unsigned rss_bytes:unsigned threads:unsigned nice:signed voluntary_switches:unsigned involuntary_switches:unsigned iowait_ns:unsigned swap_ns:unsigned by-pid
			type cpu sys:cpu cpu:unsigned:key user_ns:unsigned system_ns:unsigned idle_ns:unsigned iowait_ns:unsigned nice_ns:unsigned steal_ns:unsigned guest_ns:unsigned
			type load sys:load running:unsigned blocked:unsigned forks:unsigned
			type disk sys:disk name:string:key reads:unsigned read_bytes:unsigned read_ns:unsigned busy_ns:unsigned
			type net sys:net name:string:key rx_bytes:unsigned
			type mem sys:mem total_bytes:unsigned available_bytes:unsigned
			type pressure sys:pressure name:string:key some_ns:unsigned
			type sweep kerf:sweep duration_ns:unsigned
			type loss kerf:loss source:string count:unsigned until_ns:unsigned
		EOF
		cat
	} | LC_ALL=C awk '
		$1 == "type" { for (i = 4; i <= NF; i++) if ($i ~ /_ns:/) in_ms[$2, i] = 1 }
		$1 == "sweep" { $0 = $2 " - sweep " ($3 + 0) }
		$1 ~ /^[0-9]/ { for (i = 4; i <= NF; i++) if (($3, i) in in_ms && $i ~ /^[1-9]/) $i = $i "000000" }
		{ print }' | write_trace "$1"
}

# A minute on two CPUs: app.py burns one for 300 ms in every 3 s, and make uses 20% after 30 s.
minute() {
	awk 'BEGIN {
		print "fact interval_ns signed 100000000"
		print "0 10 present python3 python3,/srv/app.py 1000 /web 0"
		print "0 20 present make make 0 /build 0"
		print "0 30 present idler idler 0 /build 0"
		print "0 30 p 0 0 0 0 0 900000000 1"
		for (i = 0; i <= 600; i++) {
			t = i * 100 "ms"
			burns = i % 30 >= 1 && i % 30 <= 3
			app += 100 * burns
			make += 20 * (i > 300)
			print t, "- cpu 0", app, 0, i * 100 - app
			print t, "- cpu 1", 0, make, i * 100 - make
			if (burns || !i) print t, "10 p", app, app, 0, 0, 0, 2000000, 1
			if (i > 300 || !i) print t, "20 p", make, 0, make, 0, 0, 1000000, 1
			print "sweep", t
			if (i % 50 == 0) print "flush"
		}
	}' | swept "$1"
}
