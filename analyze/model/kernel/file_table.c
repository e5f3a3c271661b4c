#include "analyze/model/kernel/file_table.h"

#include "format/cleanup.h"

struct path_text *path_text_new(const char *text, size_t size)
{
	struct path_text *path = malloc(sizeof(*path) + size);
	if (path) {
		*path = (struct path_text){ 1, (uint32_t)size };
		memcpy(path->text, size ? text : "", size);
	}
	return path;
}

static struct path_text *path_text_hold(struct path_text *path)
{
	if (path)
		path->refs++;
	return path;
}

void path_text_release(struct path_text *path)
{
	if (path && !--path->refs)
		free(path);
}

static void drop(struct file_table *table, struct file_entry *entry)
{
	slots_remove(&table->entries, hash_word(0, (uint64_t)entry->fd), entry);
	path_text_release(entry->path);
	free(entry);
}

void file_table_clear(struct file_table *table)
{
	size_t at = 0;
	for (struct file_entry *entry; (entry = slots_next(&table->entries, &at));) {
		path_text_release(entry->path);
		free(entry);
	}
	slots_free(&table->entries);
	*table = (struct file_table){ 0 };
}

struct file_entry *file_table_find(const struct file_table *table, int64_t fd)
{
	const struct slot *slot =
		table ? slots_find(&table->entries, hash_word(0, (uint64_t)fd)) : NULL;
	return slot ? slot->item : NULL;
}

bool file_table_set(struct file_table *table, int64_t fd, struct path_text *path,
		    bool closes_on_exec)
{
	struct file_entry *old = file_table_find(table, fd);
	AUTO_FREE struct file_entry *entry =
		path && fd == (int32_t)fd ? malloc(sizeof(*entry)) : NULL;
	if (entry && !slots_add(&table->entries, hash_word(0, (uint64_t)fd), entry))
		return false;
	bool fits = entry || !path || fd != (int32_t)fd;
	if (entry)
		*TAKE_PTR(entry) =
			(struct file_entry){ path_text_hold(path), (int32_t)fd, closes_on_exec };
	if (old)
		drop(table, old);
	return fits;
}

bool file_table_copy(struct file_table *to, const struct file_table *from)
{
	size_t at = 0;
	for (const struct file_entry *entry; (entry = slots_next(&from->entries, &at));)
		if (!file_table_set(to, entry->fd, entry->path, entry->closes_on_exec))
			return false;
	return true;
}

void file_table_close_range(struct file_table *table, int64_t first, int64_t last,
			    bool only_on_exec)
{
	size_t at = 0;
	for (struct file_entry *entry; (entry = slots_next(&table->entries, &at));) {
		if (entry->fd < first || entry->fd > last)
			continue;
		entry->closes_on_exec = true;
		if (!only_on_exec) {
			drop(table, entry);
			at--; /* another may have moved into its place */
		}
	}
}

void file_table_execute(struct file_table *table)
{
	size_t at = 0;
	for (struct file_entry *entry; (entry = slots_next(&table->entries, &at));)
		if (entry->closes_on_exec) {
			drop(table, entry);
			at--;
		}
}
