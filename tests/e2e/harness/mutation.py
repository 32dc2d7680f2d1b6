"""Damages pprof files at random. Most changes keep the wire format valid, so that they get past
the decoder and reach the checks and the reports."""

import gzip
import io
import math
import random
import struct
from collections import defaultdict

from harness import saved
from harness.protobuf import LENGTH_DELIMITED, VARINT, encode_field, encode_varint, varints

DOUBLE = 1
STRING_TABLE = 6
NUMBERS = [0, 1, 1, 2, 3, 7, 9, 200, 2**31 - 1, 2**31, 2**32 - 1, 2**32, 2**59, 2**63 - 1, 2**63]
NUMBERS += [2**64 - 2, 2**64 - 1]
DOUBLES = [0.0, -1.0, 5e-324, 0.5, 2.0**63, -(2.0**63), 1e99, -1e99, 1e308, math.inf, math.nan]
TEXTS = [b"", b"\xff\xfe", b"%s%n", b"</script>\n", b"(" * 300, b"[lost]", b"inuse_space", b"a\0b"]


def parse(data, path=()):
    """A list of [number, wire type, value]. A value that reads as a message is such a list."""
    stream, fields = io.BytesIO(data), []
    numbers = varints(stream)
    for key in numbers:
        number, kind = divmod(key, 8)
        assert number and kind in (VARINT, DOUBLE, LENGTH_DELIMITED)
        value = stream.read(8) if kind == DOUBLE else next(numbers)
        if kind == LENGTH_DELIMITED:
            assert value <= len(data) - stream.tell()
            value = parse_if_message(stream.read(value), (*path, number))
        fields.append([number, kind, value])
    return fields


def parse_if_message(data, path):
    try:
        fields = parse(data, path)
        return fields if path != (STRING_TABLE,) and pack(fields) == data else data
    except (AssertionError, StopIteration):
        return data


def pack(fields):
    return b"".join(
        encode_varint(8 * number + DOUBLE) + value
        if kind == DOUBLE
        else encode_field(number, pack(value) if isinstance(value, list) else value)
        for number, kind, value in fields
    )


def places(fields, found, path=()):
    """Groups all fields by their path, so that a rare one is damaged as often as a common one."""
    for field in fields:
        found[(*path, field[0])].append((fields, field))
        if isinstance(field[2], list):
            places(field[2], found, (*path, field[0]))
    return found


def other_value(chance, kind, value):
    if kind == VARINT:
        return chance.choice([*NUMBERS, (value + 1) % 2**64, value // 2])
    if kind == DOUBLE:
        return struct.pack("<d", chance.choice(DOUBLES))
    if isinstance(value, list):  # A field that was zero is absent, so it has to be added.
        return [*value, [chance.randrange(1, 20), VARINT, chance.choice(NUMBERS)]]
    at = chance.randrange(len(value) + 1)
    number = encode_varint(chance.choice(NUMBERS))
    return chance.choice([chance.choice(TEXTS), value[:at] + number + value[at:][1:], value[:at]])


def damage_fields(chance, plain):
    fields = parse(plain)
    groups = list(places(fields, defaultdict(list)).values())
    for _ in range(chance.randint(1, 3)):
        message, field = chance.choice(chance.choice(groups))
        action = chance.random()
        if action < 0.15:
            message[:] = [other for other in message if other is not field]
        elif action < 0.25:
            message.append(list(field))
        else:
            field[2] = other_value(chance, *field[1:])
    return pack(fields)


def damage_bytes(chance, data):
    data = bytearray(data)
    for _ in range(chance.randint(1, 4)):
        data[chance.randrange(len(data))] = chance.randrange(256)
    return bytes(data)


def mutant(chance, packed):
    action = chance.random()
    if action < 0.02:
        return damage_bytes(chance, packed)
    return (damage_bytes if action < 0.15 else damage_fields)(chance, gzip.decompress(packed))


def assert_survives_mutations(originals, seeds, directory):
    """Each mutant is reported in every format, or refused by name. Returns how many were read."""
    read = 0
    for seed in seeds:
        chance = random.Random(seed)
        original = originals[seed % len(originals)]
        (directory / "mutant").write_bytes(mutant(chance, original.read_bytes()))
        arguments = chance.choice(
            [
                ["mutant"],
                ["mutant", "--skip", "leak", "--suppress", "main", "--debug-dir", directory],
                ["mutant", "--fail-above", "inuse_space=1K", "--type", "inuse_objects"],
                ["mutant", original, "mutant"],
                ["mutant", "--baseline", original, "--fail-growth", "inuse_space=5%"],
                [original, "--baseline", "mutant", "--fail-growth", "inuse_space=1K"],
            ]
        )
        print("seed:", seed, *arguments)
        tracer = saved.run(directory, "report", *arguments, *saved.outputs("out"))
        assert tracer.status in (0, 1, 3), tracer.stderr
        if tracer.status == 1:
            named = ("mutant", str(original), "not all the files", "nothing was profiled")
            assert any(words in tracer.stderr for words in named), tracer.stderr
        read += tracer.status != 1
    return read
