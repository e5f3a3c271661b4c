"""Random measures and selections that suit the traces of traces.py."""

from events import STAR
from figures import Arithmetic, Figure
from measures import Change, Field, Paired, Variable
from pairs import Constructors, Processes, Spans, Types
from selection import Query
from traces import CLEAR, COMMS, DEVICES, EXIT, FIRST_PID, RAISE, TICK

PATHS = [('devices', STAR, 'queue'), ('devices', STAR, 'queue'), ('devices', DEVICES[0], 'queue'),
         ('devices', ('names', 'ad5'), 'queue'), ('devices', ('names', STAR), 'queue'),
         ('devices', ('names', ('current',)), 'queue'), ('grid', STAR, STAR),
         ('grid', 1, STAR), ('grid', STAR, ('current',)), ('total',)]
STATE_PATHS = PATHS + [(), (), (), ('devices',), ('devices', ('names', 'sd0')), ('grid', STAR)]
FIELDS = [Field(TICK, 'load'), Field(CLEAR, 'code'), Field(EXIT, 'cpu_ns')]

# Each kind of pair, and the names that it adds to conditions and groups.
CONSTRUCTOR_PAIRS = [(Constructors(('devices', STAR, 'io')), ['key', 'args']),
                     (Constructors(('jobs', STAR)), ['key', 'args'])]
PAIRS = CONSTRUCTOR_PAIRS + [
    (Constructors(('owner',)), []),
    (Types(RAISE, CLEAR, ('dev',)), ['key', 'begin.irq', 'end.irq', 'code']),
    (Types(RAISE, CLEAR, ('irq',)), ['key', 'irq', 'end.code']),
    (Types(RAISE, CLEAR, ('dev', 'irq')), ['irq']),
    (Types(RAISE, CLEAR, ()), ['irq']),
    (Types(TICK, TICK, ()), []),
    (Spans(), ['name']),
    (Spans(), ['name', 'begin.id']),
    (Processes(), ['name', 'exit_code'])]


class Asker:
    def __init__(self, rng, trace, steady):
        self.rng, self.trace, self.steady = rng, trace, steady

    def chance(self, share):
        return self.rng.random() < share

    def time(self):
        """Often that of an event, where an edge can go wrong."""
        return self.rng.choice(self.trace.events).time + self.rng.choice([0, 0, 1, 7])

    def pid(self):
        return self.rng.choice(self.trace.events).pid or FIRST_PID

    def condition(self, names):
        rng = self.rng
        if self.chance(0.25):
            return self.condition(names), rng.choice(['&&', '||']), self.condition(names)
        if self.chance(0.1):
            return '!', self.condition(names)
        name = rng.choice(names)
        if name in ('comm', 'name'):
            return name, rng.choice(['==', '!=', '~', '!~']), rng.choice(
                COMMS + ['*e'] + ['request', 'parse'] * (name == 'name'))
        if name == 'key':
            return name, rng.choice(['==', '!=']), rng.choice([DEVICES[0], 1])
        limit = {'pid': self.pid(), 'tid': self.pid(), 'value': rng.randrange(20),
                 'duration': rng.randrange(600)}.get(name, rng.randrange(3))
        return name, rng.choice(['==', '!=', '<', '<=', '>', '>=']), limit

    def pair(self):
        kind, names = self.rng.choice(CONSTRUCTOR_PAIRS if self.steady else PAIRS)
        condition = self.condition(names + ['duration']) if self.chance(0.25) else None
        return kind, condition, names

    def paired(self, name):
        kind, condition, names = self.pair()
        return Paired(name, kind, condition), names + ['duration'] * (name == 'duration')

    def measure(self):
        """A measure, and the names that it adds."""
        rng = self.rng
        if self.chance(0.45):
            return self.paired(rng.choice(['duration', 'depth']))
        if not self.steady and self.chance(0.2):
            measure = rng.choice(FIELDS)
            names = ['value'] + ['key', 'irq'] * (measure.type is CLEAR)
        else:
            measure = Variable(rng.choice(PATHS))
            names = ['value'] + ['key'] * ('*' in str(measure))
        if self.chance(0.25):
            measure = Change(rng.choice(['delta', 'rate']), measure)
        return measure, names

    def figure(self):
        rng = self.rng
        if self.chance(0.25):
            kind = rng.choice([TICK] if self.steady else [TICK, RAISE, EXIT])
            return Figure(rng.choice(['count', 'frequency']), Field(kind, None)), []
        measure, names = self.measure()
        columns = ['count', 'count', 'min', 'max', 'sum', 'mean', 'stddev', 'median', 'p90', 'lost']
        columns += ['time_mean'] * 2 * measure.is_level
        columns += ['unmatched_begin', 'unmatched_end'] * measure.is_pair
        return Figure(rng.choice(columns), measure), names

    def arithmetic(self):
        rng = self.rng
        left = Figure(None, self.measure()[0]) if self.chance(0.3) else self.figure()[0]
        result = Arithmetic(left, rng.choice('+-*/'), self.figure()[0])
        if self.chance(0.3):
            result = Arithmetic(result, rng.choice('+-*/'), rng.randint(1, 5))
        return result

    def query(self, names, grouped=True):
        rng, query = self.rng, Query(fifo=self.chance(0.25), is_global=self.chance(0.2))
        # Most selections would take a steady block off its fast path.
        share = 0.03 if self.steady else 0.14
        start, stop = sorted([self.time(), self.time()])
        if self.chance(0.3) and start < self.trace.end:
            query.start = start
        if self.chance(0.3) and stop > start:
            query.stop = stop
        if self.chance(share):
            query.pids = (self.pid(), self.pid())
        if self.chance(share / 2):
            query.cpus = tuple(rng.sample(range(3), 2))
        if self.chance(share):
            query.comm = rng.choice(COMMS + ['[cl]*'])
        if self.chance(share):
            query.under = rng.choice([self.pid(), rng.choice(COMMS)])
        if self.chance(share * 2):
            query.where = self.condition(names * 2 + ['pid', 'tid', 'cpu', 'comm'])
        if self.chance(share):
            query.during = self.pair()[:2]
        if grouped:
            own = [name for name in names if name in ('key', 'args', 'name', 'irq')]
            query.by = tuple([name for name in own if self.chance(0.4)]
                             + [name for name in ('pid', 'tid', 'cpu', 'comm')
                                if self.chance(share * (2 if name == 'pid' else 0.7))])
            if self.chance(0.35):
                query.every = self.trace.end // rng.randint(2, 12) // 10 * 10
        return query
