"""Every function by which a known allocator allocates or frees is counted, once."""

import os

import pytest

from harness.conda import conda_prefix
from harness.estimates import predicted
from harness.pprof import Values, totals
from harness.unharmed import assert_says

SIZE = 256
MIMALLOC_3 = "mimalloc=3.4.1"
MONGODB = "mongodb=8.3.7"


def mimalloc_flags(major):
    if major == 2:
        return ("-lmimalloc",)
    prefix = conda_prefix(MIMALLOC_3)
    return (f"-I{prefix}/include", f"{prefix}/lib/libmimalloc.so", f"-Wl,-rpath,{prefix}/lib")


@pytest.fixture(params=["mimalloc 2", "mimalloc 3", "Google's tcmalloc"])
def sites_target(request, build, spawn, tmp_path):
    if request.param.startswith("mimalloc"):
        path = tmp_path.resolve() / "x".ljust(SIZE - 2 - len(str(tmp_path.resolve())), "x")
        path.touch()
        program = build("mimalloc_entries", *mimalloc_flags(int(request.param[-1])))
        return spawn(program, env=os.environ | {"LONG_PATH": str(path)})
    library = build("tcmalloc_entries", "-std=c++17", "-shared", "-fPIC")
    mongod = conda_prefix(MONGODB) / "bin" / "mongod"
    return spawn(mongod, "--version", env=os.environ | {"LD_PRELOAD": str(library)})


def test_each_entry_is_exact_or_unbiased(sites_target, attach, breakpoints):
    sites = sites_target.read_line().split()

    def profile(rounds, rate):
        tracer = attach(sites_target, rate=rate)
        sites_target.work(rounds)
        found = tracer.finish()
        assert "warning" not in tracer.stderr
        assert totals(found.through("seed")).inuse_objects == 0
        return {
            site: totals(each for each in found.through(site) if "seed" not in each.functions)
            for site in sites
        }

    rounds = 100 if breakpoints == "fast" else 10
    expected = Values(rounds, rounds * SIZE, rounds // 10, rounds // 10 * SIZE)
    assert profile(rounds, rate=1) == dict.fromkeys(sites, expected)
    if breakpoints == "fast":
        # Sampling a call twice, in nested entries, would add far more than the tolerance.
        allocated = {site: values[:2] for site, values in profile(4000, rate=4096).items()}
        assert allocated == dict.fromkeys(sites, predicted(4000, [SIZE], 4096)[:2])
    assert sites_target.finish() == 0


def live_blocks(profile, function):
    """Leaves out the heap's own structure, which some releases get from mi_heap_new."""
    return totals(each for each in profile.samples_at("fill") if function in each.functions)[2]


@pytest.mark.parametrize("major", [2, 3])
def test_destroying_a_heap_frees_its_blocks_and_no_others(start, attach, breakpoints, major):
    target = start("mimalloc_heaps", flags=mimalloc_flags(major))
    tracer = attach(target)
    target.work()
    target.work()
    profile = tracer.finish()
    assert live_blocks(profile, "kept") == live_blocks(profile, "deleted") == 200
    if breakpoints == "fast":
        assert live_blocks(profile, "destroyed") == 0
        assert "warning" not in tracer.stderr
    else:
        assert_says(tracer.stderr, "mi_heap_destroy", "may show as in use", "--breakpoints fast")


def test_blocks_of_a_destroyed_heap_do_not_fail_a_budget(start, attach, breakpoints):
    target = start("mimalloc_heaps", flags=mimalloc_flags(2))
    tracer = attach(target, "--fail-above", "inuse_objects=250")
    target.work()
    assert tracer.stop() == 0
    assert ("may have freed blocks unseen" in tracer.stderr) == (breakpoints == "trap")


@pytest.mark.only_fast
def test_call_with_an_unknown_effect_is_reported(start, attach):
    target = start("mimalloc_heaps", flags=mimalloc_flags(3))
    tracer = attach(target)
    target.work("subproc")
    tracer.finish()
    assert_says(tracer.stderr, "mi_subproc_destroy", "was called", "cannot see")
