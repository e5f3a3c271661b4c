"""Holds kerf top to the known usage of seeded random workloads. Usage: top.py SEEDS"""
import json
import random
import subprocess
import sys

MS = 1000000
CPUS = 64
TYPES = """
type fork proc:fork child_pid:signed
type exec proc:exec comm:string
type exit proc:exit cpu_ns:unsigned
type p proc:sample cpu_ns:unsigned by-pid
type cpu sys:cpu cpu:unsigned:key user_ns:unsigned idle_ns:unsigned
type sweep kerf:sweep duration_ns:unsigned
"""


def make_workload(rng):
    """The trace, and for each sample its span, its busy time and each name's CPU time."""
    lines, samples, living, now, busy = [TYPES], [], {}, 0, 0
    for number in range(rng.randint(2, 30)):
        span, used = rng.randint(50, 300) * MS if number else 0, {}
        middle, now = now + span // 2, now + span
        for pid in set(rng.sample(range(2, 20), rng.randint(0, 5))) - set(living) if span else ():
            living[pid] = [rng.choice("abcde"), 0]
            lines += [f"{middle} 1 fork {pid}", f"{middle} {pid} exec {living[pid][0]}"]
        rows = []
        for pid, process in list(living.items()):
            cpu = rng.choice([0, rng.randint(0, span // 2)]) if process[1] else rng.randint(1, MS)
            process[1] += cpu
            used[process[0]] = used.get(process[0], 0) + cpu
            if rng.random() < 0.25:
                lines.append(f"{middle} {pid} exit {living.pop(pid)[1]}")
            elif cpu:
                rows.append(f"{now} {pid} p {process[1]}")
        each = -(-(sum(used.values()) + rng.randint(0, span)) // CPUS)
        busy += each
        lines += [f"{now} - cpu {cpu} {busy} {now - busy}" for cpu in range(CPUS)]
        lines += rows + [f"{now} - sweep 0"] + ["flush"] * rng.randint(0, 1)
        samples.append((span, each * CPUS, used))
    return "\n".join(lines) + "\n", samples[1:]


def summaries(*options):
    found = {}
    output = subprocess.run(["kerf", "top", "model.kerf", "--json", *map(str, options)],
                            check=True, capture_output=True).stdout
    for row in map(json.loads, output.splitlines()):
        if row["kind"] != "system":
            found.setdefault(row["time_ns"], []).append(row)
    return list(found.values())


def check(seed):
    rng = random.Random(seed)
    text, samples = make_workload(rng)
    subprocess.run(["write_trace", "model.kerf"], input=text.encode(), check=True)
    size = rng.randint(1, 12)
    parts = [samples[at:at + size] for at in range(0, len(samples), size)]
    plain = summaries("-s", size, "-n", rng.randint(1, 8))
    grouped = summaries("-s", size, "--by", "comm")
    assert len(plain) == len(grouped) == len(parts), seed
    for part, rows, groups in zip(parts, plain, grouped):
        whole = sum(span for span, _, _ in part)
        busy = 100 * sum(busy for _, busy, _ in part) / whole
        assert abs(sum(row["mean"] for row in rows) - busy) < 0.06, (seed, rows, busy)
        assert all(row["min"] <= row["mean"] <= row["max"] for row in rows), (seed, rows)

        groups = {row["name"]: row for row in groups if row["kind"] == "group"}
        assert set(groups) == {name for _, _, used in part for name in used}, (seed, groups)
        for name, row in groups.items():
            rates = [100 * used.get(name, 0) / span for span, _, used in part]
            wanted = {"min": min(rates), "max": max(rates),
                      "mean": 100 * sum(used.get(name, 0) for _, _, used in part) / whole,
                      "sam": sum(name in used for _, _, used in part)}
            assert all(abs(row[key] - wanted[key]) < 0.011 for key in wanted), (seed, row, wanted)


if __name__ == "__main__":
    for each_seed in range(int(sys.argv[1])):
        check(each_seed)
