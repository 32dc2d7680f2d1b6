"""Random calls of mmap, munmap and mremap from four threads agree with the target's own model, and
with smaps, to the page."""

import re
from collections import Counter
from pathlib import Path

import pytest

SITES = ["map_first", "map_second", "map_over", "remap"]


def run_model(target, calls):
    """The bytes that each site has mapped, and those of them that were touched."""
    target.send(calls)
    rows = [target.read_line().split() for _ in ["older", *SITES]]
    target.expect("done")
    return ({row[0]: int(row[column]) for row in rows} for column in (1, 2))


def resident_without_reserve(pid):
    smaps = Path(f"/proc/{pid}/smaps").read_text()
    found = re.findall(r"^Rss: +(\d+).*?^Swap: +(\d+).*?^VmFlags:(.*?)$", smaps, re.M | re.S)
    return sum(int(rss) + int(swap) for rss, swap, flags in found if " nr" in flags) << 10


def by_site(profile, kind):
    sums = Counter()
    for sample in profile.samples:
        sums[sample.functions[0]] += sample.values[kind]
    return sums


def calls_for(breakpoints, seed):
    """After few calls, many pages are still those from before the attach."""
    return 150 if seed % 2 else 20000 if breakpoints == "fast" else 1000


@pytest.mark.parametrize("rate", [1, "auto"])
@pytest.mark.parametrize("seed", [1, 2, 4])
def test_resident_space_agrees_with_the_model_and_smaps(start, attach, breakpoints, seed, rate):
    target = start("mapping_model", str(seed))
    tracer = attach(target, "--type", "resident_space", rate=rate)
    others = resident_without_reserve(target.pid) - next(run_model(target, 0))["older"]
    _, touched = run_model(target, calls_for(breakpoints, seed))
    profile = tracer.finish()
    resident = by_site(profile, "resident_space")
    # Under a flood, each of a site's stacks has a share of its bytes, which is rounded.
    slack = 0 if rate == 1 else 8
    for site in SITES:
        assert touched[site] and resident[site] == pytest.approx(touched[site], abs=slack), site
    assert resident_without_reserve(target.pid) - others == sum(touched.values())
    assert not [name for name in resident if "untraced" in name]
    assert profile.total() == (0, 0, 0, 0) and "warning" not in tracer.stderr


@pytest.mark.parametrize("seed", [5, 6])
def test_alloc_mmap_agrees_with_the_model(start, attach, breakpoints, seed):
    target = start("mapping_model", str(seed))
    tracer = attach(target, "--alloc", "mmap", "--free", "munmap")
    mapped, _ = run_model(target, calls_for(breakpoints, seed))
    in_use = by_site(tracer.finish(), "inuse_space")
    assert {site: in_use[site] for site in SITES} == {site: mapped[site] for site in SITES}
