/* The pair block: a request, from the queueing of its first piece to its completion. */
#include <stdio.h>
#include <utlist.h>

#include "analyze/model/kernel/kinds.h"
#include "format/cleanup.h"

#define SECTOR_BYTES 512
#define MINOR_BITS 20
/* A piece becomes a request at once, or never. So a small cache does. */
#define PIECES 1024

#define AT_BEGIN (DERIVED(NAME) | DERIVED(DEVICE) | DERIVED(DIRECTION))
#define AT_END                                                                                    \
	(DERIVED(BYTES) | DERIVED(SECTOR) | DERIVED(QUEUE) | DERIVED(SERVICE) | DERIVED(MERGES) | \
	 DERIVED(REQUEUES))

enum step {
	QUEUE,
	SPLIT,
	BACK_MERGE,
	FRONT_MERGE,
	GET,
	INSERT,
	MERGE,
	ISSUE,
	REQUEUE,
	COMPLETE,
	STEPS
};

static const char *const step_names[STEPS] = {
	"block_bio_queue",  "block_split",	 "block_bio_backmerge", "block_bio_frontmerge",
	"block_getrq",	    "block_rq_insert",	 "block_rq_merge",	"block_rq_issue",
	"block_rq_requeue", "block_rq_complete",
};

enum {
	DEVICE,
	SECTOR,
	SECTORS,
	FLAGS,
	STEP
};

/* What an event is about. One without sectors has the sector 0. */
struct extent {
	uint64_t device, sector, sectors;
	char operation; /* R, W, D, F, or N for another */
};

struct request {
	struct extent rest; /* what is yet to be completed */
	uint64_t number, done_sectors, merges, requeues;
	int64_t queued_ns, issued_ns; /* the second is TIME_UNKNOWN while it waits */
	struct request *prev, *next;
};

struct queues {
	struct request *all;
	struct slots by_start, by_end;
	struct piece {
		uint64_t hash;
		int64_t queued_ns;
	} pieces[PIECES];
	uint64_t count;
	char device_name[48];
};

static uint64_t place_hash(const struct extent *e, uint64_t sector)
{
	return hash_word(hash_word(!e->sectors, e->device), sector);
}

static bool index_request(struct queues *q, struct request *r)
{
	return slots_add(&q->by_start, place_hash(&r->rest, r->rest.sector), r) &&
	       slots_add(&q->by_end, place_hash(&r->rest, r->rest.sector + r->rest.sectors), r);
}

static void unindex(struct queues *q, const struct request *r)
{
	slots_remove(&q->by_start, place_hash(&r->rest, r->rest.sector), r);
	slots_remove(&q->by_end, place_hash(&r->rest, r->rest.sector + r->rest.sectors), r);
}

static void remove_request(struct queues *q, struct request *r)
{
	unindex(q, r);
	DL_DELETE(q->all, r);
	free(r);
}

static int resize(struct pairs *p, struct request *r, uint64_t sector, uint64_t sectors)
{
	unindex(p->state, r);
	r->rest.sector = sector;
	r->rest.sectors = sectors;
	return index_request(p->state, r) ? 0 : kerf_no_memory(p->replay->err);
}

static void forget(struct pairs *p, const struct gap *gap)
{
	struct queues *q = p->state;
	while (q->all && gap->pid == KERF_UNKNOWN)
		remove_request(q, q->all);
}

static void queues_free(void *state)
{
	struct queues *q = state;
	while (q->all)
		remove_request(q, q->all);
	slots_free(&q->by_start);
	slots_free(&q->by_end);
}

/* The oldest of that operation which starts or ends there. NULL if there is none. */
static struct request *find(const struct slots *slots, const struct extent *e, uint64_t sector,
			    bool is_issued)
{
	struct request *best = NULL;
	SLOTS_FOR_EACH (slot, slots, place_hash(e, sector)) {
		struct request *r = slot->item;
		if (r->rest.operation == e->operation &&
		    (r->issued_ns != TIME_UNKNOWN) == is_issued &&
		    (!best || r->number < best->number))
			best = r;
	}
	return best;
}

