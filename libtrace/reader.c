/* A reader: it takes blocks from the scanner, keeps the catalog, and queues what is wanted. */
#include "libtrace/reader.h"

#include <fcntl.h>
#include <stdio.h>

#include "format/cleanup.h"
#include "libtrace/damage.h"
#include "libtrace/decoders.h"
#include "libtrace/scanner.h"
#include "libtrace/tape.h"

struct known {
	bool asked;
	bool *fields; /* NULL for a type that is not wanted */
	uint64_t events;
};

struct kerf_reader {
	int own_fd;
	struct scanner scanner;
	bool scanned_all;
	struct decoders *decoders;
	struct catalog catalog;
	struct unpacker unpacker; /* for catalog blocks */
	char fact_prefix[16];

	bool (*wants)(void *context, const struct kerf_type *type, int field);
	void *context;
	struct digester digester;
	int64_t from_ns;
	bool keep_checkpoints, resuming, has_new_types;
	struct known *known; /* by type id */
	size_t known_capacity;

	struct kerf_totals totals;
	struct kerf_damage damage;

	/* For one event at a time. */
	struct runs runs;
	uint32_t left_in_run;
	bool in_batch;
	struct kerf_event event;
	struct kerf_value values[KERF_MAX_FIELDS];
};

void kerf_reader_close(struct kerf_reader *r)
{
	if (!r)
		return;
	decoders_free(r->decoders);
	scanner_close(&r->scanner);
	unpacker_free(&r->unpacker);
	catalog_free(&r->catalog);
	for (size_t i = 0; i < r->known_capacity; i++)
		free(r->known[i].fields);
	free(r->known);
	cleanup_close(&r->own_fd);
	free(r);
}

static int ask_about_types(struct kerf_reader *r, struct kerf_err *err)
{
	if (!ARRAY_RESERVE(r->known, r->known_capacity, r->catalog.type_count))
		return kerf_no_memory(err);
	for (size_t id = 0; id < r->catalog.type_count; id++) {
		const struct kerf_type *type = r->catalog.types[id];
		struct known *known = &r->known[id];
		if (!type || TAKE(known->asked, true) ||
		    (r->wants && !r->wants(r->context, type, -1)))
			continue;
		if (!(known->fields = malloc(type->field_count + 1)))
			return kerf_no_memory(err);
		for (uint32_t i = 0; i < type->field_count; i++)
			known->fields[i] = !r->wants || r->wants(r->context, type, (int)i);
	}
	r->has_new_types = false;
	return 0;
}

static int adopt_facts(struct kerf_reader *r, struct kerf_err *err)
{
	AUTO(buffer_free) struct buffer records = { 0 };
	size_t len = strlen(r->fact_prefix);
	for (size_t i = 0; len && i < r->catalog.fact_count; i++) {
		const struct fact *fact = &r->catalog.facts[i];
		if (!strncmp(fact->name, r->fact_prefix, len) && fact->name[len])
			TRY(catalog_encode_fact(&records, fact->name + len, &fact->held.value,
						err));
	}
	return catalog_decode(&r->catalog, records.data, records.len, err);
}

int reader_adopt_facts(struct kerf_reader *r, const char *prefix, struct kerf_err *err)
{
	snprintf(r->fact_prefix, sizeof(r->fact_prefix), "%s", prefix);
	return adopt_facts(r, err);
}

static int take_catalog(struct kerf_reader *r, struct job *job)
{
	struct cursor records;
	r->has_new_types = true;
	TRY(unpacker_open(&r->unpacker, r->scanner.body, r->scanner.header.body_bytes, &job->arena,
			  &job->err));
	TRY(unpacker_read(&r->unpacker, 0, r->unpacker.raw_bytes, &records, &job->err));
	TRY(catalog_decode(&r->catalog, records.base, records.len, &job->err));
	return adopt_facts(r, &job->err);
}

static void count_events(struct kerf_reader *r, const struct block_header *header, int sign)
{
	if (header->kind != BLOCK_EVENTS)
		return;
	r->totals.events += (uint64_t)((int64_t)sign * header->rows);
	r->totals.late += (uint64_t)((int64_t)sign * header->late);
	for (uint32_t i = 0; i < header->type_count; i++)
		r->known[header->counts[i].type].events +=
			(uint64_t)((int64_t)sign * header->counts[i].rows);
}

