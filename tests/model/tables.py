"""Holds "kerf sql" to plain SQLite over the same rows, on random traces and queries.

Usage: tables.py SEED COUNT. It needs kerf and write_trace in PATH.
"""
import json
import random
import sqlite3
import subprocess
import sys

COLUMNS = ["time_ns", "pid", "n", "word"]
JOINS = ["join", "left join", "cross join", "full join"]


def make_trace(rng, db):
    lines = [f"type {name} {name} n:signed word:string" for name in "ab"]
    for name in "ab":
        db.execute(f"create table {name}(time_ns integer, pid integer, n integer, word text)")
    time_ns, has_late = 0, rng.random() < 0.3
    numerals = rng.choice([[], ["3"], ["3", "02", "1.0", "-1", "!"]])
    for _ in range(rng.randint(0, 120)):
        time_ns += rng.randint(0, 5)
        late_by = rng.randint(0, time_ns) if has_late and rng.random() < 0.1 else 0
        row = (time_ns - late_by, rng.randint(1, 3), rng.choice([None, *range(-2, 6)]),
               rng.choice([None, "x", "X", "y", *numerals]))
        name = rng.choice("aab")
        db.execute(f"insert into {name} values (?, ?, ?, ?)", row)
        cells = ["-" if cell is None else str(cell) for cell in row]
        lines.append(" ".join(cells[:2] + [name] + cells[2:]))
        if rng.random() < 0.1:
            lines += rng.choice([["flush"], ["checkpoint", "flush"]])
    subprocess.run(["write_trace", "t.kerf"], input="\n".join(lines), text=True, check=True)


def test(rng, table, other=None):
    column = rng.choice(COLUMNS + ["time_ns"])
    operation = rng.choice(["=", "=", "<", "<=", ">", ">=", "is", "!="])
    if other and column in ("n", "word") and rng.random() < 0.3:
        right = f"{other}.word" if column == "n" else f"{other}.n"
        return f"{table}.{column} {operation} " + rng.choice([right, f"cast({right} as real)"])
    if column == "word":
        right = f"{other}.word" if other else "'x'"
        return f"{table}.word {operation} {right}{rng.choice(['', ' collate nocase'])}"
    if other and column == "time_ns" and rng.random() < 0.5:
        return f"{table}.time_ns between {other}.time_ns and {other}.time_ns + 9"
    if other:
        return f"{table}.{column} {operation} {other}.{column}"
    number = rng.randint(0, 300 if column == "time_ns" else 4)
    return f"{table}.{column} " + rng.choice([
        f"{operation} {number}", f"{operation} {number}.5", f"{operation} '{number}'",
        f"{operation} (select {number})", f"in ({number}, {number + 1}, 2)"])


def condition(rng, table, other=None):
    tests = [test(rng, table, other) for _ in range(rng.randint(1, 3))]
    return "(" + rng.choice([" and ", " and ", " or "]).join(tests) + ")"


def make_query(rng):
    one, other = rng.choice("ab"), rng.choice("ab")
    where, on = condition(rng, "p"), condition(rng, "q", "p")
    way = rng.choice(["", "desc"])
    return rng.choice([
        f"select time_ns, pid, n, word from {one} p where {where}",
        f"select time_ns from {one} p where {where} order by time_ns {way} limit 5",
        f"select p.time_ns, p.n, q.time_ns as t, q.word from {one} p {rng.choice(JOINS)} {other} q"
        f" on {on} where {where} or p.pid is null",
        f"select p.n, count(*) from {one} p, {other} q where {on} and {where}"
        f" and {condition(rng, 'q')} group by 1",
        f"select time_ns, (select {rng.choice(['min', 'max'])}(time_ns) from {other} q where {on})"
        f" as t from {one} p",
        f"select time_ns, (select time_ns from {other} q where {on} order by time_ns {way} limit 1)"
        f" as t from {one} p where not exists (select 1 from a q where {condition(rng, 'q', 'p')})",
    ])


def ask(queries):
    """The rows of each. They share a process, since its start costs more than they do."""
    text = "".join(f"{query}; select 1 as answered;\n" for query in queries)
    out = subprocess.run(["kerf", "sql", "t.kerf", text, "--json"], check=True, timeout=60,
                         stdout=subprocess.PIPE, text=True).stdout
    answers = out.split('{"answered":1}\n')[:-1]
    assert len(answers) == len(queries), out
    return [[tuple(json.loads(line).values()) for line in rows.splitlines()] for rows in answers]


def main(first_seed, count):
    rows = 0
    for seed in range(first_seed, first_seed + count):
        rng, db = random.Random(seed), sqlite3.connect(":memory:")
        make_trace(rng, db)
        queries = [make_query(rng) for _ in range(12)]
        for query, got in zip(queries, ask(queries)):
            wanted = db.execute(query).fetchall()
            if sorted(got, key=repr) != sorted(wanted, key=repr):
                sys.exit(f"seed {seed}: {query}\ngot    {got}\nwanted {wanted}")
            rows += len(got)
    print(rows)


main(int(sys.argv[1]), int(sys.argv[2]))
