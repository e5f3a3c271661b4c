ACLOCAL_AMFLAGS = -I m4
AM_CPPFLAGS = -D_GNU_SOURCE -D_FILE_OFFSET_BITS=64 -D_TIME_BITS=64 -I$(top_srcdir) -I$(top_srcdir)/format $(DEPS_CFLAGS) \
	$(filter -I%,$(NCURSES_CFLAGS)) $(foreign_cflags:-I%=-isystem %)
foreign_cflags = $(TRACEFS_CFLAGS) $(BABELTRACE_CFLAGS) $(TRACECMD_CFLAGS) $(JSON_CFLAGS) $(ZLIB_CFLAGS) \
	$(SQLITE_CFLAGS) $(LUA_CFLAGS)
AM_CFLAGS = $(KERF_CFLAGS)
ARFLAGS = cr
AM_DISTCHECK_CONFIGURE_FLAGS = --enable-werror

# The programs link these, and so also reach what the installed libraries hide.
noinst_LTLIBRARIES = libprotocol.la libcore.la libemit.la
noinst_LIBRARIES = libtracepoint.a libcounters.a librecord.a

libprotocol_la_SOURCES = \
	libtrace/emit/conversion.c libtrace/emit/conversion.h libtrace/emit/protocol.c \
	libtrace/emit/protocol.h
libcore_la_SOURCES = \
	format/arena.c format/arena.h format/batch.h format/batch_decode.c format/batch_encode.c \
	format/block.c format/block.h format/buffer.c format/buffer.h format/catalog.c \
	format/catalog.h format/cleanup.h format/code.h format/compiler.h format/cursor.c \
	format/cursor.h format/error.c format/error.h format/flags.c format/flags.h \
	format/frames.c format/frames.h format/index.c format/index.h format/kerf-types.h \
	format/labels.c format/labels.h format/numbers.c format/numbers.h format/recorder_flags.c \
	format/recorder_flags.h format/slots.c format/slots.h format/text.c format/text.h \
	format/units.c format/units.h format/value.c format/value.h format/value_codec.c \
	libtrace/batch_access.c libtrace/block_sink.h libtrace/config.c libtrace/config.h \
	libtrace/courier.c libtrace/courier.h libtrace/damage.c libtrace/damage.h \
	libtrace/decoders.c libtrace/decoders.h libtrace/kerf-file.h libtrace/output.c \
	libtrace/output.h libtrace/reader.c libtrace/reader.h libtrace/rows.c libtrace/rows.h \
	libtrace/scanner.c libtrace/scanner.h libtrace/spill.c libtrace/spill.h libtrace/tape.c \
	libtrace/tape.h libtrace/text_file.c libtrace/text_file.h libtrace/thread.c \
	libtrace/thread.h libtrace/transpose.c libtrace/transpose.h libtrace/writer.c \
	libtrace/writer.h libtrace/state/assigner.c libtrace/state/assigner.h \
	libtrace/state/checkpoint.h libtrace/state/checkpoint_read.c \
	libtrace/state/checkpoint_write.c libtrace/state/keeper.c libtrace/state/keeper.h \
	libtrace/state/levels.c libtrace/state/levels.h libtrace/state/processes.c \
	libtrace/state/processes.h libtrace/state/scan.c libtrace/state/scan.h \
	libtrace/state/statement.c libtrace/state/statement.h libtrace/state/variables.c \
	libtrace/state/variables.h libtrace/stream/snapshot.c libtrace/stream/snapshot.h \
	libtrace/stream/wire.c libtrace/stream/wire.h
libcore_la_LIBADD = $(DEPS_LIBS)
libemit_la_SOURCES = \
	libtrace/emit/emit.c libtrace/emit/kerf.h libtrace/emit/lane.c libtrace/emit/lane.h \
	libtrace/emit/link.c libtrace/emit/link.h
libtracepoint_a_SOURCES = \
	libtrace/tracepoint/labels.c libtrace/tracepoint/layout.c libtrace/tracepoint/layout.h
libcounters_a_SOURCES = \
	libtrace/counters/choices.c libtrace/counters/choices.h libtrace/counters/events.c \
	libtrace/counters/events.h libtrace/counters/generic.c libtrace/counters/generic.h \
	libtrace/counters/list.c libtrace/counters/list.h libtrace/counters/parsing.h \
	libtrace/counters/pmus.c libtrace/counters/pmus.h libtrace/counters/terms.c \
	libtrace/counters/terms.h libtrace/counters/words.c
