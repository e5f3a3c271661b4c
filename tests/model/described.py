"""The events that the writers of other tools' files take on standard input, a line each:

    TIME CPU TYPE NAME=VALUE...

Words are split as a shell splits them. A value is an integer, integers between [ and ], or text.
"""
import collections
import json
import re
import shlex

Event = collections.namedtuple("Event", "time cpu name fields")


def value_of(text):
    if re.fullmatch(r"-?\d+|0x[0-9a-f]+", text):
        return int(text, 0)
    return json.loads(text) if text.startswith("[") else text


def read_events(lines):
    for line in lines:
        time, cpu, name, *pairs = shlex.split(line)
        fields = dict(pair.split("=", 1) for pair in pairs)
        yield Event(int(time), int(cpu), name, {k: value_of(v) for k, v in fields.items()})
