# Folders in the layout of /sys, with PMUs that this machine need not have.
devices=bus/event_source/devices

# make_pmu SYS NAME TYPE TERM=FORMAT...
make_pmu() {
	local folder=$1/$devices/$2 term
	mkdir -p "$folder/format" "$folder/events"
	echo "$3" >"$folder/type"
	for term in "${@:4}"; do
		echo "${term#*=}" >"$folder/format/${term%%=*}"
	done
}

# add_event SYS PMU NAME TERMS [SCALE [UNIT]]
add_event() {
	local file=$1/$devices/$2/events/$3
	echo "$4" >"$file"
	(($# < 5)) || echo "$5" >"$file.scale"
	(($# < 6)) || echo "$6" >"$file.unit"
}

make_intel() {
	local box
	make_pmu "$1" cpu 4 event=config:0-7 umask=config:8-15 edge=config:18 any=config:21 inv=config:23 \
		cmask=config:24-31 offcore_rsp=config1:0-63
	for box in 0 1; do
		make_pmu "$1" uncore_imc_$box $((9000 + box)) event=config:0-7 umask=config:8-15
		echo 0 >"$1/$devices/uncore_imc_$box/cpumask"
		add_event "$1" uncore_imc_$box cas_count_read event=0x04,umask=0x03 6.103515625e-5 MiB
		add_event "$1" uncore_imc_$box cas_count_write event=0x04,umask=0x0c 6.103515625e-5 MiB
	done
}
