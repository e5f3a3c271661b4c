#include "analyze/import/import.h"

#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>

#include "analyze/import/sink.h"

/* What the child leaves for its parent. */
struct outcome {
	bool is_set;
	int result;
	struct kerf_err err;
	struct import_report report;
};

int import_scratch_file(struct kerf_err *err)
{
	char path[PATH_MAX];
	const char *folder = getenv("TMPDIR") ?: "/tmp";
	snprintf(path, sizeof(path), "%s/kerf-XXXXXX", folder);
	int fd = mkostemp(path, O_CLOEXEC);
	if (fd < 0)
		return kerf_fail(err, errno, "cannot make a temporary file in %s: %m; set TMPDIR",
				 folder);
	unlink(path);
	return fd;
}

/* Each stream of a CTF trace keeps a file open. The libraries' own messages are not for users. */
static void settle_child(void)
{
	struct rlimit files;
	prctl(PR_SET_PDEATHSIG, SIGKILL);
	setrlimit(RLIMIT_CORE, &(struct rlimit){ 0 });
	signal(SIGXFSZ, SIG_IGN);
	if (getrlimit(RLIMIT_NOFILE, &files) == 0)
		setrlimit(RLIMIT_NOFILE, &(struct rlimit){ files.rlim_max, files.rlim_max });
	int log = memfd_create("log", 0);
	dup2(log, STDOUT_FILENO);
	dup2(log, STDERR_FILENO);
}

int import_convert(const struct importer *importer, const struct foreign *source, int output_fd,
		   struct import_report *ret, struct kerf_err *err)
{
	AUTO(sink_close) struct sink sink;
	TRY(sink_open(&sink, importer, output_fd, ret, err));
	TRY(sink_set_fact(&sink, "imported_from", value_string(source->name)));
	TRY(importer->read(source, &sink, err));
	return sink_finish(&sink) ?: memory_check(err);
}

static int conclude(const struct importer *importer, const struct foreign *source, int status,
		    const struct outcome *o, struct kerf_err *err)
{
	if (!o->is_set)
		return kerf_fail(
			err, EBADMSG,
			"%s cannot be read as %s: the reader failed (%s); the file is probably cut or damaged",
			source->name, importer->name,
			WIFSIGNALED(status) ? strsignal(WTERMSIG(status)) : "it gave up");
	return o->result < 0 ? kerf_fail(err, -o->result, "%s cannot be imported as %s: %s",
					 source->name, importer->name, o->err.message)
			     : 0;
}

int import_run(const struct importer *importer, const struct foreign *source, int output_fd,
	       struct import_report *ret, struct kerf_err *err)
{
	if (!importer->read)
		return kerf_fail(err, ENOTSUP,
				 "%s is %s, for which Kerf must be built with %s installed",
				 source->name, importer->name, importer->packages);
	struct outcome *o =
		mmap(NULL, sizeof(*o), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
	if (o == MAP_FAILED)
		return kerf_no_memory(err);
	signal(SIGCHLD, SIG_DFL);
	pid_t pid = fork();
	if (!pid) {
		output_fd = fcntl(output_fd, F_DUPFD, 3);
		settle_child();
		o->result = import_convert(importer, source, output_fd, &o->report, &o->err);
		o->is_set = true;
		_exit(0);
	}
	int status = 0;
	int result = pid < 0 || waitpid(pid, &status, 0) < 0
			     ? kerf_fail(err, errno, "cannot start the import: %m")
			     : conclude(importer, source, status, o, err);
	*ret = o->report;
	munmap(o, sizeof(*o));
	return result;
}
