"""Damaged debug files and perf maps may lose names, but never crash or hang the tracer."""

import os
import random
import subprocess
import zlib
from pathlib import Path

import pytest

from harness.programs import SOURCES
from harness.ways import NO_EH_FRAME, Way, split_debug_info

pytestmark = pytest.mark.only_fast

MUTATIONS = 60


def mutations(intact):
    """Randomly damaged copies. The first tenth, with the ELF header and the build id, is spared."""
    for seed in range(MUTATIONS):
        rng, damaged = random.Random(seed), bytearray(intact)
        for _ in range(rng.choice([3, 30, 300])):
            damaged[rng.randrange(len(intact) // 10, len(intact))] = rng.randrange(256)
        yield damaged[: rng.randrange(len(intact))] if seed % 6 == 0 else damaged


def each_bad_version(path, encode=bytes):
    """Yields after replacing the file with each of: encode(mutation) for every mutation, a sparse
    file of 1 TiB, a FIFO, and a link to /dev/zero."""
    intact = path.read_bytes()
    for damaged in mutations(intact):
        path.write_bytes(encode(damaged))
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


def with_constant_crc(data):
    """Any data followed by its own CRC-32 has the same CRC-32, 0x2144df1c."""
    return data + zlib.crc32(data).to_bytes(4, "little")


def link_by_constant_crc(program):
    """A debug file with no build id is used only if its CRC-32 is the one in .gnu_debuglink. This
    link accepts any file from with_constant_crc(), so a damaged one still gets parsed."""
    debug_file = program.with_name("symbols")
    split_debug_info(program, debug_file)
    debug_file.write_bytes(with_constant_crc(debug_file.read_bytes()))
    subprocess.run(["objcopy", f"--add-gnu-debuglink={debug_file}", program], check=True)


@pytest.mark.parametrize("flags", [NO_EH_FRAME, "-gz", "-gdwarf-4 -Wl,--build-id=none"])
def test_damaged_debug_file(spawn, attach, tmp_path, flags):
    target = spawn(Way(flags=flags, after=link_by_constant_crc).build(tmp_path))
    target.read_line()
    runs_with_names = 0
    for _ in each_bad_version(tmp_path / "symbols", encode=with_constant_crc):
        tracer = attach(target)
        target.work(2)
        profile = tracer.finish()
        assert profile.total().alloc_objects == 10
        runs_with_names += bool(profile.through("site_malloc"))
    # The program is stripped, so a function's name proves that the damaged file was parsed.
    assert runs_with_names >= MUTATIONS // 6, "the damaged files are rejected before parsing"


def test_damaged_perf_map(spawn, attach, cleanup):
    target = spawn("node", "--perf-basic-prof", SOURCES / "buffers.js")
    path = Path(f"/tmp/perf-{target.pid}.map")
    cleanup.callback(path.unlink, missing_ok=True)
    target.expect("ready")
    target.send()
    checksum = target.read_line()
    written = path.read_bytes()
    path.unlink()  # Node keeps writing to the unlinked file, and leaves the copy alone.
    path.write_bytes(written)
    for _ in each_bad_version(path):
        tracer = attach(target, rate="1M")
        target.send()
        target.expect(checksum)
        assert tracer.finish().samples
