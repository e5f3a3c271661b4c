"""Cuts a trace at every length, and flips each of its bytes: an answer is right, or flagged.

Usage: mangle.py FILE QUESTION..., each with its words in one argument. They take turns.
"""
import subprocess
import sys
from pathlib import Path

whole, questions = Path(sys.argv[1]).read_bytes(), [words.split() for words in sys.argv[2:]]


def ask(question, data):
    Path("mangled.kerf").write_bytes(data)
    return subprocess.run(["kerf", question[0], "mangled.kerf", *question[1:]],
                          capture_output=True, timeout=20)


rights = [ask(question, whole) for question in questions]
assert all(right.returncode == 0 and right.stdout for right in rights), rights
for at, byte in enumerate(whole):
    flipped = whole[:at] + bytes([byte ^ 1 << at % 8]) + whole[at + 1:]
    for turn, (how, data) in enumerate([("cut", whole[:at]), ("flipped", flipped)], at):
        question, right = questions[turn % len(questions)], rights[turn % len(questions)]
        got = ask(question, data)
        is_flagged = got.returncode in (2, 3) and b"mangled.kerf " in got.stderr
        assert is_flagged or (got.returncode, got.stdout) == (0, right.stdout), (how, at, got)
