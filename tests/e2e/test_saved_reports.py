"""`report` gives of a saved file what the live run gave, and takes new options."""

import gzip
import os
import re
import signal
import subprocess

import pytest

from harness import pprof
from harness.go_tool import pprof_top
from harness.launched import Launch
from harness.pprof_client import PprofClient
from harness.protobuf import Message
from harness.saved import DATA, FORMATS, outputs, report, run, save, text_report, top_functions
from harness.unharmed import assert_says

FACTS = 1001


def assert_reports_as_live(directory, *options):
    """Also through a copy that `report` wrote. Returns the JSON."""
    for source, stem in [("live", "copy"), ("copy", "again")]:
        tracer = run(directory, "report", f"{source}.pb.gz", *outputs(stem), *options)
        assert tracer.status in ((0, 3) if options else (0,)), tracer.stderr
        assert tracer.stdout.decode() == (directory / "live.txt").read_text()
        for suffix in FORMATS:
            live, later = (directory / f"{name}.{suffix}" for name in ("live", stem))
            assert later.read_text() == live.read_text()
    return report(directory / "live.pb.gz")


@pytest.fixture
def live(tmp_path):
    """live(*command, options, lines) launches the command with every output."""

    def live(*command, options=(), lines=""):
        options = [*outputs("live")[2:], *options]
        save(tmp_path / "live.pb.gz", *command, options=options, lines=lines)

    return live


def test_sampled_launch(build, live, tmp_path):
    live(build("repeat"), lines="200000 by_malloc 100 by_calloc 30\n")
    data = assert_reports_as_live(tmp_path)
    assert data["totals"]["inuse_space"]["error"] > 0 and data["trends"][0]["series"]


def test_attach_with_mappings_and_their_causes(start, tool, tmp_path):
    target = start("growth")
    tracer = tool("-p", target.pid, *outputs("live"))
    tracer.wait_until_armed()
    for line in ("leak_map 20", "large_block 3", "waiting_thread 2"):
        target.work(line)
    assert tracer.stop() == 0
    data = assert_reports_as_live(tmp_path)
    assert data["top_resident_stacks"][0]["stack"][0]["function"] == "leak_map"
    assert not pprof.read(tmp_path / "live.pb.gz").through("leak_map")

    report(tmp_path / "live.pb.gz", "--type", "resident_space", "-o", "resident.pb.gz")
    assert next(iter(pprof_top("-unit=B", tmp_path / "resident.pb.gz"))) == "leak_map"


def test_tree_with_crashes_and_budgets(build, live, tmp_path):
    script = 'for each in leak double_free use_after_free abort; do "$0" $each; done'
    budgets = ["--fail-above", "inuse_space=100K", "--fail-above", "peak_space=1G"]
    live("sh", "-c", script, build("failing_test"), options=["-r", 1, *budgets])
    data = assert_reports_as_live(tmp_path)
    assert sum(bool(process["crash"]) for process in data["processes"]) == 3
    assert {budget["verdict"] for budget in data["budgets"]} == {"exceeded", "kept"}
    assert_reports_as_live(tmp_path, *budgets)


def test_deadlock_that_was_killed(build, cleanup, tmp_path):
    command = ["sh", "-c", '"$0" deadlock', build("failing_test")]
    tracer = Launch(outputs("live"), command, tmp_path)
    cleanup.callback(tracer.close)
    pid = re.fullmatch(r"stuck (\d+)", tracer.lines.line())[1]
    os.kill(int(pid), signal.SIGKILL)
    tracer.wait()
    assert assert_reports_as_live(tmp_path)["processes"][-1]["incident"]["kind"] == "kill"


def test_timeout(live, tmp_path):
    live("sleep", "1000", options=["--timeout", "200ms"])
    assert assert_reports_as_live(tmp_path)["processes"][0]["ending"]["timeout"]


def test_leaks_with_holders_skips_and_suppressions(build, live, tmp_path):
    options = ["--suppress", "lose|leak", "--skip", "keep.*", "--fail-above", "leaked_space=0"]
    live(build("forgetful"), "leak", "threads", options=["--leaks", *options])
    data = assert_reports_as_live(tmp_path)
    assert data["held_sites"] and data["suppressions"][0]["stacks"]
    assert_reports_as_live(tmp_path, *options)