static int mark(struct pairs *p, enum pair_side side, const struct extent *e,
		const struct request *r, const struct run *event)
{
	struct queues *q = p->state;
	struct subject subject = subject_of(event);
	const char *number = q->device_name + strlen("device:");
	if (p->wanted & (DERIVED(NAME) | DERIVED(DEVICE))) {
		snprintf(q->device_name, sizeof(q->device_name), "device:%u:%u",
			 (unsigned)(e->device >> MINOR_BITS),
			 (unsigned)e->device & ((1u << MINOR_BITS) - 1));
		subject.name = replay_fact(p->replay, q->device_name);
		subject.name =
			subject.name.kind == KERF_STRING ? subject.name : value_string(number);
	}
	p->derived[DERIVED_NAME] = p->derived[DERIVED_DEVICE] = subject.name;
	p->derived[DERIVED_DIRECTION] = value_string(e->operation == 'R'   ? "read"
						     : e->operation == 'D' ? "discard"
						     : e->operation == 'N' ? "other"
						     : e->sectors	   ? "write"
									   : "flush");
	subject.derived = p->derived;
	subject.known = AT_BEGIN | (side == PAIR_END && r ? AT_END : 0);
	subject.later = AT_END & ~subject.known;
	subject.early_ns = side == PAIR_BEGIN ? subject.time_ns - r->queued_ns : 0;
	return pairs_mark(p, side, (struct pair_key){ hash_word(0, r ? r->number : 0), 0 },
			  IN_TRACE, &subject);
}

static struct piece *piece_at(struct queues *q, uint64_t hash)
{
	return &q->pieces[hash % PIECES];
}

/* When the piece that starts here was queued, if that was seen; else now. */
static int64_t take_piece(struct queues *q, const struct extent *e, int64_t now_ns)
{
	uint64_t hash = place_hash(e, e->sector);
	struct piece *piece = piece_at(q, hash);
	return piece->hash == hash && TAKE(piece->hash, 0) ? MIN(piece->queued_ns, now_ns) : now_ns;
}

static void put_piece(struct queues *q, const struct extent *e, uint64_t sector, int64_t queued_ns)
{
	*piece_at(q, place_hash(e, sector)) = (struct piece){ place_hash(e, sector), queued_ns };
}

static int begin(struct pairs *p, const struct extent *e, const struct run *event,
		 struct request **ret)
{
	struct queues *q = p->state;
	struct request *r = *ret = malloc(sizeof(*r));
	if (!r)
		return kerf_no_memory(p->replay->err);
	*r = (struct request){ .rest = *e,
			       .number = ++q->count,
			       .queued_ns = take_piece(q, e, run_time(event)),
			       .issued_ns = TIME_UNKNOWN };
	DL_APPEND(q->all, r);
	return index_request(q, r) ? mark(p, PAIR_BEGIN, e, r, event)
				   : kerf_no_memory(p->replay->err);
}

/* A piece, or the request later, joins the one that ends or starts next to it. */
static int join(struct pairs *p, const struct extent *e, bool at_front, struct request *later)
{
	struct queues *q = p->state;
	struct request *r = at_front ? find(&q->by_start, e, e->sector + e->sectors, false)
				     : find(&q->by_end, e, e->sector, false);
	take_piece(q, e, 0);
	if (r && r != later) {
		r->merges += 1 + (later ? later->merges : 0);
		TRY(resize(p, r, at_front ? e->sector : r->rest.sector,
			   r->rest.sectors + e->sectors));
	}
	if (!later)
		return 0;
	TRY(pairs_drop(p, (struct pair_key){ hash_word(0, later->number), 0 }, IN_TRACE, NULL,
		       false));
	remove_request(q, later);
	return 0;
}

/* A device may complete a request in parts. One with a flush after it completes once more, empty.
 */
static int complete(struct pairs *p, const struct extent *e, const struct run *event)
{
	struct queues *q = p->state;
	struct request *r =
		find(&q->by_start, e, e->sector, true) ?: find(&q->by_start, e, e->sector, false);
	if (!r)
		return e->sectors ? mark(p, PAIR_END, e, NULL, event) : 0;
	r->done_sectors += e->sectors;
	if (e->sectors < r->rest.sectors)
		return resize(p, r, e->sector + e->sectors, r->rest.sectors - e->sectors);

	bool is_issued = r->issued_ns != TIME_UNKNOWN;
	p->derived[DERIVED_BYTES] = value_unsigned(r->done_sectors * SECTOR_BYTES);
	p->derived[DERIVED_SECTOR] =
		e->sectors ? value_unsigned(e->sector + e->sectors - r->done_sectors)
			   : VALUE_ABSENT;
	p->derived[DERIVED_QUEUE] = value_if_known(is_issued ? r->issued_ns - r->queued_ns : -1);
	p->derived[DERIVED_SERVICE] =
		value_if_known(is_issued ? run_time(event) - r->issued_ns : -1);
	p->derived[DERIVED_MERGES] = value_unsigned(r->merges);
	p->derived[DERIVED_REQUEUES] = value_unsigned(r->requeues);
	TRY(mark(p, PAIR_END, e, r, event));
	remove_request(q, r);
	return 0;
}

