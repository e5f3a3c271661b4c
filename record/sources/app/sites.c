#include "record/sources/app/sites.h"

#include <stdio.h>

#include "format/catalog.h"
#include "format/cleanup.h"
#include "format/units.h"
#include "libtrace/emit/kerf.h"
#include "libtrace/emit/protocol.h"
#include "libtrace/state/statement.h"

#define MAX_COMPLAINTS 20
#define MAX_FIELD_NAME 64

/* A type while it is put together. */
struct draft {
	struct kerf_type type;
	struct kerf_field fields[CONVERSION_MAX_ARGUMENTS];
	char field_names[CONVERSION_MAX_ARGUMENTS][MAX_FIELD_NAME];
	struct kerf_attribute attributes[5];
	char name[MAX_FORMAT_BYTES + 16], span[MAX_FORMAT_BYTES + 1], location[MAX_FILE_BYTES + 16];
	struct kerf_err problem;
};

void sites_free(struct sites *sites)
{
	struct site *site = sites->table;
	HASH_CLEAR(hh, sites->table);
	for (struct site *next; site; site = next) {
		next = site->hh.next;
		free(site);
	}
}

static void add_attribute(struct draft *d, const char *name, const char *value)
{
	d->attributes[d->type.attribute_count++] = (struct kerf_attribute){ name, value };
}

/* The word in "word=%d", also before a quote or 0x; its length is 0 where there is none. */
static struct kerf_value label_before(const char *format, const char *conversion)
{
	const char *end = conversion;
	if (end - format > 2 && !strncmp(end - 2, "0x", 2))
		end -= 2;
	else if (end > format && (end[-1] == '"' || end[-1] == '\''))
		end--;
	if (end == format || *--end != '=')
		return value_string("");

	const char *start = end;
	while (start > format && scan_is_name_char(start[-1]))
		start--;
	bool usable = end - start < MAX_FIELD_NAME - 8 && !(*start >= '0' && *start <= '9');
	return value_text(start, usable ? (size_t)(end - start) : 0);
}

static void name_field(struct draft *d, struct kerf_value label)
{
	uint32_t place = d->type.field_count;
	char *name = d->field_names[place];
	if (label.size)
		snprintf(name, MAX_FIELD_NAME, "%.*s", (int)label.size, label.text);
	else
		snprintf(name, MAX_FIELD_NAME, "arg%u", place + 1);
	for (size_t len;
	     type_field(&d->type, name) >= 0 && (len = strlen(name)) < MAX_FIELD_NAME - 4;)
		snprintf(name + len, MAX_FIELD_NAME - len, "_%u", place + 1);
	d->fields[place].name = name;
}

static void add_field(struct draft *d, struct site *site, const struct conversion *c)
{
	static const uint8_t widths[] = { 8, 16, 32, 64, 64 };
	struct kerf_field *field = &d->fields[site->field_count];
	field->width = 64;
	if (c->letter == 'p') {
		field->kind = KERF_POINTER;
	} else if (c->letter == 'f') {
		field->kind = KERF_FLOAT;
	} else if (c->letter == 's' || c->letter == 'c') {
		field->kind = KERF_STRING;
	} else {
		field->kind = c->letter == 'u' ? KERF_UNSIGNED : KERF_SIGNED;
		field->width = widths[c->size];
	}
	if (field->kind <= KERF_FLOAT)
		field->unit = unit_of_name(field->name, strlen(field->name));

	site->fields[site->field_count].letter = c->letter;
	site->fields[site->field_count].spare_bits = (uint8_t)(64 - field->width);
	d->type.field_count = ++site->field_count;
}

/* key_fields is negative for a plain event, whose first pointer says what it is about. */
static void add_fields(struct draft *d, struct site *site, const char *format, int key_fields)
{
	bool keyed = key_fields >= 0;
	struct conversion c;
	for (const char *rest = format; kerf_conversion_next(&rest, &c);) {
		uint32_t place = site->field_count;
		name_field(d, key_fields < 0 ? label_before(format, c.start) : value_string(""));
		add_field(d, site, &c);
		if ((int)place < key_fields || (c.letter == 'p' && !TAKE(keyed, true)))
			d->fields[place].role = KERF_KEY;
	}
}

/* A span is named by the words before its first field. */
static void name_span(struct draft *d, const struct site_description *from)
{
	const char *format = from->format;
	snprintf(d->span, sizeof(d->span), "%.*s", (int)format_stem(format, strlen(format)),
		 format);

	bool begins = from->kind == KERF_SITE_BEGIN_ || from->kind == KERF_SITE_SCOPE_;
	snprintf(d->name, sizeof(d->name), "%s:%s", begins ? "begin" : "end",
		 from->kind == KERF_SITE_LEAVE_ ? d->span : format);
	add_attribute(d, begins ? "begins" : "ends", d->span);
	if (from->kind == KERF_SITE_SCOPE_)
		add_attribute(d, "scope", "");
}

/* An application's event must not pass for one of the recorder's. */
static bool is_reserved(const char *format)
{
	static const char *const prefixes[] = { "kerf:", "proc:",    "thread:",
						"sys:",	 "counter:", "emit:" };
	for (size_t i = 0; i < COUNT_OF(prefixes); i++)
		if (!strncmp(format, prefixes[i], strlen(prefixes[i])) &&
		    scan_is_name_char(format[strlen(prefixes[i])]))
			return true;
	return false;
}