librecord_a_SOURCES = \
	record/census.c record/census.h record/cgroups.c record/cgroups.h record/command.c \
	record/command.h record/cpus.c record/cpus.h record/destination.c record/destination.h \
	record/doctor.c record/doctor.h record/elf_notes.c record/elf_notes.h record/engine.c \
	record/engine.h record/figures.c record/figures.h record/follow.c record/follow.h \
	record/help.c record/image.c record/image.h record/inspect.c record/inspect.h \
	record/launcher.c record/launcher.h record/life.c record/life.h record/loop.c \
	record/loop.h record/messages.c record/messages.h record/mounts.c record/mounts.h \
	record/options.c record/options.h record/paths.c record/paths.h record/pids.c \
	record/pids.h record/procfs.c record/procfs.h record/recorder.c record/recorder.h \
	record/scope.c record/scope.h record/signals.c record/signals.h record/source.c \
	record/source.h record/taskstats.c record/taskstats.h record/usage.c record/usage.h \
	record/users.c record/users.h record/workload.c record/workload.h record/outputs/flight.c \
	record/outputs/hatch.c record/outputs/hatch.h record/outputs/keeping.c \
	record/outputs/keeping.h record/outputs/outlet.h record/outputs/rotation.c \
	record/outputs/sender.c record/outputs/shelf.c record/outputs/shelf.h \
	record/outputs/slow_spans.c record/outputs/slow_spans.h record/outputs/store.c \
	record/outputs/store.h record/sources/host.c record/sources/perf_ring.c \
	record/sources/perf_ring.h record/sources/app/app.c record/sources/app/control.c \
	record/sources/app/control.h record/sources/app/discard.c record/sources/app/discard.h \
	record/sources/app/door.c record/sources/app/door.h record/sources/app/porch.c \
	record/sources/app/porch.h record/sources/app/reach.c record/sources/app/reach.h \
	record/sources/app/ring.c record/sources/app/ring.h record/sources/app/sites.c \
	record/sources/app/sites.h record/sources/app/timebase.c record/sources/app/timebase.h \
	record/sources/counters/choice.c record/sources/counters/cores.c \
	record/sources/counters/cores.h record/sources/counters/counters.c \
	record/sources/counters/counters.h record/sources/counters/estates.c \
	record/sources/counters/estates.h record/sources/counters/heirs.c \
	record/sources/counters/heirs.h record/sources/counters/holdings.c \
	record/sources/counters/holdings.h record/sources/counters/lines.c \
	record/sources/counters/lines.h record/sources/counters/rows.c \
	record/sources/counters/spec.c record/sources/counters/spec.h \
	record/sources/counters/switches.c record/sources/counters/switches.h \
	record/sources/engines/badge.c record/sources/engines/badge.h \
	record/sources/engines/ftrace.c record/sources/engines/hindrances.c \
	record/sources/engines/hindrances.h record/sources/engines/none.c \
	record/sources/engines/perf.c record/sources/engines/ptrace.c \
	record/sources/engines/reports.c record/sources/engines/reports.h \
	record/sources/engines/sightings.c record/sources/engines/sightings.h \
	record/sources/kernel/call_labels.c record/sources/kernel/call_rings.h \
	record/sources/kernel/calls.c record/sources/kernel/disks.c \
	record/sources/kernel/host_pids.h record/sources/kernel/inventory.c \
	record/sources/kernel/inventory.h record/sources/kernel/kernel.c \
	record/sources/kernel/kernel.h record/sources/kernel/markers.c \
	record/sources/kernel/open_files.c record/sources/kernel/probes.c \
	record/sources/kernel/taps.c record/sources/kernel/threads.c \
	record/sources/kernel/threads.h record/sources/kernel/tracers.c \
	record/sources/kernel/wishes.c record/sources/sampler/devtree.c \
	record/sources/sampler/devtree.h record/sources/sampler/groups.c \
	record/sources/sampler/groups.h record/sources/sampler/processes.c \
	record/sources/sampler/processes.h record/sources/sampler/sampler.c \
	record/sources/sampler/series.c record/sources/sampler/series.h \
	record/sources/sampler/system.c record/sources/sampler/system.h \
	record/sources/stacks/kernel_symbols.c record/sources/stacks/kernel_symbols.h \
	record/sources/stacks/objects.c record/sources/stacks/objects.h \
	record/sources/stacks/outlets.c record/sources/stacks/sampled.c \
	record/sources/stacks/shots.c record/sources/stacks/spaces.c \
	record/sources/stacks/spaces.h record/sources/stacks/stacks.c \
	record/sources/stacks/stacks.h record/sources/stacks/triggers.c \
	record/sources/stacks/whereabouts.c record/sources/stacks/whereabouts.h \
	record/sources/tracefs/instance.c record/sources/tracefs/instance.h \
	record/sources/tracefs/merge.c record/sources/tracefs/merge.h \
	record/sources/tracefs/pages.c record/sources/tracefs/root.c record/sources/tracefs/root.h
librecord_a_CPPFLAGS = $(AM_CPPFLAGS)
record_libs = librecord.a libtracepoint.a libcounters.a libcore.la libprotocol.la $(TRACEFS_LIBS)

bpf = record/sources/engines/bpf
if BPF
librecord_a_SOURCES += \
	record/sources/engines/bpf/bpf.c record/sources/engines/bpf/cgroup_names.c \
	record/sources/engines/bpf/cgroup_names.h record/sources/engines/bpf/host_pids.c \
	record/sources/engines/bpf/news.h \
	record/sources/engines/bpf/programs.c record/sources/engines/bpf/programs.h
librecord_a_CPPFLAGS += $(LIBBPF_CFLAGS) -DBPF_FOLDER='"$(bpf)"'
record_libs += $(LIBBPF_LIBS)
else
librecord_a_SOURCES += record/sources/engines/no_bpf.c record/sources/kernel/no_host_pids.c
endif
if CALL_RINGS
librecord_a_SOURCES += record/sources/engines/bpf/call_rings.c record/sources/engines/bpf/calls.h
else
librecord_a_SOURCES += record/sources/kernel/no_call_rings.c
endif

