/* From a tracepoint or a probe to a type of the trace. */
#include <sys/sysinfo.h>

#include "record/sources/kernel/kernel.h"

/* Each CPU's ring, unless --buffer says otherwise, and what they may take together. */
#define RING_BYTES (16 << 20)
#define LEAST_RING_BYTES (2 << 20)
#define ALL_RINGS_BYTES (256 << 20)
#define DISKS_RING_BYTES (2 << 20)

/* Among a record's flags: a hard interrupt, a soft one, or an NMI. */
#define IN_INTERRUPT (0x08 | 0x10 | 0x40)

static int open_instance(struct kernel *k, int64_t ring_bytes, struct instance **instance,
			 struct kerf_err *err)
{
	const struct options *o = k->recorder->options;
	return *instance ? 0
			 : instance_open(o->ring_named ? o->ring_bytes : ring_bytes, instance, err);
}

int kernel_open_instance(struct kernel *k, struct kerf_err *err)
{
	int share = ALL_RINGS_BYTES / get_nprocs_conf();
	return open_instance(k, MAX(MIN(share, RING_BYTES), LEAST_RING_BYTES), &k->instance, err);
}

static struct tap *make(struct kernel *k, struct tep_event *event, struct kerf_err *err)
{
	struct tap *tap = ARENA_NEW(&k->arena, struct tap, 1);
	if (!tap) {
		error_describe(err, ENOMEM, "out of memory");
		return NULL;
	}
	*tap = (struct tap){ .event = event, .field = -1, .other_field = -1 };
	return layout_make(event, &k->arena, &tap->layout, err) < 0 ? NULL : tap;
}

static bool holds_tid(const struct kerf_field *field)
{
	const char *end = strrchr(field->name, '_'), *word = end ? end + 1 : field->name;
	return field->kind <= KERF_UNSIGNED && (!strcmp(word, "pid") || !strcmp(word, "tgid"));
}

/* An interrupt wakes a thread in whichever other it meets. */
static int take_waking(struct kernel *k UNUSED, struct hit *hit, struct kerf_err *err UNUSED)
{
	hit->values[hit->tap->field] = value_bool(hit->flags & IN_INTERRUPT);
	return 1;
}

/* A request is completed in whichever thread the interrupt meets, so no list of threads will do. */
struct tap *tap_new(struct kernel *k, const char *system, const char *name, struct kerf_err *err)
{
	struct tep_event *event;
	bool is_of_disks = !strcmp(system, "block"),
	     is_apart = is_of_disks && !threads_are_all(&k->threads);
	if ((is_apart ? open_instance(k, DISKS_RING_BYTES, &k->disks_instance, err)
		      : kernel_open_instance(k, err)) < 0 ||
	    instance_learn(is_apart ? k->disks_instance : k->instance, system, name, &event, err) <
		    0)
		return NULL;
	struct tap *tap = make(k, event, err);
	if (!tap)
		return NULL;
	tap->is_apart = is_apart;
	if (is_of_disks)
		disks_prepare(tap);
	if (!strcmp(tap->layout.type.name, "sched:sched_waking")) {
		tap->field = layout_add_field(&tap->layout, "in_interrupt", KERF_BOOL);
		tap->take = take_waking;
	}

	/* A system call's arguments are as its caller counts. */
	const struct kerf_type *type = &tap->layout.type;
	for (uint32_t i = 0; i < MIN(type->field_count, 64); i++)
		if (k->threads.is_nested && strcmp(system, "syscalls") != 0 &&
		    holds_tid(&type->fields[i]))
			tap->pid_fields |= UINT64_C(1) << i;
	return tap;
}

struct tap *tap_new_probe(struct kernel *k, const char *kind, const char *target,
			  const char *type_name, struct kerf_err *err)
{
	struct tep_event *event;
	if (kernel_open_instance(k, err) < 0 ||
	    instance_add_probe(k->instance, kind, target, &event, err) < 0)
		return NULL;
	struct tap *tap = make(k, event, err);
	if (tap && !(tap->layout.type.name = arena_text(&k->arena, type_name, strlen(type_name)))) {
		error_describe(err, ENOMEM, "out of memory");
		return NULL;
	}
	return tap;
}

int tap_declare(struct kernel *k, struct tap *tap, struct kerf_err *err)
{
	layout_add_attribute(&tap->layout, "source", tap->is_apart ? DISKS_SOURCE : KERNEL_SOURCE);
	if (!threads_are_all(&k->threads) && !strcmp(tap->event->system, "sched"))
		layout_add_attribute(&tap->layout, "scoped", "");
	return kerf_writer_add_type(k->recorder->writer, &tap->layout.type, &tap->type, err);
}

int tap_turn_on(struct kernel *k, struct tap *tap, const struct tep_event *event,
		const char *filter, struct kerf_err *err)
{
	tap->filter = filter;
	if (filter)
		layout_add_attribute(&tap->layout, "filter", filter);
	TRY(tap_declare(k, tap, err));
	k->taps[(uint16_t)event->id] = tap;
	if (call_rings_adopt(k->calls.rings, event))
		return 0;
	int result = instance_enable(tap->is_apart ? k->disks_instance : k->instance, event, filter,
				     err);
	return result == 0 ? 0 : kerf_fail(err, -result, "%s: %s", tap->type->name, err->message);
}
