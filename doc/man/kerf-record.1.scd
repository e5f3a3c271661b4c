kerf-record(1)

# NAME

kerf-record - write the trace of a command, or of what is running

# SYNOPSIS

*kerf record* [_OPTIONS_] -- _COMMAND_ [_ARGUMENTS_]

*kerf record* [_OPTIONS_] *-p* _PIDS_ | *-a* | *-u* _USERS_ | *--cgroup* _PATH_ [-- _COMMAND_]

# DESCRIPTION

Writes one file with the fork, exec and exit of every process, samples of the system and the
processes, counter reads, and the events of programs built with _kerf.h_. It needs no root.

*-o* _FILE_
	Where to write (_trace.kerf_). An existing file becomes _FILE_.old. With *-*, the command's own
	output goes to standard error.

*-p* _PIDS_, *-a*, *-u* _USERS_, *--cgroup* _PATH_
	Running processes with their descendants; the whole system; some users' processes; a
	service's or a container's.

*-d* _TIME_, *--wait-all*
	Stop recording after this long; go on until the last descendant has ended.

*--run-as* _USER_, *--cpus* _LIST_
	The command's user and CPUs.

*--no-argv*
	Store no process's arguments.

*--tag* _KEY_=_VALUE_
	A label to store in the trace.

*-i* _TIME_, *--sample* _LIST_
	The time between samples (100ms; 0 for none), and what to sample: cpu, mem, disk, net,
	pressure, cgroup, proc, thread.

*--proc* _DIR_, *--sys* _DIR_
	Where procfs and sysfs are, as in a container that watches its host.

*--engine* auto|bpf|ptrace|perf|ftrace|none
	How processes are followed; auto takes the first that can run, and *kerf doctor* tells why the
	others cannot. A debugger or a setuid program does not work under ptrace, which
	*--no-stop* makes auto pass over.

*--doctor*
	Print what *kerf doctor* does, and end.

*-c* _LIST_
	Counters in perf's syntax; the sets default, ipc, cache, branch, topdown and memory; or none.
	_LIST_@_CPUS_ counts on those CPUs.

*--counter-model* process|core, *--counter-info* _PATH_
	Whether counters follow processes or CPUs; more of them, from a folder in sysfs's layout or a
	vendor's JSON.

*--counter-set* _NAME_=_LIST_, *--counter-alias* _NAME_=_EVENT_
	Names of your own for *-c*.

*-g*, *-F* _HZ_, *--period* _N_, *--stacks-on* _LIST_
	Sample stacks: so often a second (999) or at every Nth count, of the CPU clock or of these
	counters and tracepoints.

*--stacks* fp|dwarf[,_SIZE_]|none, *--off-cpu*
	Follow frame pointers, or copy each stack for programs built without them; also take the
	stacks in which threads sleep.

*-e* _LIST_, *--filter* _TEST_
	Kernel events, which take root: tracepoints or globs; the sets sched, syscall, block, irq,
	irqsoff and markers; uprobe:_PATH_:_SYMBOL_, usdt:_PATH_:_PROVIDER_:_NAME_, kprobe:_SYMBOL_,
	function:_GLOB_ and calls:_GLOB_. The filter is the kernel's, for the *-e* before it.

*--buffer* _SIZE_, *--on-full* drop|wait
	Each thread's ring (4M) and each CPU's, and what *KERF*() does when it is full.

*--no-app*
	Leave *KERF*() events out, and running programs as they are.

*--ring* _SIZE_, *--snapshot-on* '_SPAN_>_TIME_', *--snapshot-gap* _TIME_
	Keep only the newest _SIZE_, in memory. SIGUSR1, *kerf_snapshot*(), a crash and a span that lasts
	longer write it to a file that is named by its time, at most once in 10s.

*--socket* _PATH_, *--snapshot*, *--last* _TIME_
	Where the ring is asked for a snapshot; ask it, write to *-o*, and end.

*--rotate* _SIZE_|_TIME_, *--keep* _N_
	Write parts that stand alone; keep only the newest parts (all) or snapshots (10).

*--send* _HOST_:_PORT_, *--send-buffer* _SIZE_
	To *kerf listen*, unencrypted. While that is out of reach, 8M waits and the rest is a loss.

*--flush* _TIME_
	Write events out this often, and not every 750ms.

*-q*, *-v*, *--log* _FILE_
	Fewer or more messages, and a file for them.

*--config* _FILE_, *--no-config*
	Long options, one a line. They win over those of _$XDG_CONFIG_HOME/kerf/record.conf_, which the
	second passes over. The command line wins over both.

# EXIT STATUS

That of the command, or without one 0; 125 if the recording failed, 126 if the command cannot be run, and 127 if it is
not found.

# SEE ALSO

*kerf*(1), and _recording.md_, _engines.md_, _targets.md_, _kernel.md_, _counters.md_, _profiling.md_ and
_sampling.md_ in _share/doc/kerf_.
