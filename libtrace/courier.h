/* Carrying parcels from a writer to its output: at once, or through a queue and a thread. */
#pragma once

#include "libtrace/output.h"

struct courier;

/* Borrows output, which the caller leaves alone while a parcel is under way. */
int courier_new(struct output *output, bool threaded, struct courier **ret, struct kerf_err *err);
void courier_free(struct courier *courier);

bool courier_is_full(struct courier *courier);
/* The empty parcel that courier_send() will take. Waits while the queue is full. */
struct parcel *courier_parcel(struct courier *courier);

/* These give the output's first failure, from this parcel or an earlier one. */
int courier_send(struct courier *courier, struct kerf_err *err);
/* Waits until every parcel is written. */
int courier_await(struct courier *courier, struct kerf_err *err);
