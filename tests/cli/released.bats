# What each release has promised.
# shellcheck source=tests/cli/common.bash disable=SC2154
source "$BATS_TEST_DIRNAME/common.bash"

pins() {
	python3 -B "$KERF_SOURCE/tests/released/pins.py" check "$1" "$installed"
}

@test "its traces give its answers, and its flags, keys, symbols and declarations are all there" {
	needs python3
	for release in "$KERF_SOURCE"/tests/released/*/; do
		pins "$release"
	done
}

@test "a broken promise is noticed" {
	needs python3
	cp -r --no-preserve=mode "$KERF_SOURCE/tests/released/1.0" old
	echo 'flag stats --gone' >>old/interface
	sed -i 's/"exit_code":1,/"exit_code":2,/' old/answers
	run -1 pins old
	mentions "$output" "flag stats --gone"
	mentions "$output" "tree processes.kerf"
}
