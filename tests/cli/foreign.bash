# What the tests of import and export share.
# shellcheck source=tests/cli/common.bash disable=SC2154
source "$BATS_TEST_DIRNAME/common.bash"

setup() {
	needs python3
	cd "$BATS_TEST_TMPDIR" || return
	mkdir tmp
	export TMPDIR=$PWD/tmp
}

# model NAME ARGUMENT...: one of the scripts in tests/model.
model() {
	python3 -B "$KERF_SOURCE/tests/model/$1.py" "${@:2}"
}

# needs_format LIBRARY: Kerf is built with it.
needs_format() {
	ldd "$installed/bin/kerf" | grep -q "$1" || skip "Kerf is built without $1"
}

# warns MESSAGE COMMAND...: it answers, on standard output, with that warning and the status 3.
warns() {
	local message=$1 status=0
	shift
	"$@" 2>warned.err || status=$?
	mentions "$(<warned.err)" "$message" && same "$status" 3
}

# is_refused MESSAGE SOURCE: and nothing is left of the output, or in TMPDIR.
is_refused() {
	mkdir -p out
	refuses 2 "$1" kerf import "$2" -o out/t.kerf
	same "$(find out tmp -mindepth 1)" ""
}

# spans_are WANTED FILE [OPTION...]: for each name, the count and the sum.
spans_are() {
	pairs_are span "$@"
}

pairs_are() {
	same "$(kerf stats "${@:3}" "duration($1)" --by name --json |
		jq -sc 'map(select(.count > 0) | [.name, .count, .sum]) | sort')" "$2"
}

# tree_is WANTED FILE: each process's pid, name and parent's pid.
tree_is() {
	same "$(kerf tree "$2" --json | jq -sc '(map({key: "\(.id)", value: .pid}) | from_entries) as $pids |
		map([.pid, .comm, $pids["\(.parent)"]]) | sort')" "$1"
}
