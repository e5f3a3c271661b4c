kerf-file(3)

# NAME

kerf-file - read and write Kerf's traces

# SYNOPSIS

*#include <kerf-file.h>*

Build with *pkg-config --cflags --libs kerf-file*.

# DESCRIPTION

A trace has _types_, _events_ of those, and _facts_ about the whole. An event has a time in ns from the
trace's start, an origin (pid, tid and CPU, each of which may be *KERF_UNKNOWN*), and a *struct kerf_value*
for each field. A value borrows what it points to, and *KERF_ABSENT* stands for unknown.

A function that can fail returns a negative errno, and describes the failure in its last argument,
a *struct kerf_err*, which may be NULL. None prints or exits. Use a handle from one thread at a time.

# WRITING

*kerf_writer_open*(_path_, _flags_, _&writer_, _err_), *kerf_writer_open_fd*(_fd_, ...)
	Start a trace. A new file has the mode 0600. A descriptor stays the caller's, and may be a pipe.
	*KERF_WRITE_THREAD* compresses on a thread of its own. With *KERF_WRITE_NO_WAIT*, events also
	become a counted loss where 64 MiB wait for that thread.

*kerf_writer_add_type*(_writer_, _description_, _&type_, _err_)
	Copies a description. The type is valid until the writer is closed.

*kerf_writer_add*(_writer_, _type_, _time_ns_, _origin_, _values_, _err_)
	Copies an event. Some 250,000 are held and sorted; one that is older than what has been written
	is marked as late. *-EINVAL*, *-ERANGE* and *-E2BIG* refuse this event alone, and any other
	failure is final.

*kerf_writer_set_fact*(_writer_, _name_, _value_, _err_)
	Stores a fact, in place of any of that name.

*kerf_writer_advance*(_writer_, _time_ns_, _err_)
	Says that no earlier event is expected, so that full blocks can be written.

*kerf_writer_flush*(_writer_, _time_ns_, _err_)
	Writes the events up to then, or with *INT64_MAX* all, so that a reader can have them. A writer
	with a thread only hands them to that. With *KERF_WRITE_NO_WAIT*, they stay held while it is behind.

*kerf_writer_checkpoint*(_writer_)
	Asks for a checkpoint beside those that the writer adds by itself.

*kerf_writer_close*(_writer_, _err_)
	Writes the rest and the index. It frees the writer even if it fails.

# READING

*kerf_reader_open*(_path_, _&reader_, _err_), *kerf_reader_open_fd*(_fd_, ...), *kerf_reader_close*(_reader_)
	Opening fails with *-ENODATA* for an empty file, *-EILSEQ* for one that is no trace, and *-ENOTSUP*
	for one that needs a newer Kerf. A regular file is read from the descriptor's position, which
	does not move.

*kerf_reader_next*(_reader_, _&event_, _err_), *kerf_reader_next_batch*(_reader_, _&batch_, _err_)
	Give 1 and the next event or batch, which is valid until the next call, or 0 at the end.
	*-EBADMSG* reports damage or an unfinished trace: *kerf_reader_damage*() tells what is missing, and
	the next call goes on behind it.

These are called before the first read:

*kerf_reader_select*(_reader_, _wants_, _context_)
	Decodes only the types and fields for which _wants_ gives true. It is asked about the type itself,
	with a field of -1, and then about each field.

*kerf_reader_window*(_reader_, _from_ns_, _until_ns_)
	Passes over blocks that lie wholly outside these times.

*kerf_reader_seek*(_reader_, _time_ns_, _err_)
	Goes to the last checkpoint before then. Gives 1, or 0 if the reading starts at the trace's start.

*kerf_reader_keep_checkpoints*(_reader_)
	Delivers every checkpoint, and not only those after damage, a seek, or a part's start.

These tell what has been read so far:

*kerf_reader_totals*(_reader_)
	Blocks, bytes, events and the last time.

*kerf_reader_type_count*(_reader_), *kerf_reader_type*(_reader_, _id_), *kerf_reader_type_events*(_reader_, _id_)
	The types, which are valid until the reader is closed, and how many events each has.

*kerf_reader_fact*(_reader_, _name_), *kerf_reader_fact_name*(_reader_, _place_)
	The facts, which are valid until the next read. NULL where there is none.

# BATCHES

A batch is a block's events as columns. Its _rows_ are in the order of time, and a _group_ is its events
of one type.

*kerf_batch_rows*(), *kerf_batch_late_rows*(), *kerf_batch_is_checkpoint*()
	Late rows come first. The rows of a checkpoint are state, and no events.

*kerf_batch_times*(), *kerf_batch_origin_places*(), *kerf_batch_group_places*()
	An array with an element for each row. An origin's place is in *kerf_batch_origins*().

*kerf_batch_groups*(), *kerf_batch_group_type*(_batch_, _group_), *kerf_batch_group_rows*(_batch_, _group_)
	The groups.

*kerf_batch_column*(_batch_, _group_, _field_)
	NULL for a field that is not selected. The cell of the group's Nth event is _index_[N], or N where
	there is no _index_. It is absent where _present_ has a 0.
	_cells_ has a number's bits, or else a place in _dictionary_.

# EXAMPLES

_write_readings.c_ and _read_readings.c_ are in _share/doc/kerf/examples_.

# SEE ALSO

*kerf*(1), and _format.md_ in _share/doc/kerf_.
