#include "analyze/commands/code_notes.h"

#include <sys/stat.h>

#include "analyze/query/profile.h"

/* Of an event's samples. A binary that differs is named however little it has. */
#define NOTABLE_SHARE 0.01
#define LARGE_SHARE 0.2

int code_check_folder(struct call *call, const char *option, const char *path)
{
	struct stat st;
	int code = stat(path, &st) < 0 ? errno : S_ISDIR(st.st_mode) ? 0 : ENOTDIR;
	return code ? kerf_fail(&call->err, code, "%s %s: %s", option, path, strerror(code)) : 0;
}

int code_take_paths(struct call *call, struct search_paths *ret)
{
	for (const struct given *given = call->given; given < call->given + call->given_count;
	     given++)
		if (given->option == OPT_SYSROOT) {
			TRY(code_check_folder(call, "--sysroot", ret->sysroot = given->value));
		} else if (given->option == OPT_DEBUG_DIR) {
			if (ret->folder_count == BINARY_MAX_FOLDERS)
				return kerf_fail(&call->err, E2BIG,
						 "give --debug-dir at most %d times",
						 BINARY_MAX_FOLDERS);
			TRY(code_check_folder(call, "--debug-dir",
					      ret->folders[ret->folder_count++] = given->value));
		}
	return 0;
}

const char *code_lack(const struct binary *binary)
{
	static const char *const lacks[] = {
		[BINARY_MISSING] =
			"is not here; --sysroot or --debug-dir names a folder that has it",
		[BINARY_DIFFERS] =
			"is another build than the one that was recorded; --debug-dir names a folder that has that one",
		[BINARY_UNKNOWABLE] = "was gone before the recorder could tell which build it was",
		[BINARY_UNREADABLE] = "cannot be read by a Kerf that is built without libdw",
	};
	return lacks[binary->state];
}

/* The samples that have a frame without a name in one binary. */
struct nameless {
	const struct binary *binary;
	uint64_t samples, own_samples;
	size_t last_step;
};

static bool is_nameless(const struct spot *spot)
{
	return spot->binary &&
	       (spot->binary->state != BINARY_FOUND || !spot->own.function->is_named);
}

static int count_nameless(const struct profile *p, size_t place, struct slots *table,
			  struct arena *arena, struct kerf_err *err)
{
	const struct step *last = &p->steps[place];
	for (const struct step *step = last; step->spot; step = &p->steps[step->caller]) {
		if (!is_nameless(step->spot))
			continue;
		uint64_t hash = hash_word(0, (uintptr_t)step->spot->binary);
		const struct slot *slot = slots_find(table, hash);
		struct nameless *n = slot ? slot->item : ARENA_NEW(arena, struct nameless, 1);
		if (!slot && (!n || !slots_add(table, hash, n)))
			return kerf_no_memory(err);
		n->binary = step->spot->binary;
		n->samples += TAKE(n->last_step, place) == place ? 0 : last->own.samples;
		n->own_samples += step == last ? last->own.samples : 0;
	}
	return 0;
}

static int compare_nameless(const void *a, const void *b)
{
	const struct nameless *x = a, *y = b;
	return COMPARE(y->samples, x->samples) ?: strcmp(x->binary->path, y->binary->path);
}

static void note_nameless(const struct nameless *n, double all)
{
	const char *lack = code_lack(n->binary);
	if (lack &&
	    (n->binary->state == BINARY_DIFFERS || (double)n->samples >= NOTABLE_SHARE * all))
		terminal_note_once("%.1f%% of the stacks lack names: %s %s",
				   100 * (double)n->samples / all, n->binary->path, lack);
	else if (!lack && !n->binary->is_made && (double)n->own_samples >= LARGE_SHARE * all)
		terminal_note_once(
			"%s has no names for %.1f%% of the samples; install its debug symbols, or name their folder with --debug-dir",
			n->binary->path, 100 * (double)n->own_samples / all);
}

static void note_ends(const struct sampled_event *event, bool needs_callers)
{
	double percent = 100 / (double)MAX(event->all.samples, 1);
	double past = percent * (double)event->ends[STACK_PAST_COPY],
	       broken = percent * (double)event->ends[STACK_BROKEN],
	       lone = percent * (double)event->lone_frames;
	if (!needs_callers)
		return;
	if (past >= 100 * NOTABLE_SHARE)
		terminal_note(
			"%.1f%% of the stacks on %s are deeper than what was copied, and lack their outer callers; record with a larger --stacks dwarf,SIZE",
			past, event->name);
	if (broken >= 100 * NOTABLE_SHARE)
		terminal_note(
			"%.1f%% of the stacks on %s cannot be unwound to their start, and lack their outer callers",
			broken, event->name);
	if (lone >= 100 * LARGE_SHARE)
		terminal_note(
			"%.1f%% of the stacks on %s have no callers in the program, so the totals are too low; code without frame pointers needs record --stacks dwarf",
			lone, event->name);
}

int code_note_flaws(const struct profile *p, uint64_t events, bool needs_callers,
		    struct kerf_err *err)
{
	AUTO(slots_free) struct slots table = { 0 };
	AUTO(arena_free) struct arena arena = { 0 };
	uint64_t all = 0;
	for (size_t i = 1; i < p->count; i++)
		if (p->steps[i].own.samples && events >> p->steps[i].event & 1) {
			all += p->steps[i].own.samples;
			TRY(count_nameless(p, i, &table, &arena, err));
		}

	struct nameless *list = ARENA_ARRAY(&arena, struct nameless, table.count + 1);
	TRY(list ? 0 : kerf_no_memory(err));
	for (size_t i = 0, at = 0; i < table.count; i++)
		list[i] = *(struct nameless *)slots_next(&table, &at);
	qsort(list, table.count, sizeof(*list), compare_nameless);
	for (size_t i = 0; i < table.count; i++)
		note_nameless(&list[i], (double)all);
	for (uint32_t i = 0; i < p->event_count; i++)
		if (events >> i & 1)
			note_ends(&p->events[i], needs_callers);
	return 0;
}
