"""`report` refuses a bad file by name, within a cap on its memory."""

import gzip
import os
import resource

import pytest

from harness.mutation import assert_survives_mutations
from harness.protobuf import encode_field as field
from harness.saved import DATA, run, save, save_each_kind
from harness.tracer import BINARY, SANITIZED
from harness.unharmed import assert_says

MEBIBYTE = 1 << 20
SIZE_LIMIT = 256 * MEBIBYTE
MEMORY_CAP = 128 * MEBIBYTE
FACTS_VERSION = 1000

# One type, and one location with a line of the function "f".
STRINGS = field(6, b"") + field(6, b"f")
HEADER = field(1, field(1, 1)) + STRINGS + field(5, field(1, 1) + field(2, 1))
LINE = field(4, field(1, 1))
LOCATION = field(4, field(1, 1) + LINE)


def sample(stack=b"\1", values=b"\1"):
    return field(2, field(1, stack) + field(2, values))


@pytest.fixture(scope="module")
def whole(build, tmp_path_factory):
    return save(tmp_path_factory.mktemp("saved") / "whole.pb.gz", build("two_leaks")).read_bytes()


def assert_refused(directory, name, *words, **popen_options):
    tracer = run(directory, "report", name, "-o", "out.json", **popen_options)
    assert (tracer.status, tracer.stdout) == (1, b""), tracer.stderr
    cause, remedy = tracer.stderr.splitlines()
    assert_says(cause, name, *words)
    assert remedy.endswith(".") and not (directory / "out.json").exists()


BAD_FILES = {
    "empty": (b"", "empty"),
    "empty gzip": (gzip.compress(b""), "empty"),
    "json": (b'{"format": "cmemprof-attach"}', "not a pprof"),
    "gzipped text": (gzip.compress(b"heap profile: 1: 2 [3: 4] @ heap/2\n"), "not a pprof"),
    "another message": (field(1, field(1, 1)), "not a pprof"),
    "newer": (field(FACTS_VERSION, 2), "version 2"),
    "unknown location": (HEADER + LOCATION + sample(b"\2"), "no location 2"),
    "repeated location": (HEADER + 2 * LOCATION, "location cannot have the id 1"),
    "too few values": (HEADER + LOCATION + sample(values=b""), "one value for each type"),
    "too many types": (HEADER + 9 * field(1, b""), "10 sample types"),
    "endless stack": (HEADER + field(4, field(1, 1) + 999 * LINE) + sample(999 * b"\1"), "stack"),
}


@pytest.mark.parametrize("contents, cause", BAD_FILES.values(), ids=BAD_FILES)
def test_bad_file(tmp_path, contents, cause):
    (tmp_path / "bad.pb.gz").write_bytes(contents)
    assert_refused(tmp_path, "bad.pb.gz", cause)


def test_forged_file_without_a_flaw_is_read(tmp_path):
    (tmp_path / "good").write_bytes(HEADER + LOCATION + sample() + sample(b""))
    tracer = run(tmp_path, "report", "good", "-o", "folded:-")
    assert tracer.stdout == b"[no stack] 1\nf 1\n"


def test_what_is_no_profile(tmp_path):
    assert_refused(tmp_path, "absent.pb.gz", "No such file")
    assert_refused(tmp_path, str(tmp_path), "directory")
    assert_refused(tmp_path, str(BINARY), "not a pprof")


def test_bad_file_among_good_ones_is_the_one_named(tmp_path):
    (tmp_path / "bad").write_bytes(b"")
    good = DATA / "73e640a-every-call.pb.gz"
    tracer = run(tmp_path, "report", good, "bad", good)
    assert tracer.status == 1 and "cannot read bad:" in tracer.stderr


def test_truncated_file(whole, tmp_path):
    for size in (2, 11, len(whole) // 2, len(whole) - 1):
        (tmp_path / "cut").write_bytes(whole[:size])
        assert_refused(tmp_path, "cut", "truncated")
    plain = gzip.decompress(whole)
    for size in [*range(1, len(plain), 97), len(field(FACTS_VERSION, 1)), len(plain) - 1]:
        (tmp_path / "cut").write_bytes(plain[:size])
        assert_refused(tmp_path, "cut")


def test_wrong_checksum(whole, tmp_path):
    (tmp_path / "bad").write_bytes(whole[:-8] + bytes([whole[-8] ^ 1]) + whole[-7:])
    assert_refused(tmp_path, "bad", "damaged")


def capped():
    """ASan cannot run under RLIMIT_AS, so it gets a cap on the size of each block instead. It
    logs each refusal, so its log goes to a file, and a real error shows in the status."""
    if SANITIZED:
        limits = ":allocator_may_return_null=1:max_allocation_size_mb=32:log_path=asan:exitcode=99"
        return {"env": os.environ | {"ASAN_OPTIONS": os.environ["ASAN_OPTIONS"] + limits}}
    return {"preexec_fn": lambda: resource.setrlimit(resource.RLIMIT_AS, (MEMORY_CAP,) * 2)}


def test_file_over_the_size_limit_takes_no_memory(tmp_path):
    member = gzip.compress(bytes(MEBIBYTE))
    (tmp_path / "bomb").write_bytes(8 * SIZE_LIMIT // MEBIBYTE * member)
    assert_refused(tmp_path, "bomb", "unpacks to more", "256 MiB", **capped())
    (tmp_path / "large").touch()
    os.truncate(tmp_path / "large", SIZE_LIMIT + 1)
    assert_refused(tmp_path, "large", "256 MiB", **capped())
    assert_refused(tmp_path, "/dev/zero", "more memory", **capped())


@pytest.mark.parametrize(
    "part",
    [sample(), field(3, b""), field(6, b""), field(13, 1), field(1001, field(7, b""))],
    ids=["samples", "mappings", "strings", "comments", "processes"],
)
def test_small_file_that_stands_for_huge_structs(tmp_path, part):
    member = gzip.compress(part * (MEBIBYTE // len(part)))
    (tmp_path / "bomb").write_bytes(gzip.compress(HEADER + LOCATION) + 16 * member)
    assert_refused(tmp_path, "bomb", "more memory", **capped())


def test_deep_stacks_that_no_report_would_have_room_for(tmp_path):
    """Inlined calls make 1 GiB of them, which is the limit without a cap too."""
    location = field(4, field(1, 1) + 1000 * LINE)
    (tmp_path / "bomb").write_bytes(HEADER + location + 4000 * sample(10 * b"\1"))
    assert_refused(tmp_path, "bomb", "more memory")


def test_mutated_profile_is_reported_or_refused(build, tmp_path):
    assert 20 < assert_survives_mutations(save_each_kind(build, tmp_path), range(98), tmp_path) < 98
