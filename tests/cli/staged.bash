# Puts the product, as "make check" has installed it under $KERF_STAGE, within reach.
installed=$KERF_STAGE$KERF_PREFIX
export PATH=$installed/bin:$PATH
export LD_LIBRARY_PATH=$installed/lib
export PKG_CONFIG_PATH=$installed/lib/pkgconfig

# build_with PACKAGE OUTPUT ARGUMENT...: compiles as a user would, through pkg-config.
build_with() {
	local package=$1 output=$2 flags extra compiler
	shift 2
	read -ra flags < <(pkg-config --define-variable=prefix="$installed" --cflags --libs "$package")
	read -ra extra <<<"${KERF_CFLAGS:-}"
	read -ra compiler <<<"${COMPILER:-${KERF_CC:-cc}}"
	"${compiler[@]}" -D_GNU_SOURCE -pthread -Wall -Wextra -Werror "${extra[@]}" "$@" -o "$output" "${flags[@]}"
}

build_with_kerf() {
	build_with kerf "$@"
}
