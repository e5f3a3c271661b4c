/*
 * Writes a trace of many processes: trees SHAPE COUNT FILE [SEED]
 *
 *	wide	One parent runs all the others, eight at a time.
 *	deep	Each is the parent of the next, and all live at once.
 *	build	make runs rules of sh, gcc, cc1 and as, eight at a time, with some serial steps.
 *
 * Each process has its own command line of 100 to 200 bytes, and four counters. A seed
 * changes only the times and amounts.
 */
#include <kerf-file.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define COUNT(array) (sizeof(array) / sizeof((array)[0]))
#define MS INT64_C(1000000)
#define JOBS 8
#define WORDS 10
#define FIRST_PID 100
#define RULES_BETWEEN_LINKS 5000

#define NUMBER(name_)                                  \
	{                                              \
		.name = (name_), .kind = KERF_UNSIGNED \
	}
#define TEXT(name_)                                  \
	{                                            \
		.name = (name_), .kind = KERF_STRING \
	}

static const struct kerf_field fork_fields[] = { NUMBER("child_pid"), NUMBER("child_tid") };
static const struct kerf_field exec_fields[] = {
	TEXT("comm"),  TEXT("filename"), { .name = "argv", .kind = KERF_ARRAY },
	NUMBER("uid"), TEXT("cgroup"),
};
static const struct kerf_field exit_fields[] = {
	NUMBER("exit_code"), NUMBER("cpu_ns"),	      NUMBER("user_ns"),    NUMBER("system_ns"),
	NUMBER("runq_ns"),   NUMBER("max_rss_bytes"), NUMBER("read_bytes"), NUMBER("write_bytes"),
};
static const struct kerf_field counter_fields[] = {
	{ .name = "name", .kind = KERF_STRING, .role = KERF_KEY },
	NUMBER("value"),
	NUMBER("enabled_ns"),
	NUMBER("running_ns"),
};

static const struct kerf_type *fork_type, *exec_type, *exit_type, *counter_type;
static struct kerf_writer *writer;
static struct kerf_err err;
static int32_t next_pid = FIRST_PID;
static uint64_t state;

static void check(int result)
{
	if (result < 0) {
		fprintf(stderr, "trees: %s\n", err.message);
		exit(2);
	}
}

static int64_t random_below(int64_t limit)
{
	state = state * UINT64_C(6364136223846793005) + UINT64_C(1442695040888963407);
	return (int64_t)(state >> 33) % limit;
}

static struct kerf_value number(int64_t value)
{
	return (struct kerf_value){ .kind = KERF_UNSIGNED, .u = (uint64_t)value };
}

static struct kerf_value text(const char *value)
{
	return (struct kerf_value){ .kind = KERF_STRING, .size = strlen(value), .text = value };
}

static const struct kerf_type *add_type(const char *name, const struct kerf_field *fields,
					size_t count, unsigned keyed_by)
{
	const struct kerf_type *type;
	struct kerf_type description = {
		.name = name, .fields = fields, .field_count = count, .keyed_by = keyed_by
	};
	check(kerf_writer_add_type(writer, &description, &type, &err));
	return type;
}

static void add(const struct kerf_type *type, int64_t time_ns, int32_t pid,
		const struct kerf_value *values)
{
	check(kerf_writer_add(writer, type, time_ns,
			      &(struct kerf_origin){ pid, pid, KERF_UNKNOWN }, values, &err));
}

static int32_t start(int32_t parent, const char *comm, int64_t time_ns)
{
	char filename[32], source[96], object[96];
	int32_t pid = next_pid++;
	int depth = pid * 7 % 44;
	const char *folders = "drivers/net/ethernet/vendor/family/chip/core";
	snprintf(filename, sizeof(filename), "/usr/bin/%s", comm);
	snprintf(source, sizeof(source), "../src/%.*s/unit_%d.c", depth, folders, pid);
	snprintf(object, sizeof(object), "objects/%.*s/unit_%d.o", depth, folders, pid);
	const struct kerf_value words[WORDS] = {
		text(comm),
		text("-DHAVE_CONFIG_H"),
		text("-I../src/include"),
		text("-O2"),
		text("-g"),
		text("-Wall"),
		text("-c"),
		text(source),
		text("-o"),
		text(object),
	};
	add(fork_type, time_ns, parent, (struct kerf_value[]){ number(pid), number(pid) });
	add(exec_type, time_ns + 1000, pid,
	    (struct kerf_value[]){ text(comm),
				   text(filename),
				   { .kind = KERF_ARRAY, .size = WORDS, .items = words },
				   number(1000),
				   text("/build.slice") });
	return pid;
}

