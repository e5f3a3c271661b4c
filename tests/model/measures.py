"""Measures: each sorts its values into a cell for every interval and group."""

from collections import defaultdict, namedtuple
from dataclasses import dataclass, field

import variables
from events import path_text
from pairs import has_pointer, single
from selection import event_names, holds, pair_names, pair_text, pairs_where
from variables import Sample, is_number


@dataclass
class Cell:
    values: list = field(default_factory=list)
    others: int = 0  # values that are no numbers
    holds: list = field(default_factory=list)  # (value, for how long)
    unmatched_begin: int = 0
    unmatched_end: int = 0


class Table(defaultdict):
    """(interval, group) -> Cell"""

    def __init__(self, selection):
        super().__init__(Cell)
        self.selection = selection

    def at(self, time, group):
        """Outside the time range, a cell that nobody keeps."""
        if not self.selection.in_range(time):
            return Cell()
        return self[self.selection.interval(time), group]

    def hold(self, value, group, since, until):
        for interval in self.selection.intervals():
            start, stop = self.selection.bounds(interval)
            held = min(until, stop) - max(since, start)
            if held > 0:
                self[interval, group].holds.append((value, held))


class Series:
    """A measure that is made of samples."""
    is_level = is_pair = False

    def exists(self, selection):
        return True

    def table(self, selection):
        table, until = Table(selection), {}
        for sample in reversed(self.samples(selection)):
            event, value = sample.event, sample.value
            names = event_names(event, key=single(sample.key), value=value)
            if value is not None and selection.keeps(event, names, not sample.counted):
                group = selection.group(names)
                if sample.counted and is_number(value):
                    table.at(event.time, group).values.append(value)
                elif sample.counted:
                    table.at(event.time, group).others += 1
                if self.is_level and is_number(value):
                    table.hold(value, group, event.time, until.get(sample.series, selection.stop))
            until[sample.series] = event.time
        return table


class Variable(Series, namedtuple('Variable', 'path')):
    is_level, source, rests_on_state = True, 'app', True

    def __str__(self):
        return path_text(self.path)

    def exists(self, selection):
        return bool(self.samples(selection))

    def samples(self, selection):
        return variables.samples(selection.trace, self.path, selection.query.by_pid)


class Field(Series, namedtuple('Field', 'type field')):
    """Without a field, the events themselves, for count()."""
    rests_on_state = False

    @property
    def source(self):
        return self.type.attributes.removeprefix('source=')

    def __str__(self):
        name = self.type.name if self.source == 'process' else f'"{self.type.name}"'
        return f'{name}.{self.field}' if self.field else name

    def samples(self, selection):
        found, query = [], selection.query
        for event in selection.trace.of_type(self.type.name):
            key = tuple(value for spelling, value in zip(self.type.fields, event.fields.values())
                        if spelling.endswith(':key'))
            value = event.fields[self.field] if self.field else 1
            if value is not None:
                local = query.by_pid or (has_pointer(key) and not query.is_global)
                owner = event.pid if local else None
                found.append(Sample(event, (owner, key), key, value, True))
        return found


class Change(Series, namedtuple('Change', 'name inner')):
    """delta() and rate()"""

    @property
    def source(self):
        return self.inner.source

    @property
    def rests_on_state(self):
        return self.inner.rests_on_state

    def __str__(self):
        return f'{self.name}({self.inner})'

    def exists(self, selection):
        return self.inner.exists(selection)

    def samples(self, selection):
        found, last = [], {}
        for sample in self.inner.samples(selection):
            before = last.get(sample.series)
            if sample.value is None:
                last.pop(sample.series, None)
            if not is_number(sample.value):
                continue
            if before:
                change, elapsed = sample.value - before.value, sample.event.time - before.event.time
                if self.name == 'rate' and not elapsed:
                    continue
                value = change * 1e9 / elapsed if self.name == 'rate' else change
                found.append(sample._replace(value=value))
            last[sample.series] = sample
        return found


class Paired(namedtuple('Paired', 'name kind condition')):
    """duration() and depth()"""
    is_pair = True

    @property
    def is_level(self):
        return self.name == 'depth'

    @property
    def source(self):
        return self.kind.source

    @property
    def rests_on_state(self):
        path = getattr(self.kind, 'path', ())
        return self.name != 'duration' or any(isinstance(key, tuple) for key in path)

    def __str__(self):
        return f'{self.name}({pair_text(self.kind, self.condition)})'

    def exists(self, selection):
        return True

    def selected(self, selection):
        found = pairs_where(selection.trace, self.kind, self.condition, selection.query)
        return [pair for pair in found if selection.keeps(pair.begin or pair.end, pair_names(pair))]

    def table(self, selection):
        table, steps = Table(selection), defaultdict(list)
        for pair in self.selected(selection):
            group, time = selection.group(pair_names(pair)), (pair.begin or pair.end).time
            if not pair.begin:
                table.at(time, group).unmatched_end += 1
                continue
            if not pair.end:
                table.at(time, group).unmatched_begin += 1
            elif self.name == 'duration':
                table.at(time, group).values.append(pair.end.time - time)
            if not (holds(self.condition, pair) and holds(selection.query.where, pair)):
                continue
            # Within one event, an earlier pair ends before the next begins.
            steps[group].append((pair.begin.place, 1, time, 1))
            if pair.over:
                order = 2 if pair.over.place == pair.begin.place else 0
                steps[group].append((pair.over.place, order, pair.over.time, -1))
        if self.name == 'depth':
            for group, changes in steps.items():
                changes.sort()
                depth, untils = 0, [change[2] for change in changes[1:]] + [selection.stop]
                for (_, _, time, step), until in zip(changes, untils):
                    depth += step
                    table.at(time, group).values.append(depth)
                    table.hold(depth, group, time, until)
        return table
