"""Frames are named from DWARF, else from symbol tables, else by mapping and address."""

import shutil
import subprocess

import pytest

from harness.go_tool import go_pprof
from harness.sources import CALL_CHAIN, marked_line

BUILD_ID = "0123456789abcdef0123456789abcdef01234567"


def positions(frames):
    return [(frame.function, frame.file, frame.line) for frame in frames]


def marked(*functions):
    """The positions that these functions' marker comments have in call_chain.c."""
    return [(function, str(CALL_CHAIN), marked_line(function)) for function in functions]


@pytest.mark.parametrize("flag", ["-gdwarf-4", "-gdwarf-5", "-gz", "-flto", "-no-pie"])
class TestDwarf:
    @pytest.fixture
    def profile(self, start, record, flag):
        return record(start("call_chain", flags=[flag]))

    def test_each_frame_has_the_file_and_line_of_its_call(self, profile):
        [sample] = profile.samples_at("leaf")
        assert positions(sample.stack[:4]) == marked("leaf", "middle", "outer", "main")

    def test_inlined_frames_come_first_within_their_callers_location(self, profile):
        [sample] = profile.samples_at("inner_inlined")
        assert positions(sample.stack[:3]) == marked("inner_inlined", "outer_inlined", "host")
        assert [frame.inlined for frame in sample.stack[:4]] == [True, True, False, False]


def test_symbol_table_names_functions_where_there_is_no_dwarf(start, record):
    profile = record(start("call_chain", flags=["-g0"]))
    assert set(profile.by_leaf()) == {"leaf", "host"}
    [sample] = profile.samples_at("leaf")
    assert sample.functions[:4] == ["leaf", "middle", "outer", "main"]
    assert {frame.line for frame in sample.stack[:4]} == {0}


def test_dynamic_symbols_name_only_the_functions_that_they_cover(start, record):
    profile = record(start("call_chain", flags=["-s", "-rdynamic"]))
    deepest = max(profile.samples, key=lambda sample: len(sample.stack))
    assert deepest.functions[:4] == [None, None, None, "main"]


def test_deleted_program_is_still_named(build, spawn, record, tmp_path):
    program = tmp_path / "deleted"
    shutil.copy(build("call_chain"), program)
    target = spawn(program)
    target.expect("ready")
    program.unlink()
    [sample] = record(target).samples_at("leaf")
    assert positions(sample.stack[:1]) == marked("leaf")


def test_stripped_frames_keep_a_mapping_and_address_that_pprof_can_name_later(
    build, spawn, attach, tmp_path
):
    # GCC moves main() to .text.startup, which unsorts the line table. Go's pprof needs it sorted.
    unstripped = build("call_chain", "-fno-reorder-functions", f"-Wl,--build-id=0x{BUILD_ID}")
    stripped = tmp_path / "stripped"
    subprocess.run(["strip", "-o", stripped, unstripped], check=True)
    target = spawn(stripped)
    target.expect("ready")
    tracer = attach(target)
    target.work()
    profile = tracer.finish()

    program = profile.mappings[0]
    assert (program.file, program.build_id) == (str(stripped), BUILD_ID)
    assert not program.has_functions
    assert len(profile.samples) == 2
    for leaf in (sample.stack[0] for sample in profile.samples):
        assert (leaf.function, leaf.mapping) == (None, program)
        assert program.start <= leaf.address < program.limit

    named = go_pprof("-traces", "-lines", unstripped, tracer.output)
    for function, file, line in marked("leaf", "middle", "outer", "main"):
        assert f"{function} {file}:{line}" in named