static void end(int32_t pid, int64_t time_ns, int64_t cpu_ns)
{
	static const char *const names[] = { "task-clock", "page-faults", "context-switches",
					     "cpu-migrations" };
	for (size_t i = 0; i < COUNT(names); i++)
		add(counter_type, time_ns, pid,
		    (struct kerf_value[]){ text(names[i]), number(i ? random_below(5000) : cpu_ns),
					   number(cpu_ns), number(cpu_ns) });
	add(exit_type, time_ns, pid,
	    (struct kerf_value[]){ number(!random_below(1000)), number(cpu_ns),
				   number(cpu_ns - cpu_ns / 5), number(cpu_ns / 5),
				   number(random_below(cpu_ns / 20 + 1)),
				   number(4096 * (300 + random_below(20000))),
				   number(random_below(1 << 20)), number(random_below(1 << 18)) });
}

/* Each of these gives the time at which its job ends. */
static int64_t run_tool(int32_t parent, const char *comm, int64_t time_ns, int64_t length_ns)
{
	end(start(parent, comm, time_ns), time_ns + length_ns, length_ns * 9 / 10);
	return time_ns + length_ns + MS / 10;
}

static int64_t run_rule(int32_t make, int64_t time_ns)
{
	int32_t shell = start(make, "sh", time_ns), driver = start(shell, "gcc", time_ns + MS);
	time_ns = run_tool(driver, "cc1", time_ns + 2 * MS, 20 * MS + random_below(400 * MS));
	time_ns = run_tool(driver, "as", time_ns, 2 * MS + random_below(20 * MS));
	end(driver, time_ns, MS);
	end(shell, time_ns + MS / 10, MS / 2);
	return time_ns + MS / 5;
}

static int64_t run_jobs(int32_t parent, int32_t last_pid, int is_build)
{
	static const char *const tools[] = { "sed", "grep", "awk", "cat", "gzip" };
	int64_t free_ns[JOBS] = { 0 }, last_ns = MS;
	for (long job = 1; next_pid <= last_pid; job++) {
		int64_t *slot = free_ns;
		for (int i = 0; i < JOBS; i++)
			slot = free_ns[i] < *slot ? &free_ns[i] : slot;
		*slot = *slot ?: MS;
		if (is_build && job % RULES_BETWEEN_LINKS == 0) {
			last_ns = run_tool(parent, "ld", last_ns, 20000 * MS);
			for (int i = 0; i < JOBS; i++)
				free_ns[i] = last_ns;
		} else if (is_build && last_pid - next_pid >= 3) {
			*slot = run_rule(parent, *slot);
		} else {
			*slot = run_tool(parent, tools[random_below(COUNT(tools))], *slot,
					 MS + random_below(50 * MS));
		}
		last_ns = *slot > last_ns ? *slot : last_ns;
	}
	return last_ns;
}

static int64_t run_chain(int32_t root, int32_t last_pid)
{
	int64_t time_ns = MS;
	for (int32_t pid = root; pid < last_pid; time_ns += MS)
		pid = start(pid, pid % 2 ? "make" : "sh", time_ns);
	for (int32_t pid = last_pid; pid > root; pid--, time_ns += MS / 10)
		end(pid, time_ns, MS / 2 + random_below(MS / 2));
	return time_ns;
}

int main(int argc, char **argv)
{
	long count = argc == 4 || argc == 5 ? strtol(argv[2], NULL, 10) : 0;
	int is_deep = count && !strcmp(argv[1], "deep"),
	    is_build = count && !strcmp(argv[1], "build");
	if (count < 1 || count > 100000000 || !(is_deep || is_build || !strcmp(argv[1], "wide"))) {
		fputs("usage: trees wide|deep|build COUNT FILE [SEED]\n", stderr);
		return 2;
	}

	state = argc == 5 ? strtoull(argv[4], NULL, 10) : 0;
	struct kerf_value cpus = number(JOBS), command_pid = number(FIRST_PID);
	check(kerf_writer_open(argv[3], 0, &writer, &err));
	check(kerf_writer_set_fact(writer, "cpus", &cpus, &err));
	check(kerf_writer_set_fact(writer, "command_pid", &command_pid, &err));
	fork_type = add_type("proc:fork", fork_fields, COUNT(fork_fields), 0);
	exec_type = add_type("proc:exec", exec_fields, COUNT(exec_fields), 0);
	exit_type = add_type("proc:exit", exit_fields, COUNT(exit_fields), 0);
	counter_type = add_type("counter:read", counter_fields, COUNT(counter_fields), KERF_BY_PID);

	int32_t root = start(KERF_UNKNOWN, "make", 0), last_pid = (int32_t)(root + count - 1);
	end(root, is_deep ? run_chain(root, last_pid) : run_jobs(root, last_pid, is_build),
	    count * MS / 100);
	check(kerf_writer_close(writer, &err));
	return 0;
}
