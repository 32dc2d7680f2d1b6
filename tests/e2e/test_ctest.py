"""Around a real ctest run, the last lines of the log name each failing test and its guilty line."""

import subprocess

import pytest

from harness.sources import place_of
from harness.unharmed import assert_says, forbid_core_dumps

CTEST_FAILED = 8
LAST_LINES = 12
PROJECT = """
cmake_minimum_required(VERSION 3.18)
project(shop NONE)
enable_testing()
foreach(case pass leak double_free use_after_free deadlock)
  add_test(NAME ${case} COMMAND ${PROGRAM} ${case})
endforeach()
set_tests_properties(deadlock PROPERTIES TIMEOUT_AFTER_MATCH "0.1;stuck")
"""
GUILTY_LINES = {
    "leak": ["leak"],
    "double_free": ["second free", "allocated twice-freed", "first free"],
    "use_after_free": ["use", "allocated stale", "freed stale"],
    "deadlock": ["credit", "audit"],
}


@pytest.fixture
def run_ctest(build, tool, tmp_path):
    (tmp_path / "CMakeLists.txt").write_text(PROJECT)
    configure = ["cmake", f"-DPROGRAM={build('failing_test')}", "."]
    subprocess.run(configure, cwd=tmp_path, check=True, stdout=subprocess.DEVNULL)

    def run_ctest(*options):
        tracer = tool(*options, "--", "ctest", preexec_fn=forbid_core_dumps)
        assert tracer.wait() == CTEST_FAILED, tracer.stderr
        return tracer.stderr.splitlines()[-LAST_LINES:]

    return run_ctest


def line_about(case, lines):
    [line] = [line for line in lines if f"(failing_test {case})" in line]
    return line


def test_last_lines_name_each_test_and_its_guilty_lines(run_ctest):
    lines = run_ctest("--fail-above", "leaked_space=0", "-o", "heap.pb.gz")
    for case, marks in GUILTY_LINES.items():
        assert_says(line_about(case, lines), *(f"{place_of(mark)})" for mark in marks))
    assert_says(line_about("double_free", lines), "SIGABRT", "double free")
    assert_says(line_about("use_after_free", lines), "SIGSEGV", "use after free")
    assert not [line for line in lines if "(failing_test pass)" in line]


def test_default_options_name_the_crashes_and_the_deadlock(run_ctest):
    lines = run_ctest()
    for case in ("double_free", "use_after_free", "deadlock"):
        assert f"{place_of(GUILTY_LINES[case][0])})" in line_about(case, lines)
