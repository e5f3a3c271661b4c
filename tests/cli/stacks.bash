# What the tests of sampled stacks share.
# shellcheck disable=SC2154

# build_hot OUTPUT OPTION...: without sanitizers, whose frames and time would be in the profile.
build_hot() {
	cc -D_GNU_SOURCE -DKERF_DISABLE -I"$installed/include" -pthread -O2 -g "${@:2}" "$workloads/hot.c" -o "$1"
}

needs_stacks() {
	needs_recording "$@"
}

# line_of WORDS: in the workload's source.
line_of() {
	grep -n "$1" "$workloads/hot.c" | cut -d: -f1
}

# has_split [OPTION...]: two functions have most of the time, and one has two thirds of theirs.
has_split() {
	# shellcheck disable=SC2016
	holds '[("two_thirds", "one_third") as $name | map(select(.symbol == $name) | .self_share) | add]
		| add > 0.7 and (.[0] / add - 2 / 3 | fabs) < 0.07' kerf profile trace.kerf "$@"
}

# notes_of COMMAND...: what it says on standard error.
notes_of() {
	{ "$@" >/dev/null; } 2>&1
}
