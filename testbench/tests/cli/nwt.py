"""A trace reader implemented from docs/traces.md alone, so that it tests that specification."""
import struct
import zlib
from collections import defaultdict
from itertools import accumulate, islice
from types import SimpleNamespace

NAMES, END, PS_PER_SECOND = 256, 257, 10**12
CLOCKS, MODULES, FILES, OPCODES, FLAG_KINDS, BUFFERS, EXTENTS = 1, 2, 6, 7, 16, 17, 18
SIGNALS, SIGNAL_CLASSES, SIGNAL_VALUES, SIGNAL_ELEMENTS = 25, 26, 27, 28

FLAG = "kind source destination id"
OPERANDS = " ".join(f"{name}_space {name}_address {name}_extent" for name in ("to", "a", "b", "c"))
COSTS = "opaque conflict_cycles extra_commands fetch_cycles held_cycles memory_cycles lines conflict_site scatter_site"
KINDS = {
    0: ("txns", "module id site address bytes op hint outcome flags home pipe instr",
        "began smmu noc_down aa ha mem noc_up reorder write ended"),
    1: ("instrs", f"module number op pipe site role bytes {FLAG} mode {OPERANDS} unfinished {COSTS} burst_count "
        "burst_bytes",
        "issued started ended"),
    2: ("flags", f"module {FLAG} value site unfinished", "since until"),
    3: ("dram", "module command bank row column", "sent"),
    4: ("hops", "link sender id stranded", "sent arrived taken"),
    5: ("handovers", "module set_pipe set_number taker_pipe taker_number collected", "sent taken"),
    6: ("launches", "module step task site scalar", "time"),
    7: ("warps", "module warp state site", "since until"),
    8: ("signals", "module signal element value unfinished", "since until"),
}


def read_varint(data):
    value = shift = 0
    for byte in data:
        value, shift = value | (byte & 127) << shift, shift + 7
        if byte < 128:
            return value


def read_delta(data):
    zigzag = read_varint(data)
    return zigzag >> 1 ^ -(zigzag & 1)


def read_times(data, rows, first, clocks):
    previous = 0
    for row, unit in zip(rows, [read_varint(data) for _ in rows]):
        base = previous if first else row[-1]
        if unit:
            hertz = clocks[unit - 1].value
            previous = (-(-base * hertz // PS_PER_SECOND) + read_delta(data)) * PS_PER_SECOND // hertz
        else:
            previous = base + read_delta(data)
        row.append(previous)


def read_records(data, count, numbers, times, clocks):
    assert list(islice(data, 2)) == [len(numbers), len(times)]
    columns = [[value % 2**64 for value in accumulate(read_delta(data) for _ in range(count))] for _ in numbers]
    rows = [list(row) for row in zip(*columns)]
    for name in times:
        read_times(data, rows, name == times[0], clocks)
    return [SimpleNamespace(**dict(zip(numbers + times, row))) for row in rows]


def read_trace(path):
    """Returns the trace at `path`: a list of records per kind, and the name `tables`."""
    trace = SimpleNamespace(tables=defaultdict(list), **{name: [] for name, _, _ in KINDS.values()})
    with open(path, "rb") as file:
        assert file.read(12) == b"\x89NWT\r\n\x1a\n\1\0\0\0"
        while True:
            header = file.read(36)
            kind, count, _, compressed_size, _, _, checksum = struct.unpack("<4I2QI", header)
            assert checksum == zlib.crc32(header[:32])
            data = iter(zlib.decompress(file.read(compressed_size)))
            if kind == END:
                return trace
            if kind == NAMES:
                for _ in range(count):
                    table, value, text = read_varint(data), read_varint(data), bytes(iter(data.__next__, 0))
                    trace.tables[table].append(SimpleNamespace(text=text.decode(), value=value))
            else:
                name, numbers, times = KINDS[kind]
                getattr(trace, name).extend(
                    read_records(data, count, numbers.split(), times.split(), trace.tables[CLOCKS]))
            assert next(data, None) is None
