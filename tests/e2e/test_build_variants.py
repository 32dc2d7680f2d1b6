"""However a program was built, it gets correct counts and complete stacks."""

import os

import pytest

from harness.cpu import CPU
from harness.estimates import predicted
from harness.pprof import Values, totals
from harness.unharmed import assert_detached
from harness.ways import WAYS

ALLOC_WARNING = (
    "cmemprof-attach: warning: "
    f"functions that throw, longjmp or take over {CPU.register_arguments} arguments "
    "need --breakpoints trap"
)


@pytest.fixture(scope="module", params=WAYS)
def built(request, tmp_path_factory):
    way = WAYS[request.param]
    return way, way.build(tmp_path_factory.mktemp("way"))


def assert_known_stack(sample, site, way):
    frames = sample.stack[sample.functions.index(site):]
    known = [site, "inlined", "outer", "main"] if way.has_lines else [site, "outer", "main"]
    assert [frame.function for frame in frames[: len(known)]] == known
    assert frames[-1].function == ("_start" if way.reaches_entry else "[truncated]")
    if way.has_lines:
        assert all(frame.file.endswith("ways.c") and frame.line for frame in frames[: len(known)])


def test_counts_are_exact_or_unbiased_and_stacks_are_whole(built, spawn, attach, breakpoints):
    way, program = built
    target = spawn(program, env=os.environ | {"LD_PRELOAD": way.preload})
    sites = target.read_line().split()
    code = target.code()
    warns = "--alloc" in way.options and breakpoints == "fast"

    def profile(rounds, rate):
        tracer = attach(target, *way.options.split(), rate=rate, cwd=program.parent)
        target.work(rounds)
        found = tracer.finish()
        warnings = [line for line in tracer.stderr.splitlines() if "warning" in line]
        assert warnings == ([ALLOC_WARNING] if warns else [])
        assert_detached(target, code)
        samples = {site: found.through(site) for site in sites}
        return {site: [each for each in samples[site] if "seed" not in each.functions]
                for site in sites if samples[site]}

    exact = profile(20, rate=1)
    expected = [way.only_site] if way.only_site else sites
    assert {site: totals(exact[site]) for site in exact} == {
        site: Values(20, 20 * 256, 10, 10 * 256) for site in expected
    }
    for site, [sample] in exact.items():
        assert_known_stack(sample, site, way)

    # The tolerance is 30%. Sampling a call twice, in nested entries, would add 75%.
    coarse = profile(1000, rate=1024)
    assert {site: totals(coarse[site]) for site in coarse} == {
        site: predicted(1000, [256], 1024) for site in expected
    }
    assert target.finish() == 0
