"""Past 1,000 ended processes the oldest are merged, and every figure and verdict stays true."""

import json
import re

import pytest

from harness import pprof, saved
from harness.go_tool import pprof_top
from harness.pprof import Values
from harness.pprof_client import PprofClient
from harness.unharmed import forbid_core_dumps
from harness.waiting import wait_until

pytestmark = [pytest.mark.only_fast, pytest.mark.usefixtures("private_pprof")]

KNOWN, BORROWED = 4096, 100  # What each child of brood.c allocates besides.
MERGED = re.compile(r"(\d+) of the (\d+) processes were merged")


def run_brood(launch, program, lines, options):
    tracer = launch(program, options=options, preexec_fn=forbid_core_dumps)
    for line in lines:
        tracer.send(line)
    tracer.process.stdin.close()
    tracer.wait()
    return tracer


def verdicts(report, kind):
    return [each for each in report["budgets"] if each["type"] == kind]


def test_totals_and_verdicts_hold_in_every_format_and_in_the_saved_file(build, launch, tmp_path):
    lines = ["1 segv 8", "30 exec 9000", "30 exec 8000", "30 term 24", "1000 exit 24"]
    budgets = ["--fail-above", "inuse_space=5000", "--fail-above", "alloc_objects=3"]
    options = [*saved.outputs("all"), "--leaks", "--suppress", "leak_known", *budgets]
    tracer = run_brood(launch, build("brood"), lines, options)
    report, children, leaked = tracer.report(), 1091, 8 + 30 * 17_000 + 1030 * 24
    assert tracer.status == 3

    merged = sum(each["count"] for each in report["merged_processes"])
    assert merged > 100 and merged + len(report["processes"]) == children + 1
    assert MERGED.search(tracer.stderr).groups() == (str(merged), str(children + 1))
    for suffix in ("txt", "html", "svg", "md", "xml"):
        assert MERGED.search((tmp_path / f"all.{suffix}").read_text())[1] == str(merged)
    assert f"[{merged} processes were merged] 0" in (tmp_path / "all.folded").read_text()
    [crashed] = [each for each in report["processes"] if each["ending"]["signal"] == 11]
    assert "live" in [frame["function"] for frame in crashed["crash"]["stack"]]
    assert {each["ending"]["signal"] for each in report["merged_processes"]} == {None, 15}

    totals, in_use = saved.values(report["totals"]), leaked + children * KNOWN
    assert totals["inuse_space"] == in_use
    assert totals["alloc_space"] == in_use + children * BORROWED
    assert totals["leaked_objects"] == 2 * 1060
    assert report["totals"]["inuse_space"]["error"] == 0
    assert report["peak_of_all"]["value"] == 9000 + KNOWN + BORROWED
    assert pprof_top("-unit=B", "-sample_index=inuse_space", tmp_path / "heap.pb.gz") == {
        "leak": leaked, "leak_known": children * KNOWN
    }
    # Wherever the merged children were loaded, they have one stack with an exec and one without.
    samples = pprof.read(tmp_path / "heap.pb.gz").samples_at("leak")
    assert len({tuple(each.stack) for each in samples if each.labels["pid"] == 0}) == 2

    apart = {each["pid"] for each in report["processes"]}
    text = (tmp_path / "all.txt").read_text()
    over = verdicts(report, "inuse_space")
    assert {each["verdict"] for each in over} == {"exceeded"}
    [of_group] = [each for each in over if each["pid"] not in apart]
    # Those that are the largest by their growth of RSS stay apart too, which may leave none.
    largest_apart = sum(each["found"]["value"] == 9000 for each in over if each["pid"] in apart)
    assert of_group["found"]["value"] == (9000 if largest_apart < 30 else 8000)
    assert f"inuse_space of {of_group['pid']} (brood, the highest of " in text
    assert [each["verdict"] for each in verdicts(report, "alloc_objects")] == ["kept"]

    file = tmp_path / "heap.pb.gz"
    assert saved.report(file) == report
    assert saved.report(file, file)["merged_processes"] == 2 * report["merged_processes"]

    def verdict_of_saved(*arguments):
        tracer = saved.run(tmp_path, "report", file, *arguments, "-o", "json:-")
        return {each["verdict"] for each in json.loads(tracer.stdout)["budgets"]}

    assert verdict_of_saved("--fail-above", "inuse_space=9000") == {"kept"}
    again = ["--suppress", "leak_known", "--fail-above", "inuse_space=9000"]
    assert verdict_of_saved(*again) == {"kept"}
    assert verdict_of_saved("--suppress", "known", *again[2:]) == {"undecided"}
    assert verdict_of_saved("--fail-above", "leaked_space=1M") == {"undecided"}  # Of those killed.
    growth = ["--baseline", file, "--fail-growth", "inuse_space=0", "--fail-above", "peak_space=1M"]
    assert verdict_of_saved(*growth) == {"kept"}


