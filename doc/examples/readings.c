/* Writes a trace, and reads one column back. Build: cc readings.c $(pkg-config --cflags --libs
 * kerf-file) */
#include <kerf-file.h>
#include <stdio.h>
#include <string.h>

enum {
	SENSOR,
	CELSIUS
};

static int write_trace(const char *path, struct kerf_err *err)
{
	static const struct kerf_field fields[] = {
		[SENSOR] = { .name = "sensor", .kind = KERF_UNSIGNED, .role = KERF_KEY },
		[CELSIUS] = { .name = "celsius", .kind = KERF_FLOAT, .role = KERF_GAUGE },
	};
	struct kerf_type description = { .name = "reading", .fields = fields, .field_count = 2 };
	const struct kerf_type *type;
	struct kerf_writer *writer;
	int r = kerf_writer_open(path, 0, &writer, err);
	if (r < 0)
		return r;

	r = kerf_writer_add_type(writer, &description, &type, err);
	for (int i = 0; r == 0 && i < 3; i++) {
		struct kerf_value values[] = { { .kind = KERF_UNSIGNED, .u = i % 2 },
					       { .kind = KERF_FLOAT, .f = 21.5 + i } };
		r = kerf_writer_add(writer, type, i * 1000000000LL, NULL, values, err);
	}
	int closed = kerf_writer_close(writer, r < 0 ? NULL : err);
	return r < 0 ? r : closed;
}

static bool wants(void *name, const struct kerf_type *type, int field)
{
	return !strcmp(type->name, name) && field != SENSOR;
}

static int read_trace(const char *path, struct kerf_err *err)
{
	struct kerf_reader *reader;
	const struct kerf_batch *batch;
	double warmest = -273.15;
	int count = 0, r = kerf_reader_open(path, &reader, err);
	if (r < 0)
		return r;

	kerf_reader_select(reader, wants, "reading");
	while ((r = kerf_reader_next_batch(reader, &batch, err)) > 0)
		for (uint32_t group = 0; group < kerf_batch_groups(batch); group++) {
			const struct kerf_column *column = kerf_batch_column(batch, group, CELSIUS);
			for (uint32_t i = 0; column && i < kerf_batch_group_rows(batch, group);
			     i++) {
				struct kerf_value value = { .kind = KERF_FLOAT,
							    .u = column->cells[i] };
				if (column->present && !column->present[i])
					continue;
				warmest = value.f > warmest ? value.f : warmest;
				count++;
			}
		}
	kerf_reader_close(reader);
	printf("%d readings, the warmest %g\n", count, warmest);
	return r;
}

int main(int argc, char **argv)
{
	struct kerf_err err = { "usage: readings FILE" };
	if (argc == 2 && write_trace(argv[1], &err) == 0 && read_trace(argv[1], &err) == 0)
		return 0;
	fprintf(stderr, "%s\n", err.message);
	return 1;
}
