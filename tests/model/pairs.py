"""Matches begins with ends, by searching a list of all that are open."""

from collections import namedtuple
from dataclasses import dataclass, replace

import variables
from events import Constructor, Event, Pointer, path_text

# An event's part in a pair. within is 'thread', 'process' or 'trace'.
Half = namedtuple('Half', 'event begins match within names')


@dataclass
class Pair:
    begin: Event  # either may be None
    end: Event
    names: dict
    over: Event = None  # the end, or what made the begin unmatched


def single(items):
    """Several are a list."""
    return items[0] if len(items) == 1 else tuple(items) or None


def has_pointer(items):
    return any(isinstance(item, Pointer) for item in items)


class Constructors(namedtuple('Constructors', 'path')):
    source = 'app'

    def __str__(self):
        return f'{path_text(self.path)}, Start, Done'

    def halves(self, trace, query):
        for sample in variables.samples(trace, self.path, query.by_pid):
            value = sample.value
            if sample.counted and isinstance(value, Constructor):
                local = query.by_pid or has_pointer(sample.event.fields.values())
                yield Half(sample.event, value.name == 'Start', (sample.key, value.args),
                           'process' if local and not query.is_global else 'trace',
                           {'key': single(sample.key), 'args': single(value.args)})


class Types(namedtuple('Types', 'begin end fields')):
    source = 'app'

    def __str__(self):
        return ', '.join([f'"{self.begin.name}"', f'"{self.end.name}"', *self.fields])

    def halves(self, trace, query):
        for event in trace.events:
            for begins, kind in (False, self.end), (True, self.begin):
                if event.type == kind:
                    key = tuple(event.fields[name] for name in self.fields)
                    within = 'thread' if not key else 'process' if has_pointer(key) else 'trace'
                    yield Half(event, begins, key, 'trace' if query.is_global else within,
                               {'key': single(key)})


class Spans:
    source = 'app'

    def __str__(self):
        return 'span'

    def halves(self, trace, query):
        for event in trace.events:
            side, _, name = event.type.name.split()[0].partition(':')
            if side in ('begin', 'end'):
                yield Half(event, side == 'begin', name, 'thread', {'name': name})


class Processes:
    source = 'process'

    def __str__(self):
        return 'process'

    def halves(self, trace, query):
        for fork in trace.of_type('proc:fork'):
            pid = fork.fields['child_pid']
            own = [event for event in trace.events if event.pid == pid]
            last = (own or [fork])[-1]
            comm, lineage = last.comm, last.lineage | {pid}
            begin = replace(fork, pid=pid, tid=pid, cpu=None, comm=comm, lineage=lineage)
            yield Half(begin, True, pid, 'trace', {'name': comm})
            if last.type.name == 'proc:exit':
                yield Half(last, False, pid, 'trace', {'name': comm})


def scope(within, event):
    return {'thread': event.tid, 'process': event.pid, 'trace': None}[within]


def shares_scope(half, event):
    return scope(half.within, half.event) == scope(half.within, event)


def match(trace, kind, query):
    """All pairs, whole or not."""
    halves = {}
    for half in kind.halves(trace, query):
        halves.setdefault(half.event.place, []).append(half)
    found, opened, losses = [], [], []

    def give_up(event, applies):
        for half, pair in opened:
            if applies(half):
                pair.over = event
        opened[:] = [(half, pair) for half, pair in opened if not pair.over]

    for event in trace.events:
        if event.type.name == 'kerf:loss' and event.fields['source'] == kind.source:
            losses.append(event)
            give_up(event, lambda half: shares_scope(half, event))
        if event.type.name == 'proc:exit':
            give_up(event, lambda half: half.within != 'trace' and half.event.pid == event.pid)
        for half in halves.get(event.place, []):
            if half.begins:
                found.append(Pair(half.event, None, half.names))
                if any(event.time < loss.fields['until_ns'] and shares_scope(half, loss)
                       for loss in losses):
                    found[-1].over = event
                else:
                    opened.append((half, found[-1]))
                continue
            places = [place for place, (other, _) in enumerate(opened)
                      if other.match == half.match and shares_scope(other, event)]
            if places:
                _, pair = opened.pop(places[0 if query.fifo else -1])
                pair.end = pair.over = half.event
            else:
                found.append(Pair(None, half.event, half.names))
    return found
