# A recorder that is root, and a workload that is not to be trusted.
# shellcheck source=tests/cli/common.bash disable=SC2154,SC2016
source "$BATS_TEST_DIRNAME/common.bash"

# The working directory is the workload's. It holds root's folder "vault", with the file "secret".
setup() {
	needs_root
	public=$(mktemp -d)
	cd "$public" || return
	mkdir -m 700 vault
	echo kept >vault/secret
	chown nobody .
}

plant() {
	ln -s "$1" "$2"
	chown -h nobody "$2"
}

vault_is_untouched() {
	same "$(ls -A vault) $(<vault/secret)" "secret kept"
}

@test "a link that an earlier workload has left is not followed, whatever is written" {
	plant vault/secret log
	plant vault folder
	plant /dev/null device.kerf
	for options in '--log log' '--log folder/log' '-o folder/t.kerf' '-o folder/secret' '-o device.kerf' \
		'--rotate 1M -o folder/' '--rotate 1M -o folder/new/' '--ring 1M -o folder' '--ring 1M --socket folder/s'; do
		# shellcheck disable=SC2086
		refuses 125 "another user's link" kerf record $options --run-as nobody -- touch ran
	done
	[[ ! -e ran ]]
	vault_is_untouched
}

@test "nor is one that root's own link leads to, though root's own are" {
	mkdir real
	ln -s real own
	plant vault folder
	ln -s ./folder/ indirect
	refuses 125 "another user's link" kerf record -o indirect/t.kerf -- true
	record -o "$PWD/own/../own//t.kerf" --log own/log -- true
	record -o /dev/stdout -- true | kerf check -
	record --rotate 1M -o own/parts// -- true
	kerf check real/t.kerf
	kerf check real/parts
	vault_is_untouched
}

@test "a folder that becomes a link while it runs gets no part and no snapshot" {
	swap='mv out gone && ln -s vault out && touch swapped'
	mkdir out
	run -125 kerf record -q --rotate 1s --flush 20ms -i 20ms -o out/ --run-as nobody -- sh -c "$swap; sleep 1.5"
	mentions "$output" "another user's link"
	rm -r out gone swapped
	mkdir out
	kerf record -q --ring 1M -o out/ --run-as nobody -- sh -c "$swap; exec sleep 60" 2>said 3>&- &
	wait_until test -e swapped
	kill -USR1 $!
	wait_until test -s said
	kill $!
	wait $! || true
	mentions "$(<said)" "another user's link"
	vault_is_untouched
}

@test "--run-as leaves the command none of the recorder's groups, capabilities and descriptors" {
	needs setpriv
	rights='grep -E "^(Uid|Gid|Groups|Cap(Inh|Prm|Eff|Amb))" /proc/self/status | xargs; ls /proc/$$/fd | xargs'
	wanted=$(setpriv --reuid=nobody --regid="$(id -g nobody)" --init-groups sh -c "$rights")
	mentions "$wanted" "CapInh: 0000000000000000 CapPrm: 0000000000000000"
	# With this bit, a change of uid takes no capability away.
	for bits in -noroot +no_setuid_fixup; do
		same "$(setpriv --groups 1,2 --inh-caps +sys_admin --ambient-caps +sys_admin --securebits $bits \
			kerf record -q --run-as nobody -- sh -c "$rights")" "$wanted"
	done
}
