"""`report` reads files that kept no errors: Go's, and those that commit 73e640a wrote."""

import gzip
import re

import pytest

from harness.go_tool import go, go_pprof, pprof_top
from harness.programs import SOURCES
from harness.saved import DATA, FORMATS, outputs, report, run, text_report, top_functions, values

EVERY_CALL = DATA / "73e640a-every-call.pb.gz"  # of two_leaks.c, with -r 1
SAMPLED_TREE = DATA / "73e640a-sampled-tree.pb.gz"  # of a shell, with -r 64K --peak
GO_KINDS = ["heap", "allocs", "cpu", "goroutine", "threadcreate", "block", "mutex"]


@pytest.fixture(scope="module")
def go_files(tmp_path_factory):
    directory = tmp_path_factory.mktemp("go")
    go("run", SOURCES / "go_profiles.go", directory)
    return directory


def totals_by_pprof(file):
    """The total of each type, and the default type."""
    columns = go_pprof("-raw", file).split("Samples:\n")[1].splitlines()[0]
    totals, default = {}, None
    for name, unit, mark in re.findall(r"(\w+)/(\w+)(\[dflt])?", columns):
        top = go_pprof("-top", f"-sample_index={name}", f"-unit={unit}", file)
        totals[name] = int(re.search(r" of (\d+)\w* total", top)[1])
        default = name if mark else default
    return totals, default or name


@pytest.mark.parametrize("name", [*GO_KINDS, EVERY_CALL.name, SAMPLED_TREE.name])
def test_totals_are_those_of_pprof_and_never_exact(go_files, tmp_path, name):
    file = go_files / f"{name}.pb.gz" if name in GO_KINDS else DATA / name
    data = report(file, *outputs(tmp_path / "out"))
    assert (values(data["totals"]), data["type"]) == totals_by_pprof(file)
    assert not data["quality"]["exact"]
    for suffix in set(FORMATS) - {"json", "html"}:
        assert "exact" not in (tmp_path / f"out.{suffix}").read_text()
    assert report(tmp_path / "out.pb.gz") == data


def test_rewritten_cpu_profile_still_merges_with_gos(go_files, tmp_path):
    theirs, ours = go_files / "cpu.pb.gz", tmp_path / "cpu.pb.gz"
    total = report(theirs, "--type", "samples", "-o", ours)["totals"]["samples"]["value"]
    assert sum(pprof_top("-sample_index=samples", theirs, ours).values()) == 2 * total


def test_bounds_of_a_go_heap_come_from_its_rate(go_files, tmp_path):
    plain = tmp_path / "heap.pb"
    plain.write_bytes(gzip.decompress((go_files / "heap.pb.gz").read_bytes()))
    data = report(plain)
    assert top_functions(data)[0] == "main.allocateMany"
    in_use = data["totals"]["inuse_space"]
    # Two standard errors of 64 MiB, at 512 KiB a sample, are 11.3 MiB.
    assert 8 << 20 < in_use["error"] < 18 << 20
    assert run(tmp_path, "report", plain, "--fail-above", "inuse_space=16M").status == 3
    [budget] = report(plain, "--fail-above", f"inuse_space={in_use['value']}")["budgets"]
    assert budget["verdict"] == "undecided"


def test_old_file_keeps_its_processes_comments_and_lines():
    text = text_report(EVERY_CALL)
    assert "samples: 5 taken, 4 live" in text
    assert "known_leak (./tests/targets/two_leaks.c:9)" in text
    data = report(SAMPLED_TREE)
    assert [each["name"] for each in data["processes"]] == ["sh", "repeat"]
    assert data["quality"]["highest_rate"] == 65536
    in_use = data["totals"]["inuse_space"]
    assert in_use["low"] < 1000 * (3000 + 500) < in_use["high"]
