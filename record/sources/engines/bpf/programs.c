#include "record/sources/engines/bpf/programs.h"

#include <bpf/bpf.h>
#include <bpf/libbpf.h>
#include <malloc.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/utsname.h>

#include "format/cleanup.h"

#define BTF_PATH "/sys/kernel/btf/vmlinux"
/* Without it, some peaks of memory are unknown. */
#define OPTIONAL "kerf_memory"
#define PRIVILEGE ENGINE_REMEDY "root, or CAP_BPF and CAP_PERFMON"

EMBED_OBJECT(follow);

PRINTF(2, 0) static int relay(enum libbpf_print_level level, const char *format, va_list args)
{
	AUTO_FREE char *text = NULL;
	if (level != LIBBPF_WARN || vasprintf(&text, format, args) < 0)
		return 0;
	for (char *rest = text, *line; (line = strsep(&rest, "\n"));)
		if (*line)
			message_detail("%s", line);
	return 0;
}

int programs_check_access(struct kerf_err *err)
{
	libbpf_set_print(relay);
	AUTO_CLOSE int fd = bpf_map_create(BPF_MAP_TYPE_LRU_HASH, NULL, 4, 4, 1, NULL);
	if (fd == -ENOSYS)
		return kerf_fail(err, ENOSYS,
				 "the kernel has no BPF" ENGINE_REMEDY "CONFIG_BPF_SYSCALL");
	if (fd < 0)
		return kerf_fail(err, -fd, "%m" PRIVILEGE);
	if (access(BTF_PATH, R_OK) < 0)
		return kerf_fail(err, errno,
				 "there is no " BTF_PATH ENGINE_REMEDY
				 "a kernel with CONFIG_DEBUG_INFO_BTF, and sysfs");
	return 0;
}

static bool exit_keeps_memory(void)
{
	struct utsname names;
	return uname(&names) == 0 && strverscmp(names.release, "6.16") >= 0;
}

static int load(struct programs *p, bool with_optional, struct kerf_err *err)
{
	LIBBPF_OPTS(bpf_object_open_opts, options, .object_name = "kerf");
	bpf_object__close(p->object);
	p->object = bpf_object__open_mem(follow_object, (size_t)(follow_object_end - follow_object),
					 &options);
	if (p->object)
		bpf_program__set_autoload(bpf_object__find_program_by_name(p->object, OPTIONAL),
					  with_optional);
	if (p->object && bpf_object__load(p->object) == 0)
		return 0;
	if (errno == EPERM)
		return kerf_fail(err, EPERM, "%m" PRIVILEGE);
	return kerf_fail(err, errno,
			 "the kernel refuses its programs (%m; -v tells more)" ENGINE_REMEDY
			 "Linux 5.8 with CONFIG_BPF_EVENTS");
}

int programs_open(struct programs *p, struct kerf_err *err)
{
	TRY(programs_check_access(err));
	if (exit_keeps_memory() || load(p, true, err) < 0)
		TRY(load(p, false, err));
	malloc_trim(0); /* the kernel's types took some MiB */

	p->ring_fd = bpf_object__find_map_fd_by_name(p->object, "ring");
	void *memory = mmap(NULL, sizeof(*p->shared), PROT_READ | PROT_WRITE, MAP_SHARED,
			    bpf_object__find_map_fd_by_name(p->object, "shared"), 0);
	if (memory == MAP_FAILED)
		return kerf_fail(err, errno, "cannot share memory with the kernel: %m");
	p->shared = memory;

	struct bpf_program *program = NULL;
	for (size_t i = 0; i < PROGRAM_COUNT; i++) {
		program = bpf_object__next_program(p->object, program);
		if (bpf_program__autoload(program) &&
		    !(p->links[i] = bpf_program__attach(program)) &&
		    strcmp(bpf_program__name(program), OPTIONAL) != 0)
			return kerf_fail(err, errno, "cannot attach to %s: %m",
					 bpf_program__section_name(program));
	}
	return 0;
}

void programs_close(struct programs *p)
{
	for (size_t i = 0; i < PROGRAM_COUNT; i++)
		bpf_link__destroy(p->links[i]);
	if (p->shared)
		munmap(p->shared, sizeof(*p->shared));
	bpf_object__close(p->object);
}

uint64_t programs_missed(const struct bpf_object *object)
{
	uint64_t missed = 0;
	struct bpf_program *program;
	bpf_object__for_each_program(program, object)
	{
		struct bpf_prog_info info = { 0 };
		bpf_obj_get_info_by_fd(bpf_program__fd(program), &info, &(__u32){ sizeof(info) });
		missed += info.recursion_misses;
	}
	return missed;
}

uint64_t programs_lost(const struct programs *p)
{
	return __atomic_load_n(&p->shared->lost, __ATOMIC_RELAXED) + programs_missed(p->object);
}
