# Synthetic traces of processes, for the tests of tree and explain.

# process_trace FILE: standard input has the facts and events, for write_trace, of these types.
process_trace() {
	{
		cat <<-'EOF'
			type fork proc:fork child_pid:signed child_tid:signed
			type exec proc:exec comm:string argv:array argv_cut:bool uid:unsigned cgroup:string
			type exit proc:exit exit_code:signed cpu_ns:unsigned runq_ns:unsigned max_rss_bytes:unsigned read_bytes:unsigned write_bytes:unsigned signal:signed
			type sample proc:sample cpu_ns:unsigned runq_ns:unsigned rss_bytes:unsigned read_bytes:unsigned by-pid
			type present proc:present comm:string argv:array parent_pid:signed started_ns:signed cpu_ns:unsigned runq_ns:unsigned read_bytes:unsigned
			type vanished proc:vanished reason:string
			type tpresent thread:present comm:string cpu_ns:unsigned
			type tended thread:ended comm:string cpu_ns:unsigned
			type counter counter:read name:string:key value:unsigned:cumulative enabled_ns:unsigned running_ns:unsigned scale:float unit:string by-pid
			type cpucounter counter:read name:string:key value:unsigned:cumulative enabled_ns:unsigned running_ns:unsigned scale:float unit:string by-cpu
			type sweep kerf:sweep processes:unsigned duration_ns:unsigned
			type loss kerf:loss source:string count:unsigned until_ns:signed
			fact cpus unsigned 2
		EOF
		cat
	} | write_trace "$1"
}

# life PARENT PID FROM-MS TO-MS CPU-MS ARGV [STATUS]: the events of one process. ARGV has commas.
life() {
	[[ $1 != - ]] || echo "fact command_pid signed $2"
	echo "$3ms $1 fork $2 $2"
	echo "$3ms $2 exec ${6%%,*} '$6' 0 1000 /jobs"
	echo "$4ms $2 exit ${7:-0} $(($5 * 1000000)) 0 $(($2 * 1024)) 100 10"
}

# on_terminal COLUMNS COMMAND: the command's output there.
on_terminal() {
	script -qec "stty cols $1; $2" /dev/null </dev/null | tr -d '\r'
}

# fits COLUMNS: no line of standard input is wider.
fits() {
	same "$(sed 's/\x1b\[[0-9;]*m//g' | LC_ALL=C.UTF-8 grep -E "^.{$1}." || true)" ""
}