# -g is for the types that libbpf matches with the kernel's.
$(bpf)/librecord_a-programs.$(OBJEXT): $(bpf)/follow.bpf.o
$(bpf)/librecord_a-host_pids.$(OBJEXT): $(bpf)/host_pids.bpf.o
$(bpf)/librecord_a-call_rings.$(OBJEXT): $(bpf)/calls.bpf.o
$(bpf)/calls.bpf.o: BPF_CPU = -mcpu=v3
bpf_objects = $(bpf)/follow.bpf.o $(bpf)/host_pids.bpf.o $(bpf)/calls.bpf.o
$(bpf_objects): %.o: %.c $(bpf)/calls.h $(bpf)/kernel.h $(bpf)/news.h $(bpf)/pids.bpf.h
	$(AM_V_CC)$(MKDIR_P) $(@D) && $(CLANG) -target $(BPF_TARGET) $(BPF_CPU) -O2 -g -Wall $(filter -Werror,$(KERF_CFLAGS)) \
		-ffile-prefix-map=$(srcdir)=. -fdebug-compilation-dir=. -I$(srcdir) $(LIBBPF_CFLAGS) \
		$(BPF_INCLUDES) -c $(srcdir)/$*.c -o $@
MOSTLYCLEANFILES = $(bpf_objects)

# What is installed.
lib_LTLIBRARIES = libkerf.la libkerf-file.la
include_HEADERS = format/kerf-types.h libtrace/kerf-file.h libtrace/emit/kerf.h
pkgconfig_DATA = libtrace/kerf-file.pc libtrace/emit/kerf.pc
bin_PROGRAMS = kerf-record

# nodelete: threads still point into the emitter after a library that uses it is unloaded.
libkerf_la_SOURCES =
libkerf_la_LIBADD = libemit.la libprotocol.la
libkerf_la_LDFLAGS = -version-info 0:0:0 -Wl,-z,nodelete -Wl,-z,now \
	-Wl,--version-script=$(srcdir)/libtrace/emit/kerf.sym

# No archive: it would show a program every inner name, and take the program's own for them.
libkerf_file_la_LIBTOOLFLAGS = --tag=disable-static
libkerf_file_la_SOURCES =
libkerf_file_la_LIBADD = libcore.la libprotocol.la
libkerf_file_la_LDFLAGS = -version-info 0:0:0 -Wl,--version-script=$(srcdir)/libtrace/kerf-file.sym

kerf_record_SOURCES = record/main.c
kerf_record_LDADD = $(record_libs)
if STATIC_RECORDER
# libtraceevent can load plug-ins, and is never asked to.
kerf_record_LDFLAGS = -all-static -Wl,--gc-sections,--wrap=dlopen,--defsym=__wrap_dlopen=abort
endif

