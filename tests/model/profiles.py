"""Holds `kerf profile` to plain sums over seeded random stacks.

Usage: profiles.py WRITE_TRACE SEED COUNT
"""

import json
import random
import subprocess
import sys
from collections import Counter, namedtuple

Frame = namedtuple('Frame', 'symbol object source line')
Sample = namedtuple('Sample', 'time pid event weight places')
EVENTS = ['cpu-clock', 'page-faults']


def make(rng):
    """Places, each a list of frames from the innermost on, and samples of them."""
    places = []
    for _ in range(rng.randint(1, 12)):
        library = rng.choice(['app', 'libz.so'])
        places.append([Frame(rng.choice('abcde'), library, rng.choice(['/x.c', '/y.h']),
                             rng.randint(1, 4)) for _ in range(rng.choice([1, 1, 2, 3]))])
    stacks = [[rng.randrange(len(places)) for _ in range(rng.randint(1, 7))] for _ in range(15)]
    return places, [Sample(10 * time, rng.choice([7, 8]), rng.choice(EVENTS),
                           rng.choice([1, 1000, 2**40]), rng.choice(stacks))
                    for time in range(rng.randint(20, 80))]


def address(place):
    return (1 << 48) + 16 * (place + 1)


def describe(places, samples):
    for event in EVENTS:
        yield (f'type {event} stack:sample period:unsigned stack:stack source=stacks '
               f'sampled_on={event}')
    for number, frames in enumerate(places):
        parts = ','.join(f'{frame.symbol},{frame.source},{frame.line}' for frame in frames)
        yield f'place code:places:{number + 1} {address(number)},{frames[0].object},{parts}'
    for sample in samples:
        stack = ','.join(str(address(place) + (depth > 0))
                         for depth, place in enumerate(sample.places))
        yield f'{sample.time} {sample.pid} {sample.event} {sample.weight} {stack}'


def site(frame, by):
    return {'object': (frame.object,), 'symbol': frame[:2], 'line': tuple(frame)}[by]


def row_site(row, by):
    return site(Frame(row['symbol'], row['object'], row['source'], row['line']), by)


def rows_of(frames, by, view, symbol):
    """The rows whose total has this stack, and those whose self has it."""
    sites = [site(frame, by) for frame in frames]
    at = [place for place, frame in enumerate(frames) if frame.symbol == symbol]
    if view == '--callers':
        return ({sites[place + 1] for place in at if place + 1 < len(sites)},
                sites[1:2] if 0 in at else [])
    if view == '--callees':
        return {sites[place - 1] for place in at if place}, sites[:1] if 1 in at else []
    if view == '--tree':
        path = tuple(reversed(sites))
        return {path[:length + 1] for length in range(len(path))}, [path]
    return set(sites), sites[:1]


def check(rng, places, samples):
    view = rng.choice([None, '--callers', '--callees', '--tree'])
    by = rng.choice(['symbol', 'line'] + ['object'] * (view != '--tree'))
    is_inlined, by_pid, start = rng.random() < 0.5, rng.random() < 0.5, rng.choice([0, 95])
    stacks = [(sample, [frame for place in sample.places
                        for frame in (places[place] if is_inlined else places[place][-1:])])
              for sample in samples if sample.time >= start]
    symbol = rng.choice(stacks[0][1]).symbol

    wanted, weights = Counter(), Counter()
    for sample, frames in stacks:
        weights[sample.event] += sample.weight
        for column, rows in zip(('total', 'self'), rows_of(frames, by, view, symbol)):
            for row in rows:
                key = (sample.event, sample.pid if by_pid else None, row)
                wanted[key, column] += 1
                wanted[key, column + '_weight'] += sample.weight

    command = ['kerf', 'profile', 'trace.kerf', '--json', '--by', by + ',pid' * by_pid,
               '--inline' if is_inlined else '--no-inline', '--from', f'{start}ns']
    command += [view] * bool(view) + [symbol] * (view in ('--callers', '--callees'))
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode == 0, (command, done.stderr)
    got, paths = Counter(), {None: ()}
    for row in map(json.loads, done.stdout.splitlines()):
        place = row_site(row, by)
        if view == '--tree':
            place = paths[row['id']] = paths[row['parent']] + (place,) if row['depth'] else ()
        if not place:
            continue
        assert abs(row['self_share'] - row['self_weight'] / weights[row['event']]) < 1e-9, row
        for column in ('self', 'total', 'self_weight', 'total_weight'):
            got[(row['event'], row.get('pid'), place), column] += row[column]
    assert +got == wanted, (command, +got - wanted, wanted - got)


def main(write_trace, first_seed, count):
    for seed in range(int(first_seed), int(first_seed) + int(count)):
        print('seed', seed)
        rng = random.Random(seed)
        places, samples = make(rng)
        subprocess.run([write_trace, 'trace.kerf'], text=True, check=True,
                       input='\n'.join(describe(places, samples)) + '\n')
        for _ in range(6):
            check(rng, places, samples)


main(*sys.argv[1:])
