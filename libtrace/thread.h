/* Starting a helper thread. */
#pragma once

#include <pthread.h>

/* The thread takes no signals, so that they still reach the program's own. Returns an errno. */
int thread_start(pthread_t *ret, void *(*run)(void *), void *context);
