#!/usr/bin/env bats
# The analyzer against the plain model in tests/model, over seeded random traces.
# KERF_MODEL_SEED and KERF_MODEL_COUNT choose other traces, or more.

setup() {
	command -v python3 >/dev/null || skip "the model needs python3"
	# shellcheck source=/dev/null
	source "$BATS_TEST_DIRNAME/staged.bash"
	build_with kerf-file "$BATS_TEST_TMPDIR/write_trace" "$BATS_TEST_DIRNAME/../workloads/write_trace.c"
}

@test "statistics, states and pairs of random traces are those of the model" {
	python3 -B "$BATS_TEST_DIRNAME/../model/compare.py" "$BATS_TEST_TMPDIR/write_trace" \
		"${KERF_MODEL_SEED:-1}" "${KERF_MODEL_COUNT:-36}"
}
