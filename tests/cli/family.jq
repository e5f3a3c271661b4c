# Prints the differences between what tests/workloads/family.c expects and a trace, and so nothing
# if there are none. It takes $wanted, $tree and $events as lists, and $whole for an engine that
# gives every field.

def is_in($process):
	.pid == $process.pid and .time_ns >= $process.start_ns and .time_ns <= $process.end_ns;

($events | map(select(.type == "proc:exec" or (.type == "proc:fork" and .fields.child_pid == .pid)))
	| group_by(.pid) | map({key: (.[0].pid | tostring), value: .}) | from_entries) as $by_pid
| ($tree | map({key: (.id | tostring), value: .pid}) | from_entries) as $pids
| ($tree | map(select(.id != 1)) | sort_by(.pid, .start_ns) | map(
	. as $process
	| ($by_pid[.pid | tostring] // [] | map(select(is_in($process)))) as $own
	| ($own | map(select(.type == "proc:exec")) | length) as $execs
	| {pid, parent: $pids[.parent | tostring], comm, argv: (if $execs > 0 then .argv else null end),
	   $execs, threads: (($own | length) - $execs), exit_code, signal,
	   ended: (.end_ns != null), measured: (.cpu_ns > 0 and .runq_ns != null and .read_bytes != null)}
  )) as $got
| ($wanted | sort_by(.pid) | map(. + {ended: true, measured: true})) as $expected
| if ($got | length) != ($expected | length) then
	"\($got | length) processes, and not \($expected | length)"
  else
	[$expected, $got] | transpose[] | . as [$want, $have]
	| (if $whole then $want else
		$want + {exit_code: null, signal: null, measured: false}
		+ (if $have.argv == null then {argv: null} else {} end)
	  end) as $right
	| select($right != $have) | "got \($have), and not \($right)"
  end
