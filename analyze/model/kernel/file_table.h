/* One process's descriptors, and its working directory. */
#pragma once

#include "format/slots.h"
#include "format/value.h"

/* As a descriptor: the working directory. */
#define FILE_TABLE_CWD (-100)

struct path_text {
	size_t refs;
	uint32_t size;
	char text[];
};

/* NULL when memory ran out. */
struct path_text *path_text_new(const char *text, size_t size);
/* NULL is allowed. */
void path_text_release(struct path_text *path);

struct file_entry {
	struct path_text *path;
	int32_t fd;
	bool closes_on_exec;
};

/* Starts as { 0 }. */
struct file_table {
	struct slots entries;
};

void file_table_clear(struct file_table *table);
/* NULL where it is unknown. table may be NULL. */
struct file_entry *file_table_find(const struct file_table *table, int64_t fd);
/* It holds the path. With NULL, the descriptor becomes unknown. These two fail without memory. */
bool file_table_set(struct file_table *table, int64_t fd, struct path_text *path,
		    bool closes_on_exec);
bool file_table_copy(struct file_table *to, const struct file_table *from);
/* Of the descriptors from first to last: closes them, or has them close on an exec. */
void file_table_close_range(struct file_table *table, int64_t first, int64_t last,
			    bool only_on_exec);
void file_table_execute(struct file_table *table);
