"""Holds the rows of `kerf list counters --json` on standard input against libpfm4's own codes.

Prints how many of a file's events were loaded, and how many of them libpfm4 knows.
"""
import ctypes
import json
import sys

# What the kernel sets by itself: user mode, kernel mode, interrupt and enable.
KERNELS_BITS = 1 << 16 | 1 << 17 | 1 << 20 | 1 << 22


def encode(library, name):
    codes = ctypes.POINTER(ctypes.c_uint64)()
    count = ctypes.c_int(0)
    if library.pfm_get_event_encoding(name.encode(), 9, None, None, ctypes.byref(codes),
                                      ctypes.byref(count)):
        return None
    return [codes[0] & ~KERNELS_BITS, codes[1] if count.value > 1 else 0]


def main():
    library = ctypes.CDLL("libpfm.so.4")
    assert library.pfm_initialize() == 0
    rows = [row for row in map(json.loads, sys.stdin) if row["kind"] == "file"]
    known = 0
    for row in rows:
        ours = [int(row["config"], 16), int(row["config1"], 16)]
        theirs = encode(library, row["name"])
        known += theirs is not None
        if theirs not in (None, ours):
            print(row["name"], [hex(n) for n in ours + theirs])
    print(len(rows), known)


main()