if ANALYZER
bin_PROGRAMS += kerf
noinst_LIBRARIES += libanalyze.a
libanalyze_a_SOURCES = \
	analyze/collect/caller.c analyze/collect/caller.h analyze/collect/depot.c \
	analyze/collect/depot.h analyze/collect/listener.c analyze/collect/listener.h \
	analyze/commands/bench.c analyze/commands/census.c analyze/commands/census.h \
	analyze/commands/check.c analyze/commands/code_notes.c analyze/commands/code_notes.h \
	analyze/commands/command.c analyze/commands/command.h analyze/commands/commands.c \
	analyze/commands/commands.h analyze/commands/compare.c analyze/commands/counted.c \
	analyze/commands/counted.h analyze/commands/curves.c analyze/commands/curves.h \
	analyze/commands/cut.c analyze/commands/doctor.c analyze/commands/dump.c \
	analyze/commands/editing.c analyze/commands/editing.h analyze/commands/emit.c \
	analyze/commands/explain.c analyze/commands/explain.h analyze/commands/explain_counters.c \
	analyze/commands/explain_rows.c analyze/commands/explain_screen.c \
	analyze/commands/export.c analyze/commands/export_fleet.c analyze/commands/gates.c \
	analyze/commands/gates.h analyze/commands/hist.c analyze/commands/import.c \
	analyze/commands/info.c analyze/commands/list.c analyze/commands/list.h \
	analyze/commands/list_counters.c analyze/commands/list_events.c analyze/commands/listen.c \
	analyze/commands/merge.c analyze/commands/picture.c analyze/commands/picture.h \
	analyze/commands/plot.c analyze/commands/plot_live.c analyze/commands/plot_live.h \
	analyze/commands/plot_table.c analyze/commands/plot_table.h analyze/commands/questions.c \
	analyze/commands/questions.h analyze/commands/record.c analyze/commands/record_counters.c \
	analyze/commands/record_probes.c analyze/commands/recorder.c analyze/commands/recorder.h \
	analyze/commands/replay.c analyze/commands/rows.c analyze/commands/rows.h \
	analyze/commands/script.c analyze/commands/snapshot.c analyze/commands/sql.c \
	analyze/commands/sql_schema.c analyze/commands/staging.c analyze/commands/staging.h \
	analyze/commands/state.c analyze/commands/stats.c analyze/commands/stats_table.c \
	analyze/commands/stats_table.h analyze/commands/tabling.c analyze/commands/tabling.h \
	analyze/commands/top.c analyze/commands/top.h analyze/commands/top_live.c \
	analyze/commands/top_print.c analyze/commands/top_prometheus.c analyze/commands/top_read.c \
	analyze/commands/tree.c analyze/commands/tree_cells.c analyze/commands/tree_columns.c \
	analyze/commands/tree_columns.h analyze/commands/tree_lists.c \
	analyze/commands/tree_lists.h analyze/commands/tree_rows.c analyze/commands/tree_rows.h \
	analyze/compare/comparison.c analyze/compare/comparison.h analyze/compare/judge.c \
	analyze/compare/lexicon.c analyze/compare/lexicon.h analyze/compare/matching.c \
	analyze/compare/matching.h analyze/compare/ranks.c analyze/compare/ranks.h \
	analyze/compare/shuffles.c analyze/compare/shuffles.h analyze/counters/catalog.c \
	analyze/counters/catalog.h analyze/counters/entries.c analyze/counters/entries.h \
	analyze/counters/recent.c analyze/counters/recent.h analyze/counters/vendor_file.c \
	analyze/counters/vendor_library.c analyze/edit/copy.c analyze/edit/copy.h \
	analyze/edit/edition.c analyze/edit/edition.h analyze/edit/embed.c analyze/edit/embed.h \
	analyze/edit/excerpt.c analyze/edit/excerpt.h analyze/edit/merge.c analyze/edit/merge.h \
	analyze/edit/pace.c analyze/edit/pace.h analyze/edit/redact.c analyze/edit/redact.h \
	analyze/edit/rehost.c analyze/edit/rehost.h analyze/edit/scrub.c analyze/edit/scrub.h \
	analyze/edit/weave.c analyze/export/chrome.c analyze/export/chrome.h \
	analyze/export/chrome_counters.c analyze/export/chrome_pairs.c analyze/export/csv.c \
	analyze/export/ctf.c analyze/export/ctf_classes.c analyze/export/ctf_classes.h \
	analyze/export/export.c analyze/export/export.h analyze/export/fleet.c \
	analyze/export/fleet.h analyze/export/fleet_rows.c analyze/export/sheets.c \
	analyze/export/sheets.h analyze/export/sqlite.c analyze/import/detect.c \
	analyze/import/heap.h analyze/import/import.c analyze/import/import.h \
	analyze/import/messages.c analyze/import/shapes.c analyze/import/sink.c \
	analyze/import/sink.h analyze/import/sorter.c analyze/import/sorter.h \
	analyze/import/spans.c analyze/import/text_source.c analyze/import/text_source.h \
	analyze/import/threads.c analyze/import/tracedat.c analyze/model/activity.c \
	analyze/model/activity.h analyze/model/blur.c analyze/model/blur.h analyze/model/bulk.c \
	analyze/model/bulk.h analyze/model/column_digest.c analyze/model/column_digest.h \
	analyze/model/counter_reads.c analyze/model/counter_reads.h analyze/model/critical_path.c \
	analyze/model/critical_path.h analyze/model/delivery.c analyze/model/delivery.h \
	analyze/model/derived.c analyze/model/derived.h analyze/model/digest.c \
	analyze/model/digest.h analyze/model/explanation.c analyze/model/explanation.h \
	analyze/model/explanation_groups.c analyze/model/findings.c analyze/model/fold.c \
	analyze/model/fold.h analyze/model/history.c analyze/model/history.h analyze/model/hosts.c \
	analyze/model/hosts.h analyze/model/input.c analyze/model/input.h analyze/model/lookup.c \
	analyze/model/lookup.h analyze/model/losses.c analyze/model/losses.h analyze/model/meter.c \
	analyze/model/meter.h analyze/model/opens.c analyze/model/opens.h \
	analyze/model/pair_columns.c analyze/model/pair_kinds.c analyze/model/pairs.c \
	analyze/model/pairs.h analyze/model/pattern.c analyze/model/pattern.h \
	analyze/model/program_name.c analyze/model/program_name.h analyze/model/replay.c \
	analyze/model/replay.h analyze/model/resumption.c analyze/model/resumption.h \
	analyze/model/scopes.c analyze/model/scopes.h analyze/model/serial.c \
	analyze/model/serial.h analyze/model/spelling.c analyze/model/spelling.h \
	analyze/model/stream.c analyze/model/stream.h analyze/model/subject.h analyze/model/sums.c \
	analyze/model/sums.h analyze/model/survey.c analyze/model/survey.h analyze/model/sweeps.c \
	analyze/model/sweeps.h analyze/model/thread_columns.c analyze/model/tree.c \
	analyze/model/tree.h analyze/model/tree_counters.c analyze/model/tree_events.h \
	analyze/model/tree_images.c analyze/model/tree_order.c analyze/model/tree_usage.c \
	analyze/model/vitals.c analyze/model/vitals.h analyze/model/wall.c analyze/model/wall.h \
	analyze/model/watch.c analyze/model/watch.h analyze/model/watch_lanes.c \
	analyze/query/answer.c analyze/query/answer.h analyze/query/bins.c analyze/query/bins.h \
	analyze/query/condition.c analyze/query/condition.h analyze/query/counter_book.c \
	analyze/query/counter_book.h analyze/query/diagnose.c analyze/query/field_columns.c \
	analyze/query/field_columns.h analyze/query/field_feed.c analyze/query/formula.h \
	analyze/query/grouping.c analyze/query/grouping.h analyze/query/hotspots.c \
	analyze/query/hotspots.h analyze/query/live.c analyze/query/live.h analyze/query/lives.c \
	analyze/query/lives.h analyze/query/measure.c analyze/query/metrics.c \
	analyze/query/metrics.h analyze/query/names.c analyze/query/names.h \
	analyze/query/pair_feed.c analyze/query/pair_window.c analyze/query/pair_window.h \
	analyze/query/pairing.c analyze/query/pairing.h analyze/query/parse_condition.c \
	analyze/query/parse_counter.c analyze/query/parse_formula.c analyze/query/parse_pair.c \
	analyze/query/parser.c analyze/query/parser.h analyze/query/profile.c \
	analyze/query/profile.h analyze/query/query.c analyze/query/query.h \
	analyze/query/selection.c analyze/query/selection.h analyze/query/sketch.c \
	analyze/query/sketch.h analyze/query/slowest.c analyze/query/slowest.h \
	analyze/query/summary.c analyze/query/summary.h analyze/query/variable_feed.c \
	analyze/query/whole_pair.c analyze/query/whole_pair.h analyze/script/dispatch.c \
	analyze/script/figures.c analyze/script/handlers.c analyze/script/printer.c \
	analyze/script/record.c analyze/script/record.h analyze/script/script.c \
	analyze/script/script.h analyze/script/shelf.c analyze/script/shelf.h \
	analyze/script/starter.c analyze/script/starter.h analyze/script/state.c \
	analyze/script/tools.c analyze/script/values.c analyze/sql/functions.c analyze/sql/plan.c \
	analyze/sql/plan.h analyze/sql/source.c analyze/sql/source.h analyze/sql/store.c \
	analyze/sql/store.h analyze/sql/stream.c analyze/sql/stream.h analyze/sql/values.c \
	analyze/sql/values.h analyze/sql/virtual.c analyze/sql/virtual.h \
	analyze/tables/assignment_rows.c analyze/tables/event_rows.c analyze/tables/measure_rows.c \
	analyze/tables/pair_rows.c analyze/tables/process_rows.c analyze/tables/schema.c \
	analyze/tables/schema.h analyze/tables/spelling.c analyze/tables/spelling.h \
	analyze/tables/stack_rows.c analyze/tables/tabulator.c analyze/tables/tabulator.h \
	analyze/tables/trace_rows.c analyze/view/call_lines.c analyze/view/call_lines.h \
	analyze/view/chart.c analyze/view/chart.h analyze/view/chart_svg.c \
	analyze/view/chart_terminal.c analyze/view/event_line.c analyze/view/event_line.h \
	analyze/view/finding_text.c analyze/view/finding_text.h analyze/view/flame.c \
	analyze/view/flame.h analyze/view/histogram.c analyze/view/histogram.h \
	analyze/view/process_text.c analyze/view/process_text.h analyze/view/prose.c \
	analyze/view/prose.h analyze/view/render.c analyze/view/render.h analyze/view/svg.c \
	analyze/view/svg.h analyze/view/table.c analyze/view/table.h analyze/view/terminal.c \
	analyze/view/terminal.h analyze/view/timeline.c analyze/view/timeline.h \
	analyze/view/top_cells.c analyze/view/top_cells.h analyze/commands/compare/align.c \
	analyze/commands/compare/branches.c analyze/commands/compare/cells.c \
	analyze/commands/compare/cells.h analyze/commands/compare/conditions.c \
	analyze/commands/compare/contest.c analyze/commands/compare/contest.h \
	analyze/commands/compare/functions.c analyze/commands/compare/lead.c \
	analyze/commands/compare/measures.c analyze/commands/compare/nodes.c \
	analyze/commands/compare/paper.c analyze/commands/compare/population.c \
	analyze/commands/compare/population.h analyze/commands/compare/programs.c \
	analyze/commands/compare/request.c analyze/commands/compare/request.h \
	analyze/commands/compare/sheet.c analyze/commands/compare/shelf.c \
	analyze/commands/compare/trials.c analyze/commands/compare/trials.h \
	analyze/commands/compare/verdicts.c analyze/commands/compare/wording.c \
	analyze/commands/compare/wording.h analyze/commands/profile/cells.c \
	analyze/commands/profile/profile.c analyze/commands/profile/profiler.h \
	analyze/commands/profile/source.c analyze/commands/profile/stacks.c \
	analyze/commands/profile/tables.c analyze/commands/report/events.c \
	analyze/commands/report/flames.c analyze/commands/report/flames.h \
	analyze/commands/report/page.c analyze/commands/report/page.h \
	analyze/commands/report/processes.c analyze/commands/report/report.c \
	analyze/commands/report/series.c analyze/commands/report/values.c \
	analyze/import/chrome/chrome.c analyze/import/chrome/chrome.h \
	analyze/import/chrome/events.c analyze/import/ctf/ctf.c analyze/import/ctf/events.c \
	analyze/import/ctf/events.h analyze/import/ctf/folders.c analyze/import/ctf/folders.h \
	analyze/import/ctf/library.c analyze/import/ctf/library.h analyze/import/ctf/salvage.c \
	analyze/import/ctf/salvage.h analyze/import/ftrace/fields.c analyze/import/ftrace/ftrace.c \
	analyze/import/ftrace/graph.c analyze/import/ftrace/line.c analyze/import/ftrace/line.h \
	analyze/import/ftrace/reading.h analyze/model/binary/operands.c \
	analyze/model/binary/operands.h analyze/model/binary/probe_sites.c \
	analyze/model/binary/probe_sites.h analyze/model/binary/sections.h \
	analyze/model/code/binary.h analyze/model/code/code.c analyze/model/code/code.h \
	analyze/model/code/code_facts.c analyze/model/code/jit_maps.c \
	analyze/model/code/stack_copy.c analyze/model/code/stack_copy.h \
	analyze/model/code/symbols.c analyze/model/code/symbols.h \
	analyze/model/kernel/block_pairs.c analyze/model/kernel/call_pairs.c \
	analyze/model/kernel/calls.c analyze/model/kernel/calls.h \
	analyze/model/kernel/descriptors.c analyze/model/kernel/descriptors.h \
	analyze/model/kernel/file_table.c analyze/model/kernel/file_table.h \
	analyze/model/kernel/kinds.h analyze/model/kernel/nest_pairs.c \
	analyze/model/kernel/nests.c analyze/model/kernel/nests.h \
	analyze/model/kernel/sched_pairs.c analyze/model/kernel/schedule.c \
	analyze/model/kernel/schedule.h analyze/model/kernel/sleeps.c \
	analyze/model/kernel/sleeps.h
