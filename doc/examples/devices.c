/* Two made-up disks with overlapping requests. Build with: pkg-config --cflags --libs kerf */
#include <kerf.h>
#include <stdlib.h>
#include <time.h>

#define REQUESTS 400
#define MOST_QUEUED 8

struct device {
	const char *name;
	unsigned long queued[MOST_QUEUED];
	int queue;
};

static void submit(struct device *dev, unsigned long request)
{
	dev->queued[dev->queue++] = request;
	KERF("#devices[%p].io = Start %lu", (void *)dev, request);
	KERF("#devices[%p].queue = %d", (void *)dev, dev->queue);
}

/* A disk finishes its requests in any order. */
static void complete(struct device *dev)
{
	int which = (int)(random() % dev->queue);
	KERF("begin intr dev=%p", (void *)dev);
	KERF("#devices[%p].io = Done %lu", (void *)dev, dev->queued[which]);
	dev->queued[which] = dev->queued[--dev->queue];
	KERF("#devices[%p].queue = %d", (void *)dev, dev->queue);
	KERF("end intr dev=%p", (void *)dev);
}

int main(void)
{
	struct device devices[] = { { .name = "ad5" }, { .name = "ad6" } };
	for (int i = 0; i < 2; i++)
		KERF("#devnames[%s] = %p", devices[i].name, (void *)&devices[i]);

	for (unsigned long request = 0;
	     request < REQUESTS || devices[0].queue || devices[1].queue;) {
		struct device *dev = &devices[random() % 2];
		if (request < REQUESTS && dev->queue < MOST_QUEUED && random() % 2)
			submit(dev, request++);
		else if (dev->queue)
			complete(dev);
		nanosleep(&(struct timespec){ .tv_nsec = 100000 }, NULL);
	}
	return 0;
}
