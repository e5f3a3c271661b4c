/* Loading the BPF programs that the recorder carries, and sharing memory with them. */
#pragma once

#include "record/recorder.h"
#include "record/sources/engines/bpf/news.h"

#define PROGRAM_COUNT 5

/* NAME_object and NAME_object_end: the compiled NAME.bpf.c, which is in BPF_FOLDER. */
#define EMBED_OBJECT(name)                                                                        \
	extern const char name##_object[], name##_object_end[];                                   \
	__asm__(".pushsection .rodata\n"                                                          \
		".balign 8\n" #name "_object: .incbin \"" BPF_FOLDER "/" #name ".bpf.o\"\n" #name \
		"_object_end:\n"                                                                  \
		".popsection")

/* Before the kernel's types are read, which takes a while. */
int programs_check_access(struct kerf_err *err);

struct bpf_object;

/* Starts as { 0 }. */
struct programs {
	struct bpf_object *object;
	struct bpf_link *links[PROGRAM_COUNT];
	struct shared *shared;
	int ring_fd;
};

/* They see nothing until shared names a PID namespace. Close them even if this fails. */
int programs_open(struct programs *programs, struct kerf_err *err);
void programs_close(struct programs *programs);

/* How often the kernel has not run an object's programs, as they were running on that CPU. */
uint64_t programs_missed(const struct bpf_object *object);
/* How many events the programs have had no room for, or the kernel has not run them for. */
uint64_t programs_lost(const struct programs *programs);