if DASHBOARD
libanalyze_a_SOURCES += \
	analyze/commands/top_dashboard.c analyze/view/dashboard.c analyze/view/dashboard.h \
	analyze/view/dashboard_charts.c analyze/view/dashboard_keys.c analyze/view/screen.c \
	analyze/view/screen.h
else
libanalyze_a_SOURCES += analyze/commands/top_no_dashboard.c
endif
if CODE
libanalyze_a_SOURCES += \
	analyze/model/code/elf_files.c analyze/model/code/elf_files.h \
	analyze/model/code/elf_frames.c analyze/model/code/elf_lines.c \
	analyze/model/code/elf_symbols.c
code_libs = $(DW_LIBS) -liberty
else
libanalyze_a_SOURCES += analyze/model/code/no_elf.c
endif
if PAGE
analyze/commands/report/page.$(OBJEXT): $(srcdir)/page/page.html
analyze/commands/report/page.$(OBJEXT): AM_CPPFLAGS += -DPAGE_TEMPLATE='"$(srcdir)/page/page.html"'
endif
kerf_SOURCES = analyze/main.c
analyze_libs = $(ELF_LIBS) $(SECCOMP_LIBS) $(BABELTRACE_LIBS) $(TRACECMD_LIBS) $(TRACEFS_LIBS) $(JSON_LIBS) \
	$(code_libs) $(PFM_LIBS) $(ZLIB_LIBS) $(SQLITE_LIBS) $(LUA_LIBS) -lm
