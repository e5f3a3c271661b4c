"""Judges the runs that failing.c has left in the working directory.

Each has either the answer of run 0, or an error with its cause. It leaves no file but its result,
which is whole after a success, and absent after an error.
Usage: judge.py STATUS-OF-AN-ERROR [RESULT-FILE [COMMAND THAT PRINTS IT]]
"""
import subprocess
import sys
from pathlib import Path

error, result, printer = int(sys.argv[1]), sys.argv[2:3], sys.argv[3:]
seen = {}


def answer(run):
    paths = [run / name for name in result]
    if not printer:
        return [path.read_bytes() for path in [run / "out", *paths]]
    shown = subprocess.run([*printer, *paths], capture_output=True)
    return shown.returncode, shown.stdout


def fault(run, status, said):
    left = sorted({path.name for path in run.iterdir()} - {"out", "err", "status"})
    if status == error:
        if not said.startswith("kerf: "):
            return "it names no cause"
        return f"it leaves {left}" if left and error == 2 else None
    if status != int(Path("0/status").read_text()):
        return f"the status is {status}"
    if left != result:
        return f"it leaves {left}"
    return None if answer(run) == right else "the answer differs"


runs = sorted(Path().glob("[0-9]*"), key=lambda run: int(run.name))
right, errors = answer(runs[0]), 0
for run in runs:
    status, said = int((run / "status").read_text()), (run / "err").read_text(errors="replace")
    errors += status == error
    if what := fault(run, status, said):
        seen.setdefault(f"{what}; it says {said!r}", []).append(run.name)
for what, names in seen.items():
    print(f"runs {' '.join(names)}: {what}")
if not errors or int(Path("0/status").read_text()) == error:
    sys.exit(f"{errors} of {len(runs)} runs fail: " + Path("0/err").read_text())
sys.exit(bool(seen))
