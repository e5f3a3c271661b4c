# Folders of synthetic runs, for the tests of compare.
# shellcheck source=tests/cli/processes.bash
source "$BATS_TEST_DIRNAME/processes.bash"

# side FOLDER MAKER VALUE...: a run for each value, of what MAKER VALUE RUN prints.
side() {
	local folder=$1 maker=$2 run=0 value
	shift 2
	mkdir -p "$folder"
	for value; do
		run=$((run + 1))
		{
			echo 'type do emit:statement text:string source=app'
			echo "type begin '%s' name:string begins= source=app"
			echo "type end 'end %s' name:string ends= source=app"
			"$maker" "$value" "$run"
		} | process_trace "$folder/$run.kerf"
	done
}

# job CPU-MS: one process, which lasts a second.
job() {
	life - 1 0 1000 "$1" job
}

# score VALUE: the same with a variable.
score() {
	job 100
	echo "1ms 1 do '#score = $1'"
}

# build CPU-MS RUN: make runs cc for three files, with other pids and temporary names in each run.
# b.c takes that time.
build() {
	local pid=$(($2 * 100)) file cpu
	life - "$pid" 0 $(($1 + 110)) 5 make | with_one_page
	for file in a b c; do
		[[ $file == b ]] && cpu=$1 || cpu=$((100 + $2 % 3))
		pid=$((pid + 2))
		life $(($2 * 100)) "$pid" 10 $((cpu + 12)) 1 "cc,$file.c"
		life "$pid" $((pid + 1)) 11 $((cpu + 11)) "$cpu" "cc1,$file.c,-o,/tmp/cc$(made_up "$1$pid").s"
	done | with_one_page
}

with_one_page() {
	sed -E 's/( exit 0 [0-9]+ 0) [0-9]+/\1 4096/'
}

# made_up NUMBER: a word that looks random.
made_up() {
	printf 'Z%05x' $(($1 * 648391 % 0x100000))
}

# whole METRIC: a jq filter for that row of the whole run.
whole() {
	echo "select(.metric == \"$1\" and .scope == \"run\")"
}
