/*
 * Preloaded into a program, this runs it again and again: with nothing failing, and then with its
 * 1st, 2nd, ... allocation or write failing, as $KERF_FAILING says, until it has no more of them.
 * $KERF_FAILING_STEP leaves some out. Run N works in the new folder N, where it leaves the files
 * out, err and status.
 */
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#define MOST_SECONDS 20

typedef int program(int argc, char **argv, char **environment);

/* NOLINTBEGIN(bugprone-reserved-identifier, cert-dcl37-c, cert-dcl51-cpp): glibc's names */
void *__libc_malloc(size_t size), *__libc_calloc(size_t count, size_t size),
	*__libc_realloc(void *old, size_t size);
int __libc_start_main(program *main, int argc, char **argv, void *init, void *fini,
		      void *loader_fini, void *stack);

static program *real_main;
static bool fails_writes;
static atomic_long *countdown; /* which a program's children share */

static bool fails(bool is_write)
{
	if (!countdown || is_write != fails_writes || atomic_fetch_sub(countdown, 1) != 1)
		return false;
	errno = is_write ? ENOSPC : ENOMEM;
	return true;
}

void *malloc(size_t size)
{
	return fails(false) ? NULL : __libc_malloc(size);
}

void *calloc(size_t count, size_t size)
{
	return fails(false) ? NULL : __libc_calloc(count, size);
}

void *realloc(void *old, size_t size)
{
	return size && fails(false) ? NULL : __libc_realloc(old, size);
}

static bool is_stored(int fd)
{
	struct stat st;
	return fd != STDERR_FILENO && fstat(fd, &st) == 0 && S_ISREG(st.st_mode);
}

ssize_t write(int fd, const void *bytes, size_t len)
{
	return is_stored(fd) && fails(true) ? -1 : syscall(SYS_write, fd, bytes, len);
}

ssize_t pwrite64(int fd, const void *bytes, size_t len, off64_t offset)
{
	ssize_t (*real)(int, const void *, size_t, off64_t) = dlsym(RTLD_NEXT, "pwrite64");
	return is_stored(fd) && fails(true) ? -1 : real(fd, bytes, len, offset);
}

static void redirect(int fd, const char *name)
{
	int file = open(name, O_WRONLY | O_CREAT, 0600);
	if (dup2(file, fd) < 0 || close(file) < 0)
		abort();
}

static int run_all(int argc, char **argv, char **environment)
{
	atomic_long *left = mmap(NULL, sizeof(*left), PROT_READ | PROT_WRITE,
				 MAP_SHARED | MAP_ANONYMOUS, -1, 0);
	fails_writes = !strcmp(getenv("KERF_FAILING") ?: "", "write");
	long step = strtol(getenv("KERF_FAILING_STEP") ?: "1", NULL, 10);
	unsetenv("LD_PRELOAD");
	for (long n = 0; n <= step || *left <= 0; n += step) {
		char folder[32];
		int status;
		snprintf(folder, sizeof(folder), "%ld", n);
		*left = n;
		if (mkdir(folder, 0700) < 0 || chdir(folder) < 0)
			abort();
		if (!fork()) {
			redirect(STDOUT_FILENO, "out");
			redirect(STDERR_FILENO, "err");
			alarm(MOST_SECONDS);
			countdown = left;
			return real_main(argc, argv, environment);
		}
		int file = open("status", O_WRONLY | O_CREAT, 0600);
		if (wait(&status) < 0 ||
		    dprintf(file, "%d",
			    WIFEXITED(status) ? WEXITSTATUS(status) : -WTERMSIG(status)) < 0 ||
		    close(file) < 0 || chdir("..") < 0)
			abort();
	}
	return 0;
}

int __libc_start_main(program *main, int argc, char **argv, void *init, void *fini,
		      void *loader_fini, void *stack)
{
	__typeof__(__libc_start_main) *start = dlsym(RTLD_NEXT, "__libc_start_main");
	real_main = main;
	return start(run_all, argc, argv, init, fini, loader_fini, stack);
}
/* NOLINTEND(bugprone-reserved-identifier, cert-dcl37-c, cert-dcl51-cpp) */
