kerf(1)

# NAME

kerf - record what a workload does, and answer questions about it

# SYNOPSIS

*kerf* _COMMAND_ [_OPTIONS_] _FILE_ ...

# DESCRIPTION

_FILE_ is a trace, *-* for standard input, or a folder of traces. *kerf* _COMMAND_ *--help* shows a
command's options, with examples. Each command also reads the formats of *import*.

*record* -- _COMMAND_
	Runs a command and writes its trace; see *kerf-record*(1).

*doctor*
	Tells what this user can record here, and what the rest would take.

*emit* _TEXT_...
	Adds an event, or an assignment that starts with #, to the running recording.

*info*, *check*, *list*
	Tell what a trace holds, whether it is whole, and what can be asked of it. *list events* [_WORD_]
	searches the events of this kernel, and *list counters* [_WORD_] its counters.

*explain*
	Tells where the time went: what ran alone, how many CPUs were in use, and the critical path,
	which is inferred from when processes started and ended. *--path* lists that link by link.

*tree*
	Shows each process under its parent, with its own figures and totals. A large tree is folded,
	unless *--no-fold* is given. It takes *--depth* _N_, *--sort* _KEY_, *--columns* _LIST_ and
	*--threads*, and gives totals under *--by*.

*profile*
	Sums up the stacks of *record -g* by function, or *--by* _object_, _comm_ or _line_. It takes
	*--callers*, *--callees* and *--source* _SYMBOL_, *--tree* and *--folded*, and *-o* _FILE_.svg draws
	a flame graph. *--sysroot* and *--debug-dir* _DIR_ say where the binaries are.

*cut* _FILE_ *-o* _FILE_
	Writes what is selected as a trace that stands alone, and repairs damage. It takes *--level* _N_
	and *--redact*, and with *--embed-symbols* the copy needs no binaries.

*merge* _FILE_... *-o* _FILE_
	Joins the parts of a recording, and sets hosts side by side on wall time, which *--offset* moves.

*snapshot* *--socket* _PATH_
	Writes what a flight recorder holds to *-o* _FILE_: all, or the *--last* _TIME_.

*listen* [_ADDRESS_:]_PORT_ *-o* _FOLDER_
	Collects what *record --send* sends, unencrypted, within *--limit*, *--connections* and *--idle*.

*replay* _FILE_
	Writes a trace to standard output at its recorded pace, or *--speed* _N_ times as fast.

*top* [_FILE_]
	Sums up each *-s* _N_ samples as least, mean and greatest, for the system and the *-n* _N_
	busiest processes; *--sort* _COLUMN_ chooses others, and *--show* adds _disk_, _net_, _mem_ or
	_pressure_. Without a file it samples this machine every *-i* _TIME_, or only *-p* _PID_ or
	*-u* _USER_, until *-d* _TIME_, *-c* _N_ summaries or Ctrl-C, and *-o* _FILE_ records too.
	*-t* gives a dashboard, in which *?* lists the keys. *--socket* _PATH_ sums up a flight
	recorder's last minute, and *--prometheus* prints for node_exporter.

*dump*, *state* [_PATH_]
	Show every event, and the variables at *--at* _TIME_. System calls are printed as by strace,
	unless *--raw* is given.

*stats*, *hist*, *plot* _MEASURE_...
	Summarize and draw measures: a variable's path, _TYPE_._FIELD_, *count*(_TYPE_), *delta*(_M_),
	*rate*(_M_), *duration*(_PAIR_), *depth*(_PAIR_), *counter*(_NAME_), *metric*(_NAME_), figures
	such as *p99*(_M_), and arithmetic.

*compare* _BASE_ _NEW_
	Tells what changed between two traces or folders of runs, and which process or span accounts
	for it. *-m* _MEASURE_ adds a measure, *--tree* shows both trees as one, *--fail-on* 'cpu>5%'
	gates, *--markdown* writes for a pull request, and *--align* draws both by the time of day.

*bench* _COMMAND_...
	Records each shell command *-n* _N_ times, in turns, into *-o* _DIR_, and compares each with
	the first. It takes *--warmup* _N_, *--prepare* _COMMAND_, and the options of *compare* and
	*record*.

*import* _FILE_ *-o* _FILE_
	Makes a trace of a CTF folder, a trace.dat, the text of ftrace, trace-cmd or atrace, or Chrome's
	JSON, whichever the content is.

*export* _FILE_ *--format* _FORMAT_ *-o* _PATH_
	Writes what is selected as _chrome_, JSON for Perfetto and speedscope, in which *--pair* _PAIR_
	shows one more pair; as _ctf_, a folder for babeltrace2 and Trace Compass; as _csv_, a folder
	with a table for each type of event and one of the processes; as _sqlite_, a database; or as
	_tables_, compressed JSON lines for DuckDB and Spark, in a folder that later traces are added to.

*report* _FILE_ *-o* _PAGE_
	Writes one page of HTML that needs no server: findings, a time line, distributions, series, a flame
	graph and the events. *-m* _MEASURE_ adds a distribution. *compare* writes one with *-o* too.

*sql* _FILE_ _QUERY_
	Answers SQLite's SQL, which *-f* _PATH_ takes from a file. *--schema* [_TABLE_] lists the tables.

*script* _FILE_ _SCRIPT_ [_ARGUMENT_...]
	Runs a Lua script's handlers on the events. *--list* shows the scripts that are installed, and
	those in _~/.config/kerf/scripts_. *--generate* prints one to start from.

# OPTIONS

*--from*, *--to*, *--pid*, *--comm*, *--under*, *--cgroup*, *--host*, *--cpu*, *--type*, *--where*, *--during*
	Select.

*--by* _LIST_, *--every* _TIME_
	Group.

*--follow*
	Read on while the file grows.

*--json*, *--csv*
	Print in ns and bytes, for programs.

# EXIT STATUS

The first that applies: 2, a wrong call, unreadable input or a measure with no data; 1, a gate or
*check* failed; 4, a gate could not be judged; 3, answered from a damaged or unfinished file; 0, done.

# SEE ALSO

*kerf-record*(1), *kerf-file*(3), and the manual in _share/doc/kerf_, where _queries.md_ has the query language,
_sql.md_ and _scripting.md_ have *sql* and *script*,
_importing.md_ has *import* and *export*, _profiling.md_ has *profile*,
_processes.md_ has *tree* and *explain*, _top.md_ has *top*, and _comparing.md_ has *compare* and
*bench*.
