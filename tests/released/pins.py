"""What a release has promised: its answers on its traces, its flags, and its libraries' interface.

Usage: pins.py write|check FOLDER PREFIX, with that installation's kerf in PATH.
The folder has the traces, and a list of questions. A later release may add to all of it.
"""
import json
import math
import re
import shlex
import subprocess
import sys
from pathlib import Path

mode, folder, prefix = sys.argv[1], Path(sys.argv[2]), Path(sys.argv[3])
# Their words may be improved.
PROSE = {"text", "problems", "holds", "summary"}
OF_THIS_MACHINE = ["doctor", "list counters", "script --list"]


def run(*words):
    return subprocess.run(words, cwd=folder, capture_output=True, text=True,
                          stdin=subprocess.DEVNULL)


def answer(question):
    result = run("kerf", *shlex.split(question), "--json")
    return result.returncode, [json.loads(line) for line in result.stdout.splitlines()]


def keeps(old, new):
    if isinstance(old, dict):
        return isinstance(new, dict) and all(
            key in new and (key in PROSE or keeps(value, new[key])) for key, value in old.items())
    if isinstance(old, list):
        return isinstance(new, list) and len(old) == len(new) and all(map(keeps, old, new))
    if isinstance(old, float) and isinstance(new, (int, float)):
        return math.isclose(old, new, rel_tol=1e-9)
    return old == new


def flags(command):
    """Those that its help names and that its parser knows."""
    for flag in sorted(set(re.findall(r"(?<![\w-])(--[a-z][a-z-]+|-[a-zA-Z])\b",
                                      run("kerf", command, "--help").stdout))):
        # It is never run: one of the two is an unknown option, and the first may be a value.
        said = run("kerf", command, flag, "--first", "--second").stderr
        if said and (f"'{flag}'" not in said or "--first" in said):
            yield f"flag {command} {flag}" + " VALUE" * ("option '--first'" not in said)


def declarations(header):
    text = re.sub(r"(?s)/\*.*?\*/", "", (prefix / "include" / header).read_text())
    text = re.sub(r'(?m)^(#(.*\\\n)*.*|extern "C" \{|\})$', "", text)
    for found in re.findall(r"(?:[^;{}]|\{[^{}]*(?:\{[^{}]*\}[^{}]*)*\})+;", text):
        if not found.strip().startswith("if "):
            yield f"{header} {' '.join(found.split())}"


def interface():
    for command in re.findall(r"(?m)^  ([a-z]+) +[A-Za-z]", run("kerf", "--help").stdout):
        yield from flags(command) if command != "kerf" else []
    for library in ("libkerf", "libkerf-file"):
        symbols = run("nm", "-D", "--defined-only", prefix / f"lib/{library}.so.0").stdout
        yield from (f"symbol {library} {line.split()[-1]}" for line in symbols.splitlines())
    for header in ("kerf.h", "kerf-types.h", "kerf-file.h"):
        yield from declarations(header)
    emitter = (prefix / "include/kerf.h").read_text()
    yield from (f"macro {name}" for name in re.findall(r"#define (KERF(?:\w*[^_\W])?)\(", emitter))
    types = (prefix / "share/kerf/scripts/kerf/types.lua").read_text()
    yield from (f"lua {name}" for name in re.findall(r"(?m)^function ([\w.:]+)", types))
    for question in OF_THIS_MACHINE:
        yield from (f"key {question} {key}" for key in answer(question)[1][0])


def write():
    (folder / "interface").write_text("\n".join(dict.fromkeys(interface())) + "\n")
    with open(folder / "answers", "w") as out:
        for question in (folder / "questions").read_text().splitlines():
            status, rows = answer(question)
            assert rows, question
            for line in [[question, status], *rows]:
                print(json.dumps(line, separators=(",", ":")), file=out)


def check():
    broken = set((folder / "interface").read_text().splitlines()) - set(interface())
    for line in map(json.loads, (folder / "answers").read_text().splitlines()):
        if isinstance(line, list):
            question, (status, rows) = line[0], answer(line[0])
            rows = iter(rows)
            broken |= {f"{question}: the status is {status}"} if status != line[1] else set()
        elif not any(keeps(line, row) for row in rows):
            broken.add(f"{question}: from this row on: {line}")
            rows = iter(answer(question)[1])
    sys.exit("\n".join(sorted(broken)[:20]) or None)


{"write": write, "check": check}[mode]()
