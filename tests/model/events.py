"""A trace as the model holds it, and as write_trace reads it."""

import re
from collections import namedtuple
from dataclasses import dataclass, field


class Pointer(int):
    """Equal to the integer, but written in hex and matched within one process."""

    def __repr__(self):
        return hex(self)

    __str__ = __repr__


# A path is a tuple of keys. A key is a literal, STAR, or itself a path.
STAR = ...
Constructor = namedtuple('Constructor', 'name args')
Statement = namedtuple('Statement', 'path operator value')  # nil is None
Type = namedtuple('Type', 'name fields attributes')  # fields as write_trace spells them


@dataclass(eq=False)
class Event:
    place: int
    time: int
    pid: int
    tid: int
    cpu: int
    type: Type
    fields: dict
    comm: str = None
    lineage: frozenset = frozenset()  # every pid and name that --under finds it by
    statement: Statement = None


@dataclass
class Trace:
    events: list = field(default_factory=list)
    marks: dict = field(default_factory=dict)  # place of an event -> the lines that follow it
    cache: dict = field(default_factory=dict)

    @property
    def end(self):
        return self.events[-1].time

    def of_type(self, name):
        return [event for event in self.events if event.type.name == name]


def literal_text(value):
    return f'"{value}"' if isinstance(value, str) else str(value)


def value_text(value, spell=literal_text):
    if value is None:
        return 'nil'
    if isinstance(value, Constructor):
        return ' '.join([value.name, *map(spell, value.args)])
    return spell(value)


def path_text(path, spell=literal_text):
    """Words are written after a dot; spell() writes every other literal."""
    text = path[0]
    for key in path[1:]:
        if key is STAR:
            text += '[*]'
        elif isinstance(key, tuple):
            text += f'[{path_text(key, spell)}]'
        elif isinstance(key, str) and re.fullmatch('[a-z]+', key):
            text += f'.{key}'
        else:
            text += f'[{spell(key)}]'
    return text


def describe(trace):
    """The input of write_trace."""
    def word(value):
        if isinstance(value, str):
            return f"'{value}'"
        return '-' if value is None else str(value)

    aliases, lines = {}, []
    for event in trace.events:
        kind = event.type
        if kind not in aliases:
            aliases[kind] = f't{len(aliases)}'
            lines.append(' '.join(['type', aliases[kind], word(kind.name), *kind.fields,
                                   kind.attributes]))
        origin = '/'.join(map(word, (event.pid, event.tid, event.cpu)))
        lines.append(' '.join([str(event.time), origin, aliases[kind],
                               *map(word, event.fields.values())]))
        lines += trace.marks.get(event.place, [])
    return '\n'.join(lines) + '\n'
