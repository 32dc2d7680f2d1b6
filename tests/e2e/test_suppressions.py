"""A suppressed stack leaves the budgets and the top sites, but not the profile."""

import json
import subprocess

import pytest

from harness.unharmed import assert_says

pytestmark = pytest.mark.only_fast

NO_LEAKS = ["--leaks", "--fail-above", "leaked_space=0"]


@pytest.fixture
def run(build, launch):
    def run(*options):
        tracer = launch(build("two_leaks"), options=options, stdin=subprocess.DEVNULL)
        tracer.wait()
        return tracer

    return run


def test_new_leak_still_fails_the_run_and_is_its_top_site(run):
    tracer = run(*NO_LEAKS, "--suppress", "^start_lib", "--suppress", "absent")
    report = tracer.report()
    assert tracer.status == 3
    assert report["totals"]["leaked_space"]["value"] == 3200
    assert report["budgets"][0]["found"]["value"] == 200
    assert [each["stack"][0]["function"] for each in report["top_stacks"]] == ["new_leak"]
    matched = [(each["pattern"], each["values"]["leaked_space"]) for each in report["suppressions"]]
    assert matched == [("^start_lib", 3000), ("absent", 0)]
    assert_says(tracer.stderr, "from new_leak", "'^start_lib' matched", "'absent' matched nothing")
    assert "known_leak" not in tracer.stderr


@pytest.mark.parametrize("pattern", ["^*_leak$", "targets/two_leaks.c", "libc.so"])
def test_file_of_leak_sanitizer_matches_functions_sources_and_modules(run, tmp_path, pattern):
    (tmp_path / "lsan.supp").write_bytes(f"# known\r\nleak:{pattern}\r\n".encode())
    tracer = run(*NO_LEAKS, "--fail-above", "alloc_space=2000", "--suppressions", "lsan.supp")
    assert tracer.status == 0, tracer.stderr
    assert [each["verdict"] for each in tracer.report()["budgets"]] == ["kept", "kept"]
    assert_says(tracer.stderr, "leaked nothing, besides 3.1 KiB that is suppressed")


def test_leaks_with_no_stack_match_only_on_the_executable(run):
    assert run(*NO_LEAKS, "-r", "1000G", "--suppress", "_leak$|unreachable").status == 3
    assert run(*NO_LEAKS, "-r", "1000G", "--suppress", "/two_leaks").status == 0


def test_peak_keeps_its_whole_upper_bound(run):
    limits = [f"--fail-above=peak_space={limit}" for limit in (2199, 2200, 5200)]
    report = run("--suppress", "known_leak", *limits).report()
    assert [each["verdict"] for each in report["budgets"]] == ["exceeded", "undecided", "kept"]


def test_inspection_is_suppressed_by_the_names_of_its_roots(start, tool):
    target = start("aged", "live")
    options = ["inspect", "-p", target.pid, "--fail-above", "inuse_space=1M", "-o", "json:-"]
    assert tool(*options).wait() == 3
    tracer = tool(*options, "--suppress", "^g_nodes$")
    assert tracer.wait() == 0, tracer.stderr
    assert json.loads(tracer.stdout)["suppressions"][0]["values"]["inuse_objects"] == 32 << 10


def test_bad_file_is_wrong_usage(tool, tmp_path):
    (tmp_path / "tsan.supp").write_text("leak:a\nrace:b\n")
    tracer = tool("--suppressions", "tsan.supp", "--", "true")
    assert tracer.wait() == 2
    assert_says(tracer.stderr, "tsan.supp, line 2", "other sanitizers")
