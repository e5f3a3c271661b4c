/* Spends its time where a profile must find it. Usage: hot MODE MILLISECONDS [NUMBER] */
#include <kerf.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <time.h>
#include <unistd.h>

#define KEPT __attribute__((noinline, used))
#define ROUND 100000
/* Each turn waits for a product, so all take as long wherever the loop lies. */
#define SPIN(count)                                    \
	for (unsigned long left = count; left; left--) \
	(word = (word * word) ^ left)
/* So that the call before it is no jump. */
#define AND_THEN() __asm__ volatile("")

static long milliseconds, number;
static volatile unsigned long sink;

/* By the thread's own CPU time, so that a busy machine gives as many samples. */
static int goes_on(void)
{
	struct timespec now;
	clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
	return now.tv_sec * 1000 + now.tv_nsec / 1000000 < milliseconds;
}

static KEPT void two_thirds(unsigned long count)
{
	unsigned long word = sink;
	SPIN(2 * count); /* the line of two thirds */
	sink = word;
}

static KEPT void one_third(unsigned long count)
{
	unsigned long word = sink;
	SPIN(count); /* the line of one third */
	sink = word + 1;
}

static KEPT void *split(void *unused)
{
	while (goes_on()) {
		two_thirds(ROUND); /* the call of two thirds */
		one_third(ROUND);
	}
	return unused;
}

static void threads(void)
{
	pthread_t other;
	pthread_create(&other, NULL, split, NULL);
	split(NULL);
	pthread_join(other, NULL);
}

static KEPT int compare_slowly(const void *a, const void *b)
{
	one_third(ROUND / 20);
	return *(const int *)a - *(const int *)b;
}

static KEPT void sort(void)
{
	int numbers[32];
	while (goes_on()) {
		for (int i = 0; i < 32; i++)
			numbers[i] = i * 13 % 32;
		qsort(numbers, 32, sizeof(*numbers), compare_slowly);
	}
}

static inline __attribute__((always_inline)) void tucked_in(void)
{
	unsigned long word = sink;
	SPIN(3ul * ROUND); /* the line that is inlined */
	sink = word;
}

static KEPT void host(void)
{
	while (goes_on())
		tucked_in();
}

static KEPT void descend(long depth)
{
	volatile char room[200];
	room[0] = 0;
	if (depth)
		descend(depth - 1);
	else
		split(NULL);
	room[1] = room[0];
}

static KEPT void nap(long length_ms)
{
	nanosleep(&(struct timespec){ length_ms / 1000, length_ms % 1000 * 1000000 }, NULL);
	AND_THEN();
}

static KEPT void long_nap(void)
{
	nap(2 * milliseconds);
	AND_THEN();
}

static KEPT void short_nap(void)
{
	nap(milliseconds);
	AND_THEN();
}

static void requests(void)
{
	for (int id = 0; goes_on(); id++) {
		KERF_SCOPE("%s id=%d", id % 2 ? "slow" : "quick", id);
		(id % 2 ? two_thirds : one_third)(10ul * ROUND);
	}
}

static KEPT void touch_pages(void)
{
	size_t page = (size_t)getpagesize(), bytes = (size_t)number * page;
	volatile char *memory =
		mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	madvise((void *)memory, bytes, MADV_NOHUGEPAGE);
	for (size_t at = 0; at < bytes; at += page)
		memory[at] = 1;
}

/* It counts its argument down. The map's line goes to standard output, under its pid. */
static void made(void)
{
#ifdef __aarch64__
	static const unsigned code[] = { 0xf1000400, 0x54ffffe1, 0xd65f03c0 };
#else
	static const unsigned char code[] = { 0x48, 0xff, 0xcf, 0x75, 0xfb, 0xc3 };
#endif
	char *memory = mmap(NULL, 4096, PROT_READ | PROT_WRITE | PROT_EXEC,
			    MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	memcpy(memory, code, sizeof(code));
	__builtin___clear_cache(memory, memory + sizeof(code));
	printf("%d\n%lx %zx made <at> run;time\n", getpid(), (unsigned long)memory, sizeof(code));
	while (goes_on())
		((void (*)(long))memory)(10L * ROUND);
}

int main(int argc, char **argv)
{
	const char *mode = argc > 2 ? argv[1] : "";
	milliseconds = argc > 2 ? strtol(argv[2], NULL, 10) : 0;
	number = argc > 3 ? strtol(argv[3], NULL, 10) : 0;
	if (!strcmp(mode, "split")) {
		split(NULL);
	} else if (!strcmp(mode, "threads")) {
		threads();
	} else if (!strcmp(mode, "sort")) {
		sort();
	} else if (!strcmp(mode, "inlined")) {
		host();
	} else if (!strcmp(mode, "deep")) {
		descend(number);
	} else if (!strcmp(mode, "naps")) {
		long_nap();
		short_nap();
	} else if (!strcmp(mode, "requests")) {
		requests();
	} else if (!strcmp(mode, "pages")) {
		touch_pages();
		split(NULL);
	} else if (!strcmp(mode, "made")) {
		made();
	} else {
		return 2;
	}
	return fflush(stdout) != 0;
}
