#include "record/sources/app/discard.h"

#include <stdint.h>

#include "format/cleanup.h"
#include "libtrace/thread.h"

static void *run_close(void *fd)
{
	close((int)(intptr_t)fd);
	return NULL;
}

void discard_fd(int *fd)
{
	pthread_t thread;
	if (*fd < 0)
		return;
	if (thread_start(&thread, run_close, (void *)(intptr_t)*fd))
		close(*fd);
	else
		pthread_detach(thread);
	*fd = -1;
}
