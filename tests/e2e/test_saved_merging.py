"""`report` merges files."""

import gzip

import pytest

from harness.go_tool import pprof_top
from harness.saved import DATA, report, run, save, text_report, top_functions, values
from harness.unharmed import assert_says

OLD = DATA / "73e640a-every-call.pb.gz"


@pytest.fixture(scope="module")
def files(build, tmp_path_factory):
    directory = tmp_path_factory.mktemp("merging")
    test, exact = build("failing_test"), ["-r", 1, "--fail-above", "inuse_space=1K"]
    sampled = dict(options=["-r", "64K"], lines="4000 by_malloc 3000\n")
    return {
        "leak": save(directory / "leak.pb.gz", test, "leak", options=[*exact, "--leaks"]),
        "crash": save(directory / "crash.pb.gz", test, "double_free", options=exact),
        "first": save(directory / "first.pb.gz", build("repeat"), **sampled),
        "second": save(directory / "second.pb.gz", build("repeat"), **sampled),
    }


def test_processes_keep_their_facts_and_the_totals_add_up(files, tmp_path):
    parts = [report(files[name]) for name in ("leak", "crash")]
    tracer = run(tmp_path, "report", files["leak"], files["crash"], "-o", "merged.pb.gz")
    assert_says(tracer.stderr, "leaked_space", "leak.pb.gz", "left out")
    merged = report(tmp_path / "merged.pb.gz")
    assert merged["processes"][1] == parts[1]["processes"][0]
    assert merged["budgets"] == parts[0]["budgets"] + parts[1]["budgets"]
    for name, total in values(merged["totals"]).items():
        assert total == sum(values(part["totals"])[name] for part in parts)
    assert merged["totals"]["inuse_space"]["error"] == 0
    in_use = ["-unit=B", "-sample_index=inuse_space"]
    assert pprof_top(*in_use, tmp_path / "merged.pb.gz")["leak"] == 400_000


def test_independent_errors_partly_cancel(files):
    errors = [report(files[name])["totals"]["inuse_space"]["error"] for name in ("first", "second")]
    merged = report(files["first"], files["second"])["totals"]["inuse_space"]["error"]
    assert max(errors) < merged < 0.85 * sum(errors)


def test_one_file_without_errors_makes_the_whole_inexact(files):
    data = report(files["leak"], OLD)
    assert top_functions(data)[:3] == ["leak", "known_leak", "new_leak"]
    assert not data["quality"]["exact"]
    assert "exact" not in text_report(files["leak"], OLD).splitlines()[0]


def test_inspections_merge_only_with_each_other(files, start, tmp_path):
    targets = [start("two_leaks"), start("forgetful")]
    for target in targets:
        assert run(tmp_path, "inspect", "-p", target.pid, "-o", "%n.pb.gz").status == 0
    text = text_report(tmp_path / "two_leaks.pb.gz", "forgetful.pb.gz")
    assert_says(text, f"{targets[0].pid} (two_leaks)", f"{targets[1].pid} (forgetful)")
    tracer = run(tmp_path, "report", files["leak"], "forgetful.pb.gz")
    assert tracer.status == 1
    assert_says(tracer.stderr, "cannot merge", "forgetful.pb.gz", "inspection", "apart")


def test_two_files_of_one_run_are_warned_of(files, tmp_path):
    assert_says(run(tmp_path, "report", files["leak"], files["leak"]).stderr, "counted twice")
    assert "twice" not in run(tmp_path, "report", files["first"], files["second"]).stderr


def test_exceeded_budget_is_not_lost_with_its_type(build, files, tmp_path):
    options = ["--fail-above", "leaked_space=0"]
    failed = save(tmp_path / "failed.pb.gz", build("failing_test"), "leak", options=options)
    tracer = run(tmp_path, "report", files["first"], failed)
    assert tracer.status == 1
    assert_says(tracer.stderr, "cannot merge", "failed.pb.gz", "leaked_space is exceeded")


@pytest.mark.parametrize("limit, verdict", [("1G", "kept"), ("600K", "undecided")])
def test_joint_peak_stays_kept_if_the_runs_keep_it_together(build, tmp_path, limit, verdict):
    tree = ["sh", "-c", '"$0" leak; true', build("failing_test")]
    options = ["-r", 1, "--fail-above", f"peak_space={limit}"]
    runs = [save(tmp_path / f"{name}.pb.gz", *tree, options=options) for name in "ab"]
    assert [budget["verdict"] for budget in report(runs[0])["budgets"]] == ["kept"]
    assert [budget["verdict"] for budget in report(*runs)["budgets"]] == [verdict] * 2


def test_difference_is_neither_added_to_totals_nor_compared_with_them(files, tmp_path):
    """Profile.duration_nanos, field 10, marks a difference."""
    change = tmp_path / "change.pb"
    change.write_bytes(gzip.decompress(OLD.read_bytes()) + bytes([10 << 3, 100]))
    tracer = run(tmp_path, "report", OLD, change)
    assert tracer.status == 1
    assert_says(tracer.stderr, "cannot merge", "change.pb", "interval")
    data = report(change, "--baseline", files["leak"], "--fail-growth", "inuse_space=1G")
    assert_says(" ".join(data["comparison"]["warnings"]), "this profile holds a difference")
