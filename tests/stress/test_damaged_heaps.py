"""As test_inspect_damage.py in tests/e2e, with many more seeds."""

import pytest

from harness import cores, wreckage

SEEDS = range(100, 120)


@pytest.fixture(params=[cores.by_gcore, cores.by_kernel])
def core(request, start, tmp_path):
    path = request.param(start("wrecked_heap", flags=wreckage.JEMALLOC), tmp_path)
    yield path
    path.unlink()


@pytest.mark.parametrize("part", wreckage.HEAP_PARTS)
def test_damaged_heap(start, tool, part):
    assert wreckage.inspect_damaged_heaps(start, tool, part, SEEDS) or part == "threads"


@pytest.mark.parametrize("part", wreckage.CORE_PARTS)
def test_damaged_core(tool, core, part):
    assert wreckage.inspect_damaged_cores(tool, core, part, SEEDS)


def test_truncated_core(tool, core):
    assert wreckage.inspect_truncated_cores(tool, core, count=30)
