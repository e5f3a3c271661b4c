"""The rows that kerf stats should print: (interval, group) -> {column: number or None}."""

import math
import operator
from collections import namedtuple
from fractions import Fraction

from measures import Cell, Change

PERCENTILES = {'p50': '0.5', 'p90': '0.9', 'p99': '0.99', 'p999': '0.999'}
ARITHMETIC = {'+': operator.add, '-': operator.sub, '*': operator.mul, '/': operator.truediv}


def percentile(ordered, share):
    rank = Fraction(share) * (len(ordered) - 1)
    low, high = ordered[math.floor(rank)], ordered[math.ceil(rank)]
    return low + (high - low) * float(rank % 1)


def statistics(measure, cell):
    values = sorted(cell.values)
    row = dict.fromkeys(['min', 'max', 'sum', 'mean', 'stddev', *PERCENTILES])
    row['count'] = len(values)
    if values:
        total = sum(values) if all(isinstance(v, int) for v in values) else math.fsum(values)
        row.update(min=values[0], max=values[-1], sum=total, mean=total / len(values))
        row.update({name: percentile(values, share) for name, share in PERCENTILES.items()})
    if len(values) > 1:
        squares = math.fsum((value - row['mean']) ** 2 for value in values)
        row['stddev'] = math.sqrt(squares / (len(values) - 1))
    if measure.is_level:
        held = sum(time for _, time in cell.holds)
        row['time_mean'] = sum(value * time for value, time in cell.holds) / held if held else None
    if measure.is_pair:
        row.update(unmatched_begin=cell.unmatched_begin, unmatched_end=cell.unmatched_end)
    return row


def has_row(cell):
    return cell.values or cell.holds or cell.unmatched_begin or cell.unmatched_end


def has_data(table):
    return any(cell.values or cell.holds for cell in table.values())


def measure_rows(measure, selection):
    table = measure.table(selection)
    if not has_data(table):
        return {}
    return {place: {**statistics(measure, cell), 'lost': selection.lost([measure], *place)}
            for place, cell in table.items() if has_row(cell)}


class Figure(namedtuple('Figure', 'name measure')):
    """The name is a column of stats, 'frequency' for rate(count()), or None for the measure."""

    def __str__(self):
        if self.name == 'frequency':
            return f'rate(count({self.measure}))'
        return f'{self.name}({self.measure})' if self.name else str(self.measure)

    @property
    def is_count(self):
        return self.name in ('count', 'frequency', 'lost', 'unmatched_begin', 'unmatched_end')

    def leaves(self):
        return [self]

    def places(self, table):
        if self.name not in ('count', 'frequency') or self.measure.is_pair:
            return {place for place, cell in table.items() if has_row(cell)}
        return {place for place, cell in table.items() if cell.values or cell.others}

    def value(self, tables, selection, place):
        cell = tables[str(self)].get(place, Cell())
        count = len(cell.values) + cell.others
        if self.name == 'count':
            return count
        if self.name == 'frequency':
            start, stop = selection.bounds(place[0])
            return count * 1e9 / (stop - start) if stop > start else None
        if self.name == 'lost':
            return selection.lost([self.measure], *place)
        is_delta = isinstance(self.measure, Change) and self.measure.name == 'delta'
        name = self.name or ('sum' if is_delta else 'mean')
        return statistics(self.measure, cell)['p50' if name == 'median' else name]


class Arithmetic(namedtuple('Arithmetic', 'left sign right')):
    """Of figures, numbers and more arithmetic."""

    def __str__(self):
        return f'({self.left} {self.sign} {self.right})'

    def leaves(self):
        return [leaf for side in (self.left, self.right) if not isinstance(side, int)
                for leaf in side.leaves()]

    def value(self, *where):
        left, right = (side if isinstance(side, int) else side.value(*where)
                       for side in (self.left, self.right))
        if left is None or right is None or (self.sign == '/' and right == 0):
            return None
        return ARITHMETIC[self.sign](left, right)


def figure_rows(figure, selection):
    leaves = figure.leaves()
    tables = {str(leaf): leaf.measure.table(selection) for leaf in leaves}
    if not all(leaf.measure.exists(selection) if leaf.is_count else has_data(tables[str(leaf)])
               for leaf in leaves):
        return {}
    places = set().union(*(leaf.places(tables[str(leaf)]) for leaf in leaves))
    if all(leaf.is_count for leaf in leaves):
        groups = {group for _, group in places} if selection.query.by else {()}
        places |= {(interval, group) for interval in selection.intervals() for group in groups}
    measures = [leaf.measure for leaf in leaves]
    return {place: {'value': figure.value(tables, selection, place),
                    'lost': selection.lost(measures, *place)} for place in places}
