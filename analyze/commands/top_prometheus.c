/* One summary of top in Prometheus's text format, in that project's base units. */
#include <ctype.h>
#include <stdio.h>

#include "analyze/commands/top.h"
#include "analyze/view/top_cells.h"
#include "format/text.h"

static const struct base_unit {
	const char *unit, *suffix;
	double scale;
} base_units[] = {
	{ "%", "_ratio", 0.01 },
	{ "ns", "_seconds", 1e-9 },
	{ "bytes", "_bytes", 1 },
	{ "/s", "_per_second", 1 },
	{ "bytes/s", "_bytes_per_second", 1 },
	{ NULL, "", 1 },
};

/* All the lines of one name stand together, after its description. */
struct family {
	struct buffer *out;
	char name[96], help[160];
	double scale;
	bool has_head;
};

static struct family family_of(struct buffer *out, const char *kind, const char *name,
			       const char *unit, const char *help)
{
	const struct base_unit *base = base_units;
	struct family f = { .out = out };
	while (base->unit && strcmp(base->unit, unit ?: "") != 0)
		base++;
	snprintf(f.name, sizeof(f.name), "kerf_%s_%s%s", kind, name, base->suffix);
	snprintf(f.help, sizeof(f.help), "%s", help);
	for (char *at = f.name; *at; at++)
		*at = isalnum((unsigned char)*at) ? *at : '_';
	f.scale = base->scale;
	return f;
}

static void put_label(struct buffer *labels, const char *name, struct kerf_value value)
{
	AUTO(buffer_free) struct buffer safe = { 0 };
	if (value.kind == KERF_ABSENT)
		return;
	render_readable(&safe, &value, NULL);
	buffer_printf(labels, "%s=\"", name);
	for (const char *at = buffer_string(&safe); *at; at++) {
		buffer_text(labels, *at == '"' || *at == '\\' ? "\\" : "");
		buffer_byte(labels, (uint8_t)*at);
	}
	buffer_text(labels, "\",");
	labels->failed |= safe.failed;
}

/* Each label ends with a comma. What is unknown has no line. */
static void put_line(struct family *f, struct buffer *labels, const char *stat, double number)
{
	size_t len = labels->len;
	if (isnan(number))
		return;
	if (!TAKE(f->has_head, true))
		buffer_printf(f->out, "# HELP %s %s\n# TYPE %s gauge\n", f->name, f->help, f->name);
	put_label(labels, "stat", value_string(stat));
	buffer_text(f->out, f->name);
	if (labels->len)
		buffer_printf(f->out, "{%.*s}", (int)labels->len - 1, labels->data);
	buffer_printf(f->out, " %.*g\n", number * f->scale < 1e6 ? 6 : 15, number * f->scale);
	f->out->failed |= labels->failed;
	labels->len = len;
}

static void put_spread(struct family *f, struct buffer *labels, struct spread spread)
{
	put_line(f, labels, "min", spread.min);
	put_line(f, labels, "avg", spread.mean);
	put_line(f, labels, "max", spread.max);
}

static void put_vital(const struct top *top, const struct vital *vital, struct buffer *out)
{
	AUTO(buffer_free) struct buffer labels = { 0 };
	const struct digest *d = &top->digest;
	char help[96];
	snprintf(help, sizeof(help), "The column %s of kerf top, over the samples of the window.",
		 vital->name);
	bool is_count = vital->field && !strcmp(vital->unit ?: "", "/s");
	struct family f = family_of(out, vital_kind_names[vital->kind],
				    is_count ? vital->field : vital->name, vital->unit, help);
	for (size_t i = 0; i < top->history.count; i++) {
		const struct time_series *series = top->history.series[i];
		if (series->kind != vital->kind || !vitals_apply(series, d->first, d->end, false))
			continue;
		labels.len = 0;
		put_label(&labels, "device", series_label(series, LABEL_NAME));
		put_spread(&f, &labels,
			   vital_spread(vital, &top->history, series, d->first, d->end));
	}
}

static void label_row(const struct digest *d, const struct digest_row *row, struct buffer *labels)
{
	static const char *const kinds[] = { "process", "brief", "group", "others" };
	unsigned by = row->series ? d->by ?: 1u << LABEL_NAME : 0;
	labels->len = 0;
	put_label(labels, "kind", value_string(kinds[row->kind]));
	for (enum label label = LABEL_NAME; label < LABELS; label++)
		if (by >> label & 1)
			put_label(labels, label_names[label], series_label(row->series, label));
	if (row->kind == ROW_PROCESS)
		buffer_printf(labels, "pid=\"%.0f\",", row->figures[ROW_PID]);
}

static void put_rows(const struct digest *d, struct buffer *out)
{
	static const struct {
		const char *name, *unit, *help;
		int figure;
	} figures[] = {
		{ "cpu", "%", "CPUs in use, over the samples of the window.", OWN_CPU },
		{ "runq", "%", "The share of the window spent waiting for a CPU.", OWN_RUNQ },
		{ "iowait", "%", "The share of the window spent waiting for a disk.", OWN_IOWAIT },
		{ "rss", "bytes", "Resident memory.", OWN_RSS },
	};
	AUTO(buffer_free) struct buffer labels = { 0 };
	for (size_t i = 0; i < COUNT_OF(figures); i++) {
		struct family f = family_of(out, "process", figures[i].name, figures[i].unit,
					    figures[i].help);
		for (const struct digest_row *row = d->rows; row < d->rows + d->count; row++) {
			const double *own = row->figures;
			label_row(d, row, &labels);
			if (figures[i].figure == OWN_CPU)
				put_spread(&f, &labels,
					   (struct spread){ own[ROW_MIN], own[OWN_CPU],
							    own[ROW_MAX] });
			else
				put_line(&f, &labels, NULL, own[figures[i].figure]);
		}
	}
}

int top_print_prometheus(struct top *top)
{
	AUTO(buffer_free) struct buffer out = { 0 }, none = { 0 };
	const struct sample *whole = &top->digest.whole;
	struct family window =
		family_of(&out, "window", "length", "ns", "How long the samples cover.");
	struct family lost =
		family_of(&out, "window", "lost_events", NULL,
			  "Events that these figures lack; inf for an unknown number.");
	put_line(&window, &none, NULL, (double)(whole->until_ns - whole->from_ns));
	put_line(&lost, &none, NULL, whole->lost.more ? INFINITY : (double)whole->lost.count);
	for (const struct vital *vital = vitals; vital->name; vital++)
		if (top->kinds >> vital->kind & 1)
			put_vital(top, vital, &out);
	put_rows(&top->digest, &out);
	return terminal_print(&out, &top->call->err);
}
