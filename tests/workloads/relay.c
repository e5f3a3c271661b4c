/* Writes a trace on the writer's thread, and reads it on the reader's: relay FILE */
#include <kerf-file.h>
#include <stdio.h>

#define EVENTS 600000

static struct kerf_err err;

static int write_all(const char *path)
{
	static const struct kerf_field fields[] = {
		{ .name = "key", .kind = KERF_UNSIGNED, .role = KERF_KEY },
		{ .name = "n", .kind = KERF_SIGNED }
	};
	const struct kerf_type *type = NULL;
	struct kerf_writer *writer;
	int r = kerf_writer_open(path, KERF_WRITE_THREAD, &writer, &err);
	if (r < 0)
		return r;
	/* Types come and checkpoints are made while blocks are on their way. */
	for (int n = 0; r == 0 && n < EVENTS; n++) {
		struct kerf_value values[] = { { .kind = KERF_UNSIGNED, .u = (unsigned)n % 7 },
					       { .kind = KERF_SIGNED, .i = n } };
		if (n % 20000 == 0) {
			kerf_writer_checkpoint(writer);
			r = kerf_writer_flush(writer, n - 1, &err)
				    ?: kerf_writer_add_type(
					       writer,
					       &(struct kerf_type){ .name = "#a[%u] = %d",
								    .fields = fields,
								    .field_count = 2 },
					       &type, &err);
		}
		r = r ?: kerf_writer_add(writer, type, n, NULL, values, &err);
	}
	int closed = kerf_writer_close(writer, r < 0 ? NULL : &err);
	return r ?: closed;
}

/* It may close the reader while blocks are being decoded. */
static int read_some(const char *path, int count)
{
	struct kerf_reader *reader;
	const struct kerf_event *event;
	int n = 0;
	if (kerf_reader_open(path, &reader, &err) < 0)
		return -1;
	while (n < count && kerf_reader_next(reader, &event, &err) > 0 && event->values[1].i == n)
		n++;
	kerf_reader_close(reader);
	return n == count ? 0 : -1;
}

int main(int argc, char **argv)
{
	if (argc == 2 && write_all(argv[1]) == 0 && read_some(argv[1], EVENTS) == 0 &&
	    read_some(argv[1], EVENTS / 10) == 0)
		return 0;
	fprintf(stderr, "relay: it fails: %s\n", err.message);
	return 1;
}