kerf_LDADD = libanalyze.a libtracepoint.a libcounters.a libcore.la libemit.la libprotocol.la $(NCURSES_LIBS) $(analyze_libs)

# kerf looks for these from where it is, so that an installation can be moved.
scriptsdir = $(exec_prefix)/share/kerf/scripts
modulesdir = $(scriptsdir)/kerf
dist_scripts_DATA = \
	lua/block-merges.lua lua/failed-syscalls.lua lua/net-by-pid.lua lua/packet-drops.lua \
	lua/rw-by-file.lua lua/rw-by-pid.lua lua/waits.lua lua/wakeups.lua lua/watch-file.lua
bashcompletiondir = $(datadir)/bash-completion/completions
dist_bashcompletion_DATA = completion/kerf
zshcompletiondir = $(datadir)/zsh/vendor-completions
dist_zshcompletion_DATA = completion/_kerf
dist_modules_DATA = lua/kerf/tally.lua lua/kerf/types.lua
endif

page_sources = page/build.js page/package.json page/package-lock.json \
	page/src/comparison.ts page/src/distributions.ts page/src/dom.ts page/src/events.ts \
	page/src/flames.ts page/src/format.ts page/src/lanes.ts page/src/main.ts \
	page/src/overview.ts page/src/page.css page/src/pane.ts page/src/profile.ts \
	page/src/sections.ts page/src/series.ts page/src/series_rows.ts page/src/state.ts page/src/timeline.ts \
	page/src/trace.ts
$(srcdir)/page/page.html: $(page_sources)
	$(AM_V_GEN)cd $(srcdir)/page && { test node_modules -nt package-lock.json || npm ci --silent --ignore-scripts; } && node build.js

