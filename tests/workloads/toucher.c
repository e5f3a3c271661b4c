/*
 * Takes a known number of page faults: toucher PAGES [THREADS [MS]]
 *
 * Each thread touches so many fresh pages, spread over so many ms of its CPU time. With GO naming a
 * FIFO, the threads start, the file GO.ready appears, and they wait for the FIFO to be opened.
 */
#include <fcntl.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <time.h>
#include <unistd.h>

enum {
	MOST_THREADS = 16
};

static long pages, spread_ms;
static pthread_barrier_t start;

static long used_us(void)
{
	struct timespec now;
	clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
	return now.tv_sec * 1000000 + now.tv_nsec / 1000;
}

static void *touch(void *unused)
{
	size_t page_bytes = (size_t)sysconf(_SC_PAGESIZE), bytes = (size_t)pages * page_bytes + 1;
	char *memory =
		mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	if (memory == MAP_FAILED)
		exit(2);
	madvise(memory, bytes, MADV_NOHUGEPAGE);
	pthread_barrier_wait(&start);
	for (long i = 0; i < pages; i++) {
		((volatile char *)memory)[(size_t)i * page_bytes] = 1;
		while (spread_ms && used_us() < spread_ms * 1000 * i / pages)
			;
	}
	return unused;
}

static void await_go(const char *path)
{
	char ready[4096];
	snprintf(ready, sizeof(ready), "%s.ready", path);
	close(creat(ready, 0666));
	close(open(path, O_RDONLY));
}

int main(int argc, char **argv)
{
	pthread_t threads[MOST_THREADS];
	const char *go = getenv("GO");
	long count = argc > 2 ? strtol(argv[2], NULL, 10) : 1;
	pages = argc > 1 ? strtol(argv[1], NULL, 10) : 0;
	spread_ms = argc > 3 ? strtol(argv[3], NULL, 10) : 0;
	if (count < 1 || count > MOST_THREADS)
		return 2;

	pthread_barrier_init(&start, NULL, (unsigned)count);
	for (long i = 1; i < count; i++)
		pthread_create(&threads[i], NULL, touch, NULL);
	if (go)
		await_go(go);
	touch(NULL);
	for (long i = 1; i < count; i++)
		pthread_join(threads[i], NULL);
	return 0;
}
