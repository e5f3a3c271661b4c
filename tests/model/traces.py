"""Random traces, in the form that the recorder gives them."""

from events import (Constructor, Event, Pointer, Statement, Trace, Type, literal_text, path_text,
                    value_text)

APP, PROCESS = 'source=app', 'source=process'
FORK = Type('proc:fork', ('child_pid:signed', 'child_tid:signed'), PROCESS)
EXEC = Type('proc:exec', ('comm:string',), PROCESS)
EXIT = Type('proc:exit', ('exit_code:signed', 'cpu_ns:unsigned:plain:ns'), PROCESS)
LOSS = Type('kerf:loss', ('source:string', 'count:unsigned', 'until_ns:signed'), '')
EMIT = Type('emit:statement', ('text:string',), APP)
RAISE = Type('raise dev=%p irq=%d', ('dev:pointer:key', 'irq:signed'), APP)
CLEAR = Type('clear dev=%p irq=%d code=%d', ('dev:pointer:key', 'irq:signed', 'code:signed'), APP)
TICK = Type('tick load=%d', ('load:signed',), APP)
SPANS = [(Type('begin:request id=%d', ('id:signed',), APP + ' begins=request'),
          Type('end:request', (), APP + ' ends=request')),
         (Type('begin:parse', (), APP + ' begins=parse'),
          Type('end:parse', (), APP + ' ends=parse'))]

DEVICES = [Pointer(0x1000), Pointer(0x2000), Pointer(0xffff800000003000)]
NAMES = ['ad5', 'sd0', 'em1']
COMMS = ['make', 'cc', 'ld']
FIRST_PID = 10


class Unsigned(int):
    """Recorded through %lu."""


CONVERSIONS = {Pointer: ('%p', 'pointer'), Unsigned: ('%lu', 'unsigned'), int: ('%d', 'signed'),
               float: ('%f', 'float'), str: ('%s', 'string')}


