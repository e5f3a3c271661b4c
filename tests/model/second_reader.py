"""A reader that follows doc/format.md, and shares no code with Kerf's.

It prints a whole trace's events as "kerf dump --json" does, but for comm, and then two of
its facts. It stops at any damage.
"""
import json
import math
import struct
import sys

import xxhash
import zstandard

MASK = 2**64 - 1
SIGNED, UNSIGNED, FLOAT, BOOLEAN, POINTER, STRING, BYTES, ARRAY, STACK, NESTED = range(1, 11)
CATALOG, EVENTS, CHECKPOINT, INDEX, RESUMPTION = range(1, 6)
KEY, TIME = 1, 4


def signed(bits):
    return (bits + 2**63 & MASK) - 2**63


def unzigzag(number):
    return number >> 1 ^ -(number & 1)


def scalar(kind, bits):
    if kind == FLOAT:
        number = struct.unpack("<d", struct.pack("<Q", bits & MASK))[0]
        return number if math.isfinite(number) else str(number)
    bits &= MASK
    return {SIGNED: signed(bits), BOOLEAN: bool(bits), POINTER: hex(bits)}.get(kind, bits)


def text_of(kind, data):
    return data.decode(errors="replace") if kind == STRING else data.hex()


class Bytes:
    def __init__(self, data):
        self.data, self.at = data, 0

    def left(self):
        return len(self.data) - self.at

    def take(self, count):
        assert count <= self.left()
        self.at += count
        return self.data[self.at - count:self.at]

    def fixed(self, size):
        return int.from_bytes(self.take(size), "little")

    def varint(self):
        number = shift = 0
        while (byte := self.fixed(1)) & 0x80:
            number, shift = number | (byte & 0x7f) << shift, shift + 7
        return number | byte << shift

    def svarint(self):
        return unzigzag(self.varint())

    def text(self):
        return self.take(self.varint())

    def tagged(self):
        kind = self.fixed(1)
        if kind in (ARRAY, NESTED):
            items = [self.tagged() for _ in range(self.varint())]
            return items if kind == ARRAY else dict(zip(items[::2], items[1::2]))
        if kind == STACK:
            addresses = [0]
            for _ in range(self.varint()):
                addresses.append(addresses[-1] + self.svarint() & MASK)
            return [hex(address) for address in addresses[:0:-1]]
        if kind in (STRING, BYTES):
            return text_of(kind, self.text())
        read = {SIGNED: self.svarint, FLOAT: lambda: self.fixed(8)}.get(kind, self.varint)
        return scalar(kind, read()) if kind else None

    def numbers(self, count, series=None):
        if not count:
            return []
        form, base = self.fixed(1), self.svarint()
        width, prediction = form & 15, form >> 4 & 3
        scale = self.varint() if width else 0
        planes = [self.take(count) for _ in range(width)]
        numbers, last = [], {}
        for i in range(count):
            rest = sum(plane[i] << 8 * k for k, plane in enumerate(planes))
            owner = i if prediction == 0 else series[i] if prediction == 2 else 0
            last[owner] = last.get(owner, base) + (unzigzag(rest) if form & 64 else rest) * scale
            numbers.append(last[owner] & MASK)
        return numbers

    def places(self, count, limit):
        return [0] * count if limit == 1 else self.numbers(count)

    def cells(self, count, kind, series, shift):
        form = self.fixed(1)
        if not form:
            return [None] * count
        present = self.take(count) if form & 2 else [1] * count
        entries = self.numbers(self.varint()) if form & 4 else []
        if kind <= POINTER:
            entries = [scalar(kind, bits) for bits in entries]
        elif kind <= BYTES:
            entries = [text_of(kind, self.take(length)) for length in entries]
        else:
            entries = [Bytes(self.take(length)).tagged() for length in entries]
        return [None if not there else entries[n] if form & 4 else scalar(kind, n + shift)
                for there, n in zip(present, self.numbers(count, series))]


