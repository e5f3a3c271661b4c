# median FILE: of its numbers, one to a line.
median() {
	sort -g "$1" | awk '{ all[NR] = $1 } END { print all[int((NR + 1) / 2)] }'
}
