#include "analyze/model/bulk.h"

#include <sys/mman.h>

#include "format/compiler.h"

#define HUGE_PAGE_BYTES ((size_t)2 << 20)
#define LEAST_SLAB_BYTES ((size_t)64 << 10)
#define MOST_SLAB_BYTES (16 * HUGE_PAGE_BYTES)

static void add_slab(struct bulk *bulk, size_t least_bytes)
{
	size_t bytes = MAX(MIN(bulk->arena.total + LEAST_SLAB_BYTES, MOST_SLAB_BYTES), least_bytes);
	bulk->next = arena_take(&bulk->arena, bytes);
	bulk->left = bulk->next ? bytes : 0;

	/* It is only advice, so a refusal changes nothing. */
	size_t skipped = -(uintptr_t)bulk->next % HUGE_PAGE_BYTES;
	if (bulk->left >= skipped + HUGE_PAGE_BYTES)
		madvise(bulk->next + skipped, (bytes - skipped) / HUGE_PAGE_BYTES * HUGE_PAGE_BYTES,
			MADV_HUGEPAGE);
}

void *bulk_take(struct bulk *bulk, size_t bytes)
{
	bytes = roundup(bytes, sizeof(uint64_t));
	if (bulk->left < bytes)
		add_slab(bulk, bytes);
	if (!bulk->next)
		return NULL;
	bulk->left -= bytes;
	bulk->next += bytes;
	return bulk->next - bytes;
}

void bulk_free(struct bulk *bulk)
{
	arena_free(&bulk->arena);
	*bulk = (struct bulk){ 0 };
}
