#include "analyze/commands/picture.h"

#include <stdio.h>

/* Where standard output is no terminal. */
#define PLAIN_WIDTH 100

int picture_check(struct call *call, const char *path)
{
	const char *suffix = path ? strrchr(path, '.') : NULL;
	if (path && strcmp(path, "-") != 0 && (!suffix || strcasecmp(suffix, ".svg") != 0))
		return kerf_fail(&call->err, EINVAL,
				 "-o writes SVG, so its name must end in .svg, or be -");
	if (path && call->table.format != TABLE_TEXT)
		return kerf_fail(&call->err, EINVAL,
				 "-o writes a picture, and does not go with --json or --csv");
	return 0;
}

int picture_write(struct call *call, const char *path, const struct buffer *picture)
{
	struct buffer copy = *picture;
	TRY(buffer_check(picture, &call->err));
	if (!strcmp(path, "-"))
		return terminal_print(&copy, &call->err);

	FILE *file = fopen(path, "we");
	bool written = file && fwrite(picture->data, picture->len, 1, file);
	if ((file && fclose(file)) || !written)
		return kerf_fail(&call->err, errno, "cannot write %s: %m", path);
	return 0;
}

size_t picture_chart_width(const char *path)
{
	return path ? CHART_SVG_COLUMNS : chart_terminal_columns(terminal_columns() ?: PLAIN_WIDTH);
}

int picture_show_chart(struct call *call, const char *path, const struct chart *chart)
{
	AUTO(buffer_free) struct buffer out = { 0 };
	if (path)
		chart_draw_svg(&out, chart);
	else
		chart_draw_terminal(&out, chart, terminal_has_colour());
	return picture_write(call, path ?: "-", &out);
}
