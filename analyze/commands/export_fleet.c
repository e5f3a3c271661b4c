/* kerf export --format tables: which traces are new, and a process for each CPU that writes them.
 */
#include <sched.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>

#include "analyze/commands/rows.h"
#include "analyze/commands/tabling.h"
#include "analyze/export/fleet.h"

struct progress {
	atomic_size_t taken, done;
};

static void work(struct call *call, const struct fleet *fleet, const struct receipt *receipts,
		 size_t count, struct progress *progress)
{
	call_hide_progress(call);
	prctl(PR_SET_PDEATHSIG, SIGKILL);
	for (size_t i; (i = progress->taken++) < count; progress->done++)
		if (fleet_write(fleet, &receipts[i]) < 0) {
			terminal_note("%s: %s", call->input.traces[receipts[i].which].name,
				      call->err.message);
			return;
		}
}

static int write_all(struct call *call, const struct fleet *fleet, const struct receipt *receipts,
		     size_t count, size_t *ret_done)
{
	struct progress *progress = mmap(NULL, sizeof(*progress), PROT_READ | PROT_WRITE,
					 MAP_SHARED | MAP_ANONYMOUS, -1, 0);
	cpu_set_t cpus;
	size_t workers = sched_getaffinity(0, sizeof(cpus), &cpus) ? 1 : (size_t)CPU_COUNT(&cpus);
	if (progress == MAP_FAILED)
		return kerf_no_memory(&call->err);
	signal(SIGCHLD, SIG_DFL);
	for (size_t i = 0; i < MIN(workers, count); i++) {
		pid_t pid = fork();
		if (pid < 0 && !i)
			terminal_note("cannot start a process: %m");
		if (pid == 0) {
			work(call, fleet, receipts, count, progress);
			_exit(0);
		}
	}
	while (wait(NULL) > 0)
		continue;
	*ret_done = progress->done;
	munmap(progress, sizeof(*progress));
	return 0;
}

static int find_new(struct call *call, struct fleet *fleet, struct receipt *receipts,
		    size_t *ret_count)
{
	AUTO(buffer_free) struct buffer options = { 0 };
	const char *words[2 * MAX_GIVEN_OPTIONS];
	for (size_t i = 0, count = call_list_selection(call, &call->query.arena, words); i < count;
	     i++)
		buffer_printf(&options, "%s\n", words[i]);
	for (size_t i = 0; i < call->input.count; i++) {
		struct trace *trace = &call->input.traces[i];
		int is_done = fleet_has(fleet, i, buffer_string(&options), &receipts[*ret_count]);
		TRY(is_done);
		if (is_done)
			continue;
		++*ret_count;
		TRY(tabling_learn(call, fleet->tables, trace));
		rows_note_losses(trace, NULL, call->query.selection.from_ns,
				 call->query.selection.to_ns);
	}
	return *ret_count ? tabling_check(call, fleet->tables) : 0;
}

int tabling_export_fleet(struct call *call, const char *folder)
{
	AUTO(tabling_close) struct tables tables = { 0 };
	AUTO(fleet_close) struct fleet fleet = { folder, &tables, &call->err, .lock_fd = -1 };
	AUTO_FREE struct receipt *receipts = calloc(call->input.count, sizeof(*receipts));
	size_t count = 0, done = 0;
	TRY(receipts ? tabling_start(call, &tables) : kerf_no_memory(&call->err));
	signal(SIGXFSZ, SIG_IGN);
	TRY(fleet_open(&fleet));
	TRY(find_new(call, &fleet, receipts, &count));
	TRY(fleet_keep_names(&fleet));
	TRY(write_all(call, &fleet, receipts, count, &done));
	TRY(fleet_write_schema(&fleet));
	if (done < count)
		return kerf_fail(
			&call->err, EIO,
			"%zu of %zu new traces are not written; the same command goes on with them",
			count - done, count);
	terminal_note("%s: %zu trace%s written, %zu there already", folder, count,
		      count == 1 ? "" : "s", call->input.count - count);
	return 0;
}
