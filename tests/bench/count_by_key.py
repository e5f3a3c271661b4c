"""Counts the events of a CTF trace by their object, through babeltrace2's bindings."""
import collections
import sys

import bt2

counts = collections.Counter()
for message in bt2.TraceCollectionMessageIterator(sys.argv[1]):
    if type(message) is bt2._EventMessageConst:
        counts[int(message.event.payload_field["object"])] += 1
print(len(counts), sum(counts.values()))