systemdunitdir = $(prefix)/lib/systemd/system
nodist_systemdunit_DATA = record/kerf-flight.service
record/kerf-flight.service: record/kerf-flight.service.in Makefile
	$(AM_V_GEN)$(MKDIR_P) $(@D) && sed 's|@bindir[@]|$(bindir)|' $< >$@

# The manual.
dist_doc_DATA = README.md \
	doc/architecture.md doc/commands.md doc/comparing.md doc/counters.md doc/editing.md \
	doc/engines.md doc/fleet.md doc/format.md doc/from-other-tools.md doc/guide-build.md \
	doc/guide-ci.md doc/guide-instrumenting.md doc/guide-target.md doc/importing.md \
	doc/instrumenting.md doc/kernel.md doc/library.md doc/limits.md doc/performance.md \
	doc/processes.md doc/profiling.md doc/queries.md doc/recording.md doc/releases.md \
	doc/report.md doc/sampling.md doc/scripting.md doc/sql.md doc/statistics.md doc/targets.md \
	doc/top.md
picturesdir = $(docdir)
dist_pictures_DATA = doc/report.png
examplesdir = $(docdir)/examples
dist_examples_DATA = \
	doc/examples/devices.c doc/examples/fleet_duckdb.py doc/examples/fleet_spark.py \
	doc/examples/pool.c doc/examples/read_readings.c doc/examples/write_readings.c
pages = \
	doc/man/kerf-file.3 doc/man/kerf-record.1 doc/man/kerf.1
CLEANFILES = $(pages) $(nodist_systemdunit_DATA)

if MANUAL_PAGES
man_MANS = $(pages)
$(pages): %: %.scd
	$(AM_V_GEN)$(MKDIR_P) $(@D) && $(SCDOC) <$< >$@.new && mv $@.new $@
endif

# Tests. Each speaks TAP; those in tests/cli use the product as installed under tests/stage.
TESTS =
TEST_EXTENSIONS = .bats
LOG_DRIVER = env AM_TAP_AWK='$(AWK)' $(SHELL) $(top_srcdir)/build-aux/tap-driver.sh
BATS_LOG_DRIVER = $(LOG_DRIVER) --comments --diagnostic-string note:
BATS_LOG_COMPILER = $(srcdir)/tests/cli/run
AM_TESTS_ENVIRONMENT = export CMOCKA_MESSAGE_OUTPUT=TAP KERF_BUILD='$(abs_builddir)' \
	KERF_SOURCE='$(abs_srcdir)' KERF_STAGE='$(abs_builddir)/tests/stage' KERF_PREFIX='$(prefix)' \
	KERF_CC='$(CC)' KERF_CFLAGS='$(filter-out %fuzzer-no-link,$(filter -fsanitize=% -fno-sanitize%,$(KERF_CFLAGS)))';

if ANALYZER
if UNIT_TESTS
unit_tests = \
	tests/unit/comparison_test tests/unit/damage_test tests/unit/import_test \
	tests/unit/pages_test tests/unit/procfs_test tests/unit/render_test tests/unit/ring_test \
	tests/unit/roundtrip_test tests/unit/summary_test tests/unit/syntax_test \
	tests/unit/taskstats_test tests/unit/tracepoint_test tests/unit/trees_test \
	tests/unit/writer_test
check_LIBRARIES = libsupport.a
libsupport_a_SOURCES = \
	tests/unit/sampled.c tests/unit/sampled.h tests/unit/support.c tests/unit/support.h
check_PROGRAMS = $(unit_tests)
LDADD = libsupport.a libanalyze.a $(record_libs) $(CMOCKA_LIBS) $(analyze_libs)
TESTS += $(unit_tests)
# Nothing can be preloaded into the static one.
check_PROGRAMS += tests/faults/kerf-record
tests_faults_kerf_record_SOURCES = record/main.c
tests_faults_kerf_record_LDADD = $(record_libs)
if FUZZERS
check_PROGRAMS += tests/fuzz/fuzzer
tests_fuzz_fuzzer_SOURCES = \
	tests/fuzz/fuzzer.c tests/fuzz/fuzzer.h tests/fuzz/config.c tests/fuzz/file.c tests/fuzz/foreign.c \
	tests/fuzz/listener.c tests/fuzz/proc.c tests/fuzz/query.c tests/fuzz/ring.c tests/fuzz/statement.c
