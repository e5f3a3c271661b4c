"""Holds each field of each event of a file to what its own tool says. It prints their number.

    peers.py ctf FOLDER | tracedat FILE | chrome FILE    an import
    peers.py exported TRACE FOLDER                       an export as CTF
    peers.py durations ctf|tracedat PATH BEGIN END       count, min, median, max and sum, by CPU
"""
import collections
import decimal
import gzip
import json
import os
import re
import statistics
import subprocess
import sys

TOKEN = re.compile(r'"(?:[^"\\]|\\.)*"|\[\d+\] =|[^\s,{}\[\]()"]+|[{}\[\]()]')
ESCAPES = {"n": "\n", "t": "\t", "r": "\r", "a": "\a", "b": "\b", "e": "\x1b", "f": "\f", "v": "\v"}


def output(*command):
    done = subprocess.run(command, capture_output=True, encoding="utf-8", errors="replace")
    if done.returncode:
        sys.exit(f"{command} has failed: {done.stderr[-2000:]}")
    return done.stdout.split("\n")[:-1]


def dumped(path):
    """Kerf's events, with times on the source's clock."""
    start = json.loads(output("kerf", "info", "--json", path)[0])["start_ns"] or 0
    events = [json.loads(line) for line in output("kerf", "dump", "--json", path)]
    return [dict(event, time_ns=event["time_ns"] + start) for event in events]


def plain(value):
    """What both sides can say: an address is a number, and a variant its one option."""
    if isinstance(value, dict):
        items = {name: plain(item) for name, item in value.items()}
        return next(iter(items.values())) if len(items) == 1 else items
    if isinstance(value, list):
        return [plain(item) for item in value]
    if isinstance(value, str) and re.fullmatch("0x[0-9a-f]+", value):
        return int(value, 16)
    return float(f"{value:g}") if isinstance(value, float) else value


def is_same(ours, theirs):
    """The peers print a negative number in hexadecimal as its bits."""
    if isinstance(ours, dict) and isinstance(theirs, dict):
        return ours.keys() == theirs.keys() and all(is_same(ours[k], theirs[k]) for k in ours)
    if isinstance(ours, (list, tuple)) and isinstance(theirs, (list, tuple)):
        return len(ours) == len(theirs) and all(map(is_same, ours, theirs))
    return ours == theirs or (isinstance(theirs, Bits) and theirs - ours in (2**32, 2**64))


class Bits(int):
    pass


def number_of(text):
    if text.startswith("0x"):
        return Bits(text, 16)
    return int(text) if re.fullmatch(r"-?\d+", text) else float(text)


def parse(tokens):
    """One value of babeltrace2's, from a list that is reversed."""
    token = tokens.pop()
    if token == "(":
        while tokens[-1] != ")":
            token = tokens.pop()
        tokens.pop()
        return number_of(token)
    if token not in "[{":
        return number_of(token) if token[0] != '"' else re.sub(
            r"\\(x..|.)", lambda m: chr(int(m[1][1:], 16)) if m[1][1:] else ESCAPES.get(m[1], m[1]),
            token[1:-1])
    items = {}
    while tokens[-1] not in "]}":
        name = tokens.pop() if tokens[-1].endswith("] =") or tokens[-2] == "=" else ""
        if tokens[-1] == "=":
            tokens.pop()
        items[name] = parse(tokens)
    tokens.pop()
    return list(items.values()) if token == "[" else items


def print_ctf(folder):
    """The muxer stops where time steps back, so one lone stream goes straight to the printer."""
    if len(os.listdir(folder)) != 2 or not os.path.exists(folder + "/metadata"):
        return output("babeltrace2", "--clock-seconds", "--no-delta", "--names=all", folder)
    return output("babeltrace2", "run", "-c", "in:source.ctf.fs", "-p", f'inputs=["{folder}"]',
                  "-c", "out:sink.text.pretty",
                  "-p", "clock-seconds=yes,no-delta=yes,name-default=show", "-x", "in:out")


