"""Damaged debug files and perf maps cost names, and never the tracer."""

import os
import random
from pathlib import Path

import pytest

from harness.programs import SOURCES
from harness.ways import NO_EH_FRAME, Way, by_link

pytestmark = pytest.mark.only_fast

MUTATIONS = 60


def mutations(intact):
    """The head is spared, so that the file is still taken for the right one."""
    for seed in range(MUTATIONS):
        chance, damaged = random.Random(seed), bytearray(intact)
        for _ in range(chance.choice([3, 30, 300])):
            damaged[chance.randrange(len(intact) // 10, len(intact))] = chance.randrange(256)
        yield damaged[: chance.randrange(len(intact))] if seed % 6 == 0 else damaged


def each_stand_in(path):
    """Puts each in the file's place in turn."""
    intact = path.read_bytes()
    for damaged in mutations(intact):
        path.write_bytes(damaged)
        yield
    path.write_bytes(intact)
    os.truncate(path, 1 << 40)
    yield
    path.unlink()
    os.mkfifo(path)
    yield
    path.unlink()
    path.symlink_to("/dev/zero")
    yield


@pytest.mark.parametrize("flags", [NO_EH_FRAME, "-gz", "-gdwarf-4 -Wl,--build-id=none"])
def test_damaged_debug_file(spawn, attach, tmp_path, flags):
    target = spawn(Way(flags=flags, after=by_link(".")).build(tmp_path))
    target.read_line()
    for _ in each_stand_in(tmp_path / "symbols"):
        tracer = attach(target)
        target.work(2)
        assert tracer.finish().total().alloc_objects == 10


def test_damaged_perf_map(spawn, attach, cleanup):
    target = spawn("node", "--perf-basic-prof", SOURCES / "buffers.js")
    path = Path(f"/tmp/perf-{target.pid}.map")
    cleanup.callback(path.unlink, missing_ok=True)
    target.expect("ready")
    target.send()
    checksum = target.read_line()
    written = path.read_bytes()
    path.unlink()  # Node goes on writing to the old one.
    path.write_bytes(written)
    for _ in each_stand_in(path):
        tracer = attach(target, rate="1M")
        target.send()
        target.expect(checksum)
        assert tracer.finish().samples
