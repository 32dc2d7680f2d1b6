"""resident_space: what is in RAM of the blocks and the mappings from during the run, by stack."""

import json
import os
import signal

import pytest

from harness import pprof
from harness.cpu import PAGE
from harness.go_tool import pprof_top
from harness.growth import MEBIBYTE, GrowthRun
from harness.pprof_client import PprofClient
from harness.unharmed import assert_detached, assert_says


@pytest.fixture
def resident(attach, tmp_path):
    """resident(target, *lines) is a run with --type resident_space, while the target does that."""

    def resident(target, *lines, options=(), rate="auto"):
        report = tmp_path / "heap.json"
        tracer = attach(target, "--type", "resident_space", "-o", report, *options, rate=rate)
        for line in lines:
            target.work(line)
        tracer.stop()
        return GrowthRun(tracer, report)

    return resident


def sites_of(run):
    """Without the few pages of older stacks and data that any work touches."""
    return {leaf: size for leaf, size in run.resident_by_leaf().items() if size > 16 * PAGE}


def test_only_what_stays_mapped_counts(start, resident):
    target = start("growth")
    code = target.code()
    run = resident(target, "odd_maps 64")
    assert sites_of(run) == {"leak_map": 64 * MEBIBYTE, "trimmed_map": 64 * MEBIBYTE}
    assert not run.profile.through("clean_map") and not run.profile.through("failed_map")
    assert run.resident_through("odd_maps") == 128 * MEBIBYTE
    assert run.profile.total() == (0, 0, 0, 0)
    assert run.total["value"] == sum(run.resident_by_leaf().values()) and not run.total["error"]
    assert_detached(target, code)
    target.work("odd_maps 1")


@pytest.mark.parametrize("size", ["", ":size=2"])
def test_alloc_mmap_knows_failures_and_ranges(start, attach, size):
    target = start("growth")
    tracer = attach(target, "--alloc", f"mmap{size}", "--free", "munmap", rate="auto")
    target.work("odd_maps 64")
    assert tracer.finish().by_leaf() == {
        "leak_map": (64, 64 * MEBIBYTE, 64, 64 * MEBIBYTE),
        "clean_map": (64, 64 * MEBIBYTE, 0, 0),
        "trimmed_map": (64, 64 * (MEBIBYTE + PAGE), 64, 64 * MEBIBYTE),
    }


def test_alloc_mmap_alone_leaves_out_failed_calls(start, attach):
    target = start("growth")
    tracer = attach(target, "--alloc", "mmap")
    target.work("odd_maps 4")
    assert tracer.finish().by_leaf().keys() == {"leak_map", "clean_map", "trimmed_map"}


def test_untouched_memory_does_not_count(start, resident):
    run = resident(start("growth"), "untouched_block 1", "untouched_map 1", "leak_map 64")
    assert sites_of(run) == {"leak_map": 64 * MEBIBYTE}
    assert run.profile.at("untouched_block").inuse_space == 1 << 30
    assert_says(run.lead, "led by leak_map")


def test_block_that_the_allocator_maps_counts_once(start, resident):
    run = resident(start("growth"), "large_block 16")
    assert sites_of(run) == {"large_block": 16 * MEBIBYTE}


def test_older_pages_stay_older_when_mremap_moves_them(start, resident):
    target = start("growth")
    target.work("touch_older_mapping 32")
    run = resident(target, "extend_older 8")
    assert sites_of(run) == {"extend_older": 8 * MEBIBYTE}
    assert abs(run.growth["older_mappings"]) < 16 * PAGE


def test_older_mapping_that_grew_is_one_frame(start, resident):
    run = resident(start("growth"), "touch_older_mapping 8")
    [sample] = run.profile.samples_at("[older mapping anonymous]")
    assert len(sample.stack) == 1
    assert sample.values["resident_space"] == pytest.approx(8 * MEBIBYTE, abs=8 * PAGE)


@pytest.mark.only_fast
def test_flood_has_an_exact_total_and_fair_stacks(start, resident):
    run = resident(start("growth"), "flood 50000")
    assert run.resident_through("get_page") == pytest.approx(50000 * PAGE, abs=8)
    assert run.resident_through("often") == pytest.approx(37500 * PAGE, rel=0.33)
    assert run.resident_through("seldom") > 1000 * PAGE
    assert "about" in run.stderr.splitlines()[run.stderr.splitlines().index(run.lead) + 2]


@pytest.mark.only_fast
def test_flood_leaves_other_callers_their_stacks(start, resident):
    run = resident(start("growth"), "leak_in_flood 8")
    assert run.resident_through("leak_map") == 8 * MEBIBYTE


def test_default_file_has_gos_types_and_no_mappings(start, attach, breakpoints, tmp_path):
    target = start("growth")
    tracer = attach(target, "-o", tmp_path / "heap.json", rate="auto")
    target.work("leak_map 8")
    target.work("large_block 1")
    tracer.stop()
    run = GrowthRun(tracer, tmp_path / "heap.json")
    assert [name for name, _ in run.profile.sample_types] == list(pprof.Values._fields)
    assert run.profile.by_leaf() == {"large_block": (1, MEBIBYTE, 1, MEBIBYTE)}
    assert run.report["quality"]["exact"] and run.growth["mappings"] == 8 * MEBIBYTE
    if breakpoints == "fast":
        assert run.total["value"] == pytest.approx(9 * MEBIBYTE, abs=16 * PAGE)
    else:
        assert run.total is None
        assert_says(run.stderr, "give --type resident_space")