def ctf_events(folder):
    """(time, CPU, name, fields, context)"""
    for line in print_ctf(folder):
        time, name, rest = re.fullmatch(
            r"(?:timestamp = ([\d.]+), )?(?:trace\S* = .*?, )*name = (.*?)"
            r"(?:, ((?:stream|event)\.[a-z.]+ = .*))?", line).groups()
        scopes = parse(TOKEN.findall("{ " + (rest or "") + " }")[::-1])
        packet = scopes.get("stream.packet.context", {})
        fields = scopes.pop("event.fields", {})
        cpu = packet.pop("cpu_id", fields.get("perf_cpu"))
        context = {key: value for scope in scopes.values() for key, value in scope.items()}
        yield int((time or "0").replace(".", "")), cpu, name, fields, context


def unwrap(value):
    if isinstance(value, dict):
        items = {name: unwrap(item) for name, item in value.items()}
        return next(iter(items.values())) if len(items) == 1 else items
    return [unwrap(item) for item in value] if isinstance(value, list) else value


def agree(ours, theirs):
    """Lists of (time, CPU, name, ...). Events of one time may come in either order."""
    if len(ours) != len(theirs):
        sys.exit(f"Kerf has {len(ours)} events, and its peer {len(theirs)}")
    for events in ours, theirs:
        events.sort(key=lambda event: (event[0], -1 if event[1] is None else event[1], event[2]))
    for one, other in zip(ours, theirs):
        if not is_same(one, other):
            sys.exit(f"Kerf has {one}\nits peer {other}")
    print(len(ours))


def check_ctf(folder):
    agree([(e["time_ns"], e["cpu"], e["type"], plain(e["fields"]))
           for e in dumped(folder) if e["type"] != "kerf:loss"],
          [(time, cpu, name, unwrap({**fields, **{k + "_2" * (k in fields): v
                                                  for k, v in context.items()}}))
           for time, cpu, name, fields, context in ctf_events(folder)])


def check_exported(trace, folder):
    """CTF has no absent values, and a list has a field for its length."""
    def known(value):
        return -1 if value is None else value

    theirs = [(time, cpu, name, context["pid"], context["tid"],
               {k: v for k, v in fields.items() if not re.fullmatch(r"__\w+_len", k)})
              for time, cpu, name, fields, context in ctf_events(folder)]
    ours = dumped(trace)
    shift = min(event[0] for event in theirs) - min(event["time_ns"] for event in ours)
    agree([(e["time_ns"] + shift, known(e["cpu"]), e["type"], known(e["pid"]), known(e["tid"]),
            {k: plain(v) for k, v in e["fields"].items() if v is not None}) for e in ours], theirs)


def reported(path, *options):
    """(time, CPU, name, tid, text), without the lines that continue an event."""
    for line in output("trace-cmd", "report", "-t", *options, "-i", path):
        found = re.match(r".*?-(\d+) +\[(\d+)\] +(\d+)\.(\d{9}): (\w+): *(.*)", line)
        if found:
            yield int(found[3] + found[4]), int(found[2]), found[5], int(found[1]), found[6]


def raw_value(text, ours, order, word):
    """The report has no kinds, so Kerf's value tells how to read it."""
    if isinstance(ours, list):
        data = bytes.fromhex(text.removeprefix("ARRAY[").rstrip("]").replace(",", ""))
        is_stack = isinstance(ours[0], str)
        size = word if is_stack else len(data) // len(ours)
        return [int.from_bytes(data[at:at + size], order, signed=not is_stack)
                for at in range(0, len(data), size)][:len(ours)]
    return text if isinstance(plain(ours), str) else Bits(text, 16 if "x" in text else 10)