class Reader:
    def __init__(self):
        self.types, self.facts, self.primers = {}, {}, {0: None}

    def expand(self, body, primer):
        prefix = primer and zstandard.ZstdCompressionDict(
            self.primers[primer], zstandard.DICT_TYPE_RAWCONTENT)
        frames, raw = Bytes(body), b""
        while frames.left():
            length = frames.varint()
            raw += zstandard.ZstdDecompressor(prefix or None).decompress(frames.text(), length)
        return raw

    def read_type(self, record):
        number, name, key_bits = record.varint(), record.text().decode(), record.varint()
        for _ in range(2 * record.varint()):
            record.text()
        fields = []
        for _ in range(record.varint()):
            field, kind, _, role, _ = (
                record.text(), record.varint(), record.varint(), record.varint(), record.text())
            for _ in range(record.varint()):
                record.varint(), record.text()
            fields.append((field.decode(), kind, role))
        self.types[number] = (name, key_bits, fields)

    def read_catalog(self, records):
        while records.left():
            tag, record = records.varint(), Bytes(records.text())
            if tag == 1:
                self.read_type(record)
            elif tag == 2:
                name = record.text().decode()
                self.facts[name] = record.tagged()
            elif tag == 3:
                number = record.varint()
                self.primers = {number: record.text()}

    def read_group(self, columns, number, rows, first_ns):
        name, key_bits, fields = self.types[number]
        series, series_count = [0] * rows, 1
        if key_bits or any(role == KEY for _, _, role in fields):
            column = next(columns)
            series_count = column.varint()
            series = column.places(rows, series_count)
        events = [{"type": name, "fields": {}} for _ in range(rows)]
        for field, kind, role in fields:
            cells = next(columns).cells(series_count if role == KEY else rows, kind, series,
                                        first_ns if role == TIME else 0)
            for i, event in enumerate(events):
                event["fields"][field] = cells[series[i] if role == KEY else i]
        return iter(events)

    def read_rows(self, raw, counts, first_ns, late):
        lengths = Bytes(raw[-4 - int.from_bytes(raw[-4:], "little"):-4])
        data, rows, columns = Bytes(raw), sum(counts.values()), []
        while lengths.left():
            columns.append(Bytes(data.take(lengths.varint())))
        times, places = columns[0].numbers(rows), columns[1].places(rows, len(counts))
        origin_count = columns[2].varint()
        origins = list(zip(*(columns[2].numbers(origin_count) for _ in range(3))))
        rest = iter(columns[3:])
        groups = [self.read_group(rest, *count, first_ns) for count in counts.items()]
        for row, place in enumerate(columns[2].places(rows, origin_count)):
            origin = [None if part == MASK else part for part in origins[place]]
            yield {"time_ns": signed(times[row] + first_ns), **next(groups[places[row]]),
                   **dict(zip(("pid", "tid", "cpu"), origin)),
                   **({"late": True} if row < late else {})}
        assert not any(column.left() for column in columns)

    def read(self, trace):
        assert trace.take(8) == bytes.fromhex("894b4552460d0a1a")
        sequence = events = kind = 0
        while kind != INDEX:
            start = trace.at
            assert trace.take(4) == bytes.fromhex("d74b429e") and trace.fixed(1) == 1
            kind, header_length, body_length = trace.fixed(1), trace.fixed(2), trace.fixed(4)
            header = Bytes(trace.take(header_length - 16))
            assert xxhash.xxh32_intdigest(trace.data[start:trace.at]) == trace.fixed(4)
            body, _ = trace.take(body_length), header.fixed(8)
            assert xxhash.xxh3_64_intdigest(body) == header.fixed(8)
            assert (header.varint(), header.varint(), header.varint()) == (0, sequence, events)
            first_ns, _, _, late, primer = header.svarint(), *(header.varint() for _ in range(4))
            counts, number, sequence = {}, -1, sequence + 1
            for _ in range(header.varint()):
                number += header.varint() + 1
                counts[number] = header.varint()
            if kind == CATALOG:
                self.read_catalog(Bytes(self.expand(body, primer)))
            elif counts and kind in (EVENTS, CHECKPOINT, RESUMPTION):
                rows = list(self.read_rows(self.expand(body, primer), counts, first_ns, late))
                events += len(rows) if kind == EVENTS else 0
                yield from rows if kind == EVENTS else []
        assert int.from_bytes(body[-8:], "little") == start and not trace.left()


if __name__ == "__main__":
    reader = Reader()
    with open(sys.argv[1], "rb") as file:
        for event in reader.read(Bytes(file.read())):
            print(json.dumps(event))
    print(json.dumps({"host": reader.facts.get("host"), "command": reader.facts.get("command")}))
