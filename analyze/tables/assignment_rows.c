/* The table assignments. */
#include "analyze/model/hosts.h"
#include "analyze/model/spelling.h"
#include "analyze/tables/tabulator.h"

static int put_assignment(void *context, const struct kerf_value *keys, size_t count,
			  struct kerf_value value)
{
	struct feed *feed = context;
	struct selection *s = feed_selection(feed);
	const struct run *event = &s->replay->assigner.now;
	struct subject subject = subject_of(event);
	struct reading reading;
	subject.keys = keys + 1;
	subject.key_count = count - 1;
	if (!selection_has_time(s, subject.time_ns) ||
	    !selection_keeps(s, &subject, &value, &reading))
		return 0;

	struct kerf_value *own = feed_begin(feed, subject.time_ns, &subject.origin);
	own[1] = value_array(keys, count);
	own[2] = value;
	own[0] = VALUE_ABSENT;
	TRY(feed_keep(feed, own - 1, own + 3));
	for (size_t i = 0; i < count && feed_uses(feed, AT_OWN); i++)
		key_spell(&feed->t->text, &keys[i], !i);
	TRY(feed_keep_text(feed, own));
	return feed_put(feed, feed->relation, run_number(event),
			host_of(event->group->type, subject.origin.pid));
}

static int attach(struct feed *feed)
{
	struct replay *replay = feed_replay(feed);
	replay->needs_variables = replay->one_by_one = true;
	replay->assigner.witness = put_assignment;
	replay->assigner.context = feed;
	return 0;
}

const struct relation_kind assignment_rows = {
	"assignments",
	"each new value of a variable, which is null for a removal",
	(const struct column[]){ { .name = "path", KERF_STRING },
				 { .name = "keys", KERF_NESTED },
				 { .name = "value", KERF_NESTED },
				 { 0 } },
	.has_origin = true,
	.is_in_order = true,
	.attach = attach,
	.rests_on = assigner_wants,
};
