"""Peak memory (--peak) and memory budgets (--fail-above)."""

import json
import re
import signal

import pytest

from harness import cgroups
from harness.go_tool import go_pprof
from harness.tracer import SANITIZED
from harness.unharmed import assert_says

MIB = 1 << 20
EXCEEDED = 3
UNDECIDED = "cmemprof-attach: warning: budget undecided"


def test_peak_that_was_freed_is_exact(build, launch):
    tracer = launch(build("doomed"), "spike", options=["--peak"])
    peaks = {}
    for sample in tracer.profile().samples:
        peaks[sample.functions[0]] = peaks.get(sample.functions[0], 0) + sample.values["peak_space"]
    assert peaks == {"construct": 7, "leak": MIB, "spike": 3 * MIB}
    exact = dict.fromkeys(("value", "low", "high"), 4 * MIB + 7) | {"error": 0}
    assert tracer.report()["totals"]["peak_space"] == exact
    assert re.search(r"cum%\n.* spike", go_pprof("-top", "-sample_index=peak_space", tracer.output))


def test_pprof_files_have_the_peak_only_on_request(build, launch):
    assert len(launch(build("doomed"), "spike").profile().sample_types) == 4


@pytest.mark.parametrize(
    "budget, status, words",
    [
        (f"inuse_space={MIB + 7}", 0, ["Budget kept"]),
        (f"inuse_space={MIB + 6}", EXCEEDED, ["Budget exceeded", "1 B over", "1 MiB  leak ("]),
        ("peak_space=3M", EXCEEDED, ["peak_space of", "1 MiB over the budget of 3 MiB", "spike ("]),
        ("alloc_objects=18", EXCEEDED, ["is 19 (exact), 1 over", "16  leak ("]),
    ],
)
def test_budget_names_the_excess_and_the_call_sites(build, launch, budget, status, words):
    tracer = launch(build("doomed"), "spike", options=["--fail-above", budget])
    assert tracer.wait() == status
    assert_says(tracer.stderr, *words)
    assert [each["exceeded"] for each in tracer.report()["budgets"]] == [status != 0]


@pytest.mark.parametrize("ending, status", [("return", 42), ("_exit", 7)])
def test_own_status_for_a_budget_yields_to_the_commands(build, launch, ending, status):
    options = ["-q", "--fail-above", "inuse_space=1K", "--error-exitcode", 42]
    tracer = launch(build("doomed"), ending, options=options)
    assert tracer.wait() == status and "Budget exceeded" in tracer.stderr


@pytest.mark.parametrize(
    "budget, verdict", [("1000K", "exceeded"), ("1100K", "undecided"), ("2M", "kept")]
)
def test_verdict_follows_from_the_bounds(build, launch, budget, verdict):
    """Blocks as large as the rate are always sampled, so the lower bound is their 1 MiB."""
    options = ["-q", "-r", "64K", "--fail-above", f"inuse_space={budget}", "-o", "heap.txt"]
    tracer = launch(build("doomed"), "return", options=options)
    assert tracer.wait() == (EXCEEDED if verdict == "exceeded" else 0)
    [judged] = tracer.report()["budgets"]
    assert (judged["verdict"], judged["exceeded"]) == (verdict, verdict == "exceeded")
    assert ("warning: budget undecided" in tracer.stderr) == (verdict == "undecided")
    assert f"budget {verdict}: " in tracer.output.with_name("heap.txt").read_text()
    assert tracer.report()["quality"]["highest_rate"] == 64 << 10


def test_each_process_has_its_budget_and_the_peak_is_of_all_too(build, launch):
    script = f"""(echo malloc 3; read over <fifo) | {build('loads')} &
                 (echo malloc 1; read over; echo >fifo) | {build('loads')}; wait"""
    budgets = ["--fail-above", "inuse_space=67600K", "--fail-above", "peak_space=67.5M"]
    tracer = launch("sh", "-c", f"mkfifo fifo; {script}", options=budgets)
    assert sorted(tracer.lines.line() for _ in range(4)) == ["done", "done", "ready", "ready"]
    # A peak of all is sure only if it lasts for a whole round of reading. Each request ends one.
    for _ in range(2):
        tracer.signal(signal.SIGUSR1)
        tracer.wait_for_message(f"Wrote {tracer.output}")
    tracer.send()
    assert tracer.wait() == EXCEEDED
    report = tracer.report()
    names = {each["pid"]: each["name"] for each in report["processes"]} | {None: "all"}
    verdicts = [(each["type"], names[each["pid"]], each["exceeded"]) for each in report["budgets"]]
    assert verdicts == [("inuse_space", "loads", True), ("peak_space", "all", True)]


@pytest.mark.parametrize("script, status", [("exec {} return", 125), ("{} return; exit", 0)])
def test_wrapper_does_not_hide_that_a_program_was_not_profiled(build, launch, script, status):
    command = script.format(build("doomed", "-static", "-s"))
    tracer = launch("sh", "-c", command, options=["--fail-above", "inuse_space=100K"])
    assert tracer.wait() == status
    assert_says(tracer.stderr, "could not be profiled to their end")
    report = tracer.report()
    assert [each["verdict"] for each in report["budgets"]] == ["undecided"]
    assert report["quality"]["incomplete"] and not report["quality"]["exact"]
    assert report["totals"]["inuse_space"]["high"] is None
    assert "Budget kept" not in tracer.stderr and "was recorded" not in tracer.stderr


@pytest.mark.only_fast
def test_budget_is_undecided_if_the_command_outlives_the_profile(build, launch):
    tracer = launch(build("loads"), options=["--fail-above", "inuse_space=1G"])
    assert tracer.lines.line() == "ready"
    tracer.signal(signal.SIGUSR2)
    assert_says(tracer.wait_for_message(UNDECIDED), "was not profiled to its end")
    tracer.process.stdin.close()
    assert tracer.wait() == 0


