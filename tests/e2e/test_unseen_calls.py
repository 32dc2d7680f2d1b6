"""Where an allocator's calls may pass all hooks, a run says so, and claims nothing to be exact."""

import json
import os
import re

import pytest

from harness.pprof import Values
from harness.unharmed import assert_says

pytestmark = pytest.mark.only_fast

OWN_NEW = ("own_new defines operator new (_Znwm)", "--alloc _Znwm", "--breakpoints trap")


def claims_exact(stderr):
    return re.search(r"\(exact\)|\d+ \w* ?exact|every call was recorded", stderr) is not None


def launch_round(launch, *command):
    tracer = launch(*command)
    tracer.send()
    tracer.process.stdin.close()
    assert tracer.wait() == 0
    return tracer


@pytest.mark.parametrize(
    "flags", ["-DARENA", "-DARENA -O0", "-DARENA -static", "-DARENA_IF_SMALL", "-DARENA -s"]
)
def test_own_new_that_passes_malloc_is_reported(build, start, attach, launch, flags):
    target = start("own_new", flags=tuple(flags.split()))
    attached = attach(target)
    target.work()
    assert attached.finish().total() == Values(1, 200, 1, 200)
    for tracer in attached, launch_round(launch, build("own_new", *flags.split())):
        assert_says(tracer.stderr, *OWN_NEW)
        assert not claims_exact(tracer.stderr), tracer.stderr


@pytest.mark.parametrize(
    "flags",
    ["", "-O0", "-static", "-DWITH_HEADER", "-DBY_POINTER", "-DBY_LIBRARY -fno-pie -no-pie"],
)
def test_own_new_that_calls_malloc_is_not(build, start, attach, launch, flags):
    target = start("own_new", flags=tuple(flags.split()))
    attached = attach(target)
    target.work()
    assert attached.finish().total().alloc_objects == 2
    for tracer in attached, launch_round(launch, build("own_new", *flags.split())):
        assert "warning" not in tracer.stderr
        assert claims_exact(tracer.stderr), tracer.stderr


def test_remedy_profiles_the_own_new(start, tool, tmp_path):
    target = start("own_new", flags=("-DARENA",))
    dry_run = tool("-p", target.pid, "--dry-run")
    assert dry_run.wait() == 0
    report = dry_run.stdout.decode()
    assert_says(report, "No figure would be exact", *OWN_NEW)

    remedy = re.search(r"profile them with (.*)", report)[1].split()
    tracer = tool("-p", target.pid, "-r", 1, "-o", "out", *remedy, output=tmp_path / "out")
    tracer.wait_until_armed()
    target.work()
    assert tracer.finish().total()[:2] == (1, 100)


def test_forked_child_inherits_the_gap(build, launch):
    tracer = launch(build("own_new", "-DARENA"), "fork", options=["--per-process"])
    tracer.send()
    tracer.send()
    tracer.process.stdin.close()
    assert tracer.wait() == 0
    reports = [json.loads(path.read_text()) for path in tracer.output.parent.glob("heap.*.json")]
    assert [report["quality"]["incomplete"] for report in reports] == [True, True]


def test_unknown_entries_of_a_known_allocator_are_reported(build, start, attach):
    library = build("later_mimalloc", "-shared", "-fPIC")
    target = start("rounds", env=os.environ | {"LD_PRELOAD": str(library)})
    tracer = attach(target)
    target.work()
    tracer.finish()
    assert_says(
        tracer.stderr,
        "defines mi_malloc_quickly, which may allocate",
        "--alloc mi_malloc_quickly",
        "defines mi_free_quickly, which may free",
        "freed blocks may show as in use",
    )
    assert not claims_exact(tracer.stderr), tracer.stderr


def test_unhooked_free_leaves_what_is_in_use_without_a_lower_bound(build, start, attach):
    library = build("later_mimalloc", "-shared", "-fPIC")
    target = start("rounds", env=os.environ | {"LD_PRELOAD": str(library)})
    tracer = attach(target, "--fail-above", "inuse_objects=0")
    target.work()
    assert tracer.stop() == 0
    assert_says(tracer.stderr, "budget undecided", "may have freed blocks unseen")


def test_hook_that_cannot_be_placed_is_reported(start, attach):
    """The debug build's new may throw, and its delete takes no block of malloc's."""
    target = start("new_fails", env=os.environ | {"LD_PRELOAD": "libtcmalloc_minimal_debug.so.4"})
    dry_run = attach(target, "--dry-run", wait=False)
    assert dry_run.wait() == 0
    tracer = attach(target)
    tracer.finish()
    for text in dry_run.stdout.decode(), tracer.stderr:
        assert_says(text, "cannot hook tc_new", "may not be seen: try --breakpoints trap")
    assert not claims_exact(tracer.stderr), tracer.stderr
