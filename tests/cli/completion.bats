# Completion in bash and zsh.
# shellcheck source=tests/cli/common.bash disable=SC2154,SC2016,SC2034
source "$BATS_TEST_DIRNAME/common.bash"

# offers WORD...: for the last of them, in bash.
offers() {
	local COMP_WORDS=("$@") COMP_CWORD=$(($# - 1)) COMPREPLY=()
	# shellcheck source=completion/kerf
	source "$installed/share/bash-completion/completions/kerf"
	_kerf
	echo "${COMPREPLY[*]}"
}

@test "bash completes commands, options and scripts" {
	same "$(offers kerf re)" "record report replay"
	same "$(offers kerf stats t.kerf --sl)" --slowest
	same "$(offers kerf report --ou)" --output
	same "$(offers kerf-record --ri)" --ring
	same "$(offers kerf export t.kerf --format s)" sqlite
	same "$(offers kerf script t.kerf rw)" "rw-by-file rw-by-pid"
	same "$(offers kerf record -- make --ri)" ""
}

@test "zsh completes them at its prompt" {
	needs zsh
	cat >typed.zsh <<-'EOF'
		zmodload zsh/zpty
		zpty shell zsh -fi
		zpty -w shell "fpath=($1 \$fpath); autoload compinit; compinit -uD"
		zpty -w shell 'keep() { print -r -- $BUFFER >>lines; BUFFER=; }; zle -N keep; bindkey "^T" keep'
		zpty -w shell $'kerf expl\t\x14kerf stats t --slo\t\x14kerf script t wat\t\x14exit'
		while zpty -r shell; do :; done
	EOF
	timeout 30 zsh typed.zsh "$installed/share/zsh/vendor-completions" >/dev/null
	same "$(<lines)" $'kerf explain \nkerf stats t --slowest \nkerf script t watch-file '
}
