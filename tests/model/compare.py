"""Asks kerf, from PATH, random questions about random traces, and compares with the model.

Usage: compare.py WRITE_TRACE_BINARY FIRST_SEED COUNT

The model follows doc/queries.md and doc/instrumenting.md, and shares nothing with the analyzer.
A trace with a mismatch is kept, next to its description for write_trace.
"""

import json
import math
import os
import random
import re
import shlex
import shutil
import subprocess
import sys
import tempfile
from collections import Counter

import variables
from events import Constructor, describe, path_text, value_text
from figures import figure_rows, measure_rows
from queries import STATE_PATHS, Asker
from selection import Selection
from traces import mixed_trace, steady_trace

SHOWN_MISMATCHES = 5


class Mismatch(Exception):
    pass


def plain(value):
    """A value of kerf's JSON, as the model holds it."""
    if isinstance(value, list):
        return tuple(map(plain, value))
    return int(value, 16) if isinstance(value, str) and value.startswith('0x') else value


def path_keys(text):
    parts = re.findall(r'\[([^]]*)\]|(\w+)', text)
    return tuple(word or (plain(key) if key.startswith('0x') else json.loads(key))
                 for key, word in parts)


def row_place(row, query):
    return row.get('time_ns'), tuple(plain(row[name]) for name in query.by)


def agrees(expected, actual, scale):
    if isinstance(expected, float) and isinstance(actual, (int, float)):
        return math.isclose(expected, actual, rel_tol=1e-9, abs_tol=1e-12 * scale)
    return expected == actual


def compare_rows(expected, pairs):
    """The model's rows by their places, and kerf's as (place, row). Returns how many agree."""
    actual = dict(pairs)
    if len(actual) < len(pairs):
        raise Mismatch(f'kerf prints a row twice: {pairs}')
    for place in sorted(expected.keys() | actual.keys(), key=repr):
        ours, theirs = expected.get(place), actual.get(place)
        if ours and theirs:
            # A sum of floats that cancel is only as exact as the greatest of them.
            scale = max(1e3, abs(ours.get('min') or 0), abs(ours.get('max') or 0))
            wrong = [name for name in ours
                     if not agrees(ours[name], plain(theirs.get(name, 'no such key')), scale)]
        else:
            wrong = ['whether it exists']
        if wrong:
            raise Mismatch(f'row {place} differs in {", ".join(wrong)}\n'
                           f'  model: {ours}\n  kerf:  {theirs}')
    return len(expected)


