# Each fuzzer for a moment. "make fuzz" runs them at length.
# shellcheck source=tests/cli/common.bash disable=SC2154
source "$BATS_TEST_DIRNAME/common.bash"

@test "the fuzzers find nothing in their seeds and near them" {
	[[ -x $KERF_BUILD/tests/fuzz/fuzzer ]] || skip "they take CC=clang and --enable-sanitizers=fuzzer"
	run -0 env FUZZ_SEED=1 "$KERF_SOURCE/tests/fuzz/run" 2
	same "$(grep -c ' runs, [1-9][0-9][0-9]* edges' <<<"$output")" 9
}
