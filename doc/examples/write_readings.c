/* Writes a trace: write_readings FILE. Build with: pkg-config --cflags --libs kerf-file */
#include <kerf-file.h>
#include <stdio.h>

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

int main(int argc, char **argv)
{
	struct kerf_err err = { "usage: write_readings FILE" };
	if (argc == 2 && write_trace(argv[1], &err) == 0)
		return 0;
	fprintf(stderr, "%s\n", err.message);
	return 1;
}
