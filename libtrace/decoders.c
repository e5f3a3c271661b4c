#include "libtrace/decoders.h"

#include <sched.h>
#include <stdlib.h>

#include "libtrace/thread.h"

/* State is applied on one thread, which more decoders than this would only wait for. */
#define MAX_THREADS 4
#define SPARE_JOBS 3
/* A smaller block is decoded sooner than a thread wakes. */
#define LEAST_SHARED_ROWS 2048

struct decoders {
	struct job jobs[MAX_THREADS + SPARE_JOBS];
	unsigned job_count;
	pthread_t threads[MAX_THREADS];
	unsigned thread_count, threads_wanted;

	pthread_mutex_t lock;
	pthread_cond_t work, finished;
	uint64_t submitted, claimed, collected;
	bool stopping;
};

static void decode(struct job *job)
{
	int r = unpacker_open(&job->unpacker, job->body, job->header.body_bytes, &job->arena,
			      &job->err);
	if (r == 0)
		r = batch_decode(&job->header, job->wanted, &job->unpacker, &job->arena,
				 &job->batch, &job->err);
	if (r == 0 && job->digester.digest)
		job->digester.digest(job->digester.context, &job->batch, &job->arena);
	job->result = r < 0 ? r : 1;
}

/* Does the oldest unclaimed job. The lock is held on entry and on return. */
static void do_next(struct decoders *d)
{
	struct job *job = &d->jobs[d->claimed++ % d->job_count];
	pthread_mutex_unlock(&d->lock);
	if (job->result == 1)
		decode(job);
	pthread_mutex_lock(&d->lock);
	job->done = true;
}

static void *work(void *context)
{
	struct decoders *d = context;
	pthread_mutex_lock(&d->lock);
	while (!d->stopping) {
		if (d->claimed == d->submitted) {
			pthread_cond_wait(&d->work, &d->lock);
		} else {
			do_next(d);
			pthread_cond_signal(&d->finished);
		}
	}
	pthread_mutex_unlock(&d->lock);
	return NULL;
}

int decoders_new(bool read_ahead, struct decoders **ret, struct kerf_err *err)
{
	struct decoders *d = calloc(1, sizeof(*d));
	if (!d)
		return kerf_no_memory(err);
	pthread_mutex_init(&d->lock, NULL);
	pthread_cond_init(&d->work, NULL);
	pthread_cond_init(&d->finished, NULL);

	cpu_set_t cpus;
	if (read_ahead && sched_getaffinity(0, sizeof(cpus), &cpus) == 0)
		d->threads_wanted = MIN((unsigned)CPU_COUNT(&cpus) - 1, MAX_THREADS);
	d->job_count = d->threads_wanted ? d->threads_wanted + SPARE_JOBS : 1;
	*ret = d;
	return 0;
}

void decoders_free(struct decoders *d)
{
	if (!d)
		return;
	pthread_mutex_lock(&d->lock);
	d->stopping = true;
	pthread_cond_broadcast(&d->work);
	pthread_mutex_unlock(&d->lock);
	for (unsigned i = 0; i < d->thread_count; i++)
		pthread_join(d->threads[i], NULL);
	for (unsigned i = 0; i < d->job_count; i++) {
		arena_free(&d->jobs[i].arena);
		unpacker_free(&d->jobs[i].unpacker);
	}
	free(d);
}

struct job *decoders_vacancy(struct decoders *d)
{
	if (d->submitted - d->collected == d->job_count)
		return NULL;
	struct job *job = &d->jobs[d->submitted % d->job_count];
	arena_reset(&job->arena);
	job->done = false;
	job->header = (struct block_header){ 0 };
	job->err.message[0] = '\0';
	return job;
}

void decoders_submit(struct decoders *d)
{
	bool shared = d->jobs[d->submitted % d->job_count].header.rows >= LEAST_SHARED_ROWS;
	pthread_mutex_lock(&d->lock);
	d->submitted++;
	pthread_mutex_unlock(&d->lock);
	if (!shared)
		return;

	/* A thread that fails to start is no loss: the reader does what no other takes. */
	if (d->thread_count < d->threads_wanted &&
	    thread_start(&d->threads[d->thread_count], work, d) == 0)
		d->thread_count++;
	pthread_cond_signal(&d->work);
}

struct job *decoders_collect(struct decoders *d)
{
	if (d->collected == d->submitted)
		return NULL;

	struct job *job = &d->jobs[d->collected++ % d->job_count];
	pthread_mutex_lock(&d->lock);
	while (!job->done) {
		if (d->claimed < d->submitted)
			do_next(d);
		else
			pthread_cond_wait(&d->finished, &d->lock);
	}
	pthread_mutex_unlock(&d->lock);
	return job;
}
