/* What stands for the BPF engine in a build without it. */
#include "record/engine.h"

static int refuse(struct recorder *recorder UNUSED, void **ret UNUSED, struct kerf_err *err)
{
	return kerf_fail(err, ENOTSUP,
			 "this recorder was built without it" ENGINE_REMEDY
			 "a 64-bit build with clang and libbpf-dev");
}

const struct engine_ops bpf_engine = { .name = "bpf", .open = refuse };
