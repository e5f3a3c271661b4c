# Timing and printing the rows that stand beside LTTng and babeltrace2. events and rounds are set.
# shellcheck source=tests/bench/lttng.bash disable=SC2154
source "$(dirname "$0")/lttng.bash"

build_with_kerf emit-kerf -O2 "$here/emit.c"

# Each of these appends one figure to the file that its first argument names.
record_kerf() {
	kerf record -q --on-full wait -o "$2.kerf" -- ./emit-kerf "$2" "$events" >>"$1"
}

wall_ns() {
	local figure=$1 start
	shift
	start=$(date +%s%N)
	/usr/bin/time -f %M -a -o "$figure.kib" "$@" >/dev/null
	echo "$((($(date +%s%N) - start) * 1000 / events))e-3" >>"$figure"
}

# name, Kerf's figure, the peer's, unit, the peer's name, the ratio to reach, and a note
row() {
	awk -v name="$1" -v ours="$2" -v theirs="$3" -v unit="$4" -v peer="$5" -v want="${6:-}" -v note="${7:-}" 'BEGIN {
		printf "%-11s %7.2f %-5s %8.2f %-5s %-21s %6.1fx %7s  %s%s\n", name, ours, unit, theirs, unit, peer,
			theirs / ours, (want ? want "x" : ""), (!want ? "" : theirs / ours >= want ? "reached" : "SHORT"), note
	}'
}

memory() {
	sort -n "$1.kib" | awk 'END { printf ", in %.0f MiB%s", $1 / 1024, ($1 > 65536 ? " (OVER 64)" : "") }'
}

expect_events() {
	local ours theirs
	ours=$(kerf stats "$1.kerf" "count(/^(#objects|request|begin:|end:)/)" --value)
	theirs=$(babeltrace2 "$1.ctf" -c sink.utils.counter -p step=+0 | awk '/Event message/ { print $1 }')
	if [[ $ours != "$events" || $theirs != "$events" ]]; then
		echo "bench: of $events events, Kerf kept $ours and LTTng $theirs" >&2
		exit 1
	fi
}

each() {
	awk -v total="$(median "$1")" -v events="$events" 'BEGIN { print total / events }'
}

packed_bytes() {
	find "$1" -type f ! -name metadata ! -name '*.idx' -exec cat {} + | zstd -3 | wc -c
}

heading() {
	echo "For each of $events events; medians of $rounds rounds on $(nproc) CPUs."
	printf '%-11s %7s %-5s %8s %-5s %-21s %7s %7s\n' "" Kerf "" peer "" "" ratio wanted
}
