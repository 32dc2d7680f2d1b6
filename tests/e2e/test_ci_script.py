"""contrib/ci/triage.sh keeps a baseline, the job's summary and the artifacts."""

import os
import re
import subprocess

import pytest

from harness.job_reports import Markdown, junit_cases, results_of
from harness.programs import REPOSITORY
from harness.tracer import BINARY, SANITIZER_REPORT
from harness.unharmed import assert_says, forbid_core_dumps
from harness.waiting import TIMEOUT

CTEST_PROJECT = """cmake_minimum_required(VERSION 3.18)
project(example NONE)
enable_testing()
add_test(NAME crashes COMMAND {doomed} segv)
add_test(NAME leaks COMMAND sh -c "echo malloc 20 | {loads}")
"""
ARTIFACTS = {f"heap.{extension}" for extension in ("pb.gz", "html", "json", "txt", "md", "xml")}


@pytest.fixture
def triage(tmp_path):
    """triage(status, *arguments, **environment) gives a job's log and its summary."""

    def triage(status, *arguments, **environment):
        summary = tmp_path / "summary.md"
        summary.unlink(missing_ok=True)
        environment |= dict(
            PATH=f"{BINARY.parent}:{os.environ['PATH']}", GITHUB_STEP_SUMMARY=str(summary)
        )
        job = subprocess.run(
            [REPOSITORY / "contrib/ci/triage.sh", *arguments], cwd=tmp_path, text=True,
            stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, stderr=subprocess.STDOUT,
            env=os.environ | environment, preexec_fn=forbid_core_dumps, timeout=TIMEOUT,
        )
        assert job.returncode == status and not SANITIZER_REPORT.search(job.stdout), job.stdout
        return job.stdout, Markdown(summary)

    return triage


def test_first_run_stores_a_baseline_that_later_ones_are_held_against(triage, build, tmp_path):
    program, baseline = build("holds_more"), tmp_path / "heap-baseline/heap.pb.gz"
    _, summary = triage(0, program, "0")
    assert_says(summary.text, "no baseline yet", "growth was not checked")
    assert {path.name for path in (tmp_path / "heap-reports").iterdir()} == ARTIFACTS
    triage(1, program, UPDATE_BASELINE="true")
    assert not baseline.exists()

    triage(0, program, "0", UPDATE_BASELINE="true")
    stored = baseline.read_bytes()
    _, summary = triage(0, program, "0")
    assert summary.verdict == "Passed: 3 budgets kept, the command succeeded"

    log, summary = triage(3, program, "1500")
    assert summary.verdict.startswith("Failed: 1 budget exceeded")
    assert "remember (" in summary.section("Budget exceeded: growth of inuse_space at most 5%")
    case = junit_cases(tmp_path / "heap-reports/heap.xml")["growth of inuse_space at most 5%"]
    assert case.result == "failure" and "remember (" in case.text and "remember (" in log
    assert baseline.read_bytes() == stored

    _, summary = triage(0, program, "1500", UPDATE_BASELINE="true")
    assert "remember (" in summary.section("Change since the baseline")
    assert triage(0, program, "1500")[1].verdict.startswith("Passed: 3 budgets kept")


def test_damaged_baseline_fails_every_job_but_the_one_that_replaces_it(triage, tmp_path):
    places = dict(BASELINE="a base.pb.gz", ARTIFACTS="100% reports")
    triage(0, "true", **places)
    (tmp_path / "a base.pb.gz").write_text("damaged")
    log, summary = triage(125, "true", **places)
    assert "a base.pb.gz" in log and summary.verdict.startswith("Failed")
    assert list((tmp_path / "100% reports").iterdir()) == []

    assert "cannot be read" in triage(0, "true", UPDATE_BASELINE="true", **places)[1].text
    triage(0, "true", **places)


def test_hang_is_ended_with_its_stack_and_options_are_passed_on(triage, tmp_path):
    log, summary = triage(124, "-o", "more.svg", "--", "sleep", "1000", TIME_LIMIT="1s")
    assert "nanosleep" in summary.section("A timeout in sleep 1000")
    assert "sleep 1000" in log and (tmp_path / "more.svg").is_file()


def test_job_around_ctest_names_the_crash_and_the_leak(triage, build, tmp_path):
    doomed, loads = build("doomed"), build("loads")
    (tmp_path / "CMakeLists.txt").write_text(CTEST_PROJECT.format(doomed=doomed, loads=loads))
    subprocess.run(["cmake", "."], cwd=tmp_path, check=True, capture_output=True)

    log, summary = triage(8, "ctest", LEAK_BUDGET="70M")  # ctest's own status
    last_lines = log.partition("What failed:")[2]
    assert re.search(r"doomed segv.*SIGSEGV.* fault \(.*doomed.c", last_lines)
    assert re.search(r"loads.*over its budget", last_lines)
    assert re.search(r"20 MiB +leak \(.*loads.c", summary.section("Budget exceeded"))
    assert results_of(junit_cases(tmp_path / "heap-reports/heap.xml")) == {
        f"crash: {doomed} segv": "failure",
        f"inuse_space at most 70 MiB: {loads}": "failure",
        "command: ctest": "failure",
        "peak_space at most 1 GiB": "passed",
    }
    triage(3, "ctest", "-R", "leaks", LEAK_BUDGET="70M")
