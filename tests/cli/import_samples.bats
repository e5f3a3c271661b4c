# Other people's traces, in the folder that KERF_SAMPLES names, against what their own tools print.
# shellcheck source=tests/cli/foreign.bash disable=SC2154
source "$BATS_TEST_DIRNAME/foreign.bash"

needs_samples() {
	[[ -n ${KERF_SAMPLES:-} ]] || skip "KERF_SAMPLES is not set"
	needs_format "$1"
}

# counted FOLDER: the manifest's paths below it that have a count, and those counts.
counted() {
	awk -F '\t' -v folder="$1/" 'index($1, folder) == 1 && $2 != "-" { print $1, $2 }' "$KERF_SAMPLES/MANIFEST.tsv" | grep .
}

# agrees FOLDER [KIND]: each count is right, and with a kind each field.
agrees() {
	local path count
	counted "$1" >counts
	while read -r path count; do
		echo "$path"
		kerf import "$KERF_SAMPLES/$path" -o t.kerf
		gives '[.events, .complete]' "[[$count,true]]" kerf info t.kerf
		[[ -z ${2:-} ]] || same "$(model peers "$2" "$KERF_SAMPLES/$path")" "$count"
	done <counts
}

@test "each CTF trace has the events and values that babeltrace2 prints, even where time steps back" {
	needs_samples libbabeltrace2
	needs babeltrace2
	agrees ctf ctf
}

@test "each trace.dat has the events and values that trace-cmd reports" {
	needs_samples libtracecmd
	needs trace-cmd
	agrees tracedat tracedat
}

@test "each of Chrome's traces has the events and values of its JSON" {
	needs_samples libjson-c
	agrees chrome-json chrome
}

@test "each text of ftrace's is understood whole" {
	needs_samples libz
	agrees ftrace-text
}

@test "interrupts last as long as the peers' text shows" {
	needs_samples libbabeltrace2
	needs_format libtracecmd
	needs babeltrace2
	needs trace-cmd
	figures='[.count, .min, .p50, .max, .sum]'
	trace=$KERF_SAMPLES/ctf/tc-flipping-endianness
	wanted=$(model peers durations ctf "$trace" irq_handler_entry irq_handler_exit)
	same "$wanted" '[[5841,3760,65940,4908395,533797487]]'
	gives "$figures" "$wanted" kerf stats "$trace" 'duration(irq)'

	trace=$KERF_SAMPLES/tracedat/langraph-v7-zstd.dat
	wanted=$(model peers durations tracedat "$trace" softirq_entry softirq_exit)
	same "$wanted" '[[5595,1150,24043,621595,513871787]]'
	gives "$figures" "$wanted" kerf stats "$trace" 'duration(softirq)'
}

@test "each form of trace-cmd's report gives the pairs of the file itself" {
	needs_samples libtracecmd
	needs trace-cmd
	trace=$KERF_SAMPLES/tracedat/langraph-v7-zstd.dat
	kerf stats "$trace" 'duration(irq)' 'duration(oncpu)' 'duration(runq)' --csv >wanted
	for option in -t -tN -tl -tR; do
		trace-cmd report "$option" -i "$trace" >report.txt
		kerf stats report.txt 'duration(irq)' 'duration(oncpu)' 'duration(runq)' --csv | diff wanted -
	done
}

@test "LTTng's losses stay losses, and CTF 2 is named" {
	needs_samples libbabeltrace2
	gives .lost '[728]' kerf info "$KERF_SAMPLES/ctf/bt-multi-domains"
	gives .lost '[17]' kerf info "$KERF_SAMPLES/ctf/bt-ev-disc-no-ts-begin-end"
	gives .fields.count '[null,null,null]' kerf dump "$KERF_SAMPLES/ctf/bt-2-streams-lost-in-2" --type kerf:loss
	is_refused "it is CTF 2" "$KERF_SAMPLES/ctf/tc-CTF2-7.0-smalltrace"
}

@test "each of Chrome's traces has the same spans after an export" {
	needs_samples libjson-c
	counted chrome-json >counts
	while read -r path _; do
		echo "$path"
		kerf info "$KERF_SAMPLES/$path" | grep -q 'chrome:\(complete\|begin\|async_begin\)' || continue
		kerf export "$KERF_SAMPLES/$path" -o t.json
		for file in "$KERF_SAMPLES/$path" t.json; do
			kerf stats "$file" 'duration(span)' --by name,pid,tid --json |
				jq -c 'select(.count + .unmatched_begin > 0) | [.name, .pid, .tid, .count, .min, .max, .sum, .unmatched_begin]' |
				sort >"spans.${file//*\/*/source}"
		done
		[[ -s spans.source ]]
		diff spans.source spans.t.json
	done <counts
}
