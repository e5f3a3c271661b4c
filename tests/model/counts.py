"""Random reads of counters that take turns, against sums worked out here: counts.py SEED"""
import json
import random
import subprocess
import sys
from collections import Counter
from fractions import Fraction

TYPES = """type fork proc:fork child_pid:signed child_tid:signed
type exec proc:exec comm:string
type exit proc:exit exit_code:signed
type read counter:read name:string:key value:unsigned:cumulative enabled_ns:unsigned \
running_ns:unsigned by-pid
"""


def ask(*words):
    out = subprocess.run(["kerf", *words, "--json"], check=True, stdout=subprocess.PIPE).stdout
    return [json.loads(line) for line in out.splitlines()]


def make(rng):
    """Gives the events, and the counts by program: scaled read by read, and as a whole."""
    events, by_reads, by_ends = [], Counter(), Counter()
    for pid in range(2, 40):
        comm, time = rng.choice("abc"), rng.randrange(1000)
        events += [(time, f"1 fork {pid} {pid}"), (time + 1, f"{pid} exec {comm}")]
        for name in ("cycles", "instructions"):
            value = enabled = running = 0
            for step in range(1, rng.randrange(2, 8)):
                more, time_on = rng.randrange(10 ** rng.randrange(1, 13)), rng.randrange(1, 1000)
                time_running = rng.choice([time_on, rng.randrange(1, time_on + 1)])
                value, enabled, running = value + more, enabled + time_on, running + time_running
                by_reads[comm, name] += Fraction(more * time_on, time_running)
                events.append((time + step * 10, f"{pid} read {name} {value} {enabled} {running}"))
            by_ends[comm, name] += Fraction(value * enabled, running)
        events.append((time + 100, f"{pid} exit 0"))
    return sorted(events), by_reads, by_ends


def check(got, wanted):
    assert abs(got - wanted) <= 100 if wanted > 1000 else abs(got - wanted) <= wanted / 1e4, \
        (got, float(wanted))


def main():
    events, by_reads, by_ends = make(random.Random(int(sys.argv[1])))
    text = TYPES + "".join(f"{time} {rest}\n" for time, rest in events)
    subprocess.run(["write_trace", "random.kerf"], input=text.encode(), check=True)
    rows = ask("stats", "random.kerf", "cycles", "ipc", "--by", "comm")
    assert len(rows) == 6
    for row in rows:
        cycles = by_reads[row["comm"], "cycles"]
        check(row["sum"], cycles) if row["measure"] == "cycles" else \
            check(row["value"], by_reads[row["comm"], "instructions"] / cycles)
    rows = [row for row in ask("tree", "random.kerf", "--by", "comm") if row["counters"]]
    assert len(rows) == 3
    for row in rows:
        cycles = by_ends[row["comm"], "cycles"]
        check(row["counters"]["cycles"], cycles)
        check(row["metrics"]["ipc"], by_ends[row["comm"], "instructions"] / cycles)


main()