@pytest.mark.only_fast
def test_go_pprof_shows_it_by_default(start, resident, tmp_path):
    resident(start("growth"), "leak_map 8", "large_block 4")
    top = pprof_top("-unit=B", tmp_path / "profile0.pb.gz")
    assert (top["leak_map"], top["large_block"]) == (8 * MEBIBYTE, 4 * MEBIBYTE)


@pytest.mark.parametrize("limit, status", [("8M", 3), ("32M", 0)])
def test_budget_holds_for_mappings_at_the_exit(build, launch, limit, status):
    tracer = launch(build("growth"), options=["--fail-above", f"resident_space={limit}"])
    tracer.send("leak_map 16")
    tracer.process.stdin.close()
    assert tracer.wait() == status, tracer.stderr
    assert tracer.report()["budgets"][0]["verdict"] == ("exceeded" if status else "kept")


@pytest.mark.only_fast
@pytest.mark.parametrize(
    "lines", [["child_touches_data 16"], ["use_sbrk 16"], ["small_blocks 1", "use_sbrk 16"]]
)
def test_budget_holds_for_memory_that_has_no_stack(build, launch, lines):
    tracer = launch(build("growth"), options=["--fail-above", "resident_space=8M"])
    for line in lines:
        tracer.send(line)
    tracer.process.stdin.close()
    assert tracer.wait() == 3, tracer.stderr


@pytest.mark.only_fast
def test_pages_that_were_unmapped_hide_no_growth_of_an_older_mapping(start, resident):
    target = start("growth")
    target.work("touch_older_mapping 16")
    assert sites_of(resident(target, "shift_in_older 16")).keys() == {"[older mapping anonymous]"}


@pytest.mark.only_fast
def test_block_does_not_claim_the_mapping_beside_it(start, resident):
    lines = ["resize_older_block 1", "touch_older_mapping 16"]
    run = resident(start("growth"), *lines, options=["--no-walk"])
    assert run.resident_by_leaf()["[older mapping anonymous]"] >= 16 * MEBIBYTE


@pytest.mark.only_fast
def test_stacks_that_map_nothing_any_more_leave_room_for_others(start, resident):
    run = resident(start("growth"), "leak_map 4", "map_from_stacks 80000", "odd_maps 4", rate=1)
    assert sites_of(run) == {"leak_map": 8 * MEBIBYTE, "trimmed_map": 4 * MEBIBYTE}


@pytest.mark.only_fast
def test_older_than_applies_to_mappings(start, resident):
    run = resident(start("growth"), "leak_map 8", options=["--older-than", "1h"])
    assert not sites_of(run) and run.growth["mappings"] == 8 * MEBIBYTE


@pytest.mark.only_fast
def test_suppression_takes_a_mapping_out_of_the_budget(build, launch, tmp_path):
    (tmp_path / "known").write_text("leak:leak_map\n")
    options = ["--fail-above", "resident_space=8M", "--suppressions", tmp_path / "known"]
    tracer = launch(build("growth"), options=options)
    tracer.send("leak_map 16")
    tracer.process.stdin.close()
    assert tracer.wait() == 0, tracer.stderr
    assert tracer.report()["budgets"][0]["verdict"] == "kept"


@pytest.mark.only_fast
def test_profile_on_request_has_it(start, attach, tmp_path):
    target = start("growth")
    tracer = attach(target, "--type", "resident_space")
    target.work("leak_map 8")
    tracer.signal(signal.SIGUSR1)
    tracer.wait_for_message("Wrote")
    [sample] = pprof.read(tracer.output).samples_at("leak_map")
    assert sample.values["resident_space"] == 8 * MEBIBYTE


@pytest.mark.only_fast
def test_scrape_has_it_only_on_request(start, attach):
    target = start("growth")
    client = PprofClient(attach(target, "--listen", 0))
    target.work("leak_map 8")
    plain = client.profile()
    assert len(plain.sample_types) == 4 and not plain.samples
    asked = client.profile("heap?type=resident_space")
    assert asked.default_sample_type == "resident_space"
    assert [each.values["resident_space"] for each in asked.samples_at("leak_map")] == [8 << 20]
    unchanged = client.profile("heap?type=resident_space&seconds=1")
    assert sum(each.values["resident_space"] for each in unchanged.samples_at("leak_map")) == 0


@pytest.mark.only_fast
def test_hook_on_mmap_that_cannot_be_placed_costs_only_this_type(build, start, attach, tmp_path):
    library = build("patch_mmap", "-shared", "-fPIC")
    target = start("growth", env=os.environ | {"LD_PRELOAD": str(library)})
    budgets = ["--fail-above", "inuse_space=1G", "--fail-above", "resident_space=1G"]
    tracer = attach(target, "-o", tmp_path / "heap.json", *budgets)
    target.work("leak_map 8")
    target.work("large_block 1")
    profile = tracer.finish()
    report = json.loads((tmp_path / "heap.json").read_text())
    assert profile.total() == (1, MEBIBYTE, 1, MEBIBYTE)
    assert report["quality"]["exact"] and not report["quality"]["incomplete"]
    assert [budget["verdict"] for budget in report["budgets"]] == ["kept", "undecided"]
    assert_says(tracer.stderr, "cannot hook mmap", "no other type", "[untraced mapping anonymous]")


@pytest.mark.parametrize(
    "arguments, word",
    [(("--alloc", "mmap", "--", "true"), "--alloc"), (("--core", "core"), "inspect")],
)
def test_it_is_refused_where_it_is_not_measured(tool, arguments, word):
    tracer = tool(*([word] if word == "inspect" else []), "--type", "resident_space", *arguments)
    assert tracer.wait() == 2
    assert_says(tracer.stderr, "resident_space", word)
