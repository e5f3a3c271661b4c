"""What a query keeps, and the group and interval that it puts things in."""

import operator
from dataclasses import dataclass
from fnmatch import fnmatchcase

import pairs
from variables import is_number

# What a pair with one end would have had from the other.
MISSING = object()
OPERATORS = {'==': operator.eq, '!=': operator.ne, '<': operator.lt, '<=': operator.le,
             '>': operator.gt, '>=': operator.ge, '~': fnmatchcase,
             '!~': lambda text, glob: not fnmatchcase(text, glob)}


def condition_text(condition):
    """A condition is (name, operator, literal), (condition, && or ||, condition), or its !."""
    if condition[0] == '!':
        return f'!({condition_text(condition[1])})'
    left, sign, right = condition
    if sign in OPERATORS:
        return f'{left} {sign} "{right}"' if isinstance(right, str) else f'{left} {sign} {right}'
    return f'({condition_text(left)} {sign} {condition_text(right)})'


def judge(condition, names):
    """True, False, or None where it depends on something MISSING."""
    if condition[0] == '!':
        verdict = judge(condition[1], names)
        return None if verdict is None else not verdict
    left, sign, right = condition
    if sign in OPERATORS:
        value = names(left)
        if value is MISSING:
            return None
        if value is None:
            return False
        if is_number(value) != is_number(right):
            return sign == '!='
        return OPERATORS[sign](value, right)
    verdicts, decisive = (judge(left, names), judge(right, names)), sign == '||'
    return decisive if decisive in verdicts else None if None in verdicts else not decisive


def event_names(event, **more):
    return {**event.fields, 'pid': event.pid, 'tid': event.tid, 'cpu': event.cpu,
            'comm': event.comm, 'time': event.time, **more}.get


def pair_names(pair):
    whole = pair.begin and pair.end
    duration = pair.end.time - pair.begin.time if whole else MISSING
    first = event_names(pair.begin or pair.end, duration=duration, value=duration, **pair.names)

    def names(name):
        side, _, field = name.rpartition('.')
        if side:
            event = getattr(pair, side)
            return event.fields.get(field) if event else MISSING
        if first(name) is not None:
            return first(name)
        return pair.end.fields.get(name) if whole else MISSING
    return names


@dataclass
class Query:
    start: int = None
    stop: int = None
    pids: tuple = ()
    cpus: tuple = ()
    comm: str = None
    under: object = None
    where: tuple = None
    during: tuple = None  # a kind of pair, and a condition or None
    by: tuple = ()
    every: int = None
    fifo: bool = False
    is_global: bool = False

    @property
    def by_pid(self):
        return 'pid' in self.by

    def arguments(self):
        def time(ns):
            return None if ns is None else f'{ns}ns'

        options = {'from': time(self.start), 'to': time(self.stop), 'every': time(self.every),
                   'pid': ','.join(map(str, self.pids)), 'cpu': ','.join(map(str, self.cpus)),
                   'comm': self.comm, 'under': self.under, 'by': ','.join(self.by),
                   'where': self.where and condition_text(self.where),
                   'during': self.during and pair_text(*self.during)}
        words = [f'--{name}={value}' for name, value in options.items() if value]
        return words + ['--fifo'] * self.fifo + ['--global'] * self.is_global


def pair_text(kind, condition):
    return f'{kind} where {condition_text(condition)}' if condition else str(kind)


def pairs_where(trace, kind, condition, query):
    return [pair for pair in pairs.match(trace, kind, query)
            if not condition or judge(condition, pair_names(pair)) is not False]


def holds(condition, pair):
    """Without the benefit of the doubt, which only the count of the unmatched gives."""
    names = pair_names(pair)
    return not condition or judge(
        condition, lambda name: None if names(name) is MISSING else names(name))


class Selection:
    """A query, applied to one trace."""

    def __init__(self, trace, query):
        self.trace, self.query = trace, query
        self.start = query.start or 0
        self.stop = trace.end if query.stop is None else min(query.stop, trace.end)
        self.windows = query.during and [pair for pair in pairs.match(trace, query.during[0], query)
                                         if holds(query.during[1], pair)]

    def is_during(self, event, inherited=False):
        part = 'pid' if isinstance(self.query.during[0], pairs.Processes) else 'tid'
        event = self.trace.events[event.place]  # a process begins with what its parent did
        return any(pair.begin and getattr(pair.begin, part) == getattr(event, part)
                   and pair.begin.place <= event.place - inherited
                   and (not pair.over or event.place < pair.over.place or event is pair.end)
                   for pair in self.windows)

    def keeps(self, event, names, inherited=False):
        """Everything but the time range, which a level can outlast."""
        query = self.query
        return ((not query.pids or event.pid in query.pids)
                and (not query.cpus or event.cpu in query.cpus)
                and (not query.comm or fnmatchcase(event.comm or '', query.comm))
                and (not query.under or query.under in event.lineage)
                and (not query.where or judge(query.where, names) is not False)
                and (not query.during or self.is_during(event, inherited)))

    def group(self, names):
        return tuple(None if names(name) is MISSING else names(name) for name in self.query.by)

    def in_range(self, time):
        return time >= self.start and (self.query.stop is None or time < self.query.stop)

    def interval(self, time):
        every = self.query.every
        return every and time - (time - self.start) % every

    def intervals(self):
        return range(self.start, self.stop, self.query.every) if self.query.every else [None]

    def bounds(self, interval):
        if interval is None:
            return self.start, self.stop
        return interval, min(interval + self.query.every, self.stop)

    def lost(self, measures, interval, group):
        query = self.query
        sources = {each.source for each in [*measures, *(query.during or ())[:1]]}
        lasting = {measure.source for measure in measures if measure.rests_on_state}
        start = self.start if interval is None else interval
        origin = dict(zip(query.by, group))
        return sum(loss.fields['count'] for loss in self.trace.of_type('kerf:loss')
                   if loss.fields['source'] in sources
                   and (loss.fields['until_ns'] >= start or loss.fields['source'] in lasting)
                   and (query.stop is None or loss.time < query.stop)
                   and (interval is None or loss.time < interval + query.every)
                   and origin.get('pid', loss.pid) == loss.pid)
