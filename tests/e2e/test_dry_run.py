"""--dry-run says what a run would do, and changes nothing."""

import os
import re

import pytest

from harness import procfs
from harness.cpu import SYSCALLS
from harness.unharmed import assert_says, assert_unharmed, untouched


def test_it_lists_allocators_hooks_and_the_quality_of_each_file(start, attach, tmp_path):
    target = start("rounds", env=os.environ | {"LD_PRELOAD": "libjemalloc.so.2"})
    with untouched(target):
        tracer = attach(target, "--dry-run", wait=False)
        assert (tracer.wait(), tracer.stderr) == (0, "")
    report = tracer.stdout.decode()
    assert re.search(r"^jemalloc in .*libjemalloc.so.2:\n +malloc +would be hooked", report, re.M)
    assert re.search(r"^glibc in .*libc.so.6:", report, re.M)
    assert re.search(r"^good +functions, lines +/.*/rounds$", report, re.M)
    assert re.search(r"^good +.*libjemalloc", report, re.M)
    assert list(tmp_path.iterdir()) == []


def test_it_fails_as_the_attach_would(start, attach):
    tracer = attach(start("rounds", flags=("-static", "-s")), "--dry-run", wait=False)
    assert tracer.wait() == 1
    assert re.search(rb"good +none +/.*/rounds", tracer.stdout)
    assert_says(tracer.stderr, "no allocator", "--debug-dir")


@pytest.mark.parametrize(
    "breakpoints",
    [pytest.param("fast", marks=pytest.mark.needs_root("read a seccomp filter")), "trap"],
)
def test_it_checks_a_seccomp_filter(build, spawn, attach, breakpoints):
    target = spawn(build("sandbox"), f"kill:{SYSCALLS['memfd_create']}", "--", build("rounds"))
    target.expect("ready")
    code, mappings = target.code(), procfs.mappings(target.pid)
    tracer = attach(target, "--dry-run", wait=False)
    assert tracer.wait() == (1 if breakpoints == "fast" else 0)
    assert ("forbids memfd_create" in tracer.stderr) == (breakpoints == "fast")
    assert procfs.mappings(target.pid) == mappings
    assert_unharmed(target, code)
