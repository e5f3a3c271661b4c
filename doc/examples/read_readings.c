/* Reads one column: read_readings FILE. Build with: pkg-config --cflags --libs kerf-file */
#include <errno.h>
#include <kerf-file.h>
#include <stdio.h>
#include <string.h>

struct summary {
	int count;
	double warmest;
};

static bool wants(void *name, const struct kerf_type *type, int field)
{
	return !strcmp(type->name, "reading") &&
	       (field < 0 || (!strcmp(type->fields[field].name, name) &&
			      type->fields[field].kind == KERF_FLOAT));
}

static void add_column(struct summary *summary, const struct kerf_column *column, uint32_t rows)
{
	for (uint32_t row = 0; column && column->cells && row < rows; row++) {
		uint32_t cell = column->index ? column->index[row] : row;
		struct kerf_value value = { .kind = KERF_FLOAT, .u = column->cells[cell] };
		if (column->present && !column->present[cell])
			continue;
		if (!summary->count++ || value.f > summary->warmest)
			summary->warmest = value.f;
	}
}

static void add_batch(struct summary *summary, const struct kerf_batch *batch)
{
	for (uint32_t group = 0; group < kerf_batch_groups(batch); group++)
		for (uint32_t field = 0; field < kerf_batch_group_type(batch, group)->field_count;
		     field++)
			add_column(summary, kerf_batch_column(batch, group, field),
				   kerf_batch_group_rows(batch, group));
}

int main(int argc, char **argv)
{
	struct kerf_err err = { "usage: read_readings FILE" };
	struct summary summary = { 0 };
	struct kerf_reader *reader;
	const struct kerf_batch *batch;
	int r, status = 0;
	if (argc != 2 || kerf_reader_open(argv[1], &reader, &err) < 0) {
		fprintf(stderr, "%s\n", err.message);
		return 2;
	}

	kerf_reader_select(reader, wants, "celsius");
	while (status != 2 && (r = kerf_reader_next_batch(reader, &batch, &err)) != 0) {
		if (r < 0) {
			/* The reader goes on behind damage. */
			fprintf(stderr, "%s %s\n", argv[1], err.message);
			status = r == -EBADMSG ? 3 : 2;
		} else if (!kerf_batch_is_checkpoint(batch)) {
			add_batch(&summary, batch);
		}
	}
	kerf_reader_close(reader);
	if (summary.count)
		printf("%d readings, the warmest %g\n", summary.count, summary.warmest);
	return status;
}
