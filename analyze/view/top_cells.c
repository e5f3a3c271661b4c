#include "analyze/view/top_cells.h"

#include <stdio.h>

#include "analyze/view/render.h"

const struct top_column top_columns[] = {
	{ "pid", "pid", "id", ROW_PID, 0 },
	{ "processes", "procs", NULL, OWN_PROCESSES, 0 },
	{ "min", "min", "%", ROW_MIN, 0 },
	{ "mean", "mean", "%", OWN_CPU, 0 },
	{ "max", "max", "%", ROW_MAX, 0 },
	{ "usr", "usr", "%", OWN_USER, 1 },
	{ "sys", "sys", "%", OWN_SYSTEM, 1 },
	{ "nice", "nice", NULL, OWN_NICE, 6 },
	{ "runq", "runq", "%", OWN_RUNQ, 1 },
	{ "iow", "iow", "%", OWN_IOWAIT, 3 },
	{ "swap", "swap", "%", OWN_SWAP, 8 },
	{ "vcx", "vcx", NULL, OWN_VOLUNTARY, 5 },
	{ "icx", "icx", NULL, OWN_INVOLUNTARY, 5 },
	{ "rss", "rss", "bytes", OWN_RSS, 2 },
	{ "ctime", "ctime", "%", OWN_CHILDREN, 7 },
	{ "thrd", "thrd", NULL, OWN_THREADS, 4 },
	{ "sam", "sam", NULL, ROW_SAMPLES, 4 },
	{ "read_bytes", "read", "bytes", OWN_READ, 2 },
	{ "write_bytes", "write", "bytes", OWN_WRITTEN, 2 },
	{ 0 },
};

bool top_column_applies(const struct top_column *column, unsigned by, unsigned kinds)
{
	if (column->figure == OWN_READ || column->figure == OWN_WRITTEN)
		return kinds >> SERIES_DISK & 1;
	if (column->figure == ROW_PID || column->figure == OWN_NICE)
		return !by;
	return by || column->figure != OWN_PROCESSES;
}

struct short_text top_show(double number, const char *unit)
{
	struct short_text out = { "-" };
	unit = unit ?: "";
	if (isnan(number))
		return out;
	if (!strcmp(unit, "ns"))
		return units_show(number, unit);

	bool is_size = !strncmp(unit, "bytes", 5), is_plain = *unit == '%' || !strcmp(unit, "id");
	const char *prefix = is_size ? " KMGTPE" : " kMGTPE";
	for (; !is_plain && prefix[1] &&
	       fabs(number) >= (is_size || *prefix != ' ' ? 999.5 : 99999.5);
	     prefix++)
		number /= is_size ? 1024 : 1000;
	bool has_decimal = *unit == '%'
				   ? number < 999.95
				   : fabs(number) < 99.95 &&
					     (*prefix != ' ' ||
					      (!is_size && fabs(number - round(number)) >= 0.05));
	snprintf(out.text, sizeof(out.text), "%.*f%.*s", has_decimal, number, *prefix != ' ',
		 prefix);
	return out;
}

struct short_text top_cell(const struct digest_row *row, const struct top_column *column)
{
	struct short_text out = { "" };
	if (column->figure == ROW_PID && (row->kind == ROW_BRIEF || row->kind == ROW_OTHERS))
		snprintf(out.text, sizeof(out.text), "×%.20s",
			 top_show(row->figures[OWN_PROCESSES], NULL).text);
	else if (row->kind != ROW_UNEXPLAINED || !isnan(row->figures[column->figure]))
		return top_show(row->figures[column->figure], column->unit);
	return out;
}

struct short_text top_vital_title(const struct vital *vital)
{
	struct short_text out;
	snprintf(out.text, sizeof(out.text), "%s%s", vital->name,
		 vital->form == VITAL_RATE ? "/s" : "");
	return out;
}

void top_put_name_title(struct buffer *out, unsigned by)
{
	const char *gap = "";
	for (enum label label = 0; label < LABELS; label++)
		if ((by ?: 1u << LABEL_NAME) >> label & 1) {
			buffer_printf(out, "%s%s", gap, label_names[label]);
			gap = " ";
		}
}

void top_put_name(struct buffer *out, const struct digest_row *row, unsigned by)
{
	const char *gap = "";
	if (!row->series)
		buffer_text(out, row->kind == ROW_OTHERS ? "(others)" : "(unexplained)");
	for (enum label label = 0; row->series && label < LABELS; label++)
		if ((by ?: 1u << LABEL_NAME) >> label & 1) {
			struct kerf_value value = series_label(row->series, label);
			buffer_text(out, gap);
			if (value.kind == KERF_ABSENT)
				buffer_text(out, "(unknown)");
			else
				render_readable(out, &value, NULL);
			gap = " ";
		}
}

void top_put_device(struct buffer *out, const struct time_series *series)
{
	struct kerf_value name = series_label(series, LABEL_NAME);
	buffer_text(out, vital_kind_names[series->kind]);
	if (name.kind != KERF_ABSENT) {
		buffer_byte(out, ' ');
		render_readable(out, &name, NULL);
	}
}

struct short_text top_time(const struct wall *wall, int64_t time_ns, int64_t step_ns)
{
	struct short_text out, iso = wall ? wall_show(wall, time_ns) : (struct short_text){ "" };
	int decimals = step_ns >= 5 * NS_PER_S ? 0 : step_ns >= 90 * NS_PER_MS ? 1 : 3;
	const char *of_day = strchr(iso.text, 'T');
	if (of_day)
		snprintf(out.text, sizeof(out.text), "%.*s", 8 + !!decimals + decimals, of_day + 1);
	else
		snprintf(out.text, sizeof(out.text), "%.*f s", decimals,
			 (double)time_ns / NS_PER_S);
	return out;
}
