#include "analyze/model/meter.h"

#include <stdlib.h>

struct meter *meter_new(enum series_kind kind, int32_t pid, uint64_t key)
{
	struct meter *meter = malloc(sizeof(*meter));
	if (!meter)
		return NULL;
	*meter = (struct meter){ .kind = kind, .pid = pid, .key = key, .change.is_first = true };
	memset(meter->totals, -1, sizeof(meter->totals));
	figures_forget(meter->change.figures, FIGURES);
	figures_forget(meter->shares, SYSTEM_TIMES);
	return meter;
}

void meter_free(struct meter *meter)
{
	held_free(&meter->labels);
	free(meter);
}

static void take_total(struct meter *meter, int figure, int64_t total)
{
	int64_t before = meter->totals[figure];
	if (total < 0)
		meter->change.figures[figure] = NAN;
	else
		figure_add(&meter->change.figures[figure],
			   before < 0 || total < before ? 0 : (double)(total - before));

	/* A process's split into user and system time can swing back, and must not count twice. */
	meter->totals[figure] =
		meter->kind == SERIES_PROCESS && total >= 0 ? MAX(total, before) : total;
}

bool meter_read(struct meter *meter, const struct run *event, const int *fields, bool is_partial)
{
	bool any = false;
	for (int i = 0; i < FIGURES; i++) {
		struct kerf_value value = group_value(event->group, fields[i], event->event);
		bool is_known = value_is_integer(&value);
		any |= is_known;
		if (fields[i] < 0 || (is_partial && !is_known))
			continue;
		if (i < series_layouts[meter->kind].levels)
			take_total(meter, i, value_integer(&value, -1));
		else
			meter->change.figures[i] = is_known ? (double)value_real(&value) : NAN;
	}
	meter->read_ns = run_time(event);
	return any;
}

void meter_reset(struct meter *meter)
{
	for (int i = 0; i < series_layouts[meter->kind].levels; i++)
		meter->change.figures[i] *= 0; /* unknown stays so */
	meter->change.is_first = meter->is_pending = false;
	meter->before_ns = meter->read_ns;
}
