# What the tests of -e share.

# The leak check makes system calls of its own in a workload, and libtraceevent leaks on some formats.
export LSAN_OPTIONS=detect_leaks=0

# needs_events LIST: skips with the recorder's reason.
needs_events() {
	local why
	needs_root
	why=$(kerf record -q -o /dev/null -e "$1" -- true 2>&1) && return
	[[ $why == *"; it needs "* ]] || { echo "$why" >&2 && return 1; }
	skip "${why#kerf: }"
}

# Sets disk to a new loop device, which the test's teardown detaches.
needs_disk() {
	local why
	needs_events block
	truncate -s 64M image
	why=$(losetup --find --show image 2>&1) || skip "no loop device: $why"
	# shellcheck disable=SC2034
	disk=$why
}

# with_tracefs COMMAND...: where /sys/kernel/tracing is mounted, for it alone.
with_tracefs() {
	# shellcheck disable=SC2016
	unshare --mount sh -c 'mount -t tracefs none /sys/kernel/tracing 2>/dev/null; exec "$@"' sh "$@"
}

# traces_of PID: what that recorder has in tracefs, a line each.
traces_of() {
	with_tracefs sh -c 'ls /sys/kernel/tracing/instances; cat /sys/kernel/tracing/dynamic_events' |
		grep "kerf_$1_" || true
}

# whole FILE: nothing is lost.
whole() {
	same "$(kerf dump "$1" --type kerf:loss --where 'source != sampler' 2>/dev/null)" ""
}

# counts FILE MEASURE [OPTION...]: "NAME COUNT" lines, sorted.
counts() {
	kerf stats "$@" --by name --json | jq -r 'select(.count > 0) | "\(.name) \(.count)"' | sort
}
