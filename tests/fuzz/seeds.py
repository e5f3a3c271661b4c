"""Writes each fuzzer's first inputs, and the trace that queries are asked of.

Usage: seeds.py WRITE_TRACE FOLDER, with kerf in PATH and tests/model in PYTHONPATH.
The texts in seeds/ hold one input for each paragraph.
"""
import random
import struct
import subprocess
import sys
from pathlib import Path

from events import describe
from queries import Asker
from second_reader import CATALOG, INDEX, Bytes, Reader
from traces import mixed_trace

HERE = Path(__file__).parent / "seeds"
SITE, THREAD, LOSS = 2**18 + 3, 2**18 + 1, 2**18 + 2


def paragraphs(name):
    return [text + b"\n" for text in (HERE / f"{name}.txt").read_bytes().split(b"\n\n")]


def write_trace(description):
    return subprocess.run([sys.argv[1], "/dev/stdout"], input=description.encode(),
                          stdout=subprocess.PIPE, check=True).stdout


def unpacked(trace):
    """Its blocks, as fuzz_pack() takes them."""
    reader, blocks, at = Reader(), b"", 8
    while at < len(trace):
        kind, header_bytes, body_bytes = struct.unpack_from("<BHI", trace, at + 5)
        body = trace[at + header_bytes:at + header_bytes + body_bytes]
        raw = body if kind == INDEX else reader.expand(body, max(reader.primers))
        if kind == CATALOG:
            reader.read_catalog(Bytes(raw))
        blocks += trace[at:at + header_bytes] + raw
        at += header_bytes + body_bytes
    return blocks


def record(what, *parts):
    body = b"".join(struct.pack("<Q", part) if isinstance(part, int) else
                    struct.pack("<Q", len(part)) + part + bytes(-len(part) % 8) for part in parts)
    return struct.pack("<IHH", what, len(body) // 8 + 1, 0) + body


def rings():
    for kind, text in enumerate([b"#a[%d] = %s", b"r id=%c p=%s", b"r %f %s", b"s %p %s"]):
        records = (record(THREAD, 7) + record(SITE, 1, kind, 9, b"a.c", text) +
                   record(1, 5, 6, b"text") + record(LOSS, 5, 2, 7) +
                   record(SITE, 2, 5, 9, b"", b"") + record(2, 5, b"#b = 1"))
        yield struct.pack("<QQQ", len(records), 3, 7) + records


def questions(asker):
    for _ in range(200):
        measure, names = asker.rng.choice([asker.measure, asker.figure])()
        yield "\n".join(map(str, [measure, *asker.query(names).arguments()])).encode()
    yield from (b"--fail-on\nmax(duration(span)) > 5ms", b"--from\n22:13:20\n--wall\n--csv",
                b"--at\n2023-11-14T22:13:20.001Z", b"--during\nduration(span)\n--cpu\n0-1")


def main():
    folder, rng = Path(sys.argv[2]), random.Random(1)
    traces = [write_trace(path.read_text()) for path in sorted(HERE.glob("*.trace"))]
    sample = mixed_trace(rng)
    (folder / "sample.kerf").write_bytes(write_trace(describe(sample)))
    exported = subprocess.run(["kerf", "export", "-", "--format", "chrome", "-o", "-"],
                              input=traces[-1], capture_output=True).stdout
    seeds = {
        "file": [bytes([n]) + unpacked(trace) for n in range(32) for trace in traces],
        "ring": rings(),
        "statement": paragraphs("statement"),
        "query": [bytes([n % 5]) + words
                  for n, words in enumerate(questions(Asker(rng, sample, False)))],
        "ftrace": paragraphs("ftrace"),
        "chrome": [*paragraphs("chrome"), exported],
        "proc": [bytes([n]) + text + b"\0" + text.replace(b"3", b"1")
                 for n in range(9) for text in paragraphs("proc")],
        "config": paragraphs("config"),
        "listener": [b"\7KERFSND1" + trace[20:28] + bytes(8) + b"board".ljust(64, b"\0") +
                     trace[:8] + unpacked(trace) for trace in traces],
    }
    for target, inputs in seeds.items():
        (folder / target / "corpus").mkdir(parents=True, exist_ok=True)
        for number, data in enumerate(inputs):
            (folder / target / "corpus" / f"seed-{number}").write_bytes(data)


main()
