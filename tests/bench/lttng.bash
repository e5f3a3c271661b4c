# For a benchmark beside LTTng: starts its daemon, builds the workload for it, and enters a new folder.
here=$(cd "$(dirname "$0")" && pwd)
# shellcheck source=tests/cli/staged.bash
source "$here/../cli/staged.bash"
# shellcheck source=tests/bench/median.bash
source "$here/median.bash"

for tool in lttng lttng-sessiond babeltrace2 zstd /usr/bin/time; do
	if ! command -v "$tool" >/dev/null; then
		echo "bench: $tool is missing; run scripts/install-packages bench" >&2
		exit 2
	fi
done

# LTTng's daemon gets namespaces of its own: it meets no other LTTng here, and ends with this script.
if [[ ${1:-} != --inside ]]; then
	as_root=()
	((EUID == 0)) || as_root=(--map-root-user)
	exec unshare "${as_root[@]}" --mount --pid --fork --mount-proc --kill-child "$0" --inside
fi
mount -t tmpfs tmpfs /run
mount -t tmpfs tmpfs /dev/shm

work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cd "$work" || exit
export LTTNG_HOME=$work

cc -O2 -pthread -DWITH_LTTNG -I"$here" "$here/emit.c" -o emit-lttng -llttng-ust -ldl
lttng-sessiond --no-kernel --daemonize

# record_lttng FIGURES MODE EVENTS: into MODE.ctf. It appends the time of an event to FIGURES.
record_lttng() {
	rm -rf "$2.ctf"
	{
		lttng create bench --output "$work/$2.ctf"
		lttng enable-channel --userspace --subbuf-size 8M --num-subbuf 32 channel
		lttng enable-event --userspace --channel channel 'bench:*'
		lttng start
		./emit-lttng "$2" "$3" >>"$1"
		lttng destroy
	} >>lttng.log 2>&1
}
