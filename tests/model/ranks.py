"""compare's p values and intervals against SciPy's. Usage: ranks.py WRITE_TRACE"""
import json
import math
import os
import random
import statistics
import subprocess
import sys

import numpy
from scipy import stats

CASES = [
    ([2.20], [1.54]),
    ([10, 11, 12], [20, 21, 22]),
    ([115, 114, 115, 115, 115], [78.8] * 5),
    ([19, 22, 16, 29, 24], [20, 11, 17, 12]),
    ([1, 2, 2, 3, 3, 3, 9], [2, 3, 4, 4, 5, 8]),
    ([-3, -1.5, 0, 2, -7], [4, 1, -2, 6, 9, 3]),
    (list(range(100, 139)), [150]),
]


def drawn_cases():
    rng = random.Random(1)
    for sizes in (4, 4), (6, 5), (10, 10), (30, 30), (12, 45), (70, 60):
        for digits in 6, 0:
            yield tuple([round(rng.gauss(100 + 2 * side, 3), digits) for _ in range(size)]
                        for side, size in enumerate(sizes))


def compare(name, sides):
    for side, values in enumerate(sides):
        os.makedirs(f"{name}/{side}")
        for run, value in enumerate(values):
            subprocess.run([sys.argv[1], f"{name}/{side}/{run}.kerf"], check=True, text=True,
                           input=f"type x '#x = %f' arg1:float\n1 1 x {value!r}\n")
    return json.loads(subprocess.check_output(
        ["kerf", "compare", f"{name}/0", f"{name}/1", "--json"]))


def rank_sum(base, new, axis):
    ranks = stats.rankdata(numpy.concatenate((base, new), axis), axis=axis)
    return ranks[..., :base.shape[-1]].sum(axis)


def scipy_p(base, new):
    effort = min(len(base), len(new)) * len(base + new)
    is_tied = len(set(base + new)) < len(base + new)
    if is_tied and effort <= 200 and min(len(base), len(new)) > 1:
        return stats.permutation_test((base, new), rank_sum, vectorized=True,
                                      n_resamples=math.inf).pvalue
    is_exact = not is_tied and effort <= 5000
    return stats.mannwhitneyu(base, new, method="exact" if is_exact else "asymptotic").pvalue


def is_rejected(base, new, shift):
    """Whether SciPy's test refuses this shift, once ties are broken."""
    sides = [[value - side * shift + 1e-11 * place for place, value in enumerate(values)]
             for side, values in enumerate((base, new))]
    return scipy_p(*sides) <= 0.05


def check(name, base, new):
    row = compare(name, (base, new))
    difference = statistics.median(new) - statistics.median(base)
    wanted = {"base": statistics.median(base), "new": statistics.median(new),
              "change": difference / abs(statistics.median(base)), "p_alone": scipy_p(base, new)}
    for key, value in wanted.items():
        assert math.isclose(row[key], value, rel_tol=1e-9), (name, key, value, row)
    assert row["p"] >= row["p_alone"], (name, row)
    assert (row["verdict"] in ("worse", "better")) == (row["p"] <= 0.05), (name, row)

    # The interval is all the shifts that the test does not refuse.
    if 2 / math.comb(len(base + new), len(base)) > 0.05:
        assert row["ci_low"] is None and row["ci_high"] is None, (name, row)
        return
    for end, step in ("low", -1e-7), ("high", 1e-7):
        bound = row["difference_" + end]
        assert is_rejected(base, new, bound + step), (name, end, row)
        assert not is_rejected(base, new, bound - step), (name, end, row)
        assert math.isclose(row["ci_" + end], bound / abs(row["base"])), (name, end, row)


def check_correction():
    """Against the same correction from SciPy's correlations and its own dealing of the runs."""
    rng = random.Random(2)
    table = numpy.array([[rng.gauss(100 + shift * (run >= 5), 1) for run in range(11)]
                         for shift in (0, 0, 1, 2, 3, 9)])
    for run, values in enumerate(table.T):
        os.makedirs(f"many/{int(run >= 5)}", exist_ok=True)
        text = "".join(f"type v{i} '#v{i} = %f' arg1:float\n1 1 v{i} {float(value)!r}\n"
                       for i, value in enumerate(values))
        subprocess.run([sys.argv[1], f"many/{int(run >= 5)}/{run}.kerf"], check=True, text=True,
                       input=text)
    output = subprocess.check_output(["kerf", "compare", "many/0", "many/1", "--json"])
    rows = [json.loads(line) for line in output.splitlines()]

    def strength(row, new_runs):
        side = [run in new_runs for run in range(11)]
        return max(abs(stats.pearsonr(side, table[row])[0]),
                   abs(stats.spearmanr(side, table[row])[0]))

    order = sorted(range(len(table)), key=lambda row: -strength(row, range(5, 11)))
    deals = {}
    so_far = 0
    for place, row in enumerate(order):
        def strongest(_, new_runs, weaker=order[place:]):
            key = frozenset(new_runs)
            if key not in deals:
                deals[key] = [strength(other, key) for other in range(len(table))]
            return round(max(deals[key][other] for other in weaker), 9)

        test = stats.permutation_test((range(5), range(5, 11)), strongest, vectorized=False,
                                      alternative="greater", n_resamples=math.inf)
        so_far = max(so_far, test.pvalue)
        wanted = max(so_far, scipy_p(list(table[row][:5]), list(table[row][5:])))
        assert math.isclose(rows[row]["p"], wanted), (wanted, rows[row])


for number, case in enumerate(CASES + list(drawn_cases())):
    check(f"case{number}", *case)
check_correction()