def test_summary_ranks_a_group_as_its_highest_and_counts_its_members(build, launch, tmp_path):
    budgets = ["--fail-above", "inuse_space=50", "--fail-above", "alloc_space=50"]
    options = ["--leaks", "--suppress", "leak_known", *budgets]
    tracer = run_brood(launch, build("brood"), ["1050 exit 100", "1 exit 5000"], options)
    assert tracer.status == 3
    merged = MERGED.search(tracer.stderr)[1]
    for text in tracer.stderr, saved.text_report(tmp_path / "heap.pb.gz"):
        assert re.search(r"\) leaked ([\d.]+ K?i?B)", text)[1] == "4.9 KiB"
    assert f"of them stand for {merged} merged processes" in tracer.stderr
    assert re.search(r"^merged group .* leaked .* each process stood still", tracer.stderr, re.M)


def test_each_process_gets_its_files_and_sampled_bounds_hold(build, launch, tmp_path):
    size = 1 << 20  # No automatic rate misses such a block.
    budget = ["--older-than", "1h", "--fail-above", "inuse_space=2M"]
    options = ["-r", "auto", "--per-process", *budget]
    tracer = run_brood(launch, build("brood"), [f"1050 exit {size}"], options)
    assert tracer.status == 0 and MERGED.search(tracer.stderr)
    assert "Budget kept" in tracer.stderr  # None of them held that much, though all together did.
    files = list(tmp_path.glob("heap.*.json"))
    totals = [json.loads(path.read_text())["totals"]["alloc_space"] for path in files]
    assert sum(each["low"] >= size for each in totals) == 1050
    listed = tracer.stderr.count("Wrote ") - 1
    assert f"Wrote {2 * len(files) - listed} more files" in tracer.stderr


def test_difference_counts_nothing_twice_when_its_processes_are_merged(build, launch):
    tracer = launch(build("brood"), options=["--listen", "127.0.0.1:0"])
    tracer.wait_until_armed()
    client = PprofClient(tracer)

    def work(line):
        tracer.send(line)
        assert tracer.lines.line() == "done"

    assert tracer.lines.line() == "ready"
    work("40 exec 300")
    work("955 exit 24")
    assert not MERGED.search(" ".join(client.profile().comments))
    finish = client.start("heap?seconds=4")
    client.get("cmdline")  # Requests are handled in order, so the 4 s have now begun.
    work("10 exit 50")
    wait_until(lambda: MERGED.search(" ".join(client.profile().comments)), "a merge")
    change = pprof.Profile(finish().body)
    assert change.total() == Values(30, 10 * (50 + KNOWN + BORROWED), 20, 10 * (50 + KNOWN))
    assert all(each.values["alloc_objects"] > 0 for each in change.samples)
    whole = {"leak": 40 * 300 + 955 * 24 + 10 * 50, "leak_known": 1005 * KNOWN}
    assert pprof_top("-unit=B", client.url + "heap?debug=1") == whole