def test_comparison(build, live, tmp_path):
    program = build("repeat")
    save(tmp_path / "base.pb.gz", program, options=["-r", 1], lines="2 by_malloc 100\n")
    options = ["--baseline", "base.pb.gz", "--fail-growth", "inuse_space=5%"]
    live(program, options=["-r", 1, *options], lines="2 by_malloc 100 by_calloc 5000\n")
    assert_reports_as_live(tmp_path, *options)
    (tmp_path / "base.pb.gz").unlink()
    assert assert_reports_as_live(tmp_path)["budgets"][0]["exceeded"]


def test_verdict_on_growth_outlives_its_comparison(build, tmp_path):
    test = build("failing_test")
    base = save(tmp_path / "base.pb.gz", test, "pass", options=["-r", 1])
    options = ["-r", 1, "--baseline", base, "--fail-growth", "inuse_space=1K"]
    grown = save(tmp_path / "grown.pb.gz", test, "leak", options=options)
    merged = tmp_path / "merged.pb.gz"
    report(base, grown, "-o", merged)
    for arguments, verdict in (
        ([grown, "--skip", "other"], "exceeded"),
        ([grown, "--suppress", "leak"], "undecided"),
        ([merged], "exceeded"),
    ):
        data = report(*arguments, *outputs("again"))
        assert data["comparison"] is None
        assert [budget["verdict"] for budget in data["budgets"]] == [verdict]
        assert not (tmp_path / "again.md").read_text().startswith("## Passed")
    assert data["budgets"][0]["pid"] == report(grown)["processes"][0]["pid"]
    assert report(grown, "--baseline", grown)["budgets"] == []


def test_output_replaces_an_input_only_if_nothing_is_lost(build, tmp_path):
    own = save(tmp_path / "own.pb.gz", build("failing_test"), "leak")
    old = tmp_path / "old.pb.gz"
    old.write_bytes((DATA / "73e640a-every-call.pb.gz").read_bytes())
    before = own.read_bytes(), old.read_bytes()
    for arguments in (
        [own, "-o", "txt:./own.pb.gz"],
        [own, old, "-o", own],
        [old, "-o", old],
        [old, "--baseline", own, "-o", f"json:{own}"],
    ):
        tracer = run(tmp_path, "report", *arguments)
        assert tracer.status == 1 and "would write over" in tracer.stderr
        assert (own.read_bytes(), old.read_bytes()) == before
    assert report(own, "-o", own) == report(own)


def test_inspection(start, tmp_path):
    target = start("planted_leaks", "100")
    assert run(tmp_path, "inspect", "--leaks", "-p", target.pid, *outputs("live")).status == 0
    assert assert_reports_as_live(tmp_path)["processes"][0]["heap"]["leaks"]["groups"]


def test_thread_dump(build, spawn, tmp_path):
    target = spawn(build("failing_test"), "deadlock")
    target.expect(f"stuck {target.pid}")
    assert run(tmp_path, "stacks", "-p", target.pid, *outputs("live")).status == 0
    assert assert_reports_as_live(tmp_path)["processes"][0]["deadlocks"]


@pytest.fixture(scope="module")
def two_leaks(build, tmp_path_factory):
    path = tmp_path_factory.mktemp("saved") / "two_leaks.pb.gz"
    options = ["-r", 1, "--suppress", "new_leak", "--fail-above", "inuse_space=1K"]
    return save(path, build("two_leaks"), options=options)


def test_only_budgets_of_the_command_line_decide_the_status(two_leaks):
    assert report(two_leaks)["budgets"][0]["exceeded"]
    [kept] = report(two_leaks, "--fail-above", "inuse_space=3000")["budgets"]
    assert (kept["verdict"], kept["found"]["value"]) == ("kept", 3000)
    tracer = run(two_leaks.parent, "report", two_leaks, "--fail-above", "inuse_space=2999")
    assert tracer.status == 3
    assert_says(tracer.stderr, "exceeded", "known_leak")


