"""Go's own pprof reads our profiles."""

import re
import shutil
from xml.etree import ElementTree

import pytest

from harness.go_tool import go, go_pprof, pprof_top
from harness.programs import SOURCES
from harness.sources import marked_line

IN_BYTES = "-unit=B"


@pytest.fixture
def without_binary(build, spawn, attach, tmp_path):
    """without_binary(NAME, line) is a profile's path. The program has been deleted since."""

    def without_binary(name, line="go"):
        program = tmp_path / name
        shutil.copy(build(name), program)
        target = spawn(program)
        target.expect("ready")
        tracer = attach(target)
        target.work(line)
        tracer.finish()
        assert target.finish() == 0
        program.unlink()
        return tracer.output

    return without_binary


@pytest.fixture
def with_binary(start, attach):
    target = start("call_chain")
    tracer = attach(target)
    target.work()
    tracer.finish()
    return tracer.output


def test_top_shows_the_bytes_in_use_of_each_call_site(without_binary):
    profile = without_binary("repeat", "4 by_malloc 100 by_calloc 300")
    assert list(pprof_top(IN_BYTES, profile).items()) == [("by_calloc", 600), ("by_malloc", 200)]


def test_top_cum_charges_callers_with_their_callees(without_binary):
    cumulative = pprof_top("-cum", IN_BYTES, without_binary("call_chain"), column="cum")
    expected = {"_start": 4000, "main": 4000, "host": 3000, "outer_inlined": 3000, "outer": 1000}
    assert {name: cumulative[name] for name in expected} == expected


@pytest.mark.parametrize(
    "sample_type, value",
    [("alloc_objects", 6), ("alloc_space", 600), ("inuse_objects", 3), ("inuse_space", 300)],
)
def test_sample_index_selects_each_type(without_binary, sample_type, value):
    profile = without_binary("repeat", "6 by_malloc 100")
    assert pprof_top(f"-sample_index={sample_type}", profile) == {"by_malloc": value}


def test_traces_show_whole_stacks_with_their_size_label(without_binary):
    words = " ".join(go_pprof("-traces", IN_BYTES, without_binary("call_chain")).split())
    assert "bytes: 1kB 1000B leaf middle outer main" in words
    assert "bytes: 4kB 3000B inner_inlined (inline) outer_inlined (inline) host main" in words


def test_svg_draws_the_call_graph(without_binary):
    drawing = ElementTree.fromstring(go_pprof("-svg", without_binary("call_chain")))
    texts = {element.text for element in drawing.iterfind(".//{*}text")}
    assert {"leaf", "inner_inlined", "main"} <= texts


def test_diff_base_shows_what_changed_between_two_runs(without_binary):
    base = without_binary("repeat", "1 by_malloc 100 by_calloc 400 by_valloc 200")
    later = without_binary("repeat", "1 by_malloc 600 by_calloc 100 by_valloc 200")
    assert pprof_top(IN_BYTES, "-diff_base", base, later) == {"by_malloc": 500, "by_calloc": -300}


def test_profile_merges_with_a_heap_profile_of_go(without_binary, tmp_path):
    theirs = tmp_path / "go.pb.gz"
    go("run", SOURCES / "go_heap.go", theirs)
    ours = without_binary("call_chain")
    for files in ([ours, theirs], [theirs, ours]):
        merged = pprof_top("-sample_index=inuse_space", IN_BYTES, *files)
        assert (merged["leaf"], merged["main.allocateInGo"]) == (1000, 1 << 20)


def test_list_marks_the_allocating_line(with_binary):
    listing = go_pprof("-list=^leaf$", IN_BYTES, with_binary)
    marked = re.findall(r"^ +1000B +1000B +(\d+): +(.*);", listing, re.MULTILINE)
    assert marked == [(str(marked_line("leaf")), "keep(malloc(1000))")]


def test_disasm_marks_the_call_of_the_allocator(with_binary):
    listing = go_pprof("-disasm=leaf", IN_BYTES, with_binary)
    assert re.search(r"^ +1000B +1000B +[0-9a-f]+: CALL .*;leaf ", listing, re.MULTILINE), listing