/* 1 if the job now holds a block to decode, 0 if the block is not wanted. */
static int take_rows(struct kerf_reader *r, struct job *job)
{
	const struct block_header *header = &r->scanner.header;
	struct wanted *wanted = ARENA_ARRAY(&job->arena, struct wanted, header->type_count);
	if (!wanted)
		return kerf_no_memory(&job->err);

	bool any = false;
	for (uint32_t i = 0; i < header->type_count; i++) {
		uint32_t id = header->counts[i].type;
		if (!(wanted[i].type = catalog_type(&r->catalog, id)))
			return kerf_fail(&job->err, EBADMSG, "the description of a type is lost");
		wanted[i].fields = r->known[id].fields;
		any |= wanted[i].fields != NULL;
	}
	if (header->primer && header->primer != r->catalog.primer_id)
		return kerf_fail(&job->err, EBADMSG, "the primer that it needs is lost");
	count_events(r, header, 1);
	if (block_is_checkpoint(header->kind))
		any &= TAKE(r->resuming, false) || r->keep_checkpoints ||
		       header->kind == BLOCK_RESUMPTION;
	else
		any &= header->last_ns >= r->from_ns && header->first_ns <= r->scanner.until_ns &&
		       !r->scanner.is_leaping;
	if (!any)
		return 0;

	job->header = *header;
	job->wanted = wanted;
	job->digester = r->digester;
	job->header.counts = (struct block_count *)arena_text(
		&job->arena, header->counts, header->type_count * sizeof(*header->counts));
	job->body = arena_text(&job->arena, r->scanner.body, header->body_bytes);
	size_t primer_bytes = header->primer ? r->catalog.primer.len : 0;
	job->unpacker.primer = cursor_over(
		arena_text(&job->arena, buffer_string(&r->catalog.primer), primer_bytes),
		primer_bytes);
	return job->header.counts && job->body && job->unpacker.primer.base
		       ? 1
		       : kerf_no_memory(&job->err);
}

/* Sets what would be lost with the scanner's block, should it not decode. */
static void note_block(struct kerf_reader *r, struct job *job)
{
	const struct block_header *header = &r->scanner.header;
	job->damage = (struct kerf_damage){
		.kind = KERF_DAMAGE_CORRUPT,
		.offset = r->scanner.block_offset,
		.bytes = (uint64_t)header->header_bytes + header->body_bytes,
		.events = header->kind == BLOCK_EVENTS ? header->rows : 0,
		.from_ns = header->first_ns,
		.until_ns = header->last_ns,
	};
	r->totals.recording = header->recording;
	r->totals.blocks++;
	r->totals.checkpoints += block_is_checkpoint(header->kind);
	r->totals.end_ns = MAX(r->totals.end_ns, header->floor_ns);
	r->totals.finished = r->scanner.finished;
}

/* Reads one block or stretch of damage. Returns 0 if the job has nothing to deliver. */
static int prepare(struct kerf_reader *r, struct job *job, bool only_catalog)
{
	int result = scanner_next(&r->scanner, &job->damage, &job->err);
	r->totals.bytes = r->scanner.offset;
	r->scanned_all = result == 0;
	if (result == -EBADMSG)
		job->err.message[0] = '\0';
	if (result <= 0)
		return result;

	enum block_kind kind = r->scanner.header.kind;
	if (only_catalog && kind != BLOCK_CATALOG) {
		scanner_hold(&r->scanner);
		return 0;
	}
	note_block(r, job);
	if (kind == BLOCK_CATALOG)
		return take_catalog(r, job);
	return kind == BLOCK_EVENTS || block_is_checkpoint(kind) ? take_rows(r, job) : 0;
}

static void submit(struct kerf_reader *r, struct job *job)
{
	/* In a part, a block without events may have been the state that it starts with. */
	if (job->result == -EBADMSG)
		r->resuming |= job->damage.events != 0 || catalog_fact(&r->catalog, PART_OF_FACT);
	else if (job->result < 0)
		r->scanned_all = true;
	if (job->result)
		decoders_submit(r->decoders);
}

/* Reads up to the first catalog, so that the facts are there, and queues any damage before it. */
static int read_first_facts(struct kerf_reader *r, struct kerf_err *err)
{
	struct job *job = decoders_vacancy(r->decoders);
	job->result = prepare(r, job, true);
	if (job->result < 0 && job->result != -EBADMSG)
		return kerf_fail(err, -job->result, "%s", job->err.message);
	submit(r, job);

	if (job->result && r->scanner.held && r->scanner.header.kind == BLOCK_CATALOG) {
		/* The block stays held: a fault in it is reported when it is read in its turn. */
		struct job early = { 0 };
		take_catalog(r, &early);
		arena_free(&early.arena);
	}
	return 0;
}

int kerf_reader_open_fd(int fd, struct kerf_reader **ret, struct kerf_err *err)
{
	struct kerf_reader *r = calloc(1, sizeof(*r));
	if (!r)
		return kerf_no_memory(err);
	r->own_fd = -1;
	r->from_ns = INT64_MIN;

	/* Reading ahead on a pipe would hold back blocks that have already come. */
	int result = scanner_open(&r->scanner, fd, err);
	if (result == 0)
		result = decoders_new(r->scanner.origin >= 0, &r->decoders, err);
	if (result == 0)
		result = read_first_facts(r, err);
	if (result < 0)
		kerf_reader_close(r);
	else
		*ret = r;
	return result;
}

