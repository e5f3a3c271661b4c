/* Reads the clock for a second, and prints that time over the part of it in which it could. */
#include <stdint.h>
#include <stdio.h>
#include <time.h>

#define RUN_NS 1000000000
#define LEAST_GAP_NS 500

static int64_t now_ns(void)
{
	struct timespec now;
	clock_gettime(CLOCK_MONOTONIC, &now);
	return now.tv_sec * INT64_C(1000000000) + now.tv_nsec;
}

int main(void)
{
	int64_t start = now_ns(), last = start, taken = 0;
	while (last - start < RUN_NS) {
		int64_t now = now_ns();
		taken += now - last >= LEAST_GAP_NS ? now - last : 0;
		last = now;
	}
	printf("%f\n", (double)(last - start) / (double)(last - start - taken));
	return 0;
}
