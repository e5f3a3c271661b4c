# The names of counters: generic ones, those of sysfs, and the vendors'.
# shellcheck source=tests/cli/common.bash disable=SC2154,SC2016
source "$BATS_TEST_DIRNAME/common.bash"
# shellcheck source=tests/cli/pmus.bash
source "$BATS_TEST_DIRNAME/pmus.bash"

needs_silvermont() {
	silvermont=${KERF_SAMPLES:-}/pmu-events/Silvermont_core.json
	[[ -f $silvermont ]] || skip "KERF_SAMPLES does not have Intel's list of events"
}

needs_libpfm() {
	export LIBPFM_FORCE_PMU=slm
	kerf list counters BR_MISP_RETIRED >/dev/null || skip "libpfm4 is missing, or not that of x86"
}

@test "the generic names are encoded as perf encodes them" {
	needs perf
	kerf list counters --json | jq -r 'select(.kind == "generic") | "\(.alias // .name) \(.type) \(.config)"' >ours
	(($(wc -l <ours) > 50))
	while read -r name type config; do
		perf stat -vv -e "$name" true 2>&1 |
			awk '$1 == "type" && !t { t = $2 } $1 == "config" && !c { c = $2 } END { print t + 0, c ? c : 0 }' >theirs
		read -r their_type their_config <theirs
		same "$name $type $((config & 0xffffffff))" "$name $their_type $((their_config & 0xffffffff))"
	done < <(awk 'NR <= 20 || NR % 4 == 0' ours)
}

@test "all of Silvermont's events load, and encode as libpfm4 has them" {
	needs_silvermont
	needs_libpfm
	make_intel sys
	for sys in sys /nonexistent; do
		kerf list counters --sys $sys --counter-info "$silvermont" --json >rows
		python3 "$KERF_SOURCE/tests/model/vendor_events.py" <rows | tee compared
		[[ $(<compared) =~ ^130\ ([0-9]+)$ ]]
		((BASH_REMATCH[1] >= 50))
		same "$(jq -r 'select(.kind == "file" and .config1 != "0x0") | "\(.name) \(.config) \(.config1)"' rows | sort)" \
			"$(jq -r '.Events[] | select(.MSRValue != "0") | "\(.EventName) 0x1b7 \(.MSRValue | ascii_downcase | sub("0x0*"; "0x"))"' "$silvermont" | sort)"
	done
	gives 'select(.name == "INST_RETIRED.ANY") | .config' '["0xc0"]' kerf list counters inst_retired.any --counter-info "$silvermont"
}

@test "a vendor's names reach the recorder, in any case and with modifiers" {
	kerf record -q -o /dev/null -c minor-faults:k -- true || skip "the kernel's share cannot be counted"
	# The kernel's software PMU stands in for a core: its event 5 is a minor fault.
	make_pmu sys cpu 1 event=config:0-7 umask=config1:0-7
	printf '\xef\xbb\xbf\r\n[\r\n{"EventName": "FAULT.MINOR", "EventCode": "0x05", "UMask": "0x1"}\r\n]\r\n' >intel.json
	echo '{"events": [{"name": "SOFT_FAULT", "code": 5, "description": "Arm writes them so"}]}' >arm.json
	echo "counter-info arm.json" >my.conf
	record --sys sys --config my.conf --counter-info intel.json -c 'fault.minor,{SOFT_FAULT,FAULT.MINOR}:u,minor-faults,minor-faults:u' -- true
	holds '.[0].counters | .["fault.minor"] == .["minor-faults"] and .["SOFT_FAULT:u"] == .["minor-faults:u"] and length == 5' \
		kerf tree trace.kerf
	record --sys sys --counter-info intel.json --stacks-on FAULT.MINOR --period 5 -- true
	gives .event '["FAULT.MINOR"]' kerf profile trace.kerf -n 1 --by comm
}

@test "libpfm4's names are handed to the recorder as codes" {
	needs_libpfm
	run kerf record -c BR_MISP_RETIRED:JCC:c=2,UOPS_RETIRED.MS:u,page-faults -- true
	mentions "$(kerf info trace.kerf --json)" 'BR_MISP_RETIRED:JCC:c=2=cpu/config=0x2007ec5/'
	mentions "$(kerf info trace.kerf --json)" 'UOPS_RETIRED.MS=cpu/config=0x1c2/'
	refuses 125 "'kerf list counters BR_MISP_RETIRED' shows its kinds" kerf record -c BR_MISP_RETIRED:NO_SUCH -- true
}

@test "a word finds names and descriptions, by topic, the common ones first" {
	make_intel sys
	holds 'map(select(.related | not)) | .[0].name == "branch" and .[1].name == "branch-misses" and .[1].topic == "branch"' \
		kerf list counters mispredict
	holds '.[0] | .name == "page-faults" and .available and .alias == "faults"' kerf list counters page-faults
	holds 'map(select(.related).name)[:3] == ["branch", "branches", "branch_miss_rate"]' kerf list counters branch-misses
	holds '.[0] | [.name, .topic, .config, .unit, .scale, .available] == ["uncore_imc_0/cas_count_read/", "memory", "0x304", "MiB", 6.103515625e-05, false]' \
		kerf list counters cas_count --sys /nonexistent --counter-info "sys/$devices"
	holds '.[0] | .kind == "term" and .meaning == "config:24-31"' kerf list counters cmask --sys sys
	holds 'map(.topic) | . as $all | [range(length) | select(. == 0 or $all[.] != $all[. - 1])] | length == ($all | unique | length)' \
		kerf list counters
	refuses 2 "the nearest is instructions" kerf list counters instrutions
	refuses 2 "for 'kerf list counters'" kerf list events --counter-info sys
}

@test "the lists that were last used are shown, the newest first" {
	export XDG_STATE_HOME=$PWD/state
	for list in page-faults,cs minor-faults page-faults,cs none; do
		record -c $list -- true
	done
	run -125 kerf record -c no-such-counter -- true
	holds 'map(select(.kind == "recent").name) == ["page-faults,cs", "minor-faults"]' kerf list counters
	mentions "$(kerf list counters minor)" "Last used: -c minor-faults"
}

@test "a file that is no list of events is named for what it is" {
	echo 'Family-model,Version,Filename' >map.csv
	echo '{"Events": [{"EventName": "A", ' >cut.json
	echo '{"Metrics": []}' >other.json
	echo '[{"EventName": "A"}]' | iconv -t UTF-16 >wide.json
	echo '[{"EventName": "A", "EventCode": "twelve"}, {"EventName": "B"}]' >odd.json
	mkdir empty
	refuses 2 "neither a folder nor whole JSON" kerf list counters --counter-info map.csv
	refuses 2 "neither a folder nor whole JSON" kerf list counters --counter-info cut.json
	refuses 2 "has no event" kerf list counters --counter-info other.json
	refuses 2 "UTF-16" kerf list counters --counter-info wide.json
	refuses 2 "has no PMU" kerf list counters --counter-info empty
	refuses 2 "64 MiB" kerf list counters --counter-info /dev/zero
	refuses 125 "cannot read missing.json" kerf record --counter-info missing.json -c cs -- true
	refuses 125 "A: its EventCode is 'twelve', which is no number" kerf record --counter-info odd.json -c A -- true
	refuses 125 "B: the file gives no EventCode" kerf record --counter-info odd.json -c B -- true
}
