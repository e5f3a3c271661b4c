"""Variables as nested dicts, and the values that a path gives as they change."""

from collections import namedtuple
from copy import deepcopy

from events import STAR, Constructor

# One step of a series. A value of None ends the one before; one that is not counted only holds.
Sample = namedtuple('Sample', 'event series key value counted')


def is_number(value):
    return isinstance(value, (int, float))


def lookup(node, keys):
    for key in keys:
        if not isinstance(node, dict):
            return None
        node = node.get(key)
    return node


def expand(root, path):
    """Each (what the stars stand for, plain keys) that a path can mean now."""
    found = [((), ())]
    for part in path:
        if part is STAR:
            nodes = [(stars, keys, lookup(root, keys)) for stars, keys in found]
            found = [(stars + (key,), keys + (key,))
                     for stars, keys, node in nodes if isinstance(node, dict) for key in node]
        elif isinstance(part, tuple):
            found = [(stars + inner, keys + (value,)) for stars, keys in found
                     for inner, (_, value) in view(root, part).items()
                     if not isinstance(value, Constructor)]
        else:
            found = [(stars, keys + (part,)) for stars, keys in found]
    return found


def view(root, path):
    """What the stars stand for -> (plain keys, value), of each variable that the path names."""
    found = [(stars, keys, lookup(root, keys)) for stars, keys in expand(root, path)]
    return {stars: (keys, value) for stars, keys, value in found
            if value is not None and not isinstance(value, dict)}


def remove(node, keys):
    child = node.get(keys[0])
    if len(keys) > 1 and isinstance(child, dict):
        remove(child, keys[1:])
    if len(keys) == 1 or child == {}:
        node.pop(keys[0], None)


def execute(root, statement):
    """Returns the keys of the variable that was given a value, if one was."""
    targets = expand(root, statement.path)
    if not targets:
        return None
    keys, value = targets[0][1], statement.value
    if value is None:
        remove(root, keys)
        return None
    if statement.operator != '=':
        old = lookup(root, keys)
        if old is not None and not is_number(old):
            return None
        value = (old or 0) + (value if statement.operator == '+=' else -value)
    node = root
    for key in keys[:-1]:
        if not isinstance(node.get(key), dict):
            node[key] = {}
        node = node[key]
    node[keys[-1]] = value
    return keys


def leaves(node, keys):
    if isinstance(node, dict):
        return [leaf for key, child in node.items() for leaf in leaves(child, keys + (key,))]
    return [] if node is None else [(keys, node)]


def replay(trace, by_pid):
    """Yields each event, its owner's variables before it takes effect, and that owner."""
    roots = {}
    for event in trace.events:
        owner = event.pid if by_pid else None
        root = roots.setdefault(owner, {})
        if by_pid and event.type.name == 'proc:fork':
            roots[event.fields['child_pid']] = deepcopy(root)
        yield event, root, owner


def state(trace, path, at, by_pid):
    """(owner, keys) -> value, of all that is at or below the path."""
    roots = {}
    for event, root, owner in replay(trace, by_pid):
        if event.time > at:
            break
        if event.statement:
            execute(root, event.statement)
            roots[owner] = root
    return {(owner, keys): value for owner, root in roots.items() for _, top in expand(root, path)
            for keys, value in leaves(lookup(root, top), top)}


def samples(trace, path, by_pid):
    """Compares all that the path names before and after every statement."""
    if (path, by_pid) in trace.cache:
        return trace.cache[path, by_pid]
    found, views = [], {}
    for event, root, owner in replay(trace, by_pid):
        if by_pid and event.type.name == 'proc:exit':
            found += [Sample(event, (owner, key), key, None, False) for key in views.pop(owner, {})]
        if not event.statement:
            continue
        if owner not in views:
            views[owner] = view(root, path)
            found += [Sample(event, (owner, key), key, value, False)
                      for key, (_, value) in views[owner].items()]
        before = views[owner]
        assigned = execute(root, event.statement)
        views[owner] = after = view(root, path)
        found += [Sample(event, (owner, key), key, None, False)
                  for key, (keys, _) in before.items() if key not in after or after[key][0] != keys]
        found += [Sample(event, (owner, key), key, value, True)
                  for key, (keys, value) in after.items()
                  if keys == assigned or key not in before or before[key][0] != keys]
    trace.cache[path, by_pid] = found
    return found
