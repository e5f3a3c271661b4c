"""Writes the zstd frames of a trace's blocks that need no primer, one after the other."""
import struct
import sys

INDEX = 4


def varint(data, at):
    number = shift = 0
    while True:
        number |= (data[at] & 0x7f) << shift
        shift += 7
        at += 1
        if data[at - 1] < 0x80:
            return number, at


def main(path):
    data = open(path, "rb").read()
    at = 8
    while at < len(data):
        kind, header_bytes, body_bytes = struct.unpack_from("<5xBHI", data, at)
        field = at + 28
        for _ in range(8):
            primer, field = varint(data, field)
        at += header_bytes
        end = at + body_bytes
        while at < end and kind != INDEX and not primer:
            length, at = varint(data, varint(data, at)[1])
            sys.stdout.buffer.write(data[at:at + length])
            at += length
        at = end


main(sys.argv[1])
