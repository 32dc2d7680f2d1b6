"""Just enough of the protocol buffer wire format to read a profile, and to forge one."""

import io
from collections import defaultdict

VARINT = 0
LENGTH_DELIMITED = 2


def varints(stream):
    value = shift = 0
    while byte := stream.read(1):
        value |= (byte[0] & 0x7F) << shift
        shift += 7
        if byte[0] < 0x80:
            yield value
            value = shift = 0
    assert shift == 0, "the data ends within a number"


class Message:
    """A message's fields, by their numbers."""

    def __init__(self, data):
        self._fields = defaultdict(list)
        stream = io.BytesIO(data)
        numbers = varints(stream)
        for key in numbers:
            field, wire_type = divmod(key, 8)
            assert wire_type in (VARINT, LENGTH_DELIMITED), f"unexpected wire type {wire_type}"
            value = next(numbers)
            if wire_type == LENGTH_DELIMITED:
                length, value = value, stream.read(value)
                assert len(value) == length, "the data ends within a field"
            self._fields[field].append(value)

    def number(self, field):
        return self._fields[field][-1] if self._fields[field] else 0

    def numbers(self, field):
        """A repeated number, packed or not."""
        found = []
        for value in self._fields[field]:
            found += varints(io.BytesIO(value)) if isinstance(value, bytes) else [value]
        return found

    def strings(self, field):
        return [value.decode(errors="replace") for value in self._fields[field]]

    def messages(self, field):
        return [Message(value) for value in self._fields[field]]


def encode_varint(value):
    data = bytearray()
    while value >= 0x80:
        data.append(value & 0x7F | 0x80)
        value >>= 7
    return bytes([*data, value])


def encode_field(number, value):
    """A field that holds an integer, or bytes."""
    if isinstance(value, int):
        return encode_varint(8 * number + VARINT) + encode_varint(value)
    return encode_varint(8 * number + LENGTH_DELIMITED) + encode_varint(len(value)) + value
