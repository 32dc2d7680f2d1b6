"""Reads a pprof file without any of the product's code. Field numbers are profile.proto's."""

import gzip
from collections import Counter
from pathlib import Path
from typing import NamedTuple

from harness.protobuf import Message


class Values(NamedTuple):
    alloc_objects: int = 0
    alloc_space: int = 0
    inuse_objects: int = 0
    inuse_space: int = 0


class Mapping(NamedTuple):
    start: int
    limit: int
    offset: int
    file: str
    build_id: str
    has_functions: bool


class Frame(NamedTuple):
    """`function` is None where a location has no name."""

    address: int
    mapping: Mapping | None
    function: str | None = None
    file: str = ""
    line: int = 0
    inlined: bool = False


class Sample(NamedTuple):
    """`stack` starts at the leaf; `values` maps each sample type to its number."""

    stack: list[Frame]
    values: dict[str, int]
    labels: dict[str, int | str]

    @property
    def functions(self):
        return [frame.function for frame in self.stack]


def signed(number):
    return number - (1 << 64) if number >> 63 else number


def contents(samples):
    """The samples in a comparable form: sorted, and without the addresses that ASLR changes."""
    return sorted(
        (repr([*map(place_of, each.stack)]), *each.labels.items(), *each.values.items())
        for each in samples
    )


def place_of(frame):
    return frame.mapping and frame.address - frame.mapping.start, *frame[2:]


def totals(samples):
    sums = Counter()
    for sample in samples:
        sums.update(sample.values)
    return Values(*(sums[name] for name in Values._fields))


class Profile:
    def __init__(self, compressed):
        message = Message(gzip.decompress(compressed))
        self._strings = message.strings(6)
        assert self._strings[0] == ""
        self.sample_types = [self._value_type(entry) for entry in message.messages(1)]
        self.drop_frames = self._string(message, 7)
        self.time_nanos = message.number(9)
        self.duration_nanos = message.number(10)
        self.period_type = self._value_type(message.messages(11)[0])
        self.period = message.number(12)
        self.comments = [self._strings[index] for index in message.numbers(13)]
        self.default_sample_type = self._string(message, 14)

        self._mappings = {entry.number(1): self._mapping(entry) for entry in message.messages(3)}
        self._functions = {entry.number(1): entry for entry in message.messages(5)}
        self._locations = {entry.number(1): self._frames(entry) for entry in message.messages(4)}
        self.mappings = list(self._mappings.values())
        self.samples = [self._sample(entry) for entry in message.messages(2)]

    def samples_at(self, leaf):
        """The samples whose leaf frame is this function."""
        return [sample for sample in self.samples if sample.stack[0].function == leaf]

    def at(self, leaf):
        """The summed Values of the samples whose leaf frame is this function."""
        return totals(self.samples_at(leaf))

    def through(self, function):
        """The samples that have this function on their stack."""
        return [sample for sample in self.samples if function in sample.functions]

    def by_leaf(self):
        return {leaf: self.at(leaf) for leaf in {each.stack[0].function for each in self.samples}}

    def total(self):
        return totals(self.samples)

    def _string(self, message, field):
        return self._strings[message.number(field)]

    def _value_type(self, entry):
        return self._string(entry, 1), self._string(entry, 2)

    def _mapping(self, entry):
        return Mapping(
            start=entry.number(2),
            limit=entry.number(3),
            offset=entry.number(4),
            file=self._string(entry, 5),
            build_id=self._string(entry, 6),
            has_functions=bool(entry.number(7)),
        )

    def _frames(self, location):
        mapping_id = location.number(2)
        unnamed = Frame(location.number(3), self._mappings[mapping_id] if mapping_id else None)
        lines = location.messages(4)
        return [self._named(unnamed, line, line is not lines[-1]) for line in lines] or [unnamed]

    def _named(self, frame, line, inlined):
        function = self._functions[line.number(1)]
        return frame._replace(
            function=self._string(function, 2),
            file=self._string(function, 4),
            line=line.number(2),
            inlined=inlined,
        )

    def _sample(self, entry):
        names = (name for name, _ in self.sample_types)
        return Sample(
            stack=[frame for location in entry.numbers(1) for frame in self._locations[location]],
            values=dict(zip(names, map(signed, entry.numbers(2)), strict=True)),
            labels={
                self._string(label, 1): self._string(label, 2) or label.number(3)
                for label in entry.messages(3)
            },
        )


def read(path):
    return Profile(Path(path).read_bytes())
