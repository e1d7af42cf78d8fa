"""Serves the FUSE mount on descriptor 9. Every name is a file, which opens but is never read.

It ends the given number of seconds after the first read.
"""

import os
import struct
import sys
import time

LOOKUP, FORGET, GETATTR, OPEN, READ, INIT, INTERRUPT = 1, 2, 3, 14, 15, 26, 36
NOT_IMPLEMENTED = -38


def attributes(node):
    mode = 0o40755 if node == 1 else 0o100755
    return struct.pack("<QQ44xII20x", node, 1 << 20, mode, 1)


while True:
    _, operation, request, node = struct.unpack_from("<IIQQ", os.read(9, 1 << 20))
    if operation == READ:
        time.sleep(float(sys.argv[1]))
        break
    body = {
        INIT: struct.pack("<III52x", 7, 26, 1 << 17),
        LOOKUP: struct.pack("<QQQQ8x", 2, 0, 60, 60) + attributes(2),
        GETATTR: struct.pack("<Q8x", 60) + attributes(node),
        OPEN: bytes(16),
    }.get(operation, b"")
    if operation not in (FORGET, INTERRUPT):
        error = 0 if body else NOT_IMPLEMENTED
        os.write(9, struct.pack("<IiQ", 16 + len(body), error, request) + body)
