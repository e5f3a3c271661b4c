/* A worker pool whose queue backs up now and then. guide-instrumenting.md finds out why. */
#include <kerf.h>
#include <pthread.h>
#include <stdbool.h>
#include <time.h>

#define WORKERS 4
#define JOBS 1000
#define CACHE_ENTRIES 250

static pthread_mutex_t queue_lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_mutex_t cache_lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t has_work = PTHREAD_COND_INITIALIZER;
static int submitted, taken, cached;

static void spend_us(long us)
{
	nanosleep(&(struct timespec){ .tv_nsec = us * 1000 }, NULL);
}

static void flush_cache(void)
{
	KERF_SCOPE("flush entries=%d", cached);
	spend_us(80000);
	cached = 0;
}

static void remember(void)
{
	KERF_BEGIN("lock");
	pthread_mutex_lock(&cache_lock);
	KERF_END("lock");
	if (++cached == CACHE_ENTRIES)
		flush_cache();
	KERF("#cache.entries = %d", cached);
	pthread_mutex_unlock(&cache_lock);
}

static void serve(int job)
{
	KERF_SCOPE("request id=%d", job);
	spend_us(1500);
	remember();
}

static bool take(int *job)
{
	pthread_mutex_lock(&queue_lock);
	while (taken == submitted && taken < JOBS)
		pthread_cond_wait(&has_work, &queue_lock);
	bool any = taken < JOBS;
	if (any) {
		*job = taken++;
		KERF("#pool.job = Taken %d", *job);
		KERF("#pool.queue -= 1");
	}
	pthread_mutex_unlock(&queue_lock);
	pthread_cond_broadcast(&has_work);
	return any;
}

static void *work(void *unused)
{
	for (int job; take(&job);)
		serve(job);
	return unused;
}

int main(void)
{
	pthread_t workers[WORKERS];
	for (int i = 0; i < WORKERS; i++)
		pthread_create(&workers[i], NULL, work, NULL);

	for (int job = 0; job < JOBS; job++) {
		pthread_mutex_lock(&queue_lock);
		submitted++;
		KERF("#pool.job = Queued %d", job);
		KERF("#pool.queue += 1");
		pthread_mutex_unlock(&queue_lock);
		pthread_cond_signal(&has_work);
		spend_us(1000);
	}
	for (int i = 0; i < WORKERS; i++)
		pthread_join(workers[i], NULL);
	return 0;
}