/* The kernel sends one flush of its own for all the empty writes that ask for one. */
static void issue_flush(struct queues *q, struct extent e, int64_t time_ns)
{
	e.operation = 'W';
	for (struct request *r; (r = find(&q->by_start, &e, 0, false));)
		r->issued_ns = time_ns;
}

/* Without the earlier steps in the trace, a request begins with the first that there is. */
static int advance(struct pairs *p, enum step step, const struct extent *e, const struct run *event)
{
	struct queues *q = p->state;
	struct request *r = step == GET ? NULL : find(&q->by_start, e, e->sector, step == REQUEUE);
	if (step == MERGE)
		return join(p, e, false, r);
	if (!r && step != REQUEUE)
		TRY(begin(p, e, event, &r));
	if (r && step == REQUEUE) {
		r->issued_ns = TIME_UNKNOWN;
		r->requeues++;
	}
	if (r && step == ISSUE) {
		r->issued_ns = run_time(event);
		return r->rest.sectors == e->sectors ? 0 : resize(p, r, e->sector, e->sectors);
	}
	return 0;
}

/* "FWS" is a write with a flush before it, and "FF" a flush. LTTng has bits. */
static char operation_of(struct kerf_value flags)
{
	if (value_is_integer(&flags))
		return flags.u & 1 ? 'W' : flags.u & 2 ? 'D' : flags.u & 4 ? 'R' : 'N';
	if (flags.kind != KERF_STRING || !flags.size)
		return 'N';
	char letter =
		flags.text[*flags.text == 'F' && flags.size > 1 && strchr("RWDNF", flags.text[1])];
	return letter && strchr("RWDF", letter) ? letter : 'N';
}

static int take(struct pairs *p, const struct pair_plan *plan, const struct run *event)
{
	struct queues *q = p->state;
	enum step step = plan->fields[STEP];
	struct extent e = { (uint64_t)event_integer(event, plan->fields[DEVICE], 0),
			    (uint64_t)event_integer(event, plan->fields[SECTOR], 0),
			    (uint64_t)event_integer(event, plan->fields[SECTORS], 0),
			    operation_of(event_value(event, plan->fields[FLAGS])) };
	uint64_t sector = TAKE(e.sector, e.sectors ? e.sector : 0);
	if (step == COMPLETE && !e.sectors && sector && sector != UINT64_MAX)
		return 0;
	if (e.operation == 'F' && step == ISSUE)
		issue_flush(q, e, run_time(event));
	if (e.operation == 'F')
		return 0;

	if (step == QUEUE) {
		put_piece(q, &e, e.sector, run_time(event));
	} else if (step == SPLIT) {
		int64_t queued_ns = take_piece(q, &e, run_time(event));
		put_piece(q, &e, e.sector, queued_ns);
		put_piece(q, &e, e.sectors, queued_ns); /* there, the rest's first sector */
	} else if (step == BACK_MERGE || step == FRONT_MERGE) {
		return join(p, &e, step == FRONT_MERGE, NULL);
	} else {
		return step == COMPLETE ? complete(p, &e, event) : advance(p, step, &e, event);
	}
	return 0;
}

static int bind(struct pairs *p UNUSED, const struct kerf_type *type, struct pair_plan *plan,
		bool *fields)
{
	int step = STEPS - 1;
	while (step >= 0 && strcmp(event_name(type), step_names[step]) != 0)
		step--;
	if (step < 0)
		return 0;
	plan->fields[STEP] = step;
	plan->fields[DEVICE] = bind_field(type, "dev", fields);
	plan->fields[SECTOR] = bind_field(type, "sector", fields);
	plan->fields[SECTORS] = bind_field(type, "nr_sector new_sector", fields);
	plan->fields[FLAGS] = bind_field(type, "rwbs", fields);
	return 1;
}

static bool begins_with(const struct builtin_pair *pair UNUSED, const struct kerf_type *type)
{
	return !strcmp(event_name(type), step_names[ISSUE]);
}

const struct builtin_pair block_pair = {
	.name = "block",
	.absence = "record with -e block, and see that the workload reaches a disk",
	.is_of_one_host = true,
	.fields = AT_BEGIN | AT_END,
	.begins_with = begins_with,
	.state_bytes = sizeof(struct queues),
	.free_state = queues_free,
	.bind = bind,
	.event = take,
	.gap = forget,
};
