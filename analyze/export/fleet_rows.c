/* One trace's files in a folder of tables. */
#include <ctype.h>
#include <math.h>
#include <stdio.h>
#include <sys/stat.h>
#include <time.h>

#include "analyze/export/fleet.h"
#include "analyze/export/sheets.h"
#include "analyze/model/hosts.h"
#include "analyze/view/render.h"

/* What Hive, Spark and DuckDB take for null. */
#define UNKNOWN_PART "__HIVE_DEFAULT_PARTITION__"
#define MOST_HOST_BYTES 80
#define PART_ENDING ".part"

struct shipment {
	const struct fleet *fleet;
	const struct receipt *receipt;
	struct tabulator tabulator;
	struct sheets sheets;
	struct buffer path, listed;
};

static void shipment_free(struct shipment *s)
{
	size_t at = 0;
	for (const struct sheet *sheet; (sheet = slots_next(&s->sheets.by_key, &at));)
		unlink(sheet->path);
	sheets_free(&s->sheets);
	buffer_free(&s->path);
	buffer_free(&s->listed);
}

static void put_host(struct buffer *path, struct kerf_value host)
{
	buffer_text(path, host.kind == KERF_STRING && host.size ? "/host=" : "/host=" UNKNOWN_PART);
	for (uint32_t i = 0; host.kind == KERF_STRING && i < MIN(host.size, MOST_HOST_BYTES); i++) {
		uint8_t byte = (uint8_t)host.text[i];
		buffer_printf(path,
			      byte < 0x80 && (isalnum(byte) || (byte && strchr("._-", byte)))
				      ? "%c"
				      : "%%%02X",
			      byte);
	}
}

static void put_date(struct buffer *path, const struct wall *wall)
{
	char text[40] = UNKNOWN_PART;
	time_t seconds = wall->count ? wall_at(wall, 0) / NS_PER_S : 0;
	struct tm day;
	if (wall->count && gmtime_r(&seconds, &day))
		strftime(text, sizeof(text), "%F", &day);
	buffer_printf(path, "/date=%s", text);
}

static int make_folder(struct shipment *s)
{
	const char *path = buffer_string(&s->path);
	return mkdir(path, 0700) < 0 && errno != EEXIST
		       ? kerf_fail(s->fleet->err, errno, "cannot make %s: %m", path)
		       : 0;
}

/* Until it is whole, a file has a name that the engines pass over. */
static int start_sheet(struct shipment *s, const struct tuple *row, uint64_t key,
		       struct sheet **ret)
{
	const struct replay *replay = s->tabulator.query.selection.replay;
	buffer_printf(&s->path, "%s/type=%s", s->fleet->folder, row->relation->name);
	TRY(make_folder(s));
	put_host(&s->path, hosts_name(replay->reader, row->host));
	TRY(make_folder(s));
	put_date(&s->path, &replay->trace->wall);
	TRY(make_folder(s));
	buffer_printf(&s->listed, "%s\n", buffer_string(&s->path) + strlen(s->fleet->folder) + 1);
	buffer_printf(&s->path, "/.%s.jsonl.zst" PART_ENDING, s->receipt->id);
	return sheets_add(&s->sheets, key, &s->path, ret);
}

/* Hosts of one name share their files. */
static int first_namesake(const struct kerf_reader *reader, int host)
{
	struct kerf_value name = hosts_name(reader, host), other;
	int first = 0;
	while (first < host && (other = hosts_name(reader, first), value_compare(&name, &other)))
		first++;
	return first;
}

static int put_row(void *context, const struct tuple *row)
{
	struct shipment *s = context;
	const struct relation *r = row->relation;
	uint64_t key =
		(uint64_t)r->place * MAX_HOSTS +
		(uint64_t)(row->host ? first_namesake(s->tabulator.query.selection.replay->reader,
						      row->host)
				     : 0);
	struct sheet *sheet = sheets_find(&s->sheets, key);
	TRY(sheet ? 0 : start_sheet(s, row, key, &sheet));

	struct buffer *out = &sheet->rows;
	size_t start = out->len;
	buffer_text(out, "{\"trace\":\"");
	buffer_text(out, s->receipt->id);
	buffer_byte(out, '"');
	for (size_t i = 0; i < r->column_count; i++) {
		const struct kerf_value *value = &row->values[i];
		if (value->kind == KERF_ABSENT)
			continue;
		buffer_byte(out, ',');
		render_json_text(out, r->columns[i].name, strlen(r->columns[i].name));
		buffer_byte(out, ':');
		if (value->kind == KERF_FLOAT && !isfinite(value->f))
			buffer_text(out, isnan(value->f) ? "\"NaN\""
					 : value->f < 0	 ? "\"-Infinity\""
							 : "\"Infinity\"");
		else
			render_json(out, value);
	}
	buffer_text(out, "}\n");
	return sheets_end_row(&s->sheets, sheet, start);
}

static int reveal(struct shipment *s)
{
	size_t at = 0;
	for (const struct sheet *sheet; (sheet = slots_next(&s->sheets.by_key, &at));) {
		const char *name = strrchr(sheet->path, '/');
		s->path.len = 0;
		buffer_printf(&s->path, "%.*s/%s.jsonl.zst", (int)(name - sheet->path), sheet->path,
			      s->receipt->id);
		if (rename(sheet->path, buffer_string(&s->path)) < 0)
			return kerf_fail(s->fleet->err, errno, "cannot write %s: %m",
					 buffer_string(&s->path));
	}
	return 0;
}

int fleet_write(const struct fleet *fleet, const struct receipt *receipt)
{
	char name[64];
	struct export e = { .err = fleet->err };
	AUTO(shipment_free)
	struct shipment s = { fleet,
			      receipt,
			      { fleet->tables, .put = put_row, &s, fleet->err },
			      .sheets = { &e, .compressor = ZSTD_createCCtx() } };
	if (!s.sheets.compressor)
		return kerf_no_memory(fleet->err);
	ZSTD_CCtx_setParameter(s.sheets.compressor, ZSTD_c_checksumFlag, 1);
	buffer_text(&s.listed, receipt->stamp);
	TRY(tabulator_run(&s.tabulator, receipt->which));
	TRY(sheets_flush(&s.sheets));
	TRY(fleet_revoke(fleet, receipt));
	TRY(reveal(&s));
	snprintf(name, sizeof(name), FLEET_BOOKS "/%s", receipt->id);
	return fleet_put_file(fleet, name, &s.listed);
}