def check_tracedat(path):
    """A raw report lacks the text of trace_printk(), and a stack's frames past the eighth."""
    with open(path, "rb") as file:
        is_big, word = file.read(14)[12:]
    order = "big" if is_big else "little"
    events = sorted((e for e in dumped(path) if e["type"] != "kerf:loss"),
                    key=lambda e: (e["time_ns"], e["cpu"]))
    raw, cooked = (sorted(reported(path, option), key=lambda e: e[:2]) for option in ("-R", "-N"))
    ours, theirs = [], []
    for event, (*head, text), (*_, message) in zip(events, raw, cooked, strict=True):
        fields = {k: v for k, v in event["fields"].items() if k not in ("instance", "functions")}
        pattern = " ".join(f"{name}=(.*)" for name in fields)
        texts = dict(zip(fields, re.fullmatch(pattern, text).groups()))
        if head[2] == "print":
            del fields["ip"], texts["ip"]
        if head[2] == "bprint":
            texts["buf"] = message.split(": ", 1)[1].strip()
        if "buf" in fields:
            fields["buf"] = fields["buf"].strip()
        if head[2] == "kernel_stack":
            fields["caller"] = fields["caller"][:8]
        ours.append((event["time_ns"], event["cpu"], event["type"].split(":")[1], event["tid"],
                     {name: plain(value) for name, value in fields.items()}))
        theirs.append((*head, {k: raw_value(v, fields[k], order, word) for k, v in texts.items()}))
    agree(ours, theirs)


def check_chrome(path):
    """Each member and argument of each event is a field, or the event's time and origin."""
    with (gzip.open if path.endswith(".gz") else open)(path, "rt") as file:
        text = file.read().strip().rstrip(",")
    whole = json.loads(text + "]" * (text[0] + text[-1] == "[}"), parse_float=decimal.Decimal)
    source = [e for e in (whole["traceEvents"] if text[0] == "{" else whole) if e.get("ph")]

    def to_ns(microseconds):
        return int((decimal.Decimal(microseconds) * 1000).to_integral(decimal.ROUND_HALF_UP))

    def spell(fields):
        known = {name: value for name, value in fields.items() if value is not None}
        text = json.dumps(known, default=float)
        return json.dumps(json.loads(text, parse_int=float), sort_keys=True)

    ours, theirs = [], []
    events = dumped(path)
    for e in source:
        fields = {k: v for k, v in e.items() if k not in ("ph", "ts", "dur", "pid", "tid", "args")}
        fields.update(name=e.get("name", ""), dur_ns=to_ns(e["dur"]) if "dur" in e else None)
        for key, value in e["args"].items() if isinstance(e.get("args"), dict) else [("", None)]:
            is_taken = key in e or key in ("name", "ph", "ts", "dur", "pid", "tid", "args", "span")
            fields["arg_" * is_taken + key] = value
        if not isinstance(e.get("args", {}), dict):
            fields["args"] = e["args"]
        time = to_ns(e["ts"]) if "ts" in e and e["ph"] != "M" else events[0]["time_ns"]
        theirs.append((time, None, spell(dict(fields, pid=e.get("pid"), tid=e.get("tid")))))
    for e in events:
        fields = {k: v for k, v in e["fields"].items() if k not in ("span", "ph")}
        origin = {key: fields.pop("source_" + key, e[key]) for key in ("pid", "tid")}
        ours.append((e["time_ns"], None, spell({**fields, **origin})))
    agree(ours, theirs)


def print_durations(kind, path, begin, end):
    begun, durations = collections.defaultdict(list), []
    for time, cpu, name, *_ in ctf_events(path) if kind == "ctf" else reported(path, "-R"):
        if name == begin:
            begun[cpu].append(time)
        elif name == end and begun[cpu]:
            durations.append(time - begun[cpu].pop())
    print(json.dumps([[len(durations), min(durations), statistics.median(durations), max(durations),
                       sum(durations)]], separators=",:"))


{"ctf": check_ctf, "tracedat": check_tracedat, "chrome": check_chrome, "exported": check_exported,
 "durations": print_durations}[sys.argv[1]](*sys.argv[2:])
