"""Peak memory (--peak) and memory budgets (--fail-above)."""

import json
import re
import signal

import pytest

from harness.go_tool import go_pprof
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
    script = f"""(echo malloc 3; read over <fifo) | {build('loads')} |
                 (read a; read b; {build('doomed')} return; echo >fifo)"""
    budgets = ["--fail-above", "inuse_space=67600K", "--fail-above", "peak_space=67.5M"]
    tracer = launch("sh", "-c", f"mkfifo fifo; {script}", options=budgets)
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
