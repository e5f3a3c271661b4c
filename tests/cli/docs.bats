# Every sh block of these pages runs, in order, in one folder for each page.
# shellcheck source=tests/cli/common.bash
source "$BATS_TEST_DIRNAME/common.bash"
# shellcheck source=tests/cli/kernel.bash
source "$BATS_TEST_DIRNAME/kernel.bash"
# shellcheck source=tests/cli/stacks.bash
source "$BATS_TEST_DIRNAME/stacks.bash"

run_page() {
	mkdir -p doc pkgconfig
	cp -r "$KERF_SOURCE/doc/examples" doc
	for package in kerf kerf-file; do
		sed "s|^prefix=.*|prefix=$installed|" "$PKG_CONFIG_PATH/$package.pc" >"pkgconfig/$package.pc"
	done
	awk '/^```/ { inside = $0 == "```sh"; next } inside' "$KERF_SOURCE/$1" >page.sh
	grep -q kerf page.sh
	PKG_CONFIG_PATH=$PWD/pkgconfig bash -ex -o pipefail page.sh >page.out
}

@test "the reference of the query language" {
	run_page doc/queries.md
}

@test "the page on instrumenting" {
	needs python3
	run_page doc/instrumenting.md
	mentions "$(<page.out)" 'build.stage  "link"'
}

@test "the pages on recording and on the commands" {
	run_page doc/recording.md
	run_page doc/engines.md
	run_page doc/sampling.md
	run_page doc/commands.md
}

@test "the page on processes" {
	unset MAKEFLAGS MAKELEVEL
	run_page doc/processes.md
	mentions "$(<page.out)" "1. \`sleep 0.5\`"
}

@test "the page on comparing, with its recipe for CI" {
	run_page doc/comparing.md
	mentions "$(<report.md)" "- The gate \`cpu>25%\` passed"
}

@test "the page on kernel events" {
	needs_events syscall,sched
	run_page doc/kernel.md
	# Either end of the pipe may be the last to exit, and so be on the critical path.
	grep -E 'sleep in clock_nanosleep|cat in read, woken by sleep' page.out
}

@test "the pages on counters and on profiling" {
	needs_stacks --stacks dwarf
	run_page doc/counters.md
	mentions "$(<page.out)" "counter(page-faults)  sort"
	run_page doc/profiling.md
	same "$(kerf profile trace.kerf)" "$(kerf profile shared.kerf)"
	xmllint --noout flames.svg
}

@test "the page on importing" {
	run_page doc/importing.md
	gives .sum '[40000,3000]' kerf stats trace.kerf 'duration(span)' 'duration(irq)'
	same "$(tail -1 tables/irq_handler_exit.csv)" "13000,7,7,0,app,4,handled"
}

@test "the pages on targets and on parts" {
	run_page doc/targets.md
	grep -q '^kerf_system_usr_ratio' kerf.prom
	run_page doc/editing.md
	same "$(kerf dump whole.kerf)" "$(kerf dump trace.kerf)"
}

@test "the library's example" {
	run_page doc/library.md
	mentions "$(<page.out)" "3 readings, the warmest 23.5"
}

@test "the tutorial finds its fault" {
	run_page doc/tutorial.md
	holds '.[0].max > 20' kerf stats pool.kerf pool.queue
	gives .count '[4]' kerf stats pool.kerf 'duration(span where name == flush)' --during 'span where name == request && duration > 50ms'
}
