# Every sh block of these pages runs, in order, in one folder for each page.
# shellcheck source=tests/cli/common.bash disable=SC2016
source "$BATS_TEST_DIRNAME/common.bash"
# shellcheck source=tests/cli/kernel.bash
source "$BATS_TEST_DIRNAME/kernel.bash"
# shellcheck source=tests/cli/stacks.bash
source "$BATS_TEST_DIRNAME/stacks.bash"

run_page() {
	mkdir -p doc pkgconfig
	cp -r "$installed/share/doc/kerf/examples" doc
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
	rests_on_timing
	unset MAKEFLAGS MAKELEVEL
	run_page doc/processes.md
	mentions "$(<page.out)" "1. \`sleep 0.5\`"
}

@test "the guide to a slow build" {
	rests_on_timing
	unset MAKEFLAGS MAKELEVEL
	run_page doc/guide-build.md
	mentions "$(<page.out)" "1. \`sleep 0.5\`"
	grep -o '| `kerf [^`]*`' "$KERF_SOURCE/doc/guide-build.md" | tr -d '|`' | bash -ex >/dev/null
}

@test "the page on top" {
	in_own_system "$(declare -f run_page); installed=$installed; run_page doc/top.md"
	mentions "$(<page.out)" "(unexplained)"
}

@test "the page on comparing, and the guide to a gate" {
	rests_on_timing
	run_page doc/comparing.md
	run_page doc/guide-ci.md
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

@test "each question for people from other tools has an answer" {
	needs_events syscall,sched
	record -e syscall,sched -c page-faults -g -i 10ms -- sh -c 'i=0; while [ $((i += 1)) -lt 50000 ]; do :; done; rmdir x 2>/dev/null; sleep 0.05'
	grep -o '`kerf [a-z]* FILE[^`]*`' "$KERF_SOURCE/doc/from-other-tools.md" | grep -v 'SYMBOL\|SCRIPT' |
		tr -d '`' | sed 's/FILE/trace.kerf/' >page.sh
	(($(wc -l <page.sh) > 10))
	bash -ex page.sh >page.out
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
	head -c -20 r.kerf >cut.kerf
	run -3 ./read_readings cut.kerf
	mentions "$output" "unfinished"
	same "${lines[-1]}" "3 readings, the warmest 23.5"
}

@test "the library's manual page has each of its functions" {
	local page=$installed/share/man/man3/kerf-file.3
	[[ -e $page ]] || skip "Kerf is built without manual pages"
	nm -D --defined-only "$installed/lib/libkerf-file.so" | grep -o 'kerf_[a-z_]*' | sort -u >exported
	same "$(grep -o 'kerf_[a-z_]*' "$page" | sort -u | comm -13 - exported)" ""
	[[ -s exported ]]
}

@test "the pages on SQL, the report and scripts" {
	needs sqlite3
	run_page doc/sql.md
	mentions "$(<page.out)" "sleep"
	run_page doc/report.md
	[[ -s trace.html && -s change.html ]]
	run_page doc/scripting.md
	mentions "$(<page.out)" "sleep has run for"
}

@test "the guide to instrumenting finds its fault" {
	run_page doc/guide-instrumenting.md
	holds '.[0].max > 20' kerf stats pool.kerf pool.queue
	gives .count '[4]' kerf stats pool.kerf 'duration(span where name == flush)' --during 'span where name == request && duration > 50ms'
}
