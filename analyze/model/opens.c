#include "analyze/model/opens.h"

#include "format/cleanup.h"

#define OPEN_BYTES roundup(sizeof(struct open), 16)

struct owner *opens_owner(const struct pairs *p, int32_t pid)
{
	const struct slot *slot = slots_find(&p->owners, hash_word(0, (uint32_t)pid));
	return slot ? slot->item : NULL;
}

static int add_spare(struct pairs *p)
{
	if (p->made_count++ == PAIRS_MAX_OPEN)
		return place_fail(
			p->spec->place, p->replay->err,
			"more than %u of these pairs are open at once; do its ends have the same key as its begins?",
			PAIRS_MAX_OPEN);
	if (!(p->spare = calloc(1, OPEN_BYTES + p->handler.data_bytes)))
		return kerf_no_memory(p->replay->err);
	p->spare->data = (char *)p->spare + OPEN_BYTES;
	return 0;
}

int opens_prepare(struct pairs *p, int32_t pid)
{
	if (!p->spare)
		TRY(add_spare(p));
	if ((p->recent_owner = opens_owner(p, pid)))
		return 0;

	AUTO_FREE struct owner *owner = calloc(1, sizeof(*owner));
	if (!owner || !slots_add(&p->owners, hash_word(0, (uint32_t)pid), owner))
		return kerf_no_memory(p->replay->err);
	owner->pid = pid;
	p->recent_owner = TAKE_PTR(owner);
	return 0;
}
