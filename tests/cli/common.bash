# What the tests of the installed product share.
bats_require_minimum_version 1.5.0
# shellcheck source=tests/cli/staged.bash
source "$BATS_TEST_DIRNAME/staged.bash"
workloads=$KERF_SOURCE/tests/workloads
PATH=$BATS_FILE_TMPDIR:$PATH
export TZ=UTC0 XDG_CONFIG_HOME=$BATS_FILE_TMPDIR/config XDG_STATE_HOME=$BATS_FILE_TMPDIR/state
as_user=()

setup() {
	cd "$BATS_TEST_TMPDIR" || return
}

# build_workloads NAME...: from setup_file, into PATH.
build_workloads() {
	local name package
	for name; do
		[[ $name == write_trace ]] && package=kerf-file || package=kerf
		build_with "$package" "$BATS_FILE_TMPDIR/$name" -O2 "$workloads/$name.c"
	done
}

record() {
	kerf record -q "$@"
}

same() {
	[[ $1 == "$2" ]] && return
	printf 'got:    %s\nwanted: %s\n' "$1" "$2" >&2
	return 1
}

mentions() {
	[[ $1 == *"$2"* ]] && return
	printf 'got:    %s\nwanted in it: %s\n' "$1" "$2" >&2
	return 1
}

# holds JQ-CONDITION COMMAND...: the command's JSON rows, as one list, meet the condition.
holds() {
	local condition=$1 rows
	shift
	rows=$("$@" --json)
	jq -se "$condition" <<<"$rows" >/dev/null && return
	printf 'not true: %s\nof: %s\n' "$condition" "$(head -c 3000 <<<"$rows")" >&2
	return 1
}

# gives JQ-FILTER WANTED COMMAND...: the filter, on each JSON row, gives this list.
gives() {
	local filter=$1 wanted=$2 rows
	shift 2
	rows=$("$@" --json)
	same "$(jq -sc "map($filter)" <<<"$rows")" "$wanted"
}

# refuses STATUS MESSAGE COMMAND...: with that status, one message, and no results.
refuses() {
	local wanted=$1 message=$2 status=0
	shift 2
	"$@" >refused.out 2>refused.err || status=$?
	mentions "$(<refused.err)" "$message"
	same "$status" "$wanted"
	same "$(grep -c '^kerf: ' refused.err)" 1
	same "$(<refused.out)" ""
}

# wait_until COMMAND...: for up to 20 s.
wait_until() {
	local tries
	for ((tries = 0; tries < 400; tries++)); do
		"$@" 2>/dev/null && return
		sleep 0.05
	done
	echo "never true: $*" >&2
	return 1
}

# ends_with STATUS PID: of a job in the background.
ends_with() {
	local status=0
	wait "$2" || status=$?
	same "$status" "$1"
}

# For a test whose bounds rest on getting a CPU in time, which other work can deny it: it has three tries.
# A test that looks for a race or a loss has one.
rests_on_timing() {
	# shellcheck disable=SC2034
	BATS_TEST_RETRIES=2
	((BATS_TEST_TRY_NUMBER == 1)) || echo "note: tried again: $BATS_TEST_DESCRIPTION" >&3
}

needs() {
	command -v "$1" >/dev/null || skip "$1 is not installed"
}

needs_namespaces() {
	unshare --map-root-user "$@" true 2>/dev/null || skip "the kernel refuses: unshare $*"
}

# Moves to a folder that nobody can use, with a copy of the product, and sets as_user.
drop_root() {
	((EUID == 0)) || return 0
	public=$(mktemp -d)
	chmod 777 "$public"
	cp -r "$installed/bin" "$installed/lib" "$public"
	cd "$public" || return
	as_user=(setpriv --reuid=65534 --regid=65534 --clear-groups
		env "PATH=$public/bin:/usr/bin:/bin" "LD_LIBRARY_PATH=$public/lib")
}

teardown() {
	[[ -z ${public:-} ]] || rm -rf "$public"
}

# needs_recording OPTION...: skips with the recorder's reason.
needs_recording() {
	local why
	why=$("${as_user[@]}" kerf record -q -o /dev/null "$@" -- true 2>&1) || skip "${why#kerf: }"
}

needs_engine() {
	needs_recording --engine "$@"
}

needs_root() {
	((EUID == 0)) || skip "it takes root"
}

# in_own_system SCRIPT [OPTION OF unshare]...: as the first process of a PID namespace, with these functions at hand.
in_own_system() {
	local as_root=()
	needs_namespaces --pid --fork --mount-proc
	((EUID == 0)) || as_root=(--map-root-user)
	unshare "${as_root[@]}" --pid --fork --mount-proc --kill-child "${@:2}" bash -ec "$(declare -f wait_until has_begun); $1"
}

# has_begun [FILE]: the recorder has taken in what was running.
has_begun() {
	[[ -s ${1:-trace.kerf} ]]
}

# has_events TYPE: in trace.kerf, which may be unfinished.
has_events() {
	kerf dump trace.kerf --type "$1" | grep -q .
}
