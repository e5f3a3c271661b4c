/* The emitter where it is hardest: many threads, signals, forks, crashes and unloading. */
#include <dirent.h>
#include <dlfcn.h>
#include <errno.h>
#include <kerf.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/time.h>

#include "scenario.h"

static void *count_up(void *count)
{
	for (long n = 0; n < *(long *)count; n++) {
		errno = EDOM;
		KERF("count n=%ld", n);
		CHECK(errno == EDOM);
	}
	return NULL;
}

static void one_thread(long count)
{
	count_up(&count);
	puts("done");
}

static void many_threads(long count)
{
	run_threads(64, count_up, count);
}

static int count_rings(void)
{
	char line[512];
	int rings = 0;
	FILE *maps = fopen("/proc/self/maps", "re");
	while (fgets(line, sizeof(line), maps))
		rings += strstr(line, "kerf-ring") != NULL;
	fclose(maps);
	return rings;
}

/* Prints how many rings it ends up with. */
static void short_threads(long count)
{
	while (count--)
		run_threads(1, count_up, 3);
	printf("%d\n", count_rings());
}

/* Only an end with a begin's own id can make a true pair. */
static void *make_spans(void *count)
{
	for (long id = 0; id < *(long *)count; id++) {
		KERF_BEGIN("work id=%ld", id);
		KERF_END("work id=%ld", id);
		if (id % 1000 == 0)
			sleep_ms(1);
	}
	return NULL;
}

static void span_flood(long count)
{
	run_threads(4, make_spans, count);
}

static volatile sig_atomic_t handled;

static void on_alarm(int number)
{
	KERF("handler n=%d signal=%d", handled, number);
	handled++;
}

/* Prints how many events each side has emitted. */
static void handlers(long count)
{
	long n = 0;
	sigaction(SIGALRM, &(struct sigaction){ .sa_handler = on_alarm }, NULL);
	setitimer(ITIMER_REAL, &(struct itimerval){ { 0, 500 }, { 0, 1 } }, NULL);
	for (; handled < count; n++)
		KERF("count n=%ld", n);
	signal(SIGALRM, SIG_IGN);
	printf("%ld %d\n", n, handled);
}

static char *guarded_page;

static void on_fault(int number __attribute__((unused)))
{
	KERF("other");
	sleep_ms(1200);
	mprotect(guarded_page, 4096, PROT_READ | PROT_WRITE);
}

/* The ring's second page is out of reach, so that a write stops after it has taken its time. */
static void held_up(long unused __attribute__((unused)))
{
	static char text[4001];
	char line[512];
	memset(text, 'x', sizeof(text) - 1);
	KERF("first");
	FILE *maps = fopen("/proc/self/maps", "re");
	while (fgets(line, sizeof(line), maps))
		if (strstr(line, "kerf-ring"))
			guarded_page = (char *)strtoul(line, NULL, 16) + 2 * 4096;
	fclose(maps);
	sigaction(SIGSEGV, &(struct sigaction){ .sa_handler = on_fault }, NULL);
	CHECK(mprotect(guarded_page, 4096, PROT_NONE) == 0);
	KERF("held text=%s", text);
}

/* Without libc's help, so that no fork handler runs. */
static void forks(long unused __attribute__((unused)))
{
	for (int turn = 0; turn < 2; turn++) {
		KERF("mine pid=%d", getpid());
		if (turn == 0 && syscall(SYS_clone, SIGCHLD, 0, 0, 0, 0) != 0)
			wait_for_children();
	}
	execl("/proc/self/exe", "stress", "one-thread", "2", NULL);
}

static void crash(long number)
{
	count_up(&(long){ 1000 });
	setrlimit(RLIMIT_CORE, &(struct rlimit){ 0, 0 });
	raise((int)number);
}

static void *load_and_unload(void *count)
{
	for (long n = 0; n < *(long *)count; n++) {
		void *plugin = dlopen("./plugin.so", RTLD_NOW);
		CHECK(plugin);
		((void (*)(void))dlsym(plugin, "plugin_run"))();
		dlclose(plugin);
	}
	return NULL;
}

/* In a thread, which ends after the library has gone. */
static void unloading(long count)
{
	pthread_t thread;
	CHECK(pthread_create(&thread, NULL, load_and_unload, &count) == 0);
	CHECK(pthread_join(thread, NULL) == 0);
}

static void no_descriptors(long unused __attribute__((unused)))
{
	struct rlimit before;
	getrlimit(RLIMIT_NOFILE, &before);
	setrlimit(RLIMIT_NOFILE, &(struct rlimit){ 0, before.rlim_max });
	count_up(&(long){ 5 });
	setrlimit(RLIMIT_NOFILE, &before);
	sleep_ms(30);
	count_up(&(long){ 2 });
}

static void list_descriptors(long unused __attribute__((unused)))
{
	count_up(&(long){ 1 });
	DIR *fds = opendir("/proc/self/fd");
	for (const struct dirent *entry; (entry = readdir(fds));)
		puts(entry->d_name);
	closedir(fds);
}

static void scribble_on(const char *name)
{
	char line[512], *end;
	FILE *maps = fopen("/proc/self/maps", "re");
	while (fgets(line, sizeof(line), maps)) {
		unsigned long *from = (unsigned long *)strtoul(line, &end, 16),
			      *to = (unsigned long *)strtoul(end + 1, NULL, 16);
		for (; strstr(line, name) && from < to; from++)
			*from = (unsigned long)random() >> random() % 31 << random() % 33;
	}
	fclose(maps);
}

static void scribble(long rounds)
{
	while (rounds--) {
		count_up(&(long){ 300 });
		scribble_on("kerf-ring");
		sleep_ms(5);
	}
	scribble_on("kerf-lobby");
}

int main(int argc, char **argv)
{
	static const struct scenario scenarios[] = {
		{ "one-thread", one_thread },
		{ "many-threads", many_threads },
		{ "short-threads", short_threads },
		{ "span-flood", span_flood },
		{ "handlers", handlers },
		{ "held-up", held_up },
		{ "forks", forks },
		{ "crash", crash },
		{ "unloading", unloading },
		{ "no-descriptors", no_descriptors },
		{ "list-descriptors", list_descriptors },
		{ "scribble", scribble },
		{ 0 },
	};
	return scenario_main(scenarios, argc, argv);
}
