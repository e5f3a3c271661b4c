# doc/format.md is whole: a second reader, which follows it, reads what Kerf does.
# shellcheck source=tests/cli/common.bash disable=SC2154
source "$BATS_TEST_DIRNAME/common.bash"

setup_file() {
	build_workloads write_trace daemon
}

reads_alike() {
	/usr/bin/python3 -c 'import xxhash, zstandard' 2>/dev/null || skip "Python lacks xxhash or zstandard"
	/usr/bin/python3 -B "$KERF_SOURCE/tests/model/second_reader.py" "$1" >second
	{
		kerf dump "$1" --type '*' --json
		kerf info "$1" --json | jq -c '{host, command}'
	} >first
	# Unlike jq, this keeps every bit of a number.
	/usr/bin/python3 -c 'import json
first, second = ([json.loads(line) for line in open(name)] for name in ("first", "second"))
assert len(first) == len(second) > 2, (len(first), len(second))
for ours, theirs in zip(first, second):
    ours.pop("comm", None)
    assert ours == theirs, (ours, theirs)'
}

@test "every kind of value, keys, absent cells and late rows" {
	write_trace t.kerf <<-'EOF'
		type all all s:signed u:unsigned f:float b:bool p:pointer t:string y:bytes a:array k:stack
		type keyed keyed name:string:key n:signed:cumulative by-cpu
		fact host string alpha
		0 1/2/3 all -9223372036854775808 18446744073709551615 -0.5 1 0xffffffff81000000 'a b' xyz one,two 16,8,32
		0 - all
		7 1 all 1 2 inf 0 0 é
		8 1/1/0 keyed a 100
		9 1/1/1 keyed a 5000
		10 1/1/0 keyed b -
		checkpoint
		flush
		3 1 all 4
		11 1/1/0 keyed a 101
	EOF
	reads_alike t.kerf
	grep -q '"late": true' second
}

@test "a recording with primers, a part of it, and one with stacks" {
	record -i 10ms --flush 10ms -- daemon mixed 500
	reads_alike trace.kerf
	kerf cut trace.kerf --from 200ms --level 19 -o part.kerf
	reads_alike part.kerf
	record -g -o g.kerf -- daemon burns 100 2>why || skip "$(<why)"
	reads_alike g.kerf
}
