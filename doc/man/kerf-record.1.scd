kerf-record(1)

# NAME

kerf-record - run a command and write its trace

# SYNOPSIS

*kerf record* [_OPTIONS_] -- _COMMAND_ [_ARGUMENTS_]

# DESCRIPTION

Writes one file with the fork, exec and exit of every process, samples of the system and the
processes, counter reads, and the events of programs built with _kerf.h_. It needs no root.

*-o* _FILE_
	Where to write (_trace.kerf_). An existing file becomes _FILE_.old. With *-*, the command's own
	output goes to standard error.

*-i* _TIME_, *--sample* _LIST_
	The time between samples (100ms; 0 for none), and what to sample: cpu, mem, disk, net, proc.

*--engine* auto|ptrace|none
	How processes are followed. A debugger or a setuid program does not work under ptrace.

*-c* _LIST_
	The counters, or none.

*--buffer* _SIZE_, *--on-full* drop|wait
	Each thread's ring (4M), and what *KERF*() does when it is full.

*-q*
	Print errors only.

# EXIT STATUS

That of the command; 125 if the recording failed, 126 if the command cannot be run, and 127 if it is
not found.

# SEE ALSO

*kerf*(1), and _recording.md_ in _share/doc/kerf_.
