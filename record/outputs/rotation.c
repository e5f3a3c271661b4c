/* --rotate: a recording as a row of files, each of which stands alone. */
#include "format/cleanup.h"
#include "libtrace/stream/snapshot.h"
#include "libtrace/tape.h"
#include "record/outputs/outlet.h"
#include "record/outputs/shelf.h"
#include "record/paths.h"
#include "record/recorder.h"

struct rotation {
	struct outlet outlet;
	const struct keeping *options;
	struct shelf shelf;
	struct tape tape;
	int fd;
	const char *path;
	uint64_t lead_bytes; /* of this part */
};

static int next_file(struct rotation *o, int64_t wall_ns, struct kerf_err *err)
{
	if (o->fd >= 0 && close(TAKE_FD(o->fd)) < 0)
		return kerf_fail(err, errno, "%m");
	TRY(shelf_name(&o->shelf, wall_ns, &o->path, err));
	o->fd = shelf_create(o->path);
	return o->fd < 0 ? kerf_fail(err, errno, "cannot create %s: %s", o->path, paths_why()) : 0;
}

/* However large its state is, a part gets as many bytes of events. */
static enum sink_need need(struct block_sink *sink, int64_t floor_ns)
{
	const struct rotation *o = (struct rotation *)sink;
	const struct tape *tape = &o->tape;
	uint64_t most_bytes = MAX((uint64_t)o->options->rotate_bytes, 2 * o->lead_bytes);
	if (floor_ns > tape->origin_ns &&
	    (o->options->rotate_ns ? floor_ns - tape->origin_ns >= o->options->rotate_ns
				   : tape->offset >= most_bytes))
		return SINK_WANTS_PART;
	return tape_checkpoint_is_due(tape) ? SINK_WANTS_CHECKPOINT : SINK_TAKES_EVENTS;
}

static int put(struct block_sink *sink, const struct piece *piece, struct kerf_err *err)
{
	struct rotation *o = (struct rotation *)sink;
	if (!piece->starts_part)
		return tape_put(&o->tape, piece, err);

	TRY(tape_put(&o->tape, &(struct piece){ .header.kind = BLOCK_INDEX }, err));
	TRY(next_file(o, piece->wall_ns, err));
	shelf_tidy(&o->shelf);
	sink->bytes += o->tape.offset;
	TRY(tape_start_part(&o->tape, piece, err));
	o->lead_bytes = o->tape.offset;
	return 0;
}

static int close_rotation(struct outlet *outlet, bool has_run, uint64_t *ret_bytes,
			  struct kerf_err *err)
{
	AUTO_FREE struct rotation *o = (struct rotation *)outlet;
	if (has_run)
		shelf_tidy(&o->shelf);
	else if (o->fd >= 0)
		paths_unlink(o->path);
	*ret_bytes = outlet->sink.bytes + o->tape.offset;
	tape_free(&o->tape);
	shelf_close(&o->shelf);
	return o->fd >= 0 && close(o->fd) < 0 ? kerf_fail(err, errno, "%m") : 0;
}

int rotation_open(struct recorder *r, struct outlet **ret, struct kerf_err *err)
{
	struct rotation *o = malloc(sizeof(*o));
	if (!o)
		return kerf_no_memory(err);
	*o = (struct rotation){
		.outlet = { { need, put, .makes_parts = true }, .close = close_rotation },
		.options = &r->options->keeping,
		.tape = { .write = tape_write_to_fd, .context = &o->fd },
		.fd = -1,
	};
	*ret = &o->outlet;
	TRY(shelf_open(&o->shelf, r->options->output, o->options->keep, err));
	TRY(next_file(o, wall_now_ns(), err));
	return tape_start(&o->tape, err);
}
