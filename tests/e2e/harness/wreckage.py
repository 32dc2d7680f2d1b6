"""Seeded damage to heaps and to core files. Whatever the damage, `inspect` must end in order, and
its answer must either be right or say that it is not whole."""

import contextlib
import os
import random
import struct
from collections import namedtuple

import pytest

from harness.inspection import inspected, only_process

FAILED = 1
PT_LOAD, PT_NOTE = 1, 4
SECTION_TABLE = 16 << 10  # At most so much of the end of gcore's file tells nothing new.
PROGRAM_HEADER = struct.Struct("<IIQQQQQQ")
ProgramHeader = namedtuple(
    "ProgramHeader", "type flags offset address physical file_size size align"
)
# Some damage leaves a sound heap with other blocks, such as a free list that ends early.
UNSEEN_SHARE = 0.05

GLIBC = ("-Wl,-z,now",)
JEMALLOC = (*GLIBC, "-DWITH_JEMALLOC", "-ljemalloc")
HEAP_PARTS = {
    **dict.fromkeys("headers links tcaches arenas heaps mapped threads".split(), GLIBC),
    **dict.fromkeys("edata rtree roots".split(), JEMALLOC),
}
CORE_PARTS = ["headers", "notes", "memory"]


def admits_damage(process, intact):
    """Whether the answer says that it is partial or unknown. If not, asserts that it is right."""
    memory = process["memory"]
    if memory["partial"] or memory["allocator"] is None:
        assert memory["note"]
        return True
    for name in ["blocks", "malloc_allocated"]:
        assert memory[name] == pytest.approx(intact["memory"][name], rel=UNSEEN_SHARE), name
    return False


def inspect_damaged_heaps(start, tool, part, seeds):
    """Returns how many of the answers admitted the damage."""
    target = start("wrecked_heap", flags=HEAP_PARTS[part])
    intact = inspected(tool, "-p", target.pid)
    assert not admits_damage(intact, intact)
    admitted = 0
    for seed in seeds:
        print("seed", seed)
        target.work(f"{part} {seed}")
        options = [(), ("--leaks",), ("--leaks", "--pause")][seed % 3]
        admitted += admits_damage(inspected(tool, "-p", target.pid, *options), intact)
    assert target.finish() == 0
    return admitted


def inspect_core(tool, core):
    """The process, or None if the file is refused with a message."""
    tracer = tool("inspect", "--core", core, "--leaks", "-o", "json:-")
    if tracer.wait() == FAILED and tracer.stderr.startswith("cmemprof-attach: cannot read"):
        return None
    return only_process(tracer)


def program_headers(core):
    """The table's offset, and its entries."""
    with open(core, "rb") as file:
        table, count = struct.unpack("<32xQ16xH", file.read(58))
        file.seek(table)
        entries = PROGRAM_HEADER.iter_unpack(file.read(count * PROGRAM_HEADER.size))
        return table, [ProgramHeader(*entry) for entry in entries]


def rewrite_program_headers(core, change):
    """`change` gets the list of entries, and returns another of the same length."""
    table, headers = program_headers(core)
    with open(core, "r+b") as file:
        file.seek(table)
        file.writelines(PROGRAM_HEADER.pack(*header) for header in change(headers))


def spans_of(core, part):
    """Where the file has that one of CORE_PARTS, as (offset, size). Of memory, that is the start of
    each mapping, where an allocator has its structures."""
    table, headers = program_headers(core)
    if part == "headers":
        return [(0, table + len(headers) * PROGRAM_HEADER.size)]
    wanted = PT_NOTE if part == "notes" else PT_LOAD
    chosen = [header for header in headers if header.type == wanted and header.file_size]
    return [(header.offset, min(header.file_size, 64 << 10)) for header in chosen]


@contextlib.contextmanager
def mutated(core, part, seed):
    """Changes words of the file, and restores them."""
    rng, spans, originals = random.Random(seed), spans_of(core, part), []
    with open(core, "r+b", buffering=0) as file:
        for _ in range(rng.choice([1, 4, 16]) * {"headers": 1, "notes": 16, "memory": 64}[part]):
            start, size = rng.choice(spans)
            at = start + 8 * rng.randrange(size // 8)
            originals.append((at, os.pread(file.fileno(), 8, at)))
            was = int.from_bytes(originals[-1][1], "little")
            flips = [was ^ 1 << rng.randrange(bits) for bits in (16, 48, 64)]
            word = rng.choice([0, 2**64 - 1, rng.getrandbits(64), *flips])
            os.pwrite(file.fileno(), word.to_bytes(8, "little"), at)
        yield
        for at, original in reversed(originals):
            os.pwrite(file.fileno(), original, at)


def inspect_damaged_cores(tool, core, part, seeds):
    """Returns how many of the damaged files were read."""
    intact, read = inspect_core(tool, core), 0
    for seed in seeds:
        print("seed", seed)
        with mutated(core, part, seed):
            if process := inspect_core(tool, core):
                admits_damage(process, intact)
                read += 1
    return read


def inspect_truncated_cores(tool, core, count):
    """Cuts the file ever shorter, by the same factor each time. Returns how many were read."""
    intact, size, read = inspect_core(tool, core), core.stat().st_size, 0
    loads = [header for header in program_headers(core)[1] if header.type == PT_LOAD]
    end_of_memory = loads[-2].offset  # Only the stack and the kernel's pages may follow.
    evenly = (size * step // count for step in range(count))
    by_factor = (int(size ** (step / count)) for step in range(count))
    for length in sorted({size - SECTION_TABLE, *evenly, *by_factor}, reverse=True):
        print("length", length)
        os.truncate(core, length)
        tracer = tool("inspect", "--core", core, "--leaks", "-o", "json:-")
        if tracer.wait() == FAILED:
            assert tracer.stderr.startswith("cmemprof-attach: cannot read"), tracer.stderr
            continue
        process = only_process(tracer)
        assert "truncated" in tracer.stderr, tracer.stderr
        assert admits_damage(process, intact) or length > end_of_memory
        leaks = process["heap"]["leaks"] if process.get("heap") else {"objects": 0}
        assert leaks["objects"] <= intact["heap"]["leaks"]["objects"], leaks
        read += 1
    return read