int kerf_reader_open(const char *path, struct kerf_reader **ret, struct kerf_err *err)
{
	AUTO_CLOSE int fd = open(path, O_RDONLY | O_CLOEXEC);
	if (fd < 0)
		return kerf_fail(err, errno, "cannot be opened: %m");
	TRY(kerf_reader_open_fd(fd, ret, err));
	(*ret)->own_fd = TAKE_FD(fd);
	return 0;
}

void kerf_reader_select(struct kerf_reader *r,
			bool (*wants)(void *context, const struct kerf_type *type, int field),
			void *context)
{
	r->wants = wants;
	r->context = context;
}

void reader_set_wait(struct kerf_reader *r, int (*wait)(void *context, int fd), void *context)
{
	r->scanner.wait = wait;
	r->scanner.wait_context = context;
}

void reader_set_digest(struct kerf_reader *r,
		       void (*digest)(void *context, struct kerf_batch *batch, struct arena *arena),
		       void *context)
{
	r->digester = (struct digester){ digest, context };
}

void kerf_reader_window(struct kerf_reader *r, int64_t from_ns, int64_t until_ns)
{
	r->from_ns = from_ns;
	r->scanner.until_ns = until_ns;
}

int kerf_reader_seek(struct kerf_reader *r, int64_t time_ns, struct kerf_err *err UNUSED)
{
	int moved = scanner_seek(&r->scanner, time_ns);
	r->resuming |= moved > 0;
	return moved;
}

void kerf_reader_keep_checkpoints(struct kerf_reader *r)
{
	r->keep_checkpoints = true;
}

int kerf_reader_next_batch(struct kerf_reader *r, const struct kerf_batch **ret,
			   struct kerf_err *err)
{
	struct job *job;
	r->in_batch = false;
	for (;;) {
		if (r->has_new_types)
			TRY(ask_about_types(r, err));
		if (r->scanned_all || !(job = decoders_vacancy(r->decoders)))
			break;
		job->result = prepare(r, job, false);
		submit(r, job);
	}
	if (!(job = decoders_collect(r->decoders)))
		return 0;

	if (job->result == -EBADMSG) {
		count_events(r, &job->header, -1);
		r->resuming |= job->header.rows > 0;
		r->damage = job->damage;
		return damage_describe(&r->damage, job->err.message, err);
	}
	if (job->result < 0)
		return kerf_fail(err, -job->result, "%s", job->err.message);
	*ret = &job->batch;
	return 1;
}

/* Steps to the next run of a wanted type. */
static int next_run(struct kerf_reader *r, struct kerf_err *err)
{
	for (;;) {
		const struct run *run = r->in_batch ? runs_next(&r->runs) : NULL;
		if (run && run->group->columns) {
			r->left_in_run = run->count;
			return 1;
		}
		if (run)
			continue;

		const struct kerf_batch *batch = NULL;
		int result = kerf_reader_next_batch(r, &batch, err);
		if (!batch)
			return MIN(result, 0);
		runs_start(&r->runs, batch);
		r->in_batch = !batch->checkpoint;
	}
}

int kerf_reader_next(struct kerf_reader *r, const struct kerf_event **ret, struct kerf_err *err)
{
	int result = r->in_batch && r->left_in_run ? 1 : next_run(r, err);
	if (result <= 0)
		return result;

	const struct run *run = &r->runs.run;
	uint32_t place = run->count - r->left_in_run--, row = run->row + place;
	group_values(run->group, run->event + place, r->values);
	r->event = (struct kerf_event){
		.type = run->group->type,
		.time_ns = run->batch->times_ns[row],
		.origin = run->batch->origins[run->batch->origin_of[row]],
		.late = row < run->batch->late,
		.values = r->values,
	};
	*ret = &r->event;
	return 1;
}

const struct kerf_damage *kerf_reader_damage(const struct kerf_reader *r)
{
	return &r->damage;
}

const struct kerf_totals *kerf_reader_totals(const struct kerf_reader *r)
{
	return &r->totals;
}

uint32_t kerf_reader_type_count(const struct kerf_reader *r)
{
	return (uint32_t)r->catalog.type_count;
}

const struct kerf_type *kerf_reader_type(const struct kerf_reader *r, uint32_t id)
{
	return catalog_type(&r->catalog, id);
}

uint64_t kerf_reader_type_events(const struct kerf_reader *r, uint32_t id)
{
	return id < r->known_capacity ? r->known[id].events : 0;
}

const struct kerf_value *kerf_reader_fact(const struct kerf_reader *r, const char *name)
{
	return catalog_fact(&r->catalog, name);
}

const char *kerf_reader_fact_name(const struct kerf_reader *r, uint32_t place)
{
	return place < r->catalog.fact_count ? r->catalog.facts[place].name : NULL;
}