tests_fuzz_fuzzer_LDADD = libanalyze.a $(record_libs) libemit.la $(NCURSES_LIBS) $(analyze_libs)
tests_fuzz_fuzzer_LDFLAGS = -Xcompiler -fsanitize=fuzzer
endif
endif
cli_tests = \
	tests/cli/attach.bats tests/cli/bench.bats tests/cli/compare.bats \
	tests/cli/compare_rows.bats tests/cli/completion.bats tests/cli/counters.bats \
	tests/cli/cut.bats tests/cli/damage.bats tests/cli/docs.bats tests/cli/emit.bats \
	tests/cli/engines.bats tests/cli/examples.bats tests/cli/explain.bats \
	tests/cli/export.bats tests/cli/faults.bats tests/cli/flight.bats tests/cli/format.bats \
	tests/cli/fuzz.bats tests/cli/help_examples.bats tests/cli/import_chrome.bats \
	tests/cli/import_ctf.bats tests/cli/import_samples.bats tests/cli/import_text.bats \
	tests/cli/import_tracedat.bats tests/cli/install.bats tests/cli/kernel_calls.bats \
	tests/cli/kernel_events.bats tests/cli/kernel_pairs.bats tests/cli/kernel_probes.bats \
	tests/cli/limits.bats tests/cli/list_counters.bats tests/cli/live.bats \
	tests/cli/metrics.bats tests/cli/model.bats tests/cli/network.bats tests/cli/options.bats \
	tests/cli/output.bats tests/cli/parts.bats tests/cli/profile.bats tests/cli/query.bats \
	tests/cli/races.bats tests/cli/record.bats tests/cli/released.bats tests/cli/report.bats \
	tests/cli/sampler.bats tests/cli/script.bats tests/cli/scripts.bats tests/cli/sql.bats \
	tests/cli/stacks.bats tests/cli/symbols.bats tests/cli/target.bats tests/cli/top.bats \
	tests/cli/top_dashboard.bats tests/cli/top_live.bats tests/cli/tree.bats \
	tests/cli/tree_view.bats tests/cli/untrusted.bats
TESTS += $(cli_tests)
endif

check_DATA = tests/stage.stamp
tests/stage.stamp: $(bin_PROGRAMS) $(lib_LTLIBRARIES) $(include_HEADERS) $(pkgconfig_DATA) $(man_MANS) $(nodist_systemdunit_DATA) \
		$(dist_scripts_DATA) $(dist_modules_DATA) $(dist_examples_DATA) \
		$(dist_bashcompletion_DATA) $(dist_zshcompletion_DATA)
	$(AM_V_GEN)$(MKDIR_P) tests && $(MAKE) -s install DESTDIR='$(abs_builddir)/tests/stage' \
		>tests/stage.log 2>&1 && touch $@
CLEANFILES += tests/stage.stamp tests/stage.log

clean-local:
	rm -rf tests/stage bench fuzz

BENCH = events shapes window storm trees sampler compare kernel import profile footprint scripting report
bench: tests/stage.stamp
	$(AM_TESTS_ENVIRONMENT) for name in $(BENCH); do $(srcdir)/tests/bench/$$name || exit; done

FUZZ_SECONDS = 600
fuzz: tests/stage.stamp tests/fuzz/fuzzer
	$(AM_TESTS_ENVIRONMENT) $(srcdir)/tests/fuzz/run $(FUZZ_SECONDS) $(FUZZ)

.PHONY: bench fuzz

workloads = \
	tests/workloads/app tests/workloads/asker tests/workloads/busy tests/workloads/daemon \
	tests/workloads/effort tests/workloads/family tests/workloads/hot tests/workloads/plugin \
	tests/workloads/processes tests/workloads/relay tests/workloads/service \
	tests/workloads/stress tests/workloads/toucher tests/workloads/write_trace
EXTRA_DIST = README $(bpf_objects:.o=.c) $(bpf)/kernel.h $(bpf)/pids.bpf.h \
	$(pages:=.scd) $(cli_tests) $(workloads:=.c) \
	.ci/run .clang-format .clang-tidy autogen.sh scripts/build scripts/build-static scripts/demo \
	scripts/install-packages scripts/lint scripts/test scripts/test-fleet scripts/build-packages debian \
	$(page_sources) page/page.html page/eslint.config.js page/tsconfig.json page/.npmrc \
	page/test/browse.js page/test/views.js page/test/speed.js tests/bench/report \
	lua/.luarc.json tests/cli/common.bash \
	tests/bench/scripting tests/bench/count_by_key.py tests/model/tables.py tests/model/second_reader.py \
	tests/cli/kernel.bash tests/cli/processes.bash tests/cli/sides.bash tests/bench/kernel \
	tests/cli/stacks.bash tests/model/profiles.py tests/bench/profile tests/bench/footprint tests/bench/gaps.c \
	record/kerf-flight.service.in tests/model/frames.py \
	tests/cli/pmus.bash tests/model/vendor_events.py tests/model/counts.py \
	tests/cli/staged.bash tests/cli/sweeps.bash tests/cli/family.jq \
	tests/cli/foreign.bash tests/model/described.py tests/model/peers.py \
	tests/model/write_ctf.py tests/model/write_tracedat.py \
	tests/model/compare.py tests/model/events.py tests/model/figures.py \
	tests/model/measures.py tests/model/pairs.py tests/model/queries.py tests/model/ranks.py \
	tests/model/selection.py tests/model/top.py tests/model/traces.py \
	tests/model/variables.py tests/cli/run tests/bench/compare tests/bench/emit.c tests/bench/events \
	tests/bench/lttng_events.h tests/bench/probe.c tests/bench/sampler tests/bench/storm \
	tests/released scripts/test-release tests/faults/failing.c tests/faults/judge.py tests/faults/mangle.py \
	tests/bench/rows.bash tests/bench/shapes tests/bench/window tests/fuzz/run tests/fuzz/seeds.py tests/fuzz/seeds \
	tests/bench/import tests/bench/lttng.bash tests/bench/median.bash \
	tests/bench/trees tests/bench/trees.c tests/workloads/scopes.cc \
	tests/workloads/scenario.h libtrace/kerf-file.sym libtrace/emit/kerf.sym
