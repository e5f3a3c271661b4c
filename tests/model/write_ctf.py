"""Writes CTF as LTTng does, from the events of described.py. Each CPU is a stream.

An event of the type "lose" drops count=N events before its CPU's next one.
"""
import argparse
import collections
import json
import os
import struct
import sys

from described import read_events

PACKET_EVENTS = 4
HEAD = """/* CTF 1.8 */
typealias integer {{ size = 32; align = 8; }} := u32;
typealias integer {{ size = 64; align = 8; }} := u64;
typealias integer {{ size = 64; align = 8; signed = true; }} := s64;
trace {{ major = 1; minor = 8; byte_order = {order}; {uuid}
    packet.header := struct {{ u32 magic; u32 stream_id; u64 stream_instance_id; }}; }};
env {{ hostname = "alpha"; domain = "{domain}"; }};
clock {{ name = steady; freq = 1000000000; offset_s = {offset}; absolute = true; }};
typealias integer {{ size = 64; align = 8; map = clock.steady.value; }} := stamp;
stream {{ id = 0;
    packet.context := struct {{ stamp timestamp_begin; stamp timestamp_end; u64 content_size;
        u64 packet_size; u64 events_discarded; u32 cpu_id; }};
    event.header := struct {{ u32 id; stamp timestamp; }};
    event.context := struct {{ {context} }}; }};
"""


def declare(fields):
    forms = {int: "s64 _{0};", str: "string _{0};",
             list: "u32 __{0}_length; s64 _{0}[__{0}_length];"}
    return " ".join(forms[type(value)].format(name) for name, value in fields.items())


def pack(order, value):
    if isinstance(value, list):
        return struct.pack(f"{order}I{len(value)}q", len(value), *value)
    return value.encode() + b"\0" if isinstance(value, str) else struct.pack(order + "q", value)


def packets_of(events):
    """Lists of events, each with the number that was lost up to it."""
    packet, lost = [], 0
    for event in events:
        if packet and (event.name == "lose" or len(packet) == PACKET_EVENTS):
            yield packet, lost
            packet = []
        if event.name == "lose":
            lost += event.fields["count"]
        else:
            packet.append(event)
    yield packet, lost


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder")
    parser.add_argument("--big-endian", action="store_true")
    parser.add_argument("--domain", default="kernel")
    parser.add_argument("--context", default="", help="the first fields, which all events have")
    parser.add_argument("--offset", type=int, default=1700000000, help="of the clock, in seconds")
    parser.add_argument("--uuid")
    options = parser.parse_args()
    order = ">" if options.big_endian else "<"
    streams, types, context = collections.defaultdict(list), {}, {}
    for event in read_events(sys.stdin):
        streams[event.cpu].append(event)

    os.makedirs(options.folder)
    for cpu, events in streams.items():
        with open(f"{options.folder}/channel_{cpu}", "wb") as out:
            for packet, lost in packets_of(events):
                body = b""
                for time, _, name, fields in packet:
                    context = {key: fields[key] for key in options.context.split()}
                    own = declare({k: v for k, v in fields.items() if k not in context})
                    number = types.setdefault((name, own), len(types))
                    body += struct.pack(order + "IQ", number, time)
                    body += b"".join(pack(order, value) for value in fields.values())
                bits = 8 * (60 + len(body))
                out.write(struct.pack(order + "IIQQQQQQI", 0xC1FC1FC1, 0, cpu, packet[0].time,
                                      packet[-1].time, bits, bits, lost, cpu) + body)
    with open(f"{options.folder}/metadata", "w") as out:
        out.write(HEAD.format(order="be" if options.big_endian else "le", domain=options.domain,
                              uuid=f'uuid = "{options.uuid}";' if options.uuid else "",
                              offset=options.offset, context=declare(context)))
        for (name, fields), number in types.items():
            out.write(f"event {{ name = {json.dumps(name)}; id = {number}; stream_id = 0;\n"
                      f"    fields := struct {{ {fields} }}; }};\n")


main()