def test_suppressions_replace_the_saved_ones_and_budgets_are_judged_again(two_leaks):
    data = report(two_leaks, "--suppress", "known_leak")
    assert [each["pattern"] for each in data["suppressions"]] == ["known_leak"]
    [budget] = data["budgets"]
    assert (budget["verdict"], budget["found"]["value"]) == ("kept", 200)


def test_skip_moves_the_call_sites(two_leaks):
    data = report(two_leaks, "--skip", "known_.*", "-o", "skipped.pb.gz")
    assert top_functions(data) == ["start_library"]
    assert data["trends"][0]["site"].startswith("start_library ")
    assert pprof_top("-unit=B", two_leaks.with_name("skipped.pb.gz"))["start_library"] == 3000


def test_type_chooses_the_figures(two_leaks):
    assert text_report(two_leaks, "--type", "alloc_objects").startswith("alloc_objects: 5 (exact)")


@pytest.mark.parametrize("option", ["--type=leaked_space", "--fail-above=leaked_space=0"])
def test_type_that_the_file_lacks_is_refused(two_leaks, option):
    tracer = run(two_leaks.parent, "report", two_leaks, option)
    assert tracer.status == 1
    assert_says(tracer.stderr, two_leaks.name, "leaked_space", "inuse_space")


def test_file_may_be_unpacked_in_several_members_or_on_stdin(two_leaks, tmp_path):
    plain = gzip.decompress(two_leaks.read_bytes())
    (tmp_path / "plain").write_bytes(plain)
    (tmp_path / "members").write_bytes(gzip.compress(plain[:99]) + gzip.compress(plain[99:]))
    expected = text_report(two_leaks)
    assert text_report(tmp_path / "plain") == text_report(tmp_path / "members") == expected
    with subprocess.Popen(["cat", two_leaks], stdout=subprocess.PIPE) as cat:
        assert run(tmp_path, "report", "-", stdin=cat.stdout).stdout.decode() == expected


def test_outputs_are_named_after_the_saved_process_and_checked_first(two_leaks, tmp_path):
    pid = report(two_leaks, "-o", tmp_path / "%n.%p.svg")["processes"][0]["pid"]
    assert (tmp_path / f"two_leaks.{pid}.svg").exists()
    tracer = run(tmp_path, "report", two_leaks, "-o", "absent/heap.svg")
    assert (tracer.status, tracer.stdout) == (1, b"")


def test_nothing_is_read_of_the_saved_pid(two_leaks, tmp_path):
    pid = report(two_leaks)["processes"][0]["pid"]
    strace = ["strace", "-f", "-e", "trace=%file", "-o", "calls"]
    environment = os.environ | {"ASAN_OPTIONS": "detect_leaks=0"}  # Its check needs ptrace.
    tracer = run(tmp_path, "report", two_leaks, *outputs("out"), wrapper=strace, env=environment)
    calls = (tmp_path / "calls").read_text()
    assert tracer.status == 0 and two_leaks.name in calls and f"/proc/{pid}/" not in calls


@pytest.mark.only_fast
def test_scrape_has_no_facts_and_is_still_read(start, attach, tmp_path):
    target = start("repeat")
    tracer = attach(target, "--listen", 0)
    target.work("2 by_malloc 100")
    scrape = tmp_path / "scrape.pb.gz"
    scrape.write_bytes(PprofClient(tracer).get("heap").body)
    tracer.finish()
    assert Message(gzip.decompress(tracer.output.read_bytes())).messages(FACTS)
    assert not Message(gzip.decompress(scrape.read_bytes())).messages(FACTS)
    assert report(scrape)["totals"]["inuse_space"]["value"] == 100


def test_stored_file_of_version_1_keeps_its_meaning():
    """It is of failing_test's leak and double_free, under a shell, with --leaks and a budget."""
    data = report(DATA / "version-1.pb.gz")
    _, leaker, crasher = data["processes"]
    assert leaker["totals"]["inuse_space"] == dict(value=400000, error=0, low=400000, high=400000)
    assert leaker["heap"]["leaks"]["verdict"] == "exact"
    assert [budget["pid"] for budget in data["budgets"] if budget["exceeded"]] == [leaker["pid"]]
    assert crasher["incident"]["frame"]["function"] == "double_free"
    assert "double free" in crasher["incident"]["text"]