class Program:
    """Processes that act at random, and the trace that they leave."""

    def __init__(self, rng):
        self.rng = rng
        self.trace = Trace()
        self.time = 0
        self.least_step = rng.choice([0, 1, 1])  # 0 gives events of equal time
        self.live = {FIRST_PID: (None, frozenset([FIRST_PID]))}
        self.last_pid = FIRST_PID
        self.add(FORK, [FIRST_PID, FIRST_PID], (None, None))
        self.execute(FIRST_PID)

    def thread(self):
        pid = self.rng.choice(list(self.live))
        return pid, pid + self.rng.choice([0, 0, 100])

    def add(self, kind, values, thread=None, statement=None):
        pid, tid = thread or self.thread()
        self.time += self.rng.choice([self.least_step, 10, 10, self.rng.randint(1, 60)])
        fields = {spelling.split(':')[0]: value for spelling, value in zip(kind.fields, values)}
        events = self.trace.events
        events.append(Event(len(events), self.time, pid, tid, self.rng.randrange(3), kind, fields,
                            *self.live.get(pid, (None, frozenset())), statement))

    def flush(self):
        lines = ['checkpoint', 'flush'] if self.rng.random() < 0.4 else ['flush']
        self.trace.marks[len(self.trace.events) - 1] = lines

    def assign(self, path, value, operator='=', thread=None, emit=False):
        """Through KERF(), with a conversion for each literal, or through kerf_emit()."""
        fields, values = [], []

        def convert(literal, role=''):
            conversion, kind = CONVERSIONS[type(literal)]
            values.append(literal)
            fields.append(f'arg{len(values)}:{kind}{role}')
            return conversion

        target = path_text(path, literal_text if emit else lambda key: convert(key, ':key'))
        text = f'#{target} {operator} {value_text(value, literal_text if emit else convert)}'
        statement = Statement(path, operator, value)
        if emit:
            self.add(EMIT, [text], thread, statement)
        else:
            self.add(Type(text, tuple(fields), APP), values, thread, statement)

    def fork(self):
        if len(self.live) < 4:
            parent = self.rng.choice(list(self.live))
            self.last_pid += 1
            self.add(FORK, [self.last_pid, self.last_pid], (parent, parent))
            comm, lineage = self.live[parent]
            self.live[self.last_pid] = comm, lineage | {self.last_pid}

    def execute(self, pid=None):
        pid = pid or self.rng.choice(list(self.live))
        comm = self.rng.choice(COMMS)
        self.live[pid] = comm, self.live[pid][1] | {comm}
        self.add(EXEC, [comm], (pid, pid))

    def exit(self, spare=1):
        if len(self.live) > spare:
            pid = self.rng.choice(list(self.live))
            cpu_ns = self.rng.choice([None, *self.rng.sample(range(5000), 4)])
            self.add(EXIT, [self.rng.randrange(3), cpu_ns], (pid, pid))
            del self.live[pid]

    def lose(self):
        self.add(LOSS, ['app', self.rng.randint(1, 9), None])
        self.trace.events[-1].fields['until_ns'] = self.time + self.rng.choice([0, 5, 80])

    def number(self):
        rng = self.rng
        return rng.choice([rng.randint(-5, 40), rng.randint(0, 9), rng.randint(-20, 200) / 4,
                           Unsigned(rng.randrange(1000))])

    def change(self):
        """One statement of any kind, on few enough variables that they meet."""
        rng = self.rng
        device, name, slot = rng.choice(DEVICES), rng.choice(NAMES), rng.randrange(3)
        queue = ('devices', device, 'queue')
        named_queue = ('devices', ('names', name), 'queue')
        cell = ('grid', rng.choice([slot, float(slot), 0.5]), name)
        step = rng.choice(['+=', '-='])
        choices = [
            (8, queue, rng.randint(0, 30), '='),
            (3, named_queue, self.number(), '='),
            (3, rng.choice([queue, named_queue]), rng.randint(1, 4), step),
            (4, ('names', name), device, '='),
            (4, cell, self.number(), rng.choice(['=', step])),
            (3, ('total',), self.number(), rng.choice(['=', step, step])),
            (1, ('current',), name, '='),
            (1, rng.choice([queue, cell, ('total',)]), rng.choice([name, Constructor('Idle', ())]),
             '='),
            (2, rng.choice([queue, queue[:2], cell, cell[:2], ('names', name), ('total',),
                            ('total', 'part')]), None, '='),
            (1, rng.choice([queue[:2], cell[:2], queue + ('part',), ('total', 'part')]),
             self.number(), '='),
        ]
        _, path, value, operator = rng.choices(choices, [choice[0] for choice in choices])[0]
        self.assign(path, value, operator, emit=rng.random() < 0.2)

    def construct(self):
        rng = self.rng
        name = rng.choice(['Start', 'Done'])
        path, args = rng.choice([
            (('devices', rng.choice(DEVICES), 'io'), (Unsigned(rng.randrange(2)),)),
            (('jobs', rng.randrange(2)), (rng.randrange(2),)),
            (('owner',), (rng.choice(DEVICES[:2]), rng.randrange(2)))])
        self.assign(path, Constructor(name, args), emit=path[0] == 'jobs' and rng.random() < 0.2)

    def plain(self):
        rng = self.rng
        kind = rng.choice([RAISE, RAISE, CLEAR, CLEAR, TICK])
        if kind is TICK:
            self.add(TICK, [rng.choice([None, *rng.sample(range(50), 5)])])
        else:
            self.add(kind, [rng.choice(DEVICES[:2]), rng.randrange(2), rng.randrange(3)])

    def span(self):
        self.add(self.rng.choice(self.rng.choice(SPANS)), [self.rng.randrange(5)])

    def act(self, count, losses):
        actions = {self.change: 30, self.construct: 20, self.plain: 14, self.span: 14,
                   self.fork: 2, self.execute: 1.5, self.exit: 1.2, self.lose: losses}
        for action in self.rng.choices(list(actions), list(actions.values()), k=count):
            action()

    def steady_block(self, repeats):
        """Only plain assignments, to the same variables in every such block."""
        rng = self.rng
        work = [(('total',), lambda: rng.randint(-400, 400) / 4),
                (('grid', 1, 'ad5'), lambda: Unsigned(rng.randrange(1 << 40)))]
        for device in DEVICES:
            work.append((('devices', device, 'queue'), lambda: rng.randint(-3, 30)))
        for path in ('devices', DEVICES[0], 'io'), ('devices', DEVICES[1], 'io'), ('jobs', 0):
            work.append((path, lambda: Constructor(rng.choice(['Start', 'Done']),
                                                   (Unsigned(rng.randrange(2)),))))
        work = work * repeats
        rng.shuffle(work)
        thread = rng.choice([None, self.thread()])
        for path, value in work:
            self.assign(path, value(), thread=thread)
            if repeats > 1 and rng.random() < 0.05:
                self.plain()
            if repeats > 1 and rng.random() < 0.3:
                self.span()
        self.flush()

    def finish(self):
        self.time += 100  # past the end of any loss
        self.add(TICK, [0])
        for _ in range(self.rng.randint(1, 4)):
            self.exit(spare=0)
        return self.trace


def mixed_trace(rng):
    program = Program(rng)
    losses = rng.choice([0, 1.5])
    for _ in range(rng.randint(3, 6)):
        program.act(rng.randint(30, 90), losses)
        program.flush()
    return program.finish()


def steady_trace(rng):
    """Mostly blocks that the analyzer can take as whole columns."""
    program = Program(rng)
    for _ in range(rng.choice([0, 2])):
        program.fork()
    for name in NAMES:
        program.assign(('names', name), rng.choice(DEVICES))
    program.assign(('current',), NAMES[0])
    program.steady_block(1)
    for _ in range(rng.randint(4, 6)):
        program.steady_block(rng.randint(9, 14))
        if rng.random() < 0.25:
            program.act(12, 5)
            program.steady_block(1)
    return program.finish()