class Examiner:
    """Each check asks one question, and returns the number of rows that it compared."""

    def __init__(self, asker, file):
        self.asker, self.trace, self.file = asker, asker.trace, file
        self.command = self.messages = None

    def kerf(self, command, *arguments):
        """No rows stands for the refusal of a measure without data."""
        self.command = ['kerf', command, self.file, '--json', *map(str, arguments)]
        result = subprocess.run(self.command, capture_output=True, text=True, timeout=60)
        self.messages = result.stderr
        if result.returncode not in (0, 2) or (result.returncode and result.stdout):
            raise Mismatch(f'exit status {result.returncode}')
        return [json.loads(line) for line in result.stdout.splitlines()]

    def stats(self, measure, query, model):
        rows = self.kerf('stats', measure, *query.arguments())
        return compare_rows(model(measure, Selection(self.trace, query)),
                            [(row_place(row, query), row) for row in rows])

    def check_measure(self):
        measure, names = self.asker.measure()
        return self.stats(measure, self.asker.query(names), measure_rows)

    def check_several(self):
        """Measures that are asked together share one pass, and must not disturb each other."""
        chosen = [self.asker.measure()[0] for _ in range(3)]
        measures = {str(measure): measure for measure in chosen}
        query = self.asker.query([])
        rows = self.kerf('stats', *measures, *query.arguments())
        selection = Selection(self.trace, query)
        answers = {text: measure_rows(measure, selection) for text, measure in measures.items()}
        expected = {(text, place): row for text in answers for place, row in answers[text].items()}
        return compare_rows(expected if all(answers.values()) else {},
                            [((row['measure'], row_place(row, query)), row) for row in rows])

    def check_figure(self):
        figure, names = self.asker.figure()
        return self.stats(figure, self.asker.query(names), figure_rows)

    def check_arithmetic(self):
        return self.stats(self.asker.arithmetic(), self.asker.query([]), figure_rows)

    def check_state(self):
        asker = self.asker
        path, by_pid = asker.rng.choice(STATE_PATHS), asker.chance(0.3)
        at = min(asker.time(), self.trace.end) if asker.chance(0.8) else None
        rows = self.kerf('state', *([path_text(path)] if path else []), *['--by=pid'] * by_pid,
                         *([] if at is None else [f'--at={at}ns']))
        held = variables.state(self.trace, path, self.trace.end if at is None else at, by_pid)
        return compare_rows(
            {place: {'value': value_text(value) if isinstance(value, Constructor) else value}
             for place, value in held.items()},
            [((row.get('pid'), path_keys(row['path'])), row) for row in rows])

    def check_slowest(self):
        measure, names = self.asker.paired('duration')
        query, count = self.asker.query(names, grouped=False), self.asker.rng.randint(1, 8)
        rows = self.kerf('stats', measure, f'--slowest={count}', *query.arguments())
        selection = Selection(self.trace, query)
        whole = [(pair.end.time - pair.begin.time, pair.begin.time, pair.begin.pid, pair.begin.tid)
                 for pair in measure.selected(selection)
                 if pair.begin and pair.end and selection.in_range(pair.begin.time)]
        listed = [(row['value'], row['time_ns'], row['pid'], row['tid']) for row in rows]
        slowest = sorted(whole, reverse=True)[:count]
        # Of pairs that last equally long, any will do.
        if [p[0] for p in listed] != [p[0] for p in slowest] or Counter(listed) - Counter(whole):
            raise Mismatch(f'(duration, time, pid, tid)\n  model: {slowest}\n  kerf:  {listed}')
        return len(rows)

    def check_hist(self):
        measure, names = self.asker.measure()
        query = self.asker.query(names, grouped=False)
        shape = self.asker.rng.choice([[], [], ['--linear'], ['--bins=7']])
        rows = self.kerf('hist', measure, *shape, *query.arguments())
        values = [value for cell in measure.table(Selection(self.trace, query)).values()
                  for value in cell.values]
        counts = [sum(row['low'] <= value < row['high'] for value in values) for row in rows]
        if counts != [row['count'] for row in rows] or sum(counts) != len(values):
            raise Mismatch(f'\n  model: {counts}, of {len(values)} values\n  kerf:  {rows}')
        return len(rows)


# Each check, how often a trace gets it, and the fewest rows that a trace gives on average.
CHECKS = [('measure', 40, 40), ('several', 5, 8), ('figure', 14, 15), ('arithmetic', 6, 3),
          ('state', 8, 15), ('slowest', 4, 2), ('hist', 4, 5)]


def examine(writer, seed, folder, compared):
    """Yields a report for each mismatch."""
    rng, steady = random.Random(seed), seed % 3 == 0
    trace = (steady_trace if steady else mixed_trace)(rng)
    file, description = os.path.join(folder, f'{seed}.kerf'), describe(trace)
    subprocess.run([writer, file], input=description, text=True, check=True)
    examiner = Examiner(Asker(rng, trace, steady), file)
    is_kept = False
    for name, times, _ in CHECKS:
        for _ in range(times):
            try:
                compared[name] += getattr(examiner, f'check_{name}')()
            except Mismatch as mismatch:
                is_kept = True
                with open(os.path.join(folder, f'{seed}.txt'), 'w') as stream:
                    stream.write(description)
                yield (f'seed {seed}: {shlex.join(examiner.command)}\n  {mismatch}\n'
                       f'{examiner.messages}')
    if not is_kept:
        os.remove(file)


def main():
    if len(sys.argv) != 4:
        sys.exit(__doc__)
    writer, first, count = os.path.abspath(sys.argv[1]), int(sys.argv[2]), int(sys.argv[3])
    folder, compared, mismatches = tempfile.mkdtemp(prefix='kerf-model-'), Counter(), 0
    for seed in range(first, first + count):
        for report in examine(writer, seed, folder, compared):
            mismatches += 1
            if mismatches <= SHOWN_MISMATCHES:
                print(report)
    print(f'compared {compared.total()} rows:', ', '.join(f'{n} {k}' for k, n in compared.items()))
    if mismatches:
        sys.exit(f'{mismatches} answers differ; the traces are in {folder}')
    shutil.rmtree(folder)
    for name, _, least in CHECKS:
        if compared[name] < least * max(count, 1):
            sys.exit(f'too few rows for the {name} check to mean anything')


if __name__ == '__main__':
    main()