@pytest.mark.only_fast
def test_cap_on_the_rate_gives_way_to_the_cost_in_an_attached_process(start, attach, tmp_path):
    target = start("loads")
    for pairs, passes_cap in ((2000, False), (3_000_000, True)):
        tracer = attach(target, "--fail-above", "inuse_space=100K", "-o", "heap.json", rate="auto")
        target.work(f"tight {pairs}")
        tracer.stop()
        quality = json.loads((tmp_path / "heap.json").read_text())["quality"]
        assert (quality["highest_rate"] > 102) == passes_cap


def launch_load(build, tool, tmp_path, line, *options, setup=":"):
    """Runs one line of loads.c at the automatic rate. Returns the tracer and its report."""
    (tmp_path / "line").write_text(line + "\n")
    script = f"{setup}; exec {build('loads', '-static')} <line"
    tracer = tool("-o", "heap.json", *options, "--", "sh", "-c", script)
    tracer.wait()
    return tracer, json.loads((tmp_path / "heap.json").read_text())


@pytest.mark.only_fast
@pytest.mark.parametrize("line, pairs", [("release", 600_000), ("tight", 900_000)])
def test_cap_on_the_rate_is_relaxed_for_a_large_heap_or_a_flood(build, tool, tmp_path, line, pairs):
    budget = ["--fail-above", "inuse_objects=1900"]
    _, report = launch_load(build, tool, tmp_path, f"{line} {pairs}", *budget)
    assert report["quality"]["samples"] < pairs * 0.8
    assert report["budgets"][0]["verdict"] == "kept"


@pytest.mark.only_fast
def test_small_table_is_not_filled_for_a_budget(build, tool, tmp_path):
    budget = ["--fail-above", "inuse_objects=150"]
    tracer, report = launch_load(
        build, tool, tmp_path, "bury 200000", *budget, setup="ulimit -v 8000000"
    )
    assert tracer.status == EXCEEDED and not report["quality"]["lost"]
    assert report["totals"]["inuse_objects"]["value"] == pytest.approx(2000, rel=0.5)
    assert_says(tracer.stderr, "thinned further than the budgets call for", "address space")


@pytest.mark.parametrize("limit, verdict", [("100K", "undecided"), ("2M", "kept")])
def test_process_younger_than_older_than_proves_nothing(build, launch, limit, verdict):
    """The shell is old enough, but the program that it then becomes is not."""
    options = ["--older-than", "2s", "--fail-above", f"inuse_space={limit}"]
    tracer = launch("sh", "-c", f"sleep 2; exec {build('doomed')} return", options=options)
    assert tracer.wait() == 0
    assert tracer.report()["budgets"][0]["verdict"] == verdict
    assert ("ran for less than --older-than" in tracer.stderr) == (verdict == "undecided")


@pytest.mark.only_fast
def test_many_processes_do_not_fail_a_budget_by_chance(build, tool, tmp_path):
    """The lower bound that is judged is further from the value than that of one process alone."""
    script = f"for i in $(seq 80); do {build('loads', '-static')} <line; done"
    (tmp_path / "line").write_text("crumbs 10000\n")
    options = ["-r", "800", "--fail-above", "inuse_objects=12000", "-o", "heap.json"]
    tracer = tool(*options, "--", "sh", "-c", script)
    assert tracer.wait() == 0
    report = json.loads((tmp_path / "heap.json").read_text())
    [budget] = report["budgets"]
    [own] = [each["totals"] for each in report["processes"] if each["pid"] == budget["pid"]]
    found, own = budget["found"], own["inuse_objects"]
    assert found["value"] - found["low"] > 1.5 * (own["value"] - own["low"])


def test_budget_applies_to_an_attached_process(start, attach):
    target = start("rounds")
    tracer = attach(target, "--fail-above", "inuse_objects=0")
    target.work()
    assert tracer.stop() == EXCEEDED


@pytest.mark.parametrize(
    "options, word",
    [
        ("--fail-above 10M", "TYPE=VALUE"),
        ("--fail-above leaks=10M", "inuse_space"),
        ("--fail-above inuse_space=lots", "not a size"),
        ("--error-exitcode 256", "255"),
        ("--type bytes", "peak_space"),
        ("--dump-above 120%", "80%"),
        ("--per-process -o -", "file name"),
        ("--alloc acquire --fail-above inuse_space=1", "--free"),
    ],
)
def test_malformed_option_is_wrong_usage_and_nothing_runs(tool, tmp_path, options, word):
    tracer = tool(*options.split(), "--", "touch", "ran")
    assert tracer.wait() == 2 and word in tracer.stderr
    assert list(tmp_path.iterdir()) == []


@pytest.mark.only_fast
@pytest.mark.needs_root("create a memory cgroup")
def test_samples_for_a_budget_are_thinned_when_memory_is_short(cleanup, build, tool):
    """The profiler may take a sixteenth of the limit, which is less than these samples need."""
    cgroup = cleanup.enter_context(cgroups.memory_cgroup(400 if SANITIZED else 100))
    script = f"echo crumbs 400000 | {build('loads', '-static')}"
    options = ["--fail-above", "inuse_objects=150", "-o", "heap.json"]
    tracer = tool(*options, "--", "sh", "-c", script, wrapper=cgroup.wrapper)
    assert (tracer.wait(), cgroup.oom_kills()) == (EXCEEDED, 0)
    assert_says(tracer.stderr, "than the budgets call for, because memory was short")
