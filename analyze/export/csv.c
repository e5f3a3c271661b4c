/* A folder with a table for each type of event, one of the processes, and one of any losses. */
#include "analyze/export/sheets.h"
#include "analyze/view/render.h"

/* Without values, it has the columns' names. */
static int put_line(struct sheets *sheets, struct sheet *sheet, const struct relation *r,
		    const struct kerf_value *values)
{
	size_t start = sheet->rows.len;
	for (size_t i = tables_first_column(sheets->export->tables); i < r->column_count; i++) {
		struct kerf_value cell = values ? values[i] : value_string(r->columns[i].name);
		render_csv(&sheet->rows, &cell);
		buffer_byte(&sheet->rows, i + 1 < r->column_count ? ',' : '\n');
	}
	return sheets_end_row(sheets, sheet, start);
}

static int start_sheet(struct sheets *sheets, const struct relation *r, struct sheet **ret)
{
	AUTO(buffer_free) struct buffer path = { 0 };
	buffer_printf(&path, "%s/%s.csv", sheets->export->folder, r->name);
	TRY(sheets_add(sheets, r->place, &path, ret));
	return put_line(sheets, *ret, r, NULL);
}

static int put_row(void *context, const struct tuple *row)
{
	struct sheets *sheets = context;
	struct sheet *sheet = sheets_find(sheets, row->relation->place);
	TRY(sheet ? 0 : start_sheet(sheets, row->relation, &sheet));
	sheets->export->count += row->relation->kind == &event_rows;
	return put_line(sheets, sheet, row->relation, row->values);
}

static bool is_wanted(const struct relation *r)
{
	return r->kind == &process_rows || r->kind == &loss_rows;
}

static int write_tables(struct export *e)
{
	AUTO(sheets_free) struct sheets sheets = { .export = e };
	struct tabulator t = { e->tables, .wants = is_wanted, .put = put_row, &sheets, e->err };
	struct sheet *processes;
	TRY(start_sheet(&sheets, schema_find(&e->tables->schema, process_rows.name), &processes));
	for (size_t i = 0; i < e->input->count; i++)
		TRY(tabulator_run(&t, i));
	return sheets_flush(&sheets);
}

const struct exporter csv_exporter = { "csv", true, write_tables, true };
