# The libraries' threads, under ThreadSanitizer.
# shellcheck source=tests/cli/common.bash disable=SC2154
source "$BATS_TEST_DIRNAME/common.bash"

# build_racer ARGUMENT...: into "racer", with the libraries' own sources.
build_racer() {
	local flags=(-fsanitize=thread -g -pthread -D_GNU_SOURCE)
	echo 'int main(void) { return 0; }' >empty.c
	{ clang "${flags[@]}" empty.c -o empty && setarch -R ./empty; } 2>/dev/null || skip "clang's ThreadSanitizer does not run here"
	clang "${flags[@]}" -I"$KERF_SOURCE"{,/format,/libtrace} -idirafter "$KERF_SOURCE/libtrace/emit" "$@" -o racer
}

@test "the emitter, with many threads, threads that come and go, and handlers of signals" {
	build_racer "$workloads/stress.c" "$KERF_SOURCE"/libtrace/emit/*.c
	for scenario in 'many-threads 1000' 'short-threads 200' 'handlers 100'; do
		# shellcheck disable=SC2086
		record --on-full wait --buffer 16K -- setarch -R ./racer $scenario >/dev/null
		holds '.[0].events > 200' kerf info trace.kerf
	done
}

@test "the writer's thread, and the reader's" {
	build_racer "$workloads/relay.c" "$KERF_SOURCE"/{format,libtrace,libtrace/state}/*.c \
		"$KERF_SOURCE/libtrace/emit/conversion.c" -lzstd -lxxhash
	setarch -R ./racer t.kerf
}
