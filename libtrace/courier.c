#include "libtrace/courier.h"

#include <stdlib.h>

#include "libtrace/thread.h"

#define QUEUE_LENGTH 3

struct courier {
	struct output *output;
	struct parcel parcels[QUEUE_LENGTH];
	bool threaded;
	pthread_t thread;

	pthread_mutex_t lock;
	pthread_cond_t changed;
	uint64_t sent, written;
	bool stopping;
	int result;
	struct kerf_err failure; /* the writing side's, until result says otherwise */
};

static int deliver(struct courier *c, struct parcel *parcel)
{
	int r = c->result < 0 ? c->result : output_write(c->output, parcel, &c->failure);
	parcel->catalog.len = 0;
	rows_clear(&parcel->rows);
	rows_clear(&parcel->state);
	return r;
}

static void *run(void *context)
{
	struct courier *c = context;
	pthread_mutex_lock(&c->lock);
	while (c->written < c->sent || !c->stopping) {
		if (c->written == c->sent) {
			pthread_cond_wait(&c->changed, &c->lock);
			continue;
		}
		pthread_mutex_unlock(&c->lock);
		int r = deliver(c, &c->parcels[c->written % QUEUE_LENGTH]);
		pthread_mutex_lock(&c->lock);
		c->result = r;
		c->written++;
		pthread_cond_broadcast(&c->changed);
	}
	pthread_mutex_unlock(&c->lock);
	return NULL;
}

int courier_new(struct output *output, bool threaded, struct courier **ret, struct kerf_err *err)
{
	struct courier *c = malloc(sizeof(*c));
	if (!c)
		return kerf_no_memory(err);
	*c = (struct courier){
		.output = output,
		.threaded = threaded,
		.lock = PTHREAD_MUTEX_INITIALIZER,
		.changed = PTHREAD_COND_INITIALIZER,
	};
	int code = threaded ? thread_start(&c->thread, run, c) : 0;
	if (code) {
		free(c);
		return kerf_fail(err, code, "cannot start the writer's thread: %m");
	}
	*ret = c;
	return 0;
}

void courier_free(struct courier *c)
{
	if (!c)
		return;
	if (c->threaded) {
		pthread_mutex_lock(&c->lock);
		c->stopping = true;
		pthread_cond_broadcast(&c->changed);
		pthread_mutex_unlock(&c->lock);
		pthread_join(c->thread, NULL);
	}
	for (size_t i = 0; i < QUEUE_LENGTH; i++) {
		buffer_free(&c->parcels[i].catalog);
		rows_free(&c->parcels[i].rows);
		rows_free(&c->parcels[i].state);
	}
	free(c);
}

bool courier_is_full(struct courier *c)
{
	pthread_mutex_lock(&c->lock);
	bool full = c->sent - c->written == QUEUE_LENGTH;
	pthread_mutex_unlock(&c->lock);
	return full;
}

struct parcel *courier_parcel(struct courier *c)
{
	pthread_mutex_lock(&c->lock);
	while (c->sent - c->written == QUEUE_LENGTH)
		pthread_cond_wait(&c->changed, &c->lock);
	pthread_mutex_unlock(&c->lock);
	return &c->parcels[c->sent % QUEUE_LENGTH];
}

static int outcome(const struct courier *c, struct kerf_err *err)
{
	return c->result < 0 ? kerf_fail(err, -c->result, "%s", c->failure.message) : 0;
}

int courier_send(struct courier *c, struct kerf_err *err)
{
	if (!c->threaded) {
		c->result = deliver(c, &c->parcels[c->sent % QUEUE_LENGTH]);
		return outcome(c, err);
	}
	pthread_mutex_lock(&c->lock);
	c->sent++;
	int r = outcome(c, err);
	pthread_mutex_unlock(&c->lock);
	pthread_cond_broadcast(&c->changed);
	return r;
}

int courier_await(struct courier *c, struct kerf_err *err)
{
	pthread_mutex_lock(&c->lock);
	while (c->written < c->sent)
		pthread_cond_wait(&c->changed, &c->lock);
	pthread_mutex_unlock(&c->lock);
	return outcome(c, err);
}
