# top -t, driven through a tmux server of the test's own.
# shellcheck source=tests/cli/common.bash disable=SC2016,SC2154
source "$BATS_TEST_DIRNAME/common.bash"
# shellcheck source=tests/cli/sweeps.bash
source "$BATS_TEST_DIRNAME/sweeps.bash"

setup_file() {
	build_workloads write_trace busy
	minute "$BATS_FILE_TMPDIR/minute.kerf"
}

setup() {
	cd "$BATS_TEST_TMPDIR" || return
	needs tmux
	cp "$BATS_FILE_TMPDIR/minute.kerf" .
	[[ $(kerf top -t minute.kerf 2>&1) != *libncurses-dev* ]] || skip "built without ncurses"
}

teardown() {
	pane kill-server 2>/dev/null || true
}

pane() {
	LC_ALL=C.UTF-8 tmux -u -S socket -f /dev/null "$@" 3>&-
}

# start COMMAND: in a terminal of 80 by 24, whose settings are noted before and after.
start() {
	printf '%s\n' 'export TERM=screen-256color; unset NO_COLOR; trap : INT; stty -g >before' \
		"$1" 'code=$?; stty -g >after; echo "ended with $code"; sleep 60' >script
	pane new-session -d -x 80 -y 24 'bash script'
}

has() {
	pane capture-pane -p | tr -s ' ' | LC_ALL=C.UTF-8 grep -qE -- "$1"
}

shows() {
	wait_until has "$1" || { pane capture-pane -p; false; }
}

# press KEY... PATTERN
press() {
	pane send-keys "${@:1:$#-1}"
	shows "${*: -1}"
}

first_row() {
	pane capture-pane -p | grep -A1 -E '^  (name|user) ' | tail -1 | tr -s ' '
}

ends_cleanly() {
	press "$1" "^ended with 0"
	same "$(<after)" "$(<before)"
	same "$(pane display -p '#{alternate_on} #{cursor_flag}')" "0 1"
}

@test "on a file, keys step and jump through time" {
	start 'kerf top -t minute.kerf'
	shows 'minute.kerf 0.0 s to 1.0 s 10 samples'
	shows 'app.py 10 0.0 30.0 100.0'
	press Right Right '0.2 s to 1.2 s'
	press Left '0.1 s to 1.1 s'
	press NPage '3.8 s to 4.8 s'
	press End '59.0 s to 60.0 s'
	shows 'make 20 20.0 20.0 20.0'
	press t 4 0 s Enter '39.0 s to 40.0 s'
	press t x Enter "the time.*'x'"
	press Home ' 0.0 s to 1.0 s'
	press - - - - a '0.0 s to 60.0 s 600 samples, busiest of 16'
	shows 'app.py 10 0.0 10.0 100.0'
	shows '^ 75%┤████ █ █ '
	ends_cleanly q
	shows kernel.task_delayacct
}

@test "keys sort, filter, group and help" {
	start 'kerf top -t minute.kerf'
	shows app.py
	pane send-keys m
	wait_until eval '[[ $(first_row) == *idler* ]]'
	pane send-keys n R
	wait_until eval '[[ $(first_row) == *make* ]]'
	press R / A P Enter '^ /AP '
	run ! has idler
	press Escape idler
	press g g 'root 2 '
	press '?' 'reverse the order'
	press q 'ann 1 '
	ends_cleanly C-c
}

@test "a process has one colour in the chart and the table, and none is needed" {
	start 'kerf top -t minute.kerf; NO_COLOR=1 kerf top -t minute.kerf'
	shows app.py
	pane capture-pane -pe >screen
	colour=$(grep -aoP '38;5;\d+m(?=app\.py)' screen | tail -1)
	grep -aqF "$colour█" screen
	press q '^# app.py'
	shows '│### '
}

@test "it survives any size, and a stream on standard input" {
	start 'cat minute.kerf | kerf top -t -'
	shows '59.0 s to 60.0 s ended'
	for size in '1 1' '20 5' '7 15' '300 3' '200 50'; do
		pane resize-window -x "${size% *}" -y "${size#* }"
		sleep 0.2
	done
	shows 'vcx icx rss ctime thrd sam'
	press c '^\? help'
	same "$(pane capture-pane -p | sed -n '50s/ .*//p')" '?'
	ends_cleanly q
}

@test "a stream that never begins does not hold it" {
	mkfifo stream
	start 'kerf top -t - <>stream'
	shows 'Waiting for the first sample'
	ends_cleanly q
}

@test "a file that is larger than the history is read again for a jump" {
	awk 'BEGIN {
		for (i = 0; i <= 400; i++) {
			for (pid = 1; pid <= 1000; pid++) print i "s", pid, "p", pid == 7 ? i * (i + 1) / 2 : i
			print "sweep", i "s\nflush"
		}
	}' | swept long.kerf
	start 'kerf top -t -s 1 long.kerf'
	shows ' 0.0 s to 1.0 s'
	press End '399.0 s to 400.0 s'
	shows ' 7 40.0 40.0 40.0'
	press t 2 0 s Enter ' 19.0 s to 20.0 s'
	shows ' 7 2.0 2.0 2.0'
}

@test "live, it pauses, and a key starts and stops recording" {
	needs_namespaces --pid --fork --mount-proc
	mapping=
	((EUID == 0)) || mapping=--map-root-user
	start "unshare $mapping --pid --fork --mount-proc --kill-child bash -c \
		'busy bursts 500 & kerf top -t -i 50ms -o kept.kerf && ! pgrep kerf'"
	shows '● kept.kerf'
	shows '■ busy [0-9]+ '
	press Space paused
	heading=$(pane capture-pane -p | head -1)
	sleep 0.3
	same "$(pane capture-pane -p | head -1)" "$heading"
	press Space r 'wrote kept.kerf'
	holds 'any(.name == "busy")' kerf top kept.kerf
	press r '● kept-2.kerf'
	wait_until has_begun kept-2.kerf
	ends_cleanly q
	kerf check kept-2.kerf
}

@test "without a terminal it is a wrong call" {
	refuses 2 "-t needs a terminal" kerf top -t minute.kerf
	start 'TERM=dumb kerf top -t minute.kerf'
	shows 'TERM=dumb'
	shows 'ended with 2'
}
