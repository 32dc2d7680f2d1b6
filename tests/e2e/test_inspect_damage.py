"""A damaged heap or core file never crashes or hangs `inspect`, nor passes for a whole one."""

from functools import partial

import pytest

from harness import cores, wreckage
from harness.cpu import PAGE

SEEDS = range(6)
STACK_SIZE = 328 << 10
# A walk needs few of these words, so a few seeds may all miss them.
MOSTLY_UNUSED = ["tcaches", "threads", "edata", "roots"]


@pytest.fixture(params=[cores.by_gcore, cores.by_kernel])
def core(request, start, tmp_path):
    path = request.param(start("wrecked_heap", flags=wreckage.GLIBC), tmp_path)
    yield path
    path.unlink()


@pytest.mark.parametrize("part", wreckage.HEAP_PARTS)
def test_damaged_heap_is_read_rightly_or_called_partial(start, tool, part):
    admitted = wreckage.inspect_damaged_heaps(start, tool, part, SEEDS)
    assert admitted or part in MOSTLY_UNUSED


@pytest.mark.parametrize("part", wreckage.CORE_PARTS)
def test_damaged_core_is_read_rightly_or_called_partial(tool, core, part):
    assert wreckage.inspect_damaged_cores(tool, core, part, SEEDS)


def test_truncated_core_says_so_and_shows_no_false_leak(tool, core):
    assert wreckage.inspect_truncated_cores(tool, core, count=8)


@pytest.mark.parametrize(
    "field, change",
    [
        ("type", lambda was: 0),
        ("offset", lambda was: was + 512),
        ("offset", lambda was: was - PAGE),
        ("file_size", lambda was: 0),
        ("file_size", lambda was: was - 512),
        ("address", lambda was: was ^ 1 << 40),
    ],
)
def test_core_that_has_lost_a_stack_proves_no_leak(tool, core, field, change):
    def without_stacks(headers):
        return [
            each._replace(**{field: change(getattr(each, field))})
            if each.size == STACK_SIZE
            else each
            for each in headers
        ]

    wreckage.rewrite_program_headers(core, without_stacks)
    process = wreckage.inspect_core(tool, core)
    assert process["memory"]["partial"]
    assert process["heap"]["leaks"]["verdict"] == "undecided"


def test_core_in_order_of_size_is_not_damaged(tool, core):
    intact = wreckage.inspect_core(tool, core)
    wreckage.rewrite_program_headers(core, partial(sorted, key=lambda each: each.size))
    assert wreckage.inspect_core(tool, core) == intact
