# Naming the code of samples.
# shellcheck source=tests/cli/common.bash disable=SC2154,SC2016
source "$BATS_TEST_DIRNAME/common.bash"
# shellcheck source=tests/cli/stacks.bash
source "$BATS_TEST_DIRNAME/stacks.bash"

setup_file() {
	build_hot "$BATS_FILE_TMPDIR/hot"
}

setup() {
	cd "$BATS_TEST_TMPDIR" || return
	needs_stacks -g
}

sample() {
	record --stacks-on cpu-clock:u -F 4000 "$@"
}

is_named() {
	holds ".[0] | .symbol == \"two_thirds\" and .line == $(line_of 'line of two thirds')" kerf profile trace.kerf --by line "$@"
}

is_nameless() {
	holds '.[0].symbol == "[unknown]" and all(.symbol != "two_thirds")' kerf profile trace.kerf
}

@test "a function has the same name and line however it was linked" {
	local options
	for options in '-fPIE -pie' '-fno-PIE -no-pie' -static '-fuse-ld=gold' -Wl,--build-id=none '-gdwarf-4 -gz' -gsplit-dwarf; do
		read -ra options <<<"$options"
		build_hot program "${options[@]}"
		sample -- ./program split 60
		is_named
	done
}

@test "so it has with clang and lld" {
	needs clang
	needs ld.lld
	for pie in -pie -no-pie; do
		clang -D_GNU_SOURCE -DKERF_DISABLE -I"$installed/include" -O2 -g -fno-unroll-loops -fuse-ld=lld $pie \
			"$workloads/hot.c" -o program
		sample --stacks dwarf -- ./program split 60
		is_named
		mentions "$(kerf profile trace.kerf --folded)" ";main;split;two_thirds "
	done
}

@test "a binary that was rebuilt gives a warning and no name, until the old one is found" {
	local id
	for id in sha1 none; do
		build_hot program -Wl,--build-id=$id
		sample -- ./program split 60
		mkdir -p "$id" && mv program "$id"
		mentions "$(notes_of kerf profile trace.kerf)" "$PWD/program is not here"
		build_hot program -O1 -Wl,--build-id=$id
		is_nameless
		mentions "$(notes_of kerf profile trace.kerf)" "$PWD/program is another build"
		is_named --debug-dir $id
		mkdir -p "root$PWD" && mv $id/program "root$PWD"
		is_named --sysroot root
	done
	refuses 2 "--sysroot nowhere: No such file" kerf profile trace.kerf --sysroot nowhere
}

@test "a stripped binary has its functions apart, and a debug file names them" {
	strip -o program "$(command -v hot)"
	sample -- ./program split 100
	holds '.[:2] | all((.symbol | test("^program\\+0x")) and .self_share > 0.15)' kerf profile trace.kerf
	mentions "$(notes_of kerf profile trace.kerf)" "install its debug symbols"
	refuses 2 "no lines are known" bash -c 'kerf profile trace.kerf --source "program+*" 2> >(tail -n 1 >&2); s=$?; wait $!; exit $s'

	id=$(readelf -n program | awk '/Build ID/ { print $3 }')
	mkdir -p "debug/.build-id/${id:0:2}"
	objcopy --only-keep-debug "$(command -v hot)" "debug/.build-id/${id:0:2}/${id:2}.debug"
	is_named --debug-dir debug
	cp "debug/.build-id/${id:0:2}/${id:2}.debug" linked.debug
	objcopy --add-gnu-debuglink=linked.debug program
	is_named
	rm program
	is_named --debug-dir debug
}

@test "a container's binary is found after its mounts are gone" {
	rests_on_timing
	needs_namespaces --mount
	mkdir image inside
	cp "$(command -v hot)" image/program
	sample -- unshare --map-root-user --mount sh -c 'mount --bind image inside && exec inside/program split 400'
	is_named
}

@test "an inlined function has its own frame, where that is asked for" {
	sample -- hot inlined 60
	holds '.[0].symbol == "host"' kerf profile trace.kerf
	holds '.[0] | .symbol == "tucked_in" and .inlined' kerf profile trace.kerf --inline
	holds ".[0].line == $(line_of 'line that is inlined')" kerf profile trace.kerf --by line
	gives .symbol '["host"]' kerf profile trace.kerf --callers tucked_in
	mentions "$(kerf profile trace.kerf --tree)" "tucked_in (inlined)"
}

@test "the names of C++ and Rust are demangled" {
	objcopy --redefine-sym two_thirds=_ZN4shop6BasketIiE3addERKi \
		--redefine-sym one_third=_ZN4core3fmt5write17h0123456789abcdefE \
		--redefine-sym host=_RNvNtCs1234_7mycrate3net6listen "$(command -v hot)" program
	sample -- sh -c './program split 90; ./program inlined 120'
	holds '.[:3] | map(.symbol) | sort == ["core::fmt::write", "mycrate::net::listen", "shop::Basket<int>::add"]' \
		kerf profile trace.kerf
}

@test "code that was made at run time is named by its map, however that was saved" {
	[[ $(uname -m) == @(x86_64|aarch64) ]] || skip "the workload makes no code for this machine"
	sample -- hot made 60 >told
	map=perf-$(head -n 1 told).map
	mentions "$(notes_of kerf profile trace.kerf --sysroot .)" "/tmp/$map is not here"
	for style in 's/^//' 's/$/\r/' 's/^/\n0x/'; do
		tail -n 1 told | sed "$style" >"$map"
		holds '.[0] | .symbol == "made <at> run;time" and .object == "[jit]"' kerf profile trace.kerf --debug-dir .
	done
	mentions "$(kerf profile trace.kerf --debug-dir . --folded)" ";made <at> run:time "
}

@test "the kernel's names are in the trace" {
	needs_root
	grep -qv '^0* ' /proc/kallsyms || skip "the kernel hides its addresses"
	record -g -F 4000 -- dd if=/dev/urandom of=/dev/null bs=1M count=60 status=none
	holds 'any(.symbol == "vfs_read" and .object == "[kernel]" and .total_share > 0.5)' kerf profile trace.kerf
}

@test "--source shows the lines, and finds a source that has moved" {
	mkdir old && cp "$workloads/hot.c" old
	workloads=$PWD/old build_hot program
	sample --stacks dwarf -- ./program split 100
	[[ $(kerf profile trace.kerf --source two_thirds) =~ [0-9]%\ +[0-9.]+%\ +$(line_of 'line of two thirds')\ +SPIN\(2 ]]
	holds 'any((.text | test("call of two thirds")) and .total_share > 0.4 and .self_share < 0.1)' kerf profile trace.kerf --source split
	mv old new
	mentions "$(notes_of kerf profile trace.kerf --source split)" "--source-dir"
	sed -i 's/$/\r/' new/hot.c && touch -d tomorrow new/hot.c
	holds 'any(.text | test("line of two thirds \\*/$"))' kerf profile trace.kerf --source two_thirds --source-dir new
	mentions "$(notes_of kerf profile trace.kerf --source split --source-dir new)" "its lines may have moved"
}
