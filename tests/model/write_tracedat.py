"""Writes a trace.dat of version 6, from the events of described.py. Each event is a page.

A type is SYSTEM:NAME. These fields are not the event's own: tid and task, its thread; instance;
and missed, the events that were lost before it (-1 for an unknown number).
"""
import argparse
import struct
import sys

from described import read_events

PAGE = 4096
SYMBOLS = "c0001000 T inner\nc0002000 T outer\nc0003000 T tracing_mark_write\nc0004000 T end\n"
MESSAGE_ADDRESS = 0xC0100000
COMMON = [("unsigned short common_type", 2, 0), ("unsigned char common_flags", 1, 0),
          ("unsigned char common_preempt_count", 1, 0), ("int common_pid", 4, 1)]


def describe(fields, offset=0):
    text = ""
    for declaration, size, is_signed in fields:
        text += f"\tfield:{declaration};\toffset:{offset};\tsize:{size};\tsigned:{is_signed};\n"
        offset += size
    return text


class Writer:
    def __init__(self, options):
        self.options = options
        self.order = ">" if options.big_endian else "<"
        self.word, self.long = ("I", 4) if options.narrow else ("Q", 8)
        self.formats, self.messages, self.tasks, self.pages = {}, [], {}, {None: {}}

    def pack(self, form, *values):
        return struct.pack(self.order + form.replace("L", self.word), *values)

    def sized(self, form, text):
        return self.pack(form, len(text.encode())) + text.encode()

    def own_event(self, name, values):
        """The tracer's own events have layouts that the library knows."""
        ip = ("unsigned long ip", self.long, 0)
        if name == "print":
            return ([ip, ("char buf[]", 0, 1)], '"%ps: %s", (void *)REC->ip, REC->buf',
                    self.pack("L", 0xC0003000) + values["buf"].encode() + b"\n\0")
        if name == "bprint":
            self.messages.append(values["fmt"])
            return ([ip, ("const char * fmt", self.long, 0), ("u32 buf[]", 0, 0)],
                    '"%ps: %s", (void *)REC->ip, REC->fmt',
                    self.pack("LLi", 0xC0001000, MESSAGE_ADDRESS + len(self.messages), values["n"]))
        frames = values["caller"]
        return ([("int size", 4, 1), ("unsigned long caller[8]", 8 * self.long, 0)], '"stack"',
                self.pack(f"i{len(frames)}L", len(frames), *frames) + bytes(8 * self.long))

    def plain_event(self, values):
        fields, data, tail = [], b"", b""
        sizes = [2 * len(v) if isinstance(v, list) else 4 if isinstance(v, str) else self.long
                 for v in values.values()]
        for (name, value), size in zip(values.items(), sizes):
            if isinstance(value, str):
                fields.append((f"__data_loc char[] {name}", size, 1))
                data += self.pack("I", len(value.encode()) + 1 << 16 | 8 + sum(sizes) + len(tail))
                tail += value.encode() + b"\0"
            elif isinstance(value, list):
                fields.append((f"short {name}[{len(value)}]", size, 1))
                data += self.pack(f"{len(value)}h", *value)
            else:
                fields.append((f"long {name}", size, 1))
                data += self.pack(self.word.lower(), value)
        return fields, self.options.print_format, data + tail

    def add(self, event):
        values, (system, name) = dict(event.fields), event.name.split(":")
        tid, missed = values.pop("tid", 0), values.pop("missed", 0)
        pages = self.pages.setdefault(values.pop("instance", None), {})
        if "task" in values:
            self.tasks[tid] = values.pop("task")
        fields, printing, data = (self.own_event(name, values) if system == "ftrace"
                                  else self.plain_event(values))
        number = 1 + sum(len(known) for known in self.formats.values())
        number, _ = self.formats.setdefault(system, {}).setdefault(name, (number, (
            f"name: {name}\nID: {number}\nformat:\n{describe(COMMON)}\n{describe(fields, 8)}\n"
            f"print fmt: {printing}\n")))
        data = self.pack("HBBi", number, 0, 0, tid) + data + bytes(-len(data) % 4)
        record = self.pack("II", 0, len(data) + 4) + data
        flags = 0 if not missed else 1 << 31 if missed < 0 else 3 << 30
        page = (self.pack("QL", event.time, len(record) | flags) + record +
                self.pack("L", max(missed, 0)))
        pages[event.cpu] = pages.get(event.cpu, b"") + page.ljust(PAGE, b"\0")

    def format_list(self, system):
        known = self.formats.get(system, {})
        return self.pack("I", len(known)) + b"".join(self.sized("Q", f) for _, f in known.values())

    def head(self):
        page = describe([("u64 timestamp", 8, 0), ("local_t commit", self.long, 1),
                         ("char data", PAGE - 8 - self.long, 1)])
        systems = [system for system in self.formats if system != "ftrace"]
        messages = "".join(f'{MESSAGE_ADDRESS + 1 + i:#x} : "{text}"\n'
                           for i, text in enumerate(self.messages))
        return (b"\x17\x08\x44tracing6\0" + self.pack("BBI", self.order == ">", self.long, PAGE) +
                b"header_page\0" + self.sized("Q", page) +
                b"header_event\0" + self.sized("Q", "\n") +
                self.format_list("ftrace") + self.pack("I", len(systems)) +
                b"".join(system.encode() + b"\0" + self.format_list(system) for system in systems) +
                self.sized("I", SYMBOLS) + self.sized("I", messages) +
                self.sized("Q", "".join(f"{tid} {name}\n" for tid, name in self.tasks.items())))

    def file(self):
        """Each instance's table of CPUs ends a page, which its pages follow."""
        cpus = 1 + max(cpu for pages in self.pages.values() for cpu in pages)
        head = self.head() + self.pack("I", cpus) + b"options  \0"
        start = (len(head) // PAGE + 2) * PAGE
        body, top = b"", b""
        for instance, pages in self.pages.items():
            table, data = b"flyrecord\0", b""
            for cpu in range(cpus):
                own = pages.get(cpu, b"")
                table += self.pack("QQ", start + len(body) + PAGE + len(data), len(own))
                data += own
            if instance:
                head += self.pack("HIQ", 3, 9 + len(instance), start + len(body))
                head += instance.encode() + b"\0"
            top = top or table
            body += table.ljust(PAGE, b"\0") + data
        return (head + self.pack("H", 0) + top).ljust(start, b"\0") + body


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("file")
    parser.add_argument("--big-endian", action="store_true")
    parser.add_argument("--narrow", action="store_true", help="a long has 32 bits")
    parser.add_argument("--print-format", default='"text"')
    writer = Writer(parser.parse_args())
    for event in read_events(sys.stdin):
        writer.add(event)
    with open(writer.options.file, "wb") as out:
        out.write(writer.file())


main()