static int draft_type(struct draft *d, struct site *site, const struct site_description *from,
		      struct kerf_err *err)
{
	const char *format = from->format;
	d->type = (struct kerf_type){ .name = *format ? format : "(empty)",
				      .fields = d->fields,
				      .attributes = d->attributes };
	snprintf(d->location, sizeof(d->location), "%s:%u", from->file, from->line);
	add_attribute(d, "source", APP_SOURCE);
	add_attribute(d, "location", d->location);
	if (from->kind != KERF_SITE_EVENT_) {
		name_span(d, from);
		d->type.name = d->name;
	} else if (is_reserved(format)) {
		snprintf(d->name, sizeof(d->name), "app:%s", format);
		d->type.name = d->name;
	}
	if (from->kind == KERF_SITE_LEAVE_)
		return 0;

	const char *fault =
		from->format_cut ? "it is longer than 1024 bytes" : kerf_conversion_fault(format);
	int key_fields = -1;
	if (fault) {
		error_describe(&d->problem, EINVAL, "%s; it is recorded without its arguments",
			       fault);
	} else if (from->kind == KERF_SITE_EVENT_ && *format == '#') {
		key_fields = statement_check(format, true, &d->problem);
		if (key_fields == -ENOMEM)
			return kerf_no_memory(err);
		if (key_fields < 0)
			error_describe(&d->problem, EINVAL, "%s; it is recorded as a plain event",
				       d->problem.message);
	}
	if (*d->problem.message)
		add_attribute(d, "problem", d->problem.message);
	if (!fault)
		add_fields(d, site, format, key_fields);
	return 0;
}

static int add_type(struct sites *sites, struct site *site, const struct site_description *from,
		    struct kerf_err *err)
{
	struct draft d = { 0 };
	TRY(draft_type(&d, site, from, err));
	if (*d.problem.message && sites->complaints++ < MAX_COMPLAINTS)
		message_say("%s: bad format \"%.200s\": %s", d.location, from->format,
			    d.problem.message);

	/* The events of a site that gets no type are counted as lost. */
	int r = kerf_writer_add_type(sites->recorder->writer, &d.type, &site->type, err);
	if (r != -E2BIG && r != -EINVAL)
		return r;
	error_describe(&d.problem, -r, "the KERF() events of some formats are lost: %s",
		       err->message);
	return recorder_warn(sites->recorder, "no type", d.problem.message, err);
}

int sites_define(struct sites *sites, const struct site_description *from, const struct site **ret,
		 struct kerf_err *err)
{
	static const struct site one_too_many = { .is_unparsed = true };
	char key[1 + MAX_FORMAT_BYTES + 1];
	unsigned len = (unsigned)snprintf(key, sizeof(key), "%c%s",
					  '0' + 2 * from->kind + from->format_cut, from->format);
	struct site *found;
	HASH_FIND(hh, sites->table, key, len, found);
	if (found || HASH_COUNT(sites->table) > KERF_MAX_TYPES) {
		*ret = found ?: &one_too_many;
		return 0;
	}

	AUTO_FREE struct site *site = calloc(1, sizeof(*site) + len);
	if (!site)
		return kerf_no_memory(err);
	if ((site->is_text = from->kind == KERF_SITE_TEXT_))
		site->fields[site->field_count++].letter = 's';
	else
		TRY(add_type(sites, site, from, err));
	memcpy(site->key, key, len);
	HASH_ADD_KEYPTR(hh, sites->table, site->key, len, site);
	if (!site->hh.tbl)
		return kerf_no_memory(err);
	*ret = TAKE_PTR(site);
	return 0;
}

/* 1 for a sound statement. Texts are without number, so only the first bad one is reported. */
static int check_text(struct sites *sites, const struct kerf_value *text, struct kerf_err *err)
{
	char copy[MAX_STRING_BYTES + 16];
	struct kerf_err problem;
	if (!text->size || text->text[0] != '#')
		return 0;
	snprintf(copy, sizeof(copy), "%.*s", (int)text->size, text->text);
	int r = statement_check(copy, false, &problem);
	if (r != -EINVAL)
		return r < 0 ? kerf_no_memory(err) : 1;

	error_describe(&problem, EINVAL,
		       "kerf_emit: bad statement \"%.200s\": %s; it is recorded as a plain event",
		       copy, problem.message);
	return recorder_warn(sites->recorder, "bad statement", problem.message, err);
}

int sites_type_of_text(struct sites *sites, const struct kerf_value *text,
		       const struct kerf_type **ret, struct kerf_err *err)
{
	static const struct kerf_field field = FIELD("text", KERF_STRING, KERF_PLAIN, NULL);
	int is_statement = check_text(sites, text, err);
	if (is_statement < 0)
		return is_statement;

	const struct kerf_type **type = is_statement ? &sites->statement : &sites->text;
	int r = *type ? 0
		      : recorder_add_type(sites->recorder, APP_SOURCE,
					  is_statement ? STATEMENT_TYPE : "emit:text", &field, 1, 0,
					  type, err);
	*ret = *type;
	return r == -E2BIG ? 0 : r;
}
